"""The REST operations, under the paths that GitHub's OpenAPI description gives them."""

import re
import zlib
from typing import NamedTuple

from tests.standin import shapes
from tests.standin.state import Refusal, invalid

ROUTES = []


class Call(NamedTuple):
    repo: object
    user: str
    query: dict
    body: dict

    def thread(self, number, is_pull=False):
        found = self.repo.threads.get(int(number))
        if int(number) in self.repo.gone and not is_pull:
            moved = self.repo.gone[int(number)]
            raise Refusal(301, "Moved Permanently", location=moved) if moved else Refusal(410, "This issue was deleted")
        if not found or (is_pull and not found.base):
            raise Refusal(404, "Not Found")
        return found

    def unlocked(self, number):
        if self.thread(number).locked and not self.may_push:
            raise Refusal(403, "Unable to create comment because issue is locked.")
        return self.thread(number)

    @property
    def may_push(self):
        """Never of a bot, whose rights are its token's."""
        return self.repo.permissions.get(self.user) in ("admin", "write")

    def need(self, permission):
        if permission in self.repo.unreadable:
            raise Refusal(403, "Resource not accessible by personal access token")

    def comment(self, comment_id):
        for comment in self.repo.comments:
            if comment.id == int(comment_id):
                return comment
        raise Refusal(404, "Not Found")

    def text(self, key, limit):
        if len(self.body.get(key) or "") > limit:
            raise invalid(f"{key} is too long (maximum is {limit} characters)")
        return self.body.get(key)

    def in_state(self, threads):
        state = self.query.get("state", "open")
        return [thread for thread in threads if state in ("all", "closed" if thread.closed else "open")]


def route(verb, path, status=200, key=None):
    """`key` names the field that holds a paged list."""

    def register(function):
        template = path if path.startswith("/search") else "/repos/{owner}/{repo}" + path
        pattern = re.sub(r"\{\w+\}", "([^/]+)", re.sub(r"\{\w+_(number|id)\}", r"(\\d+)", template))
        ROUTES.append((verb, template, re.compile(pattern), function, status, key))
        return function

    return register


@route("GET", "")
def get_repository(call):
    return shapes.repository(call.repo) | {"permissions": {"pull": not call.user.endswith("]"), "push": call.may_push}}


@route("GET", "/actions/permissions/workflow")
def workflow_permissions(call):
    if call.repo.permissions.get(call.user) != "admin":
        raise Refusal(403, "Resource not accessible by integration")
    return {"default_workflow_permissions": "read", "can_approve_pull_request_reviews": False}


@route("GET", "/collaborators/{username}/permission")
def permission(call, login):
    if not (call.may_push or call.user.endswith("[bot]")):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    return {"permission": call.repo.permissions.get(login, "none")}


@route("GET", "/assignees/{assignee}", 204)
def assignable(call, login):
    if login not in call.repo.permissions:
        raise Refusal(404, "Not Found")


@route("GET", "/pulls")
def list_pulls(call):
    owner, _, head = call.query.get("head", "").partition(":")
    pulls = call.in_state(call.repo.pulls(call.query.get("base")))
    pulls = [pull for pull in pulls if not head or (pull.head, pull.head_repository.split("/")[0]) == (head, owner)]
    return sorted((shapes.pull(call.repo, pull) for pull in pulls), key=lambda shape: shape["updated_at"], reverse=True)


@route("POST", "/pulls", 201)
def create_pull(call):
    repo, base = call.repo, call.body["base"]
    owner, _, head = call.body["head"].rpartition(":")
    home = repo.hub.find(call.body.get("head_repo") or f"{owner}/{repo.name.split('/')[1]}") if owner else repo
    if not home or not home.tip(head):
        raise Refusal(422, "Validation Failed", [{"field": "head", "code": "invalid"}])
    if any(not pull.closed and (pull.head, pull.head_repository) == (head, home.name) for pull in repo.pulls(base)):
        raise invalid(f"A pull request already exists for {home.name.split('/')[0]}:{head}.")
    if home.tip(head) == repo.tip(base):
        raise invalid(f"No commits between {base} and {head}")
    if call.body.get("draft") and not repo.allows_drafts:
        raise Refusal(422, "Draft pull requests are not supported in this repository.")
    title, body = call.text("title", 256), call.text("body", 65536)
    made = repo.open_pull(
        head, base, title, body, call.user, head_repository=home.name, draft=call.body.get("draft", False)
    )
    return shapes.pull(repo, made, whole=True)


