"""Whether a proposal makes each edit of the fix, and no other.

Beyond the diffs, each edit of the fix reads only its own gap on the branch, and the proposal's edits there.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from backportbot.engine.diff import align
from backportbot.engine.diff.align import Edit
from backportbot.engine.diff.text import Lines, has_words
from backportbot.engine.pick.picked_file import PickedFile

_DIFFS_MAY_DIFFER_BY = 2  # lines, on where one change is; fewer raises more doubts
_ADAPTATIONS_TRIED = 200  # lines, for each line of the fix that the proposal lacks; fewer raises more doubts


class Completeness:
    """The fix's edits to one file, held against those that a proposal makes to the branch's."""

    def __init__(self, file: PickedFile) -> None:
        base, ours, theirs, result = _evenly_spaced(file)
        # Blank lines and lone brackets are everywhere, and would let diffs pair anything with anything.
        self._base, self._ours, self._theirs, self._result = (
            list(filter(has_words, lines)) for lines in (base, ours, theirs, result)
        )
        self._in_base, self._in_ours = Counter(self._base), Counter(self._ours)
        self._in_theirs, self._in_result = Counter(self._theirs), Counter(self._result)
        self._wanted = align.edits_between_common_ends(self._base, self._theirs)
        self._made = align.edits_between_common_ends(self._ours, self._result)
        self._edited_rows = {row for made in self._made for row in range(made.start, made.end)}
        self._alignment = align.of_files(self._base, self._ours)
        # Empty ranges are all equal, so a gap is known by its ends.
        self._lines_between = cache(lambda start, stop: self._read_gap(range(start, stop)))
        self._trunk_only_names = _names(self._base) - _names(self._ours)
        fix_is_only_punctuation = base != theirs and not self._wanted
        self._lacks_punctuation = fix_is_only_punctuation and result == ours != theirs

    def omissions(self) -> Iterator[str]:
        """A line of each edit that the proposal neither makes nor adapts."""
        if self._lacks_punctuation:
            yield "its brackets or spacing"
        for edit in self._wanted:
            if line := self._line_not_removed(edit) or self._line_not_added(edit):
                yield line

    def extras(self) -> Iterator[str]:
        """A line of each edit that the proposal makes away from all of the fix's, or that the fix has no match for."""
        expected = {made.start for edit in self._wanted for made in self._made_near(self._gap_of(edit))}
        for made in self._made:
            if made.start not in expected:
                yield made.new[0] if made.new else self._ours[made.start]
        if _growth(self._made) > max(_growth(self._wanted), 0):
            written = (line for made in self._made for line in made.new)
            yield from (line for line in written if line not in self._in_theirs and line not in self._in_ours)

    def _line_not_removed(self, edit: Edit) -> str | None:
        new = set(edit.new)
        accounted_for = new | self._find_removed(self._gap_of(edit)) if edit.start < edit.end else new
        survivors: dict[range, int] = {}  # for each place, since the lines of one gap share theirs
        for row in range(edit.start, edit.end):
            line, place = self._base[row], self._alignment.place_of(row)
            if line in new or self._is_only_placed_otherwise(line):
                continue
            if place not in survivors:
                survivors[place] = sum(n not in self._edited_rows and self._ours[n] not in accounted_for for n in place)
            if self._still_has(row, edit, survivors[place]):
                return line
        return None

    def _still_has(self, row: int, edit: Edit, survivors: int) -> bool:
        """Whether the proposal keeps a line that the fix removes. `survivors` are the untouched lines in its place."""
        if row in self._alignment.pairs:
            return survivors > 0
        line = self._base[row]
        stands_elsewhere = self._in_result[line] > self._in_theirs[line]  # the branch has moved it
        if stands_elsewhere:
            return True
        if not survivors:
            return False
        nothing_there_was_edited = survivors == len(self._alignment.place_of(row))
        return nothing_there_was_edited or survivors <= self._unpaired_neighbours(row, edit)

    def _unpaired_neighbours(self, row: int, edit: Edit) -> int:
        """How many base lines in the same gap are no part of the edit."""
        run = self._alignment.unpaired_run(row)
        return len(run) - len(range(max(run.start, edit.start), min(run.stop, edit.end)))

    def _line_not_added(self, edit: Edit) -> str | None:
        gap = self._gap_of(edit)
        at_hand, unexplained = self._lines_between(gap.start, gap.stop)
        lacking = [line for line, count in Counter(edit.new).items() for _ in range(count - at_hand[line])]
        adaptations = list(unexplained) if lacking else []
        old_names = _names(self._base[edit.start : edit.end])
        # A line that differs on the branch may be rewritten in any way; any other must keep what the fix says.
        free_rewrites = sum(map(self._differs_on_branch, range(edit.start, edit.end)))
        for line in lacking:
            said = _names([line]) - old_names - self._trunk_only_names
            faithful = next((n for n, names in enumerate(adaptations[:_ADAPTATIONS_TRIED]) if said <= names), None)
            if faithful is not None:
                del adaptations[faithful]
            elif free_rewrites and adaptations:
                del adaptations[0]
                free_rewrites -= 1
            elif not self._is_only_placed_otherwise(line):
                return line
        return None

    def _read_gap(self, gap: range) -> tuple[Counter[str], list[set[str]]]:
        """The proposal's lines there, and the names of those that the fix lacks: each may stand for one of its own."""
        written = Counter(line for made in self._made_near(gap) for line in made.new)
        kept = Counter(self._ours[gap.start : gap.stop]) & self._in_result
        return written + kept, [_names([line]) for line in (written - (written & self._in_theirs)).elements()]

    def _find_removed(self, gap: range) -> set[str]:
        return {line for made in self._made_near(gap) for line in self._ours[made.start : made.end]}

    def _gap_of(self, edit: Edit) -> range:
        return self._alignment.gap(edit.start, edit.end)

    def _differs_on_branch(self, row: int) -> bool:
        counterpart = self._alignment.pairs.get(row)
        return counterpart is None or self._ours[counterpart] != self._base[row]

    def _made_near(self, gap: range) -> Sequence[Edit]:
        """The proposal's edits at the place on the branch of one of the fix's."""
        first = bisect_left(self._made, gap.start - _DIFFS_MAY_DIFFER_BY, key=lambda made: made.end)
        last = bisect_right(self._made, gap.stop + _DIFFS_MAY_DIFFER_BY, key=lambda made: made.start)
        return self._made[first:last]

    def _is_only_placed_otherwise(self, line: str) -> bool:
        """Where lines repeat, two diffs of one change can disagree on which of them it adds or removes."""
        return self._in_theirs[line] != self._in_base[line] and self._adds_and_removes_the_same_lines

    @cached_property
    def _adds_and_removes_the_same_lines(self) -> bool:
        return self._in_result + self._in_base == self._in_ours + self._in_theirs


def lacking_anywhere(file: PickedFile) -> Lines:
    """The lines that the fix adds and the result does not, wherever they stand."""
    base, ours, theirs, result = map(Counter, _evenly_spaced(file))
    return [line for line in theirs - base if has_words(line) and result[line] <= ours[line] < theirs[line]]


def _evenly_spaced(file: PickedFile) -> list[Lines]:
    texts = (file.base, file.ours, file.theirs, file.result)
    return [[" ".join(line.split()) for line in text.split("\n")] for text in texts]


def _growth(edits: Iterable[Edit]) -> int:
    return sum(len(new) - (end - start) for start, end, new in edits)


def _names(lines: Iterable[str]) -> set[str]:
    return {name for line in lines for name in re.findall(r"\w+", line)}
