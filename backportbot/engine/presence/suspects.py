"""The few commits on a branch that could have taken out an earlier one's edits. Only their diffs are read."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from backportbot.conventions import backport_claims, commit_messages
from backportbot.engine.diff.patches import Patch, inverse, line_key, of_hunk
from backportbot.engine.diff.similarity import containment
from backportbot.engine.moves.catalogue import extension_of
from backportbot.engine.presence.branch_log import BranchLog
from backportbot.engine.presence.inspector import Inspector
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.engine.presence.reverts import said_to_revert
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange
from backportbot.model.objects import FileEdit

_MORE_THAN_A_FOLLOW_UP = 0.8  # the share of a change's lines that a commit takes back; lower is safer
_EVERYWHERE = frozenset(key for line in ("{", "}", ")", "*/") for key in (line_key(line), ~line_key(line)))


class Suspects:
    def __init__(self, inspector: Inspector, trail: CodeTrail, log: BranchLog) -> None:
        self._trail, self._log = trail, log
        self._repository, self._patches = inspector.repository, inspector.patches
        self._history = inspector.repository.history

    def after(
        self, since: Commit, files: Sequence[FileChange], altered: Sequence[FileChange], now: Snapshot
    ) -> list[Commit]:
        """For the `files` of a commit, some of which were `altered` later. The newest come first, and merges last."""
        unprompted = [commit for commit in self._own_work if self._is_unprompted(commit, since)]
        prompted = (*self._reversing_most(files, since), *self._careless_picks(altered, since, now))
        each_once = {commit.id: commit for commit in (*unprompted, *prompted)}.values()
        return sorted(each_once, key=lambda commit: (commit.is_merge, self._log.age(commit)))

    @cached_property
    def _own_work(self) -> list[Commit]:
        """The branch's commits that neither are the trunk's nor say that they come from it."""
        own = (commit for commit in self._log.with_parents if not self._log.is_on_trunk(commit))
        return [commit for commit in own if not backport_claims.is_picked(commit)]

    def _is_unprompted(self, commit: Commit, since: Commit) -> bool:
        """One that was written before `since` landed is the trunk's next step, unless it says that it reverts."""
        if self._log.age(commit) >= self._log.age(since):
            return False
        return commit.authored_at >= since.committed or bool(said_to_revert(commit))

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
            if self._log.age(merge) < self._log.age(since):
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
        return (edit for edit in edits if self._log.age(edit.commit) < self._log.age(since))

    @cached_property
    def _merged_edits(self) -> dict[str, list[FileEdit]]:
        merges = [commit for commit in self._log.commits if commit.is_merge and not self._log.is_on_trunk(commit)]
        return self._history.edits_by_path(merges)

    def may_have_undone(self, file: FileChange, since: Commit, suspects: Sequence[Commit]) -> bool:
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

    def undo_it_elsewhere(self, file: FileChange, suspects: Sequence[Commit]) -> bool:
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
