"""`prepare`: the version, the notes, and the pull request that carries them."""

import sys
from datetime import date

import pytest

from backportbot.conventions import versions
from backportbot.release.preparing.sections import with_section
from tests.world import FILES, lines

BRANCH, HEAD = "1.4.x", "prepare-release/1.4.x"
TODAY = date.today()


def released(empty, files, patches=(0, 1, 2), branches=(BRANCH,)):
    """Releases of 1.4, and a fix since. `files` gives a release's files by its patch number."""
    world = empty.start(FILES | files(patches[0]), branches)
    world.repo.git("tag", f"v1.4.{patches[0]}", "main")
    for patch in patches[1:]:
        world.repo.git("tag", f"v1.4.{patch}", world.commit(BRANCH, f"Version 1.4.{patch}", files(patch)))
    world.fix(base=BRANCH)
    return world


def plain(patch):
    return {"VERSION": f"1.4.{patch}\n"}


def on_server(world, path):
    return world.read(HEAD, path)


SPELLINGS = {
    "pkg/__init__.py": lambda p: f'VERSION = (1, 4, {p}, "final", 1)\n',
    "src/version.h": lambda p: f'#define V "1.4.{p}"\n#define V_NUM 0x000104{p:02x}\n#define V_ID 104{p:02}\n',
    "CMakeLists.txt": lambda p: f"set(X_MAJOR 1)\nset(X_MINOR 4)\nset(X_PATCH {p})\nset(JOBS 10)\n",
    "version.m4": lambda p: f"define([MAJOR], [1])\ndefine([MINOR], [4])\ndefine([PATCH], [.{p}])\n",
    "app.rc": lambda p: f"FILEVERSION 1,4,{p},0\r\n",
    "README.md": lambda p: f"Run `pip install x=={f'1.4.{p}'}`. New in 1.4.9 and 1.4.\n",
    "package.json": lambda p: f'"version": "1.4.{p}",\n"description": "A client for the registry, with a checksum",\n',
    "values.yaml": lambda p: f"app:\n  image:\n    tag: 1.4.{p}\ncache:\n  image:\n    tag: 7.0.5\n",
    "SECURITY.md": lambda p: f"| 2.0.1 | yes |\n| 1.4.{p} | yes |\n| 1.3.9 | yes |\n",
    "x.1": lambda p: f'.TH X 1 "{TODAY if p == 11 else date(2020, p, 1):%Y-%m-%d}" "x 1.4.{p}"\n',
    "Cargo.lock": lambda p: (
        '[[package]]\nname = "other"\nversion = "1.4.10"\nchecksum = "ab"\n\n'
        f'[[package]]\nname = "ours"\nversion = "1.4.{p}"\n'
    ),
}


def test_each_place_keeps_its_spelling_and_nothing_else_changes(empty):
    world = released(empty, lambda p: {path: text(p) for path, text in SPELLINGS.items()}, (8, 9, 10))
    row = world.run("prepare", BRANCH).row
    assert (row["tag"], row["files"]) == ("v1.4.11", sorted(SPELLINGS))
    expected = world.commit(BRANCH, "By hand", {path: text(11) for path, text in SPELLINGS.items()})
    assert world.repo.git("diff", row["commit"], expected) == ""


@pytest.mark.parametrize(
    ("last_byte", "stage", "written"),
    [("f0", "", "f0"), ("f0", "rc2", "c2"), ("f0", "b1", "b1"), ("ff", "", "ff"), ("00", "rc2", "00")],
)
def test_a_hexadecimal_version_may_end_in_its_stage(empty, last_byte, stage, written):
    world = released(empty, lambda p: plain(p) | {"v.h": f"#define V_HEX 0x0104{p:02x}{last_byte}\n"})
    world.run("prepare", BRANCH, "--tag", f"v1.4.3{stage}")
    assert on_server(world, "v.h") == f"#define V_HEX 0x010403{written}\n"


