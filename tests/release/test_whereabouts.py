"""Where a fix is: its first release, the matrix, `find` and the overview."""

import re

import pytest

from tests.world import lines


def cells(ran):
    return [re.split(r"  +", line) for line in ran.out.split("\n\n")[0].splitlines()]


def test_the_first_tag_goes_by_history_and_not_by_spelling(world):
    early, late, silent = (world.fix(name) for name in "abc")
    world.repo.git("tag", "v0.0.1", "refs/heads/main")
    world.repo.git("tag", "v1.0", "refs/heads/rel")
    world.commit("rel", f"Backport #{early.number}", {"a.txt": lines("a", l3="fixed")})
    world.repo.git("tag", "-a", "-m", "Release", "v9.0", "refs/heads/rel")
    world.commit("rel", "Sync", {"c.txt": lines("c", l3="fixed", **{f"l{n}": f"own {n}" for n in range(7, 13)})})
    world.repo.git("tag", "v1.1", "refs/heads/rel")
    world.commit("rel", f"Backport #{late.number}", {"b.txt": lines("b", l3="fixed")})
    rows = world.run("check", early.number, late.number, silent.number, "--to", "rel").rows
    assert [(row["status"], row["released_in"]) for row in rows] == [("present", tag) for tag in ("v9.0", None, "v1.1")]


def test_a_release_that_was_tagged_beside_its_branch_holds_what_came_before_it(empty):
    world = empty.start(branches=["2.4.x"])
    early, late = world.fix("a"), world.fix("b")
    world.commit("2.4.x", f"Backport #{early.number}", {"a.txt": lines("a", l3="fixed")})
    world.cut("bump", "2.4.x")
    world.repo.git("tag", "v2.4.1", world.commit("bump", "Version 2.4.1", {"version": "2.4.1\n"}))
    world.git("fetch", "-q", "--tags")
    world.repo.git(
        "tag", "v2.4.2", world.commit("2.4.x", f"Backport #{late.number}", {"b.txt": lines("b", l3="fixed")})
    )
    rows = world.run("check", early.number, late.number, "--to", "2.4.x").rows
    assert [row["released_in"] for row in rows] == ["v2.4.1", "v2.4.2"]


def test_several_branches_give_a_matrix_and_find_gives_it_for_some_words(empty):
    world = empty.start(branches=["1.0"])
    world.commit("main", "Speed up a", {"a.txt": lines("a", l3="take the short cut")})
    for branch in ("2.0", "3.0", "4.0", "5.0"):
        world.cut(branch)
    fix = world.fix(title="Check the length", body="Closes #77. This is CVE-2040-123.")
    world.commit("main", "Fix CVE-2040-1234 and #770", {"x": "x\n"})
    for branch in ("4.0", "5.0"):
        world.commit(branch, f"Backport #{fix.number}", {"a.txt": lines("a", l3="fixed")})
    world.repo.git("tag", "5.0.1", "refs/heads/5.0")
    opened = world.pick(fix, to="3.0").row["backport_pull"]
    stands = ["released 5.0.1", "merged", f"open #{opened}", "missing (clean)", "not affected"]
    branches = ["5.0", "4.0", "3.0", "2.0", "1.0"]
    matrix = [["change", *branches, "title"], [f"#{fix.number}", *stands, "Check the length"]]
    assert cells(world.text("check", fix.number, "--to", ",".join(branches))) == matrix
    for text in (" cve-2040-123 ", "77", "LENGTH check"):
        assert cells(world.text("find", text)) == matrix
    assert world.run("find", "CVE-2040-1234", "--to", "1.0").row["title"] == "Fix CVE-2040-1234 and #770"
    assert world.text("find", "(nothing*")[:2] == (0, "No change on the trunk mentions that.\n")
    assert world.run("find", " ").json["error"]["code"] == "no_text"


def test_status_with_no_branch_is_an_overview(active):
    active.repo.git("tag", "v1.0", "refs/heads/rel")
    landed, waiting, _ = active.fix("a"), active.fix("b"), active.fix("c", title="Fix a crash in c")
    active.pick(landed)
    active.repo.merge(active.backports()[0])
    opened = active.pick(waiting).row["backport_pull"]
    ran = active.run("status")
    rel, old = ran.rows
    assert (ran.code, rel["branch"], rel["ready"], old["ready"]) == (1, "rel", False, True)
    assert (rel["last_release"], rel["open"]) == ("v1.0", [opened])
    assert [entry["pull"] for entry in rel["landed"]] == [landed.number]
    assert [blocker["item"] for blocker in rel["blockers"]] == [f"#{waiting.number}"]
    assert [row["title"] for row in rel["candidates"]] == ["Fix a crash in c"] == [old["candidates"][0]["title"]]
    assert "  last release  v1.0\n" in active.text("status").out
    assert active.run("status", "--waive", "1", "--reason", "x").code == 2


@pytest.mark.parametrize("text", ["Harden", "earlier", "later", "CVE-2040-77"])
def test_find_judges_a_rebased_pull_request_as_a_whole(world, text):
    world.merged("Add a parser", {"parser.py": lines("p")})
    fix = world.propose("Harden", body="Fixes CVE-2040-77.")
    world.commit(fix.head, "The earlier half", {"a.txt": lines("a", l3="fixed")})
    world.commit(fix.head, "The later half", {"parser.py": lines("p", l3="checked")})
    world.repo.merge(fix, "rebase")
    found, checked = (world.run(*command, "--to", "rel").row for command in (("find", text), ("check", fix.number)))
    assert (found["source"], found["commits"]) == (checked["source"], checked["commits"])
    assert len(found["commits"]) == 2 and found["affected"] is not False
