"""The operations under /api/v4/projects/ID."""

import re
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from tests.gitlab_standin import quick_actions, shapes
from tests.gitlab_standin.state import DEVELOPER, GUEST, MAINTAINER, REPORTER, Refusal

LONGEST_TEXT = 1_000_000
THREAD, REQUEST = "/{kind}/{iid}", "/merge_requests/{iid}"
NOTE = f"{THREAD}/notes/{{id}}"
_PARTS = {"kind": "(issues|merge_requests)", "iid": r"(\d+)", "id": r"(\d+)"}
ROUTES = []


class Route(NamedTuple):
    verb: str
    template: str
    pattern: re.Pattern
    function: object
    level: int
    for_jobs: bool


def route(verb, template, level=0, for_jobs=False):
    """`level` is the access that it needs, and `for_jobs` whether CI_JOB_TOKEN will do."""

    def add(function):
        pattern = re.sub(r"\{(\w+)\}", lambda part: _PARTS.get(part[1], "([^/]+)"), template)
        ROUTES.append(Route(verb, template, re.compile(pattern), function, level, for_jobs))
        return function

    return add


def forbidden():
    return Refusal(403, "403 Forbidden")


def one_of(candidates, what=None):
    for candidate in candidates:
        return candidate
    raise Refusal(404, f"404 {what} Not Found" if what else "404 Not found")


class Call(NamedTuple):
    repo: object
    user: str | None
    params: dict  # the query and the body are one to GitLab

    def threads(self, kind):
        if kind == "merge_requests":
            for pull in self.repo.pulls():
                self.repo.follow_head(pull)
            return self.repo.pulls()
        if not self.repo.has_issues:
            raise forbidden()
        return [issue for issue in self.repo.issues() if not issue.confidential or self.repo.may_edit(self.user, issue)]

    def thread(self, kind, iid):
        return one_of(thread for thread in self.threads(kind) if thread.number == int(iid))

    def pull(self, iid):
        return self.thread("merge_requests", iid)

    def notes(self, kind, iid):
        thread = self.thread(kind, iid)
        return [note for note in self.repo.notes if note.thread is thread and self.sees(note)]

    def sees(self, note):
        return not (note.internal or note.thread.confidential) or self.repo.level(self.user) >= REPORTER

    def note(self, kind, iid, note_id):
        return one_of(note for note in self.notes(kind, iid) if note.id == int(note_id))

    def need(self, *keys):
        if missing := [f"{key} is missing" for key in keys if self.params.get(key) is None]:
            raise Refusal(400, ", ".join(missing), key="error")
        return [self.params[key] for key in keys]

    def choice(self, key, *allowed):
        """The first is the default."""
        if self.params.get(key, allowed[0]) not in allowed:
            raise Refusal(400, f"{key} does not have a valid value", key="error")
        return self.params.get(key, allowed[0])

    def flag(self, key):
        return str(self.params.get(key)).lower() in ("true", "1")

    def listed(self, key):
        """Commas divide, even inside the items of an array."""
        value = self.params.get(key) or []
        items = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        return [item.strip() for item in items.split(",") if item.strip()]

    def people(self, key):
        """Unknown ids, and people who cannot see the project, are dropped without a word."""
        users = self.repo.hub.users()
        names = [users[int(number)] for number in self.listed(key) if int(number) in users]
        return [name for name in names if self.repo.visibility == "public" or self.repo.level(name)]

    def check_lengths(self, **limits):
        for key, limit in limits.items():
            if len(self.params.get(key) or "") > limit:
                raise Refusal(400, {key: [f"is too long (maximum is {limit} characters)"]})

    def in_order(self, things):
        """The newest first, unless asked otherwise."""
        key = self.choice("order_by", "created_at", "updated_at", "merged_at")
        name = {"created_at": "created", "updated_at": "updated", "merged_at": "closed"}[key]
        is_descending = self.choice("sort", "desc", "asc") == "desc"
        return sorted(things, key=lambda thing: getattr(thing, name) or thing.created, reverse=is_descending)

    def shape(self, thread):
        return shapes.request(self.repo, thread, self.user) if thread.base else shapes.issue(self.repo, thread)


