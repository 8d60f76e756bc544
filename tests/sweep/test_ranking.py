"""How a sweep scores its candidates, and shows the best."""

import pytest

from tests import events
from tests.world import lines


def by_title(ran):
    return {row["title"]: row for row in ran.rows}


def test_general_signs_rank_with_no_config_and_no_history(world):
    world.commit("main", "Add a theme", {"theme.c": "int theme;\n"}, env={"GIT_AUTHOR_NAME": "Ann"})
    world.fix("a", title="Rework the layout of a")
    world.fix("b", title="Fix a crash in b")
    bot = {"GIT_AUTHOR_NAME": "renovate[bot]"}
    world.commit("main", "Bump c\n\nUpstream says: fix a crash.", {"c.txt": lines("c", l3="v2")}, env=bot)
    rows = by_title(world.run("sweep", "--to", "rel", "--all"))
    assert list(rows) == ["Add a theme", "Rework the layout of a", "Fix a crash in b", "Bump c"]
    feature, neutral, crash, bump = rows.values()
    assert 1 > crash["score"] > neutral["score"] > feature["score"] > bump["score"] > 0
    assert crash["score_reasons"] == ["fixes a crash", "rel has the lines that it changes", "applies cleanly"]
    assert "looks like a feature" in "; ".join(feature["score_reasons"])
    assert (crash["chosen_code"], feature["reason_code"], bump["reason_code"]) == ("likely", "not_chosen", "not_chosen")
    assert not world.run("sweep", "--to", "rel", "--category", "docs").rows
    world.configure('[sweep]\ncategories = ["docs"]')
    assert not world.run("sweep", "--to", "rel").rows


@pytest.mark.parametrize(
    ("title", "labels", "news"),
    [
        ("Fix long headers", [], {}),
        ("Regression: long headers", [], {}),
        ("Avoid an overflow on long headers", [], {}),
        ("Reject long headers", [], {"changes/7.bugfix.rst": "Rejected.\n"}),
        ("Add a minor limit", ["Bug"], {}),
    ],
)
def test_a_plain_or_labelled_fix_is_listed_however_strong_the_others_are(world, title, labels, news):
    world.fix("a", title="Fix a crash in a")
    world.fix("b", title="Fix a leak in b")
    world.commit("rel", "Go another way", {"c.txt": lines("c", l3="different")})
    world.merged(title, {"c.txt": lines("c", l3="x"), "limits.c": "int max;\n", **news}, labels=labels)
    world.merged("Fix a typo", {"c.txt": lines("c", l3="y"), "words.c": "int words;\n"})
    rows = by_title(world.run("sweep", "--to", "rel"))
    assert (rows[title]["status"], rows[title]["chosen_code"]) == ("conflict", "likely")
    assert "Fix a typo" not in rows


def test_prefixes_say_what_kind_of_change_it_is(world):
    titles = ["BUG: long lines", "io: short lines", "ENH: wide lines"]
    for name, title in zip("abc", titles, strict=True):
        world.fix(name, title=title)
    fix, neutral, feature = world.run("sweep", "--to", "rel", "--all").rows
    assert fix["score"] > neutral["score"] > feature["score"]
    assert "looks like a feature" in "; ".join(feature["score_reasons"])


def test_a_change_gains_from_its_series_and_from_landing_soon_after_the_cut(world):
    cut = int(world.repo.git("log", "-1", "--format=%ct", "main"))

    def land(title, author, days):
        when = {"GIT_AUTHOR_NAME": author, "GIT_COMMITTER_DATE": f"{cut + days * 86400} +0000"}
        world.commit("main", title, {f"{title[-1]}.c": f"int {title[-1]};\n"}, env=when)

    land("Tune w", "Ann", 1)
    land("Tune x", "Ann", 60)
    land("Tune y", "Bob", 60)
    land("Fix a crash in z", "Bob", 60)
    early, alone, in_series, _ = world.run("sweep", "--to", "rel", "--all").rows
    assert min(early["score"], in_series["score"]) > alone["score"]
    assert "landed soon after the cut" in early["score_reasons"]
    assert "landed with likelier changes by its author" in in_series["score_reasons"]


def test_what_an_older_branch_took_counts_for_a_new_one(empty):
    world = empty.start(branches=["release-1.0"])
    for n in range(4):
        world.commit("main", f"Tune b, round {n}", {"b.txt": lines("b", l1=f"b is at {n}")})
        tuned = {"a.txt": lines("a", l1=f"a is at {n}")}
        source = world.commit("main", f"Tune a, round {n}", tuned)
        world.commit("release-1.0", f"Tune a\n\n(cherry picked from commit {source})", tuned)
    world.cut("rel")
    for name in "ab":
        world.commit("main", f"Adjust {name}", {f"{name}.txt": lines(name, l1=f"{name} is at 3", l9="adjusted")})
    world.make_clone()
    taken, passed_over = world.run("sweep", "--to", "rel", "--all").rows
    assert taken["score"] > passed_over["score"]
    assert "4 of 4 recent changes to a.txt were backported" in taken["score_reasons"]
    assert "but 0 of 4 recent changes to b.txt were backported" in passed_over["score_reasons"]


