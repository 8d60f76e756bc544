"""Commits proposals onto a backport branch, and says whether a branch of that name may be replaced."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from backportbot import dialects
from backportbot.backport.external.generated_files import regenerated
from backportbot.backport.external.project_commands import ProjectCommands
from backportbot.backport.external.resolver_loop import CommandResolver, Rounds
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.plan.grouping import NeededChanges
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.publish.guarded import Guarded
from backportbot.backport.stages import Assessment, Backport, Proposal, keys_of
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.conventions import commit_messages, quoting, targets
from backportbot.engine.checks.rules import Rule
from backportbot.engine.pick.apply import Step
from backportbot.engine.resolve.strategy import Purpose, Strategy
from backportbot.errors import BackportbotError, SettingsError
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot, write_each
from backportbot.model import Change, Commit, Key, Reason, Status, Verdict
from backportbot.render.markers import BackportMarker

SecondLook = Callable[[Proposal, Snapshot, Sequence[Proposal], str], Proposal]


class Assembled(NamedTuple):
    guarded: Guarded | None
    left_out: list[Proposal]  # they conflict, or add nothing

    @property
    def included(self) -> Sequence[Proposal]:
        return self.guarded.backport.proposals if self.guarded else ()


class Claim(NamedTuple):
    """What a branch is to become, and the tip that it may be moved from."""

    tip: str
    lease: str | None


class Assembler:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        branches: Branches,
        assessor: Assessor,
        proposer: Proposer,
        commands: ProjectCommands,
        config: Config,
        second_opinion: SecondLook | None = None,
    ) -> None:
        self._second_opinion = second_opinion
        self._places = places
        self._branches, self._repository = branches, repository
        self._assessor, self._proposer, self._commands, self._config = assessor, proposer, commands, config

    def assemble(
        self,
        assessments: Sequence[Assessment],
        *,
        with_prerequisites: bool,
        needs: NeededChanges | None = None,
        renews: BackportMarker | None = None,
    ) -> Assembled:
        """Picks the changes one on top of another. `renews` is the record of a backport that this one replaces."""
        target = assessments[0].target
        base = self._branches.tip(target)
        snapshot = self._repository.snapshot(base)
        briefs = self._proposer.briefs(target)
        rounds = Rounds(self._repository, CommandResolver(self._commands), self._commands, briefs, target, base.id)
        included, left_out = list[Proposal](), []
        prepared: list[Proposal] = []
        for position, assessment in enumerate(assessments):
            prepared = prepared or self._proposer.for_several(assessments[position:], snapshot)
            resolver = partial(rounds.resolve, assessment.commits[-1])
            proposal = (
                prepared.pop(0)
                if prepared
                else self._proposer.propose(assessment, snapshot, resolver, with_prerequisites=with_prerequisites)
            )
            if self._second_opinion:
                proposal = self._second_opinion(proposal, snapshot, included, base.id)
            is_stuck = proposal.verdict.status is Status.CONFLICT
            if is_stuck or proposal.verdict.status is Status.SUGGESTED:
                proposal = self._proposer.with_prerequisites_named(proposal, snapshot)
            empty = [f"{s.commit.short} is left out: it changes nothing there." for s in proposal.steps if not s.edits]
            if len(empty) < len(proposal.steps) and (self._config.conflicts.draft or not is_stuck):
                below = tuple(each.source for each in (needs or {}).get(assessment, ()))
                included.append(replace(proposal, warnings=(*proposal.warnings, *empty), needs=below))
                snapshot = proposal.steps[-1].after
            elif assessment.is_out_of_reach:
                left_out.append(replace(proposal, verdict=assessment.conflicts.verdict, conflicts=assessment.conflicts))
            else:
                idle = Verdict(Status.SKIPPED, Reason.EMPTY, "The changes picked before it already make its edits.")
                left_out.append(proposal if is_stuck else replace(proposal, verdict=idle))
        if not included:
            return Assembled(None, left_out)
        guarded = self._committed(included, base.id, renews)
        if (output := guarded.backport.output) and (
            mended := self._proposer.repaired(included[-1], partial(rounds.repair, output))
        ):
            guarded = self._committed([*included[:-1], mended], base.id, renews)
        return Assembled(guarded, left_out)

    def _committed(self, proposals: Sequence[Proposal], base: str, renews: BackportMarker | None) -> Guarded:
        tip = self.commit((step for each in proposals for step in each.steps), base)
        if self._commands.generates and all(each.verdict.status is not Status.CONFLICT for each in proposals):
            proposals = regenerated(proposals, tip, self._commands)
            tip = self.commit((step for each in proposals for step in each.steps), base)
        by_hand, left_out = (renews.by_hand, renews.left_out) if renews else (False, ())
        # Only this clone can make it again, so no other run may renew it from scratch.
        by_hand |= any(each.rule == Rule.PREPARED.code for proposal in proposals for each in proposal.adaptations)
        return self.guard(proposals, base, tip, by_hand=by_hand, left_out=left_out)

    def with_generated(self, proposals: Sequence[Proposal], tip: str) -> tuple[Sequence[Proposal], str]:
        """For proposals that are committed already. The last commit keeps its message."""
        if not self._commands.generates:
            return proposals, tip
        proposals, last = regenerated(proposals, tip, self._commands), self._repository.history.commit(tip)
        tree = proposals[-1].steps[-1].after.write()
        if tree == last.tree:
            return proposals, tip
        return proposals, self._repository.commit(tree, last.parents[0], last, last.message)

    def guard(
        self,
        proposals: Sequence[Proposal],
        base: str,
        tip: str,
        *,
        by_hand: bool = False,
        left_out: tuple[Key, ...] = (),
    ) -> Guarded:
        target = proposals[0].assessment.target
        name = targets.branch_name(self._config, keys_of(proposal.assessment for proposal in proposals), target)
        if not self._repository.is_branch_name(name) or name in self._config.branches:
            problem = f"pick.branch_name gives {name!r}, which cannot be a backport branch's name."
            raise SettingsError("bad_config", problem)
        branch = self._branches.pushable(name)
        return Guarded(Backport(proposals, target, branch, base, tip, by_hand, left_out=left_out), self._commands)

    def commit(self, steps: Iterable[Step], parent: str) -> str:
        editing = [step for step in steps if step.edits]
        with self._repository.objects.writing_together():
            trees = list(write_each(step.after for step in editing))
        for step, tree in zip(editing, trees, strict=True):
            parent = self._repository.commit(tree, parent, step.commit, self._message(step.commit, [step]))
        return parent

    def claim(self, backport: Backport, existing: str | None, recorded: Callable[[], Collection[str]]) -> Claim:
        """A branch that exists is adopted, replaced with a lease, or left alone. `recorded` are the bot's own tips."""
        if existing is None:
            return Claim(backport.tip, None)
        theirs, ours = (self._branches.added_to(backport.target, tip) for tip in (existing, backport.tip))
        if theirs and _essence(theirs) == _essence(ours) and theirs[0].parents == ours[0].parents:
            return Claim(existing, existing)
        if existing in recorded() or self.is_reproducible(backport.target, existing):
            return Claim(backport.tip, existing)
        problem = f"The branch {backport.branch} holds work that the bot did not make."
        raise BackportbotError(
            "branch_in_use",
            f"{problem} Open a {dialects.current().pull_noun} from it, or delete or rename it and run again.",
        )

    def is_reproducible(self, target: str, tip: str) -> bool:
        """Whether picking again gives just this branch, so that it holds no one's work.

        A run that was killed after its push has recorded nothing else.
        """
        history = self._repository.history
        commits = self._branches.added_to(target, tip)
        named = [commit_messages.picked_from(commit.message)[-1:] for commit in commits]
        originals = history.commits(*history.known(commit for names in named for commit in names))
        if len(originals) != len(commits) or any(len(commit.parents) != 1 for commit in commits):
            return False
        for commit, original in zip(commits, originals, strict=True):
            assessment = self._assessor.begin(Change((original,), original, original.subject), target)
            start = self._repository.before(commit)
            is_draft = self._config.conflicts.draft
            series = self._proposer.pick(
                assessment, [original], start, strategy=Strategy(Purpose.REPLAY, keeps_markers=is_draft)
            )
            # Earlier releases did not say what a pick gives up.
            messages = (self._message(original, series.steps), self._message(original, []))
            if series.end.write() != commit.tree or _unsigned(commit.message) not in map(_unsigned, messages):
                return False
        return True

    def _message(self, original: Commit, steps: Sequence[Step]) -> str:
        signer = self._repository.committer if self._config.pick.sign_off else None
        losses = [line for step in steps for line in commit_messages.loss_trailers(step.omitted, step.overwritten)]
        message = quoting.qualify(original.message, self._places.upstream)
        return commit_messages.for_pick(message, original.id, signer, losses)


def _essence(commits: Sequence[Commit]) -> list[tuple[object, ...]]:
    return [(commit.tree, _unsigned(commit.message)) for commit in commits]


def _unsigned(message: str) -> str:
    """Each maintainer's run signs off in their own name, and a commit that the forge made credits its author."""
    return re.sub(r"(?<=\))(\nSigned-off-by: .*)?(\nCo-authored-by: .*)?\Z", "", message.rstrip())
