"""A revert excuses a branch from a fix only while the trunk has none of its code."""

import pytest

from tests.world import lines

CVE = "CVE-2031-1234"
FIXED, UNFIXED = {"a.txt": lines("a", l3="fixed")}, {"a.txt": lines("a")}
AMENDED = {"a.txt": lines("a", l3="fixed", l9="and more")}
TEST, NO_TEST = {"tests/test_a.py": lines("t")}, {"tests/test_a.py": None}


def held(world, branch="rel"):
    return {row["item"]: row["kind"] for row in world.run("status", branch).rows}


@pytest.mark.parametrize(
    ("fixed", "left"),
    [
        (FIXED | TEST, NO_TEST),
        (FIXED | {"b.txt": lines("tidy")}, {"b.txt": lines("b")}),
        ({"a.txt": lines("a", l3="fixed", l8="one", l9="two", l10="three")}, FIXED),
    ],
)
def test_a_revert_of_the_larger_part_leaves_the_fix_owed(world, fixed, left):
    fix = world.merged("Fix a", fixed, labels=["security"])
    world.revert("main", fix.merge_commit, left)
    assert world.run("check", fix.number, "--to", "rel").statuses == ["clean"]
    assert held(world)[f"#{fix.number}"] == "security"


def test_a_revert_that_keeps_only_the_test_is_whole(world):
    fix = world.merged("Fix a", FIXED | TEST, labels=["backport rel"])
    world.revert("main", fix.merge_commit, UNFIXED)
    assert world.pick(fix).row["reason_code"] == "reverted"
    assert held(world) == {}


def test_a_series_that_took_back_only_the_test_has_shipped_the_fix(empty):
    world = empty.start(branches=("1.9.x", "1.10.x"))
    start, fix = world.repo.tip("1.9.x"), world.commit("1.9.x", "Fix a", FIXED | TEST)
    world.revert("1.9.x", fix, NO_TEST)
    world.repo.git("tag", "v1.9.1", "refs/heads/1.9.x")
    assert held(world, "1.10.x") == {fix[:10]: "regression"}
    assert "Fix a" in [row["title"] for row in world.run("notes", "1.9.x", "--since", start).rows]


@pytest.mark.parametrize(
    ("title", "files"),
    [("Reland #1", AMENDED), ("Try once more", AMENDED), ("Reland #1", {"b.txt": lines("b", l3="fixed here")})],
)
@pytest.mark.parametrize(("label", "kind"), [("security", "security"), ("backport rel", "follow-up")])
def test_what_lands_a_fix_again_is_owed_in_its_place(world, title, files, label, kind):
    world.revert("main", world.fix(labels=[label]).merge_commit, UNFIXED)
    again = world.merged(title, files)
    assert held(world) == {f"#{again.number}": kind}
    world.commit("rel", title, files)
    assert held(world) == {}


def test_a_fix_that_came_back_without_a_word_is_not_reverted(world):
    fix = world.fix(labels=["backport rel"])
    world.revert("main", fix.merge_commit, UNFIXED)
    world.merged("Try once more", FIXED)
    assert held(world) == {f"#{fix.number}": "requested"}
    world.commit("rel", "Fix a", FIXED)
    assert held(world) == {}


def test_a_branch_with_only_the_first_try_owes_the_revert(world):
    fix = world.fix()
    world.commit("rel", "Fix a", FIXED)
    revert = world.revert("main", fix.merge_commit, UNFIXED)
    world.merged("Try once more", AMENDED)
    assert held(world)[revert[:10]] == "reverted"


def test_since_does_not_hide_the_second_try(world):
    world.revert("main", world.fix(title=f"Fix {CVE}").merge_commit, UNFIXED)
    again = world.merged("Try once more", AMENDED)
    world.repo.git("tag", "v1.0.0", world.commit("rel", "Release", {"VERSION": "1.0.0\n"}))
    world.configure('[branches.rel]\nsince = "2999-01-01"\n')
    row = world.run("sweep").row
    assert (row["source"], row["advisories"]) == (f"#{again.number}", [CVE])


def test_a_follow_up_that_landed_again_is_owed(world):
    fix = world.fix()
    world.commit("rel", "Fix a", FIXED)
    mended = {"b.txt": lines("b", l3="mended")}
    first = world.merged(f"Fix a regression from #{fix.number}", mended)
    world.revert("main", first.merge_commit, {"b.txt": lines("b")})
    again = world.merged(f"Reland #{first.number}", mended | {"c.txt": lines("c", l3="too")})
    assert held(world) == {f"#{again.number}": "follow-up"}
