"""Finds which of a run's changes need each other, so that they share a pull request."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from backportbot import limits
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.stages import Assessment, Outcome, Proposal
from backportbot.changes.branches import Branches
from backportbot.engine.pick.apply import Picker, Step
from backportbot.engine.resolve.series import Series
from backportbot.engine.resolve.strategy import USUAL, Purpose, Strategy
from backportbot.errors import BackportbotError
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import FileState, Reason, Status, Verdict

NeededChanges = Mapping[Assessment, Sequence[Assessment]]
_EFFORT = (Status.CLEAN, Status.RESOLVED, Status.SUGGESTED, Status.CONFLICT)
_TRIAL = Strategy(Purpose.TRIAL)


class Plan(NamedTuple):
    groups: list[list[Assessment]]  # a pull request each, in merge order
    needs: NeededChanges
    held: list[Outcome]  # they need a change that conflicts


class _Fit(NamedTuple):
    """How well a change applies. Less is better."""

    effort: int
    conflicted_files: int


class Companions:
    def __init__(self, repository: Repository, branches: Branches, picker: Picker, proposer: Proposer) -> None:
        self._repository = repository
        self._branches, self._picker, self._proposer = branches, picker, proposer
        # Equal series of changes lead to the very same snapshot, so what they start with is picked once.
        self._tip, self._pick = cache(repository.snapshot), cache(self._pick_anew)
        self._paths = cache(self._read_paths)

    def plan(self, changes: Sequence[Assessment], *, together: bool, may_hold: bool) -> Plan:
        """`changes` are in merge order, and each has been tried alone."""
        needs: dict[Assessment, Sequence[Assessment]] = {}
        held: dict[Assessment, Outcome] = {}
        for position, change in enumerate(changes):
            conflicted = self._without_changelogs(change.conflicts.kinds)
            related = self._sharing_files(change, changes[:position]) if conflicted else []
            try:
                earlier = _with_their_needs(related, needs, changes)
                fitting = self._applying(earlier)
                needs[change] = _with_their_needs(self._helpers(change, fitting, needs), needs, changes)
                applies = set(fitting)
                stuck = [each for each in earlier if each not in applies or each in held]
                if may_hold and stuck and (waiting := self._waiting(change, needs[change], stuck)):
                    held[change] = waiting
            except BackportbotError:
                needs[change] = ()  # picking it meets the same fault, and reports it on this row alone
        self._pick.cache_clear()
        going = [change for change in changes if change not in held]
        return Plan([going] if together and going else _groups(going, needs), needs, list(held.values()))

    def _without_changelogs(self, paths: Iterable[str]) -> list[str]:
        """Every change writes there, so a changelog says nothing of what one needs."""
        return [path for path in paths if not self._proposer.roles.is_changelog(path)]

    def _sharing_files(self, change: Assessment, earlier: Sequence[Assessment]) -> list[Assessment]:
        own = self._paths(change)
        sharing = (each for each in reversed(earlier) if not own.isdisjoint(self._paths(each)))
        return list(islice(sharing, limits.COMPANION_CANDIDATES))

    def _read_paths(self, change: Assessment) -> set[str]:
        files = (file for commit in change.commits for file in self._repository.history.files(commit))
        return set(self._without_changelogs(file.path for file in files))

    def _pick_anew(self, change: Assessment, start: Snapshot, strategy: Strategy) -> Series:
        return self._proposer.pick(change, change.commits, start, strategy=strategy)

    def _applying(self, changes: Sequence[Assessment]) -> list[Assessment]:
        """Those that need no person, picked one on top of another."""
        found, snapshot = list[Assessment](), None
        for change in changes:
            series = self._pick(change, snapshot or self._after(change.target, []), _TRIAL)
            if not series.stuck:
                found.append(change)
                snapshot = series.end
        return found

    def _helpers(self, change: Assessment, earlier: Sequence[Assessment], needs: NeededChanges) -> Sequence[Assessment]:
        """The fewest of the earlier changes on top of which it applies as well as on all of them."""
        if not earlier or (best := self._fit(change, earlier)) >= self._fit(change, []):
            return ()
        if _EFFORT[best.effort] is Status.CONFLICT:
            return ()
        coming_anyway: set[Assessment] = set()
        doubtful = (each for each in earlier[::-1] if each not in coming_anyway)
        for spare in islice(doubtful, limits.COMPANIONS_TRIED):
            fewer = [each for each in earlier if each is not spare]
            if fewer and self._fit(change, fewer) <= best:
                earlier = fewer
            else:
                coming_anyway.update(needs[spare])
        return earlier

    def _waiting(
        self, change: Assessment, helpers: Sequence[Assessment], stuck: Sequence[Assessment]
    ) -> Outcome | None:
        """Without what it needs, resolution could only drop some of its edits."""
        start = self._after(change.target, helpers)
        proposal = self._proposer.propose(change, start)
        lacking = [each for each in stuck if each in helpers]
        unsettled = (file.path for file in proposal.files if file.state in (FileState.NEEDS_LOOK, FileState.CONFLICT))
        if proposal.verdict.status in (Status.SUGGESTED, Status.CONFLICT) and self._without_changelogs(unsettled):
            proposal = self._proposer.with_prerequisites_named(proposal, start)
            needed = {each.commit for each in proposal.prerequisites}
            lacking += [each for each in stuck if any(commit.id in needed for commit in each.commits)]
            lacking += [each for each in stuck if self._builds_on(change, each)]
        if not (sources := tuple(dict.fromkeys(each.source for each in lacking))):
            return None
        verdict = Verdict(Status.CONFLICT, Reason.CONFLICT, f"It needs {', '.join(sources)}, which conflicts.")
        needed_first = proposal.prerequisites
        return Outcome(
            change, Proposal(change, change.commits, (), verdict, change.conflicts, (), (), needed_first, needs=sources)
        )

    def _builds_on(self, change: Assessment, earlier: Assessment) -> bool:
        """Whether, on the trunk, a file of it merges just after the earlier change and not just before."""
        repository = self._repository
        starts = repository.before(earlier.commits[0]), repository.snapshot(earlier.commits[-1])
        before, after = self._picker.replay_all([(change.commits, start) for start in starts])

        def trouble(steps: Sequence[Step]) -> tuple[int, int]:
            conflicted = self._without_changelogs(conflict.path for conflict in steps[-1].conflicts)
            return (-len(steps) if conflicted else -len(change.commits)), len(conflicted)

        return trouble(after) < trouble(before)

    def _fit(self, change: Assessment, earlier: Sequence[Assessment]) -> _Fit:
        start = self._after(change.target, earlier)
        fit = self._fit_of(self._pick(change, start, _TRIAL))
        is_up_to_the_guards = _EFFORT[fit.effort] is Status.RESOLVED and fit.conflicted_files
        return self._fit_of(self._pick(change, start, USUAL)) if is_up_to_the_guards else fit

    def _fit_of(self, series: Series) -> _Fit:
        met = [conflict for conflict in series.met if self._without_changelogs([conflict.path])]
        doubts = [doubt for doubt in series.doubts if met and self._without_changelogs([doubt.path])]
        return _Fit(_EFFORT.index(series._replace(met=met, doubts=doubts).status), len(met))

    def _after(self, target: str, changes: Iterable[Assessment]) -> Snapshot:
        snapshot = self._tip(self._branches.tip(target))
        for change in changes:
            series = self._pick(change, snapshot, _TRIAL)
            snapshot = snapshot if series.stuck else series.end
        return snapshot


def _with_their_needs(
    some: Sequence[Assessment], needs: NeededChanges, order: Sequence[Assessment]
) -> list[Assessment]:
    wanted = {*some, *(needed for each in some for needed in needs[each])}
    return [each for each in order if each in wanted] if wanted else []


def _groups(changes: Sequence[Assessment], needs: NeededChanges) -> list[list[Assessment]]:
    group_of: dict[Assessment, set[Assessment]] = {}
    for change in changes:
        group = {change}
        for needed in needs[change]:
            if needed not in group:
                group |= group_of.get(needed, set())
        group_of |= dict.fromkeys(group, group)
    in_order: dict[int, list[Assessment]] = {}
    for change in changes:
        in_order.setdefault(id(group_of[change]), []).append(change)
    return list(in_order.values())
