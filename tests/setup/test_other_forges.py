"""The files that `init` writes for GitLab, Forgejo and Gitea."""

import re
import subprocess
import sys

import pytest
import yaml

from backportbot.ci import install
from backportbot.forge.gitlab import ci_file
from backportbot.setup import gitlab_ci
from tests.outside import need
from tests.world import ROOT

JOBS, OURS = ".gitlab/backportbot.yml", {"local": ".gitlab/backportbot.yml"}
BUILD = "build:\n  script:\n    - make\n"


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())


def init(world, forge, *options):
    world.configure(f'[repository]\nforge = "{forge}"\n[branches.rel]\n')
    return world.run("init", "--offline", *options)


def test_gitlabs_files_fit_its_schema_and_a_second_run_changes_nothing(lab):
    write(lab.clone, {".gitlab-ci.yml": f"# include: {JOBS}\nstages: [test, ship]\n{BUILD}"})
    assert {row["outcome"] for row in lab.run("init", "--to", "rel").rows} == {"written"}
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.gitlab-ci", JOBS, ".gitlab-ci.yml"]
    checked = subprocess.run(check, cwd=lab.clone, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout
    assert yaml.safe_load((lab.clone / JOBS).read_text())[".backportbot"]["stage"] == "ship"
    assert len(lab.git("ls-files", "--others").splitlines()) == 7
    assert {row["outcome"] for row in lab.run("init", "--force").rows} <= {"unchanged", "kept"}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# nothing yet",
        BUILD,
        "\ufeff" + BUILD.replace("\n", "\r\n"),
        f"include:\n  - template: A.yml # ours\n\n# The build.\n{BUILD}",
        f"{BUILD}include:\n- project: a/b\n  file:\n  - x.yml",
        "spec:\n  inputs: {}\n---\n.a: &a {x: 1}\nb:\n  <<: *a\n  script: !reference [.a, x]\n",
    ],
)
def test_the_include_only_adds_lines(text):
    longer = gitlab_ci.with_include(text)
    assert ci_file.parsed(longer)["include"][-1] == OURS
    added = ("include:", f"- {gitlab_ci.ENTRY}")
    assert [row for row in longer.splitlines() if row.strip() not in ("", *added)] == [
        row for row in text.splitlines() if row.strip() not in ("", *added)
    ]
    assert "\r\n" not in text or not re.search(r"(?<!\r)\n", longer)


@pytest.mark.parametrize(
    "text", ["include: a.yml\n", "include: [a.yml]\n", "{a: {script: b}}\n", "a: [\n", "- a\n", f"{BUILD}...\n"]
)
def test_a_file_that_more_lines_would_change_is_left(text):
    assert gitlab_ci.with_include(text) is None


def test_init_says_what_to_add_to_a_file_that_it_left(lab):
    write(lab.clone, {".gitlab-ci.yml": "include: {template: A.yml}\n"})
    assert f"add `- local: {JOBS}`" in lab.text("init", "--to", "rel").err
    assert (lab.clone / ".gitlab-ci.yml").read_text() == "include: {template: A.yml}\n"


@pytest.mark.parametrize(
    ("main", "stage"),
    [
        (BUILD, "deploy"),
        ("stages: [a, b, .post]\ninclude: {template: A.yml}", "b"),
        ("include: /ci/stages.yml", "pack"),
        ("include: {template: A.yml}", ".post"),
        ("include: [{local: ci/stages.yml, rules: [{if: $A}]}]", ".post"),
        ("stages: !reference [.shared, stages]", ".post"),
    ],
)
def test_the_stage_is_one_that_the_project_has(tmp_path, main, stage):
    write(tmp_path, {".gitlab-ci.yml": main, "ci/stages.yml": "stages: [make, pack]"})
    assert gitlab_ci.stage(gitlab_ci.on_disk(tmp_path)) == stage


@pytest.mark.parametrize("forge", ["forgejo", "gitea"])
def test_actionlint_passes_the_workflows(world, forge):
    assert init(world, forge).code == 0
    written = sorted((world.clone / f".{forge}/workflows").iterdir())
    lint = [need("conda/bin/actionlint"), "-ignore", 'label "docker" is unknown', *written]
    linted = subprocess.run(lint, cwd=world.clone, capture_output=True, text=True, check=False)
    assert (len(written), linted.returncode) == (2, 0), linted.stdout
    assert not any("uses:" in path.read_text() for path in written)


@pytest.mark.parametrize(("forge", "folder"), [("forgejo", ".gitea"), ("forgejo", ".github"), ("gitea", ".github")])
def test_no_new_folder_hides_the_projects_own_workflows(world, forge, folder):
    write(world.clone, {f"{folder}/workflows/ci.yml": "on: push\n"})
    init(world, forge)
    assert (world.clone / folder / "workflows/backportbot.yml").exists()
    assert not (world.clone / f".{forge}/workflows").exists()


def test_a_new_schedule_and_an_upgrade_keep_the_runner(world):
    init(world, "forgejo")
    main = world.clone / ".forgejo/workflows/backportbot.yml"
    main.write_text(main.read_text().replace("runs-on: docker", "runs-on: codeberg-small"))
    for options in (["--catch-up-every", "15m"], ["--force"]):
        init(world, "forgejo", *options)
        assert "codeberg-small" in main.read_text()
        assert "8,23,38,53" in main.read_text()


def test_what_init_writes_is_committed_whatever_the_project_ignores(lab):
    write(lab.clone, {".gitignore": "*.zip\n*.txt\n"})
    lab.run("init", "--to", "rel")
    assert lab.git("ls-files", "--others", "--ignored", "--exclude-standard") == ""


@pytest.mark.parametrize("option", [["--action", "a/b@c"], ["--catch-up-every", "2h"]])
def test_an_option_that_gitlab_cannot_honour_writes_nothing(lab, option):
    assert lab.run("init", "--to", "rel", *option).code == 2
    assert lab.git("status", "--porcelain") == ""


def test_only_gitlabs_job_installs_its_client_at_the_tested_version():
    extra = install.pins("gitlab").keys() - install.pins().keys()
    assert {pin.partition("==")[0] for pin in extra} == {"python-gitlab", "requests-toolbelt"}
    assert all(pin in (ROOT / "requirements-dev.txt").read_text() for pin in extra)
