"""Adds up a change's signs to a score, and says which scores are worth a person's look."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import cast

from backportbot.backport.stages import Assessment, Rating
from backportbot.changes.branches import Branches
from backportbot.config import Config
from backportbot.conventions import versions
from backportbot.git.repository import Repository
from backportbot.git.workers import working_ahead
from backportbot.model import FileChange
from backportbot.sweep.ranking.backport_rates import BackportRates
from backportbot.sweep.ranking.features import Observed, Sign, listing_by_rule, signs
from backportbot.sweep.ranking.past_backports import decisions
from backportbot.sweep.ranking.timing import Sizes, nearness_to_cut, shared_in_series, sizes_of
from backportbot.sweep.ranking.weights import BAR, START, WEIGHTS

_OTHER_BRANCHES = 5
_WORTH_LEARNING_AHEAD = 50  # changes
_REASONS = 3
_WORTH_SAYING = 0.1  # in log odds
_JUST_UNDER = 0.05  # in log odds, enough to show in a rounded score
_OWN = 0.5  # a larger sign is the change's own, and not only its series'
_DOUBTS = (Sign.FEATURE, Sign.COSMETIC, Sign.BY_BOT, Sign.UNAFFECTED, Sign.MISSING_FILE)


class Ranker:
    def __init__(self, repository: Repository, branches: Branches, config: Config) -> None:
        self._repository = repository
        self._branches, self._config = branches, config
        self._rates: dict[frozenset[str], BackportRates] = {}

    def learning_ahead(self, target: str, count: int) -> AbstractContextManager[None]:
        """Starts on the project's past, while the caller tries `count` changes."""
        if count < _WORTH_LEARNING_AHEAD:
            return nullcontext()
        return working_ahead(self._repository, partial(self._rates_for, self._tips(target)), is_long=True)

    def rate(self, tried: Sequence[Assessment]) -> list[Rating]:
        """All have one target, and are open."""
        if not tried:
            return []
        history, changes = self._repository.history, [each.change for each in tried]
        files = [[file for commit in change.commits for file in history.files(commit)] for change in changes]
        seen = self._observe(tried, files)
        ratings, shared = {}, dict(shared_in_series(changes, seen))
        for (n, sizes), placed in zip(shared.items(), placings(list(shared.values()), START, WEIGHTS), strict=True):
            odds, by_rule = _odds(sizes), listing_by_rule(changes[n], files[n], seen[n], self._config)
            ratings[n] = Rating(
                score=round(1 / (1 + math.exp(-placed)), 3),
                reasons=_reasons(seen[n], from_series=odds - _odds(sizes_of(seen[n]))),
                is_likely=odds >= BAR if by_rule is None else by_rule,
                signs=cast(Mapping[str, float], sizes),
                by_rule=by_rule,
            )
        return [ratings[n] for n in range(len(changes))]

    def _observe(self, tried: Sequence[Assessment], files: Sequence[Sequence[FileChange]]) -> list[list[Observed]]:
        history, target = self._repository.history, tried[0].target
        rates = self._rates_for(self._tips(target))
        distinct: dict[Observed, Observed] = {}  # most recur, and memory holds each once
        seen = [
            [distinct.setdefault(observed, observed) for observed in signs(each, edited, rates, self._config)]
            for each, edited in zip(tried, files, strict=True)
        ]
        if not (cut := history.merge_base(self._branches.trunk_tip.id, self._branches.tip(target).id)):
            return seen
        nearness = nearness_to_cut([each.change for each in tried], history.commit(cut).committed)
        return [[*each, near] for each, near in zip(seen, nearness, strict=True)]

    def _tips(self, target: str) -> list[str]:
        """Of the target and the newest release branches, as far as the clone has them. Nothing is fetched."""
        branches, history = self._branches, self._repository.history
        releases = (name for name in branches.names if name in branches.active or versions.is_release_branch(name))
        others = sorted((name for name in releases if name not in (target, branches.trunk)), key=versions.order)
        return [branches.tip(target).id, *history.known(branches.names[name] for name in others)[-_OTHER_BRANCHES:]]

    def _rates_for(self, tips: Sequence[str]) -> BackportRates:
        branches, history = self._branches, self._repository.history
        if (key := frozenset(tips)) not in self._rates:
            self._rates[key] = self._repository.cache.remember(
                "rates",
                (branches.trunk_tip.id, sorted(key)),
                lambda: BackportRates(decisions(history, branches.trunk_tip, history.commits(*tips))),
            )
        return self._rates[key]


def placings(changes: Sequence[Sizes], start: float, weights: Mapping[Sign, float]) -> list[float]:
    """The log odds that order a list. Licensing is often backported, yet it lifts nothing over a grave fault's fix."""
    odds = [_odds(sizes, start, weights) for sizes in changes]
    grave = [own for sizes, own in zip(changes, odds, strict=True) if _mends_grave_fault(sizes)]
    ceiling = min(grave, default=math.inf) - _JUST_UNDER

    def placed(sizes: Sizes, own: float) -> float:
        if Sign.LEGAL not in sizes or _mends_grave_fault(sizes):
            return own
        without_licensing = own - weights[Sign.LEGAL] * sizes[Sign.LEGAL]
        return max(without_licensing, min(own, ceiling))

    return list(map(placed, changes, odds))


def _mends_grave_fault(sizes: Sizes) -> bool:
    return sizes.get(Sign.SEVERE_TITLE, 0) > _OWN and all(sizes.get(sign, 0) <= _OWN for sign in _DOUBTS)


def _odds(sizes: Sizes, start: float = START, weights: Mapping[Sign, float] = WEIGHTS) -> float:
    return start + sum(weights[sign] * size for sign, size in sizes.items())


def _reasons(seen: Sequence[Observed], from_series: float) -> tuple[str, ...]:
    """The weightiest, those in favour first."""
    weights: dict[str, float] = defaultdict(float)
    for sign, words, size in seen:
        weights[words] += WEIGHTS[sign] * size
    weights["landed with likelier changes by its author"] = max(0, from_series)
    telling = [words for words, weight in weights.items() if words and abs(weight) >= _WORTH_SAYING]
    main = sorted(telling, key=lambda words: -abs(weights[words]))[:_REASONS]
    pros, cons = [words for words in main if weights[words] > 0], [words for words in main if weights[words] < 0]
    if pros and cons:
        cons[0] = f"but {cons[0]}"
    return (*pros, *cons) or ("nothing speaks for it or against it",)
