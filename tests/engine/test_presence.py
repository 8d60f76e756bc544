"""Whether a change is on a branch, and the evidence for it."""

import pytest

from tests.world import lines

FIXED = {f"l{n}": f"the fix rewrites line {n}" for n in range(3, 9)}
OTHER = {"GIT_AUTHOR_NAME": "Other", "GIT_AUTHOR_EMAIL": "other@example.com"}


def check(world, pull):
    return world.run("check", pull.number, "--to", "rel").row


@pytest.mark.parametrize(
    ("message", "edits", "code"),
    [
        ("Reworded\n\n(cherry picked from commit SOURCE)", {"l3": "quite different"}, "trailer"),
        ("Squashed\n\n(cherry picked from commits SOURCE\nand another)", {"l3": "quite different"}, "trailer"),
        ("Two at once\n\nBackport of #1 and #77", {"l3": "quite different"}, "reference"),
        ("Reworded\n\nBackport of SOURCE from main.", {"l3": "quite different"}, "trailer"),
        ("Reworded\n\n(Backported from master commit SOURCE)", {"l3": "quite different"}, "trailer"),
        ("Groundwork\n\nNeeded for the backport of commit SOURCE.", {"l12": "something else"}, None),
        ("Some of it\n\nThis is partly cherry-picked from SOURCE.", {"l12": "something else"}, None),
        ("[rel] Fix the parser (#1) (#9)", {"l3": "quite different"}, "reference"),
        ("Update", FIXED | {"l12": "and more"}, "patch"),
        ("Update", FIXED | {"l8": "adapted to the branch"}, "adapted"),
        ("Related to #1", {"l12": "something else"}, None),
        ("Do not backport #1", {"l12": "something else"}, None),
        ("Fix the parser", {"l12": "something else"}, None),
    ],
)
def test_each_layer_of_evidence(world, message, edits, code):
    pull = world.merged("Fix the parser", {"a.txt": lines("a", **FIXED)})
    commit = world.commit(
        "rel", message.replace("SOURCE", pull.merge_commit), {"a.txt": lines("a", **edits)}, env=OTHER
    )
    row = check(world, pull)
    assert (row["status"], row["reason_code"]) == ("present" if code else "clean", code)
    assert code or not row["missing"]
    assert not code or commit[:10] in row["reason"]


@pytest.mark.parametrize("files", [{"docs/use.md": "Quote the level.\n"}, {"tests/test_a.py": "assert a\n"}, {}])
def test_a_release_that_files_a_news_fragment_reverts_nothing(world, files):
    note = "changelog/12.doc.rst"
    pull = world.merged("Say how to set the level", files | {note: "The level must be quoted.\n"})
    world.pick(pull)
    world.repo.merge(*world.backports())
    released = world.commit("rel", "Release 1.0.1", {note: None, "CHANGES.rst": "- The level must be quoted.\n"})
    world.repo.git("tag", "v1.0.1", released)
    row = check(world, pull)
    assert (row["status"], row["released_in"]) == ("present", "v1.0.1")


def test_a_pick_that_would_only_bring_back_a_news_fragment_is_present(world):
    note, rest = (
        {"changelog/12.bugfix.rst": "Fixed it.\n"},
        {"a.txt": lines("a", **FIXED), "b.txt": lines("b", **FIXED)},
    )
    pull, only_a_note = world.merged("Fix both", note | rest), world.merged("Note", {"changelog/9.doc.rst": "New.\n"})
    for path, text in rest.items():
        assert check(world, pull)["status"] == "clean"
        world.commit("rel", "Update", {path: text}, env=OTHER)
    world.repo.git("tag", "v1.0.1", "rel")
    row = check(world, pull)
    assert (row["status"], row["released_in"]) == ("present", "v1.0.1")
    assert check(world, only_a_note)["status"] == "clean"


@pytest.mark.parametrize(("title", "status"), [("Do #1 another way", "skipped"), ("Rework the files", "clean")])
def test_a_fix_that_the_trunk_replaced_on_purpose_is_not_owed_again(world, title, status):
    first = world.merged("Fix the parser", {"a.txt": lines("a", **FIXED)})
    second = world.merged(title, {"a.txt": lines("a"), "b.txt": lines("b", l2="handled here")})
    for pull in (first, second):
        opened = world.pick(pull).row["backport_pull"]
        world.repo.merge(next(each for each in world.backports() if each.number == opened))
    assert check(world, first)["status"] == status


@pytest.mark.parametrize(("keeps_the_rest", "status"), [(True, "skipped"), (False, "clean")])
def test_a_rework_that_keeps_a_part_of_a_fix_frees_a_branch_that_keeps_it_too(world, keeps_the_rest, status):
    first = world.merged("Fix the parser", {"a.txt": lines("a", **FIXED), "c.txt": lines("c", l3="checked")})
    rework = {"a.txt": lines("a"), "b.txt": lines("b", l2="handled here")}
    second = world.merged("Do #1 another way", rework)
    world.pick(first)
    world.repo.merge(*world.backports())
    adapted = rework | {"b.txt": lines("b", l2="handled here now")} | ({} if keeps_the_rest else {"c.txt": lines("c")})
    world.commit("rel", f"Do it another way\n\n(cherry picked from commit {second.merge_commit})", adapted)
    assert check(world, first)["status"] == status