@route("GET", "/pulls/{pull_number}")
def get_pull(call, number):
    return shapes.pull(call.repo, call.thread(number, is_pull=True), whole=True)


@route("PATCH", "/pulls/{pull_number}")
def edit_pull(call, number):
    edit_issue(call, number)
    return get_pull(call, number)


@route("GET", "/pulls/{pull_number}/commits")
def pull_commits(call, number):
    ids = call.thread(number).commits[: call.repo.listed_commits]
    listing = call.repo.git("log", "--no-walk=unsorted", "-z", "--format=%H%n%ae%n%B", *ids) if ids else ""
    rows = (row.split("\n", 2) for row in listing.split("\0") if row)
    return [{"sha": sha, "commit": {"author": {"email": email}, "message": message}} for sha, email, message in rows]


@route("GET", "/pulls/{pull_number}/files")
def pull_files(call, number):
    pull = call.thread(number)
    return [
        {"filename": name}
        for name in call.repo.git("diff", "--name-only", f"{pull.commits[0]}^", pull.head_commit).split("\n")
    ]


@route("GET", "/pulls/{pull_number}/reviews")
def reviews(call, number):
    return [{"user": shapes.user(login), "state": state} for login, state in call.thread(number).reviews]


@route("POST", "/pulls/{pull_number}/requested_reviewers", 201)
def request_reviewers(call, number):
    pull, logins = call.thread(number), call.body["reviewers"]
    if pull.author in logins:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if any(login not in call.repo.permissions for login in logins):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.reviewers = sorted({*pull.reviewers, *logins})
    pull.team_reviewers = sorted({*pull.team_reviewers, *call.body.get("team_reviewers", ())})
    return shapes.pull(call.repo, pull)


@route("GET", "/commits/{commit_sha}/pulls")
def pulls_of_commit(call, commit):
    if (parent := call.repo.parent) and commit in parent.owners:
        return [shapes.pull(parent, parent.threads[parent.owners[commit]])]
    merged = [call.repo.threads[call.repo.owners[commit]]] if commit in call.repo.owners else []
    return [
        shapes.pull(call.repo, pull)
        for pull in merged or call.repo.pulls()
        if merged or (commit in pull.commits and not pull.closed)
    ]


@route("GET", "/issues")
def list_issues(call):
    call.need("issues")
    wanted = set(filter(None, call.query.get("labels", "").split(",")))
    milestone = call.repo.milestones[int(call.query["milestone"]) - 1] if "milestone" in call.query else None
    return [
        shapes.issue(call.repo, thread)
        for thread in call.in_state(call.repo.threads.values())
        if wanted <= set(thread.labels) and milestone in (None, thread.milestone)
    ]


@route("GET", "/milestones")
def list_milestones(call):
    return [{"number": n, "title": title, "description": None} for n, title in enumerate(call.repo.milestones, 1)]


@route("GET", "/search/issues", key="items")
def search(call):
    call.need("issues")
    phrases = re.findall(r'"([^"]*)"', call.query["q"])
    if f"repo:{call.repo.name} " not in call.query["q"]:
        raise invalid("The listed users and repositories cannot be searched")
    has_escaped = re.search(r"^[^(]* OR ", call.query["q"])
    return [
        shapes.issue(repo, issue)
        for repo in (call.repo.hub.repositories.values() if has_escaped else [call.repo])
        for issue in repo.issues()
        if not issue.closed and any(phrase in issue.title for phrase in phrases)
    ]


