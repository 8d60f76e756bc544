"""What earlier runs left in the cache never changes an answer."""

import pytest

from tests.model_server import ModelServer, scoring
from tests.world import lines

COMMANDS = [
    ("check", "origin/rel..origin/main", "--to", "rel"),
    ("sweep", "--to", "rel", "--all"),
    ("find", "crash", "--to", "rel"),
    ("status", "rel"),
]
either_way = pytest.mark.parametrize("reach", [(), ("--offline",)], ids=["online", "offline"])


def cache_of(world):
    return world.folder / "home/.cache/backportbot"


def near_miss(world):
    """A fix that git cannot merge, and the rules can."""
    world.commit("rel", "Own", {"a.txt": lines("a", l2="own")})
    return world.fix("a", title="Fix a crash")


def standing(world, *arguments):
    world.git("fetch", "--quiet")
    row = world.run(*arguments).row
    return row["status"], row["outlook"]


@either_way
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_cold_a_warm_and_an_unusable_cache_give_one_answer(world, command, reach):
    near_miss(world)
    taken = world.fix("b", title="Fix another crash", method="merge")
    world.commit("rel", f"Fix another crash (#{taken.number})", {"b.txt": world.read(taken.merge_commit, "b.txt")})
    world.merged(f"Follow-up to #{taken.number}", {"c.txt": lines("c", l3="mended")})
    world.git("fetch", "--quiet")
    cold, warm = world.run(*command, *reach), world.run(*command, *reach)
    (cache_of(world) / "cache.sqlite3").write_bytes(b"damaged" * 1000)
    damaged = world.run(*command, *reach)
    assert cold.rows and cold == warm == damaged


@either_way
@pytest.mark.parametrize("command", [("sweep", "--all"), ("find", "crash")], ids=lambda command: command[0])
def test_a_changed_config_and_a_moved_branch_give_the_fresh_answer(world, command, reach):
    fix, asked = near_miss(world), (*command, "--to", "rel", *reach)
    assert standing(world, *asked)[1] == "resolved"
    world.configure("[conflicts]\nresolve = false\n")
    assert standing(world, *asked)[1] == "conflict"
    world.commit("rel", "Take it back", {"a.txt": lines("a")})
    assert standing(world, *asked)[1] == "clean"
    world.commit("rel", "Fix a crash", {"a.txt": world.read(fix.merge_commit, "a.txt")})
    assert standing(world, *asked)[0] == "present"


def test_a_changed_label_gives_the_fresh_answer(world):
    fix = world.fix()
    assert world.run("status", "rel").json["ready"]
    world.repo.label(fix, "backport rel")
    assert [row["kind"] for row in world.run("status", "rel").rows] == ["requested"]


def test_a_backport_on_another_branch_changes_a_kept_outlook(active):
    fix = active.fix("a")
    active.clash("a"), active.clash("a", "old")
    asked = ("check", fix.number, "--to", "rel")
    before = standing(active, *asked)
    message = f"Fix a\n\n(cherry picked from commit {fix.merge_commit})"
    active.commit("old", message, {"a.txt": active.read(fix.merge_commit, "a.txt")})
    assert before[1] != standing(active, *asked)[1] == active.pick(fix, "--dry-run").row["status"]


def test_a_table_has_the_outlook_of_each_row_that_it_shows(world):
    world.commit("rel", "Own", {f"{name}.txt": lines(name, l2="own") for name in "abc"})
    for name in "abc":
        world.fix(name, labels=["backport rel"])
    shown = world.text("sweep", "--to", "rel", "--limit", 2).out
    assert (shown.count("conflict -> resolved"), "1 more for rel" in shown) == (2, True)
    assert [row["outlook"] for row in world.run("sweep", "--to", "rel", "--limit", 2).rows] == ["resolved"] * 3


def test_ci_and_the_action_write_no_cache(active):
    fix = near_miss(active)
    assert active.run("check", fix.number, "--to", "rel", env={"GITHUB_ACTIONS": "true"}).row["outlook"] == "resolved"
    assert active.event("workflow_dispatch", {}, clone=(), sweep="true").code == 0
    assert not cache_of(active).exists()
    active.run("check", fix.number, "--to", "rel")
    assert cache_of(active).exists()


def fresh(world, *arguments):
    """The answer with a cache that holds nothing."""
    return world.run(*arguments, env={"XDG_CACHE_HOME": str(world.folder / "empty")})


def test_no_ci_system_uses_the_cache(world):
    assert world.run("check", world.fix().number, "--to", "rel", env={"CI": "true"}).statuses == ["clean"]
    assert not cache_of(world).exists()


def test_a_home_that_is_no_absolute_path_puts_no_cache_in_the_clone(world):
    assert world.run("check", world.fix().number, "--to", "rel", env={"HOME": "nowhere"}).statuses == ["clean"]
    assert world.git("status", "--porcelain") == ""


def test_a_model_is_heard_when_it_is_named_and_only_then(world):
    world.merged("Tidy the wording", {"a.txt": lines("a", l3="tidy")})
    world.make_clone("--bare")
    world.git("remote", "remove", "origin")
    asked = ("sweep", "--to", "rel", "--all")
    with ModelServer(scoring(Tidy=9)) as model:
        without, advised = world.run(*asked), world.run(*asked, env=model.env)
        assert model.requests and advised.rows != without.rows
    assert world.run(*asked) == without


@pytest.mark.parametrize("command", COMMANDS[1:3], ids=lambda command: command[0])
def test_grafts_leave_nothing_behind(world, command):
    world.fix("a", title="Fix a crash"), world.fix("b", title="Fix another crash")
    world.git("fetch", "--quiet")
    grafts = world.clone / ".git/info/grafts"
    grafts.write_text(world.git("rev-parse", "origin/main", "origin/rel").replace("\n", " ") + "\n")
    assert len(world.run(*command, "--offline").rows) == 1
    grafts.unlink()
    assert len(world.run(*command, "--offline").rows) == 2


def test_a_partial_clone_clears_no_branch_unread_and_keeps_nothing(empty):
    """The branch has the faulty code in a file of its own, which such a clone has not fetched at first."""
    code = "def total(prices):\n    amount = add_up(prices, discount)\n    return round_down(amount, cents)\n"
    world = empty.start({"shop.py": "import prices\n"})
    world.commit("rel", "Own", {"till.py": code})
    world.merged("Add totals", {"shop.py": f"import prices\n{code}"})
    fix = world.merged("Fix totals", {"shop.py": f"import prices\n{code.replace('discount', 'tax')}"})
    world.make_clone("--filter=blob:none")
    asked = ("check", fix.number, "--to", "rel")
    assert world.run(*asked).row["affected"] is None
    world.git("checkout", "--quiet", "rel")
    assert world.run(*asked).row == fresh(world, *asked).row
    assert not cache_of(world).exists()


def test_runs_at_once_give_one_answer_and_keep_it_private(world):
    near_miss(world)
    world.git("fetch", "--quiet")
    asked = ("sweep", "--to", "rel", "--all")
    runs = [world.spawn(*asked, "--json") for _ in range(3)]
    assert [world.finish(run) for run in runs] == [fresh(world, *asked)] * 3
    assert cache_of(world).stat().st_mode & 0o077 == 0


def test_a_dry_run_prints_the_same_at_any_time(world):
    fix = world.fix()
    first, second = (
        world.run("pick", fix.number, "--to", "rel", "--local", "--dry-run", env={"GIT_COMMITTER_DATE": date})
        for date in ("2031-01-01T00:00:00Z", "2031-01-02T00:00:00Z")
    )
    assert first.row["preview"] and first == second
