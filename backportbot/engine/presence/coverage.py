"""How much of a change the commit that is called its backport has brought: all, a part, or more than git can tell."""

from collections.abc import Mapping, Sequence

from backportbot.engine.diff.similarity import containment
from backportbot.engine.presence.findings import Evidence, Lead, Partial
from backportbot.engine.presence.inspector import Inspector
from backportbot.engine.presence.judging import EditState
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.engine.presence.prover import Prover
from backportbot.engine.presence.shortfall import Shortfall
from backportbot.engine.presence.substance import essential_edits
from backportbot.engine.source.roles import FileRole, FileRoles
from backportbot.git.diffs import blobs_of
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange, Reason

_CONTEXT = 2  # lines
_MOSTLY = 0.75  # of the lines of a change; higher is safer


class Coverage:
    def __init__(self, inspector: Inspector, prover: Prover, trail: CodeTrail, roles: FileRoles, tip: Commit) -> None:
        self._inspector, self._prover, self._trail, self._roles = inspector, prover, trail, roles
        self._repository, self._patches = inspector.repository, inspector.patches
        self._tip = self._repository.snapshot(tip)
        self._shortfall = Shortfall(inspector, prover, trail, roles, tip)

    def inspect(self, commits: Sequence[Commit], lead: Lead) -> Evidence | Partial | None:
        """None where the lead brings little of the change, and the branch has no place for its code."""
        wanted = self._prover.essential(commits)
        brought = {file.path: file for file in self._inspector.files(lead.commits)}
        differing = self._not_repeated(wanted, brought, lead)
        if not differing:
            return Evidence(lead, is_confirmed=True)
        has_code = not all(self._roles.is_optional(file.path) for file in wanted)
        if not any(not (has_code and self._roles.is_optional(path)) for path in brought):
            return self._without_substance(commits, lead)
        if partial := self._shortfall.of(commits, lead, wanted, differing, brought):
            return partial
        return Evidence(lead, self._is_borne_out(commits, lead, wanted, differing))

    def is_out_at(self, commits: Sequence[Commit], backport: Evidence, earlier: Snapshot) -> bool:
        """Whether an earlier state of the branch lacks an edit, of the change or its backport, that the tip has."""
        own = self._prover.essential(backport.lead.commits)
        made = self._repository.snapshot(backport.commit)
        files = [*self._prover.essential(commits), *(f for f in own if earlier.get(f.path) != made.get(f.path))]
        for file in (file for file in files if earlier.get(file.path) != self._tip.get(file.path)):
            lacking = [e for e in self._inspector.judge([file], earlier) if e.still_stands and not e.is_incidental]
            now = self._inspector.judge([file], self._tip) if lacking else ()
            if any(not edit.is_absent and any(map(edit.overlaps, lacking)) for edit in now):
                return True
        return False

    def may_be_in(self, commits: Sequence[Commit], earlier: Snapshot) -> bool:
        """A quick test of an earlier state of the branch: no file that it has stands as the change found it."""
        files = (file for file in self._prover.essential(commits) if earlier.get(file.path))
        edits = (edit for file in files for edit in self._inspector.judge([file], earlier))
        return not any(edit.still_stands and not edit.is_incidental for edit in edits)

    def _not_repeated(
        self, wanted: Sequence[FileChange], brought: Mapping[str, FileChange], lead: Lead
    ) -> list[FileChange]:
        """The same result spares a file a closer look. So, in a pick by git, do the same edits among the same lines."""
        others = [file for file in wanted if file.path not in brought or brought[file.path].new != file.new]
        both = [file for file in others if file.path in brought and lead.code is Reason.TRAILER]
        self._patches.load([*both, *(brought[file.path] for file in both)])
        repeated = {file for file in both if (hunks := self._hunks(file)) and hunks == self._hunks(brought[file.path])}
        return [file for file in others if file not in repeated]

    def _hunks(self, file: FileChange) -> list[tuple[str, list[bytes]]]:
        """Each with the old lines from above it to below it."""
        objects, (old, new) = self._repository.objects, blobs_of(file)
        hunks = objects.diffs[old, new].hunks
        rows = (objects.blobs.content(old) or b"").split(b"\n") if hunks and old else []
        return [(hunk.body, rows[max(0, hunk.old.start - _CONTEXT) : hunk.old.stop + _CONTEXT]) for hunk in hunks]

    def _without_substance(self, commits: Sequence[Commit], lead: Lead) -> Evidence | Partial | None:
        """A backport that changes no code brings nothing, so only what the branch had already counts."""
        if self._prover.is_all_there(commits):
            return Evidence(lead, is_confirmed=True)
        unmade = (EditState.LACKING, EditState.REWRITTEN)
        paths = dict.fromkeys(edit.file.path for edit in self._prover.at_tip(commits) if edit.state in unmade)
        if paths:
            return Partial(lead, tuple(paths), {commit.id: frozenset() for commit in commits})
        return Evidence(lead, is_confirmed=False) if self._repeats_most_as_documents(commits, lead) else None

    def _repeats_most_as_documents(self, commits: Sequence[Commit], lead: Lead) -> bool:
        """Then they are the point of the change. Tests and changelog entries never are: they tell of its code."""
        files = self._inspector.files(lead.commits)
        documents = self._patches.of_files(file for file in files if self._roles.of(file.path) is FileRole.DOCUMENT)
        return containment(self._patches.of_files(self._inspector.files(commits)), within=documents) >= _MOSTLY

    def _is_borne_out(
        self, commits: Sequence[Commit], lead: Lead, wanted: Sequence[FileChange], differing: Sequence[FileChange]
    ) -> bool:
        """Whether every edit that has a place on the branch is made there, in some wording."""
        for branch in (self._repository.snapshot(lead.commit), self._tip):
            edits = essential_edits(self._trail.judge(self._inspector.located(differing, commits, branch), branch))
            states = {edit.state for edit in edits} - {EditState.NOWHERE}
            is_any_made = bool(states) or len(differing) < len(wanted)
            if is_any_made and states.isdisjoint((EditState.LACKING, EditState.REWRITTEN)):
                return True
        return False
