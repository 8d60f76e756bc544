"""The Action, on events in GitHub's shapes."""

import json

import pytest

from tests import events
from tests.standin.server import Fault
from tests.world import lines


def state_labels(pull):
    return [label for label in pull.labels if label.startswith("pr-")]


@pytest.mark.parametrize("delivery", ["once", "twice", "out of order"])
def test_the_whole_life_of_a_backport(active, delivery):
    world, repo, seen = active, active.repo, []

    def deliver(event):
        seen.append(event)
        late = {"once": [], "twice": [event], "out of order": seen[-3:-1]}[delivery]
        runs = [world.event(*each) for each in [*late[1:], event, *late[:1]]]
        assert [ran.code for ran in runs] == [0] * len(runs), [ran.out for ran in runs]
        return runs

    fork = world.hub.create("contributor/r")
    pull = world.propose("Fix a", {"a.txt": lines("a", l3="fixed")}, labels=["backport rel"])
    repo.git("push", "-q", fork.path, pull.head)
    repo.git("branch", "-D", pull.head)
    pull.head_repository = fork.name
    deliver(events.relay(world, pull))
    assert "will apply cleanly" in repo.comments_on(pull.number)[0].body
    assert not world.backports()

    repo.merge(pull)
    runs = deliver(events.push(world))
    (backport,) = world.backports()
    assert [ran.outputs["created_pull_numbers"] for ran in runs if ran.outputs["created_pull_numbers"]] == [
        str(backport.number)
    ]
    assert pull.labels == ["backport rel", "backport-open rel"]

    repo.run_workflow(backport.head_commit, "CI", {"linux": None})
    deliver(events.relay(world, backport))
    assert state_labels(backport) == ["pr-awaiting-testing"]

    repo.run_workflow(backport.head_commit, "CI", {"linux": "failure"})
    deliver(events.workflow_run(world, backport))
    assert state_labels(backport) == ["pr-work-in-progress"]

    deliver(events.comment(world, backport, "/retest"))
    assert len(repo.reruns) == 1

    repo.run_workflow(backport.head_commit, "CI", {"linux": "success"})
    deliver(events.workflow_run(world, backport))
    assert state_labels(backport) == ["pr-awaiting-review"]
    assert f"- [ ] #1 → #{backport.number}: in review" in world.checklist()

    repo.review(backport, "APPROVED")
    deliver(events.relay(world, backport))
    assert state_labels(backport) == ["pr-awaiting-merge"]

    repo.merge(backport)
    deliver(events.relay(world, backport))
    for event in seen[:2]:
        assert world.event(*event).code == 0
    assert f"- [x] #1 → #{backport.number}: merged" in world.checklist()
    assert (state_labels(backport), repo.tip(backport.head)) == ([], None)
    assert pull.labels == ["backport rel", "backport-done rel"]
    assert (len(world.backports()), len(repo.issues()), len(repo.comments_on(pull.number))) == (1, 1, 1)


def test_idle_events_cost_little_and_write_nothing(active):
    merged, proposed = active.fix(), active.propose("Other", {"z": "z\n"}, labels=["bug"])
    idle = [events.push(active), events.pull_request(active, merged), events.relay(active, proposed)]
    idle += [events.workflow_run(active, proposed), events.status(proposed), events.comment(active, proposed, "Thanks")]
    for event in [*idle, events.issues(active, active.repo.open_issue("A bug"))]:
        ran = active.event(*event)
        assert (ran.code, ran.outputs["was_successful"]) == (0, "true")
        assert len(active.server.log) <= 3
        assert not active.server.git_log and not active.server.writes


def test_a_merge_queues_push_backports_each_change_alone(active):
    pulls = [active.fix(name, labels=["backport rel"]) for name in "ab"]
    ran = active.event(*events.push(active, count=2), uses_default_token="true")
    assert [active.picked(made.head) for made in active.backports()] == [[pull.merge_commit] for pull in pulls]
    assert "::warning title=backportbot::This run uses the default GITHUB_TOKEN" in ran.out


