"""Histories that GitLab and Forgejo made, read with no server of theirs."""

import os

import pytest

from backportbot.forge import detect
from tests.world import lines

NO_SERVER = dict.fromkeys(("GITHUB_API_URL", "GITHUB_SERVER_URL", "GITHUB_TOKEN"), "")


def gitlab(title, number, base, path="o/r"):
    return f"Merge branch 'topic' into '{base}'\n\n{title}\n\nSee merge request {path}!{number}"


def forgejo(title, number, base, path=""):
    return f"Merge pull request '{title}' (#{number}) from topic into {base}"


def merge(world, base, message, names):
    world.cut("topic", f"refs/heads/{base}")
    for name in names:
        tip = world.commit("topic", f"Mend {name}", {f"{name}.txt": lines(name, l3="fixed")})
    return world.commit(base, message, {}, merging=tip, env={"GIT_COMMITTER_NAME": "Maintainer"})


def clone_at(world, url):
    world.make_clone()
    world.git("remote", "set-url", "origin", url)


@pytest.mark.parametrize(
    ("spelt", "mark", "url"),
    [
        (gitlab, "!", "https://github.com/mirrors/copy"),
        (gitlab, "!", "/srv/git/copy"),
        (gitlab, "!", "git@gitlab.example.com:group/sub/r.git"),
        (forgejo, "#", "https://github.com/mirrors/copy"),
        (forgejo, "#", "https://code.example.com/o/r"),
    ],
)
def test_the_notes_credit_each_original_of_a_batch(world, spelt, mark, url):
    for number, name in ((7, "a"), (8, "b")):
        merge(world, "main", spelt(f"Fix {name}", number, "main", "group/sub/r"), name)
    world.commit("main", "Update a translation", {"po": "x"}, env={"GIT_COMMITTER_NAME": "A Translator"})
    world.repo.git("tag", "v1.0.0", "rel")
    merge(world, "rel", spelt(f"Backport {mark}7, {mark}8: two fixes", 9, "rel", "group/sub/r"), "ab")
    clone_at(world, url)
    row = world.run("check", f"{mark}7", "--to", "rel", "--offline", env=NO_SERVER).row
    assert (row["source"], row["title"], row["status"]) == (f"{mark}7", "Fix a", "present")
    notes = world.text("notes", "rel", "--since", "v1.0.0", "--offline", env=NO_SERVER).out
    assert f"Fix a ({mark}7" in notes
    assert f"Fix b ({mark}8" in notes
    assert f"{mark}9" not in notes


def test_what_the_cherry_pick_button_makes_is_its_original(world):
    message = gitlab("Fix a", 7, "main")
    merged = merge(world, "main", message, "a")
    world.repo.git("tag", "v1.0.0", "rel")
    picked = f"{message}\n\n(cherry picked from commit {merged})\n\n547edc4c Mend a"
    world.commit("rel", picked, {"a.txt": lines("a", l3="fixed")})
    world.make_clone()
    assert world.run("check", "!7", "--to", "rel").row["status"] == "present"
    assert "Fix a (!7" in world.text("notes", "rel", "--since", "v1.0.0").out


def test_a_merge_of_another_project_has_no_number_here(world):
    merge(world, "main", gitlab("Fix a", 7, "main", "vendor/lib"), "a")
    merge(world, "main", gitlab("Fix b", 8, "main"), "b")
    world.make_clone()
    assert "No commit on main names !7" in world.text("check", "!7", "--to", "rel").err
    assert "Did you mean !8?" in world.text("check", "#8", "--to", "rel").err


@pytest.mark.parametrize(
    ("spelt", "host", "page"),
    [(gitlab, "gitlab.example.com", "-/merge_requests"), (forgejo, "code.example.com", "pulls")],
)
def test_another_projects_url_is_refused_offline_too(world, spelt, host, page):
    merge(world, "main", spelt("Fix a", 7, "main"), "a")
    clone_at(world, f"https://{host}/o/r")

    def check(path):
        return world.run("check", f"https://{host}/{path}/{page}/7", "--to", "rel", "--offline", env=NO_SERVER)

    assert check("o/r").row["status"] == "clean"
    assert check("o/lib").json["error"]["code"] == "other_repository"


def test_an_issues_url_leads_to_find_and_not_to_that_merge_request(world):
    merge(world, "main", gitlab("Fix a", 7, "main"), "a")
    world.make_clone()
    said = world.text("check", "https://gitlab.example.com/o/r/-/issues/7", "--to", "rel").err
    assert "find '#7'" in said
    assert "!7" not in said


