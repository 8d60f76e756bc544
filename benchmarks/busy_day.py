"""Runners, requests and points of a busy day, under the workflows that `init` writes and under its first ones.

Each kind of pull request lives through its day on the stand-in, and is counted as often as the day has it. Its events
meet the workflows' own triggers, conditions and concurrency groups, and each job that starts runs the real Action.
"""

import heapq
import json
import math
import os
from collections import Counter
from functools import partial
from itertools import count
from types import SimpleNamespace
from unittest import mock

from backportbot.ci.github_action.run import run as run_action
from benchmarks.common import finish, report, standin
from tests import events, triggers
from tests.expressions import filled
from tests.standin import shapes
from tests.standin.state import BOT
from tests.world import FILES, ROOT, lines

MINUTE = 60
CI = {"lint": 3, "docs": 6, "unit": 10, "windows": 15, "system": 20}  # minutes
OUTSIDE_CI = 12
QUOTA = 1_000  # the default token's for an hour: REST's requests, and apart from them GraphQL's points
WORKING_HOURS = 8  # into which the whole day is pressed
# Seconds from an event until a job acts, until it has ended, and until a run without a job has.
ACTS, ENDS, IS_SKIPPED = 15, 20, 1
PROJECT = FILES | {".github/backportbot.toml": '[branches.rel]\nsince = "2020-01-01"\n'}
PROJECT |= {f".github/workflows/{name}.yml": f"name: {name}\non: pull_request\n" for name in CI}


class Day:
    """GitHub's clock and its Actions, for a bot that has an App's token, so that its writes are events too."""

    def __init__(self, world, main, relay):
        self.world, self.repo, self.main, self.relay = world, world.repo, main, relay
        self.now, self.cost = 0, Counter()
        self.relabelled = []  # (pull request, label, time)
        self._due, self._order = [], count()
        self._groups = {}  # of running jobs, each with the one that waits, if any
        self._labels = {}

    def after(self, seconds, happening, *args):
        heapq.heappush(self._due, (self.now + seconds, next(self._order), partial(happening, *args)))

    def pass_time(self, seconds=math.inf):
        self._tell_of_writes()
        end = self.now + seconds
        while self._due and self._due[0][0] <= end:
            self.now, _, happening = heapq.heappop(self._due)
            happening()
        self.now = end if seconds < math.inf else self.now

    def on_pull(self, pull, action, **details):
        self._labels[pull.number] = list(pull.labels)
        event = triggers.on_pull(self.world, pull, action, **details)
        if triggers.is_triggered(self.relay, *event):
            starts = triggers.starts_a_runner(self.relay, *event)
            self.cost.update({"runners": starts, "minutes": starts, "runners for the relay": starts})
            title = filled(self.relay["run-name"], triggers.contexts(*event))
            of_relay = partial(triggers.of_run, self.world, pull, triggers.RELAY, title=title)
            self.emit(*of_relay())
            self.after(ACTS if starts else IS_SKIPPED, self.emit, *of_relay("success" if starts else "skipped"))
        if action in ("opened", "synchronize"):
            self._test(pull)

    def merge(self, pull):
        tip = self.repo.merge(pull)
        self.on_pull(pull, "closed")
        self.emit(*events.push(self.world, pull.base))
        self._test_outside(tip)

    def emit(self, name, payload):
        payload = {"repository": shapes.repository(self.repo)} | payload
        if triggers.starts_a_runner(self.main, name, payload):
            contexts = triggers.contexts(name, payload, next(self._order))
            group = filled(triggers.job_of(self.main)["concurrency"]["group"], contexts)
            if group in self._groups:
                self._groups[group] = contexts
            else:
                self._start(group, contexts)

    def act(self, name, payload, inputs=()):
        world, began = self.world, self.now
        file = world.folder / "event.json"
        file.write_text(json.dumps({"repository": shapes.repository(self.repo)} | payload))
        env = world.env | world.github_env("actions-token") | {f"INPUT_{key.upper()}": text for key, text in inputs}
        env |= {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(file), "GITHUB_REPOSITORY": self.repo.name}
        clock = SimpleNamespace(sleep=self.pass_time)
        with mock.patch.dict(os.environ, env, clear=True), mock.patch("backportbot.automation.waiting.time", clock):
            finished = run_action(world.clone, None, lambda _: None, dry_run=False)
        assert not finished.exit_code, finished.report
        cause = "the relay" if payload.get("workflow_run", {}).get("name") == triggers.RELAY else name
        minutes = math.ceil((ENDS + self.now - began) / MINUTE)
        self.cost.update({"runners": 1, f"runners for {cause}": 1, "minutes": minutes})
        self._tell_of_writes()

    def _start(self, group, contexts):
        def work():
            given = triggers.job_of(self.main)["steps"][-1]["with"]
            inputs = [(key, filled(text, contexts)) for key, text in given.items()]
            self.act(contexts["github"]["event_name"], contexts["github"]["event"], inputs)
            self.after(ENDS - ACTS, end)

        def end():
            if waiting := self._groups.pop(group):
                self._start(group, waiting)

        self._groups[group] = None
        self.after(ACTS, work)

    def _tell_of_writes(self):
        for pull in self.repo.pulls():
            if pull.number not in self._labels:
                self.on_pull(pull, "opened", sender=BOT)
                self._labels[pull.number] = []
            before, now = set(self._labels[pull.number]), set(pull.labels)
            for label in sorted(before ^ now):
                self.relabelled.append((pull.title, ("+" if label in now else "-") + label, self.now))
                self.on_pull(pull, "labeled" if label in now else "unlabeled", sender=BOT, label=label)

    def _test(self, pull):
        def end(run, event):
            run.update(conclusion="success", jobs=[(number, name, "success") for number, name, _ in run["jobs"]])
            self.emit(*event)

        for name, minutes in CI.items():
            run = self.repo.run_workflow(pull.head_commit, name, {name: None})
            self.emit(*triggers.of_run(self.world, pull, name))
            self.after(minutes * MINUTE + 7, end, run, triggers.of_run(self.world, pull, name, "success"))
        self._test_outside(pull.head_commit)

    def _test_outside(self, commit):
        def tell(state):
            self.repo.report_status(commit, "ci/outside", state)
            self.emit(*triggers.of_status(self.world, commit, state))

        self.after(10, tell, "pending")
        self.after(OUTSIDE_CI * MINUTE, tell, "success")


