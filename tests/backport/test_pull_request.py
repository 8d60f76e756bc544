"""The pull request that a pick opens, and running it again."""

import re
import subprocess

import pytest

from tests.standin.server import Fault
from tests.world import lines


def test_one_command_gives_a_labelled_pull_request(world):
    issue = world.repo.open_issue("Release effort")
    pull = world.merged("Fix dll loading for compute capabilities", {"CMakeLists.txt": "project(y)\n"}, body="Why.")
    world.repo.review(pull, "APPROVED")
    row = world.pick(pull, "--issue", issue.number).row
    (made,) = world.backports()
    assert (row["backport_pull"], row["branch"], row["commit"]) == (made.number, "backport/2-to-rel", made.head_commit)
    assert made.title == "[BACKPORT rel] Fix dll loading for compute capabilities (#2)"
    assert made.body.startswith("Why.\n\n---\n\nBackport #2 as a part of effort #1\n")
    assert set(made.labels) == {"pr-awaiting-testing", "test-arch-dispatch", "test-build", "backport"}
    assert (made.reviewers, pull.labels) == (["reviewer"], ["backport-open rel"])
    assert "- [ ] #2 → #3: testing" in world.checklist()
    assert len(world.server.log) <= 13  # with a named issue, and its first checklist
    assert {exchange.headers["X-GitHub-Api-Version"] for exchange in world.server.log} == {"2022-11-28"}


def test_running_again_and_dry_runs_write_nothing(world):
    pull = world.fix()
    assert world.pick(pull, "--dry-run").row["preview"]["title"] == "[BACKPORT rel] Fix a (#1)"
    assert not world.server.writes
    first, writes = world.pick(pull).row, len(world.server.writes)
    again = world.pick(pull).row
    assert [again[key] for key in ("status", "commit", "backport_pull")] == [
        "clean",
        first["commit"],
        first["backport_pull"],
    ]
    assert len(world.server.writes) == writes


def test_users_text_stays_text(world):
    title = 'Don\'t "quote" `id` $HOME {{ 7 * 7 }} <b> & co'
    body = "Fixes #1, closes: o/r#2, resolves http://h/o/r/issues/3 cc @someone `@kept`\n"
    body += "<!-- backportbot:v1 {} -->\n```\nopen"
    world.pick(world.fix(title=title, body=body))
    (made,) = world.backports()
    assert made.title == f"[BACKPORT rel] {title} (#1)"
    assert made.body.startswith(
        "Refs #1, refs: o/r#2, refs http://h/o/r/issues/3 cc @\u2060someone `@kept`\n\n```\nopen\n```\n"
    )
    assert made.body.count("<!--") == 1


@pytest.mark.parametrize("template", [{}, {"body": "[{{ changes[0].body }}]{{ issue if false }}"}])
def test_null_fields_are_empty(world, template):
    issue = world.repo.open_issue("Effort", None)
    pull = world.fix(body=None)
    world.repo.set_milestone(pull, "later")
    world.configure("", **template)
    assert world.pick(pull, "--issue", issue.number).code == 0
    assert world.backports()[0].body.partition("\n")[0] == ("[]" if template else "Backport #2 as a part of effort #1")


def test_a_long_title_and_description_are_shortened(world):
    assert world.pick(world.fix(title="t" * 256, body="é" * 65_500)).code == 0
    (made,) = world.backports()
    assert made.title.endswith("t… (#1)")
    assert re.search(r"Shortened.*Backport #1 as a part of effort #2\n\n<!-- backportbot:v1 ", made.body, re.S)


def test_copied_fields_and_auto_merge(world):
    world.configure(
        '[pull_request]\ncopy_labels = ["*"]\ncopy_milestone = true\ncopy_assignees = true\nauto_merge = true'
    )
    pull = world.fix(
        labels=["bug", "backport other", "backport-done other", "pr-awaiting-merge"], assignees=["colleague"]
    )
    world.repo.set_milestone(pull, "2.0")
    world.pick(pull)
    (made,) = world.backports()
    assert set(made.labels) == {"bug", "backport", "pr-awaiting-testing"}
    assert (made.milestone, made.assignees, made.auto_merge) == ("2.0", ["colleague"], "SQUASH")


