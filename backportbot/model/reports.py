"""What commands answer. The fields are those of `--json`, and docs/commands.md explains each."""

from collections.abc import Iterator, Mapping
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from backportbot.errors import BackportbotError, ExitCode
from backportbot.model.requests import Obstacle, Request
from backportbot.model.verdicts import Adaptation, Chosen, ConflictKind, FileVerdict, Prerequisite, Reason, Status

T = TypeVar("T")
ItemState = Literal["queued", "conflict", "testing", "in review", "merged", "already present", "dropped", "unconfirmed"]
BlockerKind = Literal[
    "open", "conflict", "unticked", "requested", "ci", "follow-up", "reverted", "partial", "security", "regression"
]
Answer = Literal[
    "due", "deferred", "open", "present", "conflict", "waiting", "backport_closed", "backport_reverted", "frozen",
    "not_merged", "closed", "feature_branch", "reverted", "skipped", "failed", "not_asked",
]  # fmt: skip


class Preview(Struct, frozen=True):
    """What a run that does not write would have posted."""

    title: str
    body: str
    labels: tuple[str, ...]
    draft: bool
    checklist: str


class FollowUpDetail(Struct, frozen=True):
    source: str
    title: str
    mends: str
    reverts: bool


class Row(Struct, frozen=True, kw_only=True):
    """One change on one target."""

    commits: tuple[str, ...] = ()
    pull: int | None = None
    title: str = ""
    categories: tuple[str, ...] = ()
    target: str
    status: Status
    outlook: Status | None = None
    reason: str | None
    reason_code: Reason | str | None  # a fault gives its error's code
    conflicts: tuple[str, ...] = ()
    prerequisites: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    branch: str | None = None
    commit: str | None = None
    backport_pull: int | None = None
    backport_url: str | None = None
    source: str
    created: bool = False
    conflicts_complete: bool = True
    conflict_kinds: Mapping[str, ConflictKind] = {}
    prerequisite_details: tuple[Prerequisite, ...] = ()
    adaptations: tuple[Adaptation, ...] = ()
    files: tuple[FileVerdict, ...] = ()
    code_settled: bool | None = None
    warnings: tuple[str, ...] = ()
    chosen: str | None = None
    chosen_code: Chosen | None = None
    preview: Preview | None = None
    score: float | None = None
    score_reasons: tuple[str, ...] = ()
    ranked_by: str | None = None
    affected: bool | None = None
    introduced_by: tuple[str, ...] = ()
    follow_ups: tuple[str, ...] = ()
    follow_up_details: tuple[FollowUpDetail, ...] = ()
    released_in: str | None = None
    missing: tuple[str, ...] = ()
    confirmed: bool | None = None
    advisories: tuple[str, ...] = ()
    notes_only: bool = False


class Cause(Struct, frozen=True):
    commit: str
    title: str
    pull: int | None


class PausedFile(Struct, frozen=True):
    path: str
    reason: str
    trunk_commits: tuple[Cause, ...]  # that changed these lines, and that the branch lacks
    branch_commits: tuple[Cause, ...]


class PausedAt(Struct, frozen=True):
    position: int  # of the change, from 1
    total: int
    commit: str
    files: tuple[PausedFile, ...]
    commit_title: str = ""
    commit_position: int = 1  # among those of its change that the branch lacks
    commit_total: int = 1


class TrackedItem(Struct, frozen=True):
    source: str
    target: str
    state: ItemState
    backport_pull: int | None
    issue: int


class Relabel(Struct, frozen=True):
    pull: int
    label: str | None
    reason: str
    added: tuple[str, ...]
    removed: tuple[str, ...]


class Blocker(Struct, frozen=True):
    item: str  # what --waive takes
    kind: BlockerKind
    reason: str
    waived_by: str | None = None
    title: str = ""  # of the item, where it is a change
    backport_pull: int | None = None  # the open backport that it waits for


