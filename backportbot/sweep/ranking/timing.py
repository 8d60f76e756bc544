"""What the time of a change's landing says: how soon after the branch's cut it came, and along with which others."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from backportbot.model import Change
from backportbot.sweep.ranking.features import Observed, Sign

_DAY = 24 * 60 * 60
_SETTLING = 14 * _DAY  # a new branch takes much at first, and this is how fast that fades
_PAUSE_THAT_ENDS_A_SERIES = 3 * 60 * 60

Sizes = Mapping[Sign, float]


def nearness_to_cut(changes: Sequence[Change], cut_at: int) -> list[Observed]:
    """Measured against the other changes, so that it orders them and lengthens no list."""
    nearness = [math.exp(-max(0, change.arrival.committed - cut_at) / _SETTLING) for change in changes]
    usual = fmean(nearness)
    return [
        Observed(Sign.SOON_AFTER_CUT, f"landed {'soon' if each > usual else 'well'} after the cut", each - usual)
        for each in nearness
    ]


def sizes_of(seen: Sequence[Observed]) -> Sizes:
    return {sign: size for sign, _, size in seen}


def shared_in_series(changes: Sequence[Change], seen: Sequence[Sequence[Observed]]) -> Iterator[tuple[int, Sizes]]:
    """What one author lands in one sitting is often backported together, so half of each sign is the series' mean.

    Each change's sizes come with its position.
    """
    for series in _series(changes):
        mean: dict[Sign, float] = defaultdict(float)
        for position in series:
            for sign, size in sizes_of(seen[position]).items():
                mean[sign] += size / len(series)
        for position in series:
            own = sizes_of(seen[position])
            yield position, {sign: (own.get(sign, 0) + size) / 2 for sign, size in mean.items()}


def _series(changes: Sequence[Change]) -> list[list[int]]:
    landings = sorted((each.commits[0].author.name, each.arrival.committed, n) for n, each in enumerate(changes))
    found: list[list[int]] = []
    last_author, last_time = None, 0
    for author, time, position in landings:
        if author != last_author or time - last_time > _PAUSE_THAT_ENDS_A_SERIES:
            found.append([])
        found[-1].append(position)
        last_author, last_time = author, time
    return found
