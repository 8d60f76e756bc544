"""What brought the fault that a change mends, and whether a branch has it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from backportbot import limits
from backportbot.conventions import advisories
from backportbot.engine.causes.absence import Absence, AbsenceProver, has_origin
from backportbot.engine.causes.blame import Blame, Origin, TracedLine
from backportbot.engine.causes.edited_lines import Spot, Spots, diffed_ids, telling_lines, telling_lines_by_file
from backportbot.engine.causes.follow_ups import Link, Tie, said
from backportbot.engine.moves.detector import Moves
from backportbot.model import Change, Commit

_FEW_LINES = 10
# For each commit's id: whether the branch has it, or None in doubt.
Receipts = Callable[[Sequence[Commit]], Mapping[str, bool | None]]


class Fault(NamedTuple):
    on_branch: Literal[True] | Absence | None = None  # words may say yes; only a proof says no
    causes: tuple[Commit, ...] = ()
    held: float | None = None  # the share of the places that it edits which the branch has
    follows: Link | None = None  # a change that it names, and that the branch has

    @property
    def affected(self) -> bool | None:
        return False if isinstance(self.on_branch, Absence) else self.on_branch


class _Seen(NamedTuple):
    """A change's spots, looked for on the branch."""

    spots: Sequence[Spot] = ()
    held: int = 0  # how many of them the branch has
    has_some_place: bool = False  # a distinctive one
    has_some_line: bool = False
    blobs: Mapping[str, str] = {}  # the branch's version of each edited file

    @property
    def has_all(self) -> bool:
        return self.held == len(self.spots) and self.has_some_place

    @property
    def is_worth_tracing(self) -> bool:
        """A large change, some of whose lines the branch has, hardly ever comes to a clear answer."""
        is_large = len(telling_lines(self.spots)) > _FEW_LINES
        return bool(self.spots) and not self.has_all and not (self.has_some_line and is_large)


class Faults:
    def __init__(
        self, moves: Moves, spots: Spots, tip: Commit, receipts: Receipts, is_fix: Callable[[Change], bool]
    ) -> None:
        self._is_fix = is_fix
        self._moves, self._spots, self._tip, self._receipts = moves, spots, tip, receipts
        self._repository = moves.repository
        self._prover = AbsenceProver(moves.repository, tip)

    def trace(self, changes: Sequence[Change], links: Sequence[Sequence[Link]], *, by_lines: bool) -> list[Fault]:
        """What a change names may show that the branch has its fault. That it has not, only the lines can show."""
        seen = self._look_for(changes) if by_lines else [_Seen()] * len(changes)
        unsettled = {n: changes[n] for n, each in enumerate(seen) if each.is_worth_tracing}
        lines = {n: _lines_to_trace(seen[n]) for n in unsettled}
        origins = self._origins_since_cut(list(unsettled.values()), [line for n in lines for line in lines[n]])
        traced = {n: _others(changes[n], origins, lines[n]) for n in unsettled}
        causes = [link.earlier for each in links for link in each]
        causes += [commit for each in traced.values() for origin in each.values() for commit in origin.suspects]
        received = self._receipts(list(dict.fromkeys(causes))) if causes else {}
        return [self._judge(change, links[n], seen[n], traced.get(n, {}), received) for n, change in enumerate(changes)]

    def _judge(
        self,
        change: Change,
        links: Sequence[Link],
        seen: _Seen,
        origins: Mapping[TracedLine, Origin],
        received: Mapping[str, bool | None],
    ) -> Fault:
        """The branch is affected if it has a named cause, every place, or all that wrote their lines."""
        telling = {line: origins[line] for line in telling_lines(seen.spots) if line in origins}
        named = named_causes(links)
        held = seen.held / len(seen.spots) if seen.spots else None
        follows = next((link for link in links if received[link.earlier.id]), None)
        fault = Fault(None, named or _writers(telling), held, follows)
        has_writers = {has_origin(origin, received) for origin in telling.values()} == {True}
        if seen.has_all or has_writers or any(received[commit.id] for commit in named):
            return fault._replace(on_branch=True)
        may_have_what_it_names = any(received[link.earlier.id] is not False for link in links)
        # Lines that prove one fault absent say nothing of a second, which the change may mend too.
        may_mend_more = seen.has_some_place and (named or self._is_fix(change))
        if may_have_what_it_names or may_mend_more or seen.has_some_line or not origins:
            return fault
        if self._spots.only_writes_notes(change) or self._is_about_an_advisory(change):
            return fault
        return fault._replace(on_branch=self._prover.prove(seen.spots, seen.blobs, origins, received))

    def _is_about_an_advisory(self, change: Change) -> bool:
        """Such as its reproducer. The fault is in code that it leaves alone, so its own lines prove nothing."""
        return self._spots.edits_no_code(change) and bool(advisories.ids(said(change)))

    def _origins_since_cut(self, changes: Sequence[Change], lines: Sequence[TracedLine]) -> dict[TracedLine, Origin]:
        """Where the cut lies too far back, a line that is older than what was read may yet be newer than the cut."""
        if not changes:
            return {}
        since_cut = self._repository.history.range(_oldest(changes).id, without=[self._tip.id]).as_fetched()
        horizon = since_cut.first_parents().newest(1, skipping=limits.TRACED_SINCE_THE_CUT).ids()
        origins = _origins(self._moves, changes, lines, horizon or [self._tip.id])
        unknown = Origin(None, is_sure=False)
        return {line: unknown if horizon and not origin.commit else origin for line, origin in origins.items()}

    def _look_for(self, changes: Sequence[Change]) -> list[_Seen]:
        self._spots.load(changes)
        keys = {n: (self._tip.id, diffed_ids(change)) for n, change in enumerate(changes)}
        known = self._repository.cache.remember_each(
            "spots seen", keys, lambda new: self._see_all([changes[n] for n in new])
        )
        return [seen._replace(spots=self._spots.of(changes[n])) for n, seen in known.items()]

    def _see_all(self, changes: Sequence[Change]) -> list[_Seen]:
        self._moves.expect(commit for change in changes for commit in change.history)
        branch = self._repository.snapshot(self._tip)
        blobs = [
            {
                file.path: entry.id
                for commit, file in (self._spots.edited(change) if self._spots.of(change) else ())
                if (entry := self._moves.likeliest_version(commit, file, branch)) and entry.is_file
            }
            for change in changes
        ]
        self._repository.objects.prefetch(blob for each in blobs for blob in each.values())
        return [self._see(self._spots.of(change), each) for change, each in zip(changes, blobs, strict=True)]

    def _see(self, spots: Sequence[Spot], blobs: Mapping[str, str]) -> _Seen:
        texts = {path: self._prover.essence_of(blob) for path, blob in blobs.items()}
        held = [spot for spot in spots if spot.is_in(texts.get(spot.lines[0].path, ""))]
        lines = (line for line in telling_lines(spots) if line.path in blobs)
        has_some_line = any(self._prover.has_verbatim(blobs[line.path], line) for line in lines)
        return _Seen((), len(held), any(spot.is_distinctive for spot in held), has_some_line, blobs)


