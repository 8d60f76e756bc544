"""Automatic resolution, its guards, prerequisites, and the project's own commands."""

import json
import sys

import pytest

from tests import events
from tests.world import FILES, lines

BODY = """\
def area(width, height):
    check_positive(width, height)
    total = width * height * SCALE_FACTOR
    return round(total, DIGITS)
"""
KEPT = "".join(f"KEPT_{n} = {n}\n" for n in range(9))

# The file's name, its text at the fork, on the branch, before the fix and after it; then what must come out.
CASES = {
    "adjacent": ("x.c", "a();\nb();\n", "a(1);\nb();\n", None, "a();\nb(2);\n", "resolved", "a(1);\nb(2);\n"),
    "adjacent, CRLF, no last newline": (
        "x.c",
        "a();\r\nb();",
        "a(1);\r\nb();",
        None,
        "a();\r\nb(2);",
        "resolved",
        "a(1);\r\nb(2);",
    ),
    "tokens": (
        "x.c",
        "f(one, 0, two);\n",
        "f(uno, 0, two);\n",
        None,
        "f(one, 0, 2);\n",
        "suggested",
        "f(uno, 0, 2);\n",
    ),
    "sorted": (
        "x.py",
        "import a\n",
        "import a\nimport z\n",
        None,
        "import a\nimport m\n",
        "resolved",
        "import a\nimport m\nimport z\n",
    ),
    "changelog": (
        "NEWS",
        "News\n- old\n",
        "News\n- own\n- old\n",
        None,
        "News\n- fix\n- old\n",
        "resolved",
        "News\n- own\n- fix\n- old\n",
    ),
    "anchored": (
        "x.c",
        "a();\n",
        None,
        "a();\nfeature();\n",
        "a();\nfix();\nfeature();\n",
        "resolved",
        "a();\nfix();\n",
    ),
    "both-added": (
        "x.py",
        "def f():\n    a()\n",
        "def f():\n    a()\nown()\n",
        None,
        "def f():\n    a()\n    fix()\n",
        "suggested",
        "def f():\n    a()\n    fix()\nown()\n",
    ),
    "superseded": ("x.cfg", "limit = 1\n", None, "limit = 2\n", "limit = 3\n", "suggested", "limit = 3\n"),
    "reworded": (
        "x.c",
        "old_log(a);\n",
        None,
        "new_log(a);\n",
        "new_log(a);\nnew_log(b);\n",
        "suggested",
        "old_log(a);\nold_log(b);\n",
    ),
}


def set_up(world, path, fork, branch, before, after):
    world.start({path: fork})
    for name, text in (("rel", branch), ("main", before)):
        if text:
            world.commit(name, "Drift", {path: text})
    return world.merged("Fix", {path: after})


@pytest.mark.parametrize("rule", CASES)
def test_each_rule(empty, rule):
    *texts, status, expected = CASES[rule]
    row = empty.pick(set_up(empty, *texts)).row
    assert row["status"] == status
    assert empty.repo.git("rev-parse", f"{row['commit']}:{texts[0]}") == empty.repo.git(
        "hash-object", "--stdin", stdin=expected
    )
    (made,) = empty.backports()
    assert f"`{rule.partition(',')[0]}`" in made.body and "How this diff differs" in made.body
    assert (made.draft, "backport-adapted" in made.labels) == (status == "suggested", True)


@pytest.mark.parametrize(
    ("texts", "doubt"),
    [
        (("x.py", "if a:\n    b()\n    c()\n", "if a:\n    c()\n", None, "if a:\n    b()\n"), "no longer parses"),
        (
            ("x.py", "a = 1\nb = 2\n", "a = 5\nb = 2\n", "os = 0\na = 1\nb = 2\n", "os = 0\na = 1\nb = os.X\n"),
            "uses os, which the branch lacks",
        ),
        (("x.py", "def os(): pass\na = 1\n", "def os(): pass\na = os()\n", None, "a = 1\n"), "uses os, whose import"),
        (
            (
                "x.c",
                "a();\nb();\n",
                "release_the_lock(now);\na(1);\nb();\n",
                None,
                "a();\nb();\nrelease_the_lock(now);\nc();\n".replace("b()", "b(2)"),
            ),
            "repeats a line",
        ),
    ],
)
def test_a_guard_turns_resolved_into_suggested(empty, texts, doubt):
    ran = empty.pick(set_up(empty, *texts), "--local")
    assert (ran.code, ran.row["status"]) == (1, "suggested")
    assert doubt in " ".join(ran.row["warnings"])


