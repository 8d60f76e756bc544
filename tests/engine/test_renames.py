"""Renames need history as their proof, and a conflict about names is never `clean`."""

import pytest

from backportbot.engine.pick.apply import Picker
from tests.engine.histories import SURE
from tests.world import lines

A, FIXED = lines("a"), lines("a", l3="fixed")
TWIN = lines("a", l12="the twin's own")


def move(old, new, text=A):
    return {old: None, new: text}


@pytest.mark.parametrize(
    ("branch", "trunk", "place"),
    [
        ([], [move("a.c", "z.c")], "a.c"),
        ([], [move("a.c", "m.c"), move("m.c", "z.c")], "a.c"),
        ([move("a.c", "own.c")], [move("a.c", "z.c")], "own.c"),
        ([], [move("a.c", "z.c"), move("z.c", "a.c"), move("a.c", "z.c")], "a.c"),
    ],
)
def test_a_rename_that_history_shows_is_clean(histories, branch, trunk, place):
    assert histories.play({"a.c": A}, branch=branch, trunk=trunk, fix={"z.c": FIXED}) == ("clean", {place: FIXED})


@pytest.mark.parametrize(
    ("branch", "trunk"),
    [
        ([], [{"a.c": None}, {"z.c": A}]),
        ([], [{"z.c": A}, {"a.c": None}]),
        ([{"own.c": A}, {"a.c": None}], [move("a.c", "z.c")]),
        ([], [move("a.c", "m.c"), {"z.c": A, "m.c": lines("other")}]),
        ([move("a.c", "own.c")], [{"a.c": None, "k": "k\n"}, {"a.c": A}, move("a.c", "z.c")]),
    ],
)
def test_even_an_identical_file_is_only_suggested_without_it(histories, branch, trunk):
    assert histories.play({"a.c": A}, branch=branch, trunk=trunk, fix={"z.c": FIXED})[0] == "suggested"


def test_history_tells_twins_apart_where_likeness_takes_the_wrong_one(histories):
    trunk = [move("arm.c", "z.c"), {"x86.c": None}, {"z.c": TWIN}]
    fix = {"z.c": lines("a", l3="fixed", l12="the twin's own")}
    assert histories.play({"arm.c": A, "x86.c": TWIN}, trunk=trunk, fix=fix)[1] == {"arm.c": FIXED, "x86.c": TWIN}


def test_the_branchs_edit_follows_the_right_one_of_twins_that_the_fix_moves(histories):
    own = lines("a", l9="own")
    fix = move("x86/a.c", "arch/x86/a.c") | move("arm/a.c", "arch/arm/a.c")
    assert histories.play({"arm/a.c": A, "x86/a.c": A}, branch=[{"x86/a.c": own}], fix=fix) == (
        "clean",
        {"arch/arm/a.c": A, "arch/x86/a.c": own},
    )


def test_a_name_that_the_trunk_gave_to_a_new_file_is_followed_as_a_suggestion(histories):
    trunk = [move("a.c", "legacy.c"), {"a.c": lines("new")}]
    assert histories.play({"a.c": A}, trunk=trunk, fix={"legacy.c": FIXED}) == ("suggested", {"a.c": FIXED})


def test_a_file_that_a_backport_put_in_a_renamed_directory_is_found_again(histories):
    new = lines("new")
    trunk, fix = [move("old/a.c", "new/a.c"), {"new/n.c": new}], {"new/n.c": new + "fixed\n"}
    assert histories.play({"old/a.c": A}, branch=[{"old/n.c": new}], trunk=trunk, fix=fix) == (
        "clean",
        {"old/a.c": A, "old/n.c": new + "fixed\n"},
    )


LICENCE = lines("# The licence", 30)
TWO = {"old/a.c": A, "old/b.c": lines("b")}
MOVED = move("old/a.c", "new/a.c") | move("old/b.c", "new/b.c", lines("b"))


@pytest.mark.parametrize(
    ("start", "branch", "trunk", "fix"),
    [
        ({"a.c": A}, [move("a.c", "own.c")], [], move("a.c", "z.c")),
        ({"a.c": A}, [move("a.c", "own.c")], [], {"a.c": None}),
        ({"a.c": A, "k": "k\n"}, [{"a.c": None}], [], move("a.c", "z.c")),
        ({"a.c": LICENCE + "a\n", "k": "k\n"}, [{"a.c": None}], [], move("a.c", "z.c", LICENCE + "z\n")),
        (TWO, [{"old/deep/c.c": "c\n"}], [], MOVED),
        (TWO, [{"old/c.c": "c\n"}], [], move("old/a.c", "x/a.c") | move("old/b.c", "y/b.c", lines("b"))),
        (TWO, [move("old/a.c", "x/a.c") | move("old/b.c", "y/b.c", lines("b"))], [], {"old/c.c": "c\n"}),
        ({"rocm/a.c": A}, [], [{"cuda/a.c": A}, {"rocm/a.c": None}], {"cuda/c.c": "c\n"}),
    ],
)
def test_a_conflict_about_names_is_never_sure(histories, start, branch, trunk, fix):
    assert histories.play(start, branch=branch, trunk=trunk, fix=fix)[0] not in SURE


