"""The stand-in for GitLab, and the adapters' parsers, against answers that real servers gave."""

import re

import msgspec
import pytest
import requests

from backportbot.errors import Refused
from backportbot.forge.forgejo import payloads as forgejo
from backportbot.forge.gitlab import failures, pipelines
from backportbot.forge.gitlab import payloads as gitlab
from backportbot.model import Thread
from tests.forge.recordings import answers, recordings, things
from tests.gitlab_standin.world import GitLabWorld

PULL, ISSUE = "P/merge_requests/1", "P/issues/1"
NEW_REQUEST = {"source_branch": "other", "target_branch": "rel", "title": "Another"}
EXCHANGES = [
    ("GET", "/user", None),
    ("GET", "/users", None),
    ("GET", "P", None),
    ("GET", "P/members/all", None),
    ("GET", "P/merge_requests", None),
    ("GET", PULL, None),
    ("GET", "P/merge_requests/2", None),
    ("GET", f"{PULL}/commits", None),
    ("GET", f"{PULL}/notes", None),
    ("GET", f"{PULL}/notes/{{note}}", None),
    ("GET", f"{PULL}/notes/{{note}}/award_emoji", None),
    ("GET", "P/issues", None),
    ("GET", ISSUE, None),
    ("GET", f"{ISSUE}/notes", None),
    ("GET", "P/releases", None),
    ("GET", "P/repository/branches/change", None),
    ("GET", "P/repository/tags/0.1.0", None),
    ("GET", "P/repository/commits", None),
    ("GET", "P/repository/commits/{commit}", None),
    ("GET", "P/repository/commits/{commit}/statuses", None),
    ("POST", "P/merge_requests", NEW_REQUEST),
    ("POST", "P/issues", {"title": "Another", "description": "Text"}),
    ("POST", f"{PULL}/notes", {"body": "Text"}),
    ("POST", f"{PULL}/notes/{{note}}/award_emoji", {"name": "rocket"}),
    ("POST", "P/releases", {"tag_name": "0.2.0", "ref": "rel", "description": "Text"}),
    ("PUT", PULL, {"description": "Other text"}),
    ("PUT", "P/issues/2", {"state_event": "close"}),
    ("PUT", f"{PULL}/notes/{{note}}", {"body": "Other text"}),
    ("PUT", "P/merge_requests/3/merge", {}),
]
REFUSALS = [
    ("GET", "/user", None, "expired-token"),
    ("GET", "/projects/no%2Fsuch", None, "maintainer-token"),
    ("GET", "P/merge_requests/99", None, "maintainer-token"),
    ("GET", "P/repository/branches/non-existing", None, "maintainer-token"),
    ("GET", "P/repository/tags/future", None, "maintainer-token"),
    ("POST", "P/merge_requests", NEW_REQUEST | {"source_branch": "topic-2"}, "maintainer-token"),
    ("POST", f"{PULL}/notes/{{note}}/award_emoji", {"name": "eyes"}, "maintainer-token"),
]
# GitLab documents these, but no recording has a squash, a lasting member, an unprepared request or a recent status.
UNRECORDED = {
    ("squash_commit_sha", "str"),
    ("expires_at", "NoneType"),
    ("diff_refs", "NoneType"),
    ("description", "NoneType"),
    ("pipeline_id", "int"),
}
# The recordings span six years, and old ones lack keys. So one thing is compared with all the recordings of its kind.
KINDS = (r"P/merge_requests(/N)?(/merge)?", r"P/issues(/N)?", r"P/\w+/N/notes(/N)?", r"P/repository/tags.*")


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    """Sends a request to a project that has one of everything. Gives its general form, and the answer."""
    recordings("gitlab")
    with GitLabWorld(tmp_path_factory.mktemp("lab")) as lab:
        repo = lab.start().repo
        pull = lab.propose("Fix", {"a.txt": "a\n"}, base="rel", labels=["bug"], body="Text")
        lab.fix("b")
        lab.propose("To be merged", {"c.txt": "c\n"})
        for branch in ("change", "other"):
            lab.cut(branch, pull.head_commit)
        for thread in (repo.open_issue("One", assignees=["reviewer"]), repo.open_issue("Two"), pull):
            note = repo.comment(thread, "Text")
        note.reactions.append((1, "eyes", "maintainer"))
        repo.report_status(pull.head_commit, "test", "success")
        repo.release("0.1.0", "main", description="Text")

        def send(verb, path, body, token="maintainer-token"):
            path = path.format(note=note.id, commit=pull.head_commit).replace("P", f"/projects/{repo.id}")
            url = f"{lab.server.url}/api/v4{path}"
            return requests.request(verb, url, json=body, headers={"PRIVATE-TOKEN": token}, timeout=60)

        yield send


