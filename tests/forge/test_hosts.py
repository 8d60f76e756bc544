"""Which repository a run works on, and which server gets which token."""

import os

import pytest

from backportbot.forge.github import hosting
from tests import events

TOKENS = {"GITHUB_TOKEN": "general", "GH_ENTERPRISE_TOKEN": "enterprise"}
OWN = "https://git.example.com"
OWN_API = {"GITHUB_API_URL": f"{OWN}/api/v3"}
# As gh answers: with the environment's token for any host, and else with a stored login.
GH = '#!/bin/sh\necho "${GH_ENTERPRISE_TOKEN:-$(test "$3" = --hostname=known.example.com && echo login)}"\n'


@pytest.mark.parametrize(
    ("url", "env", "server", "token"),
    [
        ("git@github.com:o/r", {}, "https://github.com", "general"),
        ("http://WWW.GitHub.com/o/r", {}, "https://github.com", "general"),
        ("https://github.com/o/r", {"GITHUB_TOKEN": ""}, "https://github.com", None),
        (f"{OWN}/o/r", {}, OWN, None),
        (f"{OWN}/o/r", {"GH_HOST": "other.example.com"}, OWN, None),
        (f"{OWN}/o/r", {"GH_HOST": "Git.example.com"}, OWN, "enterprise"),
        (f"{OWN}/o/r", OWN_API, OWN, "enterprise"),
        (f"{OWN}/o/r", OWN_API | {"GITHUB_ACTIONS": "true"}, OWN, "general"),
        ("https://mirror.example.com/o/r", OWN_API, OWN, "enterprise"),
        (f"{OWN}/o/r", {"GITHUB_API_URL": "https://api.github.com"}, "https://github.com", "general"),
        ("https://github.com@known.example.com/o/r", {}, "https://known.example.com", "login"),
        (f"{OWN}?.ghe.com/o/r", {}, None, None),
        (f"{OWN}#@github.com/o/r", {}, None, None),
    ],
)
def test_a_token_is_only_for_its_own_server(monkeypatch, tmp_path, url, env, server, token):
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    for name in [name for name in os.environ if name.startswith(("GH_", "GITHUB_"))]:
        monkeypatch.delenv(name)
    for name, value in (TOKENS | env | {"PATH": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    host = hosting.host_of(url)
    assert (host and host.server, host and host.token()) == (server, token)


def copy_of(world):
    world.hub.create("me/r").git("fetch", "-q", world.repo.path, "+refs/heads/*:refs/heads/*")
    return "me/r"


def test_the_remote_counts_for_more_than_github_repository(world):
    other = copy_of(world)
    world.fix(labels=["backport rel"])
    ran = world.run("status", "rel", env={"GITHUB_REPOSITORY": other})
    assert ran.json["ready"] is False
    assert "GITHUB_REPOSITORY is me/r" in ran.out


def test_github_repository_names_what_a_local_mirror_stands_for(world):
    fix = world.fix()
    world.git("clone", "-q", "--mirror", world.repo.path, world.folder / "mirror", cwd=world.folder)
    world.git("remote", "set-url", "origin", world.folder / "mirror")
    ran = world.run("check", fix.number, "--to", "rel", env={"GITHUB_REPOSITORY": "o/r"})
    assert ran.statuses == ["clean"]
    assert "takes o/r from GITHUB_REPOSITORY" in ran.out


def test_an_event_is_not_answered_in_a_clone_of_another_repository(active):
    active.fix(labels=["backport rel"])
    elsewhere = active.make_clone()
    active.git("remote", "set-url", "origin", f"{active.server.url}/{copy_of(active)}.git")
    ran = active.event(*events.push(active), github_workspace=elsewhere)
    assert (ran.code, active.backports()) == (2, [])
    assert "the remote is me/r" in ran.out + ran.err
