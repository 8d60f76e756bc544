"""What the jobs need from a forge. Each adapter is a folder beside this file, and `detect.py` chooses one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from backportbot.dialects import Dialect
from backportbot.forge.events import Event, Trigger
from backportbot.model import Account, Comment, Issue, Job, LabelEvent, Proposed, Pull, Release, Review, Thread
from backportbot.model.hosted import Advisory, Edit, Made, Upload, Wanted

Files = Callable[[str], Mapping[str, str]]  # the text of one file of a commit, or those below one folder, by path
HANDLED = "rocket"  # the reaction with which the bot marks a comment that it has answered


class Abilities(NamedTuple):
    """What not every forge has. The jobs look here first, and never make a call that the forge cannot answer."""

    draft_releases: bool = True  # without them, `save_release` publishes
    reruns: bool = True  # `rerun` and `rerun_job`
    unique_labels: bool = True  # `create_label` is true for only one of the runs that race, so it is a lock
    signed_commits: bool = True  # `make_commit`
    advisories: bool = True
    team_reviewers: bool = True
    early_auto_merge: bool = True  # it can be turned on before CI has started. Otherwise a catch-up tries again


class Pulls(Protocol):
    def get(self, number: int) -> Pull: ...

    def several(self, numbers: Iterable[int]) -> dict[int, Pull]:
        """Those of the numbers that are pull requests."""

    def recent(
        self, state: str = "all", *, base: str = "", head: str = "", head_repository: str = ""
    ) -> Iterator[Pull]:
        """The most recently updated first. A head is this repository's, unless another is named."""

    def skim_closed(self, base: str) -> Iterator[Pull]:
        """As `recent`, for no request beyond the list's own. Only their numbers, texts, labels and times are sure."""

    def owners(self, commits: Sequence[str], base: str) -> dict[str, int]:
        """The merged pull request that introduced each commit, preferably into `base`."""

    def holding(self, commit: str) -> list[Pull]: ...

    def commits(self, number: int) -> list[Proposed]:
        """Oldest first. A forge may list fewer than `Pull.commit_count`."""

    def paths(self, number: int) -> list[str]: ...
    def requested_reviewers(self, number: int) -> list[str]: ...
    def reviews(self, number: int) -> list[Review]: ...

    def label_events(self, number: int) -> list[LabelEvent]:
        """Who put on each label and milestone, oldest first."""

    def closing_commit(self, number: int) -> str | None:
        """The commit whose message closed it the last time, if one did."""


class Issues(Protocol):
    """Issues, and the comments and labels that pull requests have in common with them."""

    def get(self, thread: Thread) -> Issue | None:
        """None when it was deleted, or moved to another repository."""

    def labelled(self, label: str, state: str = "all") -> list[Issue]:
        """Issues and pull requests alike, oldest first."""

    def closed_in_milestones(self, is_wanted: Callable[[str], bool]) -> list[Issue]:
        """Issues and pull requests alike, in the milestones whose titles are wanted."""

    def titled(self, words: Sequence[str]) -> list[Issue]:
        """Open issues with any of the words in their title."""

    def comments(self, thread: Thread) -> list[Comment]: ...
    def comments_since(self, time: datetime) -> list[Comment]: ...
    def comment(self, thread: Thread, comment_id: int) -> Comment | None: ...

    def edits(self, issue: Issue) -> list[Edit] | None:
        """Of its description, oldest first. None where the forge does not tell them."""

    def recall(self, thread: Thread) -> Issue | None:
        """As it was when it was read ahead, if it was."""

    def recall_comments(self, thread: Thread) -> list[Comment] | None: ...


