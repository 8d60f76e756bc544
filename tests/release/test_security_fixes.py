"""Knowing a security fix, and saying no more about it than the project has."""

import re
from datetime import UTC, datetime

import pytest

from tests import events
from tests.world import lines

CVE, GHSA = "CVE-2031-1234", "GHSA-2c3f-4g5h-6j7m"
FIXED = {"a.txt": lines("a", l3="fixed")}
LINKED = f"[{CVE}](https://example.com/advisories/{GHSA})"


def news(*entries):
    return {"CHANGELOG.md": "# Changelog\n\n## Unreleased\n\n" + "".join(f"- {entry}\n" for entry in entries)}


def held(world):
    return {row["item"]: row["kind"] for row in world.run("status", "rel").rows}


def found(world, text):
    return [row["commits"][0] for row in world.run("find", text, "--to", "rel").rows if not row["notes_only"]]


def test_every_command_gives_the_advisories_as_their_issuers_spell_them(world):
    fix = world.fix(body=f"Fixes {GHSA.upper()}\r\n({CVE.lower()})\r\n<!-- such as CVE-2000-0001 -->")
    for command in (("check", fix.number), ("sweep",), ("find", CVE.lower()), ("pick", fix.number)):
        assert world.run(*command, "--to", "rel").row["advisories"] == [CVE, GHSA]


@pytest.mark.parametrize(
    ("message", "files"),
    [
        (f"Tidy all views\n\nFixes {GHSA}", {}),
        ("Tidy all views", news(f"{CVE}: titles are escaped.")),
        ("Merge commit from fork", {}),
    ],
)
def test_it_leads_the_sweep_and_holds_the_gate_until_it_is_there(world, message, files):
    world.fix("b", labels=["backport rel"])
    fix = world.commit("main", message, FIXED | files)
    assert world.run("sweep", "--to", "rel").rows[0]["commits"] == [fix]
    assert held(world)[fix[:10]] == "security"
    world.commit("rel", "The same", FIXED | files)
    assert fix[:10] not in held(world)


def test_only_a_waiver_excuses_it(active):
    active.configure('[branches.rel]\n[targets]\nskip_labels = ["no-backport"]')
    fix = active.fix(labels=["Type: Security", "no-backport"])
    assert held(active) == {f"#{fix.number}": "security"}
    assert active.run("status", "rel", "--waive", fix.number, "--reason", "Not reachable").json["ready"]


def test_a_branch_that_never_had_the_fault_is_not_held(world):
    world.merged("Add a parser", {"parser.py": lines("p")})
    world.merged("Fix the parser", {"parser.py": lines("p", l3="checked")}, body=CVE)
    assert held(world) == {}


def test_one_private_merge_does_not_stand_for_another(world):
    world.commit("rel", "Merge commit from fork", {"a.txt": lines("a", l3="an earlier fix")})
    fix = world.commit("main", "Merge commit from fork", FIXED)
    assert held(world) == {fix[:10]: "security"}


def test_what_only_mentions_an_advisory_is_not_its_fix(world):
    world.commit("main", f"Release note for {CVE}", news(f"{CVE}: a fault."))
    world.commit("main", "Reword", FIXED | news(f"{CVE}: an old fault."))
    world.commit("main", "Publish 2.0", {"version.py": "v = '2.0'\n"} | news(f"{CVE}: an old fault.", "CVE-2031-9999"))
    world.merged("Bump left-pad from 1 to 2", {"pins": "2\n"}, body="CVE-2030-1111", labels=["dependencies"])
    assert held(world) == {CVE: "security", "CVE-2031-9999": "security"}


@pytest.mark.parametrize(("message", "files"), [("Tell of it", news(f"Mend {GHSA}")), (f"Mend {CVE}", FIXED)])
def test_an_advisory_with_no_known_fix_holds_until_the_branch_names_it(world, message, files):
    world.commit("main", "Tidy a", FIXED)
    note = world.commit("main", "Update the changelog", news(f"Paths are checked. {LINKED}"))
    row = world.run("sweep", "--to", "rel").rows[0]
    assert (row["commits"], row["status"], row["outlook"], row["score"]) == ([note], "skipped", None, 1)
    assert [(row["item"], row["title"]) for row in world.run("status", "rel").rows] == [(CVE, "Paths are checked")]
    world.commit("rel", message, files)
    assert held(world) == {}


