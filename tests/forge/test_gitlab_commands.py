"""Commands in notes on GitLab, which a scheduled job answers."""

import pytest

from tests.conftest import ACTIVE
from tests.gitlab_standin.state import BOT
from tests.gitlab_standin.world import GitLabWorld
from tests.world import FILES


@pytest.fixture
def served(tmp_path):
    with GitLabWorld(tmp_path) as world:
        yield world.start(FILES | {".github/backportbot.toml": ACTIVE}, ("rel", "old"))


def catch_up(world):
    ran = world.text("action", env=world.job_env("schedule"))
    assert ran.code == 0, ran


def test_a_developers_command_is_carried_out_once(served):
    note = served.repo.comment(served.fix(), "/backport rel", author="colleague")
    note.reactions.append((1, "rocket", "maintainer"))  # applause
    catch_up(served)
    assert (len(served.backports()), note.reactions[-1][1:]) == (1, ("rocket", BOT))
    written = len(served.server.writes)
    catch_up(served)
    assert len(served.server.writes) == written


@pytest.mark.parametrize("fields", [{"author": "triager"}, {"author": "stranger"}, {"internal": True}])
def test_other_commands_open_nothing(served, fields):
    served.repo.comment(served.fix(), "/backport rel", **fields)
    catch_up(served)
    assert served.backports() == []


@pytest.mark.parametrize(
    ("command", "names"), [("/retest", {"mac"}), ("/retest linux", {"linux"}), ("/retest linux mac", {"linux", "mac"})]
)
def test_retest_retries_jobs(served, command, names):
    pull = served.propose("Fix", {"z": "z\n"}, base="rel")
    pipeline = served.repo.run_pipeline(pull, {"linux": "success", "mac": "failed"})
    served.repo.comment(pull, command)
    catch_up(served)
    assert {job.name for job in pipeline.jobs if job.retried} == names


@pytest.fixture
def unmerged(tmp_path):
    """A backport whose pipeline had not started when it was opened."""
    config = f"{ACTIVE}\n[pull_request]\nauto_merge = true\n[network]\nmax_wait = 0\n"
    with GitLabWorld(tmp_path) as world:
        world.start(FILES | {".github/backportbot.toml": config}, ("rel", "old"))
        world.pick(world.fix(), env=world.forge_env("bot-token"))
        yield world, world.backports()[0]


def test_a_catch_up_turns_auto_merge_on_unless_it_was_cancelled(unmerged):
    world, backport = unmerged
    catch_up(world)
    assert (backport.state, backport.auto_merge) == ("opened", None)
    pipeline = world.repo.run_pipeline(backport, {"test": "running"})
    catch_up(world)
    assert (backport.state, backport.auto_merge) == ("opened", BOT)
    world.repo.cancel_auto_merge(backport)
    world.repo.finish_pipeline(pipeline)
    catch_up(world)
    assert backport.state == "opened"


def test_a_catch_up_merges_what_has_passed_unless_something_objects(unmerged):
    world, backport = unmerged
    world.repo.run_pipeline(backport, {"test": "failed"})
    catch_up(world)
    pipeline = world.repo.run_pipeline(backport, {"test": "running"})
    world.repo.request_changes(backport)
    catch_up(world)
    world.repo.finish_pipeline(pipeline)
    assert backport.state == "opened"
    backport.reviewers.clear()
    (job,) = pipeline.jobs
    job.is_bridge, job.child = True, "running"
    catch_up(world)
    assert backport.state == "opened"
    job.child = "success"
    catch_up(world)
    assert backport.state == "merged"


def test_a_catch_up_does_not_merge_anothers_commit_under_an_edited_marker(unmerged):
    world, backport = unmerged
    pushed = backport.head_commit
    added = world.commit(backport.head, "More", {"x": "x\n"})
    world.repo.follow_head(backport, by="colleague")
    backport.body = backport.body.replace(pushed, added)
    world.repo.run_pipeline(backport, {"test": "success"})
    catch_up(world)
    assert backport.state == "opened"