@route("GET", "")
def project(call):
    return shapes.project(call.repo, call.user)


@route("GET", "/members/all")
def members(call):
    query, ids = call.params.get("query", "").lower(), call.listed("user_ids")
    found = [shapes.member(call.repo, name) for name in call.repo.levels if query in name.lower()]
    return [member for member in found if not ids or str(member["id"]) in ids]


@route("GET", "/members/all/{id}")
def member(call, user_id):
    return one_of(member for member in members(call) if member["id"] == int(user_id))


def _moment(text):
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _filtered(call, kind):
    state = call.choice("state", "all", "opened", "closed", *["merged", "locked"] * (kind == "merge_requests"))
    places = [{"title": "title", "description": "body"}[place] for place in call.listed("in")] or ["title", "body"]

    def mentions(thread, words):
        text = " ".join(getattr(thread, place) or "" for place in places).lower()
        return all(word in text for word in words.lower().split())

    filters = {
        "iids": lambda thread, _: str(thread.number) in call.listed("iids"),
        "labels": lambda thread, _: set(call.listed("labels")) <= set(thread.labels),
        "milestone": lambda thread, title: bool(thread.milestone) if title == "Any" else thread.milestone == title,
        "source_branch": lambda thread, name: thread.head == name,
        "target_branch": lambda thread, name: thread.base == name,
        "source_project_id": lambda thread, number: call.repo.hub.find(thread.head_repository).id == int(number),
        "author_username": lambda thread, name: thread.author == name,
        "updated_after": lambda thread, text: thread.updated >= _moment(text),
        "created_after": lambda thread, text: thread.created >= _moment(text),
        "search": mentions,
    }
    found = [thread for thread in call.threads(kind) if state in ("all", thread.state)]
    for key, holds in filters.items():
        found = [thread for thread in found if not call.params.get(key) or holds(thread, call.params[key])]
    return call.in_order(found)


@route("GET", "/merge_requests", for_jobs=True)
def requests(call):
    return [shapes.listed_request(call.repo, pull) for pull in _filtered(call, "merge_requests")]


@route("GET", "/issues")
def issues(call):
    return [shapes.issue(call.repo, issue) for issue in _filtered(call, "issues")]


@route("GET", THREAD, for_jobs=True)
def thread(call, kind, iid):
    return call.shape(call.thread(kind, iid))


@route("POST", "/merge_requests", DEVELOPER)
def open_request(call):
    """It is sent to the project that holds the source branch."""
    head, base, title = call.need("source_branch", "target_branch", "title")
    call.check_lengths(title=255, description=LONGEST_TEXT)
    source = call.repo
    target = one_of(filter(None, [source.hub.by_id(call.params.get("target_project_id") or source.id)]), "Project")
    for key, repo, branch in (("source_branch", source, head), ("target_branch", target, base)):
        if not repo.tip(branch):
            raise Refusal(400, {key: ["does not exist"]})
    for other in target.pulls(base):
        if (other.state, other.head_repository, other.head) == ("opened", source.name, head):
            raise Refusal(409, [f"Another open merge request already exists for this source branch: !{other.number}"])
    pull = target.open_pull(head, base, title, call.params.get("description"), call.user, head_repository=source.name)
    call = call._replace(repo=target)
    _set_details(call, pull)
    return call.shape(pull) | {"diff_refs": None, "merge_status": "checking", "detailed_merge_status": "preparing"}


@route("POST", "/issues")
def open_issue(call):
    call.threads("issues")
    call.check_lengths(title=255, description=LONGEST_TEXT)
    issue = call.repo.open_issue(*call.need("title"), call.params.get("description"), call.user)
    _set_details(call, issue)
    return call.shape(issue)


@route("PUT", THREAD)
def edit_thread(call, kind, iid):
    repo, thread = call.repo, call.thread(kind, iid)
    if not repo.may_edit(call.user, thread):
        raise forbidden()
    if not call.params:
        raise Refusal(400, "at least one parameter must be provided", key="error")
    call.check_lengths(title=255, description=LONGEST_TEXT)
    thread.title, thread.updated = call.params.get("title", thread.title).strip(), repo.hub.now()
    if "description" in call.params:
        repo.describe(thread, call.params["description"], call.user)
    match call.choice("state_event", None, "close", "reopen"), thread.state:
        case "close", "opened":
            repo.close(thread, by=call.user)
        case "reopen", "closed":
            repo.reopen(thread, by=call.user)
    _set_details(call, thread)
    return call.shape(thread)


