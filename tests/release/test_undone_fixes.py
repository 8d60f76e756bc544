"""A fix is not present once the branch has lost it, though no message says so."""

import pytest

from tests.world import lines

READ, ACCESS, PATH = "data = read(name)", "check_access(request, name)", "check_path(root, name)"


def module(*rows, logged="served a file"):
    body = ("name = request.get('name')", *rows, f"log.debug('{logged}')", "return data")
    return {"m.py": "def load(request, root):\n" + "".join(f"    {row}\n" for row in body)}


def is_present(world, fix):
    is_found = world.run("check", fix, "--to", "rel").statuses == ["present"]
    assert world.run("status", "rel").json["ready"] == is_found
    return is_found


def pick(world, source, files):
    world.commit("rel", f"Backport\n\n(cherry picked from commit {source})", files)


def test_a_later_pick_whose_conflict_was_settled_by_taking_the_trunks_file(empty):
    world = empty.start(module(READ))
    earlier = world.commit("main", "Reword the log", module(READ, logged="sent"))
    fixed = {"n.py": lines("n")}
    fix = world.commit("main", "Mend CVE-2031-1234", module(ACCESS, READ, logged="sent") | fixed)
    pick(world, fix, module(ACCESS, READ) | fixed)
    assert is_present(world, fix)
    pick(world, earlier, module(READ, logged="sent"))
    assert not is_present(world, fix)


@pytest.mark.parametrize("message", ["Backport\n\n(cherry picked from commit {})", "Leave access alone (#12) (#15)"])
def test_a_pick_of_the_trunks_next_step_undoes_nothing(empty, message):
    world, fixed = empty.start(module(READ)), {"n.py": lines("n")}
    fix = world.commit("main", "Mend CVE-2031-1234", module(ACCESS, READ) | fixed)
    pick(world, fix, module(ACCESS, READ) | fixed)
    step = world.commit("main", "Leave access alone (#12)", module(READ))
    world.commit("rel", message.format(step), module(READ))
    assert is_present(world, fix)


@pytest.mark.parametrize(
    ("faulty", "fixed", "later", "stays"),
    [
        ([READ], [ACCESS, PATH, READ], [ACCESS, READ], False),
        ([READ], [ACCESS, PATH, READ], [ACCESS, "check_path(root, name, strict=True)", READ], True),
        (["data = eval(name)"], ["data = parse(name)"], ["data = eval(name, {})"], False),
        (["data = eval(name)"], ["data = parse(name)"], ["data = parse(name, {})"], True),
        (["data = need('1.28.0')"], ["data = need('1.28.1')"], ["data = need('1.29.0')"], True),
        (["data = need('1.28.0')"], ["data = need('1.28.1')"], ["data = need('1.28.0', lax)"], False),
    ],
)
def test_the_branchs_own_later_edit(empty, faulty, fixed, later, stays):
    world = empty.start(module(*faulty))
    fix = world.commit("main", "Mend CVE-2031-1234", module(*fixed))
    pick(world, fix, module(*fixed))
    world.commit("rel", "Restore compatibility", module(*later))
    assert is_present(world, fix) == stays


@pytest.mark.parametrize("keeps_its_own", [False, True])
def test_a_merge_of_the_trunk(world, keeps_its_own):
    fix = world.commit("main", "Mend CVE-2031-1234", {"a.txt": lines("a", l3="fixed")})
    own = {"a.txt": lines("a", l9="ours")}
    world.commit("rel", "Go our way", own)
    world.commit("rel", "Merge branch 'main' into rel", own if keeps_its_own else {}, merging=fix)
    assert is_present(world, fix) != keeps_its_own


@pytest.mark.parametrize(("later", "stays"), [("v1.29.0", True), ("v1.28.0", False)])
def test_another_version_of_a_vendored_module(empty, later, stays):
    def index(version, go=11):
        return {"vendor/modules.txt": f"# example.org/lib {version}\n## explicit; go 1.{go}\nexample.org/lib/read\n"}

    world = empty.start(index("v1.28.0"))
    fix = world.commit("main", "Mend CVE-2031-1234", index("v1.28.1"))
    pick(world, fix, index("v1.28.1"))
    world.commit("rel", "Change the version", index(later, go=17))
    assert is_present(world, fix) == stays