def test_a_later_mending_of_the_fix_does_not_stand_for_it(active):
    active.commit("main", "Add a checker", {"checker.py": lines("checker")})
    active.commit("main", "Update the changelog", news(f"Paths are checked ({CVE})"))
    later = {"GIT_COMMITTER_DATE": "2099-01-01T00:00:00Z"}
    active.commit("main", f"Fix a crash since {CVE} was mended", {"checker.py": lines("checker", l3="x")}, env=later)
    assert held(active) == {CVE: "security"}
    assert active.run("status", "rel", "--waive", CVE, "--reason", "Not reachable").json["ready"]


def test_an_id_for_a_fault_that_was_mended_before_the_cut_holds_nothing(empty):
    def notes(coming, old):
        return {"CHANGELOG.md": f"## Unreleased\n\n- {coming}\n\n## 1.0 (2020-01-01)\n\n- {old}\n"}

    world = empty.start(notes("One", "Old") | {"a.txt": lines("a")}, branches=())
    fix = world.fix()
    world.cut("rel")
    world.commit("main", "Add the ids", notes(f"{GHSA} is fixed in #{fix.number}", f"Old ({CVE})"))
    assert held(world) == {}


def test_a_late_note_of_an_advisory_that_the_branchs_past_names_holds_nothing(world):
    world.commit("main", f"Mend {CVE}", FIXED)
    world.cut("rel")
    years_later = {"GIT_COMMITTER_DATE": "2099-01-01T00:00:00Z"}
    world.commit("main", "Update the changelog", news(f"Paths are checked ({CVE})"), env=years_later)
    assert held(world) == {}


def test_a_reproducer_is_no_fix_and_clears_no_branch(world):
    world.commit("main", "Add tests", {"tests/run.sh": lines("run")})
    first = world.commit("main", f"Reproduce {CVE}", {"tests/run.sh": lines("run", l3="more")})
    second = world.commit("main", f"Test {GHSA}", {"tests/probe.c": lines("probe"), ".gitignore": "probe\n"})
    rows = world.run("check", first, second, "--to", "rel").rows
    assert [(row["advisories"], row["affected"]) for row in rows] == [([], None), ([], None)]


def test_a_later_note_names_its_fix_and_not_the_cause(world):
    cause, fix = world.fix("b"), world.fix("a")
    world.commit(
        "main", "Update the changelog", news(f"{LINKED}: introduced in #{cause.number}, and fixed in #{fix.number}.")
    )
    assert found(world, CVE) == found(world, GHSA) == [fix.merge_commit]
    assert held(world) == {f"#{fix.number}": "security"}


def test_a_note_beside_its_fix_is_tied_to_it_by_a_name(world):
    fix = world.commit("main", "Resolve the path in `Web::Static`", FIXED)
    world.commit("main", "Speed up `Web::Lint`", {"b.txt": lines("b", l3="fast")})
    world.commit("main", "Update the changelog", news(f"{CVE} File inclusion in `Web::Static`."))
    assert found(world, CVE) == [fix]


def test_notes_stand_apart_and_are_never_not_affected(world):
    fix = world.commit("main", f"Escape it\n\nFixes {GHSA}", FIXED)
    world.commit("main", "Start a changelog", news("One", "Two"))
    world.commit("main", f"Fix the note for {CVE}", news("One", f"Two is {LINKED}"))
    rows = world.run("find", CVE, "--to", "rel").rows
    assert [(row["notes_only"], row["advisories"]) for row in rows] == [(False, [CVE, GHSA]), (True, [])]
    assert (rows[0]["commits"], rows[1]["affected"]) == ([fix], None)
    table, _, notes = world.text("find", CVE, "--to", "rel").out.partition("These only write notes")
    assert "Escape it" in table
    assert "Fix the note" in notes


def test_a_published_advisory_names_its_fix_and_a_draft_names_none(world):
    cause, fix = world.fix("b"), world.fix("a")
    world.repo.publish_advisory(
        GHSA, CVE, "A fault", f"### Impact\r\nSee #{cause.number}\r\n### Patches\r\n#{fix.number}"
    )
    world.repo.publish_advisory("GHSA-2222-3333-4444", None, "Secret", f"Fixed by #{cause.number}", state="draft")
    assert found(world, CVE) == [fix.merge_commit]
    world.server.log.clear()
    assert held(world) == {f"#{fix.number}": "security"}
    assert sum("security-advisories" in each.template for each in world.server.log) == 1


