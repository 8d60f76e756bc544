"""Pull requests."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count, islice

from msgspec.structs import replace

from backportbot.forge.forgejo import payloads
from backportbot.forge.forgejo.transport import PAGE, Transport
from backportbot.forge.retrying import tolerating
from backportbot.model import LabelEvent, Proposed, Pull, Review

_WORTH_A_LIST = 20
_MOST_SCANNED = 1000  # for a head, which no server filters by
_TRIAL_MERGE_WAITS = (0.25, 0.75, 2)  # seconds
_BARE_COMMITS = {"stat": "false", "verification": "false", "files": "false"}


class ForgejoPulls:
    def __init__(self, transport: Transport, repository: str) -> None:
        self._transport, self._repository = transport, repository
        self._path = f"/repos/{repository}"
        self._seen: dict[int, payloads.Json] = {}  # merged ones, until a write
        self._owners: dict[str, int | None] = {}
        self._last_head = cache(self._ask_last_head)
        self._earlier_commits = cache(self._ask_earlier_commits)

    def forget(self) -> None:
        self._seen.clear()

    def get(self, number: int) -> Pull:
        pull = self._pull(self._read(number))
        if pull.is_open:
            return self._with_trial_merge(pull)
        return replace(pull, commit_count=self._count_commits(number))

    def _read(self, number: int) -> payloads.Json:
        return self._seen.get(number) or self._noted(self._transport.get(f"{self._path}/pulls/{number}"))

    def _noted(self, data: payloads.Json) -> payloads.Json:
        if data.get("merged") and data.get("merge_commit_sha"):
            self._seen[data["number"]] = data
            self._owners[data["merge_commit_sha"]] = self._owners.get(data["merge_commit_sha"]) or data["number"]
        return data

    def _pull(self, data: payloads.Json) -> Pull:
        """A closed one's head is given as its branch is now, with commits that it never had."""
        pull = payloads.pull(data)
        if pull.is_open or pull.head_commit == pull.merge_commit or data["head"]["ref"].startswith("refs/pull/"):
            return pull
        return replace(pull, head_commit=self._last_head(pull.number))

    def _ask_last_head(self, number: int) -> str:
        name = f"refs/pull/{number}/head"
        with tolerating(404):
            found = self._transport.get(f"{self._path}/git/{name}")
            refs = found if isinstance(found, list) else [found]
            return next((ref["object"]["sha"] for ref in refs if ref["ref"] == name), "")
        return ""

    def _with_trial_merge(self, pull: Pull) -> Pull:
        """A conflict looks like a merge that the server is still trying, but it lasts."""
        for seconds in _TRIAL_MERGE_WAITS:
            if pull.mergeable or pull.draft or not pull.is_open:
                return pull
            time.sleep(seconds)
            pull = self._pull(self._read(pull.number))
        return replace(pull, mergeable=bool(pull.mergeable))

    def _count_commits(self, number: int) -> int | None:
        with tolerating(404, 500):  # the commits of an imported one may be missing
            total = self._transport.total(f"{self._path}/pulls/{number}/commits", **_BARE_COMMITS)
            return len(self.commits(number)) if total is None else total
        return None

    def several(self, numbers: Iterable[int]) -> dict[int, Pull]:
        wanted, found = sorted(set(numbers)), {}
        self._read_lately_merged({number for number in wanted if number not in self._seen}, "number")
        for number in wanted:
            with tolerating(404):
                found[number] = self._pull(self._read(number))
        return found

    def _read_lately_merged(self, wanted: set[int] | set[str], key: str, base: str = "") -> None:
        """For at most a tenth of the requests that asking singly would take."""
        if len(wanted) >= _WORTH_A_LIST:
            for data in islice(self._listed("closed", base), 5 * len(wanted)):
                wanted.discard(data[key])
                if not wanted:
                    break

    def recent(
        self, state: str = "all", *, base: str = "", head: str = "", head_repository: str = ""
    ) -> Iterator[Pull]:
        home = head_repository or self._repository
        for data in islice(self._listed(state, base), _MOST_SCANNED if head and state != "open" else None):
            pull = payloads.pull(data)
            is_from_head = not head or (pull.head == head and self._transport.is_same(pull.head_repository, home))
            if is_from_head and base in ("", pull.base):
                yield self._pull(data)

    def skim_closed(self, base: str) -> Iterator[Pull]:
        return (pull for pull in map(payloads.pull, self._listed("closed", base)) if base in ("", pull.base))

    def _listed(self, state: str, base: str) -> Iterator[payloads.Json]:
        """Forgejo ignores the base."""
        filters = {"state": state, "sort": "recentupdate"} | ({"base_branch": base} if base else {})
        return (self._noted(data) for data in self._transport.pages(f"{self._path}/pulls", None, **filters) if data)

    def owners(self, commits: Sequence[str], base: str) -> dict[str, int]:
        """The server knows only the last commit of each. What a rebase put before it is found if that one is given."""
        self._read_lately_merged({commit for commit in commits if commit not in self._owners}, "merge_commit_sha", base)
        for commit in commits:
            if commit not in self._owners:
                self._owners[commit] = next((data["number"] for data in self._ending_in(commit)), None)
        tips = {commit: number for commit in commits if (number := self._owners[commit])}
        found = dict(tips)
        for position, commit in enumerate(commits):
            neighbours = commits[max(0, position - 1) : position + 2]
            if commit in tips and not all(neighbour in found for neighbour in neighbours):
                found = dict.fromkeys(self._earlier_commits(tips[commit], commit), tips[commit]) | found
        return {commit: found[commit] for commit in commits if commit in found}

    def _ask_earlier_commits(self, number: int, tip: str) -> list[str]:
        """Those before the tip that have the authors and subjects of the pull request's own, in their order."""
        if (self._count_commits(number) or 1) == 1:
            return []
        unmatched = (commit.fingerprint for commit in reversed(self.commits(number)))
        landed: list[str] = []
        for data in self._transport.pages(f"{self._path}/commits", None, sha=tip, **_BARE_COMMITS):
            is_anothers = self._owners.get(data["sha"]) not in (None, number)
            if is_anothers or len(data["parents"]) != 1 or payloads.proposed(data).fingerprint not in unmatched:
                break
            landed.append(data["sha"])
        return landed[1:]

    def holding(self, commit: str) -> list[Pull]:
        """The merged one that ends in it. The server looks no further."""
        return [self._pull(data) for data in self._ending_in(commit)]

    def _ending_in(self, commit: str) -> list[payloads.Json]:
        with tolerating(404):
            return [self._noted(self._transport.get(f"{self._path}/commits/{commit}/pull"))]
        return []

    def commits(self, number: int) -> list[Proposed]:
        newest_first = self._transport.pages(f"{self._path}/pulls/{number}/commits", None, **_BARE_COMMITS)
        return list(map(payloads.proposed, newest_first))[::-1]

    def paths(self, number: int) -> list[str]:
        return [file["filename"] for file in self._transport.pages(f"{self._path}/pulls/{number}/files")]

    def requested_reviewers(self, number: int) -> list[str]:
        """The pull request's own list keeps those who have answered."""
        listed = self._transport.pages(f"{self._path}/pulls/{number}/reviews")
        last = {each["user"]["login"]: each["state"] for each in listed if each.get("user")}
        return [login for login, state in last.items() if state == "REQUEST_REVIEW"]

    def reviews(self, number: int) -> list[Review]:
        return payloads.reviews(self._transport.pages(f"{self._path}/pulls/{number}/reviews"))

    def label_events(self, number: int) -> list[LabelEvent]:
        return payloads.label_events(self._timeline(number))

    def _timeline(self, number: int) -> Iterator[payloads.Json]:
        """Comments on code are dropped from each page, so neither a short one nor one empty one is the end."""
        before = None
        for page in count(1):
            events = self._transport.get(f"{self._path}/issues/{number}/timeline", limit=PAGE, page=page) or []
            if events == before:
                return
            yield from events
            before = events

    def closing_commit(self, number: int) -> str | None:
        """A commit's message closes only issues here."""
        return None
