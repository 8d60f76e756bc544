"""Recognises a fix that was backported in private before it landed, and picks it as it was prepared.

Landing gives a fix another id and subject, and may squash or split it. So it is known by the lines that it changes.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from backportbot import notices
from backportbot.backport.manual.preparations import Piece, Preparation, Preparations, as_one
from backportbot.engine.checks import guards
from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff.patches import Patches
from backportbot.engine.diff.similarity import containment, dice
from backportbot.engine.pick.apply import Picker, Step
from backportbot.engine.resolve.resolution import Resolution
from backportbot.engine.resolve.series import Series
from backportbot.git.diffs import blobs_of
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Conflict, Entry, FileChange

_ALIKE = 0.5  # the share of their changed lines from which two versions are one fix
_ALIKE_IF_NAMED = 0.25
_PATHS_NAMED = 5

Lines = frozenset[tuple[str, int]]  # changed lines, each with its file
Merge = Callable[[Commit, Snapshot], Series]  # picks one commit, and keeps the markers of what is left


class _Part(NamedTuple):
    """Some of a local branch's pieces."""

    preparation: Preparation
    pieces: list[Piece]
    lines: Lines
    is_sure: bool = True  # or else it may be another fix of the same lines, which is still private


class Match(NamedTuple):
    """What was prepared for a fix."""

    parts: list[_Part]
    amendment: Commit | None  # from the fix as it was prepared to the fix as it landed

    @property
    def by_hand(self) -> bool:
        return any(part.preparation.by_hand for part in self.parts)

    @property
    def is_sure(self) -> bool:
        if any(part.preparation.is_tangled for part in self.parts):
            return False
        return all(part.is_sure and all(piece.original for piece in part.pieces) for part in self.parts)

    @property
    def branches(self) -> str:
        return ", ".join(part.preparation.branch for part in self.parts)


class _Carried(NamedTuple):
    end: Snapshot  # with markers where it conflicts
    conflicts: dict[str, Conflict]
    doubts: list[Doubt]


