"""Pairs each file that a commit changes with the branch's version of it, and finds the conflicts about names."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from backportbot.engine.moves.detector import Counterpart, Moves, majority, new_folder
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Conflict, ConflictKind, Entry, FileChange


class Sides(NamedTuple):
    """One path on the branch, with the three versions to merge there."""

    path: str
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None
    source_path: str


class Placement:
    """One commit on one branch. With `may_guess`, a doubt about a name gets its likeliest answer, and a note."""

    def __init__(self, moves: Moves, commit: Commit, branch: Snapshot, *, may_guess: bool) -> None:
        self._repository, self._moves = moves.repository, moves
        self.commit, self.branch = commit, branch
        self._changed = moves.repository.history.files(commit)
        self._may_guess = may_guess
        self.files: dict[str, Sides] = {}
        self.conflicts: dict[str, Conflict] = {}
        self.guesses: dict[str, str] = {}

    def place(self, tried: Sequence[FileChange]) -> "Placement":
        for path, old, new in tried:
            if self.branch.get(path):
                self._put(path, old, new, path)
            elif old and new:
                self._place_edited(path, old, new)
            elif old:
                self._place_deleted(path, old)
            else:
                self._place_added(path, new)
        if any(not file.old for file in tried) and any(not file.new for file in tried):
            self._follow_own_renames()
            self._find_stranded()
        return self

    @cached_property
    def _source(self) -> Snapshot:
        return self._repository.before(self.commit)

    @cached_property
    def _own_paths(self) -> set[str]:
        return {file.path for file in self._changed}

    def _place_edited(self, path: str, old: Entry, new: Entry) -> None:
        is_worth_a_search = self._may_guess or self._moves.may_be_proved(path, old, self._source, self.branch)
        found = self._elsewhere(path, old) if is_worth_a_search else None
        if found and found.is_proved:
            self._put(found.path, old, new, path)
            return
        former = self._moves.former_name(path, old, self._source, self.branch) if self._may_guess else None
        if former and self._is_free(former):
            self.guesses[former] = f"The trunk renamed it to {path}, and the two have grown apart."
            self._put(former, old, new, path)
        elif found and self._may_guess:
            self.guesses[found.path] = f"It resembles {path}, but the clone's history shows no rename."
            self._put(found.path, old, new, path)
        else:
            self._put(path, old, new, path)

    def _place_deleted(self, path: str, old: Entry) -> None:
        found = self._elsewhere(path, old)
        self._put(found.path if found and found.is_proved else path, old, None, path)
        if found:
            verb = "is" if found.is_proved else "resembles"
            self._dispute(found.path, old, None, f"It {verb} {path}, which the fix deletes or renames.")

    def _place_added(self, path: str, new: Entry | None) -> None:
        if self.branch.has_directory(posixpath.dirname(path)):
            self._put(path, None, new, path)
            return
        found = self._moves.directory(path, self._source, self.branch)
        is_free = found.path == path or self._is_free(found.path)
        place = found.path if is_free and (found.is_proved or self._may_guess) else path
        self._put(place, None, new, path)
        if not (found.is_proved and is_free):
            self._dispute(place, None, new, f"History does not show where the branch keeps the directory of {path}.")

    def _follow_own_renames(self) -> None:
        """The commit renames a file that differs on the branch: the branch's edits go along."""
        added = {s.source_path: s for s in self.files.values() if not s.base and not s.ours}
        differing = [s for s in self.files.values() if s.base and not s.theirs and s.ours != s.base]
        for gone in differing if added else ():
            if heir := added.get(self._moves.in_commit(self.commit).other_name(gone.source_path) or ""):
                self.files[heir.path] = heir._replace(base=gone.base, ours=gone.ours)
                self.files[gone.path] = gone._replace(base=gone.ours)
            elif not gone.ours and (heir := added.get(self._renamed_by_git.get(gone.source_path, ""))):
                note = f"Git takes it for {gone.source_path}, which the branch lacks."
                self._dispute(heir.path, None, heir.theirs, note)

    def _find_stranded(self) -> None:
        """The branch's own files in a directory that the commit renames."""
        after = self._repository.snapshot(self.commit)
        folders = {str(folder) for file in self._changed if not file.new for folder in PurePosixPath(file.path).parents}
        emptied = [folder for folder in folders - {"."} if not after.has_directory(folder)]
        for folder in sorted(emptied, key=len, reverse=True):
            left = [(path, entry) for path, entry in self.branch.files(folder) if self._is_untouched(path)]
            if not left or not (votes := self._destinations(folder)):
                continue
            home = majority(votes)
            for path, entry in left:
                self._dispute(path, None, None, f"The fix renames {folder}, where the branch has this file too.")
                place = (home + path.removeprefix(folder)).lstrip("/") if home is not None else None
                if self._may_guess and place and self._is_free(place):
                    self._put(path, entry, None, path)
                    self._put(place, None, entry, place)

    def _destinations(self, folder: str) -> Counter[str]:
        votes: Counter[str] = Counter()
        for old, new in self._renamed_by_git.items():
            if old.startswith(f"{folder}/") and (home := new_folder(folder, old, new)) is not None:
                votes[home] += 1
        return votes

    @property
    def _renamed_by_git(self) -> dict[str, str]:
        """Where git would stop, so must a pick. That goes by git's own idea of a rename."""
        return self._repository.history.renames(self.commit)

    def _elsewhere(self, path: str, entry: Entry) -> Counterpart | None:
        found = self._moves.counterpart(path, entry, self._source, self.branch)
        return found if found and self._is_free(found.path) else None

    def _is_free(self, path: str) -> bool:
        """A name that the commit itself uses, or that another file took, cannot be this file's too."""
        return path not in self.files and path not in self._own_paths

    def _is_untouched(self, path: str) -> bool:
        return path not in self.files and path not in self.conflicts and path not in self.guesses

    def _put(self, path: str, base: Entry | None, theirs: Entry | None, source_path: str) -> None:
        self.files[path] = Sides(path, base, self.branch.get(path), theirs, source_path)

    def _dispute(self, path: str, base: Entry | None, theirs: Entry | None, note: str) -> None:
        if self._may_guess:
            self.guesses[path] = note
        else:
            self.conflicts[path] = Conflict(path, ConflictKind.RENAMED, base, self.branch.get(path), theirs)
