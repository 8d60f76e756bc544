"""How much of a change the commit that is called its backport has brought: all, a part, or more than git can tell."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from posixpath import dirname, splitext

from backportbot.engine.diff.similarity import containment
from backportbot.engine.diff.text import names_in, tokens
from backportbot.engine.presence.findings import Evidence, Lead, Partial
from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import EditState, is_as_it_was
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.engine.presence.prover import Prover
from backportbot.engine.presence.substance import essential_edits
from backportbot.engine.source.file import source_file
from backportbot.engine.source.roles import FileRoles
from backportbot.git.content import BlobMerge
from backportbot.git.diffs import blobs_of
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange, Reason

_MADE_ELSEWHERE = 0.5  # the share of a fix's new words with which a backport may have made it at another place
_CONTEXT = 2  # lines
_MOST_NAMES = 20  # of one new file, that are looked for on the branch
_ABSENT = (EditState.LACKING, EditState.NOWHERE)


class Coverage:
    def __init__(self, inspector: Inspector, prover: Prover, trail: CodeTrail, roles: FileRoles, tip: Commit) -> None:
        self._inspector, self._prover, self._trail, self._roles = inspector, prover, trail, roles
        self._repository, self._patches = inspector.repository, inspector.patches
        self._tip = self._repository.snapshot(tip)
        self._names_gained = lru_cache(maxsize=1)(self._read_names_gained)  # asked for once for each new file

    def inspect(self, commits: Sequence[Commit], lead: Lead) -> Evidence | Partial | None:
        """None where the lead changes no code, and the branch has no place for the change."""
        wanted = self._prover.essential(commits)
        brought = {file.path: file for file in self._inspector.files(lead.commits)}
        differing = self._not_repeated(wanted, brought, lead)
        if not differing:
            return Evidence(lead, is_confirmed=True)
        has_code = not all(self._roles.is_optional(file.path) for file in wanted)
        if not any(not (has_code and self._roles.is_optional(path)) for path in brought):
            return self._without_substance(commits, lead)
        if partial := self._shortfall(commits, lead, wanted, differing, brought):
            return partial
        return Evidence(lead, self._is_borne_out(commits, lead, wanted, differing))

    def is_out_at(self, commits: Sequence[Commit], backport: Evidence, earlier: Snapshot) -> bool:
        """Whether an earlier state of the branch lacks an edit, of the change or its backport, that the tip has."""
        own = self._prover.essential(backport.lead.commits)
        made = self._repository.snapshot(backport.commit)
        files = [*self._prover.essential(commits), *(f for f in own if earlier.get(f.path) != made.get(f.path))]
        for file in (file for file in files if earlier.get(file.path) != self._tip.get(file.path)):
            lacking = [e for e in self._inspector.judge([file], earlier) if _still_stands(e) and not e.is_incidental]
            now = self._inspector.judge([file], self._tip) if lacking else ()
            if any(edit.state not in _ABSENT and any(map(edit.overlaps, lacking)) for edit in now):
                return True
        return False

    def may_be_in(self, commits: Sequence[Commit], earlier: Snapshot) -> bool:
        """A quick test of an earlier state of the branch: no file that it has stands as the change found it."""
        files = (file for file in self._prover.essential(commits) if earlier.get(file.path))
        edits = (edit for file in files for edit in self._inspector.judge([file], earlier))
        return not any(_still_stands(edit) and not edit.is_incidental for edit in edits)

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
        return Partial(lead, tuple(paths), {commit.id: frozenset() for commit in commits}) if paths else None

    def _shortfall(
        self,
        commits: Sequence[Commit],
        lead: Lead,
        wanted: Sequence[FileChange],
        differing: Sequence[FileChange],
        brought: Mapping[str, FileChange],
    ) -> Partial | None:
        # Where the backport words things its own way, it may have put a new file's code somewhere else.
        reworded = (file for file in differing if file.path in brought and self._is_reworded(file, brought[file.path]))
        is_adapted = any(reworded) or not self._is_on_trunk(brought, commits[-1])
        judged = [file for file in differing if file.old or not is_adapted]
        if not all(self._roles.is_generated(file.path) for file in wanted):
            judged = [file for file in judged if not self._roles.is_generated(file.path)]
        unmended = self._unmended(judged, commits, lead, brought)
        for file in (file for file in differing if not self._roles.is_generated(file.path)):
            if self._is_cut_short(file, brought.get(file.path), lead) or self._is_missed(file, brought):
                unmended[file.path] = file.path
        paths, owed = list(unmended.values()), {}
        for commit in commits:
            own = [file.path for file in self._prover.essential([commit])]
            skipped = self._skipped(commit, commits[-1], judged, lead) if len(commits) > 1 else []
            if skipped or (own and unmended.keys() >= set(own)):
                owed[commit.id] = frozenset[str]()
            elif some := frozenset(own).intersection(unmended):
                owed[commit.id] = some
            paths += skipped
        return Partial(lead, tuple(dict.fromkeys(paths)), owed) if owed else None

    def _is_cut_short(self, wanted: FileChange, brought: FileChange | None, lead: Lead) -> bool:
        """Whether a backport took only some of a file's edits, though git would have merged them all."""
        if not (brought and brought.old and wanted.old and wanted.new):
            return False
        made = self._repository.snapshot(lead.commit)
        is_a_part = self._patches.of_files([brought]) <= self._patches.of_files([wanted])
        if not is_a_part and self._edits([brought], made):  # it has code of its own, so it is an adaptation
            return False
        if not all(any(map(_still_stands, self._edits([wanted], branch))) for branch in (made, self._tip)):
            return False
        merge = BlobMerge(wanted.old.id, brought.old.id, wanted.new.id)
        return self._repository.content.merge([merge])[merge].clean

    def _is_missed(self, wanted: FileChange, brought: Mapping[str, FileChange]) -> bool:
        """Whether a new file is not on the branch, though the backport uses a name that only it defines."""
        if wanted.old or self._tip.get(wanted.path):
            return False
        text_of, kind = self._repository.objects.blobs.text_or_empty, splitext(wanted.path)[1]
        used = self._names_gained(tuple(file for file in brought.values() if not self._roles.is_optional(file.path)))
        new = source_file(wanted.path, text_of(wanted.new))
        for name in sorted(name for name in used if new.declares(name, members=False))[:_MOST_NAMES]:
            holders = self._repository.files_holding(name, self._tip.tree, kind)
            if not any(source_file(path, text_of(self._tip.get(path))).defines(name) for path in holders):
                return True
        return False

    def _read_names_gained(self, files: tuple[FileChange, ...]) -> set[str]:
        text_of = self._repository.objects.blobs.text_or_empty
        return {name for file in files for name in names_in(text_of(file.new)) - names_in(text_of(file.old))}

    def _is_reworded(self, wanted: FileChange, brought: FileChange) -> bool:
        return self._patches.of_files([wanted]) != self._patches.of_files([brought])

    def _is_on_trunk(self, paths: Collection[str], commit: Commit) -> bool:
        trunk = self._repository.snapshot(commit)
        return all(trunk.get(path) or self._roles.is_optional(path) for path in paths)

    def _unmended(
        self, files: Sequence[FileChange], commits: Sequence[Commit], lead: Lead, brought: Mapping[str, FileChange]
    ) -> dict[str, str]:
        """The files of which the tip has no edit: from the trunk's name for each to the branch's."""
        made, found = self._repository.snapshot(lead.commit), {}
        paths, every = {file.path for file in files}, self._inspector.moves.among(self._inspector.files(commits))
        for file in (file for file in every.with_earlier_content() if file.path in paths):
            here = self._inspector.located([file], commits, self._tip)
            edits = self._edits(here, self._tip)
            if not self._are_untouched(edits):
                continue
            path = next(edit.file.path for edit in edits if edit.state is EditState.LACKING)
            own = brought.get(path) or brought.get(file.path)
            if not own or (self._passes_over(own, edits) and self._are_untouched(self._edits(here, made))):
                found[file.path] = path
        return found

    def _passes_over(self, own: FileChange, edits: Sequence[JudgedEdit]) -> bool:
        """Whether a backport's edit to a file leaves the fix's places as they were, and makes it nowhere near them."""
        before, after = (self._inspector.compared_file(entry) for entry in (own.old, own.new))
        places = [edit.place for edit in edits if edit.place]
        is_unchanged = bool(places) and all(map(is_as_it_was, places))
        if not (before and after and (is_unchanged or any(map(_keeps_faulty_lines, edits)))):
            return False
        functions = {place.found.file.function_at(max(0, place.found.above)) for place in places}
        more = after.counts - before.counts
        nearby = (n for n, key in enumerate(after.keys) if key in more and after.function_at(n) in functions)
        gained = Counter(tokens("\n".join(after.code[index] for index in nearby)))
        wanted = sum((edit.place.new.tokens - edit.place.old.tokens for edit in edits if edit.place), Counter[str]())
        return not wanted or containment(wanted, within=gained) < _MADE_ELSEWHERE

    def _skipped(self, commit: Commit, last: Commit, judged: Sequence[FileChange], lead: Lead) -> list[str]:
        """The files of one commit of several, if the branch has none of its edits and the change ends with them."""
        files = self._prover.essential([commit])
        if not files or not {file.path for file in files} <= {file.path for file in judged}:
            return []
        if any(edit.state is not EditState.MADE for edit in self._edits(files, self._repository.snapshot(last))):
            return []
        here = self._inspector.located(files, [commit], self._tip)
        edits, made = self._edits(here, self._tip), self._repository.snapshot(lead.commit)
        is_skipped = self._are_untouched(edits) and self._are_untouched(self._edits(here, made))
        return [edit.file.path for edit in edits if edit.state is EditState.LACKING] if is_skipped else []

    def _edits(self, files: Sequence[FileChange], branch: Snapshot) -> list[JudgedEdit]:
        return [edit for edit in self._trail.judge(files, branch) if not edit.is_incidental]

    def _are_untouched(self, edits: Sequence[JudgedEdit]) -> bool:
        """Whether none is made in any wording, and one has a place on the branch that is as the change found it."""
        has_a_home = (edit for edit in edits if edit.file.old or self._tip.has_directory(dirname(edit.file.path)))
        return all(edit.state in _ABSENT for edit in edits) and any(map(_still_stands, has_a_home))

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


def _still_stands(edit: JudgedEdit) -> bool:
    """Whether the branch is as the edit found it, and not merely without its new lines."""
    if edit.state is not EditState.LACKING:
        return False
    if not edit.place:
        return True
    code = edit.place.telling()
    return is_as_it_was(code) or _keeps_faulty_lines(edit)


def _keeps_faulty_lines(edit: JudgedEdit) -> bool:
    if edit.state is not EditState.LACKING or not edit.place:
        return False
    code = edit.place.telling()
    return 0 < len(code.removed) == len(code.removed_but_found) and not code.added_and_found
