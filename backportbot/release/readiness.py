"""Whether a release branch is ready."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.publish.comments import Comments
from backportbot.backport.stages import Order, Outcome
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.errors import BackportbotError
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.jobs.track import Tracked, Tracker
from backportbot.model import Chosen, Status, Thread
from backportbot.model.reports import Blocker, BlockerKind
from backportbot.pr_status.ci_jobs import Ci
from backportbot.release.minor_changes import minor_changes
from backportbot.release.open_preparation import open_preparations
from backportbot.release.outside_edits import may_be_forged, outside_edits, unproven_lists
from backportbot.release.regressions import regressions
from backportbot.release.said_done import SaidDone
from backportbot.release.security_fixes import missing_security_fixes
from backportbot.release.tip_ci import TipCheck
from backportbot.release.unticked import unticked
from backportbot.render.markers import WaiverMarker
from backportbot.sweep.candidates import Surveyor, lacking, withheld
from backportbot.tracking.issue import BranchEffort


class Readiness(NamedTuple):
    effort: BranchEffort
    commit: str
    blockers: tuple[Blocker, ...]
    lacking: Sequence[Outcome]
    doubts: tuple[str, ...]  # that hold nothing back
    outcomes: Sequence[Outcome]  # of every change that was looked at

    @property
    def is_ready(self) -> bool:
        return all(blocker.waived_by for blocker in self.blockers)


class Gate(Struct, frozen=True):
    repository: Repository
    places: Places
    branches: Branches
    forge: Forge
    surveyor: Surveyor
    tracker: Tracker
    ci: Ci
    comments: Comments
    config: Config

    def readiness(self, branch: str, *, ranked: bool = False) -> Readiness:
        """Warns of its doubts."""
        readiness = self.examine(branch, ranked=ranked)
        for doubt in readiness.doubts:
            notices.warn(doubt)
        return readiness

    def examine(self, branch: str, *, ranked: bool = False) -> Readiness:
        tip = self.branches.tip(branch)
        (survey,) = self.surveyor.survey([branch], ranked=ranked)
        outcomes = self.surveyor.consulted(survey)
        for verdict in (outcome.verdict for outcome in outcomes if outcome.verdict.status is Status.FAILED):
            raise verdict.fault or BackportbotError(str(verdict.reason), str(verdict.text))
        found: list[Blocker] = []
        tracked = self.tracker.track(survey.effort, Order(renew_stale=False), apply=False)
        assessed = {each.source: each for each in (*tracked.assessments, *(each.assessment for each in outcomes))}
        said = SaidDone(self.tracker.assessor, survey.effort.backports, tracked, assessed)
        found += said.blockers()
        found += open_preparations(self.forge, survey.effort.backports.pulls.open())
        unfinished = _unfinished(self.forge, survey.effort.backports, tracked, outcomes)
        found += (blocker for blocker in unfinished if blocker.kind == "open" or blocker.item not in said.excused)
        if tracked.checklist:
            found += unticked(tracked.checklist.listing, tracked.items, self.places.upstream)
            found += outside_edits(tracked.checklist.listing, self.forge)
            found += unproven_lists(tracked.checklist.listing, self.forge)
        found += missing_security_fixes(outcomes)
        found += regressions([*lacking(outcomes), *withheld(outcomes)])
        found += TipCheck(self.repository, self.branches, self.forge, self.ci, self.config).blockers(branch, tip)
        given = self.comments.marked(tracked.checklist.listing.comments if tracked.checklist else [], WaiverMarker)
        given = [(comment, waiver) for comment, waiver in given if not may_be_forged(comment, self.forge)]
        waivers = {waiver.item: comment.author.login for comment, waiver in given if waiver.branch == branch}
        blockers: dict[str, Blocker] = {}
        minor: list[str] = []
        for blocker in found:
            blockers.setdefault(blocker.item, blocker)
        owing = [(owed, each.change) for each in lacking(outcomes) if (owed := _owed(each))]
        follow_ups = [change for owed, change in owing if owed.kind == "follow-up" and owed.item not in blockers]
        harmless = minor_changes(self.repository, self.config, follow_ups)
        for owed, change in owing:
            if owed.item in blockers:
                continue
            if change in harmless:
                minor.append(f"{owed.item} mends only tests, CI or text, and holds nothing back: {change.title}")
            else:
                blockers[owed.item] = owed
        titles = {source: each.change.title for source, each in assessed.items()}
        shown = tuple(
            replace(each, waived_by=waivers.get(each.item), title=each.title or titles.get(each.item, ""))
            for each in blockers.values()
        )
        return Readiness(survey.effort, tip.id, shown, lacking(outcomes), (*said.warnings(), *minor), outcomes)


def _owed(outcome: Outcome) -> Blocker | None:
    """A change that was asked for, or that mends one on the branch, and has no backport yet."""
    choice = outcome.assessment.choice
    if not choice or choice.code not in (Chosen.REQUESTED, Chosen.FOLLOW_UP) or outcome.delivery.pull:
        return None
    kind: BlockerKind = (
        "requested" if choice.code is Chosen.REQUESTED else "reverted" if choice.is_revert else "follow-up"
    )
    return Blocker(outcome.assessment.source, kind, f"{outcome.change.title}: {choice.text}.")


def _unfinished(
    forge: Forge, backports: ExistingBackports, tracked: Tracked, outcomes: Sequence[Outcome]
) -> Iterator[Blocker]:
    for item in tracked.items:
        if item.state in ("testing", "in review"):
            reason = f"Its backport {Thread.of_pull(item.backport_pull or 0)} is {item.state}."
            yield Blocker(item.source, "open", reason, backport_pull=item.backport_pull)
        elif item.state == "conflict":
            yield Blocker(item.source, "conflict", "Its backport conflicts, and needs a person.")
        elif item.state in ("queued", "unconfirmed"):
            yield Blocker(item.source, "unticked", f"It is on {Thread.of_issue(item.issue)}, and not on the branch.")
    listed = {item.backport_pull for item in tracked.items}
    carrying = {outcome.delivery.pull.number for outcome in outcomes if outcome.delivery.pull}
    for pull in (pull for pull in backports.pulls.open() if pull.number not in listed):
        if pull.number in carrying or (backports.recogniser.hinted(pull) and forge.trusts(pull.author)):
            yield Blocker(str(pull.thread), "open", f"This backport is open: {pull.title}", title=pull.title)
