"""What an unattended run does for a pull request or a branch, whatever woke it."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from msgspec import Struct

from backportbot import notices
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.stages import Order, Outcome
from backportbot.changes.backports import Recogniser
from backportbot.changes.branches import Branches
from backportbot.changes.landed import Landed
from backportbot.changes.places import Places
from backportbot.changes.requests import Requests
from backportbot.conventions import targets
from backportbot.errors import BackportbotError, RateLimitError, Refused, SettingsError, UnknownBranch
from backportbot.forge.protocol import ForgeWriter
from backportbot.jobs.forecast import Forecaster
from backportbot.jobs.pick import Picks
from backportbot.jobs.track import Tracker
from backportbot.model import Change, Pull
from backportbot.pr_status.labels import Labeller
from backportbot.tracking.issue import BranchEffort, TrackingIssues
from backportbot.tracking.read_ahead import ReadAhead
from backportbot.tracking.records import Records


class Duties(Struct, frozen=True):
    places: Places
    branches: Branches
    landed: Landed
    requests: Requests
    recogniser: Recogniser
    labeller: Labeller
    forecaster: Forecaster
    picks: Picks
    tracker: Tracker
    issues: TrackingIssues
    records: Records
    publisher: Publisher
    ahead: ReadAhead
    named: dict[str, datetime]  # targets from the Action's input, and when they count as asked for
    outcomes: list[Outcome]  # so far, so that an error loses none
    faults: list[BackportbotError]  # of items that the run went past

    @contextmanager
    def item(self, name: str) -> Iterator[None]:
        """One of a run's items, whose fault stops no other. One that is gone is no fault."""
        try:
            yield
        except (RateLimitError, SettingsError):
            raise
        except BackportbotError as error:
            is_gone = isinstance(error, UnknownBranch) or (isinstance(error, Refused) and error.status in (404, 410))
            if is_gone or self.faults:  # the first fault is the run's error
                notices.warn(f"{name} was left out. {error}")
            if not is_gone:
                self.faults.append(error)

    def distinct_outcomes(self) -> list[Outcome]:
        """A change that still waits is met by its label, and again on the checklist."""
        first: dict[object, Outcome] = {}
        for each in self.outcomes:
            about = each.assessment.source, each.assessment.target
            first.setdefault((*about, each.verdict.status, each.verdict.reason, each.delivery.commit), each)
        return list(first.values())

    def reconcile(self, *pulls: Pull) -> None:
        branches = self.branches
        for pull in pulls:
            with self.item(f"{pull.thread}"):
                self.after_ci(pull)
            self.requests.warn_of_near_misses(pull)
        self.serve_requests(pulls)
        closed = (pull for pull in pulls if not pull.is_open and pull.base != branches.trunk)
        bases = (pull.base for pull in closed if branches.is_release(pull.base) or self.recogniser.marker(pull))
        self.track(filter(branches.is_active, dict.fromkeys(bases)))

    def after_ci(self, pull: Pull) -> None:
        if not self.labeller.covers(pull):
            return
        is_backport = pull.is_open and pull.base != self.branches.trunk and self.recogniser.sources(pull)
        if pull.is_open:
            self.ahead.to_label([pull.base] if is_backport else [], [pull.number])
        self.labeller.label(pull)
        if is_backport:
            self.publisher.post(lambda writer: self._update_checklist(writer, pull))

    def serve_requests(self, pulls: Sequence[Pull], only: Collection[str] | None = None) -> None:
        """Each in turn, with one update of each checklist at the end."""
        if self.places.upstream:
            return
        self._read_ahead(pulls)
        efforts: dict[str, BranchEffort] = {}
        made: list[Outcome] = []
        try:
            for pull in pulls:
                with self.item(f"{pull.thread}"):
                    made += self._serve(pull, self._asked(pull, only), efforts)
        finally:
            self.outcomes.extend(self.picks.put_on_checklists(made, Order(asked={}, unattended=True), efforts))

    def backport(self, pull: Pull, asked: Mapping[str, datetime]) -> None:
        self.outcomes.extend(self.picks.pick(*self._order(pull, asked)))

    def attempt(self, pull: Pull, asked: Mapping[str, datetime], efforts: dict[str, BranchEffort]) -> list[Outcome]:
        """The backports of a pull request that has landed, but for their place on the checklists."""
        return self.picks.backport(*self._order(pull, asked), efforts)

    def _read_ahead(self, pulls: Sequence[Pull]) -> None:
        asking = {pull: requests for pull in pulls if (requests := targets.requests(self.ahead.config, pull))}
        due = {request.branch for pull in asking if not pull.is_open for request in asking[pull]}
        self.ahead.to_pick((pull.number for pull in asking), sorted(filter(self.branches.is_active, due)))

    def _asked(self, pull: Pull, only: Collection[str] | None) -> dict[str, datetime]:
        verified = self.requests.verified(pull)
        asked = {target: at for target, at in verified.items() if only is None or target in only}
        for word, at in self.named.items():
            asked |= {target: asked.get(target, at) for target in self.requests.named([word]) if target != pull.base}
        return asked

    def _serve(self, pull: Pull, asked: Mapping[str, datetime], efforts: dict[str, BranchEffort]) -> list[Outcome]:
        has_landed = pull.merge_commit or (asked and self.landed.of_pull(pull).commits)
        if not has_landed:
            self.forecaster.forecast(pull, list(asked) if pull.is_open else [])
        return self.attempt(pull, asked, efforts) if has_landed and asked else []

    def _order(self, pull: Pull, asked: Mapping[str, datetime]) -> tuple[dict[str, list[Change]], Order]:
        change = self.landed.of_pull(pull)
        order = Order(asked={(key, target): asked[target] for key in change.keys for target in asked}, unattended=True)
        return {target: [change] for target in asked}, order

    def track(self, branches: Iterable[str], issue: int | None = None) -> None:
        for branch in self.branches.existing(list(branches)):
            with self.item(branch), notices.if_issues_are_readable():
                effort = self.issues.effort(branch, issue)
                self.outcomes.extend(self.tracker.track(effort, Order(unattended=True), apply=True).outcomes)

    @notices.if_issues_are_readable()
    def _update_checklist(self, writer: ForgeWriter, pull: Pull) -> None:
        marker = self.recogniser.marker(pull)
        effort = self.issues.effort(pull.base, marker.issue if marker else None)
        if issue := effort.find_issue():
            self.records.checklist(issue, effort.backports).update(writer)