def test_a_clean_pick_that_uses_a_name_the_branch_lacks_gets_a_warning_and_no_auto_merge(empty):
    world = empty.start({"main.c": "int main() {\n  return 0;\n}\n"})
    world.configure("[pull_request]\nauto_merge = true")
    origin = world.commit("main", "Add a helper", {"util.h": "int helper(void);\n"})
    row = world.pick(
        world.merged("Fix", {"main.c": "int main() {\n  puts(0); /* absent */\n  return helper();\n}\n"})
    ).row
    warning = f"main.c uses helper, which the branch lacks. It came with {origin[:10]}."
    assert (row["status"], row["warnings"], row["prerequisites"]) == ("clean", [warning], [origin])
    assert world.backports()[0].auto_merge is None


@pytest.mark.parametrize(("module", "is_doubted"), [("typing", False), ("kinds", True)])
def test_a_neighbour_does_not_stand_for_a_standard_module_of_its_name(empty, module, is_doubted):
    user = f"import {module}\n\n\ndef kind():\n    return None\n"
    world = empty.start({f"pkg/{module}.py": "OLD = 1\n", "pkg/user.py": user, "other.py": "Hashable = 0\n"})
    world.commit("main", "Add a name", {f"pkg/{module}.py": "OLD = 1\nHashable = 2\n"})
    fix = world.merged("Fix", {"pkg/user.py": user.replace("None", f"{module}.Hashable")})
    assert (f"branch's {module} lacks" in " ".join(world.pick(fix, "--local").row["warnings"])) == is_doubted


def test_two_changelog_entries_may_end_with_the_same_credit(empty):
    def changes(*entries):
        listed = "".join(f"* {entry}\n  Patch by Somebody Diligent.\n" for entry in entries)
        return f"# Changes\n\n## Unreleased\n\n{listed}\n## 1.0 (2020-01-01)\n\n* The first release.\n"

    fix = set_up(empty, "CHANGES.md", changes(), changes("Mend the cache."), None, changes("Close the socket."))
    row = empty.pick(fix, "--local").row
    assert empty.git("show", f"{row['commit']}:CHANGES.md").count("Patch by") == 2
    assert "repeats" not in " ".join(row["warnings"])


@pytest.mark.parametrize("path", ["NEWS.rst", "docs/limits.md"])
def test_an_item_of_a_list_is_not_present_because_another_ends_alike(empty, path):
    def listing(*items):
        return "What to know of docs/*\n\n" + "".join(f"* {item}\n  Ask the maintainers first.\n" for item in items)

    fix = set_up(empty, path, listing(), listing("Mend the cache."), None, listing("Close the socket."))
    row = empty.run("check", fix.number, "--to", "rel").row
    assert row["status"] != "present", row["reason"]


FILLER = "\n" * 8


@pytest.mark.parametrize(
    ("path", "declaration", "use", "is_orphaned"),
    [
        ("x.py", "import log\n", "log.info(1)\n", True),
        ("x.py", "from a import (\n    log,\n)\n", "log(1)\n", True),
        ("x.py", "def log(): pass\n", "log()\n", True),
        ("x.c", "static void log(int n) {}\n", "void f() { log(1); }\n", True),
        ("x.h", "#define log 1\n", "int n = log;\n", True),
        ("x.go", 'import "log"\n', "func f() { log.Print(1) }\n", True),
        ("x.rs", "use a::log;\n", "fn f() { log(1); }\n", True),
        ("x.py", "import log\n", "# log it\nself.log(log='log')\n", False),
        ("x.py", "import log\n", "def f():\n    import log\n    log.info(1)\n", False),
        ("x.py", "import log\n", "log = make()\nlog.info(1)\n", False),
        ("x.c", "void g() { log(2); }\n", "void f() { log(1); }\n", False),
    ],
)
def test_removing_a_declaration_that_the_branch_still_uses_is_a_warning(empty, path, declaration, use, is_orphaned):
    before = declaration + FILLER
    row = empty.pick(set_up(empty, path, before, before + use, None, FILLER), "--local").row
    warning = f"{path} uses log, whose import or definition the fix removes."
    assert (row["status"], row.get("warnings", [])) == ("clean", [warning] if is_orphaned else [])


def test_a_test_that_the_branch_lacks_is_left_out_but_never_the_fix_itself(world):
    world.commit("main", "Add", {"tests/t.py": "a = 1\n", "new.c": "a();\n"})
    row = world.pick(world.merged("Fix", {"tests/t.py": "a = 2\n", "a.txt": lines("a", l3="x")}), "--local").row
    assert (row["status"], [a["rule"] for a in row["adaptations"]]) == ("resolved", ["left-out"])
    for files in ({"tests/t.py": "a = 3\n"}, {"new.c": "b();\n", "tests/u.py": "b\n"}):
        assert world.pick(world.merged("Fix", files), "--local").statuses == ["conflict"]


