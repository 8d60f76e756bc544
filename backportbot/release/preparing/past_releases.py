"""The releases before a version, from which the project's habits are learned."""

from functools import cached_property
from typing import NamedTuple

from backportbot.changes.branches import Branches
from backportbot.conventions import versions
from backportbot.conventions.versions import Version
from backportbot.git.remote import Remote
from backportbot.git.repository import Repository
from backportbot.model import Commit

_LOOKED_AT = 6


class PastRelease(NamedTuple):
    version: Version
    commit: Commit


class PastReleases:
    def __init__(self, repository: Repository, branches: Branches, remote: Remote | None, coming: Version) -> None:
        self.coming = coming
        self._repository, self._branches, self._remote = repository, branches, remote

    @cached_property
    def newest_first(self) -> list[PastRelease]:
        """Stable ones of the same product, on the branch or beside it: its own series', then those of earlier ones."""
        tags = self._branches.tags()
        known = (version for version in map(versions.parse, tags) if version and version.is_stable)
        earlier = [version for version in known if self._is_comparable(version) and version < self.coming]
        by_rank = {version.rank: version for version in earlier}
        found = []
        for rank in sorted(by_rank, reverse=True)[:_LOOKED_AT]:
            if commit := self._fetched(tags[str(by_rank[rank])]):
                found.append(PastRelease(by_rank[rank], commit))
        return found

    @property
    def last(self) -> PastRelease | None:
        return next(iter(self.newest_first), None)

    @property
    def current(self) -> list[Version]:
        """The versions that a file may have if it is up to date."""
        return [self.coming, *(release.version for release in self.newest_first[:1])]

    def _is_comparable(self, version: Version) -> bool:
        return version.product == self.coming.product and version.is_dated == self.coming.is_dated

    def _fetched(self, commit: str) -> Commit | None:
        history = self._repository.history
        if self._remote and not history.known([commit]):
            self._remote.fetch_commit(commit)
        return history.commit(commit) if history.known([commit]) else None
