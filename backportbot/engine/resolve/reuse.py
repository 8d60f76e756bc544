"""Settles a conflict as the same conflict was settled in another backport, hunk by hunk."""

from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import NamedTuple

from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff.conflict_hunks import ConflictHunk, marker_count, merge_parts
from backportbot.engine.diff.text import Lines
from backportbot.engine.diff.three_way import ThreeWay
from backportbot.engine.pick.apply import Picker, Step, merged_mode, triple_of
from backportbot.git.repository import Repository
from backportbot.model import Commit, Conflict, ConflictKind, Entry


class Precedent(NamedTuple):
    """An earlier backport of a commit."""

    commit: Commit
    place: str  # where a person finds it
    is_trusted: bool = True  # it is merged, or known to be a person's finished work
    is_own: bool = False  # it was made for this very branch, at an earlier tip

    @property
    def rule(self) -> Rule:
        return Rule.BY_HAND if self.is_own else Rule.REUSED


class Reused(NamedTuple):
    step: Step  # with only the conflicts that are left
    paths: list[str]  # those that took something from the precedent
    lost: list[str]  # those where it has a further edit, which does not fit here
    is_rebased: bool = False  # what is left are the precedent's conflicts with this branch, and not the fix's


def reuses(picker: Picker, step: Step, precedent: Precedent) -> Iterator[Reused]:
    """The ways in which a precedent may settle this step, the closest first."""
    earlier = precedent.commit
    if _holds_markers(picker.repository, earlier, step):
        return
    then = picker.apply(step.commit, picker.repository.before(earlier))
    if not precedent.is_own and (by_hunk := _ByHunk(picker.repository, step, then, earlier).run()):
        yield by_hunk
    if precedent.is_own or then.conflicts:
        rebased = picker.apply(earlier, step.before)
        settled = step._replace(edits=rebased.edits, conflicts=rebased.conflicts)
        paths = {conflict.path for conflict in step.conflicts} | step.after.differences(settled.after).keys()
        yield Reused(settled, sorted(paths), [], is_rebased=True)


class _ByHunk:
    def __init__(self, repository: Repository, step: Step, then: Step, earlier: Commit) -> None:
        """`then` is the fix as it applied where the earlier backport was made."""
        self._repository, self._objects = repository, repository.objects
        self._step, self._then = step, then
        self._resolved = self._repository.snapshot(earlier)
        self._left = {conflict.path: conflict for conflict in step.conflicts}
        self._edits: dict[str, Entry | None] = {}
        self._lost: list[str] = []

    def run(self) -> Reused | None:
        for then in self._then.conflicts:
            if now := self._left.get(self._name_here(then.path)):
                self._settle(now, then, self._resolved.get(then.path))
        if not self._edits:
            return None
        conflicted = {conflict.path for conflict in self._then.conflicts}
        for path, entry in self._then.after.differences(self._resolved).items():
            if path not in conflicted:
                self._carry(self._name_here(path), self._then.after.get(path), entry)
        step = self._step
        edits = {path: entry for path, entry in (step.edits | self._edits).items() if entry != step.before.get(path)}
        return Reused(step._replace(edits=edits, conflicts=tuple(self._left.values())), sorted(self._edits), self._lost)

    def _name_here(self, path: str) -> str:
        on_trunk = self._then.source_path(path)
        return next((file.path for file in self._step.files if file.source_path == on_trunk), path)

    def _settle(self, now: Conflict, then: Conflict, resolved: Entry | None) -> None:
        if (now.kind, now.base, now.ours, now.theirs) == (then.kind, then.base, then.ours, then.theirs):
            self._edits[now.path] = resolved
            del self._left[now.path]
        elif now.kind is then.kind is ConflictKind.CONTENT and resolved and resolved.is_file:
            self._settle_hunks(now, then, resolved)

    def _settle_hunks(self, now: Conflict, then: Conflict, resolved: Entry) -> None:
        """With each hunk folded into one line, the resolution is an edit that git can merge from there to here."""
        (there, known), (here, open_hunks) = self._folded(then), self._folded(now)
        lines: Lines = []
        is_whole = True
        for part in merge_parts(self._repository, ThreeWay(there, here, resolved)):
            lines += part.ours if isinstance(part, ConflictHunk) else part
            is_whole &= not isinstance(part, ConflictHunk) or not known.keys().isdisjoint(part.base)
        if open_hunks.keys() <= set(lines):
            return
        assert now.ours and now.theirs
        mode = merged_mode(now.base, now.ours, now.theirs)

        def unfolded(side: Callable[[ConflictHunk], Lines]) -> Entry:
            text = "".join("".join(side(open_hunks[line])) if line in open_hunks else line for line in lines)
            return Entry(mode, self._objects.write_text(text))

        self._lost += [] if is_whole else [now.path]
        self._edits[now.path] = ours = unfolded(lambda hunk: hunk.ours)
        if open_hunks.keys().isdisjoint(lines):
            del self._left[now.path]
        else:
            base, theirs = unfolded(lambda hunk: hunk.base), unfolded(lambda hunk: hunk.theirs)
            self._left[now.path] = Conflict(now.path, now.kind, base, ours, theirs)

    def _folded(self, conflict: Conflict) -> tuple[Entry, dict[str, ConflictHunk]]:
        """The merged file, with a line in place of each hunk. Equal hunks get equal lines."""
        lines: Lines = []
        named: dict[str, ConflictHunk] = {}
        for part in merge_parts(self._repository, conflict):
            if isinstance(part, ConflictHunk):
                lines.append(f"{sha256(ascii(part).encode()).hexdigest()}\n")
                named[lines[-1]] = part
            else:
                lines += part
        return Entry("100644", self._objects.write_text("".join(lines))), named

    def _carry(self, path: str, was: Entry | None, became: Entry | None) -> None:
        """An edit that the resolution made outside the files in conflict."""
        current = self._edits.get(path, self._step.after.get(path))
        if path in self._left:
            self._lost.append(path)
        elif current in (was, became):
            self._edits[path] = became
        elif merged := self._merged_cleanly(was, current, became):
            self._edits[path] = merged
        else:
            self._lost.append(path)

    def _merged_cleanly(self, base: Entry | None, ours: Entry | None, theirs: Entry | None) -> Entry | None:
        if not (base and ours and theirs and ours.is_file and theirs.is_file):
            return None
        triple = triple_of(base, ours, theirs)
        merged = self._repository.content.merge([triple])[triple]
        return Entry(merged_mode(base, ours, theirs), merged.id) if merged.clean else None


def _holds_markers(repository: Repository, commit: Commit, step: Step) -> bool:
    """Whether it adds more of them than the fix does, as a draft that no one has finished."""

    def added(made: Commit) -> int:
        files = repository.history.files(made)
        repository.objects.prefetch(e.id for file in files for e in (file.old, file.new) if e and e.is_file)
        return sum(max(0, count(file.new) - count(file.old)) for file in files)

    def count(entry: Entry | None) -> int:
        return marker_count(repository.objects.blobs.text_or_empty(entry))

    return added(commit) > added(step.commit)
