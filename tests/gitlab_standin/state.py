"""What the stand-in knows, and what people do there."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase

from tests.gitlab_standin import quick_actions
from tests.standin.hosting import BareRepository, Host

GUEST, REPORTER, DEVELOPER, MAINTAINER, OWNER = 10, 20, 30, 40, 50
BOT = "project_1000_bot_5f2c"  # the account of a project access token
JOB_TOKEN = "job-token"
PENDING = ("running", "pending", "created", "preparing", "waiting_for_resource", "scheduled")
# "rebase" is a fast-forward after GitLab's own rebase, as in a merge train: `sha` is then not on the branch.
METHODS = ("merge", "squash", "semi-linear", "fast-forward", "fast-forward-squash", "rebase")
_DRAFT = re.compile(r"(?:\s*(?:draft:|\[draft\]|\(draft\)))+\s*", re.IGNORECASE)


class Refusal(Exception):
    def __init__(self, status, message, key="message"):
        self.status, self.body = status, {key: message}


@dataclass(eq=False)
class Thread:
    """An issue, or a merge request when it has a base. `number` is its iid."""

    id: int
    number: int
    title: str
    body: str | None
    author: str
    created: datetime
    updated: datetime
    closed: datetime | None = None
    closed_by: str | None = None
    locked: bool = False
    confidential: bool = False
    labels: list = field(default_factory=list)
    milestone: str | None = None
    assignees: list = field(default_factory=list)
    events: list = field(default_factory=list)  # (id, "label", "milestone" or "state", action, name, user, time)
    base: str | None = None
    head: str | None = None
    head_repository: str | None = None
    head_commit: str | None = None
    base_commit: str | None = None
    commits: list = field(default_factory=list)  # oldest first
    merge_commit: str | None = None
    squash_commit: str | None = None
    landed: str | None = None  # the base's tip after the merge, which no field of the API need name
    merged_by: str | None = None
    squash: bool = False
    removes_head: bool = False
    approvers: list = field(default_factory=list)
    reviewers: dict = field(default_factory=dict)  # user: state
    auto_merge: str | None = None  # who asked for it

    @property
    def state(self):
        return "merged" if self.landed else "closed" if self.closed else "opened"

    @property
    def draft(self):
        return bool(self.base and _DRAFT.match(self.title))

    def set_draft(self, draft):
        bare = _DRAFT.sub("", self.title, count=1) if self.draft else self.title
        self.title = f"Draft: {bare}" if draft else bare


@dataclass(eq=False)
class Note:
    id: int
    thread: Thread = field(repr=False)
    body: str
    author: str
    created: datetime
    updated: datetime
    system: bool = False
    internal: bool = False
    reactions: list = field(default_factory=list)  # (id, name, user)


@dataclass(eq=False)
class Job:
    id: int
    name: str
    status: str
    allow_failure: bool = False
    retried: bool = False
    is_external: bool = False
    is_bridge: bool = False  # it starts another pipeline
    child: str | None = None  # the status of that one


@dataclass(eq=False)
class Pipeline:
    id: int
    commit: str
    ref: str
    source: str
    created: datetime
    jobs: list = field(default_factory=list)
    for_head: str | None = None  # the merge request's `sha`, which a merged result's own commit is not

    @property
    def latest(self):
        return [job for job in self.jobs if not job.retried]

    @property
    def status(self):
        states = {job.status for job in self.latest if job.status in PENDING or not job.allow_failure}
        order = (*PENDING, "manual", "failed", "canceled", "success", "skipped")
        return next((state for state in order if state in states), "success")


class Lab(Host):
    """GitLab's accounts."""

    def __init__(self, root):
        super().__init__(root)
        self.tokens = {
            "maintainer-token": "maintainer",
            "bot-token": BOT,
            "reader-token": "reader",
            JOB_TOKEN: "maintainer",
        }
        self.scopes = defaultdict(lambda: ["api"])  # by token
        self.external_url = None  # where links point, when that is not where the server is reached
        self.user_ids = defaultdict(lambda: 70 + len(self.user_ids))

    def create(self, name):
        self.repositories[name] = Project(self, name)
        return self.repositories[name]

    def by_id(self, number):
        return next((repo for repo in self.repositories.values() if repo.id == int(number)), None)

    def users(self):
        members = (name for repo in self.repositories.values() for name in repo.levels)
        return {self.user_ids[name]: name for name in (*self.tokens.values(), *members, *self.user_ids)}


