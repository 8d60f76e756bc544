"""The commits and code files of a change that its backport leaves unmended."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from posixpath import dirname, splitext

from backportbot.engine.diff.similarity import containment
from backportbot.engine.diff.text import names_in, tokens
from backportbot.engine.presence.findings import Lead, Partial
from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import EditState, is_as_it_was
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.engine.presence.prover import Prover
from backportbot.engine.source.file import source_file
from backportbot.engine.source.roles import FileRoles
from backportbot.git.content import BlobMerge
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange

_MADE_ELSEWHERE = 0.5  # the share of a fix's new words with which a backport may have made it at another place
_MOST_NAMES = 20  # of one new file, that are looked for on the branch


class Shortfall:
    def __init__(self, inspector: Inspector, prover: Prover, trail: CodeTrail, roles: FileRoles, tip: Commit) -> None:
        self._inspector, self._prover, self._trail, self._roles = inspector, prover, trail, roles
        self._repository, self._patches = inspector.repository, inspector.patches
        self._tip = self._repository.snapshot(tip)
        self._names_gained = lru_cache(maxsize=1)(self._read_names_gained)  # asked for once for each new file

    def of(
        self,
        commits: Sequence[Commit],
        lead: Lead,
        wanted: Sequence[FileChange],
        differing: Sequence[FileChange],
        brought: Mapping[str, FileChange],
    ) -> Partial | None:
        """`differing` are those of the `wanted` files whose edits the backport does not simply repeat."""
        differing = [file for file in differing if file.new or not self._roles.is_changelog(file.path)]  # filed news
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
        standing = [edit for edit in self._edits([wanted], made) if edit.still_stands]
        if all(self._adds_it_nearby(brought, edit) for edit in standing):
            return False
        if not any(edit.still_stands for edit in self._edits([wanted], self._tip)):
            return False
        merge = BlobMerge(wanted.old.id, brought.old.id, wanted.new.id)
        return self._repository.content.merge([merge])[merge].clean

    def _adds_it_nearby(self, own: FileChange, edit: JudgedEdit) -> bool:
        """Whether a backport adds an edit's lines at another spot of their function, as often as the change does."""
        before, after = (self._inspector.compared_file(entry) for entry in (own.old, own.new))
        if not (before and after and edit.place) or edit.place.removed:
            return False
        added = edit.place.added.telling()
        lines = [(added.file.keys[index], added.file.function_at(index)) for index in added.indexes]
        for key, function in lines:
            wanted = added.file.count_in(function, key) - edit.place.old.file.count_in(function, key)
            made = after.count_in(function, key) - before.count_in(function, key)
            if not (function and 0 < wanted <= made):  # a line that the change only moves must go where it says
                return False
        return bool(lines)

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
        edited = {file.path for file in self._inspector.files(commits)}
        other_files = [file for path, file in brought.items() if path not in edited]
        for file in (file for file in every.with_earlier_content() if file.path in paths):
            here = self._inspector.located([file], commits, self._tip)
            edits = self._edits(here, self._tip)
            if not self._are_untouched(edits) or self._defines_elsewhere(other_files, edits):
                continue
            path = next(edit.file.path for edit in edits if edit.state is EditState.LACKING)
            own = brought.get(path) or brought.get(file.path)
            if not own or (self._passes_over(own, edits) and self._are_untouched(self._edits(here, made))):
                found[file.path] = path
        return found

    def _defines_elsewhere(self, brought: Iterable[FileChange], edits: Sequence[JudgedEdit]) -> bool:
        """Whether edits only bring new functions, which the backport puts into other files of code."""
        wanted: set[str | None] = set()
        for place in (edit.place for edit in edits):
            if not place or place.removed.telling():
                return False
            homes = set(map(place.added.file.function_at, place.added.telling().indexes)) - {None}
            if not homes or homes & place.old.file.functions:
                return False
            wanted |= homes
        for file in (file for file in brought if not self._roles.is_optional(file.path)):
            before, after = (self._inspector.compared_file(entry) for entry in (file.old, file.new))
            if before and after:
                wanted -= after.functions - before.functions
        return not wanted

    def _passes_over(self, own: FileChange, edits: Sequence[JudgedEdit]) -> bool:
        """Whether a backport's edit to a file leaves the fix's places as they were, and makes it nowhere near them."""
        before, after = (self._inspector.compared_file(entry) for entry in (own.old, own.new))
        places = [edit.place for edit in edits if edit.place]
        is_unchanged = bool(places) and all(map(is_as_it_was, places))
        if not (before and after and (is_unchanged or any(edit.keeps_faulty_lines for edit in edits))):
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
        return all(edit.is_absent for edit in edits) and any(edit.still_stands for edit in has_a_home)