def test_a_dependency_that_took_the_same_step_is_left(empty):
    world = released(empty, lambda p: plain(p) | {"needs.cfg": "other = 1.4.1\n"}, (0, 1))
    world.commit(BRANCH, "Bump other from 1.4.1 to 1.4.2", {"needs.cfg": "other = 1.4.2\n"})
    world.repo.git("tag", "v1.4.2", world.commit(BRANCH, "Version 1.4.2", plain(2)))
    assert world.run("prepare", BRANCH, "--tag", "v1.4.3").row["files"] == ["VERSION"]


@pytest.mark.parametrize(
    ("final", "between"),
    [
        ("1.4.{}\n", "1.4.{}+dev\n"),
        ("AC_INIT(x,1.4.{}-stable)\n", "AC_INIT(x,1.4.{}-stable-dev)\n"),
        ("<version>1.4.{}</version>\n", "<version>1.4.{}-SNAPSHOT</version>\n"),
        ('VERSION = (1, 4, {}, "final", 0)\n', 'VERSION = (1, 4, {}, "alpha", 0)\n'),
        (
            "MAJOR = 1\nMINOR = 4\nMICRO = {}\nIS_RELEASED = True\n",
            "MAJOR = 1\nMINOR = 4\nMICRO = {}\nIS_RELEASED = False\n",
        ),
    ],
)
def test_the_mark_of_development_goes(empty, final, between):
    world = released(empty, lambda p: {"VERSION": final.format(p)}, (0,))
    world.commit(BRANCH, "Back to work", {"VERSION": between.format(1)})
    world.repo.git("tag", "v1.4.1", world.commit(BRANCH, "Release 1.4.1", {"VERSION": final.format(1)}))
    world.commit(BRANCH, "Back to work", {"VERSION": between.format(2)})
    world.run("prepare", BRANCH)
    assert on_server(world, "VERSION") == final.format(2)


def test_a_first_patch_learns_from_the_series_before(empty):
    def files(minor, patch):
        return {"v.h": f"#define MAJOR 1\n#define MINOR {minor}\n#define PATCH {patch}\n"}

    world = released(empty, lambda p: files(4, p))
    world.commit("main", "Open the next cycle", files(5, 0))
    world.repo.git("tag", "v1.5.0", world.commit("main", "Add a feature", {"f.txt": "f\n"}))
    world.cut("1.5.x")
    world.fix("b", base="1.5.x")
    assert world.read(world.run("prepare", "1.5.x").row["commit"], "v.h") == files(5, 1)["v.h"]


@pytest.mark.parametrize(
    ("earlier", "first", "patched"),
    [
        (None, 'VERSION "1.5.0"\nSOVERSION "1.5"\n', 'VERSION "1.5.1"\nSOVERSION "1.5"\n'),
        (
            'VERSION "1.4.{}"\nABI_VERSION "1.4"\n',
            'VERSION "1.5"\nABI_VERSION "1.5"\n',
            'VERSION "1.5.1"\nABI_VERSION "1.5"\n',
        ),
        (None, 'version = "1.5"\nversion_info = (1, 5, 0)\n', 'version = "1.5.1"\nversion_info = (1, 5, 1)\n'),
    ],
    ids=["beside the whole version", "by the earlier patches", "the version itself"],
)
def test_a_first_patch_leaves_what_names_the_series(empty, earlier, first, patched):
    before = earlier or first.replace("5", "4")
    world = released(empty, lambda p: {"v.h": before.format(p)}, (0, 1, 2) if earlier else (0,))
    world.repo.git("tag", "v1.5.0", world.commit("main", "Release 1.5.0", {"v.h": first}))
    world.cut("1.5.x")
    world.fix("b", base="1.5.x")
    assert world.read(world.run("prepare", "1.5.x").row["commit"], "v.h") == patched


def test_a_place_that_one_release_forgot_is_set_again(empty):
    world = released(empty, lambda p: plain(p) | {"app.js": f"const VERSION = '1.4.{min(p, 2)}'\n"}, (0, 1, 2, 3))
    world.run("prepare", BRANCH)
    assert on_server(world, "app.js") == "const VERSION = '1.4.4'\n"


