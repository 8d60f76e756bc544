"""What brought a fault, and whether a branch has it."""

import pytest

from tests.world import lines

OLD = "    if (length > capacity(buffer, 'wide')) grow(buffer);"


def traced(world, commit, to="rel"):
    row = world.run("check", commit, "--to", to).row
    return row["affected"], row["introduced_by"]


def test_a_fix_is_left_out_until_its_cause_is_picked(world):
    root = world.repo.tip("main")
    faulty = {"a.txt": lines("a", l3="take the short cut")}
    cause = world.commit("main", "Speed up a", faulty)
    world.commit("main", "Shift a", {"a.txt": "one more line\n" + faulty["a.txt"]})
    fix = world.commit("main", "Fix a crash in a", {"a.txt": "one more line\n" + lines("a", l3="go the safe way")})
    old_fix = world.fix("b").merge_commit

    def swept():
        rows = {row["commits"][0]: row for row in world.run("sweep", "--to", "rel", "--all").rows}
        return [(rows[c]["reason_code"], rows[c]["affected"], rows[c]["introduced_by"]) for c in (fix, old_fix)]

    assert swept() == [("not_affected", False, [cause]), (None, True, [root])]
    asked = world.pick(fix, "--local").row
    assert (asked["status"] != "skipped", asked["affected"], asked["introduced_by"]) == (True, False, [cause])
    world.commit("rel", f"Speed up a\n\n(cherry picked from commit {cause})", faulty)
    assert swept()[0] == (None, True, [cause])


def test_a_branch_with_what_may_be_a_backport_is_not_called_unaffected(world):
    cause = world.commit("main", "Speed up a", {"a.txt": lines("a", l3="take the short cut")})
    fix = world.merged("Fix a crash", {"a.txt": lines("a", l3="go the safe way")}).merge_commit
    assert traced(world, fix) == (False, [cause])
    world.commit("rel", "Fix a crash (#1) (#9)", {"b.txt": lines("b", l3="the old code's own cure")})
    assert traced(world, fix) == (None, [cause])


def test_a_message_names_a_cause_only_where_it_blames_it_and_proves_nothing(world):
    cause = world.merged("Add a helper", {"helper.c": "int helper;\n"})
    sayings = {
        f"Fixes: {cause.merge_commit[:12]} (Add a helper)": False,
        f"The problem was introduced\r\nin #{cause.number}.": False,
        f"A REGRESSION FROM {cause.merge_commit[:8].upper()}": False,
        f"#{cause.number} broke it.": False,
        f"Use the helper introduced in #{cause.number}.": True,
        f"It has been on my list since #{cause.number}.": True,
    }
    changed = {}
    for n, saying in enumerate(sayings, 1):
        changed[f"l{2 * n}"] = "fixed"
        world.commit("main", f"Fix line {2 * n}\n\n{saying}", {"a.txt": lines("a", **changed)})
    rows = world.run("check", f"{cause.merge_commit}..main", "--to", "rel").rows
    assert [row["affected"] for row in rows] == [True] * len(sayings)
    assert [cause.merge_commit in row["introduced_by"] for row in rows] == [not has for has in sayings.values()]


@pytest.mark.parametrize(
    ("disguise", "affected"),
    [
        ({"a.c": lines("a", l3=OLD.replace("    ", "\t").replace("'", '"'))}, True),
        ({"a.c": lines("a", l3=OLD.replace(" capacity", "\n        capacity").replace(" grow", "\n grow"))}, True),
        ({"a.c": lines("a", l3=None, l11=OLD)}, True),
        ({"a.c": None, "lib/z.c": lines("a", l3=OLD)}, True),
        ({"a.c": lines("a", l2=None, l3=None), "split.c": f"a holds line number 2\n{OLD}\n"}, True),
        ({"a.c": lines("a", l3=OLD.replace("length", "size"))}, None),
    ],
    ids=["reformatted", "wrapped", "moved", "renamed", "split", "reworded"],
)
def test_moving_or_rewording_a_line_is_no_cause(empty, disguise, affected):
    world = empty.start({"a.c": lines("a", l3=OLD)})
    root = world.repo.tip("main")
    world.commit("main", "Rework", disguise)
    mended = {path: text.replace(">", ">=") for path, text in disguise.items() if text}
    assert traced(world, world.commit("main", "Fix an overflow", mended)) == (affected, [root])


