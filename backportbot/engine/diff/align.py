"""Which line of one version is which line of another. The cost is bounded, however often lines repeat."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from backportbot.engine.diff.similarity import dice
from backportbot.engine.diff.text import has_words, words

_SAME_LINE_EDITED = 0.5  # the likeness from which two lines pair; higher pairs fewer, and so resolves less
_COMPARED_PAIR_BY_PAIR = 40_000  # pairs of lines
_AFFORDABLE_REPEATS = 250_000  # pairs of equal lines, each of which difflib visits
_DEEPEST_CUT = 4  # times that a stretch is cut again at its own unique lines
_WINDOW = 100  # lines

Match = tuple[int, int]  # a position in the base, and one in the other version


class Edit(NamedTuple):
    """`new` takes the place of items `start` to `end` of the base."""

    start: int
    end: int
    new: list[str]


class Alignment:
    """`pairs` maps base lines, in order, to their equal or edited counterparts."""

    def __init__(self, pairs: Mapping[int, int], base_size: int, other_size: int) -> None:
        self.pairs = dict(sorted(pairs.items()))
        self._rows = [-1, *self.pairs, base_size]
        self._counterparts = [-1, *self.pairs.values(), other_size]

    def gap(self, start: int, end: int) -> range:
        """The other version's lines between the nearest paired lines on either side of a span of the base."""
        above, below = bisect_left(self._rows, start) - 1, bisect_left(self._rows, end)
        return range(self._counterparts[above] + 1, self._counterparts[below])

    def place_of(self, row: int) -> range:
        """A base line's counterpart, or else the gap where it would be."""
        return range(self.pairs[row], self.pairs[row] + 1) if row in self.pairs else self.gap(row, row + 1)

    def unpaired_run(self, row: int) -> range:
        """The consecutive base lines without a counterpart, around one that has none."""
        below = bisect_left(self._rows, row)
        return range(self._rows[below - 1] + 1, self._rows[below])


def of_lines(base: Sequence[str], other: Sequence[str]) -> Alignment:
    return Alignment(pair_lines(base, other), len(base), len(other))


def of_files(base: Sequence[str], other: Sequence[str]) -> Alignment:
    """As `of_lines`, for whole files, which mostly differ in one stretch."""
    head, tail = common_ends(base, other)
    middle = pair_lines(base[head : len(base) - tail], other[head : len(other) - tail])
    pairs = [*_ends(head, tail, len(base), len(other)), *_shifted(middle.items(), head, head)]
    return Alignment(dict(pairs), len(base), len(other))


def edits(base: Sequence[str], other: Sequence[str]) -> list[Edit]:
    kept = [(-1, -1), *matches(base, other), (len(base), len(other))]
    return [Edit(i + 1, k, list(other[j + 1 : m])) for (i, j), (k, m) in pairwise(kept) if (k - i, m - j) != (1, 1)]


def edits_between_common_ends(base: Sequence[str], other: Sequence[str]) -> list[Edit]:
    """As `edits`, for whole files, which mostly differ in one stretch."""
    head, tail = common_ends(base, other)
    found = edits(base[head : len(base) - tail], other[head : len(other) - tail])
    return [Edit(head + start, head + end, new) for start, end, new in found]


def apply(base: Sequence[str], changes: Sequence[Edit]) -> list[str]:
    result, done = [], 0
    for start, end, new in changes:
        result += [*base[done:start], *new]
        done = max(done, end)
    return [*result, *base[done:]]


def matches(base: Sequence[str], other: Sequence[str]) -> list[Match]:
    """The items that both keep, in order. Long texts are first cut at the items that each has once."""
    is_long = len(base) * len(other) > _COMPARED_PAIR_BY_PAIR
    return _between(_unique_anchors(base, other) if is_long else {}, base, other, _DEEPEST_CUT)


def longest_blocks(base: Sequence[str], other: Sequence[str], cuts: int = _DEEPEST_CUT) -> list[Match]:
    """The items that both keep, in order, found from the longest shared block down where that is affordable."""
    if _is_affordable(base, other):
        return _by_difflib(base, other)
    head, tail = common_ends(base, other)
    ends = _ends(head, tail, len(base), len(other))
    base, other = base[head : len(base) - tail], other[head : len(other) - tail]
    anchors = _unique_anchors(base, other) if cuts else {}
    middle = _between(anchors, base, other, cuts - 1) if anchors else _by_windows(base, other)
    return sorted([*ends, *_shifted(middle, head, head)])


def longest_rising_run(pairs: Sequence[Match]) -> list[Match]:
    """The most pairs that are in order on both sides, of some that are in order on the first."""
    lowest_ends: list[int] = []  # of the runs of each length
    lengths = []  # of the best run before each pair
    for _, there in pairs:
        length = bisect_left(lowest_ends, there)
        lowest_ends[length : length + 1] = [there]
        lengths.append(length)
    run: list[Match] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(lowest_ends) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def common_ends(one: Sequence[object], other: Sequence[object]) -> tuple[int, int]:
    """How many items two sequences share at their start, and then at their end."""
    shorter = min(len(one), len(other))
    head = next((n for n in range(shorter) if one[n] != other[n]), shorter)
    return head, next((n for n in range(shorter - head) if one[~n] != other[~n]), shorter - head)


