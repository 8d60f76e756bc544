"""What holds for every merge, checked on seeded random edits against git itself."""

import subprocess
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from backportbot import config
from backportbot.engine.diff import conflict_hunks
from backportbot.engine.pick.apply import Picker
from backportbot.engine.resolve.series import Aids, pick_series
from backportbot.git.content import MARKER_SIZE
from backportbot.git.repository import Repository
from backportbot.model import Entry, Status

SIZE = 6
edits = st.lists(st.sampled_from(["keep"] * 4 + ["drop", "insert", "first", "second"]), min_size=SIZE, max_size=SIZE)


def version(side, chosen):
    """Each edit leaves a word of its own, so that it can be looked for in the result."""
    rows = []
    for n, edit in enumerate(chosen):
        first, second = (f"{side}{n}" if edit == place else f"{place}{n}" for place in ("first", "second"))
        rows += [f"added_by_{side}{n}();"] * (edit == "insert") + [f"call{n}({first}, middle{n}, {second});"] * (
            edit != "drop"
        )
    return "".join(f"{row}\n" for row in rows)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("merges")
    subprocess.run(["git", "init", "-q", "--bare", folder], check=True)
    with closing(Repository(folder)) as opened:
        yield opened


def commit(repository, text, parent=None):
    tree = repository.objects.write_tree({"f.cfg": Entry("100644", repository.objects.write_text(text))})
    header = (
        f"tree {tree}\n"
        + (f"parent {parent.id}\n" if parent else "")
        + "author A <a> 1 +0000\ncommitter A <a> 1 +0000\n\n"
    )
    return repository.history.commit(repository.objects.write("commit", header.encode()))


@settings(max_examples=120)
@given(edits, edits, st.booleans())
def test_a_resolution_has_no_markers_loses_nothing_silently_and_agrees_with_git(repository, ours, theirs, last_resort):
    base = commit(repository, version("", ["keep"] * SIZE))
    branch, fix = commit(repository, version("ours", ours), base), commit(repository, version("theirs", theirs), base)
    aids = Aids(lambda: repository.snapshot(base), lambda _: [])
    conflicts = replace(config.load().conflicts, last_resort=last_resort)
    series = pick_series(Picker(repository), conflicts, aids, [fix], repository.snapshot(branch))
    by_git = repository.objects.scratch.attempt("merge-tree", "--write-tree", branch.id, fix.id)
    assert (series.status is Status.CLEAN) == (by_git.status == 0)
    if series.status is Status.CONFLICT:
        return
    text = repository.objects.blobs.text_or_empty(series.end.get("f.cfg"))
    assert not conflict_hunks.marker_count(text)
    if series.status is Status.CLEAN:
        assert series.end.write() == by_git.out.decode().strip()
    lost = [n for n in range(SIZE) if ours[n] in ("insert", "first", "second") and f"ours{n}" not in text]
    declared = [each for each in series.adaptations if each.rule == "overridden" and "Dropped: " in each.note]
    assert not lost or (last_resort and declared and series.status is Status.SUGGESTED)
    for n in range(SIZE):
        if series.status is not Status.SUGGESTED:
            assert text.count(f"theirs{n}") == (theirs[n] in ("insert", "first", "second"))
            assert text.count(f"call{n}(") == ("drop" not in (ours[n], theirs[n]))


plain = st.lists(st.sampled_from(["a\n", "\n", "=======\n", "<<<<<<< x\n", "b\r\n", "\x0c\n"]), max_size=4)


@given(st.lists(st.tuples(plain, plain, plain, plain), max_size=3))
def test_hunks_are_read_back_as_git_writes_them(blocks):
    text, expected = "", []
    for settled, *sides in blocks:
        marked = [
            f"{letter * MARKER_SIZE}{label}\n" + "".join(side)
            for letter, label, side in zip("<|=", (" a", " b", ""), sides, strict=True)
        ]
        text += "".join([*settled, *marked, ">" * MARKER_SIZE + " c\n"])
        ours, base, theirs = sides
        expected += [settled, conflict_hunks.ConflictHunk(base, ours, theirs)]
    assert conflict_hunks.parse(text) == [*expected, []]