def _set_details(call, thread):
    """What the caller may not set is ignored, not refused."""
    repo, params = call.repo, call.params
    thread.squash = call.flag("squash") if "squash" in params else thread.squash
    thread.removes_head |= call.flag("remove_source_branch")
    if repo.level(call.user) < (DEVELOPER if thread.base else REPORTER):
        return
    wanted = [name for name in call.listed("labels") + call.listed("add_labels") if len(name) <= 255]
    replaced = [name for name in thread.labels if "labels" in params and name not in wanted]
    repo.label(thread, *wanted, by=call.user)
    repo.unlabel(thread, *replaced, *call.listed("remove_labels"), by=call.user)
    for title, number in repo.milestones.items():
        if str(number) == str(params.get("milestone_id")):
            repo.set_milestone(thread, title, call.user)
    if params.keys() & {"assignee_id", "assignee_ids"}:
        thread.assignees = call.people("assignee_ids") or call.people("assignee_id")
    if "reviewer_ids" in params:
        thread.reviewers = {name: thread.reviewers.get(name, "unreviewed") for name in call.people("reviewer_ids")}


@route("GET", f"{REQUEST}/commits")
def request_commits(call, iid):
    """Newest first."""
    return [shapes.stored_commit(commit) for commit in shapes.commits(call.repo, call.pull(iid).commits[::-1])]


@route("GET", f"{REQUEST}/diffs")
def request_diffs(call, iid):
    pull, found = call.pull(iid), []
    words = iter(
        call.repo.git("diff", "-z", "-M", "--name-status", pull.base_commit, pull.head_commit).split("\0")[:-1]
    )
    for change in words:
        old = next(words)
        kinds = {"new_file": change == "A", "deleted_file": change == "D", "renamed_file": change[0] == "R"}
        found.append({"old_path": old, "new_path": next(words) if change[0] == "R" else old} | kinds)
    return found


@route("GET", f"{REQUEST}/approvals")
def approvals(call, iid):
    approvers = call.pull(iid).approvers
    return {"approved": bool(approvers), "approved_by": [{"user": shapes.user(call.repo.hub, n)} for n in approvers]}


@route("GET", f"{REQUEST}/reviewers")
def reviewers(call, iid):
    pull = call.pull(iid)
    return [
        {"user": shapes.user(call.repo.hub, name), "state": state, "created_at": shapes.time(pull.created)}
        for name, state in pull.reviewers.items()
    ]


@route("PUT", f"{REQUEST}/merge")
def merge(call, iid):
    repo, pull = call.repo, call.pull(iid)
    waits = call.flag("merge_when_pipeline_succeeds") or call.flag("auto_merge")
    if not repo.may_merge(call.user, pull.base):
        raise Refusal(401, "401 Unauthorized")
    if repo.merge_status(pull) not in ("mergeable", *["ci_still_running"] * waits):
        raise Refusal(405, "405 Method Not Allowed")
    if call.params.get("sha", pull.head_commit) != pull.head_commit:
        raise Refusal(409, f"SHA does not match HEAD of source branch: {pull.head_commit}")
    pull.squash = call.flag("squash") if "squash" in call.params else pull.squash
    pull.removes_head |= call.flag("should_remove_source_branch")
    repo.accept(pull, call.user, waits)
    return call.shape(pull)


@route("POST", f"{REQUEST}/cancel_merge_when_pipeline_succeeds")
def cancel_auto_merge(call, iid):
    pull = call.pull(iid)
    if call.user != pull.author and not call.repo.may_merge(call.user, pull.base):
        raise Refusal(401, "401 Unauthorized")
    was_set = call.repo.cancel_auto_merge(pull, call.user)
    failure = {"status": "error", "message": "Can't cancel the automatic merge", "http_status": 406}
    return {"status": "success"} if was_set else failure


@route("GET", f"{THREAD}/resource_{{what}}_events")
def resource_events(call, kind, iid, what):
    thread = call.thread(kind, iid)
    return [shapes.resource_event(call.repo, thread, event) for event in thread.events if event[1] == what]