class NotesEntry(Struct, frozen=True):
    source: str
    pull: int | None
    title: str
    author: str
    category: str
    note: str | None = None  # empty where the author says that none is needed
    backported: bool = False
    advisories: tuple[str, ...] = ()
    notes_only: bool = False


class Standing(Struct, frozen=True, kw_only=True):
    """One branch in the overview."""

    branch: str
    commit: str
    ready: bool
    last_release: str | None
    landed: tuple[NotesEntry, ...]  # since then
    open: tuple[int, ...]  # backports' pull requests
    blockers: tuple[Blocker, ...]
    candidates: tuple[Row, ...]  # the best that no one asked for
    more_candidates: int


class Cut(Struct, frozen=True):
    branch: str
    commit: str
    label: str
    issue: int | None
    created: bool


class Drafted(Struct, frozen=True):
    """One branch's draft or, in a release of several, why it has none."""

    branch: str
    tag: str | None
    commit: str | None
    prerelease: bool
    url: str | None = None
    notes: str = ""
    latest: bool = False
    ready: bool = False
    blockers: tuple[Blocker, ...] = ()
    error: BackportbotError | None = None
    draft: bool = True  # False on a forge that has no drafts, where a `url` is the published release's


class Prepared(Struct, frozen=True):
    branch: str
    tag: str | None
    status: Literal["prepared", "unchanged", "kept", "blocked", "failed"]
    commit: str | None = None
    files: tuple[str, ...] = ()
    head: str | None = None  # the branch that holds the commit
    pull_request: int | None = None
    url: str | None = None
    reason: str | None = None
    reason_code: str | None = None


class Written(Struct, frozen=True):
    path: str
    outcome: Literal["written", "unchanged", "kept"]


class Imported(Struct, frozen=True):
    """What became of one setting of another tool."""

    file: str
    setting: str
    outcome: Literal["carried", "left", "remove"]
    detail: str


class Diagnosis(Struct, frozen=True):
    check: str
    level: Literal["ok", "note", "warning", "problem"]
    detail: str


class Explanation(Struct, frozen=True, kw_only=True):
    """What the bot makes of one change on one target."""

    source: str
    title: str
    target: str | None  # None for a request that names no branch
    answer: Answer | Obstacle
    reason: str
    requests: tuple[Request, ...]
    landed: str
    branch_has: str | None
    backport_pull: int | None
    run: str | None
    catch_up: bool  # whether the next catch-up opens the backport
    advice: str | None
    command: str | None


class Report(Struct, Generic[T], frozen=True):
    """A command's rows, which it iterates over, and the run's warnings."""

    results: tuple[T, ...]
    warnings: tuple[str, ...]

    def __iter__(self) -> Iterator[T]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> T:
        return self.results[index]


class ResolveReport(Report[Row], frozen=True):
    work_tree: str | None  # while a person is needed
    paused: PausedAt | None = None


class SweepReport(Report[Row], frozen=True):
    looked_back_to: dict[str, str | None]  # by branch: a date, tag or commit, or None for its cut


class AbortReport(Report[Row], frozen=True):
    aborted: bool


class TrackReport(Report[TrackedItem], frozen=True):
    backports: tuple[Row, ...]


class StatusReport(Report[Blocker], frozen=True):
    ready: bool
    commit: str


class NotesReport(Report[NotesEntry], frozen=True):
    since: str | None
    notes: str


class ReleaseReport(Report[Drafted], frozen=True):
    ready: bool
    blockers: tuple[Blocker, ...]
    commit: str | None  # with several branches, each row has its own
    tag: str | None


class InitReport(Report[Written], frozen=True):
    imported: tuple[Imported, ...]


class ActionReport(Report[Row], frozen=True):
    error: BackportbotError | None  # what stopped the run, after the rows that it had made


def exit_code(rows: tuple[Row, ...]) -> ExitCode:
    statuses = {row.status for row in rows}
    if Status.FAILED in statuses:
        return ExitCode.FAULT
    return ExitCode.NEEDS_PERSON if statuses & {Status.CONFLICT, Status.SUGGESTED} else ExitCode.DONE
