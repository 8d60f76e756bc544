"""The commits that wrote some lines, for many lines at a time. Moving or reformatting a line is not writing it.

`git blame` takes a process and a walk of the history for each file. Here all lines step back together, and each round
asks git once for the diffs that they need.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice
from typing import NamedTuple

from backportbot.engine.diff.renaming import is_renamed
from backportbot.engine.diff.similarity import dice
from backportbot.engine.diff.text import essence, tokens
from backportbot.engine.moves.detector import Moves
from backportbot.engine.moves.one_change import MoveSources
from backportbot.git.diffs import BlobPair, DiffHunk, blobs_of
from backportbot.model import Commit, FileChange
from backportbot.model.objects import FileEdit

DISTINCTIVE = 16  # characters; shorter lines recur by chance
_FEW_PATHS = 60  # with more, reading every commit is quicker than letting git choose
_LOOK_AHEAD = 16  # diffs of one file in a round
_TRACED_AT_ONCE = 8_000  # lines, which bounds the memory that paused traces take
_NEARBY = 3  # lines on either side
_REWORDED_LIKENESS = 0.5  # of two lines' tokens; below it, the line counts as newly written
_LONGEST_REWORDING = 200  # lines in a hunk


class TracedLine(NamedTuple):
    """A line as it stood just before a commit."""

    commit: str
    path: str
    blob: str
    number: int
    text: str
    # What the fix does to it, which tells a commit that brought the fault from one that reworded the line.
    dropped: tuple[str, ...] = ()
    gained: tuple[str, ...] = ()


class Origin(NamedTuple):
    commit: Commit | None  # None: it is older than the history that was read
    is_sure: bool = True
    reworded_by: tuple[Commit, ...] = ()  # later commits, any of which may be the true cause

    @property
    def suspects(self) -> list[Commit]:
        return [*filter(None, [self.commit]), *self.reworded_by]


class _RemovedLine(NamedTuple):
    file: FileChange
    hunk: DiffHunk
    offset: int  # among the hunk's removed lines


class _Unread(NamedTuple):
    """What a trace must have read before it can go on."""

    pairs: Sequence[BlobPair] = ()
    path: str | None = None


_Search = Generator[_Unread, None, TracedLine | None]


class Blame:
    def __init__(self, moves: Moves, tips: Sequence[str], floors: Sequence[str]) -> None:
        """Reads from `tips` back to `floors`. The end of a shallow clone leaves lines in doubt."""
        self._moves, self._repository, self._history = moves, moves.repository, moves.repository.history
        self._diffs, self._floors = moves.repository.objects.diffs, tuple(floors)
        self._commits = self._history.range(*tips, without=floors).as_fetched().by_ancestry()
        self._shallow = moves.repository.shallow_commits()
        self._edits: dict[str, list[FileEdit]] = {}  # newest first
        self._ages: dict[tuple[str, str], int] = {}  # of a commit among a path's edits
        self._has_read_all = False
        self._removals: dict[tuple[str, ...], dict[str, list[_RemovedLine]]] = {}
        self._sources: dict[tuple[str, str], MoveSources] = {}

    def origins(self, lines: Iterable[TracedLine]) -> dict[TracedLine, Origin]:
        """A line's origin depends on where the history ends, and not on what came after the line."""
        groups: dict[str, list[TracedLine]] = {}
        for line in dict.fromkeys(lines):
            groups.setdefault(line.commit, []).append(line)

        def trace(commits: Sequence[str]) -> list[list[Origin]]:
            found: dict[TracedLine, Origin] = {}
            pending = (line for commit in commits for line in groups[commit])
            while some := list(islice(pending, _TRACED_AT_ONCE)):
                found |= self._trace_together(some)
            return [[found[line] for line in groups[commit]] for commit in commits]

        keys = {commit: (commit, self._floors, _named(group)) for commit, group in groups.items()}
        known = self._repository.cache.remember_each("origins", keys, trace)
        return {line: origin for commit in groups for line, origin in zip(groups[commit], known[commit], strict=True)}

    def _trace_together(self, lines: Iterable[TracedLine]) -> dict[TracedLine, Origin]:
        found: dict[TracedLine, Origin] = {}
        traces = {line: self._trace(line) for line in lines}
        while traces:
            wanted = []
            for line, trace in traces.items():
                try:
                    wanted.append(next(trace))
                except StopIteration as end:
                    found[line] = end.value
            traces = {line: trace for line, trace in traces.items() if line not in found}
            self._read_edits({each.path for each in wanted if each.path})
            self._diffs.load(pair for each in wanted for pair in each.pairs)
        return found

    def _trace(self, line: TracedLine) -> Generator[_Unread, None, Origin]:
        """Steps back from edit to edit, until one wrote the line. It pauses for whatever has not been read."""
        reworded_by: tuple[Commit, ...] = ()
        reach = 2
        while True:
            if line.path not in self._edits and not self._has_read_all:
                yield _Unread(path=line.path)
            edit = next(self._edits_before(line), None)
            if not edit or edit.commit.id in self._shallow:
                return Origin(None, not self._shallow, reworded_by)
            pair = blobs_of(edit.file)
            if pair not in self._diffs:
                yield _Unread([blobs_of(each.file) for each in islice(self._edits_before(line), reach)])
                reach = min(2 * reach, _LOOK_AHEAD)
            if not self._diffs[pair].hunks:
                return Origin(None, is_sure=False)
            place = self._diffs[pair].before(line.number)
            if isinstance(place, int):
                line = line._replace(commit=edit.commit.id, blob=pair[0] or "", number=place)
                continue
            earlier = yield from self._unchanged_elsewhere(line, edit, place)
            if not earlier and (earlier := self._before_rewording(line, edit, place)):
                reworded_by += (edit.commit,)
            if not earlier:
                return Origin(edit.commit, self._is_new_code(line, edit, place), reworded_by)
            line = earlier

    def _edits_before(self, line: TracedLine) -> Iterator[FileEdit]:
        """The edits that led to the line's version of its file, newest first."""
        edits = self._edits.get(line.path, [])
        blob: str | None = line.blob
        for age in range(self._ages.get((line.path, line.commit), -1) + 1, len(edits)):
            old, new = blobs_of(edits[age].file)
            if blob and new == blob and old != new:
                yield edits[age]
                blob = old

    def _unchanged_elsewhere(self, line: TracedLine, edit: FileEdit, hunk: DiffHunk) -> _Search:
        """Where a line that a hunk adds came from, if not from the commit's author."""
        return self._in_merged_side(line, edit.commit) if edit.commit.is_merge else self._before_move(line, edit, hunk)

    def _in_merged_side(self, line: TracedLine, merge: Commit) -> _Search:
        for parent in merge.parents[1:]:
            entry = self._repository.snapshot(self._history.commit(parent)).get(line.path)
            if entry and entry.id == line.blob:
                return line._replace(commit=merge.id)
            if entry and entry.is_file:
                yield _Unread([(entry.id, line.blob)])
                if isinstance(number := self._diffs[entry.id, line.blob].before(line.number), int):
                    return line._replace(commit=merge.id, blob=entry.id, number=number)
        return None

    def _before_move(self, line: TracedLine, edit: FileEdit, hunk: DiffHunk) -> _Search:
        """Where the line stood, if the commit only moved or reformatted it."""
        sources = self._sources_of(edit).files
        if renamed := next((file for file in sources if not file.new and file.old == edit.file.new), None):
            return line._replace(commit=edit.commit.id, path=renamed.path)
        if (offset := _reformatted(line.text, _removed_essences(hunk), hunk.added)) is not None:
            return _line_at(line, edit, _RemovedLine(edit.file, hunk, offset))
        if unread := [pair for pair in map(blobs_of, sources) if pair not in self._diffs]:
            yield _Unread(unread)
        around = _around(hunk.added, line.number - hunk.new.start)

        def shared_neighbours(place: _RemovedLine) -> int:
            return len(around & _around(place.hunk.removed, place.offset))

        best = max(self._removed_by(edit).get(essence(line.text), ()), key=shared_neighbours, default=None)
        if not best:
            return None
        is_coincidence = len(essence(line.text)) < DISTINCTIVE and around and not shared_neighbours(best)
        return None if is_coincidence else _line_at(line, edit, best)

    def _before_rewording(self, line: TracedLine, edit: FileEdit, hunk: DiffHunk) -> TracedLine | None:
        """The line's earlier wording, if that already held what the fix changes, as before a variable was renamed."""
        if not 0 < len(hunk.removed) <= _LONGEST_REWORDING:
            return None
        now, wordings = frozenset(tokens(line.text)), _removed_tokens(hunk)
        likeness, offset = max((dice(now, was), n) for n, was in enumerate(wordings))
        in_place = line.number - hunk.new.start
        is_renamed_in_place = len(hunk.removed) == len(hunk.added) and is_renamed(line.text, hunk.removed[in_place])
        offset = in_place if is_renamed_in_place else offset
        was, dropped = wordings[offset], now.intersection(line.dropped)
        fix_restores = not (was - now).isdisjoint(line.gained)
        drops_an_old_name = any(token.isidentifier() for token in dropped & was)
        fix_drops_what_is_new = bool(dropped) and not drops_an_old_name and 2 * len(dropped - was) >= len(dropped)
        is_alike = likeness >= _REWORDED_LIKENESS
        has_new_names_only = is_renamed_in_place or (is_alike and is_renamed(line.text, hunk.removed[offset]))
        if fix_restores or not (has_new_names_only or (is_alike and not fix_drops_what_is_new)):
            return None
        return _line_at(line, edit, _RemovedLine(edit.file, hunk, offset))

    def _is_new_code(self, line: TracedLine, edit: FileEdit, hunk: DiffHunk) -> bool:
        """False where the line may have come along with moved code, and was altered on the way."""
        if edit.commit.is_merge or not self._sources_of(edit).is_complete:
            return False
        around = _around(hunk.added, line.number - hunk.new.start)
        removed = self._removed_by(edit)
        moved = [text for text in around if any(place.hunk is not hunk for place in removed.get(text, ()))]
        return not moved or 2 * len(moved) < len(around)

    def _sources_of(self, edit: FileEdit) -> MoveSources:
        key = edit.commit.id, edit.file.path
        if key not in self._sources:
            self._sources[key] = self._moves.in_commit(edit.commit).sources(edit.file)
        return self._sources[key]

    def _removed_by(self, edit: FileEdit) -> dict[str, list[_RemovedLine]]:
        sources = self._sources_of(edit).files
        key = (edit.commit.id, *(file.path for file in sources))
        if key not in self._removals:
            places = self._removals[key] = {}
            for file in sources:
                for hunk in self._diffs[blobs_of(file)].hunks:
                    for offset, text in enumerate(_removed_essences(hunk)):
                        places.setdefault(text, []).append(_RemovedLine(file, hunk, offset))
        return self._removals[key]

    def _read_edits(self, paths: set[str]) -> None:
        if not paths:
            return
        self._has_read_all = len(paths) > _FEW_PATHS
        read = (self._commits if self._has_read_all else self._commits.touching(paths)).edits()
        self._edits |= {path: [] for path in paths} | read
        self._ages |= {(path, edit.commit.id): age for path, edits in read.items() for age, edit in enumerate(edits)}