def test_a_cause_is_found_inside_a_merge_and_a_likeness_on_the_branch_leaves_doubt(world):
    new = [f"a new step, number {n}" for n in range(4)]
    pull = world.propose("Extend a", {"x": "x\n"}, {"a.txt": lines("a") + "\n".join([*new, ""])})
    world.commit("main", "Meanwhile", {"a.txt": lines("a", l1="changed")})
    world.repo.merge(pull, "merge")
    fixed = lines("a", l1="changed") + "\n".join([*new[:3], "all is well now", ""])
    fix = world.commit("main", "Fix the last step", {"a.txt": fixed})
    assert traced(world, fix) == (False, [pull.head_commit])
    world.commit("rel", f"Something like it (#{pull.number})", {"a.txt": lines("a") + "the same in other words\n"})
    assert traced(world, fix) == (None, [pull.head_commit])


def test_one_old_line_among_new_ones_keeps_a_fix_in(world):
    world.commit("main", "Speed up a", {"a.txt": lines("a", l3="take the short cut")})
    fix = world.commit("main", "Fix a", {"a.txt": lines("a", l3="go the safe way", l9="and here too")})
    assert traced(world, fix)[0] is None


def test_a_fix_that_also_adds_to_old_code_is_kept_in(world):
    world.commit("main", "Speed up a", {"a.txt": lines("a", l3="take the short cut")})
    guarded = lines("b", l5="b holds line number 5\ncheck the size of the stack first")
    fix = world.commit("main", "Fix two overflows", {"a.txt": lines("a", l3="go the safe way"), "b.txt": guarded})
    assert traced(world, fix)[0] is None


def test_what_one_commit_blames_does_not_speak_for_the_others(world):
    cause = world.commit("main", "Add a helper", {"helper.c": "int helper = 0;\n"})
    world.cut("topic")
    world.commit("topic", f"Fix the helper\n\nFixes: {cause}", {"helper.c": "int helper = 1;\n"})
    both = {"helper.c": "int helper = 1;\n", "a.txt": lines("a", l3="fixed")}
    topic = world.commit("topic", "Fix a too", both)
    assert traced(world, world.commit("main", "Merge two fixes", both, merging=topic)) == (None, [cause])


def test_a_commit_that_never_reached_the_trunk_is_no_cause(world):
    root = world.repo.tip("main")
    world.cut("review")
    draft = world.commit("review", "Try something", {"a.txt": lines("a", l3="a first try")})
    message = f'Fix a\n\n* Revert "Try something"\n\nThis reverts commit {draft}.'
    fix = world.commit("main", message, {"a.txt": lines("a", l3="fixed")})
    world.make_clone()
    assert traced(world, fix) == (True, [root])


def test_a_reworded_line_is_absent_when_both_of_its_writers_are(world):
    cause = world.commit("main", "Add a buffer", {"a.txt": lines("a", l3=OLD)})
    reworded = OLD.replace("length", "size")
    world.commit("main", "Rename the length", {"a.txt": lines("a", l3=reworded)})
    fix = world.commit("main", "Fix an overflow", {"a.txt": lines("a", l3=reworded.replace(">", ">="))})
    assert traced(world, fix) == (False, [cause])


def test_the_end_of_a_shallow_clone_is_no_cause(world):
    world.commit("main", "Unrelated", {"x": "x\n"})
    world.commit("main", "Unrelated too", {"y": "y\n"})
    fix = world.fix()
    world.clash()
    world.make_clone("--depth=1")
    assert traced(world, fix.number)[0] is not False


