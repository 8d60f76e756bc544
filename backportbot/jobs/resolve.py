"""`resolve`, `continue` and `skip`: a backport by hand, put on record like any other."""

from collections.abc import Sequence
from contextlib import ExitStack

from msgspec import Struct
from msgspec.structs import asdict, replace

from backportbot import dialects
from backportbot.backport.backporter import Backporter
from backportbot.backport.manual.catch_up import caught_up, part_for
from backportbot.backport.manual.finish import Handover
from backportbot.backport.manual.session import Assessments, ByHand, Stop
from backportbot.backport.manual.state import Pause, Paused, RunOptions
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.plan.causes import Tracer
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.stages import Assessment, Order, Outcome
from backportbot.changes.branches import Branches
from backportbot.changes.sources import Sources
from backportbot.errors import UsageError
from backportbot.model import Status
from backportbot.tracking.issue import BranchEffort, TrackingIssues
from backportbot.tracking.records import Records

Progress = Stop | list[Outcome]  # where a person is needed, or how each change fared


class Resolves(Struct, frozen=True):
    branches: Branches
    sources: Sources
    assessor: Assessor
    tracer: Tracer
    backporter: Backporter
    by_hand: ByHand
    handover: Handover
    pause: Pause
    issues: TrackingIssues
    records: Records
    publisher: Publisher

    def start(self, sources: Sequence[str], targets: Sequence[str], order: Order, options: RunOptions) -> Progress:
        with ExitStack() as held:
            self.publisher.keep(lambda: held.enter_context(self.pause.locked()))
            return self._start(sources, targets, order, options)

    def resume(self, state: Paused, *, skip: bool) -> Progress:
        with self.pause.locked():
            if self.pause.read() != state:
                problem = "Another backportbot run has just moved the paused backport on."
                raise UsageError("already_resolving", f"{problem} Look at where it stands, and run this again.")
            return self._resume(state, skip=skip)

    def _start(self, sources: Sequence[str], targets: Sequence[str], order: Order, options: RunOptions) -> Progress:
        if earlier := self.pause.read():
            problem = f"The backport of {earlier.current.source} to {earlier.target} is paused."
            raise UsageError("already_resolving", f"{problem} Run `backportbot continue` or `backportbot abort` first.")
        changes = self.sources.resolve(sources)
        if len(targets) != 1 or not changes:
            raise UsageError("one_at_a_time", "`resolve` takes one branch, and at least one change.")
        if len(changes) > 1 and not order.together:
            cure = f"Add --together for one {dialects.current().pull_noun} with them all."
            raise UsageError("one_at_a_time", f"That is {len(changes)} changes. {cure}")
        target = targets[0]
        assessments, effort = self.assessor.assess(target, changes, targets), self.issues.effort(target, order.issue)
        consulted = self._consult(assessments, order, effort)
        if failures := [outcome for outcome in consulted if outcome.verdict.status is Status.FAILED]:
            return failures
        if not any(outcome.is_open for outcome in consulted):
            traced = self.tracer.annotated(assessments)
            return [replace(outcome, assessment=each) for outcome, each in zip(consulted, traced, strict=True)]
        parts, base = tuple(map(part_for, consulted)), self.branches.tip(target).id
        state = Paused(**asdict(options), target=target, issue=order.issue, base=base, parts=parts)
        by_source = {part.source: each for part, each in zip(parts, assessments, strict=True)}
        return self._go_on(by_source.__getitem__, state, effort)

    def _resume(self, state: Paused, *, skip: bool) -> Progress:
        target, effort = state.target, self.issues.effort(state.target, state.issue)
        changes = [self.sources.resolve([part.source])[0] for part in state.parts]
        assessments = self.assessor.assess(target, changes, [target])
        now = self._consult(assessments, Order(state.issue), effort)
        if failures := [outcome for outcome in now if outcome.verdict.status is Status.FAILED]:
            return failures
        by_source = {part.source: each for part, each in zip(state.parts, assessments, strict=True)}.__getitem__
        state = self.by_hand.without_current(state) if skip else self.by_hand.with_edits(by_source, state)
        state = caught_up(state, now, self.branches.tip(target).id, self.pause, self.publisher)
        return self._go_on(by_source, state, effort)

    def _consult(self, assessments: Sequence[Assessment], order: Order, effort: BranchEffort) -> list[Outcome]:
        return [self.backporter.consult(each, order, effort) if each.is_open else Outcome(each) for each in assessments]

    def _go_on(self, assessments: Assessments, state: Paused, effort: BranchEffort) -> Progress:
        reached = self.by_hand.advance(assessments, state)
        if isinstance(reached, Stop):
            (paused,) = self.tracer.annotated([reached.outcome.assessment])
            return reached._replace(outcome=replace(reached.outcome, assessment=paused))
        traced = self.tracer.annotated([assessments(part.source) for part in reached.parts])
        outcomes = self.handover.deliver(traced, reached, effort)
        # What was left out is neither done nor dropped, so its record stays as it is.
        picked = [outcome for outcome, part in zip(outcomes, reached.parts, strict=True) if part.made]
        recorded = self.records.list_on_checklist(self.records.tell_sources(picked), Order(state.issue), effort)
        if not any(outcome.verdict.status is Status.FAILED for outcome in recorded):
            self.publisher.keep(self.pause.clear)
        return list({outcome.assessment: outcome for outcome in [*outcomes, *recorded]}.values())
