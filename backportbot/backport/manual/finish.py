"""Turns what `resolve` has committed into proposals, puts them through the guards, and delivers them."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.manual.state import Part, Pause, Paused
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.publish.commits import Assembler
from backportbot.backport.publish.deliver import Deliverer
from backportbot.backport.publish.publishers import Effort, Publisher
from backportbot.backport.stages import Assessment, Backport, Conflicts, Outcome, Proposal, failed, keys_of
from backportbot.conventions import commit_messages
from backportbot.engine.checks.rules import Rule
from backportbot.engine.pick.apply import Picker, Step
from backportbot.errors import BackportbotError
from backportbot.model import Commit, ConflictKind, Pull, Reason, Status, Verdict
from backportbot.model.verdicts import unproved


class Handover:
    def __init__(self, picker: Picker, proposer: Proposer, assembler: Assembler, publisher: Publisher) -> None:
        self._repository, self._history = picker.repository, picker.repository.history
        self._picker, self._proposer, self._assembler, self._publisher = picker, proposer, assembler, publisher
        self._pause = Pause(picker.repository)

    def deliver(self, assessments: Sequence[Assessment], state: Paused, effort: Effort) -> list[Outcome]:
        """An outcome for each of the state's parts, to which the assessments correspond."""
        parts = dict(zip(assessments, state.parts, strict=True))
        outcomes = {assessment: self._outcome(assessment, part) for assessment, part in parts.items()}
        proposals = [outcome.proposal for each, outcome in outcomes.items() if outcome.proposal and parts[each].made]
        if not proposals:
            return list(outcomes.values())
        left_out = keys_of(each for each, part in parts.items() if part.is_left_out)
        is_adapted = any(part.conflicts or part.adaptations for part in state.parts)
        try:
            finished, tip = self._assembler.with_generated(proposals, state.tip)
            # The stored state still points at the work tree, so that edits made after a failure count.
            if stored := self._pause.read():
                self._publisher.keep(partial(self._pause.save, replace(stored, pushed=(*stored.pushed, tip))))
            guarded = self._assembler.guard(finished, state.base, tip, by_hand=is_adapted, left_out=left_out)
            earlier = self._replaced(guarded.backport, effort)
            delivered = Deliverer(self._assembler, self._publisher).deliver(guarded, effort, earlier, state.pushed)
        except BackportbotError as error:
            delivered = failed((outcomes[proposal.assessment] for proposal in proposals), error)
        return list((outcomes | {outcome.assessment: outcome for outcome in delivered}).values())

    def _outcome(self, assessment: Assessment, part: Part) -> Outcome:
        if passed := part.passed:
            if passed.status is Status.PRESENT and not assessment.is_open:  # by the branch, never by the stored word
                return Outcome(assessment)
            return Outcome(assessment).overruled(Verdict(unproved(passed.status), passed.reason, passed.text))
        steps = list(map(self._step, self._history.commits(*part.made)))
        conflicts = Conflicts(dict.fromkeys(part.conflicts, ConflictKind.CONTENT))
        verdict = _verdict(part)
        proposal = Proposal(assessment, assessment.commits, steps, verdict, conflicts, part.adaptations, part.doubts)
        return Outcome(assessment, self._proposer.reviewed(proposal))

    def _step(self, commit: Commit) -> Step:
        """A finished commit, beside the versions that it was made from."""
        original = self._history.commit(commit_messages.picked_from(commit.message)[-1])
        edits = {file.path: file.new for file in self._history.files(commit)}
        return self._picker.apply(original, self._repository.before(commit))._replace(edits=edits, conflicts=())

    def _replaced(self, backport: Backport, effort: Effort) -> Pull | None:
        """The bot's open backport of these changes, or of some of them, which becomes this one."""
        backports, changes = effort.backports, [each.change for each in backport.assessments]
        found = [backports.stating(change.keys, change.born).open_pull for change in changes]
        others = list({pull.number: pull for pull in found if pull}.values())

        def may_replace(pull: Pull) -> bool:
            if not (marker := backports.recogniser.marker(pull)):
                return False
            is_covered = {*backport.keys, *backport.left_out}.issuperset(marker.sources)
            return pull.head == backport.branch or (is_covered and pull.head_commit == marker.head)

        replaced = min(filter(may_replace, others), key=lambda pull: pull.head != backport.branch, default=None)
        for pull in (pull for pull in others if pull is not replaced):
            notices.warn(f"{pull.thread} is open too, and holds some of these changes. Merge only one of the two.")
        return replaced


def _verdict(part: Part) -> Verdict:
    if not part.made:
        cause = "The resolution changes nothing" if part.by_hand else "It changes nothing there"
        return Verdict(Status.SKIPPED, Reason.EMPTY, f"{cause}, so there is nothing to open.")
    if not (part.conflicts or part.adaptations):
        return Verdict(Status.CLEAN)
    if part.by_hand:
        return Verdict(Status.RESOLVED, Reason.BY_HAND, Rule.BY_HAND.note)
    rules = ", ".join(dict.fromkeys(adaptation.rule for adaptation in part.adaptations))
    return Verdict(Status.RESOLVED, Reason.RULES, f"Resolved by these rules: {rules}.")
