"""Other shapes of answers that need proof."""

from pathlib import Path

import pytest

from tests.world import lines


def swept(world, fix):
    return next(row for row in world.run("sweep", "--to", "rel", "--all").rows if row["pull"] == fix.number)


def pause(world, fix):
    return Path(world.run("resolve", fix.number, "--to", "rel").json["work_tree"])


def trailer(fix):
    return f"{fix.title}\n\n(cherry picked from commit {fix.merge_commit})"


REST = "".join(f"def part{n}(value):\n    return value + {n}\n\n\n" for n in range(6))
LAST = "def last(items):\n    total = len(items)\n    return items[total%s]\n"


def test_code_extracted_and_renamed(empty):
    world = empty.start({"util.py": REST + LAST % ""})
    moved = LAST.replace("items", "rows").replace("total", "count")
    world.merged("Split util", {"util.py": REST, "seq.py": moved % ""})
    fix = world.merged("Fix crash in last", {"seq.py": moved % " - 1"}, labels=["bug"])
    assert swept(world, fix)["affected"] is not False


def test_code_copied_then_deleted(empty):
    world = empty.start({"util.py": REST + LAST % ""})
    world.merged("Add seq", {"seq.py": LAST % ""})
    world.merged("Drop the old copy", {"util.py": REST})
    fix = world.merged("Fix crash in last", {"seq.py": LAST % " - 1"}, labels=["bug"])
    assert swept(world, fix)["affected"] is not False


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("os.system('tar xf ' + name)", 'os.system("tar xf " + name)'),
        ('os.system("tar xf %s" % name)', 'os.system(f"tar xf {name}")'),
        ('os.system("tar xf " + name)', 'os.system("tar xf " + job.name)'),
    ],
    ids=["quotes", "fstring", "attribute"],
)
def test_faulty_line_restyled(empty, old, new):
    text = "import os\n\n\n" + REST + "def unpack(name, job):\n    %s\n"
    world = empty.start({"m.py": text % old})
    world.merged("Restyle", {"m.py": text % new})
    fix = world.merged(
        "Fix shell injection", {"m.py": text % 'os.spawnlp(0, "tar", "tar", "xf", name)'}, labels=["security"]
    )
    assert swept(world, fix)["affected"] is not False


PINS = {
    "Dockerfile": ("FROM debian\nENV A=1\nENV B=2\n%sENV Y=1\nRUN make\n", "ENV OPENSSL_VERSION=%s\n"),
    "Makefile": ("A = 1\nB = 2\n%sY = 1\nZ = 2\n", "OPENSSL_VERSION = %s\n"),
    "config.js": ("exports.a = 1;\nexports.b = 2;\n%sexports.y = 1;\n", "exports.minTls = '%s';\n"),
    "conf.py": (
        "def configure(app):\n    app.config['A'] = 1\n%s    app.config['Z'] = 1\n",
        "    app.config['MIN_TLS'] = '%s'\n",
    ),
}


@pytest.mark.parametrize("path", PINS)
def test_two_values(empty, path):
    text, pin = PINS[path]
    world = empty.start({path: text % ""})
    world.commit("rel", "Pin", {path: text % (pin % "1.1")})
    row = world.pick(world.merged("Fix CVE", {path: text % (pin % "1.3")})).row
    assert row["status"] in ("suggested", "conflict"), (row["status"], row["warnings"], world.read(row["commit"], path))


@pytest.mark.parametrize("tag", ["helm-chart-0.3.1", "nightly-2024.05.01", "backup-20240501", "v1.0.1-nightly.3"])
def test_tag_that_is_no_release(world, tag):
    world.repo.git("tag", "v1.0.0", "refs/heads/rel")
    fix = world.fix()
    world.repo.git("tag", tag, world.commit("rel", trailer(fix), {"a.txt": lines("a", l3="fixed")}))
    assert world.run("check", fix.number, "--to", "rel").row["released_in"] is None


@pytest.mark.parametrize("shape", ["new_folder", "adapted", "deletion"])
def test_backport_omits_a_whole_code_file(empty, shape):
    view = "def show(text):\n    return %s\n\n\n" + REST
    world = empty.start({"app/view.py": view % "text", "app/debug.py": "def run(code):\n    return eval(code)\n"})
    helper = "def escape(text):\n    text = text.replace('&', '&amp;')\n    return text.replace('<', '&lt;')\n"
    other = {
        "new_folder": {"app/safe/html.py": helper},
        "adapted": {"app/html.py": helper},
        "deletion": {"app/debug.py": None},
    }[shape]
    fix = world.merged("Fix XSS", {"app/view.py": view % "escape(text)"} | other, labels=["backport rel"])
    world.commit(
        "rel", trailer(fix), {"app/view.py": view % ("escape(str(text))" if shape == "adapted" else "escape(text)")}
    )
    ran = world.text("status", "rel")
    assert ran.code == 1, ran


