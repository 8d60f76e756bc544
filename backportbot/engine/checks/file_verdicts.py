"""A verdict on each file of a pick, and the places in it that a reviewer should read."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from backportbot.engine.checks.doubts import Doubt
from backportbot.engine.diff import align
from backportbot.engine.diff.conflict_hunks import ConflictHunk, MergeParts, merge_parts
from backportbot.engine.diff.text import Lines, split_lines
from backportbot.engine.pick.apply import Step
from backportbot.engine.source.roles import FileRoles
from backportbot.git.repository import Repository
from backportbot.model import Adaptation, FileState, FileVerdict

RENAMED = "renamed"  # the one adaptation that a clean pick can have
_SETTLED = (FileState.MERGED, FileState.RESOLVED)


class ReviewSpot(NamedTuple):
    """A line of the result, with the conflict that was settled there or else the line's text."""

    line: int
    hunk: ConflictHunk | None = None
    quote: str | None = None


class FileReview(NamedTuple):
    steps: Sequence[Step]
    adaptations: Collection[Adaptation]
    doubts: Collection[Doubt]
    conflicts: dict[str, str]  # the paths that are left, and why

    def verdicts(self, repository: Repository, roles: FileRoles) -> tuple[FileVerdict, ...]:
        """Those that need a person come first, and code before the rest."""
        paths = {path for step in self.steps for path in (*step.edits, *(file.path for file in step.files))}
        paths |= {*self.conflicts, *(each.path for each in self.adaptations), *(doubt.path for doubt in self.doubts)}
        verdicts = [self._verdict(repository, roles, path) for path in sorted(paths)]
        return tuple(sorted(verdicts, key=lambda each: (-list(FileState).index(each.state), not each.is_code)))

    def places(self, repository: Repository, path: str) -> list[ReviewSpot]:
        doubts = [doubt for doubt in self.doubts if doubt.path == path]
        if not doubts or not self.steps:
            return []
        final = split_lines(repository.objects.blobs.text_or_empty(self.steps[-1].after.get(path)))
        # A doubt that names no place is about all that conflicted.
        is_general = any(not doubt.hunk and not doubt.quote for doubt in doubts)
        named = [doubt.hunk for doubt in doubts]
        found = [place for place in self._conflicted(repository, path, final) if is_general or place.hunk in named]
        quotes = dict.fromkeys(doubt.quote for doubt in doubts if doubt.quote)
        found += [
            ReviewSpot(line, quote=quote) for quote in quotes if (line := self._line_of(repository, path, quote, final))
        ]
        return sorted(found, key=lambda place: place.line)

    def _verdict(self, repository: Repository, roles: FileRoles, path: str) -> FileVerdict:
        doubts = [doubt.reason for doubt in self.doubts if doubt.path == path]
        notes = [each.note for each in self.adaptations if each.path == path]
        if path in self.conflicts:
            state, reasons = FileState.CONFLICT, [self.conflicts[path]]
        elif doubts:
            state, reasons = FileState.NEEDS_LOOK, doubts
        else:
            is_resolved = any(each.path == path and each.rule != RENAMED for each in self.adaptations)
            state, reasons = FileState.RESOLVED if is_resolved else FileState.MERGED, notes
        lines = tuple(dict.fromkeys(place.line for place in self.places(repository, path)))
        return FileVerdict(path, state, self._is_code(repository, roles, path), tuple(dict.fromkeys(reasons)), lines)

    def _is_code(self, repository: Repository, roles: FileRoles, path: str) -> bool:
        if not roles.is_changelog(path):  # content can only show that a changelog's name misleads
            return not roles.is_optional(path)
        entries = (file.theirs or file.ours for step in self.steps for file in step.files if file.path == path)
        entry = next(entries, None)
        repository.objects.prefetch([entry.id] if entry and entry.is_file else [])
        return not roles.is_optional(path, repository.objects.blobs.text_or_empty(entry))

    def _conflicted(self, repository: Repository, path: str, final: Lines) -> Iterator[ReviewSpot]:
        for file in (file for step in self.steps for file in step.files if file.path == path):
            if file.ours and file.theirs and file.ours.is_file and file.theirs.is_file:
                yield from _spots_of_hunks(merge_parts(repository, file), final)

    def _line_of(self, repository: Repository, path: str, quote: str, final: Lines) -> int | None:
        """Of several equal lines, the first that the pick wrote."""
        rows = [row for row, line in enumerate(final) if line.split() == quote.split()]
        if rows[1:]:
            before = split_lines(repository.objects.blobs.text_or_empty(self.steps[0].before.get(path)))
            kept = {row for _, row in align.matches(before, final)}
            rows.sort(key=kept.__contains__)
        return rows[0] + 1 if rows else None


def _spots_of_hunks(parts: MergeParts, final: Lines) -> Iterator[ReviewSpot]:
    """For each hunk, the first line that the resolution wrote there, or where the branch's lines stayed."""
    unresolved: Lines = []  # with the branch's side of each hunk
    hunks: list[tuple[int, ConflictHunk]] = []
    for part in parts:
        if isinstance(part, ConflictHunk):
            hunks.append((len(unresolved), part))
        unresolved += part.ours if isinstance(part, ConflictHunk) else part
    edits = align.edits_between_common_ends(unresolved, final) if hunks else []
    growth = [0, *accumulate(len(new) - (end - start) for start, end, new in edits)]  # before each edit
    for row, hunk in hunks:
        nearest = bisect_left(edits, row, key=lambda edit: edit.end)
        is_edited = nearest < len(edits) and edits[nearest].start <= row + len(hunk.ours)
        line = (edits[nearest].start if is_edited else row) + growth[nearest] + 1
        yield ReviewSpot(max(min(line, len(final)), 1), hunk)


def is_code_settled(verdicts: Collection[FileVerdict]) -> bool:
    """A conflict anywhere stops the pick before the guards have seen the code."""
    return all(each.state in _SETTLED or (not each.is_code and each.state is FileState.NEEDS_LOOK) for each in verdicts)
