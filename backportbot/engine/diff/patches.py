"""What commits add and remove, without context, position or spacing: a view of their diffs as sets."""

from collections.abc import Iterable

from backportbot.engine.diff.text import unspaced
from backportbot.git.diffs import BlobPair, DiffHunk, FileDiff, blobs_of
from backportbot.git.repository import Repository
from backportbot.model import Commit, FileChange

# A changed line is a number: its key when added, and the complement when removed.
Patch = frozenset[int]


def line_key(line: str) -> int:
    return hash(unspaced(line)) & (2**59 - 1)


def inverse(patch: Patch) -> Patch:
    return frozenset(~line for line in patch)


def of_hunk(hunk: DiffHunk) -> Patch:
    return frozenset(_keys(FileDiff(hunk.body).changed_lines))


class Patches:
    def __init__(self, repository: Repository) -> None:
        self._history, self._diffs = repository.history, repository.objects.diffs
        self._keys: dict[BlobPair, tuple[int, ...]] = {}

    def load(self, files: Iterable[FileChange]) -> None:
        """Versions of one file go together, because git stores them as deltas of each other."""
        self._diffs.load(map(blobs_of, sorted(files, key=lambda file: file.path)))

    def load_commits(self, commits: Iterable[Commit]) -> None:
        commits = list(commits)
        self._history.load_files(commits)
        self.load(file for commit in commits for file in self._history.files(commit))

    def of_files(self, files: Iterable[FileChange]) -> Patch:
        return frozenset().union(*self._keys_of(files))

    def of(self, commit: Commit) -> Patch:
        return self.of_files(self._history.files(commit))

    def size(self, commit: Commit) -> int:
        """How many lines a commit adds and removes, blank ones aside."""
        return sum(map(len, self._keys_of(self._history.files(commit))))

    def _keys_of(self, files: Iterable[FileChange]) -> list[tuple[int, ...]]:
        pairs = list(map(blobs_of, files))
        if new := [pair for pair in pairs if pair not in self._keys]:
            self._diffs.load(new)
            self._keys |= {pair: _changed_keys(pair, self._diffs[pair]) for pair in new}
        return [self._keys[pair] for pair in pairs]


def _changed_keys(pair: BlobPair, diff: FileDiff) -> tuple[int, ...]:
    old, new = pair
    changed = diff.changed_lines
    if not changed and old != new:  # a binary file has no lines, so its blobs stand for them
        changed = [f"-{old or ''}", f"+{new or ''}"]
    return _keys(changed)


def _keys(changed: Iterable[str]) -> tuple[int, ...]:
    """Of lines that each start with their sign."""
    return tuple(line_key(line[1:]) if line[0] == "+" else ~line_key(line[1:]) for line in changed if line[1:].strip())
