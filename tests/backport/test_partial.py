"""Words name a backport, and its content decides how much of the fix the branch has."""

import pytest

from tests.simulation import project
from tests.standin.server import Fault
from tests.world import FILES, lines

LABEL = ["backport rel"]
WRITTEN = {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z"}


def fixed(*names):
    return {f"{name}.txt": lines(name, l3="fixed") for name in names}


def check(world, fix):
    return world.run("check", getattr(fix, "number", fix), "--to", "rel").row


def held(world):
    return {row["item"]: row["kind"] for row in world.run("status", "rel").rows}


def backported(world, fix, *commits, **fields):
    return world.merged("Take it", *commits, base="rel", body=f"Backport of #{fix.number}", **fields)


def test_pick_brings_only_the_file_that_an_adapted_backport_left_out(world):
    world.clash("a")
    fix = world.merged("Fix both", fixed("a", "b"), labels=LABEL)
    adapted = {"a.txt": lines("a", l3="different, and fixed")}
    world.commit("rel", f"Fix both\n\n(cherry picked from commit {fix.merge_commit})", adapted)
    assert held(world) == {"#1": "partial"}
    row = world.pick(fix).row
    assert (row["status"], row["missing"]) == ("clean", ["b.txt"])
    assert world.repo.git("diff", "--name-only", "refs/heads/rel", row["commit"]) == "b.txt"
    assert world.picked(row["branch"]) == [fix.merge_commit]
    world.repo.merge(world.backports()[0])
    assert (check(world, fix)["status"], held(world)) == ("present", {})


INDEX, COPY, SPARE = "vendor/modules.txt", "vendor/lib/read.go", "vendor/lib/write.go"
VENDORING = {"go.mod": "require lib v1.0.0\n", INDEX: "# lib v1.0.0\n", COPY: lines("read"), SPARE: lines("write")}
UPDATE = {"go.mod": "require lib v1.0.1\n", INDEX: "# lib v1.0.1\n", COPY: lines("read", l3="fixed")}


@pytest.mark.parametrize(
    ("made", "taken", "rest"),
    [
        ([*UPDATE, SPARE], UPDATE, []),
        (UPDATE, ["go.mod"], [COPY, INDEX]),
        ([COPY, SPARE], [COPY], [SPARE]),
    ],
    ids=["the index speaks for the copies", "the copies were forgotten", "copies that were patched by hand"],
)
def test_vendored_code(empty, made, taken, rest):
    world, edits = empty.start(VENDORING), UPDATE | {SPARE: lines("write", l3="fixed")}
    fix = world.merged("Update lib", {path: edits[path] for path in made})
    backported(world, fix, {path: edits[path] for path in taken})
    row = world.pick(fix).row
    assert row["status"] == ("clean" if rest else "present")
    assert not rest or world.repo.git("diff", "--name-only", "refs/heads/rel", row["commit"]).split() == rest


def test_the_bots_backport_that_lost_a_file_is_completed_under_the_same_name(world):
    fix = world.merged("Fix both", fixed("a", "b"))
    world.pick(fix)
    (first,) = world.backports()
    world.commit(first.head, "Leave b alone", {"b.txt": lines("b")})
    world.repo.follow_head(first)
    world.repo.merge(first)
    assert [row["state"] for row in world.run("track", "--to", "rel").rows] == ["queued"]
    assert "[x]" not in world.checklist()
    assert held(world) == {"#1": "partial"}
    assert world.pick(fix).row["created"]
    world.repo.merge(world.backports()[1])
    assert [row["state"] for row in world.run("track", "--to", "rel").rows] == ["merged"]


def test_a_commit_that_was_left_out_of_one_file_is_missing(world):
    first, both = lines("a", l2="checked"), lines("a", l2="checked", l10="freed")
    fix = world.merged("Fix a", {"a.txt": first}, {"a.txt": both}, method="merge")
    backported(world, fix, {"a.txt": lines("a", l10="freed at last")})
    row = world.pick(fix).row
    assert (row["status"], row["missing"]) == ("clean", ["a.txt"])
    assert world.read(row["commit"], "a.txt") == lines("a", l2="checked", l10="freed at last")


def test_a_partial_backport_that_no_one_asked_for_is_only_named(world):
    fix = world.merged("Tidy both", fixed("a", "b"))
    backported(world, fix, fixed("a"))
    ran = world.run("status", "rel")
    assert ran.json["ready"]
    assert "#1 is partial" in str(ran.json["warnings"])


def test_tests_documents_and_code_that_the_branch_never_had_are_not_missed(world):
    world.merged("Add d", {"d.txt": lines("d")})
    extras = {"tests/test_a.py": "assert True\n", "docs/a.md": "Fixed.\n", "CHANGELOG.md": "- Fix\n"}
    fix = world.merged("Fix", fixed("a", "d") | extras)
    backported(world, fix, fixed("a"))
    row = check(world, fix)
    assert (row["status"], row["confirmed"]) == ("present", True)


def sender(*rows):
    return "def send(b):\n" + "".join(f"    {row}\n" for row in ("lock(b)", *rows, "unlock(b)"))


STEPS = ("prepare(b)", "encode(b)", "transfer(b)")
FLUSH = "\n\ndef flush(b):\n    drain(b)\n    sync(b)\n"
SENDER, GUIDE = sender(*STEPS), "".join(f"Step {number} of the guide.\n" for number in range(9))
BEFORE = {"a.txt": lines("a"), "x86.py": SENDER, "arm.py": SENDER, "CHANGES/7.bugfix": "Mended.\n"}
BEFORE |= {"call.py": "run(\n    a,\n    b\n)\n", "pair.py": "x = (\n    a\n)\n", "CHANGES.rst": "1.0\n"}
TWO_EDITS = {"x86.py": sender("size: int", *STEPS, "log(b)")}


@pytest.mark.parametrize(
    ("change", "backport", "missing"),
    [
        pytest.param(TWO_EDITS, {"x86.py": sender(STEPS[0], "size: int", *STEPS[1:], "log(b)")}, [], id="a line lower"),
        pytest.param(TWO_EDITS, {"x86.py": sender(*STEPS, "log(b)")}, ["x86.py"], id="a line less"),
        pytest.param(
            {"x86.py": sender("check(b)", *STEPS, "check(b)")},
            {"x86.py": sender("check(b)", *STEPS)},
            ["x86.py"],
            id="one of two equal lines",
        ),
        pytest.param(fixed("a") | {"x86.py": SENDER + FLUSH}, fixed("a") | {"io.py": FLUSH}, [], id="in another file"),
        pytest.param(
            {"x86.py": SENDER + FLUSH, "arm.py": SENDER + FLUSH}, {"x86.py": SENDER + FLUSH}, ["arm.py"], id="one twin"
        ),
        pytest.param(fixed("a") | {"call.py": "run(\n    a,\n    b,\n)\n"}, fixed("a"), [], id="a formatter's comma"),
        pytest.param(fixed("a") | {"pair.py": "x = (\n    a,\n)\n"}, fixed("a"), ["pair.py"], id="a tuple's comma"),
        pytest.param(
            {"CHANGES.rst": "1.1\n1.0\n", "CHANGES/7.bugfix": None}, {"CHANGES.rst": "1.1\n1.0\n"}, [], id="filed news"
        ),
    ],
)
def test_what_a_backport_may_do_its_own_way(empty, change, backport, missing):
    world = empty.start(BEFORE)
    fix = world.merged("Fix", change)
    backported(world, fix, backport)
    row = check(world, fix)
    assert (row["status"] == "present", row["missing"]) == (not missing, missing)


@pytest.mark.parametrize(("path", "stands"), [("docs/guide.md", True), ("tests/test_d.py", False), ("NEWS", False)])
def test_a_backport_without_the_code_stands_only_if_documents_are_the_point(world, path, stands):
    world.merged("Add d", {"d.txt": lines("d")})
    fix = world.merged("Fix", fixed("d") | {path: GUIDE})
    backported(world, fix, {path: GUIDE})
    row = check(world, fix)
    assert (row["status"] == "present", bool(row["confirmed"])) == (stands, False)


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_rewritten_backport_stands_unconfirmed_for_every_command(world, method):
    world.clash()
    fix = world.fix(labels=LABEL)
    backported(world, fix, {"c.txt": lines("c", l3="hardened")}, {"docs/c.md": "Harder.\n"}, method=method)
    world.repo.git("tag", "v1.0.1", "refs/heads/rel")
    row = check(world, fix)
    assert (row["reason_code"], row["confirmed"], row["released_in"]) == ("backport_merged", False, "v1.0.1")
    assert world.pick(fix).statuses == world.run("sweep", "--to", "rel", "--all").statuses == ["present"]
    ran = world.run("status", "rel")
    assert ran.json["ready"]
    assert "#1 is unconfirmed" in str(ran.json["warnings"])


def test_of_many_unconfirmed_backports_the_newest_are_explained_and_all_are_named(empty):
    world = empty.start({f"{name}.txt": lines(name) for name in "abcdez"})
    for row, name in enumerate("abcde", 1):
        world.clash(name)
        message = f"Harden {name}\n\n(cherry picked from commit {world.fix(name).merge_commit})"
        world.commit("rel", message, {"z.txt": lines("z", l3=f"hardened {row}")})
    earlier, *latest = world.run("status", "rel").json["warnings"]
    assert "unconfirmed: #1, #2." in earlier
    assert [warning.partition(":")[0] for warning in latest] == [f"#{n} is unconfirmed" for n in (3, 4, 5)]


def test_a_backport_that_a_new_cut_lost_counts_for_nothing(world):
    fix, start = world.fix(labels=LABEL), world.repo.tip("rel")
    backported(world, fix, fixed("a"))
    world.cut("rel", start)
    assert (check(world, fix)["status"], held(world)) == ("clean", {"#1": "requested"})


def test_a_tick_does_not_put_a_fix_on_the_branch(world):
    world.repo.open_issue("Backports to rel", f"- [x] #{world.fix().number}")
    assert held(world) == {"#1": "unticked"}


def test_an_adapted_pick_is_known_by_its_author_date_and_subject(world):
    world.clash()
    source = world.commit("main", "Guard the parser", fixed("a"), env=WRITTEN)
    world.commit("rel", "Guard the parser", {"a.txt": lines("a", l3="guarded otherwise")}, env=WRITTEN)
    row = check(world, source)
    assert (row["status"], row["reason_code"], row["confirmed"]) == ("present", "author", False)


def test_a_pick_of_a_twin_commit_is_not_taken_for_the_other(empty):
    world = empty.start(FILES)
    world.clash()
    world.commit("main", "Fix lint", {"a.txt": lines("a", l10="tidy")}, env=WRITTEN)
    second = world.commit("main", "Fix lint", {"a.txt": lines("a", l3="neat", l10="tidy")}, env=WRITTEN)
    world.commit("rel", "Fix lint", {"a.txt": lines("a", l3="different", l10="tidy")}, env=WRITTEN)
    assert check(world, second)["status"] == "conflict"


def test_the_release_is_the_first_that_has_all_of_the_fix(world):
    fix = world.merged("Fix both", fixed("a", "b"))
    message = f"Fix both\n\n(cherry picked from commit {fix.merge_commit})"
    world.repo.git("tag", "v1.0.1", world.commit("rel", message, fixed("a")))
    world.repo.git("tag", "v1.0.2.dev0", world.commit("rel", "Finish", fixed("b")))
    world.repo.git("tag", "v1.0.2", world.commit("rel", "Release", {"VERSION": "1.0.2\n"}))
    assert check(world, fix)["released_in"] == "v1.0.2"


@pytest.mark.parametrize("renamed_on", ["main", "rel"])
def test_a_faulty_line_under_other_names_is_still_owed(empty, renamed_on):
    one, two = project.module(1, 2), project.module(3, 4)
    world, clearer = empty.start({"one.py": one, "two.py": two}), project.renamed(two, 3, "values")
    world.commit(renamed_on, "Use a clearer name", {"two.py": clearer})
    mended = {"one.py": project.mended(one, 1), "two.py": project.mended(clearer if renamed_on == "main" else two, 3)}
    fix = world.merged("Fix both", mended, labels=LABEL)
    backported(world, fix, {"one.py": mended["one.py"]})
    assert (check(world, fix)["missing"], held(world)) == (["two.py"], {"#1": "partial"})


def release(world, tag):
    world.repo.git("tag", tag, world.commit("rel", f"Release {tag}", {"VERSION": f"{tag}\n"}))


@pytest.mark.parametrize("is_released_again", [True, False])
@pytest.mark.parametrize("later", ["merge", "tests", "reland"])
def test_the_release_is_that_of_the_first_backport(world, later, is_released_again):
    test = {"tests/test_a.py": "def test_a():\n    assert True\n"}
    release(world, "v1.0.0")
    fix = world.merged("Fix a", fixed("a") | test)
    message = f"Fix a\n\n(cherry picked from commit {fix.merge_commit})"
    first = world.commit("rel", "Mend it here too", fixed("a"))
    release(world, "v1.0.1")
    if later == "reland":
        world.revert("rel", first, {"a.txt": lines("a")})
    release(world, "v1.0.2")
    if later == "merge":
        world.commit("rel", "Merge the trunk", {}, merging=fix.merge_commit)
    else:
        world.commit("rel", message, fixed("a") | test)
    if is_released_again:
        release(world, "v1.0.3")
    assert check(world, fix)["released_in"] == "v1.0.1"


def test_a_fix_that_shipped_before_the_trunk_had_it_names_that_release(world):
    release(world, "v1.0.0")
    world.commit("rel", "Mend it", fixed("a"))
    release(world, "v1.0.1")
    release(world, "v1.0.2")
    fix = world.fix()
    world.commit("rel", "Merge the trunk", {}, merging=fix.merge_commit)
    assert check(world, fix)["released_in"] == "v1.0.1"


def test_a_release_from_before_the_fault_does_not_hold_its_fix(world):
    release(world, "v1.0.0")
    broken = {"a.txt": lines("a", l3="broken")}
    world.commit("main", "Speed up a", broken)
    fix = world.merged("Fix a", {"a.txt": lines("a")})
    release(world, "v1.0.1")
    world.commit("rel", "Speed up a", broken)
    world.commit("rel", f"Fix a\n\n(cherry picked from commit {fix.merge_commit})", {"a.txt": lines("a")})
    release(world, "v1.0.2")
    assert check(world, fix)["released_in"] == "v1.0.2"


@pytest.mark.parametrize("command", ["pick", "resolve"])
def test_a_local_run_sees_a_merged_backport_and_writes_nothing(world, command):
    world.clash()
    fix = world.fix()
    backported(world, fix, {"c.txt": lines("c", l3="hardened")})
    row = world.run(command, fix.number, "--to", "rel", "--local").row
    assert (row["status"], row["reason_code"], world.server.writes) == ("present", "backport_merged", [])


def test_a_local_pick_brings_only_what_a_merged_backport_left_out(world):
    world.clash("a")
    fix = world.merged("Fix both", fixed("a", "b"))
    backported(world, fix, {"a.txt": lines("a", l3="fixed another way")})
    row = world.pick(fix, "--local").row
    assert (row["status"], world.git("diff", "--name-only", f"{row['branch']}^", row["branch"])) == ("clean", "b.txt")


def test_a_local_pick_goes_on_when_merged_backports_cannot_be_read(world):
    fix = world.fix()
    world.server.faults.append(refusal := Fault("refuse", "GET .*/pulls$", only_writes=False, times=9))
    assert world.pick(fix, "--local").statuses == ["clean"]
    assert refusal.struck