@pytest.mark.parametrize("branch_holds", ["the commits", "copies"])
def test_a_rebased_request_whose_commits_share_a_date_is_released(world, branch_holds):
    def commit_each(branch, date):
        env = {"GIT_COMMITTER_DATE": f"{date} +0000"}
        return [world.commit(branch, f"Mend {n}", {f"{n}.txt": lines(n, l3="fixed")}, env=env) for n in "abc"][-1]

    start = int(world.repo.git("log", "-1", "--format=%ct", "main"))
    world.cut("topic")
    tip = commit_each("topic", start + 1)
    world.commit("main", gitlab("Fix all", 7, "main"), {}, merging=tip, env={"GIT_COMMITTER_NAME": "Maintainer"})
    if branch_holds == "copies":
        commit_each("rel", start + 2)
    else:
        world.cut("rel")
    world.make_clone()
    assert world.run("check", "!7", "--to", "rel").row["released_in"] is None
    world.repo.git("tag", "v1.0.0", "rel")
    world.repo.git("tag", "v1.0.1", world.commit("rel", "Add a page", {"page": "x\n"}))
    assert world.run("check", "!7", "--to", "rel").row["released_in"] == "v1.0.0"


def test_a_mirror_on_github_is_read_and_never_written(world):
    merge(world, "main", gitlab("Fix a", 7, "main"), "a")
    world.make_clone()
    assert world.run("check", "!7", "--to", "rel").row["status"] == "clean"
    assert "mirrors a project on GitLab" in world.text("pick", "!7", "--to", "rel").err
    assert not world.server.writes


@pytest.mark.parametrize("path", ["o/r", "upstream/r"])
def test_a_project_that_merges_on_github_stays_there(world, path):
    fix = world.fix("b")
    merge(world, "main", gitlab("Fix a", 7, "main", path), "a")
    world.make_clone()
    assert world.pick(fix).row["source"] == f"#{fix.number}"


def test_what_github_committed_may_quote_another_forge(world):
    fix = world.fix()
    world.make_clone()
    github = ("-c", "committer.name=GitHub", "-c", "committer.email=noreply@github.com")
    world.git(*github, "commit", "--allow-empty", "-m", "Import a fix (#9)\n\nSee merge request vendor/lib!7")
    assert world.run("check", f"#{fix.number}", "--to", "rel", "--offline").row["source"] == f"#{fix.number}"


def test_a_history_that_tells_nothing_names_the_setting(world):
    assert "repository.forge" in world.text("check", "!7", "--to", "rel").err


ACTIONS = {"GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": "https://code.example.com"}


@pytest.mark.parametrize(
    ("host", "env", "kind"),
    [
        ("github.com", {"GITLAB_CI": "true"}, "github"),
        ("gitlab.com", {"GITHUB_API_URL": "https://api.github.com"}, "gitlab"),
        ("codeberg.org", {}, "forgejo"),
        ("gitea.com", {}, "gitea"),
        ("code.example.com", {}, None),
        ("code.example.com", {"GITLAB_HOST": "other.example.com"}, None),
        ("code.example.com", {"GITLAB_HOST": "Code.example.com:8443"}, "gitlab"),
        ("code.example.com", {"GITEA_SERVER_URL": "https://code.example.com/git"}, "gitea"),
        ("gitlab.example.com", {"GH_HOST": "gitlab.example.com"}, "github"),
        ("code.example.com", {"GITLAB_CI": "true"}, "gitlab"),
        ("code.example.com", {"GITLAB_CI": "true", "GH_HOST": "code.example.com"}, "github"),
        ("codeberg.org", {"GITLAB_CI": "true"}, "forgejo"),
        ("code.example.com", ACTIONS, "github"),
        ("code.example.com", ACTIONS | {"GITEA_ACTIONS": "true"}, "gitea"),
        ("code.example.com", ACTIONS | {"GITEA_ACTIONS": "true", "FORGEJO_ACTIONS": "true"}, "forgejo"),
    ],
)
def test_the_kind_of_forge(monkeypatch, host, env, kind):
    monkeypatch.setattr(os, "environ", env)
    assert {detect.kind_of(url) for url in (f"https://{host}/o/r", f"git@{host}:o/r.git")} == {kind}