def approve_and_merge(day, pull):
    day.pass_time(30 * MINUTE)
    day.repo.review(pull, "APPROVED")
    day.on_pull(pull, "submitted", name="pull_request_review")
    day.pass_time(10 * MINUTE)
    day.merge(pull)
    day.pass_time(MINUTE)


def open_pull(day, base, message, *, is_from_fork, author="contributor"):
    pull = day.world.propose(message, {"a.txt": lines("a", l3="fixed")}, base=base, author=author)
    pull.title = message.partition("\n")[0]
    day.on_pull(triggers.from_fork(day.world, pull) if is_from_fork else pull, "opened")
    return pull


def into_the_trunk(day, *, is_from_fork, is_backported=False):
    """Opened, amended once, approved and merged."""
    pull = open_pull(day, "main", "Fix a", is_from_fork=is_from_fork)
    day.pass_time(30 * MINUTE)
    if is_backported:
        day.repo.label(pull, "backport rel")
        day.on_pull(pull, "labeled", label="backport rel")
        day.pass_time(MINUTE)
    home = day.world.hub.repositories[pull.head_repository]
    amended = home.git("commit-tree", "-m", "Amend", "-p", pull.head_commit, f"{pull.head_commit}^{{tree}}")
    home.git("update-ref", f"refs/heads/{pull.head}", amended)
    day.on_pull(pull, "synchronize")
    approve_and_merge(day, pull)
    if is_backported:
        approve_and_merge(day, *day.world.backports())


def by_hand(day, message, author="contributor"):
    approve_and_merge(day, open_pull(day, "rel", message, is_from_fork=True, author=author))


def catch_up(day):
    day.act(*events.SCHEDULE)


UNFOLLOWED = "Fix a on the branch, as an outsider"  # no runner waits for all of its CI
STORIES = [
    (46, partial(into_the_trunk, is_from_fork=False)),
    (46, partial(into_the_trunk, is_from_fork=True)),
    (4, partial(into_the_trunk, is_from_fork=False, is_backported=True)),
    (4, partial(into_the_trunk, is_from_fork=True, is_backported=True)),
    (1, partial(by_hand, message=f"Fix a\n\n(cherry picked from commit {'1' * 40})")),
    (1, partial(by_hand, message="Fix a on the branch", author="colleague")),
    (1, partial(by_hand, message=UNFOLLOWED)),
    (24, catch_up),
]


def present_workflows(world):
    assert world.run("init", "--action", "o/backportbot@v1").code == 0
    return [triggers.read(world.clone / f".github/workflows/backportbot{name}.yml") for name in ("", "-relay")]


def first_workflows(_):
    main, relay = (triggers.read(ROOT / f"tests/stored/{name}-v1.yml") for name in ("workflow", "relay"))
    main["on"]["workflow_run"]["workflows"] += CI
    return main, relay


def live(workflows):
    """The day's cost, and when each label came or went."""
    cost, times = Counter(), {}
    for number, (often, story) in enumerate(STORIES):
        with standin() as world:
            world.start(PROJECT).repo.open_issue("Backports to rel", labels=["backport-tracking rel"])
            day = Day(world, *workflows(world))
            world.server.log.clear()
            story(day)
            day.pass_time()
            log = world.server.log
            spent = {"requests": len(log), "REST requests": sum(not each.points for each in log)}
            spent["GraphQL points"] = world.server.points
            cost.update({what: often * n for what, n in (day.cost + Counter(spent)).items()})
            for title, change, time in day.relabelled:
                times.setdefault((number, title, change), []).append(time)
    return cost, times


if __name__ == "__main__":
    (before, times_before), (now, times_now) = live(first_workflows), live(present_workflows)
    for what in sorted(before):
        is_met = what != "runners" or 3 * now[what] <= before[what]
        report(what, f"{now[what]} against {before[what]} ({1 - now[what] / before[what]:.0%} fewer)", is_met)
    for what in ("REST requests", "GraphQL points"):
        hourly = math.ceil(now[what] / WORKING_HOURS)
        report(f"{what} an hour, with the day pressed into {WORKING_HOURS}", hourly, hourly <= QUOTA)
    outsiders = [key for key in times_before if key[1] == UNFOLLOWED]
    missed = [key[2] for key in outsiders if times_now.pop(key, [math.inf]) > times_before.pop(key)]
    report("labels that an outsider's backport without -x gets late, or skips", f"{len(missed)} of {len(outsiders)}")
    report("the same labels come and go", f"{len(times_now)} changes", times_now.keys() == times_before.keys())
    pairs = ((key, *pair) for key in times_now for pair in zip(times_now[key], times_before[key], strict=True))
    later = {key: ours - theirs for key, ours, theirs in pairs if ours > theirs}
    report("labels that change later than before, and by how many seconds", later or "none", not later)
    finish()
