"""Runs git. GitPython's errors become ours here."""

import logging
import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from backportbot.errors import GitError, scrub

# Without this, the import runs `git version` and raises where git is missing.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")

import git

log = logging.getLogger(__name__)


def decode(data: bytes) -> str:
    """Git's bytes as text that `encode` turns back into the same bytes."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def native(text: str) -> str:
    """Text that reaches git as UTF-8 in an argument or the environment, whatever the locale."""
    return os.fsdecode(encode(text))


class Finished(NamedTuple):
    status: int
    out: bytes
    complaint: str


class Git:
    """Git in one directory with one environment."""

    def __init__(self, directory: Path, env: Mapping[str, str] | None = None, options: tuple[str, ...] = ()) -> None:
        self.directory = directory
        self._env = dict(env or {})
        self._options = options
        self._git = git.Git(directory)
        self._git.update_environment(**self._env)

    def extended(self, env: Mapping[str, str], *options: str) -> "Git":
        return Git(self.directory, self._env | dict(env), self._options + options)

    def attempt(self, *args: str, stdin: bytes = b"") -> Finished:
        log.debug("git %s", scrub(shlex.join(args)))
        command = ["git", *self._options, *map(native, args)]
        try:
            process = self._git.execute(command, as_process=True, istream=subprocess.PIPE)
        except git.GitCommandNotFound:
            raise GitError("no_git", "git was not found. Install git 2.39 or newer and put it on PATH.") from None
        out, err = process.communicate(stdin)
        return Finished(process.returncode, out, decode(err).strip())

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        finished = self.attempt(*args, stdin=stdin)
        if finished.status:
            raise GitError("git_failed", f"git {args[0]} failed: {finished.complaint}")
        return finished.out

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return decode(self.run(*args, stdin=stdin)).strip()

    def read_object(self, object_id: str) -> bytes | None:
        """Reads through one long-lived `cat-file`, so this is for one thread at a time."""
        try:
            return self._git.get_object_data(object_id)[3]
        except ValueError:
            return None

    def close(self) -> None:
        self._git.clear_cache()
