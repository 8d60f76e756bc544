"""Puts a run's outcomes on record: on their source pull requests, and on the checklist."""

from collections.abc import Callable, Sequence
from functools import partial

from backportbot import notices
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.stages import Order, Outcome, failed
from backportbot.errors import BackportbotError
from backportbot.forge.protocol import ForgeWriter
from backportbot.model import Issue, Key
from backportbot.tracking.checklist.upkeep import Checklist
from backportbot.tracking.issue import BranchEffort
from backportbot.tracking.source_status import SourceStatus, state_of


class Records:
    def __init__(
        self, publisher: Publisher, status: SourceStatus, checklist: Callable[[Issue, ExistingBackports], Checklist]
    ) -> None:
        self.status, self.checklist = status, checklist
        self._publisher = publisher

    def tell_sources(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        by_change: dict[tuple[Key, ...], list[Outcome]] = {}
        for outcome in outcomes:
            by_change.setdefault(outcome.change.keys, []).append(outcome)
        told: dict[Outcome, Outcome] = {}
        for group in by_change.values():
            told |= self._posted(group, partial(self.status.report, outcomes=group))
        return [told[outcome] for outcome in outcomes]

    def list_on_checklist(self, outcomes: Sequence[Outcome], order: Order, effort: BranchEffort) -> list[Outcome]:
        own = (outcome for outcome in outcomes if outcome.assessment.target == effort.branch)
        listed = [outcome for outcome in own if outcome.change.commits and state_of(outcome) != "failed"]
        is_news = any(state_of(outcome) in ("open", "conflict", "queued") for outcome in listed)

        @notices.if_issues_are_readable()
        def update(writer: ForgeWriter) -> None:
            if issue := effort.ensure_issue(writer) if is_news else effort.find_issue():
                self.checklist(issue, effort.backports).update(writer, listed)

        is_due = listed and (is_news or order.issue or order.asked is not None)
        posted = self._posted(listed, update) if is_due else {}
        return [posted.get(outcome, outcome) for outcome in outcomes]

    def _posted(self, outcomes: list[Outcome], apply: Callable[[ForgeWriter], None]) -> dict[Outcome, Outcome]:
        """What becomes of each outcome when something is written about them."""
        try:
            self._publisher.post(apply)
        except BackportbotError as error:
            return dict(zip(outcomes, failed(outcomes, error), strict=True))
        return {outcome: outcome for outcome in outcomes}