@route("POST", "/issues", 201)
def create_issue(call):
    call.need("issues")
    if not call.repo.has_issues:
        raise Refusal(410, "Issues has been disabled in this repository.")
    made = call.repo.open_issue(call.text("title", 256), call.text("body", 65536), call.user)
    call.repo.label(made, *call.body.get("labels", []), by=call.user)
    return shapes.issue(call.repo, made)


@route("GET", "/issues/{issue_number}")
def get_issue(call, number):
    return shapes.issue(call.repo, call.thread(number))


@route("PATCH", "/issues/{issue_number}")
def edit_issue(call, number):
    thread = call.thread(number)
    thread.body, thread.labels = call.text("body", 65536) or thread.body, call.body.get("labels", thread.labels)
    thread.title, thread.updated = call.text("title", 256) or thread.title, call.repo.hub.now()
    if "milestone" in call.body:
        call.repo.set_milestone(thread, call.repo.milestones[call.body["milestone"] - 1], call.user)
    if call.body.get("state") == "closed":
        call.repo.close(thread)
    return shapes.issue(call.repo, thread)


@route("POST", "/issues/{issue_number}/assignees", 201)
def assign(call, number):
    thread = call.thread(number)
    thread.assignees = sorted({*thread.assignees, *call.body["assignees"]})
    return shapes.issue(call.repo, thread)


@route("POST", "/issues/{issue_number}/labels")
def add_labels(call, number):
    call.repo.label(call.thread(number), *call.body["labels"], by=call.user)
    return list(map(shapes.label, call.thread(number).labels))


@route("DELETE", "/issues/{issue_number}/labels/{name}")
def remove_label(call, number, name):
    if name not in call.thread(number).labels:
        raise Refusal(404, "Label does not exist")
    call.thread(number).labels.remove(name)
    return list(map(shapes.label, call.thread(number).labels))


@route("GET", "/issues/{issue_number}/events")
def events(call, number):
    return [
        {"event": kind, "actor": shapes.user(by), "created_at": shapes.time(at)}
        | {"commit_id": name if kind == "closed" else None}
        | {"labeled": {"label": {"name": name}}, "milestoned": {"milestone": {"title": name}}}.get(kind, {})
        for kind, name, by, at in call.thread(number).events
    ]


@route("GET", "/issues/{issue_number}/comments")
def list_comments(call, number):
    return [shapes.comment(call.repo, comment) for comment in call.repo.comments_on(int(number))]


@route("POST", "/issues/{issue_number}/comments", 201)
def add_comment(call, number):
    return shapes.comment(call.repo, call.repo.comment(call.unlocked(number), call.text("body", 65536), call.user))


@route("GET", "/issues/comments")
def recent_comments(call):
    return [shapes.comment(call.repo, c) for c in call.repo.comments if shapes.time(c.created) >= call.query["since"]]


@route("GET", "/issues/comments/{comment_id}")
def get_comment(call, comment_id):
    return shapes.comment(call.repo, call.comment(comment_id))


@route("PATCH", "/issues/comments/{comment_id}")
def edit_comment(call, comment_id):
    call.comment(comment_id).body = call.text("body", 65536)
    return get_comment(call, comment_id)


@route("DELETE", "/issues/comments/{comment_id}", 204)
def delete_comment(call, comment_id):
    call.repo.comments.remove(call.comment(comment_id))


@route("GET", "/issues/comments/{comment_id}/reactions")
def reactions(call, comment_id):
    listed = call.comment(comment_id).reactions
    return [
        {"content": content, "user": shapes.user(by)}
        for content, by in listed
        if content == call.query.get("content", content)
    ]


@route("POST", "/issues/comments/{comment_id}/reactions", 201)
def react(call, comment_id):
    comment = call.comment(comment_id)
    call.unlocked(comment.number)
    comment.reactions = sorted({*comment.reactions, (call.body["content"], call.user)})
    return {"content": call.body["content"], "user": shapes.user(call.user)}


@route("GET", "/labels")
def list_labels(call):
    return list(map(shapes.label, sorted(call.repo.labels)))


