"""Tries changes on branches, and writes nothing."""

from collections.abc import Mapping, Sequence

from backportbot import limits
from backportbot.backport.existing.released import Releases
from backportbot.backport.plan.causes import Tracer
from backportbot.backport.plan.outlook import Outlooks
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.stages import Assessment, Outcome, failed
from backportbot.errors import BackportbotError
from backportbot.model import Change, Status


def check(tracer: Tracer, releases: Releases, wanted: Mapping[str, Sequence[Change]]) -> list[Assessment]:
    """Each change tried alone on the tip of each of its targets."""
    assessed = []
    for target, changes in wanted.items():
        assessed += releases.noted(tracer.assess(target, changes, list(wanted), limits.TRACED_IN_A_CHECK))
    return assessed


def with_outlooks(outlooks: Outlooks, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """What can be picked as it is matters most, and then what is newest."""
    return outlooks.fill(outcomes, sorted(outcomes, key=lambda each: each.verdict.status is Status.CLEAN)[::-1])


def explained(proposer: Proposer, assessment: Assessment) -> Outcome:
    """With resolution tried and, where git conflicts, the prerequisites named."""
    if not assessment.is_open or assessment.is_out_of_reach:
        return Outcome(assessment)
    try:
        start = proposer.start(assessment)
        proposal = proposer.propose(assessment, start)
        return Outcome(
            assessment, proposer.with_prerequisites_named(proposal, start) if proposal.conflicts.kinds else proposal
        )
    except BackportbotError as error:
        return failed([Outcome(assessment)], error)[0]
