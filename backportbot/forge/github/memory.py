"""What a batch has read ahead in this run. Whatever is not here is asked for singly."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from backportbot.model import Comment, Issue, Job, LabelEvent, Pull, Review


class PullFilter(NamedTuple):
    """Which pull requests a list is of."""

    state: str = "all"
    base: str = ""
    head: str = ""  # without its owner


class FirstPage(NamedTuple):
    numbers: list[int]
    is_all: bool


@dataclass
class Memory:
    # The bot's own writes outdate these.
    pulls: dict[int, Pull] = field(default_factory=dict)
    tried_to_merge: set[int] = field(default_factory=set)  # those of `pulls` that say whether they can be merged
    listings: dict[PullFilter, FirstPage] = field(default_factory=dict)
    issues: dict[int, Issue] = field(default_factory=dict)
    labelled: dict[tuple[str, str], list[Issue]] = field(default_factory=dict)  # by label in lower case, and state
    comments: dict[int, list[Comment]] = field(default_factory=dict)
    events: dict[int, list[LabelEvent]] = field(default_factory=dict)
    jobs: dict[str, list[Job]] = field(default_factory=dict)
    unanswered: set[tuple[str, ...]] = field(default_factory=set)  # fields that GraphQL did not give
    # These last for the run.
    login: str = ""  # of the token's account
    reviews: dict[int, list[Review]] = field(default_factory=dict)
    owners: dict[str, dict[str, int | None]] = field(default_factory=dict)  # by base, then by commit
    handled: set[int] = field(default_factory=set)  # comments that this token has marked
    can_write: dict[str, bool] = field(default_factory=dict)
    requires_signatures: dict[str, bool] = field(default_factory=dict)

    def forget(self) -> None:
        changeable = (self.pulls, self.tried_to_merge, self.listings, self.issues, self.labelled, self.comments)
        for known in (*changeable, self.events, self.jobs, self.unanswered):
            known.clear()

    def forget_comments(self, number: int) -> None:
        """An issue holds the count of its comments."""
        self.comments.pop(number, None)
        self.issues.pop(number, None)
        self.labelled = {key: found for key, found in self.labelled.items() if not _has_issue(found, number)}

    def forget_labels(self, number: int, labels: Sequence[str]) -> None:
        names = set(map(str.casefold, labels))
        self.events.pop(number, None)
        self.issues.pop(number, None)
        self.labelled = {key: found for key, found in self.labelled.items() if key[0] not in names}

    def relabel(self, number: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        if pull := self.pulls.get(number):
            kept = (label for label in (*pull.labels, *add) if label not in remove)
            self.pulls[number] = replace(pull, labels=tuple(dict.fromkeys(kept)))


def _has_issue(found: Sequence[Issue], number: int) -> bool:
    return any(issue.number == number and not issue.is_pull for issue in found)
