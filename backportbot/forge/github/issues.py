"""Issues, and the comments and labels that pull requests share with them."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from backportbot.errors import ForgeError
from backportbot.forge.defaults import IssuesDefaults
from backportbot.forge.github import nodes, payloads
from backportbot.forge.github.memory import Memory
from backportbot.forge.github.transport import Transport
from backportbot.forge.retrying import reading_issues, tolerating
from backportbot.model import Comment, Issue, Thread
from backportbot.model.hosted import Edit

_MOST_WORDS = 6  # a search may have five ORs
_PERMISSION_CURE = "Grant it `issues: write`."
_VERSIONS = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    userContentEdits(first: 100) { pageInfo { hasNextPage } nodes { editedAt editor { login __typename } } }
  } }
}"""


class GitHubIssues(IssuesDefaults):
    def __init__(self, transport: Transport, repository: str, memory: Memory) -> None:
        self._transport, self._memory = transport, memory
        self._repository = repository
        self._path = f"/repos/{repository}/issues"

    @reading_issues(_PERMISSION_CURE)
    def get(self, thread: Thread) -> Issue | None:
        """None when it was deleted, or moved to another repository."""
        with tolerating(404, 410):
            found = self._transport.get(f"{self._path}/{thread.number}")
            return payloads.issue(found) if found["number"] == thread.number and self._is_here(found) else None
        return None

    def recall(self, thread: Thread) -> Issue | None:
        """As it was when it was read ahead, if it was."""
        return self._memory.issues.get(thread.number)

    def recall_comments(self, thread: Thread) -> list[Comment] | None:
        return self._memory.comments.get(thread.number)

    def edits(self, issue: Issue) -> list[Edit] | None:
        owner, _, name = self._repository.partition("/")
        try:
            data = self._transport.graphql(_VERSIONS, owner=owner, name=name, number=issue.number)
        except ForgeError:
            return None
        found = (data["repository"] or {}).get("issue")
        versions = nodes.whole(found["userContentEdits"]) if found else None
        if versions is None:
            return None
        saved = (Edit(payloads.account(each["editor"]), datetime.fromisoformat(each["editedAt"])) for each in versions)
        # The first version is listed too.
        return sorted((edit for edit in saved if edit.at > issue.created_at), key=lambda edit: edit.at)

    def _is_here(self, issue: payloads.Json) -> bool:
        return self._transport.is_same("/".join(issue["html_url"].split("/")[-4:-2]), self._repository)

    @reading_issues(_PERMISSION_CURE)
    def labelled(self, label: str, state: str = "all") -> list[Issue]:
        """Issues and pull requests alike, oldest first."""
        found = self._memory.labelled.get((label.casefold(), state))
        if found is None:
            found = list(map(payloads.issue, self._transport.pages(self._path, labels=label, state=state)))
        return sorted(
            (issue for issue in found if label.casefold() in map(str.casefold, issue.labels)), key=lambda i: i.number
        )

    @reading_issues(_PERMISSION_CURE)
    def closed_in_milestones(self, is_wanted: Callable[[str], bool]) -> list[Issue]:
        milestones = self._transport.pages(f"/repos/{self._repository}/milestones", state="all")
        numbers = [
            milestone["number"] for milestone in milestones if "number" in milestone and is_wanted(milestone["title"])
        ]
        listings = (self._transport.pages(self._path, milestone=number, state="closed") for number in numbers)
        return [payloads.issue(each) for listing in listings for each in listing]

    @reading_issues(_PERMISSION_CURE)
    def titled(self, words: Sequence[str]) -> list[Issue]:
        """Open issues with any of the words in their title. The search index lags behind."""
        phrases = " OR ".join(
            '"{}"'.format(word.replace('"', " ")[:50]) for word in [*dict.fromkeys(words)][:_MOST_WORDS]
        )
        # Search knows no former names. Where it lets an OR escape `repo:`, other repositories' issues come too.
        query = f"repo:{self._transport.current_name(self._repository)} is:issue is:open in:title ({phrases})"
        found = self._transport.get("/search/issues", q=query, per_page=100, advanced_search="true")["items"]
        return [payloads.issue(issue) for issue in found if self._is_here(issue)]

    def comments(self, thread: Thread) -> list[Comment]:
        return list(map(payloads.comment, self._transport.pages(f"{self._path}/{thread.number}/comments")))

    def comments_since(self, time: datetime) -> list[Comment]:
        since = time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return list(map(payloads.comment, self._transport.pages(f"{self._path}/comments", since=since)))

    def comment(self, thread: Thread, comment_id: int) -> Comment | None:
        with tolerating(404, 410):
            return payloads.comment(self._transport.get(f"{self._path}/comments/{comment_id}"))
        return None