def gaps(pairs: Mapping[int, int], base_size: int, other_size: int) -> list[tuple[int, int, int, int]]:
    """The stretches between pairs in which both versions have lines: from and to in the base, then in the other."""
    anchors = [(-1, -1), *sorted(pairs.items()), (base_size, other_size)]
    spans = ((i + 1, k, j + 1, m) for (i, j), (k, m) in pairwise(anchors))
    return [(start, end, low, high) for start, end, low, high in spans if start < end and low < high]


def pair_lines(base: Sequence[str], other: Sequence[str]) -> dict[int, int]:
    """Maps base lines, in order, to their equal or edited counterparts."""
    # Blank lines and braces are everywhere, so they pair only next to lines that mean something.
    here, there = ([n for n, line in enumerate(side) if has_words(line)] for side in (base, other))
    pairs = {here[i]: there[j] for i, j in matches([base[n] for n in here], [other[n] for n in there])}
    for start, end, low, high in gaps(pairs, len(base), len(other)):
        pairs.update(_shifted(_pair_similar(base[start:end], other[low:high]), start, low))
    for start, end, low, high in gaps(pairs, len(base), len(other)):
        head, tail = common_ends(base[start:end], other[low:high])
        pairs.update(_shifted(_ends(head, tail, end - start, high - low), start, low))
    return dict(sorted(pairs.items()))


def _between(anchors: Mapping[int, int], base: Sequence[str], other: Sequence[str], cuts: int) -> list[Match]:
    found = list(anchors.items())
    for start, end, low, high in gaps(anchors, len(base), len(other)):
        found += _shifted(longest_blocks(base[start:end], other[low:high], cuts), start, low)
    return sorted(found)


def _unique_anchors(base: Sequence[str], other: Sequence[str]) -> dict[int, int]:
    in_base, in_other = Counter(base), Counter(other)
    places = {item: j for j, item in enumerate(other) if in_other[item] == 1}
    unique = [(i, places[item]) for i, item in enumerate(base) if in_base[item] == 1 and item in places]
    return dict(longest_rising_run(unique))


def _is_affordable(base: Sequence[str], other: Sequence[str]) -> bool:
    if len(base) * len(other) <= _AFFORDABLE_REPEATS:
        return True
    # Difflib goes through the base again for each block that it finds, and any shared item may be a block.
    in_other = Counter(other)
    repeats = [in_other[item] for item in base if item in in_other]
    return max(sum(repeats), len(repeats) * len(base)) <= _AFFORDABLE_REPEATS


def _by_difflib(base: Sequence[str], other: Sequence[str]) -> list[Match]:
    if base == other:
        return [(n, n) for n in range(len(base))]
    blocks = SequenceMatcher(None, base, other, autojunk=False).get_matching_blocks()
    return [(i + n, j + n) for i, j, size in blocks for n in range(size)]


def _by_windows(base: Sequence[str], other: Sequence[str]) -> list[Match]:
    """For a long stretch in which every line repeats: matches a few lines at a time, from the top down."""
    shared = set(base) & set(other)
    here, there = ([n for n, item in enumerate(side) if item in shared] for side in (base, other))
    found: list[Match] = []
    start = low = 0
    while start < len(here) and low < len(there):
        ours, theirs = here[start : start + _WINDOW], there[low : low + _WINDOW]
        window = _by_difflib([base[n] for n in ours], [other[n] for n in theirs])
        found += [(ours[i], theirs[j]) for i, j in window]
        if window:
            start, low = start + window[-1][0] + 1, low + window[-1][1] + 1
        elif len(here) - start > len(there) - low:
            start += _WINDOW
        else:
            low += _WINDOW
    return found


def _ends(head: int, tail: int, base_size: int, other_size: int) -> list[Match]:
    return [*((n, n) for n in range(head)), *((base_size - n, other_size - n) for n in range(tail, 0, -1))]


def _shifted(pairs: Iterable[Match], start: int, low: int) -> list[Match]:
    return [(start + i, low + j) for i, j in pairs]


def _pair_similar(base: Sequence[str], other: Sequence[str]) -> list[Match]:
    """The order-keeping pairing with the greatest total likeness."""
    if len(base) * len(other) > _COMPARED_PAIR_BY_PAIR:
        return []
    left, right = list(map(words, base)), list(map(words, other))
    best = [[0.0] * (len(right) + 1) for _ in range(len(left) + 1)]  # of the lines from i and from j on
    for i in reversed(range(len(left))):
        for j in reversed(range(len(right))):
            alike = dice(left[i], right[j])
            if_paired = alike + best[i + 1][j + 1] if alike >= _SAME_LINE_EDITED else 0
            best[i][j] = max(best[i + 1][j], best[i][j + 1], if_paired)
    pairs, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if best[i][j] == best[i + 1][j]:
            i += 1
        elif best[i][j] == best[i][j + 1]:
            j += 1
        else:
            pairs.append((i, j))
            i, j = i + 1, j + 1
    return pairs
