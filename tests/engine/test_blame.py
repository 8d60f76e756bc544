"""Which commit wrote a line, and which lines a conflict is about."""

import pytest

from backportbot.engine.causes.blame import Blame, TracedLine
from backportbot.engine.causes.disputes import dispute_in
from backportbot.engine.diff.conflict_hunks import ConflictHunk
from backportbot.engine.diff.patches import line_key
from backportbot.engine.moves.detector import Moves

LINE = "total = add_up(prices, discount)\n"
OTHER = "start = open_the_ledger()\n"
RENAMED = LINE.replace("total", "amount")
REWORDED = RENAMED.replace(")", ", 0)")


def origin(histories, changes, path, number, **fix):
    """Which of the changes wrote a line of the last state (None: it is older), and which reworded it."""
    commits = [histories.commit(None, {"a.py": OTHER, "b.py": "b = 1\n"})]
    for files in (*changes, {"fix": "x\n"}):
        commits.append(histories.commit(commits[-1], files))
    repository, last = histories.repository, commits[-1]
    entry = repository.before(last).get(path)
    line = TracedLine(last.id, path, entry.id, number, repository.objects.blobs.text(entry).split("\n")[number], **fix)
    found = Blame(Moves(repository), [last.id], [commits[0].id]).origins([line])[line]
    assert found.is_sure
    ids = [commit.id for commit in commits[1:]]
    return found.commit and ids.index(found.commit.id), [ids.index(commit.id) for commit in found.reworded_by]


@pytest.mark.parametrize(
    ("later", "path", "number", "writer"),
    [
        pytest.param([], "a.py", 1, 0, id="written"),
        pytest.param([], "a.py", 0, None, id="older than the range"),
        pytest.param([{"a.py": "x = 1\n" + OTHER + LINE}], "a.py", 2, 0, id="pushed down"),
        pytest.param([{"a.py": OTHER + "    " + LINE}], "a.py", 1, 0, id="indented"),
        pytest.param([{"a.py": OTHER + LINE.replace(", ", ",\n  ")}], "a.py", 2, 0, id="split"),
        pytest.param([{"a.py": None, "z.py": OTHER + LINE}], "z.py", 1, 0, id="renamed"),
        pytest.param([{"a.py": OTHER, "b.py": "b = 1\n" + LINE}], "b.py", 1, 0, id="moved"),
        pytest.param([{"b.py": "b = 1\n" + LINE}], "b.py", 1, 1, id="copied"),
        pytest.param([{"a.py": OTHER + "raise Unsupported\n"}], "a.py", 1, 1, id="replaced"),
        pytest.param([{"a.py": OTHER}, {"a.py": OTHER + LINE}], "a.py", 1, 2, id="written again"),
    ],
)
def test_the_writer_of_a_line(histories, later, path, number, writer):
    assert origin(histories, [{"a.py": OTHER + LINE}, *later], path, number) == (writer, [])


@pytest.mark.parametrize(
    ("fix", "expected"),
    [
        pytest.param({"dropped": frozenset({"discount"})}, (0, [1]), id="the fault was there before"),
        pytest.param({"dropped": frozenset({"amount"})}, (1, []), id="the fix drops the new word"),
        pytest.param({"gained": frozenset({"total"})}, (1, []), id="the fix restores the old word"),
    ],
)
def test_rewording_a_line_is_writing_it_only_if_the_fix_takes_that_back(histories, fix, expected):
    assert origin(histories, [{"a.py": OTHER + LINE}, {"a.py": OTHER + REWORDED}], "a.py", 1, **fix) == expected


def test_a_commit_that_only_renames_does_not_clear_the_writer(histories):
    """The fault may have stood under the old name, so both commits stay suspects."""
    changes = [{"a.py": OTHER + LINE}, {"a.py": OTHER + RENAMED}]
    assert origin(histories, changes, "a.py", 1, dropped=frozenset({"amount"})) == (0, [1])


@pytest.mark.parametrize(
    ("base", "ours", "telling", "punctuation", "size"),
    [
        (["a", "same"], ["b", "same"], {line_key("a"), ~line_key("b")}, set(), 2),
        (["}", ""], [], set(), {line_key("}")}, 1),
        (["a", "b"], ["b", "  a"], set(), set(), 1),
    ],
)
def test_a_dispute_leads_from_the_branch_to_the_base(base, ours, telling, punctuation, size):
    assert dispute_in([["settled"], ConflictHunk(base, ours, ["fixed"]), []]) == (telling, punctuation, size)
