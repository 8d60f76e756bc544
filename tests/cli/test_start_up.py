"""A run loads, and asks git for, only what its answer needs."""

import json
import re
from datetime import UTC, datetime

import pytest

from tests import events
from tests.world import lines

TRACED = {"PYTHONPROFILEIMPORTTIME": "1"}
RULES = "backportbot.engine.resolve.resolver"


def loaded(ran):
    return set(re.findall(r"^import time:.*\| +(\S+)$", ran.err, re.M))


def pick_locally(world, fix, *options):
    world.git("fetch", "--quiet")
    return world.text("pick", fix.merge_commit, "--to", "rel", "--local", "--offline", *options, env=TRACED)


def test_a_clean_local_pick_loads_no_rules_templates_or_client(world):
    ran = pick_locally(world, world.fix())
    assert "clean" in ran.out and "backportbot.jobs.pick" in loaded(ran)
    libraries = {"github", "requests", "jinja2", "markdown_it", "rich", "yaml"}
    own = {RULES, "backportbot.forge.github.client", "backportbot.sweep", "backportbot.release", "backportbot.setup"}
    assert not loaded(ran) & (libraries | own)


def test_the_rules_and_the_templates_load_where_they_are_used(world):
    world.commit("rel", "Own", {"a.txt": lines("a", l2="own")})
    ran = pick_locally(world, world.fix("a"), "--explain")
    assert "resolved" in ran.out and "Would open" in ran.out
    assert {RULES, "jinja2"} <= loaded(ran)


def test_a_merge_in_the_action_loads_neither_the_sweep_nor_the_release_notes(active):
    active.env |= TRACED
    active.forks = False
    ran = active.event(*events.pull_request(active, active.fix(labels=["backport rel"])))
    assert active.backports("rel") and "backportbot.automation.handlers" in loaded(ran)
    assert not loaded(ran) & {RULES, "backportbot.sweep.sweep", "backportbot.release.notes.writer"}


def test_a_pick_loads_only_what_it_uses_of_gitpython_and_pygithub(world):
    ran = world.text("pick", world.fix().number, "--to", "rel", env=TRACED)
    assert world.backports("rel") and {"git.cmd", "github.Requester"} <= loaded(ran)
    assert not loaded(ran) & {"git.repo", "gitdb.db", "cryptography", "nacl"}


def test_the_writers_of_a_fix_s_lines_are_traced_only_for_an_answer_that_names_them(world):
    fix = world.fix()
    world.git("fetch", "--quiet")

    def ran(*options):
        trace = world.folder / f"trace{len(options)}"
        asked = ("pick", fix.merge_commit, "--to", "rel", "--local", "--offline", *options)
        done = world.text(*asked, env={"CI": "1", "GIT_TRACE": trace})
        world.git("branch", "--delete", "--force", f"backport/{fix.number}-to-rel")
        return done.out, trace.read_text().count("built-in: git rev-list")

    (_, in_short), (document, in_full) = ran(), ran("--json")
    assert json.loads(document)["results"][0]["introduced_by"] and in_short < in_full


@pytest.mark.parametrize(
    ("message", "title", "requests"),
    [("Keep paths inside", "Keep paths inside", 0), ("Merge commit from fork", "Paths leave the root", 1)],
)
def test_the_short_summary_reads_advisories_only_for_a_fix_without_a_title(world, message, title, requests):
    fix = world.commit("main", message, {"a.txt": lines("a", l3="fixed")})
    merged_at = datetime.fromtimestamp(int(world.repo.git("log", "-1", "--format=%ct", fix)), UTC)
    world.repo.publish_advisory("GHSA-2c3f-4g5h-6j7m", "CVE-2031-1234", "Paths leave the root", at=merged_at)
    assert title in " ".join(world.text("pick", fix, "--to", "rel").out.split())
    assert sum("security-advisories" in each.template for each in world.server.log) == requests


def test_later_changes_that_write_no_note_cost_no_git_process(world):
    def processes():
        world.git("fetch", "--quiet")
        asked = ("-v", "pick", fix.merge_commit, "--to", "rel", "--local", "--offline", "--dry-run")
        return world.text(*asked, env={"CI": "1"}).err.count("+ git ")  # in CI nothing is cached

    fix = world.fix()
    world.commit("main", "Write a page", {"docs/first.md": "Text\n"})
    with_one = processes()
    for number in range(10):
        world.commit("main", f"Write page {number}", {f"docs/{number}.md": "Text\n"})
    assert processes() == with_one > 0
