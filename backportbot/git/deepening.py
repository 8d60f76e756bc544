"""Fetches the older history that a range of commits needs in a shallow clone.

Asking for a commit by its id tells the server of it. So only the tips of a remote's own branches are named, and the
commits that a range's maker vouched for. Any other commit gets its history along with the trunk's.
"""

from collections.abc import Callable
from typing import NamedTuple

from backportbot.git.ranges import Extent
from backportbot.git.remote import Remote
from backportbot.git.repository import Repository

_EVERYTHING = 0  # as a time to fetch back to


class TrunkTip(NamedTuple):
    remote: Remote | None
    branch: str
    commit: str


class Deepener:
    """A run's `History.fetch_older`. `releases` holds the release branches, and `trunk` is asked only when needed."""

    def __init__(self, repository: Repository, releases: Remote, trunk: Callable[[], TrunkTip]) -> None:
        self._repository, self._history = repository, repository.history
        self._releases, self._trunk = releases, trunk
        self._cuts_after: dict[Extent, set[str]] = {}

    def __call__(self, extent: Extent) -> None:
        cuts = self._repository.shallow_commits()
        if self._releases.offline or not cuts or self._cuts_after.get(extent) == cuts:
            return
        if extent.since is not None:
            self._back_to(extent, extent.since)
        elif not extent.exclude:
            self._back_to(extent, _EVERYTHING)
        else:
            self._back_to_the_excluded(extent)
        self._cuts_after[extent] = self._repository.shallow_commits()

    def _back_to_the_excluded(self, extent: Extent) -> None:
        """Tries the smaller fetches first."""
        if not self._is_cut(extent):
            return
        self._back_to_fork(extent)
        # No amount of fetching is sure to complete a commit that cannot be named.
        is_nameable = extent.published_at or all(map(self._remote_with_tip, extent.include))
        if not is_nameable or not self._is_cut(extent):
            return
        self._back_to(extent, min(commit.committed for commit in self._history.commits(*extent.exclude)))
        if self._is_cut(extent):
            self._back_to(extent, _EVERYTHING)

    def _is_cut(self, extent: Extent) -> bool:
        cuts = self._repository.shallow_commits()
        first_commits = self._parentless(extent.include, extent.exclude)
        if not cuts.isdisjoint(first_commits):
            return True
        # A range may run down to the project's first commit only because what it excludes is cut off.
        return bool(first_commits) and not cuts.isdisjoint(self._parentless(extent.exclude, extent.include))

    def _parentless(self, include: tuple[str, ...], exclude: tuple[str, ...]) -> list[str]:
        return self._history.ids(*include, *(f"^{commit}" for commit in exclude), options=["--max-parents=0"])

    def _back_to(self, extent: Extent, time: int) -> None:
        if remote := extent.published_at:
            remote.deepen(extent.include, time)
            # An excluded commit may be private. Where its history is cut off is not: every fetch tells that.
            remote.deepen(self._parentless(extent.exclude, ()), time)
            return
        trunk = self._trunk()
        if trunk.remote:  # it comes along, since all else is held against it
            trunk.remote.deepen([trunk.commit], time)
        for end in dict.fromkeys((*extent.include, *extent.exclude)):
            if end != trunk.commit and (remote := self._remote_with_tip(end)):
                remote.deepen([end], time)

    def _remote_with_tip(self, commit: str) -> Remote | None:
        remotes = (self._releases, self._trunk().remote)
        return next((remote for remote in remotes if remote and remote.branches_at(commit)), None)

    def _back_to_fork(self, extent: Extent) -> None:
        """A server can tell where a commit left one of its branches."""
        if extent.published_at:
            for tip in extent.exclude:
                for branch in self._releases.branches_at(tip)[:1]:
                    for commit in extent.include:
                        extent.published_at.deepen_to_fork(commit, branch, tip)
            return
        trunk = self._trunk()
        for tip in (*extent.exclude, *extent.include):
            if branches := [branch for branch in self._releases.branches_at(tip) if branch != trunk.branch]:
                if trunk.remote is self._releases:
                    self._releases.deepen_to_fork(trunk.commit, branches[0], tip)
                else:  # neither server knows the other's branches
                    self._back_to(extent, _EVERYTHING)
                return