def test_an_advisory_that_comes_out_with_a_private_merge_gives_it_a_title(world):
    fix = world.commit("main", "Merge commit from fork", FIXED)
    merged_at = datetime.fromtimestamp(int(world.repo.git("log", "-1", "--format=%ct", fix)), UTC)
    world.repo.publish_advisory(GHSA, CVE, "Paths leave the root", at=merged_at)
    row = world.run("find", CVE, "--to", "rel").row
    assert (row["commits"], row["title"]) == ([fix], "Paths leave the root")


def test_advisories_that_cannot_be_read_stop_nothing(world):
    world.repo.unreadable.add("repository_advisories")
    ran = world.pick(world.fix(body=CVE))
    assert (ran.code, ran.row["advisories"]) == (0, [CVE])
    assert "advisories were not read" in str(ran.json["warnings"])


@pytest.mark.parametrize(
    ("body", "files", "title"),
    [
        ("* Check the length\r\n\r\nIt was long.\r\n\r\n* Add a test", {}, "Check the length"),
        ("The length is now\nchecked. It was not.", {}, "The length is now checked"),
        ("Co-authored-by: A <a@example.com>", news(f"{LINKED} Lengths are checked."), "Lengths are checked"),
        ("", {}, "Security fix"),
    ],
)
def test_merge_commit_from_fork_is_never_a_title(world, body, files, title):
    fix = world.commit("main", f"Merge commit from fork\n\n{body}", FIXED | files)
    assert world.run("pick", fix, "--to", "rel").row["title"] == title
    (backport,) = world.backports()
    assert title in backport.title
    assert "from fork" not in backport.body
    start = world.repo.tip("rel")
    world.repo.merge(backport, "merge")
    note = world.run("notes", "rel", "--since", start).row
    assert (note["category"], note["title"]) == ("security", title)


def test_what_the_action_posts_gives_no_diagnosis(active):
    active.merged("Fix overflow of the header's length", FIXED, labels=["bug"])
    active.fix("b", labels=["security"])
    ran = active.event(*events.SCHEDULE, clone=(), sweep="true")
    posted = "".join(comment.body for comment in active.repo.comments) + repr(ran)
    assert "Fix overflow" in posted
    assert not re.search("memory error|has the lines|security fix", posted)
    assert "memory error" in active.text("sweep").out


@pytest.mark.parametrize("clone", [(), ("--depth=1",)])
def test_neither_since_nor_a_release_hides_an_older_fix(world, clone):
    fixes = [world.fix("a", title=f"Fix {CVE}"), world.fix("b", labels=["security"]), world.fix("c")]
    world.repo.publish_advisory(GHSA, None, "A fault", f"Fixed in #{fixes[2].number}")
    world.merged("Bump left-pad for CVE-2030-1111 in the notes", news("CVE-2030-1111"))
    world.repo.git("tag", "v1.0.0", world.commit("rel", "Release", {"VERSION": "1.0.0\n"}))
    world.make_clone(*clone)
    world.configure('[branches.rel]\nsince = "2999-01-01"\n')
    assert held(world) == {f"#{fix.number}": "security" for fix in fixes} | {"CVE-2030-1111": "security"}


def test_raising_a_lowest_version_is_a_fix_and_no_release(empty):
    world = empty.start({"net.py": "MIN_TLS_VERSION = 10\n"})
    fix = world.commit("main", "Refuse old protocols", {"net.py": "MIN_TLS_VERSION = 12\n"} | news(CVE))
    assert held(world) == {fix[:10]: "security"}


def test_a_neighbour_does_not_get_the_id_of_a_known_fix(world):
    fix = world.commit("main", f"Resolve the path\n\nFixes {CVE}", FIXED)
    world.commit("main", "Speed up `Web::Static`", {"b.txt": lines("b", l3="fast")})
    world.commit("main", "Update the changelog", news(f"{CVE} File inclusion in `Web::Static`."))
    assert held(world) == {fix[:10]: "security"}


def test_a_private_merge_takes_the_cve_of_the_note_beside_it(world):
    fix = world.commit("main", f"Merge pull request from {GHSA}", FIXED)
    world.commit("main", "Update the changelog", news(f"{CVE} Requests are smuggled."))
    assert world.run("check", fix, "--to", "rel").row["advisories"] == [CVE, GHSA]


def test_the_revert_of_a_fix_mends_no_advisory(world):
    revert = world.revert("main", world.commit("main", f"Fix {CVE}", FIXED), {"a.txt": lines("a")})
    again = world.revert("main", revert, FIXED)
    assert [world.run("check", each, "--to", "rel").row["advisories"] for each in (revert, again)] == [[], [CVE]]


