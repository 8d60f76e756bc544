"""The dialect of the forge that this run works with. Like a locale, it reaches all text without being handed down."""

from contextvars import ContextVar

from backportbot.dialects.dialect import NUMBER, Dialect, MergeNote
from backportbot.dialects.github import GITHUB

__all__ = ["NUMBER", "Dialect", "MergeNote", "current", "speak"]

_current = ContextVar("dialect", default=GITHUB)


def current() -> Dialect:
    return _current.get()


def speak(dialect: Dialect) -> None:
    """It holds until the next run starts, so that whoever prints a run's results spells them alike."""
    _current.set(dialect)