def test_an_import_that_is_no_longer_needed_undoes_no_fix(empty):
    def importing(names, *rows):
        return {"m.py": f"from typing import ({names})\n" + module(*rows)["m.py"]}

    world = empty.start(importing("Any, Callable,\n    Dict", READ))
    fixed = importing("\n    Any,\n    Callable,\n    Dict,\n", ACCESS, READ)
    fix = world.commit("main", "Mend CVE-2031-1234", fixed)
    pick(world, fix, fixed)
    world.commit("rel", "Tidy up", importing("\n    Any,\n    Dict,\n", ACCESS, READ))
    assert is_present(world, fix)


def test_new_translations_undo_no_fix(empty):
    world = empty.start(module(READ) | {"de.po": lines("de")})
    edits = module(ACCESS, READ) | {"de.po": lines("de") + 'msgid "Denied"\n'}
    fix = world.commit("main", "Mend CVE-2031-1234", edits)
    pick(world, fix, edits)
    world.commit("rel", "Fetch new translations", {"de.po": lines("de")})
    assert is_present(world, fix)


@pytest.mark.parametrize("path", ["m.py", "loader.py"])
def test_a_fix_from_before_the_cut_is_undone_wherever_the_trunk_moved_it(empty, path):
    world = empty.start(module(READ) | {"n.py": lines("n")}, ())
    fix = world.commit("main", "Mend CVE-2031-1234", module(ACCESS, READ) | {"n.py": lines("n", l3="fixed", l9="too")})
    world.commit("main", "Tidy up", {"m.py": None, path: module(ACCESS, READ)["m.py"], "o.py": "x = 1\n"})
    world.cut("rel")
    world.commit("rel", "Restore compatibility", {path: module(READ)["m.py"]})
    assert world.run("check", fix, "--to", "rel").statuses != ["present"]


def helper(*rows):
    return "def prepare(request, root, name):\n" + "".join(f"    {row}\n" for row in rows) + lines("# more")


CALL, OPEN = "prepare(request, root, name)", "handle = open_file(root, name)"


@pytest.mark.parametrize("home", ["m.py", "util.py"])
@pytest.mark.parametrize(
    ("left", "moved", "stays"),
    [
        pytest.param([CALL, OPEN, READ], [ACCESS, PATH], True, id="called at the place"),
        pytest.param([OPEN, CALL, READ], [ACCESS, PATH], True, id="called nearby"),
        pytest.param([OPEN, CALL, READ], [ACCESS, "check_any_path(str(name))"], True, id="one line reworded"),
        pytest.param([ACCESS, OPEN, CALL, READ], [PATH], True, id="half of the fix"),
        pytest.param([OPEN, READ], [ACCESS, PATH], False, id="not called"),
        pytest.param([OPEN, CALL, READ], [ACCESS], False, id="one check lost on the way"),
    ],
)
def test_lines_that_move_into_a_helper(empty, home, left, moved, stays):
    def files(*rows):
        return {"m.py": lines("# top") + module(*rows)["m.py"], "util.py": "LIMIT = 1\n"}

    world = empty.start(files(OPEN, READ))
    fix = world.commit("main", "Mend CVE-2031-1234", files(ACCESS, PATH, OPEN, READ))
    pick(world, fix, files(ACCESS, PATH, OPEN, READ))
    world.commit("rel", "Tidy up", files(*left) | {home: helper(*moved) + files(*left)[home]})
    assert is_present(world, fix) == stays


def test_a_revert_counts_though_its_date_is_before_the_backports(empty):
    """A rebase gives the backport a later date, and so does a clock that runs ahead."""
    world = empty.start(module(READ))
    fix = world.commit("main", "Mend CVE-2031-1234", module(ACCESS, READ))
    files, later = module(ACCESS, READ) | {"suited.py": lines("s")}, {"GIT_COMMITTER_DATE": "2040-01-01T00:00:00Z"}
    backport = world.commit("rel", f"Backport\n\n(cherry picked from commit {fix})", files, env=later)
    world.revert("rel", backport, module(READ))
    assert not is_present(world, fix)
