"""What the gate makes of changes that someone calls backported, and that git does not find whole."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.stages import Assessment
from backportbot.engine.presence import Present
from backportbot.jobs.track import Tracked
from backportbot.model import Chosen, Status
from backportbot.model.reports import Blocker

_TOLD_IN_FULL = 3


class SaidDone:
    def __init__(
        self, assessor: Assessor, backports: ExistingBackports, tracked: Tracked, assessed: Mapping[str, Assessment]
    ) -> None:
        """`assessed` are by source."""
        self._assessor, self._backports, self._tracked, self._assessed = assessor, backports, tracked, assessed
        self._listing = tracked.checklist.listing if tracked.checklist else None
        self._states = {item.source: item.state for item in tracked.items}

    def blockers(self) -> Iterator[Blocker]:
        """The partial backports of what was asked for. Once the rest is open, that holds the release instead."""
        for each in self._partial:
            if self._is_asked_for(each) and not self._backports.of(each).open_pull:
                yield Blocker(each.source, "partial", f"{each.partial}.")

    def warnings(self) -> Iterator[str]:
        unconfirmed = [
            (each.source, each.verdict.text)
            for each in self._assessed.values()
            if isinstance(each.verdict, Present) and not each.verdict.evidence.is_confirmed
        ]
        yield from _told("unconfirmed", unconfirmed)
        unasked = [(each.source, f"{each.partial}.") for each in self._partial if each.source in self.excused]
        yield from _told("partial", unasked)
        for each in self._ticked_on_trust:
            yield f"{each.source} is unconfirmed: it is marked as done, but the code differs too much for git to tell."

    @cached_property
    def excused(self) -> set[str]:
        """The items that are named in a warning, and hold nothing."""
        unasked = (each for each in self._partial if not self._is_asked_for(each))
        return {each.source for each in (*unasked, *self._ticked_on_trust)}

    @cached_property
    def _partial(self) -> list[Assessment]:
        return [each for each in self._assessed.values() if each.partial and not self._is_struck_out(each)]

    @cached_property
    def _ticked_on_trust(self) -> list[Assessment]:
        """A tick names no commit, so it stands only where git cannot see the change lacking."""
        found = []
        for each in self._tracked.assessments:
            word = self._listing.last_word(each.change.keys[0]) if self._listing else None
            is_said_done = word and (word.line.done or word.line.backport)
            is_unclear = each.verdict and each.verdict.status is Status.CONFLICT and not each.partial
            if is_said_done and is_unclear and self._states.get(each.source) == "unconfirmed":
                presence = self._assessor.presence(each.target, each.change.history[-1])
                found += [] if presence.is_unmended(each.commits) else [each]
        return found

    def _is_struck_out(self, each: Assessment) -> bool:
        word = self._listing.last_word(each.change.keys[0]) if self._listing else None
        return bool(word and word.line.struck)

    def _is_asked_for(self, each: Assessment) -> bool:
        """By a label, by a line on the tracking issue, or by having the bot backport it."""
        if each.chosen is Chosen.REQUESTED or (self._listing and self._listing.last_word(each.change.keys[0])):
            return True
        return bool(self._backports.merged_by_the_bot(each.change))


def _told(state: str, reasons: Sequence[tuple[str, str | None]]) -> Iterator[str]:
    """The sources are in merge order. A branch that has lived for years has many, and the newest matter most."""
    earlier, latest = reasons[:-_TOLD_IN_FULL], reasons[-_TOLD_IN_FULL:]
    if earlier:
        sources = ", ".join(source for source, _ in earlier)
        yield f"Earlier backports that are {state}: {sources}. `backportbot check` says why."
    yield from (f"{source} is {state}: {reason}" for source, reason in latest)
