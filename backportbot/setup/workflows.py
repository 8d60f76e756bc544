"""Reads the repository's own workflow files."""

import re
from pathlib import Path

import yaml

from backportbot.errors import UsageError

FOLDER = ".github/workflows"
MAIN = "backportbot.yml"
RELAY = "backportbot-relay.yml"
SWEEP = "backportbot-sweep.yml"
CATCH_UP = "backportbot-catch-up.yml"
NAMES = (MAIN, RELAY, SWEEP, CATCH_UP)


class _Loader(yaml.SafeLoader):
    """Keeps every scalar as text, so `on` does not become true nor 8.10 a number, and still merges by `<<`."""


_Loader.yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}


def paths(root: Path) -> list[Path]:
    return sorted((root / FOLDER).glob("*.y*ml"))


def has_schedule(root: Path) -> bool:
    """Whether the main workflow is one that also runs the catch-up, as earlier versions wrote it."""
    return bool(crons(root, MAIN))


def crons(root: Path, name: str, folder: str = FOLDER) -> list[str]:
    path = root / folder / name
    match read(path) if path.exists() else None:
        case {"on": {"schedule": list(entries)}}:
            return [str(entry["cron"]) for entry in entries if isinstance(entry, dict) and "cron" in entry]
    return []


def action_in_use(root: Path) -> str | None:
    """Where the main workflow gets the Action from."""
    path = root / FOLDER / MAIN
    match read(path) if path.exists() else None:
        case {"jobs": {"backportbot": {"steps": list(steps)}}}:
            ours = (step for step in steps if isinstance(step, dict) and "source_pr_number" in str(step.get("with")))
            return next((str(step["uses"]) for step in ours if "uses" in step), None)
    return None


def testing_pulls(root: Path) -> list[str]:
    """The names of the workflows that run on pull requests."""
    names = []
    for path in paths(root):
        workflow = read(path)
        name = str(workflow.get("name") or f"{FOLDER}/{path.name}")
        if "pull_request" in str(workflow.get("on")) and not name.startswith("backportbot"):
            names.append(name)
    return list(dict.fromkeys(names))


def read(path: Path) -> dict[str, object]:
    try:
        return parse(path)
    except ValueError as error:
        raise UsageError("bad_workflow", f"The name of {path.name} cannot be read: {error}") from None


def parse(path: Path) -> dict[str, object]:
    try:
        document = yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML: {error}") from None
    return document if isinstance(document, dict) else {}


def as_filter(name: str) -> str:
    """A name as a workflow filter that matches only itself."""
    return re.sub(r"([*?+\[\]!\\])", r"\\\1", name)
