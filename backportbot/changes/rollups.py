"""Requested changes that a stretch of the trunk does not show, such as old ones, or those inside a rollup."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from backportbot import dialects
from backportbot.changes.branches import Branches
from backportbot.changes.landed import Landed
from backportbot.changes.security_screening import Screening
from backportbot.changes.trunk_changes import arrivals_of, landings
from backportbot.config import Config
from backportbot.conventions import commit_messages, references, targets
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, Key, Pull

_SQUASHED = re.compile(r"^[*-] .*\)(?=\s*$)", re.M)  # a squash lists the subjects that it joins
_CLOSING_DELAY = 86_400


class Buried(Struct, frozen=True, dict=True):
    repository: Repository
    branches: Branches
    landed: Landed
    source: Forge
    config: Config

    def among(self, changes: Sequence[Change], wanted: Collection[str]) -> list[Change]:
        """A stretch of the trunk's changes, and in their places the others that ask for one of these branches."""
        if not self.source.is_online or not changes:
            return list(changes)
        numbers = self._labelled(wanted) | self._named_inside(changes)
        known = {change.number for change in changes if change.pull and not change.partial}
        pulls = self.source.pulls.several(number for number in numbers if number not in known).values()
        start = min(commit.committed for commit in changes[0].history) - _CLOSING_DELAY
        found = list(changes)
        for pull in sorted(pulls, key=lambda pull: pull.closed_at or pull.updated_at):
            is_earlier = pull.base == self.branches.trunk and pull.closed_at and pull.closed_at.timestamp() < start
            if not is_earlier and self._asks(pull, wanted):
                found = self._placed(self.landed.of_pull(pull), found)
        return found

    def before(self, changes: Sequence[Change], branch: str, listed: Collection[Key]) -> list[Change]:
        """What is asked for, however old, and is not among these changes. `listed` is on the tracking issue."""
        numbers = {key.number for key in listed if key.number}
        found = []
        if self.source.is_online:
            known = {change.number for change in changes if change.pull}
            asked = numbers | self._labelled([branch]) | self._in_milestones(branch)
            pulls = self.source.pulls.several(asked - known).values()
            asking = (pull for pull in pulls if pull.number in numbers or self._asks(pull, [branch]))
            found += [self.landed.of_pull(pull) for pull in asking if self._is_for_trunk(pull)]
        history = self.repository.history
        named = history.commits(*history.known(key for key in listed if not key.number))
        covered = {commit.id for change in (*changes, *found) for commit in change.history}
        found += [self.landed.of_commits([commit]) for commit in named if commit.id not in covered]
        trunk = history.range(self.branches.trunk_tip.id)
        landed = (change for change in found if change.commits and trunk.reaches(_tip(change)))
        return sorted(landed, key=lambda change: _tip(change).committed)

    def security_fixes(self, screening: Screening, changes: Sequence[Change], branch: str) -> list[Change]:
        """Those since the branch's cut that are not among these changes, and the notes that announce one."""
        trunk, covered = self.branches.trunk_tip.id, {commit.id for change in changes for commit in change.history}
        since_the_cut = self.repository.history.range(trunk, without=[self.branches.tip(branch).id]).commits()
        older = [change for change in landings(since_the_cut, trunk) if _tip(change).id not in covered]
        return [change for change, _ in screening.fixes_and_notes(older, self.branches.trunk)]

    def security_fixes_at_risk(self, screening: Screening, branch: str) -> list[Change]:
        """Those in the branch's history that it has reverted, or that a merge of the trunk may have dropped."""
        history, tip, trunk = self.repository.history, self.branches.tip(branch).id, self.branches.trunk_tip.id
        own = history.range(tip, without=[trunk]).commits()
        own_ids = {commit.id for commit in own}
        named = (name for commit in own if "evert" in commit.message for name in commit_messages.reverted(commit)[0])
        reverted = history.commits(*(name for name in history.known(named) if name not in own_ids))
        shared = [commit for commit in reverted if history.is_ancestor(commit.id, tip)]
        fixes = screening.fixes_among(arrivals_of(shared, history.range(trunk)), self.branches.trunk)
        if merges := [commit for commit in own if commit.is_merge and commit.parents[1] not in own_ids]:
            latest = merges[0].parents[1]
            brought = history.range(latest, without=merges[-1].parents[:1]).commits()
            fixes += screening.fixes(landings(brought, latest), self.branches.trunk)
        return [fix for fix, _ in fixes]

    def on_release_branches(self, target: str) -> list[Change]:
        """What was made on another release branch, and has a label that asks for this branch."""
        if not self.source.is_online:
            return []
        pulls = self.source.pulls.several(self._labelled([target])).values()
        merged = (pull for pull in pulls if pull.merge_commit and self.branches.holds_releases(pull.base))
        changes = (self.landed.of_pull(pull) for pull in merged if pull.base != target)
        return sorted((change for change in changes if not change.originals), key=lambda change: _tip(change).committed)

    def _is_for_trunk(self, pull: Pull) -> bool:
        return not pull.is_open and not self.branches.holds_releases(pull.base)

    def _in_milestones(self, branch: str) -> set[int]:
        if not self.config.targets.milestone_patterns:
            return set()
        found = self.source.issues.closed_in_milestones(
            lambda title: branch in targets.of_milestone(self.config, title)
        )
        return {each.number for each in found if each.is_pull}

    def _labelled(self, wanted: Collection[str]) -> set[int]:
        def asks(label: str) -> bool:
            names = targets.requested_names(self.config, label)
            return bool(names and set(targets.expand(self.config, names, wanted)).intersection(wanted))

        return {number for label in filter(asks, self._labels) for number in self._closed_with(label)}

    @cached_property
    def _labels(self) -> list[str]:
        return self.source.labels()

    @cached_property
    def _closed_with(self) -> Callable[[str], list[int]]:
        return cache(
            lambda label: [each.number for each in self.source.issues.labelled(label, "closed") if each.is_pull]
        )

    def _named_inside(self, changes: Sequence[Change]) -> set[int]:
        """These may ask by a milestone."""
        spanned = self.repository.history.range(changes[-1].history[-1].id, without=changes[0].history[-1].parents[:1])
        commits = spanned.as_fetched().mentioning(*dialects.current().before_pulls).commits()
        listed = (line for commit in commits for line in _SQUASHED.findall(commit.message))
        squashed = {number for line in listed for number in references.bracketed_pulls(line)[-1:]}
        return squashed.union(filter(None, map(commit_messages.pull_number, commits)))

    def _asks(self, pull: Pull, wanted: Collection[str]) -> bool:
        requests = targets.requests(self.config, pull)
        return self._is_for_trunk(pull) and any(request.branch in wanted for request in requests)

    def _placed(self, change: Change, changes: list[Change]) -> list[Change]:
        """It takes the place of its own commits, or stands just before the change that brought it in."""
        arrival = self.landed.arrival(change.pull) if change.pull and change.commits else None
        if not arrival:
            return changes
        later = self.repository.history.range(self.branches.trunk_tip.id, without=[arrival]).as_fetched()
        holding = {arrival, *later.descendants_only().ids()}
        place = next((n for n, other in enumerate(changes) if not other.within and _tip(other).id in holding), None)
        if place is None or holding.intersection(_tip(changes[place]).parents[:1]):
            return changes  # it came before this stretch
        bringer = _tip(changes[place])
        if bringer != change.landed:
            return [*changes[:place], replace(change, within=bringer), *changes[place:]]
        earlier = [other for other in changes[:place] if _tip(other) not in change.history]
        return [*earlier, change, *changes[place + 1 :]]


def _tip(change: Change) -> Commit:
    return change.history[-1]
