"""A branch's files by name, by blob and by the lines that they hold."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain, compress, repeat
from operator import attrgetter
from typing import NamedTuple

from backportbot import limits
from backportbot.git.blobs import is_binary
from backportbot.git.objects import Objects
from backportbot.git.snapshot import Snapshot

_COMPARISONS = 10  # after this many trees, reading every file is cheaper than finding out which to read
_WORTH_SORTING = 4  # questions

# Licence headers make unrelated files look alike, so comments and bare punctuation do not count.
_COMMENT = re.compile(rb"#(?:\s|$|!)|//|/\*|\*(?:\s|/|$)|<!--|--(?:\s|$)|\.\. {2}|\W*$")


def fingerprint(blob: str, content: bytes) -> frozenset[int]:
    """Hashes of the lines by which a file can be recognised."""
    lines = set(_lines(blob, content))
    # No comment starts with a letter, and most lines do.
    return frozenset([hash(line) for line in lines if line[:1].isalpha() or not _COMMENT.match(line)])


def _lines(blob: str, content: bytes) -> Iterable[bytes]:
    is_text = len(content) <= limits.COMPARED_FILE_BYTES and not is_binary(content)
    return map(bytes.strip, content.split(b"\n")) if is_text else [blob.encode()]


@lru_cache(maxsize=16_384)
def extension_of(path: str) -> str:
    return posixpath.splitext(path)[1]


def stem_of(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


class _Holders:
    """The blobs that hold each line. Most lines have one holder, and those are recorded without a loop in Python."""

    def __init__(self) -> None:
        self._first: dict[int, str] = {}
        self._further: dict[int, list[str]] = defaultdict(list)

    def add(self, blob: str, lines: set[int]) -> None:
        known = self._first.keys() & lines
        self._first.update(zip(lines - known, repeat(blob)))
        for line in known:
            self._further[line].append(blob)

    def count(self, lines: frozenset[int]) -> Counter[str]:
        first, further = filter(None, map(self._first.get, lines)), filter(None, map(self._further.get, lines))
        return Counter(chain(first, *further))


class Listed(NamedTuple):
    path: str
    name: str
    stem: str
    extension: str
    blob: str


class Listings:
    """The files below a folder. Trees share most of their folders, and each is listed once."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.below = lru_cache(maxsize=4096)(self._list)

    def _list(self, tree: str, prefix: str) -> list[Listed]:
        files: list[Listed] = []
        for name, entry in self._objects.tree(tree).items():
            if entry.is_directory:
                files += self.below(entry.id, f"{prefix}{name}/")
            elif entry.is_file:
                files.append(Listed(prefix + name, name, name.partition(".")[0], extension_of(name), entry.id))
        return files


class _Index:
    """Files by one of their fields. Most trees are asked too little to be worth sorting."""

    def __init__(self, files: Sequence[Listed], field: str) -> None:
        self._files, self._key_of = files, attrgetter(field)
        self._questions = 0

    def files(self, key: str) -> Iterable[Listed]:
        self._questions += 1
        if self._questions > _WORTH_SORTING:
            return self._sorted.get(key, ())
        return compress(self._files, map(key.__eq__, map(self._key_of, self._files)))

    def paths(self, key: str) -> list[str]:
        return [file.path for file in self.files(key)]

    @cached_property
    def _sorted(self) -> dict[str, list[Listed]]:
        files = defaultdict(list)
        for file in self._files:
            files[self._key_of(file)].append(file)
        return files


class Catalogue:
    def __init__(self, objects: Objects, files: Sequence[Listed]) -> None:
        self.by_name, self.by_stem = _Index(files, "name").paths, _Index(files, "stem").paths
        self.by_blob, self._by_extension = _Index(files, "blob").paths, _Index(files, "extension").files
        self._objects = objects
        self._unread: dict[str, dict[str, str]] = {}  # by extension: paths and their blobs
        self._holders: dict[str, _Holders] = defaultdict(_Holders)
        self._compared: set[str] = set()

    def holding_half_of(self, lines: frozenset[int], extension: str, source: Snapshot) -> list[str]:
        """Files with that extension and many of the lines, including all that the source tree lacks."""
        if extension not in self._unread:
            self._unread[extension] = {file.path: file.blob for file in self._by_extension(extension)}
        unread, holders = self._unread[extension], self._holders[extension]
        if unread and len(self._compared) < _COMPARISONS:
            self._compared.add(source.tree)
        wanted = [path for path in unread if source.tree not in self._compared or not source.get(path)]
        for blob, content in self._objects.blobs.contents(list({unread.pop(path) for path in wanted})):
            holders.add(blob, set(map(hash, _lines(blob, content))))
        shared = holders.count(lines)
        alike = (path for blob, count in shared.items() if 2 * count >= len(lines) for path in self.by_blob(blob))
        return [path for path in alike if extension_of(path) == extension]
