"""The one place to ask where a file, or a block of code, has gone.

Within a commit, content decides. Between the trunk and a branch, likeness proposes and history proves.
"""

import posixpath
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from backportbot.engine.diff.patches import Patches
from backportbot.engine.moves.catalogue import extension_of
from backportbot.engine.moves.lookalikes import LookAlikes
from backportbot.engine.moves.name_history import Lineage
from backportbot.engine.moves.one_change import ChangeMoves
from backportbot.engine.moves.similar_files import Fingerprints
from backportbot.engine.moves.thresholds import MoveThresholds
from backportbot.engine.source.changelog import is_archived
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Entry, FileChange
from backportbot.model.objects import FileEdit


class Counterpart(NamedTuple):
    """A path on the branch."""

    path: str
    is_proved: bool


class Moves:
    def __init__(self, repository: Repository, thresholds: MoveThresholds | None = None) -> None:
        self.repository, self._patches = repository, Patches(repository)
        self._thresholds = thresholds or MoveThresholds()
        self._fingerprints = Fingerprints(repository.objects, self._thresholds)
        self._look_alikes = LookAlikes(repository.objects, self._fingerprints)
        self._lineage = Lineage(repository.history, self._old_name)
        self.expect = self._lineage.expect
        self.in_commit = lru_cache(maxsize=256)(self._in_commit)

    # Within a change

    def _in_commit(self, commit: Commit) -> ChangeMoves:
        return self.among(self.repository.history.files(commit))

    def _old_name(self, commit: Commit, path: str) -> str | None:
        key = commit.id, commit.parents[:1], path, self._thresholds
        return self.repository.cache.remember("old name", key, lambda: self.in_commit(commit).other_name(path))

    def among(self, files: Sequence[FileChange]) -> ChangeMoves:
        return ChangeMoves(files, self._fingerprints, self._patches)

    def receivers(self, edits: Sequence[FileEdit]) -> list[FileChange]:
        """The edits by which other files gained what each of these took from its own."""
        asked = [(self.in_commit(commit), file) for commit, file in edits if file.old]
        asked = [(moves, file) for moves, file in asked if moves.may_have_receivers(file)]
        self._patches.load(file for _, file in asked)
        return [receiver for moves, file in asked for receiver in moves.receivers(file)]

    # From the trunk (`source`) to a branch

    def home_of_block(
        self, path: str, line: str, holds: Callable[[Entry | None], bool], source: Snapshot, branch: Snapshot
    ) -> str | None:
        """The one file of the branch that holds a block of the trunk's `path`. `line` is one of the block's."""
        # Lines that the trunk has in another place too are boilerplate, and prove no move.
        if source.get(path) and not holds(source.get(path)):
            return None
        files = self.repository.files_holding(line, branch.write(), extension_of(path))
        if any(holds(source.get(other)) for other in files if other != path):
            return None
        homes = [other for other in files if holds(branch.get(other))]
        return homes[0] if len(homes) == 1 else None

    def likeliest_version(self, commit: Commit, file: FileChange, branch: Snapshot) -> Entry | None:
        """The branch's version of a file that a commit changes, or else the file that is most like it, unproved."""
        if (entry := branch.get(file.path)) or not file.old:
            return entry
        sought = (file.path, file.old, self.repository.before(commit), branch)
        other = self._look_alikes.find(*sought) or self.former_name(*sought)
        return branch.get(other) if other else None

    def counterpart(self, path: str, entry: Entry, source: Snapshot, branch: Snapshot) -> Counterpart | None:
        """The branch's name for a file of `source` that it lacks."""
        other = self._look_alikes.find(path, entry, source, branch)
        if other is None or is_archived(path, other):
            return None
        is_proved = self._is_same_file(path, other, source, branch)
        return Counterpart(other, is_proved or self._follows_its_directory(path, entry, other, source, branch))

    def may_be_proved(self, path: str, entry: Entry, source: Snapshot, branch: Snapshot) -> bool:
        """False spares the search for a look-alike. History is asked first only where it has been read anyway."""
        if not self._lineage.is_busy or not entry.is_file or not source.origin or not branch.origin:
            return True
        namesakes = self._look_alikes.namesakes(path, source, branch)
        if any(self._goes_by_its_neighbours(entry, other, source, branch) for other in namesakes):
            return True
        first_name = self._lineage.on_trunk(path, source.origin, branch.origin).names[-1]
        if first_name in self._lineage.left_by_branch(source.origin, branch.origin):
            return True
        return self._look_alikes.may_find(path, entry, first_name, branch)

    def former_name(self, path: str, entry: Entry, source: Snapshot, branch: Snapshot) -> str | None:
        """A name that the file has had on the trunk and the branch still uses, however unlike the two now are."""
        if not source.origin or not branch.origin or not self._look_alikes.own_lines(path, entry, source, branch):
            return None
        descent = self._lineage.on_trunk(path, source.origin, branch.origin)
        earlier = descent.names[1:]
        if descent.birth and (vacated := self.in_commit(descent.birth).vacated_name(descent.names[-1])):
            earlier.append(vacated)
        return next((name for name in earlier if branch.get(name) and not is_archived(path, name)), None)

    def directory(self, path: str, source: Snapshot, branch: Snapshot) -> Counterpart:
        """Where a new file belongs, when the branch has its directory under another name."""
        folder = posixpath.dirname(path)
        while not source.has_directory(folder):
            folder = posixpath.dirname(folder)
        if branch.has_directory(folder):
            return Counterpart(path, is_proved=True)
        proposed: Counter[str] = Counter()
        proved: Counter[str] = Counter()
        nearest = sorted(source.files(folder), key=lambda file: file[0].count("/"))
        for sibling, entry in nearest[: self._thresholds.peers_read]:
            moved = self._look_alikes.find(sibling, entry, source, branch)
            if moved and (home := new_folder(folder, sibling, moved)) is not None:
                proposed[home] += 1
                proved[home] += self._is_same_file(sibling, moved, source, branch)
        winner = majority(+proved or proposed)
        if winner is None:
            return Counterpart(path, is_proved=not proposed)
        place = (winner + path.removeprefix(folder)).lstrip("/")
        return (
            Counterpart(path, is_proved=True) if is_archived(path, place) else Counterpart(place, bool(proved[winner]))
        )

    def _is_same_file(self, path: str, other: str, source: Snapshot, branch: Snapshot) -> bool:
        if not source.origin or not branch.origin:
            return False
        on_trunk = self._lineage.on_trunk(path, source.origin, branch.origin)
        return on_trunk.shares_origin_with(self._lineage.on_branch(other, source.origin, branch.origin))

    def _follows_its_directory(self, path: str, entry: Entry, other: str, source: Snapshot, branch: Snapshot) -> bool:
        is_namesake = posixpath.basename(path) == posixpath.basename(other)
        if not is_namesake or not self._goes_by_its_neighbours(entry, other, source, branch):
            return False
        return self.directory(path, source, branch) == Counterpart(other, is_proved=True)

    def _goes_by_its_neighbours(self, entry: Entry, other: str, source: Snapshot, branch: Snapshot) -> bool:
        """A file that is too small to trace, or that a backport put there, has no history of its own to go by."""
        if not source.origin or not branch.origin:
            return False
        self._fingerprints.prefetch([entry])
        is_small = len(self._fingerprints.lines(entry.id)) < self._thresholds.identifying_lines
        is_backported = other in branch.edits or self._lineage.on_branch(other, source.origin, branch.origin).is_new
        return is_small or is_backported


def new_folder(folder: str, old: str, new: str) -> str | None:
    """Where a directory went, to judge by the rename of a file below it. It starts with a slash, or is empty."""
    below, home = posixpath.dirname(old).removeprefix(folder), f"/{posixpath.dirname(new)}"
    return home.removesuffix(below) if home.endswith(below) else None


def majority(votes: Counter[str]) -> str | None:
    ranked = votes.most_common(2)
    is_tie = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
    return ranked[0][0] if ranked and not is_tie else None
