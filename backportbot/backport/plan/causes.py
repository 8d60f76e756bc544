"""Ties assessed changes to the rest of the trunk: what brought each fault, and what mends each change in turn."""

from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from msgspec.structs import replace

from backportbot import limits, notices
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.stages import Assessment, FollowUp
from backportbot.changes import merge_methods as trunk
from backportbot.changes.branches import Branches
from backportbot.changes.landed import described
from backportbot.changes.places import Places
from backportbot.changes.security import SecurityFixes
from backportbot.changes.trunk_changes import landings
from backportbot.config import Config
from backportbot.conventions import categories
from backportbot.dialects.dialect import UNTITLED_FIX
from backportbot.engine.causes.affected import Fault, Faults, named_causes, writers_of
from backportbot.engine.causes.edited_lines import Spots
from backportbot.engine.causes.follow_ups import FollowUps, Mentions
from backportbot.engine.pick.apply import Picker
from backportbot.engine.source.roles import FileRoles
from backportbot.errors import BackportbotError
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.git.workers import are_many_new, working_ahead
from backportbot.model import Change, Commit, Key, Reason, Status
from backportbot.model.verdicts import Security

_WORTH_TRACING_AHEAD = 50  # changes


class Tracer:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        branches: Branches,
        assessor: Assessor,
        picker: Picker,
        config: Config,
        source: Callable[[], Forge],
        security: SecurityFixes,
        *,
        details: bool,
    ) -> None:
        """Without `details`, it leaves out what bears on no verdict: the writers of lines, and others' advisories."""
        self._security, self._details = security, details
        self._repository, self._places = repository, places
        self._branches = branches
        self._assessor, self._picker, self._source = assessor, picker, source
        self._spots = Spots(picker.repository, FileRoles(config.conflicts))
        self._mends = partial(categories.says_it_mends, config.sweep)
        self._is_fix = partial(categories.reads_like_fix, config.sweep)
        self._stretches: dict[tuple[object, ...], tuple[Mentions, FollowUps]] = {}

    def assess(
        self, target: str, changes: Sequence[Change], peers: Sequence[str] = (), depth: int = limits.TRACED_IN_A_PICK
    ) -> list[Assessment]:
        with self._finding_writers_ahead(changes, depth):
            assessed = self._assessor.assess(target, changes, peers)
        return self.annotated(assessed, depth)

    def tracing_ahead(self, changes: Sequence[Change]) -> AbstractContextManager[None]:
        """Starts on the part of `trace` that is about the trunk alone, while the caller looks at a branch."""
        landed = [change for change in changes if change.landed]
        if not are_many_new(self._repository, "traced ahead", landed, _WORTH_TRACING_AHEAD):
            return nullcontext()
        mentioned, follow_ups = self._read_stretch(landed, by_lines=True)

        def trace() -> None:
            mentioned.look_back(landed)
            follow_ups.load(landed)

        return working_ahead(self._repository, trace, is_long=True)

    def annotated(self, assessments: Sequence[Assessment], depth: int = limits.TRACED_IN_A_PICK) -> list[Assessment]:
        """For changes that a person named. They are tried in any case, so a fault here is only a warning."""
        by_lines = len(assessments) <= limits.TRACED_BY_LINES
        try:
            traced = self.trace(assessments, by_lines=by_lines)
            return self.with_writers(traced, traced[: limits.SCREENFUL] if by_lines and self._details else (), depth)
        except BackportbotError as error:
            notices.warn(f"Causes and follow-ups were not looked for. {error}")
            return list(assessments)

    def trace(
        self,
        assessments: Sequence[Assessment],
        *,
        by_lines: bool,
        faults_only_of: Container[tuple[Key, ...]] | None = None,
    ) -> list[Assessment]:
        """All have one target. Without `by_lines`, only what messages say counts.

        With `faults_only_of`, lines are traced only for those and for security fixes.
        """
        landed = [each for each in assessments if each.change.landed and not _has_failed(each)]
        if not landed:
            return list(assessments)
        notices.progress(f"Tracing causes and follow-ups ({len(landed)})")
        mentioned, follow_ups = self._read_stretch([each.change for each in landed], by_lines=by_lines)
        lookout = _Lookout(self._repository, self._branches, self._assessor, self._picker, landed)
        mentioned.look_back([each.change for each in landed] if by_lines else [])
        links = {each: mentioned.links(each.change) for each in landed}
        found = {each: Fault(None, named_causes(links[each])) for each in landed}
        security = dict(zip(landed, self._security_of([each.change for each in landed]), strict=True))
        for first, second in second_tries(landed):
            security[second] = security[second].after(security[first])
        # A note has no fault that a branch could be spared.
        pending = [each for each in landed if each.is_open and not security[each].is_note]
        tip = self._branches.tip(landed[0].target)
        tracer = Faults(self._picker.moves, self._spots, tip, lookout.receipts, self._is_fix)

        def is_wanted(each: Assessment) -> bool:
            return faults_only_of is None or each.change.keys in faults_only_of or security[each].is_fix

        for is_by_lines in (True, False):
            some = [each for each in pending if is_by_lines == (by_lines and is_wanted(each))]
            changes, named = [each.change for each in some], [links[each] for each in some]
            found |= zip(some, tracer.trace(changes, named, by_lines=is_by_lines) if some else (), strict=True)
        # Someone who seems to have backported it knew better than its lines do.
        doubted = (each for each in pending if each.finding.hint and found[each].affected is False)
        found |= {each: found[each]._replace(on_branch=None) for each in doubted}
        owed = lookout.owed(follow_ups, self._places.upstream)
        return [
            _with_security(replace(each, fault=found[each], follow_ups=owed[each]), security[each])
            if each in found
            else each
            for each in assessments
        ]

    def with_writers(
        self, assessments: Sequence[Assessment], wanted: Sequence[Assessment], depth: int
    ) -> list[Assessment]:
        """Names the causes of those wanted that have none yet, from history that the branch shares too."""
        repository = self._picker.repository
        unnamed = [each for each in wanted if each.change.landed and not each.fault.causes and not _has_failed(each)]
        if not unnamed or repository.objects.fetch_missing:  # a partial clone would fetch old files, round by round
            return list(assessments)
        writers = writers_of(self._picker.moves, self._spots, [each.change for each in unnamed], depth)
        found = {each: each.fault._replace(causes=causes) for each, causes in zip(unnamed, writers, strict=True)}
        return [replace(each, fault=found[each]) if each in found else each for each in assessments]

    def _finding_writers_ahead(self, changes: Sequence[Change], depth: int) -> AbstractContextManager[None]:
        shown = [change for change in changes[: limits.SCREENFUL] if change.landed]
        is_long = len(shown) > 1 and len(changes) <= limits.TRACED_BY_LINES and depth > limits.TRACED_IN_A_PICK
        find = partial(writers_of, self._picker.moves, self._spots, shown, depth)
        return working_ahead(self._repository, find, is_long=is_long and self._details)

    def _security_of(self, changes: Sequence[Change]) -> list[Security]:
        needs_a_title = any(change.title == UNTITLED_FIX for change in changes)
        return self._security.of(changes) if self._details or needs_a_title else self._security.by_own_words(changes)

    def _read_stretch(self, changes: Sequence[Change], *, by_lines: bool) -> tuple[Mentions, FollowUps]:
        """The trunk from the oldest of the changes on. Several targets share it."""
        tip = self._branches.trunk_tip
        key = (tip.id, by_lines, *(change.history[-1].id for change in changes))
        if key not in self._stretches:
            oldest = min((change.history[-1] for change in changes), key=lambda commit: commit.committed)
            stretch = _with_known(landings(self._assessor.trunk_since(oldest), tip.id), changes)
            may_ask = any(change.pull for change in changes) and not any(change.is_private for change in changes)
            if by_lines and may_ask and (source := self._source()).is_online:
                known = {change.history[-1].id for change in changes}
                nearest = [change for change in stretch if change.history[-1].id not in known]
                stretch = _with_known(stretch, described(nearest[: limits.DESCRIBED], self._branches.trunk, source))
            mentioned = Mentions(self._repository, tip, [*stretch, *changes])
            mends = self._mends if by_lines else None
            self._stretches[key] = mentioned, FollowUps(self._picker.moves, self._spots, mentioned, stretch, mends)
        return self._stretches[key]