@pytest.mark.parametrize("message", ["Merge commit from fork\n\nEscape the title", f"Escape the title\n\nFixes {CVE}"])
def test_a_fix_that_only_a_newer_series_has_yet_holds_the_older(empty, message):
    world = empty.start(branches=("2.3.x", "3.0.x"))
    world.commit("3.0.x", "Fix b", {"b.txt": lines("b", l3="fixed")})
    fix = world.commit("3.0.x", message, FIXED)
    assert [row["kind"] for row in world.run("status", "2.3.x").rows] == ["security"]
    assert [row["commits"] for row in world.run("sweep", "--to", "2.3.x").rows] == [[fix]]
    world.commit("2.3.x", message, FIXED)
    assert world.run("status", "2.3.x").json["ready"]


def test_a_newer_series_backport_is_no_second_fix(empty):
    world = empty.start(branches=("2.3.x", "3.0.x"))
    fix = world.commit("main", "Merge commit from fork", FIXED)
    world.commit("3.0.x", f"Merge commit from fork\n\n(cherry picked from commit {fix})", FIXED)
    assert [row["commits"] for row in world.run("sweep", "--to", "2.3.x").rows] == [[fix]]


def by_its_changelog(world, base):
    world.commit(base, "Tidy", FIXED | news(f"{CVE}: titles are escaped."))


def by_its_description(world, base):
    world.merged("Tidy", FIXED, body=f"Mends\r\n{GHSA}", base=base)


def by_a_rebased_description(world, base):
    world.merged("Tidy", FIXED, {"tests/test_a.py": "assert a\n"}, body=CVE, base=base, method="rebase")


def by_a_rebased_changelog(world, base):
    world.merged("Tidy", FIXED, news(f"{CVE}: titles are escaped."), base=base, method="rebase")


def by_a_rebased_label(world, base):
    world.merged("Tidy", FIXED, labels=["security"], base=base, method="rebase")


def by_a_later_note(world, base):
    fix = world.merged("Tidy", FIXED, base=base, method="rebase")
    world.commit(base, "Update the changelog", news(f"{CVE}: fixed in #{fix.number}."))


MARKS = [by_its_changelog, by_its_description, by_a_rebased_description, by_a_rebased_changelog, by_a_rebased_label]


@pytest.mark.parametrize("mark", [*MARKS, by_a_later_note])
def test_since_hides_no_fix_however_it_is_marked(world, mark):
    world.fix("b")
    mark(world, "main")
    world.merged("Bump left-pad from 1 to 2", {"pins": "2\n"}, body="CVE-2030-1111", labels=["dependencies"])
    world.repo.git("tag", "v1.0.0", world.commit("rel", "Release", {"VERSION": "1.0.0\n"}))
    unbounded = held(world)
    world.configure('[branches.rel]\nsince = "2999-01-01"\n')
    assert list(unbounded.values()) == ["security"]
    assert held(world) == unbounded


@pytest.mark.parametrize("mark", MARKS)
def test_a_newer_series_fix_counts_however_it_is_marked(empty, mark):
    world = empty.start(branches=("2.3.x", "3.0.x"))
    mark(world, "3.0.x")
    assert [row["kind"] for row in world.run("status", "2.3.x").rows] == ["security"]


def test_a_published_advisory_alone_reaches_the_pick_and_the_notes(world):
    fix, start = world.fix(title="Tidy a"), world.repo.tip("rel")
    world.repo.publish_advisory(GHSA, CVE, "A fault", f"Fixed in #{fix.number}")
    assert world.pick(fix).row["advisories"] == [CVE, GHSA]
    world.repo.merge(*world.backports())
    note = world.run("notes", "rel", "--since", start).row
    assert (note["category"], note["advisories"]) == ("security", [CVE, GHSA])


def pinned(version):
    return {"pom.xml": f"<project>\n<log4j.version>{version}</log4j.version>\n</project>\n"}


def test_upgrading_a_dependency_is_no_release(empty):
    world = empty.start(pinned("2.14.0") | {"version.py": "v = '1.0'\n"} | news("One"))
    fix = world.commit("main", "Upgrade log4j", pinned("2.17.1") | news("One", f"Upgrade log4j ({CVE})"))
    notes = "# Changelog\n\n## 2.0 (2031-01-01)\n\n- CVE-2031-9999 is mended.\n"
    world.commit("main", "Ship it", {"version.py": "v = '2.0'\n", "CHANGELOG.md": notes})
    assert held(world) == {fix[:10]: "security", "CVE-2031-9999": "security"}


