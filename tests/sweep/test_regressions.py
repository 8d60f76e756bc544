"""Fixes that an older series has, and that users would lose by upgrading."""

import pytest

from tests.world import FILES, lines

CONFIG = {".github/backportbot.toml": '[branches."1.9.x"]\n[branches."1.10.x"]\n'}
FIXED = {"a.txt": lines("a", l3="fixed")}


@pytest.fixture
def series(empty):
    return empty.start(FILES | CONFIG | {"pkg.py": 'VERSION = (1, 9, 0, "rc")\n'}, ("1.9.x", "1.10.x"))


def release(world, branch="1.9.x", tag="v1.9.1"):
    world.repo.git("tag", tag, f"refs/heads/{branch}")


def lost(world, branch="1.10.x"):
    return [row["source"] for row in world.run("sweep", "--to", branch).rows if row["chosen_code"] == "regression"]


def test_a_backport_holds_the_newer_series_from_its_release_until_it_is_waived(series):
    fix = series.fix()
    series.pick(fix, to="1.9.x")
    series.repo.merge(*series.backports("1.9.x"))
    assert series.text("status", "1.10.x").code == 0
    release(series)
    assert lost(series) == [f"#{fix.number}"]
    held = series.text("status", "1.10.x")
    assert held.code == 1 and "v1.9.1 has it" in held.out
    series.text("status", "1.10.x", "--waive", fix.number, "--reason", "not wanted")
    assert series.text("status", "1.10.x").code == 0


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_a_fix_made_on_the_older_branch_is_listed_until_it_is_ported(series, method):
    fix = series.fix(base="1.9.x", method=method)
    release(series)
    assert lost(series) == lost(series, "main") == [f"#{fix.number}"]
    series.commit("1.10.x", "Mend the third line", FIXED)
    assert lost(series) == []


def test_upkeep_and_what_was_taken_back_are_no_regressions(series):
    series.commit("1.9.x", "Ship it", {"pkg.py": 'VERSION = (1, 9, 1, "final")\n', "CHANGELOG.md": "# 1.9.1\n"})
    series.commit("1.9.x", "Fix the runner", {".github/ci.yml": "on: push\n"})
    series.revert("1.9.x", series.commit("1.9.x", "Fix a", FIXED), {"a.txt": lines("a")})
    release(series)
    assert lost(series) == lost(series, "main") == []


def test_a_fix_for_deleted_code_is_not_lost_and_one_that_conflicts_is(series):
    series.fix("a", base="1.9.x")
    conflicting = series.fix("b", base="1.9.x")
    release(series)
    series.commit("1.10.x", "Drop a", {"a.txt": None})
    series.clash("b", "1.10.x")
    assert lost(series) == [f"#{conflicting.number}"]


def test_an_older_series_is_not_held_for_a_newer_ones_fix(series):
    series.fix(base="1.10.x")
    release(series, "1.10.x", "v1.10.1")
    assert lost(series, "1.9.x") == []


def test_a_label_that_asks_for_the_trunk_is_served(series):
    series.fix(base="1.9.x", labels=["backport main"])
    assert series.run("sweep", "--to", "main", "--apply").row["chosen_code"] == "requested"
    assert len(series.backports("main")) == 1


def test_the_action_ports_a_labelled_fix_forward_when_it_is_merged(series):
    fix = series.fix(base="1.9.x", labels=["backport main"])
    series.event(
        "pull_request_target", {"action": "closed", "number": fix.number, "pull_request": {"number": fix.number}}
    )
    assert len(series.backports("main")) == 1


def test_a_shallow_clone_finds_a_fix_from_before_since(series):
    fix = series.fix()
    series.pick(fix, to="1.9.x")
    series.repo.merge(*series.backports("1.9.x"))
    release(series)
    series.make_clone("--depth=1")
    series.configure('[branches."1.10.x"]\nsince = "2999-01-01"\n')
    series.repo.git("tag", "v1.10.0", series.commit("1.10.x", "Release", {"VERSION": "1.10.0\n"}))
    assert lost(series) == [f"#{fix.number}"]


def shipped_backport(world):
    fix = world.fix()
    world.pick(fix, to="1.9.x")
    world.repo.merge(*world.backports("1.9.x"))
    release(world)
    return fix


def test_an_original_that_the_trunk_reverted_excuses_nothing(series):
    series.revert("main", shipped_backport(series).merge_commit, {"a.txt": lines("a")})
    assert len(lost(series, "main")) == len(lost(series)) == 1
    series.cut("1.10.x")
    assert series.run("status", "1.10.x").row["kind"] == "regression"


def test_a_trailer_that_names_an_unrelated_commit_excuses_nothing(series):
    other = series.fix("b")
    series.cut("1.10.x")
    fix = series.commit("1.9.x", f"Fix a\n\n(cherry picked from commit {other.merge_commit})", FIXED)
    release(series)
    assert lost(series) == [fix[:10]]


def test_a_backport_may_cite_its_original_in_its_own_words(series):
    fix = series.commit("main", "Mend a", {"a.txt": lines("a", l3="fixed anew")})
    series.cut("1.10.x")
    series.commit("1.9.x", f"Mend a\n\nAfter {fix}, for an older compiler", FIXED)
    release(series)
    assert lost(series) == []


def test_a_skip_label_stops_the_pick_and_opens_no_gate(series):
    series.repo.label(shipped_backport(series), "no-backport")
    series.configure('[branches."1.10.x"]\n[targets]\nskip_labels = ["no-backport"]')
    series.run("sweep", "--to", "1.10.x", "--apply")
    assert series.backports("1.10.x") == []
    assert series.run("status", "1.10.x").row["kind"] == "regression"


