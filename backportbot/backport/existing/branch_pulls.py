"""One release branch's pull requests, read from the most recently updated back, and only as far as they are needed."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from backportbot import limits
from backportbot.changes.backports import Recogniser
from backportbot.errors import ForgeError
from backportbot.forge.protocol import Forge
from backportbot.model import Key, Pull

_PAGE = 100


class StatedBackport(NamedTuple):
    """A pull request, and what it says that it is a backport of."""

    pull: Pull
    sources: tuple[Key, ...]


class BranchPulls:
    def __init__(self, forge: Forge, recogniser: Recogniser, branch: str) -> None:
        self._forge, self._recogniser, self._branch = forge, recogniser, branch
        self.reload()

    def reload(self) -> None:
        self._unread: Iterator[Pull] = self._forge.pulls.recent(base=self._branch)
        self._read: dict[int, StatedBackport] = {}
        self._reached: datetime | None = None
        self._listed, self._has_all_open = 0, False

    def record(self, pull: Pull) -> None:
        self._read[pull.number] = StatedBackport(pull, self._recogniser.sources(pull))

    @property
    def read(self) -> list[Pull]:
        """All that have been read, backports or not."""
        return [backport.pull for backport in self._read.values()]

    def backports_since(self, time: datetime) -> list[StatedBackport]:
        self._read_while(lambda: self._reached is None or self._reached >= time)
        return sorted((backport for backport in self._read.values() if backport.sources), key=lambda b: b.pull.number)

    def newest_backports(self) -> list[StatedBackport]:
        """Those that have been read, and at least the most recent."""
        return self.backports_since(datetime.max.replace(tzinfo=UTC))

    def open(self) -> list[Pull]:
        """The branch's open pull requests, however old."""
        for pull in () if self._has_all_open else self._forge.pulls.recent("open", base=self._branch):
            self.record(pull)
        self._has_all_open = True
        return sorted((pull for pull in self.read if pull.is_open), key=lambda pull: pull.number)

    def open_by_others(self) -> list[Pull]:
        """The open ones that the bot did not make, the latest first. The list's first page is read to its end."""
        self._read_while(lambda: self._listed < _PAGE)
        found = (pull for pull in self.read if pull.is_open and not self._recogniser.marker(pull))
        return sorted(found, key=lambda pull: pull.updated_at, reverse=True)[: limits.OPEN_PULLS_COMPARED]

    def numbered(self, numbers: Iterable[int]) -> list[Pull]:
        """Those of the numbers that have been read, or are open."""
        wanted = list(dict.fromkeys(numbers))
        if any(number not in self._read for number in wanted):
            self.open()
        return [self._read[number].pull for number in wanted if number in self._read]

    def _read_while(self, is_wanted: Callable[[], bool]) -> None:
        try:
            while is_wanted() and (pull := next(self._unread, None)):
                self._reached, self._listed = pull.updated_at, self._listed + 1
                if pull.number not in self._read:
                    self.record(pull)
        except ForgeError:
            self.reload()  # a listing that broke off must not pass for a complete one
            raise
