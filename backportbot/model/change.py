"""A change, and its identity."""

from datetime import UTC, datetime

from msgspec import Struct

from backportbot import dialects
from backportbot.model.hosted import Pull
from backportbot.model.objects import Commit

NEVER = datetime.fromtimestamp(0, UTC)


class Key(str):
    """A change's identity: its pull request's number, or ten characters of its commit id."""

    __slots__ = ()

    @property
    def number(self) -> int | None:
        """A commit's key has ten characters, so one made of digits alone is still no number."""
        return int(self) if self.isdecimal() and len(self) < 10 else None

    def reference(self, repository: str = "") -> str:
        """How text refers to the change, so that the forge links it."""
        return repository + dialects.current().pull(self) if self.number else f"{repository}@{self}".removeprefix("@")


class Change(Struct, frozen=True):
    """What landed on the trunk as one piece, whatever the merge method."""

    commits: tuple[Commit, ...]  # to pick, oldest first; none for an unmerged pull request
    landed: Commit | None  # the trunk's tip just after
    title: str
    number: int | None = None
    pull: Pull | None = None
    partial: bool = False  # one commit out of a larger pull request
    originals: tuple[int, ...] = ()  # when it is itself a backport: of which pull requests
    within: Commit | None = None  # the trunk's commit that brought it in along with other changes
    awaits_trunk: bool = False  # merged into a feature branch, which has not brought it to the trunk
    is_private: bool = False  # on no branch of the remote, so no server may be asked about it

    @property
    def keys(self) -> tuple[Key, ...]:
        """Its names in branches, markers and checklists: the original pull requests, or else its commit."""
        if self.partial or not self.number:
            return (Key(self.history[-1].short),)
        return tuple(map(Key, self.originals or [self.number]))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.pull.labels if self.pull else ()

    @property
    def history(self) -> tuple[Commit, ...]:
        """Its commits, and the merge that brought them in."""
        return self.commits if not self.landed or self.landed in self.commits else (*self.commits, self.landed)

    @property
    def arrival(self) -> Commit:
        """Its place on the trunk's own line of commits."""
        return self.within or self.history[-1]

    @property
    def born(self) -> datetime:
        """A time before which no backport of it can have been opened."""
        if self.originals:
            return NEVER
        written = datetime.fromtimestamp(min(commit.authored_at for commit in self.history), UTC)
        return min(written, self.pull.created_at) if self.pull else written
