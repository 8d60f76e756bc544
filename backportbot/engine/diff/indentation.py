"""Indentation, and the blocks that it shows."""

import posixpath
import re
from collections.abc import Iterator

from backportbot.engine.diff import align
from backportbot.engine.diff.align import Edit
from backportbot.engine.diff.text import Lines

CLOSER = re.compile(r"\s*(?:[)\]}]|#\s*endif\b|(?:endif|end|fi|done|esac)\b)")


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def depth(lines: Lines) -> int:
    """Of the first line that is not blank."""
    return len(margin(next((line.expandtabs() for line in lines if line.strip()), "")))


def in_whole_blocks(base: Lines, other: Lines) -> list[Edit]:
    """Their edits. Where repeated lines let an insertion or removal stand in several places, it starts a block."""
    found = align.edits(base, other)
    for n, edit in enumerate(found):
        low = found[n - 1].end + 1 if n else 0
        high = found[n + 1].start - 1 if found[n + 1 :] else len(base)
        if not edit.new or edit.start == edit.end:
            places = [edit, *_slid(base, edit, low, high)]
            found[n] = min(places, key=lambda each: _raggedness(each.new or base[each.start : each.end]))
    return found


def _slid(base: Lines, edit: Edit, low: int, high: int) -> Iterator[Edit]:
    """The same insertion or removal, further up and further down."""
    start, end, new = edit
    while start > low and base[start - 1] == (new[-1] if new else base[end - 1]):
        start, end, new = start - 1, end - 1, new[-1:] + new[:-1]
        yield Edit(start, end, new)
    start, end, new = edit
    while end < high and base[end] == (new[0] if new else base[start]):
        start, end, new = start + 1, end + 1, new[1:] + new[:1]
        yield Edit(start, end, new)


def _raggedness(lines: Lines) -> tuple[int, bool]:
    first = next((line for line in lines if line.strip()), "")
    return depth([first]), bool(CLOSER.match(first))


def shifted(lines: Lines, old: str, new: str) -> Lines:
    """Lines that stood by a margin of `old`, for a place where it is `new`. Directives stay at the edge."""
    shared = len(posixpath.commonprefix([old, new]))

    def shift(line: str) -> str:
        if not line.strip("\r\n") or (old and line.startswith("#")):
            return line
        return new + line[len(old) :] if line.startswith(old) else new[shared:] + line.removeprefix(old[shared:])

    return lines if old == new else list(map(shift, lines))


def reindented(text: str, old: str, new: str) -> str:
    """A text that starts within a line, which therefore stays as it is."""
    first, *rest = text.split("\n")
    return "\n".join([first, *shifted(rest, old, new)])
