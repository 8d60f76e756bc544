"""Finds the place, in the branch's side of a hunk, for lines that the fix adds."""

import posixpath
import re

from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff.align import Edit
from backportbot.engine.diff.indentation import CLOSER, depth, margin, shifted
from backportbot.engine.diff.text import Lines, has_words
from backportbot.engine.resolve.aligned_hunk import AlignedHunk, CarriedEdit
from backportbot.engine.source import changelog
from backportbot.engine.source.languages import plain

# What belongs to the definition after it, or to the end of the file.
_STAYS_BELOW = re.compile(r"\s*@[\w.]+(?:\(.*)?\s*$|if __name__ ==")
_LEAVES = re.compile(r"\s*(?:return|break|continue|goto|raise|throw)\b")
_FIELD = re.compile(r"[\w./@-]+")
_CALL = re.compile(r"\s*[\w.:>-]+\(.*\);?\s*")
_NEIGHBOURS_READ = 2  # on each side, to see whether a list is sorted
_SORTED_BY_DESIGN = 3  # of those neighbours; fewer are in order by chance


class Insertion:
    """New lines that stand before a row of the base. The branch's gap at that place may hold other lines."""

    def __init__(self, hunk: AlignedHunk, row: int, new: Lines) -> None:
        self._hunk, self._row, self._new = hunk, row, new
        self._gap = hunk.alignment.gap(row, row)
        self._in_gap = hunk.ours_at(self._gap)
        self._has_line_above = row == 0 or row - 1 in hunk.pairs
        self._has_line_below = row == len(hunk.base) or row in hunk.pairs

    def carried(self) -> list[CarriedEdit]:
        if self._is_defined_in_gap():
            return [self._defined_once()]
        if self._is_written_in_gap():
            return [CarriedEdit(Rule.ADJACENT)]
        if self._hunk.setting.is_changelog:
            return self._as_entries()
        if self._has_line_below and not self._has_line_above and self._block_is_absent(self._new):
            return [CarriedEdit(Rule.PART_ABSENT)]
        return [self._placed(self._at_the_branchs_depth())]

    def _placed(self, new: Lines) -> CarriedEdit:
        if self._in_gap and self._joins_sorted_list(new):
            entries = sorted({*self._in_gap, *new}, key=_sort_key)
            return CarriedEdit(Rule.SORTED, Edit(self._gap.start, self._gap.stop, entries))
        edit = self._in_gap_at(new, goes_first=self._goes_first(new))
        if not self._has_line_above and not self._has_line_below:
            return self._without_neighbours(edit)
        if self._has_line_above and self._has_line_below and any(map(has_words, self._in_gap)):
            return CarriedEdit(Rule.BOTH_ADDED, edit)
        if not self._has_line_above and self._would_never_run(new):
            return CarriedEdit(Rule.UNANCHORED, edit)
        return CarriedEdit(Rule.ANCHORED, edit)

    def _without_neighbours(self, edit: Edit) -> CarriedEdit:
        if moved := self._hunk.moved(Edit(self._row, self._row, edit.new)):
            return moved
        if depth(edit.new) > depth(self._below_gap()) and self._block_is_absent(edit.new):
            return CarriedEdit(Rule.PART_ABSENT)
        return CarriedEdit(Rule.UNANCHORED, edit, is_adrift=True)

    def _goes_first(self, new: Lines) -> bool:
        """Whether the new lines go above those in the gap."""
        if not self._in_gap:
            return True
        closes_the_block_above = self._has_line_above and CLOSER.match(new[0]) and not CLOSER.match(self._in_gap[0])
        if closes_the_block_above:
            return True
        if depth(new) != depth(self._in_gap):
            return depth(new) > depth(self._in_gap)
        if _STAYS_BELOW.match(next(filter(str.strip, self._in_gap), "")):
            return True
        return self._has_line_above and not self._has_line_below

    def _would_never_run(self, new: Lines) -> bool:
        """Whether the gap ends with a statement that leaves the new lines' block."""
        last = self._in_gap[-1:]
        return bool(last and _LEAVES.match(last[0])) and depth(last) == depth(new) > 0

    def _is_defined_in_gap(self) -> bool:
        """Whether the new lines are only definitions whose first lines the branch has added at this very place."""
        margin_depth = depth(self._new)
        outermost = [line for line in self._new if has_words(line) and depth([line]) <= margin_depth]
        return bool(outermost) and all(plain.starts_definition(line) and line in self._in_gap for line in outermost)

    def _defined_once(self) -> CarriedEdit:
        """The branch's definition stays, unless it is the fix's but for some edited lines."""
        own, meant = list(filter(str.strip, self._in_gap)), list(filter(str.strip, self._new))
        if own != meant and len(own) == len(meant):
            return self._hunk.replaced(self._new, self._gap, self._new)
        return CarriedEdit(Rule.ALREADY_THERE)

    def _is_written_in_gap(self) -> bool:
        new, in_gap = self._new, self._in_gap
        return any(map(has_words, new)) and any(in_gap[row : row + len(new)] == new for row in range(len(in_gap)))

    def _as_entries(self) -> list[CarriedEdit]:
        """A changelog takes the entries that it lacks."""
        known = changelog.entries(self._in_gap)
        fresh = [entry for entry in changelog.entries(self._new) if entry not in known or not has_words(entry[0])]
        lines = [line for entry in fresh for line in entry]
        edit = self._in_gap_at(lines, goes_first=self._has_line_above and not self._has_line_below)
        if self._has_line_above and self._has_line_below:
            return [CarriedEdit(Rule.CHANGELOG, edit)]
        return [CarriedEdit(Rule.CHANGELOG, edit), CarriedEdit(Rule.UNANCHORED)]

    def _at_the_branchs_depth(self) -> Lines:
        """New lines move in or out with the lines on both sides of them."""
        base, ours, pairs = self._hunk.base, self._hunk.ours, self._hunk.pairs
        above = next((row for row in reversed(range(self._row)) if has_words(base[row])), None)
        below = next((row for row in range(self._row, len(base)) if has_words(base[row])), None)
        if above not in pairs or below not in pairs:
            return self._new

        def shift(row: int) -> int:
            return len(margin(ours[pairs[row]])) - len(margin(base[row]))

        if shift(above) != shift(below):
            return self._new
        return shifted(self._new, margin(base[above]), margin(ours[pairs[above]]))

    def _block_is_absent(self, new: Lines) -> bool:
        """Whether the branch lacks the line that opens the block around the new lines."""
        opener = self._hunk.opener(self._row, depth(new))
        return opener is not None and opener not in self._hunk.pairs

    def _joins_sorted_list(self, new: Lines) -> bool:
        """Whether both sides add imports in order, or entries to a list that its neighbours show to be sorted."""
        if all(plain.is_import(line) and "(" not in line for line in self._in_gap + new):
            return _is_sorted(self._in_gap) and _is_sorted(new)

        def is_entry(line: str) -> bool:
            return has_words(line) and depth([line]) == depth(new)

        above = list(filter(is_entry, self._above_gap()[-_NEIGHBOURS_READ:]))
        below = list(filter(is_entry, self._below_gap()[:_NEIGHBOURS_READ]))
        if len(above) + len(below) < _SORTED_BY_DESIGN or not all(map(is_entry, self._in_gap + new)):
            return False
        if not _are_separate_entries(self._in_gap, new, above + below):
            return False
        return _is_sorted(above + self._in_gap + below) and _is_sorted(above + new + below)

    def _in_gap_at(self, new: Lines, *, goes_first: bool) -> Edit:
        row = self._gap.start if goes_first else self._gap.stop
        return Edit(row, row, new)

    def _above_gap(self) -> Lines:
        return [*self._hunk.setting.before, *self._hunk.ours[: self._gap.start]]

    def _below_gap(self) -> Lines:
        return [*self._hunk.ours[self._gap.stop :], *self._hunk.setting.after]


def _are_separate_entries(own: Lines, new: Lines, neighbours: Lines) -> bool:
    """Each has a subject of its own: its first field after those that all of the list start with."""
    entries = {line: _FIELD.findall(line) for line in own + new + neighbours}
    lead = len(posixpath.commonprefix(list(entries.values())))
    if not lead and any(map(_CALL.fullmatch, own + new)):
        return False  # these are statements, whose order matters

    def subjects(lines: Lines) -> set[str]:
        return {field for line in lines for field in entries[line][lead : lead + 1]}

    return subjects(own).isdisjoint(subjects([line for line in new if line not in own]))


def _sort_key(line: str) -> tuple[bool, str]:
    return line.startswith("from "), line.strip().casefold()


def _is_sorted(lines: Lines) -> bool:
    return lines == sorted(lines, key=_sort_key)
