"""Warnings and progress. Like logging, they reach whoever started the run without being handed down."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from backportbot.errors import IssuesUnreadable, Refused

log = logging.getLogger("backportbot")
log.addHandler(logging.NullHandler())
_listener: ContextVar[tuple[list[str], Callable[[str], None] | None]] = ContextVar("listener")


@contextmanager
def collecting(progress: Callable[[str], None] | None) -> Iterator[None]:
    token = _listener.set(([], progress))
    try:
        yield
    finally:
        _listener.reset(token)


def warnings() -> tuple[str, ...]:
    """Those of this run so far."""
    return tuple(dict.fromkeys(_listener.get()[0]))


def count() -> int:
    """How often this run has warned so far, repeats too."""
    return len(_listener.get(([], None))[0])


def warn(message: str) -> None:
    said, _ = _listener.get(([], None))
    if message not in said:
        log.warning("%s", message)
    said.append(message)


@contextmanager
def bookkeeping(loss: str) -> Iterator[None]:
    """The backport comes first: a write that the forge refuses is a warning, and the run goes on."""
    try:
        yield
    except Refused as error:
        warn(f"{loss}. {error}")


@contextmanager
def if_issues_are_readable() -> Iterator[None]:
    """For the upkeep of a tracking issue. Whatever judges a release by one must fail instead."""
    try:
        yield
    except IssuesUnreadable as error:
        warn(f"No checklist is kept. {error}")


def progress(message: str) -> None:
    if show := _listener.get(([], None))[1]:
        show(message)
