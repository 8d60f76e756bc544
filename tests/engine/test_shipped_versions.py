"""What counts as a changelog, and under which version a fix's entry lands."""

import pytest

from backportbot.engine.source import changelog
from tests.engine.histories import SURE

ENTRIES = "".join(f"{{0}} {word} was mended\n" for word in ("one", "two", "three", "four"))
SIGNED = "\n -- A B <a@example.com>  Mon, 01 Jan 2024 10:00:00 +0000\n"
# The path, an entry's bullet, what ends a release; then the headings of the open release, of that release
# once it has shipped, and of the branch's next one.
FORMATS = {
    "keep a changelog": (
        "CHANGELOG.md", "-", "",
        "## [Unreleased]\n\n### Fixed\n\n", "## [1.0.0] - 2024-01-01\n\n### Fixed\n\n", "## [Unreleased]\n\n",
    ),
    "underlined": (
        "CHANGES.rst", "*", "",
        "1.0.0 (unreleased)\n------------------\n\n", "1.0.0 (2024-01-01)\n------------------\n\n",
        "1.0.1 (unreleased)\n------------------\n\n",
    ),
    "date below": (
        "docs/whats-changed.rst", "-", "",
        "Version 1.0.0\n-------------\n\nUnreleased\n\n", "Version 1.0.0\n-------------\n\nReleased 2024-01-01\n\n",
        "Version 1.0.1\n-------------\n\nUnreleased\n\n",
    ),
    "python": (
        "Misc/NEWS", "-", "",
        "What's New in X 1.0.0?\n======\n\n*Release date: XXXX-XX-XX*\n\nLibrary\n-------\n\n",
        "What's New in X 1.0.0?\n======\n\n*Release date: 2024-01-01*\n\nLibrary\n-------\n\n",
        "What's New in X 1.0.1?\n======\n\n*Release date: XXXX-XX-XX*\n\n",
    ),
    "gnu news": (
        "NEWS", "\n ", "",
        "* Noteworthy changes in release ?.? (????-??-??) [?]\n",
        "* Noteworthy changes in release 1.0.0 (2024-01-01) [stable]\n",
        "* Noteworthy changes in release ?.? (????-??-??) [?]\n\n",
    ),
    "perl": ("Changes", "  -", "", "{{$NEXT}}\n", "1.0.0  2024-01-01\n", "{{$NEXT}}\n\n"),
    "asciidoc": ("RELEASE-NOTES.adoc", "*", "", "== Unreleased\n\n", "== v1.0.0\n\n", "== Unreleased\n\n"),
    "debian": (
        "debian/changelog", "  *", SIGNED,
        "pkg (1.0.0-1) UNRELEASED; urgency=low\n\n", "pkg (1.0.0-1) unstable; urgency=low\n\n",
        f"pkg (1.0.1-1) UNRELEASED; urgency=low\n\n  * own\n{SIGNED}\n",
    ),
}  # fmt: skip


def texts(name, newline="\n"):
    path, bullet, end, opened, shipped, following = FORMATS[name]
    entries, entry = ENTRIES.format(bullet), f"{bullet} the fix\n"
    made = (opened + entries + end, shipped + entries + end, following, opened + entries + entry + end)
    return path, *(text.replace("\n", newline) for text in made)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FORMATS)
def test_an_entry_goes_under_the_branchs_next_release(histories, name, newline):
    path, before, shipped, following, fixed = texts(name, newline)
    status, files = histories.play({path: before}, branch=[{path: following + shipped}], fix={path: fixed})
    assert status == "suggested"
    assert files[path].endswith(shipped) and files[path].count(f" the fix{newline}") == 1
    assert changelog.releases(files[path])[1].is_open and "the fix" in "".join(changelog.releases(files[path])[1].body)


@pytest.mark.parametrize("name", FORMATS)
def test_with_no_next_release_one_is_suggested(histories, name):
    path, before, shipped, _, fixed = texts(name)
    status, files = histories.play({path: before}, branch=[{path: shipped}], fix={path: fixed})
    assert status == "suggested"
    assert files[path].endswith(shipped) and "the fix" in files[path]


@pytest.mark.parametrize("name", FORMATS)
def test_an_entry_for_a_release_that_is_open_on_both_sides_is_clean(histories, name):
    path, before, _, _, fixed = texts(name)
    own = ("one was", "first was")
    assert histories.play({path: before}, branch=[{path: before.replace(*own)}], fix={path: fixed}) == (
        "clean",
        {path: fixed.replace(*own)},
    )


