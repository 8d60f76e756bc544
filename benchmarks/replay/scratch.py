"""A project rewound to one case, and the bot's answers there."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.common import ENV, clone_of

PATIENCE = 600  # seconds, after which a command counts as unanswered
UNANSWERED = {"status": "no answer", "reason_code": None}


class Scratch:
    """A bare repository that borrows a clone's objects, and has only the branches `main` and `release`."""

    def __init__(self, runner, project, main, release):
        self._runner, self.folder = runner, Path(tempfile.mkdtemp(prefix="replay-"))
        for inside in ("objects/info", "refs/heads"):
            (self.folder / inside).mkdir(parents=True)
        (self.folder / "HEAD").write_text("ref: refs/heads/main\n")
        (self.folder / "config").write_text("[core]\nrepositoryformatversion = 0\nbare = true\n")
        (self.folder / "objects/info/alternates").write_text(f"{clone_of(project) / 'objects'}\n")
        self.point("main", main)
        self.point("release", release)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.folder)

    def point(self, branch, commit):
        (self.folder / "refs/heads" / branch).write_text(f"{commit}\n")

    def borrow_tags(self, project, tip):
        """Those of the project's tags that a commit has in its history."""
        listing = ["for-each-ref", "--merged", tip, "--format=%(objectname) %(refname)", "refs/tags"]
        tags = subprocess.check_output(["git", "--git-dir", clone_of(project), *listing], env=ENV)
        (self.folder / "packed-refs").write_bytes(tags)

    def run(self, *arguments):
        return subprocess.run(["git", "-C", self.folder, *arguments], capture_output=True, env=ENV, check=False)

    def git(self, *arguments):
        done = self.run(*arguments)
        done.check_returncode()
        return os.fsdecode(done.stdout).strip()

    def bot(self, *arguments, settings="", target=("--to", "release")):
        """The rows of a command on `release`."""
        if settings:
            (self.folder / "settings.toml").write_text(settings)
            arguments = ("--config", "settings.toml", *arguments)
        # No case gains from another's cache, unless the run names one for all.
        env = ENV | {"XDG_CACHE_HOME": self._runner.cache or str(self.folder / "cache")}
        process = self._runner.forker.start([*arguments, *target, "--json"], self.folder, env)
        try:
            rows = json.loads(process.communicate(PATIENCE)[0])["results"]
            return [UNANSWERED] if rows[0]["status"] == "failed" else rows
        except (ValueError, LookupError, subprocess.TimeoutExpired):
            return [UNANSWERED]

    def tree(self, commit):
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def git_pick(self, source, onto):
        """The tree that git alone makes of picking `source` onto a tree-ish, or None on a conflict."""
        graft = self.git("commit-tree", "-m", "graft", "-p", f"{source}^", f"{onto}^{{tree}}")
        done = self.run("-c", "merge.directoryRenames=true", "merge-tree", "--write-tree", graft, source)
        return None if done.returncode else done.stdout.split()[0].decode()

    def differing(self, one, other):
        """The paths that differ in more than blank lines and trailing spaces."""
        changed = self.git("diff", "--no-renames", "--name-only", "-z", one, other).split("\0")
        return [path for path in changed if path and self._filled_lines(one, path) != self._filled_lines(other, path)]

    def owners(self, changes):
        """For each commit, the first-parent change that brought it in."""
        return {commit: change for change in changes for commit in self.git("rev-list", f"{change}^..{change}").split()}

    def _filled_lines(self, commit, path):
        done = self.run("cat-file", "blob", f"{commit}:{path}")
        return None if done.returncode else [line.rstrip() for line in done.stdout.splitlines() if line.strip()]
