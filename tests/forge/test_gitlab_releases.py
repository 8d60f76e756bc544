"""Pipelines, testing labels and releases on GitLab, through the CLI."""

import pytest

from tests.standin.server import Fault

ACTIVE = '[branches.rel]\nsince = "2020-01-01"\n'


@pytest.fixture
def backport(lab):
    lab.configure(ACTIVE)
    return lab.propose("Fix", {"z": "z\n"}, base="rel")


@pytest.mark.parametrize(
    ("jobs", "options", "label"),
    [
        ({"test": "success"}, {}, "awaiting-merge"),
        ({"test": "running"}, {}, "awaiting-testing"),
        ({"test": "failed", "deploy": "skipped"}, {}, "work-in-progress"),
        ({"test": "canceled"}, {}, "work-in-progress"),
        ({"test": "success", "gate": "manual"}, {}, "awaiting-testing"),
        ({"test": "success", "lint": "failed", "docs": "manual"}, {"may_fail": ["lint", "docs"]}, "awaiting-merge"),
        ({"test": "failed"}, {"merged_result": True}, "work-in-progress"),
        ({"test": "running"}, {"merged_result": True}, "awaiting-testing"),
    ],
)
def test_the_label_follows_the_pipeline(lab, backport, jobs, options, label):
    lab.repo.approve(backport)
    lab.repo.run_pipeline(backport, jobs, **options)
    assert lab.run("labels").row["label"] == f"pr-{label}"
    assert backport.labels == [f"pr-{label}"]


def test_the_label_follows_reviews_and_the_draft_state(lab, backport):
    lab.repo.run_pipeline(backport, {"old": "failed"})
    lab.repo.run_pipeline(backport, {"test": "success"})
    steps = [
        (lambda: lab.repo.approve(backport, by="triager"), "awaiting-review"),
        (lambda: lab.repo.approve(backport), "awaiting-merge"),
        (lambda: lab.repo.request_changes(backport, by="colleague"), "awaiting-response"),
        (lambda: backport.set_draft(True), "work-in-progress"),
    ]
    for step, label in steps:
        step()
        lab.run("labels")
        assert backport.labels == [f"pr-{label}"]


@pytest.mark.parametrize("status", ["failed", "skipped"])
def test_a_required_job_must_really_pass(lab, backport, status):
    lab.configure(ACTIVE + 'required_jobs = ["gpu"]')
    lab.repo.approve(backport)
    lab.repo.run_pipeline(backport, {"test": "success", "gpu": status}, may_fail=["gpu"])
    assert "gpu" in lab.run("labels").row["reason"]


@pytest.mark.parametrize(("status", "waits"), [(None, False), ("skipped", False), ("failed", False), ("running", True)])
def test_auto_merge_never_merges_before_ci_has_run(lab, status, waits):
    lab.configure("[pull_request]\nauto_merge = true\n[network]\nmax_wait = 1")

    def start_ci():
        lab.repo.run_pipeline(lab.backports()[0], {"test": status})

    if status:  # only once the bot has found no pipeline
        lab.server.faults.append(Fault("call", r"GET .*/merge_requests/2$", only_writes=False, action=start_ci))
    ran = lab.pick(lab.fix())
    (backport,) = lab.backports()
    assert (ran.code, backport.state, bool(backport.auto_merge)) == (0, "opened", waits)
    assert any("pipeline" in warning for warning in ran.json.get("warnings", [])) != waits
    if waits:
        lab.repo.finish_pipeline(lab.repo.pipelines[-1])
        assert backport.state == "merged"


def test_an_outside_status_alone_does_not_let_auto_merge_through(lab):
    lab.configure("[pull_request]\nauto_merge = true\n[network]\nmax_wait = 1")

    def report():
        lab.repo.report_status(lab.backports()[0].head_commit, "licence", "success")

    lab.server.faults.append(Fault("call", "POST .*/merge_requests$", action=report))
    lab.pick(lab.fix())
    assert lab.backports()[0].state == "opened"


def test_the_bots_own_job_does_not_let_auto_merge_through(lab):
    lab.configure("[pull_request]\nauto_merge = true\n[network]\nmax_wait = 1")

    def start_ci():
        lab.repo.run_pipeline(lab.backports()[0], {"backportbot": "success"})

    lab.server.faults.append(Fault("call", r"GET .*/merge_requests/2$", only_writes=False, action=start_ci))
    lab.pick(lab.fix())
    assert lab.backports()[0].state == "opened"


def test_a_child_pipeline_counts(lab, backport):
    lab.repo.approve(backport)
    (job,) = lab.repo.run_pipeline(backport, {"tests": "success"}).jobs
    job.is_bridge = True
    for status, label in [
        ("running", "awaiting-testing"),
        ("failed", "work-in-progress"),
        ("success", "awaiting-merge"),
    ]:
        job.child = status
        assert lab.run("labels").row["label"] == f"pr-{label}"


