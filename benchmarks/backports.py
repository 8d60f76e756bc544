"""The backports that a project's maintainers made, read from its release branches."""

import re
from typing import NamedTuple

from benchmarks.common import clone_of, commit_of, git

PROJECTS = {
    "redis/redis": ("unstable", ("5.0", "6.0", "6.2", "7.0", "7.2")),
    "opencontainers/runc": ("main", ("release-1.0", "release-1.1", "release-1.2", "release-1.3", "release-1.4")),
}


class Backport(NamedTuple):
    source: str
    result: str
    time: int


def backports(name, branch, start):
    """Those after `start`, oldest first. A `-x` trailer ties one to its source, or else its author and date."""

    def commits(*revisions):
        text = git(clone_of(name), "log", "--no-merges", "--reverse", "--format=%H %ct %ae/%at %B%x00", *revisions)
        return [entry.strip().split(" ", 3) for entry in text.split("\0")[:-1]]

    trunk, tip = commit_of(name, PROJECTS[name][0]), commit_of(name, branch)
    sources = {key: commit for commit, _, author, _ in commits(trunk, f"^{tip}") for key in (commit, author)}
    for commit, time, author, message in commits(tip, f"^{start}", f"^{trunk}"):
        named = re.findall(r"cherry picked from commit (\w{40})", message)
        if source := next((sources[key] for key in (*named, author) if key in sources), None):
            yield Backport(source, commit, int(time))
