"""Checks on a resolution. Each doubt that they raise turns `resolved` into `suggested`."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from backportbot.engine.checks.completeness import Completeness, lacking_anywhere
from backportbot.engine.checks.double_keys import double_keys
from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.checks.fit import PickFit
from backportbot.engine.checks.missing_names import missing_names
from backportbot.engine.checks.parent_files import missing_files, missing_parents, rival_migrations
from backportbot.engine.checks.placement import added_twice, misplaced_lines
from backportbot.engine.checks.rules import Rule, RuleKind, Waiver, rules_of_kind, rules_spared
from backportbot.engine.checks.stranded_code import stranded_code
from backportbot.engine.diff.conflict_hunks import ConflictHunk, marker_count
from backportbot.engine.diff.text import Lines, names_in
from backportbot.engine.pick import unsafe_merges
from backportbot.engine.pick.apply import Step
from backportbot.engine.pick.paths import Sides
from backportbot.engine.pick.picked_file import PickedFile, picked_files
from backportbot.engine.pick.remembered import key_of
from backportbot.engine.source import changelog
from backportbot.engine.source.file import is_damaged, source_file
from backportbot.engine.source.languages import has_names, language_of
from backportbot.git.blobs import NoText
from backportbot.git.repository import Repository
from backportbot.model import Adaptation

_SIGNIFICANT = 20  # characters; shorter lines repeat by nature
_FEW_LINES = 5  # past this, maintainers often adapt new lines in ways that no rule foresees
_SHOWN = 120  # characters of a line that a doubt quotes

_FileGuard = Callable[[PickedFile], Iterable[Doubt]]


class ProposedStep(NamedTuple):
    step: Step  # the fix's `files`, with the proposed `edits`
    adaptations: Collection[Adaptation]
    missing_names: dict[str, list[str]] | None = None  # where they have been searched for already

    def paths_of(self, rules: Iterable[Rule]) -> set[str]:
        codes = {rule.code for rule in rules}
        return {adaptation.path for adaptation in self.adaptations if adaptation.rule in codes}


def review(repository: Repository, proposal: ProposedStep) -> list[Doubt]:
    """Every guard's doubts, whoever made the proposal."""
    guards = _Guards(repository, proposal)
    return _distinct([*_file_by_file(guards.files, guards.of_a_file), *chain(*guards.of_the_pick)])


def first_doubt(repository: Repository, proposal: ProposedStep) -> list[Doubt]:
    """One of those that `review` has, if it has any."""
    guards = _Guards(repository, proposal)
    costliest, *cheaper = guards.of_the_pick
    of_files = (guard(file) for guard in reversed(guards.of_a_file) for file in guards.files)
    return list(islice(chain(*reversed(cheaper), chain.from_iterable(of_files), costliest), 1))


class _Guards:
    """Each list is in the order that a reader gets it, which has the cheapest last."""

    def __init__(self, repository: Repository, proposal: ProposedStep) -> None:
        self._repository, self._step, self._missing = repository, proposal.step, proposal.missing_names
        self.files = picked_files(proposal.step)
        self._adapted = {adaptation.path for adaptation in proposal.adaptations}
        # What a person wrote for this branch has had the look that the guards on size and place ask for.
        by_rules = self._adapted - proposal.paths_of([Rule.BY_HAND])
        unseen = by_rules - _only_placed(proposal)
        self.of_a_file: list[_FileGuard] = [
            self._names,
            lambda file: _damage(file) if file.path in self._adapted else (),
            lambda file: misplaced_lines(file) if file.path in by_rules else (),
            self._syntax,
            _doubles,
        ]
        self.of_the_pick: list[Iterator[Doubt]] = [
            self._stranded(),
            _between_files(repository, proposal.step, self.files),
            _misfiled(repository, proposal.step),
            _unaccounted(proposal, self.files),
            _size_doubts(file for file in self.files if file.path in unseen),
        ]

    def _syntax(self, file: PickedFile) -> Iterator[Doubt]:
        return _syntax_doubts(self._step, file, is_adapted=file.path in self._adapted)

    def _is_broken(self, file: PickedFile) -> bool:
        """There a definition reads as a use."""
        return any(doubt.kind is DoubtKind.SYNTAX for doubt in self._syntax(file))

    def _names(self, file: PickedFile) -> Iterable[Doubt]:
        return () if self._is_broken(file) else self._fit.doubts(file)

    def _stranded(self) -> Iterator[Doubt]:
        for doubt in stranded_code(self._repository, self._step, self.files):
            if not any(file.path == doubt.path and self._is_broken(file) for file in self.files):
                yield doubt

    @cached_property
    def _fit(self) -> PickFit:
        missing = missing_names(self._repository, self._step, self.files) if self._missing is None else self._missing
        return PickFit(self._repository, self._step, self.files, missing)


