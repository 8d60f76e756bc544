"""What is made of one edit, given a file before it, after it, and as the branch has it."""

import pytest

from backportbot.engine.presence.compared_file import ComparedFile
from backportbot.engine.presence.inspector import JudgedEdit
from backportbot.engine.presence.judging import EditState, judge, judge_spacing
from backportbot.engine.presence.places import PlaceFinder
from backportbot.engine.presence.proof import Proof
from backportbot.engine.presence.renamed_names import in_trunk_names
from backportbot.engine.source.languages.plain import Outline
from backportbot.model import FileChange

MADE, ADAPTED, SIMILAR, LACKING, REWRITTEN, NOWHERE = EditState


def function(middle, name="send"):
    lines = ["lock(b)", "prepare(b)", *filter(None, middle.split("|")), "transfer(b)", "unlock(b)"]
    return f"def {name}(b):\n" + "".join(f"    {line}\n" for line in lines)


def places(old, new, branch):
    return list(PlaceFinder(ComparedFile(old), ComparedFile(new)).edited(ComparedFile(branch)))


def states(old, new, branch):
    return list(map(judge, places(old, new, branch)))


@pytest.mark.parametrize(
    ("old", "new", "branch", "state"),
    [
        pytest.param("", "check(b)", "check(b)", MADE, id="addition"),
        pytest.param("", "check(b)", "check( b )  # why", MADE, id="spacing and comments aside"),
        pytest.param("", "check(b)", "log(b)|check(b)", MADE, id="among the branch's own lines"),
        pytest.param("", "check(b)", "", LACKING, id="no addition"),
        pytest.param("", "check(b)|clamp(b)", "check(b)", LACKING, id="half of an addition"),
        pytest.param("if y:|stop(b)", "if x:|stop(b)|if y:|stop(b)", "if x:|stop(b)", MADE, id="without a like check"),
        pytest.param("if y:|stop(b)", "if y:|stop(b)|if x:|stop(b)", "if x:|stop(b)", MADE, id="nor one above"),
        pytest.param("if y:|stop(b)", "if x:|stop(b)|if y:|stop(b)", "if x:|if y:|stop(b)", LACKING, id="half of it"),
        pytest.param("", "check(size)", "log(x)", REWRITTEN, id="something else"),
        pytest.param("grant(b, ROOT)", "", "", MADE, id="removal"),
        pytest.param("grant(b, ROOT)", "", "log(x)|grant(b, ROOT)", LACKING, id="no removal"),
        pytest.param("grant(b, ROOT)", "", "grant(buf, ROOT)", LACKING, id="the removed line, renamed"),
        pytest.param("grant(b, ROOT)", "", "count += 1", MADE, id="a removal, and an unrelated line"),
        pytest.param("ok = n > MAX", "ok = n >= MAX", "ok = n >= MAX", MADE, id="replacement"),
        pytest.param("ok = n > MAX", "ok = n >= MAX", "ok = size >= MAX", ADAPTED, id="with other names"),
        pytest.param("ok = n > MAX", "ok = n >= MAX", "ok = size > MAX", LACKING, id="the fault with other names"),
        pytest.param("ok = n > MAX", "ok = n >= MAX", "ok = n >= MAX|ok = n > MAX", LACKING, id="old and new"),
        pytest.param("ok = n > MAX", "ok = n >= MAX", "", NOWHERE, id="neither"),
        pytest.param("f(a, 0, b, 0)", "f(a, 1, b, 0)", "f(a, 0, b, 1)", REWRITTEN, id="the words in other spots"),
        pytest.param("", "check(size, LIMIT)", "verify(size, LIMIT)", SIMILAR, id="most of the words"),
        pytest.param("", "if not ok(b):|stop(b)", "if ok(b):|stop(b)", REWRITTEN, id="a check without its negation"),
        pytest.param("", "if (ok(b))|stop(b)", "if (!ok(b))|stop(b)", REWRITTEN, id="a check that is negated"),
        pytest.param("", "if n >= MAX:|stop(b)", "if n < MAX:|stop(b)", REWRITTEN, id="another comparison"),
        pytest.param("free(b)|use(b)", "use(b)|free(b)", "use(b)|free(b)", MADE, id="new order"),
        pytest.param("free(b)|use(b)", "use(b)|free(b)", "free(b)|use(b)", LACKING, id="old order"),
    ],
)
def test_what_stands_at_the_place(old, new, branch, state):
    assert set(states(*map(function, (old, new, branch)))) == {state}