def test_no_file_is_left_in_a_renamed_directory(histories):
    whole = {"new/a.c": A, "new/b.c": lines("b"), "new/c.c": "c\n"}
    assert histories.play(TWO, branch=[{"old/c.c": "c\n"}], fix=MOVED) == ("suggested", whole)
    assert histories.play(TWO, branch=[MOVED], fix={"old/c.c": "c\n"}) == ("clean", whole)


def test_a_directory_that_the_fix_deletes_strands_nothing(histories):
    fix = dict.fromkeys(TWO) | {"z": "z\n"}
    assert histories.play(TWO, branch=[{"old/c.c": "c\n"}], fix=fix) == ("clean", {"old/c.c": "c\n", "z": "z\n"})


def test_many_renames_get_the_verdict_that_one_gets(histories):
    start = {f"{n}.c": lines(f"f{n}") for n in range(20)}
    trunk = [move(path, f"z{path}", text) for path, text in start.items()]
    fix = {f"z{path}": text + "fixed\n" for path, text in start.items()}
    assert histories.play(start, trunk=trunk, fix=fix)[0] == "clean"
    assert histories.play(start, trunk=[*trunk[:-1], {"19.c": None}, trunk[-1]], fix=fix)[0] == "suggested"


def test_a_shallow_clone_fetches_the_proof_or_else_is_not_sure(world):
    world.commit("main", "Rename", move("a.txt", "z.txt"), env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    for name in "bc":
        world.commit("main", "Other work", {name: "x\n"}, env={"GIT_COMMITTER_DATE": "2020-01-02T00:00:00Z"})
    fix = world.merged("Fix", {"z.txt": FIXED})
    world.make_clone("--depth=2", "--no-single-branch")
    assert world.pick(fix.merge_commit, "--local", "--offline", "--dry-run").statuses == ["suggested"]
    world.make_clone("--depth=1")
    row = world.pick(fix).row
    assert (row["status"], world.read(row["commit"], "a.txt")) == ("clean", FIXED)


def test_a_look_alike_that_has_the_edit_already_leaves_a_conflict(histories):
    faulty = "".join(f"step_{n}(state);\n" for n in range(10))
    mended = faulty.replace("step_5", "checked_step_5")
    branch, trunk = [{"src/copy.c": mended}], [{"src/new.c": faulty}]
    status, _ = histories.play({"README": "x\n"}, branch=branch, trunk=trunk, fix={"src/new.c": mended})
    assert status == "conflict"


@pytest.mark.parametrize(
    ("start", "branch", "trunk", "path", "place"),
    [
        ({"a.c": A}, [], [move("a.c", "z.c")], "z.c", "a.c"),
        ({"a.c": A}, [move("a.c", "own.c")], [], "a.c", "own.c"),
        ({"a.c": A}, [move("a.c", "own.c")], [move("a.c", "z.c")], "z.c", "own.c"),
        (TWO, [{"old/n.c": TWIN}], [MOVED, {"new/n.c": TWIN}], "new/n.c", "old/n.c"),
        (TWO | {"old/s": "s\n"}, [], [MOVED | move("old/s", "new/s", "other\n")], "new/s", "old/s"),
        ({"a.c": A}, [], [{"a.c": None}, {"z.c": A}], "z.c", "z.c"),
        ({"old/a.c": A}, [], [{"old/a.c": None}, {"new/a.c": A}], "new/a.c", "new/a.c"),
    ],
)
def test_a_fix_among_many_finds_the_file_that_it_finds_alone(histories, start, branch, trunk, path, place):
    fork = histories.commit(None, start)
    tip = histories.repository.snapshot(histories.chain(fork, *branch))
    commits = [histories.chain(fork, *trunk, {path: FIXED})]
    for number in range(110):
        commits.append(histories.commit(commits[-1], {"other": f"{number}\n"}))
    alone = Picker(histories.repository).apply(commits[0], tip)
    among_many = Picker(histories.repository).apply_all([(commit, tip) for commit in commits])[0]
    assert [file.path for file in alone.files] == [place]
    assert (among_many.files, among_many.conflicts) == (alone.files, alone.conflicts)
