"""A backport that waits for a person: its state, and its work tree."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from backportbot.conventions import commit_messages
from backportbot.errors import BackportbotError, UsageError
from backportbot.git.repository import Repository
from backportbot.git.worktree import WorkTree
from backportbot.model import Adaptation, ConflictKind, Reason, Status

_VERSION = 2


class RunOptions(Struct, frozen=True, kw_only=True):
    """What a run was started with, and `continue` goes on with."""

    directory: str
    config_file: str | None = None
    overrides: dict[str, object] = {}
    offline: bool = False
    local: bool = False


class Passed(Struct, frozen=True):
    """Why a change is not picked."""

    status: Status
    reason: Reason | None
    text: str | None


class Part(Struct, frozen=True, kw_only=True):
    """One change of the backport, and how far it has got."""

    source: str
    remaining: tuple[str, ...] = ()  # its commits on the trunk that are still to be picked
    made: tuple[str, ...] = ()  # the commits that are finished
    carried: dict[str, str] = {}  # for some remaining commits, what was made of them before the branch moved
    conflicts: tuple[str, ...] = ()  # settled so far
    adaptations: tuple[Adaptation, ...] = ()
    doubts: tuple[str, ...] = ()
    by_hand: bool = False  # whether a person has had it in the work tree
    out_of_reach: dict[str, ConflictKind] = {}  # where the branch has the faulty code, though git finds nothing to do
    passed: Passed | None = None

    @property
    def is_left_out(self) -> bool:
        """Whether a person saw it, and took none of it."""
        return self.by_hand and not self.made


class _CommonFields(RunOptions, frozen=True, kw_only=True):
    """What every version of the format has."""

    target: str
    issue: int | None
    base: str
    shown: bool = False  # whether the work tree holds the first remaining commit yet
    pushed: tuple[str, ...] = ()  # by deliveries that then failed, and so the bot's own to replace


class Paused(_CommonFields, frozen=True, kw_only=True):
    """Stored as JSON. docs/architecture.md describes the format."""

    version: int = _VERSION
    parts: Annotated[tuple[Part, ...], msgspec.Meta(min_length=1)]  # in merge order
    files: tuple[str, ...] = ()  # those that the person was asked to look at

    @property
    def tip(self) -> str:
        return [self.base, *(commit for part in self.parts for commit in part.made)][-1]

    @property
    def is_picked(self) -> bool:
        return not any(part.remaining for part in self.parts)

    @property
    def position(self) -> int:
        """That of the change being picked, counted from 0."""
        return next((n for n, part in enumerate(self.parts) if part.remaining), len(self.parts) - 1)

    @property
    def current(self) -> Part:
        return self.parts[self.position]

    def with_current(self, part: Part) -> Self:
        parts = (*self.parts[: self.position], part, *self.parts[self.position + 1 :])
        return replace(self, parts=parts, shown=False, files=())


class _Versioned(Struct):
    version: int = 1


class _FirstVersion(_CommonFields, frozen=True, kw_only=True):
    source: str
    tip: str
    remaining: tuple[str, ...]
    conflicts: tuple[str, ...] = ()
    adaptations: tuple[Adaptation, ...] = ()
    doubts: tuple[str, ...] = ()


class Pause:
    """The one pause that a clone can hold."""

    def __init__(self, repository: Repository) -> None:
        self.work = WorkTree(repository, repository.git_dir / "backportbot" / "resolve")
        self._repository, self.history = repository, repository.history
        self._file = self.work.path.with_suffix(".json")

    @property
    def exists(self) -> bool:
        return self._file.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One run at a time, from any of the clone's work trees."""
        self._file.parent.mkdir(exist_ok=True)
        # SQLite takes the system's own file lock on every platform, so a killed run leaves none behind.
        with closing(sqlite3.connect(self._file.with_suffix(".lock"), timeout=0)) as lock:
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                problem = f"Another backportbot run is resolving in this clone ({error})."
                raise UsageError("already_resolving", f"{problem} Run this again when it has ended.") from None
            yield

    def read(self) -> Paused | None:
        if not self.exists:
            return None
        stored = self._file.read_bytes()
        try:
            version = msgspec.json.decode(stored, type=_Versioned).version
            if version == 1:
                return self._upgraded(msgspec.json.decode(stored, type=_FirstVersion))
            if version == _VERSION:
                return msgspec.json.decode(stored, type=Paused)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cure = "Start over with `backportbot abort`."
            raise BackportbotError("bad_state", f"{self._file} cannot be read: {error}. {cure}") from None
        raise BackportbotError("bad_state", "A newer backportbot paused this conflict. Continue with that version.")

    def save(self, state: Paused) -> None:
        """The state is replaced in one step, and only after its commits are safe in the repository."""
        self.keep_commits(state)
        self._file.parent.mkdir(exist_ok=True)
        draft = self._file.with_suffix(".new")
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(state))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._file)

    def keep_commits(self, state: Paused) -> None:
        self._repository.objects.keep(state.tip, state.base)

    def set_aside(self, commit: str, base: str) -> str:
        """Keeps a resolution that no backport will hold. Returns its ref."""
        ref = f"refs/backportbot/unused/{commit[:10]}"
        self._repository.objects.keep(commit, base)
        self._repository.git.run("update-ref", ref, commit)
        return ref

    def discard(self) -> None:
        with self.locked():
            self.clear()

    def clear(self) -> None:
        """For the run that holds the lock."""
        self._file.unlink(missing_ok=True)
        self.work.remove()

    def _upgraded(self, old: _FirstVersion) -> Paused:
        old = self._rewound(old) if not old.remaining and self.work.path.is_dir() else old
        made = self._repository.history.range(old.tip, without=[old.base]).as_fetched().oldest_first().ids()
        part = Part(
            source=old.source,
            remaining=old.remaining,
            made=tuple(made),
            conflicts=old.conflicts,
            adaptations=old.adaptations,
            doubts=old.doubts,
            by_hand=True,
        )
        return Paused(**{name: getattr(old, name) for name in _CommonFields.__struct_fields__}, parts=(part,))

    def _rewound(self, old: _FirstVersion) -> _FirstVersion:
        """This version may count the work tree as committed, while a person can still edit it."""
        head = self.work.head
        made = self._repository.history.range(old.tip, without=[head]).as_fetched().oldest_first().commits()
        if not made or made[0].parents != (head,):
            return old
        return replace(
            old, tip=head, remaining=tuple(commit_messages.picked_from(c.message)[-1] for c in made), shown=True
        )