class _Lookout:
    """Looks on a branch for the changes that these ones lead to."""

    def __init__(
        self,
        repository: Repository,
        branches: Branches,
        assessor: Assessor,
        picker: Picker,
        assessed: Sequence[Assessment],
    ) -> None:
        self._repository = repository
        self._branches, self._assessor, self._picker = branches, assessor, picker
        self._assessed, self._target = assessed, assessed[0].target
        self._known = by_commit(assessed)

    def receipts(self, commits: Sequence[Commit]) -> Mapping[str, bool | None]:
        tip = self._branches.tip(self._target)
        outside = set(self._repository.history.range(*(c.id for c in commits), without=[tip.id]).as_fetched().ids())
        unknown = [c for c in commits if c.id in outside and c.id not in self._known and c.parents]
        self._look_for(self._changes_of(unknown))
        return {c.id: _has(self._known.get(c.id), c) if c.id in outside else True for c in commits}

    def _changes_of(self, commits: Sequence[Commit]) -> list[Change]:
        """A backport may name only the merge or the pull request that brought a commit in."""
        if not commits:
            return []
        since = self._assessor.trunk_since(min(commits, key=lambda commit: commit.committed))
        merges = (change for change in landings(since, self._branches.trunk_tip.id) if change.history[-1].is_merge)
        small = (change for change in merges if len(change.commits) <= limits.COMMITS_AROUND_A_CAUSE)
        wanted = {commit.id for commit in commits}
        holding = [change for change in small if any(commit.id in wanted for commit in change.history)]
        held = {commit.id for change in holding for commit in change.history}
        return [*holding, *trunk.of_commits(self._picker, [[commit] for commit in commits if commit.id not in held])]

    def owed(self, follow_ups: FollowUps, upstream: str) -> dict[Assessment, tuple[FollowUp, ...]]:
        """For each change: what mends it, and what mends that in turn, as far as the branch lacks them."""
        if self._branches.tip(self._target) == self._branches.trunk_tip:  # a branch that was just cut lacks nothing
            return dict.fromkeys(self._assessed, ())
        menders = follow_ups.load(each.change for each in self._assessed)
        self._look_for([change for change in menders if change.history[-1].id not in self._known])
        again = filter(None, (self._known[change.history[-1].id].relanded for change in menders))
        relands = self._changes_of(list(again))
        self._look_for([c for c in (*relands, *follow_ups.load(relands)) if c.history[-1].id not in self._known])
        return {each: self._owed_to(each.change, follow_ups, upstream) for each in self._assessed}

    def _owed_to(self, change: Change, follow_ups: FollowUps, upstream: str) -> tuple[FollowUp, ...]:
        reached: dict[int, FollowUp | None] = {}
        pending = [change]
        while pending:
            earlier = pending.pop()
            for mender, tie in follow_ups.of(earlier):
                again = self._known[mender.history[-1].id].relanded
                later = self._known[again.id].change if again and again.id in self._known else mender
                verdict = self._known[later.history[-1].id].verdict
                is_there = bool(verdict and verdict.status is Status.PRESENT)
                # One that the trunk took back is not owed, and neither is its revert.
                is_void = bool(verdict and verdict.reason in (Reason.REVERTED, Reason.EMPTY))
                if not is_void and (place := follow_ups.place(later)) not in reached:
                    names = (each.keys[0].reference(upstream) for each in (later, earlier))
                    reached[place] = None if is_there else FollowUp(later, tie, *names)
                    pending.append(later)
        return tuple(filter(None, map(reached.get, sorted(reached))))

    def _look_for(self, changes: Sequence[Change]) -> None:
        if not changes:
            return
        found = self._assessor.look_for(self._target, changes)
        for fault in filter(None, (each.verdict and each.verdict.fault for each in found)):
            raise fault
        self._known = by_commit(found) | self._known


