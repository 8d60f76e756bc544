"""Applies commits to snapshots as git would, with no checkout and many at a time."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from backportbot.engine.renames import Renames
from backportbot.git.content import Merged, Triple
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Conflict, ConflictKind, Entry, FileChange

_MANY = 100  # attempts, from which git's merges overlap with the search for renames


class Sides(NamedTuple):
    """One path on the branch, with the three versions to merge there."""

    path: str
    base: Entry | None
    ours: Entry | None
    theirs: Entry | None
    source_path: str


class Step(NamedTuple):
    """One commit applied. Conflicted paths keep the branch's version in `after`."""

    commit: Commit
    before: Snapshot
    edits: dict[str, Entry | None]
    conflicts: tuple[Conflict, ...]
    files: tuple[Sides, ...]

    @property
    def after(self) -> Snapshot:
        return self.before.edited(self.edits)


class Picker:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._renames = Renames(repository.objects)

    def apply(self, commit: Commit, snapshot: Snapshot) -> Step:
        return self.apply_all([(commit, snapshot)])[0]

    def apply_all(self, attempts: Sequence[tuple[Commit, Snapshot]], sample: int | None = None) -> list[Step]:
        """Applies each commit to its own snapshot. Blob ids settle what they can; git merges the rest.

        With `sample`, only that many of each commit's edited files are tried. A conflict among them is certain.
        """
        history, content = self.repository.history, self.repository.content
        history.load_files(commit for commit, _ in attempts)
        tried = [(snapshot, _sampled(history.files(commit), snapshot, sample)) for commit, snapshot in attempts]
        in_place = ((s, [Sides(p, old, s.get(p), new, p) for p, old, new in files]) for s, files in tried)
        with content.merging(self._triples(in_place).values()) if len(attempts) > _MANY else nullcontext():
            located = [tuple(self._locate(commit, *files)) for (commit, _), files in zip(attempts, tried, strict=True)]
        triples = self._triples((snapshot, files) for (snapshot, _), files in zip(tried, located, strict=True))
        merged = content.merge(triples.values())

        steps = []
        for (commit, snapshot), files in zip(attempts, located, strict=True):
            edits: dict[str, Entry | None] = {}
            conflicts = []
            for sides in files:
                triple = triples.get((snapshot.tree, sides))
                outcome = _settle(sides, merged[triple] if triple else None)
                if outcome is ConflictKind.CONTENT and triple and triple.driver == "binary":
                    outcome = ConflictKind.BINARY
                if isinstance(outcome, ConflictKind):
                    conflicts.append(Conflict(sides.path, outcome, sides.base, sides.ours, sides.theirs))
                elif outcome != snapshot.get(sides.path):
                    edits[sides.path] = outcome
            for path in _collisions(snapshot, edits):
                conflicts.append(Conflict(path, ConflictKind.COLLISION, None, None, edits.pop(path)))
            steps.append(Step(commit, snapshot, edits, tuple(conflicts), files))
        return steps

    def replay_all(self, series: Sequence[tuple[Sequence[Commit], Snapshot]]) -> list[list[Step]]:
        """Applies each series of commits in order, up to and including its first conflict."""
        self.repository.history.load_files(commit for commits, _ in series for commit in commits)
        done: list[list[Step]] = [[] for _ in series]
        going = [n for n, (commits, _) in enumerate(series) if commits]
        while going:
            attempts = [(series[n][0][len(done[n])], done[n][-1].after if done[n] else series[n][1]) for n in going]
            for n, step in zip(going, self.apply_all(attempts), strict=True):
                done[n].append(step)
            going = [n for n in going if len(done[n]) < len(series[n][0]) and not done[n][-1].conflicts]
        return done

    def _triples(self, work: Iterable[tuple[Snapshot, Sequence[Sides]]]) -> dict[tuple[str, Sides], Triple]:
        to_merge: dict[str, list[Sides]] = {}
        for snapshot, files in work:
            to_merge.setdefault(snapshot.tree, []).extend(filter(_needs_merge, files))
        triples: dict[tuple[str, Sides], Triple] = {}
        for tree, merging in to_merge.items():
            drivers = self.repository.content.drivers(
                Snapshot(self.repository.objects, tree), (s.path for s in merging)
            )
            triples |= {(tree, s): triple_of(s.base, s.ours, s.theirs, drivers[s.path]) for s in merging}
        return triples

    def _locate(self, commit: Commit, branch: Snapshot, tried: Sequence[FileChange]) -> Iterator[Sides]:
        """Pairs each file that a commit changes with the branch's version of it."""
        files = self.repository.history.files(commit)
        located: dict[str, Sides] = {}
        source = None
        for path, old, new in tried:
            place = path
            if not branch.get(path) and (old or not branch.has_directory(posixpath.dirname(path))):
                source = source or self.repository.before(commit)
                moved = (
                    self._renames.file(path, old, source, branch)
                    if old
                    else self._renames.directory(path, source, branch)
                )
                # A name that the commit itself uses, or that another file took, cannot be this file's too.
                if moved and moved not in located and all(moved != file.path for file in files):
                    place = moved
            located[place] = Sides(place, old, branch.get(place), new, path)

        added = {
            s.path: s.theirs for s in located.values() if s.theirs and s.theirs.is_file and not s.base and not s.ours
        }
        for gone in [s for s in located.values() if s.base and s.base.is_file and not s.theirs and s.ours != s.base]:
            # The commit renames a file that differs on the branch: the branch's edits go along.
            if added and gone.base and (name := self._renames.successor(gone.base, added)):
                located[name] = Sides(name, gone.base, gone.ours, added.pop(name), located[name].source_path)
                located[gone.path] = gone._replace(base=gone.ours)
        yield from located.values()


