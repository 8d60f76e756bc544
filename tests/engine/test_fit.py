"""Picks that apply, and use a name, member or function that is not on the branch as it is on the trunk."""

import pytest

from backportbot.engine.checks import guards
from backportbot.engine.checks.origins import origin_of

GAP = "\n" * 4
MODULE = {"go.mod": "module example.org/m\n"}


def c(top="", body=""):
    return f'#include "u.h"\nint other(int size) {{ return size; }}\nint f({top}) {{\n{GAP}{body}  return 0;\n}}\n'


def python(top="", body="", imports=""):
    return f"{imports}def other(size):\n    return size\ndef f(self{top}):\n{GAP}{body}    return 0\n"


def go(top="", body=""):
    head = 'package a\nimport "example.org/m/u"\nfunc other(size int) { u.Old() }\n'
    return f"{head}func f({top}) int {{\n{GAP}{body}\treturn 0\n}}\n"


def braces(head):
    return lambda top="", body="": head % (top, GAP + body)


java = braces("class A {\n  void other(int size) {}\n  void f(%s) {\n%s  }\n}\n")
rust = braces("fn other(size: u8) {}\nfn f(%s) {\n%s}\n")
script = braces("function other(size) {}\nfunction f(%s) {\n%s}\n")
typed = braces("function other(size: number) {}\nfunction f(%s) {\n%s}\n")
ruby = braces("def other(size)\nend\ndef f(%s)\n%send\n")
REQUIRE = "require_relative 'u'\n"
OLD_GO = {"u/u.go": "package u\nfunc Old() {}\n", "v/v.go": "package v\nfunc New() {}\n"} | MODULE
IMPORT = "from pkg import u\n"

