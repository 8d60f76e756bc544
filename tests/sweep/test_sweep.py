"""What a sweep lists, opens and proposes."""

from tests import events
from tests.conftest import ACTIVE
from tests.standin.server import Fault
from tests.world import lines


def reasons(ran):
    return {
        row["title"]: row["chosen_code"] if row["status"] in ("clean", "conflict") else row["reason_code"]
        for row in ran.rows
    }


def asked(ran):
    return [row for row in ran.rows if row["chosen_code"] == "requested"]


def test_what_is_listed_and_why(world):
    had = world.fix("a", title="Speed up a")
    world.commit("rel", "Backport #1", {"a.txt": lines("a", l3="fixed")})
    world.merged("Asked for", {"x": "x\n"}, labels=["backport rel"])
    world.merged("Fix the install docs", {"docs/install.md": "x\n"})
    world.fix("b", title="Fix something uncategorised")
    world.merged("Add new docs", {"docs/new.md": "new\n"})
    world.merged("Fix the new docs", {"docs/new.md": "newer\n"})
    world.merged("Mend", {"z": "z\n"}, body=f"A regression from #{had.number}.")
    world.commit("main", f"Mend too\n\nFixes: {had.merge_commit[:12]}", {"w": "w\n"})
    world.merged("Fix build, not for old branches", {"Makefile": "x\n"}, labels=["No-Backport"])
    struck = world.merged("Fix cmake", {"a.cmake": "x\n"})
    world.repo.open_issue("Backports to rel", f"~#{struck.number}~")
    world.revert("main", had.merge_commit, {"a.txt": lines("a")})
    listed = {"Asked for": "requested", "Fix the install docs": "fix", "Fix something uncategorised": "likely"}
    listed |= {"Mend": "follow-up", "Mend too": "follow-up"}
    listed['Revert "Speed up a (#1)"'] = "follow-up"
    assert list(reasons(world.run("sweep", "--to", "rel")).items()) == list(listed.items())
    assert reasons(world.run("sweep", "--to", "rel", "--all")) == listed | {
        "Speed up a": "reference",
        "Add new docs": "not_chosen",
        "Fix the new docs": "never_had",
        "Fix build, not for old branches": "skip_label",
        "Fix cmake": "dropped",
    }
    assert reasons(world.run("sweep", "--to", "rel", "--category", "Docs")) == {"Fix the install docs": "fix"}
    assert list(reasons(world.run("sweep", "--to", "rel", "--since", struck.merge_commit))) == list(listed)[-1:]
    assert not world.server.writes


def test_apply_opens_a_bounded_number_and_the_next_run_continues(active):
    active.configure(ACTIVE + "[pick]\nmax_pulls = 1")
    pulls = [active.fix(name, labels=["backport rel"]) for name in "abc"]
    active.clash("a")
    assert [row["reason_code"] for row in asked(active.run("sweep", "--apply"))] == ["conflict", None, "deferred"]
    active.run("sweep", "--apply")
    assert [active.picked(made.head) for made in active.backports()] == [[pull.merge_commit] for pull in pulls[1:]]
    assert active.checklist().count("testing") == 2


def test_apply_together_and_locally(active):
    pulls = [active.fix(name, labels=["backport rel"]) for name in "ab"]
    assert [row["branch"] for row in asked(active.run("sweep", "--apply", "--local"))] == [
        "backport/1-to-rel",
        "backport/2-to-rel",
    ]
    assert not active.server.writes
    for _ in range(2):
        active.run("sweep", "--apply", "--together")
    assert [active.picked(made.head) for made in active.backports()] == [[pull.merge_commit for pull in pulls]]


def test_the_scheduled_sweep_proposes_and_one_command_accepts(active):
    for name in "ab":
        active.fix(name, title=f"Fix the build of {name}")
    active.repo.label(active.fix("c"), "backport rel", by="triager")
    assert active.event(*events.SCHEDULE, sweep="true", target_branches="rel", clone=()).code == 0
    (issue,) = active.repo.issues()
    assert not active.backports()
    assert "| #2 | Fix the build of b | clean | a fix in build |" in active.repo.comments[-1].body
    active.event(*events.comment(active, issue, "/accept all"))
    assert len(active.backports()) == 3


def test_a_sweep_out_of_quota_stops_and_says_what_is_left(active):
    for name in "abc":
        active.fix(name, labels=["backport rel"])
    active.server.faults = [Fault("limit", "POST .*/pulls$", skip=1, seconds=3000)]
    ran = active.run("sweep", "--apply", "--to", "rel")
    assert (ran.code, len(active.backports())) == (3, 1)
    assert "3 backports to rel are left for the next run to open or complete." in ran.json["warnings"]
    assert active.run("sweep", "--apply", "--to", "rel").code == 0
    assert active.checklist().count("testing") == 3


def test_a_branch_that_is_gone_does_not_stop_the_others(active):
    active.configure(ACTIVE + "[branches.gone]")
    active.fix(labels=["backport rel"])
    ran = active.run("sweep", "--apply")
    assert [(row["target"], row["reason_code"]) for row in ran.rows] == [
        ("gone", "unknown_branch"),
        ("rel", None),
        ("old", None),
    ]
    assert (ran.code, len(active.backports())) == (3, 1)
    assert active.run("sweep", "--to", "gone").row["commits"] == []


def test_refused_proposals_do_not_hide_what_was_opened(active):
    active.fix("a", labels=["backport rel"])
    active.run("sweep", "--apply")
    active.fix("b", title="Fix the build of b")
    active.server.faults = [Fault("refuse", "POST .*/comments$")]
    ran = active.run("sweep", "--apply")
    assert ran.code == 3
    assert [(row["source"], row["target"], row["status"], row["backport_pull"]) for row in ran.rows] == [
        ("sweep", "rel", "failed", None),
        ("#1", "rel", "clean", active.backports()[0].number),
        ("#5", "rel", "clean", None),
        ("#1", "old", "clean", None),
        ("#5", "old", "clean", None),
    ]


def test_a_fix_is_known_by_its_title_or_by_the_fault_that_its_message_describes(world):
    messages = {
        "The docs build should use a pinned theme": True,
        "Pin the docs theme\n\nThe build fails with the latest one.": True,
        "Add a docs theme\n\nNo issues were found with it.": False,
        "Tidy the docs\n\n* tidy\n* fix lint": False,
    }
    for n, message in enumerate(messages):
        world.commit("main", message, {f"docs/{n}.md": "x\n"})
    rows = world.run("sweep", "--to", "rel", "--all").rows
    assert [row["chosen_code"] == "fix" for row in rows] == list(messages.values())
