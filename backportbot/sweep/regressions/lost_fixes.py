"""Finds the changes that an older series shipped, and that git does not find on a newer branch."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from backportbot.backport.plan.assess import Assessor
from backportbot.backport.stages import Assessment
from backportbot.changes.backports import Recogniser
from backportbot.changes.branches import Branches
from backportbot.changes.landed import Landed
from backportbot.changes.trunk_changes import landing, landings
from backportbot.engine.diff.patches import Patches
from backportbot.engine.diff.similarity import containment
from backportbot.engine.presence.by_message import Claims
from backportbot.engine.presence.reverts import Reverts
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, Status
from backportbot.sweep.regressions.extra_edits import ExtraEdits
from backportbot.sweep.regressions.older_series import OlderSeries, Series
from backportbot.sweep.regressions.origins import adapted_from, borne_out, origins
from backportbot.sweep.regressions.upkeep import Upkeep

_REWRITTEN = 0.5  # the share of a fix's lines that bears out a title


class Lost(NamedTuple):
    change: Change  # the trunk's, where the older series took it from there
    shipped_in: str  # a tag, or a branch that has not released it yet


class LostFixes(Struct, frozen=True):
    repository: Repository
    branches: Branches
    older: OlderSeries
    landed: Landed
    recogniser: Recogniser
    forge: Forge
    source: Forge
    assessor: Assessor
    patches: Patches
    upkeep: Upkeep
    extra_edits: ExtraEdits

    def on(self, target: str, surveyed: Mapping[str, Assessment], since: int = 0) -> list[Lost]:
        """`surveyed` are the trunk's changes that are assessed already, by the ids of their commits."""
        series = list(self.older.before(target))
        shipped = {commit: each.shipped[commit.id] for each in series for commit in self._standing(each, since)}
        if not shipped:
            return []
        trunk = self.repository.history.range(self.branches.trunk_tip.id, without=[series[-1].tip.id]).commits()
        claimed = origins(self.repository.history, list(shipped), trunk)
        unclaimed = [commit for commit in shipped if commit not in claimed]
        claimed |= adapted_from(self.repository.history, self.patches, unclaimed, trunk)
        sources = borne_out(self.repository, self.assessor.reverts(trunk), claimed)
        disowned = {commit.id for commit in claimed if commit not in sources}
        unsourced = self._lacking(target, self._fixes([commit for commit in shipped if commit not in sources]))
        unsourced = self._never_rewritten(target, unsourced, series[-1])
        if not self.branches.is_trunk(target):
            sources |= self._forward_ports(unsourced)
        backported = {commit: shipped[commit] for commit in sources}
        lost = list(self._from_trunk(target, backported, sources, trunk, surveyed))
        unported = {commit.id for each in lost for commit in each.change.history}
        extended = self._fixes(self.extra_edits.lacking_from(self.branches.tip(target), sources, unported))
        disowned |= {commit.id for commit in extended}
        own_fixes = {*extended, *(commit for commit in unsourced if commit not in sources)}
        taken = {commit.id for commit in sources}
        for each in series:
            own = [commit for commit in shipped if commit in own_fixes and commit.id in each.shipped]
            lost += self._made_on(each, own, taken, disowned)
            taken |= {commit.id for commit in own}
        return self._each_once(lost)

    def _standing(self, series: Series, since: int) -> list[Commit]:
        """Oldest first, without what the series took back again, and without the reverts that did so."""
        commits = [commit for commit in series.commits if commit.id in series.shipped and not commit.is_merge]
        reverts = self.assessor.reverts(commits)
        undone = {commit for commit in commits if reverts.standing(commit)}
        undoing = {revert for commit in commits for revert in reverts.undoing(commit)}
        return [c for c in reversed(commits) if c not in undone | undoing and c.parents and c.committed >= since]

    def _fixes(self, commits: Sequence[Commit]) -> list[Commit]:
        upkeep = self.upkeep
        commits = [commit for commit in commits if not upkeep.is_declared(commit)]
        self.repository.history.load_files(commits)
        self.patches.load(file for commit in commits for file in upkeep.code_of(commit))
        return [c for c in commits if not (upkeep.only_sets_versions(c) or upkeep.only_renews_copyrights(c))]

    def _lacking(self, target: str, commits: Sequence[Commit]) -> list[Commit]:
        """Git alone rules out most, so that the forge is asked about few."""
        found = self._found_on(target, commits)
        begun = [self.assessor.begin(landing(commit), target) for commit in commits if commit not in found]
        tried = self.assessor.try_alone(begun)
        return [each.commits[0] for each in tried if not each.verdict or each.verdict.status is not Status.PRESENT]

    def _never_rewritten(self, target: str, commits: Sequence[Commit], oldest: Series) -> list[Commit]:
        """A fix may be written anew for each series: one title, some of the same lines, and no place left unmended."""
        if not commits:
            return []
        history = self.repository.history
        newer = history.range(self.branches.tip(target).id, without=[oldest.tip.id]).as_fetched().without_merges()
        claims = Claims(history, newer.commits())

        def is_rewritten(commit: Commit) -> bool:
            code = self.patches.of_files(self.upkeep.code_of(commit))
            shares = (containment(code, within=self.patches.of(twin)) for twin in claims.titled_like(commit))
            is_alike = any(share >= _REWRITTEN for share in shares)
            return is_alike and not self.assessor.presence(target, commit).is_unmended([commit])

        return [commit for commit in commits if not is_rewritten(commit)]

    def _found_on(self, branch: str, commits: Sequence[Commit]) -> dict[Commit, Commit]:
        if not commits:
            return {}
        presence = self.assessor.presence(branch, min(commits, key=lambda commit: commit.committed))
        findings = zip(commits, presence.find([landing(commit) for commit in commits]), strict=True)
        return {commit: finding.evidence.commit for commit, finding in findings if finding.evidence}

    def _forward_ports(self, commits: Sequence[Commit]) -> dict[Commit, list[Commit]]:
        """The trunk's commits that make the same edits, though no message ties the two."""
        return {commit: [twin] for commit, twin in self._found_on(self.branches.trunk, commits).items()}

    def _from_trunk(
        self,
        target: str,
        backports: Mapping[Commit, str],
        sources: Mapping[Commit, Sequence[Commit]],
        trunk: Sequence[Commit],
        surveyed: Mapping[str, Assessment],
    ) -> Iterator[Lost]:
        if self.branches.is_trunk(target) or not backports:
            return
        history, tip, trunk_tip = self.repository.history, self.branches.tip(target), self.branches.trunk_tip
        after_the_cut = set(history.range(trunk_tip.id, without=[tip.id]).as_fetched().ids())
        reverts = Reverts(self.patches, history.range(tip.id, without=[trunk_tip.id]).as_fetched().commits())

        def may_lack(source: Commit) -> bool:
            if assessed := surveyed.get(source.id):
                return assessed.is_open
            return source.id in after_the_cut or bool(reverts.standing(source))

        fixes = self._fixes([backport for backport in backports if any(map(may_lack, sources[backport]))])
        shipped = {source: backports[fix] for fix in reversed(fixes) for source in sources[fix] if may_lack(source)}
        yield from (Lost(surveyed[c.id].change, tag) for c, tag in shipped.items() if c.id in surveyed)
        unsurveyed = self._lacking(target, [commit for commit in shipped if commit.id not in surveyed])
        if unsurveyed:
            arrivals = {c.id: change.arrival for change in landings(trunk, trunk_tip.id) for c in change.history}
            by_arrival = {arrivals.get(commit.id, commit): shipped[commit] for commit in unsurveyed}
            for change in self.landed.of_history(list(by_arrival), self.branches.trunk, self.source):
                yield Lost(change, by_arrival[change.arrival])

    def _made_on(
        self, series: Series, commits: Sequence[Commit], taken: set[str], disowned: set[str]
    ) -> Iterator[Lost]:
        """A merge stands for its commits, unless it is a batch with some from elsewhere, which are `taken`.

        The `disowned` stand for themselves, whatever original they name.
        """
        if not commits:
            return
        merges = (change for change in landings(series.commits, series.tip.id) if change.arrival.is_merge)
        whole = (change for change in merges if taken.isdisjoint(commit.id for commit in change.commits))
        merged_by = {commit: change.arrival for change in whole for commit in change.commits}
        arrivals = {merged_by.get(commit, commit): series.shipped[commit.id] for commit in commits}
        for change in self.landed.of_history(list(arrivals), series.branch, self.forge):
            is_own = any(commit.id in disowned for commit in change.history)
            numbers = self.recogniser.originals(change.pull) if change.pull and not is_own else ()
            originals = map(self.landed.of_pull, self.source.pulls.several(numbers).values()) if numbers else ()
            for each in [original for original in originals if original.commits] or [change]:
                yield Lost(each, arrivals[change.arrival])

    def _each_once(self, lost: Sequence[Lost]) -> list[Lost]:
        """Several series may have shipped one fix. The first stands for the others."""
        seen: set[object] = set()
        found = []
        for each in lost:
            commits, files = each.change.commits, self.repository.history.files
            paths = frozenset(file.path for commit in commits for file in files(commit))
            authorship = tuple((commit.author.email, commit.authored_at, commit.subject) for commit in commits)
            names = {each.change.keys, (paths, authorship), (paths, *map(self.patches.of, commits))}
            if seen.isdisjoint(names):
                found.append(each)
            seen |= names
        return found
