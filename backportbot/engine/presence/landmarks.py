"""The lines by which a place in one version of a file is found in another, though blocks repeat and move."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from operator import itemgetter

from backportbot.engine.diff import align
from backportbot.engine.diff.align import Match
from backportbot.engine.presence.compared_file import ComparedFile

# From lines of one version to those of another. The line before the first and the one after the last match too.
Landmarks = dict[int, int]

_DOWN, _UP = 1, -1


def kept_lines(old: ComparedFile, new: ComparedFile) -> Landmarks:
    """The lines that an edit keeps, in order. A line that it moves is removed and added."""
    start, tail = align.common_ends(old.keys, new.keys)
    ending = range(len(old.keys) - tail, len(old.keys))
    end = next((n for n in ending if old.counts[old.keys[n]] == new.counts[old.keys[n]] == 1), ending.stop)
    shift = len(new.keys) - len(old.keys)
    kept = dict(zip(range(-1, start), range(-1, start), strict=True))
    middle = enumerate(old.keys[start:end], start)
    unique = [(index, new.unique[key]) for index, key in middle if key in old.unique and key in new.unique]
    above = (start - 1, start - 1)
    for below in [*align.longest_rising_run(unique), (end, end + shift)]:
        kept[below[0]] = below[1]
        if below[0] > above[0] + 1:
            kept.update(_shared(old, new, range(above[0] + 1, below[0]), range(above[1] + 1, below[1])))
        above = below
    kept.update(zip(range(end, ending.stop + 1), range(end + shift, ending.stop + shift + 1), strict=True))
    return kept


def anchors_around(lines: Iterable[int], anchors: Sequence[Match]) -> tuple[list[Match], list[Match]]:
    """The anchors below which, and those above which, the matches for these lines are decided.

    `anchors` are in order, from the line before the first to the one after the last. A stretch between two of them
    competes for lines with the stretches that share an anchor with it in the other version, and with no others.
    """
    in_other = sorted(anchors, key=itemgetter(1))
    tops: set[Match] = set()
    bottoms: set[Match] = set()
    pending = [anchors[bisect_left(anchors, (line,)) - 1] for line in lines]
    while pending:
        if (top := pending.pop()) not in tops:
            tops.add(top)
            bottom = anchors[bisect_left(anchors, top) + 1]
            bottoms.add(bottom)
            pending.append(in_other[bisect_left(in_other, bottom[1], key=itemgetter(1)) - 1])
    return sorted(tops), sorted(bottoms)


def grown_from(tops: Sequence[Match], bottoms: Sequence[Match], one: ComparedFile, other: ComparedFile) -> Landmarks:
    """Matches that grow from lines which each version has once, and so follow a block wherever it went.

    They grow downwards within a function first, so that one of two identical bodies goes with its heading.
    """
    growth = _Growth(one, other, tops, bottoms)
    growth.over_differences(_DOWN, within_functions=True)
    growth.over_differences(_DOWN)
    growth.over_differences(_UP)
    return growth.matches


def free_run(start: int, step: int, taken: Landmarks | set[int]) -> range:
    """The lines from the one next to `start` up to the first that is taken."""
    end = start + step
    while end not in taken:
        end += step
    return range(start + step, end, step)


class _Growth:
    def __init__(self, one: ComparedFile, other: ComparedFile, tops: Sequence[Match], bottoms: Sequence[Match]) -> None:
        self._one, self._other = one, other
        self.matches = dict([*tops, *bottoms])
        self._taken = set(self.matches.values())
        self._inside = {line for top, _ in tops for line in free_run(top, _DOWN, self.matches)}
        self._over_equal_lines(tops)

    def over_differences(self, step: int, *, within_functions: bool = False) -> None:
        one, other, matches, taken = self._one, self._other, self.matches, self._taken
        edges = [here for here in matches if here + step not in matches and here + step in self._inside]
        for edge in sorted(edges):
            if matches[edge] + step in taken:
                continue
            ours, theirs = free_run(edge, step, matches), free_run(matches[edge], step, taken)
            shared = _shared(one, other, ours, theirs, within_functions=within_functions)
            matches.update(shared)
            taken.update(there for _, there in shared)

    def _over_equal_lines(self, seeds: Sequence[Match]) -> None:
        """Most lines are settled by this alone, at a fraction of the cost."""
        ours, theirs, matches, taken = self._one.keys, self._other.keys, self.matches, self._taken
        for seed in seeds:
            here, there = seed[0] + 1, seed[1] + 1
            while here not in matches and there not in taken and ours[here] == theirs[there]:
                matches[here] = there
                taken.add(there)
                here, there = here + 1, there + 1


def _shared(
    one: ComparedFile, other: ComparedFile, ours: range, theirs: range, *, within_functions: bool = False
) -> list[Match]:
    """The lines that two stretches share, the nearest first."""
    same = 0
    while same < min(len(ours), len(theirs)) and one.keys[ours[same]] == other.keys[theirs[same]]:
        same += 1
    nearest = list(zip(ours[:same], theirs[:same], strict=True))
    ours, theirs = ours[same:], theirs[same:]
    if not (ours and theirs):
        return nearest
    if within_functions:
        ours, theirs = _up_to_a_heading(one, ours), _up_to_a_heading(other, theirs)
    further = align.longest_blocks([one.keys[index] for index in ours], [other.keys[index] for index in theirs])
    return nearest + [(ours[i], theirs[j]) for i, j in further]


def _up_to_a_heading(file: ComparedFile, run: range) -> range:
    return range(run.start, next(filter(file.is_heading, run), run.stop))