@route("GET", f"{THREAD}/notes", for_jobs=True)
def notes(call, kind, iid):
    return [shapes.note(call.repo, note) for note in call.in_order(call.notes(kind, iid))]


@route("GET", NOTE, for_jobs=True)
def note(call, *place):
    return shapes.note(call.repo, call.note(*place))


def _note_text(call):
    (body,) = call.need("body")
    if not body.strip() or len(body) > LONGEST_TEXT:
        fault = f"is too long (maximum is {LONGEST_TEXT} characters)" if body.strip() else "can't be blank"
        raise Refusal(400, f'400 Bad request - Note {{:note=>["{fault}"]}}')
    return body


@route("POST", f"{THREAD}/notes")
def add_note(call, kind, iid):
    thread = call.thread(kind, iid)
    if thread.locked and call.repo.level(call.user) < GUEST:
        raise forbidden()
    note = call.repo.comment(thread, _note_text(call), call.user, internal=call.flag("internal"))
    return shapes.note(call.repo, note) if note else (202, {"commands_changes": {}, "summary": []})


def _own_note(call, place):
    note = call.note(*place)
    if note.system or (note.author != call.user and call.repo.level(call.user) < MAINTAINER):
        raise forbidden()
    return note


@route("PUT", NOTE)
def edit_note(call, *place):
    note = _own_note(call, place)
    note.body, commands = quick_actions.extract(_note_text(call))
    note.updated = note.thread.updated = call.repo.hub.now()
    for command in commands:
        quick_actions.run(call.repo, note.thread, call.user, *command)
    if not note.body:
        call.repo.notes.remove(note)
    return shapes.note(call.repo, note)


@route("DELETE", NOTE)
def delete_note(call, *place):
    call.repo.notes.remove(_own_note(call, place))


@route("GET", f"{NOTE}/award_emoji")
def awards(call, *place):
    note = call.note(*place)
    return [shapes.award(call.repo, note, reaction) for reaction in note.reactions]


@route("POST", f"{NOTE}/award_emoji")
def add_award(call, *place):
    note, (name,) = call.note(*place), call.need("name")
    name = {"+1": "thumbsup", "-1": "thumbsdown"}.get(name, name)
    if any(reaction[1:] == (name, call.user) for reaction in note.reactions):
        raise Refusal(404, "404 Award Emoji Name has already been taken Not Found")
    note.reactions.append((next(call.repo.hub.ids), name, call.user))
    note.updated = call.repo.hub.now()
    return shapes.award(call.repo, note, note.reactions[-1])


@route("GET", "/events")
def events(call):
    """Only those of notes. `after` is a day, and is itself left out."""
    after = date.fromisoformat(call.params.get("after", "2000-01-01")[:10])
    found = [note for note in call.repo.comments if note.created.date() > after and call.sees(note)]
    is_wanted = (
        call.params.get("target_type", "note") == "note" and call.params.get("action", "commented") == "commented"
    )
    return [shapes.note_event(call.repo, note) for note in call.in_order(found) if is_wanted]


@route("GET", "/labels")
def labels(call):
    search = call.params.get("search", "").lower()
    return [shapes.label(call.repo, name) for name in sorted(call.repo.labels) if search in name.lower()]


@route("GET", "/labels/{name}")
def label(call, name):
    return one_of((label for label in labels(call) if name in (label["name"], str(label["id"]))), "Label")


@route("POST", "/labels", REPORTER)
def create_label(call):
    name, _ = call.need("name", "color")
    if name in call.repo.labels:
        raise Refusal(409, "Label already exists")
    if "," in name or len(name) > 255:
        raise Refusal(400, {"title": ["is invalid" if "," in name else "is too long (maximum is 255 characters)"]})
    call.repo.labels[name], call.repo.label_descriptions[name] = next(call.repo.hub.ids), call.params.get("description")
    return shapes.label(call.repo, name)


@route("DELETE", "/labels/{name}", REPORTER)
def delete_label(call, name):
    name = label(call, name)["name"]
    del call.repo.labels[name]
    for thread in call.repo.pulls() + call.repo.issues():
        thread.labels = [other for other in thread.labels if other != name]


