"""Git's diff between two versions of a file. Each is asked for once in a run, and many in one process."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING

from backportbot import limits
from backportbot.git.batches import in_batches
from backportbot.git.process import decode
from backportbot.model import FileChange

if TYPE_CHECKING:
    from backportbot.git.objects import Objects

_FILE_HEADER = re.compile(r"^diff --git a/(\d+) b/\d+$", re.MULTILINE)
_HUNK_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n", re.MULTILINE)
_LOADED_AT_ONCE = 8_000  # diffs, which bounds the memory that their blobs' sizes take
_NEW_START = attrgetter("new.start")

BlobPair = tuple[str | None, str | None]  # old and new


def blobs_of(file: FileChange) -> BlobPair:
    old, new = (entry.id if entry and entry.is_file else None for entry in (file.old, file.new))
    return old, new


class DiffHunk:
    """Lines are numbered from 0. An empty range stands before the line of its number."""

    __slots__ = ("body", "new", "old")  # a long history has very many

    def __init__(self, old: range, new: range, body: str) -> None:
        self.old, self.new, self.body = old, new, body

    @property
    def removed(self) -> tuple[str, ...]:
        return _lines_after("-", self.body)

    @property
    def added(self) -> tuple[str, ...]:
        return _lines_after("+", self.body)


class FileDiff:
    """`text` starts at the first hunk's header. Binary, huge and unobtainable files have none."""

    __slots__ = ("_hunks", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self._hunks: list[DiffHunk] | None = None

    @property
    def hunks(self) -> list[DiffHunk]:
        if self._hunks is None:
            fields = iter(_HUNK_HEADER.split(self.text)[1:])
            self._hunks = [
                DiffHunk(_span(old, old_count), _span(new, new_count), body)
                for old, old_count, new, new_count, body in zip(*[fields] * 5, strict=True)
            ]
        return self._hunks

    @property
    def changed_lines(self) -> list[str]:
        """The removed and added lines in order, each after its sign."""
        return [line for line in self.text.split("\n") if line.startswith(("+", "-"))]

    def before(self, number: int) -> int | DiffHunk:
        """A line's number in the older version, or else the hunk that added it. For a diff without context."""
        passed = bisect_right(self.hunks, number, key=_NEW_START)
        if not passed:
            return number
        hunk = self.hunks[passed - 1]
        return hunk if number in hunk.new else number - hunk.new.stop + hunk.old.stop


class Diffs:
    def __init__(self, objects: "Objects") -> None:
        self._objects = objects
        self._known: dict[BlobPair, FileDiff] = {}

    def __contains__(self, pair: BlobPair) -> bool:
        return pair in self._known

    def __getitem__(self, pair: BlobPair) -> FileDiff:
        """Without context. Call `load` first where there are many."""
        if pair not in self._known:
            self.load([pair])
        return self._known[pair]

    def load(self, pairs: Iterable[BlobPair]) -> None:
        new = list(dict.fromkeys(pair for pair in pairs if pair not in self._known))
        for start in range(0, len(new), _LOADED_AT_ONCE):
            self._known |= self._ask_git(new[start : start + _LOADED_AT_ONCE], context=0)

    def forget(self) -> None:
        self._known.clear()

    def of(self, files: Iterable[FileChange], context: int = 0) -> list[FileDiff]:
        """One for each file. Diffs with context are for people to read, and are not kept."""
        pairs = list(map(blobs_of, files))
        if not context:
            self.load(pairs)
        found = self._ask_git(pairs, context) if context else self._known
        return [found[pair] for pair in pairs]

    def _ask_git(self, pairs: Iterable[BlobPair], context: int) -> dict[BlobPair, FileDiff]:
        found = dict.fromkeys(pairs, FileDiff(""))
        sizes = self._objects.sizes(blob for pair in found for blob in pair if blob)
        small = {blob for blob, size in sizes.items() if size <= limits.COMPARED_FILE_BYTES} | {None}
        wanted = list(filter(small.issuperset, found))
        total_bytes = sum(sizes[blob] for pair in wanted for blob in pair if blob)
        for batch in in_batches(partial(self._diff_batch, context), wanted, total_bytes):
            found |= batch
        return found

    def _diff_batch(self, context: int, pairs: Sequence[BlobPair]) -> dict[BlobPair, FileDiff]:
        # Padded, so that git reads them in this order.
        old = self._objects.write_flat_tree({f"{n:05}": blob for n, (blob, _) in enumerate(pairs)})
        new = self._objects.write_flat_tree({f"{n:05}": blob for n, (_, blob) in enumerate(pairs)})
        patch = self._objects.scratch.run("diff-tree", "-p", f"-U{context}", "--histogram", old, new)
        parts = _FILE_HEADER.split(decode(patch))
        return {
            pairs[int(number)]: FileDiff(text[start + 1 :])
            for number, text in zip(parts[1::2], parts[2::2], strict=True)
            if (start := text.find("\n@@")) >= 0
        }


@lru_cache(maxsize=4096)
def _lines_after(sign: str, body: str) -> tuple[str, ...]:
    return tuple([line[1:] for line in body.split("\n") if line.startswith(sign)])


@lru_cache(maxsize=8192)
def _span(start: str, count: str | None) -> range:
    length = int(count or 1)
    first = int(start) - bool(length)
    return range(first, first + length)
