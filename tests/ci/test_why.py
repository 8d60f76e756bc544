"""`why`, and that the Action and the catch-up then do what it said."""

from datetime import timedelta

import pytest

from tests import events
from tests.world import FILES, lines

CONFIG = ".github/backportbot.toml"
LISTED = "[branches.rel]\n[branches.old]\n"
STEPS = "jobs:\n  bot:\n    steps:\n      - uses: someone/backportbot@v1\n"
WORKFLOW = {".github/workflows/backportbot.yml": f"on: [push, issue_comment, issues, schedule]\n{STEPS}"}
ASK = ["backport rel"]
SITUATIONS = {}


@pytest.fixture
def bot(empty):
    return empty.start(FILES | WORKFLOW | {CONFIG: LISTED}, ("rel", "old", "v9.x"))


def situation(answer, target="rel"):
    def register(arrange):
        SITUATIONS[arrange.__name__] = arrange, answer, target
        return arrange

    return register


def settle(world, text):
    """On the server only, so that the clone's own config is out of date."""
    world.commit("main", "Configure", {CONFIG: text})


def commented(world, body, author="maintainer"):
    pull = world.fix()
    world.repo.comment(pull, body, author)
    return pull


def listed(world, line, author="maintainer"):
    pull, issue = world.fix(), world.repo.open_issue("Effort")
    settle(world, f"[branches.rel]\nissue = {issue.number}\n")
    world.repo.comment(issue, line.format(pull.number), author)
    return pull


def backported(world):
    pull = world.fix(labels=ASK)
    world.pick(pull)
    return pull, world.backports()[0]


@situation("due")
def a_label(world):
    return world.fix(labels=ASK)


@situation("due")
def a_milestone(world):
    settle(world, f"[targets]\nmilestone_patterns = ['^for (.+)$']\n{LISTED}")
    pull = world.fix()
    world.repo.set_milestone(pull, "for rel")
    return pull


@situation("due")
def a_command(world):
    return commented(world, "Thanks!\r\n/Backport rel\r\n")


@situation("due")
def a_checklist_line(world):
    return listed(world, "- [ ] #{}")


@situation("due")
def a_command_on_the_tracking_issue(world):
    return listed(world, "/accept #{}")


@situation("no_write_access")
def a_stranger_s_command_on_the_tracking_issue(world):
    return listed(world, "/accept #{}", "contributor")


@situation("mistyped")
def a_command_in_the_description(world):
    return world.fix(body="Mends it.\n\n/backport rel")


@situation("skip_label")
def a_command_and_a_skip_label_before_the_merge(world):
    settle(world, f"[targets]\nskip_labels = ['hold']\n{LISTED}")
    pull = world.propose("Fix a", {"a.txt": lines("a", l3="fixed")}, labels=["hold"])
    world.repo.comment(pull, "/backport rel")
    return pull


@situation("due")
def a_closed_backport_asked_for_again(world):
    pull, backport = backported(world)
    world.repo.close(backport)
    world.repo.comment(pull, "/backport rel")
    return pull


@situation("own_base")
def a_command_for_its_own_base(world):
    pull = world.propose("Fix c", {"c.txt": lines("c", l3="fixed")}, base="rel")
    world.repo.comment(pull, "/backport rel")
    return pull


@situation("waiting")
def a_prerequisite_under_review(world):
    backported(world)
    return world.merged("Fix a further", {"a.txt": lines("a", l3="fixed further")}, labels=ASK)


@situation("skipped")
def no_file_changed(world):
    return world.merged("Nothing", {}, labels=ASK)


@situation("failed")
def a_person_s_branch_in_the_way(world):
    pull = world.fix(labels=ASK)
    world.cut(branch := f"backport/{pull.number}-to-rel", "rel")
    world.commit(branch, "My own try", {"mine": "1"})
    return pull


@situation("not_asked")
def no_request(world):
    return world.fix(labels=["bug"])


@situation("mistyped")
def a_mistyped_label(world):
    return world.fix(labels=["backprot rel"])


@situation("mistyped")
def a_command_in_mid_line(world):
    return commented(world, "Could you /backport rel please")


@situation("mistyped")
def a_command_to_another_bot(world):
    return commented(world, "@Mergifyio backport rel")


@situation("mistyped", None)
def a_label_that_names_no_branch(world):
    return world.fix(labels=["needs-backport"])


@situation("unknown_branch", "rell")
def a_mistyped_branch(world):
    return world.fix(labels=["backport rell"])


@situation("not_listed", "v9.x")
def an_unlisted_branch(world):
    return world.fix(labels=["backport v9.x"])


@situation("bad_command")
def a_command_with_one_wrong_branch(world):
    return commented(world, "/backport rel nowhere")


