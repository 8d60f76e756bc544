"""A follow-up holds a release unless its diff shows that the program does the same."""

import pytest

from backportbot.engine.source.prose import differ_only_in_prose

TOOL = 'def run(parser):\n    parser.add_argument("-n", help="{}")\n    return {}\n'


@pytest.mark.parametrize(
    ("title", "files", "holds"),
    [
        ("Fix a crash", {"tests/test_tool.py": "x = 1\n", "docs/tool.md": "Text\n"}, False),
        ("Mend it", {"tool.py": TOOL.format("how many rows", 1)}, False),
        ("Fix a typo in the help", {"tool.py": TOOL.format("how many rows", 2)}, True),
        ("TST: mend a test", {"tests/test_tool.py": "x = 1\n", "tool.py": TOOL.format("how mny rows", 2)}, True),
        ("Mend it", {"web/test/client.py": "retries = 2\n"}, True),
        ("Mend it", {"lib/test_runner/harness.js": "run(2);\n"}, True),
        ("Mend it", {".github/workflows/ci.yml": "on: push\n", "appveyor.yml": "build: off\n"}, False),
        ("Mend it", {"app/ci/runner.py": "jobs = 2\n"}, True),
        ("Mend it", {"app/docs/views.py": "page = 2\n"}, True),
        ("Mend it", {"net/pool_test.go": "func TestPool() {}\n", "net/README.md": "Text\n", "NEWS": "Text\n"}, False),
    ],
)
def test_the_diff_decides_and_not_the_title(world, title, files, holds):
    first = world.merged("Add the tool", {"tool.py": TOOL.format("how mny rows", 1)})
    picked = f"Add the tool\n\n(cherry picked from commit {first.merge_commit})"
    world.commit("rel", picked, {"tool.py": TOOL.format("how mny rows", 1)})
    world.merged(f"{title}, a follow-up to #{first.number}", files)
    ran = world.run("status", "rel")
    assert (ran.code, [row["kind"] for row in ran.rows]) == ((1, ["follow-up"]) if holds else (0, []))
    assert holds or any(warning.startswith("#2 mends only") for warning in ran.json["warnings"])


def test_a_revert_that_only_sets_up_ci_holds_nothing(empty):
    world = empty.start({".github/workflows/ci.yml": "on: pull_request\n"}, branches=())
    step = world.commit("main", "Work around the runner", {".github/workflows/ci.yml": "on: pull_request\nenv: {}\n"})
    world.cut("rel")
    world.revert("main", step, {".github/workflows/ci.yml": "on: pull_request\n"})
    ran = world.run("status", "rel")
    assert (ran.rows, len([each for each in ran.json["warnings"] if "mends only" in each])) == ([], 1)


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "is_prose"),
    [
        ("a.py", 'def f():\n    """Old."""\n    return 1\n', "Old.", "New,\n    and longer.", True),
        ("a.py", "x = 1\ny = 2\n", "y", "\n# Why.\ny", True),
        ("a.py", "if a:\n    b()\n    c()\n", "    c", "c", False),
        ("a.py", 'f(help="%(default)s of them")\n', "default", "defualt", False),
        ("a.py", 'def help():\n    query = "select a"\n', "a\"", "b\"", False),
        ("a.py", 'def disk_usage():\n    run("df -h here")\n', "here", "there", False),
        ("a.py", 'usage = run("df -h here")\n', "here", "there", False),
        ("a.py", 'usage = reply["total tokens"]\n', "total", "all", False),
        ("a.py", 'usage["total tokens"] = 1\n', "total", "all", False),
        ("a.py", 'verbs = {"help me": 1}\n', "me", "us", False),
        ("a.py", 'def usage(a):\n    return a == "read only"\n', "only", "write", False),
        ("a.py", '"""Usage: a [-n]"""\ndocopt(__doc__)\n', "-n", "-m", False),
        ("a.py", 'f(help=_("how mny rows") + "of them")\n', "mny", "many", True),
        ("a.js", 'if (usage === "read only") stop();\n', "only", "write", False),
        ("a.js", "help = `at most ${f({a: 1}) + 2} rows`;\n", "2", "3", False),
        ("a.go", 'package a\nfunc usage() { fmt.Println("how mny") }\n', "mny", "many", True),
        ("a.py", "# cython: boundscheck=False\n", "False", "True", False),
        ("a.c", 'void usage(void) { puts("one line\\n" "two lines\\n"); }\n', '"two', '"new line\\n" "two', True),
        ("a.c", 'void usage(void) { printf("one %s line", a); }\n', "%s", "%d", False),
        ("a.c", 'void run(void) { send("GET a b"); }\n', "a b", "a c", False),
        ("a.go", "//go:build linux\npackage a\n", "linux", "unix", False),
        ("a.go", 'package a\n// int n = 1;\nimport "C"\n', "1", "2", False),
        ("a.unknown", "# One\n", "One", "Two", False),
    ],
)  # fmt: skip
def test_what_only_people_read(path, text, old, new, is_prose):
    assert differ_only_in_prose(path, text, text.replace(old, new)) is is_prose
