"""Repositories, tokens and threads that are not the usual kind. The backport comes first."""

import pytest

from tests import events
from tests.standin.server import Fault

READER = {"GITHUB_TOKEN": "reader-token"}


def warned(ran, words):
    """How often a run, of the Action or the command line, warns with these words."""
    return sum(words in line for line in (ran.out if ran.outputs else ran.err).splitlines())


def test_issues_are_turned_off(active):
    active.repo.has_issues = False
    active.fix(labels=["backport rel", "backport old"])
    ran = active.event(*events.push(active))
    assert (ran.code, len(active.repo.pulls()), warned(ran, "Issues turned off")) == (0, 3, 1)
    assert active.run("cut", "next").code == 0
    assert "Issues are turned off" in active.run("doctor").out


def test_a_refused_tracking_issue_is_asked_for_once(world):
    world.server.faults = [Fault("refuse", "POST /repos/o/r/issues$", times=9)]
    ran = world.run("pick", world.fix("a").number, world.fix("b").number, "--to", "rel")
    assert (ran.statuses, world.server.faults[0].struck, warned(ran, "No tracking issue")) == (["clean"] * 2, 1, 1)


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("is_named", [False, True])
def test_a_tracking_issue_that_is_gone_gets_a_successor(world, is_moved, is_named):
    world.pick(world.fix("a"))
    (issue,) = world.repo.issues()
    elsewhere = world.hub.create("o/other") if is_moved else None
    if elsewhere:
        elsewhere.next_number = issue.number
    world.repo.delete(issue, elsewhere)
    world.repo.labels.remove("backport-tracking rel")
    world.configure(f"[branches.rel]\nissue = {issue.number}" * is_named)
    ran = world.pick(world.fix("b"))
    assert (ran.statuses, warned(ran, "deleted or moved"), len(world.repo.issues())) == (["clean"], is_named, 1)
    assert not (elsewhere and elsewhere.comments)
    assert world.pick(world.fix("c"), "--issue", issue.number).json["error"]["code"] == "unknown_issue"


def test_a_deleted_item_stops_no_other(active):
    doomed, fix = active.repo.open_issue("A bug"), active.fix()
    active.repo.open_issue("Backports to rel", f"- [ ] #{doomed.number}\n- [ ] #{fix.number}")
    active.repo.delete(doomed)
    assert (active.event(*events.SCHEDULE).code, len(active.backports())) == (0, 1)


def test_a_locked_source_is_backported_and_warned_of_once(active):
    pull = active.fix()
    command = events.comment(active, pull, "/backport rel")
    pull.locked = True
    ran = active.event(*command)
    assert (ran.code, len(active.backports()), warned(ran, "got no status comment")) == (0, 1, 1)
    assert "backport-open rel" in pull.labels
    assert active.event(*events.SCHEDULE).code == 0
    assert not [exchange for exchange in active.server.writes if exchange.status == 403]


def test_a_locked_tracking_issue_stops_neither_a_backport_nor_a_sweep(active):
    active.repo.open_issue("Backports to rel", locked=True)
    active.fix("a", labels=["backport rel"])
    active.fix("b", title="Fix the build of b")
    ran = active.event(*events.SCHEDULE, sweep="true", target_branches="rel")
    assert (ran.code, len(active.backports()), warned(ran, "The checklist on #1")) == (0, 1, 1)


@pytest.mark.parametrize("refused", ["/labels", "/requested_reviewers", "/comments", "/assignees", r"/issues/\d+$"])
def test_refused_bookkeeping_is_a_warning(world, refused):
    pull = world.fix(assignees=["colleague"])
    world.repo.review(pull, "APPROVED")
    world.repo.set_milestone(pull, "rel")
    world.repo.open_issue("Backports to rel")
    world.configure("[pull_request]\ncopy_milestone = true\ncopy_assignees = true")
    world.server.faults = [Fault("refuse", refused, times=99)]
    ran = world.pick(pull)
    assert (ran.code, ran.statuses, bool(warned(ran, "403"))) == (0, ["clean"], True)
    assert ("backport" in world.backports()[0].labels) == (refused != "/labels")