@situation("no_write_access")
def a_triager_s_label(world):
    pull = world.fix()
    world.repo.label(pull, *ASK, by="triager")
    return pull


@situation("no_write_access")
def a_stranger_s_command(world):
    return commented(world, "/backport rel", "contributor")


@situation("no_write_access")
def a_stranger_s_line(world):
    return listed(world, "- [ ] #{}", "contributor")


@situation("struck_out")
def a_struck_line(world):
    return listed(world, "- [ ] ~~#{}~~")


@situation("ticked")
def a_ticked_line(world):
    return listed(world, "- [x] #{}")


@situation("skip_label")
def a_skip_label(world):
    settle(world, f"[targets]\nskip_labels = ['hold']\n{LISTED}")
    return world.fix(labels=[*ASK, "Hold"])


@situation("before_since")
def an_old_request(world):
    settle(world, "[branches.rel]\nsince = '2999-01-01'\n")
    return world.fix(labels=ASK)


@situation("frozen")
def a_freeze(world):
    settle(world, "[branches.rel]\nfrozen = true\n")
    return world.fix(labels=ASK)


@situation("frozen")
def a_freeze_before_the_merge(world):
    settle(world, "[branches.rel]\nfrozen = true\n")
    return an_open_pull_request(world)


@situation("deferred", "old")
def more_than_the_cap(world):
    settle(world, f"[pick]\nmax_pulls = 1\n{LISTED}")
    return world.fix(labels=[*ASK, "backport old"])


@situation("not_merged")
def an_open_pull_request(world):
    return world.propose("Fix a", {"a.txt": lines("a", l3="fixed")}, labels=ASK)


@situation("closed")
def a_closed_pull_request(world):
    pull = world.propose("Fix a", {"a.txt": lines("a", l3="fixed")}, labels=ASK)
    world.repo.close(pull)
    return pull


@situation("feature_branch")
def a_merge_into_a_feature_branch(world):
    world.cut("feature")
    return world.fix(labels=ASK, base="feature")


@situation("reverted")
def a_revert_on_the_trunk(world):
    pull = world.fix(labels=ASK)
    world.revert("main", world.repo.tip("main"), {"a.txt": lines("a")})
    return pull


@situation("conflict")
def a_conflict(world):
    world.clash()
    return world.fix(labels=ASK)


@situation("open")
def an_open_backport(world):
    return backported(world)[0]


@situation("present")
def a_merged_backport(world):
    pull, backport = backported(world)
    world.repo.merge(backport)
    return pull


@situation("backport_reverted")
def a_revert_on_the_branch(world):
    pull, backport = backported(world)
    world.repo.merge(backport)
    world.revert("rel", world.repo.tip("rel"), {"a.txt": lines("a")})
    return pull


@situation("due")
def a_part_of_it_on_the_branch(world):
    pull = world.merged("Fix both", {"a.txt": lines("a", l3="fixed"), "b.txt": lines("b", l3="fixed")}, labels=ASK)
    message = f"Fix both\n\n(cherry picked from commit {world.repo.tip('main')})"
    world.commit("rel", message, {"a.txt": lines("a", l3="fixed")})
    return pull


@situation("backport_closed")
def a_closed_backport(world):
    pull, backport = backported(world)
    world.repo.close(backport)
    return pull


def opened_by(world, event):
    """The branches for which a run opens a pull request."""
    before = {pull.number for pull in world.repo.pulls()}
    world.event(*event)
    return {pull.base for pull in world.repo.pulls() if pull.number not in before}


@pytest.mark.parametrize("name", SITUATIONS)
def test_the_catch_up_does_what_why_said(bot, name):
    arrange, answer, target = SITUATIONS[name]
    pull = arrange(bot)
    branches = bot.repo.git("for-each-ref")
    bot.server.log.clear()
    bot.server.git_log.clear()
    ran = bot.run("why", pull.number)
    rows = {row["target"]: row for row in ran.rows}
    assert (ran.code, rows[target]["answer"]) == (0, answer), rows[target]
    assert bot.repo.git("for-each-ref") == branches
    assert not bot.server.writes
    due = {target for target, row in rows.items() if row["answer"] == "due"}
    assert opened_by(bot, events.SCHEDULE) == due == {target for target, row in rows.items() if row["catch_up"]}


@pytest.mark.parametrize("name", [name for name in SITUATIONS if not {"command", "line", "again"} & {*name.split("_")}])
def test_the_pull_request_s_own_run_does_what_why_said(bot, name):
    pull = SITUATIONS[name][0](bot)
    due = {row["target"] for row in bot.run("why", pull.number).rows if row["answer"] == "due"}
    assert opened_by(bot, events.relay(bot, pull)) == due


