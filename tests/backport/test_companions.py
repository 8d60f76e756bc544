"""Changes that need each other share a pull request."""

from tests.world import lines


def chain(world):
    """The third rewrites the first's line. The second edits the same file, far from both."""
    first = world.merged("First", {"a.txt": lines("a", l3="first")})
    apart = world.merged("Apart", {"a.txt": lines("a", l3="first", l11="apart")})
    mend = world.merged("Mend", {"a.txt": lines("a", l3="mended", l11="apart"), "b.txt": lines("b", l3="mended")})
    return first, apart, mend


def test_a_change_goes_with_what_it_needs_in_merge_order_and_the_others_stand_alone(world):
    first, apart, mend = chain(world)
    last = world.merged("Mend again", {"b.txt": lines("b", l3="again")})
    typed = ("pick", last.number, mend.number, apart.number, first.number, "--to", "rel")
    assert "It applies on top of #1, so they go together." in world.text(*typed, "--dry-run").out
    ran = world.run(*typed)
    shared, alone = world.backports()
    assert (ran.code, set(ran.statuses)) == (0, {"clean"})
    assert [row["needs"] for row in ran.rows] == [[], [], ["#1"], ["#1", "#3"]]
    assert world.picked(shared.head) == [pull.merge_commit for pull in (first, mend, last)]
    assert world.picked(alone.head) == [apart.merge_commit]
    assert "| #3 | Mend | cleanly, on top of #1 |" in shared.body
    assert {row["reason_code"] for row in world.run(*typed).rows} == {"already_open"}


def test_a_change_that_needs_a_conflicting_one_gets_no_draft(world):
    first = world.merged("First", {"a.txt": lines("a", l3="first"), "c.txt": lines("c", l3="first")})
    mend = world.merged("Mend", {"a.txt": lines("a", l3="mended"), "b.txt": lines("b", l3="mended")})
    world.clash("c")
    ran = world.run("pick", mend.number, first.number, "--to", "rel")
    assert (ran.statuses, ran.rows[1]["needs"], world.backports()) == (["conflict", "conflict"], ["#1"], [])
    assert "backportbot resolve 1 2 --to rel --together" in world.repo.comments_on(mend.number)[0].body


def test_each_of_a_long_chain_needs_all_before_it(world):
    pulls = [world.merged(f"Mend {n}", {"a.txt": lines("a", l3=f"mend {n}")}) for n in range(30)]
    ran = world.run("pick", *(pull.number for pull in pulls), "--to", "rel", "--dry-run")
    assert set(ran.statuses) == {"clean"}
    assert [len(row["needs"]) for row in ran.rows] == list(range(30))
