"""What every adapter must do: GitHub's and GitLab's against their stand-ins, and Forgejo's against a real Gitea."""

import os
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from backportbot import config
from backportbot.errors import ForgeError, Refused
from backportbot.forge import detect
from backportbot.forge.offline import OfflineForge
from backportbot.forge.protocol import Forge, ForgeWriter, Issues, Pulls, Site
from backportbot.model import Account, Release, Thread
from tests.world import lines

MISSING = 9_999
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
TEXT = 'Zoë said:\n\n/close\n/label ~x\n\n```\n/merge\n```\n\n<!-- backportbot:v1 {"kind":"reply","to":"x"} -->'


class OnStandIn:
    """What people do on a forge, by numbers. The two stand-ins have the same words for it."""

    def __init__(self, world, token):
        self.world, self.repo, self.path = world, world.repo, world.repo.name
        self.url, self.env = f"{world.server.url}/{self.path}.git", world.forge_env(token)
        self.tip = self.repo.tip

    def _pull(self, number):
        return next(pull for pull in self.repo.pulls() if pull.number == number)

    def commit(self, branch, start, files):
        self.world.cut(branch, start)
        return self.world.commit(branch, "Work", files)

    def propose(self, title, *commits, **fields):
        return self.world.propose(title, *commits, **fields).number

    def merge(self, number, method):
        self.repo.merge(self._pull(number), method)

    def approve(self, number):
        self.repo.review(self._pull(number), "APPROVED")

    def report(self, commit, name, state):
        self.repo.report_status(commit, name, state)


class OnGitea:
    def __init__(self, project):
        self.project, self.world, self.path = project, project.world, project.name
        self.url, self.env = project.url, project.env()
        self.tip, self.propose, self.merge, self.report = project.tip, project.propose, project.merge, project.status

    def commit(self, branch, start, files):
        self.world.cut(branch, start)
        commit = self.world.commit(branch, "Work", files)
        self.project.push(branch)
        return commit

    def approve(self, number):
        self.project.review(number, "APPROVED", by="owner")


@pytest.fixture(params=["github", "gitlab", "gitea"])
def people(request):
    if request.param == "github":
        return OnStandIn(request.getfixturevalue("world"), "maintainer-token")
    if request.param == "gitlab":
        return OnStandIn(request.getfixturevalue("lab"), "bot-token")
    return OnGitea(request.getfixturevalue("gitea").project(request.getfixturevalue("world")))


@pytest.fixture
def connect(people, monkeypatch):
    """Each call is a new run, which remembers nothing."""
    for name in [
        name for name in os.environ if name.startswith(("GH_", "GITHUB_", "GITLAB_", "CI_", "GITEA_", "FORGEJO_"))
    ]:
        monkeypatch.delenv(name)
    for name, value in people.env.items():
        monkeypatch.setenv(name, value)
    sites = []

    def connected():
        sites.append(detect.site_of(people.url, replace(config.load().network, max_wait=1), offline=False))
        return sites[-1].forge(sites[-1].home(people.url))

    yield connected
    for site in sites:
        site.close()


def fix(name):
    return {f"{name}.txt": lines(name, l3="fixed")}


def opened(people, writer, head="work", draft=False):
    people.commit(head, "rel", fix("a"))
    return writer.open_pull(people.path, head, "rel", "Fix a", TEXT, draft)[0]


def test_it_has_all_that_the_protocol_names(people, connect):
    forge = connect()
    with closing(detect.site_of(people.url, config.load().network, offline=True)) as site:
        assert site.token is None
        offered = {Site: site, Forge: forge, Pulls: forge.pulls, Issues: forge.issues, ForgeWriter: forge.writer()}
        for protocol, instance in (*offered.items(), (Forge, OfflineForge())):
            names = {name for name in (*vars(protocol), *protocol.__annotations__) if not name.startswith("_")}
            assert names <= set(dir(instance))


def test_the_repository_and_who_may_write(people, connect):
    forge = connect()
    assert (forge.name, forge.is_online, forge.has_issues(), forge.may_push()) == (people.path, True, True, True)
    assert forge.is_named(people.path.upper())
    assert not forge.is_named("nobody/nothing")
    assert forge.can_write(Account("maintainer"))
    assert forge.trusts(forge.user())
    assert not forge.can_write(Account("reader"))
    assert not forge.trusts(Account("nobody"))
    assert not forge.requires_signatures("rel")


