"""Finds where the branch keeps a file that the fix knows under another name."""

import posixpath
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from backportbot.engine.catalogue import Catalogue, extension_of, stem_of, telling_lines
from backportbot.engine.patches import file_name
from backportbot.git.objects import Objects
from backportbot.git.snapshot import Snapshot
from backportbot.model import Entry

_LIKENESS = 0.5  # git's threshold
_LIKENESS_OF_NAMESAKES = 0.3
_ENOUGH_LINES = 3
_PEERS_READ = 20


def _shared_parts(one: str, other: str) -> int:
    return len(set(one.split("/")) & set(other.split("/")))


class Renames:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._lines = lru_cache(maxsize=4096)(self._read_lines)
        self._catalogue = lru_cache(maxsize=4)(lambda tree: Catalogue(objects, tree))
        self._measured: set[str] = set()

    def file(self, path: str, entry: Entry, source: Snapshot, branch: Snapshot) -> str | None:
        """The branch's name for a file of `source` that it lacks."""
        if not entry.is_file:
            return None
        name, catalogue = file_name(path), self._catalogue(branch.tree)

        def orphans(paths: Iterable[str]) -> dict[str, Entry]:
            """Only a file that the source lacks can be one of its files under another name."""
            return {other: e for other in paths if (e := branch.get(other)) and e.is_file and not source.get(other)}

        identical = orphans(catalogue.by_blob.get(entry.id, ()))
        namesakes = orphans([*catalogue.by_name.get(name, ()), *(p for p in branch.edits if file_name(p) == name)])
        # In this order, a partial clone fetches few files in the common cases.
        for candidates, threshold in ((identical, _LIKENESS), (namesakes, _LIKENESS_OF_NAMESAKES)):
            if found := self._closest(path, entry, candidates, threshold, source, branch):
                return found
        self._measure([entry])
        extension = extension_of(path)
        likely = catalogue.holding_half_of(self._lines(entry.id), extension, source)
        kin = [
            *likely,
            *catalogue.by_stem.get(stem_of(path), ()),
            *(p for p in branch.edits if extension_of(p) == extension),
        ]
        found = self._closest(path, entry, orphans(kin), _LIKENESS, source, branch)
        return found or self._with_siblings(path, namesakes, source, branch)

    def directory(self, path: str, source: Snapshot, branch: Snapshot) -> str:
        """Where a new file belongs, when the branch has its directory under another name."""
        folder = posixpath.dirname(path)
        while not source.has_directory(folder):
            folder = posixpath.dirname(folder)
        if branch.has_directory(folder):
            return path
        votes: Counter[str] = Counter()
        nearest = sorted(source.files(folder), key=lambda file: file[0].count("/"))
        for sibling, entry in nearest[:_PEERS_READ]:
            moved, tail = self.file(sibling, entry, source, branch), sibling.removeprefix(folder)
            if moved and f"/{moved}".endswith(tail):
                votes[f"/{moved}".removesuffix(tail)] += 1
        ranked = votes.most_common(2)
        if not ranked or (len(ranked) == 2 and ranked[0][1] == ranked[1][1]):
            return path
        return (ranked[0][0] + path.removeprefix(folder)).lstrip("/")

    def successor(self, entry: Entry, added: dict[str, Entry]) -> str | None:
        """Which of a commit's new files is one that it deleted, renamed."""
        self._measure([entry, *added.values()])
        scores = {
            name: 1 if e.id == entry.id else _likeness(self._lines(entry.id), self._lines(e.id))
            for name, e in added.items()
        }
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best and scores[best] >= _LIKENESS else None

    def _closest(
        self,
        path: str,
        entry: Entry,
        candidates: dict[str, Entry],
        threshold: float,
        source: Snapshot,
        branch: Snapshot,
    ) -> str | None:
        if not candidates:
            return None
        self._measure([entry, *candidates.values()])
        lines = self._lines(entry.id)
        alike = {
            name: e for name, e in candidates.items() if _likeness(lines, self._lines(e.id), threshold) >= threshold
        }
        if not alike:
            return None
        # What files of this name hold everywhere (each plugin's CMakeLists.txt) proves no kinship.
        namesakes = (
            branch.get(other)
            for other in self._catalogue(branch.tree).by_name.get(posixpath.basename(path), ())
            if source.get(other)
        )
        peers = list(islice(filter(None, namesakes), _PEERS_READ))
        self._measure(peers)
        own = lines.difference(*(self._lines(peer.id) for peer in peers))
        ranked = sorted(
            (_likeness(lines, self._lines(e.id)), _shared_parts(path, name), name)
            for name, e in alike.items()
            if len(own & self._lines(e.id)) >= max(1, min(_ENOUGH_LINES, len(own)), len(own) * threshold / 2)
        )
        is_tie = len(ranked) > 1 and ranked[-1][:2] == ranked[-2][:2]
        return ranked[-1][2] if ranked and not is_tie else None

    def _with_siblings(self, path: str, namesakes: dict[str, Entry], source: Snapshot, branch: Snapshot) -> str | None:
        """A file with too little content to go by has moved if its whole directory has."""
        folder = posixpath.dirname(path)
        if not namesakes or branch.has_directory(folder):
            return None
        siblings = {name.removeprefix(folder): e for name, e in source.files(folder) if name != path and e.is_file}
        found = []
        for candidate in namesakes:
            other = posixpath.dirname(candidate)
            pairs = [(e, twin) for tail, e in siblings.items() if (twin := branch.get(other + tail))][:_PEERS_READ]
            self._measure(entry for pair in pairs for entry in pair)
            alike = sum(_likeness(self._lines(e.id), self._lines(twin.id)) >= _LIKENESS for e, twin in pairs)
            if not source.has_directory(other) and alike and alike * 2 > min(len(siblings), _PEERS_READ):
                found.append(candidate)
        return found[0] if len(found) == 1 else None

    def _measure(self, entries: Iterable[Entry]) -> None:
        new = {entry.id for entry in entries} - self._measured
        self._measured |= new
        self._objects.prefetch(new)

    def _read_lines(self, blob: str) -> frozenset[int]:
        return telling_lines(blob, self._objects.reader.read_object(blob) or b"")


def _likeness(one: frozenset[int], other: frozenset[int], at_least: float = 0) -> float:
    larger = max(len(one), len(other), 1)
    return len(one & other) / larger if min(len(one), len(other)) >= at_least * larger else 0
