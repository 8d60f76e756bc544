"""Runs action.yml's own steps as a runner does, with an archive in place of the cache service."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from tests.expressions import filled, holds
from tests.world import ROOT

CANNOT_SAVE = ("pull_request_target", "issue_comment", "workflow_run")


def job(world, event, payload_file):
    """A job's environment, with an empty folder for its temporary files."""
    temporary = world.clone.with_name(f"{world.clone.name}-temp")
    temporary.mkdir()
    (temporary / "output").touch()
    env = world.env | world.github_env("actions-token")
    del env["PYTHONPATH"], env["GITHUB_TOKEN"]
    return env | {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": event,
        "GITHUB_EVENT_PATH": str(payload_file),
        "GITHUB_OUTPUT": str(temporary / "output"),
        "GITHUB_REPOSITORY": world.repo.name,
        "GITHUB_WORKFLOW": "backportbot",
        "PATH": f"{Path(sys.executable).parent}:{env['PATH']}",
        "RUNNER_TEMP": str(temporary),
    }


def run(world, env, cache, action=ROOT, **given):
    """`cache` is a folder that outlasts the job. Returns the ids of the steps that ran."""
    manifest = yaml.load((action / "action.yml").read_bytes(), yaml.CSafeLoader)
    runner = {"temp": env["RUNNER_TEMP"], "os": "Linux", "arch": "X64"}
    event = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    github = {"token": "actions-token", "event": event, "event_name": env["GITHUB_EVENT_NAME"]}
    contexts = {"github": github, "runner": runner, "steps": {}}
    defaults = {name: filled(about.get("default"), contexts) for name, about in manifest["inputs"].items()}
    contexts["inputs"] = defaults | given
    ran, output = [], Path(env["GITHUB_OUTPUT"])
    for step in manifest["runs"]["steps"]:
        if not holds(step.get("if"), contexts):
            continue
        output.write_text("")
        own = {name: filled(text, contexts) for name, text in step.get("env", {}).items()}
        if "uses" in step:
            path, key = (filled(step["with"][name], contexts) for name in ("path", "key"))
            outputs = _use_cache(step["uses"], cache / key, Path(path), world.clone, env | own)
        else:
            own["GITHUB_ACTION_PATH"] = str(action)
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, cwd=world.clone, env=env | own, capture_output=True, text=True, check=False)
            assert done.returncode == 0, done.stdout + done.stderr
            outputs = dict(re.findall(r"^(\w+)=(.*)$", output.read_text("utf-8"), re.M))
        contexts["steps"][step.get("id")] = {"outputs": outputs}
        ran.append(step.get("id"))
    return ran


def tar(archive, workspace):
    """As actions/cache calls it: paths start at the workspace, and may lead anywhere. Without zstd it uses gzip too."""
    return ["tar", "--posix", "--zstd" if shutil.which("zstd") else "--gzip", "-P", "-C", workspace, "-f", archive]


def _use_cache(action, archive, path, workspace, env):
    if node := shutil.which("node"):
        subprocess.run([node, "--eval=0"], check=True)  # it has to start too
    if action.startswith("actions/cache/save@"):
        assert env["GITHUB_EVENT_NAME"] not in CANNOT_SAVE
        if not archive.exists():  # a key is written once
            subprocess.run([*tar(archive, workspace), "-c", os.path.relpath(path, workspace)], env=env, check=True)
    elif archive.exists() and subprocess.run([*tar(archive, workspace), "-x"], env=env, check=False).returncode == 0:
        return {"cache-hit": "true"}
    return {}