def test_an_example_a_sentence_and_a_page_of_policy_are_left(empty):
    policy = {"RELEASES.md": "# Policy\n\n## Next release\n\nSee the milestones.\n\n## Support\n\nA year.\n"}
    world = released(empty, lambda p: plain(p) | policy, (0, 1))
    example = {"tests/test_v.py": 'assert parse_version("1.4.2")\n'}
    example["site.yml"] = "text: Each release is signed, with the new key for 1.4.2 and later\n"
    world.repo.git("tag", "v1.4.2", world.commit(BRANCH, "Version 1.4.2", plain(2) | example))
    assert world.run("prepare", BRANCH, "--tag", "v1.4.3").row["files"] == ["VERSION"]


def test_a_file_that_is_too_large_to_read_teaches_nothing(empty):
    world = released(empty, lambda p: plain(p) | {"vectors.dat": ("0" * 999 + "\n") * 2_100 + f"{p}\n"}, (0, 1))
    assert world.run("prepare", BRANCH).row["files"] == ["VERSION"]


def test_another_number_that_each_release_changes_is_named_until_it_is_set(empty):
    world = released(empty, lambda p: plain(p) | {"Makefile.am": f"ABI = 6:{p + 3}:1\n"})
    assert "Makefile.am. Set it by hand, or with release.command: ABI = 6:5:1" in world.text("prepare", BRANCH).err
    world.commit(BRANCH, "Raise the ABI", {"Makefile.am": "ABI = 7:0:0\n"})
    assert "Makefile.am" not in world.text("prepare", BRANCH).err


def test_a_list_of_releases_is_named_and_not_rewritten(empty):
    def listed(patch):
        return {"app.xml": "".join(f'<release version="1.4.{n}" name="{"abc"[n]}"/>\n' for n in range(patch, -1, -1))}

    ran = released(empty, lambda p: plain(p) | listed(p)).run("prepare", BRANCH)
    assert ran.row["files"] == ["VERSION"]
    assert "each added a line to app.xml" in ran.json["warnings"][0]


def test_a_version_that_was_chosen_is_not_taken_back(empty):
    world = released(empty, lambda p: {"v.h": f"#define MAJOR 1\n#define MINOR 4\n#define PATCH {p}\n"})
    chosen = world.run("prepare", BRANCH, "--tag", "v1.4.4").row
    assert world.run("prepare", BRANCH).row == chosen
    world.repo.merge(world.backports(BRANCH)[-1])
    assert "v.h has 1.4.4. Name it with --tag" in world.run("prepare", BRANCH).json["error"]["message"]
    assert "use --tag v1.4.4" in world.text("release", BRANCH, "--dry-run").err


def test_a_first_patch_asks_for_no_minor_number_and_no_page_of_a_series(empty):
    world = empty.start()
    for minor in (2, 3, 4):
        files = {"v.h": f"#define MAJOR 1\n#define MINOR {minor}\n#define PATCH 0\n", f"news-1.{minor}.md": "New.\n"}
        world.repo.git("tag", f"v1.{minor}.0", world.commit("main", f"Release 1.{minor}.0", files))
    world.cut(BRANCH)
    world.fix(base=BRANCH)
    ran = world.run("prepare", BRANCH)
    assert (ran.row["files"], ran.json.get("warnings")) == (["v.h"], None)


def test_where_history_shows_nothing_it_says_so_and_the_config_names_the_file(empty):
    world = released(empty, lambda _: {"about.py": '__version__ = "1.4.1.dev0"\nNEEDS = "1.4.0"\n'}, (0,))
    ran = world.run("prepare", BRANCH)
    assert (ran.code, ran.row["status"], world.repo.git("branch", "--list", HEAD)) == (1, "blocked", "")
    assert "release.version_files" in ran.row["reason"]
    world.configure('[release]\nversion_files = ["about.py"]\n')
    world.run("prepare", BRANCH)
    assert on_server(world, "about.py") == '__version__ = "1.4.1"\nNEEDS = "1.4.0"\n'


