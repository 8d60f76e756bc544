"""Finds the branch's file that is most like one that it lacks."""

import posixpath
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from backportbot.engine.moves.catalogue import Catalogue, Listings, extension_of, stem_of
from backportbot.engine.moves.similar_files import Fingerprints, likeness_of
from backportbot.git.objects import Objects
from backportbot.git.snapshot import Snapshot
from backportbot.model import Entry


def _shared_parts(one: str, other: str) -> int:
    return len(set(one.split("/")) & set(other.split("/")))


def _orphans(paths: Iterable[str], source: Snapshot, branch: Snapshot) -> dict[str, Entry]:
    """Only a file that the source lacks can be one of its files under another name."""
    return {other: e for other in paths if (e := branch.get(other)) and e.is_file and not source.get(other)}


class LookAlikes:
    def __init__(self, objects: Objects, fingerprints: Fingerprints) -> None:
        self._lines, self._prefetch = fingerprints.lines, fingerprints.prefetch
        self._thresholds = fingerprints.thresholds
        listings = Listings(objects)
        self._catalogue = lru_cache(maxsize=4)(lambda tree: Catalogue(objects, listings.below(tree, "")))

    def find(self, path: str, entry: Entry, source: Snapshot, branch: Snapshot) -> str | None:
        if not entry.is_file:
            return None
        catalogue = self._catalogue(branch.tree)
        identical = _orphans(catalogue.by_blob(entry.id), source, branch)
        namesakes = self.namesakes(path, source, branch)
        # In this order, a partial clone fetches few files in the common cases.
        if found := self._closest(path, entry, identical, self._thresholds.rename_likeness, source, branch):
            return found
        if found := self._closest(path, entry, namesakes, self._thresholds.namesake_likeness, source, branch):
            return found
        self._prefetch([entry])
        extension = extension_of(path)
        likely = catalogue.holding_half_of(self._lines(entry.id), extension, source)
        kin = [
            *likely,
            *catalogue.by_stem(stem_of(path)),
            *(p for p in branch.edits if extension_of(p) == extension),
        ]
        orphans = _orphans(kin, source, branch)
        found = self._closest(path, entry, orphans, self._thresholds.rename_likeness, source, branch)
        return found or self._with_siblings(path, namesakes, source, branch)

    def may_find(self, path: str, entry: Entry, other: str, branch: Snapshot) -> bool:
        """Whether `find` could answer with `other`. This reads two files, where a search may read them all."""
        candidate = branch.get(other)
        if not candidate or not candidate.is_file:
            return False
        is_namesake = posixpath.basename(path) == posixpath.basename(other)
        if is_namesake and not branch.has_directory(posixpath.dirname(path)):
            return True
        self._prefetch([entry, candidate])
        least = self._thresholds.namesake_likeness if is_namesake else self._thresholds.rename_likeness
        return likeness_of(self._lines(entry.id), self._lines(candidate.id)) >= least

    def namesakes(self, path: str, source: Snapshot, branch: Snapshot) -> dict[str, Entry]:
        """The branch's files of that name in places where the source has none."""
        name = posixpath.basename(path)
        stored = self._catalogue(branch.tree).by_name(name)
        return _orphans(
            [*stored, *(other for other in branch.edits if posixpath.basename(other) == name)], source, branch
        )

    def own_lines(self, path: str, entry: Entry, source: Snapshot, branch: Snapshot) -> frozenset[int]:
        """What files of this name hold everywhere (each plugin's CMakeLists.txt) proves no kinship."""
        namesakes = self._catalogue(branch.tree).by_name(posixpath.basename(path))
        shared = (branch.get(other) for other in namesakes if source.get(other))
        peers = list(islice(filter(None, shared), self._thresholds.peers_read))
        self._prefetch([entry, *peers])
        return self._lines(entry.id).difference(*(self._lines(peer.id) for peer in peers))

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
        self._prefetch([entry, *candidates.values()])
        lines = self._lines(entry.id)
        alike = {
            name: e for name, e in candidates.items() if likeness_of(lines, self._lines(e.id), threshold) >= threshold
        }
        if not alike:
            return None
        own = self.own_lines(path, entry, source, branch)
        own_lines_needed = max(1, min(self._thresholds.identifying_lines, len(own)), len(own) * threshold / 2)
        ranked = sorted(
            (likeness_of(lines, self._lines(other.id)), _shared_parts(path, name), name)
            for name, other in alike.items()
            if len(own & self._lines(other.id)) >= own_lines_needed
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
            if not source.has_directory(other) and self._holds_most_of(siblings, other, branch):
                found.append(candidate)
        return found[0] if len(found) == 1 else None

    def _holds_most_of(self, files: dict[str, Entry], folder: str, branch: Snapshot) -> bool:
        """Whether a directory of the branch has the like of most of these files, under the same names."""
        most, least_likeness = self._thresholds.peers_read, self._thresholds.rename_likeness
        pairs = [(entry, twin) for tail, entry in files.items() if (twin := branch.get(folder + tail))][:most]
        self._prefetch(entry for pair in pairs for entry in pair)
        alike = sum(likeness_of(self._lines(one.id), self._lines(twin.id)) >= least_likeness for one, twin in pairs)
        return 2 * alike > min(len(files), most)
