"""A fix is backported in private, and on the day that very work is published."""

from pathlib import Path
from string import Template

import pytest

from tests.world import lines

FIX, CAREFUL = {"a.txt": lines("a", l3="fixed")}, lines("a", l3="fixed with care")
OTHER = {"b.txt": lines("b", l3="still secret")}
FROM_FORK = "Merge commit from fork\n\n* Check the length"


def private(world, *commits, branch="private"):
    """Commits that only the clone has, as a range."""
    world.git("fetch", "-q")
    world.git("checkout", "-q", "-B", branch, "origin/main")
    start = world.git("rev-parse", "HEAD")
    for number, files in enumerate(commits):
        write(world.clone, files)
        world.git("add", "--", *files)
        world.git("commit", "-qm", f"Guard part {number}" if number else "Check the length")
    world.git("checkout", "-q", "main")
    return f"{start}..{branch}"


def write(folder, files):
    for path, text in files.items():
        Path(folder, path).write_text(text)


def resolved(world, source, files=None, to="rel"):
    ran = world.run("resolve", source, "--together", "--to", to, "--local")
    assert "work_tree" in ran.json, ran.out
    write(ran.json["work_tree"], files or {"a.txt": CAREFUL})
    return world.run("continue").rows[0]


def assert_published(world, row, prepared):
    assert (row["status"], row["created"]) == ("resolved", True)
    assert world.repo.git("rev-parse", f"{row['commit']}^{{tree}}") == tree(world, prepared)


def tree(world, row):
    return world.git("rev-parse", f"{row['branch']}^{{tree}}")


def heard(world):
    return f"{world.server.log} {world.server.git_log}"


def test_several_private_commits_land_as_one_on_several_branches(world):
    world.cut("old", "rel")
    world.clash(), world.clash(branch="old")
    source = private(world, FIX, OTHER)
    prepared = [resolved(world, source, {"a.txt": lines("a", l3=f"fixed for {to}")}, to) for to in ("rel", "old")]
    world.commit("main", "Go on", {"a.txt": lines("a", l11="later")})
    landed = world.commit("main", "Another title", {"a.txt": lines("a", l3="fixed", l11="later")} | OTHER)
    assert world.run("check", landed, "--to", "rel").row["outlook"] == "resolved"
    for row, made in zip(world.pick(landed, "--to", "old").rows, prepared, strict=True):
        assert_published(world, row, made)
        assert world.picked(row["branch"], row["target"]) == [landed]
    assert world.git("rev-parse", "private")[:7] not in "".join(pull.body for pull in world.backports())


@pytest.mark.parametrize("as_one_pull", [True, False])
def test_one_private_commit_lands_as_several(world, as_one_pull):
    world.clash()
    prepared = resolved(world, private(world, FIX | OTHER))
    if as_one_pull:
        source = world.merged("Harden", FIX, OTHER, method="rebase")
    else:
        source = f"{world.repo.tip('main')}..main"
        world.commit("main", "First", FIX), world.commit("main", "Second", OTHER)
    row = world.pick(source, "--together").rows[0]
    assert_published(world, row, prepared)
    assert len(world.picked(row["branch"])) == 2


def test_fixes_that_were_prepared_apart_land_in_one_commit(world):
    world.clash(), world.clash("b")
    resolved(world, private(world, FIX))
    resolved(world, private(world, OTHER, branch="second"), {"b.txt": "settled\n"})
    row = world.pick(world.commit("main", "Security fixes", FIX | OTHER)).row
    assert row["status"] == "resolved"
    assert [world.read(row["commit"], path) for path in ("a.txt", "b.txt")] == [CAREFUL, "settled\n"]


def test_a_prepared_fix_that_has_not_landed_stays_private(world):
    world.clash()
    resolved(world, private(world, OTHER, FIX))
    row = world.pick(world.commit("main", "Harden", FIX)).row
    assert [world.read(row["commit"], path) for path in ("a.txt", "b.txt")] == [CAREFUL, lines("b")]


def test_another_change_of_the_same_line_publishes_nothing_that_was_prepared(world):
    world.clash()
    resolved(world, private(world, FIX), FIX | OTHER)
    ran = world.pick(world.commit("main", "Reword", {"a.txt": lines("a", l3="reworded")}))
    assert "may have been prepared" in ran.json["warnings"][0]
    assert "still secret" not in world.repo.git("log", "--all", "-p")


def test_what_a_person_commits_to_a_clean_pick_is_published(world):
    prepared = world.pick(private(world, FIX), "--local").row
    world.git("checkout", "-q", prepared["branch"])
    write(world.clone, {"c.txt": "needed here\n"})
    world.git("commit", "-qam", "Suit the branch")
    assert_published(world, world.pick(world.commit("main", FROM_FORK, FIX)).row, prepared)


@pytest.mark.parametrize(("line", "status"), [("one two three", "clean"), ("ONE two three", "suggested")])
def test_a_pick_that_no_one_touched_keeps_its_status(empty, line, status):
    world = empty.start({"a.txt": lines("a", l3="one two three")})
    world.commit("rel", "Go on", {"a.txt": lines("a", l3=line, l12="later")})
    files = {"a.txt": lines("a", l3="one two THREE")}
    assert world.pick(private(world, files), "--local").statuses == [status]
    assert world.pick(world.commit("main", FROM_FORK, files)).statuses == [status]


