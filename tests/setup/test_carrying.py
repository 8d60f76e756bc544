"""How `init` gives a repository the Action."""

import json
import shutil

import pytest

from tests.world import ROOT

COPY, COMMIT = ".github/actions/backportbot", "5" * 40
MAIN = ".github/workflows/backportbot.yml"


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def installed_from(world, origin):
    """The environment of a copy that pip installed."""
    site = world.folder / "site"
    shutil.copytree(ROOT / "backportbot", site / "backportbot")
    for name in ("action.yml", "requirements.txt", "config.toml", "LICENSE", "templates"):
        (site / name).symlink_to(ROOT / name)
    (record := site / "backportbot-0.1.0.dist-info").mkdir()
    (record / "direct_url.json").write_text(json.dumps(origin))
    return {"PYTHONPATH": str(site)}


def by_git(url, **more):
    return {"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}, **more}


def test_init_adds_at_most_twelve_files_and_the_same_ones_again(world):
    world.run("init", "--to", "rel")
    assert len(world.git("ls-files", "--others").splitlines()) <= 12
    assert {row["outcome"] for row in world.run("init", "--to", "rel", "--force").rows} <= {"unchanged", "kept"}


def test_an_upgrade_removes_the_modules_of_an_older_copy(world):
    world.run("init", "--to", "rel")
    fresh = files_in(world.clone / COPY)
    for name in (
        "backportbot/__init__.py",
        "backportbot/setup/scaffold/a.j2",
        "templates/a.j2",
        "config.toml",
        "NOTES",
    ):
        (world.clone / COPY / name).parent.mkdir(parents=True, exist_ok=True)
        (world.clone / COPY / name).write_text("old")
    world.run("init", "--to", "rel", "--force")
    assert files_in(world.clone / COPY) == sorted([*fresh, "NOTES"])
    assert not (world.clone / COPY / "templates").exists()


@pytest.mark.parametrize(
    ("origin", "uses"),
    [
        (by_git("https://me:secret@github.com/acme/bot.git"), f"acme/bot@{COMMIT}"),
        (by_git("ssh://git@github.com/acme/tools", subdirectory="bot"), f"acme/tools/bot@{COMMIT}"),
        ({"url": f"https://github.com/acme/bot/archive/{COMMIT}.zip", "archive_info": {}}, f"acme/bot@{COMMIT}"),
        ({"url": "https://github.com/acme/bot/archive/main.zip", "archive_info": {}}, f"./{COPY}"),
        (by_git("https://github.com.example.org/acme/bot"), f"./{COPY}"),
    ],
)
def test_an_installation_from_github_is_pinned_and_not_carried(world, origin, uses):
    assert world.run("init", "--to", "rel", env=installed_from(world, origin)).code == 0
    assert f"uses: {uses}" in (world.clone / MAIN).read_text().replace('"', "")
    assert (world.clone / COPY).exists() == uses.startswith("./")


@pytest.mark.parametrize("is_used", [False, True])
def test_pinning_removes_the_copy_unless_another_workflow_uses_it(world, is_used):
    world.run("init", "--to", "rel")
    if is_used:
        (world.clone / ".github/workflows/own.yaml").write_text(f"jobs: {{a: {{steps: [{{uses: ./{COPY}}}]}}}}")
    world.run("init", "--to", "rel", "--force", "--action", f"acme/bot@{COMMIT}")
    assert (world.clone / COPY).exists() == is_used
