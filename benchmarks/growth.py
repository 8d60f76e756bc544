"""CPU time and memory as a change grows tenfold in one way, and the large size against another release."""

import argparse
import shlex

from benchmarks import shapes
from benchmarks.common import BOT, compile_bot, cost, finish, report, scratch

CASES = {
    "one_line": (shapes.one_line, 105_000),
    "edited_files": (shapes.edited_files, 5_000),
    "moved_files": (shapes.moved_files, 5_000),
    "many_commits": (shapes.many_commits, 500),
    "shared_changelog": (shapes.shared_changelog, 100),
    "shared_changelog_apart": (shapes.shared_changelog_apart, 100),
    "chained_changes": (shapes.chained_changes, 100),
    "equal_lines": (shapes.equal_lines, 60_000),
    "long_list": (shapes.long_list, 2_500),
}


def measured(command, shape, size):
    """In a new repository, since a pick leaves its objects behind."""
    with scratch() as repo:
        found = cost(command, repo, *shape(repo, size))
    assert found.rows[0]["commit"], found.rows[0]["reason"]
    return found


def run(name, other):
    shape, size = CASES[name]
    small, large = measured(BOT, shape, size // 10), measured(BOT, shape, size)
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    took = f"{large.rows[0]['status']} in {large.seconds:.1f} s and {large.megabytes:.0f} MB"
    grew = f"{time:.1f} times the time and {memory:.1f} times the memory"
    report(f"{name}, {size:,} against {size // 10:,}", f"{took}; {grew}", max(time, memory) <= 12)
    if other:
        theirs = measured(other, shape, size)
        ratio = theirs.seconds / large.seconds
        said = f"{ratio:.1f} times faster ({theirs.rows[0]['status']} in {theirs.seconds:.1f} s)"
        report(f"{name}, against the other bot", said, ratio >= 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=shlex.split, metavar="COMMAND", help="runs another release of the bot")
    parser.add_argument("--case", action="append", choices=CASES, help="only this case; repeat for more")
    options = parser.parse_args()
    compile_bot()
    for name in options.case or CASES:
        run(name, options.against)
    finish()