def test_an_open_pull_request(people, connect):
    number = people.propose("Fix two", fix("a"), fix("b"), labels=["backport rel"], body="Why.")
    people.approve(number)
    pulls = connect().pulls
    pull = pulls.get(number)
    assert (pull.title, pull.body, pull.base, pull.labels) == ("Fix two", "Why.", "main", ("backport rel",))
    assert (pull.is_open, pull.draft, pull.merge_commit, pull.closed_at) == (True, False, None, None)
    assert (pull.head_repository, pull.head_commit) == (people.path, people.tip(pull.head))
    assert [commit.message.strip() for commit in pulls.commits(number)] == ["Fix two, part 1", "Fix two, part 2"]
    assert sorted(pulls.paths(number)) == ["a.txt", "b.txt"]
    assert [review.state for review in pulls.reviews(number)] == ["approved"]
    assert [(event.name, event.actor.login) for event in pulls.label_events(number)] == [("backport rel", "maintainer")]
    assert list(pulls.several([number, MISSING])) == [number]
    with pytest.raises(ForgeError) as refusal:
        pulls.get(MISSING)
    assert refusal.value.status == 404


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_merged_pull_request_names_the_tip_that_it_left(people, connect, method):
    earlier, number = people.propose("Fix c", fix("c")), people.propose("Fix two", fix("a"), fix("b"))
    people.merge(earlier, "squash")
    people.merge(number, method)
    pulls, tip = connect().pulls, people.tip("main")
    pull = pulls.get(number)
    assert (pull.is_open, pull.merge_commit, pull.merged_by.login) == (False, tip, "maintainer")
    assert pull.closed_at >= pull.created_at
    assert connect().pulls.owners([tip, people.tip("rel")], "main") == {tip: number}
    assert {each.number: each.merge_commit for each in connect().pulls.recent("closed")}[number] == tip
    assert {each.number: each.title for each in pulls.skim_closed("main")} == {earlier: "Fix c", number: "Fix two"}
    assert (len(list(pulls.skim_closed(""))), list(pulls.skim_closed("rel"))) == (2, [])


def test_listings_are_narrowed_as_asked(people, connect):
    merged, on_main = people.propose("Fix a", fix("a")), people.propose("Fix b", fix("b"))
    on_rel = people.propose("Fix c", fix("c"), base="rel")
    people.merge(merged, "squash")
    pulls = connect().pulls

    def listed(*args, **filters):
        return {pull.number for pull in pulls.recent(*args, **filters)}

    assert (listed("open"), listed("closed"), listed(base="rel")) == ({on_main, on_rel}, {merged}, {on_rel})
    assert listed(head=pulls.get(on_main).head) == {on_main}
    times = [pull.updated_at for pull in pulls.recent()]
    assert times == sorted(times, reverse=True)


def test_opening_twice_gives_the_first(people, connect):
    first = opened(people, connect().writer())
    again, is_new = connect().writer().open_pull(people.path, "work", "rel", "Other", "", False)
    assert (again.number, is_new, again.title, again.body, again.is_open) == (first.number, False, "Fix a", TEXT, True)


def test_a_draft_stays_one_until_it_is_finished(people, connect):
    writer = connect().writer()
    pull = writer.edit_pull(opened(people, writer, draft=True), "Fix a better", "New.")
    read = connect().pulls.get(pull.number)
    assert (read.draft, read.title, read.body) == (True, "Fix a better", "New.")
    writer.set_draft(read, draft=False)
    read = connect().pulls.get(pull.number)
    assert (read.draft, read.title) == (False, "Fix a better")


def test_labels_are_made_when_they_are_first_used(people, connect):
    forge = connect()
    pull = opened(people, forge.writer())
    forge.writer().relabel(pull.number, ["one", "two words"])
    forge.writer().relabel(pull.number, ["three"], ["one", "never there"])
    assert sorted(forge.pulls.get(pull.number).labels) == ["three", "two words"]
    assert [issue.thread for issue in forge.issues.labelled("three")] == [pull.thread]
    assert forge.issues.labelled("never there") == []
    assert [connect().writer().create_label("new", "Text") for _ in range(2)] == [True, False]
    assert {"one", "new"} <= set(connect().labels())