class PreparedPicks:
    def __init__(self, preparations: Preparations, picker: Picker, patches: Patches, *, is_local: bool) -> None:
        self._repository, self._history = picker.repository, picker.repository.history
        self._preparations, self._picker, self._patches, self._is_local = preparations, picker, patches, is_local
        self.match = cache(self._match)
        self._lines_of = cache(self._read_lines)

    def has_any(self, target: str) -> bool:
        return bool(self._preparations.of(target))

    def series(self, match: Match, commits: Sequence[Commit], start: Snapshot, merge: Merge) -> Series:
        """A step for each commit that landed. The last leads to the prepared tree, or is stuck."""
        works = [made for part in match.parts for piece in part.pieces for made in piece.made]
        works = [as_one(self._repository, run) for run in _runs(works)]
        carried = self._carry([*works, *filter(None, [match.amendment])], start, merge)
        *steps, last = self._steps(commits, start, carried)
        (by_git,) = self._picker.replay_all([(commits, start)])
        met = list(by_git[-1].conflicts)
        paths = {conflict.path for conflict in met} | by_git[-1].after.differences(carried.end).keys()
        adaptations = [Rule.PREPARED.applied_to(path) for path in sorted(paths)]
        doubts = [*self._doubts(match, sorted(paths)), *carried.doubts]
        if carried.conflicts:
            marked = {path: entry for path in carried.conflicts if (entry := carried.end.get(path))}
            stuck = Resolution(last._replace(conflicts=tuple(carried.conflicts.values())), adaptations, doubts, marked)
            return Series(steps, last.before, adaptations, doubts, [*met, *carried.conflicts.values()], stuck)
        if adaptations:
            doubts += self._faults(guards.ProposedStep(last, adaptations), by_hand=match.by_hand)
        return Series([*steps, last], last.after, adaptations, doubts, met, None)

    def tell(self, match: Match, target: str, tip: Commit) -> None:
        """On the terminal alone, since a local branch's name holds a private commit's id."""
        if match.amendment:
            notices.warn(f"The fix has changed since {match.branches} was prepared, in {self._named(match.amendment)}.")
        for part in match.parts:
            base = part.preparation.pieces[0].made[0].parents[:1]
            if since := self._history.range(tip.id, without=base).as_fetched().first_parents().commits():
                moved = self._named(as_one(self._repository, since[::-1]))
                notices.warn(f"{target} has changed since {part.preparation.branch} was prepared, in {moved}.")

    def _match(self, target: str, commits: tuple[Commit, ...]) -> Match | None:
        preparations = self._preparations.of(target)
        if not preparations or not commits or not commits[0].parents:
            return None
        if self._is_local:  # who picks the very same commit again is starting over
            preparations = [each for each in preparations if all(p.original not in commits for p in each.pieces)]
        files = self._net_files(commits)
        preparations = self._editing(preparations, {file.path for file in files})
        if not preparations:
            return None
        wanted, said = self._lines(files), "\n".join(commit.message for commit in commits)
        offered = [part for each in reversed(preparations) if (part := self._part_in(each, wanted, said))]
        parts: list[_Part] = []
        for part in sorted(offered, key=lambda part: (-dice(part.lines, wanted), not part.preparation.by_hand)):
            if all(containment(part.lines, within=taken.lines) < _ALIKE for taken in parts):
                parts.append(part)
        if not parts:
            return None
        parts.sort(key=lambda part: preparations.index(part.preparation))
        is_comparable = all(piece.original for part in parts for piece in part.pieces)
        return Match(parts, self._amendment(parts, commits, files) if is_comparable else None)

    def _editing(self, preparations: Sequence[Preparation], paths: set[str]) -> list[Preparation]:
        """Those whose fixes edit one of these files. The diffs of the others are never read."""
        edited = self._history.paths(_fix_of(piece) for each in preparations for piece in each.pieces)
        return [
            each for each in preparations if any(paths.intersection(edited[_fix_of(piece).id]) for piece in each.pieces)
        ]

    def _part_in(self, preparation: Preparation, wanted: Lines, said: str) -> _Part | None:
        """Only the pieces that have landed. The others may still be under embargo."""
        whole = self._lines(self._net_files([_fix_of(piece) for piece in preparation.pieces]))
        if whole and whole <= wanted:
            return _Part(preparation, preparation.pieces, whole)
        pieces = [piece for piece in preparation.pieces if self._has_landed(_fix_of(piece), wanted, said)]
        if not pieces:
            return None
        if left_out := [piece for piece in preparation.pieces if piece not in pieces]:
            pieces = [self._without_foreign_edits(piece, left_out, preparation.branch) for piece in pieces]
        lines = self._lines(self._net_files([_fix_of(piece) for piece in pieces]))
        is_named = any(_is_named(_fix_of(piece), said) for piece in pieces)
        if not lines or not (lines <= wanted or dice(lines, wanted) >= _ALIKE or is_named):
            return None
        # The removed lines alone prove little: another fix of the same place removes them too.
        added = frozenset(line for line in lines if line[1] >= 0)
        is_sure = is_named or lines <= wanted or containment(added, within=wanted) >= _ALIKE
        return _Part(preparation, pieces, lines, is_sure)

    def _has_landed(self, fix: Commit, wanted: Lines, said: str) -> bool:
        return containment(self._lines_of(fix), within=wanted) >= (_ALIKE_IF_NAMED if _is_named(fix, said) else _ALIKE)

    def _without_foreign_edits(self, piece: Piece, left_out: Sequence[Piece], branch: str) -> Piece:
        """A person's later commit may belong to any fix below it."""
        own = {file.path for file in self._history.files(piece.made[0])}
        foreign = {file.path for other in left_out for file in self._history.files(other.made[0])}
        kept = piece.made[:1]
        for commit in piece.made[1:]:
            if {file.path for file in self._history.files(commit)} <= own - foreign:
                kept.append(commit)
            else:
                notices.warn(f"{commit.short} on {branch} is left out: it may belong to another fix there.")
        return piece._replace(made=kept)

    def _amendment(self, parts: Sequence[_Part], commits: Sequence[Commit], files: list[FileChange]) -> Commit | None:
        """Replays the private fix where the public one landed, so that the trunk's own progress is no difference."""
        repository, landed = self._repository, {file.path: file for file in files}
        before = then = repository.before(commits[0])
        fixes = [_fix_of(piece) for part in parts for piece in part.pieces]
        for run in _runs(fixes):
            step = self._picker.apply(as_one(repository, run), then)
            then = step.after
            for conflict in step.conflicts:
                file = landed.get(conflict.path)
                is_same = file and self._edits(file) == self._edits(
                    file._replace(old=conflict.base, new=conflict.theirs)
                )
                then = then.edited({conflict.path: file.new if file and is_same else conflict.theirs})
        now = before.edited({file.path: file.new for file in files})
        if not then.differences(now):
            return None
        last = commits[-1]
        earlier = repository.commit(then.write(), commits[0].parents[0], last, last.message)
        return self._history.commit(repository.commit(now.write(), earlier, last, last.message))

    def _carry(self, works: Sequence[Commit], start: Snapshot, merge: Merge) -> _Carried:
        carried = _Carried(start, {}, [])
        for work in works:
            before = self._repository.before(work)
            if not before.differences(carried.end):
                carried = carried._replace(end=carried.end.edited({f.path: f.new for f in self._history.files(work)}))
                continue
            series = merge(work, carried.end)
            for conflict in series.stuck.step.conflicts if series.stuck else ():
                carried.conflicts.setdefault(conflict.path, conflict)
            carried = carried._replace(end=series.end, doubts=carried.doubts + series.doubts)
        return carried

    def _steps(self, commits: Sequence[Commit], start: Snapshot, carried: _Carried) -> list[Step]:
        """Each commit settles the files that no later one edits, and git merges its part of the others."""
        steps: list[Step] = []
        snapshot = start
        for position, commit in enumerate(commits, 1):
            step = self._picker.apply(commit, snapshot)
            later = {file.path for each in commits[position:] for file in self._history.files(each)}
            owed = snapshot.differences(carried.end)
            edits: dict[str, Entry | None] = dict(owed)
            if position < len(commits):
                own = {file.path for file in step.files} | {conflict.path for conflict in step.conflicts}
                edits = {path: owed[path] for path in own & owed.keys()}
                edits |= {path: step.edits[path] for path in later & step.edits.keys() & owed.keys()}
            edits = {path: entry for path, entry in edits.items() if path not in carried.conflicts}
            steps.append(step._replace(edits=edits, conflicts=()))
            snapshot = steps[-1].after
        return steps

    def _doubts(self, match: Match, adapted: Sequence[str]) -> list[Doubt]:
        said: dict[str, str] = {}
        if any(part.preparation.is_draft for part in match.parts):
            said |= dict.fromkeys(adapted, "this was prepared as a suggestion, which no one has reviewed.")
        if not match.is_sure:
            said |= dict.fromkeys(adapted, "this was prepared for what may be another fix.")
        if match.amendment and adapted:
            changed = (file.path for file in self._history.files(match.amendment))
            said |= dict.fromkeys(changed, "the fix has changed here since its backport was prepared.")
        return [Doubt(DoubtKind.RULE, path, text) for path, text in said.items()]

    def _faults(self, proposed: guards.ProposedStep, *, by_hand: bool) -> list[Doubt]:
        """What a person chose to leave out, to add or to file elsewhere is theirs to choose."""
        chosen = (DoubtKind.OMISSION, DoubtKind.EXTRA, DoubtKind.MISFILED) if by_hand else ()
        return [d for d in guards.review(self._repository, proposed) if d.is_fault and d.kind not in chosen]

    def _net_files(self, commits: Iterable[Commit]) -> list[FileChange]:
        net: dict[str, FileChange] = {}
        for commit in commits:
            for file in self._history.files(commit):
                net[file.path] = net.get(file.path, file)._replace(new=file.new)
        return [file for file in net.values() if file.old != file.new]

    def _read_lines(self, commit: Commit) -> Lines:
        return self._lines(self._history.files(commit))

    def _lines(self, files: Sequence[FileChange]) -> Lines:
        self._patches.load(files)
        return frozenset((file.path, line) for file in files for line in self._patches.of_files([file]))

    def _edits(self, file: FileChange) -> object:
        """Exactly, with their order and spacing."""
        diffs = self._repository.objects.diffs
        diffs.load([blobs_of(file)])
        return diffs[blobs_of(file)].changed_lines or file.new

    def _named(self, commit: Commit) -> str:
        paths = [file.path for file in self._history.files(commit)]
        more = f" and {len(paths) - _PATHS_NAMED} more" if paths[_PATHS_NAMED:] else ""
        return ", ".join(paths[:_PATHS_NAMED]) + more if paths else "no file"


def _fix_of(piece: Piece) -> Commit:
    """Where git has pruned the private commit, its pick is the nearest thing to it."""
    return piece.original or piece.made[0]


def _is_named(fix: Commit, said: str) -> bool:
    """A squash lists the subjects of its commits."""
    return bool(re.search(rf"^[-* ]*{re.escape(fix.subject)}(?: \(\W\d+\))?\s*$", said, re.M))


def _runs(commits: Sequence[Commit]) -> list[list[Commit]]:
    """Split wherever one is not the parent of the next."""
    runs = [[commits[0]]]
    for earlier, commit in pairwise(commits):
        if commit.parents[:1] == (earlier.id,):
            runs[-1].append(commit)
        else:
            runs.append([commit])
    return runs
