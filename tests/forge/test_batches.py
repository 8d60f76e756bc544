"""Reading ahead in one query: what it saves, and that nothing else changes."""

import pytest

from tests import events
from tests.standin.server import Fault
from tests.test_faults import checkpoint, state


def requests_of(world, *event):
    assert world.event(*event).code == 0
    return len(world.server.log)


def test_a_backport_an_event_and_an_idle_hour_are_cheap(active):
    for name in "abc":  # the first also creates the tracking issue
        active.repo.review(active.fix(name, labels=["backport rel"]), "APPROVED")
        count = requests_of(active, *events.push(active))
    assert count <= 11
    by_workflow, by_status, _ = active.backports()
    active.repo.run_workflow(by_workflow.head_commit, "CI", {"linux": "success"})
    active.repo.review(by_workflow, "APPROVED")
    active.repo.report_status(by_status.head_commit, "jenkins", "success")
    assert requests_of(active, *events.workflow_run(active, by_workflow)) <= 5
    assert requests_of(active, *events.status(by_status)) <= 5
    assert (by_workflow.labels[-1], by_status.labels[-1]) == ("pr-awaiting-merge", "pr-awaiting-review")
    for pull in active.repo.pulls("main"):
        active.repo.comment(pull, "/backport rel")
    active.event(*events.SCHEDULE)
    assert (requests_of(active, *events.SCHEDULE) <= 10, active.server.writes) == (True, [])


def test_each_further_backport_of_a_push_costs_its_writes_and_one_read(active):
    active.pick(active.merged("First", {"z": "z\n"}))
    for name in "abc":
        active.repo.review(active.fix(name, labels=["backport rel"]), "APPROVED")
    assert requests_of(active, *events.push(active, count=3)) <= 7 + 3 * 6
    assert active.checklist().count("- [ ]") == 4


def neglected(world):
    """Backports in many states, of which the bot has heard nothing since it opened them."""
    fixes = [world.merged(f"Add {number}", {f"f{number}": "x\n"}, labels=["backport rel"]) for number in range(7)]
    world.event(*events.push(world, count=7))
    red, rerun, held, clashing, approved, merged, closed = world.backports()
    repo = world.repo
    repo.run_workflow(red.head_commit, "CI", {"linux": "success", "mac": "success"})
    repo.report_status(red.head_commit, "jenkins", "error")
    for result in ("failure", "success"):
        repo.run_workflow(rerun.head_commit, "CI", {"linux": result})
    repo.run_workflow(held.head_commit, "CI", {}, "action_required")
    for verdict, by in (("APPROVED", "triager"), ("CHANGES_REQUESTED", "reviewer"), ("APPROVED", "reviewer")):
        repo.review(approved, verdict, by)
    repo.merge(merged)
    repo.close(closed)
    world.commit(clashing.head, "Mine", {"mine": "a\n"})
    world.commit("rel", "Theirs", {"mine": "b\n"})
    repo.comments.remove(repo.comments_on(fixes[0].number)[0])
    repo.label(world.fix("a"), "backport old", by="triager")
    repo.set_milestone(world.fix("b"), "old")


@pytest.mark.parametrize("hindrance", ["no GraphQL", "short pages"])
def test_a_catch_up_ends_the_same_however_it_reads(active, hindrance):
    neglected(active)
    restore = checkpoint(active)
    active.event(*events.SCHEDULE)
    labels = [next(label for label in pull.labels if label.startswith("pr-")) for pull in active.backports()[:5]]
    wanted = ("work-in-progress", "awaiting-review", "awaiting-testing", "work-in-progress", "awaiting-merge")
    assert (labels, len(active.backports("old"))) == ([f"pr-{name}" for name in wanted], 1)
    expected = state(active)
    restore()
    if hindrance == "short pages":
        active.repo.page_size = 3
    else:
        active.server.faults = [Fault("refuse", "graphql", only_writes=False)]
    assert (active.event(*events.SCHEDULE).code, state(active)) == (0, expected)
