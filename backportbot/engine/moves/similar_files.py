"""How alike two files are, and which of many files is most like another."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from math import ceil

from backportbot import limits
from backportbot.engine.moves.catalogue import fingerprint
from backportbot.engine.moves.thresholds import MoveThresholds
from backportbot.git.objects import Objects
from backportbot.model import Entry

_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_WORTH_AN_INDEX = 8  # questions; until then, comparing with every file is cheaper
_WORTH_A_BATCH = 400  # files


def likeness_of(one: frozenset[int], other: frozenset[int], at_least: float = 0) -> float:
    larger = max(len(one), len(other), 1)
    return len(one & other) / larger if min(len(one), len(other)) >= at_least * larger else 0


class Fingerprints:
    """The lines by which each blob can be recognised."""

    def __init__(self, objects: Objects, thresholds: MoveThresholds) -> None:
        self._objects, self.thresholds = objects, thresholds
        self._prefetched: set[str] = set()
        self.lines = lru_cache(maxsize=4096)(self._read_lines)

    def prefetch(self, entries: Iterable[Entry]) -> None:
        """Lets a partial clone fetch, in one request, the files that are about to be compared."""
        new = {entry.id for entry in entries} - self._prefetched
        self._prefetched |= new
        self._objects.prefetch(new)

    def lines_of_all(self, entries: Iterable[Entry]) -> dict[str, frozenset[int]]:
        """By blob."""
        wanted = {entry.id: entry for entry in entries}
        self.prefetch(wanted.values())
        batch = self._objects.blobs.contents(list(wanted)) if len(wanted) > _WORTH_A_BATCH else ()
        found = {blob: fingerprint(blob, content) for blob, content in batch}
        return found | {blob: self.lines(blob) for blob in wanted.keys() - found.keys()}

    def _read_lines(self, blob: str) -> frozenset[int]:
        return fingerprint(blob, self._objects.blobs.content(blob) or b"")


class RenameCandidates:
    """The files that a commit deletes, or those that it adds."""

    def __init__(self, fingerprints: Fingerprints, entries: Mapping[str, Entry]) -> None:
        self.entries, self._fingerprints = entries, fingerprints
        self._least_likeness = fingerprints.thresholds.rename_likeness
        self._questions = 0
        self._by_blob: dict[str, list[str]] = defaultdict(list)
        for path, entry in entries.items():
            self._by_blob[entry.id].append(path)

    def closest(self, path: str, home: "RenameCandidates") -> str | None:
        """The one file that is most like that file of `home`."""
        blob = home.entries[path].id
        if blob == _EMPTY_BLOB or not self.entries:
            return None
        if identical := self._by_blob.get(blob):
            is_crowd = len(identical) > limits.RENAME_CANDIDATES
            best = [name for name in self._namesakes(path) if self.entries[name].id == blob] if is_crowd else identical
        else:
            best = self._most_like(path, home.lines(path))
        if len(best) > 1:
            best = _highest({name: _likeness_of_paths(path, name) for name in best})
        return best[0] if len(best) == 1 else None

    def lines(self, path: str) -> frozenset[int]:
        entry = self.entries[path]
        if self._questions:
            return self._lines[entry.id]
        self._fingerprints.prefetch([entry])
        return self._fingerprints.lines(entry.id)

    def _most_like(self, path: str, lines: frozenset[int]) -> list[str]:
        self._questions += 1
        scores = {
            name: likeness_of(lines, self.lines(name), self._least_likeness) for name in self._likely(path, lines)
        }
        return _highest({name: score for name, score in scores.items() if score >= self._least_likeness})

    def _likely(self, path: str, lines: frozenset[int]) -> Iterable[str]:
        if self._questions <= _WORTH_AN_INDEX and len(self.entries) <= limits.RENAME_CANDIDATES:
            return self.entries
        # A file with half of the lines has one out of any set that leaves out fewer, so the rarest will do.
        holders = sorted((self._holders.get(line, ()) for line in lines), key=len)
        rarest = holders[: len(lines) - ceil(self._least_likeness * len(lines)) + 1]
        telling = [names for names in rarest if len(names) <= limits.RENAME_CANDIDATES]
        return set[str]().union(*telling, self._namesakes(path) if len(telling) < len(rarest) else ())

    def _namesakes(self, path: str) -> list[str]:
        """Out of a crowd of look-alikes, the few whose paths end as this one does."""
        found = (self._by_ending.get(ending, []) for ending in _endings(path))
        return next((names for names in found if len(names) <= limits.RENAME_CANDIDATES), [])

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.entries:
            for ending in _endings(path):
                paths[ending].append(path)
        return paths

    @cached_property
    def _lines(self) -> dict[str, frozenset[int]]:
        return self._fingerprints.lines_of_all(self.entries.values())

    @cached_property
    def _holders(self) -> dict[int, list[str]]:
        holders = defaultdict(list)
        for path, entry in self.entries.items():
            for line in self._lines[entry.id]:
                holders[line].append(path)
        return holders


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]


def _highest(scores: Mapping[str, float]) -> list[str]:
    top = max(scores.values(), default=0)
    return [name for name, score in scores.items() if score == top]


def _likeness_of_paths(one: str, other: str) -> float:
    left, right = _words_of(one), _words_of(other)
    return len(left & right) / max(len(left | right), 1)


@lru_cache(maxsize=4096)
def _words_of(path: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", path))
