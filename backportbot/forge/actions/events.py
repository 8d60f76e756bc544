"""The payloads of Actions' events, as our own."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from backportbot import notices
from backportbot.dialects import NUMBER
from backportbot.errors import UsageError
from backportbot.forge import events
from backportbot.model import Thread

Payload = Mapping[str, Any]
_RELAY = "backportbot"


def workflow_file(path: str) -> str:
    """The file's name in a workflow's path, which may end in `@REF`."""
    return path.partition("@")[0].rpartition("/")[2]


def read(name: str, payload: Payload) -> events.Event | None:
    """None for an event that leaves the bot nothing to do."""
    if name in ("schedule", "workflow_dispatch"):
        return events.Scheduled(by_a_person=name == "workflow_dispatch")
    if name not in _READERS:
        notices.warn(f"There is nothing to do on a {name} event.")
        return None
    reader, needed = _READERS[name]
    if needed not in payload:
        raise UsageError("bad_event", f"The payload is not that of a {name} event: it lacks {needed!r}.")
    return reader(payload)


def _push(payload: Payload) -> events.Pushed | None:
    if payload.get("deleted"):
        return None
    commits = payload.get("commits") or []
    ids = frozenset([payload.get("after", ""), *(commit["id"] for commit in commits)])
    return events.Pushed(payload["ref"].removeprefix("refs/heads/"), ids, [commit["message"] for commit in commits])


def _pull_request(payload: Payload) -> events.PullChanged:
    return events.PullChanged(payload["pull_request"]["number"])


def _workflow_run(payload: Payload) -> events.CiFinished | None:
    run = payload["workflow_run"]
    if not run["event"].startswith("pull_request"):
        return None
    # A run's name may be its title, which another workflow may take from a pull request's.
    is_relay = (workflow_file(run.get("path") or "") or run.get("name") or "").startswith(_RELAY)
    # `pull_requests` is empty for forks, so the relay's title points at one.
    pointer = re.fullmatch(rf"{_RELAY} relay #({NUMBER})(?:, .*)?", run.get("display_title") or "")
    home = (run.get("head_repository") or {}).get("full_name") or ""
    pull = int(pointer[1]) if pointer and is_relay else None
    return events.CiFinished(run.get("head_sha") or "", run.get("head_branch") or "", home, is_relay, pull)


def _status(payload: Payload) -> events.CiReported:
    commit, branches = payload["sha"], payload.get("branches") or ()
    return events.CiReported(commit, [branch["name"] for branch in branches if branch["commit"]["sha"] == commit])


def _issue_comment(payload: Payload) -> events.Commented:
    issue = payload.get("issue") or {}
    return events.Commented(Thread(issue.get("number", 0), bool(issue.get("pull_request"))), payload["comment"]["id"])


# Each event's reader, and the part of the payload that it cannot do without.
_READERS: dict[str, tuple[Callable[[Payload], events.Event | None], str]] = {
    "push": (_push, "ref"),
    "pull_request": (_pull_request, "pull_request"),
    "pull_request_target": (_pull_request, "pull_request"),
    "pull_request_review": (_pull_request, "pull_request"),
    "workflow_run": (_workflow_run, "workflow_run"),
    "status": (_status, "sha"),
    "issue_comment": (_issue_comment, "comment"),
    "issues": (lambda payload: events.IssueChanged(payload["issue"]["number"]), "issue"),
    "release": (lambda _: events.ReleasePublished(), "release"),
}
