"""Whether a release branch is ready."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.publish.comments import Comments
from backportbot.backport.stages import Order, Outcome
from backportbot.changes.branches import Branches
from backportbot.changes.minor_changes import minor_changes
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.errors import BackportbotError
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.jobs.track import Tracked, Tracker
from backportbot.model import Chosen, Status, Thread
from backportbot.model.reports import Blocker, BlockerKind
from backportbot.pr_status.ci_jobs import Ci
from backportbot.release.open_preparation import open_preparations
from backportbot.release.outside_edits import may_be_forged, outside_edits, unproven_lists
from backportbot.release.regressions import regressions
from backportbot.release.said_done import SaidDone
from backportbot.release.security_fixes import missing_security_fixes, unclaimed_advisories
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
        """Warns of its doubts, which may stand among those of other branches."""
        readiness = self.examine(branch, ranked=ranked)
        for doubt in readiness.doubts:
            notices.warn(f"{branch}: {doubt}")
        return readiness

    def examine(self, branch: str, *, ranked: bool = False) -> Readiness:
        tip = self.branches.tip(branch)
        (survey,) = self.surveyor.survey([branch], ranked=ranked)
        outcomes = self.surveyor.consulted(survey)
        for verdict in (outcome.verdict for outcome in outcomes if outcome.verdict.status is Status.FAILED):
            raise verdict.fault or BackportbotError(str(verdict.reason), str(verdict.text))
        backports = survey.effort.backports
        tracked = self.tracker.track(survey.effort, Order(renew_stale=False), apply=False)
        assessed = {each.source: each for each in (*tracked.assessments, *(each.assessment for each in outcomes))}
        said = SaidDone(self.tracker.assessor, backports, tracked, assessed)
        unfinished = _unfinished(self.forge, backports, tracked, outcomes)
        checks = (
            said.blockers(),
            open_preparations(self.forge, backports.pulls.open()),
            (blocker for blocker in unfinished if blocker.kind == "open" or blocker.item not in said.excused),
            self._on_the_checklist(tracked),
            missing_security_fixes(outcomes),
            unclaimed_advisories(survey.unclaimed, branch),
            regressions([*lacking(outcomes), *withheld(outcomes)]),
            TipCheck(self.repository, self.branches, self.forge, self.ci, self.config).blockers(branch, tip),
        )
        blockers: dict[str, Blocker] = {}
        for blocker in chain(*checks):
            blockers.setdefault(blocker.item, blocker)
        owed, minor = self._owed_besides(blockers, outcomes)
        waivers = self._waivers(branch, tracked)
        titles = {source: each.change.title for source, each in assessed.items()}
        shown = tuple(
            replace(each, waived_by=waivers.get(each.item), title=each.title or titles.get(each.item, ""))
            for each in (*blockers.values(), *owed)
        )
        return Readiness(survey.effort, tip.id, shown, lacking(outcomes), (*said.warnings(), *minor), outcomes)

    def _on_the_checklist(self, tracked: Tracked) -> Iterator[Blocker]:
        if tracked.checklist:
            yield from unticked(tracked.checklist.listing, tracked.items, self.places.upstream)
            yield from outside_edits(tracked.checklist.listing, self.forge)
            yield from unproven_lists(tracked.checklist.listing, self.forge)

    def _owed_besides(self, held: Collection[str], outcomes: Sequence[Outcome]) -> tuple[list[Blocker], list[str]]:
        """The requests and follow-ups that nothing else holds, and a warning for each that is too minor to."""
        owing = [(owed, each.change) for each in lacking(outcomes) if (owed := _owed(each)) and owed.item not in held]
        unasked = [change for owed, change in owing if owed.kind != "requested"]
        harmless = minor_changes(self.repository, self.config, unasked)
        blockers: dict[str, Blocker] = {}
        minor = []
        for owed, change in owing:
            if owed.item in blockers:
                continue
            if change in harmless:
                minor.append(f"{owed.item} mends only tests, CI or text, and holds nothing back: {change.title}")
            else:
                blockers[owed.item] = owed
        return list(blockers.values()), minor

    def _waivers(self, branch: str, tracked: Tracked) -> dict[str, str]:
        """Who waived each item."""
        given = self.comments.marked(tracked.checklist.listing.comments if tracked.checklist else [], WaiverMarker)
        return {
            waiver.item: comment.author.login
            for comment, waiver in given
            if waiver.branch == branch and not may_be_forged(comment, self.forge)
        }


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
