"""Lines that a change removes, and that the branch still has somewhere else."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from backportbot.engine.diff.patches import inverse, line_key
from backportbot.engine.diff.similarity import dice
from backportbot.engine.diff.text import unspaced
from backportbot.engine.presence.compared_file import ComparedFile
from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import looks
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.git.snapshot import Snapshot
from backportbot.model import Entry

_RENAMED_LINE = 0.7  # the likeness of a line to itself with a name changed; lower finds more leftovers, and is safer
_SAMPLED_LINES = 20  # of a removal, which are looked for
_COMPARED_LINES = 300  # of a file, which they are held against pair by pair


class Leftovers:
    def __init__(self, inspector: Inspector, trail: CodeTrail) -> None:
        self._inspector, self._patches, self._trail = inspector, inspector.patches, trail
        self._surplus = lru_cache(maxsize=256)(self._read_surplus)
        self._moves_around = cache(lambda commit: inspector.moves.among(trail.files_around(commit)))

    def holders(self, edits: Sequence[JudgedEdit], after: Snapshot, tip: Snapshot) -> Iterator[str]:
        """The files of `tip` that have what the change takes away, where the trunk, `after` it, does not."""
        for edit in edits:
            if rows := self._removed(edit):
                for path in dict.fromkeys(self._destinations(edit.file.path, rows)):
                    on_trunk = edit.file.new if path == edit.file.path else after.get(path)
                    if _are_among(rows, self._surplus(tip.get(path), on_trunk)):
                        yield path

    def _removed(self, edit: JudgedEdit) -> list[str]:
        """The longest lines of an edit that puts nothing in their place."""
        rows = []
        if edit.place:
            rows = [] if edit.place.added.telling() else edit.place.removed.telling().rows
        elif not edit.file.new and (deleted := self._inspector.compared_file(edit.file.old)):
            rows = [row for index, row in enumerate(deleted.code) if deleted.is_telling(index)]
        return sorted(rows, key=lambda row: -len(row.strip()))[:_SAMPLED_LINES]

    def _destinations(self, path: str, rows: list[str]) -> Iterator[str]:
        """The files into which a commit that took the lines from `path`, or its neighbour, wrote their like."""
        keys = frozenset(map(line_key, rows))
        removals, edits = inverse(keys), self._trail.edits_to(path)
        self._patches.load(file for _, file in edits)
        for commit, edit in edits:
            if removals & self._patches.of_files([edit]):
                files = self._moves_around(commit).likely_receivers(keys)
                yield from (file.path for file in files if _are_among(rows, self._surplus(file.new, file.old)))

    def _read_surplus(self, entry: Entry | None, other: Entry | None) -> list[str]:
        """The lines that one version has more often than the other."""
        one, two = (self._inspector.compared_file(version) or ComparedFile("") for version in (entry, other))
        more = one.counts - two.counts
        return [row for key, row in zip(one.keys, one.code, strict=True) if key in more]


def _are_among(rows: list[str], others: list[str]) -> bool:
    """Whether most of the lines are there, as they were or with other names in them."""
    keys = set(map(unspaced, others))
    missing = [row for row in rows if unspaced(row) not in keys]
    candidates = looks(others) if missing and len(others) <= _COMPARED_LINES else []
    gone = [line for line in looks(missing) if not any(dice(line, other) >= _RENAMED_LINE for other in candidates)]
    return 2 * len(gone) < len(rows)