def triple_of(base: Entry | None, ours: Entry | None, theirs: Entry | None, driver: str = "text") -> Triple:
    assert ours and theirs
    return Triple(base.id if base and base.is_file else None, ours.id, theirs.id, driver)


def merged_mode(base: Entry | None, ours: Entry, theirs: Entry) -> str:
    return theirs.mode if base and ours.mode == base.mode else ours.mode


def _sampled(files: Sequence[FileChange], branch: Snapshot, size: int | None) -> Sequence[FileChange]:
    if size is None:
        return files
    edited = (file for file in files if file.old and file.new and branch.get(file.path) != file.old)
    # Those that the branch has come first, because they need no search for a rename.
    return sorted(edited, key=lambda file: not branch.get(file.path))[:size]


def _needs_merge(sides: Sides) -> bool:
    _, base, ours, theirs, _ = sides
    if not (ours and theirs and ours.is_file and theirs.is_file):
        return False
    return len({base and base.id, ours.id, theirs.id}) == 3


def _settle(sides: Sides, merged: Merged | None) -> Entry | ConflictKind | None:
    _, base, ours, theirs, _ = sides
    if ours in (base, theirs):
        return theirs
    if theirs == base and ours:
        return ours
    if not ours or not theirs:
        return ConflictKind.DELETED if ours else ConflictKind.MISSING
    if not (ours.is_file and theirs.is_file):
        return ConflictKind.BINARY
    if (merged and not merged.clean) or (not base and ours.mode != theirs.mode):
        return ConflictKind.CONTENT if base else ConflictKind.ADDED
    blob = merged.id if merged else theirs.id if base and ours.id == base.id else ours.id
    return Entry(merged_mode(base, ours, theirs), blob)


def _collisions(snapshot: Snapshot, edits: dict[str, Entry | None]) -> list[str]:
    """New files whose path is a directory on the branch, or leads through one of its files."""
    after = snapshot.edited(edits)

    def collides(path: str) -> bool:
        folders = (path[:end] for end, letter in enumerate(path) if letter == "/")
        return any(map(after.get, folders)) or (snapshot.has_directory(path) and after.has_directory(path))

    return [path for path, entry in edits.items() if entry and not snapshot.get(path) and collides(path)]
