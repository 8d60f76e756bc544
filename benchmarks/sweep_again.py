"""A sweep after ten new trunk commits, and the picker's first screen, each against a sweep with an empty cache."""

import tempfile
import time

from benchmarks.common import BOT, ENV, compile_bot, cost, finish, git, report, scratch
from tests.terminal import Terminal
from tests.world import ROOT

WAGTAIL = ("wagtail/wagtail", {"main": "d5807f771f", "release": "19ed169904"})
REDIS = ("redis/redis", {"main": "f1b0212917", "release": "f35f36a265"})  # 7.2
NEW_COMMITS = 10


def sweep_again():
    with scratch(*WAGTAIL) as repo, tempfile.TemporaryDirectory() as ENV["XDG_CACHE_HOME"]:
        tip, sweep = git(repo, "rev-parse", "main"), ("sweep", "--to", "release", "--since", "2026-02-12")
        git(repo, "update-ref", "refs/heads/main", f"{tip}~{NEW_COMMITS}")
        first = cost(BOT, repo, *sweep).seconds
        git(repo, "update-ref", "refs/heads/main", tip)
        again = cost(BOT, repo, *sweep).seconds
    measured = f"{first / again:.1f} times faster ({again:.1f} s of CPU against {first:.1f} s)"
    report(f"a sweep after {NEW_COMMITS} new commits", measured, first >= 10 * again)


def first_screen():
    with scratch(*REDIS) as repo, tempfile.TemporaryDirectory() as ENV["XDG_CACHE_HOME"]:
        start = time.perf_counter()
        with Terminal(["-C", repo, "pick", "--to", "release", "--local"], ROOT, ENV) as terminal:
            terminal.wait_for("Search:", "[ ] ")
            first = time.perf_counter() - start
            terminal.wait_for(", 0 chosen")
            ranked = time.perf_counter() - start
    measured = f"{ranked / first:.1f} times sooner ({first:.1f} s against {ranked:.1f} s)"
    report("the picker's first screen, against its ranked list", measured, ranked >= 10 * first)


if __name__ == "__main__":
    compile_bot()
    sweep_again()
    first_screen()
    finish()
