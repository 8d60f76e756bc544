"""Merges of many files in one git process.

The blobs go into flat trees under numbered names. Git remains the only merge, yet it never walks the
repository's trees or looks for renames, so the cost follows the size of the change.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from threading import Event, Lock
from typing import NamedTuple

from backportbot.errors import GitError
from backportbot.git.batches import in_batches
from backportbot.git.objects import Objects
from backportbot.git.process import decode, encode
from backportbot.git.snapshot import Snapshot

MARKER_SIZE = 41  # no file holds markers this long, so hunks can be parsed without doubt
_ATTRIBUTES = f"*.union merge=union\n*.binary merge=binary\n*.hunks conflict-marker-size={MARKER_SIZE}\n"
_WORTH_WEIGHING = range(10, 400)  # merges
_MERGED_ROW = re.compile(rb"\d+ ((\d+)\.\w+)\0(.{20})", re.DOTALL)


class BlobMerge(NamedTuple):
    """Blob ids to merge. `driver` is text, union, binary, or hunks for diff3 output with long markers."""

    base: str | None
    ours: str
    theirs: str
    driver: str = "text"


class Merged(NamedTuple):
    id: str
    clean: bool


Batch = tuple[Sequence[BlobMerge], str, set[str]]  # the merged flat tree, and its conflicted names


class Content:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._merged: dict[BlobMerge, Merged] = {}
        self._drivers: dict[tuple[str, str], str] = {}
        self._under_way: dict[BlobMerge, Event] = {}
        self._lock = Lock()
        (objects.scratch.directory / "info/attributes").write_bytes(_ATTRIBUTES.encode())

    def merge(self, triples: Iterable[BlobMerge], *, spare_a_core: bool = False) -> dict[BlobMerge, Merged]:
        """A merge that another thread has begun is waited for, and not made twice."""
        wanted, finished = dict.fromkeys(triples), Event()
        with self._lock:
            awaited = {self._under_way[triple] for triple in wanted if triple in self._under_way}
            own = [triple for triple in wanted if triple not in self._under_way and triple not in self._merged]
            self._under_way |= dict.fromkeys(own, finished)
        try:
            self._record(self._run(own, spare_a_core=spare_a_core))
        finally:
            with self._lock:
                for triple in own:
                    del self._under_way[triple]
            finished.set()
        for event in awaited:
            event.wait()
        if awaited:  # the other thread may have failed
            self._record(self._run(wanted))
        return {triple: self._merged[triple] for triple in wanted}

    def forget_merges(self) -> None:
        self._merged.clear()

    def _record(self, batches: Iterable[Batch]) -> None:
        for batch, tree, conflicted in batches:
            for name, number, blob in _MERGED_ROW.findall(self._objects.read(tree)):
                self._merged[batch[int(number)]] = Merged(blob.hex(), name.decode() not in conflicted)

    def _run(self, triples: Iterable[BlobMerge], *, spare_a_core: bool = False) -> Iterator[Batch]:
        # Versions of one file go together, because git stores them as deltas of each other.
        new = sorted((t for t in dict.fromkeys(triples) if t not in self._merged), key=lambda triple: triple.ours)
        self._objects.prefetch(blob for triple in new for blob in triple[:3] if blob)
        for style in ("merge", "diff3"):
            # Git's verdict comes from its usual style: diff3 can conflict where that does not.
            alike = [triple for triple in new if (triple.driver == "hunks") == (style == "diff3")]
            yield from in_batches(self._merge_batch, alike, self._bytes_in(alike), spare_a_core=spare_a_core)

    def _bytes_in(self, triples: Sequence[BlobMerge]) -> int:
        """Roughly. It is asked only where it may decide how many processes there are."""
        if len(triples) not in _WORTH_WEIGHING:
            return 0
        sizes = self._objects.sizes(triple.ours for triple in triples)
        return 4 * sum(sizes.get(triple.ours, 0) for triple in triples)  # three sides and the result

    def drivers(self, snapshot: Snapshot, paths: Iterable[str]) -> dict[str, str]:
        """The merge driver of each path, by the snapshot's own .gitattributes."""
        with self._lock:
            return self._read_drivers(snapshot, set(paths))

    def _read_drivers(self, snapshot: Snapshot, wanted: set[str]) -> dict[str, str]:
        new = [path for path in wanted if (snapshot.tree, path) not in self._drivers]
        self._drivers |= {(snapshot.tree, path): "text" for path in new}
        homes = map(PurePosixPath, {path.rpartition("/")[0] for path in new})
        folders = {folder for home in homes for folder in (home, *home.parents)}
        files = {name: entry for folder in folders if (entry := snapshot.get(name := str(folder / ".gitattributes")))}
        if any(re.search(rb"merge|binary", self._objects.read(entry.id)) for entry in files.values()):
            index = self._objects.scratch.directory / f"attributes-index-{os.getpid()}"
            index.unlink(missing_ok=True)
            git = self._objects.scratch.extended({"GIT_INDEX_FILE": str(index)})
            listing = "".join(f"{entry.mode} {entry.id}\t{name}\0" for name, entry in files.items())
            git.run("update-index", "-z", "--index-info", stdin=encode(listing))
            answer = git.run("check-attr", "--cached", "-z", "--stdin", "merge", stdin=encode("\0".join([*new, ""])))
            fields = decode(answer).split("\0")
            for path, value in zip(fields[0::3], fields[2::3], strict=False):
                driver = {"union": "union", "binary": "binary", "unset": "binary"}.get(value, "text")
                self._drivers[snapshot.tree, path] = driver
        return {path: self._drivers[snapshot.tree, path] for path in wanted}

    def _merge_batch(self, batch: Sequence[BlobMerge]) -> Batch:
        named = {f"{n:05}.{triple.driver}": triple for n, triple in enumerate(batch)}
        base = self._commit({name: triple.base for name, triple in named.items()})
        ours = self._commit({name: triple.ours for name, triple in named.items()}, base)
        theirs = self._commit({name: triple.theirs for name, triple in named.items()}, base)
        style = "diff3" if batch[0].driver == "hunks" else "merge"
        git = self._objects.scratch.extended({}, "-c", f"merge.conflictStyle={style}")
        finished = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs)
        if finished.status not in (0, 1) or not finished.out:
            raise GitError("git_failed", f"git merge-tree failed (it needs git 2.39 or newer): {finished.complaint}")
        tree, *conflicted = decode(finished.out).split()
        return batch, tree, set(conflicted)

    def _commit(self, blobs: dict[str, str | None], parent: str | None = None) -> str:
        parents = f"parent {parent}\n" if parent else ""
        tree = self._objects.write_flat_tree(blobs)
        text = f"tree {tree}\n{parents}author - <-> 0 +0000\ncommitter - <-> 0 +0000\n\n"
        return self._objects.write("commit", text.encode())
