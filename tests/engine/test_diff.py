"""Lines, their alignment and likeness, and merges within a line."""

import random
from collections import Counter
from itertools import pairwise

import pytest

from backportbot.engine.diff import align, text
from backportbot.engine.diff.align import Alignment, Edit
from backportbot.engine.diff.similarity import containment, dice, likeness
from backportbot.engine.diff.three_way import ThreeWay, sides_of
from backportbot.engine.diff.token_merge import merge_tokens, pieces
from backportbot.model import Conflict, ConflictKind, Entry


@pytest.mark.parametrize(
    ("cut", "given", "expected"),
    [
        (text.split_lines, "", []),
        (text.split_lines, "a\r\nb\fc\rd\n\ne", ["a\r\n", "b\fc\rd\n", "\n", "e"]),
        (text.unspaced, "\tif (a ==\u00a0b) \r\n", "if(a==b)"),
        (text.essence, "  call('a', {b});\n", "callab"),
        (text.has_words, "  });\n", False),
        (text.has_words, "é", True),
        (text.tokens, "if (max_size >= 10) p->n++;", ["if", "max_size", ">=", "10", "p", "->", "n", "++"]),
        (text.words, "max_size = size(x)", {"max", "size", "x"}),
        (lambda line: text.words(line, with_signs=True), "a_b = (a)", {"a", "b", "=", "(", ")"}),
        (pieces, "v = 1.2.3-rc1;\r\n", ["v", " ", "=", " ", "1.2.3-rc1", ";", "\r\n"]),
    ],
)
def test_text_is_cut(cut, given, expected):
    assert cut(given) == expected


@pytest.mark.parametrize(
    ("one", "other", "alike", "contained"),
    [
        ("ab", "ab", 1, 1),
        ("ab", "cd", 0, 0),
        ("a", "abc", 0.5, 1),
        ("abc", "a", 0.5, 1 / 3),
        ("", "a", 0, 0),
        ("", "", 0, 0),
    ],
)
def test_likeness_is_mutual_and_containment_is_not(one, other, alike, contained):
    assert dice(set(one), set(other)) == likeness(" ".join(one), " ".join(other)) == alike
    assert containment(set(one), within=set(other)) == containment(Counter(one), within=Counter(other)) == contained


def test_each_repeat_in_a_counter_needs_its_own_match():
    assert containment(Counter("aaab"), within=Counter("abbb")) == 0.5


@pytest.mark.parametrize(
    ("base", "other", "expected"),
    [
        ("", "", []),
        ("abc", "abc", []),
        ("", "a", [Edit(0, 0, ["a"])]),
        ("abc", "ac", [Edit(1, 2, [])]),
        ("abc", "xbcy", [Edit(0, 1, ["x"]), Edit(3, 3, ["y"])]),
        ("abcd", "bcda", [Edit(0, 1, []), Edit(4, 4, ["a"])]),
    ],
)
def test_edits(base, other, expected):
    assert align.edits(list(base), list(other)) == align.edits_between_common_ends(list(base), list(other)) == expected


@pytest.mark.parametrize(("size", "kinds"), [(8, 3), (300, 200), (3_000, 5), (3_000, 60), (3_000, 3_000)])
def test_edits_turn_one_version_into_the_other_and_keep_most_of_it(size, kinds):
    chance = random.Random(size + kinds)
    base = [str(chance.randrange(kinds)) for _ in range(size)]
    other = list(base)
    for _ in range(size // 100 + 1):
        start = chance.randrange(len(other))
        other[start : start + chance.randrange(3)] = [str(chance.randrange(kinds))] * chance.randrange(3)
    matches = align.matches(base, other)
    assert align.apply(base, align.edits(base, other)) == other
    assert all(i < k and j < m for (i, j), (k, m) in pairwise(matches))
    assert len(matches) >= 0.7 * size


def test_a_long_file_of_repeated_lines_is_compared_a_bounded_number_of_times():
    class Counted(str):
        reads = 0

        def __hash__(self):
            Counted.reads += 1
            return super().__hash__()

    base = [Counted(n % 50) for n in range(10_000)]
    other = [line for n, line in enumerate(base) if n % 20]
    assert len(align.matches(base, other)) == len(other)
    assert Counted.reads < 50 * len(base)


@pytest.mark.parametrize(
    ("places", "expected"), [([], []), ([0, 1, 2], [0, 1, 2]), ([3, 0, 1, 2], [0, 1, 2]), ([1, 4, 2, 3, 0], [1, 2, 3])]
)
def test_the_longest_rising_run(places, expected):
    assert [there for _, there in align.longest_rising_run(list(enumerate(places)))] == expected


@pytest.mark.parametrize("aligned", [align.of_lines, align.of_files])
@pytest.mark.parametrize(
    ("base", "other", "pairs"),
    [
        ("a|b", "new|a|b", {0: 1, 1: 2}),
        ("a|size = count + 1|b", "a|other|size = total + 1|b", {0: 0, 1: 2, 2: 3}),
        ("a|size = count|b", "a|return nothing|b", {0: 0, 2: 2}),
        ("a|}|b", "a|}|c|}|b", {0: 0, 1: 1, 2: 4}),
        ("a|}|b", "c|}|d", {}),
    ],
)
def test_lines_pair_with_their_equal_or_edited_selves(aligned, base, other, pairs):
    assert aligned(base.split("|"), other.split("|")).pairs == pairs


@pytest.mark.parametrize(
    ("row", "place", "unpaired"),
    [(0, [0, 1], [0]), (1, [2], None), (2, [], [2, 3]), (3, [], [2, 3]), (4, [3], None), (5, [4, 5, 6], [5])],
)
def test_a_line_without_a_counterpart_has_a_gap(row, place, unpaired):
    alignment = Alignment({1: 2, 4: 3}, 6, 7)
    assert list(alignment.place_of(row)) == place
    assert unpaired is None or list(alignment.unpaired_run(row)) == unpaired


def test_the_gap_of_a_span_reaches_to_the_pairs_outside_it():
    assert Alignment({0: 0, 1: 2, 3: 5}, 4, 6).gap(1, 2) == range(1, 5)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("f(a, b)", "g(a, b)", "f(a, c)", "g(a, c)"),
        ("f(a)", "f(b)", "f(b)", "f(b)"),
        ("f(a)", "f(b)", "f(c)", None),
        ("f()", "f(a)", "f(b)", None),
        ("v = 1.2.3", "v = 2.2.3", "v = 1.2.4", None),
        ("a " * 3_000, "b " + "a " * 3_000, "a " * 3_000 + "c", None),
    ],
    ids=range(6),
)
def test_edits_within_a_line_merge_unless_they_meet(base, ours, theirs, merged):
    assert merge_tokens(ThreeWay(base, ours, theirs)) == merged


def test_an_edit_to_words_that_the_branch_lacks_is_left_out_on_request():
    texts = ThreeWay("f(a,[b])", "f(a)", "h(a,[c])")
    assert (merge_tokens(texts), merge_tokens(texts, skip_absent=True)) == (None, "h(a)")


def test_the_sides_of_a_conflict_keep_their_order():
    conflict = Conflict("f", ConflictKind.CONTENT, *(Entry("100644", name) for name in ("old", "branch", "fix")))
    assert sides_of(conflict).map(lambda entry: entry.id) == ThreeWay(base="old", ours="branch", theirs="fix")
