"""Renames and moved code, as the one detector sees them."""

import pytest

from backportbot.engine.diff.patches import line_key
from backportbot.engine.moves.detector import Counterpart, Moves, new_folder
from backportbot.engine.moves.thresholds import MoveThresholds


def code(name, start=0, stop=10):
    return "".join(f"{name}_{n} = compute({n})\n" for n in range(start, stop))


A, B = code("a"), code("b")
LICENCE = "".join(f"# Clause {n} of the licence.\n" for n in range(30))


def change(histories, before, after, **thresholds):
    """The moves of one commit, and its files by path."""
    commit = histories.chain(None, before, after)
    moves = Moves(histories.repository, MoveThresholds(**thresholds))
    return moves.in_commit(commit), {file.path: file for file in histories.repository.history.files(commit)}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param({"a.py": A}, {"z.py": A}, "z.py", id="unchanged"),
        pytest.param({"a.py": A}, {"z.py": code("a", 0, 5) + code("z", 0, 5)}, "z.py", id="half is kept"),
        pytest.param({"a.py": A}, {"z.py": code("a", 0, 4) + code("z", 0, 6)}, None, id="less is kept"),
        pytest.param({"a.py": LICENCE + A}, {"z.py": LICENCE + B}, None, id="only the licence"),
        pytest.param({"a.py": ""}, {"z.py": ""}, None, id="empty"),
        pytest.param({"a.py": A}, {"y.py": A, "z.py": A}, None, id="two equal heirs"),
        pytest.param({"a.py": A}, {"new/a.py": A, "new/z.py": A}, "new/a.py", id="the name breaks a tie"),
        pytest.param({"a.py": A + "x = 1\n", "b.py": A}, {"z.py": A}, None, id="another has the better claim"),
    ],
)
def test_a_deleted_file_s_new_name(histories, before, after, expected):
    moves, _ = change(histories, before, dict.fromkeys(before) | after)
    assert moves.other_name("a.py") == expected
    assert not expected or moves.other_name(expected) == "a.py"


def test_a_threshold_is_a_parameter(histories):
    after = {"a.py": None, "z.py": code("a", 0, 7)}
    found = [change(histories, {"a.py": A}, after, rename_likeness=least)[0].other_name("a.py") for least in (0.7, 0.8)]
    assert found == ["z.py", None]


@pytest.mark.parametrize(("left", "expected"), [("from z import *\n", "a.py"), (A + "x = 1\n", None)])
def test_a_name_is_vacated_by_a_move_and_not_by_a_copy(histories, left, expected):
    moves, _ = change(histories, {"a.py": A}, {"a.py": left, "z.py": A})
    assert moves.vacated_name("z.py") == expected


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        pytest.param({"a.py": code("a", 4), "b.py": B + code("a", 0, 4)}, ["b.py"], id="a block"),
        pytest.param({"a.py": code("a", 3), "b.py": B + code("a", 0, 3)}, [], id="too few lines"),
        pytest.param({"a.py": None, "x.py": code("a", 0, 5), "y.py": code("a", 5)}, ["x.py", "y.py"], id="a split"),
        pytest.param({"a.py": A + "x = 1\n", "b.py": B + A}, [], id="a copy"),
        pytest.param({"a.py": None, "a.md": A}, [], id="another language"),
        pytest.param({"a.py": None, "b.py": code("a", 0, 4) + code("z") + B}, [], id="a small part of both"),
    ],
)
def test_the_files_that_received_what_one_lost(histories, after, expected):
    moves, files = change(histories, {"a.py": A, "b.py": B}, after)
    assert [file.path for file in moves.receivers(files["a.py"])] == expected


@pytest.mark.parametrize(
    ("added", "has_earlier"),
    [({"new/a.py": B}, True), ({"z.py": code("a", 0, 3)}, True), ({"z.py": B}, False), ({"z.py": A}, False)],
)
def test_an_added_file_as_an_edit_of_a_deleted_one(histories, added, has_earlier):
    moves, files = change(histories, {"a.py": A}, {"a.py": None, **added})
    (file,) = (file for file in moves.with_earlier_content() if file.path in added)
    assert file.old == (files["a.py"].old if has_earlier else None)


def test_a_large_change_is_searched_only_where_it_is_likely(histories):
    before = {"a.py": A, "b.py": B, "old/b.py": "b = 1\n", "c.md": "c\n"}
    after = {"a.py": "", "b.py": B + A, "old/b.py": "b = 2\n", "c.md": "d\n"}

    def sources(most):
        moves, files = change(histories, before, after, sources_searched=most)
        found = moves.sources(files["b.py"])
        return [file.path for file in found.files], found.is_complete

    assert sources(4) == (sorted(before), True)
    assert sources(3) == (["a.py", "b.py", "old/b.py"], True)
    assert sources(2) == (["b.py", "old/b.py"], False)
    moves, _ = change(histories, before, after, receivers_searched=2)
    assert [file.path for file in moves.likely_receivers(frozenset(map(line_key, A.splitlines())))] == ["b.py"]


@pytest.mark.parametrize(
    ("on_trunk", "on_branch", "expected"),
    [
        pytest.param([{"a.py": None, "z.py": A}], [], Counterpart("a.py", True), id="the trunk renamed it"),
        pytest.param(
            [{"a.py": None, "m.py": A}, {"m.py": None, "z.py": A}],
            [{"a.py": None, "own.py": A}],
            Counterpart("own.py", True),
            id="both did",
        ),
        pytest.param([{"a.py": None}, {"z.py": A}], [], Counterpart("a.py", False), id="only alike"),
        pytest.param([{"z.py": A}], [], None, id="a copy"),
    ],
)
def test_a_file_s_counterpart_on_the_branch(histories, on_trunk, on_branch, expected):
    fork = histories.commit(None, {"a.py": A, "b.py": B})
    trunk, branch = (histories.repository.snapshot(histories.chain(fork, *side)) for side in (on_trunk, on_branch))
    assert Moves(histories.repository).counterpart("z.py", trunk.get("z.py"), trunk, branch) == expected


@pytest.mark.parametrize(
    ("on_trunk", "on_branch", "expected"),
    [
        pytest.param({}, {"b.py": B + A}, "b.py", id="one home"),
        pytest.param({}, {"b.py": A, "c.py": A}, None, id="two"),
        pytest.param({"b.py": A}, {"b.py": A}, None, id="boilerplate"),
    ],
)
def test_the_home_of_a_block(histories, on_trunk, on_branch, expected):
    repository = histories.repository
    trunk, branch = (repository.snapshot(histories.commit(None, side)) for side in ({"a.py": A, **on_trunk}, on_branch))

    def holds(entry):
        return A in repository.objects.blobs.text_or_empty(entry)

    assert Moves(repository).home_of_block("a.py", "a_3 = compute(3)", holds, trunk, branch) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("src/a", "lib/a", "/lib"), ("src/x/a", "lib/x/a", "/lib"), ("src/a", "a", "/"), ("src/x/a", "lib/a", None)],
)
def test_where_a_directory_went(old, new, expected):
    assert new_folder("src", old, new) == expected
