"""API requests and GraphQL points of backports, events, catch-ups, and a sweep over 1,000 pull requests."""

from benchmarks import synthetic
from benchmarks.common import finish, report, standin
from tests import events
from tests.conftest import ACTIVE
from tests.world import FILES, lines


def cost(world):
    return f"{len(world.server.log)} requests, {world.server.points} points"


def by_command(world, *pulls):
    assert all(row["created"] for row in world.run("pick", *(pull.number for pull in pulls), "--to", "rel").rows)


def by_action(world, *pulls):
    assert world.event(*events.push(world, count=len(pulls))).outputs["created_pull_numbers"]


def backports(way, run):
    with standin() as world:
        world.start(FILES | {".github/backportbot.toml": ACTIVE}, ("rel", "old"))
        counts = []
        for name in "ab":
            pull = world.fix(name, labels=["backport rel"])
            world.repo.review(pull, "APPROVED")
            world.server.log.clear()
            run(world, pull)
            counts.append(cost(world))
        report(f"{way}, a branch's first backport, which creates its tracking issue", counts[0])
        report(f"{way}, a clean backport", counts[1], len(world.server.log) <= 11)


def ten_backports(way, run):
    with standin() as world:
        names = [f"f{number}" for number in range(11)]
        files = {f"{name}.txt": lines(name) for name in names}
        world.start(files | {".github/backportbot.toml": ACTIVE}, ("rel", "old"))
        run(world, world.fix(names.pop(), labels=["backport rel"]))  # this creates the tracking issue
        world.repo.merge(world.backports()[0])
        pulls = [world.fix(name, labels=["backport rel"]) for name in names]
        for pull in pulls:
            world.repo.review(pull, "APPROVED")
        world.server.log.clear()
        run(world, *pulls)
        count = len(world.server.log)
        report(f"{way}, ten backports", cost(world), count <= 70 and len(world.backports()) == 11)
        if run is by_action:
            with_open_backports(world)


def with_open_backports(world):
    backport = world.backports()[-1]
    for pull in world.backports()[1:]:
        world.repo.run_workflow(pull.head_commit, "CI", {"linux": None})
    for name, limit in (("that tidies up after a merge", None), ("with nothing new", 10)):
        world.event(*events.SCHEDULE)
        count = len(world.server.log)
        report(f"a catch-up {name}, and ten open backports", cost(world), not limit or count <= limit)
    for result, effect in ((None, "nothing"), ("success", "its label and the checklist")):
        world.repo.run_workflow(backport.head_commit, "CI", {"linux": result})
        world.event(*events.workflow_run(world, backport))
        report(f"a CI event on a backport, which changes {effect}", cost(world), len(world.server.log) <= 5)


def idle_events():
    with standin() as world:
        world.start(FILES | {".github/backportbot.toml": ACTIVE}, ("rel", "old"))
        merged, proposed = world.fix(), world.propose("Other", {"z": "z\n"})
        idle = [events.push(world), events.pull_request(world, merged), events.relay(world, proposed)]
        for name, payload in [*idle, events.status(proposed), events.comment(world, proposed, "Thanks")]:
            world.event(name, payload)
            count, fetches = len(world.server.log), len(world.server.git_log)
            report(f"an idle {name} event", f"{cost(world)}, and {fetches} to git", count <= 3 and not fetches)


def sweep():
    with standin() as world:
        repo = world.repo
        synthetic.build(repo.path, 1_000, ["rel"])
        for row in repo.git("log", "--reverse", "--min-parents=1", "--format=%H %s", "main").splitlines():
            commit, title = row.rpartition(" (#")[0].split(" ", 1)
            pull = repo.open_issue(title, base="main", head="gone", head_commit=commit, commits=[commit])
            repo.record_merge(pull, commit, [commit])
            repo.label(pull, *["backport rel"] * (pull.number % 20 == 0))
        repo.open_issue("Backports to rel")
        world.make_clone()
        listed = world.run("sweep", "--to", "rel").rows
        count = len(world.server.log)
        report(f"a sweep over 1,000 pull requests, listing {len(listed)}", cost(world), count <= 40)


if __name__ == "__main__":
    backports("pick", by_command)
    backports("the Action", by_action)
    ten_backports("pick", by_command)
    ten_backports("the Action", by_action)
    idle_events()
    sweep()
    finish()
