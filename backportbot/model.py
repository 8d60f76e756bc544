"""The values that pass between layers. docs/architecture.md has the glossary."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from backportbot.errors import ExitCode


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
    def subject(self) -> str:
        return self.message.lstrip().partition("\n")[0].strip()

    @property
    def short(self) -> str:
        return self.id[:10]

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


class Account(Struct, frozen=True):
    login: str
    is_bot: bool = False


class Milestone(Struct, frozen=True):
    number: int
    title: str


class Pull(Struct, frozen=True, kw_only=True):
    number: int
    node_id: str
    url: str
    title: str
    body: str
    author: Account
    is_open: bool
    draft: bool
    base: str
    head: str
    head_commit: str
    head_repository: str  # empty when the fork is gone
    labels: tuple[str, ...]
    milestone: Milestone | None
    assignees: tuple[str, ...]
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None
    merge_commit: str | None  # None until merged
    # Lists leave these three out.
    commit_count: int | None = None
    mergeable: bool | None = None
    merged_by: Account | None = None


class Proposed(NamedTuple):
    """A commit on a pull request's own branch."""

    id: str
    email: str
    message: str


class Issue(Struct, frozen=True, kw_only=True):
    number: int
    title: str
    body: str
    author: Account
    is_open: bool
    is_pull: bool
    labels: tuple[str, ...]
    comment_count: int
    created_at: datetime


class Comment(Struct, frozen=True):
    id: int
    issue: int
    body: str
    author: Account
    created_at: datetime
    reactions: int = 0


class Review(Struct, frozen=True):
    author: Account
    state: str


class LabelEvent(Struct, frozen=True):
    """A label or a milestone being put on a pull request."""

    name: str
    actor: Account
    at: datetime
    then_merged: bool  # by the same person, which proves their write access


class Job(Struct, frozen=True):
    """The latest report of one CI job."""

    name: str
    state: Literal["passed", "failed", "running"]
    workflow: str = ""
    run: int | None = None  # its Actions run; None for an outside CI
    id: int | None = None  # None for a run that has no jobs yet


class Release(Struct, frozen=True):
    id: int
    tag: str
    commit: str
    body: str
    draft: bool
    prerelease: bool
    url: str


class Change(Struct, frozen=True):
    """What landed on the trunk as one piece, whatever the merge method."""

    commits: tuple[Commit, ...]  # to pick, oldest first; none for an unmerged pull request
    landed: Commit | None  # the trunk's tip just after
    title: str
    number: int | None = None
    pull: Pull | None = None
    partial: bool = False  # one commit out of a larger pull request
    originals: tuple[int, ...] = ()  # when it is itself a backport: of which pull requests

    @property
    def keys(self) -> tuple[str, ...]:
        """Its names in branches, markers and checklists: the original pull requests, or else its commit."""
        if self.partial or not self.number:
            return (self.history[-1].short,)
        return tuple(map(str, self.originals or [self.number]))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.pull.labels if self.pull else ()

    @property
    def history(self) -> tuple[Commit, ...]:
        """Its commits, and the merge that brought them in."""
        return self.commits if not self.landed or self.landed in self.commits else (*self.commits, self.landed)


class Status(StrEnum):
    CLEAN = "clean"
    RESOLVED = "resolved"
    SUGGESTED = "suggested"
    CONFLICT = "conflict"
    PRESENT = "present"
    SKIPPED = "skipped"
    FAILED = "failed"


class ConflictKind(StrEnum):
    CONTENT = "content"
    BINARY = "binary"
    MISSING = "missing"
    DELETED = "deleted"
    ADDED = "added"
    COLLISION = "collision"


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


class Prerequisite(Struct, frozen=True):
    commit: str
    title: str
    pull: int | None
    lines: int
    feature: bool


class Preview(Struct, frozen=True):
    """What a run that does not write would have posted."""

    title: str
    body: str
    labels: list[str]
    draft: bool
    checklist: str


class Result(Struct, kw_only=True):
    """One change on one target: a row of `--json`."""

    commits: list[str]
    pull: int | None
    title: str
    categories: list[str]
    target: str
    status: Status = Status.CLEAN
    reason: str | None = None
    reason_code: str | None = None
    conflicts: list[str] = []
    prerequisites: list[str] = []
    branch: str | None = None
    commit: str | None = None
    backport_pull: int | None = None
    source: str = ""
    created: bool = False
    conflicts_complete: bool = True
    conflict_kinds: dict[str, ConflictKind] = {}
    prerequisite_details: list[Prerequisite] = []
    adaptations: list[Adaptation] = []
    warnings: list[str] = []
    chosen: str | None = None
    chosen_code: str | None = None
    preview: Preview | None = None

    def settle(self, status: Status, code: str | None = None, reason: str | None = None) -> None:
        self.status, self.reason_code, self.reason = status, code, reason


def exit_code(results: Iterable[Result]) -> ExitCode:
    statuses = {result.status for result in results}
    if Status.FAILED in statuses:
        return ExitCode.FAULT
    return ExitCode.NEEDS_PERSON if statuses & {Status.CONFLICT, Status.SUGGESTED} else ExitCode.DONE
