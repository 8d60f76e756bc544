"""Picks a change's commits one after another, resolving what can be resolved on the way."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from backportbot.config import ConflictSettings
from backportbot.engine.checks import guards
from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.checks.rules import Rule
from backportbot.engine.pick.apply import Picker, Step
from backportbot.engine.pick.remembered import Made, RememberedSteps
from backportbot.engine.resolve.resolution import Resolution, vouch
from backportbot.engine.resolve.reuse import Precedent, Reused, reuses
from backportbot.engine.resolve.strategy import USUAL, Purpose, Strategy
from backportbot.engine.source.roles import FileRoles
from backportbot.git.snapshot import Snapshot
from backportbot.model import Adaptation, Commit, Conflict, ConflictKind, Status

_ABOUT_NAMES = (ConflictKind.MISSING, ConflictKind.RENAMED)
_OMITTING = (Rule.FILE_ABSENT, Rule.PART_ABSENT, Rule.ALREADY_THERE, Rule.GENERATED)
_OVERWRITING = (Rule.OVERRIDDEN, Rule.DELETED)


class Aids(NamedTuple):
    """What resolution may draw on. Each is asked for only when git conflicts."""

    fork: Callable[[], Snapshot]
    siblings: Callable[[Commit], Iterable[tuple[str, Commit]]]  # a commit's backports on other branches
    outside: Callable[[Resolution], Resolution | None] | None = None  # the resolver command
    precedents: Callable[[Commit], Iterable[Precedent]] = lambda _: ()  # those that are not on a release branch


class Series(NamedTuple):
    steps: list[Step]  # those that applied
    end: Snapshot
    adaptations: list[Adaptation]
    doubts: list[Doubt]
    met: list[Conflict]  # what git alone could not merge
    stuck: Resolution | None  # the commit that needs a person

    @property
    def status(self) -> Status:
        if self.stuck:
            return Status.CONFLICT
        return Status.SUGGESTED if self.doubts else Status.RESOLVED if self.met or self.adaptations else Status.CLEAN


class _Offer(NamedTuple):
    """A resolution that draws on another backport."""

    resolution: Resolution
    is_trusted: bool = True
    is_own: bool = False

    def beats(self, by_rules: Resolution) -> bool:
        """For one that is in doubt or incomplete."""
        step = self.resolution.step
        if step.conflicts or by_rules.step.conflicts:
            return bool(by_rules.step.conflicts)
        # What may be a copy of the rules' own guess says less than their doubts do.
        return bool(by_rules.doubts) and (self.is_trusted or step.edits != by_rules.step.edits)


def pick_series(
    picker: Picker,
    settings: ConflictSettings,
    aids: Aids,
    commits: Sequence[Commit],
    start: Snapshot,
    strategy: Strategy = USUAL,
) -> Series:
    """Stops at the first conflict that is left, unless the strategy keeps markers."""
    strategy = strategy.within(settings)
    if len(commits) > 1 and strategy.is_forecast:
        # Later commits build on the fix-ups, and the guards matter only if no rule leaves a doubt.
        tried = pick_series(picker, settings, aids, commits, start, replace(strategy, purpose=Purpose.TRIAL))
        if tried.status is not Status.RESOLVED:
            return tried
        strategy = strategy.with_every_guard()
    picking = _Picking(picker, FileRoles(settings), aids, strategy)
    series = Series([], start, [], [], [], None)
    unguarded = []
    for commit in commits:
        step = picking.apply(commit, series.end)
        if step.conflicts:
            series.met.extend(step.conflicts)
            resolution = picking.resolve(step)
            series.adaptations.extend(resolution.adaptations)
            series.doubts.extend(resolution.doubts)
            step = resolution.step
            if step.conflicts:
                series = series._replace(stuck=series.stuck or resolution)
                if not strategy.keeps_markers:
                    return series
                step = resolution.with_markers
            if strategy.purpose is not Purpose.BY_HAND:  # a person may yet put it back
                step = picking.with_losses(step, resolution.adaptations)
        else:
            unguarded.append(step)
        series.steps.append(step)
        series = series._replace(end=step.after)
    # `resolved` speaks for the commits that git merged too.
    if series.met and not series.stuck and strategy.purpose is not Purpose.TRIAL:
        series.doubts.extend(doubt for step in unguarded for doubt in guards.name_warnings(picker.repository, step))
    return series


class _Picking:
    def __init__(self, picker: Picker, roles: FileRoles, aids: Aids, strategy: Strategy) -> None:
        self._picker, self._repository = picker, picker.repository
        self._remembered = RememberedSteps(picker.repository)
        self._roles, self._aids, self._strategy = roles, aids, strategy

    def apply(self, commit: Commit, before: Snapshot) -> Step:
        return self._remembered.made("step", (), commit, before, lambda: (self._picker.apply(commit, before), {}, ()))[
            0
        ]

    def resolve(self, step: Step) -> Resolution:
        """Tries other backports, the rules, the project's resolver and the last resorts, in that order."""
        is_manual = self._is_manual(conflict.path for conflict in step.conflicts)
        offers = []
        # A person's adaptation to a neighbouring branch beats any rule, unless a guard doubts it.
        for offer in () if is_manual else self._from_other_backports(step):
            if offer.is_own or not (offer.resolution.doubts or offer.resolution.step.conflicts):
                return offer.resolution
            offers.append(offer)
        if self._strategy.is_forecast and not (offers or is_manual or self._aids.outside):
            # A last resort is used only where the other rules fail, so one try gives the status.
            at_once = self._by_rules(step, self._strategy)
            if not at_once.step.guesses:
                return at_once
        strategy = self._strategy.with_every_guard() if offers else self._strategy
        by_rules = self._by_rules(step, strategy.without_last_resorts())
        best = min(offers, key=lambda offer: len(offer.resolution.step.conflicts), default=None)
        resolution = best.resolution if best and best.beats(by_rules) else by_rules
        if not resolution.step.conflicts or is_manual:
            return resolution
        if self._aids.outside and (solved := self._aids.outside(resolution)):
            return solved
        holds_a_persons_work = resolution is not by_rules  # which a last resort would drop
        if holds_a_persons_work or not self._strategy.has_last_resorts:
            return resolution
        bolder = self._by_rules(step, self._strategy)
        return resolution if bolder.step.conflicts else bolder

    def with_losses(self, step: Step, adaptations: Sequence[Adaptation]) -> Step:
        """With the code that the rules gave up, for its commit message to name."""

        def paths(rules: Sequence[Rule]) -> tuple[str, ...]:
            codes = {rule.code for rule in rules}
            found = {each.path for each in adaptations if each.rule in codes}
            return tuple(sorted(path for path in found if not self._roles.is_optional(path)))

        return step._replace(omitted=paths(_OMITTING), overwritten=paths(_OVERWRITING))

    def _from_other_backports(self, step: Step) -> Iterator[_Offer]:
        """Lazily, so that the first that needs no look spares the search for the rest."""
        if not self._strategy.rules:
            return
        precedents = iter(self._aids.precedents(step.commit))
        first = list(islice(precedents, 1))
        yield from self._from_precedents(step, (each for each in first if each.is_own))
        yield from self._from_siblings(step)
        yield from self._from_precedents(step, chain((each for each in first if not each.is_own), precedents))
        siblings = self._aids.siblings(step.commit)
        yield from self._from_precedents(step, (Precedent(made, f"{made.short} on {on}") for on, made in siblings))

    def _from_precedents(self, step: Step, precedents: Iterable[Precedent]) -> Iterator[_Offer]:
        for precedent in precedents:
            if not self._strategy.allows(precedent.rule):
                continue
            for reused in reuses(self._picker, step, precedent):
                if resolution := self._following(reused, precedent):
                    yield _Offer(resolution, precedent.is_trusted, precedent.is_own)

    def _following(self, reused: Reused, precedent: Precedent) -> Resolution | None:
        """The precedent settles the conflicts that it shares, and the rules get the rest."""
        made = Resolution(reused.step, [], [], {})
        if reused.step.conflicts:
            made = self._resolved(reused.step, self._strategy.without_last_resorts().with_every_guard())
        # Another branch's patch that does not plainly fit was made for another conflict.
        is_strained = made.step.conflicts or any(doubt.kind is DoubtKind.RULE for doubt in made.doubts)
        if reused.is_rebased and is_strained and not precedent.is_own:
            return None
        rule, see = precedent.rule, f"See {precedent.place}."
        if made.step.conflicts:
            taken = [rule.applied_to(path, see) for path in reused.paths]
            made = made._replace(adaptations=[*taken, *made.adaptations])
        elif made.step.edits:
            guarded = vouch(self._repository, made.step, rule, reused.paths, see, made.adaptations)
            distinct = {doubt.text: doubt for doubt in made.doubts + guarded.doubts}
            made = guarded._replace(doubts=list(distinct.values()))
        else:
            return None
        said = dict.fromkeys(reused.lost, f"The earlier resolution has a further edit here, which does not fit. {see}")
        if not precedent.is_trusted:
            said = dict.fromkeys(reused.paths, f"This repeats an earlier resolution; check it. {see}") | said
        doubts = [Doubt(DoubtKind.RULE, path, text) for path, text in said.items()]
        return made._replace(doubts=made.doubts + doubts)

    def _from_siblings(self, step: Step) -> Iterator[_Offer]:
        if not self._strategy.allows(Rule.SIBLING):
            return
        for branch, sibling in self._aids.siblings(step.commit):
            borrowed = self._picker.apply(sibling, step.before)
            if borrowed.edits and not borrowed.conflicts:
                proposal = step._replace(edits=borrowed.edits, conflicts=())
                paths = {conflict.path for conflict in step.conflicts} | step.after.differences(proposal.after).keys()
                detail = f"See {sibling.short} on {branch}."
                yield _Offer(vouch(self._repository, proposal, Rule.SIBLING, sorted(paths), detail))

    def _by_rules(self, step: Step, strategy: Strategy) -> Resolution:
        """`step` is as git alone makes it."""

        def make() -> Made[tuple[list[Adaptation], list[Doubt]]]:
            made = self._with_likely_names(step, strategy)
            return made.step, made.marked, (made.adaptations, made.doubts)

        how = strategy.purpose.name, sorted(rule.name for rule in strategy.rules), self._aids.fork().tree
        resolved, marked, findings = self._remembered.made("resolution", how, step.commit, step.before, make)
        return Resolution(resolved, *findings, dict(marked))

    def _with_likely_names(self, step: Step, strategy: Strategy) -> Resolution:
        """A guess at a name is taken only when the rest then resolves. Otherwise a person sees the conflict itself."""
        in_doubt = [conflict.path for conflict in step.conflicts if conflict.kind in _ABOUT_NAMES]
        if not in_doubt or not strategy.allows(Rule.LIKELY_NAME):
            return self._resolved(step, strategy)
        guessed = self._picker.apply_guessing(step.commit, step.before)
        if guessed.guesses and not self._is_manual([*dict(guessed.guesses), *in_doubt]):
            resolution = self._resolved(guessed, strategy)
            if resolution.step.edits and not resolution.step.conflicts:
                return resolution
        resolution = self._resolved(step, strategy)
        doubts = [Doubt(DoubtKind.RULE, path, doubt) for path, doubt in guessed.guesses]
        return resolution._replace(doubts=resolution.doubts + doubts)

    def _resolved(self, step: Step, strategy: Strategy) -> Resolution:
        from backportbot.engine.resolve import resolver  # a clean pick never loads the rules

        return resolver.resolve(self._picker, self._roles, strategy, step, self._aids.fork())

    def _is_manual(self, paths: Iterable[str]) -> bool:
        return any(map(self._roles.is_manual, paths))
