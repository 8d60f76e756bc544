"""What a batch selects of GraphQL's objects, and the answers in the shapes that REST gives them."""

from collections.abc import Iterator

from msgspec.structs import replace

from backportbot.forge.github import payloads
from backportbot.forge.github.payloads import PULL_FIELDS, Json
from backportbot.model import Comment, Issue, Job, LabelEvent, Review, Thread

MORE = "pageInfo { hasNextPage }"
_ACTOR = "{ login __typename }"
_EVENT = f"actor {_ACTOR} createdAt"
ISSUE = f"""
  __typename number title body locked closed createdAt author {_ACTOR}
  labels(first: 100) {{ nodes {{ name }} }} counted: comments {{ totalCount }}
"""
COMMENTS = f"""comments(first: 100) {{ {MORE} nodes {{
  fullDatabaseId body createdAt author {_ACTOR} reactionGroups {{ content viewerHasReacted }}
}} }}"""
_REVIEWS = f"reviews(first: 100) {{ {MORE} nodes {{ state authorCanPushToRepository author {_ACTOR} }} }}"
_EVENTS = f"""timelineItems(first: 100, itemTypes: [LABELED_EVENT, MILESTONED_EVENT, MERGED_EVENT]) {{ {MORE} nodes {{
  __typename
  ... on LabeledEvent {{ {_EVENT} label {{ name }} }}
  ... on MilestonedEvent {{ {_EVENT} milestoneTitle }}
  ... on MergedEvent {{ {_EVENT} }}
}} }}"""
_CI = f"""tip: commits(last: 1) {{ nodes {{ commit {{
  oid
  statusCheckRollup {{ contexts(first: 100) {{ {MORE} nodes {{
    __typename
    ... on StatusContext {{ context state }}
    ... on CheckRun {{ databaseId name conclusion checkSuite {{ databaseId app {{ databaseId }} }} }}
  }} }} }}
  checkSuites(first: 100) {{ {MORE} nodes {{
    databaseId conclusion workflowRun {{ databaseId event workflow {{ databaseId name resourcePath }} }}
  }} }}
}} }} }}"""
SOURCE = f"__typename {PULL_FIELDS} {_REVIEWS} {_EVENTS} {COMMENTS}"
TESTED = f"{PULL_FIELDS} mergeable {_REVIEWS} {_CI}"
_KINDS = {"LabeledEvent": "labeled", "MilestonedEvent": "milestoned", "MergedEvent": "merged"}


def whole(connection: Json | None) -> list[Json] | None:
    """Its items, unless it was not asked for or was cut short."""
    if not connection or connection["pageInfo"]["hasNextPage"]:
        return None
    return list(filter(None, connection["nodes"]))


def issue(node: Json) -> Issue:
    return payloads.issue(
        node
        | {
            "user": node["author"],
            "state": "closed" if node["closed"] else "open",
            "pull_request": node["__typename"] == "PullRequest",
            "labels": (node["labels"] or {}).get("nodes"),
            "comments": node["counted"]["totalCount"],
            "created_at": node["createdAt"],
        }
    )


def comment(node: Json, thread: Thread) -> Comment:
    """Its reactions are not counted, so it may have some."""
    fields = {"id": int(node["fullDatabaseId"]), "issue_url": str(thread.number), "created_at": node["createdAt"]}
    return replace(payloads.comment(node | fields | {"user": node["author"]}), thread=thread, reactions=1)


def review(node: Json) -> Review:
    return payloads.review(node["author"], node["state"])


def label_events(nodes: list[Json]) -> list[LabelEvent]:
    return payloads.label_events(
        node
        | {"event": _KINDS[node["__typename"]], "created_at": node["createdAt"]}
        | ({"milestone": {"title": node["milestoneTitle"]}} if "milestoneTitle" in node else {})
        for node in nodes
    )


def jobs(commit: Json) -> list[Job] | None:
    """None when there are more than the batch has read."""
    contexts = whole(rollup["contexts"]) if (rollup := commit["statusCheckRollup"]) else []
    if contexts is None or (suites := whole(commit["checkSuites"])) is None:
        return None
    statuses = [{"context": each["context"], "state": _status(each["state"])} for each in contexts if "context" in each]
    return payloads.jobs(statuses, map(_check, (each for each in contexts if "name" in each)), _runs(suites))


def _status(state: str) -> str:
    return "pending" if state == "EXPECTED" else state.lower()


def _conclusion(node: Json) -> str | None:
    return str(node["conclusion"]).lower() if node["conclusion"] else None


def _check(node: Json) -> Json:
    suite = node["checkSuite"]
    origin = {"check_suite": {"id": suite["databaseId"]}, "app": {"id": (suite["app"] or {}).get("databaseId")}}
    return {"id": node["databaseId"], "name": node["name"], "conclusion": _conclusion(node), **origin}


def _runs(suites: list[Json]) -> Iterator[Json]:
    for suite in suites:
        if run := suite["workflowRun"]:
            workflow = run["workflow"]
            yield {
                "id": run["databaseId"],
                "event": run["event"],
                "check_suite_id": suite["databaseId"],
                "conclusion": _conclusion(suite),
                "workflow_id": workflow["databaseId"],
                "name": workflow["name"],
                "path": workflow["resourcePath"],
            }