@pytest.mark.parametrize(
    ("branch", "state"),
    [
        pytest.param(function("", "read") + function("check(b)"), MADE, id="in another order"),
        pytest.param(function("") + function("check(b)", "read"), LACKING, id="made in the twin"),
        pytest.param(function("check(b)", "read"), NOWHERE, id="only the twin"),
        pytest.param(function("check(b)", "send_all") + function("", "read"), MADE, id="under a like name"),
        pytest.param(function("", "emit") + function("", "read"), LACKING, id="unmade under another name"),
    ],
)
def test_the_place_is_in_the_same_function(branch, state):
    twin = function("", "read")
    assert states(function("") + twin, function("check(b)") + twin, branch) == [state]


def test_a_whole_function_counts_wherever_it_is_put():
    old, added = function(""), "def check(b):\n    return b.size\n"
    assert states(old, old + added, added + old) == [MADE]


@pytest.mark.parametrize(("branch", "state"), [("    go()", MADE), ("go()", LACKING), ("  go()", NOWHERE)])
def test_an_edit_to_indentation_alone(branch, state):
    old, new, found = (ComparedFile(function(f"if b:|    wait()|{line}")) for line in ("go()", "    go()", branch))
    assert list(map(judge_spacing, PlaceFinder(old, new).respaced(found))) == [state]


@pytest.mark.parametrize(
    ("branch", "expected"),
    [
        ("open(buf)|read(buf, 1)|close(buf)", "open(data)|read(data, 1)|close(data)"),
        ("open(buf)|other(1)", "open(buf)|other(1)"),
    ],
)
def test_a_name_is_renamed_when_two_lines_agree(branch, expected):
    old, new = "open(data)|read(data, 1)|close(data)", "open(data)|read(data, 2)|close(data)"
    renamed = in_trunk_names(*(ComparedFile(text.replace("|", "\n")) for text in (old, new, branch)))
    assert "|".join(renamed.rows) == expected


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ([MADE, MADE], {"is_exact", "suffices", "agrees"}),
        ([MADE, ADAPTED], {"suffices", "agrees"}),
        ([MADE, NOWHERE], {"suffices", "agrees"}),
        ([MADE, NOWHERE, NOWHERE], {"agrees"}),
        ([MADE, MADE, REWRITTEN], {"agrees"}),
        ([SIMILAR], {"agrees"}),
        ([MADE, MADE, LACKING], set()),
        ([NOWHERE], set()),
        ([], set()),
    ],
)
def test_what_the_edits_prove(found, expected):
    def shown(proof):
        return {name for name in ("is_exact", "suffices", "agrees") if getattr(proof, name)}

    edits = [JudgedEdit(state, FileChange("f", None, None)) for state in found]
    assert shown(Proof(edits, is_its_work=True)) == expected
    assert shown(Proof(edits, is_its_work=False)) == set()


def test_a_long_table_that_is_edited_throughout_is_read_once():
    class Counted(list):
        reads = 0

        def __getitem__(self, index):
            self.reads += 1
            return super().__getitem__(index)

    rows = Counted(["def table():", "    return [", *(f"        row_{n}," for n in range(1_000)), "    ]"])
    outline = Outline(rows)
    assert {(outline.function_at(n), outline.is_in_import(n)) for n in range(1, len(rows))} == {("table", False)}
    assert rows.reads < 20 * len(rows)
