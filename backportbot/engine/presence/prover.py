"""Holds a change against one commit of the branch, or against its tip."""

from collections.abc import Collection, Sequence
from posixpath import basename

from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import EditState
from backportbot.engine.presence.leftovers import Leftovers
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.engine.presence.proof import DISTINCTIVE_LINES, Proof
from backportbot.engine.presence.substance import essential_edits, essential_files
from backportbot.engine.source.changelog import is_prose_name
from backportbot.engine.source.roles import FileRoles
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange


class Prover:
    def __init__(self, inspector: Inspector, trail: CodeTrail, roles: FileRoles, tip: Commit) -> None:
        self._inspector, self._trail, self._roles = inspector, trail, roles
        self._repository, self._history = inspector.repository, inspector.repository.history
        self._tip = self._repository.snapshot(tip)
        self._leftovers = Leftovers(inspector, trail)

    def essential(self, commits: Sequence[Commit]) -> list[FileChange]:
        return essential_files(self._inspector.files(commits), self._roles)

    def proof(
        self, commits: Sequence[Commit], backport: Commit, fatal: Collection[EditState] = (EditState.LACKING,)
    ) -> Proof:
        """It may be cut short, and empty, where an edit that matters is in a `fatal` state."""
        branch = self._repository.snapshot(backport)
        # Finding where the other files went costs more than judging these.
        essential = self._inspector.moves.among(self.essential(commits)).with_earlier_content()
        at_home = (edit for file in essential if branch.get(file.path) for edit in self._trail.judge([file], branch))
        if any(edit.state in fatal and not edit.is_incidental for edit in at_home):
            return Proof([], is_its_work=False)
        files = self._located(commits, branch)
        if not self._may_edit(backport, files):
            return Proof([], is_its_work=False)
        after = essential_edits(self._trail.judge(files, branch))
        before = essential_edits(self._trail.judge(files, self._repository.before(backport)))
        if _what_stands(before) == _what_stands(after):
            return Proof(after, is_its_work=False)
        return Proof([self._unless_lost(edit) for edit in after], is_its_work=True)

    def full_proof(self, commits: Sequence[Commit], backport: Commit) -> Proof | None:
        """The proof, if the files alone show that the commit is a backport."""
        proof = self.proof(commits, backport, (EditState.LACKING, EditState.REWRITTEN))
        if not proof.suffices or self._is_a_small_part(proof, commits, backport):
            return None
        if self._is_a_stock_phrase(proof):
            return None
        return None if self._holders(proof.edits, commits) else proof

    def is_all_there(self, commits: Sequence[Commit]) -> bool:
        edits = self.at_tip(commits)
        return Proof(edits, is_its_work=True).is_exact and not self._holders(edits, commits)

    def unmended(self, commits: Sequence[Commit]) -> list[str]:
        """The files of the tip that lack one of the edits, or hold what one removes."""
        edits = self.at_tip(commits)
        lacking = [edit.file.path for edit in edits if edit.place and edit.state is EditState.LACKING]
        return list(dict.fromkeys([*lacking, *self._holders(edits, commits)]))

    def where_made(self, commits: Sequence[Commit], backport: Commit) -> list[FileChange]:
        """The change's files, under the paths that their code had when the branch got it."""
        branch = self._repository.snapshot(backport)
        edits = self._trail.judge(self._located(commits, branch), branch)
        return list(dict.fromkeys(edit.file for edit in edits))

    def at_tip(self, commits: Sequence[Commit]) -> list[JudgedEdit]:
        return essential_edits(self._trail.judge(self._located(commits, self._tip), self._tip))

    def _located(self, commits: Sequence[Commit], branch: Snapshot) -> list[FileChange]:
        return self._inspector.located(self.essential(commits), commits, branch)

    def _holders(self, edits: Sequence[JudgedEdit], commits: Sequence[Commit]) -> list[str]:
        return list(self._leftovers.holders(edits, self._repository.snapshot(commits[-1]), self._tip))

    def _may_edit(self, backport: Commit, files: Sequence[FileChange]) -> bool:
        edited = {file.path for file in self._history.files(backport)}
        if any(file.path in edited for file in files):
            return True
        return any(edited.intersection(self._trail.homes(file.path)) for file in files)

    def _unless_lost(self, edit: JudgedEdit) -> JudgedEdit:
        """Only a place that the branch never had needs no edit. One that it had at first may be in disguise."""
        if edit.state is not EditState.NOWHERE:
            return edit
        at_first = self._inspector.judge([edit.file], self._trail.start)
        was_there = any(other.state is EditState.LACKING and other.overlaps(edit) for other in at_first)
        return edit._replace(state=EditState.REWRITTEN) if was_there else edit

    def _is_a_stock_phrase(self, proof: Proof) -> bool:
        """A few lines of prose may share one, such as a credit, and say something else."""
        is_similar = any(edit.state is EditState.SIMILAR for edit in proof.edits)
        is_prose = all(is_prose_name(basename(edit.file.path).casefold()) for edit in proof.edits)
        return is_similar and is_prose and proof.size < DISTINCTIVE_LINES

    def _is_a_small_part(self, proof: Proof, commits: Sequence[Commit], backport: Commit) -> bool:
        """Where a change has only a line or two of code, what it mends in tests and docs may be the point."""
        if proof.size >= DISTINCTIVE_LINES:
            return False
        files = [file for file in self._inspector.files(commits) if not self._roles.is_changelog(file.path)]
        edits = self._inspector.judge(files, self._repository.snapshot(backport))
        mends = (edit for edit in edits if edit.place and edit.place.removed.telling())
        return any(edit.state is EditState.LACKING for edit in mends)


def _what_stands(edits: Sequence[JudgedEdit]) -> list[object]:
    return [(edit.state, edit.place and edit.place.found.keys) for edit in edits]
