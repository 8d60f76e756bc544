"""What started a pipeline, as our own event."""

from collections.abc import Mapping
from typing import Any

from backportbot import notices
from backportbot.forge import events


def read(source: str, variables: Mapping[str, Any]) -> events.Event | None:
    """A trigger's payload is whatever its sender likes, so it is never read: the catch-up asks the server."""
    if source in ("schedule", "trigger", "api", "web"):
        return events.Scheduled(by_a_person=source == "web")
    if source != "push":
        notices.warn(f"There is nothing to do in a {source} pipeline.")
        return None
    if not (branch := variables.get("CI_COMMIT_BRANCH")):  # a tag
        return None
    return events.Moved(branch, variables.get("CI_COMMIT_BEFORE_SHA", ""), variables.get("CI_COMMIT_SHA", ""))