def test_a_branch_that_moved_gets_the_work_on_its_new_tip(world):
    world.clash()
    resolved(world, private(world, FIX))
    world.commit("rel", "Go on", {"a.txt": lines("a", l3="different", l10="later")})
    ran = world.pick(world.commit("main", FROM_FORK, FIX))
    assert world.read(ran.row["commit"], "a.txt") == lines("a", l3="fixed with care", l10="later")
    assert "rel has changed since" in ran.json["warnings"][0]


@pytest.mark.parametrize("more", ["checked", "  fixed"])
def test_a_fix_that_grew_is_added_to_the_work(world, more):
    world.clash()
    resolved(world, private(world, FIX))
    ran = world.pick(world.commit("main", FROM_FORK, {"a.txt": lines("a", l3="fixed", l10=more)}))
    assert ran.statuses == ["suggested"]
    assert world.read(ran.row["commit"], "a.txt") == lines("a", l3="fixed with care", l10=more)
    assert "The fix has changed since" in ran.json["warnings"][0]


@pytest.mark.parametrize("others", [(), (OTHER,)])
def test_resolve_starts_from_work_that_no_longer_fits(world, others):
    world.clash()
    resolved(world, private(world, FIX, *others), {"a.txt": CAREFUL, "c.txt": "needed here\n"})
    world.commit("rel", "Go a third way", {"a.txt": lines("a", l3="something else")})
    pull = world.merged("Harden", FIX, *others, method="rebase")
    assert world.pick(pull).statuses == ["conflict"]
    work = world.run("resolve", pull.number, "--to", "rel").json["work_tree"]
    assert "fixed with care" in Path(work, "a.txt").read_text()
    write(work, {"a.txt": CAREFUL})
    made = world.run("continue").row["commit"]
    assert [world.read(made, path) for path in ("a.txt", "c.txt")] == [CAREFUL, "needed here\n"]


def test_a_deleted_branch_is_discarded(world):
    world.clash()
    world.git("branch", "-D", resolved(world, private(world, FIX))["branch"])
    world.pick(world.commit("main", FROM_FORK, FIX))
    assert "with care" not in world.repo.git("log", "--all", "-p")


def test_a_v1_record_is_read(world):
    world.clash()
    prepared = resolved(world, private(world, FIX))
    (record,) = (world.clone / ".git/backportbot/prepared").iterdir()
    sample = Template((Path(__file__).parent.parent / "stored/prepared-v1.json").read_text())
    record.write_text(sample.substitute(branch=prepared["branch"], tip=prepared["commit"]))
    assert_published(world, world.pick(world.commit("main", FROM_FORK, FIX)).row, prepared)


@pytest.mark.parametrize("clone", [(), ("--depth=1", "--no-single-branch"), ("--filter=blob:none",)])
def test_no_server_hears_of_private_work(world, clone):
    world.cut("old", "rel")
    world.clash()
    world.fix("c")
    world.make_clone(*clone)
    source = private(world, FIX)
    assert world.run("check", source, "--to", "rel", "--to", "old", "--explain").statuses[1] == "clean"
    made = [resolved(world, source)["commit"], world.pick(source, "--local", to="old").row["commit"]]
    assert "Check the length" in world.text("notes", "old", "--local").out
    assert "Check the length" not in world.text("notes", "old").out
    for secret in (*made, world.git("rev-parse", "private"), "Check the length"):
        assert secret[:7] not in heard(world)
    assert world.pick(source).json["error"]["code"] == "not_public"


def test_a_shallow_clone_whose_trunk_has_not_moved_since_the_fork(world):
    world.clash()
    world.make_clone("--depth=1", "--no-single-branch")
    assert resolved(world, private(world, FIX))["status"] == "resolved"


def test_a_reworded_preparation_is_still_found(world):
    world.clash()
    prepared = resolved(world, private(world, FIX))
    world.git("checkout", "-q", prepared["branch"])
    world.git("commit", "--amend", "-qm", "Better words")
    assert_published(world, world.pick(world.commit("main", FROM_FORK, FIX)).row, prepared)


def test_picks_that_a_person_joined_publish_no_other_fix(world):
    prepared = world.pick(private(world, FIX, OTHER), "--together", "--local").rows[0]
    world.git("checkout", "-q", prepared["branch"])
    world.git("reset", "--soft", "HEAD^")
    world.git("commit", "--amend", "--no-edit")
    ran = world.pick(world.commit("main", FROM_FORK, FIX))
    assert "may have been prepared" in ran.json["warnings"][0]
    assert "still secret" not in world.repo.git("log", "--all", "-p")


def test_work_beneath_a_pick_is_not_dropped_in_silence(world):
    world.clash()
    prepared = resolved(world, private(world, FIX))
    world.git("checkout", "-q", "--detach", f"{prepared['commit']}^")
    write(world.clone, {"c.txt": "needed here\n"})
    world.git("commit", "-qam", "Groundwork")
    world.git("cherry-pick", prepared["commit"])
    world.git("checkout", "-qB", prepared["branch"])
    fix = world.commit("main", FROM_FORK, FIX)
    assert "may have been prepared" in world.pick(fix).json["warnings"][0]
    world.run("resolve", fix, "--to", "rel")
    world.run("continue")
    assert world.read(world.backports()[0].head, "c.txt") == "needed here\n"