def writers_of(moves: Moves, spots: Spots, changes: Sequence[Change], depth: int) -> list[tuple[Commit, ...]]:
    """The commits that wrote the lines that each change edits, as far as `depth` commits before the oldest."""
    floor = moves.repository.history.find(f"{_oldest(changes).id}~{depth}")
    spots.load(changes)
    lines = [line for change in changes for line in telling_lines(spots.of(change))]
    origins = _origins(moves, changes, lines, [floor] if floor else [])
    return [_writers(_others(change, origins, telling_lines(spots.of(change)))) for change in changes]


def _lines_to_trace(seen: _Seen) -> list[TracedLine]:
    """A proof of absence needs those of every file. Where the branch has one of the lines, there can be none."""
    return telling_lines(seen.spots) if seen.has_some_line else telling_lines_by_file(seen.spots)


def _oldest(changes: Sequence[Change]) -> Commit:
    return min((change.history[-1] for change in changes), key=lambda commit: commit.committed)


def _origins(
    moves: Moves, changes: Sequence[Change], lines: Sequence[TracedLine], floors: Sequence[str]
) -> dict[TracedLine, Origin]:
    starts = [start for change in changes for commit in change.history for start in (commit.id, *commit.parents)]
    return Blame(moves, starts, floors).origins(lines)


def named_causes(links: Sequence[Link]) -> tuple[Commit, ...]:
    return tuple(link.earlier for link in links if link.tie in (Tie.REVERTS, Tie.BLAMES))


def _others(
    change: Change, origins: Mapping[TracedLine, Origin], lines: Iterable[TracedLine]
) -> dict[TracedLine, Origin]:
    """What a pull request's later commits take from its earlier ones was never on the trunk."""
    return {line: origins[line] for line in lines if origins[line].commit not in change.history}


def _writers(origins: Mapping[TracedLine, Origin]) -> tuple[Commit, ...]:
    """Those with the most lines first."""
    return tuple(commit for commit, _ in Counter(o.commit for o in origins.values() if o.commit).most_common())
