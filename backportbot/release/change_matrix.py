"""Where each change that matters to one release branch stands on all of them."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from backportbot import limits, notices
from backportbot.backport.existing.released import Releases, with_open_backports
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.plan.causes import Tracer
from backportbot.backport.plan.outlook import Outlooks
from backportbot.backport.rows import row
from backportbot.backport.stages import Assessment, Outcome
from backportbot.changes.sources import Sources
from backportbot.jobs.check import explained
from backportbot.model import Change, Reason, Status
from backportbot.release.readiness import Readiness
from backportbot.render.page.view import Line, Spot
from backportbot.sweep.candidates import lacking, withheld

_PASSED_OVER = (Reason.NOT_CHOSEN, Reason.NOT_AFFECTED, Reason.NEVER_HAD)  # by a sweep, whatever git says
_DECLINED = (Reason.DROPPED, Reason.SKIP_LABEL)


class ChangeMatrix(Struct, frozen=True):
    sources: Sources
    assessor: Assessor
    tracer: Tracer
    releases: Releases
    outlooks: Outlooks

    def lines(self, examined: Mapping[str, Readiness]) -> list[Line]:
        """In merge order, each with the branches in the order given."""
        listed = {_landed(change): change for readiness in examined.values() for change in _mattering(readiness)}
        changes = self.sources.in_merge_order(list(listed.values()))
        columns = [self._column(readiness, changes, list(examined)) for readiness in examined.values()]
        return [
            Line(_argument(change), _landed(change), spots) for change, *spots in zip(changes, *columns, strict=True)
        ]

    def _column(self, readiness: Readiness, changes: Sequence[Change], peers: Sequence[str]) -> list[Spot]:
        outcomes = self._standing(readiness, changes, peers)
        noted = self.releases.noted([outcome.assessment for outcome in outcomes])
        outcomes = [replace(outcome, assessment=each) for outcome, each in zip(outcomes, noted, strict=True)]
        outcomes = with_open_backports(outcomes, lambda _: readiness.effort.backports)

        owed = [each for each in lacking(outcomes) if not each.delivery.pull]
        blocking = {blocker.item for blocker in readiness.blockers}
        owed.sort(key=lambda each: (each.assessment.source not in blocking, -each.assessment.score))
        stuck = [each for each in owed if each.verdict.status is Status.CONFLICT]
        # One search for prerequisites can take longer than the whole survey.
        urgent = sum(each.assessment.source in blocking for each in stuck[: limits.SCREENFUL])
        stuck = stuck[: max(urgent, limits.EXPLAINED_ON_THE_PAGE)]
        notices.progress(f"Looking for prerequisites on {readiness.effort.branch} ({len(stuck)})")
        tried = {each: explained(self.outlooks.proposer, each.assessment) for each in stuck}
        outcomes = [tried.get(each, each) for each in outcomes]
        return list(map(_spot, self.outlooks.fill(outcomes, [each for each in owed if each not in tried])))

    def _standing(self, readiness: Readiness, changes: Sequence[Change], peers: Sequence[str]) -> list[Outcome]:
        """The gate's own answers. What its sweep passed over, or did not reach, gets the answer of `check`."""
        surveyed = {_landed(outcome.change): outcome for outcome in readiness.outcomes}
        unseen = [change for change in changes if _landed(change) not in surveyed]
        seen = (surveyed[_landed(change)] for change in changes if _landed(change) in surveyed)
        blocking = {blocker.item for blocker in readiness.blockers}
        assessed = self.assessor.try_alone([again for each in seen if (again := _to_try(each, blocking))])
        assessed += self.tracer.assess(readiness.effort.branch, unseen, peers) if unseen else []
        surveyed |= {_landed(each.change): Outcome(each) for each in assessed}
        return [surveyed[_landed(change)] for change in changes]


def _to_try(outcome: Outcome, blocking: Collection[str]) -> Assessment | None:
    """What holds a release is missing, even if its backport was closed or a label tells sweeps to skip it."""
    each, verdict = outcome.assessment, outcome.verdict
    if verdict.reason in _PASSED_OVER:
        return replace(each, verdict=None)
    if verdict.reason in _DECLINED and each.source in blocking:
        return replace(each, verdict=None, warnings=(*each.warnings, *filter(None, [verdict.text])))
    return None


def _mattering(readiness: Readiness) -> Iterator[Change]:
    """Security fixes, what a sweep lists, what holds the release, and what has a backport."""
    backports, outcomes = readiness.effort.backports, readiness.outcomes
    underway = {key for pull in backports.pulls.open() for key in backports.recogniser.sources(pull)}
    blocking = {blocker.item for blocker in readiness.blockers}
    swept = {*lacking(outcomes), *withheld(outcomes)}
    for outcome in outcomes:
        each = outcome.assessment
        has_backport = outcome.verdict.status is Status.PRESENT or each.partial or underway & {*each.change.keys}
        if each.security.is_fix or outcome in swept or each.source in blocking or has_backport:
            yield each.change


def _spot(outcome: Outcome) -> Spot:
    each = outcome.assessment
    # What is there by content alone has no commit to show.
    evidence = each.finding.evidence if outcome.verdict.reason is not Reason.CONTENT else None
    lead = evidence.lead if evidence else each.partial.lead if each.partial else None
    is_explained = bool(outcome.proposal) or outcome.verdict.status is not Status.CONFLICT
    return Spot(row(outcome), lead.commit.id if lead else None, each.security.is_fix, is_explained)


def _landed(change: Change) -> str:
    return change.history[-1].id


def _argument(change: Change) -> str:
    """A number that only a subject gives may be several commits', or another repository's."""
    last = change.history[-1]
    is_one_commit = last.is_merge or len(change.history) == 1
    is_named_by_number = change.number and not change.partial and (change.pull or not is_one_commit)
    return str(change.number) if is_named_by_number else last.short
