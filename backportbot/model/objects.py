"""What git stores."""

from typing import NamedTuple

from msgspec import Struct


class Entry(NamedTuple):
    """What a tree holds under one name."""

    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_directory(self) -> bool:
        return self.mode == "40000"


class FileChange(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class Person(NamedTuple):
    name: str
    email: str


class Commit(Struct, frozen=True, gc=False):
    id: str
    tree: str
    parents: tuple[str, ...]
    author: Person
    authored: str  # seconds and zone, as git stores them
    committed: int
    message: str

    @property
    def authored_at(self) -> int:
        """Seconds since 1970. Git keeps commits whose date it cannot read, and those count as that old."""
        return int(self.authored.partition(" ")[0] or 0)

    @property
    def subject(self) -> str:
        return self.message.lstrip().partition("\n")[0].strip()

    @property
    def short(self) -> str:
        return self.id[:10]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


class FileEdit(NamedTuple):
    """What one commit did to one file."""

    commit: Commit
    file: FileChange
