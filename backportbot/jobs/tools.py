"""The project's own `verify` and `resolver` commands, run in a throwaway work tree without the token."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from backportbot.engine.pick import Step
from backportbot.engine.resolution.resolver import Resolution
from backportbot.errors import scrub
from backportbot.git.worktree import throwaway
from backportbot.jobs.session import Session

# Besides tokens: the files through which a workflow step talks to the runner, and git's own redirections.
_WITHHELD = re.compile(
    r"(?:GITHUB|GH|ACTIONS|BACKPORTBOT)\w*TOKEN|^INPUT_|^GITHUB_(?:OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)$|^GIT_(?:DIR|WORK_TREE|INDEX_FILE|CONFIG_[CKVP].*)$"
)
_SHOWN = 3_000  # bytes of output


def verify(session: Session, tip: str) -> str | None:
    """The end of the command's output if it fails on a commit."""
    command = session.config.conflicts.verify
    if not _may_run(session, "verify", command):
        return None
    with throwaway(session.repository, tip, session.repository.history.commit(tip).tree) as work:
        return _run(session, command, work.path, {})


def run_resolver(session: Session, target: str, resolution: Resolution) -> Step | None:
    """The step as the command leaves it, unless it fails or leaves a marker."""
    command, step = session.config.conflicts.resolver, resolution.step
    if not _may_run(session, "resolver", command):
        return None
    repository, marked = session.repository, resolution.with_markers.after
    head = repository.commit(step.before.write(), session.tip(target).id, step.commit, "Before the fix\n")
    facts = {"BACKPORTBOT_COMMIT": step.commit.id, "BACKPORTBOT_TARGET": target}
    facts["BACKPORTBOT_CONFLICTS"] = "\n".join(conflict.path for conflict in step.conflicts)
    with throwaway(repository, head, marked.write(), step.conflicts) as work:
        failure = _run(session, command, work.path, facts)
        edited, unmerged = work.capture(), work.unmerged()
    untouched = [c.path for c in step.conflicts if c.path in unmerged and edited.get(c.path) == marked.get(c.path)]
    if failure or (left := resolution.still_marked(edited) + untouched):
        session.warn(
            f"The resolver failed: {failure[-300:]}" if failure else f"The resolver left a conflict in {left[0]}."
        )
        return None
    edits = step.before.differences(edited)
    return step._replace(edits=edits, conflicts=()) if edits else None


def _may_run(session: Session, name: str, command: Sequence[str]) -> bool:
    if command and not session.options.run_commands:
        session.warn(f"conflicts.{name} was not run: the Action runs it only when its `run_commands` input is true.")
    return bool(command) and session.options.run_commands


def _run(session: Session, command: Sequence[str], directory: Path, facts: dict[str, str]) -> str | None:
    session.options.progress(f"Running {command[0]}")
    env = {name: value for name, value in os.environ.items() if not _WITHHELD.search(name) and scrub(value) == value}
    timeout = session.config.conflicts.timeout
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
            return f"{command[0]} could not be started: {error.strerror}."
        try:
            ending = f"It exited with {status}." if (status := process.wait(timeout)) else None
        except subprocess.TimeoutExpired:
            ending = f"It was stopped after {timeout} s."
        finally:
            _stop(process)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _SHOWN))
        return ending and scrub(f"{output.read().decode(errors='replace').strip()}\n{ending}".strip())


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Ends the command and whatever it started."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
