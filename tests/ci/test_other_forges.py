"""The jobs that `init` writes for GitLab and Gitea: their own scripts, from an empty folder and the pinned wheels."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.outside import need
from tests.world import lines

GITHUBS_WORDS = r"GitHub|GITHUB|relay|\bAction\b|\bApp\b"
STARTER = ".gitlab/backportbot/install.py"


def shell(world, script, variables):
    env = {name: value for name, value in world.env.items() if name != "PYTHONPATH"}
    env |= {"PATH": f"{Path(sys.executable).parent}:{env['PATH']}", "PIP_NO_INDEX": "1"}
    env |= {"PIP_FIND_LINKS": str(need("wheels")), **variables}
    command, folder = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script], world.folder
    empty = tempfile.mkdtemp(dir=folder)
    done = subprocess.run(command, cwd=empty, env=env, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def set_up(world):
    assert world.run("init", "--to", "rel").code == 0
    config = world.clone / ".github/backportbot.toml"
    config.write_text(re.sub(r'since = ".*"', 'since = "2020-01-01"', config.read_text()))
    world.git("add", "-A")
    world.git("commit", "-qm", "Add the bot")
    world.git("push", "-q", world.repo.path, "main")
    return world.repo.tip("main")


def pipeline(lab, source, name="backportbot", **of_the_push):
    jobs = yaml.safe_load(lab.read("main", ".gitlab/backportbot.yml"))
    url = f"{lab.server.url}/{lab.repo.name}"
    given = {"CI_PROJECT_URL": url, "CI_REPOSITORY_URL": url.replace("://", "://gitlab-ci-token:job-token@") + ".git"}
    own = jobs[".backportbot"]["variables"] | jobs[name].get("variables", {})
    code, log = shell(lab, "\n".join(jobs[".backportbot"]["script"]), lab.job_env(source, **of_the_push) | given | own)
    assert code == 0, log
    return log


def test_gitlabs_jobs_answer_a_merge_a_comment_and_the_sweep(lab):
    before = set_up(lab)
    lab.fix("a", labels=["backport rel"], method="fast-forward")
    lab.repo.comment(lab.fix("b"), "/backport rel")  # a push does not catch up
    pipeline(lab, "push", before=before)
    assert len(lab.backports()) == 1

    pipeline(lab, "schedule")
    assert len(lab.backports()) == 2

    lab.fix("c", labels=["backport rel"])
    pipeline(lab, "schedule", "backportbot sweep")
    assert len(lab.backports()) == 3


def test_a_release_branchs_pipeline_runs_only_the_default_branchs_code_and_config(lab):
    set_up(lab)
    before = lab.repo.tip("rel")
    lab.commit("rel", "Differ", {STARTER: "raise SystemExit(9)\n", ".github/backportbot.toml": "not toml"})
    pipeline(lab, "push", branch="rel", before=before)


@pytest.mark.parametrize(
    ("source", "before"), [("push", None), ("push", "5" * 40), ("trigger", None), ("web", None), ("api", None)]
)
def test_a_pipeline_that_does_not_tell_what_landed_catches_up(lab, source, before):
    set_up(lab)
    lab.fix(labels=["backport rel"])
    lab.make_clone("--depth=1")
    assert lab.run("action", env=lab.job_env(source, before=before)).statuses == ["clean"]


def test_a_merge_requests_pipeline_writes_nothing(lab):
    set_up(lab)
    lab.fix(labels=["backport rel"])
    assert "nothing to do" in lab.text("action", env=lab.job_env("merge_request_event")).err
    assert not lab.backports()


@pytest.mark.parametrize("token", ["", "job-token"])
def test_the_jobs_own_token_is_named_as_too_weak(lab, token):
    ran = lab.text("action", env=lab.job_env("schedule") | {"GITLAB_TOKEN": token})
    assert ran.code
    assert re.search("CI_JOB_TOKEN cannot.*masked.*`api`", ran.err)


def test_doctor_and_why_know_gitlabs_job(lab):
    assert "Nothing on main runs backportbot" in lab.text("doctor", env=lab.job_env()).out.replace("\n", " ")
    set_up(lab)
    rows = lab.run("doctor", env=lab.job_env()).rows
    assert {row["check"]: row["level"] for row in rows}.items() >= {"job": "ok", "committed": "ok"}.items()
    assert not re.search(f"{GITHUBS_WORDS}|workflow", json.dumps(rows))

    pull = lab.fix(labels=["backport rel"])
    lab.repo.run_pipeline(lab.repo.tip("main"), {"backportbot": "running"}, ref="main")
    row = lab.run("why", f"!{pull.number}", env=lab.job_env()).row
    assert row["catch_up"]
    assert "of the job backportbot, which has not ended" in row["run"]

    hourly = lab.repo.schedules.pop()
    lab.repo.schedules += [hourly | {"active": False}, hourly | {"description": "Backportbot sweep"}]
    assert not lab.run("why", pull.number).row["catch_up"]
    assert "No schedule starts it" in lab.run("doctor").out

    forward = lab.fix("b", base="rel", labels=["backport main"])
    assert "a push to rel reads no labels" in lab.run("why", forward.number).row["run"]

    lab.commit("main", "Rename the stages", {".gitlab-ci.yml": "stages: [a]\ninclude: .gitlab/*.yml\n"})
    assert "is none of yours" in lab.run("doctor", env=lab.job_env()).out


def workflow(project, event, payload, file="backportbot.yml", token=None):
    world = project.world
    (step,) = yaml.safe_load(world.read("main", f".gitea/workflows/{file}"))["jobs"]["backportbot"]["steps"]
    (world.folder / "event.json").write_text(json.dumps(payload | {"repository": project.call("GET", "")}))
    told = {"EVENT_NAME": event, "EVENT_PATH": str(world.folder / "event.json"), "WORKFLOW": "backportbot"}
    told |= {"SERVER_URL": project.gitea.url, "REPOSITORY": project.name, "ACTIONS": "true", "TOKEN": "automatic"}
    secret = {"BACKPORTBOT_TOKEN": project.gitea.token("bot") if token is None else token, "GITEA_ACTIONS": "true"}
    return shell(world, step["run"], {f"GITHUB_{name}": told[name] for name in told} | step["env"] | secret)


def test_giteas_workflows_answer_a_merge_a_comment_and_the_sweep_in_a_private_repository(world, gitea):
    project = gitea.project(world)
    before = set_up(world)
    project.push("main")
    rows = world.run("doctor").rows
    assert {row["check"]: row["level"] for row in rows}.items() >= {"job": "ok", "committed": "ok"}.items()
    assert not re.search(GITHUBS_WORDS, json.dumps(rows))

    fixes = [project.propose(f"Fix {name}", {f"{name}.txt": lines(name, l3="fixed")}) for name in "abc"]
    project.label(fixes[0], "backport rel")
    after = project.merge(fixes[0], "rebase")
    project.status(after, "backportbot / backportbot (push)", "failure", target_url=f"/{project.name}/actions/runs/7")
    row = world.run("why", fixes[0]).row
    assert (row["catch_up"], row["run"]) == (
        True,
        "The merge started run 7 of the workflow backportbot.yml, which failed.",
    )
    project.call("PATCH", "", by="owner", private=True)

    def opens_one(*event):
        count = len(project.backports())
        code, log = workflow(project, *event)
        assert (code, len(project.backports())) == (0, count + 1), log

    opens_one("push", {"ref": "refs/heads/main", "before": before, "after": after, "commits": []})
    project.merge(fixes[1])
    project.comment(fixes[1], "/backport rel")
    opens_one("schedule", {})
    project.merge(fixes[2])
    project.label(fixes[2], "backport rel")
    opens_one("schedule", {}, "backportbot-sweep.yml")
    assert "BACKPORTBOT_TOKEN: Add this secret" in workflow(project, "schedule", {}, token="")[1]
