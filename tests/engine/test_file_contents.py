"""Blobs, git's diff of two, and its merge of three."""

import pytest

from backportbot import limits
from backportbot.engine.diff.conflict_hunks import ConflictHunk, merge_parts, merge_parts_of_each
from backportbot.engine.diff.patches import Patches, inverse, line_key
from backportbot.engine.diff.three_way import ThreeWay
from backportbot.git.blobs import NoText
from backportbot.model import Entry, FileChange


@pytest.fixture
def objects(histories):
    return histories.repository.objects


@pytest.fixture
def file(objects):
    return lambda text: None if text is None else Entry("100644", objects.write_text(text))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", ""),
        ("caf\udce9\r\n", "caf\udce9\r\n"),
        ("0123456789", "0123456789"),
        ("0123456789+", NoText.TOO_LARGE),
        ("a\0b", NoText.BINARY),
        (None, NoText.ABSENT),
    ],
)
def test_a_file_without_text_is_not_an_empty_file(objects, file, content, expected):
    assert objects.blobs.text(file(content), limit=10) == expected


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("100644", NoText.UNOBTAINABLE), ("120000", NoText.NOT_A_FILE), ("160000", NoText.NOT_A_FILE)],
)
def test_what_cannot_be_read_says_why(objects, mode, expected):
    entry = Entry(mode, "1" * 40)
    assert (objects.blobs.text(entry), objects.blobs.text_or_empty(entry)) == (expected, "")


@pytest.mark.parametrize("count", [3, 150])
def test_many_blobs_are_read_together_without_the_missing_ones(objects, file, count):
    contents = {file(f"{n} blob 3\n" * n).id: f"{n} blob 3\n".encode() * n for n in range(count)}
    assert dict(objects.blobs.contents(["1" * 40, *contents])) == contents


@pytest.mark.parametrize(
    ("old", "new", "hunks"),
    [
        ("a\n", "a\n", []),
        ("a\nb\nc\n", "a\nB\nc\nd\n", [(1, 1, ["b"], ["B"]), (3, 3, [], ["d"])]),
        (None, "a\n", [(0, 0, [], ["a"])]),
        ("a\n", None, [(0, 0, ["a"], [])]),
        ("a", "a\n", [(0, 0, ["a"], ["a"])]),
        ("-- a/0\n", "diff --git a/0 b/0\n@@ -1 +1 @@\n", [(0, 0, ["-- a/0"], ["diff --git a/0 b/0", "@@ -1 +1 @@"])]),
        ("a\0", "b\0", []),
    ],
)
def test_the_hunks_of_a_diff(objects, file, old, new, hunks):
    (diff,) = objects.diffs.of([FileChange("f", file(old), file(new))])
    assert [(hunk.old.start, hunk.new.start, list(hunk.removed), list(hunk.added)) for hunk in diff.hunks] == hunks


def test_a_huge_file_has_no_diff_and_leaves_the_others_theirs(objects, file):
    texts = ["x" * (limits.COMPARED_FILE_BYTES + 1), "small\n"]
    diffs = objects.diffs.of([FileChange("f", None, file(text)) for text in texts])
    assert [diff.changed_lines for diff in diffs] == [[], ["+small"]]


def test_context_is_given_on_request_and_not_kept(objects, file):
    change = FileChange("f", file("1\n2\n3\n"), file("1\n2\n4\n"))
    assert objects.diffs.of([change], context=1)[0].text == "@@ -2,2 +2,2 @@\n 2\n-3\n+4\n"
    assert objects.diffs.of([change])[0].text == "@@ -3 +3 @@\n-3\n+4\n"


def test_a_line_is_traced_to_the_older_version(objects, file):
    diff = objects.diffs[file("a\nb\nc\nd\n").id, file("a\nnew\nb\nd\n").id]
    assert [diff.before(number) for number in range(4)] == [0, diff.hunks[0], 1, 3]


def test_a_patch_knows_nothing_of_spacing_and_position(histories, file):
    def patch(old, new):
        return Patches(histories.repository).of_files([FileChange("f", file(old), file(new))])

    assert (
        patch("a\nx=1\n", "a\nx=2\n") == patch("  x = 1\nb\n", "  x = 2\n\nb\n") == {~line_key("x=1"), line_key("x=2")}
    )
    assert patch("a\0", "b\0") == inverse(patch("b\0", "a\0")) != patch("a\0", "c\0")


MERGES = [
    (("a\n-\nb\n", "A\n-\nb\n", "a\n-\nB\n"), [["A\n", "-\n", "B\n"]]),
    (("a\nb\n", "a\nours\n", "a\nfix\n"), [["a\n"], ConflictHunk(["b\n"], ["ours\n"], ["fix\n"]), []]),
    ((None, "ours\n", "fix\n"), [[], ConflictHunk([], ["ours\n"], ["fix\n"]), []]),
    (("a\n", "=======\n", "fix\n"), [[], ConflictHunk(["a\n"], ["=======\n"], ["fix\n"]), []]),
    (("a\0", "b\0", "c\0"), [[]]),
]


@pytest.mark.parametrize(("texts", "parts"), MERGES)
def test_a_merge_is_settled_lines_and_hunks_in_turn(histories, file, texts, parts):
    assert merge_parts(histories.repository, ThreeWay(*texts).map(file)) == parts


def test_many_merges_come_back_in_order(histories, file):
    files = [ThreeWay(*texts).map(file) for texts, _ in MERGES]
    assert merge_parts_of_each(histories.repository, files) == [parts for _, parts in MERGES]
