"""The main job: from changes and targets to labelled, tracked pull requests."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from backportbot.backport.backporter import Backporter
from backportbot.backport.plan.causes import Tracer
from backportbot.backport.stages import Assessment, Order, Outcome
from backportbot.changes.sources import Sources
from backportbot.model import Change, Status
from backportbot.tracking.issue import BranchEffort, TrackingIssues
from backportbot.tracking.read_ahead import ReadAhead
from backportbot.tracking.records import Records


class Picks(Struct, frozen=True):
    tracer: Tracer
    sources: Callable[[], Sources]
    backporter: Backporter
    issues: TrackingIssues
    records: Records
    ahead: ReadAhead

    def pick(self, wanted: Mapping[str, Sequence[Change]], order: Order) -> list[Outcome]:
        efforts: dict[str, BranchEffort] = {}
        return self.put_on_checklists(self.backport(wanted, order, efforts), order, efforts)

    def backport(
        self, wanted: Mapping[str, Sequence[Change]], order: Order, efforts: dict[str, BranchEffort]
    ) -> list[Outcome]:
        """Adds its targets to `efforts`, which several calls may share."""
        if new := [target for target in wanted if target not in efforts]:
            self.ahead.to_pick((each.pull.number for target in new for each in wanted[target] if each.pull), new)
        efforts |= {target: self.issues.effort(target, order.issue) for target in new}
        outcomes: list[Outcome] = []
        for target, changes in wanted.items():
            assessments = self.tracer.assess(target, changes, list(wanted))
            if not order.with_follow_ups:
                outcomes += self.backporter.run(assessments, order, efforts[target])
                continue
            for group in _with_follow_ups(assessments, together=order.together):
                assessed = self.tracer.assess(target, self.sources().in_full(group), list(wanted))
                outcomes += self.backporter.run(assessed, replace(order, together=True), efforts[target])
        return self.records.tell_sources(outcomes)

    def put_on_checklists(
        self, outcomes: list[Outcome], order: Order, efforts: Mapping[str, BranchEffort]
    ) -> list[Outcome]:
        if len(outcomes) > 1:  # that took a while, and another run may have written since
            self.ahead.forge.forget()
        for effort in efforts.values():
            outcomes = self.records.list_on_checklist(outcomes, order, effort)
        return outcomes


def _with_follow_ups(traced: Sequence[Assessment], *, together: bool) -> list[list[Change]]:
    """Each change with its follow-ups. Changes that share one, or follow one another, go together."""
    groups: list[dict[object, Change]] = []
    for each in traced:
        is_left_out = each.verdict and each.verdict.status in (Status.SKIPPED, Status.FAILED)
        later = [] if is_left_out else [follow_up.change for follow_up in each.follow_ups]
        group: dict[object, Change] = {change.landed or change.number: change for change in [each.change, *later]}
        joined = [other for other in groups if together or other.keys() & group.keys()]
        groups = [other for other in groups if other not in joined]
        groups.append({key: change for other in [*joined, group] for key, change in other.items()})
    return [list(group.values()) for group in groups]
