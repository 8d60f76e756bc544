"""Where Gitea's API would mislead: who may write, labels, long lists, renames, and whose token it is."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from backportbot.config import Network
from backportbot.dialects.forgejo import FORGEJO, GITEA
from backportbot.errors import ForgeError
from backportbot.forge.forgejo import payloads
from backportbot.forge.forgejo.site import ForgejoSite
from backportbot.model import Account, Thread
from tests.standin.server import Fault
from tests.world import World, lines

NETWORK = Network(timeout=60, max_wait=1)
TEAMS = {"core": ("write", ["pusher", "idler"]), "watchers": ("read", ["watcher"])}
PEOPLE = ["owner", "maintainer", "pusher", "idler", "watcher", "reader", "stranger"]


@pytest.fixture(autouse=True)
def no_servers_or_tokens(monkeypatch):
    for prefix in ("FORGEJO", "GITEA", "GITHUB"):
        for name in ("TOKEN", "SERVER_URL", "ACTIONS"):
            monkeypatch.delenv(f"{prefix}_{name}", raising=False)


@pytest.fixture(scope="module")
def project(gitea, tmp_path_factory):
    """An organisation's, with one team that writes and one that reads. `maintainer` and `pusher` watch it."""
    with World(tmp_path_factory.mktemp("organisation")) as world:
        project = gitea.project(world.start(), TEAMS)
        gitea.token("stranger")
        project.merge(project.propose("Fix a", {"a.txt": lines("a", l3="fixed")}), by="pusher")
        project.watch("maintainer", "pusher", "watcher", "reader")
        yield project


@pytest.fixture
def open_forge(monkeypatch):
    sites = []

    def open_forge(project, user="bot", name=None, **env):
        for variable, value in (project.env(user) | env).items():
            monkeypatch.setenv(variable, value)
        sites.append(ForgejoSite(project.url, NETWORK, offline=False, dialect=GITEA))
        return sites[-1].forge(name or project.name)

    yield open_forge
    for site in sites:
        site.close()


def writers(forge):
    return [login for login in PEOPLE if forge.can_write(Account(login))]


def test_where_a_team_only_reads_a_writer_is_proven_by_watching(project, open_forge):
    for login in ("watcher", "reader", "stranger"):
        project.comment(1, "/backport rel", by=login)
    assert writers(open_forge(project)) == ["maintainer", "pusher"]


def test_why_does_not_deny_what_is_only_unproven(project):
    project.comment(1, "/backport rel", by="idler")
    assert project.world.run("why", 1, "--to", "rel", env=project.env("bot")).row["answer"] == "unseen"


def test_an_admin_is_told_who_may_write(project, open_forge):
    assert writers(open_forge(project, "owner")) == ["owner", "maintainer", "pusher", "idler"]


def test_the_bots_own_team_counts_where_it_may_see_that(gitea, project, open_forge):
    gitea.token("member")
    gitea.call("PUT", f"{project.team('core')}/members/member")
    token = gitea.new_token("member", ["write:repository", "read:user", "read:organization"])
    assert writers(open_forge(project, GITEA_TOKEN=token)) == ["maintainer", "pusher", "idler"]


def test_from_inside_the_teams_that_only_read_every_writer_counts(gitea, project, open_forge):
    gitea.token("insider")
    gitea.call("PUT", f"{project.team('watchers')}/members/insider")
    token = gitea.new_token("insider", ["write:repository", "read:organization"])
    assert writers(open_forge(project, GITEA_TOKEN=token)) == ["owner", "maintainer", "pusher", "idler"]


def test_where_no_team_only_reads_every_writer_counts(gitea, open_forge, project):
    gitea.call("POST", "/orgs", username="tidy")
    for path in ("/user/repos", "/orgs/tidy/repos"):
        name = gitea.call("POST", path, name="plain")["full_name"]
        for login, permission in (("bot", "write"), ("idler", "write"), ("reader", "read")):
            gitea.call("PUT", f"/repos/{name}/collaborators/{login}", permission=permission)
        assert writers(open_forge(project, name=name)) == ["owner", "idler"]


def test_an_imported_comment_is_not_its_importers(project, open_forge):
    data = project.call("GET", f"issues/comments/{project.comment(1, '/backport rel')}")
    forge = open_forge(project)
    assert forge.trusts(payloads.comment(data).author)
    assert not forge.trusts(payloads.comment(data | {"original_author": "maintainer"}).author)


def test_only_the_bots_reaction_marks_a_command_handled(project, open_forge):
    forge = open_forge(project)
    comment = forge.issues.comment(Thread.of_pull(1), project.comment(1, "/backport rel"))
    assert comment in forge.issues.comments_since(datetime(2020, 1, 1, tzinfo=UTC))
    project.call("POST", f"issues/comments/{comment.id}/reactions", content="rocket")
    assert not forge.is_handled(comment)
    forge.writer().mark_handled(comment)
    forge.writer().mark_handled(comment)
    assert open_forge(project).is_handled(comment)


def test_labels_of_one_name_are_one_label(project, open_forge):
    forge, numbers = open_forge(project), []
    for _ in range(2):
        twin = project.call("POST", "labels", name="twin", color="#ededed")["id"]
        numbers.append(project.call("POST", "issues", title="Twin", labels=[twin])["number"])
    assert [issue.number for issue in forge.issues.labelled("twin")] == numbers
    assert not forge.writer().create_label("Twin", "")
    forge.writer().relabel(numbers[1], ["with, a comma"], ["twin"])
    assert project.labels(numbers[1]) == ["with, a comma"]
    assert [issue.number for issue in forge.issues.labelled("with, a comma")] == numbers[1:]
    assert forge.issues.labelled("unknown") == []


