"""Spreads work that Python does over the cores, in forked copies of the run."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from time import monotonic
from typing import Any, TypeVar

from backportbot import notices
from backportbot.git.repository import Repository
from backportbot.model import Change

T = TypeVar("T")
R = TypeVar("R")
_LONG_ENOUGH_TO_TELL = 0.1  # seconds of work that are done
_WORTH_FORKING = 0.5  # seconds of work that are likely to be left
_MOST_WORKERS = 4  # each comes to hold as much memory as the run
_SHARES_FOR_EACH = 16  # more even out the work, and fewer keep neighbours together
_cores = ContextVar("cores", default=1)
_task: ContextVar[Callable[[range], Any]] = ContextVar("task")  # inherited, since it cannot be pickled


@contextmanager
def forking(is_allowed: bool) -> Iterator[None]:
    """For one run. Only Linux's libraries are safe to use after a fork."""
    token = _cores.set(
        min(_MOST_WORKERS, len(os.sched_getaffinity(0))) if sys.platform == "linux" and is_allowed else 1
    )
    try:
        yield
    finally:
        _cores.reset(token)


def spread(repository: Repository, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The results of `work`, in order. It must not use the network, and whatever else it does may be lost."""
    done: list[R] = []
    began = monotonic()
    for item in items:
        spent, left = monotonic() - began, len(items) - len(done)
        is_long = spent > _LONG_ENOUGH_TO_TELL and spent * left > _WORTH_FORKING * len(done)
        if is_long and left > 1 and _may_fork(repository):
            return done + _forked(repository, work, items[len(done) :], min(_cores.get(), left))
        done.append(work(item))
    return done


@contextmanager
def working_ahead(repository: Repository, work: Callable[[], object], *, is_long: bool) -> Iterator[None]:
    """Meanwhile, a worker fills the cache with what the run will ask for next. It must not use the network."""
    if not (is_long and repository.cache.is_kept and _may_fork(repository)):
        yield
        return
    from multiprocessing import get_context

    def fill_the_cache() -> None:
        _begin(repository)
        _quietly(work)
        repository.cache.save()

    repository.cache.save()
    worker = get_context("fork").Process(target=fill_the_cache)
    try:
        with suppress(OSError):  # the system has no room for one
            worker.start()
        yield
        if worker.is_alive():
            worker.join()
    finally:
        if worker.is_alive():  # when interrupted
            worker.kill()
            worker.join()


def are_many_new(repository: Repository, topic: str, changes: Sequence[Change], least: int) -> bool:
    """Whether `working_ahead` on these changes pays, since no run has done so for many of them."""
    keys = {each.commits[-1].id: each.commits[-1].id for each in changes if each.commits}
    return len(keys) >= least and len(repository.cache.first_met(topic, keys)) >= least


def _may_fork(repository: Repository) -> bool:
    """A clone that lacks something would fetch it, and a thread at work may hold a lock that a worker needs."""
    is_alone = all(thread.daemon or thread is threading.current_thread() for thread in threading.enumerate())
    return _cores.get() > 1 and is_alone and not (repository.objects.fetch_missing or repository.shallow_commits())


def _forked(repository: Repository, work: Callable[[T], R], items: Sequence[T], cores: int) -> list[R]:
    """What a worker could not do quietly is done again here, where its warning or its fault reaches the user."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    def task(share: range) -> dict[int, R]:
        results = {n: result for n in share for result in _quietly(partial(work, items[n]))}
        repository.cache.save()
        return results

    size = -(-len(items) // (cores * _SHARES_FOR_EACH))
    shares = [range(len(items))[first : first + size] for first in range(0, len(items), size)]
    repository.cache.save()
    others = set(active_children())
    done: dict[int, R] = {}
    token = _task.set(task)
    try:
        pool = ProcessPoolExecutor(cores, get_context("fork"), _begin, (repository,))
        for answer in pool.map(_do, shares):
            done |= answer
        pool.shutdown()
    except (BrokenExecutor, OSError, NotImplementedError):
        pass  # a worker was killed, or the system has no room for one
    finally:
        _task.reset(token)
        for worker in set(active_children()) - others:  # when interrupted
            worker.kill()
            worker.join()
    return [done[n] if n in done else work(item) for n, item in enumerate(items)]


def _begin(repository: Repository) -> None:
    _cores.set(1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # it ends at once, and leaves cleaning up to the run
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    logging.disable()
    repository.objects.after_fork()
    threading.Thread(target=_end_with_the_run, daemon=True).start()


def _end_with_the_run() -> None:
    """A run that is killed cannot end its workers."""
    from multiprocessing import parent_process

    if run := parent_process():
        run.join()
        os._exit(1)


def _do(share: range) -> Any:
    return _task.get()(share)


def _quietly(work: Callable[[], R]) -> list[R]:
    """Empty if it warned or failed."""
    with notices.collecting(None):
        try:
            result = work()
        except Exception:
            return []
        return [] if notices.count() else [result]