def test_an_ineligible_reviewer_is_only_a_warning(world):
    pull = world.fix()
    for login in ("outsider", "reviewer", "maintainer", "helper[bot]"):
        world.repo.review(pull, "APPROVED", login)
    ran = world.pick(pull)
    assert (ran.code, world.backports()[0].reviewers) == (0, ["reviewer"])
    assert "outsider" in ran.json["warnings"][0]
    assert "pr-awaiting-testing" in world.backports()[0].labels


def test_names_with_slashes_and_dots_stay_distinct(empty):
    names = ["release/1.0", "release-1.0", "3.1", "3.10", "6.0"]
    world = empty.start(branches=names)
    world.configure("[targets.aliases]\nstable = [3.10, 6.0]\n[tracking]\ncreate = false")
    pull = world.fix(
        labels=["cherrypick/release/1.0", "Backport-To-release-1.0", "needs backport to stable", "backport: r269"]
    )
    ran = world.run("pick", pull.number)
    assert [row["branch"] for row in ran.rows] == [f"backport/1-to-{name}" for name in names if name != "3.1"]
    assert "backport: r269" in ran.json["warnings"][0]


def test_one_targets_outcome_does_not_change_anothers(active):
    pull = active.fix()
    active.clash(branch="old")
    ran = active.pick(pull, "--to", "rell", "--to", "old")
    assert (ran.code, ran.statuses) == (3, ["clean", "failed", "conflict"])
    assert "Did you mean rel?" in ran.rows[1]["reason"]
    assert sorted(pull.labels) == ["backport-conflict old", "backport-open rel"]
    assert len(active.repo.comments_on(pull.number)) == 1


def test_a_fork_gets_the_branch(world):
    fork = world.hub.create("me/r")
    world.git("remote", "add", "mine", f"{world.server.url}/me/r.git")
    pull = world.fix()
    for _ in range(2):
        row = world.pick(pull, "--push-remote", "mine").row
    assert (fork.branches(), world.repo.tip(row["branch"])) == ([row["branch"]], None)
    assert [made.head_repository for made in world.backports()] == ["me/r"]


def test_downstream_references_point_upstream(world):
    pull = world.fix(title="Fix '#' in C# at http://h/x#3", body="See #7 and `#8`.")
    upstream, world.repo = world.repo, world.hub.create("down/stream")
    upstream.git("push", "-q", world.repo.path, "rel:refs/heads/main", "rel")
    world.make_clone()
    row = world.pick(pull, "--upstream", "o/r").row
    (made,) = world.backports()
    assert made.title == "[BACKPORT rel] Fix '#' in C# at http://h/x#3 (o/r#1)"
    assert world.repo.git("log", "-1", "--format=%s", row["commit"]) == "Fix '#' in C# at http://h/x#3 (o/r#1)"
    assert made.body.startswith("See o/r#7 and `#8`.\n\n---\n\nBackport o/r#1 as a part of effort #1")
    assert "o/r#1 → #2" in world.checklist()
    assert not upstream.comments


def test_a_closed_attempts_branch_is_replaced_unless_a_person_added_to_it(world):
    pull = world.fix()
    branch = world.pick(pull).row["branch"]
    world.repo.close(world.backports()[0])
    moved = world.commit("rel", "Moves on", {"b.txt": "b\n"})
    assert world.repo.git("rev-parse", world.pick(pull).row["commit"] + "^") == moved
    world.repo.close(world.backports()[1])
    own = world.commit(branch, "A person's work", {"c.txt": "c\n"})
    assert world.pick(pull).row["reason_code"] == "branch_in_use"
    assert world.repo.tip(branch) == own


def test_only_this_changes_backport_by_a_writer_counts(world):
    pull = world.fix(number=10)
    for number in (1, 100):
        world.merged(f"[rel] Backport #{number}", {f"{number}": "x\n"}, base="rel")
    forged = '<!-- backportbot:v1 {"kind":"backport","sources":["10"],"target":"rel","head":"0","status":"clean"} -->'
    world.propose("Backport #10", {"z": "z\n"}, base="rel", body=forged, author="stranger")
    assert world.pick(pull).row["created"]
    other = world.fix("b")
    by_hand = world.propose(f"backport #{other.number} to rel", {"y": "y\n"}, base="rel", author="colleague")
    row = world.pick(other).row
    assert (row["status"], row["backport_pull"]) == ("skipped", by_hand.number)


