"""The release that a branch's notes start from, and what that has shipped already."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.changes.tags import bump_beside, is_claimed
from backportbot.config import ConflictSettings
from backportbot.conventions import tags, versions
from backportbot.engine.presence import Inspector, Presence
from backportbot.git.history import History
from backportbot.model import Change


class Start(NamedTuple):
    tag: str
    commit: str


class Starts(Struct, frozen=True):
    history: History
    places: Places
    branches: Branches
    inspector: Inspector
    settings: ConflictSettings

    def find(self, branch: str, tip: str, releasing: str | None) -> Start | None:
        """Where releases are tagged on their branches, a new branch's history holds only ancient tags, or none."""
        known = self.branches.tags()
        last = self.last_held(known, branch, tip, releasing)
        last_tag = last.tag if last else None
        later = tags.latest_since(known, last_tag, branch, self.places.home, releasing)
        if later and self._is_tagged_beside(Start(later, known[later]), last, branch, tip):
            return Start(later, known[later])
        skipped = tags.series_between(known, last_tag, branch, self.places.home, releasing)
        if not skipped or not self._fetch(known[skipped]):
            return last
        # The number in a name such as `gnome-50` need not be the version's, so history says which came first.
        is_ordered_by_numbers = releasing or versions.series(branch)
        is_earlier = is_ordered_by_numbers or not self._left_the_trunk_after(known[skipped], tip)
        return Start(skipped, known[skipped]) if is_earlier else last

    def last_held(self, known: Mapping[str, str], branch: str, tip: str, releasing: str | None) -> Start | None:
        """The latest release in a branch's own history."""
        age = {commit: age for age, commit in enumerate(self.history.range(tip).by_date().ids())}
        held = {tag: commit for tag, commit in known.items() if commit in age}
        releases = tags.of_product(held, branch, self.places.home, releasing)
        latest = min(reversed(releases), key=lambda tag: age[held[tag]], default=None)
        return Start(latest, held[latest]) if latest else None

    def shipped(self, start: Start, changes: Sequence[Change]) -> set[str]:
        """Those of the changes' commits that git confirms the release to have, under other ids."""
        if not changes or start.commit in changes[0].history[-1].parents[:1] + changes[0].commits[0].parents[:1]:
            return set()  # they all came after it
        oldest = min((change.history[-1] for change in changes), key=lambda commit: commit.committed)
        released = self.history.commit(start.commit)
        presence = Presence(self.inspector, self.settings, released, oldest, self.branches.trunk_tip)
        found: set[str] = set()
        for change, finding in zip(changes, presence.find(changes), strict=True):
            found.update(commit for commit, evidence in finding.parts.items() if evidence.is_confirmed)
            if finding.evidence and finding.evidence.is_confirmed:
                found.update(commit.id for commit in change.commits)
        return found

    def _is_tagged_beside(self, release: Start, last: Start | None, branch: str, tip: str) -> bool:
        """Where a branch's name does not claim a release, only a version bump that leaves it directly is its own."""
        if is_claimed(release.tag, branch):
            return self._fetch(release.commit)
        version = versions.parse(release.tag)
        others = {versions.series(other)[:2] for other in self.branches.names if other != branch}
        if not version or version.numbers[:2] in others or not self._fetch(release.commit):
            return False
        if last and not self.history.is_ancestor(last.commit, release.commit):
            return False
        is_on_trunk = self.history.is_ancestor(release.commit, self.branches.trunk_tip.id)
        return not is_on_trunk and bool(bump_beside(self.history, release.commit, tip))

    def _left_the_trunk_after(self, release: str, tip: str) -> bool:
        since_the_cut = self.history.range(self.branches.trunk_tip.id, without=[tip])
        since_the_cut.prefetch()
        released = set(self.history.range(release, without=[tip]).as_fetched().ids())
        return not released.isdisjoint(since_the_cut.first_parents().ids())

    def _fetch(self, commit: str) -> bool:
        if remote := self.places.remote:
            remote.fetch_commit(commit)
            self.history.range(commit).published_at(remote).prefetch()
        return bool(self.history.find(commit))
