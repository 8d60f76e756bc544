"""The places that a change edits, which is where its fault was."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from sys import intern
from typing import NamedTuple

from backportbot.engine.causes.blame import DISTINCTIVE, TracedLine
from backportbot.engine.diff.text import essence, tokens
from backportbot.engine.source.roles import FileRole, FileRoles
from backportbot.git.diffs import BlobPair, DiffHunk, blobs_of
from backportbot.git.process import decode
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, FileChange
from backportbot.model.objects import FileEdit

# A change past these sizes has no one fault.
MOST_FILES = 12
MOST_LINES = 300
_COMMENT = re.compile(r"\s*(?:#(?:\s|$)|//|/\*|\*(?:\s|/|$)|<!--|--\s)")
_WORD = re.compile(r"\w")
_LOOK_AROUND = 10  # lines


class Spot(NamedTuple):
    """The lines that a hunk removes. For one that only adds, the lines between which it does."""

    lines: tuple[TracedLine, ...]
    is_insertion: bool

    def is_in(self, text: str) -> bool:
        """Whether a file, given as its essence, has this place."""
        return all(essence(line.text) in text for line in self.lines)

    @property
    def is_distinctive(self) -> bool:
        return sum(len(essence(line.text)) for line in self.lines) >= DISTINCTIVE


class Spots:
    def __init__(self, repository: Repository, roles: FileRoles) -> None:
        self._diffs = repository.objects.diffs
        self._repository, self._history = repository, repository.history
        self._roles = roles
        self._spots: dict[tuple[Commit, ...], list[Spot]] = {}

    def edited(self, change: Change) -> list[FileEdit]:
        """The files that matter in a change, and were there before it."""
        return [edit for edit in self.files(change) if edit.file.old and edit.file.old.is_file]

    def written(self, changes: Sequence[Change]) -> list[FileChange]:
        """The files that matter in these changes, and are there after them."""
        self._history.load_files(commit for change in changes for commit in _diffed(change))
        return [file for change in changes for _, file in self.files(change) if file.new]

    def files(self, change: Change) -> list[FileEdit]:
        """Tests, docs and changelogs matter only in a change that edits nothing else."""
        edits = [FileEdit(commit, file) for commit in _diffed(change) for file in self._history.files(commit)]
        return [edit for edit in edits if not self._roles.is_optional(edit.file.path)] or edits

    def only_writes_notes(self, change: Change) -> bool:
        """A changelog, or new text in a document, may be about any branch, whoever wrote the lines around it."""
        roles = {file.path: self._roles.of(file.path) for _, file in self.files(change)}
        corrected = {roles[spot.lines[0].path] for spot in self.of(change) if not spot.is_insertion}
        return set(roles.values()) <= {FileRole.CHANGELOG, FileRole.DOCUMENT} and FileRole.DOCUMENT not in corrected

    def edits_no_code(self, change: Change) -> bool:
        return all(self._roles.is_optional(file.path) for _, file in self.files(change))

    def load(self, changes: Iterable[Change]) -> None:
        new = {_diffed(change): change for change in changes if _diffed(change) not in self._spots}
        keys = {commits: diffed_ids(change) for commits, change in new.items()}
        self._spots |= self._repository.cache.remember_each(
            "spots", keys, lambda unknown: self._find([new[each] for each in unknown])
        )

    def added_lines(self, files: Iterable[FileChange]) -> set[str]:
        """The essences of the lines that these edits add."""

        def read(pairs: Sequence[BlobPair]) -> Iterator[set[str]]:
            self._diffs.load(pairs)
            return ({essence(text) for hunk in self._diffs[pair].hunks for text in hunk.added} for pair in pairs)

        pairs = {pair: pair for pair in map(blobs_of, files)}
        return set().union(*self._repository.cache.remember_each("added lines", pairs, read).values())

    def _find(self, changes: Sequence[Change]) -> Iterator[list[Spot]]:
        self._history.load_files(commit for change in changes for commit in _diffed(change))
        edited = [files if len(files) <= MOST_FILES else [] for files in map(self.edited, changes)]
        pairs = [blobs_of(file) for files in edited for _, file in files]
        self._diffs.load(pairs)
        inserted_in = {old for old, new in pairs if old and not all(map(_removed_code, self._diffs[old, new].hunks))}
        texts = dict(self._repository.objects.blobs.contents(sorted(inserted_in)))
        for files in edited:
            found = (spot for commit, file in files for spot in self._spots_in(commit, file, texts))
            spots = list(islice(found, MOST_LINES))
            is_small = sum(len(spot.lines) for spot in spots) < MOST_LINES
            yield spots if is_small else []

    def of(self, change: Change) -> list[Spot]:
        if _diffed(change) not in self._spots:
            self.load([change])
        return self._spots[_diffed(change)]

    def _spots_in(self, commit: Commit, file: FileChange, texts: dict[str, bytes]) -> Iterator[Spot]:
        blob = blobs_of(file)[0] or ""
        whole = decode(texts.get(blob, b"")).split("\n")
        for hunk in self._diffs[blobs_of(file)].hunks:
            if removed := _removed_code(hunk)[:MOST_LINES]:
                before, after = (frozenset(tokens("\n".join(side))) for side in (hunk.removed, hunk.added))
                dropped, gained = (tuple(sorted(map(intern, only))) for only in (before - after, after - before))
                lines = (TracedLine(commit.id, file.path, blob, n, text, dropped, gained) for n, text in removed)
                yield Spot(tuple(lines), is_insertion=False)
            elif neighbours := _code_around(hunk.old, whole):
                yield Spot(
                    tuple(TracedLine(commit.id, file.path, blob, n, whole[n]) for n in neighbours), is_insertion=True
                )


def telling_lines(spots: Sequence[Spot]) -> list[TracedLine]:
    """What a change removes says most about its fault. Only one that removes nothing goes by where it adds."""
    removing = [spot for spot in spots if not spot.is_insertion]
    return [line for spot in removing or spots for line in spot.lines]


def telling_lines_by_file(spots: Sequence[Spot]) -> list[TracedLine]:
    """Each file may hold a fault of its own."""
    by_path: dict[str, list[Spot]] = {}
    for spot in spots:
        by_path.setdefault(spot.lines[0].path, []).append(spot)
    return [line for in_file in by_path.values() for line in telling_lines(in_file)]


def diffed_ids(change: Change) -> list[str]:
    """All that a change's spots depend on."""
    return [commit.id for commit in _diffed(change)]


def _diffed(change: Change) -> tuple[Commit, ...]:
    return (change.landed,) if change.landed and change.landed.is_merge else change.commits


def is_code(text: str) -> bool:
    return bool(_WORD.search(text)) and not _COMMENT.match(text)


def _removed_code(hunk: DiffHunk) -> list[tuple[int, str]]:
    return [(number, text) for number, text in zip(hunk.old, hunk.removed, strict=True) if is_code(text)]


def _code_around(rows: range, whole: Sequence[str]) -> list[int]:
    """The nearest line of code on either side."""
    above = range(rows.start - 1, max(rows.start - 1 - _LOOK_AROUND, -1), -1)
    below = range(rows.stop, rows.stop + _LOOK_AROUND)
    nearest = (next((n for n in side if n < len(whole) and is_code(whole[n])), None) for side in (above, below))
    return [number for number in nearest if number is not None]
