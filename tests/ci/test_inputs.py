"""A workflow that was written for korthout/backport-action, with only its `uses:` line changed."""

import json

import pytest
import yaml

from backportbot.forge.github import action_inputs
from tests import events
from tests.world import ROOT


def test_the_action_declares_every_setting_and_hands_on_every_input():
    action = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
    assert set(action_inputs.NAMES) <= action["inputs"].keys()
    env = action["runs"]["steps"][-1]["env"]
    for name in action["inputs"].keys() - {"github_token", "cache"}:
        assert env[f"INPUT_{name.upper()}"] == f"${{{{ inputs.{name} }}}}"


def test_the_inputs_shape_the_backport(world):
    world.repo.permissions |= dict.fromkeys(("ada", "lin", "asked", "commenter", "owner"), "write")
    body = "Fixes #90, see https://example.com/x/y/issues/7. ${target_branch} {{ 6 * 7 }} @someone"
    pull = world.fix(title="Fix ${pull_author} {{ 6 * 7 }}", labels=["port:rel", "area/io", "bug"], author="ada")
    pull.body, pull.reviewers, pull.assignees = body, ["asked"], ["owner"]
    world.repo.review(pull, "COMMENTED", by="commenter")
    world.repo.set_milestone(pull, "Spring")
    ran = world.event(
        *events.pull_request(world, pull),
        github_workspace=".",
        label_pattern="^port:(?<branch>.+)$",
        pull_title="[${target_branch}] ${pull_title} {{ 1 + 1 }} (${pull_number}, ${pull_number})",
        pull_description="By @${pull_author} for ${issue_refs}. ${HOME} {% raw %}\r\n\r\n${pull_description}\n",
        branch_name="bp/${target_branch}/${pull_number}",
        add_labels=" bot, needs QA ,",
        copy_labels_pattern="^area/|^port",
        copy_milestone="true",
        copy_assignees="True",
        add_author_as_assignee="true",
        add_author_as_reviewer="true",
        add_reviewers="lin, stranger",
        add_team_reviewers="o/release",
        copy_all_reviewers="true",
        auto_merge_enabled="true",
        git_committer_name="Release Bot",
        git_committer_email="bot@example.com",
        cherry_picking="auto",
        cherry_picking_merge_mode="default",
        merge_commits="skip",
        comment_style="summary",
    )
    (made,) = world.backports()
    assert (made.head, made.title) == ("bp/rel/1", "[rel] Fix ${pull_author} {{ 6 * 7 }} {{ 1 + 1 }} (1, 1)")
    assert made.body.startswith("By @ada for #90 x/y#7. ${HOME} {% raw %}")
    assert "Refs #90, see https://example.com/x/y/issues/7. ${target_branch} {{ 6 * 7 }} @" in made.body
    assert "@someone" not in made.body and "Backport #1" in made.body
    assert made.labels == ["pr-awaiting-testing", "area/io", "bot", "needs QA", "backport"]
    assert (made.reviewers, made.team_reviewers) == (["ada", "asked", "commenter", "lin"], ["release"])
    assert (made.assignees, made.milestone, made.auto_merge) == (["ada", "owner"], "Spring", "MERGE")
    assert world.repo.git("log", "-1", "--format=%cn %ce", made.head) == "Release Bot bot@example.com"
    (warning,) = json.loads(ran.outputs["results"])["warnings"]
    assert "would not ask stranger" in warning


def test_an_input_that_cannot_be_honoured_says_why_and_the_backport_opens(world):
    pull = world.fix(labels=["backport-rel", "backport-adapted"])
    world.clash()
    unhonoured = {
        "cherry_picking": "pull_request_head",
        "cherry_picking_merge_mode": "whitespace_tolerant",
        "merge_commits": "fail",
        "comment_style": "legacy",
        "branch_name": "bp/${pull_author}/${pull_number}",
        "experimental": '{"conflict_resolution": "draft_commit_conflicts", "magic": true}',
    }
    ran = world.event(*events.pull_request(world, pull), label_pattern="^backport-(.+)$", **unhonoured)
    assert [name for name in unhonoured if f"::The input {name} is not honoured. " not in ran.out] == []
    assert ran.outputs["was_successful_by_target"] == "rel=false"
    assert [(made.head, made.draft) for made in world.backports()] == [("backport/1-to-rel", True)]


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("experimental", '{"downstream_repo": "other"}', "repository.upstream"),
        ("experimental", "[1", "a JSON object"),
        ("auto_merge_method", "octopus", "merge or squash or rebase"),
        ("copy_labels_pattern", "(", "the Action's inputs: pull_request.copy_label_patterns"),
    ],
)
def test_an_input_that_is_wrong_stops_the_run_before_any_write(world, name, value, said):
    ran = world.event(*events.pull_request(world, world.fix(labels=["backport rel"])), **{name: value})
    assert (ran.code, world.server.writes) == (2, [])
    assert said in ran.out


def test_comments_work_as_in_that_action_s_workflows(world):
    labelled, parsed, own = world.fix("a", labels=["backport rel"]), world.fix("b"), world.fix("c")
    world.event(*events.comment(world, labelled, "/backport"))
    world.event(*events.comment(world, parsed, "/backport 1.0"), target_branches="rel")
    world.event(*events.comment(world, own, "/port 1.0", "triager"), target_branches="rel")
    assert not world.server.writes
    world.event(*events.comment(world, own, "/port 1.0"), target_branches="rel")
    assert [world.picked(made.head) for made in world.backports()] == [
        [p.merge_commit] for p in (labelled, parsed, own)
    ]


def test_a_sweep_copies_requested_reviewers_by_the_config(world):
    world.repo.permissions["asked"] = "write"
    world.fix(labels=["backport rel"]).reviewers = ["asked"]
    world.configure("[pull_request]\ncopy_requested_reviewers = true")
    world.run("sweep", "--to", "rel", "--apply")
    assert world.backports()[0].reviewers == ["asked"]
