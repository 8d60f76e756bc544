"""Follows an edit to wherever the branch keeps the lines that it changes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from backportbot.engine.diff.align import Edit
from backportbot.engine.diff.indentation import margin, shifted
from backportbot.engine.diff.text import Lines, has_words, split_lines, unspaced
from backportbot.engine.moves.detector import Moves
from backportbot.git.snapshot import Snapshot
from backportbot.model import Entry

_ENOUGH_TEXT = 60  # characters that must match, so that common lines do not; more follows fewer edits
_SHORTEST_ANCHOR = 15  # characters of a line that is worth a search of the whole branch
_NEIGHBOURS = 3  # lines on each side of an edit that help to find it


class Stray(NamedTuple):
    """An edit whose lines are not in their place on the branch, with the lines around it on the trunk."""

    before: Lines
    old: Lines
    new: Lines
    after: Lines

    @classmethod
    def of(cls, edit: Edit, base: Lines, above: Sequence[str] = (), below: Sequence[str] = ()) -> "Stray":
        """`above` and `below` are the lines around `base`, where that is only a part of a file."""
        start, end, new = edit
        before = [*above[-_NEIGHBOURS:], *base[max(start - _NEIGHBOURS, 0) : start]]
        after = [*base[end : end + _NEIGHBOURS], *below[:_NEIGHBOURS]]
        return cls(before[-_NEIGHBOURS:], base[start:end], new, after[:_NEIGHBOURS])


def home_of(stray: Stray, path: str, moves: Moves, source: Snapshot, branch: Snapshot) -> str | None:
    """The one file of the branch that holds the edit's lines, where the trunk's does not. `path` is the trunk's."""
    anchor = max((line.strip() for line in stray.old or stray.before[-1:] + stray.after[:1]), key=len, default="")
    if len(anchor) < _SHORTEST_ANCHOR or not _blocks(stray):
        return None

    def holds(entry: Entry | None) -> bool:
        return _place_in(branch.objects.blobs.text_or_empty(entry), stray) is not None

    return moves.home_of_block(path, anchor, holds, source, branch)


def applied(text: str, stray: Stray) -> str | None:
    """The text with the edit made, if its lines and their nearest neighbours occur there exactly once."""
    if not (place := _place_in(text, stray)):
        return None
    lines, (start, before) = split_lines(text), place
    # The edit's own lines show how deep the code now stands, or else the nearest before it.
    pairs = [*zip(stray.old, lines[start:], strict=False), *zip(before[::-1], lines[:start][::-1], strict=False)]
    was, now = next((pair for pair in pairs if has_words(pair[0])), ("", ""))
    new = shifted(stray.new, margin(was), margin(now))
    return "".join([*lines[:start], *new, *lines[start + len(stray.old) :]])


def _place_in(text: str, stray: Stray) -> tuple[int, Lines] | None:
    """The row of the edit, and the neighbours above it that match."""
    bare = _bare_text(text)
    for before, block in _blocks(stray):
        wanted = _bare(block)
        found = bare.find(wanted)
        if found >= 0 and bare.find(wanted, found + 1) < 0:
            return bare.count("\n", 0, found) + len(before), before
    return None


def _blocks(stray: Stray) -> list[tuple[Lines, Lines]]:
    """With ever fewer neighbours: those above the edit, and all the lines that must match."""
    reaches = ((stray.before[-reach:], stray.after[:reach]) for reach in range(_NEIGHBOURS, 0, -1))
    blocks = ((before, before + stray.old + after) for before, after in reaches)
    return [(before, block) for before, block in blocks if sum(len(line.strip()) for line in block) >= _ENOUGH_TEXT]


@lru_cache(maxsize=32)  # each of a file's edits is looked for in the same few files
def _bare_text(text: str) -> str:
    return _bare(split_lines(text))


def _bare(lines: Lines) -> str:
    """Code is often formatted anew as it moves. A line feed stands on both sides of each line."""
    return "\n".join(["", *map(unspaced, lines), ""])
