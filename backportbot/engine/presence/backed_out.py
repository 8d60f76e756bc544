"""Whether a commit on the branch was taken out again, in whole or in part, whatever the later commit says."""

import re
from collections.abc import Collection, Sequence

from backportbot.engine.diff.patches import line_key
from backportbot.engine.diff.similarity import containment
from backportbot.engine.presence.branch_log import BranchLog
from backportbot.engine.presence.helpers import stands_in_a_helper
from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import EditState, keeps_the_old_order, stands_alone
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.engine.presence.places import EditedPlace
from backportbot.engine.presence.substance import essential_files
from backportbot.engine.presence.suspects import Suspects
from backportbot.engine.source.roles import FileRoles
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange

_DOTTED_NUMBER = re.compile(r"(?<!\d)\d+(?:\.\d+)+")
_PUT_ELSEWHERE = 0.8  # the share of a block's lines that a commit which moves it writes again; higher is safer


class BackedOut:
    def __init__(self, inspector: Inspector, trail: CodeTrail, roles: FileRoles, log: BranchLog) -> None:
        self._inspector, self._trail, self._roles, self._log = inspector, trail, roles, log
        self._repository, self._patches = inspector.repository, inspector.patches
        self._history = inspector.repository.history
        self._suspects = Suspects(inspector, trail, log)

    def by(self, files: Sequence[FileChange], since: Commit, excused: Collection[str]) -> Commit | None:
        """The commit after `since` that took out one of these edits, which the tip still lacks.

        Few commits could have, so those are found first, and mostly no file needs a close look.
        """
        if not self._log.age(since):
            return None
        essential = essential_files(files, self._roles)
        then, now = self._repository.snapshot(since), self._repository.snapshot(self._log.commits[0])
        followed = self._inspector.moves.among(essential).with_earlier_content()
        altered = [file for file in followed if now.get(file.path) != then.get(file.path)]
        # A release files each news fragment in the changelog, and deletes it.
        altered = [file for file in altered if now.get(file.path) or not self._roles.is_changelog(file.path)]
        if not altered:
            return None
        suspects = [each for each in self._suspects.after(since, essential, altered, now) if each.id not in excused]
        for file in (file for file in altered if self._suspects.may_have_undone(file, since, suspects)):
            # Following an old change through years of the trunk's moves is slow, so it takes a reason.
            may_have_moved = not self._log.is_on_trunk(since) or self._suspects.undo_it_elsewhere(file, suspects)
            edits = self._trail.judge([file], now) if may_have_moved else self._inspector.judge([file], now)
            for edit in filter(_is_undone, edits):
                if edit.is_incidental and self._has_substance(essential, then):
                    continue
                culprit = self._taker(edit, self._own_homes(file) if may_have_moved else (), suspects)
                if culprit and not self._went_into_a_helper(edit, culprit, now):
                    return culprit
        return None

    def _has_substance(self, files: Sequence[FileChange], then: Snapshot) -> bool:
        return not all(edit.is_incidental for edit in self._inspector.judge(files, then))

    def _own_homes(self, file: FileChange) -> list[str]:
        return [path for path, was_made_for_it in self._trail.homes(file.path).items() if was_made_for_it]

    def _taker(self, edit: JudgedEdit, own_homes: Collection[str], suspects: Sequence[Commit]) -> Commit | None:
        paths = {edit.file.path, *own_homes}
        for commit in suspects:
            touches = commit.is_merge or any(file.path in paths for file in self._history.files(commit))
            if touches and self._took_out(commit, edit, paths) and not self._only_moves(commit, edit):
                return commit
        return None

    def _took_out(self, commit: Commit, edit: JudgedEdit, paths: set[str]) -> bool:
        if not self._lacks(commit, edit, paths):
            return False
        parents = map(self._repository.history.commit, commit.parents)
        return not all(self._lacks(parent, edit, paths) for parent in parents)

    def _lacks(self, commit: Commit, edit: JudgedEdit, paths: set[str]) -> bool:
        """Whether one of the files lacks the edit, and none has it whole."""
        snapshot = self._repository.snapshot(commit)
        files = [edit.file._replace(path=path) for path in paths if snapshot.get(path)] or [edit.file]
        states = [
            {other.state for other in self._inspector.judge([file], snapshot) if other.overlaps(edit)} for file in files
        ]
        return {EditState.MADE} not in states and any(EditState.LACKING in in_file for in_file in states)

    def _only_moves(self, commit: Commit, edit: JudgedEdit) -> bool:
        """Whether the commit took a new file or a new function somewhere else."""
        if edit.place:
            added = edit.place.added.telling()
            if edit.place.removed.telling() or not stands_alone(added):
                return False
            block = frozenset(line_key(added.file.rows[index]) for index in added.indexes)
        elif edit.file.old:
            return False
        else:
            block = self._patches.of_files([edit.file])
        return containment(block, within=self._patches.of(commit)) >= _PUT_ELSEWHERE

    def _went_into_a_helper(self, edit: JudgedEdit, commit: Commit, now: Snapshot) -> bool:
        """The helper is in a file that the commit edits, and must still hold the lines."""
        entries = (now.get(file.path) for file in self._history.files(commit))
        files = filter(None, map(self._inspector.compared_file, filter(None, entries)))
        return edit.place is not None and stands_in_a_helper(edit.place, files)


def _is_undone(edit: JudgedEdit) -> bool:
    """Later work may rework a place. The edit is undone when most new lines are gone and most old ones are back.

    So it is when some new lines are gone with nothing in their stead, or the faulty words are back in other lines.
    """
    if edit.state is not EditState.LACKING:
        return False
    if not edit.place:
        return True
    place = edit.place.gist()
    if not place.own and len(place.added_and_found) < len(place.added):
        return True
    new_lines_are_gone = not place.added or 2 * len(place.added_and_found) < len(place.added)
    old_lines_are_back = 2 * len(place.removed_but_found) >= len(place.removed)
    return new_lines_are_gone and (old_lines_are_back or _are_old_words_back(place))


def _are_old_words_back(place: EditedPlace) -> bool:
    """They must stand as they stood. A version counts as a whole: the 0 of 1.28.0 is not back in 1.29.0."""
    old, new, found = (set(_DOTTED_NUMBER.findall(" ".join(excerpt.rows))) for excerpt in place)
    if not old - new <= found:
        return False
    before, after, now = (excerpt.tokens for excerpt in place)
    dropped, gained = before - after, after - before
    return bool(dropped) and dropped <= now - after and not gained & (now - before) and keeps_the_old_order(place)
