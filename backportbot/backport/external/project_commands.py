"""The project's own commands, such as `verify` and the resolver, run in a throwaway work tree without the token."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from backportbot import notices
from backportbot.config import ConflictSettings
from backportbot.errors import scrub
from backportbot.git.process import end, environment
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.git.worktree import WorkTree, throwaway
from backportbot.model import Conflict

# Besides tokens: the files through which a workflow step talks to the runner, and settings that may hold credentials.
_WITHHELD = re.compile(
    r"(?:GITHUB|GH|GITLAB|FORGEJO|GITEA|ACTIONS|BACKPORTBOT)\w*TOKEN|^BACKPORTBOT_MODEL_KEY$|^INPUT_"
    r"|^CI_\w*(?:TOKEN|PASSWORD|JWT\w*)$|^CI_REPOSITORY_URL$"
    r"|^(?:GITHUB|FORGEJO|GITEA)_(?:OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)$|^GIT_CONFIG_[CKVP]"
)
_LITTER = re.compile(r"\.(?:orig|rej|pyc)$|/$")  # what merge tools and interpreters leave behind, and nested clones
_SHOWN = 3_000  # bytes of output


class Failure(NamedTuple):
    output: str  # its end, and how the command ended
    is_final: bool = False  # it did not start, or did not end: another try would go the same way


class Ran(NamedTuple):
    files: Snapshot
    unmerged: set[str]
    failure: Failure | None


class ProjectCommands:
    def __init__(self, repository: Repository, settings: ConflictSettings, *, are_allowed: bool) -> None:
        self.rounds = settings.resolver_rounds
        self._repository, self._settings, self._are_allowed = repository, settings, are_allowed
        self._verified: dict[str, str | None] = {}  # by tree, so that the resolver's last try is not built twice

    @property
    def resolver_name(self) -> str:
        """The program, with the script that it runs. Its options may be no one else's business."""
        program, *arguments = self._settings.resolver
        scripts = [word for word in arguments[:1] if re.fullmatch(r"\w[\w./-]*|[./][\w./-]+", word)]
        return " ".join(Path(word).name for word in (program, *scripts))

    def verify(self, tip: str) -> str | None:
        """The end of the command's output if it fails on a commit."""
        if not self._may_run("conflicts.verify", self._settings.verify):
            return None
        tree = self._repository.history.commit(tip).tree
        if tree not in self._verified:
            with throwaway(self._repository, tip, tree) as work:
                failure = _run(self._settings.verify, work.path, {}, self._settings.timeout)
            self._verified[tree] = failure.output if failure else None
        return self._verified[tree]

    def may_resolve(self) -> bool:
        return self._may_run("conflicts.resolver", self._settings.resolver)

    def resolve(
        self, head: str, files: Snapshot, conflicts: Sequence[Conflict], facts: dict[str, str], brief: str
    ) -> Ran:
        with throwaway(self._repository, head, files.write(), conflicts) as work:
            # Inside .git, the brief is within reach of a sandboxed agent, and never becomes part of the result.
            path = work.path / ".git" / "BRIEF.md"
            path.write_bytes(brief.encode())
            told = facts | {"BACKPORTBOT_BRIEF": str(path)}
            failure = _run(self._settings.resolver, work.path, told, self._settings.timeout)
            return _outcome(work, files, failure)

    @property
    def generates(self) -> bool:
        return self._may_run("conflicts.generate", self._settings.generate)

    def generate(self, tip: str, files: Snapshot) -> Ran:
        return self._edit(self._settings.generate, tip, files, {})

    def prepare_release(self, command: Sequence[str], head: str, files: Snapshot, facts: dict[str, str]) -> Ran | None:
        """Each of the `facts` fills its {name} in the arguments, and is in the environment."""
        if not self._may_run("release.command", command):
            return None
        filled = [re.sub(r"\{(\w+)\}", lambda field: facts.get(field[1], field[0]), word) for word in command]
        return self._edit(filled, head, files, {f"BACKPORTBOT_{name.upper()}": text for name, text in facts.items()})

    def _edit(self, command: Sequence[str], head: str, files: Snapshot, facts: dict[str, str]) -> Ran:
        with throwaway(self._repository, head, files.write()) as work:
            return _outcome(work, files, _run(command, work.path, facts, self._settings.timeout))

    def _may_run(self, name: str, command: Sequence[str]) -> bool:
        if command and not self._are_allowed:
            cause = "the Action runs it only when its `run_commands` input is true"
            notices.warn(f"{name} was not run: {cause}.")
        return bool(command) and self._are_allowed


def _outcome(work: WorkTree, shown: Snapshot, failure: Failure | None) -> Ran:
    added = [name for name in work.untracked() if not _LITTER.search(name)]
    return Ran(work.capture(shown, added), work.unmerged(), failure)


def _run(command: Sequence[str], directory: Path, facts: dict[str, str], timeout: int) -> Failure | None:
    notices.progress(f"Running {command[0]}")
    env = {name: value for name, value in environment().items() if not _WITHHELD.search(name) and scrub(value) == value}
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                cwd=directory,
                env=env | facts,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            return Failure(f"{command[0]} could not be started: {error.strerror}.", is_final=True)
        status = None
        try:
            ending = f"It exited with {status}." if (status := process.wait(timeout)) else None
        except subprocess.TimeoutExpired:
            ending = f"It was stopped after {timeout} s."
        finally:
            end(process)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _SHOWN))
        said = scrub(f"{output.read().decode(errors='replace').strip()}\n{ending}".strip())
        return Failure(said, is_final=status is None) if ending else None