def test_reviewers_and_assignees(people, connect):
    writer = connect().writer()
    number = people.propose("Fix a", fix("a"))
    writer.assign(number, ["maintainer"])
    assert connect().pulls.get(number).assignees == ("maintainer",)
    assert not writer.request_reviews(number, ["nobody"])


def test_an_issues_life(connect):
    forge = connect()
    writer = forge.writer()
    writer.create_label("tracking", "Text")
    first, second = (writer.open_issue(title, TEXT, "tracking") for title in ("Backports to rel", "Other"))
    assert [issue.number for issue in forge.issues.labelled("tracking", "open")] == [first.number, second.number]
    assert [issue.number for issue in forge.issues.titled(["rel"])] == [first.number]
    assert (first.is_pull, first.is_open, first.body, first.labels) == (False, True, TEXT, ("tracking",))
    writer.edit_issue(first.number, "New.")
    writer.withdraw_issue(second.number)
    assert [issue.body for issue in forge.issues.labelled("tracking", "open")] == ["New."]
    assert forge.issues.get(Thread.of_issue(MISSING)) is None


def test_comments_stay_on_their_own_thread(people, connect):
    """On GitLab, the two threads have one number."""
    forge = connect()
    writer, issues = forge.writer(), forge.issues
    writer.create_label("tracking", "Text")
    threads = (opened(people, writer).thread, writer.open_issue("Backports", "", "tracking").thread)
    posted = [writer.add_comment(thread, f"{TEXT} {thread.is_pull}") for thread in threads]
    recent = connect().issues.comments_since(LONG_AGO)
    assert {(each.id, each.thread) for each in recent} == {(each.id, each.thread) for each in posted}
    for thread, comment in zip(threads, posted, strict=True):
        assert [each.body for each in issues.comments(thread)] == [f"{TEXT} {thread.is_pull}"]
        assert (issues.get(thread).comment_count, issues.get(thread).is_open) == (1, True)
        assert not forge.is_handled(comment)
        writer.mark_handled(comment)
        writer.mark_handled(comment)
        assert connect().is_handled(connect().issues.comment(thread, comment.id))
        assert writer.edit_comment(comment, "New.").body == "New."
        writer.delete_comment(comment)
        writer.delete_comment(comment)
        assert (writer.edit_comment(comment, "Late."), issues.comment(thread, comment.id)) == (None, None)


def test_the_latest_report_of_each_job_counts(people, connect):
    tip = people.tip("rel")
    assert connect().jobs(tip) == []
    for name, state in (("lint", "failure"), ("lint", "success"), ("unit", "failure"), ("slow", "pending")):
        people.report(tip, name, state)
    assert {job.name: job.state for job in connect().jobs(tip)} == {
        "lint": "passed",
        "unit": "failed",
        "slow": "running",
    }
    assert connect().checked([tip]) == [tip]


def test_a_draft_release_makes_no_tag(people, connect):
    forge = connect()
    draft = Release(0, "v1.0.0", people.tip("rel"), "Notes.", True, False, "")
    if forge.abilities.draft_releases:
        saved = forge.writer().save_release(draft)
        forge.writer().save_release(replace(saved, body="Better."))
        (found,) = connect().releases("v1.0.0")
        assert (found.draft, found.commit, found.body) == (True, draft.commit, "Better.")
    else:
        with pytest.raises(ForgeError):
            forge.writer().save_release(draft)
    assert connect().published_releases() == []
    assert not people.world.git("ls-remote", "--tags", people.url)


def test_auto_merge_never_merges_what_no_ci_has_seen(people, connect):
    writer, before = connect().writer(), people.tip("rel")
    pull = opened(people, writer)
    with suppress(Refused):
        writer.enable_auto_merge(pull, "merge")
    assert (connect().pulls.get(pull.number).is_open, people.tip("rel")) == (True, before)
    writer.disable_auto_merge(pull)


def test_runs_that_race_leave_one_tracking_issue(people, connect):
    runs = [people.world.spawn("track", "--to", "rel") for _ in range(3)]
    assert {people.world.finish(run).code for run in runs} == {0}
    assert len(connect().issues.titled(["rel"])) == 1
