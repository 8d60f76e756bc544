"""What a change's earlier backports mean for it."""

from datetime import UTC, datetime

from msgspec.structs import replace

from backportbot.backport.existing.lookup import BackportState, ExistingBackports
from backportbot.backport.stages import Assessment, Delivery, Order, Outcome, Proposal
from backportbot.model import NEVER, Pull, Reason, Status, Verdict


def consult(backports: ExistingBackports, assessment: Assessment, order: Order) -> Outcome:
    """Settles a change whose backport was dropped or made by hand. A merged one, or the bot's open one, is noted."""
    alone, change = Outcome(assessment), assessment.change
    if alone.verdict.status is Status.FAILED or not change.commits:
        return alone
    if assessment.unread and assessment.is_open and backports.is_online:  # a local branch duplicates nothing
        raise assessment.unread
    existing, revert = backports.of(assessment), assessment.finding.withdrawal
    pull, is_present = existing.pull, alone.verdict.status is Status.PRESENT
    if pull and existing.state is BackportState.OPEN and not is_present:
        return Outcome(assessment, delivery=Delivery(branch=pull.head, pull=pull))
    if pull and existing.state is BackportState.OPEN_BY_OTHERS and not is_present:
        return _left_to(pull, assessment)
    if pull and pull.merge_commit and is_present:
        return Outcome(assessment, delivery=Delivery(pull=pull))
    if not assessment.is_open:
        return alone
    if not assessment.finding.revert and not assessment.partial and (batch := backports.merged_naming(change)):
        doubt = f"{batch.thread} names it and is merged, but the change was not found on {assessment.target}."
        alone = Outcome(replace(assessment, warnings=tuple(dict.fromkeys((*assessment.warnings, doubt)))))
    if order.asked is None:
        return alone
    asked_at = max(order.asked.get((key, assessment.target), NEVER) for key in change.keys)
    if pull and pull.closed_at and not pull.merge_commit and asked_at <= pull.closed_at:
        text = f"Its backport {pull.thread} was closed. Ask again to get a new one."
    elif revert and asked_at <= datetime.fromtimestamp(revert.committed, UTC):
        text = f"It was reverted on {assessment.target}. Ask again to get a new backport."
    else:
        return alone
    return alone.overruled(Verdict(Status.SKIPPED, Reason.DROPPED, text))


def _left_to(pull: Pull, assessment: Assessment) -> Outcome:
    verdict = Verdict(Status.SKIPPED, Reason.ALREADY_OPEN, f"{pull.thread} is a backport of it, made by hand.")
    return Outcome(assessment, delivery=Delivery(verdict, pull=pull))


def is_underway(consulted: Outcome) -> bool:
    """Whether the bot has a backport of it open."""
    return consulted.delivery.branch is not None


def waiting(backports: ExistingBackports, proposal: Proposal) -> Verdict | None:
    """The verdict on a change whose every prerequisite is already on its way."""
    if proposal.verdict.reason not in (Reason.CONFLICT, Reason.NEEDS_REVIEW):
        return None
    pulls = [backports.stating([needed.key], NEVER).open_pull for needed in proposal.prerequisites]
    if not pulls or not all(pulls):
        return None
    names = ", ".join(dict.fromkeys(f"{pull.thread}" for pull in pulls if pull))
    text = f"It waits for {names}, and is tried again when the branch moves."
    return Verdict(Status.CONFLICT, Reason.WAITING_FOR_PREREQUISITE, text)