@pytest.mark.parametrize(
    ("path", "top", "stanza", "bullet"),
    [
        ("x.spec", "Name: x\n\n%changelog\n", "* Mon Jan 0{0} 2024 A <a@example.com> - 1.{0}-1\n", "-"),
        ("ChangeLog", "", "2024-01-0{0}  A B  <a@example.com>\n\n", "\t*"),
    ],
)
def test_an_entry_does_not_join_an_older_stanza(histories, path, top, stanza, bullet):
    old = stanza.format(1) + ENTRIES.format(bullet)
    own = f"{stanza.format(2)}{bullet} own\n\n"
    fix = {path: f"{top}{old}{bullet} the fix\n"}
    status, files = histories.play({path: top + old}, branch=[{path: top + own + old}], fix=fix)
    assert status == "suggested" and files[path].endswith(own + old)

    new = f"{stanza.format(3)}{bullet} the fix\n\n"
    status, files = histories.play({path: top + old}, branch=[{path: top + own + old}], fix={path: top + new + old})
    assert (status, files[path]) == ("suggested", top + new + own + old)


SHIPPED = "## 1.0.0 - 2024-01-01\n\n" + ENTRIES.format("-")


@pytest.mark.parametrize("corrected", [SHIPPED.replace("four was", "four is"), SHIPPED + "- forgotten\n"])
def test_a_correction_to_a_shipped_version_stays_clean(histories, corrected):
    own = "## 1.0.1 - 2024-02-01\n\n- own\n\n"
    assert histories.play({"NEWS.md": SHIPPED}, branch=[{"NEWS.md": own + SHIPPED}], fix={"NEWS.md": corrected}) == (
        "clean",
        {"NEWS.md": own + corrected},
    )


def test_the_fixs_own_heading_goes_above_the_branchs_releases(histories):
    own, new = "## 1.0.1 - 2024-02-01\n\n- own\n\n", "## Unreleased\n\n- the fix\n\n"
    assert histories.play(
        {"NEWS.md": SHIPPED}, branch=[{"NEWS.md": own + SHIPPED}], fix={"NEWS.md": new + SHIPPED}
    ) == (
        "suggested",
        {"NEWS.md": new + own + SHIPPED},
    )


def test_a_manuals_numbered_chapters_are_not_releases(histories):
    manual = "## 1.1 Setting up\n\n" + ENTRIES.format("-") + "\n## 1.2 Running\n"
    renumbered = manual.replace("1.1", "1.0")
    fix = {"guide.md": manual.replace("four was mended\n", "four was mended\n- more\n")}
    assert histories.play({"guide.md": manual}, branch=[{"guide.md": renumbered}], fix=fix)[0] == "clean"


def test_a_fragment_does_not_follow_its_directory_into_a_release(histories):
    start = {"changelog/unreleased/issue-1": ENTRIES.format("-")}
    released = dict.fromkeys(start) | {"changelog/1.0.0/issue-1": ENTRIES.format("-")}
    _, files = histories.play(start, branch=[released], fix={"changelog/unreleased/issue-2": "the fix\n"})
    assert sorted(files) == ["changelog/1.0.0/issue-1", "changelog/unreleased/issue-2"]


def test_a_tag_says_that_an_undated_version_has_shipped_and_check_says_so_too(empty):
    news = "## 1.0.0\n\n" + ENTRIES.format("-")
    world = empty.start({"NEWS.md": news})
    fix = world.merged("Fix", {"NEWS.md": news + "- the fix\n"})
    assert world.run("check", fix.number, "--to", "rel").statuses == ["clean"]
    world.git("tag", "v1.0.0", "origin/rel")
    assert world.run("check", fix.number, "--to", "rel").row["conflict_kinds"] == {"NEWS.md": "shipped"}
    row = world.pick(fix).row
    assert (row["status"], world.read(row["commit"], "NEWS.md")) == (
        "suggested",
        f"## Unreleased\n\n- the fix\n\n{news}",
    )


def test_entries_that_share_a_line_both_keep_it(histories):
    own, new = (f"- {what}\n  Thanks to a reader.\n" for what in ("own", "the fix"))
    status, files = histories.play(
        {"NEWS": "- old\n"}, branch=[{"NEWS": own + "- old\n"}], fix={"NEWS": new + "- old\n"}
    )
    assert (status in SURE, files["NEWS"]) == (True, own + new + "- old\n")


def test_code_with_a_changelogs_name_is_neither_left_out_nor_joined(histories):
    start, path = {"a.txt": "a\n"}, "app/history.py"
    fix, strict = {path: "a = 2\n", "a.txt": "b\n"}, "last_resort = false"
    assert histories.play(start, trunk=[{path: "a = 1\n"}], fix=fix, settings=strict)[0] == "conflict"
    assert histories.play(start, branch=[{path: "a = 1\n"}], fix={path: "b = 2\n"})[0] == "conflict"


def test_a_list_of_dependencies_is_no_changelog(histories):
    def listing(*versions):
        return "".join(f"# example.org/{name} v{version}\n" for name, version in zip("abcde", versions, strict=False))

    start, fixed = listing("3.0.0", "0.2.0", "1.0.0", "2.0.0"), listing("3.0.0", "0.2.0", "1.0.1", "2.0.0")
    own = {"modules.txt": start.replace("0.2.0", "0.3.0")}
    status, files = histories.play({"modules.txt": start}, branch=[own], fix={"modules.txt": fixed})
    assert (status, files["modules.txt"]) == ("resolved", fixed.replace("0.2.0", "0.3.0"))
