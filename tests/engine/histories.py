"""Small histories in one bare repository, picked by the engine and by git."""

import itertools
import os
import subprocess

from backportbot import config
from backportbot.engine.pick.apply import Picker
from backportbot.engine.resolve.series import Aids, pick_series
from backportbot.engine.resolve.strategy import USUAL
from backportbot.model import Commit, Entry, Person

SURE = ("clean", "resolved")


class Histories:
    def __init__(self, repository, folder):
        self.repository, self._folder = repository, folder
        self._clock = itertools.count(1_700_000_000)

    def commit(self, parent, files):
        """A file is its text, or None to delete it."""
        objects, time = self.repository.objects, next(self._clock)
        edits = {
            path: None if text is None else Entry("100644", objects.write_text(text)) for path, text in files.items()
        }
        tree = self.repository.snapshot(parent).edited(edits).write()
        parents = (parent.id,) if parent else ()
        header = "".join([f"tree {tree}\n", *(f"parent {commit}\n" for commit in parents)])
        people = f"author A <a@example.com> {time} +0000\ncommitter A <a@example.com> {time} +0000\n"
        made = objects.write("commit", f"{header}{people}\nChange\n".encode())
        return Commit(made, tree, parents, Person("A", "a@example.com"), f"{time} +0000", time, "Change\n")

    def chain(self, parent, *changes):
        for files in changes:
            parent = self.commit(parent, files)
        return parent

    def files(self, snapshot):
        return {path: self.repository.objects.blobs.text_or_empty(entry) for path, entry in snapshot.files()}

    def pick(self, fork, tip, *fix, siblings=(), settings="", strategy=USUAL):
        aids = Aids(lambda: self.repository.snapshot(fork), lambda _: [("newer", commit) for commit in siblings])
        conflicts = config.load(f"[conflicts]\n{settings}".encode()).conflicts
        return pick_series(Picker(self.repository), conflicts, aids, fix, self.repository.snapshot(tip), strategy)

    def play(self, start, *, branch=(), trunk=(), fix, **options):
        """The status of a fix that follows the trunk's changes, on top of the branch's, and the files that it gives."""
        fork = self.commit(None, start)
        series = self.pick(fork, self.chain(fork, *branch), self.chain(fork, *trunk, fix), **options)
        return series.status, self.files(series.end)

    def cherry_pick(self, tip, fix):
        """The files that `git cherry-pick` makes, or None when it stops."""
        work = self._folder / "work"
        env = {"PATH": os.environ["PATH"], "HOME": str(self._folder), "GIT_CONFIG_NOSYSTEM": "1"}

        def git(*args):
            return subprocess.run(["git", "-C", work, *args], env=env, capture_output=True, text=True, check=False)

        if not work.exists():
            work.mkdir()
            git("init", "-q")
            self.repository.objects.lend(work / ".git/objects")
        assert git("reset", "-q", "--hard", tip.id).returncode == 0
        if git("-c", "merge.directoryRenames=true", "cherry-pick", "-n", fix.id).returncode:
            return None
        return {path: (work / path).read_text() for path in git("ls-files").stdout.splitlines()}
