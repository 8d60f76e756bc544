"""Applies commits to snapshots as git would, with no checkout and many at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from threading import Event, Thread
from typing import NamedTuple

from backportbot.engine.moves.detector import Moves
from backportbot.engine.pick import unsafe_merges
from backportbot.engine.pick.merge_ahead import merge_ahead
from backportbot.engine.pick.paths import Placement
from backportbot.engine.pick.paths import Sides as Sides
from backportbot.engine.source.changelog import may_list_releases
from backportbot.git.content import BlobMerge, Merged
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Conflict, ConflictKind, Entry, FileChange

_MANY = 100  # attempts, from which git's merges overlap with the search for renames


class Step(NamedTuple):
    """One commit applied. Conflicted paths keep the branch's version in `after`."""

    commit: Commit
    before: Snapshot
    edits: dict[str, Entry | None]
    conflicts: tuple[Conflict, ...]
    files: tuple[Sides, ...]
    guesses: tuple[tuple[str, str], ...] = ()  # paths whose name is in doubt, and why
    omitted: tuple[str, ...] = ()  # code files in which a resolution gives up edits of the fix
    overwritten: tuple[str, ...] = ()  # and those in which it gives up the branch's own

    @property
    def after(self) -> Snapshot:
        return self.before.edited(self.edits)

    def source_path(self, path: str) -> str:
        """The trunk's name for a file of the branch."""
        return next((file.source_path for file in self.files if file.path == path), path)


