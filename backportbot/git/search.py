"""Which files of a tree hold some text."""

from collections import Counter
from functools import lru_cache

from backportbot.git.blobs import is_binary
from backportbot.git.objects import Objects
from backportbot.git.process import decode, encode
from backportbot.git.snapshot import Snapshot

# For more searches than these, keeping the files in memory is quicker.
_GREPS_OF_A_KIND = 1
_GREPS_OF_ALL_FILES = 5
_KEPT_BYTES = 20_000_000


class TextSearch:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._asked: Counter[str] = Counter()
        self._texts: dict[str, bytes] = {}  # by blob, since trees share most of them
        self._too_large: set[str] = set()  # extensions
        self._files = lru_cache(maxsize=4)(self._list_files)
        self._blobs = lru_cache(maxsize=32)(self._list_blobs)
        self._holders = lru_cache(maxsize=256)(self._search)

    def files_holding(self, line: str, tree: str, extension: str) -> list[str]:
        # What a partial clone has to search grows during a run.
        search = self._grep if self._objects.fetch_missing else self._holders
        return list(search(line, tree, extension))

    def _search(self, line: str, tree: str, extension: str) -> list[str]:
        self._asked[extension] += 1
        is_frequent = self._asked[extension] > (_GREPS_OF_A_KIND if extension else _GREPS_OF_ALL_FILES)
        if is_frequent and extension not in self._too_large:
            blobs, wanted = self._blobs(tree, extension), encode(line)
            if self._load(set(blobs.values())):
                return [path for path, blob in blobs.items() if wanted in self._texts[blob]]
            self._too_large.add(extension)
        return self._grep(line, tree, extension)

    def _grep(self, line: str, tree: str, extension: str) -> list[str]:
        # In the scratch repository, a partial clone searches the files it has and fetches none.
        git = self._objects.scratch.extended({"GIT_LITERAL_PATHSPECS": "0"})
        found = git.attempt("grep", "-F", "-I", "-l", "-z", "-f", "-", tree, "--", f"*{extension}", stdin=encode(line))
        return [place.partition(":")[2] for place in decode(found.out).split("\0")[:-1]]

    def _list_files(self, tree: str) -> list[tuple[str, str]]:
        return sorted((path, entry.id) for path, entry in Snapshot(self._objects, tree).files() if entry.is_file)

    def _list_blobs(self, tree: str, extension: str) -> dict[str, str]:
        return {path: blob for path, blob in self._files(tree) if path.endswith(extension)}

    def _load(self, blobs: set[str]) -> bool:
        """False where they are too large to keep. Those of other searches may have to make room."""
        if not (unread := blobs.difference(self._texts)):
            return True
        sizes = self._objects.sizes(unread)
        still_wanted = {blob: self._texts[blob] for blob in blobs - unread}
        room = _KEPT_BYTES - sum(sizes.values())
        if sum(map(len, still_wanted.values())) > room:
            return False
        if sum(map(len, self._texts.values())) > room + _KEPT_BYTES:
            self._texts = still_wanted
        self._texts |= dict.fromkeys(unread, b"")
        self._texts |= {blob: text for blob, text in self._objects.blobs.contents(list(sizes)) if not is_binary(text)}
        return True