def test_an_organisations_label_is_found_and_reused(gitea, project, open_forge):
    organisation = project.name.partition("/")[0]
    label = gitea.call("POST", f"/orgs/{organisation}/labels", name="shared", color="#ededed")["id"]
    number = project.open_issue("Shared")
    token = gitea.new_token("bot", ["write:repository", "write:issue", "read:organization"])
    open_forge(project, GITEA_TOKEN=token).writer().relabel(number, ["shared"])
    assert [each["id"] for each in project.call("GET", f"issues/{number}/labels")] == [label]
    assert [issue.number for issue in open_forge(project).issues.labelled("shared")] == [number]


def test_long_lists_are_read_whole_and_once(project, open_forge):
    number, commit = project.open_issue("Long"), project.tip("rel")
    for n in range(51):
        project.comment(number, str(n))
        project.status(commit, f"job {n}", "success")
    project.label(number, "late")
    project.status(commit, "job 0", "pending")
    project.status(commit, "CI / test (push)", "failure", target_url=f"/{project.name}/actions/runs/1/jobs/0")
    forge = open_forge(project)
    assert [comment.body for comment in forge.issues.comments(Thread.of_issue(number))] == list(map(str, range(51)))
    assert [(event.name, event.actor.login) for event in forge.pulls.label_events(number)] == [("late", "maintainer")]
    jobs = forge.jobs(commit)
    unfinished = {(job.workflow, job.name, job.state) for job in jobs if job.state != "passed"}
    assert (len(jobs), unfinished) == (52, {("", "job 0", "running"), ("CI", "test", "failed")})


def test_milestones_assignees_and_reviewers(project, open_forge):
    forge, number = open_forge(project), project.propose("Fix c", {"c.txt": "c\n"}, assignees=["pusher"])
    writer, milestone = forge.writer(), project.call("POST", "milestones", title="1.0, at last")["id"]
    writer.set_milestone(1, milestone)
    assert [issue.number for issue in forge.issues.closed_in_milestones(lambda title: "1.0" in title)] == [1]
    writer.assign(number, ["stranger", "idler"])
    assert sorted(forge.pulls.get(number).assignees) == ["idler", "pusher"]
    assert not writer.request_reviews(number, ["nobody"])
    assert writer.request_reviews(number, ["pusher", "idler"])
    project.review(number, "APPROVED", by="idler")
    assert forge.pulls.requested_reviewers(number) == ["pusher"]
    assert [(review.author.login, review.state) for review in forge.pulls.reviews(number)] == [("idler", "approved")]


def test_a_renamed_repository_is_still_written_to(gitea, project, open_forge):
    gitea.call("POST", "/user/repos", name="before")
    gitea.call("PUT", "/repos/owner/before/collaborators/bot", permission="write")
    gitea.call("PATCH", "/repos/owner/before", name="after")
    forge = open_forge(project, name="owner/before")
    assert forge.writer().open_issue("Title", "Body", "label").labels == ("label",)
    assert forge.is_named("owner/after")


def test_a_post_is_repeated_only_when_it_was_turned_away(project, open_forge):
    thread = Thread.of_issue(project.open_issue("Once"))
    with project.relayed() as relay:
        forge = open_forge(project)
        relay.faults = [Fault("limit"), Fault("after")]
        with pytest.raises(ForgeError):
            forge.writer().add_comment(thread, "Hello")
        relay.faults = [Fault("before", only_writes=False)]
        assert [comment.body for comment in forge.issues.comments(thread)] == ["Hello"]


OWN = {"FORGEJO_SERVER_URL": "https://git.example.com", "FORGEJO_TOKEN": "own"}
JOB = {"FORGEJO_ACTIONS": "true", "GITHUB_SERVER_URL": "https://git.example.com", "GITHUB_TOKEN": "job"}


@pytest.mark.parametrize(
    ("url", "env", "server", "token"),
    [
        ("https://git.example.com/o/r", OWN, "https://git.example.com", "own"),
        ("git@alias:o/r", OWN, "https://git.example.com", "own"),
        ("https://other.example.com/o/r", OWN, "https://other.example.com", None),
        ("git@code.ffmpeg.org:o/r", OWN, "https://code.ffmpeg.org", None),
        ("git@codeberg.org:o/r", OWN, "https://codeberg.org", None),
        ("https://codeberg.org/o/r", {"FORGEJO_TOKEN": "own"}, "https://codeberg.org", "own"),
        ("http://codeberg.org/o/r", {"FORGEJO_TOKEN": "own"}, "http://codeberg.org", None),
        ("https://codeberg.org/o/r", {"GITEA_TOKEN": "own", "GITHUB_TOKEN": "x"}, "https://codeberg.org", None),
        ("https://forgejo.example.com/o/r", {"FORGEJO_TOKEN": "own"}, "https://forgejo.example.com", None),
        ("http://inner:3000/o/r", JOB, "https://git.example.com", "job"),
        ("http://inner:3000/o/r", JOB | {"FORGEJO_TOKEN": "own"}, "https://git.example.com", "own"),
    ],
)
def test_a_token_is_only_for_its_own_server(monkeypatch, url, env, server, token):
    """A site sends nothing until it is asked for a forge."""
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with closing(ForgejoSite(url, NETWORK, offline=False, dialect=FORGEJO)) as site:
        assert (site.server, site.token) == (server, token)