def name_warnings(repository: Repository, step: Step, most_fitted: int | None = None) -> list[Doubt]:
    """The guards that a clean pick meets too: it can apply, and still not suit the branch."""

    def found() -> list[Doubt]:
        files = picked_files(step)
        fit = PickFit(repository, step, files, missing_names(repository, step, files), most_fitted)
        parsed = files[:most_fitted]
        return _distinct(
            [
                *_file_by_file(parsed, [fit.doubts, _proved_damage, _doubles]),
                *_file_by_file(files[len(parsed) :], [fit.doubts]),
                *stranded_code(repository, step, parsed),
                *_between_files(repository, step, files),
            ]
        )

    key = step.commit.id, key_of(step.before), list(step.edits.items()), most_fitted
    return repository.cache.remember("name warnings", key, found)


def _file_by_file(files: Iterable[PickedFile], guards: Sequence[_FileGuard]) -> Iterator[Doubt]:
    """Few trees are kept, so a file meets every guard while its own is at hand. The doubts come guard by guard."""
    found: list[list[Doubt]] = [[] for _ in guards]
    for file in files:
        for doubts, guard in zip(found, guards, strict=True):
            doubts.extend(guard(file))
    return chain(*found)


def _distinct(doubts: Iterable[Doubt]) -> list[Doubt]:
    """Two guards may prove one thing."""
    first: dict[str, Doubt] = {}
    for doubt in doubts:
        first.setdefault(doubt.text, doubt)
    return list(first.values())


def keeps_both_sides(hunk: ConflictHunk, result: Lines) -> bool:
    """Whether the result differs from the branch by exactly the tokens by which the fix differs from its base."""

    def count(lines: Lines) -> Counter[str]:
        return Counter(re.findall(r"\w+|\S", "".join(lines)))

    return count(result + hunk.base) == count(hunk.ours + hunk.theirs)


def entangled(hunk: ConflictHunk) -> list[str]:
    """Words that the fix's new lines share with the lines that differ on the branch."""
    new = set(hunk.theirs) - set(hunk.base)
    return sorted(names_in("".join(new)) & names_in("".join(set(hunk.base) ^ set(hunk.ours))))


def continued(hunk: ConflictHunk) -> list[str]:
    """Words that the fix brings in, as the trunk did before it when it reworded a neighbouring line."""

    def gained(before: Lines, after: Lines) -> Counter[str]:
        old, new = (Counter(re.findall(r"[^\W\d]\w*", "".join(side))) for side in (before, after))
        return new - old

    by_the_trunk = gained(hunk.ours, hunk.base) if gained(hunk.base, hunk.ours) else Counter[str]()
    return sorted(gained(hunk.base, hunk.theirs) & by_the_trunk)


def _doubles(file: PickedFile) -> Iterable[Doubt]:
    return list(double_keys(file)) or added_twice(file)


def _between_files(repository: Repository, step: Step, files: Sequence[PickedFile]) -> Iterator[Doubt]:
    for guard in (missing_parents, rival_migrations, missing_files):
        yield from guard(repository, step, files)


def _misfiled(repository: Repository, step: Step) -> Iterator[Doubt]:
    for sides in step.files:
        result = step.edits.get(sides.path)
        if result and (release := unsafe_merges.shipped_release(repository, sides, result)):
            text = f"the fix's entry is filed under {release[:_SHOWN]}, which has shipped."
            yield Doubt(DoubtKind.MISFILED, sides.path, text)


def _unaccounted(proposal: ProposedStep, files: Iterable[PickedFile]) -> Iterator[Doubt]:
    """The fix's edits that the proposal lacks, and a sibling's edits that the fix lacks."""
    step, written = proposal.step, {file.path: file for file in files}
    adapted = {adaptation.path for adaptation in proposal.adaptations} - proposal.paths_of(
        rules_spared(Waiver.COMPLETENESS)
    )
    borrowed = proposal.paths_of(rules_of_kind(RuleKind.BORROWED))
    by_hand = proposal.paths_of([Rule.BY_HAND])
    for sides in step.files:
        is_dropped_by_choice = sides.path in by_hand and sides.base and not sides.ours
        if sides.path in adapted and not is_dropped_by_choice:
            yield from _unaccounted_in(step, sides, written.get(sides.path), may_add=sides.path not in borrowed)
    for path in sorted(borrowed - {sides.path for sides in step.files}):
        yield Doubt(DoubtKind.EXTRA, path, "the result edits this file, and the fix does not.")