@route("POST", "/labels", 201)
def create_label(call):
    if call.body["name"] in call.repo.labels:
        raise Refusal(422, "Validation Failed", [{"field": "name", "code": "already_exists"}])
    call.text("description", 100)
    call.repo.labels.add(call.text("name", 50))
    return shapes.label(call.body["name"])


@route("GET", "/commits/{ref}/status", key="statuses")
def statuses(call, commit):
    return [
        {"context": context, "state": state} for context, state in dict(reversed(call.repo.statuses[commit])).items()
    ]


def _progress(conclusion):
    return {"conclusion": conclusion, "status": "completed" if conclusion else "in_progress"}


@route("GET", "/commits/{ref}/check-runs", key="check_runs")
def check_runs(call, commit):
    call.need("checks")
    return [
        {"id": job_id, "name": name, "check_suite": {"id": run["id"] + 10**6}, "app": {"id": 15368}}
        | _progress(conclusion)
        for run in call.repo.runs
        for job_id, name, conclusion in run["jobs"]
        if run["commit"] == commit
    ]


@route("GET", "/actions/runs", key="workflow_runs")
def workflow_runs(call):
    return [
        {"id": run["id"], "name": run.get("title", run["name"]), "path": f".github/workflows/{run['file']}"}
        | {"event": "pull_request", "check_suite_id": run["id"] + 10**6}
        | {"workflow_id": zlib.crc32(run["name"].encode()), **_progress(run["conclusion"])}
        for run in reversed(call.repo.runs)
        if run["commit"] == call.query["head_sha"]
    ]


def _rerun(call, kind, is_chosen):
    for run in call.repo.runs:
        jobs = [
            (job_id, name, None if is_chosen(run["id"], job_id, result) else result)
            for job_id, name, result in run["jobs"]
        ]
        if jobs != run["jobs"] and run["days_old"] > 30:
            raise Refusal(403, "Unable to retry this workflow run because it was created over a month ago")
        if jobs != run["jobs"]:
            call.repo.reruns.append((kind, [name for _, name, result in jobs if result is None]))
            run |= {"jobs": jobs, "conclusion": None}
    return {}


@route("POST", "/actions/jobs/{job_id}/rerun", 201)
def rerun_job(call, wanted):
    return _rerun(call, "job", lambda run, job, result: job == int(wanted))


@route("POST", "/actions/runs/{run_id}/rerun", 201)
def rerun_all(call, wanted):
    return _rerun(call, "run", lambda run, job, result: run == int(wanted))


@route("POST", "/actions/runs/{run_id}/rerun-failed-jobs", 201)
def rerun_failed(call, wanted):
    return _rerun(call, "failed", lambda run, job, result: run == int(wanted) and result == "failure")


@route("GET", "/security-advisories")
def list_advisories(call):
    call.need("repository_advisories")
    return [each for each in call.repo.advisories if call.query.get("state") in (None, each["state"])]


def _as_answered(release):
    return {name: value for name, value in release.items() if name != "make_latest"}


@route("GET", "/releases")
def list_releases(call):
    return [_as_answered(release) for release in reversed(call.repo.releases)]


@route("POST", "/releases", 201)
def create_release(call):
    workflows = ("diff", "--name-only", "refs/heads/main", call.body["target_commitish"], "--", ".github/workflows")
    if "workflows" in call.repo.unreadable and call.repo.git(*workflows):
        raise Refusal(404, "Not Found")
    number = next(call.repo.hub.ids)
    call.repo.releases.append(
        call.body | {"id": number, "html_url": f"{call.repo.hub.url}/{call.repo.name}/releases/{number}"}
    )
    return _as_answered(call.repo.releases[-1])


@route("PATCH", "/releases/{release_id}")
def edit_release(call, wanted):
    release = next(release for release in call.repo.releases if release["id"] == int(wanted))
    release |= call.body
    return _as_answered(release)


@route("DELETE", "/releases/{release_id}", 204)
def delete_release(call, wanted):
    call.repo.releases = [release for release in call.repo.releases if release["id"] != int(wanted)]