@route("GET", "/milestones")
def milestones(call):
    titles = [title for title in call.repo.milestones if call.params.get("title", title) == title]
    return [shapes.milestone(call.repo, title) for title in titles if call.params.get("state") != "closed"]


@route("GET", "/milestones/{id}/{kind}")
def in_milestone(call, milestone_id, kind):
    title = one_of(title for title, number in call.repo.milestones.items() if number == int(milestone_id))
    return (issues if kind == "issues" else requests)(call._replace(params={"milestone": title}))


def _commit_id(call, revision):
    return one_of(filter(None, [call.repo.resolve(revision)]), "Commit")


@route("GET", "/repository/commits/{sha}", for_jobs=True)
def commit(call, revision):
    (found,) = shapes.commits(call.repo, [_commit_id(call, revision)])
    runs = [shapes.pipeline(call.repo, run) for run in call.repo.pipelines if run.commit == found["id"]]
    return found | {"last_pipeline": runs[-1] if runs else None, "status": runs[-1]["status"] if runs else None}


@route("GET", "/repository/commits/{sha}/merge_requests", for_jobs=True)
def requests_of_commit(call, revision):
    """In any state and into any branch. Of rewritten commits, only the last is known."""
    sha = _commit_id(call, revision)
    pulls = [pull for pull in call.threads("merge_requests") if call.params.get("state", pull.state) == pull.state]
    found = [pull for pull in pulls if sha in (*pull.commits, pull.squash_commit, pull.landed)]
    return [shapes.listed_request(call.repo, pull) for pull in found]


@route("GET", "/repository/commits/{sha}/statuses")
def statuses(call, revision):
    """Of every pipeline on the commit, whatever its branch or cause."""
    sha = _commit_id(call, revision)
    runs = [run for run in call.repo.pipelines if run.commit == sha and call.params.get("ref", run.ref) == run.ref]
    return [
        shapes.status(call.repo, run, job) for run in runs for job in (run.jobs if call.flag("all") else run.latest)
    ]


@route("GET", "/repository/branches/{name}")
def branch(call, name):
    repo = call.repo
    (tip,) = shapes.commits(repo, [one_of(filter(None, [repo.tip(name)]), "Branch")])
    is_protected = any(fnmatchcase(name, pattern) for pattern in repo.protected)
    rights = {"protected": is_protected, "can_push": repo.may_merge(call.user, name)}
    return {"name": name, "commit": tip, "default": name == "main"} | rights


@route("GET", "/repository/commits")
def history(call):
    tip = call.repo.resolve(call.params.get("ref_name", "main"))
    options = [f"--{key}={_moment(call.params[key]).isoformat()}" for key in call.params.keys() & {"since", "until"}]
    options += ["--first-parent"] * call.flag("first_parent")
    return shapes.commits(call.repo, call.repo.git("rev-list", *options, tip).split() if tip else [])


@route("GET", "/repository/commits/{sha}/refs")
def refs_with_commit(call, revision):
    wanted, kinds = call.choice("type", "all", "branch", "tag"), {"heads": "branch", "tags": "tag"}
    options = ("--format=%(refname)", "--contains", _commit_id(call, revision), "refs/heads", "refs/tags")
    refs = [ref.split("/", 2) for ref in call.repo.git("for-each-ref", *options).split()]
    return [{"type": kinds[folder], "name": name} for _, folder, name in refs if wanted in ("all", kinds[folder])]


@route("GET", "/repository/merge_base")
def merge_base(call):
    refs = call.listed("refs")
    if len(refs) < 2:
        raise Refusal(400, "Provide at least 2 refs")
    if unknown := [ref for ref in refs if not call.repo.resolve(ref)]:
        raise Refusal(400, f"Could not find ref{'s' * (len(unknown) > 1)}: {', '.join(unknown)}")
    base = one_of(filter(None, [call.repo.git("merge-base", *refs, check=False)]), "Merge Base")
    return shapes.commits(call.repo, [base])[0]