def _unaccounted_in(step: Step, sides: Sides, file: PickedFile | None, *, may_add: bool) -> Iterator[Doubt]:
    path, base, ours, theirs, _ = sides
    result = step.after.get(path)
    if result == theirs and ours in (base, theirs):
        return
    file = file or PickedFile(path, *map(step.before.objects.blobs.text_or_empty, (base, ours, theirs, result)))
    lacks_mode = base and theirs and result and base.mode != theirs.mode != result.mode
    is_opaque = not file.theirs and theirs != base
    if lacks_mode or bool(result) != bool(theirs) or (is_opaque and result == ours != theirs):
        yield Doubt(DoubtKind.OMISSION, path, "the result leaves out the fix's change to this file.")
    elif changelog.lists_releases(path, file.ours):
        # A changelog's entries belong wherever the branch's next release is.
        for entry in lacking_anywhere(file)[:1]:
            yield Doubt(DoubtKind.OMISSION, path, f"the result lacks the fix's entry: {entry[:_SHOWN]}")
    elif result:
        completeness = Completeness(file)
        if line := next(completeness.omissions(), None):
            yield Doubt(DoubtKind.OMISSION, path, f"the result lacks the fix's edit of: {line[:_SHOWN]}")
        if not may_add and (line := next(completeness.extras(), None)):
            text = f"the result has an edit that the fix does not: {line[:_SHOWN]}"
            yield Doubt(DoubtKind.EXTRA, path, text, quote=line)


def _only_placed(proposal: ProposedStep) -> set[str]:
    """Files whose new lines needed only a place, in a language in which their names are checked."""
    placings = rules_spared(Waiver.SIZE)
    codes = {rule.code for rule in placings}
    others = {adaptation.path for adaptation in proposal.adaptations if adaptation.rule not in codes}
    return set(filter(has_names, proposal.paths_of(placings) - others))


def _size_doubts(adapted: Iterable[PickedFile]) -> Iterator[Doubt]:
    for file in adapted:
        if (count := len(file.added_rows)) > _FEW_LINES:
            text = f"{count} new lines go into code that differs on the branch; check that they suit it."
            yield Doubt(DoubtKind.SIZE, file.path, text)


def _damage(file: PickedFile) -> Iterator[Doubt]:
    path = file.path
    if marker_count(file.result) > marker_count(file.ours) + marker_count(file.theirs):
        marker = next(filter(marker_count, file.added_rows.values()), None)
        yield Doubt.about_file(DoubtKind.MARKER, path, "holds a conflict marker.", quote=marker)
    if doubled := _doubled(file):
        yield Doubt.about_file(DoubtKind.REPEAT, path, f"now repeats a line: {doubled[:_SHOWN]}", quote=doubled)


def _syntax_doubts(step: Step, file: PickedFile, *, is_adapted: bool) -> Iterator[Doubt]:
    """A file that git merged is held only to what a parser can prove against it."""
    path, language = file.path, language_of(file.path)
    has_parser = bool(language.grammar or language.validate)
    if not is_adapted and file.result in (file.ours, file.theirs):
        return
    if file.is_minified:
        kind = DoubtKind.UNCHECKED if has_parser else DoubtKind.SIZE
        if is_adapted:
            yield Doubt.about_file(kind, path, "has an edited line that is too long to check.")
    elif not has_parser:
        return
    elif not file.result and step.before.objects.blobs.text(step.edits[path]) in (NoText.TOO_LARGE, NoText.BINARY):
        yield Doubt.about_file(DoubtKind.UNCHECKED, path, "is too large, or not text, so its syntax is unchecked.")
    elif is_damaged(*file):
        yield Doubt.about_file(DoubtKind.SYNTAX, path, "no longer parses.")
    elif is_adapted and not source_file(path, file.result).is_readable_at(file.written_rows):
        said = "did not parse before either, so the syntax of its new lines is unchecked."
        yield Doubt.about_file(DoubtKind.UNCHECKED, path, said)


def _proved_damage(file: PickedFile) -> Iterator[Doubt]:
    if file.result not in (file.ours, file.theirs) and not file.is_minified and is_damaged(*file):
        yield Doubt.about_file(DoubtKind.SYNTAX, file.path, "no longer parses.")


def _doubled(file: PickedFile) -> str | None:
    base, ours, theirs, result = (Counter(map(str.strip, text.split("\n"))) for text in file[1:])
    repeated = (line for line, count in result.items() if count > max(ours[line], theirs[line], 1))
    doubled = [line for line in repeated if len(line) >= _SIGNIFICANT and ours[line] > base[line]]
    if doubled and changelog.lists_releases(file.path, file.ours):
        # Different entries may end alike, as with a credit.
        tails = changelog.continuations(file.result)
        doubled = [line for line in doubled if line not in tails]
    return next(iter(doubled), None)
