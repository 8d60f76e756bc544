"""The status that `pick` would give, for rows that show git's verdict."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backportbot import limits, notices
from backportbot.backport.existing import consult
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.stages import Assessment, Order, Outcome
from backportbot.changes.branches import Branches
from backportbot.engine.pick.remembered import tags_of
from backportbot.engine.resolve.reuse import Precedent
from backportbot.engine.resolve.series import Aids, pick_series
from backportbot.engine.resolve.strategy import Purpose, Strategy
from backportbot.errors import BackportbotError
from backportbot.git.repository import Repository
from backportbot.git.workers import spread
from backportbot.model import Commit, Status
from backportbot.model.verdicts import unproved


class _Elsewhere(NamedTuple):
    """A commit's other backports. They are all that a forecast reads of other branches and of the forge."""

    siblings: tuple[tuple[str, Commit], ...] = ()
    precedents: tuple[Precedent, ...] = ()

    @property
    def key(self) -> object:
        """A precedent may be a scratch commit, whose id differs from run to run."""
        precedents = [(p.commit.tree, p.commit.parents, p.is_trusted, p.is_own) for p in self.precedents]
        return [commit.id for _, commit in self.siblings], precedents


class _Forecast(NamedTuple):
    status: Status
    unaided: tuple[str, ...]  # the commits that conflicted, and whose other backports were not looked for


_Aided = dict[Assessment, dict[str, _Elsewhere]]  # by the ids of their commits


class Outlooks(Struct, frozen=True):
    repository: Repository
    branches: Branches
    proposer: Proposer
    backports: Callable[[str], ExistingBackports]  # of a branch

    def fill(self, outcomes: Sequence[Outcome], best_first: Iterable[Outcome]) -> list[Outcome]:
        """Resolution is costly, so only the rows that matter most are tried."""
        unknown = [outcome for outcome in best_first if not outcome.is_final]
        wanted = {*unknown[: limits.OUTLOOKS], *(each for each in unknown if each.verdict.status is Status.CLEAN)}
        found: dict[Assessment, Status] = {}
        aided: _Aided = {}
        for outcome in filter(wanted.__contains__, outcomes):
            each = outcome.assessment
            try:
                if status := self._of_earlier_backport(each) or self._of_preparation(each) or _evident(outcome):
                    found[each] = status
                else:
                    aided[each] = self._elsewhere(each, [each.commits[0].id] if len(each.commits) == 1 else [])
            except BackportbotError as error:
                _warn(error)
        found |= self._of_picking(aided)
        return [replace(o, outlook=found[o.assessment]) if o.assessment in found else o for o in outcomes]

    def _of_earlier_backport(self, assessment: Assessment) -> Status | None:
        backports = self.backports(assessment.target)
        delivery = consult.consult(backports, assessment, Order()).delivery
        if delivery.verdict:
            return delivery.verdict.status
        marker = backports.recogniser.marker(delivery.pull) if delivery.pull else None
        return unproved(marker.status) if marker else None

    def _of_preparation(self, assessment: Assessment) -> Status | None:
        proposer = self.proposer
        if not proposer.prepared.has_any(assessment.target):
            return None
        series = proposer.as_prepared(assessment.target, assessment.commits, proposer.start(assessment), Strategy())
        return series.status if series else None

    def _of_picking(self, aided: _Aided) -> dict[Assessment, Status]:
        """Only picking tells which commits of a series conflict. If one has another backport, it is picked again."""
        found = {}
        while aided:
            again: _Aided = {}
            for each, forecast in self._forecasts(aided).items():
                try:
                    more = self._elsewhere(each, forecast.unaided)
                except BackportbotError as error:
                    _warn(error)
                    continue
                if any(map(any, more.values())):
                    again[each] = aided[each] | more
                else:
                    found[each] = forecast.status
            aided = again
        return found

    def _elsewhere(self, assessment: Assessment, ids: Sequence[str]) -> dict[str, _Elsewhere]:
        precedents = self.proposer.precedents
        return {
            commit.id: _Elsewhere(
                tuple(precedents.siblings(assessment, commit)),
                tuple(precedents.of(assessment, commit, for_a_person=False)),
            )
            for commit in assessment.commits
            if commit.id in ids
        }

    def _forecasts(self, aided: _Aided) -> dict[Assessment, _Forecast]:
        tips = {each: self.branches.tip(each.target) for each in aided}
        tags = tags_of(self.repository)
        keys = {
            each: (tips[each].id, tags, [(c.id, known[c.id].key if c.id in known else None) for c in each.commits])
            for each, known in aided.items()
        }

        def work(unknown: list[Assessment]) -> list[_Forecast | None]:
            notices.progress(f"Trying to resolve conflicts ({len(unknown)})")
            return spread(self.repository, lambda a: self._forecast(a, tips[a], aided[a]), unknown)

        forecasts = self.repository.cache.remember_each("outlook", keys, work)
        return {each: forecast for each, forecast in forecasts.items() if forecast}

    def _forecast(self, assessment: Assessment, tip: Commit, known: Mapping[str, _Elsewhere]) -> _Forecast | None:
        """It follows from its arguments alone, so it can be kept, and worked out by another process."""
        repository, commits, unaided = self.repository, assessment.commits, list[str]()

        def elsewhere(commit: Commit) -> _Elsewhere:
            if commit.id not in known:
                unaided.append(commit.id)
            return known.get(commit.id, _Elsewhere())

        fork = cache(lambda: repository.snapshot(repository.history.range(commits[-1].id, without=[tip.id]).fork()))
        aids = Aids(fork, lambda c: elsewhere(c).siblings, precedents=lambda c: elsewhere(c).precedents)
        picker, settings = self.proposer.picker, self.proposer.settings
        try:
            series = pick_series(picker, settings, aids, commits, repository.snapshot(tip), Strategy(Purpose.FORECAST))
        except BackportbotError as error:
            _warn(error)
            return None
        does_something = series.stuck or any(step.edits for step in series.steps)
        return _Forecast(series.status if does_something else Status.SKIPPED, tuple(unaided))


def _evident(outcome: Outcome) -> Status | None:
    """Its own status, where resolution has been tried or has nothing to work on."""
    is_evident = outcome.proposal or outcome.verdict.status is Status.CLEAN or outcome.assessment.is_out_of_reach
    return outcome.verdict.status if is_evident else None


def _warn(error: BackportbotError) -> None:
    notices.warn(f"Some outlooks are unknown. {error}")
