"""What the series before a branch's have shipped, and the branch's history does not hold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from backportbot.changes.branches import Branches
from backportbot.conventions import tags, versions
from backportbot.git.history import History
from backportbot.model import Commit

_UNLISTED = 3  # the nearest series that are read, whether or not they are active


class Series(NamedTuple):
    branch: str
    tip: Commit
    commits: Sequence[Commit]  # its own, newest first
    shipped: Mapping[str, str]  # for those that count, by id: the first release that has it, or else the branch


class OlderSeries(Struct, frozen=True, dict=True):
    history: History
    branches: Branches
    home: str

    def before(self, target: str) -> Iterator[Series]:
        """The nearest first. For the trunk a commit counts at once, and for a release branch once it is released."""
        names = self._names_before(target)
        is_trunk = self.branches.is_trunk(target)
        released = {name: self.releases(name) for name in names}
        for branch in (name for name in names if is_trunk or released[name]):
            tip, lacking_from = self.branches.tip(branch), self.branches.tip(target)
            # A release may be tagged beside its branch.
            tagged = self.history.known(released[branch].values())
            own = self.history.range(tip.id, without=[lacking_from.id])
            own.prefetch()
            commits = self.history.range(tip.id, *tagged, without=[lacking_from.id]).as_fetched().by_date().commits()
            shipped = _first_holders(commits, released[branch] | ({branch: tip.id} if is_trunk else {}))
            if branch != names[0] and branch not in self.branches.active:
                # What a retired series had before the next was cut has been lived without for a whole series.
                start = self._cut_time(names[0] if is_trunk else target)
                shipped = {c.id: shipped[c.id] for c in commits if c.id in shipped and c.committed >= start}
            if shipped:
                yield Series(branch, tip, commits, shipped)

    def _names_before(self, target: str) -> list[str]:
        branches = self.branches
        names = [name for name in branches.names if name != target and branches.holds_releases(name)]
        if not branches.is_trunk(target):
            names = [name for name in names if precedes(name, target)]
        names.sort(key=versions.order, reverse=True)
        return [name for place, name in enumerate(names) if place < _UNLISTED or name in branches.active]

    def releases(self, branch: str) -> dict[str, str]:
        """The commits of a series' stable releases by their tags, the earliest first."""
        numbers = versions.numbers_in(branch)
        parsed = list(filter(None, map(versions.parse, tags.of_product(self._tags, branch, self.home))))
        own = [version for version in parsed if numbers and _is_in_series(version.numbers, numbers)]
        if parsed and not own:  # a name such as `gnome-50` does not give the version
            since_the_cut = self.history.range(self.branches.tip(branch).id, without=[self.branches.trunk_tip.id])
            commits = set(since_the_cut.ids())
            own = [version for version in parsed if self._tags[str(version)] in commits]
        return {str(version): self._tags[str(version)] for version in own}

    @cached_property
    def _tags(self) -> dict[str, str]:
        return self.branches.tags()

    def _cut_time(self, branch: str) -> int:
        fork = self.branches.fork(self.branches.trunk_tip, branch)
        return fork.committed if fork else 0


def _is_in_series(version: versions.Numbers, branch: versions.Numbers) -> bool:
    """A branch that is named for its first release, as `v0.20.0` is, makes the patches too."""
    series = branch[:2] if branch[2:] == (0,) else branch
    return version[: len(series)] == series


def precedes(branch: str, target: str) -> bool:
    """Names such as `client-1.2` and `server-2.0` are of two products, and nobody upgrades from one to the other."""
    are_plain = versions.is_release_branch(branch) and versions.is_release_branch(target)
    is_same_product = are_plain or re.split(r"\d", branch)[0] == re.split(r"\d", target)[0]
    return is_same_product and () < versions.order(branch) < versions.order(target)


def _first_holders(commits: Sequence[Commit], tips: Mapping[str, str]) -> dict[str, str]:
    """For each commit, the first of the named tips that leads back to it."""
    parents = {commit.id: commit.parents for commit in commits}
    found = {}
    for name, tip in tips.items():
        pending = [tip]
        while pending:
            if (commit := pending.pop()) in parents:
                found[commit] = name
                pending += parents.pop(commit)
    return found
