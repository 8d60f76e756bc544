"""GitLab's JSON as our values. Every optional field may be null."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from backportbot.forge.gitlab import text
from backportbot.model import Account, Comment, Issue, LabelEvent, Milestone, Proposed, Pull, Release, Thread

Json = dict[str, Any]

# Only a user's own page says whether it is a bot, but GitLab names those of its tokens and service accounts.
_BOT = re.compile(r"(?:project|group)_\d+_bot\w*|service_account_\w+")
_OPEN = ("opened", "locked")  # a request is locked while it is being merged


def account(data: Json | None) -> Account:
    login = data["username"] if data else "ghost"
    return Account(login, bool(_BOT.fullmatch(login)), is_gone=login == "ghost")


def pull(data: Json, head_repository: str) -> Pull:
    is_open, is_merged = data["state"] in _OPEN, data["state"] == "merged"
    ended = data.get("merged_at" if is_merged else "closed_at") or data["updated_at"]
    merger = data.get("merge_user") or data.get("merged_by")  # before the merge, whoever turned auto-merge on
    milestone = data.get("milestone")
    return Pull(
        number=data["iid"],
        node_id=str(data["id"]),
        url=data["web_url"],
        title=text.bare_title(data["title"]),
        body=text.restored(data.get("description")),
        author=account(data.get("author")),
        is_open=is_open,
        draft=bool(data.get("draft", data.get("work_in_progress"))),
        base=data["target_branch"],
        head=data["source_branch"],
        head_commit=data.get("sha") or "",
        head_repository=head_repository,
        labels=tuple(data.get("labels") or ()),
        milestone=Milestone(milestone["id"], milestone["title"]) if milestone else None,
        assignees=tuple(logins(data.get("assignees"))),
        created_at=datetime.fromisoformat(data["created_at"]),
        updated_at=datetime.fromisoformat(data["updated_at"]),
        closed_at=None if is_open else datetime.fromisoformat(ended),
        merge_commit=_named_tip(data) if is_merged else None,
        is_locked=bool(data.get("discussion_locked")),
        mergeable=_is_mergeable(data) if is_open else None,
        merged_by=account(merger) if is_merged and merger else None,
    )


def _named_tip(data: Json) -> str | None:
    """A fast-forward makes no merge commit."""
    return data.get("merge_commit_sha") or data.get("squash_commit_sha") or data.get("sha")


def _is_mergeable(data: Json) -> bool | None:
    if data.get("has_conflicts"):
        return False
    return True if data.get("merge_status") == "can_be_merged" else None


def logins(accounts: Iterable[Json] | None) -> list[str]:
    return [each["username"] for each in accounts or ()]


def proposed(data: Json) -> Proposed:
    return Proposed(data["id"], data.get("author_email") or "", data.get("message") or data["title"])


def issue(data: Json, *, is_pull: bool = False) -> Issue:
    return Issue(
        number=data["iid"],
        title=text.bare_title(data["title"]) if is_pull else data["title"],
        body=text.restored(data.get("description")),
        author=account(data.get("author")),
        is_open=data["state"] in _OPEN,
        is_pull=is_pull,
        labels=tuple(data.get("labels") or ()),
        is_locked=bool(data.get("discussion_locked")),
        comment_count=data["user_notes_count"],
        created_at=datetime.fromisoformat(data["created_at"]),
    )


def is_comment(note: Json) -> bool:
    """GitLab's own remarks are notes too. An internal note is left alone, since the answer to it would be public."""
    return not (note.get("system") or note.get("internal") or note.get("confidential"))


def comment(data: Json, thread: Thread) -> Comment:
    created_at = datetime.fromisoformat(data["created_at"])
    return Comment(data["id"], thread, text.restored(data.get("body")), account(data.get("author")), created_at)


def label_events(events: Iterable[Json]) -> list[LabelEvent]:
    """From the events of labels and of milestones. One that was deleted since has no name."""
    found = []
    for event in events:
        if event["action"] == "add" and (subject := event.get("label") or event.get("milestone")):
            name, at = subject.get("name") or subject["title"], datetime.fromisoformat(event["created_at"])
            found.append(LabelEvent(name, account(event.get("user")), at, then_merged=False))
    return sorted(found, key=lambda event: event.at)


def release(data: Json) -> Release:
    """A release goes by its tag and has no id, so the time of its making stands in."""
    created_at = datetime.fromisoformat(data["created_at"])
    released_at = datetime.fromisoformat(data.get("released_at") or data["created_at"])
    return Release(
        id=int(created_at.timestamp()),
        tag=data["tag_name"],
        commit=(data.get("commit") or {}).get("id", ""),
        body=data.get("description") or "",
        draft=False,
        prerelease=False,
        url=(data.get("_links") or {}).get("self", ""),
        published_at=None if data.get("upcoming_release") else released_at,
    )
