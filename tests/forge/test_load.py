"""GitHub under load: heavy queries, spent quotas, and tokens that expire or see little."""

from types import SimpleNamespace

import pytest

from backportbot.api import Bot
from tests import events
from tests.standin import graphql
from tests.standin.server import Fault
from tests.triggers import from_fork


def additions(world, count):
    return [world.merged(f"Add {number}", {f"f{number}": "x\n"}) for number in range(count)]


def checked(world):
    world.server.log.clear()
    ran = world.run("check", "rel..main", "--to", "rel")
    assert ran.json.get("error") is None
    return sorted((row["pull"], row["status"]) for row in ran.rows)


def asked(world, words):
    return sum(words in exchange.path for exchange in world.server.log)


@pytest.mark.parametrize("answer", graphql.OVERLOADS)
def test_a_query_that_is_too_heavy_is_split(world, answer):
    pulls = additions(world, 6)
    world.hub.overload = lambda query: query.count("object(oid") + query.count("pullRequest(") > 2 and answer
    assert checked(world) == [(pull.number, "clean") for pull in pulls]
    assert asked(world, "/pulls/") == asked(world, "/commits/") == 0


def test_one_item_that_is_too_heavy_is_read_through_rest(world):
    pulls = additions(world, 6)
    world.hub.overload = lambda query: pulls[2].merge_commit in query and "502"
    assert checked(world) == [(pull.number, "clean") for pull in pulls]
    assert asked(world, "/commits/") == 1


def test_graphql_that_is_down_is_soon_left_alone(world):
    pulls = additions(world, 6)
    world.hub.overload = lambda query: "504"
    assert checked(world) == [(pull.number, "clean") for pull in pulls]
    assert asked(world, "graphql") <= 6


def test_a_fork_that_the_token_may_not_see_costs_one_request(world):
    pulls = additions(world, 5)
    pulls[1].head_repository = world.hub.create("saml/r").name
    world.hub.behind_saml.add("saml/r")
    assert checked(world) == [(pull.number, "clean") for pull in pulls]
    assert asked(world, "/pulls/") == 1


def test_a_spent_graphql_quota_stops_no_backport_and_repeats_none(active):
    active.hub.quotas["graphql"] = 0
    active.fix(labels=["backport rel"])
    for _ in range(2):
        assert (active.event(*events.push(active)).code, len(active.backports())) == (0, 1)
        assert asked(active, "graphql") == 1
    assert len(active.repo.issues()) == 1


def test_a_person_s_rocket_stops_no_command_while_graphql_is_spent(active):
    active.repo.comment(active.fix(), "/backport rel").reactions.append(("rocket", "colleague"))
    active.hub.quotas["graphql"] = 0
    assert (active.event(*events.SCHEDULE).code, len(active.backports())) == (0, 1)


def test_a_long_range_without_graphql_reads_lists(world):
    stream = "".join(
        f"commit refs/heads/main\ncommitter A <a@example.com> {1790000000 + n} +0000\ndata <<E\nAdd {n} (#{n})\nE\n"
        + (f"from {world.repo.tip('main')}\n" if n == 1 else "")
        + f"M 100644 inline parts/{n}\ndata <<E\npart {n}\nE\n"
        for n in range(1, 121)
    )
    world.repo.git("fast-import", "--quiet", stdin=stream)
    for number, commit in enumerate(world.repo.git("rev-list", "--reverse", "rel..main").split(), 1):
        pull = world.repo.open_issue(f"Add {number}", base="main", head="gone", head_commit=commit, commits=[commit])
        world.repo.record_merge(pull, commit, [commit])
    expected = checked(world)
    world.hub.quotas["graphql"] = 0
    assert (checked(world), len(expected)) == (expected, 120)
    assert len(world.server.log) < 30


def test_an_empty_answer_is_no_empty_list(world):
    fix = world.fix()
    world.pick(fix)
    world.hub.overload = lambda query: "empty"
    world.server.faults = [Fault("empty", "GET .*/pulls$", only_writes=False, times=99)]
    assert world.pick(fix).code == 3
    world.server.faults = [Fault("empty", "GET .*/pulls$", only_writes=False)]
    assert world.pick(fix).row["backport_pull"] == world.backports()[0].number


