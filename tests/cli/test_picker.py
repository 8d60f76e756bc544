"""Choosing changes on a terminal."""

from functools import partial
from threading import Event

import pytest

from tests.standin.server import Fault
from tests.terminal import BACKSPACE, CTRL_A, CTRL_C, DOWN, ENTER, ESCAPE, PAGE_DOWN, TAB, Terminal
from tests.world import lines


def opened(world, *arguments, **size):
    return Terminal(arguments, world.clone, world.env | world.github_env(), **size)


def backported(world):
    return sorted((pull.base, world.picked(pull.head, pull.base)) for pull in world.repo.pulls() if pull.base != "main")


@pytest.mark.parametrize("columns", [80, 160])
def test_search_choose_several_and_a_branch(active, columns):
    crash, leak = active.fix("a", title="Fix a crash in \x1b[31m<b>größe</b>"), active.fix("b", title="Fix a leak")
    active.merged("Fix the long list", {"c.txt": lines("c") + lines("more", 60)})
    with opened(active, "pick", columns=columns) as terminal:
        terminal.wait_for("3 of 3, 0 chosen", "<b>größe</b>", "Esc quit")
        terminal.type("LONG").wait_for("1 of 3", "+more holds line number 1\n", "rel: clean", "old: clean")
        terminal.type(PAGE_DOWN * 5).wait_for("+more holds line number 45")
        terminal.type(f"{BACKSPACE * 4}crash fix{TAB}").wait_for("> [x] #1", "1 chosen", "+fixed")
        terminal.type(f"{BACKSPACE * 9}leak{TAB}{ENTER}").wait_for("Backport to", "[x] old: #1 #2", "[x] rel: #1 #2")
        assert terminal.type(f" {ENTER}").finish() == 0
        assert "/pull/5" in terminal.text and "Next: backportbot status rel" in terminal.text
    assert backported(active) == sorted([("rel", [crash.merge_commit]), ("rel", [leak.merge_commit])])


def test_all_that_match_are_chosen_at_once_and_put_back(world):
    crashes = [world.fix(name, title=f"Fix a crash in {name}") for name in "ab"]
    world.fix("c", title="Fix a leak")
    with opened(world, "pick", "--to", "rel") as terminal:
        terminal.wait_for("3 of 3, 0 chosen").type(CTRL_A).wait_for("3 chosen").type(CTRL_A).wait_for("0 chosen")
        terminal.type(f"in crash{CTRL_A}").wait_for("2 of 3, 2 chosen").type(ENTER).wait_for("Backport to")
        assert terminal.type(ENTER).finish() == 0
    assert backported(world) == sorted(("rel", [pull.merge_commit]) for pull in crashes)


def test_choosing_a_change_offers_what_it_needs_and_what_mends_it(world):
    first = world.merged("Add a feature", {"a.txt": lines("a", l3="a new feature")})
    fix = world.merged("Fix a crash", {"a.txt": lines("a", l3="checked twice", l9="guarded")})
    later = world.merged(f"Follow-up to #{fix.number}", {"b.txt": lines("b", l3="mended")})
    with opened(world, "sweep", "--to", "rel", "--interactive", "--together") as terminal:
        terminal.wait_for("Search:").type(f"#2 crash{TAB}")
        terminal.wait_for("Needs #1 Add a feature", "Followed up by #3", "Take these 2 too?")
        terminal.type("y").wait_for("3 chosen").type(ENTER).wait_for("[x] One pull request")
        assert terminal.type(ENTER).finish() == 0
    assert backported(world) == [("rel", [pull.merge_commit for pull in (first, fix, later)])]


@pytest.mark.parametrize(("keys", "code"), [(ESCAPE, 0), (CTRL_C, 130)])
def test_going_back_and_leaving_write_nothing(world, keys, code):
    world.fix("a"), world.fix("b")
    with opened(world, "pick", "--to", "rel") as terminal:
        terminal.wait_for("2 of 2").type(f"{DOWN}{ENTER}").wait_for("Backport to").type(ESCAPE)
        terminal.wait_for("1 chosen").type(f"zzz{TAB}").wait_for("Nothing matches.")
        assert terminal.type(keys).finish() == code
    assert not world.server.writes


@pytest.mark.parametrize("arguments", [["pick"], ["sweep", "--interactive"]])
def test_without_a_terminal_nothing_is_asked(world, arguments):
    world.fix()
    ran = world.run(*arguments, "--to", "rel")
    assert (ran.code, ran.json["error"]["code"], world.server.log) == (2, "usage", [])
    assert "needs a terminal" in world.text(*arguments, "--to", "rel").err


def test_outlooks_fill_in_for_the_rows_in_sight(world):
    world.commit("rel", "Own", {f"{name}.txt": lines(name, l2="own") for name in "abc"})
    for name in "abc":
        world.fix(name)
    with opened(world, "pick", "--to", "rel") as terminal:
        terminal.wait_for(*(f"resolved  Fix {name}" for name in "abc"))
        assert terminal.type(ESCAPE).finish() == 0


def test_changes_can_be_read_and_chosen_before_they_are_ranked(world):
    wanted, present = world.fix("a"), world.fix("b")
    world.commit("rel", "Fix b", {"b.txt": world.read(present.merge_commit, "b.txt")})
    release = Event()
    # The sweep cannot end while the API is silent. The first screen needs only git.
    hold = Fault("call", " /repos/| /api/graphql", only_writes=False, times=1000, action=partial(release.wait, 90))
    world.server.faults.append(hold)
    with opened(world, "pick", "--to", "rel") as terminal:
        terminal.wait_for("until all are ranked", "untried   Fix a", "+fixed").type(f"{TAB}{DOWN}{TAB}{ENTER}")
        terminal.wait_for("ranked. 2 chosen")
        release.set()
        assert terminal.wait_for("Backport to").type(ENTER).finish() == 0
    assert hold.struck and backported(world) == [("rel", [wanted.merge_commit])]
