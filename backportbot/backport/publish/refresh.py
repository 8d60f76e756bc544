"""Keeps the bot's open backports complete, mergeable and wanted."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.publish.comments import Comments
from backportbot.backport.publish.commits import Assembler
from backportbot.backport.publish.deliver import Deliverer
from backportbot.backport.publish.publishers import Effort, Publisher
from backportbot.backport.publish.pull_request import PullRequests
from backportbot.backport.stages import Assessment, Delivery, Order, Outcome, failed, keys_of
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.engine.pick.apply import Picker
from backportbot.errors import BackportbotError
from backportbot.forge.protocol import ForgeWriter
from backportbot.git.repository import Repository
from backportbot.model import Pull, Reason, Status, Verdict
from backportbot.model.verdicts import unproved
from backportbot.render import markdown
from backportbot.render.markers import BackportMarker, ReplyMarker


class Upkeep:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        branches: Branches,
        picker: Picker,
        assembler: Assembler,
        publisher: Publisher,
        pulls: PullRequests,
        comments: Comments,
    ) -> None:
        self._repository, self._places = repository, places
        self._branches, self._picker, self._assembler = branches, picker, assembler
        self._publisher, self._pulls, self._comments = publisher, pulls, comments

    def maintain(self, pull: Pull, assessments: Sequence[Assessment], order: Order, effort: Effort) -> list[Outcome]:
        """Stops a backport whose source was reverted, picks a stale one afresh, or completes it."""
        marker = effort.backports.recogniser.marker(pull)
        assert marker
        standing = Delivery(branch=pull.head, commit=pull.head_commit, pull=pull)
        outcomes = [Outcome(assessment, delivery=standing) for assessment in assessments]
        try:
            if reverted := [outcome for outcome in outcomes if outcome.verdict.reason is Reason.REVERTED]:
                self._publisher.post(partial(self._stop, pull, reverted[0]))
                return outcomes
            is_whole = set(marker.sources) == set(keys_of(assessments))
            if order.renew_stale and is_whole and self._needs_picking_again(pull, marker, order):
                return self._pick_again(standing, marker, assessments, order, effort)
            changes = [assessment.change for assessment in assessments]
            completed = self._publisher.post(lambda writer: self._pulls.complete(writer, pull, changes, marker))
            effort.backports.pulls.record(completed or pull)
        except BackportbotError as error:
            return failed(outcomes, error)
        verdict = Verdict(unproved(marker.status), Reason.ALREADY_OPEN, f"{pull.thread} is open.")
        return [outcome.overruled(verdict) for outcome in outcomes]

    def _needs_picking_again(self, pull: Pull, marker: BackportMarker, order: Order) -> bool:
        branches, target = self._branches, pull.base
        tip = None if marker.by_hand and pull.draft else self._publisher.tip_of(pull.head)
        forge = self._publisher.forge
        if not tip or not forge.is_same(pull.head_repository, self._places.push_home):
            return False
        if tip != marker.head:  # a person's work, or a run that was killed between its push and its record
            return not marker.by_hand and self._assembler.is_reproducible(target, tip)
        if order.with_prerequisites and marker.status is not Status.CLEAN and not marker.by_hand:
            return True
        start = self._repository.snapshot(branches.tip(target))
        steps = self._picker.replay_all([(branches.added_to(target, tip), start)])[0]
        return bool(steps and steps[-1].conflicts)

    def _pick_again(
        self,
        standing: Delivery,
        marker: BackportMarker,
        assessments: Sequence[Assessment],
        order: Order,
        effort: Effort,
    ) -> list[Outcome]:
        assert standing.pull
        with_prerequisites = not marker.by_hand and (marker.with_prerequisites or order.with_prerequisites)
        made = self._assembler.assemble(assessments, with_prerequisites=with_prerequisites, renews=marker)
        if made.guarded and not made.left_out and self._keeps_handwork(marker, made.guarded.backport.tip):
            return Deliverer(self._assembler, self._publisher).deliver(made.guarded, effort, standing.pull)
        text = f"{standing.pull.thread} no longer merges, and picking afresh conflicts too."
        stale = replace(standing, verdict=Verdict(Status.CONFLICT, Reason.STALE, text))
        return [Outcome(proposal.assessment, proposal, stale) for proposal in (*made.included, *made.left_out)]

    def _keeps_handwork(self, marker: BackportMarker, tip: str) -> bool:
        """A person's resolution may move to a new base, but no line of it may change."""
        return not marker.by_hand or self._edits(marker.target, marker.head) == self._edits(marker.target, tip)

    def _edits(self, target: str, tip: str) -> list[tuple[object, ...]]:
        repository = self._repository
        files = [file for commit in self._branches.added_to(target, tip) for file in repository.history.files(commit)]
        changed = (diff.changed_lines for diff in repository.objects.diffs.of(files))
        return [(f.path, f.new and f.new.mode, lines or f.new) for f, lines in zip(files, changed, strict=True)]

    def _stop(self, pull: Pull, reverted: Outcome, writer: ForgeWriter) -> None:
        source = reverted.assessment.source
        marker = ReplyMarker(f"reverted {source}")
        if self._comments.has(pull.thread, marker):  # once said, a person may mark it ready again
            return
        if not pull.draft:
            with notices.bookkeeping(f"{pull.thread} was not made a draft, though its source was reverted"):
                writer.set_draft(pull, draft=True)
        reason = markdown.escape(reverted.verdict.text or "")
        text = self._comments.renderer.render("reverted", ref=source, reason=reason)
        with notices.bookkeeping(f"{pull.thread} was not told that its source was reverted"):
            self._comments.post_once(writer, pull.thread, marker, text)
