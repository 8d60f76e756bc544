"""Merges two edits within a line, or within a few."""

import re
from itertools import islice, pairwise

from backportbot.engine.diff import align
from backportbot.engine.diff.align import Edit
from backportbot.engine.diff.three_way import ThreeWay

# A version number or a hyphenated word changes as a whole: two edits to it never combine.
_PIECE = re.compile(r"\d[\w.+-]*\w|\w+|[ \t]+|\r?\n|[-+*/<>=!&|:]+|.", re.DOTALL)
_MOST_PIECES = 4_000


def pieces(text: str) -> list[str]:
    """Its tokens and all that stands between them, so that they join to give the text back."""
    return _PIECE.findall(text)


def merge_tokens(texts: ThreeWay[str], *, skip_absent: bool = False) -> str | None:
    """Both sides' edits to a piece of text, unless they change the same token.

    With `skip_absent`, the fix's edits within words that the branch simply lacks are left out.
    """
    if any(map(_has_too_many_pieces, texts)):
        return None
    base, ours, theirs = texts.map(pieces)
    by_branch = _edits(base, ours)
    by_fix = [edit for edit in _edits(base, theirs) if edit not in by_branch]
    if skip_absent:
        by_fix = [edit for edit in by_fix if not any(_removes_around(cut, edit) for cut in by_branch)]
    combined = sorted(by_branch + by_fix)
    if any(_collide(one, other) for one, other in pairwise(combined)):
        return None
    return "".join(align.apply(base, combined))


def _has_too_many_pieces(text: str) -> bool:
    return len(text) > _MOST_PIECES and any(islice(_PIECE.finditer(text), _MOST_PIECES, None))


def _edits(old: list[str], new: list[str]) -> list[Edit]:
    """Edits with only a space between them are one edit."""
    joined: list[Edit] = []
    for edit in align.edits(old, new):
        between = old[joined[-1].end : edit.start] if joined else []
        if between == [" "]:
            joined[-1] = Edit(joined[-1].start, edit.end, [*joined[-1].new, *between, *edit.new])
        else:
            joined.append(edit)
    return joined


def _removes_around(cut: Edit, edit: Edit) -> bool:
    return not cut.new and cut.start < edit.start and edit.end < cut.end


def _collide(first: Edit, second: Edit) -> bool:
    insert_at_one_place = first.start == first.end == second.start == second.end
    return second.start < first.end or insert_at_one_place
