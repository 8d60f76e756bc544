"""A tree with edits laid over it, read only as far as it is asked about."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse

from backportbot.git.objects import EMPTY_TREE, Objects
from backportbot.model import Entry

Edits = Mapping[str, Entry | None]


class Snapshot:
    __slots__ = ("edits", "objects", "origin", "tree")

    def __init__(self, objects: Objects, tree: str, edits: Edits | None = None, origin: str | None = None) -> None:
        self.objects = objects
        self.tree = tree
        self.edits = edits or {}
        self.origin = origin  # the commit that the tree is of, where there is one

    def edited(self, edits: Edits) -> "Snapshot":
        return Snapshot(self.objects, self.tree, {**self.edits, **edits}, self.origin) if edits else self

    def get(self, path: str) -> Entry | None:
        """The file, link or submodule at a path."""
        if path in self.edits:
            return self.edits[path]
        entry = self._stored(path)
        return None if entry is None or entry.is_directory else entry

    def has_directory(self, path: str) -> bool:
        return not path or next(self.files(path), None) is not None

    def files(self, directory: str = "") -> Iterator[tuple[str, Entry]]:
        prefix = f"{directory}/" if directory else ""
        top = self._stored(directory) if directory else Entry("40000", self.tree)
        if top and top.is_directory:
            yield from (found for found in self._walk(top.id, prefix) if found[0] not in self.edits)
        yield from ((path, entry) for path, entry in self.edits.items() if entry and path.startswith(prefix))

    def texts(self, start: str) -> dict[str, str]:
        """What one file holds, or each file below one folder."""
        entry = self.get(start)
        found = [(start, entry)] if entry and entry.is_file else self.files(start)
        return {path: self.objects.blobs.text_or_empty(entry) for path, entry in found if entry.is_file}

    def differences(self, other: "Snapshot") -> dict[str, Entry | None]:
        """The edits that turn this snapshot into another."""
        gone = {path: None for path, _ in self.files_unlike(other)}
        return gone | dict(other.files_unlike(self))

    def files_unlike(self, other: "Snapshot") -> Iterator[tuple[str, Entry]]:
        """The files that another snapshot lacks or has otherwise. Trees that both share are not read."""
        edited = {**self.edits, **other.edits}
        yield from (found for found in self._walk(self.tree, "", other.tree) if found[0] not in edited)
        yield from ((path, entry) for path in edited if (entry := self.get(path)) and entry != other.get(path))

    def write(self) -> str:
        return self._rewrite(self.tree, self.edits)

    def _stored(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self.objects.folder(self.tree, folder).get(name)

    def _walk(self, tree: str, prefix: str, unlike: str = EMPTY_TREE) -> Iterator[tuple[str, Entry]]:
        others = self.objects.tree(unlike)
        for name, entry in filterfalse(others.items().__contains__, self.objects.tree(tree).items()):
            if entry.is_directory:
                twin = others.get(name)
                yield from self._walk(
                    entry.id, f"{prefix}{name}/", twin.id if twin and twin.is_directory else EMPTY_TREE
                )
            else:
                yield prefix + name, entry

    def _rewrite(self, tree: str, edits: Edits) -> str:
        if not edits:
            return tree
        entries = dict(self.objects.tree(tree))
        below: dict[str, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name, {})[rest] = entry
            elif entry:
                entries[name] = entry
            elif name in entries and not entries[name].is_directory:
                del entries[name]
        for name, inner in below.items():
            old = entries.get(name)
            old_tree = old.id if old and old.is_directory else None
            subtree = self._rewrite(old_tree or EMPTY_TREE, inner)
            if subtree != EMPTY_TREE:
                entries[name] = Entry("40000", subtree)
            elif old_tree:
                del entries[name]
        return self.objects.write_tree(entries)


def write_each(snapshots: Iterable[Snapshot]) -> Iterator[str]:
    """Their trees. One that adds edits to the one before it is written as that difference alone."""
    last, tree = None, EMPTY_TREE
    for snapshot in snapshots:
        if last and last.tree == snapshot.tree and last.edits.keys() <= snapshot.edits.keys():
            further = {path: entry for path, entry in snapshot.edits.items() if last.edits.get(path, ()) != entry}
            tree = Snapshot(snapshot.objects, tree, further).write()
        else:
            tree = snapshot.write()
        last = snapshot
        yield tree
