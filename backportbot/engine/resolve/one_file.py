"""Merges one conflicted text: hunk by hunk, and by its syntax where lines do not serve."""

from collections.abc import Iterator
from typing import NamedTuple

from backportbot.engine.checks import guards
from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.checks.rules import Rule, RuleKind, Waiver, rules_of_kind, rules_spared
from backportbot.engine.diff.conflict_hunks import ConflictHunk, MergeParts, hunks_in, with_markers
from backportbot.engine.diff.text import Lines
from backportbot.engine.diff.three_way import ThreeWay
from backportbot.engine.pick.picked_file import has_long_line
from backportbot.engine.resolve import by_syntax
from backportbot.engine.resolve.aligned_hunk import HunkSetting
from backportbot.engine.resolve.by_lines import SettledHunk, resolve_hunk
from backportbot.engine.resolve.moved_lines import Stray
from backportbot.engine.source.file import is_damaged, source_file

_SPARED_THE_SUM = rules_spared(Waiver.SUM)
_WORSE_THAN_SYNTAX = rules_of_kind(RuleKind.WEAK) | rules_of_kind(RuleKind.LAST_RESORT)
_NAMES_SHOWN = 5


class MergedText(NamedTuple):
    text: str  # with markers around the hunks that are left
    is_settled: bool
    hunks: list[tuple[ConflictHunk | None, SettledHunk]]  # each that is settled; None stands for the whole file
    doubts: list[Doubt]

    @property
    def rules(self) -> set[Rule]:
        return {rule for _, each in self.hunks for rule in each.rules}

    @property
    def strays(self) -> list[tuple[str, Stray]]:
        return [stray for _, each in self.hunks for stray in each.strays]


def merge_text(path: str, texts: ThreeWay[str], parts: MergeParts, setting: HunkSetting) -> MergedText:
    """Hunks that the setting's strategy cannot settle are marked."""
    by_lines = _by_lines(path, texts, parts, setting)
    if not setting.strategy.allows(Rule.STRUCTURE) or by_lines.strays:
        return by_lines
    if any(has_long_line(side) for hunk in hunks_in(parts) for side in hunk):
        return by_lines
    if setting.strategy.is_forecast and by_lines.is_settled and by_lines.text != texts.ours:
        return by_lines  # syntax only takes the place of a result that is in doubt, and is in doubt itself
    is_firm = by_lines.is_settled and not by_lines.rules & _WORSE_THAN_SYNTAX
    if is_firm and not is_damaged(path, *texts, by_lines.text):
        return by_lines
    text = by_syntax.merge(path, *texts)
    is_the_same = by_lines.is_settled and text == by_lines.text and Rule.PART_ABSENT not in by_lines.rules
    if text is None or is_the_same:
        return by_lines
    return MergedText(text, True, [(None, SettledHunk([], {Rule.STRUCTURE}))], [])


def _by_lines(path: str, texts: ThreeWay[str], parts: MergeParts, setting: HunkSetting) -> MergedText:
    lines: Lines = []
    settled: list[tuple[ConflictHunk | None, SettledHunk]] = []
    doubts: list[Doubt] = []
    for n, part in enumerate(parts):
        if not isinstance(part, ConflictHunk):
            lines += part
            continue
        before, after = (side for side in (parts[n - 1], parts[n + 1]) if not isinstance(side, ConflictHunk))
        if found := resolve_hunk(part, setting._replace(before=before, after=after)):
            lines += found.lines
            settled.append((part, found))
            doubts += _doubts(path, texts.theirs, part, found)
        else:
            lines += with_markers(part, "\r\n" if "".join(part.ours or before).endswith("\r\n") else "\n")
    text, is_settled = "".join(lines), len(settled) == len(hunks_in(parts))
    newlines = texts.map(_newline)
    if newlines.ours and newlines.base and newlines.ours != newlines.base == newlines.theirs:
        text = text.replace("\r\n", "\n").replace("\n", newlines.ours)  # the fix's lines end as the branch's do
    ends_with_a_hunk = not parts[-1]
    if is_settled and ends_with_a_hunk and not _ends_in_newline(texts):
        text = text.removesuffix("\n").removesuffix("\r")
    return MergedText(text, is_settled, settled, doubts)


def _doubts(path: str, fixed: str, hunk: ConflictHunk, found: SettledHunk) -> Iterator[Doubt]:
    if not found.rules & _SPARED_THE_SUM and not guards.keeps_both_sides(hunk, found.lines):
        yield Doubt(DoubtKind.UNBALANCED, path, "the result is not the sum of both sides' edits.", hunk)
    if Rule.ANCHORED in found.rules and (shared := guards.entangled(hunk)):
        if names := [word for word in shared if not source_file(path, fixed).is_vocabulary(word)]:
            text = f"lines next to the fix differ on the branch, and also use {', '.join(names[:_NAMES_SHOWN])}."
            yield Doubt(DoubtKind.ENTANGLED, path, text, hunk)
        else:  # such results are the maintainers' less often than resolved ones are
            yield Doubt(DoubtKind.ALIKE, path, "similar lines next to the fix differ on the branch.", hunk)
    elif Rule.ADJACENT in found.rules:
        names = [word for word in guards.continued(hunk) if not source_file(path, fixed).is_vocabulary(word)]
        if names:
            text = f"the fix brings in {', '.join(names[:_NAMES_SHOWN])}, as the lines next to it do only on the trunk."
            yield Doubt(DoubtKind.ENTANGLED, path, text, hunk)


def _newline(text: str) -> str | None:
    """What ends every line, if they all end alike."""
    count = text.count("\n")
    return {0: "\n", count: "\r\n"}.get(text.count("\r\n")) if count else None


def _ends_in_newline(texts: ThreeWay[str]) -> bool:
    """Git ends the lines of a hunk even where the file did not, so the last one is merged apart."""
    has_one = texts.map(lambda text: text.endswith("\n"))
    return has_one.theirs if has_one.base == has_one.ours else has_one.ours
