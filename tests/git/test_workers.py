"""Work that is spread over forked processes gives what one process would."""

import os
import signal
import sys
from contextlib import closing
from functools import partial
from multiprocessing import active_children

import pytest

from backportbot import notices
from backportbot.cache import Cache
from backportbot.errors import GitError
from backportbot.git import workers
from backportbot.git.repository import Repository

pytestmark = pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="nothing forks")


@pytest.fixture
def repository(world, monkeypatch):
    monkeypatch.setattr(workers, "_LONG_ENOUGH_TO_TELL", -1)
    monkeypatch.setattr(workers, "_WORTH_FORKING", -1)
    monkeypatch.setattr(workers, "_may_fork", lambda _: True)  # the stand-in has threads
    with closing(Repository(world.clone)) as opened, notices.collecting(None), workers.forking(True):
        yield opened


def test_workers_read_and_write_objects_and_the_run_goes_on(repository):
    objects = repository.objects
    first = objects.write_text("first")
    assert objects.read(first) == b"first"

    def work(number):
        return os.getpid(), objects.write("blob", objects.read(first) + b" %d" % number)

    done = workers.spread(repository, work, range(40))
    assert [objects.read(blob) for _, blob in done] == [b"first %d" % number for number in range(40)]
    assert {process for process, _ in done} - {os.getpid()}


def test_a_workers_warning_and_fault_reach_the_run(repository):
    def work(number):
        if number == 5:
            notices.warn("Five is odd.")
        if number == 9:
            raise GitError("git_failed", "Nine fails.")
        return number

    assert workers.spread(repository, work, range(8)) == list(range(8))
    assert notices.warnings() == ("Five is odd.",)
    with pytest.raises(GitError, match="Nine fails"):
        workers.spread(repository, work, range(12))


def test_what_a_worker_works_out_ahead_is_not_worked_out_again(repository, tmp_path):
    repository.cache = Cache(tmp_path / "cache")
    ask = partial(repository.cache.remember, "process", (), os.getpid)
    with workers.working_ahead(repository, ask, is_long=True):
        pass
    assert ask() != os.getpid()


@pytest.mark.parametrize("mishap", [lambda: os._exit(1), lambda: 1 / 0, lambda: notices.warn("It is unsure.")])
def test_work_ahead_that_dies_fails_or_warns_is_left_to_the_run(repository, tmp_path, mishap):
    repository.cache = Cache(tmp_path / "cache")
    with workers.working_ahead(repository, partial(repository.cache.remember, "answer", (), mishap), is_long=True):
        pass
    assert repository.cache.remember("answer", (), lambda: "own") == "own"
    assert not notices.warnings()


def test_an_interrupted_run_ends_its_worker(repository, tmp_path):
    repository.cache = Cache(tmp_path / "cache")
    with pytest.raises(KeyboardInterrupt), workers.working_ahead(repository, signal.pause, is_long=True):
        raise KeyboardInterrupt
    assert not active_children()


def test_the_work_of_a_worker_that_dies_is_done_by_the_run(repository):
    run = os.getpid()
    assert workers.spread(repository, lambda n: n if os.getpid() == run else os._exit(1), range(6)) == list(range(6))
