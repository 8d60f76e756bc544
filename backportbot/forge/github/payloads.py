"""GitHub's JSON as our values. Every optional field may be null."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from msgspec.structs import replace

from backportbot.forge.actions.events import workflow_file
from backportbot.model import Account, Comment, Issue, Job, LabelEvent, Milestone, Pull, Release, Review, Thread
from backportbot.model.hosted import Advisory, ReviewState

Json = dict[str, Any]

PULL_FIELDS = """
  number id url title body state isDraft baseRefName headRefName headRefOid createdAt updatedAt closedAt locked
  author { login __typename } mergedBy { login __typename } headRepository { nameWithOwner } mergeCommit { oid }
  milestone { number title } commits { totalCount }
  labels(first: 100) { nodes { name } } assignees(first: 10) { nodes { login } }
"""


_REVIEW_STATES: dict[str, ReviewState] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes requested",
    "DISMISSED": "dismissed",
}


def advisory(data: Json) -> Advisory:
    ids = tuple(filter(None, (data.get("cve_id"), data["ghsa_id"])))
    return Advisory(ids, data["summary"], data.get("description") or "", datetime.fromisoformat(data["published_at"]))


def review(author: Json | None, state: str) -> Review:
    return Review(account(author), _REVIEW_STATES.get(state, "commented"))


def account(data: Json | None) -> Account:
    if not data:
        return Account("ghost", is_gone=True)
    if data.get("__typename") == "Bot":  # GraphQL leaves the suffix out
        return Account(data["login"].removesuffix("[bot]") + "[bot]", True)
    return Account(data["login"], data.get("type") == "Bot", is_gone=data["login"] == "ghost")


def pull(data: Json) -> Pull:
    return Pull(
        number=data["number"],
        node_id=data.get("node_id", ""),
        url=data["html_url"],
        title=data["title"],
        body=data.get("body") or "",
        author=account(data.get("user")),
        is_open=data["state"] == "open",
        draft=bool(data.get("draft")),
        base=data["base"]["ref"],
        head=data["head"]["ref"],
        head_commit=data["head"]["sha"],
        head_repository=(data["head"].get("repo") or {}).get("full_name", ""),
        labels=_names(data.get("labels")),
        milestone=_milestone(data.get("milestone")),
        assignees=_names(data.get("assignees"), "login"),
        created_at=datetime.fromisoformat(data["created_at"]),
        updated_at=datetime.fromisoformat(data["updated_at"]),
        closed_at=data.get("closed_at") and datetime.fromisoformat(data["closed_at"]),
        # Before the merge, and after a close without one, merge_commit_sha is a test merge.
        merge_commit=data.get("merge_commit_sha") if data.get("merged_at") else None,
        is_locked=bool(data.get("locked")),
        commit_count=data.get("commits"),
        mergeable=data.get("mergeable"),
        merged_by=data.get("merged_by") and account(data["merged_by"]),
    )


def pull_node(node: Json) -> Pull:
    repository = {"full_name": (node["headRepository"] or {}).get("nameWithOwner", "")}
    return pull(
        node
        | {
            "node_id": node["id"],
            "html_url": node["url"],
            "user": node["author"],
            "state": node["state"].lower(),
            "draft": node["isDraft"],
            "base": {"ref": node["baseRefName"]},
            "head": {"ref": node["headRefName"], "sha": node["headRefOid"], "repo": repository},
            "labels": (node["labels"] or {}).get("nodes"),
            "assignees": node["assignees"]["nodes"],
            "created_at": node["createdAt"],
            "updated_at": node["updatedAt"],
            "closed_at": node["closedAt"],
            "merged_at": node["state"] == "MERGED",
            "merge_commit_sha": (node["mergeCommit"] or {}).get("oid"),
            "commits": node["commits"]["totalCount"],
            "merged_by": node["mergedBy"],
            "mergeable": {"MERGEABLE": True, "CONFLICTING": False}.get(node.get("mergeable", "")),
        }
    )


def issue(data: Json) -> Issue:
    return Issue(
        number=data["number"],
        title=data["title"],
        body=data.get("body") or "",
        author=account(data.get("user")),
        is_open=data["state"] == "open",
        is_pull=bool(data.get("pull_request")),
        labels=_names(data.get("labels")),
        is_locked=bool(data.get("locked")),
        comment_count=data["comments"],
        created_at=datetime.fromisoformat(data["created_at"]),
    )


def comment(data: Json) -> Comment:
    number = int((data.get("issue_url") or data["pull_request_url"]).rpartition("/")[2])
    reactions = (data.get("reactions") or {}).get("total_count", 0)
    created_at = datetime.fromisoformat(data["created_at"])
    thread = Thread(number, is_pull="/pull/" in (data.get("html_url") or "") or bool(data.get("pull_request_url")))
    return Comment(data["id"], thread, data.get("body") or "", account(data.get("user")), created_at, reactions)


def label_events(events: Iterable[Json]) -> list[LabelEvent]:
    found: list[LabelEvent] = []
    for event in events:
        actor, subject = account(event.get("actor")), event.get("label") or event.get("milestone")
        if event["event"] in ("labeled", "milestoned") and subject:
            at = datetime.fromisoformat(event["created_at"])
            found.append(LabelEvent(subject.get("name") or subject["title"], actor, at, then_merged=False))
        elif event["event"] == "merged" and not actor.is_bot and not actor.is_gone:
            found = [replace(earlier, then_merged=earlier.actor == actor) for earlier in found]
    return found


def release(data: Json) -> Release:
    fields = (data["id"], data["tag_name"], data["target_commitish"], data.get("body") or "")
    published = datetime.fromisoformat(data["published_at"]) if data.get("published_at") and not data["draft"] else None
    return Release(*fields, data["draft"], data["prerelease"], data["html_url"], published)


def jobs(statuses: Iterable[Json], checks: Iterable[Json], runs: Iterable[Json]) -> list[Job]:
    """The latest report of each job. A new run of a workflow outdates the jobs of the run before it."""
    by_suite = {run.get("check_suite_id"): run for run in runs}
    latest_runs = {(run["workflow_id"], run["event"]): run for run in sorted(by_suite.values(), key=lambda r: r["id"])}
    current = {run["id"] for run in latest_runs.values()}
    found: dict[object, Job] = {}
    for status in statuses:
        state = {"success": "success", "pending": None}.get(status["state"], "failure")
        found.setdefault(status["context"], Job(status["context"], _state(state)))
    for check in sorted(checks, key=lambda check: check["id"]):
        run = by_suite.get((check.get("check_suite") or {}).get("id"))
        if run is None:
            found[(check.get("app") or {}).get("id"), check["name"]] = Job(check["name"], _state(check["conclusion"]))
        elif run["id"] in current:
            found[run["id"], check["name"], "run"] = _job_of(run, check["name"], check["conclusion"], check["id"])
    for run in latest_runs.values():
        # A run that is held, could not start, or has jobs still to come is not told by its jobs.
        state_of_run = _state(run["conclusion"])
        if not any(job.run == run["id"] and job.state == state_of_run for job in found.values()):
            found[run["id"]] = _job_of(run, run["name"] or "", run["conclusion"])
    return list(found.values())


def _job_of(run: Json, name: str, conclusion: str | None, job_id: int | None = None) -> Job:
    return Job(name, _state(conclusion), run["name"] or "", run["id"], job_id, workflow_file(run.get("path") or ""))


def _state(conclusion: str | None) -> Literal["passed", "failed", "running"]:
    if conclusion in (None, "action_required"):
        return "running"
    return "passed" if conclusion in ("success", "neutral", "skipped") else "failed"


def _names(items: Iterable[Json] | None, key: str = "name") -> tuple[str, ...]:
    return tuple(item[key] for item in items or () if item)


def _milestone(data: Json | None) -> Milestone | None:
    return Milestone(data.get("number", 0), data["title"]) if data else None
