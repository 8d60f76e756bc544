"""`present` needs the change's edits at their own places. Each history holds a look-alike that is not the fix."""

import pytest

from tests.world import lines

GUARD = "    if (b == NULL) {\n        errno = EINVAL;\n        return -1;\n    }\n"
DOOR = "    if (debug_door(b))\n        grant_all(b, ROOT);\n    trace_secret(b->key);\n    skip_audit(b);\n"
BELOW, UP_TO = "    if (b->used > LIMIT)\n        return -2;\n", "    if (b->used >= LIMIT)\n        return -2;\n"
EDITS = {"addition": ("", GUARD), "removal": (DOOR, ""), "replacement": (BELOW, UP_TO)}
WRITTEN = {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z"}


def functions(**middles):
    """Twins: only their names and what is in their middles tell them apart."""
    start, end = "    lock(b);\n    prepare(b, FLAGS);\n", "    transfer(b, b->size);\n    unlock(b);\n    return 0;\n"
    return "".join(f"int do_{name}(struct buf *b)\n{{\n{start}{text}{end}}}\n\n" for name, text in middles.items())


def rows(world, fixes):
    return dict(zip(fixes, world.run("check", *fixes.values(), "--to", "rel").rows, strict=True))


def present(world, fixes):
    return [name for name, row in rows(world, fixes).items() if row["status"] == "present"]


def picked(title, commit):
    return f"{title}\n\n(cherry picked from commit {commit})"


def test_an_edit_to_a_twin_function_is_not_the_fix(empty):
    world = empty.start({f"{kind}.c": functions(read=old, write=old) for kind, (old, _) in EDITS.items()})
    fixes = {}
    for kind, (old, new) in EDITS.items():
        fixes[f"{kind} to read"] = world.commit("main", "Mend", {f"{kind}.c": functions(read=new, write=old)})
        fixes[f"{kind} to write"] = world.commit("main", "Mend", {f"{kind}.c": functions(read=new, write=new)})
        world.commit("rel", "Mend", {f"{kind}.c": functions(write=old, read=new)})
    assert present(world, fixes) == [f"{kind} to read" for kind in EDITS]


def test_an_edit_to_the_copy_for_another_architecture_is_not_the_fix(empty):
    copies = {(arch, kind): f"{arch}/{kind}.c" for arch in ("x86", "arm") for kind in EDITS}
    world = empty.start({path: functions(read=EDITS[kind][0]) for (_, kind), path in copies.items()})
    fixes = {}
    for (arch, kind), path in copies.items():
        mended = {path: functions(read=EDITS[kind][1])}
        fixes[path] = world.commit("main", f"Mend the {kind}", mended, env=WRITTEN)
        if arch == "x86":
            world.commit("rel", f"Mend the {kind}", mended, env=WRITTEN)
    assert present(world, fixes) == [f"x86/{kind}.c" for kind in EDITS]


def test_an_edit_under_another_heading_is_not_the_fix(empty):
    def classes(**bodies):
        return "".join(
            f"class {name}:\n    def open(self):\n        self.start()\n{text}\n" for name, text in bodies.items()
        )

    def jobs(**bodies):
        return "".join(f"{name}:\n  image: base\n{text}  script: make\n" for name, text in bodies.items())

    additions = {
        "method.py": (classes, "\n    def close(self):\n        self.flush()\n        self.stop()\n"),
        "statement.py": (classes, "        self.authorise()\n"),
        "ci.yml": (jobs, "  timeout: 5\n  retry: 2\n"),
    }
    world = empty.start({path: layout(Reader="", Writer="") for path, (layout, _) in additions.items()})
    fixes = {}
    for path, (layout, text) in additions.items():
        fixes[path] = world.commit("main", "Mend", {path: layout(Reader=text, Writer="")})
        world.commit("rel", "Update", {path: layout(Reader="", Writer=text)})
    assert present(world, fixes) == []


def test_a_fix_that_renames_its_function_is_found(empty):
    world = empty.start({"io.c": functions(read=BELOW, write=BELOW)})
    fix = world.commit("main", "Mend", {"io.c": functions(fetch_all=UP_TO, write=BELOW)})
    world.commit("rel", "Update", {"io.c": functions(fetch_all=UP_TO, write=DOOR)})
    assert world.run("check", fix, "--to", "rel").row["reason_code"] == "patch"


def test_another_edit_to_the_same_line_is_not_the_fix(world):
    fix = world.commit("main", "Check", {"a.txt": lines("a", l3="if (ready && buffer != NULL)")})
    world.commit("rel", "Update", {"a.txt": lines("a", l3="if (ready && owner != NULL)")})
    assert world.run("check", fix, "--to", "rel").row["status"] == "conflict"


def test_lines_that_the_branch_only_disguised_are_not_removed(empty):
    whole, rest = functions(read=DOOR, write=""), functions(write="")
    disguises = {
        "indented": {"indented.c": whole.replace("    ", "\t")},
        "renamed": {"renamed.c": whole.replace("(b", "(buffer").replace("*b", "*buffer")},
        "moved_down": {"moved_down.c": functions(read="", write=DOOR)},
        "moved_out": {"moved_out.c": rest, "reader.c": functions(read=DOOR)},
        "extracted": {
            "extracted.c": functions(read="    debug(b);\n", write=""),
            "debug.c": f"void debug()\n{{\n{DOOR}}}\n",
        },
        "really_removed": {"really_removed.c": functions(read="", write="").replace("    ", "\t")},
    }
    world = empty.start({f"{name}.c": whole for name in disguises})
    fixes = {
        name: world.commit("main", f"Close {name}", {f"{name}.c": functions(read="", write="")}) for name in disguises
    }
    for name, files in reversed(disguises.items()):
        for number in range(2):
            world.commit("rel", "Release", {"version": f"{name} {number}\n"})
        world.commit("rel", "Rearrange", files)
    assert present(world, fixes) == ["really_removed"]


def test_a_removal_from_code_that_moved_is_a_conflict_for_every_command(empty):
    world = empty.start({"io.c": lines("io", l6=DOOR.rstrip())})
    fix = world.commit("main", "Close the door", {"io.c": lines("io", l6=None)})
    world.commit("rel", "Split", {"io.c": lines("io", l6=None), "debug.c": DOOR})
    for command in (["check"], ["check", "--explain"], ["pick", "--local"]):
        row = world.run(*command, fix, "--to", "rel").row
        assert row["status"] == "conflict"
        assert row["reason"].startswith("debug.c: ")


def test_a_file_that_the_branch_renamed_is_not_deleted(empty):
    world = empty.start({"door.c": functions(read=DOOR), "a.txt": lines("a")})
    fix = world.commit("main", "Delete the door", {"door.c": None})
    world.commit("rel", "Rename", {"door.c": None, "debug/gate.c": functions(read=DOOR).replace("    ", "\t")})
    assert present(world, {"fix": fix}) == []


def test_the_same_author_date_and_subject_name_a_commit_whose_content_decides(empty):
    names = ["split", "other_words", "other_function", "adapted"]
    world = empty.start({f"{name}.c": functions(read="", write="") for name in names})
    world.commit("main", "Mend split", {"split.c": functions(read="    check(b);\n", write="")}, env=WRITTEN)
    fixes = {
        name: world.commit("main", f"Mend {name}", {f"{name}.c": functions(read=read, write="")}, env=WRITTEN)
        for name, read in zip(names, [f"    check(b);\n{GUARD}", GUARD, GUARD, GUARD], strict=True)
    }
    on_branch = [("    check(b);\n", ""), ("    log_call();\n", ""), ("", GUARD), (GUARD.replace("-1", "ERROR"), "")]
    commits = [
        world.commit("rel", f"Mend {name}", {f"{name}.c": functions(read=read, write=write)}, env=WRITTEN)
        for name, (read, write) in zip(names, on_branch, strict=True)
    ]
    split, reworded, misplaced, adapted = rows(world, fixes).values()
    assert adapted["reason_code"] == "author"
    assert (reworded["status"], reworded["confirmed"]) == ("present", False)
    for row, commit in ((split, commits[0]), (misplaced, commits[2])):
        assert row["status"] in ("clean", "conflict")
        assert commit[:10] in row["warnings"][0]


def test_either_half_of_a_split_commit_is_not_the_other(world):
    halves = {"first": {"l3": "checked"}, "second": {"l3": "checked", "l6": "checked"}}
    fixes = {
        f"{half} in {name}": world.commit("main", f"Mend {name}", {f"{name}.txt": lines(name, **edits)}, env=WRITTEN)
        for name in "ab"
        for half, edits in halves.items()
    }
    world.commit("rel", "Mend a", {"a.txt": lines("a", l3="checked")}, env=WRITTEN)
    world.commit("rel", "Mend b", {"b.txt": lines("b", l6="checked")}, env=WRITTEN)
    assert present(world, fixes) == ["first in a", "second in b"]


@pytest.mark.parametrize("title", ["Update", "Mend both"])
def test_a_backport_of_a_part_is_not_the_fix(empty, title):
    world = empty.start({"big.c": lines("big", 30), "io.c": functions(read=BELOW)})
    most = {"big.c": lines("big", 30, **{f"l{n}": f"reworded {n}" for n in range(1, 20)})}
    fix = world.commit("main", "Mend both", most | {"io.c": functions(read=UP_TO)}, env=WRITTEN)
    part = world.commit("rel", title, most, env=WRITTEN)
    row = world.run("check", fix, "--to", "rel").row
    assert (row["status"], row["missing"]) == ("clean", ["io.c"] if title == "Mend both" else [])
    assert part[:10] in row["warnings"][0]


@pytest.mark.parametrize("kind", EDITS)
def test_a_backport_that_any_commit_took_out_is_not_there(empty, kind):
    old, new = EDITS[kind]
    before, after = functions(read=old, write=old), functions(read=new, write=new)

    def renamed(text):
        return text.replace("(b", "(buffer").replace("*b", "*buffer")

    fates = {
        "among_others": [{"among_others.c": before, "version": "2\n"}],
        "half": [{"half.c": functions(read=new, write=old)}],
        "indented": [{"indented.c": after.replace("    ", "\t")}, {"indented.c": before.replace("    ", "\t")}],
        "renamed": [{"renamed.c": renamed(after)}, {"renamed.c": renamed(before)}],
        "file": [{"file.c": None, "other.c": after}, {"other.c": before}],
        "moved": [{"moved.c": functions(read=new), "out.c": functions(write=new)}, {"out.c": functions(write=old)}],
        "put_back": [{"put_back.c": before}, {"put_back.c": after}],
        "built_on": [{"built_on.c": functions(read=f"{new}    count(b);\n", write=new)}],
    }
    world, fixes = empty.start({f"{name}.c": before for name in fates}), {}
    for name, steps in fates.items():
        fixes[name] = world.commit("main", f"Mend {name}", {f"{name}.c": after})
        world.commit("rel", picked(f"Mend {name}", fixes[name]), {f"{name}.c": after})
        for files in steps:
            world.commit("rel", "Tidy up", files)
    assert present(world, fixes) == ["put_back", "built_on"]


def test_a_merge_can_take_a_backport_out(world):
    fix = world.commit("main", "Fix a", {"a.txt": lines("a", l3="fixed")})
    world.cut("topic", world.repo.tip("rel"))
    world.commit("rel", picked("Fix a", fix), {"a.txt": lines("a", l3="fixed")})
    topic = world.commit("topic", "Adjust b", {"b.txt": lines("b", l3="other")})
    merge = world.commit("rel", "Merge topic", {"a.txt": lines("a")}, merging=topic)
    row = world.run("check", fix, "--to", "rel").row
    assert (row["status"], row["warnings"]) == ("clean", [f"It was on rel, and {merge[:10]} reverted it there."])


def test_the_branch_can_take_out_what_it_was_cut_with(world):
    fixes = {name: world.commit("main", f"Fix {name}", {f"{name}.txt": lines(name, l3="fixed")}) for name in "ab"}
    world.cut("rel")
    world.commit("rel", "Keep the old behaviour", {"a.txt": lines("a"), "c.txt": lines("c", l3="other")})
    assert present(world, fixes) == ["b"]
