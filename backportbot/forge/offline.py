"""The forge of a run that has only history to go by. It knows no pull request, issue or job, and trusts no one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NoReturn

from backportbot.errors import UsageError
from backportbot.forge import protocol
from backportbot.forge.defaults import ForgeDefaults, IssuesDefaults
from backportbot.model import Account, Comment, Issue, Job, LabelEvent, Proposed, Pull, Release, Review, Thread
from backportbot.model.hosted import Advisory


def _refuse() -> NoReturn:
    raise UsageError("offline", "This needs the forge, and the run has only history to go by.")


class _NoPulls:
    def get(self, number: int) -> Pull:
        _refuse()

    def several(self, numbers: Iterable[int]) -> dict[int, Pull]:
        return {}

    def recent(
        self, state: str = "all", *, base: str = "", head: str = "", head_repository: str = ""
    ) -> Iterator[Pull]:
        return iter(())

    def skim_closed(self, base: str) -> Iterator[Pull]:
        return iter(())

    def owners(self, commits: Sequence[str], base: str) -> dict[str, int]:
        return {}

    def holding(self, commit: str) -> list[Pull]:
        return []

    def commits(self, number: int) -> list[Proposed]:
        return []

    def paths(self, number: int) -> list[str]:
        return []

    def requested_reviewers(self, number: int) -> list[str]:
        return []

    def reviews(self, number: int) -> list[Review]:
        return []

    def label_events(self, number: int) -> list[LabelEvent]:
        return []

    def closing_commit(self, number: int) -> str | None:
        return None


class _NoIssues(IssuesDefaults):
    def get(self, thread: Thread) -> Issue | None:
        return None

    def labelled(self, label: str, state: str = "all") -> list[Issue]:
        return []

    def closed_in_milestones(self, is_wanted: Callable[[str], bool]) -> list[Issue]:
        return []

    def titled(self, words: Sequence[str]) -> list[Issue]:
        return []

    def comments(self, thread: Thread) -> list[Comment]:
        return []

    def comments_since(self, time: datetime) -> list[Comment]:
        return []

    def comment(self, thread: Thread, comment_id: int) -> Comment | None:
        return None


class OfflineForge(ForgeDefaults):
    is_online = False
    abilities = protocol.Abilities()
    hides_permissions = False

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.pulls: protocol.Pulls = _NoPulls()
        self.issues: protocol.Issues = _NoIssues()
        self.unreadable: set[str] = set()

    def writer(self) -> protocol.ForgeWriter:
        _refuse()

    def is_handled(self, comment: Comment) -> bool:
        return False

    def can_write(self, account: Account) -> bool:
        return False

    def trusts(self, account: Account) -> bool:
        return False

    def is_named(self, name: str) -> bool:
        """A clone with no remote has no name to go by, so any may be its own."""
        return not self.name or self.is_same(name, self.name)

    def is_same(self, one: str, other: str) -> bool:
        return one.casefold() == other.casefold()

    def has_pulls(self) -> bool:
        return True

    def has_issues(self) -> bool:
        return False

    def requires_signatures(self, branch: str) -> bool:
        return False

    def may_push(self) -> bool | None:
        return None

    def ci_may_open_pulls(self) -> bool | None:
        return None

    def labels(self) -> list[str]:
        return []

    def releases(self, tag: str) -> list[Release]:
        return []

    def published_releases(self) -> list[Release]:
        return []

    def advisories(self) -> list[Advisory]:
        return []

    def user(self) -> Account | None:
        return None

    def jobs(self, commit: str) -> list[Job]:
        return []

    def checked(self, commits: Sequence[str]) -> list[str]:
        return []

    def jobs_on_every_push(self, files: protocol.Files, branch: str) -> dict[str, list[Job]]:
        return {}
