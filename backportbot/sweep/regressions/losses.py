"""Whether users would lose a change that an older series shipped, now that it has been tried on the newer branch."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from backportbot.backport.plan.assess import Assessor
from backportbot.backport.stages import Assessment
from backportbot.changes.minor_changes import leaves_behaviour_alone
from backportbot.config import Config
from backportbot.conventions import categories
from backportbot.git.repository import Repository
from backportbot.model import Choice, Chosen, ConflictKind, Key, Reason, Status
from backportbot.sweep.regressions.upkeep import Upkeep


class Losses(Struct, frozen=True):
    shipped_in: Mapping[tuple[Key, ...], str]  # by a change's keys
    repository: Repository
    assessor: Assessor
    upkeep: Upkeep
    config: Config

    def try_shipped(self, found: Sequence[Assessment]) -> list[Assessment]:
        """Git's verdict counts here even for a change that the bot is told to skip."""
        shipped = [each for each in found if each.change.keys in self.shipped_in]
        tried = dict(zip(shipped, self.assessor.try_alone(shipped), strict=True))
        return [tried.get(each, each) for each in found]

    def choice(self, each: Assessment) -> Choice | None:
        release = self.shipped_in.get(each.change.keys)
        if release and self._is_lost(each) and not self._is_only_text(each):
            return Choice(Chosen.REGRESSION, f"{release} has it, so upgrading would lose it")
        return None

    def _is_only_text(self, each: Assessment) -> bool:
        return not each.security.is_fix and leaves_behaviour_alone(self.repository, self.config, each.change)

    def _is_lost(self, each: Assessment) -> bool:
        """The trunk's revert keeps the bot from picking it, and users lose it all the same."""
        if each.verdict and each.verdict.reason is Reason.REVERTED:
            return self.assessor.presence(each.target, each.change.history[-1]).is_unmended(each.change.commits)
        return each.is_open and each.fault.affected is not False and self._may_be_lacking(each)

    def _may_be_lacking(self, each: Assessment) -> bool:
        """Where the code has diverged so that git sees nothing lacking, only a fix is worth a person's look."""
        if each.security.is_fix or (each.verdict and each.verdict.status is Status.CLEAN):
            return True
        if self.assessor.presence(each.target, each.change.history[-1]).is_unmended(each.commits):
            return True
        code = [file for commit in each.commits for file in self.upkeep.code_of(commit)]
        is_deleted = all(each.conflicts.kinds.get(file.path) is ConflictKind.MISSING for file in code)
        return not is_deleted and categories.reads_like_fix(self.config.sweep, each.change)
