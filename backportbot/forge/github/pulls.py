"""Pull requests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from backportbot.forge.github import payloads
from backportbot.forge.github.memory import Memory, PullFilter
from backportbot.forge.github.queries import Queries
from backportbot.forge.github.transport import Transport
from backportbot.forge.retrying import tolerating
from backportbot.model import LabelEvent, Proposed, Pull, Review

_Key = TypeVar("_Key")
_ASKED_SINGLY = 3  # for more, one GraphQL query is cheaper
_WORTH_A_LIST = 100  # without GraphQL, so many requests would eat into what is left of REST's quota
_OWNERS = """... on Commit {
  associatedPullRequests(first: 5) { nodes { number merged baseRefName repository { nameWithOwner } } }
}"""


class GitHubPulls:
    def __init__(self, transport: Transport, repository: str, memory: Memory, queries: Queries) -> None:
        self._transport, self._memory, self._queries = transport, memory, queries
        self._repository = repository
        self._path = f"/repos/{repository}/pulls"

    def get(self, number: int) -> Pull:
        known = self._memory.pulls.get(number)
        if known and (number in self._memory.tried_to_merge or not known.is_open):
            return known
        return payloads.pull(self._transport.get(f"{self._path}/{number}"))

    def several(self, numbers: Iterable[int]) -> dict[int, Pull]:
        """Those of the numbers that are pull requests."""
        wanted, known = set(numbers), self._memory.pulls
        found = {number: known[number] for number in wanted & known.keys()}
        return dict(sorted((found | self._several(sorted(wanted - found.keys() - self._memory.issues.keys()))).items()))

    def _several(self, wanted: Sequence[int]) -> dict[int, Pull]:
        answers = {}
        if len(wanted) > _ASKED_SINGLY:
            fields = [f"pullRequest(number: {n:d}) {{ ...pull }}" for n in wanted]
            answers = self._queries.each(fields, 100, f"fragment pull on PullRequest {{{payloads.PULL_FIELDS}}}")
        found = {node["number"]: payloads.pull_node(node) for node in answers.values() if node}
        unanswered = {number for position, number in enumerate(wanted) if position not in answers}
        found |= self._merged_lately(unanswered, lambda pull: pull.number)
        for number in sorted(unanswered - found.keys()):
            with tolerating(404, 410):
                found[number] = self.get(number)
        return found

    def _merged_lately(self, wanted: set[_Key], key: Callable[[Pull], _Key], base: str = "") -> dict[_Key, Pull]:
        """Those that a list has, read for at most a twentieth of the requests that asking singly would take."""
        found: dict[_Key, Pull] = {}
        if len(wanted) >= _WORTH_A_LIST:
            for pull in islice(self._listed("closed", base, "", ""), 5 * len(wanted)):
                if pull.merge_commit and key(pull) in wanted:
                    found[key(pull)] = pull
                if len(found) == len(wanted):
                    break
        return found

    def recent(
        self, state: str = "all", *, base: str = "", head: str = "", head_repository: str = ""
    ) -> Iterator[Pull]:
        owner = (head_repository or self._repository).partition("/")[0]
        page = self._memory.listings.get(PullFilter(state, base, head))
        known = [self._memory.pulls[number] for number in page.numbers] if page else []
        yield from (pull for pull in known if not head or pull.head_repository.partition("/")[0] == owner)
        if not (page and page.is_all):
            seen = {pull.number for pull in known}
            yield from (pull for pull in self._listed(state, base, head, owner) if pull.number not in seen)

    def skim_closed(self, base: str) -> Iterator[Pull]:
        return self.recent("closed", base=base)

    def _listed(self, state: str, base: str, branch: str, owner: str) -> Iterator[Pull]:
        if owner == self._repository.partition("/")[0]:  # the filter knows no former owners
            owner = self._transport.current_names.get(self._repository.casefold(), self._repository).partition("/")[0]
        head = branch and f"{owner}:{branch}"
        filters: dict[str, Any] = {name: value for name, value in (("base", base), ("head", head)) if value}
        return map(
            payloads.pull, self._transport.pages(self._path, state=state, sort="updated", direction="desc", **filters)
        )

    def owners(self, commits: Sequence[str], base: str) -> dict[str, int]:
        """The merged pull request that introduced each commit, preferably into `base`."""
        known = self._memory.owners.setdefault(base, {})
        for pull in sorted(self._memory.pulls.values(), key=lambda pull: pull.number):
            if pull.merge_commit and pull.base == base:
                known.setdefault(pull.merge_commit, pull.number)
        unknown = [commit for commit in commits if commit not in known]
        known |= dict.fromkeys(unknown) | self._owners(unknown, base)
        return {commit: number for commit in commits if (number := known[commit])}

    def _owners(self, commits: Sequence[str], base: str) -> dict[str, int]:
        fields = [f'object(oid: "{commit}") {{ {_OWNERS} }}' for commit in commits]
        answers = self._queries.each(fields, 100) if len(commits) > _ASKED_SINGLY else {}
        merged = {commits[position]: self._merged_with(node) for position, node in answers.items()}
        listed = self._merged_lately(set(commits) - merged.keys(), lambda pull: pull.merge_commit or "", base)
        merged |= {commit: [(pull.base, pull.number)] for commit, pull in listed.items()}
        for commit in commits:
            if commit not in merged:
                merged[commit] = [(pull.base, pull.number) for pull in self.holding(commit) if pull.merge_commit]
        return {
            commit: min(pulls, key=lambda pull: (pull[0] != base, pull[1]))[1]
            for commit, pulls in merged.items()
            if pulls
        }

    def _merged_with(self, commit: payloads.Json | None) -> list[tuple[str, int]]:
        """The base and number of each merged pull request that holds it."""
        return [
            (pull["baseRefName"], pull["number"])
            for pull in (commit["associatedPullRequests"]["nodes"] if commit else ())
            if pull and pull["merged"] and self._is_here(pull["repository"]["nameWithOwner"])
        ]

    def holding(self, commit: str) -> list[Pull]:
        with tolerating(404, 422):
            found = self._transport.pages(f"/repos/{self._repository}/commits/{commit}/pulls")
            return [payloads.pull(pull) for pull in found if self._is_here(pull["base"]["repo"]["full_name"])]
        return []

    def _is_here(self, base_repository: str) -> bool:
        """Asked of a commit, a fork also names its upstream's pull requests."""
        return self._transport.is_same(base_repository, self._repository)

    def commits(self, number: int) -> list[Proposed]:
        """GitHub lists at most 250."""
        return [
            Proposed(item["sha"], (item["commit"].get("author") or {}).get("email", ""), item["commit"]["message"])
            for item in self._transport.pages(f"{self._path}/{number}/commits")
        ]

    def paths(self, number: int) -> list[str]:
        return [file["filename"] for file in self._transport.pages(f"{self._path}/{number}/files")]

    def requested_reviewers(self, number: int) -> list[str]:
        asked = self._transport.get(f"{self._path}/{number}").get("requested_reviewers") or ()
        return [account["login"] for account in asked if account]

    def reviews(self, number: int) -> list[Review]:
        if number in self._memory.reviews:
            return self._memory.reviews[number]
        listed = self._transport.pages(f"{self._path}/{number}/reviews")
        return [payloads.review(review.get("user"), review["state"]) for review in listed]

    def label_events(self, number: int) -> list[LabelEvent]:
        """Who put on each label and milestone, oldest first."""
        if number in self._memory.events:
            return self._memory.events[number]
        return payloads.label_events(self._transport.pages(f"/repos/{self._repository}/issues/{number}/events"))

    def closing_commit(self, number: int) -> str | None:
        """The commit whose message closed it the last time, if one did."""
        events = self._transport.pages(f"/repos/{self._repository}/issues/{number}/events")
        return [None, *(event.get("commit_id") for event in events if event["event"] == "closed")][-1]