def test_a_request_beyond_the_catch_up_s_reach_is_left_to_a_person(bot):
    pull = bot.fix(labels=ASK)
    pull.updated -= timedelta(days=30)
    row = bot.run("why", pull.number, "--to", "rel").row
    assert (row["answer"], row["catch_up"]) == ("due", False)
    assert opened_by(bot, events.SCHEDULE) == set()
    assert bot.run(*row["command"].split()[1:]).row["created"]


def test_the_text_names_the_request_the_failed_run_and_the_next_step(bot):
    pull = bot.fix(labels=ASK)
    run = bot.repo.run_workflow(bot.repo.tip("main"), "backportbot", {"backportbot": "failure"})
    out = bot.text("why", pull.number).out
    assert "  asked   The label 'backport rel', by maintainer on " in out
    assert f"run {run['id']} of the workflow backportbot" in out
    assert "which failed." in out
    assert out.endswith(f"backportbot pick {pull.number} --to rel\n\nNot asked for: old.\n")


def test_workflows_count_once_they_are_on_the_default_branch(active):
    pull = active.fix(labels=ASK)
    assert active.run("init").code == 0
    row = active.run("why", pull.number, "--to", "rel").row
    assert (row["run"], row["catch_up"]) == ("No workflow on main runs backportbot.", False)

    written = (active.clone / ".github/workflows").iterdir()
    active.commit("main", "Set up", {f".github/workflows/{path.name}": path.read_text() for path in written})
    active.repo.label(pull, "backport old")
    rows = active.run("why", pull.number).rows
    assert [row["run"].partition(" should have started")[0] for row in rows] == ["The merge", "The label"]
    assert all(row["catch_up"] for row in rows)


def test_a_writer_s_command_outlasts_a_triager_s_label_until_the_merge(bot):
    pull = bot.propose("Fix a", {"a.txt": lines("a", l3="fixed")})
    bot.repo.label(pull, *ASK, by="triager")
    bot.event(*events.comment(bot, pull, "/backport rel"))
    assert bot.run("why", pull.number, "--to", "rel").row["answer"] == "not_merged"
    bot.repo.merge(pull)
    assert opened_by(bot, events.push(bot)) == {"rel"}


def test_the_advice_promises_nothing_that_a_merge_will_not_do(bot):
    bot.cut("feature")
    pull = bot.propose("Fix a", {"a.txt": lines("a", l3="fixed")}, base="feature")
    bot.repo.comment(pull, "/backport rell")
    bot.repo.comment(pull, "/backport rel")
    rows = bot.run("why", pull.number).rows
    assert [row["target"] for row in rows] == ["rel", "old"]
    assert "then merge feature into main" in rows[0]["advice"]


def test_no_label_is_advised_on_an_upstream_s_pull_request(bot):
    own, bot.repo = bot.repo, bot.hub.create("up/r")
    bot.repo.git("fetch", own.path, "refs/heads/*:refs/heads/*")
    pull, bot.repo = bot.fix(labels=ASK), own
    settle(bot, f'[repository]\nupstream = "up/r"\n{LISTED}')
    assert "tracking issue" in bot.run("why", pull.number, "--to", "rel").row["advice"]


def test_a_reader_s_token_does_not_guess_who_may_ask(bot):
    pull = commented(bot, "/backport old")
    bot.repo.label(pull, *ASK, by="reader")
    rows = bot.run("why", pull.number, env={"GITHUB_TOKEN": "reader-token"}).rows
    assert [(row["target"], row["answer"]) for row in rows] == [("rel", "unseen"), ("old", "unseen")]


def test_offline_it_says_what_the_branches_have(bot):
    pull, backport = backported(bot)
    bot.repo.merge(backport)
    bot.git("fetch")
    bot.server.log.clear()
    rows = bot.run("why", pull.number, "--offline").rows
    assert [(row["target"], row["answer"]) for row in rows] == [("rel", "present"), ("old", "unseen")]
    assert not bot.server.log


@pytest.mark.parametrize("source", ["999", "nonsense", "", "origin/main..origin/main"])
def test_a_source_must_be_one_change(bot, source):
    assert bot.run("why", source).code == 2


@pytest.mark.parametrize(
    ("label", "advice"),
    [("backport rel, old", "'backport old' and 'backport rel'"), ("backport v9.y", "Correct the name")],
)
def test_advice_on_a_wrong_name_offers_only_labels_that_work(bot, label, advice):
    assert advice in bot.run("why", bot.fix(labels=[label]).number).rows[0]["advice"]


def test_a_fault_in_the_config_is_placed_on_the_default_branch(bot):
    pull = bot.fix(labels=ASK)
    settle(bot, "[branches.2.18]\n")
    assert f"{CONFIG} on the default branch: " in bot.text("why", pull.number).err