LINK = "https://example.com/compare/"
BLANK = "## Unreleased\n\n<!-- Add yours here. -->\n\n### Fixed\n\n- Nothing yet.\n\n"
OLD = "## 1.4.1 - 2020-01-02\n\n- Old.\n"


@pytest.mark.parametrize(
    ("shipped", "now", "filed"),
    [
        (
            "# Log\n\n## 1.4.1 - 2020-01-02\n\n* Old.\n",
            "# Log\n\n## Unreleased\n\n* New.\n\n## 1.4.1 - 2020-01-02\n\n* Old.\n",
            f"# Log\n\n## 1.4.2 - {TODAY}\n\n* New.\n\n## 1.4.1 - 2020-01-02\n\n* Old.\n",
        ),
        (
            "1.4.1 (25.01.2020)\n~~~~~~~~~~~~~~~~~~\n\n * Old.\n",
            "1.4.2 (xx.xx.xxxx) - IN DEVELOPMENT\n~~~~~~~~~~~~~~~~~~\n\n * New.\n\n"
            "1.4.1 (25.01.2020)\n~~~~~~~~~~~~~~~~~~\n",
            f"1.4.2 ({TODAY:%d.%m.%Y})\n~~~~~~~~~~~~~~~~~~\n\n * New.\n\n1.4.1 (25.01.2020)\n~~~~~~~~~~~~~~~~~~\n",
        ),
        (
            "## [Unreleased]\n\n## [1.4.1] - 2020-01-02\n",
            "## [Unreleased]\n\n- New.\n\n## [1.4.1] - 2020-01-02\n\n"
            f"[Unreleased]: {LINK}v1.4.1...HEAD\n[1.4.1]: {LINK}v1.4.0...v1.4.1\n",
            f"## [Unreleased]\n\n## [1.4.2] - {TODAY}\n\n- New.\n\n## [1.4.1] - 2020-01-02\n\n"
            f"[Unreleased]: {LINK}v1.4.2...HEAD\n[1.4.2]: {LINK}v1.4.1...v1.4.2\n[1.4.1]: {LINK}v1.4.0...v1.4.1\n",
        ),
        (
            "\ufeff## v1.4.1\r\n\r\n* Old.\r\n",
            "\ufeff## 1.5.0 (unreleased)\r\n\r\n* Feature.\r\n\r\n## v1.4.1\r\n\r\n* Old.\r\n",
            "\ufeff## 1.5.0 (unreleased)\r\n\r\n* Feature.\r\n\r\n## v1.4.2\r\n\r\n"
            "* Fix a (#1)\r\n\r\n"
            "## v1.4.1\r\n\r\n* Old.\r\n",
        ),
    ],
    ids=["open heading", "numbered heading", "heading that stays, and links", "another series' heading"],
)
def test_the_notes_are_filed_as_the_project_does(empty, shipped, now, filed):
    world = released(empty, lambda p: plain(p) | {"CHANGELOG.md": shipped}, (0, 1))
    world.commit(BRANCH, "Write notes", {"CHANGELOG.md": now})
    commit = world.run("prepare", BRANCH).row["commit"]
    made, expected = (text.splitlines() for text in (world.read(commit, "CHANGELOG.md"), filed))
    assert sorted(made) == sorted(expected)
    assert [line for line in made if "* " not in line] == [line for line in expected if "* " not in line]


