"""The names that a file has had since the trunk and the branch parted."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from backportbot.git.history import History
from backportbot.git.ranges import CommitRange
from backportbot.model import Commit
from backportbot.model.objects import FileEdit

_SINGLE_LOOKUPS = 6  # after this many paths, reading every commit is cheaper than a walk for each
_MANY_COMMITS = 100  # so many will ask about more paths than that, and their files have been read


class Descent(NamedTuple):
    names: list[str]  # newest first
    birth: Commit | None  # the commit since the fork that created it

    @property
    def is_new(self) -> bool:
        return self.birth is not None

    def shares_origin_with(self, other: "Descent") -> bool:
        """Both come from one file at the fork, or both sides created it under one name, as a backport does."""
        return (self.names[-1], self.is_new) == (other.names[-1], other.is_new)


class Lineage:
    """`old_name` gives the name that a file had before the commit that added it, if that was a rename."""

    def __init__(self, history: History, old_name: Callable[[Commit, str], str | None]) -> None:
        self._history, self._old_name = history, cache(old_name)
        self._expected: set[str] = set()
        self._trunk_sides: dict[str, _Side] = {}
        self._branch_sides: dict[str, _Side] = {}

    def expect(self, commits: Iterable[Commit]) -> None:
        """Names the trunk commits that may be asked about, so that one walk serves them all."""
        self._expected = {parent for commit in commits for parent in commit.parents[:1]}

    @property
    def is_busy(self) -> bool:
        return len(self._expected) >= _MANY_COMMITS

    def left_by_branch(self, source: str, tip: str) -> set[str]:
        """The names that the branch's own commits deleted or renamed."""
        return self._branch_side(source, tip).deleted(tip)

    def on_trunk(self, path: str, source: str, tip: str) -> Descent:
        if tip not in self._trunk_sides:
            self._trunk_sides[tip] = _Side(self._history, tip, lambda: self._expected)
        return self._descent(self._trunk_sides[tip], path, source)

    def on_branch(self, path: str, source: str, tip: str) -> Descent:
        return self._descent(self._branch_side(source, tip), path, tip)

    def _branch_side(self, source: str, tip: str) -> "_Side":
        if tip not in self._branch_sides:
            self._branch_sides[tip] = _Side(self._history, source, set)
        return self._branch_sides[tip]

    def _descent(self, side: "_Side", path: str, start: str) -> Descent:
        names = [path]
        while birth := side.birth(names[-1], start):
            if not (earlier := self._old_name(birth, names[-1])):
                return Descent(names, birth)
            names.append(earlier)
            start = birth.parents[0]
        return Descent(names, None)


class _Side:
    """The commits that one side has and the other lacks."""

    def __init__(self, history: History, other: str, expected: Callable[[], set[str]]) -> None:
        self._history, self._other, self._expected = history, other, expected
        self._looked_up: dict[tuple[str, str], list[Commit]] = {}
        self._read_up_to: set[str] = set()
        self._positions: dict[str, int] = {}  # parents come before their children
        self._births: dict[str, list[Commit]] = {}
        self.deleted = cache(self._read_deleted)

    def birth(self, path: str, start: str) -> Commit | None:
        """The last commit up to `start` that gave a file this name."""
        if (path, start) not in self._looked_up:
            is_rare = len(self._looked_up) < _SINGLE_LOOKUPS and len(self._expected()) < _MANY_COMMITS
            find = self._walk if is_rare else self._from_index
            self._looked_up[path, start] = find(path, start)
        # A merge seems to add whatever its other side did, so it counts only when no other commit does.
        return min(self._looked_up[path, start], key=lambda commit: commit.is_merge, default=None)

    def _up_to(self, *starts: str) -> CommitRange:
        return self._history.range(*starts, without=[self._other])

    def _read_deleted(self, start: str) -> set[str]:
        edits = self._edits(self._up_to(start).commits())
        return {path for path, each in edits.items() if any(not edit.file.new for edit in each)}

    def _walk(self, path: str, start: str) -> list[Commit]:
        touching = self._up_to(start).touching([path]).by_ancestry().commits()
        return [commit for commit, file in self._edits(touching, [path])[path] if not file.old]

    def _from_index(self, path: str, start: str) -> list[Commit]:
        if start not in self._positions and start not in self._read_up_to:
            self._index({start, *self._expected()} - self._read_up_to)
        last = self._positions.get(start, -1)
        return [commit for commit in reversed(self._births.get(path, [])) if self._positions[commit.id] <= last]

    def _index(self, heads: set[str]) -> None:
        commits = self._up_to(*heads).without(*self._read_up_to).by_ancestry().oldest_first().commits()
        self._read_up_to |= heads
        self._positions |= {commit.id: n for n, commit in enumerate(commits, len(self._positions))}
        commits = [commit for commit in commits if commit.parents]
        self._history.load_files(commits)
        for commit in commits:
            for path, old, _ in self._history.files(commit):
                if not old:
                    self._births.setdefault(path, []).append(commit)

    def _edits(self, commits: list[Commit], paths: list[str] | None = None) -> dict[str, list[FileEdit]]:
        # Where a shallow clone is cut off, a commit seems to add every file.
        return self._history.edits_by_path([commit for commit in commits if commit.parents], paths)
