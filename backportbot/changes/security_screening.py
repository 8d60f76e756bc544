"""Finds the security fixes in a stretch of history that is too long to look up on the forge change by change."""

from collections.abc import Iterator, Sequence
from itertools import takewhile, tee

from backportbot.changes.landed import Landed
from backportbot.changes.security import SecurityFixes
from backportbot.conventions import advisories
from backportbot.forge.protocol import Forge
from backportbot.model import Change, Commit, Pull
from backportbot.model.verdicts import Security

_CLOCK_SKEW = 86_400


class Screening:
    def __init__(self, security: SecurityFixes, landed: Landed, forge: Forge, trunk: str) -> None:
        self._security, self._landed, self._forge, self._trunk = security, landed, forge, trunk
        self._listings: dict[str, Iterator[Pull]] = {}

    def fixes(self, changes: Sequence[Change], base: str) -> list[tuple[Change, Security]]:
        """`changes` are as history alone shows them, oldest first. The suspects are judged with their pull requests."""
        return [(change, its) for change, its in self.fixes_and_notes(changes, base) if its.is_fix]

    def fixes_and_notes(self, changes: Sequence[Change], base: str) -> list[tuple[Change, Security]]:
        """With the notes that announce an advisory."""
        if not changes:
            return []
        judged = zip(changes, self._security.of(changes), strict=True)
        places = {n for n, (change, its) in enumerate(judged) if its.is_fix or its.announces or _names_one(change)}
        if self._forge.is_online:
            places |= self._of_suspect_pulls(changes, base, [changes[n] for n in sorted(places)])
        suspects = self._judged([changes[n].arrival for n in sorted(places)], base)
        return [(change, its) for change, its in suspects if its.is_fix or its.announces]

    def fixes_among(self, suspects: Sequence[Commit], base: str) -> list[tuple[Change, Security]]:
        """For a few changes, given by the commits that they landed as."""
        return [(change, its) for change, its in self._judged(suspects, base) if its.is_fix]

    def _judged(self, suspects: Sequence[Commit], base: str) -> Iterator[tuple[Change, Security]]:
        found = self._landed.of_history(suspects, base, self._forge) if suspects else []
        return zip(found, self._security.of(found), strict=True)

    def _of_suspect_pulls(self, changes: Sequence[Change], base: str, suspects: Sequence[Change]) -> set[int]:
        """The places of all that they landed. Commits that were rebased do not name their pull request."""
        pulls, start = self._forge.pulls, min(change.arrival.committed for change in changes) - _CLOCK_SKEW
        named = self._security.pulls_named_as_cures(changes)
        listed = takewhile(lambda pull: pull.updated_at.timestamp() >= start, self._closed(base))
        numbers = {pull.number for pull in listed if pull.number in named or _is_marked(pull)}
        numbers.update(pulls.owners([each.arrival.id for each in suspects if not each.number], base).values())
        places = {n for n, change in enumerate(changes) if change.number in numbers}
        place_of = {change.arrival.id: n for n, change in enumerate(changes)}
        for pull in pulls.several(numbers - {change.number for change in changes}).values():
            if (last := place_of.get(pull.merge_commit or "")) is not None:
                places.update(range(max(0, last + 1 - len(pulls.commits(pull.number))), last), [last])
        return places

    def _closed(self, base: str) -> Iterator[Pull]:
        """Each page is read once in a run. The trunk's are not asked for by its name, which may have changed."""
        listing = self._listings.get(base) or self._forge.pulls.skim_closed("" if base == self._trunk else base)
        self._listings[base], fresh = tee(listing)
        return fresh


def _names_one(change: Change) -> bool:
    return any(advisories.ids(commit.message) for commit in change.history)


def _is_marked(pull: Pull) -> bool:
    return advisories.has_security_label(pull.labels) or bool(advisories.ids(f"{pull.title}\n{pull.body}"))