def _with_security(assessment: Assessment, security: Security) -> Assessment:
    if security.summary and assessment.change.title == UNTITLED_FIX:
        assessment = replace(assessment, change=replace(assessment.change, title=security.summary))
    return replace(assessment, security=security)


def by_commit(assessments: Sequence[Assessment]) -> dict[str, Assessment]:
    return {commit.id: assessment for assessment in assessments for commit in assessment.change.history}


def second_tries(assessments: Sequence[Assessment]) -> list[tuple[Assessment, Assessment]]:
    """Each that the trunk reverted, with the one among them that landed it again."""
    known = by_commit(assessments)
    return [(each, known[each.relanded.id]) for each in assessments if each.relanded and each.relanded.id in known]


def _has(assessment: Assessment | None, commit: Commit) -> bool | None:
    """None where the branch has something like the commit, or a part of its change."""
    if not assessment or _has_failed(assessment):
        return None
    finding = assessment.finding
    if (assessment.verdict and assessment.verdict.status is Status.PRESENT) or commit.id in finding.parts:
        return True
    return None if finding.parts or finding.hint else False


def _has_failed(assessment: Assessment) -> bool:
    return bool(assessment.verdict and assessment.verdict.status is Status.FAILED)


def _with_known(stretch: Sequence[Change], known: Sequence[Change]) -> list[Change]:
    """Puts the changes of which more is known in place of what history alone shows of them."""
    last = {change.history[-1].id: change for change in known}
    on_trunk = [last[change.history[-1].id] for change in stretch if change.history[-1].id in last]
    covered = {commit.id for change in on_trunk for commit in change.history[:-1]}
    return [last.get(c.history[-1].id, c) for c in stretch if c.history[-1].id not in covered]
