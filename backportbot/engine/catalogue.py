"""A branch's files by name, by blob and by the lines that they hold."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, filterfalse

from backportbot.engine.patches import file_name
from backportbot.git.objects import EMPTY_TREE, Objects
from backportbot.git.snapshot import Snapshot

_COMPARISONS = 10  # after this many trees, reading every file is cheaper than finding out which to read


def extension_of(path: str) -> str:
    return posixpath.splitext(path)[1]


def stem_of(path: str) -> str:
    return file_name(path).partition(".")[0]


class Catalogue:
    def __init__(self, objects: Objects, tree: str, lines_of: Callable[[str], frozenset[int]]) -> None:
        self.by_name: dict[str, list[str]] = {}
        self.by_stem: dict[str, list[str]] = {}
        self.by_blob: dict[str, list[str]] = {}
        self._objects, self._tree, self._lines_of = objects, tree, lines_of
        self._unread: dict[str, dict[str, str]] = defaultdict(dict)  # by extension: paths and their blobs
        self._holders: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._compared: dict[str, set[str]] = {}
        for path, entry in Snapshot(objects, tree).files():
            if entry.is_file:
                self.by_name.setdefault(file_name(path), []).append(path)
                self.by_stem.setdefault(stem_of(path), []).append(path)
                self.by_blob.setdefault(entry.id, []).append(path)
                self._unread[extension_of(path)][path] = entry.id

    def holding_half_of(self, lines: frozenset[int], extension: str, source: str) -> list[str]:
        """Files with that extension and many of the lines, including all that the source tree lacks."""
        unread, holders = self._unread[extension], self._holders[extension]
        if unread and source not in self._compared and len(self._compared) < _COMPARISONS:
            self._compared[source] = set(self._only_in(self._tree, source, ""))
        wanted = unread.keys() & self._compared.get(source, unread.keys())
        self._objects.prefetch(unread[path] for path in wanted)
        for path in wanted:
            for line in self._lines_of(unread.pop(path)):
                holders[line].append(path)
        shared = Counter(chain.from_iterable(map(holders.__getitem__, holders.keys() & lines)))
        return [path for path, count in shared.items() if 2 * count >= len(lines)]

    def _only_in(self, one: str, other: str, prefix: str) -> Iterator[str]:
        theirs = self._objects.tree(other)
        for name, entry in filterfalse(theirs.items().__contains__, self._objects.tree(one).items()):
            twin = theirs.get(name)
            if entry.is_directory:
                yield from self._only_in(
                    entry.id, twin.id if twin and twin.is_directory else EMPTY_TREE, f"{prefix}{name}/"
                )
            elif twin is None or twin.is_directory:
                yield prefix + name