def test_a_word_does_not_make_a_fix_upkeep(series):
    series.commit("1.9.x", "Release the lock on errors", {"a.txt": lines("a") + "lock.release()\n"})
    series.commit("1.9.x", "Fix a crash in the spelling checker", {"b.txt": lines("b", l3="checked")})
    series.commit("1.9.x", "docs: escape titles (CVE-2031-1234)", {"c.txt": lines("c", l3="escaped")})
    series.commit("1.9.x", "Fix parsing", {"version.py": "text = text.strip()\n"})
    release(series)
    assert len(lost(series)) == 4


def test_a_series_whose_name_is_not_its_version(empty):
    config = {".github/backportbot.toml": "[branches.desktop-49]\n[branches.desktop-50]\n"}
    world = empty.start(FILES | config, ("desktop-49", "desktop-50"))
    fix = world.fix(base="desktop-49")
    assert lost(world, "desktop-50") == []
    release(world, "desktop-49", "1.86.1")
    assert lost(world, "desktop-50") == [f"#{fix.number}"]


def backport_with(world, files):
    fix = world.commit("main", "Fix a", FIXED)
    world.cut("1.10.x")
    backport = world.commit("1.9.x", f"Fix a\n\n(cherry picked from commit {fix})", FIXED | files)
    release(world)
    return backport


@pytest.mark.parametrize(
    "extra",
    [
        {"b.txt": lines("b", l5="check the length")},
        {"a.txt": lines("a", l3="fixed", l9="check the length")},
        {"a.txt": lines("a", l3="fixed", l4=None)},
        {"a.txt": lines("a", l3="fixed\ncheck the length")},
    ],
    ids=["another file", "the same file", "the next line", "an added line"],
)
def test_a_trailer_does_not_excuse_what_the_backport_mends_besides(series, extra):
    backport = backport_with(series, extra)
    assert lost(series) == lost(series, "main") == [backport[:10]]
    assert series.run("status", "1.10.x").row["kind"] == "regression"
    series.commit("1.10.x", "Mend the rest", extra)
    assert series.run("status", "1.10.x").json["ready"]


def test_the_rest_of_a_merged_backport_can_be_picked(series):
    fix, extra = series.fix(), {"b.txt": lines("b", l5="check the length")}
    series.cut("1.10.x")
    series.pick(fix, to="1.9.x")
    (backport,) = series.backports("1.9.x")
    series.commit(backport.head, "Mend b too", extra)
    series.repo.merge(backport, "squash")
    release(series)
    (source,) = lost(series)
    assert series.read(series.pick(source, to="1.10.x").row["commit"], "b.txt") == extra["b.txt"]


@pytest.mark.parametrize("on_trunk", ["item.value", "legacy(item)"], ids=["adapted", "mends more"])
def test_a_backports_own_helper_is_judged_by_its_callers(empty, on_trunk):
    def module(call, helper=""):
        return {"read.py": f"LIMIT = 3\nDEPTH = 4\n{helper}def read(item):\n    lock(item)\n    return {call}\n"}

    world = empty.start(FILES | CONFIG | module("legacy(item)"), ("1.9.x", "1.10.x"))
    world.commit("main", "Move on", module(on_trunk))
    backport = backport_with(world, module("value_of(item)", "def value_of(node):\n    return node.text or 0\n"))
    assert lost(world) == ([] if on_trunk == "item.value" else [backport[:10]])


def test_what_only_adapts_a_backport_is_no_regression(series):
    series.commit("main", "Rework b", {"b.txt": lines("b", l5="reworked"), "c.txt": lines("c", l1="a helper")})
    adapted = {
        "a.txt": lines("a", l3="fixed the old way"),
        "b.txt": lines("b", l5="an old caller follows"),
        "c.txt": lines("c", l8="c holds line number 8\na helper"),
        "CHANGELOG.md": "- Fixed a.\n",
    }
    backport_with(series, adapted)
    assert lost(series) == lost(series, "main") == []


@pytest.mark.parametrize(
    ("old", "new", "is_lost"),
    [
        ('puts("Copyright (C) 2002-2030");', 'puts("Copyright (C) 2002-2031");', False),
        ("run(); /* soon */", "run(); /* now */", False),
        ('puts("Copyright (C) 2030");\nrun();', 'puts("Copyright (C) 2031");\nrun_safely();', True),
    ],
)
def test_a_copyright_or_a_comment_is_no_loss(empty, old, new, is_lost):
    def program(body):
        return {"main.c": f"void main()\n{{\n{body}\n}}\n"}

    world = empty.start(FILES | CONFIG | program(old), ("1.9.x", "1.10.x"))
    world.commit("1.9.x", "Fix the text", program(new))
    release(world)
    assert bool(lost(world)) is is_lost


@pytest.mark.parametrize(
    ("edits", "is_lost"),
    [
        ({"a.txt": lines("a", l3="fixed in the old way\ncheck the length")}, False),
        ({"a.txt": lines("a", l3="fixed\ncheck the length", l9="check the width")}, True),
        ({"a.txt": lines("a", l9="check the width")}, True),
    ],
    ids=["adapted", "mends more", "only a mention"],
)
def test_a_backport_may_name_its_original_in_prose(series, edits, is_lost):
    fix = series.commit("main", "Fix a", {"a.txt": lines("a", l3="fixed\ncheck the length")})
    series.cut("1.10.x")
    backport = series.commit("1.9.x", f"Fix the old a\n\nThis is based on the main commit\n  {fix[:7]}", edits)
    release(series)
    assert lost(series) == ([backport[:10]] if is_lost else [])
