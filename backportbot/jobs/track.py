"""Brings everything about one release branch up to date: its backports, their sources and its checklist."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.backporter import Backporter
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.plan.causes import Tracer
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.stages import Assessment, Order, Outcome
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.changes.requests import Requests
from backportbot.changes.sources import Sources
from backportbot.git.repository import Repository
from backportbot.model import Issue, Key, Reason, Status, Verdict
from backportbot.model.reports import TrackedItem
from backportbot.render.markers import Item
from backportbot.tracking.checklist.upkeep import Checklist
from backportbot.tracking.cleanup import Tidier
from backportbot.tracking.issue import BranchEffort
from backportbot.tracking.read_ahead import ReadAhead
from backportbot.tracking.records import Records

# A conflict of git's may yet be resolved, so what was not tried is only queued.
_UNTRIED = Verdict(Status.SKIPPED, Reason.DEFERRED)


class Tracked(NamedTuple):
    items: list[TrackedItem]
    outcomes: list[Outcome]  # of the backports that were tried
    checklist: Checklist | None
    assessments: Sequence[Assessment]  # of the items that were looked for on the branch


class Tracker(Struct, frozen=True):
    repository: Repository
    places: Places
    branches: Branches
    sources: Sources
    requests: Requests
    assessor: Assessor
    tracer: Tracer
    backporter: Backporter
    publisher: Publisher
    records: Records
    tidier: Tidier
    ahead: ReadAhead

    def track(self, effort: BranchEffort, order: Order, *, apply: bool, create: bool = False) -> Tracked:
        branch, backports = effort.branch, effort.backports
        self.branches.tip(branch)
        self.ahead.to_track([branch])
        issue = None
        with notices.if_issues_are_readable() if order.unattended else nullcontext():
            issue = (self.publisher.post(effort.ensure_issue) if create else None) or effort.find_issue()
        markers = filter(None, map(backports.recogniser.marker, backports.pulls.open()))
        underway = [key for marker in markers for key in marker.sources]
        self.publisher.post(lambda writer: self.tidier.tidy(writer, backports, issue, partial(self._has, branch)))
        checklist = self.records.checklist(issue, backports) if issue else None
        items = self._read_items(checklist) if checklist else []

        assessments = self._assess(branch, [*underway, *self._watched(items, branch, issue, order)])
        queue = {item.source for item in items if item.state in ("queued", "conflict") and not item.backport}
        queue |= {item.source for item in items if item.state != "dropped"} & _partly_merged(assessments)
        queued = [each for each in assessments if each.change.keys[0] in queue]
        asked = self._asked(checklist, queued, unattended=order.unattended) if checklist and apply else {}
        due = {*underway, *(key for key, _ in asked)}
        tried = [each for each in assessments if each.change.keys[0] in due]
        untried = [each for each in queued if each not in tried]
        settled = [each for each in untried if not each.is_open]
        outcomes = self.backporter.run([*self.tracer.annotated(tried), *settled], replace(order, asked=asked), effort)
        outcomes = self.records.tell_sources(outcomes)
        if not checklist:
            return Tracked([], outcomes, None, assessments)

        if outcomes:
            checklist.read_labels()
        consulted = (self.backporter.consult(each, order, effort) for each in untried if each.is_open)
        rows = self._update(checklist, [*map(_untried, assessments), *filter(_is_already_open, consulted), *outcomes])
        return Tracked(rows, [each for each in outcomes if not _is_already_open(each)], checklist, assessments)

    def _watched(self, items: Sequence[Item], branch: str, issue: Issue | None, order: Order) -> list[Key]:
        """An item is `merged` once git has found it. An unattended run looks again only if something was reverted."""
        unmerged = [item for item in items if item.state != "merged"]
        has_merged = len(unmerged) < len(items)
        doubts_merged = issue and has_merged and (not order.unattended or self._has_reverts(branch, issue))
        return [item.source for item in (items if doubts_merged else unmerged)]

    def _assess(self, branch: str, keys: Sequence[Key]) -> list[Assessment]:
        self.ahead.to_pick(filter(None, (key.number for key in keys)))
        return self.assessor.assess(branch, self.sources.of_keys(keys), [branch])

    def _has(self, branch: str, key: Key) -> bool:
        found = self.assessor.assess(branch, self.sources.of_keys([key]), [branch])
        return not any(each.is_open for each in found)

    def _update(self, checklist: Checklist, found: Sequence[Outcome]) -> list[TrackedItem]:
        self.publisher.post(lambda writer: checklist.update(writer, found, were_asked=False))
        branch, issue, upstream = checklist.branch, checklist.issue.number, self.places.upstream
        return [
            TrackedItem(item.source.reference(upstream), branch, item.state, item.backport, issue)
            for item in checklist.items(found, were_asked=False)
        ]

    def _read_items(self, checklist: Checklist) -> list[Item]:
        checklist.read_chains()
        checklist.read_labels()
        return checklist.items()

    def _has_reverts(self, branch: str, issue: Issue) -> bool:
        recent = self.repository.history.range(self.branches.tip(branch).id).since(int(issue.created_at.timestamp()))
        return not recent.mentioning("revert", ignore_case=True).is_empty()

    def _asked(
        self, checklist: Checklist, queued: Sequence[Assessment], *, unattended: bool
    ) -> dict[tuple[Key, str], datetime]:
        """The queued items that someone with write access put there, by a line or by a label."""
        branch, found = checklist.branch, {}
        for change in (assessment.change for assessment in queued if assessment.is_open):
            key = change.keys[0]
            word = checklist.listing.last_word(key)
            if word and (not unattended or self.requests.is_listed_in_time(branch, word.at, change)):
                found[key, branch] = word.at
            elif change.pull and (at := self.requests.verified(change.pull).get(branch)):
                found[key, branch] = at
        return found


def _partly_merged(assessments: Sequence[Assessment]) -> set[Key]:
    return {each.change.keys[0] for each in assessments if each.partial}


def _untried(assessment: Assessment) -> Outcome:
    return Outcome(assessment).overruled(_UNTRIED) if assessment.is_open else Outcome(assessment)


def _is_already_open(outcome: Outcome) -> bool:
    return outcome.verdict.reason is Reason.ALREADY_OPEN
