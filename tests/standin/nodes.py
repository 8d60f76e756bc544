"""The stand-in's values as GraphQL's objects. A field that takes arguments, or is costly, is a function."""

import zlib
from functools import partial

from tests.standin import shapes

_EVENTS = {"labeled": "LabeledEvent", "milestoned": "MilestonedEvent", "merged": "MergedEvent"}


class Unanswered(Exception):
    """An error's type and message."""


def root(hub, user):
    def repository(owner, name):
        if found := hub.find(f"{owner}/{name}"):
            return _repository(found, user)
        raise Unanswered("NOT_FOUND", "Could not resolve to a Repository")

    def mutate(name, input):
        home, _, number = input["pullRequestId"].partition(":")
        pull = hub.find(home).threads[int(number)]
        if name == "enablePullRequestAutoMerge" and pull.draft:
            raise Unanswered("UNPROCESSABLE", "Pull request is a draft")
        if name.endswith("AutoMerge"):
            pull.auto_merge = input.get("mergeMethod")
        else:
            pull.draft = name == "convertPullRequestToDraft"
        return {"clientMutationId": None}

    mutations = ("enablePullRequestAutoMerge", "disablePullRequestAutoMerge")
    mutations += ("convertPullRequestToDraft", "markPullRequestReadyForReview")
    return {"viewer": {"login": user}, "repository": repository} | {name: partial(mutate, name) for name in mutations}


def _page(repo, items, make=lambda item: item):
    """A connection, which is cut as short as the repository's pages are."""

    def connection(first=None, last=None):
        size = min(first or last or 0, repo.page_size)
        shown = items[-size:] if last else items[:size]
        info = {"hasNextPage": len(items) > size}
        return {"totalCount": len(items), "pageInfo": info, "nodes": lambda: list(map(make, shown))}

    return connection


def _repository(repo, user):
    def thread(number, kinds=("Issue", "PullRequest")):
        node = _thread(repo, user, repo.threads[number]) if number in repo.threads else None
        if not node or node["__typename"] not in kinds:
            raise Unanswered("NOT_FOUND", f"Could not resolve to a node with the number {number}")
        return node

    def listing(threads, first, states=None, labels=None, baseRefName=None, headRefName=None, orderBy=None):
        for each in threads:
            repo.follow_head(each)
        chosen = [
            each
            for each in threads
            if (not states or _state(each) in states)
            and (not labels or set(labels) & set(each.labels))
            and baseRefName in (None, each.base)
            and headRefName in (None, each.head)
        ]
        in_order = sorted(chosen, key=lambda each: each.updated, reverse=True) if orderBy else chosen
        return _page(repo, in_order, partial(_thread, repo, user))(first)

    def issues(**filters):
        if "issues" in repo.unreadable:
            raise Unanswered("FORBIDDEN", "Resource not accessible by integration")
        return listing(repo.issues(), **filters)

    def ref(qualifiedName):
        branch = qualifiedName.removeprefix("refs/heads/")
        rules = [{"type": "REQUIRED_SIGNATURES"}] * (repo.signatures.get(branch) == "ruleset")
        protection = {"requiresSignatures": True} if repo.signatures.get(branch) == "protection" else None
        return {"rules": _page(repo, rules), "refUpdateRule": protection}

    return {
        "nameWithOwner": repo.name,
        "viewerPermission": None if user.endswith("[bot]") else repo.permissions.get(user, "read").upper(),
        "pullRequest": partial(thread, kinds=("PullRequest",)),
        "issue": partial(thread, kinds=("Issue",)),
        "issueOrPullRequest": thread,
        "pullRequests": partial(listing, repo.pulls()),
        "issues": issues,
        "object": lambda oid: _commit(repo, user, oid),
        "ref": ref,
    }


def _state(thread):
    return "MERGED" if thread.merge_commit else "CLOSED" if thread.closed else "OPEN"


def _actor(login):
    return login and {"login": login.removesuffix("[bot]"), "__typename": shapes.user(login)["type"]}


