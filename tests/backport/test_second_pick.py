"""A pick that is read from the cache is the pick that was made, in a run that has none of its objects."""

import pytest

CALLER = "int f(int a) { return a; }\nint step = 1;\n\nint g(void) {\n  start();\n  go();\n  stop();\n  return 0;\n}\n"
ON_BRANCH = CALLER.replace("stop", "halt")


@pytest.mark.parametrize(
    ("earlier", "returned", "warning"),
    [
        (("step = 1", "step = 2"), "1", None),
        (("int a)", "int a, int b)"), "f(1, 2)", "a.c calls f, whose parameters on the branch are (int a)."),
        (("  start();", "  int size = 1;\n  start();"), "size", "a.c uses size, which the branch lacks."),
    ],
)
def test_a_second_run_writes_the_resolved_file_again(empty, earlier, returned, warning):
    world = empty.start({"a.c": CALLER})
    world.commit("rel", "Halt", {"a.c": ON_BRANCH})
    on_trunk = CALLER.replace(*earlier)
    world.merged("Earlier", {"a.c": on_trunk})
    fix = world.merged("Fix", {"a.c": on_trunk.replace("return 0", f"return {returned}")})
    outlook = world.run("check", fix.number, "--to", "rel").row["outlook"]
    first = world.run("pick", fix.number, "--to", "rel", "--dry-run").row
    second = world.pick(fix).row
    assert first["status"] == second["status"] == outlook == ("suggested" if warning else "resolved")
    assert [first[field] for field in ("files", "prerequisites")] == [second["files"], second["prerequisites"]]
    assert not warning or second["reason"].startswith(warning)
    assert world.read(second["commit"], "a.c") == ON_BRANCH.replace("return 0", f"return {returned}")
