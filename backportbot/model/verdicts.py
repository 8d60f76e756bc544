"""What can be said of a change on a branch."""

from enum import StrEnum, auto
from typing import Literal, NamedTuple

from msgspec import Struct

from backportbot.errors import BackportbotError
from backportbot.model.change import Key
from backportbot.model.objects import Entry


class Status(StrEnum):
    CLEAN = "clean"
    RESOLVED = "resolved"
    SUGGESTED = "suggested"
    CONFLICT = "conflict"
    PRESENT = "present"
    SKIPPED = "skipped"
    FAILED = "failed"


class Reason(StrEnum):
    """Why a row has its status. docs/commands.md says which goes with which."""

    RULES = auto()
    BY_HAND = auto()
    NEEDS_REVIEW = auto()
    VERIFY_FAILED = auto()
    CONFLICT = auto()
    STALE = auto()
    WAITING_FOR_PREREQUISITE = auto()
    ALREADY_OPEN = auto()
    ANCESTOR = auto()
    TRAILER = auto()
    REFERENCE = auto()
    AUTHOR = auto()
    SUBJECT = auto()
    PATCH = auto()
    ADAPTED = auto()
    CONTENT = auto()
    BACKPORT_MERGED = auto()
    NOT_MERGED = auto()
    REVERTED = auto()
    EMPTY = auto()
    DROPPED = auto()
    LEFT_OUT = auto()
    FROZEN = auto()
    DEFERRED = auto()
    SKIP_LABEL = auto()
    NOT_CHOSEN = auto()
    NEVER_HAD = auto()
    NOT_AFFECTED = auto()
    NOT_AUTHORISED = auto()
    TOO_MANY_FILES = "too_many_files"
    TOO_MANY_COMMITS = auto()


# `present` takes evidence from the branch's files, so it has a verdict of its own: `engine.presence.Present`.
Unproved = Literal[Status.CLEAN, Status.RESOLVED, Status.SUGGESTED, Status.CONFLICT, Status.SKIPPED, Status.FAILED]


def unproved(status: Status) -> Unproved:
    """For a status that was written down. What calls itself `present` there is only passed over."""
    return Status.SKIPPED if status is Status.PRESENT else status


class Verdict(NamedTuple):
    status: Unproved
    reason: Reason | None = None
    text: str | None = None  # for people
    fault: BackportbotError | None = None


class Chosen(StrEnum):
    """Why a sweep lists a change."""

    REQUESTED = "requested"
    FOLLOW_UP = "follow-up"
    REGRESSION = "regression"
    FIX = "fix"
    LIKELY = "likely"


class Choice(NamedTuple):
    code: Chosen
    text: str
    is_revert: bool = False


class Security(NamedTuple):
    """What a change has to do with security."""

    advisories: tuple[str, ...] = ()  # that it mends
    is_fix: bool = False
    is_possible: bool = False  # it is a fix, or its title or a label has a word such as "vulnerable"
    is_note: bool = False  # it only writes notes
    announces: tuple[str, ...] = ()  # the advisories that such a note names
    summary: str = ""  # of the fault, in the project's own words

    @property
    def description(self) -> str:
        return f"a security fix ({', '.join(self.advisories)})" if self.advisories else "a security fix"

    def after(self, reverted: "Security") -> "Security":
        """For a change that lands another again, and seldom repeats its marks."""
        if not reverted.is_fix or self.is_note:
            return self
        advisories = tuple(sorted({*self.advisories, *reverted.advisories}))
        return Security(advisories, is_fix=True, is_possible=True, summary=self.summary or reverted.summary)


class ConflictKind(StrEnum):
    CONTENT = "content"
    BINARY = "binary"
    MISSING = "missing"
    DELETED = "deleted"
    ADDED = "added"
    COLLISION = "collision"
    RENAMED = "renamed"
    SHIPPED = "shipped"


class Conflict(Struct, frozen=True):
    path: str  # on the branch
    kind: ConflictKind
    base: Entry | None
    ours: Entry | None  # the branch's
    theirs: Entry | None  # the fix's


class Adaptation(Struct, frozen=True):
    path: str
    rule: str
    note: str


class FileState(StrEnum):
    """From best to worst."""

    MERGED = auto()
    RESOLVED = auto()
    NEEDS_LOOK = auto()
    CONFLICT = auto()


class FileVerdict(Struct, frozen=True):
    path: str
    state: FileState
    is_code: bool  # not a test, document or changelog
    reasons: tuple[str, ...] = ()
    lines: tuple[int, ...] = ()  # of the result, where it needs a look


class Prerequisite(Struct, frozen=True):
    commit: str
    title: str
    pull: int | None
    lines: int
    feature: bool

    @property
    def key(self) -> Key:
        return Key(self.pull or self.commit[:10])
