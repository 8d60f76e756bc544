"""The reverts that leave none of a change's code. Only such a one frees a branch from owing the change."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from backportbot import limits
from backportbot.conventions.patterns import compiled_on_use
from backportbot.engine.diff.patches import Patch, inverse
from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import EditState
from backportbot.engine.presence.reverts import Reverts, mentioning, said_to_revert
from backportbot.engine.presence.substance import essential_edits, essential_files
from backportbot.engine.source.roles import FileRoles
from backportbot.model import Commit, FileChange

_SECOND_TRY = compiled_on_use(r"(?:\[[^\]]*\] *)*re-?(?:land|appl|submit)", re.I)


class WholeReverts(Reverts):
    def __init__(self, inspector: Inspector, roles: FileRoles, commits: Sequence[Commit]) -> None:
        """`commits` are newest first."""
        super().__init__(inspector.patches, commits)
        self._inspector, self._roles, self._repository = inspector, roles, inspector.repository

    def undoes(self, revert: Commit, commit: Commit) -> bool:
        if not super().undoes(revert, commit):
            return False
        if inverse(self._lines(commit)) <= self._patches.of(revert):
            return True
        return not any(edit.state is EditState.MADE for edit in self._edits_at(commit, revert))

    def overtaking(self, commit: Commit) -> Commit | None:
        """If this is a revert: the commit that has brought back what it took out."""
        if commit.id not in self._age or not said_to_revert(commit):
            return None
        editing = self._editing(commit, inverse(self._lines(commit)), after=commit)
        return next((later for later in editing if self.undoes(later, commit) and not self.standing(later)), None)

    def replacing(self, commit: Commit, tip: Commit) -> Iterator[Commit]:
        """The later commits that name this one, and leave unmade each of its edits that a branch's tip lacks."""
        naming = [each for each in mentioning(commit, self._commits) if self._is_later(each, commit)]
        lacking = [edit for edit in self._edits_at(commit, tip) if edit.state is EditState.LACKING] if naming else []
        for later in naming if lacking else ():
            unmade = [edit for edit in self._edits_at(commit, later) if edit.state is not EditState.MADE]
            is_as_on_the_branch = all(any(_is_same(edit, other) for other in unmade) for edit in lacking)
            if is_as_on_the_branch and not self.standing(later) and not self.relanded(commit, later):
                yield later

    def are_opposites(self, one: Commit, other: Commit) -> bool:
        return self._lines(one) == inverse(self._lines(other))

    def _edits_at(self, commit: Commit, later: Commit) -> list[JudgedEdit]:
        return essential_edits(self._inspector.judge(self._essential(commit), self._repository.snapshot(later)))

    def _lines(self, commit: Commit) -> Patch:
        """A fix's tests are often longer than the fix, and are reverted apart from it."""
        return self._patches.of_files(self._essential(commit))

    def _second_tries(self, commit: Commit, revert: Commit) -> Iterator[Commit]:
        """Also one that does not name the first, and one that says what it is but has few of its lines."""
        yield from super()._second_tries(commit, revert)
        editing = self._editing(commit, self._lines(commit), after=revert)
        yield from (later for later in editing if self._redoes(later, commit))
        yield from (later for later in mentioning(commit, self._after(revert)) if _SECOND_TRY.match(later.subject))

    def _editing(self, commit: Commit, lines: Patch, after: Commit) -> list[Commit]:
        """The later commits that make some of these edits in one of a change's files, oldest first."""
        paths, history = {file.path for file in self._essential(commit)}, self._repository.history
        ages = {age for path in paths for age in self._ages_by_path.get(path, ()) if age < self._age[after.id]}
        later = [self._commits[age] for age in sorted(ages, reverse=True)]
        history.load_files(later)
        files = {each: [file for file in history.files(each) if file.path in paths] for each in later}
        self._patches.load(file for edited in files.values() for file in edited)

        def is_worth_reading(each: Commit) -> bool:
            """A sweeping commit shares a brace with any change, and its other files are many to read."""
            shared = len(lines & self._patches.of_files(files[each]))
            is_narrow = len(history.files(each)) <= limits.FILES_OF_A_SECOND_TRY
            return shared > 0 and (is_narrow or 2 * shared >= len(lines))

        return list(filter(is_worth_reading, later))

    @cached_property
    def _ages_by_path(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        paths_of = self._repository.history.paths(each for each in self._commits if len(each.parents) == 1)
        for commit, paths in paths_of.items():
            for path in paths:
                found.setdefault(path, []).append(self._age[commit])
        return found

    def _essential(self, commit: Commit) -> list[FileChange]:
        return essential_files(self._repository.history.files(commit), self._roles)


def _is_same(one: JudgedEdit, other: JudgedEdit) -> bool:
    return one.file.path == other.file.path and one.overlaps(other)
