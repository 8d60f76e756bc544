"""The last resorts, merges by structure, and what is done to imports and arguments."""

from textwrap import dedent

import pytest

from backportbot.engine.source.file import is_damaged
from tests.world import lines


def pick(histories, start, own, before, fix, **options):
    """Each is a dict of files."""
    fork = histories.commit(None, start)
    series = histories.pick(fork, histories.commit(fork, own), histories.chain(fork, before, fix), **options)
    return series, {adaptation.rule: adaptation.note for adaptation in series.adaptations}, histories.files(series.end)


OTHER = {"b": lines("b")}
OTHER_FIXED = {"b": lines("b", l1="fixed")}
LAST_RESORTS = {
    "overridden": ({"a": "size = 1\n"}, {"a": "size = 2\n"}, {}, {"a": "size = 3\n"}, "size = 3\n", "size = 2"),
    "file-absent": ({}, {}, {"a": "one()\n"}, {"a": "one()\ntwo()\n"}, None, "two()"),
    "deleted": ({"a": "one()\n"}, {"a": "one()\nown()\n"}, {}, {"a": None}, None, "own()"),
}


@pytest.mark.parametrize("rule", LAST_RESORTS)
def test_a_last_resort_is_suggested_and_says_what_it_drops(histories, rule):
    start, own, before, fix, expected, dropped = LAST_RESORTS[rule]
    history = (start | OTHER, own, before, fix | OTHER_FIXED)
    series, notes, files = pick(histories, *history)
    assert (series.status, files.get("a"), files["b"]) == ("suggested", expected, OTHER_FIXED["b"])
    assert notes[rule].endswith(f"Dropped: {dropped}")
    for settings in ("last_resort = false", 'manual = ["a"]'):
        assert pick(histories, *history, settings=settings)[0].status == "conflict"


def test_lines_that_the_branch_wrote_anew_are_never_overridden(histories):
    series, *_ = pick(histories, {"a": "size = 1\n"} | OTHER, {"a": "other()\n"}, {}, {"a": "size = 3\n"} | OTHER_FIXED)
    assert series.status == "conflict"


def test_text_that_is_marked_as_binary_is_merged(histories):
    start = {".gitattributes": "a binary\n", "a": lines("a")}
    series, notes, files = pick(histories, start, {"a": lines("a", l1="own")}, {}, {"a": lines("a", l9="fixed")})
    assert (series.status, list(notes), files["a"]) == ("suggested", ["as-text"], lines("a", l1="own", l9="fixed"))


# The file at the fork, on the branch and after the fix; then what must come out.
STRUCTURES = {
    "x.py arguments": ("f(a)\n", "f(a, own=1)\n", "f(a, fix=2)\n", "f(a, own=1, fix=2)\n"),
    "x.py the branch's wrapping": (
        "def f(a, b):\n    pass\n",
        "def f(\n    a,\n    b,\n    own,\n):\n    pass\n",
        "def f(a, fix, b):\n    pass\n",
        "def f(\n    a,\n    fix,\n    b,\n    own,\n):\n    pass\n",
    ),
    "x.py a sorted import": (
        "from m import a, z\n",
        "from m import a, p, z\n",
        "from m import a, f, z\n",
        "from m import a, f, p, z\n",
    ),
    "x.py the branch's order": (
        "def a():\n    one()\n\n\ndef b():\n    two()\n    more()\n",
        "def b():\n    two()\n    more()\n\n\ndef a():\n    one()\n",
        "def a():\n    fixed()\n\n\ndef b():\n    two()\n    more()\n",
        "def b():\n    two()\n    more()\n\n\ndef a():\n    fixed()\n",
    ),
    "x.c a table": (
        "int t[] = {1, 2};\n",
        "int t[] = {1, 2, 7};\n",
        "int t[] = {1, 2, 9};\n",
        "int t[] = {1, 2, 7, 9};\n",
    ),
    "x.go": (
        "package a\n\nvar t = T{A: 1}\n",
        "package a\n\nvar t = T{A: 1, B: 2}\n",
        "package a\n\nvar t = T{A: 1, C: 3}\n",
        "package a\n\nvar t = T{A: 1, B: 2, C: 3}\n",
    ),
    "x.json": ('{"a": 1}\n', '{"a": 1, "b": "é"}\n', '{"a": 1, "c": 3}\n', '{"a": 1, "b": "é", "c": 3}\n'),
    "CMakeLists.txt": (
        "add_library(x a.c)\r\n",
        "add_library(x a.c own.c)\r\n",
        "add_library(x a.c fix.c)\r\n",
        "add_library(x a.c own.c fix.c)\r\n",
    ),
    "Makefile": (
        "SRC = m.c \\\n  a.c\nall: x\n",
        "SRC = m.c \\\n  a.c \\\n  own.c\nall: x y\n",
        "SRC = m.c \\\n  a.c \\\n  fix.c\nall: x z\n",
        "SRC = m.c \\\n  a.c \\\n  own.c \\\n  fix.c\nall: x y z\n",
    ),
    "x.sh": ("install gcc\n", "install gcc own\n", "install gcc fix\n", "install gcc own fix\n"),
}


