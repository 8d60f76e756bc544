"""The stand-in for GitLab sets the traps that GitLab does. Without them, the adapter's tests would prove little."""

import pytest
from gitlab import GitlabError

from tests.gitlab_standin.state import BOT, JOB_TOKEN
from tests.world import lines

TWO_COMMITS = ({"a.txt": lines("a", l3="fixed")}, {"b.txt": lines("b", l3="fixed")})


def refusal(action, *args, **fields):
    with pytest.raises(GitlabError) as raised:
        action(*args, **fields)
    return raised.value.response_code


@pytest.mark.parametrize(
    ("method", "names_the_tip", "keeps_its_commits"),
    [
        ("merge", "merge_commit_sha", True),
        ("squash", "merge_commit_sha", False),
        ("semi-linear", "merge_commit_sha", False),
        ("fast-forward", "sha", True),
        ("fast-forward-squash", "squash_commit_sha", False),
        ("rebase", None, False),
    ],
)
def test_what_each_method_leaves(lab, method, names_the_tip, keeps_its_commits):
    pull = lab.propose("Fix", *TWO_COMMITS)
    lab.commit("main", "Move on", {"c.txt": "c\n"})
    tip, project = lab.repo.merge(pull, method), lab.client()
    fields = project.mergerequests.get(1).attributes
    naming = [key for key in ("merge_commit_sha", "squash_commit_sha", "sha") if fields[key] == tip]
    assert naming == ([names_the_tip] if names_the_tip else [])
    assert (fields["sha"] in lab.repo.git("rev-list", "main")) == keeps_its_commits
    assert ("group/sub/project!1" in lab.repo.git("log", "main")) == bool(fields["merge_commit_sha"])
    assert [found["iid"] for found in project.commits.get(tip).merge_requests()] == [1]
    assert [lab.read("main", name) for name in ("a.txt", "c.txt")] == [lines("a", l3="fixed"), "c\n"]


def test_quick_actions_run_and_are_cut(lab):
    pull = lab.propose("Fix", *TWO_COMMITS)
    notes = lab.client("bot-token").mergerequests.get(1).notes
    harmless = "/backport rel\n /close\n```\n/close\n```"
    assert notes.create({"body": f"{harmless}\r\n "}).body == harmless
    assert pull.state == "opened"
    assert notes.create({"body": "Said:\r\n\r/CLO\rSE\r\nmore "}).body == "Said:\nmore"
    assert (pull.state, lab.repo.quick_actions) == ("closed", [(BOT, "close", "")])
    notes.create({"body": "/reopen"})
    assert (lab.server.log[-1].status, len(lab.repo.comments)) == (202, 2)


def test_numbers_pages_and_duplicates(lab):
    project, pull = lab.client("bot-token"), lab.propose("Fix", *TWO_COMMITS, draft=True)
    for number in range(25):
        lab.repo.open_issue(f"Issue {number}")
    assert [issue.iid for issue in project.issues.list(iterator=True)] == list(range(25, 0, -1))
    assert len(project.issues.list(iids=list(range(1, 23)), get_all=True)) == 22
    assert len(lab.server.log) == 4
    request = project.mergerequests.get(1)
    assert (request.draft, request.title) == (True, "Draft: Fix")
    assert not project.mergerequests.update(1, {"title": "Fix", "add_labels": "new,too"})["draft"]
    again = {"source_branch": pull.head, "target_branch": "main", "title": "Again"}
    assert refusal(project.mergerequests.create, again) == 409
    assert refusal(project.labels.create, {"name": "too", "color": "#000000"}) == 409
    note = request.notes.create({"body": "Hello"})
    note.awardemojis.create({"name": "eyes"})
    assert refusal(note.awardemojis.create, {"name": "eyes"}) == 404
    assert refusal(project.issues.get(1).notes.get, note.id) == 404


def test_auto_merge_waits_only_for_a_pipeline_that_exists(lab):
    early, late = (lab.propose("Fix", files, base="rel") for files in TWO_COMMITS)
    pipeline = lab.repo.run_pipeline(late, {"test": "running"}, merged_result=True)
    for request in lab.client("bot-token").mergerequests.list():
        request.merge(merge_when_pipeline_succeeds=True)
    assert (early.state, late.state) == ("merged", "opened")
    lab.repo.finish_pipeline(pipeline)
    assert late.state == "merged"


