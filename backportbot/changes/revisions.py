"""The commit that a user's word names."""

import re
from collections.abc import Callable
from typing import TypeVar

from backportbot import dialects
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.errors import UsageError
from backportbot.git.repository import Repository

T = TypeVar("T")
_DEPTHS = (100, 2_000, 2**31 - 1)


class Revisions:
    def __init__(self, repository: Repository, places: Places, branches: Branches) -> None:
        self._repository, self._places, self._branches = repository, places, branches

    def revision(self, name: str) -> str:
        """The commit that a name means. A branch is the remote's fresh one."""
        for remote in filter(None, (self._places.remote, self._places.source_remote)):
            for branch in (name, name.removeprefix(f"{remote.name}/")):
                if branch in remote.branches:
                    return remote.tips([branch])[branch]
        if self._places.remote is None and name in self._branches.names:
            return self._branches.names[name]
        if found := self._repository.history.find(name):
            return found
        if (
            self._places.remote
            and not re.fullmatch(r"[0-9a-f]{40}", name)
            and (tagged := self._places.remote.tags().get(name))
        ):
            self._places.remote.fetch_commit(tagged)
            return tagged
        # The trunk is searched, because asking for a commit by its id would tell the server of it.
        if found := self.search_trunk(lambda: self._repository.history.find(name)):
            return found
        noun = dialects.current().pull_noun
        raise UsageError("unknown_source", f"{name!r} is no {noun}, commit or range that this repository knows.")

    def search_trunk(self, look: Callable[[], T]) -> T:
        """Looks, and looks again after each further piece of a shallow clone's history."""
        tip = self._branches.trunk_tip.id
        found = look()
        for depth in _DEPTHS:
            if not found and self._places.source_remote and self._repository.shallow_commits():
                self._places.source_remote.fetch_commit(tip, depth)
                found = look()
        return found