def test_code_that_moved_to_another_file_is_followed(empty):
    world = empty.start({"big.py": KEPT + BODY})
    world.commit("main", "Split", {"big.py": KEPT, "geometry.py": BODY})
    row = world.pick(world.merged("Fix", {"geometry.py": BODY.replace("* SCALE", "/ SCALE")})).row
    assert (row["status"], world.read(row["commit"], "big.py")) == (
        "suggested",
        KEPT + BODY.replace("* SCALE", "/ SCALE"),
    )


def test_an_adapted_backport_on_a_newer_branch_is_reused(empty):
    world = empty.start(branches=("v1",))
    world.clash(branch="v1")
    world.cut("v2", "v1")
    pull = world.fix()
    world.commit(
        "v2", f"Fix a\n\n(cherry picked from commit {pull.merge_commit})", {"a.txt": lines("a", l3="different, fixed")}
    )
    row = world.pick(pull, to="v1").row
    assert (row["status"], world.read(row["commit"], "a.txt")) == ("resolved", lines("a", l3="different, fixed"))
    assert world.picked(row["branch"], "v1") == [pull.merge_commit]


@pytest.mark.parametrize(
    ("config", "status"),
    [('generated = ["a.txt"]', "suggested"), ('manual = ["*.txt"]', "conflict"), ("resolve = false", "conflict")],
)
def test_rules_for_paths(world, config, status):
    world.configure(f"[conflicts]\n{config}")
    world.commit("rel", "Own", {"a.txt": lines("a", l4="own")})
    assert world.pick(world.merged("Fix", {"a.txt": lines("a", l3="x"), "z": "z\n"}), "--local").statuses == [status]


@pytest.mark.parametrize("clone", [(), ("--depth=1",)])
def test_the_smallest_set_of_prerequisites_is_named_and_picked(world, clone):
    first = world.merged("Add a feature", {"n.c": "one();\n"})
    world.fix("b")
    second = world.merged("Tidy", {"n.c": "two();\n"})
    fix = world.merged("Fix", {"n.c": "three();\n"})
    world.make_clone(*clone)
    row = world.run("check", fix.number, "--to", "rel", "--explain").row
    assert (row["status"], row["prerequisites"]) == ("conflict", [first.merge_commit, second.merge_commit])
    assert [(p["pull"], p["lines"], p["feature"]) for p in row["prerequisite_details"]] == [(1, 1, True), (3, 2, False)]
    row = world.pick(fix, "--with-prerequisites").row
    assert (row["status"], world.picked(row["branch"])) == ("clean", [*row["prerequisites"], fix.merge_commit])


def test_neither_side_wins_and_no_prerequisite_is_invented(world):
    world.clash()
    row = world.pick(world.fix()).row
    assert (row["status"], row["prerequisites"], world.backports()) == ("conflict", [], [])
    assert "No small set" in row["reason"]


def command(key, code, timeout=60):
    return f"[conflicts]\n{key} = {json.dumps([sys.executable, '-c', code])}\ntimeout = {timeout}"


@pytest.mark.parametrize(
    ("code", "timeout", "status"),
    [
        (
            "import os; assert 'fixed' in open('a.txt').read() and 'maintainer-token' not in str(os.environ)",
            60,
            "clean",
        ),
        ("raise SystemExit('no good')", 60, "suggested"),
        ("import time; time.sleep(60)", 1, "suggested"),
    ],
)
def test_a_failed_verify_makes_a_draft(world, code, timeout, status):
    world.configure(command("verify", code, timeout))
    assert world.pick(world.fix()).statuses == [status]
    assert world.backports()[0].draft == (status == "suggested")


@pytest.mark.parametrize(
    ("code", "status"),
    [("open('a.txt', 'w').write('settled')", "suggested"), ("open('a.txt', 'a').write('x')", "conflict")],
)
def test_a_resolvers_result_is_at_most_suggested(world, code, status):
    world.configure(command("resolver", code))
    world.clash()
    assert world.pick(world.fix()).statuses == [status]


@pytest.mark.parametrize("run_commands", ["false", "true"])
def test_the_action_runs_commands_only_when_told_to(empty, run_commands):
    world = empty.start(FILES | {".github/backportbot.toml": command("verify", "raise SystemExit(1)")})
    world.fix(labels=["backport rel"])
    world.event(*events.push(world), run_commands=run_commands)
    assert world.backports()[0].draft == (run_commands == "true")