class Picker:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.moves = Moves(repository)
        self._is_merging_ahead = False
        self._is_faithful_union = cache(partial(unsafe_merges.is_faithful_union, repository))
        self._shipped_release = cache(partial(unsafe_merges.shipped_release, repository))

    def apply(self, commit: Commit, snapshot: Snapshot) -> Step:
        return self.apply_all([(commit, snapshot)])[0]

    def apply_guessing(self, commit: Commit, snapshot: Snapshot) -> Step:
        """Gives each doubt about a file's name its likeliest answer, and lists those as the step's `guesses`."""
        return self._apply([(commit, snapshot)], None, may_guess=True)[0]

    def sides(self, commit: Commit, files: Sequence[FileChange], snapshot: Snapshot) -> list[Sides]:
        """Where `apply` would put some of a commit's files, with no merge."""
        self.moves.expect([commit])
        placement = Placement(self.moves, commit, snapshot, may_guess=False)
        return list(placement.place(files).files.values())

    def apply_all(self, attempts: Sequence[tuple[Commit, Snapshot]], sample: int | None = None) -> list[Step]:
        """Applies each commit to its own snapshot. Blob ids settle what they can; git merges the rest.

        With `sample`, only that many of each commit's edited files are tried. A conflict among them is certain.
        """
        return self._apply(attempts, sample, may_guess=False)

    def replay_all(self, series: Sequence[tuple[Sequence[Commit], Snapshot]]) -> list[list[Step]]:
        """Applies each series of commits in order, up to and including its first conflict."""
        self.repository.history.load_files(commit for commits, _ in series for commit in commits)
        for commits, snapshot in series:
            merge_ahead(self.repository, commits, snapshot)
        replays: list[list[Step]] = [[] for _ in series]
        going = [(commits, start, steps) for (commits, start), steps in zip(series, replays, strict=True) if commits]
        while going:
            attempts = [(commits[len(steps)], steps[-1].after if steps else start) for commits, start, steps in going]
            for (_, _, steps), step in zip(going, self.apply_all(attempts), strict=True):
                steps.append(step)
            going = [
                (commits, start, steps)
                for commits, start, steps in going
                if len(steps) < len(commits) and not steps[-1].conflicts
            ]
        return replays

    @contextmanager
    def merging_ahead(self, commits: Sequence[Commit], branch: Snapshot, samples: Sequence[int]) -> Iterator[None]:
        """Keeps git busy with the merges that growing samples of each commit will need, up to its first conflict."""
        self.repository.history.load_files(commits)
        is_over = Event()

        def merge_in_rounds() -> None:
            undecided = [self.repository.history.files(commit) for commit in commits]
            for sample in (*samples, None):
                if is_over.is_set():
                    return
                work = [(branch, _in_place(_sampled(files, branch, sample), branch)) for files in undecided]
                triples = self._triples(work)
                merged = self.repository.content.merge(triples.values(), spare_a_core=True)
                conflicting = {sides for (_, sides), triple in triples.items() if not merged[triple].clean}
                pairs = zip(undecided, work, strict=True)
                undecided = [files for files, (_, tried) in pairs if conflicting.isdisjoint(tried)]

        if self._is_merging_ahead or len(commits) <= _MANY:
            yield
            return
        with _meanwhile(merge_in_rounds):
            self._is_merging_ahead = True
            try:
                yield
            finally:
                self._is_merging_ahead = False
                is_over.set()

    def _triples(self, work: Iterable[tuple[Snapshot, Sequence[Sides]]]) -> dict[tuple[str, Sides], BlobMerge]:
        to_merge: dict[str, list[Sides]] = {}
        for snapshot, files in work:
            to_merge.setdefault(snapshot.tree, []).extend(filter(_needs_merge, files))
        triples: dict[tuple[str, Sides], BlobMerge] = {}
        for tree, merging in to_merge.items():
            drivers = self.repository.content.drivers(
                Snapshot(self.repository.objects, tree), (s.path for s in merging)
            )
            triples |= {(tree, s): triple_of(s.base, s.ours, s.theirs, drivers[s.path]) for s in merging}
        return triples

    def _apply(self, attempts: Sequence[tuple[Commit, Snapshot]], sample: int | None, *, may_guess: bool) -> list[Step]:
        history, content = self.repository.history, self.repository.content
        history.load_files(commit for commit, _ in attempts)
        self.moves.expect(commit for commit, _ in attempts)
        tried = [(commit, branch, _sampled(history.files(commit), branch, sample)) for commit, branch in attempts]
        # Most files are where the commit has them, so git can merge those while the rest are looked for.
        in_place = ((branch, _in_place(files, branch)) for _, branch, files in tried)
        is_many = len(attempts) > _MANY and not self._is_merging_ahead
        with _meanwhile(partial(content.merge, self._triples(in_place).values())) if is_many else nullcontext():
            placements = [
                Placement(self.moves, commit, branch, may_guess=may_guess).place(files)
                for commit, branch, files in tried
            ]
        triples = self._triples((placement.branch, list(placement.files.values())) for placement in placements)
        merged = content.merge(triples.values())
        return [self._step(placement, triples, merged) for placement in placements]

    def _step(
        self, placement: Placement, triples: Mapping[tuple[str, Sides], BlobMerge], merged: Mapping[BlobMerge, Merged]
    ) -> Step:
        branch = placement.branch
        edits: dict[str, Entry | None] = {}
        conflicts = list(placement.conflicts.values())
        for path, sides in placement.files.items():
            if path in placement.conflicts:
                continue
            triple = triples.get((branch.tree, sides))
            outcome = self._outcome(sides, triple, merged[triple] if triple else None)
            if isinstance(outcome, ConflictKind):
                conflicts.append(Conflict(path, outcome, sides.base, sides.ours, sides.theirs))
            elif outcome != branch.get(path):
                edits[path] = outcome
        for path in _collisions(branch, edits):
            conflicts.append(Conflict(path, ConflictKind.COLLISION, None, None, edits.pop(path)))
        files, guesses = tuple(placement.files.values()), tuple(placement.guesses.items())
        return Step(placement.commit, branch, edits, tuple(conflicts), files, guesses)

    def _outcome(self, sides: Sides, triple: BlobMerge | None, merged: Merged | None) -> Entry | ConflictKind | None:
        if merged and triple and triple.driver == "union" and not self._is_faithful_union(triple):
            merged = merged._replace(clean=False)
        outcome = _settle(sides, merged)
        if outcome is ConflictKind.CONTENT and triple and triple.driver == "binary":
            return ConflictKind.BINARY
        if isinstance(outcome, Entry) and may_list_releases(sides.path) and self._shipped_release(sides, outcome):
            return ConflictKind.SHIPPED
        return outcome


@contextmanager
def _meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """For work that only saves time. If it fails, so will whatever needs its result."""

    def quietly() -> None:
        with suppress(Exception):
            work()

    thread = Thread(target=quietly)
    thread.start()
    try:
        yield
    finally:
        thread.join()


def triple_of(base: Entry | None, ours: Entry | None, theirs: Entry | None, driver: str = "text") -> BlobMerge:
    assert ours and theirs
    return BlobMerge(base.id if base and base.is_file else None, ours.id, theirs.id, driver)


def merged_mode(base: Entry | None, ours: Entry, theirs: Entry) -> str:
    return theirs.mode if base and ours.mode == base.mode else ours.mode


def _in_place(files: Sequence[FileChange], branch: Snapshot) -> list[Sides]:
    return [Sides(path, old, branch.get(path), new, path) for path, old, new in files]


def _sampled(files: Sequence[FileChange], branch: Snapshot, size: int | None) -> Sequence[FileChange]:
    if size is None:
        return files
    # Those that the branch has come first, because they need no search for a rename.
    in_place, missing = list[FileChange](), list[FileChange]()
    for file in files:
        if len(in_place) < size and file.old and file.new and (ours := branch.get(file.path)) != file.old:
            (in_place if ours else missing).append(file)
    return (in_place + missing)[:size]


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