def _thread(repo, user, thread):
    shape = shapes.pull(repo, thread) if thread.base else shapes.issue(repo, thread)
    node = {
        "__typename": "PullRequest" if thread.base else "Issue",
        "number": thread.number,
        "id": shape["node_id"],
        "url": shape["html_url"],
        "title": thread.title,
        "body": thread.body or "",
        "state": _state(thread),
        "locked": thread.locked,
        "closed": bool(thread.closed),
        "createdAt": shape["created_at"],
        "updatedAt": shape["updated_at"],
        "closedAt": shape["closed_at"],
        "author": _actor(thread.author),
        "milestone": shape["milestone"],
        "repository": {"nameWithOwner": repo.name},
        "labels": _page(repo, shape["labels"]),
        "assignees": _page(repo, shape["assignees"]),
        "comments": _page(repo, repo.comments_on(thread.number), partial(_comment, user)),
        "userContentEdits": _page(repo, thread.versions[::-1], _version),
    }
    return node | _pull(repo, user, thread, shape) if thread.base else node


def _version(saved):
    return {"editor": _actor(saved[0]), "editedAt": shapes.time(saved[1])}


def _pull(repo, user, pull, shape):
    def review(given):
        may_push = repo.permissions.get(given[0]) in ("admin", "write")
        return {"author": _actor(given[0]), "state": given[1], "authorCanPushToRepository": may_push}

    def event(kind, name, by, at):
        fields = {"label": {"name": name}, "milestoneTitle": name}
        return {"__typename": _EVENTS[kind], "actor": _actor(by), "createdAt": shapes.time(at), **fields}

    def head_repository():
        if pull.head_repository in repo.hub.behind_saml:
            raise Unanswered("FORBIDDEN", "Resource protected by organization SAML enforcement.")
        return shape["head"]["repo"] and {"nameWithOwner": shape["head"]["repo"]["full_name"]}

    def timeline(first, itemTypes):
        events = [event(*each) for each in pull.events if f"{each[0].upper()}_EVENT" in itemTypes]
        return _page(repo, events)(first)

    return {
        "isDraft": pull.draft,
        "merged": bool(pull.merge_commit),
        "mergeable": lambda: "UNKNOWN" if pull.closed else "MERGEABLE" if repo.is_mergeable(pull) else "CONFLICTING",
        "baseRefName": pull.base,
        "headRefName": pull.head,
        "headRefOid": pull.head_commit,
        "mergedBy": _actor(pull.merged_by),
        "headRepository": head_repository,
        "mergeCommit": pull.merge_commit and {"oid": pull.merge_commit},
        "commits": _page(repo, pull.commits, lambda commit: {"commit": _commit(repo, user, commit)}),
        "reviews": _page(repo, pull.reviews, review),
        "timelineItems": timeline,
    }


def _comment(user, comment):
    contents = sorted({content for content, _ in comment.reactions})
    return {
        "fullDatabaseId": str(comment.id),
        "body": comment.body,
        "author": _actor(comment.author),
        "createdAt": shapes.time(comment.created),
        "reactionGroups": [
            {"content": c.upper(), "viewerHasReacted": (c, user) in comment.reactions} for c in contents
        ],
    }


def _commit(repo, user, commit):
    runs = [run for run in repo.runs if run["commit"] == commit]

    def need_checks():
        if "checks" in repo.unreadable:
            raise Unanswered("FORBIDDEN", "Resource not accessible by personal access token")

    def suite(run):
        workflow = {"databaseId": zlib.crc32(run["name"].encode()) >> 1, "name": run["name"]}
        workflow["resourcePath"] = f"/{repo.name}/actions/workflows/{run['file']}"
        return {
            "databaseId": run["id"] + 10**6,
            "app": {"databaseId": 15368},
            "conclusion": run["conclusion"] and run["conclusion"].upper(),
            "workflowRun": {"databaseId": run["id"], "event": "pull_request", "workflow": workflow},
        }

    def suites(first):
        need_checks()
        return _page(repo, runs, suite)(first)

    def rollup():
        need_checks()
        contexts = [
            {"__typename": "StatusContext", "context": context, "state": state.upper()}
            for context, state in dict(reversed(repo.statuses[commit])).items()
        ] + [
            {"__typename": "CheckRun", "databaseId": job, "name": name, "checkSuite": suite(run)}
            | {"conclusion": conclusion and conclusion.upper()}
            for run in runs
            for job, name, conclusion in run["jobs"]
        ]
        return {"state": "SUCCESS", "contexts": _page(repo, contexts)} if contexts or runs else None

    def associated(first):
        home = repo if commit in repo.owners else repo.parent or repo
        pulls = [home.threads[home.owners[commit]]] if commit in home.owners else []
        return _page(repo, pulls, partial(_thread, home, user))(first)

    fields = {"associatedPullRequests": associated, "statusCheckRollup": rollup, "checkSuites": suites}
    return {"__typename": "Commit", "oid": commit, **fields}
