"""Resolves one conflict hunk by carrying each of the fix's edits over to the branch's lines.

Each edit may read the whole hunk, which `limits.RESOLVED_HUNK_LINES` bounds.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from backportbot import limits
from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff import align
from backportbot.engine.diff.align import Edit
from backportbot.engine.diff.conflict_hunks import ConflictHunk
from backportbot.engine.diff.indentation import in_whole_blocks
from backportbot.engine.diff.similarity import likeness
from backportbot.engine.diff.text import Lines, has_words
from backportbot.engine.resolve import replacements
from backportbot.engine.resolve.aligned_hunk import AlignedHunk, CarriedEdit, Clash, HunkSetting
from backportbot.engine.resolve.insertions import Insertion
from backportbot.engine.resolve.moved_lines import Stray

_EDITED_LIKENESS = 0.5  # below this, the fix has not edited the lines, but written others


class SettledHunk(NamedTuple):
    lines: Lines
    rules: set[Rule]
    strays: Sequence[tuple[str, Stray]] = ()  # edits to be made in other places
    dropped: Sequence[str] = ()  # the branch's own lines that were replaced


def resolve_hunk(hunk: ConflictHunk, setting: HunkSetting) -> SettledHunk | None:
    if not setting.strategy.rules or max(map(len, hunk)) > limits.RESOLVED_HUNK_LINES:
        return None
    aligned = AlignedHunk(hunk, setting)
    try:
        carried = [part for edit in in_whole_blocks(hunk.base, hunk.theirs) for part in _carry(aligned, edit)]
        settled = _joined(hunk, setting, carried)
    except Clash:
        return None
    return settled if setting.strategy.allows(*settled.rules) else None


def _carry(hunk: AlignedHunk, edit: Edit) -> list[CarriedEdit]:
    if edit.start == edit.end:
        return Insertion(hunk, edit.start, edit.new).carried()
    return replacements.carry(hunk, edit)


def _joined(hunk: ConflictHunk, setting: HunkSetting, carried: Sequence[CarriedEdit]) -> SettledHunk:
    edits = sorted((each.edit for each in carried if each.edit), key=lambda edit: (edit.start, edit.end))
    if any(later.start < earlier.end for earlier, later in pairwise(edits)):
        raise Clash
    rules = {each.rule for each in carried}
    strays = [each.stray for each in carried if each.stray]
    if not strays and _is_rewrite(hunk, rules, setting):
        return SettledHunk(hunk.theirs, {Rule.SUPERSEDED})
    adrift = [each.edit for each in carried if each.is_adrift]
    if adrift and Rule.PART_ABSENT in rules:  # they belong to the code that the branch lacks
        edits = [edit for edit in edits if edit not in adrift]
        rules.remove(Rule.UNANCHORED)
    dropped = [line for each in carried for line in each.dropped]
    return SettledHunk(align.apply(hunk.ours, edits), rules, strays, dropped)


def _is_rewrite(hunk: ConflictHunk, rules: set[Rule], setting: HunkSetting) -> bool:
    """Whether the fix replaces all that differs on the branch, none of which is the branch's own work.

    Edit by edit, that would leave scraps of the older version among the fix's lines.
    """
    merges_unlike_lines = Rule.TOKENS in rules and likeness("".join(hunk.base), "".join(hunk.theirs)) < _EDITED_LIKENESS
    if Rule.SUPERSEDED not in rules and not merges_unlike_lines:
        return False
    worded = hunk.map(lambda side: {line.strip() for line in side if has_words(line)})
    would_bring_the_trunks_lines = bool((worded.base & worded.theirs) - worded.ours)
    differing = (line for line in hunk.ours if line.strip() and line not in hunk.base)
    return not would_bring_the_trunks_lines and all(line in setting.at_fork() for line in differing)
