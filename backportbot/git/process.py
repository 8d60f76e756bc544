"""The one place that starts processes, so that none inherits a way into the user's index or HEAD."""

import logging
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from backportbot.errors import GitError, scrub

if TYPE_CHECKING:
    from backportbot.git.object_reader import ObjectReader

log = logging.getLogger(__name__)
# Git exports the first of these to aliases and hooks. The rest change what a pathspec or a diff means.
_REDIRECTIONS = re.compile(
    r"GIT_(?:DIR|COMMON_DIR|(?:IMPLICIT_)?WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|"
    r"QUARANTINE_PATH|NAMESPACE|(?:INTERNAL_SUPER_)?PREFIX|(?:GRAFT|SHALLOW)_FILE|REPLACE_REF_BASE|CONFIG|"
    r"\w+_PATHSPECS|EXTERNAL_DIFF|DIFF_OPTS|ATTR_SOURCE)"
)
_INHERITED: list["ObjectReader | None"] = []


def environment() -> dict[str, str]:
    """Ours, less what would point git at another repository than the one that it runs in."""
    return {name: value for name, value in os.environ.items() if not _REDIRECTIONS.fullmatch(name)}


def end(process: "subprocess.Popen[bytes]") -> None:
    """Ends a process and, if it has a session of its own, whatever it started."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGTERM)  # git removes its lock files on this one
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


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
        self._reader: ObjectReader | None = None
        self._reading = threading.Lock()

    def extended(self, env: Mapping[str, str], *options: str) -> "Git":
        return Git(self.directory, self._env | dict(env), self._options + options)

    def start(self, *args: str, **popen: Any) -> "subprocess.Popen[bytes]":
        log.debug("git %s", scrub(shlex.join(args)))
        env = environment() | {"LANGUAGE": "C", "LC_ALL": "C", "NoDefaultCurrentDirectoryInExePath": "1"} | self._env
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | popen
        try:
            return subprocess.Popen(["git", *self._options, *map(native, args)], cwd=self.directory, env=env, **streams)
        except FileNotFoundError as error:
            if error.filename == self.directory:
                raise
            raise GitError("no_git", "git was not found. Install git 2.39 or newer and put it on PATH.") from None

    def attend(self, *args: str) -> int:
        """Hands the terminal to git, in the user's own locale. Stdout is kept for our results."""
        command = ["git", *self._options, *map(native, args)]
        return subprocess.call(command, cwd=self.directory, env=environment() | self._env, stdout=sys.__stderr__)

    def attempt(self, *args: str, stdin: bytes = b"") -> Finished:
        with self.start(*args) as process:
            try:
                out, err = process.communicate(stdin)
            finally:
                process.terminate()  # when interrupted
        return Finished(process.returncode, out, decode(err).strip())

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        finished = self.attempt(*args, stdin=stdin)
        if finished.status:
            raise GitError("git_failed", f"git {args[0]} failed: {finished.complaint}")
        return finished.out

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return decode(self.run(*args, stdin=stdin)).strip()

    def read_object(self, object_id: str, kind: str | None = None) -> bytes | None:
        """Reads through one long-lived `cat-file`. None if the object is missing, or is not of that kind."""
        with self._reading, suppress(ValueError):
            _, found_kind, _, content = self._opened_reader().get_object_data(object_id)
            return content if not kind or os.fsdecode(found_kind) == kind else None
        return None

    def describe_object(self, name: str) -> list[str] | None:
        """An object's id, type and size, through another long-lived `cat-file`."""
        with self._reading, suppress(ValueError):
            object_id, kind, size = self._opened_reader().get_object_header(name)
            return [os.fsdecode(object_id), os.fsdecode(kind), str(size)]
        return None

    def after_fork(self) -> None:
        """Leaves the parent's readers to it. They stay referenced, since their finalisers would end them."""
        _INHERITED.append(self._reader)
        self._reader, self._reading = None, threading.Lock()

    def close(self) -> None:
        if self._reader is not None:
            self._reader.clear_cache()

    def _opened_reader(self) -> "ObjectReader":
        if self._reader is None:
            from backportbot.git.object_reader import ObjectReader  # GitPython is slow to import

            self._reader = ObjectReader(self.directory, self.start)
        return self._reader
