"""The trunk and the release branches, as their remotes have them now."""

import re
from collections.abc import Collection
from functools import cached_property

from backportbot import notices
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.conventions import targets, versions
from backportbot.errors import UnknownBranch, UsageError
from backportbot.git.remote import Remote
from backportbot.git.repository import Repository
from backportbot.model import Commit

_SUGGESTED = 3


class Branches:
    def __init__(self, repository: Repository, places: Places, config: Config, default: str | None) -> None:
        """`default` is the repository's default branch, where that is known without asking."""
        self.active = config.branches.keys()
        self._repository, self._places = repository, places
        self._named_trunk = config.repository.trunk or (None if places.upstream else default)

    @property
    def names(self) -> dict[str, str]:
        return self._places.remote.branches if self._places.remote else self._local

    @cached_property
    def _local(self) -> dict[str, str]:
        return self._repository.refs("refs/heads/")

    @cached_property
    def trunk(self) -> str:
        remote = self._places.source_remote
        if named := self._named_trunk or (remote.default_branch() if remote else None):
            return named
        usual = (name for name in ("main", "master") if remote and name in remote.branches)
        if found := next(usual, None) or (self._repository.symbolic_ref("HEAD") or "").removeprefix("refs/heads/"):
            return found
        cure = "Set repository.trunk in the config."
        raise UsageError("no_trunk", f"HEAD is on no branch, so the trunk is unknown. {cure}")

    @cached_property
    def trunk_tip(self) -> Commit:
        return self._repository.history.commit(
            tip_on(self._places.source_remote, self.trunk, self._local if not self._places.remote else {})
        )

    def tip(self, branch: str) -> Commit:
        """A release branch as the remote has it now; never a local branch or a tag of that name."""
        return self._repository.history.commit(tip_on(self._places.remote, branch, self.names))

    def pushable(self, name: str) -> str:
        """A backport branch's name, changed if a branch where it is pushed stands in its way."""
        return targets.beside(name, self._places.push_remote.branches if self._places.remote else self.names)

    def is_release(self, name: str) -> bool:
        return name in self.active if self.active else versions.is_release_branch(name)

    def holds_releases(self, name: str) -> bool:
        """Whether it is a release branch, active or not."""
        return name != self.trunk and (name in self.active or versions.is_release_branch(name))

    def is_active(self, name: str) -> bool:
        """A writer's request may name the trunk too, and with no branches in the config, any."""
        return name in self.active or not self.active or self.is_trunk(name)

    def is_trunk(self, name: str) -> bool:
        """A fork's branch is not the trunk of its upstream, whatever its name."""
        return not self._places.upstream and name == self.trunk

    def existing(self, listed: Collection[str]) -> list[str]:
        """A branch that the config still lists after it was deleted stops no other."""
        for branch in (branch for branch in listed if branch not in self.names):
            notices.warn(f"The config lists {branch}, which the repository does not have.")
        return [branch for branch in listed if branch in self.names]

    def tags(self) -> dict[str, str]:
        return self._places.remote.tags() if self._places.remote else self._repository.refs("refs/tags/")

    def fork(self, commit: Commit, branch: str) -> Commit | None:
        """Where a branch left the history of a trunk commit."""
        return self._repository.history.range(commit.id, without=[self.tip(branch).id]).fork()

    def landed_between(self, before: str, after: str) -> list[Commit] | None:
        """What a push added. None unless the clone has both of its ends."""
        history = self._repository.history
        if not all(re.fullmatch(r"[0-9a-f]{40,64}", end) and history.known([end]) for end in (before, after)):
            return None
        return history.range(after, without=[before]).commits()

    def added_to(self, branch: str, tip: str) -> list[Commit]:
        """What a backport's tip adds to a branch, oldest first."""
        added = self._repository.history.range(tip, without=[self.tip(branch).id]).oldest_first()
        return added.published_at(self._places.push_remote if self._places.remote else None).commits()


def nearest(name: str, known: Collection[str]) -> list[str]:
    """The branches that a wrong name may mean. The same version counts for more than like letters."""
    from difflib import get_close_matches

    numbers = versions.numbers_in(name)
    of_its_series = [branch for branch in known if numbers and versions.series(branch) == numbers]
    in_a_folder = [branch for branch in known if branch.casefold().endswith(f"/{name.casefold()}")]
    without_a_folder = [branch for branch in known if name.endswith(f"/{branch}")]  # as in origin/stable
    if meant := of_its_series or in_a_folder or without_a_folder:
        return get_close_matches(name, meant, n=_SUGGESTED, cutoff=0)
    by_last_part = {branch.rpartition("/")[2]: branch for branch in known}
    alike = get_close_matches(name, known, n=_SUGGESTED)
    return alike or [by_last_part[part] for part in get_close_matches(name, by_last_part, n=_SUGGESTED)]


def tip_on(remote: Remote | None, branch: str, local: dict[str, str]) -> str:
    known = remote.branches if remote else local
    if branch not in known:
        close = nearest(branch, known)
        cure = (
            f"Did you mean {' or '.join(close)}?" if close else "Check the name, or create it with `backportbot cut`."
        )
        raise UnknownBranch(
            "unknown_branch", f"{remote.name if remote else 'This clone'} has no branch {branch!r}. {cure}"
        )
    return remote.tips([branch])[branch] if remote else known[branch]
