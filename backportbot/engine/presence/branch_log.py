"""The commits of a branch from some point on. Each view of them is read when it is first needed."""

from functools import cached_property

from backportbot.git.history import History
from backportbot.model import Commit


class BranchLog:
    def __init__(self, history: History, tip: Commit, oldest: Commit, trunk: Commit | None) -> None:
        self._history, self._tip, self._oldest, self._trunk = history, tip, oldest, trunk
        # Not trunk..branch: that is empty where release branches are merged back into the trunk.
        self._range = history.range(tip.id).starting_at(oldest)
        self._range.prefetch()

    @cached_property
    def commits(self) -> list[Commit]:
        """Newest first."""
        return self._range.as_fetched().by_ancestry().commits()

    @cached_property
    def with_parents(self) -> list[Commit]:
        return [commit for commit in self.commits if commit.parents]

    @cached_property
    def ages(self) -> dict[str, int]:
        return {commit.id: age for age, commit in enumerate(self.commits)}

    @cached_property
    def own_ids(self) -> set[str]:
        """The commits that the trunk lacks."""
        if not self._trunk:
            return set(self.ages)
        return set(self._history.range(self._tip.id, without=[self._trunk.id]).as_fetched().ids())

    @cached_property
    def lacking_by_date(self) -> dict[int, list[Commit]]:
        """The trunk's commits that the branch lacks, by when they were written, if one of its own was then too."""
        lacking = self._history.range((self._trunk or self._oldest).id, without=[self._tip.id]).as_fetched()
        by_date: dict[int, list[Commit]] = {commit.authored_at: [] for commit in self.commits}
        for commit in lacking.commits():
            if commit.authored_at in by_date:
                by_date[commit.authored_at].append(commit)
        return by_date

    def get(self, commit_id: str) -> Commit | None:
        return self.commits[self.ages[commit_id]] if commit_id in self.ages else None

    def age(self, commit: Commit) -> int:
        """How many commits are newer."""
        return self.ages.get(commit.id, len(self.commits))

    def is_on_trunk(self, commit: Commit) -> bool:
        return commit.id not in self.own_ids
