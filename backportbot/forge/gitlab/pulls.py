"""Merge requests."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from backportbot.forge.gitlab import payloads
from backportbot.forge.gitlab.fast_forwards import FastForwards
from backportbot.forge.gitlab.payloads import Json
from backportbot.forge.gitlab.projects import Project
from backportbot.forge.retrying import tolerating
from backportbot.model import LabelEvent, Proposed, Pull, Review

_PAGE = 100
_ASKED_SINGLY = 3  # for more commits, a list of merged requests is cheaper


class GitLabPulls:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._fast_forwards = FastForwards(project, self._commits_of_ended)
        self._owners: dict[str, dict[str, int | None]] = {}  # by base, then by commit
        self._commits: dict[tuple[int, str], list[Proposed]] = {}  # by number and head
        self.open_at: dict[str, set[int]] = {}  # the open requests that were seen, by their head commits

    def get(self, number: int) -> Pull:
        pull = self.read(self._project.get(f"merge_requests/{number}"))
        return pull if pull.is_open else replace(pull, commit_count=len(self._commits_of_ended(pull)))

    def read(self, data: Json) -> Pull:
        """With what the JSON leaves out: a fork's path, and where a fast-forward landed."""
        pull = payloads.pull(data, self._path_of(data.get("source_project_id")))
        if pull.is_open:
            self.open_at.setdefault(pull.head_commit, set()).add(pull.number)
        if pull.merge_commit and not data.get("merge_commit_sha"):
            return replace(pull, merge_commit=self._fast_forwards.tip(pull))
        return pull

    def _path_of(self, project_id: int | None) -> str:
        if project_id == self._project.id:
            return self._project.name
        fork = self._project.others.find(str(project_id or ""))
        return fork["path_with_namespace"] if fork else ""

    def several(self, numbers: Iterable[int]) -> dict[int, Pull]:
        wanted, found = sorted(set(numbers)), {}
        for start in range(0, len(wanted), _PAGE):
            for data in self._listed(state="all", **{"iids[]": wanted[start : start + _PAGE]}):
                found[data["iid"]] = self.read(data)
        return dict(sorted(found.items()))

    def recent(
        self, state: str = "all", *, base: str = "", head: str = "", head_repository: str = ""
    ) -> Iterator[Pull]:
        home = self._project.others.find(head_repository) if head_repository else self._project.about
        listed = self._listed(state="opened" if state == "open" else "all", target_branch=base, source_branch=head)
        for data in listed:
            is_from_home = not head or (home and data.get("source_project_id") == home["id"])
            # GitLab's own `closed` leaves out what was merged.
            if is_from_home and (state != "closed" or data["state"] in ("closed", "merged")):
                yield self.read(data)

    def skim_closed(self, base: str) -> Iterator[Pull]:
        listed = self._listed(state="all", target_branch=base)
        return (payloads.pull(data, "") for data in listed if data["state"] in ("closed", "merged"))

    def _listed(self, **filters: Any) -> Iterator[Json]:
        given = {name: value for name, value in filters.items() if value}
        return self._project.pages("merge_requests", order_by="updated_at", sort="desc", **given)

    def owners(self, commits: Sequence[str], base: str) -> dict[str, int]:
        known = self._owners.setdefault(base, {})
        unknown = {commit for commit in commits if commit not in known}
        if len(unknown) > _ASKED_SINGLY:
            known |= self._merged_lately(unknown, base)
        rewritten = self._fast_forwards.rewritten
        for commit in commits:
            if commit not in known and commit not in rewritten:
                merged = [(pull.base != base, pull.number) for pull in self.holding(commit) if pull.merge_commit]
                known[commit] = min(merged)[1] if merged else None
        return {commit: number for commit in commits if (number := known.get(commit) or rewritten.get(commit))}

    def _merged_lately(self, commits: set[str], base: str) -> dict[str, int]:
        """Those that a list names as a request's tip, read for a small part of what asking singly would take."""
        found: dict[str, int] = {}
        for data in islice(self._listed(state="merged", target_branch=base), max(_PAGE, 3 * len(commits))):
            pull = payloads.pull(data, "")
            if (tip := pull.merge_commit) and tip in commits:
                found[tip] = min(pull.number, found.get(tip, pull.number))
            if len(found) == len(commits):
                break
        return found

    def holding(self, commit: str) -> list[Pull]:
        with tolerating(404):
            found = self._project.pages(f"repository/commits/{commit}/merge_requests")
            return [self.read(data) for data in found if data["target_project_id"] == self._project.id]
        return []

    def commits(self, number: int) -> list[Proposed]:
        return list(map(payloads.proposed, self._project.pages(f"merge_requests/{number}/commits")))[::-1]

    def _commits_of_ended(self, pull: Pull) -> list[Proposed]:
        key = (pull.number, pull.head_commit)
        if key not in self._commits:
            self._commits[key] = self.commits(pull.number)
        return self._commits[key]

    def paths(self, number: int) -> list[str]:
        return [file["new_path"] for file in self._project.pages(f"merge_requests/{number}/diffs")]

    def requested_reviewers(self, number: int) -> list[str]:
        return payloads.logins(self._project.get(f"merge_requests/{number}").get("reviewers"))

    def reviews(self, number: int) -> list[Review]:
        """GitLab keeps only the verdicts that stand. Objections come last, so that none is overlooked."""
        approvals = self._project.get(f"merge_requests/{number}/approvals").get("approved_by") or ()
        reviewers = self._project.pages(f"merge_requests/{number}/reviewers")
        objections = [each for each in reviewers if each["state"] == "requested_changes"]
        return [
            *(Review(payloads.account(each["user"]), "approved") for each in approvals),
            *(Review(payloads.account(each["user"]), "changes requested") for each in objections),
        ]

    def label_events(self, number: int) -> list[LabelEvent]:
        labels = self._project.pages(f"merge_requests/{number}/resource_label_events")
        milestones = self._project.pages(f"merge_requests/{number}/resource_milestone_events")
        return payloads.label_events([*labels, *milestones])

    def closing_commit(self, number: int) -> str | None:
        """On GitLab, a commit's message closes only issues."""
        return None