def general(verb, path):
    return f"{verb} " + re.sub(r"/(\d+|\{\w+\})(?=/|$)", "/N", re.sub(r"/projects/[^/]+", "P", path))


def types_in(value, place=""):
    """Pairs such as ("author.id", "int"). Each way to spell a time is a type of its own."""
    if isinstance(value, list):
        return {(place, "list")}.union(*(types_in(item, place) for item in value))
    if isinstance(value, dict):
        return {(place, "dict")}.union(*(types_in(value[key], f"{place}.{key}".lstrip(".")) for key in value))
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\dT", value):
        return {(place, re.sub(r"\d", "0", value).replace("-00:", "+00:"))}
    return {(place, type(value).__name__)}


@pytest.mark.parametrize(("verb", "path", "body"), EXCHANGES, ids=[f"{verb} {path}" for verb, path, _ in EXCHANGES])
def test_the_stand_in_invents_no_key_or_type(ask, verb, path, body):
    answer, request = ask(verb, path, body), general(verb, path)
    assert answer.status_code in {each.status for each in answers("gitlab", request)}
    own = answer.json()
    if isinstance(own, list):
        assert own
        real = things("gitlab", request)
    else:
        kin = (rf"\w+ {kind}" for kind in KINDS if re.fullmatch(rf"\w+ {kind}", request))
        own, real = [own], things("gitlab", next(kin, request))
    assert types_in(own) - types_in(real) - UNRECORDED == set()


@pytest.mark.parametrize(("verb", "path", "body", "token"), REFUSALS, ids=[row[1] for row in REFUSALS])
def test_the_stand_in_refuses_in_the_same_words(ask, verb, path, body, token):
    answer = ask(verb, path, body, token)
    real = [each for each in recordings("gitlab") if each.request == general(verb, path)]
    said = {(each.status, re.sub(r"!\d+", "!1", str(each.content))) for each in real if each.status >= 400}
    assert (answer.status_code, str(answer.json())) in said


def test_the_stand_in_pages_with_the_same_headers(ask):
    pages = answers("gitlab", "GET P/issues")
    real = next(each.headers for each in pages if each.headers["x-page"] == "1" and each.headers["x-next-page"])
    own = ask("GET", "P/issues", None).headers
    assert own["x-per-page"] == real["x-per-page"]
    own = ask("GET", "P/issues?per_page=1", None)
    assert all(own.headers[name] == real[name] for name in ("x-page", "x-next-page", "x-prev-page"))
    assert set(own.links) == set(re.findall(r'rel="(\w+)"', real["link"])) - {"last"}


def typed(value):
    """Fails where a parser let through a null, or another type than the field's own."""
    assert msgspec.json.decode(msgspec.json.encode(value), type=type(value)) == value
    return value


def test_gitlab_merge_requests_are_read():
    states = set()
    for data in things("gitlab", r"\w+ P/merge_requests(/N)?(/merge)?"):
        pull, issue = typed(gitlab.pull(data, "group/project")), typed(gitlab.issue(data, is_pull=True))
        states.add(data["state"])
        assert pull.url.endswith(f"/merge_requests/{pull.number}")
        assert pull.is_open == issue.is_open == (pull.closed_at is None) == (data["state"] == "opened")
        assert bool(pull.merge_commit) == bool(pull.merged_by) == (data["state"] == "merged")
        assert pull.created_at.tzinfo
    assert states == {"opened", "closed", "merged"}


