"""What the stand-in knows, and what people do there."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.standin.hosting import BareRepository, Host

BOT = "github-actions[bot]"


class Refusal(Exception):
    def __init__(self, status, message, errors=None, location=None):
        self.status, self.location = status, location
        self.body = {"message": message, "documentation_url": "", **({"errors": errors} if errors else {})}


def invalid(message):
    return Refusal(422, "Validation Failed", [{"code": "custom", "message": message}])


@dataclass
class Thread:
    """An issue, or a pull request when it has a base."""

    number: int
    title: str
    body: str | None
    author: str
    created: datetime
    updated: datetime
    closed: datetime | None = None
    locked: bool = False
    labels: list = field(default_factory=list)
    milestone: str | None = None
    assignees: list = field(default_factory=list)
    events: list = field(default_factory=list)
    base: str | None = None
    head: str | None = None
    head_repository: str | None = None
    head_commit: str | None = None
    commits: list = field(default_factory=list)
    draft: bool = False
    merge_commit: str | None = None
    merged_by: str | None = None
    reviews: list = field(default_factory=list)
    reviewers: list = field(default_factory=list)
    team_reviewers: list = field(default_factory=list)
    auto_merge: str | None = None
    versions: list = field(default_factory=list)  # of the body, as (by, at). None is kept until it is edited


@dataclass
class Comment:
    id: int
    number: int
    body: str
    author: str
    created: datetime
    reactions: list = field(default_factory=list)


class Hub(Host):
    """GitHub's accounts and limits."""

    def __init__(self, root):
        super().__init__(root)
        self.graphql_limit = None  # the type of the error that every query gets
        self.overload = lambda query: None  # may name one of graphql.OVERLOADS, as the answer to a query
        self.quotas = {}  # what is left of an hour's 1,000, under "core" or "graphql". Without one there is no limit
        self.behind_saml = set()  # repositories that GraphQL refuses to name
        self.tokens = {"maintainer-token": "maintainer", "actions-token": BOT, "reader-token": "reader"}

    def create(self, name):
        self.repositories[name] = Repository(self, name)
        return self.repositories[name]