@pytest.mark.parametrize(
    ("now", "filed"),
    [
        (BLANK + OLD, f"{BLANK}## 1.4.2 - {TODAY}\n\n- New\n\n{OLD}"),
        (
            BLANK.replace("Nothing yet", "Mine") + OLD,
            f"{BLANK}## 1.4.2 - {TODAY}\n\n### Fixed\n\n- Mine.\n\n{OLD}",
        ),
        (
            f"## Unreleased\n\n### Fixed\n\n- Late.\n\n### Security\n\n- Later.\n\n## 1.4.2 - 2020-03-04\n\n"
            f"### Fixed\n\n- Early.\n\n{OLD}",
            f"{BLANK}## 1.4.2 - 2020-03-04\n\n### Fixed\n\n- Early.\n- Late.\n\n### Security\n\n- Later.\n\n{OLD}",
        ),
        (
            f"Log\n\n.. _v1-4-1:\n\n{OLD}",
            f"Log\n\n.. _v1-4-2:\n\n## 1.4.2 - {TODAY}\n\n- New\n\n.. _v1-4-1:\n\n{OLD}",
        ),
    ],
    ids=["a blank form", "a filled form", "entries that came after the dating", "an anchor"],
)
def test_what_surrounds_the_entries_keeps_its_place(now, filed):
    assert with_section(now, versions.parse("1.4.2"), TODAY, lambda: ["New"], as_released=BLANK + OLD) == filed


@pytest.mark.parametrize(
    ("before", "last", "coming"),
    [
        ("1.4.0 - First", "1.4.1 (2020-01-02) - Fix CVE-2020-1234 (#12)", f"1.4.2 ({TODAY})"),
        ("Version 1.4.0", "Version 1.4.1 (security release)", "Version 1.4.2"),
        ("1.4.0", '1.4.1 "Otter" - 2020.01.02', f"1.4.2 - {TODAY:%Y.%m.%d}"),
        ("[1.4.0] [YANKED]", "[1.4.1] - 2020-01-02 [YANKED]", f"[1.4.2] - {TODAY}"),
        ("1.4.0 [stable]", "1.4.1 (2020-01-02, security) [stable]", f"1.4.2 ({TODAY}) [stable]"),
        ("1.4.0", f"[1.4.1]({LINK}v1.4.0...v1.4.1): Faster", f"[1.4.2]({LINK}v1.4.1...v1.4.2)"),
    ],
)
def test_a_heading_repeats_nothing_that_was_said_of_one_release(before, last, coming):
    log = f"## {last}\n\n- Old.\n\n## {before}\n\n- Older.\n"
    filed = with_section(log, versions.parse("1.4.2"), TODAY, lambda: ["New"], as_released=log)
    assert filed == f"## {coming}\n\n- New\n\n{log}"


def test_a_second_run_updates_the_same_pull_request_and_keeps_what_people_wrote(empty):
    world = released(empty, plain)
    first = world.run("prepare", BRANCH).row
    assert world.run("prepare", BRANCH).row == first
    (pull,) = world.backports(BRANCH)[-1:]
    pull.body = f"Wait for Tuesday.\n\n{pull.body}"
    tip = world.commit(BRANCH, "Fix b", {"b.txt": lines("b", l3="fixed")})
    second = world.run("prepare", BRANCH, "--tag", "v1.4.4").row
    assert (second["pull_request"], world.repo.git("rev-parse", f"{HEAD}^")) == (first["pull_request"], tip)
    assert pull.title == "Prepare release v1.4.4"
    assert "Wait for Tuesday." in pull.body and "v1.4.3" not in pull.body


def test_a_persons_commit_stays(empty):
    world = released(empty, plain)
    world.run("prepare", BRANCH)
    theirs = world.commit(HEAD, "Thank everyone", {"THANKS": "All\n"})
    world.fix("b", base=BRANCH)
    ran = world.run("prepare", BRANCH)
    assert (ran.code, ran.row["status"], world.repo.git("rev-parse", HEAD)) == (1, "kept", theirs)


