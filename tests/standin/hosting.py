"""What the stand-ins of all forges share: a clock, and bare repositories."""

import itertools
import os
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "GitHub"), ("EMAIL", "noreply@example.com"))
}
GIT_CONFIG = """\
[core]
repositoryformatversion = 0
bare = true
fsync = none
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
[http]
receivepack = true
[receive]
autogc = false
"""


class Host:
    def __init__(self, root):
        self.root = Path(root)
        self.url = ""
        self.lock = threading.RLock()
        self.ids = itertools.count(1000)
        self.repositories = {}
        self._time = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)

    def now(self):
        self._time += timedelta(seconds=1)
        return self._time

    def find(self, name):
        """By its name, or by a former one."""
        return next((repo for repo in self.repositories.values() if name in (repo.name, *repo.former_names)), None)


class BareRepository:
    identity = IDENTITY

    def __init__(self, hub, name):
        self.hub, self.name = hub, name
        self.path = hub.root / f"{name}.git"
        for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags"):
            (self.path / folder).mkdir(parents=True, exist_ok=True)
        (self.path / "HEAD").write_text("ref: refs/heads/main\n")
        (self.path / "config").write_text(GIT_CONFIG)
        self.former_names = []

    def git(self, *args, stdin=None, env=None, check=True):
        now = self.hub.now().isoformat()
        env = os.environ | self.identity | {"GIT_COMMITTER_DATE": now, "GIT_AUTHOR_DATE": now} | (env or {})
        done = subprocess.run(
            ["git", "-C", self.path, *args],
            input=stdin and stdin.encode(errors="surrogateescape"),
            env=env,
            capture_output=True,
            check=False,
        )
        assert not (check and done.returncode), done.stderr
        return None if done.returncode else done.stdout.decode(errors="surrogateescape").strip()

    def tip(self, branch):
        loose = self.path / "refs/heads" / branch
        with suppress(OSError):  # nearly always there, and reading it saves a process
            return loose.read_text().strip()
        return self.git("rev-parse", "-q", "--verify", f"refs/heads/{branch}", check=False)

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()

    def rename(self, name):
        self.former_names.append(self.name)
        self.name = name

    def is_mergeable(self, pull):
        return bool(self.git("merge-tree", "--write-tree", f"refs/heads/{pull.base}", pull.head_commit, check=False))

    def replay(self, head, tip):
        """Rebases the commits that `tip` lacks onto it, as new commits. Gives the last."""
        for commit in self.git("rev-list", "--reverse", "--topo-order", "--no-merges", head, f"^{tip}").split():
            graft = self.git("commit-tree", "-m", "graft", "-p", f"{commit}^", f"{tip}^{{tree}}")
            tree = self.git("merge-tree", "--write-tree", graft, commit)
            tip = self._commit_as(commit, tree, [tip], self.git("log", "-1", "--format=%B", commit))
        return tip

    def _commit_as(self, original, tree, parents, message):
        name, email, date = self.git("log", "-1", "--format=%an%n%ae%n%aI", original).split("\n")
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
        return self.git("commit-tree", *(f"-p{parent}" for parent in parents), tree, stdin=message + "\n", env=author)