@pytest.mark.parametrize(("fail_on_conflict", "code"), [("false", 0), ("true", 1)])
def test_a_conflict_is_a_warning_unless_an_input_says_otherwise(active, fail_on_conflict, code):
    pull = active.fix(title="::error::x ##[warning]y", labels=["backport all supported branches"])
    active.clash(branch="old")
    ran = active.event(*events.pull_request(active, pull), fail_on_conflict=fail_on_conflict)
    assert (ran.code, ran.outputs["was_successful"]) == (code, "false")
    assert ran.outputs["was_successful_by_target"] == "rel=true\nold=false"
    assert [row["title"] for row in json.loads(ran.outputs["results"])["results"]] == [pull.title] * 2
    assert "| old | conflict |" in ran.outputs["summary"]
    commands = [line for line in (ran.out + ran.err).splitlines() if line.lstrip().startswith("::") or "##[" in line]
    assert [line.partition(" ")[0] for line in commands] == ["::error" if code else "::warning"]


def test_a_second_label_acts_on_the_new_target_only(active):
    pull = active.fix(labels=["backport rel"])
    active.event(*events.push(active))
    active.repo.label(active.backports()[0], "backport rel", "backport old")
    active.repo.label(pull, "backport old")
    active.event(*events.relay(active, pull))
    active.repo.merge(active.backports()[0])
    for subject in (active.backports()[0], pull):
        assert active.event(*events.relay(active, subject)).code == 0
    assert [len(active.backports(base)) for base in ("rel", "old")] == [1, 1]
    assert "failed" not in active.repo.comments_on(pull.number)[0].body


def test_inputs_and_milestones_name_targets(active):
    pull = active.fix(labels=["port:old"])
    active.repo.set_milestone(pull, "rel")
    ran = active.event("workflow_dispatch", {}, source_pr_number=pull.number, label_pattern="^port:(.+)$")
    assert ran.outputs["was_successful_by_target"] == "old=true\nrel=true"
    ran = active.event("workflow_dispatch", {}, source_pr_number=active.fix("b").number, target_branches="rel old")
    assert len(ran.outputs["created_pull_numbers"].split()) == 2


def test_what_may_not_be_backported_is_not(active):
    active.cut("unlisted", "rel")
    by_triager = active.fix("a")
    active.repo.label(by_triager, "backport rel", by="triager")
    closed = active.propose("Fix", {"z": "z\n"}, labels=["backport rel"])
    active.repo.close(closed)
    others = [active.fix("b", labels=["backport unlisted"]), active.fix("c", labels=["backport rel", "no-backport"])]
    for pull in (closed, *others):
        assert active.event(*events.pull_request(active, pull)).code == 0
        assert not active.server.writes
    assert active.event(*events.pull_request(active, by_triager)).code == 0
    (answer,) = active.server.writes
    assert "not set by someone with write access" in answer.body["body"]
    assert not active.backports()


def test_a_frozen_branch_gets_only_a_maintainers_own_pick(empty):
    world = empty.start({"a.txt": lines("a"), ".github/backportbot.toml": "[branches.rel]\nfrozen = true"})
    pull = world.fix(labels=["backport rel"])
    world.event(*events.push(world))
    assert (world.backports(), pull.labels[-1]) == ([], "backport-queued rel")
    assert world.pick(pull).row["created"]


def test_settings_come_from_the_default_branch_whatever_is_checked_out(active):
    active.commit("old", "Own settings", {".github/backportbot/title.md.j2": "Taken over"})
    active.event(*events.pull_request(active, active.fix(labels=["backport rel"])), clone=("--depth=1", "--branch=old"))
    assert active.backports()[0].title == "[BACKPORT rel] Fix a (#1)"