def test_a_fix_stays_owed_where_the_branch_lost_it_and_lacks_what_replaced_it(world):
    first = world.merged("Fix the parser", {"a.txt": lines("a", **FIXED)})
    world.merged("Do #1 another way", {"a.txt": lines("a"), "b.txt": lines("b", l2="handled here")})
    world.pick(first)
    world.repo.merge(*world.backports())
    world.commit("rel", "Sync the files", {"a.txt": lines("a")})
    assert check(world, first)["status"] == "clean"


@pytest.mark.parametrize(
    ("heading", "others", "is_skipped"),
    [
        ("2.0.1 (2026-02-01)", [], True),
        ("2.0.1 (2026-02-01)", ["docs/release-2.0.1.md", "docs/install.md"], True),
        ("2.0.1 (2026-02-01)", ["docs/install.md"], False),
        ("2.0.1 (unreleased)", [], False),
    ],
)
def test_the_notes_of_a_newer_series_release_are_not_offered(empty, heading, others, is_skipped):
    def notes(*headings):
        return {"CHANGES.md": "# Changes\n" + "".join(f"\n## {each}\n\n- News of {each[:5]}\n" for each in headings)}

    world, earlier = empty.start(notes("1.4.0 (2025-01-01)"), ("1.4.x",)), ("2.0.0 (2026-01-01)", "1.4.0 (2025-01-01)")
    world.commit("main", "Release 2.0.0", notes(*earlier))
    pull = world.merged("Copy the notes", notes(heading, *earlier) | dict.fromkeys(others, "Text\n"))
    assert (world.run("check", pull.number, "--to", "1.4.x").row["status"] == "skipped") == is_skipped


