"""Where each forge's CI files, and the copy of the bot that they run, lie in a repository."""

from pathlib import Path
from typing import NamedTuple

from backportbot.dialects import Dialect
from backportbot.forge.forgejo.workflows import folders
from backportbot.setup import carrying, workflows

GITLAB_JOBS = ".gitlab/backportbot.yml"


class Layout(NamedTuple):
    kind: str  # as repository.forge names it
    ci_files: tuple[str, ...]  # the first answers a push
    copy: carrying.Copy


def of(dialect: Dialect, root: Path) -> Layout:
    kind = dialect.name.lower()
    if kind == "github":
        return Layout(kind, tuple(f"{workflows.FOLDER}/{name}" for name in workflows.NAMES), carrying.ACTION)
    if kind == "gitlab":
        copy = carrying.Copy(".gitlab/backportbot", ("requirements.txt", "requirements-gitlab.txt"))
        return Layout(kind, (GITLAB_JOBS,), copy)
    # A new folder of the server's own would turn off the workflows that the project has in a later one.
    folder = next((name for name in folders(dialect) if any((root / name).glob("*"))), folders(dialect)[0])
    copy = carrying.Copy(f".{kind}/backportbot", ("requirements.txt",))
    return Layout(kind, (f"{folder}/{workflows.MAIN}", f"{folder}/{workflows.SWEEP}"), copy)