@lru_cache(maxsize=4096)
def _removed_essences(hunk: DiffHunk) -> list[str]:
    return list(map(essence, hunk.removed))


@lru_cache(maxsize=4096)
def _removed_tokens(hunk: DiffHunk) -> list[frozenset[str]]:
    return [frozenset(tokens(text)) for text in hunk.removed]


def _named(lines: Sequence[TracedLine]) -> list[object]:
    """Some lines of one commit, as a key. Those of a hunk share their words."""
    hunks = groupby(lines, key=lambda line: (line.path, line.dropped, line.gained))
    return [(path, dropped, gained, [line.number for line in run]) for (path, dropped, gained), run in hunks]


def _line_at(line: TracedLine, edit: FileEdit, place: _RemovedLine) -> TracedLine:
    file, hunk, offset = place
    blob = blobs_of(file)[0] or ""
    return line._replace(
        commit=edit.commit.id, path=file.path, blob=blob, number=hunk.old[offset], text=hunk.removed[offset]
    )


def _around(lines: Sequence[str], offset: int) -> set[str]:
    nearby = [*lines[max(0, offset - _NEARBY) : offset], *lines[offset + 1 : offset + 1 + _NEARBY]]
    return set(filter(None, map(essence, nearby)))


def _reformatted(text: str, removed: Sequence[str], added: Sequence[str]) -> int | None:
    """The line in which this one began, if a hunk only indented, joined or split it. `removed` are essences."""
    wanted = essence(text)
    if wanted in removed:
        return removed.index(wanted)
    whole = "".join(removed)
    start = whole.find(wanted)
    is_telling = len(wanted) >= DISTINCTIVE or (start >= 0 and whole == essence("".join(added)))
    if start < 0 or not is_telling:
        return None
    for offset, line in enumerate(removed):
        start -= len(line)
        if start < 0:
            return offset
    return None
