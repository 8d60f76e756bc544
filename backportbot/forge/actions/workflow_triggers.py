"""What starts an Actions workflow."""

import re
from collections.abc import Mapping
from typing import Any

from backportbot.forge.actions.events import workflow_file
from backportbot.forge.events import Trigger
from backportbot.model import Job

FOLDER = ".github/workflows"
_RUNS_THE_BOT = re.compile(r"^[\s-]*(?:uses|run):.*backportbot|^name: *[\"']?backportbot", re.I | re.M)
_WILDCARDS = {"**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


def is_workflow(path: str) -> bool:
    return bool(re.fullmatch(r"\.(?:github|forgejo|gitea)/workflows/[^/]+\.ya?ml", path))


def is_the_bots(workflow: str) -> bool:
    return bool(_RUNS_THE_BOT.search(workflow))


def of_the_bot(files: Mapping[str, str], trunk: str) -> dict[Trigger, str]:
    """What starts the bot, each with its workflow. The relay only passes events on, and a sweep answers none."""
    own = {path: _parsed(text) for path, text in files.items() if is_workflow(path) and is_the_bots(text)}
    has_relay = any("pull_request" in _mapping(workflow.get("on")) for workflow in own.values())
    found: dict[Trigger, str] = {}
    for path, workflow in own.items():
        steps = [step for job in _mapping(workflow.get("jobs")).values() for step in _mapping(job).get("steps") or ()]
        is_sweep = any(map(_sweeps, steps))
        if is_sweep or not any("uses" in _mapping(step) or "backportbot" in str(step) for step in steps):
            continue
        events = _mapping(workflow.get("on"))
        on_pulls = [_mapping(events.get(name)) for name in ("pull_request", "pull_request_target")]
        actions = {action for event in on_pulls for action in _words(event.get("types"))}
        is_relayed = has_relay and "workflow_run" in events
        hears_pushes = "push" in events and _lets_through(_mapping(events["push"]), trunk)
        heard: dict[Trigger, bool] = {
            "merge": hears_pushes or is_relayed or "closed" in actions,
            "label": is_relayed or "labeled" in actions,
            "comment": "issue_comment" in events,
            "checklist": "issues" in events,
            "schedule": "schedule" in events,
        }
        found |= {trigger: workflow_file(path) for trigger, is_heard in heard.items() if is_heard}
    return found


def others_on_every_push(files: Mapping[str, str], branch: str) -> dict[str, list[Job]]:
    """For each workflow but the bot's."""
    others = {path: text for path, text in files.items() if is_workflow(path) and not is_the_bots(text)}
    return {path: jobs_on_every_push(text, branch) for path, text in others.items()}


def jobs_on_every_push(workflow: str, branch: str) -> list[Job]:
    """The jobs of a workflow that any push to a branch starts. One that filters by path does not count."""
    parsed = _parsed(workflow)
    events = _mapping(parsed.get("on"))
    if "push" not in events or not _lets_through(_mapping(events["push"]), branch):
        return []
    names = (_mapping(job).get("name") or key for key, job in _mapping(parsed.get("jobs")).items())
    return [Job(str(name), "running", str(parsed.get("name", ""))) for name in names]


def _sweeps(step: object) -> bool:
    inputs, variables = (_mapping(_mapping(step).get(key)) for key in ("with", "env"))
    return "true" in (inputs.get("sweep"), variables.get("INPUT_SWEEP"))


def _parsed(workflow: str) -> dict[str, Any]:
    import yaml

    try:
        return _mapping(yaml.load(workflow, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return {}


def _lets_through(filters: dict[str, Any], branch: str) -> bool:
    if "paths" in filters or "paths-ignore" in filters:
        return False
    if "branches" in filters:
        return _is_chosen(filters["branches"], branch)
    if "branches-ignore" in filters:
        return not _is_chosen(filters["branches-ignore"], branch)
    return "tags" not in filters and "tags-ignore" not in filters


def _is_chosen(patterns: object, branch: str) -> bool:
    """The last pattern that matches decides."""
    matching = [pattern for pattern in _words(patterns) if _matches(pattern.removeprefix("!"), branch)]
    return bool(matching) and not matching[-1].startswith("!")


def _matches(pattern: str, branch: str) -> bool:
    pieces = re.findall(r"\*\*|\[[A-Za-z0-9-]+\]|\\?.", pattern)
    expression = "".join(
        _WILDCARDS.get(piece) or (piece if piece[0] == "[" != piece[-1] else re.escape(piece[-1])) for piece in pieces
    )
    try:
        return bool(re.fullmatch(expression, branch))
    except re.error:
        return False


def _mapping(value: object) -> dict[str, Any]:
    """A word or a list of words stands for keys without values."""
    return value if isinstance(value, dict) else dict.fromkeys(_words(value))


def _words(value: object) -> list[str]:
    return [word for word in (value if isinstance(value, list) else [value]) if word and isinstance(word, str)]
