"""One change on one target is assessed, then proposed, then delivered. Each stage holds what is known by then."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from backportbot.engine.causes.affected import Fault
from backportbot.engine.causes.follow_ups import Tie
from backportbot.engine.checks import file_verdicts
from backportbot.engine.checks.doubts import Doubt
from backportbot.engine.pick.apply import Step
from backportbot.engine.presence import Finding, Partial, Present
from backportbot.errors import BackportbotError, UsageError
from backportbot.model import (
    Adaptation,
    Change,
    Choice,
    Chosen,
    Commit,
    Conflict,
    ConflictKind,
    FileVerdict,
    Key,
    Prerequisite,
    Pull,
    Reason,
    Status,
    Verdict,
)
from backportbot.model.reports import Preview
from backportbot.model.verdicts import Security

KINDS = {
    ConflictKind.CONTENT: "both sides changed the same lines",
    ConflictKind.BINARY: "both sides changed a file that cannot be merged",
    ConflictKind.MISSING: "the branch does not have this file",
    ConflictKind.DELETED: "the fix deletes it, and it differs on the branch",
    ConflictKind.ADDED: "both sides added it, differently",
    ConflictKind.COLLISION: "a file on one side is a directory on the other",
    ConflictKind.RENAMED: "one side moved it or its directory, and the other did not follow",
    ConflictKind.SHIPPED: "the fix's entry would land under a version that has shipped",
}
_PICKABLE = (Status.CLEAN, Status.RESOLVED, Status.SUGGESTED, Status.CONFLICT)  # from best to worst
_NEVER_PICKED = (Reason.NOT_MERGED, Reason.REVERTED, Reason.EMPTY, Reason.ALREADY_OPEN)


class Order(Struct, frozen=True):
    """How a run's backports are to be made."""

    issue: int | None = None
    together: bool = False
    with_prerequisites: bool = False
    with_follow_ups: bool = False
    # For work from a queue: when each (key, target) was last asked for. None: a person names it now.
    asked: Mapping[tuple[Key, str], datetime] | None = None
    unattended: bool = False
    renew_stale: bool = True


class Conflicts(NamedTuple):
    """The paths that git alone cannot merge."""

    kinds: Mapping[str, ConflictKind] = MappingProxyType({})
    is_complete: bool = True

    @classmethod
    def of(cls, conflicts: Iterable[Conflict], *, is_complete: bool = True) -> Self:
        return cls({conflict.path: conflict.kind for conflict in conflicts}, is_complete)

    @property
    def verdict(self) -> Verdict:
        said = [f"{path}: {KINDS[kind]}." for path, kind in list(self.kinds.items())[:3]]
        said += [f"And {len(self.kinds) - 3} more files."] if len(self.kinds) > 3 else []
        said += [] if self.is_complete else ["Not every file was tried; check it alone for the full list."]
        return Verdict(Status.CONFLICT, Reason.CONFLICT, " ".join(said))


class FollowUp(NamedTuple):
    """A later trunk change that the branch lacks."""

    change: Change
    tie: Tie
    source: str  # as people name it
    mends: str  # the change that it is tied to


class Rating(NamedTuple):
    score: float
    reasons: tuple[str, ...]
    is_likely: bool = False
    signs: Mapping[str, float] = MappingProxyType({})
    model: str | None = None  # the language model whose score this is
    by_rule: bool | None = None  # whether it is likely whatever its score; None where the score decides


class Assessment(Struct, frozen=True, eq=False):
    """What history and git alone say."""

    change: Change
    target: str
    source: str  # the change as people name it
    categories: tuple[str, ...]
    commits: tuple[Commit, ...]  # those that the branch lacks
    peers: Sequence[str] = ()  # the run's targets
    verdict: Verdict | Present | None = None  # none until evidence settles it, or it is tried
    finding: Finding = Finding()
    conflicts: Conflicts = Conflicts()
    is_out_of_reach: bool = False  # git finds nothing to do, though the branch has the faulty code in another place
    warnings: tuple[str, ...] = ()
    choice: Choice | None = None
    fault: Fault = Fault()
    follow_ups: tuple[FollowUp, ...] = ()
    rating: Rating | None = None
    security: Security = Security()
    released_in: str | None = None
    relanded: Commit | None = None  # what took its place on the trunk, after a revert
    unread: BackportbotError | None = None  # what kept the branch's merged pull requests from being read

    @property
    def partial(self) -> Partial | None:
        """Its backport, if that left a part of it out."""
        return None if isinstance(self.verdict, Present) else self.finding.partial

    @property
    def is_open(self) -> bool:
        """Whether there is still something to pick."""
        return self.verdict is None or self.verdict.status in _PICKABLE

    @property
    def is_vulnerable(self) -> bool:
        """Whether it is a security fix that the branch may need. No label or struck line shows that it does not."""
        verdict = self.verdict
        is_settled = verdict and (verdict.status is Status.PRESENT or verdict.reason in (Reason.REVERTED, Reason.EMPTY))
        return self.security.is_fix and not is_settled and self.fault.affected is not False

    @property
    def chosen(self) -> Chosen | None:
        return self.choice.code if self.choice else None

    @property
    def score(self) -> float:
        return self.rating.score if self.rating else 0.0

    def skipped(self, reason: Reason, text: str) -> "Assessment":
        return replace(self, verdict=Verdict(Status.SKIPPED, reason, text))