def test_a_read_only_token_on_a_forks_pull_request_is_explained(active):
    pull = active.fix(labels=["backport rel"])
    pull.head_repository = "gone/r"
    active.server.faults = [Fault("refuse", "/repos/", times=99)]
    ran = active.event(*events.pull_request(active, pull, name="pull_request"))
    assert ran.code == 3
    assert "On `pull_request` events from forks it is read-only" in ran.out


def test_every_command_in_a_comment_is_handled_once(active):
    pull = active.fix()
    event = events.comment(active, pull, "Please:\r\n/backport rel\r\n  /Cherry-Pick OLD, rel\r\n")
    assert len(active.event(*event).outputs["created_pull_numbers"].split()) == 2
    assert active.repo.comments[0].reactions == [("rocket", "github-actions[bot]")]
    active.event(*event)
    assert not active.server.writes


def test_a_command_before_the_merge_is_kept_until_then_and_can_be_withdrawn(active):
    pull = active.propose("Fix", {"a.txt": lines("a", l3="fixed")})
    active.clash(branch="old")
    active.event(*events.comment(active, pull, "/backport all supported branches"))
    assert "will conflict" in active.repo.comments[-1].body
    pull.labels.remove("backport old")
    active.event(*events.relay(active, pull))
    assert "old" not in active.repo.comments[-1].body + "".join(pull.labels)
    active.repo.merge(pull)
    active.event(*events.push(active))
    assert len(active.backports()) == 1


@pytest.mark.parametrize(
    ("body", "author", "answer"),
    [
        ("/backport rel", "helper[bot]", None),
        ("> /backport rel\n\n```\n/backport rel\n```\n\n    /backport rel\n\nsay /backport rel", "maintainer", None),
        ('/backport rel\n\n<!-- backportbot:v1 {"kind":"reply","to":"x"} -->', "maintainer", None),
        ("/backport rel", "triager", "only people with write access"),
        ("/backport rel nope", "maintainer", "'nope' is no active release branch"),
        ("/backport", "maintainer", "Name the branches"),
    ],
)
def test_comments_that_command_nothing(active, body, author, answer):
    assert active.event(*events.comment(active, active.fix(), body, author)).code == 0
    assert not active.backports()
    assert answer in active.repo.comments[-1].body if answer else not active.server.writes


def test_a_schedule_catches_up_within_since(empty):
    config = '[branches.rel]\nsince = 2020-01-01\n[branches.old]\nsince = "2999-01-01"'
    world = empty.start({f"{n}.txt": lines(n) for n in "ab"} | {".github/backportbot.toml": config}, ("rel", "old"))
    world.fix("a", labels=["backport rel", "backport old"])
    world.repo.comment(world.fix("b"), "/backport rel")
    assert world.event(*events.SCHEDULE).code == 0
    assert [len(world.backports(base)) for base in ("rel", "old")] == [2, 0]
    world.event(*events.SCHEDULE)
    assert not world.server.writes


def test_a_fix_waits_for_its_prerequisites_backport(active):
    first = active.fix(labels=["backport rel"])
    second = active.merged("Fix more", {"a.txt": lines("a", l3="fixed twice")}, labels=["backport rel"])
    active.event(*events.push(active, count=2))
    assert ([active.picked(made.head) for made in active.backports()], second.labels[-1]) == (
        [[first.merge_commit]],
        "backport-queued rel",
    )
    assert active.event("schedule", {}).outputs["summary"].count(f"| #{second.number} |") == 1
    active.repo.merge(active.backports()[0])
    active.event(*events.push(active, "rel"))
    assert (active.picked(active.backports()[1].head), second.labels[-1]) == (
        [second.merge_commit],
        "backport-open rel",
    )


def test_a_label_that_its_merger_sets_later_needs_write_access_then(active):
    pull = active.propose("Fix", {"z": "z\n"})
    active.repo.merge(pull, by="colleague")
    active.repo.permissions["colleague"] = "read"
    active.repo.label(pull, "backport rel", by="colleague")
    active.event(*events.pull_request(active, pull))
    (answer,) = active.repo.comments
    assert ("write access" in answer.body, len(active.server.writes)) == (True, 1)