class Repository(BareRepository):
    def __init__(self, hub, name):
        super().__init__(hub, name)
        self.permissions = {"maintainer": "admin", "reviewer": "write", "colleague": "write", "triager": "read"}
        self.threads, self.comments, self.labels, self.releases = {}, [], set(), []
        self.owners = {}  # commit: the merged pull request that introduced it
        self.statuses, self.runs, self.reruns = defaultdict(list), [], []
        self.milestones = []
        self.next_number = 1
        self.page_size, self.listed_commits = 100, 250
        self.allows_drafts = self.has_issues = True
        self.mangles_uploads = False
        self.parent = None  # of a fork
        self.gone = {}  # number: the path that a transferred issue has now, or None for a deleted one
        self.advisories = []
        self.unreadable = set()  # permissions that tokens lack
        self.signatures, self.signed = {}, set()  # branch: "ruleset" or "protection"; commits that the API signed

    def pulls(self, base=None):
        return [thread for thread in self.threads.values() if thread.base and base in (None, thread.base)]

    def issues(self):
        return [thread for thread in self.threads.values() if not thread.base]

    def comments_on(self, number):
        return [comment for comment in self.comments if comment.number == number]

    def open_issue(self, title, body="", author="maintainer", number=None, **fields):
        number = number or self.next_number
        self.next_number = max(self.next_number, number + 1)
        now = self.hub.now()
        self.threads[number] = Thread(number, title, body, author, now, now, **fields)
        return self.threads[number]

    def describe(self, thread, body, by="maintainer"):
        thread.body, thread.updated = body, self.hub.now()
        thread.versions = [*(thread.versions or [(thread.author, thread.created)]), (by, thread.updated)]

    def publish_advisory(self, ghsa, cve, summary, description="", state="published", at=None):
        published_at = (at or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ") if state == "published" else None
        fields = {"summary": summary, "description": description, "state": state, "published_at": published_at}
        self.advisories.append({"ghsa_id": ghsa, "cve_id": cve} | fields)

    def open_pull(self, head, base, title, body="", author="contributor", number=None, head_repository=None, **fields):
        pull = self.open_issue(
            title, body, author, number, base=base, head=head, head_repository=head_repository or self.name, **fields
        )
        self.follow_head(pull)
        return pull

    def follow_head(self, pull):
        home = self.hub.find(pull.head_repository)
        tip = home.tip(pull.head) if home and not pull.closed else None
        if tip and tip != pull.head_commit:
            if home is not self:
                self.git("fetch", "-q", home.path, tip)
            self.git("update-ref", f"refs/pull/{pull.number}/head", tip)
            pull.head_commit, pull.updated = tip, self.hub.now()
            pull.commits = self.git("rev-list", "--reverse", "--topo-order", tip, f"^refs/heads/{pull.base}").split()

    def merge(self, pull, method="squash", message=None, by="maintainer"):
        self.follow_head(pull)
        before = tip = self.tip(pull.base)
        if method == "rebase":
            tip = self.replay(pull.head_commit, tip)
        else:
            tree = self.git("merge-tree", "--write-tree", tip, pull.head_commit)
            if method == "squash":
                tip = self._commit_as(pull.commits[0], tree, [tip], message or f"{pull.title} (#{pull.number})")
            else:
                text = f"Merge pull request #{pull.number} from o/{pull.head}\n\n{pull.title}"
                tip = self.git("commit-tree", "-p", tip, "-p", pull.head_commit, tree, stdin=text)
        self.git("update-ref", f"refs/heads/{pull.base}", tip, before)
        self.record_merge(pull, tip, self.git("rev-list", tip, f"^{before}").split(), by)
        return tip

    def record_merge(self, pull, tip, landed, by="maintainer"):
        self.owners |= dict.fromkeys(landed, pull.number)
        pull.merge_commit, pull.merged_by = tip, by
        self.close(pull)
        pull.events.append(("merged", None, by, pull.closed))

    def close(self, thread, commit=None):
        """`commit` is the one whose message closes it."""
        thread.closed = thread.updated = self.hub.now()
        thread.events.append(("closed", commit, "maintainer", thread.closed))

    def label(self, thread, *names, by="maintainer"):
        for name in names:
            if len(name) > 50:
                raise invalid("name is too long (maximum is 50 characters)")
            self.labels.add(name)
            if name not in thread.labels:
                thread.labels.append(name)
                thread.updated = self.hub.now()
                thread.events.append(("labeled", name, by, thread.updated))

    def set_milestone(self, thread, title, by="maintainer"):
        self.milestones += [] if title in self.milestones else [title]
        thread.milestone = title
        thread.events.append(("milestoned", title, by, self.hub.now()))

    def comment(self, thread, body, author="maintainer"):
        thread.updated = self.hub.now()
        self.comments.append(Comment(next(self.hub.ids), thread.number, body, author, thread.updated))
        return self.comments[-1]

    def publish(self, release):
        """A person publishes a draft, which makes its tag."""
        self.git("tag", release["tag_name"], release["target_commitish"])
        release |= {"draft": False, "published_at": self.hub.now().strftime("%Y-%m-%dT%H:%M:%SZ")}

    def delete(self, issue, moved_to=None):
        """`moved_to` is the repository that it is transferred to."""
        del self.threads[issue.number]
        self.comments = [comment for comment in self.comments if comment.number != issue.number]
        twin = moved_to and moved_to.open_issue(issue.title, issue.body)
        self.gone[issue.number] = twin and f"/repos/{moved_to.name}/issues/{twin.number}"

    def review(self, pull, state, by="reviewer"):
        pull.reviews.append((by, state))

    def report_status(self, commit, context, state):
        self.statuses[commit].insert(0, (context, state))

    def run_workflow(self, commit, name, jobs, conclusion="from jobs", **fields):
        """`jobs` maps names to conclusions, with None for one that is running."""
        if conclusion == "from jobs":
            conclusion = None if None in jobs.values() else "failure" if "failure" in jobs.values() else "success"
        listed = [(next(self.hub.ids), job, result) for job, result in jobs.items()]
        run = {"id": next(self.hub.ids), "commit": commit, "name": name, "conclusion": conclusion, "jobs": listed}
        self.runs.append(run | {"file": f"{name.lower().replace(' ', '-')}.yml", "days_old": 0} | fields)
        return self.runs[-1]