def test_a_deleted_release_branch_is_one_warning(active):
    active.fix(labels=["backport old", "backport rel"])
    active.repo.git("update-ref", "-d", "refs/heads/old")
    ran = active.event(*events.SCHEDULE)
    assert (ran.code, len(active.backports()), warned(ran, "The config lists old")) == (0, 1, 1)
    assert [row["target"] for row in active.run("track").rows] == ["rel"]
    assert len(active.run("status").rows) == 1


def test_one_items_fault_stops_no_other_and_fails_the_run(active):
    broken = active.fix("a", labels=["backport rel"])
    active.fix("b", labels=["backport rel"])
    active.server.faults = [
        Fault("refuse", f"/api/graphql|/issues/{broken.number}/events", only_writes=False, times=99)
    ]
    assert (active.event(*events.push(active, count=2)).code, len(active.backports())) == (3, 1)


def test_a_protected_backport_branch_is_left(world):
    world.pick(world.fix())
    world.repo.merge(world.backports()[0])
    world.repo.git("config", "receive.denyDeletes", "true")
    ran = world.run("track", "--to", "rel")
    assert (ran.code, ran.row["state"], warned(ran, "was not deleted")) == (0, "merged", 1)


def test_a_run_that_is_too_old_is_answered_once_and_the_others_run(active):
    pull = active.propose("By hand", {"z": "z\n"}, base="rel")
    active.repo.run_workflow(pull.head_commit, "Old", {"linux": "failure"}, days_old=31)
    active.repo.run_workflow(pull.head_commit, "New", {"mac": "failure"})
    active.repo.comment(pull, "/retest", "contributor")
    assert [active.event(*events.SCHEDULE).code for _ in range(2)] == [0, 0]
    assert active.repo.reruns == [("failed", ["mac"])]
    assert ["30 days" in comment.body for comment in active.repo.comments] == [False, True]


def test_a_retest_relabels_since_a_rerun_sends_no_event(active):
    pull = active.propose("By hand", {"z": "z\n"}, base="rel", labels=["pr-work-in-progress"])
    active.repo.run_workflow(pull.head_commit, "CI", {"linux": "failure"})
    active.event(*events.comment(active, pull, "/retest"))
    assert pull.labels == ["pr-awaiting-testing"]


@pytest.mark.parametrize("name", ["o/renamed", "new-owner/r"])
def test_a_renamed_repository(world, name):
    issue, fix = world.repo.open_issue("Backports to rel"), world.fix()
    world.repo.rename(name)
    made = world.pick(f"{world.server.url}/{name}/pull/{fix.number}").row
    assert (made["status"], len(world.repo.comments_on(issue.number))) == ("clean", 1)
    assert sum(exchange.status == 307 for exchange in world.server.log) <= 1
    world.clash()
    assert world.run("track", issue.number).code == 1  # its own backport is known for what it is, and is stale


@pytest.mark.parametrize("fork", ["reader/r", "o/r-fork"])
def test_a_contributor_without_push_access_backports_from_a_fork(world, fork):
    world.hub.create(fork).permissions["reader"] = "admin"
    world.git("remote", "add", "mine", f"{world.server.url}/{fork}.git")
    issue, fix = world.repo.open_issue("Backports to rel"), world.fix()
    ran = world.pick(fix, "--push-remote", "mine", env=READER)
    (made,) = world.backports()
    assert (ran.code, made.head_repository, f"#{issue.number}" in made.body) == (0, fork, True)
    assert warned(ran, "Without push access") == 1
    again = world.pick(fix, "--push-remote", "mine", env=READER)
    assert (again.code, again.row["backport_pull"], world.run("status", "rel", env=READER).code) == (0, made.number, 1)


@pytest.mark.parametrize("count", [1, 5])
def test_a_fork_does_not_take_its_upstreams_pull_requests_for_its_own(world, count):
    world.repo.parent = upstream = world.hub.create("up/r")
    own = world.propose("Unrelated", {"z": "z\n"})
    for number in range(count):
        commit = world.commit("main", f"Change {number}", {f"f{number}": "x\n"})
        pull = upstream.open_issue("Theirs", base="main", head="gone", head_commit=commit, commits=[commit])
        upstream.record_merge(pull, commit, [commit])
    rows = world.run("check", "rel..main", "--to", "rel").rows
    assert len(rows) == count
    assert f"#{own.number}" not in [row["source"] for row in rows]