def test_code_is_followed_when_its_file_gives_its_name_away(empty):
    node = "".join(f"int node_step_{n}(void) {{ return {n}; }}\n" for n in range(5_100))
    debug = ["void debug_link(link *one) {", "    announce(one,to_everyone);", "    free_link(one,at_once);", "}", ""]
    world = empty.start({"cluster.c": node, "debug.c": lines("debug") + "\n".join(debug)})
    world.commit("main", "Make room for a second protocol", {"cluster.c": lines("common"), "legacy.c": node})
    moved = node + "\n".join(debug).replace(",", ", ").replace("one, at_once", "one,at_once")
    world.commit("main", "Gather the debugging code", {"debug.c": lines("debug"), "legacy.c": moved})
    stepped = moved.replace("return 7;", "return -7;")
    in_place = world.commit("main", "Fix a crash in step 7", {"legacy.c": stepped})
    elsewhere = world.commit("main", "Fix a leak", {"legacy.c": stepped.replace("free_link", "if (one) free_link")})

    rows = {row["commits"][0]: row for row in world.run("sweep", "--to", "rel", "--all").rows}
    assert [(rows[fix]["affected"], rows[fix]["outlook"]) for fix in (in_place, elsewhere)] == [(True, "suggested")] * 2
    assert "rel has the lines that it changes" in rows[in_place]["score_reasons"]
    for fix, path, line in ((in_place, "cluster.c", "return -7;"), (elsewhere, "debug.c", "if (one) free_link")):
        row = world.pick(fix, "--local").row
        assert line in world.git("show", f"{row['commit']}:{path}")
        assert not row["prerequisites"]


def test_a_number_is_found_far_back_although_lower_ones_landed_later(world):
    cause = world.commit("main", "Add a helper (#900)", {"helper.c": "int helper;\n"})
    for number in (*range(100, 130), *range(901, 1080)):
        later = world.repo.git("commit-tree", "-p", "main", "-m", f"Work (#{number})", "main^{tree}")
        world.repo.git("update-ref", "refs/heads/main", later)
    fix = world.commit("main", "Fix a\n\nA regression from #900.", {"helper.c": "long helper;\n"})
    assert traced(world, fix) == (False, [cause])


def test_a_cause_beyond_the_bound_leaves_doubt_and_a_long_history_leaves_the_clone_alone(world):
    world.commit("main", "Speed up a", {"a.txt": lines("a", l3="take the short cut")})
    time = int(world.repo.git("log", "-1", "--format=%ct", "main"))
    idle = f"commit refs/heads/main\ncommitter A <a@example.com> {time} +0000\ndata 4\nIdle\n"
    world.repo.git("fast-import", "--quiet", stdin=f"{idle}from refs/heads/main^0\n" + idle * 10_100)
    near = world.commit("main", "Speed up b", {"b.txt": lines("b", l3="take the short cut")})
    for name in "ab":
        world.commit("main", f"Fix a crash in {name}", {f"{name}.txt": lines(name, l3="go the safe way")})
    world.make_clone()
    rows = world.run("sweep", "--to", "rel", "--since", near, "--all").rows
    assert [(row["affected"], row["introduced_by"]) for row in rows] == [(None, []), (False, [near])]
    assert not list(world.clone.rglob("commit-graph*"))


CLOSING = "def finish(job):\n    handle = job.open()\n    job.count -= 1\n    close(handle)\n%s"


@pytest.mark.parametrize("path", ["job.py", "lib/work.py"])
def test_a_short_line_is_known_under_new_names_whatever_is_blamed(empty, path):
    world = empty.start({"job.py": CLOSING % "    close(handle)\n"})
    renamed = CLOSING.replace("handle", "fd")
    blamed = world.commit("main", "Shorten names", {"job.py": None} | {path: renamed % "    close(fd)\n"})
    fix = world.commit("main", f"Fix closing twice\n\nFixes: {blamed}", {path: renamed % ""})
    assert traced(world, fix)[0] is not False


