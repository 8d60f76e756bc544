"""What a forge stores."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from backportbot.model.threads import Thread

ReviewState = Literal["approved", "changes requested", "dismissed", "commented"]


class Account(Struct, frozen=True):
    login: str
    is_bot: bool = False
    is_gone: bool = False  # the forge has deleted it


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
    is_locked: bool = False
    # Lists leave these three out.
    commit_count: int | None = None
    mergeable: bool | None = None
    merged_by: Account | None = None

    @property
    def thread(self) -> Thread:
        return Thread.of_pull(self.number)


class Proposed(NamedTuple):
    """A commit on a pull request's own branch."""

    id: str
    email: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()

    @property
    def fingerprint(self) -> tuple[str, str]:
        """What a rebase keeps."""
        return self.email.casefold(), self.subject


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
    is_locked: bool = False

    @property
    def thread(self) -> Thread:
        return Thread(self.number, self.is_pull)


class Comment(Struct, frozen=True):
    id: int
    thread: Thread
    body: str
    author: Account
    created_at: datetime
    reactions: int = 0
    is_edited: bool = False  # told only where people who cannot write may edit it


class Edit(NamedTuple):
    """A change to an issue's description."""

    by: Account
    at: datetime
    is_tick: bool = False  # the forge says no more than that a box was ticked or unticked


class Review(Struct, frozen=True):
    author: Account
    state: ReviewState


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
    run: int | None = None  # its run in the forge's own CI; None for an outside CI
    id: int | None = None  # None for a run that has no jobs yet
    file: str = ""  # its workflow's. `workflow` may be the title of this one run


class Release(Struct, frozen=True):
    id: int
    tag: str
    commit: str
    body: str
    draft: bool
    prerelease: bool
    url: str
    published_at: datetime | None = None
    may_be_latest: bool = True  # only written; no forge tells it of a draft


class Advisory(NamedTuple):
    """A security advisory that the repository has published."""

    ids: tuple[str, ...]
    summary: str
    description: str
    published_at: datetime


class Wanted(NamedTuple):
    """What a job is about to read."""

    threads: Collection[Thread] = ()  # issues with their comments; pull requests also with reviews and label events
    tested: Collection[int] = ()  # pull requests with their reviews and CI
    heads: Collection[str] = ()  # the same, for those from branches of these names
    branches: Collection[str] = ()  # their pull requests and rules
    labels: Collection[tuple[str, str]] = ()  # what has a label, in a state


class Upload(NamedTuple):
    """A file of a commit that the forge is to make."""

    path: str
    mode: str
    content: bytes | None  # a submodule's is its commit's id; None deletes the file


class Made(NamedTuple):
    """A commit that the forge made."""

    id: str
    tree: str
    is_signed: bool
