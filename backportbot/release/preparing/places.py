"""The lines of a file that hold the version, and finding them again in a later state of the file."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backportbot.conventions.versions import Version
from backportbot.release.preparing.spellings import OneNumber, VersionLine, padded, version_line

_LONGEST_LINE = 400
_SPLIT_WITHIN = 12  # lines, from the major number to the last
_SAYS_VERSION = re.compile(r"version|release|\bv(?:er|sn)\b|_ver\b|major|minor|patch|micro", re.I)
_SAYS_HISTORY = re.compile(r"version(?:added|changed|removed)|deprecat|since|\bmin|_min|require|^\s*(?:# |//|\*)", re.I)
_ORIGIN = re.compile(
    r"^\W*(?:checksum|integrity|resolved|source\W+registry)\b|(?:checksum|sha\d{1,3}|\bh1)\W+[\w/+]{20}", re.I
)
_WORDS_OF_A_NAME = 3  # before the version; further off, a word is part of a sentence
_ENTRY_LINES = 3  # below a locked package's version, within which its origin follows


class Place(NamedTuple):
    path: str
    line: VersionLine
    above: str  # the line that tells it from others like it, as a package's name does in a lock file
    is_unique: bool
    between_releases: str = ""  # the line that a release replaced with it

    def row_in(self, lines: Sequence[str]) -> list[int]:
        alike = _rows_like(self.line, lines)
        if self.is_unique and len(alike) == 1:
            return alike
        if anchored := [row for row in alike if _above(lines, row) == self.above]:
            return anchored
        if not self.is_unique or not self.between_releases.strip():
            return []
        resting = [row for row, line in enumerate(lines) if line.strip() == self.between_releases.strip()]
        return resting if len(resting) == 1 else []

    def own_rows(self, lines: Sequence[str], current: Sequence[Version]) -> list[int]:
        """Where lines that look alike have different versions, only a `current` one is the product's."""
        rows = self.row_in(lines)
        if len({tuple(self.line.read(lines[row])) for row in rows}) < 2:
            return rows
        return [row for row in rows if any(self.line.holds(lines[row], version) for version in current)]

    @property
    def is_named_version(self) -> bool:
        """Whether the line, or the name of a file that has little else, calls it the version."""
        before = self.line.texts[0]
        words = [word for word in before.split() if re.search(r"[a-z]{2}", word, re.I)]
        name = " ".join(words[-_WORDS_OF_A_NAME:]) or posixpath.basename(self.path)
        return bool(_SAYS_VERSION.search(name)) and not _SAYS_HISTORY.search(before)


def places_at(path: str, lines: Sequence[str], rows: Iterable[int], version: Version) -> dict[int, Place]:
    """Those of the rows that hold a version. One number of a split version brings the rows of the others."""
    found: dict[int, VersionLine] = {}
    for row in rows:
        if len(lines[row]) > _LONGEST_LINE or _is_locked_dependency(lines, row):
            continue
        if whole := version_line(lines[row], version):
            found[row] = whole
        elif _only_number(lines[row]) in padded(version.numbers):
            found = _split_around(lines, row, version) | found
    return {
        row: Place(path, line, _above(lines, row), is_unique=len(_rows_like(line, lines)) == 1)
        for row, line in sorted(found.items())
    }


def _split_around(lines: Sequence[str], row: int, version: Version) -> dict[int, VersionLine]:
    """Neighbouring lines that give the version's numbers one by one, with this row among them."""
    nearby = range(max(row - _SPLIT_WITHIN, 0), min(row + _SPLIT_WITHIN, len(lines)))
    numbered = [near for near in nearby if _only_number(lines[near]) is not None]
    for wanted in (padded(version.numbers), version.numbers):
        for start in range(len(numbered)):
            rows = numbered[start : start + len(wanted)]
            if row not in rows or tuple(_only_number(lines[near]) for near in rows) != wanted:
                continue
            if any(_SAYS_VERSION.search(lines[near]) for near in rows):
                parts = {near: version_line(lines[near], version, [OneNumber(n)]) for n, near in enumerate(rows)}
                return {near: part for near, part in parts.items() if part}
    return {}


def _only_number(line: str) -> int | None:
    numbers = re.findall(OneNumber.pattern, line[:_LONGEST_LINE])
    return int(numbers[0]) if len(numbers) == 1 else None


def _rows_like(model: VersionLine, lines: Sequence[str]) -> list[int]:
    return [row for row, line in enumerate(lines) if len(line) <= _LONGEST_LINE and model.read(line)]


def _above(lines: Sequence[str], row: int) -> str:
    """Without its numbers, since it may hold the version too."""
    filled = (lines[above] for above in range(row - 1, -1, -1) if lines[above].strip())
    return re.sub(r"\b\d[\w.+-]*|\s", "", next(filled, ""))


def _is_locked_dependency(lines: Sequence[str], row: int) -> bool:
    """A lock file says where each package comes from, except for the project's own."""
    for line in lines[row + 1 : row + 1 + _ENTRY_LINES]:
        if not line.strip() or line.strip().startswith(("}", "[")):
            return False
        if _ORIGIN.search(line):
            return True
    return False