def test_an_amended_commit_stays(empty):
    world = released(empty, plain)
    world.run("prepare", BRANCH, "--local")
    world.git("checkout", HEAD)
    (world.clone / "VERSION").write_text("1.4.3 Otter\n")
    world.git("commit", "-a", "--amend", "--no-edit")
    world.git("checkout", "main")
    assert world.run("prepare", BRANCH, "--local").row["status"] == "kept"


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_it_is_no_fix_and_no_backport_and_the_next_release_reuses_its_branch(empty, method):
    world = released(empty, plain)
    world.run("prepare", BRANCH)
    (hold,) = world.run("status", BRANCH).rows
    assert "It prepares the release" in hold["reason"]
    assert "VERSION" in world.text("release", BRANCH, "--dry-run").err
    merged = world.repo.merge(world.backports(BRANCH)[-1], method)
    assert world.run("prepare", BRANCH).row["status"] == "unchanged"
    ran = world.text("release", BRANCH)
    assert "VERSION" not in ran.err and "Prepare release" not in ran.out
    world.repo.git("tag", "v1.4.3", merged)
    assert "Prepare release" not in world.text("sweep", "--to", "main").out
    world.fix("b", base=BRANCH)
    assert world.run("prepare", BRANCH).row["status"] == "prepared"
    assert on_server(world, "VERSION") == "1.4.4\n"


def test_a_newer_series_does_not_lack_an_older_ones_preparation(empty):
    world = released(empty, lambda p: {"src/v.h": f"#define MAJOR 1\n#define MINOR 4\n#define PATCH {p}\n"})
    world.configure(f'[branches."{BRANCH}"]\n[branches."1.5.x"]\n')
    world.merged("Add a feature", {"feature.txt": "x\n"})
    world.cut("1.5.x")
    world.run("prepare", BRANCH)
    world.repo.git("tag", "v1.4.3", world.repo.merge(world.backports(BRANCH)[-1]))
    said = world.text("status", "1.5.x").out + world.text("sweep", "--to", "main").out
    assert "Fix a" in said and "Prepare release" not in said


def test_a_failing_branch_stops_no_other(empty):
    world = released(empty, plain, branches=(BRANCH, "rel"))
    ran = world.run("prepare", "rel", BRANCH)
    assert (ran.code, ran.statuses) == (1, ["blocked", "prepared"])
    assert world.run("prepare", "rel", BRANCH, "--tag", "v1.4.3").code == 2


@pytest.mark.parametrize("tag", ["v1.4.2", "soon", ""])
def test_a_tag_that_cannot_be_next_is_refused(empty, tag):
    assert released(empty, plain).run("prepare", BRANCH, "--tag", tag).code == 2


def test_a_local_run_builds_on_private_backports_and_asks_no_forge(empty):
    world = empty.start(FILES | plain(0) | {"NEWS.md": "## 1.4.0\n\n- Old.\n"}, (BRANCH,))
    world.repo.git("tag", "v1.4.0", "main")
    world.repo.git("tag", "v1.4.1", world.commit(BRANCH, "Version 1.4.1", plain(1)))
    for name in "ab":
        (world.clone / f"{name}.txt").write_text(lines(name, l3="fixed"))
        world.git("commit", "-am", f"Escape {name}")
        world.run("pick", "HEAD", "--to", BRANCH, "--local")
    world.server.log.clear()
    row = world.run("prepare", BRANCH, "--local").row
    world.git("fetch", "--tags")
    assert (row["tag"], world.git("rev-parse", HEAD)) == ("v1.4.2", row["commit"])
    assert world.git("diff", "--name-only", "v1.4.1", HEAD).split() == ["NEWS.md", "VERSION", "a.txt", "b.txt"]
    assert "- Escape a" in world.git("show", f"{HEAD}:NEWS.md")
    assert (world.server.log, world.repo.git("branch", "--list", HEAD)) == ([], "")


def test_only_the_main_changelog_gets_the_branchs_notes(empty):
    world = released(empty, lambda p: plain(p) | dict.fromkeys(["NEWS.md", "js/NEWS.md"], f"## 1.4.{p}\n\n- Old.\n"))
    assert world.run("prepare", BRANCH).row["files"] == ["NEWS.md", "VERSION"]


