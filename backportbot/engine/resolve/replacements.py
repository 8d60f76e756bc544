"""Carries an edit that changes or removes lines over to the branch's side of a hunk."""

from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff import align
from backportbot.engine.diff.align import Edit
from backportbot.engine.diff.text import Lines, has_words, split_lines
from backportbot.engine.diff.three_way import ThreeWay
from backportbot.engine.diff.token_merge import merge_tokens
from backportbot.engine.resolve.aligned_hunk import AlignedHunk, CarriedEdit
from backportbot.engine.resolve.insertions import Insertion


def carry(hunk: AlignedHunk, edit: Edit) -> list[CarriedEdit]:
    """As a whole where that works, and else line by line."""
    whole = _as_a_whole(hunk, edit)
    return [whole] if whole else _line_by_line(hunk, edit)


def _as_a_whole(hunk: AlignedHunk, edit: Edit) -> CarriedEdit | None:
    old, found = hunk.base[edit.start : edit.end], hunk.counterparts(edit.start, edit.end)
    if found and hunk.ours[found[0] : found[-1] + 1] == old:
        return CarriedEdit(Rule.ADJACENT, Edit(found[0], found[-1] + 1, edit.new))
    rows = range(hunk.alignment.place_of(edit.start).start, hunk.alignment.place_of(edit.end - 1).stop)
    on_branch = hunk.ours_at(rows)
    if on_branch == edit.new:
        return CarriedEdit(Rule.ADJACENT)
    if not any(has_words(hunk.ours[row]) for row in found) and (moved := hunk.moved(edit)):
        return moved
    is_line_for_line = len(found) == len(old) == len(rows)
    if is_line_for_line and edit.new:
        merged = merge_tokens(ThreeWay(old, on_branch, edit.new).map("".join))
        if merged is not None:
            return CarriedEdit(Rule.TOKENS, Edit(rows.start, rows.stop, split_lines(merged)))
    return None


def _line_by_line(hunk: AlignedHunk, edit: Edit) -> list[CarriedEdit]:
    """Takes the edit apart into lines that the fix edits, and the runs between them that it writes anew."""
    carried: list[CarriedEdit] = []
    next_row, next_new = edit.start, 0
    for offset, new_row in align.pair_lines(hunk.base[edit.start : edit.end], edit.new).items():
        row = edit.start + offset
        carried += _rewritten_run(hunk, next_row, row, edit.new[next_new:new_row])
        if hunk.base[row] != edit.new[new_row]:
            carried.append(_edited_line(hunk, row, edit.new[new_row]))
        next_row, next_new = row + 1, new_row + 1
    return carried + _rewritten_run(hunk, next_row, edit.end, edit.new[next_new:])


def _edited_line(hunk: AlignedHunk, row: int, new: str) -> CarriedEdit:
    old, place = hunk.base[row], hunk.alignment.place_of(row)
    if row not in hunk.pairs:
        is_one_for_one = len(place) == 1 == len(hunk.alignment.unpaired_run(row))
        if is_one_for_one and has_words(hunk.ours[place.start]):
            return hunk.replaced([old], place, [new])
        return CarriedEdit(Rule.PART_ABSENT)
    sides = ThreeWay(old, hunk.ours[place.start], new)
    if (merged := merge_tokens(sides)) is not None:
        rule = Rule.ADJACENT if sides.ours == old else Rule.TOKENS
        return CarriedEdit(rule, Edit(place.start, place.stop, [merged]))
    if partly_merged := merge_tokens(sides, skip_absent=True):
        return CarriedEdit(Rule.PART_ABSENT, Edit(place.start, place.stop, [partly_merged]))
    return hunk.replaced([old], place, [new])


def _rewritten_run(hunk: AlignedHunk, start: int, end: int, new: Lines) -> list[CarriedEdit]:
    """Lines that the fix removes, and the unrelated ones that it writes in their place."""
    old = hunk.base[start:end]
    shared = [hunk.base[row] for row in range(start, end) if row in hunk.pairs]
    if any(map(has_words, old)) and not any(map(has_words, shared)):
        return [_absent_run(hunk, start, end, new)]
    if not shared:
        return Insertion(hunk, start, new).carried() if new else []
    found = hunk.counterparts(start, end)
    rows = range(found[0], found[-1] + 1)
    if hunk.ours_at(rows) != shared:
        return [hunk.replaced(old, rows, new)]
    rule = Rule.ADJACENT if shared == old else Rule.ALREADY_GONE
    return [CarriedEdit(rule, Edit(rows.start, rows.stop, new))]


def _absent_run(hunk: AlignedHunk, start: int, end: int, new: Lines) -> CarriedEdit:
    """The branch has none of the lines that the fix removes, though it may have others in their very place."""
    gap = hunk.alignment.gap(start, end)
    is_all_that_differs = len(hunk.alignment.unpaired_run(start)) == end - start
    if is_all_that_differs and any(map(has_words, hunk.ours_at(gap))):
        return hunk.replaced(hunk.base[start:end], gap, new)
    return CarriedEdit(Rule.PART_ABSENT if new else Rule.ALREADY_GONE)
