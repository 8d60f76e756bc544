"""Quick actions, tokens and failed requests on GitLab."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backportbot.config import Network
from backportbot.forge.gitlab import text
from backportbot.forge.gitlab.site import GitLabSite
from tests.gitlab_standin import quick_actions
from tests.gitlab_standin.state import JOB_TOKEN
from tests.gitlab_standin.world import GitLabWorld
from tests.standin.server import Fault

COMMANDS = "/close\n\n\r/MERGE\r\n\n/label ~pwned\n\n /* a comment */"
PIECES = ["/", "/close", "\n", "\r", " ", "\N{NO-BREAK SPACE}", "x", "```"]


@pytest.fixture
def other(tmp_path_factory):
    """A second server, which must hear nothing."""
    with GitLabWorld(tmp_path_factory.mktemp("other")) as world:
        yield world.server
        assert world.server.log == []


def posts(lab, ending):
    return [each for each in lab.server.writes if each.verb == "POST" and each.path.endswith(ending)]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_runs_nothing_and_reads_back_as_written(body):
    posted = text.defused(body)
    assert quick_actions.extract(posted)[1] == []
    assert text.restored(posted) == body.replace("\r", "")


def test_nothing_that_is_posted_runs_and_nothing_is_posted_twice(lab):
    templates = {"body": f"{COMMANDS}\n\nA backport.", "tracking_body": COMMANDS}
    lab.configure("", **templates)
    pull = lab.fix(title="/close")
    assert lab.pick(pull).code == 0
    (backport,), (issue,) = lab.backports(), lab.repo.issues()
    lab.run("status", "rel", f"--waive=!{pull.number}", "--reason", COMMANDS)
    assert all("/label ~pwned" in each.body for each in (backport, issue))
    assert "pwned" in lab.repo.comments_on(issue)[-1].body
    assert lab.repo.quick_actions == []
    lab.pick(pull)
    written = len(lab.server.writes)
    lab.pick(pull)
    assert len(lab.server.writes) == written


@pytest.mark.parametrize("kind", ["after", "drop"])
@pytest.mark.parametrize("ending", ["/merge_requests", "/issues", "/notes"])
def test_a_post_whose_answer_is_lost_is_not_repeated(lab, kind, ending):
    pull = lab.fix()
    lab.server.faults.append(Fault(kind, f"POST .*{ending}$"))
    lab.pick(pull)
    assert len(posts(lab, ending)) == 1
    assert lab.pick(pull).code == 0
    assert (len(lab.backports()), len(lab.repo.issues()), len(lab.repo.comments_on(pull))) == (1, 1, 1)


def test_the_request_of_a_faster_run_is_taken_over(lab):
    def be_faster():
        head = next(branch for branch in lab.repo.branches() if branch.startswith("backport"))
        lab.repo.open_pull(head, "rel", "Faster", author="maintainer")

    lab.server.faults.append(Fault("call", "POST .*/issues$", action=be_faster))
    assert lab.pick(lab.fix()).code == 0
    assert ([each.status for each in posts(lab, "/merge_requests")], len(lab.backports())) == ([409], 1)


def test_a_short_rate_limit_is_waited_out_and_a_long_one_ends_the_run(lab):
    lab.server.faults.append(Fault("limit", "POST .*/merge_requests$", seconds=0))
    assert (lab.pick(lab.fix()).code, len(lab.backports())) == (0, 1)
    lab.server.faults.append(Fault("limit", only_writes=False, seconds=3600, times=99))
    lab.server.log.clear()
    assert "GitLab's rate limit is used up for another 3600 s" in lab.pick(1).out
    assert len(lab.server.log) == 1


def test_a_read_is_repeated_after_a_server_error(lab):
    lab.server.faults += [Fault(kind, "GET .*/merge_requests", only_writes=False) for kind in ("before", "empty")]
    assert lab.pick(lab.fix()).code == 0


def test_pages_are_read_from_the_tokens_host_wherever_their_links_point(lab, other):
    lab.hub.external_url, lab.repo.page_size = other.url, 1
    pulls = [lab.fix(name) for name in "abc"]
    assert lab.run("pick", *(pull.number for pull in pulls), "--to", "rel").statuses == ["clean"] * 3
    assert any(each.query.get("page") == "3" for each in lab.server.log)


@pytest.mark.parametrize(("pattern", "status"), [("GET /projects", 301), ("POST .*/merge_requests$", 307)])
def test_a_redirect_to_another_host_is_not_followed(lab, other, pattern, status):
    headers = {"Location": f"{other.url}/api/v4/projects/1"}
    lab.server.faults.append(Fault("before", pattern, only_writes=False, times=9, status=status, headers=headers))
    assert "was not followed" in lab.pick(lab.fix()).out


def test_the_redirect_of_a_former_path_is_followed(lab):
    headers = {"Location": f"{lab.server.url}/api/v4/projects/{lab.repo.id}"}
    lab.server.faults.append(Fault("before", "GET /projects/group", only_writes=False, status=301, headers=headers))
    assert lab.pick(lab.fix()).code == 0


def test_a_remote_alone_earns_no_token(lab):
    lab.configure('[repository]\nforge = "gitlab"')
    ran = lab.pick(lab.fix(), env={"GITLAB_HOST": "", "CI_SERVER_URL": "", "CI_API_V4_URL": ""})
    assert f"set GITLAB_HOST to {lab.server.url}" in ran.out
    assert not any("maintainer-token" in str(each.headers) for each in lab.server.log)


@pytest.mark.parametrize(
    ("remote", "named", "server", "has_token"),
    [
        ("git@gitlab.com:a/b/c.git", "", "https://gitlab.com", True),
        ("http://gitlab.com/a/b/c", "", "https://gitlab.com", True),
        ("https://gitlab.com.example/a/b/c", "", "https://gitlab.com.example", False),
        ("git@gitlab.com:a/b/c.git", "git.example", "https://gitlab.com", False),
        ("https://other.example/a/b/c", "git.example", "https://other.example", False),
        ("http://git.example:8080/a/b/c", "git.example", "https://git.example", True),
        ("ssh://git@alias:2222/a/b/c.git", "git.example", "https://git.example", True),
        ("git@salsa.debian.org:a/b/c.git", "git.example", "https://salsa.debian.org", False),
        ("git@gitlab.com-work:a/b/c.git", "gitlab.com", "https://gitlab.com", True),
        ("https://git.example/lab/a/b/c.git", "https://git.example/lab/", "https://git.example/lab", True),
    ],
)
def test_which_server_has_the_token(monkeypatch, remote, named, server, has_token):
    for name in ("GITLAB_URL", "GITLAB_CI", "CI_SERVER_URL", "CI_API_V4_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GITLAB_TOKEN", "secret")
    monkeypatch.setenv("GITLAB_HOST", named)
    site = GitLabSite(remote, Network(max_wait=0, timeout=1), offline=False)
    assert (site.server, bool(site.token), site.home(remote)) == (server, has_token, "a/b/c")


@pytest.mark.parametrize("token", ["", JOB_TOKEN])
def test_a_jobs_token_is_not_enough(lab, token):
    ran = lab.pick(lab.fix(), env=lab.job_env() | {"GITLAB_TOKEN": token})
    assert "CI_JOB_TOKEN is not enough" in ran.out
    assert not lab.server.writes


def test_a_wrong_token_or_scope_is_named(lab):
    pull = lab.fix()
    assert "GITLAB_TOKEN" in lab.pick(pull, env={"GITLAB_TOKEN": "expired-token"}).out
    lab.hub.scopes["maintainer-token"] = ["read_api", "write_repository"]
    assert "needs the `api` scope" in lab.pick(pull).out


def test_without_the_extra_history_is_read_and_the_api_says_what_to_install(lab, tmp_path):
    lab.fix(method="merge")
    (tmp_path / "gitlab.py").write_text("raise ImportError")
    env = {"PYTHONPATH": f"{tmp_path}{os.pathsep}{lab.source}"}
    lab.git("fetch")
    assert lab.run("check", "!1", "--to", "rel", "--offline", env=env).row["status"] == "clean"
    said = lab.text("pick", "!1", "--to", "rel", env=env)
    assert " ".join((said.out + said.err).split()).count("needs python-gitlab. Run `pip install") == 1


@pytest.mark.parametrize("forge", ["github", "gitlab", "forgejo", "gitea"])
def test_a_clone_cannot_choose_a_host_for_any_token(lab, tmp_path_factory, forge):
    with GitLabWorld(tmp_path_factory.mktemp("theirs")) as theirs:
        theirs.start()
        theirs.configure(f'[repository]\nforge = "{forge}"')
        env = {f"{name}_TOKEN": "precious" for name in ("GITHUB", "GITLAB", "FORGEJO", "GITEA")}
        ours = lab.server.url.replace("127.0.0.1", "localhost")
        env |= dict.fromkeys(("GITLAB_HOST", "FORGEJO_SERVER_URL", "GITEA_SERVER_URL"), ours)
        env |= dict.fromkeys(("GITHUB_API_URL", "GITHUB_SERVER_URL", "CI_SERVER_URL", "CI_API_V4_URL"), "")
        assert theirs.pick(theirs.fix(), env=env).json["error"]["code"] == "no_token"
        assert not any("precious" in str(each.headers) for each in theirs.server.log)
