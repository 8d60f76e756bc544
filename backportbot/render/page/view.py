"""What the page's template is given. All its text is plain, and the template escapes it."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from backportbot.model import Chosen, Status, Thread
from backportbot.model.reports import Row, Standing
from backportbot.render.matrix import State, state_of
from backportbot.render.page.links import Links, on_the_web

_Blocking = Mapping[tuple[str, str], str]  # the gate's reasons, by branch and item
_OUTLOOKS = {
    Status.CLEAN: "picks cleanly",
    Status.RESOLVED: "bot resolves it",
    Status.SUGGESTED: "needs review",
    Status.CONFLICT: "conflicts",
}


class Spot(NamedTuple):
    """What is known of one change on one branch."""

    row: Row
    backport: str | None  # the branch's commit that has it, or a part of it
    is_security_fix: bool
    is_explained: bool  # its prerequisites were looked for


class Line(NamedTuple):
    """One change on every branch."""

    argument: str  # that names it to `pick`
    landed: str  # its commit
    spots: Sequence[Spot]


class Named(NamedTuple):
    ref: str
    url: str
    title: str = ""


class Cell(NamedTuple):
    branch: str
    state: State
    note: str  # a few words under the state
    url: str
    blocks: str  # why it holds the release back, if it does
    is_wanted: bool  # a sweep lists it
    can_pick: bool
    needs: Sequence[Named] | None  # None where they were not looked for
    follow_ups: Sequence[Named]
    causes: Sequence[Named]
    row: Row


class Entry(NamedTuple):
    ref: str
    url: str
    title: str
    argument: str  # quoted for a shell
    position: int  # in merge order
    is_security_fix: bool
    advisories: Sequence[str]
    categories: Sequence[str]
    cells: Sequence[Cell]


class Hold(NamedTuple):
    ref: str
    url: str
    kind: str
    reason: str
    waived_by: str | None
    position: int | None  # of its change, where the matrix has that
    title: str


class Card(NamedTuple):
    name: str
    argument: str  # quoted for a shell
    ready: bool
    tip: Named
    last_release: str | None
    landed: Sequence[Named]
    open: Sequence[Named]
    blockers: Sequence[Hold]
    waived: Sequence[Hold]
    doubts: Sequence[str]  # that hold nothing back


class View(NamedTuple):
    home: Links  # of the release branches
    source: Links  # of the trunk

    def entries(self, lines: Sequence[Line], standings: Sequence[Standing]) -> list[Entry]:
        """From lines in merge order, with what needs attention first."""
        blocking = {(each.branch, b.item): b.reason for each in standings for b in each.blockers if not b.waived_by}
        return sorted((self._entry(line, n, blocking) for n, line in enumerate(lines)), key=_urgency, reverse=True)

    def card(self, standing: Standing, entries: Sequence[Entry], doubts: Sequence[str]) -> Card:
        listed = {entry.ref: entry for entry in entries}
        holds = []
        for blocker in sorted(standing.blockers, key=lambda blocker: blocker.kind != "security"):
            entry = listed.get(blocker.item)
            position, title = (entry.position, entry.title) if entry else (None, blocker.title)
            reason = blocker.reason.removeprefix(f"{title}: ").removesuffix(f": {title}")
            holds.append(
                Hold(blocker.item, self._url(blocker.item), blocker.kind, reason, blocker.waived_by, position, title)
            )
        return Card(
            name=standing.branch,
            argument=shlex.quote(standing.branch),
            ready=standing.ready,
            tip=Named(standing.commit[:10], self.home.commit(standing.commit)),
            last_release=standing.last_release,
            landed=[self._named(each.source, each.title) for each in reversed(standing.landed)],
            open=[Named(str(Thread.of_pull(number)), self.home.pull(number)) for number in standing.open],
            blockers=[hold for hold in holds if not hold.waived_by],
            waived=[hold for hold in holds if hold.waived_by],
            doubts=doubts,
        )

    def _entry(self, line: Line, position: int, blocking: _Blocking) -> Entry:
        rows = [spot.row for spot in line.spots]
        url = self._url(rows[0].source) or self.source.commit(line.landed)
        return Entry(
            ref=rows[0].source,
            url=url,
            title=rows[0].title,
            argument=shlex.quote(line.argument),
            position=position,
            is_security_fix=any(spot.is_security_fix for spot in line.spots),
            advisories=_once(name for row in rows for name in row.advisories),
            categories=_once(name for row in rows for name in row.categories),
            cells=[self._cell(spot, url, blocking) for spot in line.spots],
        )

    def _cell(self, spot: Spot, original: str, blocking: _Blocking) -> Cell:
        """It links to the backport or, while there is none, to the original."""
        row, state = spot.row, state_of(spot.row)
        names = [row.source, *([str(Thread.of_pull(row.backport_pull))] if row.backport_pull else [])]
        reasons = (blocking.get((row.target, name)) for name in names)
        upstream = self.source.path if self.source != self.home else ""
        needs = [self._named(each.key.reference(upstream), each.title) for each in row.prerequisite_details]
        is_asked_for = state == "not affected" and row.chosen_code in (Chosen.REQUESTED, Chosen.FOLLOW_UP)
        return Cell(
            branch=row.target,
            state=state,
            note=_note(spot, state),
            url=on_the_web(row.backport_url) or (self.home.commit(spot.backport) if spot.backport else original),
            blocks=next(filter(None, reasons), "").removeprefix(f"{row.title}: "),
            is_wanted=bool(row.chosen_code),
            can_pick=state in ("missing", "partial") or is_asked_for,
            needs=needs if spot.is_explained else None,
            follow_ups=[self._named(each.source, each.title) for each in row.follow_up_details],
            causes=[Named(commit[:10], self.source.commit(commit)) for commit in row.introduced_by],
            row=row,
        )

    def _named(self, reference: str, title: str) -> Named:
        return Named(reference, self._url(reference), title)

    def _url(self, reference: str) -> str:
        return self.home.of(reference) or self.source.of(reference)


def _note(spot: Spot, state: State) -> str:
    row = spot.row
    if row.confirmed is False:
        return f"{row.released_in}, unconfirmed" if row.released_in else "unconfirmed"
    if state == "released":
        return row.released_in or ""
    if row.backport_pull:
        return str(Thread.of_pull(row.backport_pull))
    if state == "merged":
        return spot.backport[:10] if spot.backport else "same content"
    if state in ("missing", "partial"):
        return _OUTLOOKS.get(row.outlook or row.status, "") if row.chosen_code else "not suggested"
    return str(row.reason_code or "").replace("_", " ") if state in ("skipped", "failed") else ""


def _urgency(entry: Entry) -> tuple[bool, bool, bool, bool, float, bool, int]:
    lacking = [cell for cell in entry.cells if cell.is_wanted and cell.can_pick]
    return (
        entry.is_security_fix,
        any(cell.blocks for cell in entry.cells),
        any(cell.state in ("open", "partial") for cell in entry.cells),
        bool(lacking),
        max((cell.row.score or 0.0 for cell in lacking), default=0.0),
        any(cell.state == "merged" for cell in entry.cells),
        entry.position,
    )


def _once(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
