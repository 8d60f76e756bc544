"""Security fixes that are merged forward, or named in a project's own markup."""

import pytest

from tests.release.test_preparing import BRANCH, HEAD, plain, released
from tests.release.test_security_fixes import CVE, FIXED, GHSA, found, held
from tests.world import lines


@pytest.mark.parametrize(("branch", "into"), [("3.0.x", ""), ("stable", " into main"), ("5-6-stable", "")])
def test_a_fix_that_was_merged_forward_is_a_change_of_its_own(world, branch, into):
    world.cut(branch)
    world.cut("private")
    world.commit(branch, "Tidy b", {"b.txt": lines("b", l3="tidy")})
    fix = world.commit("private", "Check the host", FIXED)
    merge = world.commit(branch, f"Merge pull request from {GHSA}", {}, merging=fix)
    world.commit("main", "Add a feature", {"feature.txt": "new\n"})
    world.commit("main", f"Merge branch '{branch}'{into}", {}, merging=merge)
    row = world.run("find", GHSA, "--to", "rel").row
    assert (row["commits"], row["title"]) == ([fix], "Check the host")
    assert held(world) == {merge[:10]: "security"}


def test_a_topic_branch_with_a_version_in_its_name_stays_whole(world):
    world.cut("fix-1.2-crash")
    first = world.commit("fix-1.2-crash", "Check the host", FIXED)
    second = world.commit("fix-1.2-crash", "Check the port", {"b.txt": lines("b", l3="fixed")})
    world.commit("main", "Merge branch 'fix-1.2-crash'", {}, merging=second)
    assert world.run("find", "host", "--to", "rel").row["commits"] == [first, second]


@pytest.mark.parametrize(("name", "role"), [(CVE, ":cve:`2031-1234`"), (GHSA, ":ghsa:`2c3f-4g5h-6j7m`")])
def test_a_sphinx_role_names_an_advisory(world, name, role):
    fix = world.commit("main", "Tidy all views", FIXED | {"CHANGES.rst": f"-   Titles are escaped.\n    {role}\n"})
    assert found(world, name) == [fix]
    assert held(world) == {fix[:10]: "security"}


@pytest.mark.parametrize("written", ["CVE: 2031-1234", "This is CVE 2031-1234.", f"CVE: {CVE}"])
def test_an_id_may_lack_its_first_hyphen(world, written):
    fix = world.commit("main", f"Tidy all views\n\n{written}", FIXED)
    world.commit("main", "Tidy b\n\nCVE: 2031-12345\nBuild: 2031-1234", {"docs/b.md": "b\n"})
    assert found(world, CVE) == found(world, "CVE: 2031-1234") == [fix]
    assert held(world)[fix[:10]] == "security"


def test_a_title_is_the_first_sentence_of_the_advisorys_own_item(world):
    entry = f"* Security\n  * Limit the size of chunks. Without this, memory runs out. ({GHSA})\n"
    world.commit("main", "Merge commit from fork", FIXED | {"History.md": entry})
    assert world.run("find", GHSA, "--to", "rel").row["title"] == "Limit the size of chunks"


def test_notes_name_each_advisory_once(world):
    world.commit("rel", f"Check the host for {CVE}\n\n{GHSA}", FIXED)
    ran = world.run("notes", "rel")
    assert f"- Check the host for {CVE} ({GHSA}, " in ran.json["notes"]
    assert ran.rows[-1]["advisories"] == [CVE, GHSA]


def test_a_new_section_names_advisories_and_leaves_out_paperwork(empty):
    def files(patch):
        return plain(patch) | {"History.md": f"## 1.4.{patch} / 2024-01-08\n\n* Old\n"}

    world = released(empty, files)
    world.commit(BRANCH, "Start version 1.4.3", {"VERSION": "1.4.3.dev\n"})
    world.commit(BRANCH, "Reword a note", {"History.md": files(2)["History.md"].replace("Old", "Older")})
    world.commit(BRANCH, f"Check the port\n\n{CVE}", {"b.txt": lines("b", l3="fixed")})
    world.run("prepare", BRANCH)
    listed = [line for line in world.read(HEAD, "History.md").splitlines() if line.startswith("* ")]
    assert [line.partition(" (#")[0] for line in listed] == ["* Fix a", f"* Check the port ({CVE})", "* Older"]


def test_a_written_section_that_lacks_an_advisory_is_the_one_warning(empty):
    def files(patch):
        translation = {"po/de.po": f'#: main.c:{10 * patch}\nmsgid "a"\n'}
        return plain(patch) | translation | {"History.md": f"## 1.4.{patch} / 2024-01-08\n\n* Old\n"}

    world = released(empty, files)
    world.commit(BRANCH, "Tell of a", {"History.md": "## Unreleased\n\n* A works\n\n" + files(2)["History.md"]})
    world.commit(BRANCH, f"Check the port\n\n{CVE}", {"b.txt": lines("b", l3="fixed")})
    warnings = world.run("prepare", BRANCH).json["warnings"]
    assert warnings == [f"{BRANCH}: This release mends {CVE}, which History.md does not name."]


@pytest.mark.parametrize(("path", "is_fix"), [("version.m4", False), ("depends.m4", True)])
def test_a_release_that_lists_its_fixes_in_its_message_is_none(world, path, is_fix):
    def files(number):
        log = "".join(f"## 2.{n}\n\n- Work\n\n" for n in range(number, 0, -1))
        return {path: f"define([VERSION], [2.{number}])\n", "ChangeLog": log}

    world.commit("main", "Start", files(1))
    world.cut("rel")
    release = world.commit("main", f"Tool Release 2.2\n\nIt mends {CVE}.", files(2))
    assert (release[:10] in held(world)) is is_fix


def test_a_fix_that_only_a_release_branch_needed_is_found(world):
    world.cut(BRANCH)
    fix = world.commit(BRANCH, f"Check the host\n\n{CVE}", FIXED)
    rows = world.run("find", CVE, "--to", f"{BRANCH},rel").rows
    assert [(row["commits"], row["status"]) for row in rows] == [([fix], "present"), ([fix], "clean")]
