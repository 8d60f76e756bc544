"""What a project's .gitlab-ci.yml includes, and what starts the bot's job."""

import re
from collections.abc import Iterator
from typing import Any

from backportbot.forge.events import Trigger
from backportbot.forge.protocol import Files

MAIN = ".gitlab-ci.yml"
JOB = "backportbot"
_SOURCES: dict[Trigger, str] = {"merge": "push", "schedule": "schedule"}


def of_the_bot(files: Files) -> dict[Trigger, str]:
    """No pipeline starts on a label or a note. Rules are read only for the sources that they name."""
    jobs = [found[JOB] for found in included(files).values() if isinstance(found.get(JOB), dict)]
    if not jobs:
        return {}
    rules = next((job["rules"] for job in jobs if isinstance(job.get("rules"), list)), None)
    if rules is None:
        return dict.fromkeys(_SOURCES, JOB)
    starting = str([rule for rule in rules if isinstance(rule, dict) and rule.get("when") not in ("never", "manual")])
    return {trigger: JOB for trigger, source in _SOURCES.items() if source in starting}


def included(files: Files) -> dict[str, dict[str, Any]]:
    """The main file and the project's own that it takes in, by path. An earlier one overrules a later."""
    found: dict[str, dict[str, Any]] = {}
    waiting = [MAIN]
    while waiting:
        for path, text in _matching(files, waiting.pop()):
            if path not in found:
                found[path] = parsed(text)
                waiting += filter(None, map(local_path, includes(found[path])))
    return found


def includes(document: dict[str, Any]) -> list[object]:
    entries = document.get("include") or []
    return entries if isinstance(entries, list) else [entries]


def local_path(entry: object) -> str | None:
    """None for an include from another project, a template or a URL."""
    path = entry.get("local") if isinstance(entry, dict) else entry
    return path.lstrip("/") if isinstance(path, str) and "://" not in path else None


def parsed(text: str) -> dict[str, Any]:
    """The last document, since a `spec` header may come first. This loader takes tags such as `!reference`."""
    import yaml

    try:
        documents = [found for found in yaml.load_all(text, yaml.BaseLoader) if isinstance(found, dict)]
    except (yaml.YAMLError, RecursionError):
        return {}
    return documents[-1] if documents else {}


def _matching(files: Files, pattern: str) -> Iterator[tuple[str, str]]:
    start = pattern.partition("*")[0].rpartition("/")[0] if "*" in pattern else pattern
    expression = re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
    if start:  # a pattern at the top would have every file of the project read
        yield from ((path, text) for path, text in files(start).items() if re.fullmatch(expression, path))