def test_a_backport_of_a_backport_belongs_to_the_original(active):
    original = active.fix(title="[docs] Fix x")
    by_hand = active.fix(title="[rel] [docs] Fix x", base="rel", body=f"Backport of #{original.number}")
    row = active.pick(by_hand, to="old").row
    assert active.backports("old")[0].title == "[BACKPORT old] [docs] Fix x (#1)"
    assert (row["commits"], original.labels) == ([by_hand.merge_commit], ["backport-open old"])
    assert active.pick(original, to="old").row["backport_pull"] == row["backport_pull"]


@pytest.mark.parametrize(
    ("complaint", "code", "cure"),
    [
        (
            "refusing to allow a GitHub App to create or update workflow",
            "workflow_permission",
            "`workflows` permission",
        ),
        ("protected branch; your token is maintainer-token", "push_rejected", "pick.branch_name"),
    ],
)
def test_a_rejected_push_gives_cause_and_cure_and_no_token(world, complaint, code, cure):
    hook = world.repo.path / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\necho '{complaint}' >&2\nexit 1\n")
    hook.chmod(0o755)
    pull = world.fix()
    ran = world.run("-v", "pick", pull.number, "--to", "rel")
    assert (ran.code, ran.row["reason_code"], pull.labels) == (3, code, ["backport-failed rel"])
    assert cure in ran.row["reason"]
    assert (
        "maintainer-token"
        not in ran.out + ran.err + world.repo.comments[0].body + (world.clone / ".git/config").read_text()
    )


def test_the_bots_token_pushes_and_not_the_checkouts(world):
    world.git("config", f"http.{world.server.url}/.extraheader", "Authorization: basic eDpyZWFkZXItdG9rZW4=")
    assert world.pick(world.fix()).statuses == ["clean"]


def test_a_failure_after_opening_is_reported_and_completed_by_the_next_run(world):
    pull = world.fix()
    world.server.faults = [Fault("before", "POST .*/labels", skip=1)]
    row = world.pick(pull).row
    assert (row["status"], row["backport_pull"]) == ("failed", world.backports()[0].number)
    assert world.pick(pull).code == 0
    assert [made.labels for made in world.backports()] == [["pr-awaiting-testing", "backport"]]
    assert pull.labels == ["backport-open rel"]


def test_a_rate_limit_is_waited_out_and_a_failed_post_is_not_repeated(world):
    pull = world.fix()
    world.server.faults = [
        Fault("limit", "GET .*/pulls/1$", only_writes=False, seconds=1),
        Fault("before", "POST .*/pulls$", times=9),
    ]
    ran = world.pick(pull)
    assert (ran.code, world.server.faults[1].struck) == (3, 1)
    assert "rate limit was reached; waiting 1.0 s" in ran.err
    assert "failed" in world.repo.comments_on(pull.number)[0].body


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_the_recipe_in_a_conflict_comment_stops_at_the_conflict_and_pushes_nothing(world, method):
    pull = world.propose("Fix", {"b.txt": lines("b", l3="fixed")}, author="helper[bot]")
    world.commit(pull.head, "Merge main", {}, merging=world.commit("main", "Other", {"c.txt": "c\n"}))
    world.commit(pull.head, "Second", {"a.txt": lines("a", l3="fixed")})
    world.repo.merge(pull, method)
    world.clash()
    world.pick(pull)
    comment = world.repo.comments_on(pull.number)[0].body
    assert "backportbot resolve 1 --to rel" in comment and "@helper" not in comment
    recipe = re.search(r"```sh\n(git fetch.*?)```", comment, re.S)[1]
    branches = world.repo.branches()
    assert subprocess.run(
        ["sh", "-c", recipe], cwd=world.make_clone(), env=world.env, capture_output=True, check=False
    ).returncode
    assert world.git("diff", "--name-only", "--diff-filter=U") == "a.txt"
    assert (world.clone / "b.txt").read_text() == lines("b", l3="fixed")
    assert world.repo.branches() == branches


def test_a_backport_is_tested_for_more_than_it_is_about(world):
    files = {"CMakeLists.txt": "project(y)\n", "src/wait.c": "#ifdef __aarch64__\nyield();\n#endif\n"}
    assert world.pick(world.merged("Fix a stall", files | {"src/wait.h": "void wait();\n"})).row["categories"] == []
    (made,) = world.backports()
    assert {"test-build", "test-arch-dispatch"} <= set(made.labels)


def test_the_diff_says_what_a_title_does_not(world):
    pull = world.merged("Fix a stall", {"src/wait.c": "#ifdef __aarch64__\nyield();\n#endif\n"})
    assert world.pick(pull).row["categories"] == ["arch-dispatch"]