@pytest.mark.parametrize("heading", ["2024.01.08 -- Version 1.4.{}", "## 1.4.{}"])
def test_a_second_changelog_is_named_until_it_has_the_release(empty, heading):
    def listed(form, patch):
        return "".join(f"{form.format(n)}\n\n- Old.\n\n" for n in range(patch, -1, -1))

    world = released(empty, lambda p: plain(p) | {"CHANGES.md": listed("## 1.4.{}", p), "NEWS": listed(heading, p)})
    ran = world.run("prepare", BRANCH)
    assert ran.row["files"] == ["CHANGES.md", "VERSION"]
    assert "NEWS tells of the last two releases" in ran.json["warnings"][0]
    world.commit(BRANCH, "Write the news", {"NEWS": listed(heading, 3)})
    assert "NEWS" not in world.text("prepare", BRANCH).err


def test_a_dry_run_writes_nothing(empty):
    world = released(empty, plain)
    row = world.run("prepare", BRANCH, "--dry-run").row
    assert (row["files"], row["commit"], world.repo.git("branch", "--list", HEAD)) == (["VERSION"], None, "")


def command(table, key, script, *arguments):
    return f"[{table}]\n{key} = ['{sys.executable}', '-c', '''{script}''', {', '.join(map(repr, arguments))}]\n"


def test_the_projects_command_runs_on_the_new_version_without_the_token(empty):
    world = released(empty, plain)
    script = 'import os, sys; version = open("VERSION").read().strip(); '
    script += 'print(version, sys.argv[1], os.getenv("GITHUB_TOKEN"), file=open("L", "w"))'
    world.configure(command("release", "command", script, "{tag}"))
    assert world.run("prepare", BRANCH).row["files"] == ["L", "VERSION"]
    assert on_server(world, "L") == "1.4.3 v1.4.3 None\n"


def test_a_failing_command_opens_nothing(empty):
    world = released(empty, plain)
    world.configure(command("release", "command", 'raise SystemExit("no fragments")'))
    ran = world.run("prepare", BRANCH)
    assert (ran.code, world.repo.git("branch", "--list", HEAD)) == (1, "")
    assert "no fragments" in ran.row["reason"]


def test_generated_files_join_a_pick(world):
    world.configure(command("conflicts", "generate", 'import shutil; shutil.copy("a.txt", "a.gen")'))
    fix = world.fix()
    row = world.pick(fix).row
    assert world.read(row["commit"], "a.gen") == lines("a", l3="fixed")
    assert world.picked(row["branch"]) == [fix.merge_commit]


def test_a_failing_generator_leaves_a_draft(world):
    world.configure(command("conflicts", "generate", 'raise SystemExit("no compiler")'))
    row = world.pick(world.fix()).row
    assert row["status"] == "suggested" and "no compiler" in row["reason"]


def edited_in_private(empty, path, *how):
    world = released(empty, lambda p: plain(p) | {"NEWS.md": f"## 1.4.{p}\n\n- Old.\n"})
    world.run("prepare", BRANCH, "--local")
    world.git("checkout", HEAD)
    (world.clone / path).write_text("## 1.4.3\n\n- By hand.\n")
    world.git("commit", "-a", *how)
    world.git("checkout", "main")
    return world


@pytest.mark.parametrize("how", [("-m", "Word the note"), ("--amend", "--no-edit")])
def test_notes_that_were_written_in_private_are_published_and_then_kept(empty, how):
    world = edited_in_private(empty, "NEWS.md", *how)
    world.run("prepare", BRANCH)
    assert (on_server(world, "NEWS.md"), on_server(world, "VERSION")) == ("## 1.4.3\n\n- By hand.\n", "1.4.3\n")
    world.git("branch", "-D", HEAD)
    assert world.run("prepare", BRANCH).row["status"] == "kept"


@pytest.mark.parametrize(("path", "moves"), [("b.txt", False), ("NEWS.md", True)])
def test_private_code_and_notes_for_other_code_stay_private(empty, path, moves):
    world = edited_in_private(empty, path, "-m", "Under embargo")
    if moves:
        world.fix("b", base=BRANCH)
    world.run("prepare", BRANCH)
    assert "By hand" not in on_server(world, path)
