"""Issues, and the comments and labels that pull requests share with them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice, takewhile

from backportbot.forge.defaults import IssuesDefaults
from backportbot.forge.forgejo import payloads
from backportbot.forge.forgejo.labels import Labels
from backportbot.forge.forgejo.transport import PAGE, Transport
from backportbot.forge.retrying import reading_issues, tolerating
from backportbot.model import Comment, Issue, Thread

_READ_UNSEARCHED = 4 * PAGE
_PERMISSION_CURE = "Give it the scope write:issue."


class ForgejoIssues(IssuesDefaults):
    def __init__(self, transport: Transport, repository: str, labels: Labels) -> None:
        self._transport, self._repository, self._labels = transport, repository, labels
        self._path = f"/repos/{repository}/issues"

    @reading_issues(_PERMISSION_CURE)
    def get(self, thread: Thread) -> Issue | None:
        with tolerating(404):
            return payloads.issue(self._transport.get(f"{self._path}/{thread.number}"))
        return None

    @reading_issues(_PERMISSION_CURE)
    def labelled(self, label: str, state: str = "all") -> list[Issue]:
        found = {data["number"]: data for data in self._with_label(label, state) if _has_label(data, label)}
        return [payloads.issue(found[number]) for number in sorted(found)]

    def _with_label(self, label: str, state: str) -> Iterator[payloads.Json]:
        """A repository's filter splits at commas, wants all labels of one name, and is dropped for an unknown one."""
        spellings = [each["name"] for each in self._labels.named(label)]
        if "," in label:
            return self._transport.pages(self._path, state=state) if spellings else iter(())
        if len(spellings) == 1:
            return self._transport.pages(self._path, state=state, labels=spellings[0])
        # The search takes any label of the name, and so an organisation's too.
        owner, names = self._repository.partition("/")[0], ",".join(dict.fromkeys(spellings)) or label
        found = self._transport.pages("/repos/issues/search", state=state, labels=names, owner=owner)
        filtered = takewhile(lambda data: _has_label(data, label), found)
        return (data for data in filtered if self._is_here(data))

    def _is_here(self, issue: payloads.Json) -> bool:
        return self._transport.is_same(issue["repository"]["full_name"], self._repository)

    @reading_issues(_PERMISSION_CURE)
    def closed_in_milestones(self, is_wanted: Callable[[str], bool]) -> list[Issue]:
        milestones = self._transport.pages(f"/repos/{self._repository}/milestones", state="all")
        found = []
        for milestone in (each for each in milestones if is_wanted(each["title"])):
            # The filter splits at commas, and tries a name before an id.
            named = milestone["id"] if "," in milestone["title"] else milestone["title"]
            listed = self._transport.pages(self._path, state="closed", milestones=named)
            found += [payloads.issue(data) for data in listed if (data["milestone"] or {}).get("id") == milestone["id"]]
        return found

    @reading_issues(_PERMISSION_CURE)
    def titled(self, words: Sequence[str]) -> list[Issue]:
        """The search index lags and has its own idea of a word, so it serves only for what is older than the newest."""
        listed = list(islice(self._transport.pages(self._path, state="open", type="issues"), _READ_UNSEARCHED))
        if len(listed) == _READ_UNSEARCHED:
            for word in dict.fromkeys(words):
                listed += self._transport.get(self._path, state="open", type="issues", q=word, limit=PAGE) or []
        issues = {data["number"]: payloads.issue(data) for data in listed}.values()
        return [issue for issue in issues if any(word.casefold() in issue.title.casefold() for word in words)]

    def comments(self, thread: Thread) -> list[Comment]:
        return list(map(payloads.comment, self._transport.pages(f"{self._path}/{thread.number}/comments")))

    def comments_since(self, time: datetime) -> list[Comment]:
        since = time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return list(map(payloads.comment, self._transport.pages(f"{self._path}/comments", since=since)))

    def comment(self, thread: Thread, comment_id: int) -> Comment | None:
        with tolerating(404):
            found = self._transport.get(f"{self._path}/comments/{comment_id}")
            return payloads.comment(found) if found else None
        return None


def _has_label(issue: payloads.Json, name: str) -> bool:
    return any(label["name"].casefold() == name.casefold() for label in issue.get("labels") or ())
