"""Every outside write fails in turn, and one more run reaches the state of an undisturbed one."""

import copy
import os
import re
import shutil
import signal

import pytest

from tests.conftest import ACTIVE
from tests.standin.server import Fault
from tests.world import lines


def pick(world):
    world.configure("[pull_request]\nauto_merge = true")
    world.repo.review(world.fix(), "APPROVED")
    return "pick 1 --to rel"


def sweep(world):
    world.configure(ACTIVE)
    world.repo.open_issue("Backports to rel")
    world.fix("a", labels=["backport rel"])
    world.fix("b", title="Fix the build")
    return "sweep --apply --to rel"


def track(world):
    world.configure("[tracking]\ntick_boxes = true")
    world.repo.open_issue("Backports to rel", "- [ ] #2\n- [ ] #3")
    world.fix("a"), world.fix("b")
    world.pick(2)
    world.repo.merge(world.backports()[0])
    return "track 1 --apply"


def labels(world):
    world.propose("Fix", {"a.txt": lines("a", l3="x")}, base="rel", labels=["pr-awaiting-testing", "pr-awaiting-merge"])
    return "labels 1"


def release(world):
    return "release rel --tag 1.0"


def state(world):
    """All that GitHub holds. A commit's id depends on when it was made, so its content stands for it."""
    repo = world.repo

    def text(body):
        return re.sub(r'"head":"(\w+)"', lambda found: repo.git("log", "-1", "--format=%T %P", found[1]), body or "")

    threads = [
        (
            t.number,
            t.title,
            text(t.body),
            sorted(t.labels),
            t.reviewers,
            t.auto_merge,
            bool(t.closed),
            [c.body for c in repo.comments_on(t.number)],
        )
        for t in repo.threads.values()
    ]
    branches = {branch: repo.git("log", "-1", "--format=%T %P %B", branch) for branch in repo.branches()}
    # Reporting a failure defines this label, and the definition outlasts its use.
    return (
        threads,
        branches,
        sorted(repo.labels - {"backport-failed rel"}),
        [(r["tag_name"], r["body"]) for r in repo.releases],
    )


def checkpoint(world):
    """A function that puts the server back to how it is now."""
    repo, saved = world.repo, world.folder / "saved"
    fields = copy.deepcopy({key: value for key, value in vars(repo).items() if key != "hub"})
    shutil.copytree(repo.path, saved)

    def restore():
        with world.hub.lock:
            vars(repo).update(copy.deepcopy(fields))
            shutil.rmtree(repo.path)
            shutil.copytree(saved, repo.path)
            world.server.log.clear()
            world.server.git_log.clear()

    restore()
    return restore


JOBS = [pick, sweep, track, labels, release]


@pytest.mark.parametrize("kind", ["before", "after", "drop", "limit", "kill"])
@pytest.mark.parametrize("job", JOBS)
def test_one_more_run_mends_any_failed_write(world, job, kind):
    arguments = job(world).split()
    restore = checkpoint(world)
    assert world.run(*arguments).code == 0
    expected, writes = state(world), len(world.server.writes)
    assert writes
    for number in range(writes):
        restore()
        fault = Fault("call" if kind == "kill" else kind, skip=number)
        world.server.faults = [fault]
        process = world.spawn(*arguments)
        fault.action = (lambda run=process: os.killpg(run.pid, signal.SIGKILL)) if kind == "kill" else None
        world.finish(process)
        assert fault.struck
        assert world.run(*arguments).code == 0, number
        assert state(world) == expected, number


@pytest.mark.parametrize("job", JOBS)
def test_four_runs_at_once_end_like_one(world, job):
    arguments = job(world).split()
    restore = checkpoint(world)
    world.run(*arguments)
    expected = state(world)
    restore()
    config = world.clone / ".github/backportbot.toml"
    options = ["--config", config] if config.exists() else []
    clones = [world.make_clone() for _ in range(4)]
    runs = [world.finish(run) for run in [world.spawn(*options, *arguments, cwd=clone) for clone in clones]]
    assert [ran.code for ran in runs] == [0] * 4, [ran.out + ran.err for ran in runs]
    assert state(world) == expected


def test_ctrl_c_stops_cleanly(world):
    pull = world.fix()
    scratch = world.folder / "scratch"
    scratch.mkdir()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would the bot
    fault = Fault("call", only_writes=False, skip=3)
    world.server.faults = [fault]
    process = world.spawn("pick", pull.number, "--to", "rel", "--json", env={"TMPDIR": str(scratch)})
    fault.action = lambda: process.send_signal(signal.SIGINT)
    ran = world.finish(process)
    assert (ran.code, ran.json["error"]["code"], list(scratch.iterdir())) == (130, "interrupted", [])