def test_another_repositorys_issue_is_never_the_tracking_issue(world):
    world.hub.create("o/other").open_issue("Backports to rel", number=77)
    world.pick(world.fix())
    assert [issue.author for issue in world.repo.issues()] == ["maintainer"]
    assert "#77" not in world.backports()[0].body


@pytest.mark.parametrize(
    ("said", "attempts", "outcome"),
    [
        ("Unable to determine if workflow can be created or updated due to timeout", 2, None),
        ("fatal error in commit_refs", 2, None),
        ("Commits must have verified signatures.", 1, "unsigned"),
        ("Changes must be made through a pull request.", 1, "push_rejected"),
    ],
)
def test_only_a_push_that_failed_for_a_moment_is_tried_again(world, said, attempts, outcome):
    hook = world.repo.path / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text(f'#!/bin/sh\necho >>tries\n[ $(wc -l <tries) -gt 1 ] && exit 0\necho "{said}" >&2\nexit 1\n')
    hook.chmod(0o755)
    assert world.pick(world.fix()).row["reason_code"] == outcome
    assert len((world.repo.path / "tries").read_text()) == attempts


def test_a_token_that_cannot_read_checks_labels_by_the_rest(world):
    world.repo.unreadable = {"checks"}
    pull = world.propose("By hand", {"z": "z\n"}, base="rel")
    world.repo.run_workflow(pull.head_commit, "CI", {"linux": "failure"})
    ran = world.run("labels", pull.number)
    assert (ran.code, pull.labels, warned(ran, "cannot read checks")) == (0, ["pr-work-in-progress"], 1)
    assert "`checks: read`" in world.run("doctor").out
    assert [row["kind"] for row in world.run("status", "rel").rows] == ["ci"]


@pytest.mark.parametrize(("part", "path"), [("checks", "check-runs"), ("statuses", "status"), ("actions", "runs")])
def test_an_approval_is_not_enough_where_a_part_of_ci_cannot_be_read(active, part, path):
    active.server.faults.append(Fault("refuse", f"GET .*/{path}$", only_writes=False))
    pull = active.propose("By hand", {"z": "z\n"}, base="rel")
    active.repo.run_workflow(pull.head_commit, "CI", {"linux": "success"})
    pull.reviews.append(("maintainer", "APPROVED"))
    assert f"cannot read {part}" in active.run("labels", pull.number).row["reason"]
    assert pull.labels == ["pr-awaiting-testing"]


def test_a_release_that_needs_workflow_rights_says_so(world):
    world.repo.unreadable = {"workflows"}
    world.commit("main", "Add CI", {".github/workflows/ci.yml": "on: pull_request\n"})
    assert "`workflows` permission" in world.run("release", "rel", "--tag", "1.0").json["error"]["message"]


def test_a_workflow_is_known_by_its_file_when_its_runs_have_titles(active):
    pull = active.propose("backportbot stops", {"z": "z\n"}, base="rel")
    active.repo.run_workflow(pull.head_commit, "Bot", {"answer": "failure"}, title="Run 7", file="backportbot.yml")
    active.repo.run_workflow(pull.head_commit, "Tests", {"linux": "success"}, title="Run 8")
    active.configure("[branches.rel]\nrequired_jobs = ['tests']")
    active.run("labels", pull.number)
    assert pull.labels == ["pr-awaiting-review"]


@pytest.mark.parametrize("kind", ["RATE_LIMITED", "RATE_LIMIT"])
def test_graphqls_rate_limit_has_two_names(world, kind):
    for name in "abcd":
        world.merged(f"Add {name}", {name: "x\n"})
    world.hub.graphql_limit = kind
    assert len(world.run("check", "rel..main", "--to", "rel").rows) == 4
    assert sum(exchange.path == "/api/graphql" for exchange in world.server.log) == 1
