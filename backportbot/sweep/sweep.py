"""Lists what release branches lack, opens what may be opened, and proposes the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from backportbot import dialects, notices
from backportbot.backport.backporter import OUT_OF_PULLS, Backporter
from backportbot.backport.existing.consult import is_underway
from backportbot.backport.plan.outlook import Outlooks
from backportbot.backport.publish.comments import Comments
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.rows import failed_branch, rows
from backportbot.backport.stages import Order, Outcome, failed
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.changes.requests import Requests
from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.errors import BackportbotError, RateLimitError
from backportbot.model import Chosen, Key, Pull, Reason, Status, Verdict
from backportbot.model.reports import Row
from backportbot.sweep.candidates import Survey, Surveyor, lacking, withheld
from backportbot.sweep.proposals import propose
from backportbot.sweep.selection import word_on
from backportbot.sweep.unheeded_labels import answer_unheeded
from backportbot.tracking.records import Records

_UNASKED = Verdict(
    Status.SKIPPED, Reason.NOT_AUTHORISED, "No one with write access asked for it, within the active branches."
)


class Sweep(Struct, frozen=True):
    targets: Sequence[str]
    order: Order
    since: str | None = None
    categories: Sequence[str] = ()
    everything: bool = False
    apply: bool = False
    shown: int | None = None  # rows for each branch, where only the best are shown
    early: Callable[[Sequence[Row]], None] | None = None  # is told the latest changes, before any is looked at


class Sweeper(Struct, frozen=True):
    places: Places
    branches: Branches
    surveyor: Surveyor
    outlooks: Outlooks
    requests: Requests
    backporter: Backporter
    publisher: Publisher
    records: Records
    comments: Comments
    config: Config

    def sweep(self, sweep: Sweep) -> list[Row]:
        """A fault that belongs to no one change becomes a row of its own, and the other branches go on."""
        found: list[Row] = []
        reachable = []
        for target in sweep.targets:
            try:
                self.branches.tip(target)
                reachable.append(target)
            except BackportbotError as error:
                found.append(failed_branch(target, error))
        if sweep.early:
            sweep.early(self.surveyor.latest(reachable, sweep.since))
        unheeded = self._answer_unheeded if sweep.apply and self.publisher.forge.is_online else None
        surveys = self.surveyor.survey(reachable, sweep.since, sweep.categories, unheeded=unheeded)
        # All is read before the first write. With none to come, memory holds one branch's survey at a time.
        for of_branch in map(partial(self._sweep_branch, sweep), list(surveys) if sweep.apply else surveys):
            found += of_branch
        return found

    def _sweep_branch(self, sweep: Sweep, survey: Survey) -> list[Row]:
        found: list[Row] = []
        consulted = self.surveyor.consulted(survey)
        latest, listed = {outcome.assessment: outcome for outcome in consulted}, lacking(consulted)
        try:
            for outcome in self._apply(survey, listed, sweep.order) if sweep.apply else ():
                latest[outcome.assessment] = outcome
        except BackportbotError as error:
            found.append(failed_branch(survey.effort.branch, error))
        shown = {outcome.assessment for outcome in (consulted if sweep.everything else listed + withheld(consulted))}
        notes = [each.note for each in survey.unclaimed]
        shown.update(outcome.assessment for outcome in consulted if outcome.change in notes)
        told = [o for o in latest.values() if o.assessment in shown or o.verdict.status is Status.FAILED]
        told.sort(key=lambda outcome: not outcome.assessment.is_vulnerable)
        worth_trying = [outcome for outcome in _shown(told, sweep.shown) if outcome.change not in notes]
        found += rows(self.outlooks.fill(told, _best_first(worth_trying)))
        return found

    def starts(self, sweep: Sweep, found: Sequence[Row]) -> dict[str, str | None]:
        """How far back each branch is swept: to a date, tag or commit, or with None to its cut."""
        unread = {row.target for row in found if row.status is Status.FAILED and not row.commits}
        existing = (target for target in sweep.targets if target not in unread)
        return {target: sweep.since or self.surveyor.start(target) or None for target in existing}

    def _answer_unheeded(self, pull: Pull) -> dict[str, str]:
        try:
            if not self.places.upstream:
                answer_unheeded(self.requests, self.publisher, self.comments, pull)
            return self.requests.unheeded(pull)
        except BackportbotError:
            return {}  # it is asked again before anything opens, and then fails that change alone

    def _may_open(self, survey: Survey, outcome: Outcome, order: Order) -> bool:
        """An unattended run only proposes what was merged, and asked for, before `since`.

        What a person has ticked may be there in a form that git cannot see, so no run opens it unasked.
        """
        word = word_on(survey.listing, outcome.change)
        if outcome.assessment.chosen not in self.config.sweep.open or (word and word.line.done):
            return False
        branch, landed_at = survey.effort.branch, datetime.fromtimestamp(outcome.change.arrival.committed, UTC)
        if not order.unattended or self.requests.is_in_time(branch, landed_at):
            return True
        return any(self.requests.is_in_time(branch, at) for _, at in self._asked(survey, [outcome]))

    def _apply(self, survey: Survey, listed: Sequence[Outcome], order: Order) -> Iterator[Outcome]:
        """Yields each outcome as it changes, so that a later fault loses none."""
        effort, order = survey.effort, replace(order, asked={})
        for pull in filter(None, (outcome.change.pull for outcome in listed)):
            if self.requests.unheeded_skip_labels(pull):
                self._answer_unheeded(pull)
        underway = [outcome for outcome in listed if is_underway(outcome)]
        waiting = [outcome for outcome in listed if outcome.is_open and not is_underway(outcome)]
        queue = [outcome for outcome in waiting if self._may_open(survey, outcome, order)]
        incomplete = [outcome for outcome in underway if not self._is_complete(outcome)]
        tried = self.backporter.run([outcome.assessment for outcome in incomplete], order, effort)
        put_off: list[Outcome] = []
        for group in [queue] if order.together else [[outcome] for outcome in queue]:
            if cause := self._exhaustion(tried):
                deferred = Verdict(Status.SKIPPED, Reason.DEFERRED, f"{cause}. The next run continues here.")
                put_off += [outcome.overruled(deferred) for outcome in group]
                continue
            try:
                asked = dict(self._asked(survey, group))
                refused = [o for o in group if self._needs_asking(o) and (o.change.keys[0], effort.branch) not in asked]
                yield from (outcome.overruled(_UNASKED) for outcome in refused)
                allowed = [outcome.assessment for outcome in group if outcome not in refused]
                tried += self.backporter.run(allowed, replace(order, asked=asked), effort)
            except BackportbotError as error:
                tried += failed(group, error)
        yield from put_off
        yield from (tried := self.records.tell_sources(tried))
        if left := len(put_off) + sum(map(_is_rate_limited, tried)):
            notices.warn(f"{left} backports to {effort.branch} are left for the next run to open or complete.")
        if not any(map(_is_rate_limited, tried)):
            complete = [outcome for outcome in underway if outcome not in incomplete]
            yield from self.records.list_on_checklist([*tried, *complete], order, effort)
            proposed = [outcome for outcome in waiting if outcome not in queue]
            upstream = self.places.upstream
            self.publisher.post(lambda writer: propose(writer, self.records, self.comments, upstream, effort, proposed))

    def _exhaustion(self, tried: Iterable[Outcome]) -> str | None:
        if any(map(_is_rate_limited, tried)):
            return f"{dialects.current().name}'s rate limit was reached"
        return OUT_OF_PULLS if self.backporter.pulls_left <= 0 else None

    def _is_complete(self, underway: Outcome) -> bool:
        """A run that stopped early may have left the backport or its source unlabelled."""
        change, pull = underway.change, underway.delivery.pull
        states = targets.states(self.config, change.labels, underway.assessment.target)
        is_told = not change.pull or self.places.upstream or "open" in states
        return bool(is_told and len(states) <= 1 and pull and self.config.pull_request.label in pull.labels)

    def _needs_asking(self, outcome: Outcome) -> bool:
        return outcome.assessment.chosen is Chosen.REQUESTED and self.publisher.forge.is_online

    def _asked(self, survey: Survey, group: Iterable[Outcome]) -> Iterator[tuple[tuple[Key, str], datetime]]:
        """When someone with write access last asked for each."""
        branch = survey.effort.branch
        for change in (outcome.change for outcome in group if self._needs_asking(outcome)):
            word = word_on(survey.listing, change)
            labelled_at = self.requests.by_writers(change.pull).get(branch) if change.pull else None
            if times := list(filter(None, (word.at if word else None, labelled_at))):
                yield (change.keys[0], branch), max(times)


def _shown(outcomes: Sequence[Outcome], count: int | None) -> Sequence[Outcome]:
    """A row that has a backport is shown whatever its score."""
    if count is None:
        return outcomes
    best = set(sorted(outcomes, key=lambda outcome: -outcome.assessment.score)[:count])
    return [outcome for outcome in outcomes if outcome in best or outcome.delivery.branch]


def _best_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted(outcomes, key=lambda outcome: (not outcome.is_open, -outcome.assessment.score))


def _is_rate_limited(outcome: Outcome) -> bool:
    return isinstance(outcome.verdict.fault, RateLimitError)