def test_a_release_makes_its_tag(lab):
    releases = lab.client(JOB_TOKEN).releases
    releases.create({"tag_name": "v1.0", "ref": "rel", "draft": True})
    assert lab.repo.resolve("v1.0") == lab.repo.tip("rel")
    assert refusal(releases.create, {"tag_name": "v1.0"}) == 409


def test_rights(lab):
    lab.propose("Fix", *TWO_COMMITS)
    assert refusal(lab.client("bot-token").mergerequests.get(1).merge) == 401
    assert refusal(lab.client("reader-token").mergerequests.update, 1, {"add_labels": "x"}) == 403
    as_job = lab.client(JOB_TOKEN).mergerequests.get(1)
    assert [refusal(as_job.commits), refusal(as_job.notes.create, {"body": "Hello"})] == [401, 401]
    lab.git("commit", "--allow-empty", "-m", "Mine")
    for token, branch, is_taken in (("bot-token", "rel", True), ("bot-token", "main", False), (JOB_TOKEN, "x", False)):
        url = f"{lab.server.url}/{lab.project}.git".replace("//", f"//any:{token}@")
        lab.git("push", url, f"HEAD:refs/heads/{branch}", check=False)
        assert (lab.repo.tip(branch) == lab.git("rev-parse", "HEAD")) == is_taken


def test_a_pushed_fixup_makes_a_draft(lab):
    pull = lab.propose("Fix", *TWO_COMMITS)
    lab.commit(pull.head, "fixup! Fix", {"c.txt": "c\n"})
    assert lab.client().mergerequests.get(1).draft


def test_the_cherry_pick_button_keeps_the_original_number(lab):
    pull = lab.merged("Fix", *TWO_COMMITS, method="merge")
    message = lab.repo.git("log", "-1", "--format=%B", lab.repo.cherry_pick(pull, "rel").head_commit)
    assert f"project!1\n\n(cherry picked from commit {pull.merge_commit})\n\n{pull.commits[0][:8]} Fix" in message


def test_the_command_line_finds_this_server(lab):
    ran = lab.pick(lab.fix())
    assert ran.code == 0, ran
    assert lab.read(lab.backports()[0].head, "a.txt") == lines("a", l3="fixed")


def test_what_no_recording_shows_is_read_by_python_gitlab(lab):
    repo, project = lab.repo, lab.client()
    pull = lab.propose("Fix", *TWO_COMMITS, base="rel", labels=["bug"])
    repo.set_milestone(pull, "1.0")
    repo.approve(pull)
    repo.request_changes(pull, by="colleague")
    repo.comment(pull, "Hello")
    run = repo.run_pipeline(pull, {"test": "failed", "lint": "failed"}, may_fail=["lint"])
    request, pipeline = project.mergerequests.get(1), project.pipelines.get(run.id)
    assert [entry["user"]["username"] for entry in request.approvals.get().approved_by] == ["reviewer"]
    assert [reviewer.state for reviewer in request.reviewer_details.list()] == ["requested_changes"]
    assert [event.label["name"] for event in request.resourcelabelevents.list()] == ["bug"]
    assert [event.milestone["title"] for event in request.resourcemilestoneevents.list()] == ["1.0"]
    assert [(event.note["body"], event.note["noteable_iid"]) for event in project.events.list()] == [("Hello", 1)]
    assert project.repository_merge_base(["rel", pull.head])["id"] == repo.tip("rel")
    assert project.commits.get(pull.head).refs("branch") == [{"type": "branch", "name": pull.head}]
    assert (request.head_pipeline["status"], pipeline.bridges.list()) == ("failed", [])
    project.jobs.get(run.jobs[0].id, lazy=True).retry()
    assert {job.name: job.status for job in pipeline.jobs.list()} == {"test": "pending", "lint": "failed"}
    repo.finish_pipeline(run)
    assert [found.status for found in project.pipelines.list(sha=pull.head_commit)] == ["success"]


def test_a_renamed_project_takes_writes_only_by_its_id_or_new_path(lab):
    by_old_path = lab.client()
    lab.repo.rename("group/other")
    assert by_old_path.issues.list() == []
    assert refusal(by_old_path.issues.create, {"title": "One"}) == 405
    assert lab.client().issues.create({"title": "One"}).web_url.endswith("/group/other/-/issues/1")
