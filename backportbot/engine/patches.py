"""What commits add and remove, without context, position or spacing."""

import posixpath
from collections.abc import Iterable

from backportbot.git.content import Pair
from backportbot.git.repository import Repository
from backportbot.model import Commit, FileChange

# A changed line is a number: its hash when added, and the complement when removed.
Lines = frozenset[int]


def line_key(line: str) -> int:
    return hash("".join(line.split())) & (2**59 - 1)


def pair_of(file: FileChange) -> Pair:
    old, new = (entry.id if entry and entry.is_file else None for entry in (file.old, file.new))
    return old, new


def inverse(lines: Lines) -> Lines:
    return frozenset(~line for line in lines)


def share(part: Lines, whole: Lines) -> float:
    """How much of `whole` is in `part`."""
    return len(part & whole) / len(whole) if whole else 0.0


def file_name(path: str) -> str:
    return posixpath.basename(path)


class Patches:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._lines: dict[Pair, tuple[int, ...]] = {}

    def load(self, files: Iterable[FileChange]) -> None:
        new = [pair for pair in map(pair_of, files) if pair not in self._lines]
        for pair, hunks in self._repository.content.diffs(new):
            changed = [line for line in hunks.split("\n") if line.startswith(("+", "-")) and line[1:].strip()]
            keys = tuple(line_key(line[1:]) if line[0] == "+" else ~line_key(line[1:]) for line in changed)
            # A binary file has no lines, so its blobs stand for them.
            blobs = [*([~line_key(pair[0])] if pair[0] else []), *([line_key(pair[1])] if pair[1] else [])]
            self._lines[pair] = keys if hunks or pair[0] == pair[1] else tuple(blobs)

    def load_commits(self, commits: Iterable[Commit]) -> None:
        commits = list(commits)
        self._repository.history.load_files(commits)
        self.load(file for commit in commits for file in self._repository.history.files(commit))

    def of_files(self, files: Iterable[FileChange]) -> Lines:
        files = list(files)
        self.load(files)
        return frozenset(line for file in files for line in self._lines[pair_of(file)])

    def of(self, commit: Commit) -> Lines:
        return self.of_files(self._repository.history.files(commit))

    def size(self, commit: Commit) -> int:
        self.load_commits([commit])
        return sum(len(self._lines[pair_of(file)]) for file in self._repository.history.files(commit))
