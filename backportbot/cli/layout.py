"""Lines that fit the screen, with what many rows share said once below them."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from backportbot.render.markdown import one_line

MANY = 4  # rows, from which on a phrase that they share is said once
_PIPE_WIDTH = 120
_LEAST_ROOM = 40  # for the last column, however wide the others are
_ROOM_FOR_NOTES = 70  # below the last column; with less they start at the left
_NOTE_INDENT = " " * 4
_HANGING = " " * 2


class Entry(NamedTuple):
    cells: Sequence[str]  # the first names it
    notes: Sequence[str] = ()
    shareable: Sequence[str] = ()  # those of its notes that may move below the table


class Line(NamedTuple):
    text: str
    is_note: bool = False


def listed(headings: Sequence[str], entries: Sequence[Entry]) -> Iterator[Line]:
    """A line for each entry, with its own notes under it."""
    about: dict[str, list[str]] = {}
    for entry in entries:
        for note in dict.fromkeys(entry.shareable):
            about.setdefault(note, []).append(entry.cells[0])
    shared = {note: names for note, names in about.items() if len(names) >= MANY}

    heading, *rows = aligned([headings, *(entry.cells for entry in entries)])
    yield Line(heading)
    last_column = len(heading) - len(headings[-1])
    indent = " " * last_column if _width() - last_column >= _ROOM_FOR_NOTES else _NOTE_INDENT
    for row, entry in zip(rows, entries, strict=True):
        yield Line(row)
        own = [note for note in entry.notes if note not in shared]
        own[:1] = [note.removeprefix("but ") for note in own[:1]]  # what it answered has moved below
        yield from (Line(wrapped(text, indent), is_note=True) for text in _packed(own, _width() - len(indent)))
    if shared:
        yield Line("")
    for note, names in sorted(shared.items(), key=lambda each: -len(each[1])):
        whose = f"all {len(names)}" if len(names) == len(entries) else ", ".join(names)
        yield Line(wrapped(f"{note.removeprefix('but ').removesuffix('.')}: {whose}", hanging=_NOTE_INDENT))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A last cell that is too long goes on below, in its own column."""
    cells = [list(map(one_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)][:-1]
    margin = " " * sum(width + 2 for width in widths)
    room = max(_LEAST_ROOM, _width() - len(margin))
    lines = []
    for *first, last in cells:
        folded = f"\n{margin}".join(_folded(last, room))
        lines.append("  ".join([*map(str.ljust, first, widths), folded]).rstrip())
    return lines


def wrapped(text: str, indent: str = "", *, hanging: str = "") -> str:
    room = max(_LEAST_ROOM, _width() - len(indent + hanging))
    return indent + f"\n{indent}{hanging}".join(_folded(one_line(text), room))


def message(text: str) -> str:
    """For stderr. Only a terminal gets it folded, so that a log has each on one line. Indented lines are quotations."""
    if not sys.stderr.isatty():
        return text
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else _columns_of_stderr()
    room = max(_LEAST_ROOM, columns - len(_HANGING))
    lines = (line if line[:1].isspace() else f"\n{_HANGING}".join(_folded(line, room)) for line in text.split("\n"))
    return "\n".join(lines)


def _columns_of_stderr() -> int:
    with suppress(OSError):
        return os.get_terminal_size(sys.stderr.fileno()).columns or _PIPE_WIDTH
    return _PIPE_WIDTH


def _folded(text: str, room: int) -> list[str]:
    """Paths and URLs stay whole, so that they can be copied."""
    return [text] if len(text) <= room else textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)


def _packed(notes: Sequence[str], room: int) -> list[str]:
    """A line ends between notes where it can."""
    lines: list[str] = []
    for note in notes:
        gap = " " if lines and lines[-1].endswith(".") else " · "
        if lines and len(lines[-1] + gap + note) <= room:
            lines[-1] += gap + note
        else:
            lines.append(note)
    return lines


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPE_WIDTH
