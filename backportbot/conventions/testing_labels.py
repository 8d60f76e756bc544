"""The testing label that a pull request should carry."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from backportbot.config import TestingLabels
from backportbot.model import Account, Job, Pull, Review
from backportbot.model.hosted import ReviewState


def is_named(job: Job, name: str) -> bool:
    """A name is a glob for the job, its workflow or file, the last part of a status context, or a matrix's jobs."""
    spellings = {
        job.name,
        job.name.rpartition("/")[2],
        job.name.partition(" (")[0],
        job.workflow,
        job.file,
        job.file.rpartition(".")[0],
        f"{job.workflow} / {job.name}",
    }
    wanted = name.casefold()
    return any(text == wanted or fnmatchcase(text, wanted) for text in (s.strip().casefold() for s in spellings if s))


def unreported(jobs: Sequence[Job], required: Iterable[str]) -> list[str]:
    return [name for name in required if not any(is_named(job, name) for job in jobs)]


def verdicts(reviews: Iterable[Review]) -> dict[Account, ReviewState]:
    """Each reviewer's latest verdict. A mere comment leaves the one before it standing."""
    return {review.author: review.state for review in reviews if review.state != "commented"}


def decide(
    labels: TestingLabels,
    pull: Pull,
    jobs: Sequence[Job],
    missing: Sequence[str],
    unreadable: Collection[str],
    reviews: Sequence[Review],
    can_write: Callable[[Account], bool],
) -> tuple[str, str]:
    """The label, and why. The first condition that holds wins."""
    failed, running = ([job.name for job in jobs if job.state == state] for state in ("failed", "running"))
    latest = verdicts(reviews)
    objectors = [who.login for who, state in latest.items() if state == "changes requested"]
    conditions = (
        (pull.draft, labels.work_in_progress, "it is a draft"),
        (re.search(r"(?<![\w-])WIP(?!\w)", pull.title, re.I), labels.work_in_progress, "its title says WIP"),
        (pull.mergeable is False, labels.work_in_progress, "it has a merge conflict"),
        (failed, labels.work_in_progress, f"CI failed: {', '.join(failed)}"),
        (running, labels.awaiting_testing, f"CI is running or held: {', '.join(running)}"),
        (missing, labels.awaiting_testing, f"required jobs have not reported: {', '.join(missing)}"),
        (objectors, labels.awaiting_response, f"changes were requested by {', '.join(objectors)}"),
        (unreadable, labels.awaiting_testing, f"the token cannot read {' or '.join(sorted(unreadable))}"),
    )
    for holds, label, reason in conditions:
        if holds:
            return label, reason
    if approver := next((who for who, state in latest.items() if state == "approved" and can_write(who)), None):
        return labels.awaiting_merge, f"approved by {approver.login}"
    return labels.awaiting_review, "no one with write access has approved" + (
        "" if jobs else ", and no CI has reported"
    )