class Project(BareRepository):
    identity = BareRepository.identity | {"GIT_AUTHOR_NAME": "Main Tainer", "GIT_COMMITTER_NAME": "Main Tainer"}

    def __init__(self, hub, name):
        super().__init__(hub, name)
        self.id = next(hub.ids)
        self.levels = {"maintainer": MAINTAINER, "triager": REPORTER}
        self.levels |= dict.fromkeys(("reviewer", "colleague", BOT), DEVELOPER)
        self.protected = {"main": MAINTAINER}  # a name or wildcard: the level that may push and merge
        self.merge_requests, self.issue_threads = {}, {}
        self.notes, self.pipelines, self.releases, self.reruns = [], [], [], []
        self.labels, self.milestones = {}, {}  # name: id
        self.label_descriptions = {}
        self.quick_actions = []  # (user, name, argument) of each that ran
        self.merge_method = "merge"  # for merges through the API: or "rebase_merge", or "ff"
        self.needs_green_pipeline = False
        self.has_issues, self.visibility = True, "public"
        self.schedules = [{"description": "Hourly", "ref": "refs/heads/main", "cron": "0 * * * *", "active": True}]
        self.page_size = 100
        self.parent = None  # of a fork

    def level(self, user):
        return self.levels.get(user, 0)

    def may_edit(self, user, thread):
        return user == thread.author or self.level(user) >= (DEVELOPER if thread.base else REPORTER)

    def may_merge(self, user, branch):
        needed = [level for pattern, level in self.protected.items() if fnmatchcase(branch, pattern)]
        return self.level(user) >= min(needed, default=DEVELOPER)

    def pulls(self, base=None):
        return [pull for pull in self.merge_requests.values() if base in (None, pull.base)]

    def issues(self):
        return list(self.issue_threads.values())

    @property
    def comments(self):
        return [note for note in self.notes if not note.system]

    def comments_on(self, thread):
        return [note for note in self.comments if note.thread is thread]

    def open_issue(self, title, body="", author="maintainer", number=None, **fields):
        issue = self._open(self.issue_threads, title, author, number, **fields)
        self.describe(issue, body, author)
        return issue

    def open_pull(self, head, base, title, body="", author="contributor", number=None, draft=False, **fields):
        fields = {"head_repository": self.name, "head": head, "base": base} | fields
        pull = self._open(self.merge_requests, f"Draft: {title}" if draft else title, author, number, **fields)
        self.follow_head(pull)
        self.describe(pull, body, author)
        return pull

    def _open(self, threads, title, author, number, **fields):
        number, now = number or max(threads, default=0) + 1, self.hub.now()
        threads[number] = Thread(next(self.hub.ids), number, title.strip(), None, author, now, now, **fields)
        return threads[number]

    def describe(self, thread, body, by="maintainer"):
        before = thread.body
        thread.body, commands = (None, []) if body is None else quick_actions.extract(body)
        if before is not None and before != thread.body:
            # An edit that ticks a box is told as only that, whatever else it changes.
            rows = zip(before.split("\n"), (thread.body or "").split("\n"), strict=False)
            is_tick = any(old != new and old.replace("[x]", "[ ]") == new.replace("[x]", "[ ]") for old, new in rows)
            remark = "marked the checklist item **it** as completed" if is_tick else "changed the description"
            self._note(thread, remark, by, system=True)
        for command in commands:
            quick_actions.run(self, thread, by, *command)

    def comment(self, thread, body, author="maintainer", **fields):
        """None when it held nothing but commands."""
        text, commands = quick_actions.extract(body)
        note = self._note(thread, text, author, **fields) if text else None
        for command in commands:
            quick_actions.run(self, thread, author, *command)
        return note

    def _note(self, thread, text, author, **fields):
        now = thread.updated = self.hub.now()
        self.notes.append(Note(next(self.hub.ids), thread, text, author, now, now, **fields))
        return self.notes[-1]

    def _event(self, thread, kind, action, name, by):
        thread.updated = self.hub.now()
        thread.events.append((next(self.hub.ids), kind, action, name, by, thread.updated))

    def label(self, thread, *names, by="maintainer"):
        for name in names:
            self.labels.setdefault(name, next(self.hub.ids))
            if name not in thread.labels:
                thread.labels.append(name)
                self._event(thread, "label", "add", name, by)

    def unlabel(self, thread, *names, by="maintainer"):
        for name in names:
            if name in thread.labels:
                thread.labels.remove(name)
                self._event(thread, "label", "remove", name, by)

    def set_milestone(self, thread, title, by="maintainer"):
        self.milestones.setdefault(title, next(self.hub.ids))
        thread.milestone = title
        self._event(thread, "milestone", "add", title, by)

    def close(self, thread, commit=None, by="maintainer"):
        """`commit` is the one whose message closes it."""
        self._event(thread, "state", "closed", commit, by)
        thread.closed, thread.closed_by, thread.auto_merge = thread.updated, by, None

    def reopen(self, thread, by="maintainer"):
        self._event(thread, "state", "reopened", None, by)
        thread.closed = thread.closed_by = None

    def delete(self, issue):
        self.issue_threads = {number: other for number, other in self.issue_threads.items() if other is not issue}
        self.notes = [note for note in self.notes if note.thread is not issue]

    def approve(self, pull, by="reviewer"):
        pull.approvers += [] if by in pull.approvers else [by]
        if by in pull.reviewers:
            pull.reviewers[by] = "approved"
        self._note(pull, "approved this merge request", by, system=True)

    def request_changes(self, pull, by="reviewer"):
        pull.approvers = [user for user in pull.approvers if user != by]
        pull.reviewers[by] = "requested_changes"
        self._note(pull, "requested changes", by, system=True)

    def review(self, pull, state, by="reviewer"):
        """In the words of GitHub's stand-in, for tests that run on both."""
        {"APPROVED": self.approve, "CHANGES_REQUESTED": self.request_changes}[state](pull, by)

    def follow_head(self, pull, by=None):
        home = self.hub.find(pull.head_repository)
        tip = home.tip(pull.head) if home and pull.state == "opened" else None
        if not tip or tip == pull.head_commit:
            return
        if home is not self:
            self.git("fetch", "-q", home.path, tip)
        self.git("update-ref", f"refs/merge-requests/{pull.number}/head", tip)
        rows = self.git("log", "--reverse", "--topo-order", "--format=%H %s", tip, f"^refs/heads/{pull.base}")
        subjects = {row[:40]: row[41:] for row in rows.split("\n") if row}
        if pull.head_commit:
            added = [subject for commit, subject in subjects.items() if commit not in pull.commits]
            self._note(pull, f"added {len(added)} commit{'s' * (len(added) != 1)}", by or pull.author, system=True)
            pull.auto_merge = None
            if any(subject.startswith("fixup!") or _DRAFT.match(subject) for subject in added):
                pull.set_draft(True)
        pull.head_commit, pull.commits = tip, list(subjects)
        pull.base_commit = self.git("merge-base", tip, f"refs/heads/{pull.base}", check=False)

    def forget_head(self, pull):
        """As happens 14 days after the merge."""
        self.git("update-ref", "-d", f"refs/merge-requests/{pull.number}/head")
        self.git("update-ref", "-d", f"refs/heads/{pull.head}")

    def merge_status(self, pull):
        if pull.state != "opened":
            return "not_open"
        if pull.draft:
            return "draft_status"
        if not self.is_mergeable(pull):
            return "conflict"
        pipeline = self.head_pipeline(pull)
        if self.needs_green_pipeline and not (pipeline and pipeline.status == "success"):
            return "ci_still_running" if pipeline and pipeline.status in PENDING else "ci_must_pass"
        return "mergeable"

    def accept(self, pull, by, waits=False):
        """The merge button. Even auto-merge waits only for a pipeline that is already under way."""
        pipeline = self.head_pipeline(pull)
        if waits and pipeline and pipeline.status in PENDING:
            pull.auto_merge = by
            return
        plain, squashed = {
            "merge": ("merge", "squash"),
            "rebase_merge": ("semi-linear", "squash"),
            "ff": ("fast-forward", "fast-forward-squash"),
        }[self.merge_method]
        self.merge(pull, squashed if pull.squash else plain, by=by)

    def cancel_auto_merge(self, pull, by="maintainer"):
        was_set, pull.auto_merge = pull.auto_merge, None
        if was_set:
            self._note(pull, "canceled the automatic merge", by, system=True)
        return was_set

    def merge(self, pull, method="squash", message=None, by="maintainer"):
        """`message` is that of the last commit that the merge makes. Gives the base's new tip."""
        assert method in METHODS, method
        self.follow_head(pull)
        before, tip = self.tip(pull.base), pull.head_commit
        if method == "rebase" or (method in ("semi-linear", "fast-forward") and pull.base_commit != before):
            tip = self.replay(tip, before)
            if method == "fast-forward":  # its author had to rebase it first
                self._push_head(pull, tip)
        elif method == "squash":
            tip = self._commit_as(pull.commits[0], f"{tip}^{{tree}}", [pull.base_commit], pull.title)
        elif method == "fast-forward-squash":
            tree = self.git("merge-tree", "--write-tree", before, tip)
            tip = self._commit_as(pull.commits[0], tree, [before], message or pull.title)
        pull.squash = method.endswith("squash")
        pull.squash_commit = tip if pull.squash else None
        if method in ("merge", "squash", "semi-linear"):
            tree = self.git("merge-tree", "--write-tree", before, tip)
            text = message or self._merge_message(pull)
            tip = pull.merge_commit = self.git("commit-tree", "-p", before, "-p", tip, tree, stdin=text)
        self.git("update-ref", f"refs/heads/{pull.base}", tip, before)
        self._event(pull, "state", "merged", None, by)
        pull.landed, pull.merged_by, pull.closed, pull.auto_merge = tip, by, pull.updated, None
        if pull.removes_head:
            self.hub.find(pull.head_repository).git("update-ref", "-d", f"refs/heads/{pull.head}")
        return tip

    def _push_head(self, pull, tip):
        self.git("push", "-qf", self.hub.find(pull.head_repository).path, f"{tip}:refs/heads/{pull.head}")
        self.follow_head(pull)

    def _merge_message(self, pull):
        closed = re.findall(r"(?i)\b(?:clos|fix|resolv)(?:e|es|ed|ing)?:? (#\d+)", pull.body or "")
        paragraphs = [
            f"Merge branch '{pull.head}' into '{pull.base}'",
            pull.title,
            closed and f"Closes {' and '.join(closed)}",
            f"See merge request {self.name}!{pull.number}",
        ]
        return "\n\n".join(filter(None, paragraphs))

    def cherry_pick(self, pull, branch):
        """The cherry-pick button, on a request that has a merge commit. Gives the new merge request."""
        original, tip = pull.merge_commit, self.tip(branch)
        graft = self.git("commit-tree", "-m", "graft", "-p", f"{original}^", f"{tip}^{{tree}}")
        tree = self.git("merge-tree", "--write-tree", graft, original)
        listed = self.git("log", "--reverse", "--abbrev=8", "--format=%h %s", f"{original}^..{original}^2")
        message = self.git("log", "-1", "--format=%B", original)
        commit = self._commit_as(
            original, tree, [tip], f"{message}\n\n(cherry picked from commit {original})\n\n{listed}"
        )
        self.git("update-ref", f"refs/heads/cherry-pick-{original[:8]}", commit)
        return self.open_pull(f"cherry-pick-{original[:8]}", branch, message.partition("\n")[0], author="maintainer")

    def head_pipeline(self, pull):
        own = (pull.head, f"refs/merge-requests/{pull.number}/merge", f"refs/merge-requests/{pull.number}/head")
        return next((p for p in reversed(self.pipelines) if p.for_head == pull.head_commit and p.ref in own), None)

    def run_pipeline(self, target, jobs, may_fail=(), ref=None, source="push", merged_result=False):
        """On a commit or a merge request. `jobs` maps names to GitLab's statuses, such as running, failed or manual."""
        commit = head = target
        if isinstance(target, Thread):
            self.follow_head(target)
            commit, head, ref = target.head_commit, target.head_commit, ref or target.head
        if merged_result:
            base = self.tip(target.base)
            tree = self.git("merge-tree", "--write-tree", base, head)
            commit = self.git("commit-tree", "-p", base, "-p", head, "-m", "Merged result", tree)
            ref, source = f"refs/merge-requests/{target.number}/merge", "merge_request_event"
        ref = ref or next((branch for branch in self.branches() if self.tip(branch) == commit), "main")
        listed = [Job(next(self.hub.ids), name, status, name in may_fail) for name, status in jobs.items()]
        self.pipelines.append(Pipeline(next(self.hub.ids), commit, ref, source, self.hub.now(), listed, head))
        self._merge_what_waited()
        return self.pipelines[-1]

    def finish_pipeline(self, pipeline, status="success"):
        for job in pipeline.latest:
            job.status = status if job.status in PENDING else job.status
        self._merge_what_waited()

    def report_status(self, commit, context, state):
        """An outside service's verdict. It joins the commit's pipeline, or makes one."""
        found = [pipeline for pipeline in self.pipelines if pipeline.commit == commit]
        pipeline = found[-1] if found else self.run_pipeline(commit, {context: "pending"}, source="external")
        pipeline.jobs = [job for job in pipeline.jobs if job.name != context]
        status = {"failure": "failed", "error": "failed"}.get(state, state)
        pipeline.jobs.append(Job(next(self.hub.ids), context, status, is_external=True))
        self._merge_what_waited()

    def retry(self, pipeline, job):
        job.retried = True
        self.reruns.append(job.id)
        pipeline.jobs.append(Job(next(self.hub.ids), job.name, "pending", job.allow_failure))
        return pipeline.jobs[-1]

    def _merge_what_waited(self):
        for pull in self.pulls():
            pipeline = pull.auto_merge and self.head_pipeline(pull)
            if pipeline and pipeline.status == "success" and self.merge_status(pull) == "mergeable":
                self.accept(pull, pull.auto_merge)

    def resolve(self, revision):
        return self.git("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}", check=False)

    def release(self, tag, ref=None, name=None, description=None, by="maintainer"):
        """It is public at once, and makes its tag."""
        if not self.resolve(f"refs/tags/{tag}"):
            if not ref:
                raise Refusal(422, "Ref is not specified")
            if not self.resolve(ref):
                raise Refusal(422, f"Target {ref} is invalid")
            self.git("tag", tag, ref)
        fields = {"tag_name": tag, "name": name or tag, "description": description}
        self.releases.append(fields | {"author": by, "created": self.hub.now()})
        return self.releases[-1]
