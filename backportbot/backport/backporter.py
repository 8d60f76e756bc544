"""Takes assessed changes to their pull requests on one target."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from backportbot.backport.existing import consult
from backportbot.backport.plan.grouping import Companions, NeededChanges
from backportbot.backport.publish.commits import Assembler
from backportbot.backport.publish.deliver import Deliverer
from backportbot.backport.publish.publishers import Effort, Publisher
from backportbot.backport.publish.refresh import Upkeep
from backportbot.backport.stages import Assessment, Delivery, Order, Outcome, failed
from backportbot.config import Config
from backportbot.errors import BackportbotError
from backportbot.model import Pull, Reason, Status, Verdict

OUT_OF_PULLS = "This run has opened as many backports as it may"
_AWAITS_TRUNK = Verdict(
    Status.SKIPPED, Reason.DEFERRED, "It was merged into a feature branch, and waits until that brings it to the trunk."
)


class Backporter:
    def __init__(
        self,
        assembler: Assembler,
        companions: Companions,
        upkeep: Upkeep,
        publisher: Publisher,
        config: Config,
    ) -> None:
        self.pulls_left, self._companions = config.pick.max_pulls, companions
        self._assembler, self._upkeep, self._publisher, self._config = assembler, upkeep, publisher, config

    def run(self, assessments: Sequence[Assessment], order: Order, effort: Effort) -> list[Outcome]:
        is_frozen = order.unattended and self._config.branch(effort.backports.branch).frozen
        order = replace(order, renew_stale=False) if is_frozen else order
        outcomes = [self.consult(assessment, order, effort) for assessment in assessments]
        underway: dict[Pull, list[Assessment]] = {}
        fresh = []
        for outcome in list(outcomes):
            if outcome.delivery.pull and consult.is_underway(outcome):
                underway.setdefault(outcome.delivery.pull, []).append(outcome.assessment)
            elif outcome.is_open and outcome.change.awaits_trunk and order.asked is not None:
                outcomes.append(outcome.overruled(_AWAITS_TRUNK))
            elif outcome.is_open:
                fresh.append(outcome.assessment)
        for pull, group in underway.items():
            outcomes += self._upkeep.maintain(pull, group, order, effort)
        # What is frozen, or takes its prerequisites along, does not wait for them.
        may_hold = not is_frozen and not order.with_prerequisites
        plan = self._companions.plan(fresh, together=order.together, may_hold=may_hold)
        outcomes += plan.held
        for group in plan.groups:
            held = self._held_back(group[0].target, is_frozen=is_frozen) if order.asked is not None else None
            try:
                outcomes += (
                    [Outcome(each).overruled(held) for each in group]
                    if held
                    else self._open(group, plan.needs, order, effort)
                )
            except BackportbotError as error:
                outcomes += failed(map(Outcome, group), error)
        return list({outcome.assessment: outcome for outcome in outcomes}.values())  # the latest of each, in order

    def consult(self, assessment: Assessment, order: Order, effort: Effort) -> Outcome:
        try:
            return consult.consult(effort.backports, assessment, order)
        except BackportbotError as error:
            return failed([Outcome(assessment)], error)[0]

    def _open(self, group: Sequence[Assessment], needs: NeededChanges, order: Order, effort: Effort) -> list[Outcome]:
        assemble = partial(self._assembler.assemble, with_prerequisites=order.with_prerequisites, needs=needs)
        made = assemble(group)
        proposals = [*made.included, *made.left_out]
        waits = {p.assessment: consult.waiting(effort.backports, p) for p in proposals}
        outcomes = [Outcome(p.assessment, p, Delivery(waits.get(p.assessment))) for p in proposals]
        ready = [proposal.assessment for proposal in made.included if not waits.get(proposal.assessment)]
        if ready and len(ready) < len(made.included):
            made = assemble(ready)
            outcomes += [Outcome(proposal.assessment, proposal) for proposal in made.left_out]
        if ready and made.guarded:
            self.pulls_left -= 1
            outcomes += Deliverer(self._assembler, self._publisher).deliver(made.guarded, effort)
        return outcomes

    def _held_back(self, target: str, *, is_frozen: bool) -> Verdict | None:
        if is_frozen:
            text = f"{target} is frozen. A maintainer can still run `backportbot pick`."
            return Verdict(Status.SKIPPED, Reason.FROZEN, text)
        if self.pulls_left <= 0:
            return Verdict(Status.SKIPPED, Reason.DEFERRED, f"{OUT_OF_PULLS}. The next one continues.")
        if not self._publisher.forge.token_lasts(1):
            return Verdict(Status.SKIPPED, Reason.DEFERRED, "This run's token expires soon. The next run continues.")
        return None
