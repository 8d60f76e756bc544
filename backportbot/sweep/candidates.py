"""Which of the trunk's changes each release branch lacks."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import starmap
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backportbot import limits
from backportbot.backport.backporter import Backporter
from backportbot.backport.existing.lookup import BackportState
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.plan.causes import Tracer, by_commit
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.stages import Assessment, Order, Outcome, Rating
from backportbot.changes.branches import Branches
from backportbot.changes.landed import Landed
from backportbot.changes.places import Places
from backportbot.changes.requests import Requests, start_of, time_of
from backportbot.changes.revisions import Revisions
from backportbot.changes.rollups import Buried
from backportbot.changes.security_screening import Screening
from backportbot.changes.trunk_changes import arrivals_of, landing, trunk_commits
from backportbot.config import Config
from backportbot.conventions import tags
from backportbot.engine.source.roles import FileRoles
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Change, Chosen, Commit, Reason, Status
from backportbot.model.reports import Row
from backportbot.sweep.ranking.scores import Ranker
from backportbot.sweep.regressions.losses import Losses
from backportbot.sweep.regressions.lost_fixes import LostFixes
from backportbot.sweep.regressions.other_series import OtherSeries
from backportbot.sweep.selection import Chooser, Scope, Unheeded, left_out
from backportbot.sweep.unclaimed_advisories import Unclaimed, UnclaimedAdvisories
from backportbot.tracking.checklist.listing import Listing
from backportbot.tracking.checklist.upkeep import Checklist
from backportbot.tracking.issue import BranchEffort, TrackingIssues
from backportbot.tracking.records import Records

_LISTED_EARLY = 200  # commits
_VERY_MANY = 5_000  # changes


class Survey(NamedTuple):
    effort: BranchEffort
    assessments: list[Assessment]  # of every change in the range, in merge order
    checklist: Checklist | None
    unclaimed: list[Unclaimed]

    @property
    def listing(self) -> Listing | None:
        return self.checklist.listing if self.checklist else None


class Surveyor(Struct, frozen=True):
    repository: Repository
    places: Places
    revisions: Revisions
    branches: Branches
    landed: Landed
    source: Forge
    assessor: Assessor
    tracer: Tracer
    issues: TrackingIssues
    records: Records
    backporter: Backporter
    publisher: Publisher
    config: Config
    rerank: Callable[[Sequence[Assessment]], list[Assessment]]  # by a language model, where the run has one
    lost_fixes: LostFixes
    others: OtherSeries
    screening: Screening
    requests: Requests

    def survey(
        self,
        targets: Sequence[str],
        since: str | None = None,
        only: Sequence[str] = (),
        *,
        ranked: bool = True,
        unheeded: Unheeded | None = None,
    ) -> Iterator[Survey]:
        """One target at a time. Unless `ranked`, only what can hold a release is tried, and nothing is scored.

        Only a `since` that is given here leaves out older requests. Without `unheeded`, anyone's label counts.
        """
        scope, branches = Scope.of(self.config, only), self.branches
        self.repository.history.prepare_for_walks(
            branches.trunk_tip.id, [branches.tip(target).id for target in targets]
        )
        ranges = {target: self._range(target, since or self.start(target)) for target in targets}
        commits = {c.id: c for stretch in sorted(ranges.values(), key=len, reverse=True) for c in stretch}
        changes = self.landed.of_history(list(commits.values()), branches.trunk, self.source)
        buried = Buried(self.repository, branches, self.landed, self.source, self.config)
        changes = buried.among(changes, targets)
        ranker = Ranker(self.repository, branches, self.config) if ranked else None
        announced = UnclaimedAdvisories(self.repository, branches, self.screening, FileRoles(self.config.conflicts))

        def survey_of(target: str, stretch: Sequence[Commit]) -> Survey:
            ids, effort = {commit.id for commit in stretch}, self.issues.effort(target)
            issue = effort.find_issue()
            checklist = self.records.checklist(issue, effort.backports) if issue else None
            listing = checklist.listing if checklist else None
            recent = [change for change in changes if change.arrival.id in ids]
            is_bounded = not since and self.config.branch(target).since
            older = buried.before(recent, target, listing.listed if listing else ()) if is_bounded else []
            if is_bounded:
                older = [*buried.security_fixes(self.screening, [*older, *recent], target), *older]
            with self.tracer.tracing_ahead([*older, *recent]):
                found = self.assessor.look_for(target, [*older, *recent], targets)
            found += self.assessor.look_for(target, self._relands_beyond(found), targets)
            start = int(time_of(self.repository, self.revisions, since).timestamp()) if since else 0
            lost = self.lost_fixes.on(target, by_commit(found), start)
            shipped_in = {each.change.keys: each.shipped_in for each in lost}
            losses = Losses(shipped_in, self.repository, self.assessor, self.lost_fixes.upkeep, self.config)
            chooser = Chooser(self.config, scope, listing, self.places.upstream, unheeded, losses, self.requests)
            found = losses.try_shipped(found)
            chosen = self._ranked(target, found, chooser, ranker) if ranker else self._owed(found, chooser, effort)
            undone = self.assessor.look_for(target, buried.security_fixes_at_risk(self.screening, target))
            elsewhere = (
                *buried.on_release_branches(target),
                *(each.change for each in undone if each.is_open),
                *self.others.security_fixes(target, chosen),
            )
            asked = (change for change in elsewhere if change.arrival.committed >= start)
            chosen += self._beyond(target, found, [*(each.change for each in lost), *asked], chooser)
            unclaimed = announced.on(target, chosen)
            return Survey(effort, [_with_unclaimed(each, unclaimed) for each in chosen], checklist, unclaimed)

        return starmap(survey_of, ranges.items())

    def latest(self, targets: Sequence[str], since: str | None) -> list[Row]:
        """The newest commits that a survey would look at, newest first. Nothing is known of them yet."""
        history, found = self.repository.history, []
        for target in targets:
            tip, start = self.branches.tip(target), start_of(self.revisions, since or self.start(target))
            time = int(start.timestamp()) if isinstance(start, datetime) else history.commit(start).committed
            stretch = history.range(self.branches.trunk_tip.id, without=[tip.id]).first_parents().since(time)
            for change in (landing(commit) for commit in stretch.newest(_LISTED_EARLY).commits()):
                row = Row(target=target, status=Status.SKIPPED, reason=None, reason_code=Reason.NOT_CHOSEN, source="")
                source, commits = change.keys[0].reference(self.places.upstream), (change.commits[0].id,)
                found.append(replace(row, source=source, commits=commits, pull=change.number, title=change.title))
        return found

    def start(self, target: str) -> str:
        """The branch's `since` or its last release, whichever is earlier. Empty for its cut."""
        if not (since := self.config.branch(target).since):
            return ""
        since_time = time_of(self.repository, self.revisions, since)
        history, branches = self.repository.history, self.branches
        own = history.range(branches.tip(target).id, without=[branches.trunk_tip.id]).even_if_merged_back()
        commits = {commit.id: commit for commit in own.commits()}
        held = {tag: commits[tagged] for tag, tagged in branches.tags().items() if tagged in commits}
        if not (releases := tags.of_product(held, target, self.places.home)):
            return ""
        return releases[-1] if held[releases[-1]].committed < since_time.timestamp() else since

    def _relands_beyond(self, found: Sequence[Assessment]) -> list[Change]:
        """A change from before the stretch may have been reverted, and landed again, before it too."""
        known = by_commit(found)
        wanted = [each.relanded for each in found if each.relanded and each.relanded.id not in known]
        arrivals = arrivals_of(wanted, self.repository.history.range(self.branches.trunk_tip.id))
        return self.landed.of_history(arrivals, self.branches.trunk, self.source) if arrivals else []

    def _owed(self, found: Sequence[Assessment], chooser: Chooser, effort: BranchEffort) -> list[Assessment]:
        """A fix that no one asked for holds a release only by an open backport."""
        traced = chooser.by_rule(self.tracer.trace(found, by_lines=True, faults_only_of=chooser.losses.shipped_in))
        if not effort.backports.pulls.open():
            traced = [replace(each, choice=None) if each.chosen is Chosen.FIX else each for each in traced]
        unsettled = (None, Chosen.REGRESSION)
        settled = (chooser.by_rank([each])[0] if each.is_open and each.chosen in unsettled else each for each in traced)
        return self.assessor.try_alone(list(settled))

    def _ranked(self, target: str, found: Sequence[Assessment], chooser: Chooser, ranker: Ranker) -> list[Assessment]:
        untried = [each.change for each in found if not each.verdict]
        with ranker.learning_ahead(target, len(untried)), self.assessor.merging_ahead(target, untried):
            tried = self.assessor.try_alone(chooser.by_rule(self.tracer.trace(found, by_lines=True)))
        if len(untried) > _VERY_MANY:
            self._free_memory()
        candidates = [each for each in tried if each.is_open]
        ratings = dict(zip(candidates, ranker.rate(candidates), strict=True))
        chosen = chooser.by_rank(
            self.rerank([replace(each, rating=_rating(each, ratings.get(each))) for each in tried])
        )
        best = sorted(filter(_is_wanted, chosen), key=lambda each: -each.score)[: limits.SCREENFUL]
        return self.tracer.with_writers(chosen, best, limits.TRACED_IN_A_PICK)

    def _free_memory(self) -> None:
        """Making these again for the next branch costs little beside the rest of a very long survey."""
        self.repository.content.forget_merges()
        self.repository.objects.diffs.forget()
        gc.collect()

    def _beyond(
        self, target: str, surveyed: Sequence[Assessment], changes: Sequence[Change], chooser: Chooser
    ) -> list[Assessment]:
        """Those of the changes that the trunk's stretch does not hold."""
        known = {each.change.keys for each in surveyed}
        if not (others := {change.keys: change for change in changes if change.keys not in known}):
            return []
        return chooser.unranked(self.tracer.trace(self.assessor.assess(target, list(others.values())), by_lines=True))

    def consulted(self, found: Survey) -> list[Outcome]:
        """With what the forge knows of the chosen changes' backports."""
        return [self._consult(each, found.effort) if _is_wanted(each) else Outcome(each) for each in found.assessments]

    def _consult(self, assessment: Assessment, effort: BranchEffort) -> Outcome:
        change = assessment.change
        if assessment.chosen is Chosen.REQUESTED:
            state, pull, _ = effort.backports.stating(change.keys, change.born)
            # It may have been asked for again; only applying looks up when.
            if pull and state is BackportState.CLOSED:
                closed = f"Its backport {pull.thread} was closed."
                return Outcome(replace(assessment, warnings=(*assessment.warnings, closed)))
        outcome = self.backporter.consult(assessment, Order(asked={}), effort)
        if assessment.chosen is Chosen.REGRESSION and outcome.verdict.reason is Reason.DROPPED:
            return Outcome(assessment)  # users lose it all the same, until someone waives it
        return outcome

    def _range(self, target: str, since: str) -> list[Commit]:
        branches = self.branches
        start, on_trunk = start_of(self.revisions, since), self.repository.history.range(branches.trunk_tip.id)
        lacking = on_trunk.without(branches.tip(target).id)
        if isinstance(start, datetime):
            return trunk_commits(lacking.since(int(start.timestamp())))
        time = self.repository.history.commit(start).committed
        after = on_trunk.without(start).first_parents().fetched_since(time).commits()
        if not after or after[-1].parents[:1] == (start,):
            return trunk_commits(lacking.without(start).fetched_since(time))
        # A release branch's tag is not on the trunk, so only its time says where to start.
        return trunk_commits(lacking.since(time))