def test_a_word_that_the_project_backports_counts(empty):
    world = empty.start(branches=["release-1.0"])
    for n in range(52):
        for branch, title in (("main", "Polish"), ("main", "Harden"), ("release-1.0", "Harden")):
            commit = world.repo.git("commit-tree", "-p", branch, "-m", f"{title} part number {n} of all", "main^{tree}")
            world.repo.git("update-ref", f"refs/heads/{branch}", commit)
    world.cut("rel")
    world.fix("a", title="Harden a")
    world.fix("b", title="Polish b")
    world.make_clone()
    taken, passed_over = world.run("sweep", "--to", "rel", "--all").rows
    assert taken["score"] > passed_over["score"]
    assert "52 of 52 recent changes with 'harden' in the title were backported" in taken["score_reasons"]


def test_the_best_come_first_a_screenful_at_a_time_and_are_only_proposed(active):
    long_title = "Fix a crash " + "in a rather remote corner of the parser " * 4 + "at last"
    for n in range(22):
        active.commit("main", f"Fix the build, part {n}", {f"part{n}.cmake": "x\n"})
    active.fix(title=long_title)
    shown = active.text("sweep", "--to", "rel").out.splitlines()
    assert long_title in " ".join(" ".join(shown[2:5]).split())
    assert shown[-4:] == ["", "3 more for rel. To see them all, add --limit 0.", "", "Looked back to the cut for rel."]
    assert sum("Fix the build" in line for line in shown) == 19
    assert active.text("sweep", "--to", "rel", "--limit", 0).out.count("Fix the build") == 22
    assert active.event(*events.SCHEDULE, sweep="true", target_branches="rel").code == 0
    proposals = active.repo.comments[-1].body
    assert proposals.index(long_title) < proposals.index("part 0")
    assert "3 more will be shown" in proposals
    assert not active.backports()
    active.configure('[sweep]\nopen = ["likely"]')
    assert active.run("sweep", "--to", "rel", "--apply").code == 2


def test_a_tag_on_the_release_branch_starts_the_sweep_at_its_time(world):
    def on(day):
        return {"GIT_COMMITTER_DATE": f"2035-01-{day:02} 12:00 +0000"}

    world.commit("main", "Fix a", {"a.txt": lines("a", l3="fixed")}, env=on(1))
    world.repo.git("tag", "1.0.1", world.commit("rel", "Release 1.0.1", {"version": "1.0.1\n"}, env=on(2)))
    world.commit("main", "Fix b", {"b.txt": lines("b", l3="fixed")}, env=on(3))
    assert list(by_title(world.run("sweep", "--to", "rel", "--since", "1.0.1", "--all"))) == ["Fix b"]


@pytest.mark.parametrize(
    ("title", "path"),
    [("Add security policy", ".github/SECURITY.md"), ("Describe what to do after a crash", "docs/manual.txt")],
)
def test_prose_about_a_grave_fault_does_not_mend_one(world, title, path):
    world.commit("main", title, {path: "Write to us.\n"}, env={"GIT_AUTHOR_NAME": "Ann"})
    world.fix("a", title="Rework the layout of a")
    prose, neutral = world.run("sweep", "--to", "rel", "--all").rows
    assert prose["score"] < neutral["score"]
    assert not any("security flaw" in reason or "crash" in reason for reason in prose["score_reasons"])
    assert prose["chosen_code"] != "likely"
    assert not (title.startswith("Add") and prose["chosen_code"])


def test_a_changelog_alone_is_never_likely(world):
    world.commit("main", "ChangeLog: note the licence\n\nThanks for the report. To backport.", {"ChangeLog": "* A\n"})
    (row,) = world.run("sweep", "--to", "rel", "--all").rows
    assert row["reason_code"] == "not_chosen"


def test_the_bar_does_not_rise_with_the_other_changes(world):
    world.commit("main", "Handle long lines", {"a.txt": lines("a", l3="x")}, env={"GIT_AUTHOR_NAME": "Ann"})
    (alone,) = world.run("sweep", "--to", "rel").rows
    for name in "bc":
        world.fix(name, title=f"Fix a crash in {name}, reported for a backport")
    among_others = by_title(world.run("sweep", "--to", "rel"))["Handle long lines"]
    assert alone["chosen_code"] == among_others["chosen_code"] == "likely"


def test_the_bots_own_name_is_no_talk_of_backporting(world):
    world.commit("main", "Set up backportbot", {".github/workflows/backportbot.yml": "on: push\n"})
    world.commit("main", "Rework a\n\nThis needs a backport.", {"a.txt": lines("a", l3="new")})
    rows = by_title(world.run("sweep", "--to", "rel", "--all"))
    assert "mentions backporting" not in rows["Set up backportbot"]["score_reasons"]
    assert "mentions backporting" in rows["Rework a"]["score_reasons"]


@pytest.mark.parametrize("title", ["Update copyright year", "Fix the license headers"])
def test_licensing_is_listed_and_never_outranks_a_crash(world, title):
    world.commit("main", title, {"a.txt": lines("a", l1="2032")}, env={"GIT_AUTHOR_NAME": "Ann"})
    world.commit("main", "Avoid a crash in b", {"b.txt": lines("b", l3="fixed")})
    rows = by_title(world.run("sweep", "--to", "rel"))
    assert rows["Avoid a crash in b"]["score"] > rows[title]["score"]


@pytest.mark.parametrize(
    "title", ["Version bump for 2.1.dev1", "[release-plugin] prepare for next development iteration"]
)
def test_the_trunks_own_version_is_no_candidate(world, title):
    world.fix("a", title=title)
    world.fix("b", title="Bump zlib to 1.3")
    rows = by_title(world.run("sweep", "--to", "rel", "--all"))
    assert (rows[title]["status"], rows["Bump zlib to 1.3"]["status"]) == ("skipped", "clean")
