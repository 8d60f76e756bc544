"""Where a fast-forward landed. A merge train or an automatic rebase makes new commits, and no field names them."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import islice, takewhile

from backportbot.forge.gitlab import payloads
from backportbot.forge.gitlab.payloads import Json
from backportbot.forge.gitlab.projects import Project
from backportbot.forge.retrying import tolerating
from backportbot.model import Proposed, Pull

_PAGE = 100
_SEARCHED = 1_000  # commits before the merge
_CLOCK_SKEW = timedelta(hours=1)


class FastForwards:
    def __init__(self, project: Project, commits_of: Callable[[Pull], list[Proposed]]) -> None:
        self._project, self._commits_of = project, commits_of
        self._tips: dict[int, str] = {}
        self._unread: dict[str, Iterator[Json]] = {}  # of each branch's history
        self._read: dict[str, set[str]] = {}
        self.rewritten: dict[str, int] = {}  # the new commits that were found so far, each with its request

    def tip(self, pull: Pull) -> str | None:
        """The last commit that a merged request put on its branch. Where none is found, the one that it names."""
        if pull.merge_commit and pull.number not in self._tips:
            tip = pull.merge_commit
            with tolerating(404):  # the branch may be gone
                if not self._is_on(pull.base, tip):
                    tip = self._rewritten_tip(pull) or tip
            self._tips[pull.number] = tip
        return self._tips.get(pull.number)

    def _is_on(self, branch: str, commit: str) -> bool:
        """Each miss reads one more page of the history, so that a long list of requests costs few calls."""
        if branch not in self._read:
            self._read[branch], self._unread[branch] = set(), self._history(branch)
        read = self._read[branch]
        if commit not in read:
            read.update(each["id"] for each in islice(self._unread[branch], _PAGE))
        if commit in read:
            return True
        with tolerating(400, 404):  # GitLab drops a request's own commits after a while
            return bool(self._project.get("repository/merge_base", **{"refs[]": [commit, branch]})["id"] == commit)
        return False

    def _rewritten_tip(self, pull: Pull) -> str | None:
        """A title only picks the commits that are worth asking about."""
        assert pull.closed_at
        own = [commit.fingerprint for commit in self._commits_of(pull)]
        titles = {pull.title, *(title for _, title in own)}
        history = self._history(pull.base, until=(pull.closed_at + _CLOCK_SKEW).isoformat())
        latest = map(payloads.proposed, islice(history, _SEARCHED))
        for commit in latest:
            if commit.subject in titles and pull.number in self._requests_of(commit):
                is_squash = pull.merge_commit != pull.head_commit
                before = (
                    () if is_squash else takewhile(lambda each: each.fingerprint in own, islice(latest, len(own[1:])))
                )
                run = takewhile(lambda each: self._requests_of(each) <= {pull.number}, before)
                self.rewritten |= {each.id: pull.number for each in (commit, *run)}
                return commit.id
        return None

    def _requests_of(self, commit: Proposed) -> set[int]:
        found = self._project.pages(f"repository/commits/{commit.id}/merge_requests")
        return {each["iid"] for each in found if each["state"] == "merged"}

    def _history(self, branch: str, **filters: str) -> Iterator[Json]:
        return self._project.pages("repository/commits", ref_name=branch, first_parent="true", **filters)
