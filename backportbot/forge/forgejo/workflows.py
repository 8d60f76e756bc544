"""Actions on Forgejo and Gitea: where workflows lie, and what their events say."""

from collections.abc import Mapping
from typing import Any

from backportbot.dialects import Dialect
from backportbot.forge import events
from backportbot.forge.actions import events as actions_events
from backportbot.forge.protocol import Files

_FOLDERS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")


def folders(dialect: Dialect) -> tuple[str, ...]:
    """The server reads only the first of these that a commit has."""
    return _FOLDERS[1:] if dialect.name == "Gitea" else _FOLDERS


def among(files: Files, dialect: Dialect) -> Mapping[str, str]:
    """The workflows that the server would run."""
    return next(filter(None, map(files, folders(dialect))), {})


def read_event(name: str, payload: Mapping[str, Any]) -> events.Event | None:
    """A push's payload lists only its last few commits, so git is asked for them."""
    event = actions_events.read(name, payload)
    if not isinstance(event, events.Pushed):
        return event
    before, after = payload.get("before") or "", payload.get("after") or ""
    return events.Moved(event.branch, before, after) if after.strip("0") else None  # zeros: the branch was deleted