@pytest.mark.parametrize("case", STRUCTURES)
def test_structure_merges_what_lines_cannot(histories, case):
    path = case.split()[0]
    start, own, fix, expected = ({path: text} for text in STRUCTURES[case])
    series, notes, files = pick(histories, start, own, {}, fix)
    assert (series.status, list(notes), files) == ("suggested", ["structure"], expected)


@pytest.mark.parametrize(
    ("path", "start", "own", "fix"),
    [("x.py", "f(a)\n", "f(a, k=1)\n", "f(a, k=2)\n"), ("x.json", '{"a": 1}\n', '{"a": 2}\n', '{"a": 3}\n')],
)
def test_structure_does_not_choose_between_two_values(histories, path, start, own, fix):
    series, *_ = pick(histories, {path: start}, {path: own}, {}, {path: fix}, settings="last_resort = false")
    assert series.status == "conflict"


@pytest.mark.parametrize(
    ("path", "whole", "broken"),
    [
        ("CMakeLists.txt", "if(A)\n  run(b)\nendif()\n", "if(A)\n  run(b)\n"),
        ("x.sh", "if a; then\n  run b\nfi\n", "if a; then\n  run b\n"),
        ("Makefile", "ifdef A\nB = 1\nendif\n", "ifdef A\nB = 1\n"),
    ],
)
def test_a_build_file_that_no_longer_parses_is_noticed(path, whole, broken):
    assert [is_damaged(path, whole, whole, whole, text) for text in (whole, broken)] == [False, True]


def test_a_definition_that_is_already_there_is_not_added_again(histories):
    own = "def a():\n    pass\n\n\ndef helper():\n    one()\n    two()\n"
    fix = {"x.py": "def a():\n    pass\n\n\ndef helper():\n    one()\n"} | OTHER_FIXED
    series, notes, files = pick(histories, {"x.py": "def a():\n    pass\n"} | OTHER, {"x.py": own}, {}, fix)
    assert (series.status, list(notes), files["x.py"]) == ("suggested", ["already-there"], own)


def test_moved_code_is_indented_as_its_new_place_is(histories):
    body = "total = width * height * SCALE_FACTOR\nreturn round(total, SIGNIFICANT_DIGITS)\n"
    kept = lines("# kept")

    def function(text, depth):
        return "".join(f"{'    ' * depth}{line}\n" for line in text.splitlines())

    fixed = body.replace("return", "if not total:\n    raise Empty\nreturn")
    start = {"small.py": "pass\n", "big.py": f"{kept}class A:\n    def area(self):\n{function(body, 2)}"}
    before = {"big.py": kept, "small.py": f"def area():\n{function(body, 1)}"}
    _, notes, files = pick(histories, start, {}, before, {"small.py": f"def area():\n{function(fixed, 1)}"})
    assert (list(notes), files["big.py"]) == (["moved"], f"{kept}class A:\n    def area(self):\n{function(fixed, 2)}")


PAD = "\n" * 4
CLASHING = ({"a": lines("a")}, {"a": lines("a", l2="own")}, {"a": lines("a", l3="fixed")})
# The imports at the fork and on the trunk, the fix's new line, and the imports that must come out.
IMPORTS = {
    "x.py a line": (
        "import a\nimport z\n",
        "import a\nimport m\nimport z\n",
        "m.f()\n",
        "import a\nimport m\nimport z\n",
    ),
    "x.py wrapped": (
        "from t import (\n    A,\n    Z,\n)\n",
        "from t import A, M, Unused, Z\n",
        "M()\n",
        "from t import (\n    A,\n    M,\n    Z,\n)\n",
    ),
    "x.py none yet": ('"""Doc."""\n', '"""Doc."""\nimport m\n', "m.f()\n", '"""Doc."""\nimport m\n'),
    "x.go": (
        'package a\n\nimport "errors"\n',
        'package a\n\nimport (\n\t"errors"\n\t"fmt"\n)\n',
        "var b = fmt.Sprint()\n",
        'package a\n\nimport (\n\t"errors"\n\t"fmt"\n)\n',
    ),
    "x.c": (
        "#include <a.h>\n",
        '#include <a.h>\n#include "u.h"\n',
        "int b = helper();\n",
        '#include <a.h>\n#include "u.h"\n',
    ),
}


@pytest.mark.parametrize("case", IMPORTS)
def test_the_import_that_new_lines_need_comes_along_in_the_branchs_style(histories, case):
    path, (start, before, use, expected) = case.split()[0], IMPORTS[case]
    files = {path: start + PAD, "u.h": "int helper(void);\n"}
    history = (files | CLASHING[0], CLASHING[1], {path: before + PAD}, {path: before + PAD + use} | CLASHING[2])
    series, notes, files = pick(histories, *history)
    assert ("imports" in notes, files[path]) == (True, expected + PAD + use)
    assert not [doubt.text for doubt in series.doubts if doubt.is_fault]