@pytest.mark.parametrize(
    ("path", "text", "is_held"),
    [
        ("django/test/client.py", "def get(url):\n    return open(url)\n", True),
        ("app/docs/views.py", "def get(url):\n    return open(url)\n", True),
        ("pkg/test/paths.py", "def test_get():\n    assert get()\n", False),
        ("docs/conf.py", "def setup(app):\n    return app\n", False),
    ],
)
def test_the_product_may_have_a_folder_called_test_or_docs(empty, path, text, is_held):
    world = empty.start({path: text})
    world.commit("main", f"Mend {CVE}", {path: f"{text}    check()\n"})
    assert bool(held(world)) == is_held


def test_a_sweep_lists_what_it_is_told_not_to_pick(active):
    active.configure('[branches.rel]\n[targets]\nskip_labels = ["no-backport"]')
    skipped, closed = active.fix(labels=["security", "no-backport"]), active.fix("b", labels=["security"])
    active.pick(closed)
    active.repo.close(*active.backports())
    active.fix("c", labels=["bug"])
    rows = active.run("sweep", "--apply").rows
    assert [(row["pull"], row["reason_code"]) for row in rows[:2]] == [
        (skipped.number, "skip_label"),
        (closed.number, "dropped"),
    ]
    assert len(active.backports()) == 1


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_a_fix_from_before_the_cut_holds_while_the_branch_has_it_reverted(world, method):
    fix, other = world.fix(labels=["security"], method=method), world.fix("b")
    world.cut("rel")
    world.revert("rel", other.merge_commit, {"b.txt": lines("b")})
    revert = world.revert("rel", fix.merge_commit, {"a.txt": lines("a")})
    assert held(world) == {f"#{fix.number}": "security"}
    assert [row["pull"] for row in world.run("sweep", "--to", "rel").rows] == [fix.number]
    world.revert("rel", revert, FIXED)
    assert held(world) == {}


def kinds(world, branch):
    return [(row["item"], row["kind"]) for row in world.run("status", branch).rows]


def test_each_commit_of_a_newer_series_fix_is_owed(empty):
    world = empty.start(branches=("2.3.x", "3.0.x"))
    world.commit("3.0.x", f"Fix {CVE} in a", FIXED)
    second = world.commit("3.0.x", f"Fix {CVE} in b", {"b.txt": lines("b", l3="fixed")})
    world.commit("2.3.x", f"Fix {CVE} in a", FIXED)
    assert kinds(world, "2.3.x") == [(second[:10], "security")]


@pytest.mark.parametrize("trailer", ["", "\n\n(cherry picked from commit {})"])
def test_a_newer_series_shows_the_fault_in_code_that_the_trunk_has_replaced(empty, trailer):
    world = empty.start(branches=("2.3.x", "3.0.x"))
    world.commit("main", "Rewrite", {"a.txt": None, "new.py": "def parse(text):\n    return eval(text.strip())\n"})
    fix = world.commit("main", f"Fix {CVE}", {"new.py": "def parse(text):\n    return load(text.strip())\n"})
    assert kinds(world, "2.3.x") == []
    adapted = world.commit("3.0.x", f"Mend {CVE}{trailer.format(fix)}", FIXED)
    assert kinds(world, "2.3.x") == [(adapted[:10], "security")]


def test_a_backport_for_code_that_the_older_series_never_had_holds_nothing(empty):
    world = empty.start(branches=("2.3.x",))
    world.commit("main", "Add a parser", {"parser.py": lines("p")})
    world.cut("3.0.x")
    fix = world.commit("main", f"Fix {CVE}", {"parser.py": lines("p", l3="checked")})
    world.commit("3.0.x", f"Fix {CVE}\n\n(cherry picked from commit {fix})", {"parser.py": lines("p", l3="checked")})
    assert kinds(world, "2.3.x") == []


def test_an_older_series_fix_holds_the_newer_before_either_is_released(empty):
    world = empty.start(branches=("2.3.x", "3.0.x"))
    world.repo.git("tag", "v2.3.0", world.commit("2.3.x", "Release", {"VERSION": "2.3.0\n"}))
    fix = world.commit("2.3.x", f"Fix {CVE}", FIXED)
    assert kinds(world, "3.0.x") == [(fix[:10], "security")]
    world.commit("3.0.x", "Merge branch '2.3.x' into 3.0.x", {}, merging=fix)
    assert kinds(world, "3.0.x") == []
