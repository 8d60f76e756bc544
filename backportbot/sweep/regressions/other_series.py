"""The security fixes that only another release branch has so far.

Some projects mend one series first, and merge it forward later. The others are as much at risk meanwhile.
"""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from backportbot.backport.stages import Assessment
from backportbot.changes.branches import Branches
from backportbot.changes.security_screening import Screening
from backportbot.changes.trunk_changes import landings
from backportbot.conventions import versions
from backportbot.git.history import History
from backportbot.model import Change
from backportbot.model.verdicts import Security
from backportbot.sweep.regressions.older_series import OlderSeries, precedes
from backportbot.sweep.regressions.origins import origins


class OtherSeries(Struct, frozen=True):
    history: History
    branches: Branches
    older: OlderSeries
    screening: Screening

    def security_fixes(self, target: str, surveyed: Sequence[Assessment]) -> Iterator[Change]:
        """Each advisory's fixes once: the trunk's, or else those of the nearest series that has any.

        The trunk's stands for no other where it mends code that the target lacks. The older code may be at fault too.
        """
        spared = [each for each in surveyed if each.fault.affected is False]
        named = {name for each in surveyed if each.fault.affected is not False for name in each.security.advisories}
        inapplicable = {commit.id for each in spared for commit in each.change.history}
        for branch in self._names_beside(target):
            fixes = self._own_fixes(branch, target, inapplicable)
            yield from (change for change, security in fixes if named.isdisjoint(security.advisories))
            named.update(name for _, security in fixes for name in security.advisories)

    def _names_beside(self, target: str) -> list[str]:
        """The active ones, the newest of all, and the one just before. The newer come first."""
        branches = self.branches
        if branches.is_trunk(target):
            return []
        names = sorted(filter(branches.holds_releases, branches.names), key=versions.order)
        newer = [name for name in names if precedes(target, name)]
        older = [name for name in reversed(names) if precedes(name, target)]
        return [name for name in (*newer, *older) if name in (*branches.active, *newer[-1:], *older[:1])]

    def _own_fixes(self, branch: str, target: str, inapplicable: Collection[str]) -> list[tuple[Change, Security]]:
        """Without the backports that their originals stand for. What an older series has released is a regression."""
        tip, trunk_tip = self.branches.tip(branch).id, self.branches.trunk_tip.id
        released = self.history.known(self.older.releases(branch).values()) if precedes(branch, target) else []
        own = self.history.range(tip, without=[trunk_tip, self.branches.tip(target).id, *released]).commits()
        if not (fixes := self.screening.fixes(landings(own, tip), branch)):
            return []
        trunk = self.history.range(trunk_tip, without=[tip]).commits()
        claimed = origins(self.history, [commit for fix, _ in fixes for commit in fix.commits], trunk)
        backports = {each for each, sources in claimed.items() if any(s.id not in inapplicable for s in sources)}
        return [(fix, security) for fix, security in fixes if backports.isdisjoint(fix.commits)]
