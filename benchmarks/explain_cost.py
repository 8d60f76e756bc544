"""`check --explain` against a plain `check`, whole processes, on real backports where git conflicts."""

import random
import statistics

from benchmarks.backports import PROJECTS, backports
from benchmarks.common import bot, clone_of, commit_of, finish, git, report, scratch, seconds

CASES = 30  # for each project


def ratios(name):
    trunk, branches = PROJECTS[name]
    made = [b for branch in branches for b in backports(name, branch, commit_of(name, trunk))]
    for backport in random.Random(0).sample(made, len(made)):
        onto = git(clone_of(name), "rev-parse", f"{backport.result}^")
        with scratch(name, {"main": backport.source, "release": onto}) as repo:
            check = (repo, "check", backport.source, "--to", "release")
            if bot(*check)[0]["status"] == "conflict":
                yield seconds(bot, *check, "--explain") / seconds(bot, *check)


if __name__ == "__main__":
    found = [ratio for name in PROJECTS for _, ratio in zip(range(CASES), ratios(name), strict=False)]
    median = statistics.median(found)
    report(f"{len(found)} conflicts", f"median {median:.1f} times, at most {max(found):.1f}", median < 5)
    finish()