def test_an_import_whose_use_is_left_out_does_not_come_along(histories):
    start = f"import a\n{PAD}def old():\n    a.one()\n"
    feature = f"{PAD}def feature():\n    compute(1)\n"
    fix = start.replace("import a", "import a\nimport b").replace("one", "two") + feature.replace("1", "b.N")
    _, notes, files = pick(histories, {"x.py": start}, {}, {"x.py": start + feature}, {"x.py": fix})
    assert (files["x.py"], "b is dropped" in notes["imports"]) == (start.replace("one", "two"), True)


def test_an_argument_that_the_branchs_function_lacks_is_doubted(histories):
    user = dedent("""\
        #include "u.h"
        void f() {
        %s}
    """)
    start = {"u.h": "void notify(db *d, key *k);\n", "x.c": user % ""} | CLASHING[0]
    before = {"u.h": "void notify(client *c, db *d, key *k);\n"}
    series, _, _ = pick(histories, start, CLASHING[1], before, {"x.c": user % "  notify(me, db, key);\n"} | CLASHING[2])
    assert (series.status, [doubt.kind for doubt in series.doubts]) == ("suggested", ["parameters"])


def test_a_rewrite_leaves_no_scrap_of_the_older_version(histories):
    start = "total += count(items).as_number()\nsize += product(shape)\n"
    before = "size += items.size\nparts.append(count(items))\ntotal += add(parts).as_number()\n"
    fix = "total += tally(items)\nsize += length(items)\n"
    series, notes, files = pick(histories, {"a": start}, {}, {"a": before}, {"a": fix})
    assert (series.status, list(notes), files["a"]) == ("suggested", ["superseded"], fix)


def block(name):
    return f"test {name} {{\n    run {name}\n    ping\n}}\n"


def test_a_new_block_comes_whole_though_it_ends_as_its_absent_neighbour_does(histories):
    start = block("first")
    before = start + "\ntest other {\n    ping\n}\n" + block("last")
    fix = before.replace(block("last"), block("new") + block("last"))
    _, _, files = pick(histories, {"a": start + block("last")}, {}, {"a": before}, {"a": fix})
    assert files["a"].split() == (start + block("new") + block("last")).split()


def test_lines_are_not_placed_with_confidence_where_they_would_never_run(histories):
    start, before, fix = (f"for (;;) {{\n  {body}\n}}\n" for body in ("return 0;", "busy++;", "busy++;\n  break;"))
    assert pick(histories, {"a": start}, {}, {"a": before}, {"a": fix})[0].status == "suggested"


@pytest.mark.parametrize(("path", "status"), [("x.py", "resolved"), ("x.cfg", "suggested")])
def test_many_new_lines_need_no_look_where_only_their_place_was_open_and_names_are_checked(histories, path, status):
    start, before = "first = 1\n", "first = 1\nfeature = 2\n"
    fix = before + "".join(f"added_{n} = 0\n" for n in range(9))
    assert pick(histories, {path: start}, {}, {path: before}, {path: fix})[0].status == status


def exports(*items):
    return "from m import (\n" + "".join(f"    {item},\n" for item in items) + ")\n"


@pytest.mark.parametrize(
    ("start", "before", "fix", "expected"),
    [
        (exports("A as A", "Z as Z"), exports("A", "Z"), exports("A", "M", "Z"), exports("A as A", "M as M", "Z as Z")),
        (
            "import a\nfrom m import Z\nZ()\n",
            "import a\n",
            "import a\nfrom m import M\n",
            "import a\nfrom m import M, Z\nZ()\n",
        ),
    ],
)
def test_a_new_import_is_written_as_the_branchs_are(histories, start, before, fix, expected):
    _, notes, files = pick(histories, {"x.py": start}, {}, {"x.py": before}, {"x.py": fix})
    assert (files["x.py"], "import-style" in notes) == (expected, True)


def test_no_import_is_added_beside_one_that_may_give_any_name(histories):
    start, before = f"from m import *\n{PAD}", f"from m import *\nfrom m import f\n{PAD}"
    history = ({"x.py": start} | CLASHING[0], CLASHING[1], {"x.py": before}, {"x.py": before + "f()\n"} | CLASHING[2])
    assert pick(histories, *history)[2]["x.py"] == start + "f()\n"


def test_the_branchs_spelling_never_undoes_the_fix(histories):
    def code(others, own, neighbour="near"):
        return "".join(f"{others} count_{n} = 0;\n" for n in range(3)) + f"{PAD}{neighbour}();\n{own} size = 0;\n"

    history = ({"a": code("int", "int")}, {"a": code("int", "int", "own")}, {"a": code("wide", "int")})
    assert pick(histories, *history, {"a": code("wide", "wide")})[2]["a"] == code("int", "wide", "own")
