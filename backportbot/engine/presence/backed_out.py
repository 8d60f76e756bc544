"""Whether a commit on the branch was taken out again, in whole or in part, whatever the later commit says."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from backportbot.conventions import backport_claims, commit_messages, references
from backportbot.conventions.references import NUMBERED
from backportbot.engine.diff.patches import Patch, inverse, line_key, of_hunk
from backportbot.engine.diff.similarity import containment
from backportbot.engine.moves.catalogue import extension_of
from backportbot.engine.presence.branch_log import BranchLog
from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import EditState, stands_alone
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.engine.presence.substance import essential_files
from backportbot.engine.source.roles import FileRoles
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange
from backportbot.model.objects import FileEdit

_MORE_THAN_A_FOLLOW_UP = 0.8  # the share of a change's lines that a commit takes back; lower is safer
_PUT_ELSEWHERE = 0.8  # the share of a block's lines that a commit which moves it writes again; higher is safer
_EVERYWHERE = frozenset(key for line in ("{", "}", ")", "*/") for key in (line_key(line), ~line_key(line)))


class BackedOut:
    def __init__(self, inspector: Inspector, trail: CodeTrail, roles: FileRoles, log: BranchLog) -> None:
        self._inspector, self._trail, self._roles, self._log = inspector, trail, roles, log
        self._repository, self._patches = inspector.repository, inspector.patches
        self._history = inspector.repository.history

    def by(self, files: Sequence[FileChange], since: Commit, excused: Collection[str]) -> Commit | None:
        """The commit after `since` that took out one of these edits, which the tip still lacks.

        Few commits could have, so those are found first, and mostly no file needs a close look.
        """
        if not self._age(since):
            return None
        essential = essential_files(files, self._roles)
        then, now = self._repository.snapshot(since), self._repository.snapshot(self._log.commits[0])
        followed = self._inspector.moves.among(essential).with_earlier_content()
        altered = [file for file in followed if now.get(file.path) != then.get(file.path)]
        # A release files each news fragment in the changelog, and deletes it.
        altered = [file for file in altered if now.get(file.path) or not self._roles.is_changelog(file.path)]
        if not altered:
            return None
        unprompted = [commit for commit in self._own_work if self._is_unprompted(commit, since)]
        prompted = (*self._reversing_most(essential, since), *self._careless_picks(altered, since, now))
        culprits = {commit.id: commit for commit in (*unprompted, *prompted)}
        suspects = [commit for commit in culprits.values() if commit.id not in excused]
        suspects.sort(key=lambda commit: (commit.is_merge, self._age(commit)))  # a merge shows what it brings in
        for file in (file for file in altered if self._may_be_undone(file, since, suspects)):
            # Following an old change through years of the trunk's moves is slow, so it takes a reason.
            may_have_moved = not self._log.is_on_trunk(since) or self._is_undone_elsewhere(file, suspects)
            edits = self._trail.judge([file], now) if may_have_moved else self._inspector.judge([file], now)
            for edit in filter(_is_undone, edits):
                if edit.is_incidental and self._has_substance(essential, then):
                    continue
                if culprit := self._taker(edit, self._own_homes(file) if may_have_moved else (), suspects):
                    return culprit
        return None

    def _age(self, commit: Commit) -> int:
        return self._log.ages.get(commit.id, len(self._log.commits))

    @cached_property
    def _own_work(self) -> list[Commit]:
        """The branch's commits that neither are the trunk's nor say that they come from it."""
        own = (commit for commit in self._log.with_parents if not self._log.is_on_trunk(commit))
        return [commit for commit in own if not _is_picked(commit)]

    def _is_unprompted(self, commit: Commit, since: Commit) -> bool:
        """One that was written before `since` landed is the trunk's next step, picked without a word."""
        return self._age(commit) < self._age(since) and commit.authored_at >= since.committed

    def _reversing_most(self, files: Sequence[FileChange], since: Commit) -> list[Commit]:
        """The trunk's own next step may take back a part of a change, though not most of it."""
        self._patches.load(files)
        reversals = {file.path: inverse(self._patches.of_files([file])) for file in files}
        reversal = frozenset[int]().union(*reversals.values())
        edits: dict[Commit, list[FileChange]] = {}
        for path in reversals:
            for commit, file in self._edits_after(path, since):
                edits.setdefault(commit, []).append(file)

        def is_most(lines: Patch) -> bool:
            return containment(reversal, within=lines) >= _MORE_THAN_A_FOLLOW_UP

        def within_reach(edited: Sequence[FileChange]) -> Patch:
            return frozenset[int]().union(*(reversals[file.path] for file in edited))

        edits = {commit: edited for commit, edited in edits.items() if is_most(within_reach(edited))}
        self._patches.load(file for edited in edits.values() for file in edited)
        return [commit for commit, edited in edits.items() if is_most(self._patches.of_files(edited))]

    def _careless_picks(self, files: Sequence[FileChange], since: Commit, now: Snapshot) -> Iterator[Commit]:
        """The picks that take back a line which their originals leave alone, as a badly settled conflict does."""
        for file in files:
            later = self._edits_after(file.path, since)
            picks = [edit for edit in later if commit_messages.picked_from(edit.commit.message)]
            if not picks or not (reversal := self._reversed_at(file, now)):
                continue
            self._patches.load(edit.file for edit in picks)
            for pick, edit in picks:
                if taken := reversal & self._patches.of_files([edit]):
                    named = commit_messages.picked_from(pick.message)
                    sources = self._history.commits(*self._history.known(named))
                    if sources and taken.difference(*map(self._patches.of, sources)):
                        yield pick

    def _reversed_at(self, file: FileChange, now: Snapshot) -> Patch:
        """The opposites of those of a file's edits that the tip plainly lacks."""
        text = self._repository.objects.blobs.text_or_empty(now.get(file.path))
        standing, lines = set(map(line_key, text.split("\n"))), self._patches.of_files([file]) - _EVERYWHERE
        return frozenset(~line for line in lines if (~line in standing if line < 0 else line not in standing))

    def _dropped_in_merges(self, path: str, since: Commit) -> Iterator[FileChange]:
        """What merging the trunk or an older series did to their version. A merge's own diff does not show that."""
        for merge in self._merges_of_other_lines:
            if self._age(merge) < self._age(since):
                sides = (self._history.commit(merge.parents[1]), merge)
                theirs, kept = (self._repository.snapshot(side).get(path) for side in sides)
                if theirs and theirs != kept:
                    yield FileChange(path, theirs, kept)

    @cached_property
    def _merges_of_other_lines(self) -> list[Commit]:
        merges = (commit for commit in self._own_work if commit.is_merge)
        return [m for m in merges if m.parents[1] not in self._log.own_ids or commit_messages.is_forward_merge(m)]

    def _edits_after(self, path: str, since: Commit) -> Iterator[FileEdit]:
        edits = (*self._trail.edits_to(path), *self._merged_edits.get(path, ()))
        return (edit for edit in edits if self._age(edit.commit) < self._age(since))

    @cached_property
    def _merged_edits(self) -> dict[str, list[FileEdit]]:
        merges = [commit for commit in self._log.commits if commit.is_merge and not self._log.is_on_trunk(commit)]
        return self._history.edits_by_path(merges)

    def _may_be_undone(self, file: FileChange, since: Commit, suspects: Sequence[Commit]) -> bool:
        """A quick test that spares most files a close look: whether a later commit reversed one of its lines."""
        if not suspects:
            return False
        lines = self._patches.of_files([file]) - _EVERYWHERE
        reversal = inverse(lines)
        # What was removed can come back under other names. Neither an order nor a mode shows in a set of lines.
        only_removes, reorders = all(line < 0 for line in lines), not lines.isdisjoint(reversal)
        changes_mode = file.old and file.new and file.old.mode != file.new.mode
        kin = self._kin(file, suspects)
        is_direct = any(commit.is_merge for commit in suspects) or any(edit.path == file.path for edit in kin)
        if only_removes or reorders or changes_mode:
            return is_direct or bool(kin)
        if not is_direct and reversal.isdisjoint(self._patches.of_files(kin)):  # nor where its code may have moved
            return False
        later = [*(edit for _, edit in self._edits_after(file.path, since)), *self._dropped_in_merges(file.path, since)]
        return not reversal.isdisjoint(self._patches.of_files(later))

    def _is_undone_elsewhere(self, file: FileChange, suspects: Sequence[Commit]) -> bool:
        """Whether one of them reverses most of a hunk in any file of the kind, or takes this file away."""
        kin = self._kin(file, suspects)
        if any(edit.path == file.path and not edit.new for edit in kin):
            return True
        (diff,) = self._repository.objects.diffs.of([file])
        hunks = [inverse(of_hunk(hunk)) - _EVERYWHERE for hunk in diff.hunks]
        self._patches.load(kin)
        patches = (self._patches.of_files([edit]) for edit in kin)
        return any(2 * len(hunk & patch) > len(hunk) for patch in patches for hunk in hunks)

    def _kin(self, file: FileChange, suspects: Sequence[Commit]) -> list[FileChange]:
        kind = extension_of(file.path)
        return [edit for commit in suspects for edit in self._history.files(commit) if edit.path.endswith(kind)]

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


def _is_picked(commit: Commit) -> bool:
    message = commit.message
    if references.mask(commit.subject).text.endswith(f"({NUMBERED}) ({NUMBERED})"):  # squashed here, and before
        return True
    return bool(commit_messages.picked_from(message) or backport_claims.backported(commit.subject, message))


def _is_undone(edit: JudgedEdit) -> bool:
    """Later work may rework a place. The edit is undone when most new lines are gone and most old ones are back.

    So it is when some new lines are gone with nothing in their stead, or the faulty words are back in other lines.
    """
    if edit.state is not EditState.LACKING:
        return False
    if not edit.place:
        return True
    place = edit.place.telling()
    if not place.own and len(place.added_and_found) < len(place.added):
        return True
    old, new, found = (excerpt.tokens for excerpt in place)
    new_lines_are_gone = not place.added or 2 * len(place.added_and_found) < len(place.added)
    old_lines_are_back = 2 * len(place.removed_but_found) >= len(place.removed)
    old_words_are_back = bool(old - new) and old - new <= found - new and not (new - old) & (found - old)
    return new_lines_are_gone and (old_lines_are_back or old_words_are_back)
