"""How often changes like one were backported, by file, author, prefix and title, against the usual rate."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from backportbot.conventions import categories, prefixes
from backportbot.model import Change
from backportbot.sweep.ranking.past_backports import Decision

_HALF_LIFE = 500  # decisions: habits change
_DOUBT = 6  # a record starts as this many decisions at the usual rate
_HALF_TRUSTED_WORDS = 100  # backports: among fewer, a word mostly stands out by chance
_STEM = 5  # letters
_PATHS = 30  # of one change


class Record(NamedTuple):
    lift: float = 0  # in log odds
    taken: int = 0
    decided: int = 0


class BackportRates:
    def __init__(self, decisions: Sequence[Decision]) -> None:
        """`decisions` are newest first. Bots often send each branch its own copy, which is no one's decision."""
        people = [decision for decision in decisions if not categories.is_by_bot(decision.change)]
        weighed = [(0.5 ** (age / _HALF_LIFE), decision.was_taken) for age, decision in enumerate(people)]
        self.usual = _rate(weighed, prior=0.5, strength=2)
        files, authors, stems, names = defaultdict(list), defaultdict(list), defaultdict(list), defaultdict(list)
        for decision, outcome in zip(people, weighed, strict=True):
            authors[_author(decision.change)].append(outcome)
            for path in decision.paths[:_PATHS]:
                files[path].append(outcome)
            for stem in _words_by_stem(decision.change):
                stems[stem].append(outcome)
            for name in _prefixes(decision.change):
                names[name].append(outcome)
        backports = self.usual * len(people)
        trust = backports / (backports + _HALF_TRUSTED_WORDS)
        self._files = {path: self._record(outcomes) for path, outcomes in files.items()}
        self._authors = {author: self._record(outcomes) for author, outcomes in authors.items()}
        self._stems = {stem: self._record(outcomes, trust) for stem, outcomes in stems.items()}
        self._prefixes = {name: self._record(outcomes, trust) for name, outcomes in names.items()}

    def of_files(self, paths: Sequence[str]) -> tuple[str, Record]:
        return _together(self._files, paths[:_PATHS])

    def of_title(self, change: Change) -> tuple[str, Record]:
        words = _words_by_stem(change)
        stem, record = _together(self._stems, list(words))
        return words.get(stem, ""), record

    def of_prefixes(self, change: Change) -> tuple[str, Record]:
        return _together(self._prefixes, _prefixes(change))

    def of_author(self, change: Change) -> Record:
        return self._authors.get(_author(change), Record())

    def _record(self, outcomes: Sequence[tuple[float, bool]], trust: float = 1) -> Record:
        lift = _log_odds(_rate(outcomes, self.usual, _DOUBT)) - _log_odds(self.usual)
        return Record(trust * lift, sum(was_taken for _, was_taken in outcomes), len(outcomes))


def _together(known: Mapping[str, Record], names: Sequence[str]) -> tuple[str, Record]:
    """Their mean lift, with the name and counts of the one that bears it out best."""
    records = {name: known.get(name, Record()) for name in names or [""]}
    lift = fmean(record.lift for record in records.values())
    best = max(records, key=lambda name: records[name].lift * lift)
    return best, records[best]._replace(lift=lift)


def _words_by_stem(change: Change) -> dict[str, str]:
    return {word[:_STEM]: word for word in re.findall(r"[a-z]{3,}", change.title.lower())}


def _prefixes(change: Change) -> list[str]:
    found = prefixes.read(change.title)
    return [*sorted(kind.value for kind in found.kinds), *found.areas]


def _rate(outcomes: Iterable[tuple[float, bool]], prior: float, strength: float) -> float:
    taken, decided = prior * strength, strength
    for weight, was_taken in outcomes:
        taken, decided = taken + weight * was_taken, decided + weight
    return taken / decided


def _log_odds(rate: float) -> float:
    return math.log(rate / (1 - rate))


def _author(change: Change) -> str:
    return change.commits[0].author.name.casefold()