def test_the_branch_wrote_the_same_fault_in_its_own_names(world):
    world.commit("main", "Finish jobs", {"a.txt": lines("a") + CLOSING % "    close(handle)\n"})
    own = (CLOSING % "    close(handle)\n").replace("handle", "fd").replace("finish", "end")
    world.commit("rel", "End the work", {"a.txt": own + lines("a", l5="other")})
    fix = world.commit("main", "Fix closing twice", {"a.txt": lines("a") + CLOSING % ""})
    assert traced(world, fix)[0] is not False


@pytest.mark.parametrize("blames", [True, False])
def test_every_file_needs_its_own_proof(world, blames):
    cause = world.commit("main", "Add a helper", {"helper.c": "int helper = 0;\n"})
    guarded = lines("b", l5="b holds line number 5\ncheck the size of the stack first")
    message = "Look first" + f"\n\nFixes: {cause}" * blames
    fix = world.commit("main", message, {"helper.c": "int helper = 1;\n", "b.txt": guarded})
    assert traced(world, fix)[0] is None


def test_a_fix_that_only_adds_is_left_out_only_where_its_place_is_missing(world):
    cause = world.commit("main", "Add a helper", {"helper.c": "open_the_door();\nwalk_in();\n"})
    blame = f"Fix a crash\n\nFixes: {cause}"
    new = world.commit("main", blame, {"helper.c": "open_the_door();\nlook();\nwalk_in();\n"})
    old = world.commit("main", blame, {"b.txt": lines("b", l5="b holds line number 5\nlook first")})
    assert [traced(world, fix)[0] for fix in (new, old)] == [False, True]


def test_notes_are_never_ruled_out(world):
    world.commit("main", "Start the notes", {"CHANGELOG.md": "# Changes\n\n- The parser is quick\n"})
    noted = world.commit("main", "Correct the notes", {"CHANGELOG.md": "# Changes\n\n- The reader is quick\n"})
    assert traced(world, noted)[0] is None


@pytest.mark.parametrize(
    ("path", "on_branch", "bumped", "mended"),
    [
        ("requirements.txt", "proxy.py ~= 2.4.0a2", "proxy-py==2.4.0rc6", "proxy-py==2.4.3"),
        ("requirements.txt", "pillow", "pillow==9.0.1", "pillow==9.2.0"),
        ("ci.yml", "uses: some/action@v2", "uses: some/action@3.1.0", "uses: some/action@v3.1.0"),
        (
            "ci.yml",
            f"uses: some/action@{'a1' * 20}",
            f"uses: some/action@{'2b' * 20}",
            f"uses: some/action@{'c3' * 20}",
        ),
        ("deps.js", 'lodash: "^4.16.0",', 'lodash: "^4.17.19",', 'lodash: "^4.17.21",'),
        ("Gemfile", "gem 'rack', '~> 1'", "gem 'rack', '~> 2'", "gem 'rack', '~> 3'"),
    ],
)
def test_an_older_version_of_what_a_fix_bumps_is_not_cleared(empty, path, on_branch, bumped, mended):
    world = empty.start({path: f"{on_branch}\n"})
    world.commit("main", "Update", {path: f"{bumped}\n"})
    fix = world.commit("main", "Take the version without the hole", {path: f"{mended}\n"})
    assert world.run("check", fix, "--to", "rel").row["affected"] is not False


def test_a_bump_of_what_the_branch_does_not_use_is_cleared(empty):
    world = empty.start({"requirements.txt": "flask==1.0\n"})
    world.commit("main", "Read images", {"requirements.txt": "flask==1.0\npillow==9.0.1\n"})
    fix = world.commit("main", "Take the version without the hole", {"requirements.txt": "flask==1.0\npillow==9.2.0\n"})
    assert world.run("check", fix, "--to", "rel").row["affected"] is False
