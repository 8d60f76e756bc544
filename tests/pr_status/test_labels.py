"""Testing labels and /retest."""

import pytest

from tests import events
from tests.conftest import ACTIVE
from tests.world import FILES, lines


@pytest.mark.parametrize(
    ("facts", "label"),
    [
        ({}, "awaiting-review"),
        ({"draft": True, "reviews": [("reviewer", "APPROVED")]}, "work-in-progress"),
        ({"title": "[wip] Fix"}, "work-in-progress"),
        ({"title": "Fix wiping"}, "awaiting-review"),
        ({"clash": True}, "work-in-progress"),
        ({"statuses": ["failure"], "runs": [("CI", {"a": None})]}, "work-in-progress"),
        ({"statuses": ["failure", "success"]}, "awaiting-review"),
        ({"statuses": ["pending"], "reviews": [("reviewer", "CHANGES_REQUESTED")]}, "awaiting-testing"),
        ({"runs": [("CI", {}, "action_required")]}, "awaiting-testing"),
        ({"runs": [("CI", {"a": "failure"}), ("CI", {"a": "success", "b": "skipped"})]}, "awaiting-review"),
        ({"runs": [("Lint", {"a": "failure"}), ("CI", {"a": "success"})]}, "work-in-progress"),
        ({"runs": [("backportbot relay", {"relay": None})]}, "awaiting-review"),
        (
            {"reviews": [("reviewer", "CHANGES_REQUESTED"), ("reviewer", "COMMENTED"), ("colleague", "APPROVED")]},
            "awaiting-response",
        ),
        ({"reviews": [("reviewer", "CHANGES_REQUESTED"), ("reviewer", "APPROVED")]}, "awaiting-merge"),
        ({"reviews": [("triager", "APPROVED")]}, "awaiting-review"),
    ],
)
def test_the_first_condition_that_holds_gives_the_one_label(active, facts, label):
    pull = active.propose(
        facts.get("title", "Fix"), {"a.txt": lines("a", l3="x")}, base="rel", draft=facts.get("draft", False)
    )
    active.repo.label(pull, "bug", "pr-awaiting-merge", "pr-awaiting-testing")
    pull.reviews = facts.get("reviews", [])
    for state in facts.get("statuses", []):
        active.repo.report_status(pull.head_commit, "ci/jenkins", state)
    for run in facts.get("runs", []):
        active.repo.run_workflow(pull.head_commit, *run)
    if facts.get("clash"):
        active.clash()
    assert active.run("labels").row["label"] == f"pr-{label}"
    assert pull.labels == ["bug", f"pr-{label}"]


def test_a_category_can_require_a_job(empty):
    config = ACTIVE + '[categories.arch-dispatch]\nrequired_jobs = ["windows-gpu"]'
    world = empty.start(FILES | {".github/backportbot.toml": config})
    pull = world.propose("Fix it", {"src/dispatch.c": "x\n"}, base="rel")
    assert "windows-gpu" in world.run("labels", pull.number).row["reason"]
    world.repo.report_status(pull.head_commit, "ci/jenkins/validation/windows-gpu", "success")
    world.event(*events.status(pull))
    assert pull.labels == ["pr-awaiting-review"]


def test_the_trunks_pull_requests_are_covered_only_by_config(active):
    pull = active.propose("Fix", {"z": "z\n"})
    assert active.run("labels").rows == []
    active.configure('[testing]\nscope = "all"\n[testing.labels]\nawaiting_review = "needs/review"')
    active.run("labels")
    assert pull.labels == ["needs/review"]
    active.repo.close(pull)
    active.run("labels", pull.number)
    assert pull.labels == []


@pytest.mark.parametrize(
    ("command", "author", "reruns", "answer"),
    [
        ("/retest linux", "contributor", [("job", ["linux"])], None),
        ("/retest linux mac", "maintainer", [("run", ["linux", "mac"])], None),
        ("/retest", "maintainer", [("failed", ["mac"])], "@ci run [windows-gpu]"),
        ("/retest solaris", "maintainer", [], "The known jobs are `ci/jenkins/windows-gpu`, `linux`, `mac`."),
        ("/retest", "stranger", [], "only people with write access"),
    ],
)
def test_retest(empty, command, author, reruns, answer):
    world = empty.start(FILES | {".github/backportbot.toml": '[testing]\nretest_command = "@ci run [{jobs}]"'})
    pull = world.propose("Fix", {"z": "z\n"}, base="rel")
    world.repo.run_workflow(pull.head_commit, "CI", {"linux": "success", "mac": "failure"})
    world.repo.report_status(pull.head_commit, "ci/jenkins/windows-gpu", "error")
    assert world.event(*events.comment(world, pull, command, author)).code == 0
    assert world.repo.reruns == reruns
    assert answer in world.repo.comments[-1].body if answer else len(world.repo.comments) == 1
