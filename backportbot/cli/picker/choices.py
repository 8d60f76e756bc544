"""What the picker offers, and what has been chosen of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from backportbot.model import Key, Reason, Status
from backportbot.model.reports import Row
from backportbot.render import report


class Candidate(NamedTuple):
    """One change, with a row for each branch that lacks it."""

    source: str
    title: str
    rows: list[Row]

    @property
    def score(self) -> float:
        return max(row.score or 0 for row in self.rows)

    def matches(self, words: Iterable[str]) -> bool:
        said = (f"{row.target} {report.standing(row)} {row.categories} {row.score_reasons}" for row in self.rows)
        text = " ".join([self.source, self.title, *said]).casefold()
        return all(word in text for word in words)


class Companion(NamedTuple):
    """A change that another needs first, or that mends it."""

    source: str
    title: str
    target: str
    is_prerequisite: bool


class Choices:
    def __init__(self, rows: Sequence[Row], *, is_ranked: bool = True) -> None:
        self.offers, self.is_ranked = _listed_first(rows), is_ranked
        self._foreseen: set[str] = set()
        self._explained: set[str] = set()
        self._chosen: dict[str, set[str]] = {}  # the targets of each source

    def __len__(self) -> int:
        return len(self._chosen)

    def __contains__(self, source: str) -> bool:
        return source in self._chosen

    def found_by(self, search: str) -> list[Candidate]:
        return [offer for offer in self.offers if offer.matches(search.casefold().split())]

    def rank(self, rows: Sequence[Row]) -> None:
        """Takes the sweep's rows for the early ones. A choice stands for the branches that do lack the change."""
        chosen = [offer for offer in self.offers if offer.source in self]
        self.offers, self.is_ranked, self._chosen = _listed_first(rows), True, {}
        for offer in {each.source: each for each in map(self.successor, chosen) if each}.values():
            self.toggle(offer)

    def successor(self, early: Candidate) -> Candidate | None:
        """The sweep may know a change by another name."""
        commits = set(early.rows[0].commits)
        same = (o for o in self.offers if o.source == early.source or commits.intersection(o.rows[0].commits))
        return next(same, None)

    def needs_outlook(self, offer: Candidate) -> bool:
        is_unknown = any(row.status is Status.CONFLICT and not row.outlook for row in offer.rows)
        return is_unknown and offer.source not in self._foreseen and offer.source not in self._explained

    def foresee(self, offers: Sequence[Candidate], checked: Sequence[Row]) -> None:
        outlooks = {(row.source, row.target): row.outlook for row in checked}
        for offer in offers:
            self._foreseen.add(offer.source)
            offer.rows[:] = [replace(r, outlook=r.outlook or outlooks.get((r.source, r.target))) for r in offer.rows]

    def needs_explaining(self, offer: Candidate) -> bool:
        """What is clean has no prerequisites."""
        return offer.source not in self._explained and any(row.status is not Status.CLEAN for row in offer.rows)

    def learn(self, offer: Candidate, explained: Sequence[Row]) -> None:
        """Takes the rows of `check --explain` for the sweep's, whose ranking stays."""
        found = {row.target: row for row in explained}
        self._explained.add(offer.source)
        for position, row in enumerate(offer.rows):
            kept = {"score": row.score, "score_reasons": row.score_reasons, "backport_pull": row.backport_pull}
            offer.rows[position] = replace(found.get(row.target, row), **kept)

    def toggle(self, offer: Candidate) -> None:
        if self._chosen.pop(offer.source, None) is None:
            self._chosen[offer.source] = {row.target for row in offer.rows}

    def take(self, companions: Iterable[Companion]) -> None:
        """One that the sweep did not list is listed from now on, so that it can be put back."""
        for each in companions:
            self._chosen.setdefault(each.source, set()).add(each.target)
            if all(offer.source != each.source for offer in self.offers):
                row = Row(source=each.source, target=each.target, status=Status.SKIPPED, reason=None, reason_code=None)
                self.offers.append(Candidate(each.source, each.title, [row]))

    def companions(self, offer: Candidate) -> Iterator[Companion]:
        for row in offer.rows:
            for needed in row.prerequisite_details:
                yield Companion(self._source_of(needed.commit, needed.key), needed.title, row.target, True)
            yield from (Companion(later.source, later.title, row.target, False) for later in row.follow_up_details)

    def lacking(self, offer: Candidate) -> list[Companion]:
        return [each for each in self.companions(offer) if each.target not in self._chosen.get(each.source, ())]

    def by_target(self) -> dict[str, list[str]]:
        targets = sorted({target for found in self._chosen.values() for target in found})
        return {target: [source for source, found in self._chosen.items() if target in found] for target in targets}

    def _source_of(self, commit: str, key: Key) -> str:
        listed = (offer.source for offer in self.offers if commit in offer.rows[0].commits)
        return next(listed, key.reference())


def _listed_first(rows: Sequence[Row]) -> list[Candidate]:
    """What merely ranks too low for the sweep can still be found."""
    listed = _offers(row for row in rows if row.status not in (Status.PRESENT, Status.SKIPPED, Status.FAILED))
    sources = {offer.source for offer in listed}
    return listed + _offers(row for row in rows if row.reason_code is Reason.NOT_CHOSEN and row.source not in sources)


def _offers(rows: Iterable[Row]) -> list[Candidate]:
    by_source: dict[str, list[Row]] = {}
    for row in rows:
        by_source.setdefault(row.source, []).append(row)
    offers = (Candidate(source, found[0].title, found) for source, found in by_source.items())
    return sorted(offers, key=lambda offer: -offer.score)
