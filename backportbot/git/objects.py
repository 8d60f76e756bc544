"""Reads objects from the repository, and writes new ones to a scratch store until they are kept."""

import hashlib
import os
import re
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from sys import intern

from backportbot.errors import GitError
from backportbot.git.batches import READ_SINGLY
from backportbot.git.blobs import Blobs
from backportbot.git.diffs import Diffs
from backportbot.git.process import Git, decode, encode
from backportbot.model import Entry

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_TREE_ROW = re.compile(rb"[^\0]+\0.{20}", re.DOTALL)
_WORTH_A_PACK = 100  # objects, as for a fetch
_PACKED_KINDS = {"commit": 1, "tree": 2, "blob": 3}
_SCRATCH_CONFIG = "[core]\nbare = true\ncompression = 0\nfsync = none\ndeltaBaseCacheLimit = 8m\nattributesFile = \n"


class Objects:
    def __init__(self, git: Git, object_directory: Path, scratch: Path) -> None:
        for folder in ("refs", "info", "objects/info", "objects/pack"):
            (scratch / folder).mkdir(parents=True)
        (scratch / "HEAD").write_bytes(b"ref: refs/heads/scratch\n")
        (scratch / "config").write_bytes(_SCRATCH_CONFIG.encode())
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(object_directory) + b"\n")
        self.store = scratch / "objects"
        self._repository = git
        self._written: set[str] = set()
        self._held: dict[str, tuple[str, bytes]] | None = None
        # Both see the scratch objects as well as the repository's; `writer` adds only to the scratch store.
        self.reader = git.extended({"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(self.store)})
        self.writer = git.extended({"GIT_OBJECT_DIRECTORY": str(self.store)})
        # Merges run here, out of reach of the user's checkout, attributes and merge drivers.
        isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        isolated |= {"GIT_CONFIG_COUNT": "0", "GIT_CONFIG_PARAMETERS": ""}
        # Otherwise glibc hands memory back after each file of a batch, and faults it in again for the next.
        isolated |= {"MALLOC_TOP_PAD_": "16000000"}
        self.scratch = Git(scratch, isolated | {"GIT_DIR": str(scratch), "GIT_OBJECT_DIRECTORY": str(self.store)})
        self.fetch_missing: Callable[[list[str]], None] | None = None  # set in a partial clone
        self.tree = lru_cache(maxsize=8_192)(self._read_tree)
        self.folder = lru_cache(maxsize=8_192)(self._read_folder)
        self.blobs, self.diffs = Blobs(self), Diffs(self)

    def read(self, object_id: str) -> bytes:
        held = self._held.get(object_id) if self._held else None
        content = held[1] if held else self.reader.read_object(object_id)
        if content is None:
            raise GitError("missing_object", f"The clone lacks object {object_id}. Fetch again, or use a full clone.")
        return content

    def sizes(self, object_ids: Iterable[str]) -> dict[str, int]:
        """The sizes of those objects that can be had. A partial clone fetches the missing ones in one request."""
        wanted = set(object_ids)
        found = self._local_sizes(wanted)
        if self.fetch_missing and (missing := wanted - found.keys()):
            self.fetch_missing(sorted(missing))
            found |= self._local_sizes(missing)
        return found

    def prefetch(self, object_ids: Iterable[str]) -> None:
        if self.fetch_missing:
            self.sizes(object_ids)

    def write(self, kind: str, content: bytes) -> str:
        stored = b"%s %d\0%s" % (kind.encode(), len(content), content)
        object_id = hashlib.sha1(stored, usedforsecurity=False).hexdigest()
        if self._held is not None:
            self._held[object_id] = kind, content
            return object_id
        if object_id not in self._written:
            # No thread or worker may hand git an object that another has half written.
            draft, folder = self.store / f"draft-{os.getpid()}-{threading.get_ident()}", self.store / object_id[:2]
            draft.write_bytes(zlib.compress(stored, 0))
            folder.mkdir(exist_ok=True)
            draft.replace(folder / object_id[2:])
            self._written.add(object_id)
        return object_id

    @contextmanager
    def writing_together(self) -> Iterator[None]:
        """Git sees what is written meanwhile only at the end. Many objects then make one file, and not one each."""
        held = self._held = {}
        try:
            yield
        finally:
            self._held = None
        if len(held) >= _WORTH_A_PACK:
            self.scratch.run("index-pack", "--stdin", stdin=_pack(list(held.values())))
        else:
            for kind, content in held.values():
                self.write(kind, content)

    def write_text(self, text: str) -> str:
        return self.write("blob", encode(text))

    def write_tree(self, entries: Mapping[str, Entry]) -> str:
        rows = sorted(
            (encode(name) + b"/" * entry.is_directory, encode(f"{entry.mode} {name}\0") + bytes.fromhex(entry.id))
            for name, entry in entries.items()
        )
        return self.write("tree", b"".join(row for _, row in rows))

    def write_flat_tree(self, blobs: Mapping[str, str | None]) -> str:
        """A tree of plain files, by which git compares or merges many blobs in one process."""
        rows = (b"100644 %s\0%s" % (name.encode(), bytes.fromhex(blob)) for name, blob in blobs.items() if blob)
        return self.write("tree", b"".join(sorted(rows)))

    def keep(self, tip: str, base: str) -> None:
        """Copies what `tip` adds to `base` from the scratch store into the repository."""
        options = ("--revs", "--local", "--stdout", "--quiet", "--window=0", "--missing=allow-any")
        pack = self.writer.run("pack-objects", *options, stdin=f"{tip}\n^{base}\n".encode())
        is_large = int.from_bytes(pack[8:12]) >= _WORTH_A_PACK
        self._repository.run(*(("index-pack", "--stdin") if is_large else ("unpack-objects", "-q")), stdin=pack)

    def lend(self, object_directory: Path) -> None:
        """Lets another repository read these objects. What it writes stays its own."""
        (object_directory / "info/alternates").write_bytes(os.fsencode(self.store) + b"\n")

    def after_fork(self) -> None:
        """A forked worker calls this first, and then reads through processes of its own."""
        self.reader.after_fork()
        self.scratch.after_fork()

    def close(self) -> None:
        self.reader.close()
        self.scratch.close()

    def describe(self, names: Iterable[str]) -> list[list[str]]:
        """The id, type and size of each object that is here already."""
        wanted = list(names)
        if len(wanted) <= READ_SINGLY:
            return [row for row in map(self.scratch.describe_object, wanted) if row]
        listing = self.scratch.text("cat-file", "--batch-check", "--buffer", stdin="\n".join(wanted).encode())
        return [row for row in map(str.split, listing.splitlines()) if len(row) == 3]

    def _local_sizes(self, object_ids: set[str]) -> dict[str, int]:
        return {object_id: int(size) for object_id, _, size in self.describe(object_ids)}

    def _read_folder(self, tree_id: str, path: str) -> dict[str, Entry]:
        if not path:
            return self.tree(tree_id)
        parent, _, name = path.rpartition("/")
        entry = self.folder(tree_id, parent).get(name)
        return self.tree(entry.id) if entry and entry.is_directory else {}

    def _read_tree(self, tree_id: str) -> dict[str, Entry]:
        return dict(map(_parse_row, _TREE_ROW.findall(self.read(tree_id))))


def _pack(objects: Sequence[tuple[str, bytes]]) -> bytes:
    """In the format of gitformat-pack(5), without deltas."""
    pack = bytearray(b"PACK" + (2).to_bytes(4) + len(objects).to_bytes(4))
    for kind, content in objects:
        byte, size = _PACKED_KINDS[kind] << 4 | len(content) & 0xF, len(content) >> 4
        while size:
            pack.append(byte | 0x80)
            byte, size = size & 0x7F, size >> 7
        pack += bytes([byte]) + zlib.compress(content, 1)
    return bytes(pack) + hashlib.sha1(pack, usedforsecurity=False).digest()


@lru_cache(maxsize=32_768)
def _parse_row(row: bytes) -> tuple[str, Entry]:
    """Successive versions of a tree share nearly all their rows."""
    mode, _, name = decode(row[:-21]).partition(" ")
    return intern(name), Entry(intern(mode.lstrip("0")), row[-20:].hex())
