"""init, doctor, demo, the wheel, and the Action's files under real linters and act."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from backportbot import __version__
from backportbot.setup import carrying
from tests.outside import need
from tests.world import FILES, ROOT

CI = {
    ".github/workflows/ci.yml": "name: C++ tests\non: [pull_request]\n",
    ".github/workflows/cron.yml": "on: schedule\n",
}


def test_init_finds_branches_and_ci_and_spares_what_people_edited(empty):
    world = empty.start(FILES | CI, ("v1.9", "v1.10", "feature"))
    world.run("init", "--dry-run")
    assert not world.git("status", "--porcelain")
    assert {row["outcome"] for row in world.run("init").rows} == {"written"}
    workflow, config = world.clone / ".github/workflows/backportbot.yml", world.clone / ".github/backportbot.toml"
    triggers = yaml.load(workflow.read_text(), yaml.BaseLoader)["on"]
    assert triggers["workflow_run"]["workflows"] == ["backportbot relay", r"C\+\+ tests"]
    assert triggers["push"]["branches"] == ["main", "v1.10", "v1.9", "v[0-9]+.[0-9]+"]
    assert '[branches."v1.10"]\nsince = "20' in config.read_text()
    for path in (workflow, config):
        path.write_text(path.read_text() + "# mine\n")
    assert [row["outcome"] for row in world.run("init").rows][:3] == ["kept", "kept", "unchanged"]
    assert [row["outcome"] for row in world.run("init", "--force").rows][:2] == ["kept", "written"]


def test_doctor_names_problems_and_explains_the_traps(world):
    world.configure("[branches.rel]\n[branches.gone]")
    ran = world.run("doctor", env={"GITHUB_TOKEN": "reader-token"})
    levels = {row["check"]: row["level"] for row in ran.rows}
    assert (ran.code, levels["gone"], levels["token"], levels["rel"], levels["labels"]) == (
        1,
        "problem",
        "problem",
        "warning",
        "warning",
    )
    assert {"default token", "workflow files", "opening"} <= levels.keys()
    world.configure("[branches.rel]")
    assert world.run("doctor").code == 0


def test_the_wheel_runs_the_demo_and_init_outside_the_checkout(world):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", world.folder], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(world.folder.glob("*.whl"))) as wheel:
        wheel.extractall(world.folder / "site")
    env = {"PYTHONPATH": str(world.folder / "site"), "GITHUB_TOKEN": ""}
    ran = world.text("demo", env=env, cwd=world.folder / "home")
    assert ran.code == 0
    for shown in ("Backport #101 as a part of effort #120", "resolved", "needs", "v2.x"):
        assert shown in ran.out
    assert not world.server.log
    world.run("init", "--to", "rel", env=env)
    copy = world.clone / ".github/actions/backportbot"
    assert (copy / "action.yml").read_bytes() == (ROOT / "action.yml").read_bytes()
    assert (copy / "backportbot.zip").read_bytes() == dict(carrying.ACTION.files())[
        f"{carrying.ACTION.folder}/backportbot.zip"
    ]
    shutil.unpack_archive(copy / "backportbot.zip", world.folder / "carried")
    assert (
        world.text("--version", env={"PYTHONPATH": str(world.folder / "carried")}).out == f"backportbot {__version__}\n"
    )


def test_work_that_needs_no_github_does_not_load_it(world):
    ran = world.text(
        "pick",
        world.fix().merge_commit,
        "--to",
        "rel",
        "--local",
        env={"GITHUB_TOKEN": "", "PYTHONPROFILEIMPORTTIME": "1"},
    )
    assert ran.code == 0 and "backportbot.engine" in ran.err
    assert "github.Requester" not in ran.err


def test_zizmor_passes_the_action_and_the_workflows(world):
    world.run("init", "--to", "rel", "--action", f"o/backportbot@{'1' * 40}")
    zizmor = shutil.which("zizmor", path=Path(sys.executable).parent)
    ran = subprocess.run(
        [zizmor, "--offline", ROOT / "action.yml", world.clone / ".github/workflows"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize("config", ["", '[testing]\nscope = "all"'])
def test_actionlint_passes_the_workflows_and_the_action_that_they_use(world, config):
    world.configure(config)
    world.run("init", "--to", "rel")
    ran = subprocess.run([need("conda/bin/actionlint")], cwd=world.clone, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout


def test_the_action_runs_the_main_job_under_act(tmp_path):
    arguments = [tmp_path, need("conda/bin/act"), need("wheels")]
    command = ["unshare", "-n", sys.executable, "-m", "tests.under_act", *arguments]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False, timeout=600)
    assert ran.returncode == 0, ran.stdout[-4000:] + ran.stderr[-4000:]
    assert "created=3" in ran.stdout
    assert "opened: [('[BACKPORT rel] Fix a (#1)', ['pr-awaiting-testing', 'backport'])]" in ran.stdout


def test_a_first_version_s_workflow_still_works_and_gives_up_its_schedule_when_forced(active):
    stored, folder = (ROOT / "tests/stored/workflow-v1.yml").read_text(), active.clone / ".github/workflows"
    given = yaml.safe_load(stored)["jobs"]["backportbot"]["steps"][-1]["with"]
    assert given.keys() <= yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))["inputs"].keys()
    folder.mkdir()
    (folder / "backportbot.yml").write_text(stored)

    def scheduled():
        triggers = {path.stem: set(yaml.safe_load(path.read_text())[True]) for path in folder.iterdir()}
        return {name: events for name, events in triggers.items() if "schedule" in events}

    active.run("init")
    assert scheduled().keys() == {"backportbot", "backportbot-sweep"}
    assert "schedule" in {row["check"] for row in active.run("doctor").rows}
    active.run("init", "--force")
    alone = {"schedule", "workflow_dispatch"}
    assert scheduled() == {"backportbot-catch-up": alone, "backportbot-sweep": alone}
