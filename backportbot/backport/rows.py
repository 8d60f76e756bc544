"""The row that users see, made from the stages."""

from collections.abc import Iterable

from backportbot.backport.stages import Conflicts, Outcome, failure
from backportbot.engine.causes.follow_ups import Tie
from backportbot.engine.presence import Present
from backportbot.errors import BackportbotError
from backportbot.model import Status
from backportbot.model.reports import FollowUpDetail, Row


def rows(outcomes: Iterable[Outcome]) -> tuple[Row, ...]:
    return tuple(map(row, outcomes))


def row(outcome: Outcome) -> Row:
    assessment, proposal, delivery, verdict = outcome.assessment, outcome.proposal, outcome.delivery, outcome.verdict
    conflicts = Conflicts() if verdict.status is Status.CLEAN else (proposal or assessment).conflicts
    partial = assessment.partial
    prerequisites = proposal.prerequisites if proposal else ()
    return Row(
        commits=tuple(commit.id for commit in outcome.change.commits),
        pull=outcome.change.number,
        title=outcome.change.title,
        categories=assessment.categories,
        target=assessment.target,
        status=verdict.status,
        outlook=outcome.outlook or (verdict.status if outcome.is_final or proposal else None),
        reason=verdict.text,
        reason_code=verdict.fault.code if verdict.fault else verdict.reason,
        conflicts=tuple(conflicts.kinds),
        prerequisites=tuple(needed.commit for needed in prerequisites),
        needs=proposal.needs if proposal else (),
        branch=delivery.branch,
        commit=delivery.commit,
        backport_pull=delivery.pull.number if delivery.pull else None,
        backport_url=delivery.pull.url if delivery.pull else None,
        source=assessment.source,
        created=delivery.created,
        conflicts_complete=conflicts.is_complete,
        conflict_kinds=dict(conflicts.kinds),
        prerequisite_details=prerequisites,
        adaptations=proposal.adaptations if proposal else (),
        files=proposal.files if proposal else (),
        code_settled=proposal.is_code_settled if proposal else None,
        warnings=tuple(dict.fromkeys(assessment.warnings + (proposal.warnings if proposal else ()))),
        chosen=assessment.choice.text if assessment.choice else None,
        chosen_code=assessment.chosen,
        preview=delivery.preview,
        score=assessment.rating.score if assessment.rating else None,
        score_reasons=assessment.rating.reasons if assessment.rating else (),
        ranked_by=assessment.rating.model if assessment.rating else None,
        affected=assessment.fault.affected if verdict.status is not Status.PRESENT else None,
        introduced_by=tuple(commit.id for commit in assessment.fault.causes),
        follow_ups=tuple(commit.id for later in assessment.follow_ups for commit in later.change.commits),
        follow_up_details=tuple(
            FollowUpDetail(later.source, later.change.title, later.mends, later.tie is Tie.REVERTS)
            for later in assessment.follow_ups
        ),
        released_in=assessment.released_in,
        advisories=assessment.security.advisories,
        notes_only=assessment.security.is_note,
        missing=partial.paths if partial else (),
        confirmed=verdict.evidence.is_confirmed if isinstance(verdict, Present) else None,
    )


def failed_branch(target: str, error: BackportbotError) -> Row:
    """For a fault that belongs to no one change."""
    verdict = failure(error)
    return Row(target=target, status=verdict.status, reason=verdict.text, reason_code=error.code, source="sweep")
