"""On a real Gitea, failed writes and runs that race end as one undisturbed run does."""

import os
import re
import signal

import pytest

from tests.standin.server import Fault
from tests.world import FILES, World, lines

JOBS = [("sweep", "--apply", "--to", "rel"), ("release", "old", "--tag", "1.0")]


class AtEachWrite(Fault):
    """Strikes each write the first time that it is sent."""

    def __init__(self, kind):
        super().__init__(kind)
        self.done = set()

    def strikes(self, exchange):
        path = re.sub(r"comments/\d+", "comments/ID", exchange.path)  # a doubled comment is new each time
        write = (exchange.verb, path, exchange.body[:40] if "/api/" in path else "")
        if not exchange.is_write or write in self.done:
            return False
        self.done.add(write)
        return True


def labelled_merge(gitea, world):
    world.start(FILES | {".github/backportbot.toml": '[branches.rel]\nsince = "2020-01-01"\n'}, ("rel", "old"))
    project = gitea.project(world)
    project.merged("Fix a", {"a.txt": lines("a", l3="fixed")}, labels=["backport rel"])
    return project


def state(project):
    """All that is open or merged, without what differs between two projects that went the same way."""
    threads = [t for t in project.call("GET", "issues?state=all") if t["state"] == "open" or t["number"] == 1]
    titles = {str(thread["number"]): thread["title"][:9] for thread in threads}

    def plain(text):
        text = re.sub(r"\b[0-9a-f]{7,40}\b|http[^\s)]+|<!--.*?-->", "", text)
        return re.sub(r"#(\d+)", lambda number: titles.get(number[1], number[0]), text)

    return (
        sorted(
            (t["title"], plain(t["body"]), project.labels(t["number"]), list(map(plain, project.comments(t["number"]))))
            for t in threads
        ),
        sorted(branch["name"] for branch in project.call("GET", "branches")),
        sorted(label["name"] for label in project.call("GET", "labels") if label["name"] != "backport-failed rel"),
        [(release["tag_name"], release["draft"]) for release in project.call("GET", "releases")],
    )


@pytest.fixture(scope="module")
def undisturbed(gitea, tmp_path_factory):
    with World(tmp_path_factory.mktemp("undisturbed")) as world:
        project = labelled_merge(gitea, world)
        runs = [world.run(*job) for job in JOBS]
        assert [ran.code for ran in runs] == [0, 0], runs[0].out
        return state(project)


@pytest.mark.parametrize("kind", ["before", "drop", "kill"])
def test_the_next_run_mends_each_failed_write(gitea, empty, undisturbed, kind):
    project, fault = labelled_merge(gitea, empty), AtEachWrite("call" if kind == "kill" else kind)
    with project.relayed() as relay:
        relay.faults = [fault]
        for job in JOBS:
            for _ in range(20):
                struck = len(fault.done)
                process = empty.spawn(*job)
                fault.action = lambda run=process: os.killpg(run.pid, signal.SIGKILL)
                ran = empty.finish(process)
                if len(fault.done) == struck:
                    break
            assert ran.code == 0, ran
    assert len(fault.done) >= 8
    assert state(project) == undisturbed
    assert (len(project.issues()), len(project.backports())) == (1, 1)


def test_three_runs_at_once_double_nothing_and_the_next_completes_their_work(gitea, empty, undisturbed):
    """Now and then, such a race leaves the tracking issue without its checklist."""
    project = labelled_merge(gitea, empty)
    clones = [project.make_clone() for _ in range(3)]
    for job in JOBS:
        runs = [empty.finish(run) for run in [empty.spawn(*job, cwd=clone) for clone in clones]]
        assert [ran.code for ran in runs] == [0] * 3, runs
    threads, *rest = state(project)
    assert ([thread[:3] for thread in threads], rest) == ([each[:3] for each in undisturbed[0]], list(undisturbed[1:]))
    assert empty.run(*JOBS[0]).code == 0
    assert state(project) == undisturbed


def test_the_next_run_writes_a_deleted_checklist_again(gitea, empty, undisturbed):
    project = labelled_merge(gitea, empty)
    assert [empty.run(*job).code for job in JOBS] == [0, 0]
    (checklist,) = [each for each in project.call("GET", "issues/comments") if '"kind":"checklist"' in each["body"]]
    project.call("DELETE", f"issues/comments/{checklist['id']}")
    assert empty.run(*JOBS[0]).code == 0
    assert state(project) == undisturbed