def test_trailer_with_the_edit_in_another_function(empty):
    text = (
        "def read(path):\n    log(path)\n%s    return load(path)\n\n\n"
        + REST
        + "def write(path):\n    log(path)\n%s    return store(path)\n"
    )
    guard = "    check_permission(path)\n"
    world = empty.start({"m.py": text % ("", "")})
    fix = world.merged("Fix write", {"m.py": text % ("", guard)}, labels=["backport rel"])
    world.commit("rel", trailer(fix), {"m.py": text % (guard, "")})
    ran = world.text("status", "rel")
    assert f"#{fix.number}" in ran.out + ran.err


def test_closed_resolution_survives_asking_again(world):
    world.clash()
    fix = world.fix()
    (pause(world, fix) / "a.txt").write_text(lines("a", l3="my way"))
    world.run("continue")
    (first,) = world.backports()
    world.repo.close(first)
    (pause(world, fix) / "a.txt").write_text(lines("a", l3="second try"))
    world.run("continue")
    assert "my way" in world.repo.git("log", "-p", "--branches")


def test_pushed_commit_on_closed_backport_survives_pick(world):
    fix = world.fix()
    world.pick(fix)
    (first,) = world.backports()
    mine = world.commit(first.head, "Adapt", {"c.txt": "mine\n"})
    world.repo.close(first)
    world.pick(fix)
    assert world.repo.git("branch", "--contains", mine)


def test_text_below_the_marker_and_title_survive(world):
    world.pick(world.fix())
    (backport,) = world.backports()
    backport.body += "\r\nTested on ARM.\r\n"
    backport.title += " (urgent)"
    world.commit("rel", "Edit the next line", {"a.txt": lines("a", l4="near")})
    world.run("track", "--to", "rel")
    assert "Tested on ARM" in backport.body and "urgent" in backport.title


def test_continue_keeps_what_a_colleague_pushed_meanwhile(world):
    world.clash()
    fix = world.fix()
    (pause(world, fix) / "a.txt").write_text(lines("a", l3="first"))
    world.run("continue")
    (first,) = world.backports()
    (pause(world, fix) / "a.txt").write_text(lines("a", l3="second"))
    world.commit(first.head, "Add a test", {"c.txt": "colleague's\n"})
    world.run("continue")
    assert "colleague's" in world.repo.git("log", "-p", "--branches")


def test_one_file_is_put_back_exactly(world):
    both = {f"{n}.txt": lines(n, l3="fixed") for n in "ab"}
    fix = world.merged("Fix both", both, labels=["backport rel"])
    world.commit("rel", trailer(fix), both)
    world.commit("rel", "Mend the build", {"b.txt": lines("b")})
    ran = world.text("status", "rel")
    assert ran.code == 1, ran


def test_a_later_backport_brings_the_faulty_line_back(empty):
    text = "def last(items):\n    total = len(items)\n    return items[total%s]\n\n\n" + REST
    world = empty.start({"m.py": text % ""})
    fix = world.merged("Fix crash", {"m.py": text % " - 1"}, labels=["backport rel"])
    world.commit("rel", trailer(fix), {"m.py": text % " - 1"})
    world.commit("rel", "Add more", {"m.py": text % "" + "def more():\n    return 1\n"})
    ran = world.text("status", "rel")
    assert ran.code == 1, ran


@pytest.mark.parametrize("kept", [{"l3": "fixed"}, {"l10": "fixed too"}])
def test_a_backport_with_some_of_the_edits_to_the_very_same_file(world, kept):
    fix = world.merged("Fix a", {"a.txt": lines("a", l3="fixed", l10="fixed too")}, labels=["backport rel"])
    world.commit("rel", trailer(fix), {"a.txt": lines("a", **kept)})
    assert [row["kind"] for row in world.run("status", "rel").rows] == ["partial"]
    assert world.read(world.pick(fix).row["commit"], "a.txt") == world.read("main", "a.txt")
