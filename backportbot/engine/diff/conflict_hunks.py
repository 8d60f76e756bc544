"""A merge of one file, as the lines that git settles and the hunks that it cannot."""

import re
from collections.abc import Iterable

from backportbot.engine.diff.text import Lines, split_lines
from backportbot.engine.diff.three_way import HasSides, ThreeWay
from backportbot.git.content import MARKER_SIZE, BlobMerge
from backportbot.git.repository import Repository
from backportbot.model import Entry

_MARKER = re.compile(rf"\n([<|=>])\1{{{MARKER_SIZE - 1}}}(?:[ \r].*)?$", re.MULTILINE)


class ConflictHunk(ThreeWay[Lines]):
    __slots__ = ()


MergeParts = list[Lines | ConflictHunk]  # in turn, starting and ending with settled lines


def merge_parts(repository: Repository, file: HasSides[Entry | None]) -> MergeParts:
    """Both sides must have the file. One that is binary or too large is a single part with no lines."""
    return merge_parts_of_each(repository, [file])[0]


def merge_parts_of_each(repository: Repository, files: Iterable[HasSides[Entry | None]]) -> list[MergeParts]:
    """The same for many files, in one git process."""
    wanted = list(map(_marked_merge, files))
    merged = repository.content.merge(wanted)
    return [parse(repository.objects.blobs.text_or_empty(Entry("100644", merged[each].id))) for each in wanted]


def load_merge_parts(repository: Repository, files: Iterable[HasSides[Entry | None]]) -> None:
    """Has one git process make the merges whose parts may be asked for."""
    repository.content.merge(map(_marked_merge, files))


def hunks_in(parts: MergeParts) -> list[ConflictHunk]:
    return [part for part in parts if isinstance(part, ConflictHunk)]


def parse(marked: str) -> MergeParts:
    """Reads git's diff3 output."""
    markers = "<|=>"
    sections: list[Lines] = []
    text, start = f"\n{marked}", 1
    for line in _MARKER.finditer(text):
        if line[1][0] == markers[len(sections) % len(markers)]:
            sections.append(split_lines(text[start : line.start() + 1]))
            start = line.end() + 1
    sections.append(split_lines(text[start:]))
    if len(sections) % len(markers) != 1:
        return [split_lines(marked)]
    parts: MergeParts = [sections[0]]
    for start in range(1, len(sections), len(markers)):
        ours, base, theirs, settled = sections[start : start + len(markers)]
        parts += [ConflictHunk(base, ours, theirs), settled]
    return parts


def with_markers(hunk: HasSides[Lines], newline: str) -> Lines:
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


def _marked_merge(file: HasSides[Entry | None]) -> BlobMerge:
    base, ours, theirs = file.base, file.ours, file.theirs
    assert ours and theirs
    return BlobMerge(base.id if base and base.is_file else None, ours.id, theirs.id, "hunks")