def test_status_waits_for_backports_and_the_tips_pipeline(lab):
    lab.pick(lab.fix())
    assert [row["kind"] for row in lab.run("status", "rel").rows] == ["open"]
    tip = lab.repo.merge(lab.backports()[0], "merge")
    pipeline = lab.repo.run_pipeline(tip, {"test": "running", "backportbot": "running"})
    assert [row["item"].partition("@")[0] for row in lab.run("status", "rel").rows] == ["test"]
    pipeline.jobs[0].status = "success"
    assert lab.run("status", "rel").json["ready"]
    lab.repo.report_status(tip, "jenkins", "failure")
    assert not lab.run("status", "rel").json["ready"]


def test_a_tip_that_skipped_ci_is_not_ready(lab):
    lab.repo.run_pipeline(lab.commit("rel", "One", {"x": "x\n"}), {"test": "success"})
    for name in "abcd":
        tip = lab.commit("rel", "More", {name: "x\n"})
    lab.repo.run_pipeline(tip, {"test": "skipped"})
    assert "never ran" in lab.run("status", "rel").row["reason"]


def test_pipelines_that_cannot_be_read_hold_a_release(lab):
    lab.server.faults.append(Fault("refuse", "GET .*/pipelines", only_writes=False, times=99))
    assert "cannot read pipelines" in lab.run("status", "rel").row["reason"]


def test_no_label_says_that_tests_passed_when_pipelines_cannot_be_read(lab, backport):
    lab.repo.run_pipeline(backport, {"test": "failed"})
    lab.server.faults.append(Fault("refuse", "GET .*/pipelines", only_writes=False, times=99))
    for step in (lambda: None, lambda: lab.repo.approve(backport)):
        step()
        assert "cannot read pipelines" in lab.run("labels").row["reason"]
        assert backport.labels == ["pr-awaiting-testing"]


def test_prepare_opens_one_request(lab):
    lab.repo.git("tag", "v1.0.0", lab.commit("rel", "Release", {"VERSION": "1.0.0\n"}))
    lab.commit("rel", "Fix a leak", {"x": "x\n"})
    assert lab.run("prepare", "rel", "--tag", "v1.0.1").code == 0
    written = len(lab.server.writes)
    assert lab.run("prepare", "rel", "--tag", "v1.0.1").code == 0
    assert len(lab.server.writes) == written
    (request,) = lab.backports()
    assert lab.read(request.head, "VERSION") == "1.0.1\n"


def test_no_release_and_no_tag_is_made_unasked(lab):
    lab.commit("rel", "Fix a leak", {"x": "x\n"})
    ran = lab.text("release", "rel", "--tag", "v1.0")
    assert "--publish" in ran.out + ran.err
    assert (lab.server.writes, lab.repo.git("tag")) == ([], "")


@pytest.mark.parametrize("faults", [[], ["after"]])
def test_a_release_is_published_once_when_asked(lab, faults):
    tip = lab.commit("rel", "Fix a leak", {"x": "x\n"})
    lab.server.faults += [Fault(kind, "POST .*/releases") for kind in faults]
    ran = lab.run("release", "rel", "--tag", "v1.0", "--publish")
    assert (ran.code, ran.json.get("warnings", []), lab.repo.resolve("v1.0")) == (0, [], tip)
    assert "Fix a leak" in lab.repo.releases[0]["description"]
    assert lab.run("release", "rel", "--tag", "v1.0", "--publish").json["error"]["code"] == "already_released"


def test_nothing_is_published_while_a_version_file_disagrees(lab):
    for patch in (0, 1, 2):
        lab.repo.git("tag", f"v1.4.{patch}", lab.commit("rel", f"Version 1.4.{patch}", {"VERSION": f"1.4.{patch}\n"}))
    lab.commit("rel", "Fix a leak", {"x": "x\n"})
    error = lab.run("release", "rel", "--tag", "v1.4.3", "--publish").json["error"]
    assert ("VERSION on rel disagrees" in error["message"], lab.repo.releases) == (True, [])
    lab.commit("rel", "Version 1.4.3", {"VERSION": "1.4.3\n"})
    assert lab.run("release", "rel", "--tag", "v1.4.3", "--publish").code == 0


@pytest.mark.parametrize(("token", "words"), [("bot-token", "It can write"), ("reader-token", "It cannot write")])
def test_doctor_tells_what_the_token_may_do(lab, token, words):
    lab.configure(ACTIVE)
    said = lab.text("doctor", env=lab.forge_env(token)).out
    assert f"{words} to group/sub/project" in " ".join(said.split())
