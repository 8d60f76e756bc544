"""The renames and the moved code within one commit, or within what several do in all."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from backportbot.engine.diff.patches import Patch, Patches, inverse
from backportbot.engine.diff.similarity import containment
from backportbot.engine.moves.catalogue import extension_of
from backportbot.engine.moves.similar_files import Fingerprints, RenameCandidates, likeness_of
from backportbot.model import FileChange


class MoveSources(NamedTuple):
    files: list[FileChange]
    is_complete: bool  # False where a change has too many files to search them all


class ChangeMoves:
    """Nothing is read until a question needs it."""

    def __init__(self, files: Sequence[FileChange], fingerprints: Fingerprints, patches: Patches) -> None:
        self._files, self._fingerprints, self._patches = files, fingerprints, patches
        self._thresholds = fingerprints.thresholds
        self._written_by_extension: dict[str, list[FileChange]] = {}
        self._gains_by_extension: dict[str, list[tuple[FileChange, Patch]]] = {}

    # Whole files

    def other_name(self, path: str) -> str | None:
        """For a file that is deleted, its new name; for one that is added, its old name."""
        own, others = (self._deleted, self._added) if path in self._deleted.entries else (self._added, self._deleted)
        partner = others.closest(path, own) if path in own.entries else None
        # Twins that move together each resemble the other's new file too, so the choice must be mutual.
        return partner if partner and own.closest(partner, others) == path else None

    def vacated_name(self, path: str) -> str | None:
        """For a file that is added, the neighbour whose lines it took, and whose name stays in use."""
        fingerprints, files = self._fingerprints, {file.path: file for file in self._files}
        added = files[path].new
        if not added or not added.is_file:
            return None
        kind = posixpath.dirname(path), extension_of(path)
        kin = (file for file in self._files if (posixpath.dirname(file.path), extension_of(file.path)) == kind)
        edited = {name: old for name, old, new in kin if old and new and old.is_file and new.is_file}
        name = RenameCandidates(fingerprints, edited).closest(path, RenameCandidates(fingerprints, {path: added}))
        if not name or not (left := files[name].new):
            return None
        fingerprints.prefetch([left])
        kept = likeness_of(fingerprints.lines(edited[name].id), fingerprints.lines(left.id))
        return name if kept < self._thresholds.rename_likeness else None

    def with_earlier_content(self) -> list[FileChange]:
        """The files, with each added one as an edit of the deleted file that it came from, whole or as a part."""
        gone = [file for file in self._files if not file.new]
        by_blob = {file.old.id: file for file in gone if file.old}
        by_name = {posixpath.basename(file.path): file for file in gone}
        files = []
        for file in self._files:
            earlier = None
            if gone and file.new and not file.old:
                earlier = (
                    by_blob.get(file.new.id)
                    or by_name.get(posixpath.basename(file.path))
                    or self._split_from(file, gone)
                )
            files.append(file._replace(old=earlier.old) if earlier and earlier.old != file.new else file)
        return files

    # Blocks of code

    def may_have_receivers(self, file: FileChange) -> bool:
        """Whether other files in the same language are written."""
        return any(other != file for other in self._written(extension_of(file.path)))

    def receivers(self, file: FileChange) -> list[FileChange]:
        """The edits by which other files gained what this one lost."""
        extension = extension_of(file.path)
        written = self._written(extension)
        if not file.new and (renamed := [other for other in written if not other.old and other.new == file.old]):
            return renamed
        lost = _net_gain(inverse(self._patches.of_files([file])))
        if len(lost) < self._thresholds.block_lines:
            return []
        sharing = ((other, gained) for other, gained in self._gains(extension) if not gained.isdisjoint(lost))
        return [other for other, gained in sharing if other != file and self._is_one_block(lost, gained)]

    def likely_receivers(self, lines: Patch) -> list[FileChange]:
        """The files worth searching for these lines: all of a few, or else those that gain most of them."""
        written = [file for file in self._files if file.new]
        if len(written) <= self._thresholds.receivers_searched:
            return written
        votes = Counter(file for line in lines for file in self._gainers.get(line, ()))
        leading = votes.most_common(self._thresholds.receivers_searched)
        return [file for file, count in leading if 2 * count > len(lines)]

    def sources(self, file: FileChange) -> MoveSources:
        """The files from which lines may have moved into this one. The more there are, the closer kin they must be."""
        most = self._thresholds.sources_searched
        sources = [other for other in self._files if other.old and other.old.is_file]
        if len(sources) > most:
            extension = extension_of(file.path)
            sources = [other for other in sources if other.path.endswith(extension)]
        if len(sources) <= most:
            return MoveSources(sources, is_complete=True)
        name = posixpath.basename(file.path)
        closest = [other for other in sources if other.old == file.new or posixpath.basename(other.path) == name]
        return MoveSources(closest[:most], is_complete=False)

    def _written(self, extension: str) -> list[FileChange]:
        if extension not in self._written_by_extension:
            self._written_by_extension[extension] = [f for f in self._files if f.new and f.path.endswith(extension)]
        return self._written_by_extension[extension]

    def _gains(self, extension: str) -> list[tuple[FileChange, Patch]]:
        """Each file of a large change may be asked about, and all are compared with the same ones."""
        if extension not in self._gains_by_extension:
            self._patches.load(written := self._written(extension))
            self._gains_by_extension[extension] = [(f, _net_gain(self._patches.of_files([f]))) for f in written]
        return self._gains_by_extension[extension]

    def _split_from(self, added: FileChange, gone: Sequence[FileChange]) -> FileChange | None:
        self._patches.load([added, *gone])
        lines = self._patches.of_files([added])
        for file in gone:
            if containment(lines, within=inverse(self._patches.of_files([file]))) >= self._thresholds.moved_share:
                return file
        return None

    def _is_one_block(self, lost: Patch, gained: Patch) -> bool:
        is_long_enough = len(gained & lost) >= self._thresholds.block_lines
        share = max(containment(lost, within=gained), containment(gained, within=lost))
        return is_long_enough and share >= self._thresholds.moved_share

    @cached_property
    def _deleted(self) -> RenameCandidates:
        entries = {name: old for name, old, new in self._files if old and old.is_file and not new}
        return RenameCandidates(self._fingerprints, entries)

    @cached_property
    def _added(self) -> RenameCandidates:
        entries = {name: new for name, old, new in self._files if new and new.is_file and not old}
        return RenameCandidates(self._fingerprints, entries)

    @cached_property
    def _gainers(self) -> dict[int, list[FileChange]]:
        written = [file for file in self._files if file.new]
        self._patches.load(written)
        gainers: dict[int, list[FileChange]] = {}
        for file in written:
            for line in self._patches.of_files([file]):
                gainers.setdefault(line, []).append(file)
        return gainers


def _net_gain(changed: Patch) -> Patch:
    """The lines that an edit adds, and does not remove from another place in the file."""
    return frozenset(line for line in changed - inverse(changed) if line >= 0)