# The files at the fork, what the trunk then brings, the fix, and the kind of warning.
CASES = {
    "C, a parameter": ({"x.c": c()}, {"x.c": c("int size")}, {"x.c": c("int size", "  use(size);\n")}, "scope"),
    "C, another block's": (
        {"x.c": c("").replace("{\n", "{\n  { int size; }\n")},
        {"x.c": c("").replace("{\n", "{\n  int size;\n")},
        {"x.c": c("", "  use(size);\n").replace("{\n", "{\n  int size;\n")},
        "scope",
    ),
    "Python": ({"x.py": python()}, {"x.py": python(", size")}, {"x.py": python(", size", "    use(size)\n")}, "scope"),
    "Go": ({"x.go": go()}, {"x.go": go("size int")}, {"x.go": go("size int", "\tuse(size)\n")}, "scope"),
    "Java": ({"A.java": java()}, {"A.java": java("int size")}, {"A.java": java("int size", "use(size);\n")}, "scope"),
    "Rust": ({"x.rs": rust()}, {"x.rs": rust("size: u8")}, {"x.rs": rust("size: u8", "take(size);\n")}, "scope"),
    "JavaScript": ({"x.js": script()}, {"x.js": script("size")}, {"x.js": script("size", "use(size);\n")}, "scope"),
    "TypeScript": ({"x.ts": typed()}, {"x.ts": typed("size")}, {"x.ts": typed("size", "use(size);\n")}, "scope"),
    "TSX": ({"x.tsx": typed()}, {"x.tsx": typed("size")}, {"x.tsx": typed("size", "<a b={size} />;\n")}, "scope"),
    "Ruby": ({"x.rb": ruby()}, {"x.rb": ruby("size")}, {"x.rb": ruby("size", "  use(size)\n")}, "scope"),
    "Ruby, a method that no file has": (
        {"x.rb": ruby()},
        {"u.rb": "def fresh?\nend\n"},
        {"x.rb": ruby("", "  other(1).fresh?\n")},
        "name",
    ),
    "Ruby, a required file's constant": (
        {"x.rb": REQUIRE + ruby(), "u.rb": "\n", "v.rb": "LIMIT = 1\n"},
        {"u.rb": "LIMIT = 2\n"},
        {"x.rb": REQUIRE + ruby("", "  other(LIMIT)\n")},
        "member",
    ),
    "Ruby, a required file": ({"x.rb": ruby()}, {"u.rb": "\n"}, {"x.rb": REQUIRE + ruby()}, "member"),
    "Ruby, a gem": ({"x.rb": ruby()}, {}, {"x.rb": "require 'json'\n" + ruby("", "  JSON.dump(1)\n")}, None),
    "TypeScript, an imported member": (
        {"x.ts": typed(), "u/index.ts": "\n"},
        {"u/index.ts": "export function fresh() {}\n"},
        {"x.ts": 'import { fresh } from "./u";\n' + typed("", "fresh();\n")},
        "member",
    ),
    "TypeScript, an import that only the trunk has": (
        {"x.ts": typed(), "u.ts": "export function fresh() {}\n"},
        {"x.ts": 'import { fresh } from "./u";\n' + typed()},
        {"x.ts": 'import { fresh } from "./u";\n' + typed("", "fresh();\n")},
        "member",
    ),
    "TypeScript, a module that passes on all of another": (
        {"x.ts": typed(), "u.ts": 'export * from "./v";\n', "v.ts": "export function fresh() {}\n"},
        {"u.ts": 'export { fresh } from "./v";\n'},
        {"x.ts": 'import { fresh } from "./u";\n' + typed("", "fresh();\n")},
        None,
    ),
    "JavaScript, a file": (
        {"x.js": script()},
        {"u.js": "\n"},
        {"x.js": 'import "./u";\n' + script()},
        "member",
    ),
    "Rust, an imported member": (
        {"src/x.rs": rust(), "src/u.rs": "\n"},
        {"src/u.rs": "pub fn fresh() {}\n"},
        {"src/x.rs": "use crate::u::fresh;\n" + rust()},
        "member",
    ),
    "Java, an imported class": (
        {"src/b/A.java": java()},
        {"src/a/U.java": "class U {}\n"},
        {"src/b/A.java": "import a.U;\n" + java()},
        "member",
    ),
    "TypeScript, a global of the runtime": ({"x.ts": typed()}, {}, {"x.ts": typed("", "Promise.all([]);\n")}, None),
    "a name that is missing and out of scope is one warning": (
        {"x.c": c()},
        {"x.c": c("int width")},
        {"x.c": c("int width", "  use(width);\n")},
        "name",
    ),
    "a parameter does not supply a member of its name": (
        {"x.py": python()},
        {"u.py": "class Box:\n    width = 1\n"},
        {"x.py": python() + "def g(box, width):\n    box.width = width\n"},
        "name",
    ),
    "a global serves": (
        {"x.c": c(), "u.h": "extern int size;\n"},
        {"x.c": c("int size")},
        {"x.c": c("int size", "  use(size);\n")},
        None,
    ),
    "the fix's own local": ({"x.c": c()}, {}, {"x.c": c("", "  int size = 1;\n  use(size);\n")}, None),
    "another package's member": (
        OLD_GO | {"x.go": go()},
        {"u/new.go": "package u\nfunc New() {}\n"},
        {"x.go": go("", "\tu.New()\n")},
        "member",
    ),
    "its own package's member": (
        OLD_GO | {"x.go": go()},
        {"new.go": "package a\nfunc New() {}\n"},
        {"x.go": go("", "\tNew()\n")},
        "member",
    ),
    "a member in another file of the package": (
        OLD_GO | {"x.go": go()},
        {"u/u.go": None, "u/w.go": OLD_GO["u/u.go"]},
        {"x.go": go("", "\tu.Old()\n")},
        None,
    ),
    "a module's member": (
        {"x.py": python(imports=IMPORT), "pkg/u.py": "", "v.py": "def new(): pass\n"},
        {"pkg/u.py": "def new(): pass\n"},
        {"x.py": python("", "    u.new()\n", IMPORT)},
        "member",
    ),
    "an imported member": (
        {"pkg/x.py": python(), "pkg/u.py": "", "v.py": "def new(): pass\n"},
        {"pkg/u.py": "def new(): pass\n"},
        {"pkg/x.py": python("", "    new()\n", "from .u import new\n")},
        "member",
    ),
    "a listed source": ({"CMakeLists.txt": "\n"}, {"n.c": "\n"}, {"CMakeLists.txt": "add_library(n n.c)\n"}, "member"),
    "a script": ({"ci/a.yml": "\n"}, {"bin/n.sh": "\n"}, {"ci/a.yml": "run: ./bin/n.sh\n"}, "member"),
    "a header": ({"x.c": c()}, {"n.h": "\n"}, {"x.c": '#include "n.h"\n' + c()}, "member"),
    "more arguments": (
        {"x.c": c(), "u.h": "void stop(void);\n"},
        {"u.h": "void stop(int now);\n"},
        {"x.c": c("", "  stop(1);\n")},
        "parameters",
    ),
    "swapped arguments": (
        {"x.c": c(), "u.h": "void copy(int from, int to);\n"},
        {"u.h": "void copy(int to, int from);\n"},
        {"x.c": c("", "  copy(1, 2);\n")},
        "parameters",
    ),
    "fewer arguments": (
        OLD_GO | {"x.go": go(), "u/n.go": "package u\nfunc Stop(a, b int) {}\n"},
        {"u/n.go": "package u\nfunc Stop(a int) {}\n"},
        {"x.go": go("", "\tu.Stop(1)\n")},
        "parameters",
    ),
    "a keyword": (
        {
            "x.py": python(imports=IMPORT),
            "pkg/u.py": "class K:\n    def __init__(self, a): pass\n",
            "v.py": "now = 1\n",
        },
        {"pkg/u.py": "class K:\n    def __init__(self, a, *, now=0): pass\n"},
        {"x.py": python("", "    u.K(1, now=1)\n", IMPORT)},
        "parameters",
    ),
    "a parameter that the call does without": (
        {"x.py": python(imports=IMPORT), "pkg/u.py": "def stop(a): pass\n"},
        {"pkg/u.py": "def stop(a, now=0): pass\n"},
        {"x.py": python("", "    u.stop(1)\n", IMPORT)},
        None,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_clean_pick_that_does_not_fit_is_warned_of_with_the_commit_that_it_needs(histories, case):
    start, brought, fixed, kind = CASES[case]
    fork = histories.commit(None, start)
    origin = histories.commit(fork, brought)
    later = {path: f"{text}\n" for path, text in brought.items() if text and path not in fixed}
    fix = histories.chain(origin, later, fixed)
    series = histories.pick(fork, fork, fix)
    doubts = guards.name_warnings(histories.repository, series.steps[0])
    assert (series.status, [doubt.kind for doubt in doubts]) == ("clean", [kind] if kind else [])
    for doubt in doubts:
        assert origin_of(histories.repository, doubt.need, doubt.path, fix, fork).id == origin.id