def lacking(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """Those that the branch should have, and does not yet."""
    chosen = (outcome for outcome in outcomes if outcome.assessment.choice)
    return [outcome for outcome in chosen if outcome.is_open or outcome.verdict.reason is Reason.ALREADY_OPEN]


def withheld(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """The regressions and security fixes that the bot is told not to pick. Only a waiver frees the release of them."""

    def is_withheld(outcome: Outcome) -> bool:
        reason = outcome.verdict.reason
        if outcome.assessment.is_vulnerable and reason in (Reason.SKIP_LABEL, Reason.DROPPED):
            return True
        return outcome.assessment.chosen is Chosen.REGRESSION and reason in (Reason.SKIP_LABEL, Reason.REVERTED)

    return list(filter(is_withheld, outcomes))


def _with_unclaimed(note: Assessment, unclaimed: Sequence[Unclaimed]) -> Assessment:
    """The note stands in a sweep for the fixes that it announces."""
    names = ", ".join(name for each in unclaimed if each.note == note.change for name in each.ids)
    if not names or note.choice:
        return note
    text = f"Its notes announce {names}, which no change names. Look for the fixes among the changes before it."
    return replace(left_out(note, Reason.NOT_CHOSEN, text), rating=Rating(1.0, (text,)))


def _rating(assessment: Assessment, by_signs: Rating | None) -> Rating:
    return by_signs or Rating(0.0, ((assessment.verdict and assessment.verdict.text) or "",))


def _is_wanted(assessment: Assessment) -> bool:
    return bool(assessment.choice) and assessment.is_open