@route("GET", "/repository/tags/{name}", for_jobs=True)
def tag(call, name):
    (tagged,) = shapes.commits(call.repo, [one_of(filter(None, [call.repo.resolve(f"refs/tags/{name}")]), "Tag")])
    target = call.repo.git("rev-parse", f"refs/tags/{name}")
    return {"name": name, "commit": tagged, "target": target, "protected": False}


@route("GET", "/pipeline_schedules")
def pipeline_schedules(call):
    return [{"id": number} | schedule for number, schedule in enumerate(call.repo.schedules, 1)]


@route("GET", "/pipelines")
def pipelines(call):
    found = [shapes.pipeline(call.repo, run) for run in reversed(call.repo.pipelines)]
    keys = call.params.keys() & {"sha", "ref", "status", "source"}
    return [run for run in found if all(run[key] == call.params[key] for key in keys)]


@route("GET", f"{REQUEST}/pipelines")
def request_pipelines(call, iid):
    pull = call.pull(iid)
    return [shapes.pipeline(call.repo, run) for run in reversed(call.repo.pipelines) if run.for_head in pull.commits]


def _pipeline(call, number):
    return one_of(run for run in call.repo.pipelines if run.id == int(number))


@route("GET", "/pipelines/{id}")
def pipeline(call, number):
    return shapes.pipeline(call.repo, _pipeline(call, number))


@route("GET", "/pipelines/{id}/jobs")
def jobs(call, number):
    run = _pipeline(call, number)
    listed = run.jobs if call.flag("include_retried") else run.latest
    return [shapes.job(call.repo, run, job) for job in reversed(listed) if not (job.is_external or job.is_bridge)]


@route("GET", "/pipelines/{id}/bridges")
def bridges(call, number):
    def child(job):
        return job.child and shapes.pipeline(call.repo, run) | {"id": job.id, "status": job.child}

    run = _pipeline(call, number)
    return [
        shapes.job(call.repo, run, job) | {"downstream_pipeline": child(job)} for job in run.latest if job.is_bridge
    ]


@route("POST", "/pipelines/{id}/retry", DEVELOPER)
def retry_pipeline(call, number):
    run = _pipeline(call, number)
    if not call.repo.may_merge(call.user, run.ref):
        raise forbidden()
    for job in run.latest:
        if job.status in ("failed", "canceled") and not job.is_external:
            call.repo.retry(run, job)
    return shapes.pipeline(call.repo, run)


@route("POST", "/jobs/{id}/retry", DEVELOPER)
def retry_job(call, number):
    own = ((run, job) for run in call.repo.pipelines for job in run.jobs if not (job.is_external or job.is_bridge))
    run, job = one_of((run, job) for run, job in own if job.id == int(number))
    if not call.repo.may_merge(call.user, run.ref):
        raise forbidden()
    if job.retried or job.status not in ("failed", "canceled", "success"):
        raise Refusal(403, "403 Forbidden - Job is not retryable")
    return shapes.job(call.repo, run, call.repo.retry(run, job))


def _release(call, tag):
    return one_of(release for release in call.repo.releases if release["tag_name"] == tag)


@route("GET", "/releases", for_jobs=True)
def releases(call):
    return [shapes.release(call.repo, release) for release in reversed(call.repo.releases)]


@route("GET", "/releases/{tag}", for_jobs=True)
def release(call, tag):
    return shapes.release(call.repo, _release(call, tag))


@route("POST", "/releases", DEVELOPER, for_jobs=True)
def create_release(call):
    """There are no drafts: a `draft` parameter is ignored like any unknown one."""
    (tag,) = call.need("tag_name")
    if any(release["tag_name"] == tag for release in call.repo.releases):
        raise Refusal(409, "Release already exists")
    fields = {key: call.params.get(key) for key in ("ref", "name", "description")}
    return shapes.release(call.repo, call.repo.release(tag, by=call.user, **fields))


@route("PUT", "/releases/{tag}", DEVELOPER, for_jobs=True)
def edit_release(call, tag):
    _release(call, tag).update({key: call.params[key] for key in call.params.keys() & {"name", "description"}})
    return release(call, tag)


@route("DELETE", "/releases/{tag}", DEVELOPER, for_jobs=True)
def delete_release(call, tag):
    """The tag stays."""
    answer = release(call, tag)
    call.repo.releases.remove(_release(call, tag))
    return 200, answer
