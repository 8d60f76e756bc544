"""A branch is not cleared of a fault that the trunk has only put into other words."""

import pytest

from tests.world import lines


def module(line):
    return {"m.py": f"def load(request):\n    name = request.get('name')\n    {line}\n    return data\n"}


@pytest.mark.parametrize(
    ("first", "then", "fixed", "affected"),
    [
        (
            "data = db.run('SELECT * FROM t WHERE n = %s' % name)",
            "data = db.run(f'SELECT * FROM t WHERE n = {name}')",
            "data = db.run('SELECT * FROM t WHERE n = ?', [name])",
            None,
        ),
        (
            "data = show(_('Warning: %s has ended, for this reason: %s') % (title_of(request), name))",
            "data = show(name)",
            "data = show(escaped)",
            None,
        ),
        ("data = loads(name.body)", "data = pickle.loads(name.body)", "data = json.loads(name.body)", None),
        ("data = fetch(name, pool, 30)", "data = fetch(name, pool, 5)", "data = fetch(name, pool, wait or 30)", False),
    ],
)
def test_the_earlier_wording_is_sound_only_if_the_fix_goes_back_to_it(empty, first, then, fixed, affected):
    world = empty.start(module(first))
    world.commit("main", "Tidy", module(then))
    fix = world.commit("main", "Mend CVE-2031-1234", module(fixed))
    assert world.run("check", fix, "--to", "rel").row["affected"] is affected
    assert world.run("status", "rel").json["ready"] is (affected is False)


def test_a_submodule_may_hold_the_fault(empty):
    world = empty.start({"lib": ("160000", "1" * 40)})
    world.commit("main", "Add n", {"n.py": lines("n")})
    fix = world.commit("main", "Mend both", {"n.py": lines("n", l3="fixed"), "lib": ("160000", "2" * 40)})
    assert world.run("check", fix, "--to", "rel").row["affected"] is None


@pytest.mark.parametrize(("path", "affected"), [("meson.build", None), ("website/meson.build", False)])
def test_another_build_system_may_pin_the_same_dependency(empty, path, affected):
    world = empty.start({"configure.ac": "SANDBOX_REQS=0.5.0\n"})
    world.commit("main", "Build with Meson", {path: "required_sandbox = '0.8.0'\n"})
    fix = world.commit("main", "Require a newer sandbox", {path: "required_sandbox = '0.9.1'\n"})
    assert world.run("check", fix, "--to", "rel").row["affected"] is affected
