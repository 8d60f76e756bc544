"""Brings a paused backport up to date with what happened to its branch during the pause."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.manual.state import Part, Passed, Pause, Paused
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.stages import Outcome
from backportbot.conventions import commit_messages
from backportbot.git.history import History
from backportbot.model import Status


def part_for(consulted: Outcome) -> Part:
    """A change that no one has worked on yet."""
    assessment, change, verdict = consulted.assessment, consulted.change, consulted.verdict
    source = str(change.number) if change.pull and not change.partial else change.history[-1].id
    if not consulted.is_open:
        return Part(source=source, passed=Passed(verdict.status, verdict.reason, verdict.text))
    remaining = tuple(commit.id for commit in assessment.commits)
    out_of_reach = dict(assessment.conflicts.kinds) if assessment.is_out_of_reach else {}
    return Part(source=source, remaining=remaining, doubts=assessment.warnings, out_of_reach=out_of_reach)


def caught_up(state: Paused, now: Sequence[Outcome], tip: str, pause: Pause, publisher: Publisher) -> Paused:
    """`now` is how each part's change stands on the branch, which is at `tip`."""
    parts = []
    for part, outcome in zip(state.parts, now, strict=True):
        is_overtaken = not part.passed and not outcome.is_open
        is_owed_again = part.passed and part.passed.status is Status.PRESENT and outcome.is_open
        parts.append(part_for(outcome) if is_overtaken or is_owed_again else part)
        finished = [*part.made, *part.carried.values()]
        if is_overtaken and part.by_hand and finished:
            ref = publisher.keep(partial(pause.set_aside, finished[-1], state.base))
            place = f" It is kept as {ref}." if ref else ""
            notices.warn(f"Your resolution of {outcome.assessment.source} is no longer needed.{place}")
    if tip == state.base and tuple(parts) == state.parts:
        return state
    publisher.keep(partial(pause.keep_commits, state))
    reopened = tuple(_to_pick_again(part, pause.history) for part in parts)
    return replace(state, base=tip, parts=reopened, shown=False, files=())


def _to_pick_again(part: Part, history: History) -> Part:
    """Only the edits of its finished commits go along, and so nothing that was purged from below them."""
    finished = {commit_messages.picked_from(commit.message)[-1]: commit.id for commit in history.commits(*part.made)}
    return replace(part, made=(), remaining=(*finished, *part.remaining), carried=finished | part.carried)
