"""How alike two things are, from 0 to 1. Nothing is like an empty thing."""

from collections import Counter
from collections.abc import Set
from typing import TypeVar

from backportbot.engine.diff.text import words

T = TypeVar("T")


def dice(one: Set[T], other: Set[T]) -> float:
    """The share of their items that both have."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def containment(wanted: Set[T] | Counter[T], *, within: Set[T] | Counter[T]) -> float:
    """The share of `wanted` that is found `within` the other. In counters, each repeat needs its own match."""
    if not wanted:
        return 0.0
    if isinstance(wanted, Counter):
        found = within if isinstance(within, Counter) else Counter(within)
        return (wanted & found).total() / wanted.total()
    return len(wanted & (within.keys() if isinstance(within, Counter) else within)) / len(wanted)


def likeness(one: str, other: str) -> float:
    """The share of their words that two texts have in common."""
    return dice(words(one), words(other))
