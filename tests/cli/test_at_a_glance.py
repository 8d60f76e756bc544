"""What a command prints fits the screen, names things, and says a shared phrase once."""

from pathlib import Path

import pytest

from backportbot.cli import layout
from tests.terminal import Terminal
from tests.world import lines

LONG = "Fix the handling of " + "very " * 30 + "long titles"


def four_fixes(world):
    return [world.merged(f"{LONG} {name}", {f"{name}.c": f"int {name};\n"}) for name in "wxyz"]


def test_a_sweep_fits_the_screen_and_says_a_shared_phrase_once(world):
    four_fixes(world)
    world.clash(), world.fix()
    said = world.text("sweep", "--to", "rel").out
    assert max(map(len, said.splitlines())) <= 120
    assert (said.count("is a fix"), said.count("very"), said.count("Conflicts in a.txt.")) == (1, 120, 1)


def test_no_note_starts_with_a_but_that_answers_nothing():
    entries = [layout.Entry([name, "Title"], ["is a fix", f"but is {name}"], ["is a fix"]) for name in "wxyz"]
    notes = [line.text.strip() for line in layout.listed(["change", "title"], entries) if line.is_note]
    assert notes == ["is w", "is x", "is y", "is z"]


def test_the_overview_fits_the_screen(world):
    world.configure("[branches.rel]")
    world.merged(LONG, {"w.c": "int w;\n"})
    said = world.text("status").out
    assert (max(map(len, said.splitlines())) <= 120, said.count("very")) == (True, 30)


def test_a_warning_of_the_overview_names_its_branch(world):
    first = world.fix()
    world.commit("rel", "The same", {"a.txt": lines("a", l3="fixed")})
    world.merged(f"Mend a test, a follow-up to #{first.number}", {"tests/test_a.py": "x = 1\n"})
    world.configure("[branches.rel]")
    assert "warning: rel: #2 mends only tests" in world.text("status").err


def test_a_batch_names_a_file_that_git_merged_once(world):
    world.commit("rel", "Own", {"b.txt": lines("b", l4="own")})
    world.fix("a"), world.fix("b"), world.merged("Fix more", {"a.txt": lines("a", l3="fixed", l9="too")})
    world.run("pick", 1, 2, 3, "--to", "rel", "--together")
    assert "**Merged by git:** `a.txt`\n" in world.backports()[0].body


def test_the_checklist_and_the_gate_give_titles_and_no_phrase_for_each(world):
    four_fixes(world)
    world.run("pick", 1, 2, 3, "--to", "rel")
    world.run("pick", 4, "--to", "rel")
    listed = world.checklist()
    assert listed.count(": testing — Fix the handling of") == 4
    assert listed.count("#1, #2, #3, #4 ") == 1
    said = world.text("status", "rel").out
    assert (said.count("Fix the handling of"), said.count("Its backport is testing: all 4")) == (4, 1)
    assert f"open #{world.backports()[0].number}" in said


def test_a_checklist_from_before_titles_keeps_its_items_and_gains_them(world):
    world.fix("a", title="Fix `a` for @someone"), world.fix("b")
    world.run("pick", 1, "--to", "rel")
    (page,) = (comment for comment in world.repo.comments if '"kind":"checklist"' in comment.body)
    page.body = page.body.partition(',"titles"')[0] + "} -->"
    world.run("pick", 2, "--to", "rel")
    assert world.checklist().count("testing") == 2
    world.run("track", "--to", "rel")
    assert "— Fix `a` for @\u2060someone" in world.checklist()


def test_a_pause_gives_each_doubt_under_its_file(world):
    world.commit("rel", "Own", {"a.txt": lines("a", l3="the holds line number 3")})
    pull = world.merged("Mend", {"a.txt": lines("a", l3="a holds line number three")})
    said = world.text("resolve", pull.number, "--to", "rel", "--local").out
    assert "Review the suggestion" in said and "different words" in said and said.count("a.txt") == 1


def test_each_pause_names_its_commit_and_nothing_is_both_lacking_and_there(world):
    world.commit("rel", "Own", {"a.txt": lines("a", l3="own")})
    pull = world.merged("Mend", {"a.txt": lines("a", l3="one")}, {"a.txt": lines("a", l3="two")}, method="rebase")
    said = world.text("resolve", pull.number, "--to", "rel", "--local").out
    assert "Commit 1 of 2: " in said and "Mend, part 1" in said
    Path(world.clone, ".git/backportbot/resolve/a.txt").write_text(lines("a", l3="own and one"))
    said = world.text("continue").out
    assert f"Commit 2 of 2: {pull.merge_commit[:10]} Mend, part 2" in said
    assert "the branch has" in said and "the branch lacks" not in said


@pytest.mark.parametrize(
    "command",
    ["pick 1 --to", "check 1 --to", "resolve 1 --to", "sweep --to", "find Fix --to", "track --to", "why 1 --to",
     "status", "notes", "prepare", "release"],
)  # fmt: skip
def test_a_wrong_branch_gets_the_nearest_name(world, command):
    world.cut("maintenance/2.2.x"), world.cut("maintenance/2.1.x"), world.fix()
    ran = world.text(*command.split(), "2.2.x")
    assert "maintenance/2.2.x" in ran.out + ran.err and "2.1.x" not in ran.out + ran.err


@pytest.mark.parametrize("typed", ["2.2", "v2.2.x", "origin/maintenance/2.2.x", "maintainance/2.2.x"])
def test_the_same_version_is_nearer_than_like_letters(world, typed):
    world.cut("maintenance/2.2.x"), world.cut("v2.3.x")
    assert "Did you mean maintenance/2.2.x?" in world.text("notes", typed).err


def test_an_issue_is_called_one(world):
    ran = world.text("why", world.repo.open_issue("A crash").number)
    assert ran.code == 2 and "#1 is an issue, not a pull request." in ran.err


def test_notes_do_not_call_a_revert_a_fix(world):
    fix = world.commit("rel", "Fix a crash", {"a.txt": lines("a", l3="fixed")})
    world.repo.git("tag", "v1.0.0", fix)
    world.revert("rel", fix, {"a.txt": lines("a")})
    assert [row["category"] for row in world.run("notes", "rel", "--since", "v1.0.0").rows] == ["reverts"]


def test_warnings_and_errors_fit_a_terminal_and_are_one_line_in_a_pipe(world):
    world.fix()
    world.git("fetch")
    for arguments, kind in [(("sweep", "--to", "rel", "--offline"), "warning"), (("check", "!1"), "error")]:
        (whole,) = (line for line in world.text(*arguments).err.splitlines() if line.startswith(kind))
        with Terminal(arguments, world.clone, world.env | world.github_env(), columns=50) as terminal:
            terminal.finish()
        shown = terminal.text[terminal.text.index(kind) :].split("\n")
        assert len(whole) > 50 and shown[1].startswith("  ")
        assert " ".join(" ".join(shown).split()).startswith(whole)
