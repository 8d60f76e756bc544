"""Splits git's diff3 output into settled lines and conflict hunks."""

from typing import NamedTuple

from backportbot.git.content import MARKER_SIZE

Lines = list[str]  # each with its line ending


class Hunk(NamedTuple):
    ours: Lines
    base: Lines
    theirs: Lines


def split_lines(text: str) -> Lines:
    """Splits at line feeds alone, as git does."""
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def parse(marked: str) -> list[Lines | Hunk]:
    """Settled lines and hunks in turn, starting and ending with settled lines."""
    markers = [letter * MARKER_SIZE for letter in "<|=>"]
    sections: list[Lines] = [[]]
    for line in split_lines(marked):
        if line.startswith(expected := markers[(len(sections) - 1) % 4]) and line[len(expected) :][:1] in " \r\n":
            sections.append([])
        else:
            sections[-1].append(line)
    if len(sections) % 4 != 1:
        return [split_lines(marked)]
    parts: list[Lines | Hunk] = [sections[0]]
    for start in range(1, len(sections), 4):
        parts += [Hunk(*sections[start : start + 3]), sections[start + 3]]
    return parts


def with_markers(hunk: Hunk, newline: str) -> Lines:
    """The hunk as a person expects to find it in a file."""
    return [
        f"<<<<<<< release branch{newline}",
        *hunk.ours,
        f"||||||| before the fix{newline}",
        *hunk.base,
        f"======={newline}",
        *hunk.theirs,
        f">>>>>>> the fix{newline}",
    ]


def marker_count(text: str) -> int:
    return sum(
        line.startswith(("<<<<<<< ", ">>>>>>> ", "||||||| ")) or line.rstrip() == "=======" for line in text.split("\n")
    )
