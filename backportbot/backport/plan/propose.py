"""Picks a change with resolution, and finds what it needs first."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from msgspec.structs import replace

from backportbot import limits, notices
from backportbot.backport.external.resolver_prompt import Briefs
from backportbot.backport.plan.earlier_resolutions import Precedents
from backportbot.backport.plan.prepared import Match, PreparedPicks
from backportbot.backport.plan.prerequisites import PrerequisiteFinder
from backportbot.backport.stages import KINDS, Assessment, Conflicts, Proposal
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.engine.checks import guards
from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.checks.file_verdicts import RENAMED, FileReview
from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff.patches import Patches
from backportbot.engine.pick.apply import Picker
from backportbot.engine.resolve.resolution import Resolution
from backportbot.engine.resolve.series import Aids, Series, pick_series
from backportbot.engine.resolve.strategy import USUAL, Purpose, Strategy
from backportbot.engine.source.roles import FileRoles
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Adaptation, Commit, Reason, Status, Verdict

Outside = Callable[[Resolution], Resolution | None]
_CARRYING = Strategy(Purpose.BY_HAND, keeps_markers=True)
_MOST_PARTS = 20  # changes that one prepared fix may have been split into


class Proposer:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        branches: Branches,
        precedents: Precedents,
        prepared: PreparedPicks,
        picker: Picker,
        patches: Patches,
        config: Config,
        source: Forge,
    ) -> None:
        self._places, self.prepared = places, prepared
        self._branches, self._repository, self.precedents = branches, repository, precedents
        self.picker, self._patches, self.settings = picker, patches, config.conflicts
        self.roles = FileRoles(config.conflicts)
        self._needs = PrerequisiteFinder(repository, branches, picker, patches, config, source)
        self._fork = cache(self._find_fork)

    def propose(
        self,
        assessment: Assessment,
        start: Snapshot,
        outside: Outside | None = None,
        *,
        with_prerequisites: bool = False,
    ) -> Proposal:
        """Where the config asks for drafts, the steps go on past a conflict, with its markers."""
        taken = self._needs.to_take_along(assessment, start) if with_prerequisites else []
        commits = (*taken, *assessment.commits)
        series = self.pick(assessment, commits, start, outside, Strategy(keeps_markers=self.settings.draft))
        proposal = self.of_series(assessment, commits, series)
        return replace(proposal, prerequisites=self._needs.describe(assessment, taken)) if taken else proposal

    def pick(
        self,
        assessment: Assessment,
        commits: Sequence[Commit],
        start: Snapshot,
        outside: Outside | None = None,
        strategy: Strategy = USUAL,
    ) -> Series:
        is_whole = tuple(commits) == assessment.commits
        may_be_prepared = is_whole and strategy.rules and strategy.purpose is not Purpose.REPLAY
        prepared = self.as_prepared(assessment.target, commits, start, strategy) if may_be_prepared else None
        if not prepared:
            return self._pick_afresh(assessment, commits, start, outside, strategy)
        match = self.prepared.match(assessment.target, tuple(commits))
        if match and match.by_hand:
            return prepared
        # Where the rules come to the same tree again, their notes and doubts say more.
        afresh = self._pick_afresh(assessment, commits, start, None, strategy)
        return prepared if afresh.end.differences(prepared.end) else afresh

    def as_prepared(self, target: str, commits: Sequence[Commit], start: Snapshot, strategy: Strategy) -> Series | None:
        """From the local backport that was made of these commits before they landed."""
        match = self.prepared.match(target, tuple(commits))
        if not match:
            return None
        tip = self._branches.tip(target)
        if not match.is_sure and strategy.purpose is not Purpose.BY_HAND:
            notices.warn(f"{match.branches} may have been prepared for this fix. `backportbot resolve` starts from it.")
            return None
        self.prepared.tell(match, target, tip)
        if match.amendment and not match.by_hand:
            return None  # there is no one's work to keep
        aids = Aids(partial(self._fork, commits[-1].id, tip.id), lambda _: ())

        def merge(work: Commit, onto: Snapshot) -> Series:
            return pick_series(self.picker, self.settings, aids, [work], onto, _CARRYING)

        series = self.prepared.series(match, commits, start, merge)
        return series if series.stuck is None else _when_stuck(series, match, strategy)

    def for_several(self, assessments: Sequence[Assessment], start: Snapshot) -> list[Proposal]:
        """For the first few changes, where one prepared fix has landed as all of them."""
        target = assessments[0].target
        if not self.prepared.has_any(target):
            return []
        for count in range(1, min(len(assessments), _MOST_PARTS) + 1):
            commits = tuple(commit for each in assessments[:count] for commit in each.commits)
            if (match := self.prepared.match(target, commits)) and not match.amendment:
                series = self.as_prepared(target, commits, start, USUAL) if count > 1 else None
                if not series or series.stuck:
                    return []
                shares = ([step for step in series.steps if step.commit in each.commits] for each in assessments)
                return [
                    self.of_series(each, each.commits, series._replace(steps=steps))
                    for each, steps in zip(assessments[:count], shares, strict=False)
                ]
        return []

    def _pick_afresh(
        self,
        assessment: Assessment,
        commits: Sequence[Commit],
        start: Snapshot,
        outside: Outside | None,
        strategy: Strategy,
    ) -> Series:
        fork = partial(self._fork, commits[-1].id, self._branches.tip(assessment.target).id)
        aids = Aids(fork, partial(self.precedents.siblings, assessment), outside)
        if strategy.purpose is not Purpose.REPLAY:
            for_a_person = strategy.purpose is Purpose.BY_HAND
            aids = aids._replace(precedents=partial(self.precedents.of, assessment, for_a_person=for_a_person))
        return pick_series(self.picker, self.settings, aids, commits, start, strategy)

    def _find_fork(self, commit: str, tip: str) -> Snapshot:
        lacking = self._repository.history.range(commit, without=[tip])
        return self._repository.snapshot(self._repository.cache.remember("fork", (commit, tip), lacking.fork))

    def start(self, assessment: Assessment) -> Snapshot:
        return self._repository.snapshot(self._branches.tip(assessment.target))

    def of_series(self, assessment: Assessment, commits: Sequence[Commit], series: Series) -> Proposal:
        moves = {(f.source_path, f.path) for step in series.steps for f in step.files if f.path != f.source_path}
        renamed = [Adaptation(new, RENAMED, f"On the trunk this file is {old}.") for old, new in sorted(moves)]
        conflicts = Conflicts.of(series.stuck.step.conflicts if series.stuck else series.met)
        adaptations = (*renamed, *series.adaptations)
        proposal = Proposal(assessment, tuple(commits), series.steps, Verdict(Status.CLEAN), conflicts, adaptations, ())
        if series.stuck:
            left = {path: f"{KINDS[kind].capitalize()}." for path, kind in conflicts.kinds.items()}
            is_kept = series.stuck.step.commit in (step.commit for step in series.steps)  # with its markers
            steps = series.steps if is_kept else [*series.steps, series.stuck.step]
            files = FileReview(steps, adaptations, series.doubts, left).verdicts(self._repository, self.roles)
            return replace(proposal, verdict=conflicts.verdict, files=files)
        if not (series.met or series.adaptations):
            warnings = (guards.name_warnings(self._repository, step, limits.FITTED_FILES) for step in series.steps)
            return self._doubting(proposal, [doubt for doubts in warnings for doubt in doubts])
        rules = ", ".join(dict.fromkeys(adaptation.rule for adaptation in series.adaptations))
        resolved = Verdict(Status.RESOLVED, Reason.RULES, f"Resolved by these rules: {rules}.")
        if rules == Rule.PREPARED.code:
            resolved = resolved._replace(text=Rule.PREPARED.note)
        return replace(self._doubting(proposal, series.doubts), verdict=_for_review(series.doubts) or resolved)

    def reviewed(self, proposal: Proposal) -> Proposal:
        """A person's work, with what the guards say of it. What they chose to leave out is only a warning."""
        reviews = (
            guards.review(self._repository, guards.ProposedStep(s, proposal.adaptations)) for s in proposal.steps
        )
        doubts = [
            doubt for review in reviews for doubt in review if doubt.is_fault or doubt.kind is DoubtKind.UNCHECKED
        ]
        faults = [doubt for doubt in doubts if doubt.kind is not DoubtKind.OMISSION]
        doubted = _for_review(faults) if proposal.verdict.status is Status.RESOLVED else None
        return replace(self._doubting(proposal, doubts), verdict=doubted or proposal.verdict)

    def repaired(self, proposal: Proposal, repair: Callable[[Resolution], Resolution | None]) -> Proposal | None:
        """With its last commit as the resolver mends it."""
        *earlier, last = proposal.steps
        own = {*last.edits, *(file.path for file in last.files)}
        doubts = [doubt for doubt in proposal.doubts if doubt.path in own]
        if not (made := repair(Resolution(last, list(proposal.adaptations), doubts, {}))):
            return None
        doubts = made.doubts + [doubt for doubt in proposal.doubts if doubt.path not in own]
        mended = replace(proposal, steps=[*earlier, made.step], adaptations=tuple(made.adaptations), warnings=())
        offered = proposal.prerequisites if proposal.takes_prerequisites else ()
        mended = self._doubting(replace(mended, prerequisites=offered), doubts)
        return replace(mended, verdict=_for_review(doubts) or proposal.verdict)

    def with_prerequisites_named(self, proposal: Proposal, start: Snapshot) -> Proposal:
        """Those that let git apply it come before those that only bring a name."""
        assessment, verdict = proposal.assessment, proposal.verdict
        if proposal.takes_prerequisites:
            return proposal
        needed = self._needs.describe(assessment, self._needs.to_apply(assessment, start) or [])
        if verdict.status is Status.CONFLICT:
            names = ", ".join(each.key.reference(self._places.upstream) for each in needed)
            found = f"It applies after {names}." if needed else "No small set of earlier changes makes it apply."
            verdict = verdict._replace(text=f"{verdict.text} {found}")
        return replace(proposal, prerequisites=needed or proposal.prerequisites, verdict=verdict)

    def _doubting(self, proposal: Proposal, doubts: Sequence[Doubt]) -> Proposal:
        """With a verdict on each file, and the trunk commits that brought what the branch lacks."""
        assessment = proposal.assessment
        origins = {d: c for d, c in self._needs.origins(assessment, doubts).items() if c not in proposal.commits}
        offered = self._needs.describe(assessment, self._needs.in_order(assessment, origins.values()))
        traced = [
            d._replace(finding=f"{d.finding} It came with {origins[d].short}.") if d.need and d in origins else d
            for d in doubts
        ]
        return replace(
            proposal,
            doubts=traced,
            warnings=tuple(dict.fromkeys([*proposal.warnings, *(doubt.text for doubt in traced)])),
            files=FileReview(proposal.steps, proposal.adaptations, traced, {}).verdicts(self._repository, self.roles),
            prerequisites=proposal.prerequisites or offered,
        )

    def briefs(self, target: str) -> Briefs:
        return Briefs(self._repository, self._patches, target, self._branches.tip(target))


def _when_stuck(series: Series, match: Match, strategy: Strategy) -> Series | None:
    if not match.by_hand:
        return None
    assert series.stuck
    if strategy.purpose is not Purpose.BY_HAND:
        notices.warn(f"{match.branches} no longer fits as it is. `backportbot resolve` starts from that work.")
    if not strategy.keeps_markers:
        return series
    if match.amendment:
        return None  # the markers would show lines that the published fix does not have
    marked = series.stuck.with_markers
    return series._replace(steps=[*series.steps, marked], end=marked.after)


def _for_review(doubts: Sequence[Doubt]) -> Verdict | None:
    return Verdict(Status.SUGGESTED, Reason.NEEDS_REVIEW, doubts[0].text) if doubts else None
