"""The three sides of a merge, whatever they are sides of: entries, texts, lines or nodes."""

from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")
T_co = TypeVar("T_co", covariant=True)


class HasSides(Protocol[T_co]):
    @property
    def base(self) -> T_co: ...

    @property
    def ours(self) -> T_co: ...

    @property
    def theirs(self) -> T_co: ...


class ThreeWay(NamedTuple, Generic[T]):
    base: T  # before the fix
    ours: T  # the branch's
    theirs: T  # the fix's

    def map(self, convert: Callable[[T], R]) -> "ThreeWay[R]":
        return ThreeWay(convert(self.base), convert(self.ours), convert(self.theirs))


def sides_of(merge: HasSides[T]) -> ThreeWay[T]:
    """The sides alone of something that has more, such as a conflict with its path."""
    return ThreeWay(merge.base, merge.ours, merge.theirs)