def test_points_follow_githubs_own_example():
    query = """query { viewer { repositories(first: 100) { nodes {
      issues(first: 50) { nodes { labels(first: 60) { nodes { id } } } }
    } } } }"""
    assert (graphql.points(query, {}), graphql.points("query { viewer { login } }", {})) == (51, 1)


def test_a_token_without_the_issues_permission_backports_but_judges_no_release(active):
    active.repo.unreadable = {"issues"}
    fix = active.fix(labels=["backport rel"])
    ran = active.event(*events.pull_request(active, fix))
    (backport,) = active.backports()
    assert (ran.code, "backport-open rel" in fix.labels, "No checklist is kept" in ran.out) == (0, True, True)
    assert active.event(*events.workflow_run(active, backport)).code == 0
    active.repo.merge(backport)
    assert active.event(*events.pull_request(active, backport)).code == 0
    assert fix.labels == ["backport rel", "backport-done rel"]
    assert active.event(*events.SCHEDULE).code == 0
    assert "`issues: write`" in active.run("status", "rel").json["error"]["message"]


@pytest.mark.parametrize("name", ["fix-403", "401", "Permission-Authentication"])
def test_a_push_that_fails_for_a_moment_is_retried_whatever_is_pushed(world, name):
    world.configure(f'[pick]\nbranch_name = "{name}/{{source}}-{{target}}"')
    fault = Fault("hang up", "git-receive-pack")
    world.server.faults = [fault]
    assert (world.pick(world.fix()).statuses, world.backports()[0].head) == (["clean"], f"{name}/1-rel")
    assert fault.struck


@pytest.fixture
def act(active, monkeypatch):
    """Answers an event in this process, on a clock that only sleeping moves. Gives the report and the minutes."""
    clock = SimpleNamespace(now=0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    for module in ("automation.waiting", "forge.github.client"):
        monkeypatch.setattr(f"backportbot.{module}.time", clock)
    monkeypatch.setattr("backportbot.automation.waiting._LOOKS", 20)
    active.hub.tokens["app-token"] = "helper[bot]"

    def answer(event, token="actions-token", **options):
        for name, value in (active.env | active.github_env(token)).items():
            monkeypatch.setenv(name, value)
        began = clock.now
        report = Bot(active.clone).action(*event, default_branch="main", **options)
        assert report.error is None
        return report, (clock.now - began) / 60

    answer.clock = clock
    return answer


def endless_ci(world, author):
    pull = from_fork(world, world.propose("Fix", {"x": "1"}, base="rel", author=author))
    world.repo.report_status(pull.head_commit, "ci", "pending")
    return events.relay(world, pull)


@pytest.mark.parametrize(("author", "minutes"), [("stranger", 5), ("colleague", 50)])
def test_only_a_writers_pull_request_holds_a_runner_for_long(active, act, author, minutes):
    assert act(endless_ci(active, author), wait_for_ci=50)[1] == minutes


@pytest.mark.parametrize(("token", "minutes"), [("app-token", 50), ("actions-token", 100)])
def test_a_wait_ends_before_an_apps_token_does(active, act, token, minutes):
    assert act(endless_ci(active, "colleague"), token, wait_for_ci=100)[1] == minutes


def test_a_wait_does_not_go_on_for_ci_that_cannot_be_read(active, act):
    active.repo.unreadable = {"checks"}
    pull = from_fork(active, active.propose("Fix", {"x": "1"}, base="rel", author="colleague"))
    active.repo.report_status(pull.head_commit, "ci", "success")
    assert (act(events.relay(active, pull), wait_for_ci=50)[1], pull.labels) == (0, ["pr-awaiting-testing"])


def test_a_wait_leaves_half_of_the_quota(active, act):
    active.hub.quotas["graphql"] = 510
    act(endless_ci(active, "colleague"), wait_for_ci=50)
    assert 495 <= active.hub.quotas["graphql"] <= 500


def test_a_run_opens_nothing_more_when_an_apps_token_is_about_to_expire(active, act):
    for name in "ab":
        active.fix(name, labels=["backport rel"])
    active.server.faults = [Fault("call", "POST .*/pulls$", action=lambda: act.clock.sleep(52 * 60))]
    report, _ = act(events.SCHEDULE, "app-token")
    assert [row.reason_code for row in report] == [None, "deferred"]
    act(events.SCHEDULE, "app-token")
    assert len(active.backports()) == 2
