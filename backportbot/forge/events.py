"""What can wake an unattended run. An event only says where to look; the facts come from the forge."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from backportbot.model import Thread

# What a project's CI files may start the bot on.
Trigger = Literal["merge", "label", "comment", "checklist", "schedule"]


class Pushed(NamedTuple):
    branch: str
    commits: frozenset[str]
    messages: Sequence[str]


class Moved(NamedTuple):
    """A push of which only the two ends are known. `before` is zeros for a new branch."""

    branch: str
    before: str
    after: str


class PullChanged(NamedTuple):
    number: int


class CiFinished(NamedTuple):
    """A run of CI for a pull request. One that the bot's own relay made stands for a change to that pull request."""

    commit: str
    head: str
    head_repository: str  # empty when it is gone
    is_relay: bool
    pull: int | None  # a pointer that may be wrong


class CiReported(NamedTuple):
    """An outside service's word on a commit."""

    commit: str
    heads: Sequence[str]  # this repository's branches at that commit


class Commented(NamedTuple):
    thread: Thread
    comment: int


class IssueChanged(NamedTuple):
    number: int


class ReleasePublished(NamedTuple):
    pass


class Scheduled(NamedTuple):
    by_a_person: bool = False


Event = Pushed | Moved | PullChanged | CiFinished | CiReported | Commented | IssueChanged | ReleasePublished | Scheduled
