"""The four texts of one picked file."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from backportbot import limits
from backportbot.engine.diff import align
from backportbot.git.blobs import as_text, or_empty

if TYPE_CHECKING:
    from backportbot.engine.pick.apply import Step


class _FourTexts(NamedTuple):
    path: str
    base: str
    ours: str
    theirs: str
    result: str


class PickedFile(_FourTexts):
    """A side that is absent, binary or too large to resolve is empty here."""

    @cached_property
    def added_rows(self) -> dict[int, str]:
        """The result's lines that the branch's file does not have."""
        known = {line.strip() for line in self.ours.split("\n")}
        return {row: line for row, line in enumerate(self.result.split("\n")) if line.strip() not in known}

    @cached_property
    def written_rows(self) -> list[int]:
        """The result's rows that are new at their place, though the file may have the same line elsewhere."""
        rows: list[int] = []
        shift = 0
        for start, end, lines in align.edits_between_common_ends(self.ours.split("\n"), self.result.split("\n")):
            rows += range(start + shift, start + shift + len(lines))
            shift += len(lines) - (end - start)
        return rows

    @property
    def written_lines(self) -> list[str]:
        lines = self.result.split("\n")
        return [lines[row] for row in self.written_rows]

    @cached_property
    def is_minified(self) -> bool:
        """Whether the pick adds or removes a line that is too long to be read name by name."""
        before, after = self.ours.split("\n"), self.result.split("\n")
        return has_long_line(before + after) and has_long_line(set(before) ^ set(after))


def has_long_line(lines: Iterable[str]) -> bool:
    return max(map(len, lines), default=0) > limits.PARSED_LINE_LENGTH


def picked_files(step: "Step") -> list[PickedFile]:
    """The files that a step writes."""
    merged = {file.path: (file.base, file.ours, file.theirs) for file in step.files}
    entries = {}
    for path, result in step.edits.items():
        if result:
            untouched_by_the_fix = (step.before.get(path),) * 3
            entries[path] = (*merged.get(path, untouched_by_the_fix), result)
    blobs = dict.fromkeys(entry.id for four in entries.values() for entry in four if entry and entry.is_file)
    texts = {blob: or_empty(as_text(content)) for blob, content in step.before.objects.blobs.contents(list(blobs))}
    return [
        PickedFile(path, *(texts.get(side.id, "") if side else "" for side in four)) for path, four in entries.items()
    ]