def test_author_and_date_are_evidence(world):
    written = {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z"}
    source = world.commit("main", "Fix it", {"a.txt": lines("a", l3="fixed")}, env=written)
    world.commit("rel", "Fix it", {"a.txt": lines("a", l9="fixed elsewhere")}, env=written)
    assert world.run("check", source, "--to", "rel").row["reason_code"] == "author"


@pytest.mark.parametrize(("line", "is_present"), [("guard()", True), ("other()", False)])
def test_a_pick_into_the_file_that_the_trunk_has_split_is_known_by_its_author(world, line, is_present):
    written = {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z"}
    world.commit("main", "Split a", {"a.txt": lines("a", 8), "part.txt": lines("part")})
    source = world.commit("main", "Guard it", {"part.txt": lines("part") + "guard()\n"}, env=written)
    world.commit("rel", "Guard it", {"a.txt": lines("a") + f"{line}\n"}, env=written)
    assert (world.run("check", source, "--to", "rel").row["status"] == "present") is is_present


def test_a_chain_of_trailers_is_followed(active):
    pull = active.fix()
    between = active.commit("old", f"One\n\n(cherry picked from commit {pull.merge_commit})", {"x": "x\n"})
    active.commit("rel", f"Two\n\n(cherry picked from commit {between})", {"a.txt": lines("a", l3="fixed")})
    active.git("fetch", "-q")
    assert check(active, pull)["reason_code"] == "trailer"


def test_weak_evidence_is_only_a_hint(world):
    pull = world.merged("Fix", {"a.txt": lines("a", **FIXED)})
    half = world.commit("rel", "Update", {"a.txt": lines("a", **dict(list(FIXED.items())[:4]))})
    row = check(world, pull)
    assert (row["status"], row["warnings"]) == ("conflict", [f"{half[:10]} on rel may be a backport of it."])


def test_the_same_line_added_elsewhere_is_not_the_fix(world):
    pull = world.merged("Fix one leak", {"a.txt": lines("a", l2="a holds line number 2\nfree(p);")})
    world.commit("rel", "Fix another", {"a.txt": lines("a", l10="a holds line number 10\nfree(p);")})
    assert check(world, pull)["status"] == "clean"


def test_commits_that_are_there_are_left_out_and_the_rest_are_picked(world):
    first = {"a.txt": lines("a", l3="fixed")}
    pull = world.merged("Fix", first, {"b.txt": lines("b", l3="fixed")}, method="rebase")
    world.commit("rel", "Update", first, env=OTHER)
    row = world.pick(pull).row
    assert world.picked(row["branch"]) == row["commits"][1:]
    world.repo.merge(world.backports()[0])
    ran = world.pick(pull)
    assert (ran.code, ran.statuses) == (0, ["present"])


def test_a_branch_that_is_merged_back_still_shows_its_backports(world):
    pull = world.fix()
    world.commit("rel", "Backport #1", {"a.txt": lines("a", l9="fixed here")})
    world.commit("main", "Merge rel", {}, merging=world.repo.tip("rel"))
    assert check(world, pull)["status"] == "present"


@pytest.mark.parametrize("says_so", [True, False])
def test_a_revert_on_the_branch_takes_it_away_and_a_reland_brings_it_back(world, says_so):
    pull = world.fix()
    picked = world.commit(
        "rel", f"Fix a\n\n(cherry picked from commit {pull.merge_commit})", {"a.txt": lines("a", l3="fixed")}
    )
    undone = {"a.txt": lines("a")}
    revert = world.revert("rel", picked, undone) if says_so else world.commit("rel", "Back out", undone)
    assert check(world, pull)["status"] == "clean"
    world.revert("rel", revert, {"a.txt": lines("a", l3="fixed")})
    assert check(world, pull)["status"] == "present"


@pytest.mark.parametrize(
    ("reland", "status"), [(None, "skipped"), ("revert", "clean"), ("same", "clean"), ("amended", "skipped")]
)
def test_a_change_that_the_trunk_reverted_is_skipped_unless_it_came_back(world, reland, status):
    pull = world.fix()
    revert = world.revert("main", pull.merge_commit, {"a.txt": lines("a")})
    if reland == "revert":
        world.revert("main", revert, {"a.txt": lines("a", l3="fixed")})
    elif reland:
        world.commit(
            "main", "Reland Fix a", {"a.txt": lines("a", l3="fixed")} | ({"z": "z\n"} if reland == "amended" else {})
        )
    row = check(world, pull)
    assert row["status"] == status
    assert ("amended" in (row["reason"] or "")) == (reland == "amended")


def test_a_branch_cut_before_the_revert_is_offered_it(world):
    pull = world.fix()
    world.cut("rel")
    revert = world.revert("main", pull.merge_commit, {"a.txt": lines("a")})
    row = check(world, pull)
    assert (row["status"], row["reason_code"]) == ("present", "ancestor")
    assert f"pick {revert[:10]}" in row["warnings"][0]


def test_the_same_words_in_other_spots_are_another_edit(empty):
    call = "void start(void)\n{{\n    open_port(port, {}, {});\n}}\n"
    empty.start({"port.c": call.format("false", "false")})
    empty.commit("rel", "Update", {"port.c": call.format("false", "true")}, env=OTHER)
    pull = empty.merged("Verify the peer", {"port.c": call.format("true", "false")})
    assert check(empty, pull)["status"] == "conflict"


def test_half_of_the_new_lines_beside_another_are_not_the_fix(empty):
    def code(*steps):
        body = "".join(f"    {step};\n" for step in ("begin()", *steps, "end()"))
        return {"io.c": f"void start(void)\n{{\n{body}}}\n"}

    shared = "lock_the_table(table, mode, owner)", "count_the_call(stats, name)"
    empty.start(code())
    empty.commit("rel", "Update", code(*shared, "trace()"), env=OTHER)
    pull = empty.merged("Check the caller", code(*shared, "require_admin(user)", "audit(user)"))
    assert check(empty, pull)["status"] == "conflict"


def gems(*names):
    return {"Gemfile": "".join(f"gem {name}\n" for name in names)}


@pytest.mark.parametrize(("other", "status"), [("'haml'", "present"), ("'puma', require: false", "conflict")])
def test_a_line_that_the_branch_keeps_elsewhere_is_found_unless_another_is_on_its_subject(empty, other, status):
    world = empty.start(gems("'puma'", "'yard'", other, "'slim'", "'stylus'", "'rabl'"))
    world.commit("main", "Sort", gems("'yard'", other, "'slim'", "'puma'", "'rabl'"))
    fix = world.merged("Pin puma until the specs pass", gems("'yard'", other, "'slim'", "'puma', '~> 5'", "'rabl'"))
    world.commit("rel", "Pin", gems("'puma', '~> 5'", "'yard'", other, "'slim'", "'stylus'", "'rabl'"), env=OTHER)
    assert check(world, fix)["status"] == status


def test_undoing_one_edit_of_many_is_not_called_a_revert_of_all(world):
    fix = world.merged("Fix much", {"a.txt": lines("a", **FIXED), "b.txt": lines("b", l3="fixed")})
    world.cut("rel")
    undoing = world.commit("rel", "Tidy", {"b.txt": lines("b")})
    assert check(world, fix)["warnings"] == [
        f"It was on rel, and {undoing[:10]} reverted at least one of its edits there."
    ]


@pytest.mark.parametrize(("later", "status"), [("20", "conflict"), ("10", "present")])
def test_a_value_that_the_branch_had_years_before_is_no_backport(empty, later, status):
    def commit(branch, year, message, files):
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{year}-01-01T00:00:00Z")
        return world.commit(branch, message, files, env=dates)

    def setting(value):
        return {"a.txt": lines("a", l3=f"define(TIMEOUT, {value})")}

    world = empty.start(setting("5") | {"b.txt": lines("b")})
    commit("main", 2040, "Fix b", {"b.txt": lines("b", l3="fixed")})
    commit("rel", 2041, "Wait longer", setting("10"))
    commit("rel", 2042, "Tune", setting(later) | {"c.txt": lines("c")})
    fix = commit("main", 2045, "Fix a timeout", setting("10"))
    swept = [row["status"] for row in world.run("sweep", "--to", "rel", "--all").rows if row["commits"] == [fix]]
    assert swept == world.run("check", fix, "--to", "rel").statuses == [status]