def test_gitlab_issues_and_notes_are_read():
    for data in things("gitlab", r"\w+ P/issues(/N)?"):
        assert data["web_url"].endswith(f"/{typed(gitlab.issue(data)).number}")
    notes = things("gitlab", r"\w+ P/(issues|merge_requests)/N/notes(/N)?")
    bodies = [typed(gitlab.comment(note, Thread(1, is_pull=True))).body for note in notes if gitlab.is_comment(note)]
    assert "first comment of mergerequest" in bodies
    assert "closed" in {note["body"] for note in notes} - set(bodies)


def test_gitlab_commits_statuses_and_releases_are_read():
    for data in things("gitlab", "GET P/merge_requests/N/commits"):
        assert data["title"] in typed(gitlab.proposed(data)).message
    jobs = [
        typed(pipelines.job(data)) for data in things("gitlab", r"\w+ P/(repository/commits/N/statuses|statuses/N)")
    ]
    assert "passed" in {job.state for job in jobs}
    for data in things("gitlab", r"\w+ P/releases"):
        release = typed(gitlab.release(data))
        assert (len(release.commit), release.draft) == (40, False)
        assert release.published_at
        assert release.url.endswith(release.tag)


def test_gitlab_refusals_are_told_in_words():
    refusals = [each for each in recordings("gitlab") if each.status >= 400]
    for each in refusals:
        error = failures.of_answer(each.request, each.status, each.content["message"])
        assert isinstance(error, Refused) == (each.status != 401)
        assert not re.search(r"[\[{]|(\d{3}) \1", str(error))
    assert {each.status for each in refusals} >= {400, 401, 403, 404, 409}


def test_forgejo_pull_requests_are_read():
    listed = things("forgejo", r"\w+ P/pulls(/N)?")
    for data in listed:
        pull = typed(forgejo.pull(data))
        assert pull.url.endswith(f"/pulls/{pull.number}")
        assert pull.is_open == (pull.closed_at is None)
        assert bool(pull.merge_commit) == data["merged"]
        assert not pull.head.startswith("refs/")
    assert any(data["merged"] and data["head"]["ref"].startswith("refs/pull/") for data in listed)


def test_forgejo_issues_and_comments_are_read():
    for data in things("forgejo", r"\w+ P/issues(/N)?"):
        issue = typed(forgejo.issue(data))
        assert data["html_url"].endswith(f"/{'pulls' if issue.is_pull else 'issues'}/{issue.number}")
    kinds = set()
    for data in things("forgejo", r"\w+ P/issues/(N/comments|comments/N)"):
        comment = typed(forgejo.comment(data))
        kind = "pulls" if comment.thread.is_pull else "issues"
        kinds.add(kind)
        assert data["html_url"].endswith(f"/{kind}/{comment.thread.number}#issuecomment-{comment.id}")
        assert comment.author.is_gone == bool(data["original_author"] or data["user"]["id"] == -1)
    assert kinds == {"pulls", "issues"}


def test_forgejo_commits_statuses_and_releases_are_read():
    for data in things("forgejo", "GET P/pulls/N/commits"):
        assert typed(forgejo.proposed(data)).message
    for each in answers("forgejo", "GET P/statuses/N"):
        jobs = [typed(job) for job in forgejo.jobs(each.content)]
        assert sorted(job.name for job in jobs) == sorted({status["context"] for status in each.content})
    for data in things("forgejo", r"\w+ P/releases(/N|/tags/.+)?"):
        release = typed(forgejo.release(data))
        assert release.url.endswith(f"/{release.tag}")
        assert release.draft == (release.published_at is None)