class Forge(Protocol):
    """One repository, to read."""

    name: str
    is_online: bool
    abilities: Abilities
    pulls: Pulls
    issues: Issues
    hides_permissions: bool  # whether the token was refused the sight of who may write
    unreadable: set[str]  # the parts of CI that `jobs` was refused, by the permission that each needs

    def writer(self) -> "ForgeWriter": ...

    def expect(self, wanted: Wanted) -> None:
        """A hint. An adapter may read these things ahead, and give them as they were until a write or `forget`."""

    def forget(self) -> None: ...

    def is_handled(self, comment: Comment) -> bool:
        """Whether someone trusted has marked it so."""

    def can_write(self, account: Account) -> bool: ...

    def trusts(self, account: Account) -> bool:
        """Whether an account's markers and requests count."""

    def is_unproven(self, account: Account) -> bool:
        """Whether it is not trusted only because the forge would not say."""

    def has_triagers(self) -> bool:
        """Whether people who cannot write may edit an issue that someone else wrote."""

    def is_named(self, name: str) -> bool:
        """Whether a path is this repository's, now or before a rename."""

    def is_same(self, one: str, other: str) -> bool: ...

    def has_pulls(self) -> bool:
        """True too where that cannot be seen."""

    def has_quota_to_spare(self) -> bool:
        """Whether requests may be spent on what can wait."""

    def token_lasts(self, seconds: float) -> float:
        """For how many of the next seconds new work may be started, before the token expires."""

    def has_issues(self) -> bool: ...
    def requires_signatures(self, branch: str) -> bool: ...
    def may_push(self) -> bool | None: ...
    def ci_may_open_pulls(self) -> bool | None: ...
    def labels(self) -> list[str]: ...
    def releases(self, tag: str) -> list[Release]: ...
    def published_releases(self) -> list[Release]: ...
    def user(self) -> Account | None: ...
    def jobs(self, commit: str) -> list[Job]: ...

    def advisories(self) -> list[Advisory]:
        """The latest that are published. A draft is under embargo, and is never among them."""

    def checked(self, commits: Sequence[str]) -> list[str]:
        """Those of the commits that CI may have reported on."""

    def jobs_on_every_push(self, files: Files, branch: str) -> dict[str, list[Job]]:
        """For each of the project's CI files but the bot's, the jobs that any push to the branch starts."""


class ForgeWriter(Protocol):
    """The same repository, to write. Only the remote publisher has one, so no other run can post."""

    def make_commit(self, home: str, parent: Made, files: Sequence[Upload], message: str) -> Made: ...

    def open_pull(self, home: str, head: str, base: str, title: str, body: str, draft: bool) -> tuple[Pull, bool]:
        """The open pull request from a branch of the repository `home`, and whether this call made it."""

    def edit_pull(self, pull: Pull, title: str, body: str) -> Pull: ...
    def set_draft(self, pull: Pull, *, draft: bool) -> None: ...

    def enable_auto_merge(self, pull: Pull, method: str, *, again: bool = False) -> None:
        """`again` is for a forge without `early_auto_merge`. It does not wait, and undoes nothing that a person did."""

    def disable_auto_merge(self, pull: Pull) -> None: ...

    def request_reviews(self, pull: int, logins: Sequence[str], teams: Sequence[str] = ()) -> bool:
        """False when the forge refuses one of the people, and so all of them."""

    def set_milestone(self, pull: int, milestone: int) -> None: ...
    def assign(self, pull: int, logins: Sequence[str]) -> None: ...

    def relabel(self, pull: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        """Creates the labels that the repository lacks."""

    def create_label(self, name: str, description: str) -> bool:
        """Whether this call made it."""

    def open_issue(self, title: str, body: str, label: str) -> Issue: ...
    def edit_issue(self, number: int, body: str) -> None: ...
    def withdraw_issue(self, number: int) -> None: ...
    def add_comment(self, thread: Thread, body: str) -> Comment: ...

    def edit_comment(self, comment: Comment, body: str) -> Comment | None:
        """None when the comment is gone."""

    def delete_comment(self, comment: Comment) -> None: ...
    def mark_handled(self, comment: Comment) -> None: ...
    def rerun_job(self, job: int) -> None: ...
    def rerun(self, run: int, *, only_failed: bool) -> None: ...

    def save_release(self, release: Release) -> Release:
        """A release with no id yet is created, as a draft where the forge has drafts."""

    def delete_release(self, release: Release) -> None: ...


class Site(Protocol):
    """The server that a clone's remote lives on. It sends nothing, and needs no token, until a forge is asked."""

    dialect: Dialect

    @property
    def server(self) -> str | None:
        """The URL under which its repositories are cloned, where that is known."""

    @property
    def token(self) -> str | None: ...

    @property
    def is_in_ci(self) -> bool: ...

    @property
    def job_repository(self) -> str:
        """The repository of the CI job that the bot runs in, if it runs in one."""

    @property
    def own_ci(self) -> set[str]:
        """The names by which the CI job that the bot runs in is known."""

    def path_of(self, url: str) -> str:
        """The repository's path in a remote's URL."""

    def home(self, url: str) -> str:
        """The repository that a run works on, given its remote's URL or an empty one."""

    def need_token(self) -> str: ...
    def forge(self, path: str, bots: Sequence[str] = ()) -> Forge: ...

    def triggers(self, files: Files, trunk: str) -> dict[Trigger, str]:
        """What starts the bot, each with its file as `Job.file` names it. It may ask the server for its schedules."""

    def read_event(self, name: str, payload: Mapping[str, Any]) -> Event | None:
        """None for one that leaves the bot nothing to do."""

    def close(self) -> None: ...
