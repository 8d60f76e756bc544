"""The comment in which a sweep proposes fixes that no one asked for."""

from collections.abc import Sequence
from contextlib import nullcontext

from backportbot import dialects, limits, notices
from backportbot.backport.publish.comments import Comments
from backportbot.backport.stages import Assessment, Outcome
from backportbot.conventions import quoting
from backportbot.forge.protocol import ForgeWriter
from backportbot.render import markdown, markers
from backportbot.render.discretion import public_reason
from backportbot.render.markers import ProposalsMarker
from backportbot.tracking.issue import BranchEffort
from backportbot.tracking.records import Records


def propose(
    writer: ForgeWriter,
    records: Records,
    comments: Comments,
    upstream: str,
    effort: BranchEffort,
    proposed: Sequence[Outcome],
) -> None:
    issue = effort.ensure_issue(writer) if proposed else effort.find_issue()
    if not issue:
        return
    checklist, branch = records.checklist(issue, effort.backports), effort.branch
    shown = sorted(proposed, key=lambda each: (not each.assessment.security.is_fix, -each.assessment.score))[
        : limits.SCREENFUL
    ]
    if proposed and not checklist.pages:
        checklist.update(writer)  # so that it always stands above the proposals
    rows = [
        {
            "ref": outcome.assessment.source,
            "title": markdown.title(quoting.qualify(outcome.change.title[: dialects.current().limits.title], upstream)),
            "score": f"{outcome.assessment.score:.2f}",
            "status": outcome.verdict.status.value,
            "reason": markdown.escape(_reason(outcome.assessment)[:400]),
        }
        for outcome in shown
    ]
    more = len(proposed) - len(shown)
    text = comments.renderer.render("proposals", branch=markdown.code(branch), proposals=rows, more=more)
    signed = markers.sign(text, ProposalsMarker(branch, tuple(outcome.change.keys[0] for outcome in shown)))

    def is_proposals(body: str) -> bool:
        marker = markers.read(body, ProposalsMarker)
        return bool(marker and marker.branch == branch)

    known = checklist.listing.comments
    # The proposals are the sweep's result, so only a lock, which is a person's choice, excuses their loss.
    with notices.bookkeeping(f"The proposals were not put on {issue.thread}") if issue.is_locked else nullcontext():
        if not comments.is_anothers(known, is_proposals, signed):
            comments.settle(
                writer, issue.thread, known, is_proposals, lambda mine: [signed] if proposed or mine else []
            )


def _reason(proposed: Assessment) -> str:
    choice = proposed.choice
    return public_reason(choice.code, choice.text, proposed.categories) if choice else ""
