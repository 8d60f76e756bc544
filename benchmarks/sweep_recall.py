"""How many of the maintainers' real picks a sweep lists, and how long its list is.

Each branch goes back to its first stable release, and the trunk to a year after that. One category covers every path.
"""

from collections import Counter

from benchmarks.backports import PROJECTS, backports
from benchmarks.common import bot, clone_of, commit_of, finish, git, report, scratch

YEAR = 365 * 86_400
CATCH_ALL = '[categories.fix]\npaths = ["*"]\n'


def swept(name, branch):
    """The trunk's changes that the branch lacked, each with whether the maintainers picked it within the year."""
    release = commit_of(name, f"{branch.replace('release-', 'v')}.0")
    end = int(git(clone_of(name), "log", "-1", "--format=%ct", release)) + YEAR
    picked = {backport.source for backport in backports(name, branch, release) if backport.time <= end}
    trunk = git(
        clone_of(name), "rev-list", "-1", "--first-parent", f"--min-age={end}", commit_of(name, PROJECTS[name][0])
    )
    with scratch(name, {"main": trunk, "release": release}) as repo:
        (repo / "bot.toml").write_text(CATCH_ALL)
        for row in bot(repo, "--config", repo / "bot.toml", "sweep", "--to", "release", "--all"):
            # A merge that holds edits of its own is one commit in the results.
            last = row["commits"][-1]
            brought = git(repo, "rev-list", last, f"^{last}^").split() if len(row["commits"]) == 1 else []
            if row["status"] != "present":
                yield row, not picked.isdisjoint(row["commits"] + brought)


if __name__ == "__main__":
    for name, (_, branches) in PROJECTS.items():
        counts = {branch: Counter() for branch in branches}
        for branch, count in counts.items():
            for row, was_picked in swept(name, branch):
                is_listed = row["status"] != "skipped"
                count.update(changes=1, picked=was_picked, listed=is_listed, both=was_picked and is_listed)
        for branch, count in (*counts.items(), ("all", sum(counts.values(), Counter()))):
            changes, picked, listed, both = (count[key] for key in ("changes", "picked", "listed", "both"))
            found = f"{both} of {picked} picks ({both / picked:.0%})"
            report(f"{name} {branch}", f"{found} in a list of {listed} of {changes} changes ({listed / changes:.0%})")
    finish()
