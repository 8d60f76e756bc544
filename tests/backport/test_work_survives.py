"""What people wrote and resolved outlasts the bot's later runs, a moving branch and a kill."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from backportbot.backport.publish import edited_text
from backportbot.render.templates import VARIABLES, Renderer
from tests.standin.server import Fault
from tests.world import lines

DRAFT = "**This draft holds unresolved conflicts** in `a.c`. To finish it:\n\n```sh\nbackportbot resolve 1 --to x\n```"


def pause(world, *fixes):
    together = ["--together"] * (len(fixes) > 1)
    return Path(world.run("resolve", *(fix.number for fix in fixes), "--to", "rel", *together).json["work_tree"])


def settle(work, *names):
    for name in names:
        (work / f"{name}.txt").write_text(lines(name, l3="both"))


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("Old\r\n\r\n- [ ] Tested\r\n\r\nEnd", "New\n\n- [ ] Tested\n\nEnd"),
        ("Mine\n\nOld\n\n- [ ] Tested\n\nEnd\n\nAlso:\n- a", "Mine\n\nNew\n\n- [ ] Tested\n\nEnd\n\nAlso:\n- a"),
        ("Old\n\n- [ ] Tested\n\n```\nOld\n\nEnd\n```\n\nEnd", "New\n\n- [ ] Tested\n\n```\nOld\n\nEnd\n```\n\nEnd"),
        ("Old, I say\n\n- [ ] Tested\n\nEnd", "Old, I say\n\nNew\n\n- [ ] Tested\n\nEnd"),
        ("Old\n\n- [ ] Tested\n\nEnd, by me", "New\n\n- [ ] Tested\n\nEnd, by me"),
        ("Old\n\n- [ ] Tested", "New\n\n- [ ] Tested"),
    ],
)
def test_only_the_bots_own_blocks_are_renewed(edited, expected):
    written = edited_text.digests("Old\n\n- [ ] Tested\n\nEnd")
    assert edited_text.renewed(edited, written, "New\n\n- [ ] Tested\n\nEnd") == expected


def test_a_description_without_digests_loses_only_the_bots_set_phrases():
    current = f"Mine\n\n{DRAFT}\n\nQuoted\n\nBackport later\n\nBackport #1"
    renewed = edited_text.renewed(current, None, "Quoted\n\nBackport #1, #2")
    assert renewed == "Mine\n\nQuoted\n\nBackport later\n\nBackport #1, #2"


@pytest.mark.parametrize("has_digests", [True, False])
def test_a_draft_that_becomes_a_batch_keeps_its_title_and_notes(world, has_digests):
    world.configure("[conflicts]\ndraft = true\n")
    world.clash()
    one, two = world.fix("a"), world.fix("b")
    world.pick(one)
    (made,) = world.backports()
    body = made.body if has_digests else re.sub(r',"title":.*\]', "", made.body)
    made.title, made.body = "For the March release", f"{body}\r\nSigned off by QA."
    settle(pause(world, one, two), "a")
    world.run("continue")
    assert (made.title, "unresolved" in made.body) == ("For the March release", False)
    assert "Signed off by QA." in made.body and f"#{one.number}, #{two.number}" in made.body


@pytest.mark.parametrize("has_digests", [True, False])
def test_edits_to_a_batch_that_was_written_as_headings_survive_its_table(has_digests):
    change = VARIABLES["body"]["changes"][0] | {"needs": []}
    changes = [change | {"ref": f"#{n}", "title": f"Fix {n}", "body": f"Why {n}."} for n in (1, 2)]
    values = dict.fromkeys(VARIABLES["body"], ()) | {"changes": changes, "refs": ["#1", "#2"]}
    old = "### Fix 1 (#1)\n\nWhy 1.\n\n### Fix 2 (#2)\n\nWhy 2.\n\n---\n\nBackport #1, #2"
    edited = f"Hold this.\n\n{old.replace('Why 1.', 'Why 1, for rel.')}\n\nSigned off by QA."
    written = edited_text.digests(old) if has_digests else None
    renewed = edited_text.renewed(edited, written, Renderer({}, "").render("body", **values))
    expected = ["Hold this.", "| #1 | Fix 1 |", "Why 1, for rel.", "Why 2.", "</details>", "Backport #1", "Signed off"]
    assert sorted(expected, key=renewed.index) == expected and {renewed.count(text) for text in expected} == {1}


def test_a_closed_resolution_is_neither_deleted_nor_replaced(world):
    world.clash()
    settle(pause(world, fix := world.fix()), "a")
    row = world.run("continue").row
    world.repo.close(world.backports()[0])
    world.run("track", "--to", "rel")
    world.commit("rel", "Go back", {"a.txt": lines("a")})
    assert world.pick(fix).statuses == ["failed"]
    assert world.repo.tip(row["branch"]) == row["commit"]


def test_a_commit_that_was_purged_during_the_pause_is_not_pushed(world):
    kept = world.clash()
    world.commit("rel", "Add a key", {"key.pem": "private\n"})
    settle(pause(world, fix := world.fix()), "a")
    world.cut("rel", kept)
    row = world.run("continue").row
    assert world.repo.git("rev-parse", f"{row['commit']}^") == kept
    assert world.repo.git("diff", "--name-only", kept, row["commit"]) == "a.txt"
    assert (row["reason_code"], world.picked(row["branch"])) == ("by_hand", [fix.merge_commit])


def test_a_moved_branch_reopens_only_the_file_that_it_changed(world):
    world.clash("a"), world.clash("b")
    work = pause(world, world.merged("Fix", {f"{name}.txt": lines(name, l3="fixed") for name in "ab"}))
    settle(work, "a", "b")
    world.commit("rel", "Go a third way", {"b.txt": lines("b", l3="third")})
    assert [file["path"] for file in world.run("continue").json["paused"]["files"]] == ["b.txt"]
    assert "both" in (work / "b.txt").read_text()
    assert world.run("continue").json["error"]["code"] == "markers_left"
    settle(work, "b")
    row = world.run("continue").row
    assert [world.read(row["commit"], f"{name}.txt") for name in "ab"] == [lines(name, l3="both") for name in "ab"]


def test_a_change_that_arrived_meanwhile_leaves_the_batch_and_its_resolution_is_kept(world):
    world.clash()
    one, two = world.fix("a"), world.fix("b")
    settle(pause(world, one, two), "a")
    world.commit("rel", f"Fix a\n\n(cherry picked from commit {one.merge_commit})", {"a.txt": lines("a", l3="fixed")})
    ran = world.run("continue")
    assert (ran.statuses, world.picked(ran.rows[1]["branch"])) == (["present", "clean"], [two.merge_commit])
    ref = world.git("for-each-ref", "--format=%(refname)", "refs/backportbot/unused")
    assert "both" in world.git("show", f"{ref}:a.txt")


def test_a_merge_tool_leaves_a_finished_file_alone(world):
    world.clash("a"), world.clash("b")
    work = pause(world, world.merged("Fix", {f"{name}.txt": lines(name, l3="fixed") for name in "ab"}))
    settle(work, "a")
    world.git("config", "merge.tool", "theirs")
    world.git("config", "mergetool.theirs.cmd", 'cp "$REMOTE" "$MERGED"')
    world.git("config", "mergetool.theirs.trustExitCode", "true")
    world.text("continue", "--mergetool")
    head = f"refs/heads/{world.backports()[0].head}"
    assert (world.read(head, "a.txt"), world.read(head, "b.txt")) == (lines("a", l3="both"), lines("b", l3="fixed"))


def test_a_running_continue_locks_out_other_work_trees_until_it_is_killed(world):
    world.clash()
    settle(pause(world, fix := world.fix()), "a")
    world.git("worktree", "add", "--detach", linked := world.folder / "linked")
    refused = []

    def meanwhile():
        refused.append(world.run("abort", cwd=linked).json["error"]["code"])
        os.killpg(run.pid, signal.SIGKILL)

    world.server.faults.append(Fault("call", "POST .*/pulls$", action=meanwhile))
    run = world.spawn("continue")
    assert (world.finish(run).code, refused) == (-signal.SIGKILL, ["already_resolving"])
    row = world.run("continue", cwd=linked).row
    assert (world.picked(row["branch"]), len(world.backports())) == ([fix.merge_commit], 1)


def test_a_draft_of_a_batch_offers_the_command_for_all_of_it(world):
    world.configure("[conflicts]\ndraft = true\n")
    world.clash("b")
    one, two = world.fix("a"), world.fix("b")
    world.run("pick", one.number, two.number, "--to", "rel", "--together")
    assert f"resolve {one.number} {two.number} --to rel --together" in world.backports()[0].body


@pytest.mark.parametrize("command", ["continue", "pick"])
def test_what_a_person_writes_while_a_run_is_under_way_stays(world, command):
    world.configure("[conflicts]\ndraft = true\n")
    world.clash()
    world.pick(fix := world.fix())
    (made,) = world.backports()

    def meanwhile():
        made.title, made.body = "For the March release", f"Signed off by QA.\n\n{made.body}"

    if command == "continue":
        settle(pause(world, fix), "a")
    else:
        world.commit("rel", "Go back", {"a.txt": lines("a")})
    world.server.faults.append(edit := Fault("call", "/labels", action=meanwhile))
    ran = world.run("continue") if command == "continue" else world.pick(fix)
    assert (edit.struck, ran.code, made.title) == (1, 0, "For the March release")
    assert "Signed off by QA." in made.body and "unresolved" not in made.body


def generate(world, script):
    world.configure(f"[conflicts]\ngenerate = ['{sys.executable}', '-c', '{script}']\n")


def test_generated_files_follow_a_resolution_and_its_correction(world):
    generate(world, 'import shutil; shutil.copy("a.txt", "a.gen")')
    world.clash()
    fixes = [world.fix("a"), world.fix("b")]
    work = pause(world, *fixes)
    (work / "a.txt").write_text(lines("a", l3="first try"))
    world.server.faults.append(Fault("before", "POST .*/pulls$"))
    assert world.run("continue").statuses == ["failed", "failed"]
    settle(work, "a")
    ran = world.run("continue")
    branch = ran.rows[0]["branch"]
    assert (ran.statuses, world.read(branch, "a.gen")) == (["resolved", "clean"], lines("a", l3="both"))
    assert world.picked(branch) == [fix.merge_commit for fix in fixes]


def test_a_failing_generator_makes_a_draft_of_a_resolution(world):
    generate(world, 'raise SystemExit("no compiler")')
    world.clash()
    settle(pause(world, world.fix()), "a")
    row = world.run("continue").row
    assert "no compiler" in row["reason"] and world.backports()[0].draft
    assert world.read(row["commit"], "a.txt") == lines("a", l3="both")


@pytest.mark.parametrize("options", [[], ["--local"]])
def test_a_suggestion_that_was_accepted_is_not_sent_back_to_resolve(empty, options):
    world = empty.start({"requirements.txt": "flask==1.0\n"})
    world.commit("rel", "Pin", {"requirements.txt": "flask==1.0\nlxml==1.1\n"})
    fix = world.merged("Fix", {"requirements.txt": "flask==1.0\nlxml==1.3\n"})
    assert world.run("resolve", fix.number, "--to", "rel", *options).statuses == ["suggested"]
    said = world.text("continue").out
    assert "suggested" in said and "check what is still in doubt" in said
    for text in (said, *(each.body for each in (*world.backports(), *world.repo.comments))):
        assert "backportbot resolve" not in text
