"""Forgejo's and Gitea's JSON as our values. Every list may be null."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from msgspec.structs import replace

from backportbot.model import (
    Account,
    Comment,
    Issue,
    Job,
    LabelEvent,
    Milestone,
    Proposed,
    Pull,
    Release,
    Review,
    Thread,
)
from backportbot.model.hosted import ReviewState

Json = dict[str, Any]

_GHOST, _ACTIONS = -1, -2  # the ids of the server's own accounts
_DRAFT = re.compile(r"^(?:WIP:|\[WIP\])\s*(?=\S)", re.I)
_ACTIONS_JOB = re.compile(r"(.+?) / (.+) \(\w+\)")  # workflow / job (event)
_REVIEW_STATES: dict[str, ReviewState] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes requested",
    "COMMENT": "commented",
}
_JOB_STATES: dict[str, Literal["passed", "failed", "running"]] = {
    "success": "passed",
    "skipped": "passed",
    "pending": "running",
}


def account(data: Json | None) -> Account:
    if not data or data["id"] == _GHOST:
        return Account("Ghost", is_gone=True)
    return Account(data["login"], is_bot=data["id"] == _ACTIONS)


def _author(data: Json) -> Account:
    """What was imported from another forge stands in the importer's name, who never said it."""
    original = data.get("original_author")
    return Account(original, is_gone=True) if original else account(data.get("user"))


def pull(data: Json) -> Pull:
    """A draft's title comes without the prefix that makes it one."""
    head, is_draft = data["head"], bool(data.get("draft", _DRAFT.match(data["title"])))
    return Pull(
        number=data["number"],
        node_id=str(data["id"]),
        url=data["html_url"],
        title=_DRAFT.sub("", data["title"]) if is_draft else data["title"],
        body=data.get("body") or "",
        author=_author(data),
        is_open=data["state"] == "open",
        draft=is_draft,
        base=data["base"]["ref"],
        # Once the branch is deleted, only the label has its name.
        head=(head.get("label") or head["ref"]).rpartition(":")[2],
        head_commit=head["sha"],
        head_repository=(head.get("repo") or {}).get("full_name", ""),
        labels=_names(data.get("labels")),
        milestone=Milestone(data["milestone"]["id"], data["milestone"]["title"]) if data.get("milestone") else None,
        assignees=_names(data.get("assignees"), "login"),
        created_at=datetime.fromisoformat(data["created_at"]),
        updated_at=datetime.fromisoformat(data["updated_at"]),
        closed_at=datetime.fromisoformat(data["closed_at"]) if data.get("closed_at") else None,
        merge_commit=(data.get("merge_commit_sha") or None) if data.get("merged") else None,
        is_locked=bool(data.get("is_locked")),
        # It is also false for a draft, and while the server is still trying the merge.
        mergeable=data.get("mergeable") or None,
        merged_by=account(data["merged_by"]) if data.get("merged_by") else None,
    )


def proposed(data: Json) -> Proposed:
    return Proposed(data["sha"], (data["commit"].get("author") or {}).get("email", ""), data["commit"]["message"])


def issue(data: Json) -> Issue:
    return Issue(
        number=data["number"],
        title=data["title"],
        body=data.get("body") or "",
        author=_author(data),
        is_open=data["state"] == "open",
        is_pull=bool(data.get("pull_request")),
        labels=_names(data.get("labels")),
        is_locked=bool(data.get("is_locked")),
        comment_count=data["comments"],
        created_at=datetime.fromisoformat(data["created_at"]),
    )


def comment(data: Json) -> Comment:
    number = int((data.get("issue_url") or data["pull_request_url"]).rpartition("/")[2])
    thread = Thread(number, is_pull=bool(data.get("pull_request_url")))
    created_at = datetime.fromisoformat(data["created_at"])
    is_edited = datetime.fromisoformat(data["updated_at"]) > created_at
    return Comment(data["id"], thread, data.get("body") or "", _author(data), created_at, is_edited=is_edited)


def reviews(listed: Iterable[Json]) -> list[Review]:
    """The list also holds requests for a review, and reviews that are not sent yet."""
    return [
        Review(_author(data), "dismissed" if data.get("dismissed") else _REVIEW_STATES[data["state"]])
        for data in listed
        if data["state"] in _REVIEW_STATES
    ]


def label_events(timeline: Iterable[Json]) -> list[LabelEvent]:
    found: list[LabelEvent] = []
    for event in filter(None, timeline):  # a mention whose comment was deleted is null
        actor, at = _author(event), datetime.fromisoformat(event["created_at"])
        if event["type"] == "label" and event.get("label") and event["body"] == "1":  # a removal's body is empty
            found.append(LabelEvent(event["label"]["name"], actor, at, then_merged=False))
        elif event["type"] == "milestone" and event.get("milestone"):
            found.append(LabelEvent(event["milestone"]["title"], actor, at, then_merged=False))
        elif event["type"] == "merge_pull" and not actor.is_bot and not actor.is_gone:
            found = [replace(earlier, then_merged=earlier.actor == actor) for earlier in found]
    return found


def release(data: Json) -> Release:
    fields = (data["id"], data["tag_name"], data["target_commitish"], data.get("body") or "")
    published = None if data["draft"] else datetime.fromisoformat(data["published_at"])
    return Release(*fields, data["draft"], data["prerelease"], data["html_url"], published)


def jobs(statuses: Iterable[Json]) -> list[Job]:
    """The latest report of each job. Actions reports by statuses too."""
    latest = {status["context"]: status for status in sorted(statuses, key=lambda status: status["id"])}
    return [_job(status) for status in latest.values()]


def _job(status: Json) -> Job:
    state = _JOB_STATES.get(status["status"], "failed")
    run = re.search(r"/actions/runs/(\d+)", status.get("target_url") or "")
    if run and (named := _ACTIONS_JOB.fullmatch(status["context"])):
        file = "backportbot.yml" if named[1] == "backportbot" else ""  # a status does not name it
        return Job(named[2], state, workflow=named[1], run=int(run[1]), file=file)
    return Job(status["context"], state)


def _names(items: Iterable[Json] | None, key: str = "name") -> tuple[str, ...]:
    return tuple(dict.fromkeys(item[key] for item in items or () if item))
