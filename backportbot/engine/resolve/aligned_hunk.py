"""A conflict hunk whose base lines are paired with the branch's, and what an edit of the fix becomes there."""

from bisect import bisect_left
from collections.abc import Callable, Container, Sequence
from functools import cache
from typing import NamedTuple

from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff import align
from backportbot.engine.diff.align import Edit
from backportbot.engine.diff.conflict_hunks import ConflictHunk
from backportbot.engine.diff.indentation import depth
from backportbot.engine.diff.similarity import likeness
from backportbot.engine.diff.text import Lines, has_words, unspaced
from backportbot.engine.resolve.moved_lines import Stray
from backportbot.engine.resolve.strategy import Strategy

# The likeness from which the branch's lines are a version of those that the fix changes. Higher overrides less.
_OVERRIDABLE_LIKENESS = 0.4  # lines that share less with those that the fix changes are other code, and stay


class Clash(Exception):
    """The two sides cannot both be kept."""


class HunkSetting(NamedTuple):
    """What lies around a hunk."""

    strategy: Strategy
    is_changelog: bool
    relocate: Callable[[Stray], str | None]  # the file that has an edit's lines
    at_fork: Callable[[], Container[str]]  # the file's lines when the branch left the trunk
    before: Sequence[str] = ()
    after: Sequence[str] = ()


class CarriedEdit(NamedTuple):
    """What a rule makes of one of the fix's edits, or of a part of one."""

    rule: Rule
    edit: Edit | None = None  # of the branch's lines; None leaves them as they are
    stray: tuple[str, Stray] | None = None  # the edit is to be made in that file instead
    dropped: Sequence[str] = ()  # the branch's own lines that it replaces
    is_adrift: bool = False  # it adds lines, and the branch has neither of their neighbours


class AlignedHunk:
    def __init__(self, hunk: ConflictHunk, setting: HunkSetting) -> None:
        self.base, self.ours = hunk.base, hunk.ours
        self.setting = setting
        self.alignment = align.of_lines(hunk.base, hunk.ours)
        self.pairs = self.alignment.pairs
        self._rows_shallower_than = cache(self._find_shallower_rows)

    def opener(self, row: int, inner_depth: int) -> int | None:
        """The base line that opens the block around a line of some depth."""
        rows = self._rows_shallower_than(inner_depth)
        above = bisect_left(rows, row)
        return rows[above - 1] if above else None

    def _find_shallower_rows(self, inner_depth: int) -> list[int]:
        return [row for row, line in enumerate(self.base) if has_words(line) and depth([line]) < inner_depth]

    def ours_at(self, rows: range) -> Lines:
        return self.ours[rows.start : rows.stop]

    def counterparts(self, start: int, end: int) -> list[int]:
        """The branch's rows for those lines in a span of the base that have one."""
        return [self.pairs[row] for row in range(start, end) if row in self.pairs]

    def moved(self, edit: Edit) -> CarriedEdit | None:
        """The edit, if the branch keeps its lines in another place."""
        stray = Stray.of(edit, self.base, self.setting.before, self.setting.after)
        home = self.setting.relocate(stray)
        return CarriedEdit(Rule.MOVED, stray=(home, stray)) if home else None

    def replaced(self, old: Lines, rows: range, new: Lines) -> CarriedEdit:
        """Replaces lines that differ on the branch, where the trunk made the difference, or as a last resort."""
        on_branch = self.ours_at(rows)
        text = unspaced("".join(on_branch))
        if text and text == unspaced("".join(new)):
            return CarriedEdit(Rule.TOKENS)
        edit = Edit(rows.start, rows.stop, new)
        differing = [line for line in on_branch if line.strip() and line not in old]
        own_work = [line for line in differing if line not in self.setting.at_fork()]
        if not own_work:
            return CarriedEdit(Rule.SUPERSEDED, edit)
        if not self.setting.strategy.allows(Rule.OVERRIDDEN):
            raise Clash
        if likeness("".join(old), "".join(on_branch)) < _OVERRIDABLE_LIKENESS:
            raise Clash
        return CarriedEdit(Rule.OVERRIDDEN, edit, dropped=own_work)