class Proposal(Struct, frozen=True, eq=False):
    """What picking with resolution makes of an assessment."""

    assessment: Assessment
    commits: tuple[Commit, ...]  # with any prerequisites that were taken along
    steps: Sequence[Step]
    verdict: Verdict
    conflicts: Conflicts
    adaptations: tuple[Adaptation, ...]
    warnings: tuple[str, ...]
    prerequisites: tuple[Prerequisite, ...] = ()
    needs: tuple[str, ...] = ()  # the run's other changes that it goes on top of
    doubts: Sequence[Doubt] = ()  # each is among the warnings too
    files: tuple[FileVerdict, ...] = ()

    @property
    def is_code_settled(self) -> bool:
        return self.verdict.reason is not Reason.VERIFY_FAILED and file_verdicts.is_code_settled(self.files)

    @property
    def takes_prerequisites(self) -> bool:
        return not {commit.id for commit in self.commits}.isdisjoint(needed.commit for needed in self.prerequisites)


class Backport(Struct, frozen=True, eq=False):
    """Proposals on one branch, which exists only in the scratch store."""

    proposals: Sequence[Proposal]
    target: str
    branch: str
    base: str
    tip: str
    by_hand: bool = False
    output: str | None = None  # of a failed `verify`
    left_out: tuple[Key, ...] = ()  # named with the others, and not picked

    @property
    def assessments(self) -> list[Assessment]:
        return [proposal.assessment for proposal in self.proposals]

    @property
    def status(self) -> Status:
        return max((proposal.verdict.status for proposal in self.proposals), key=_PICKABLE.index)

    @property
    def is_draft(self) -> bool:
        return self.status in (Status.SUGGESTED, Status.CONFLICT)

    @property
    def keys(self) -> tuple[Key, ...]:
        return keys_of(self.assessments)

    @property
    def follow_ups(self) -> list[FollowUp]:
        """Those that it does not hold itself."""
        held = {commit.id for proposal in self.proposals for commit in proposal.commits}
        owed = (later for assessment in self.assessments for later in assessment.follow_ups)
        return list({f.source: f for f in owed if held.isdisjoint(commit.id for commit in f.change.commits)}.values())

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for assessment in self.assessments for name in assessment.categories))


class Delivery(Struct, frozen=True):
    """Where a backport stands. It has a verdict when that overrules the earlier stages'."""

    verdict: Verdict | None = None
    branch: str | None = None
    commit: str | None = None
    pull: Pull | None = None
    created: bool = False
    preview: Preview | None = None


class Outcome(Struct, frozen=True, eq=False):
    """The stages that a change has reached on a target."""

    assessment: Assessment
    proposal: Proposal | None = None
    delivery: Delivery = Delivery()
    outlook: Status | None = None  # what `pick` would say, where this run does not pick

    @property
    def change(self) -> Change:
        return self.assessment.change

    @property
    def verdict(self) -> Verdict | Present:
        latest = self.delivery.verdict or (self.proposal or self.assessment).verdict
        assert latest, "nothing has a status before it is tried"
        return latest

    @property
    def is_open(self) -> bool:
        return self.verdict.status in _PICKABLE

    @property
    def is_final(self) -> bool:
        """Whether naming the change to `pick` would give this verdict too."""
        if self.verdict.status is Status.SKIPPED:
            return self.verdict.reason in _NEVER_PICKED
        return not self.is_open or bool(self.delivery.verdict or self.delivery.commit or self.delivery.preview)

    def overruled(self, verdict: Verdict) -> "Outcome":
        return replace(self, delivery=replace(self.delivery, verdict=verdict))


def keys_of(assessments: Iterable[Assessment]) -> tuple[Key, ...]:
    return tuple(dict.fromkeys(key for assessment in assessments for key in assessment.change.keys))


def failure(error: BackportbotError) -> Verdict:
    """A fault fails the rows that it strikes, and no others. Wrong usage stops the whole run."""
    if isinstance(error, UsageError):
        raise error
    return Verdict(Status.FAILED, None, str(error), error)


def failed(outcomes: Iterable[Outcome], error: BackportbotError) -> list[Outcome]:
    """The first fault stands, and what was put off was not tried."""
    verdict = failure(error)
    return [o if o.verdict.fault or o.verdict.reason is Reason.DEFERRED else o.overruled(verdict) for o in outcomes]
