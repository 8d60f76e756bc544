"""Reads the content of files. What was read lately is kept for the rest of the run."""

import io
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING

from backportbot import limits
from backportbot.git.batches import READ_SINGLY, in_batches
from backportbot.git.process import decode
from backportbot.model import Entry

if TYPE_CHECKING:
    from backportbot.git.objects import Objects

_SNIFFED_BYTES = 8_000  # in which git looks for the sign of a binary file
_KEPT_BYTES = 8_000_000


class NoText(Enum):
    """Why a path has no text. An empty file has one."""

    ABSENT = auto()
    NOT_A_FILE = auto()  # a link or a submodule
    UNOBTAINABLE = auto()  # the clone lacks the blob
    BINARY = auto()
    TOO_LARGE = auto()


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:_SNIFFED_BYTES]


def as_text(content: bytes | None, limit: int = limits.RESOLVED_FILE_BYTES) -> str | NoText:
    if content is None:
        return NoText.UNOBTAINABLE
    if is_binary(content):
        return NoText.BINARY
    return decode(content) if len(content) <= limit else NoText.TOO_LARGE


def or_empty(text: str | NoText) -> str:
    return text if isinstance(text, str) else ""


class Blobs:
    def __init__(self, objects: "Objects") -> None:
        self._objects = objects
        self._kept: dict[str, bytes] = {}
        self._kept_bytes = 0

    def text(self, entry: Entry | None, limit: int = limits.RESOLVED_FILE_BYTES) -> str | NoText:
        if entry is None:
            return NoText.ABSENT
        return as_text(self.content(entry.id), limit) if entry.is_file else NoText.NOT_A_FILE

    def text_or_empty(self, entry: Entry | None) -> str:
        """For looking something up in a file. Finding nothing in it proves nothing, since it may be unread."""
        return or_empty(self.text(entry))

    def content(self, blob: str) -> bytes | None:
        """None if the clone cannot get the blob."""
        if blob in self._kept:
            return self._kept[blob]
        content = self._objects.reader.read_object(blob)
        if content is not None:
            self._keep(blob, content)
        return content

    def contents(self, blobs: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Those that can be had. Git reads ahead, on other cores, while the caller works."""
        self._objects.prefetch(blobs)
        if len(blobs) <= READ_SINGLY and not self._objects.fetch_missing:
            yield from ((blob, content) for blob in blobs if (content := self.content(blob)) is not None)
            return
        for stream in in_batches(self._read_batch, blobs):
            for blob, *kind_and_size in map(bytes.split, stream):
                if len(kind_and_size) == 2:
                    yield blob.decode(), stream.read(int(kind_and_size[1]) + 1)[:-1]

    def _read_batch(self, blobs: Sequence[str]) -> io.BytesIO:
        return io.BytesIO(self._objects.scratch.run("cat-file", "--batch", "--buffer", stdin="\n".join(blobs).encode()))

    def _keep(self, blob: str, content: bytes) -> None:
        if self._kept_bytes > _KEPT_BYTES:
            self._kept, self._kept_bytes = {}, 0
        self._kept[blob] = content
        self._kept_bytes += len(content)
