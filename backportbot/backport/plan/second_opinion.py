"""Asks a language model about a pick that the rules left in doubt, and chooses between the two results."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.external.model_resolver import ModelResolver
from backportbot.backport.external.project_commands import ProjectCommands
from backportbot.backport.external.resolver_loop import Rounds
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.stages import Proposal
from backportbot.config import ConflictSettings
from backportbot.engine.checks.rules import Rule, RuleKind
from backportbot.engine.resolve.strategy import Strategy
from backportbot.engine.source.roles import FileRoles
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.language_model import LanguageModel
from backportbot.model import Adaptation, Commit, Status

_SOMEONE_ELSES = {rule.code for rule in Rule if rule.kind in (RuleKind.BORROWED, RuleKind.OUTSIDE)}


class SecondOpinion(Struct, frozen=True):
    model: LanguageModel
    repository: Repository
    proposer: Proposer
    commands: ProjectCommands
    settings: ConflictSettings
    is_published: Callable[[Commit], bool]

    def on(self, first: Proposal, start: Snapshot, below: Sequence[Proposal], base: str) -> Proposal:
        """`below` are the picks that it goes on top of, whose code the model would see too."""
        is_in_doubt = first.verdict.status in (Status.SUGGESTED, Status.CONFLICT) and first.conflicts.kinds
        has_other_work = any(adaptation.rule in _SOMEONE_ELSES for adaptation in first.adaptations)
        if not (is_in_doubt and self.settings.resolve) or has_other_work:
            return first
        if not all(self.is_published(commit) for each in (*below, first) for commit in each.commits):
            return first
        if any(_is_by(each, Rule.REUSED) for each in below):  # it may have come from a local branch
            return first
        second = self._by_the_model(first, start, base)
        is_the_models = second.verdict.status is Status.SUGGESTED and _is_by(second, Rule.MODEL)
        if not (is_the_models and self.model.is_in_use):
            return first
        if first.verdict.status is Status.CONFLICT:
            return second
        if not first.steps[-1].after.differences(second.steps[-1].after):
            agreement = f"The model {self.model.name} came to the same result by itself."
            paths = dict.fromkeys(first.conflicts.kinds)
            return replace(first, adaptations=(*first.adaptations, *(_agreeing(path, agreement) for path in paths)))
        if _faults(second) > _faults(first):
            return first
        return second if self._passes_verify(second, base) or not self._passes_verify(first, base) else first

    def _passes_verify(self, proposal: Proposal, base: str) -> bool:
        last = proposal.steps[-1]
        tip = self.repository.commit(last.after.write(), base, last.commit, last.commit.message)
        return not self.commands.verify(tip)

    def _by_the_model(self, first: Proposal, start: Snapshot, base: str) -> Proposal:
        """No rule has a turn, so that an agreement means something."""
        assessment, target = first.assessment, first.assessment.target
        briefs = self.proposer.briefs(target)
        resolver = ModelResolver(self.model, self.repository, briefs, FileRoles(self.settings))
        rounds, warned = Rounds(self.repository, resolver, self.commands, briefs, target, base), notices.count()
        series = self.proposer.pick(
            assessment,
            first.commits,
            start,
            lambda stuck: rounds.resolve(first.commits[-1], stuck),
            strategy=Strategy().only_marking(),
        )
        if series.stuck and rounds.were_tried and notices.count() == warned and self.model.is_in_use:
            notices.warn(f"The model {self.model.name} left a conflict unresolved, so the rules' answer stands.")
        second = self.proposer.of_series(assessment, first.commits, series)
        return replace(second, prerequisites=first.prerequisites) if first.takes_prerequisites else second


def _is_by(proposal: Proposal, rule: Rule) -> bool:
    return any(adaptation.rule == rule.code for adaptation in proposal.adaptations)


def _agreeing(path: str, note: str) -> Adaptation:
    return Adaptation(path, "model-agrees", note)


def _faults(proposal: Proposal) -> int:
    return sum(doubt.is_fault for doubt in proposal.doubts)
