"""Backporting on GitLab, through the CLI."""

from pathlib import Path

import pytest

from tests.gitlab_standin.state import BOT, METHODS
from tests.world import lines

ACTIVE = '[branches.rel]\nsince = "2020-01-01"\n'
PARTS = ({"a.txt": lines("a", l3="fixed")}, {"b.txt": lines("b", l3="fixed")})


def merged_behind(lab, method):
    """A request of two commits that the trunk moved on from before it was merged, and has moved on from since."""
    pull = lab.propose("Fix both", *PARTS)
    lab.commit("main", "Before", {"before": "x\n"})
    lab.repo.merge(pull, method)
    lab.repo.forget_head(pull)
    lab.commit("main", "After", {"after": "x\n"})
    return pull


@pytest.mark.parametrize("method", METHODS)
def test_pick_takes_exactly_what_landed(lab, method):
    pull = merged_behind(lab, method)
    row = lab.pick(f"!{pull.number}").row
    (backport,) = lab.backports()
    assert (row["source"], row["status"]) == ("!1", "clean")
    assert lab.repo.git("diff", "--name-only", "rel", backport.head).split() == ["a.txt", "b.txt"]
    on_trunk = lab.repo.git("rev-list", "main").split()
    assert len(picked := lab.picked(backport.head)) == (1 if method.endswith("squash") else 2)
    assert set(picked) <= set(on_trunk)

    written = len(lab.server.writes)
    lab.pick(pull)
    assert len(lab.server.writes) == written
    lab.repo.merge(backport, method)
    assert lab.run("check", "!1", "--to", "rel").row["status"] == "present"


def test_a_train_is_told_from_its_neighbours_of_the_same_title(lab):
    pulls = [lab.propose("Fix it", {f"{name}.txt": lines(name, l3="fixed")}) for name in "abc"]
    lab.commit("main", "Before", {"before": "x\n"})
    tips = [lab.repo.merge(pull, "rebase") for pull in pulls]
    lab.pick(pulls[1])
    assert lab.picked(lab.backports()[0].head) == [tips[1]]


def test_a_fast_forward_is_found_far_down_the_history(lab):
    pull = lab.fix(method="fast-forward")
    tree, tip = f"{pull.landed}^{{tree}}", pull.landed
    for number in range(101):
        tip = lab.repo.git("commit-tree", "-p", tip, "-m", f"Later {number}", tree)
    lab.cut("main", tip)
    lab.pick(pull)
    assert lab.picked(lab.backports()[0].head) == [pull.landed]
    assert not [each for each in lab.server.log if "until" in each.query]


@pytest.mark.parametrize("method", METHODS)
def test_sweep_lists_a_request_as_one_change(lab, method):
    merged_behind(lab, method)
    for name in ("x", "y"):
        lab.merged(f"Fix {name}", {name: "x\n"}, method=method)
    sources = [row["source"] for row in lab.run("sweep", "--to", "rel", "--all").rows]
    assert sorted(source for source in sources if source.startswith("!")) == ["!1", "!2", "!3"]
    assert len(sources) == 5


def test_a_conflict_is_resolved_by_hand(lab):
    pull = lab.fix()
    lab.clash()
    assert lab.pick(pull).row["status"] == "conflict"
    paused = lab.run("resolve", "!1", "--to", "rel")
    (Path(paused.json["work_tree"]) / "a.txt").write_text(lines("a", l3="both"))
    assert lab.run("continue").code == 0
    (backport,) = lab.backports()
    assert (lab.read(backport.head, "a.txt"), backport.draft) == (lines("a", l3="both"), False)


def test_a_draft_is_made_and_unmade_by_its_title(lab):
    pull = lab.fix(title="Fix a")
    lab.clash()
    lab.configure("[conflicts]\ndraft = true")
    lab.pick(pull)
    (backport,) = lab.backports()
    assert backport.title.startswith("Draft: ")
    title = backport.title.removeprefix("Draft: ")
    paused = lab.run("resolve", "!1", "--to", "rel")
    (Path(paused.json["work_tree"]) / "a.txt").write_text(lines("a", l3="both"))
    assert lab.run("continue").code == 0
    assert (backport.title, len(lab.backports())) == (title, 1)


def test_the_tracking_issue_is_not_the_request_of_the_same_number(lab):
    pull = lab.fix()
    lab.pick(pull)
    (issue,) = lab.repo.issues()
    assert issue.number == pull.number
    assert [note.thread for note in lab.repo.comments if '"kind":"checklist"' in note.body] == [issue]
    assert "- [ ] !1" in lab.checklist()
    lab.repo.merge(lab.backports()[0], "merge")
    assert lab.run("track", issue.number).code == 0
    assert "- [x] !1" in lab.checklist()


def test_a_maintainer_carries_on_what_the_projects_bot_began(lab):
    pull = lab.fix()
    lab.pick(pull, env=lab.forge_env("bot-token"))
    assert lab.backports()[0].author == BOT
    written = len(lab.server.writes)
    assert "warnings" not in lab.pick(pull).json
    assert len(lab.server.writes) == written


def test_a_label_counts_only_from_a_developer(lab):
    lab.configure(ACTIVE)
    asked, unasked = lab.fix("a"), lab.fix("b")
    lab.repo.label(asked, "backport rel", by="colleague")
    lab.repo.label(unasked, "backport rel", by="triager")
    assert "write access" in lab.text("why", "!2").out
    assert "write access" not in lab.text("why", "!1").out


def test_people_and_the_milestone_are_carried_over(lab):
    lab.configure("[pull_request]\ncopy_milestone = true")
    pull = lab.fix()
    lab.repo.approve(pull)
    lab.repo.set_milestone(pull, "1.1")
    assert "warnings" not in lab.pick(pull).json
    (backport,) = lab.backports()
    assert (list(backport.reviewers), backport.milestone) == (["reviewer"], "1.1")


def test_a_backport_is_opened_once_from_a_fork(lab):
    pull, fork = lab.fix(), lab.hub.create("maintainer/project")
    fork.parent = lab.repo
    lab.repo.git("push", "-q", fork.path, "main")
    lab.git("remote", "add", "mine", f"{lab.server.url}/{fork.name}.git")
    assert [lab.pick(pull, "--push-remote", "mine").code for _ in range(2)] == [0, 0]
    (backport,) = lab.backports()
    assert backport.head_repository == fork.name


def test_a_renamed_project_is_written_to_by_its_id(lab):
    pull = lab.fix()
    lab.repo.rename("elsewhere/deep/down/project")
    ran = lab.pick(pull)
    assert (ran.code, len(lab.backports())) == (0, 1)
    assert all(each.path.startswith(f"/projects/{lab.repo.id}/") for each in lab.server.writes if each.template)


def test_a_line_that_a_reporter_adds_to_the_description_asks_for_nothing(lab):
    lab.configure(ACTIVE)
    lab.pick(lab.fix("a"), env=lab.forge_env("bot-token"))
    (issue,), wanted = lab.repo.issues(), lab.fix("b")
    lab.repo.describe(issue, f"- [ ] !1\n- [ ] !{wanted.number}", "triager")
    lab.repo.merge(lab.backports()[0], "merge")
    for _ in range(2):  # the first run ticks a box, which vouches for nothing
        rows = lab.run("track", issue.number, "--apply", env=lab.forge_env("bot-token")).rows
        assert [row["state"] for row in rows] == ["merged", "unconfirmed"]
    lab.repo.describe(issue, f"{issue.body}\n\nAgreed.", "maintainer")
    lab.run("track", issue.number, "--apply", env=lab.forge_env("bot-token"))
    assert len(lab.backports()) == 2
