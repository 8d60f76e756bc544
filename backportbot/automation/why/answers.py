"""Puts a rehearsal's verdicts into words: the one thing that matters most on a target, and what to do about it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from backportbot import dialects
from backportbot.automation.why.near_misses import mentioned
from backportbot.backport.stages import Outcome
from backportbot.changes.branches import Branches, nearest
from backportbot.changes.requests import Requests
from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.model import Change, Reason, Status
from backportbot.model.reports import Answer
from backportbot.model.requests import Obstacle, Request


class Case(NamedTuple):
    change: Change
    target: str | None
    requests: Sequence[Request]
    outcome: Outcome | None
    is_tried: bool  # whether the outcome is an unattended run's own
    is_online: bool
    has_own_pull: bool  # no run reads the labels and comments of an upstream's pull request

    @property
    def counting(self) -> list[Request]:
        return [request for request in self.requests if not request.obstacle]


class Said(NamedTuple):
    answer: Answer | Obstacle
    reason: str
    advice: str | None = None
    verb: str | None = None  # of the command to run


class Answers(Struct, frozen=True):
    config: Config
    branches: Branches
    requests: Requests

    def to(self, case: Case) -> Said:
        """What is settled comes first, then what a request lacks, then what a run makes of it."""
        if said := _settled(case) or self._missing_branch(case.target):
            return said
        if not case.is_tried and (said := self._unrequested(case)):
            return said
        if not case.outcome and case.target and self.config.branch(case.target).frozen:
            return Said("frozen", "It is not merged yet, and the branch is frozen.", "Wait for the freeze to end.")
        if not case.outcome:
            return Said("not_merged", "It is not merged yet.", self._how_to_land(case.change))
        if case.change.awaits_trunk:
            advice = f"Merge that branch into {self.branches.trunk}, or pick it now:"
            return Said("feature_branch", "It was merged into a feature branch, and waits for it.", advice, "pick")
        return _tried(case.outcome)

    def _how_to_land(self, change: Change) -> str:
        branches, base = self.branches, change.pull.base if change.pull else self.branches.trunk
        if base == branches.trunk or branches.holds_releases(base):
            return "Merge it, and the backport follows."
        return f"Merge it, then merge {base} into {branches.trunk}, and the backport follows."

    def _missing_branch(self, target: str | None) -> Said | None:
        if target is None or target in self.branches.names:
            return None
        releases = list(filter(self.branches.holds_releases, self.branches.names))
        if len(several := mentioned(target, releases)) > 1:
            labels = " and ".join(repr(self._label(branch)) for branch in several)
            return Said(Obstacle.UNKNOWN_BRANCH, "A label names one branch, not several.", f"Add the labels {labels}.")
        # The label for a branch that is not active would do nothing either.
        close = nearest(target, list(filter(self.branches.is_active, releases)))
        advice = f"If {close[0]} is meant, add the label {self._label(close[0])!r}." if close else None
        otherwise = "Correct the name, or create the branch with `backportbot cut`."
        return Said(Obstacle.UNKNOWN_BRANCH, "There is no such branch.", advice or otherwise)

    def _unrequested(self, case: Case) -> Said | None:
        if not case.is_online:
            advice = f"Run it online. {dialects.current().token_cure}"
            return Said(Obstacle.UNSEEN, "Labels, comments and checklists were not seen.", advice)
        if case.counting and not case.outcome:
            return None
        if refused := [request for request in case.requests if request.obstacle]:
            # A real request says more than one that only looks like it.
            return self._refusal(min(reversed(refused), key=lambda each: each.obstacle is Obstacle.MISTYPED), case)
        if case.counting:
            return None
        if case.change.pull and not case.has_own_pull and case.target:
            reason = "No run reads the upstream's labels and comments."
            return Said("not_asked", reason, "List it on the tracking issue, or pick it:", "pick")
        if not case.change.pull or not case.target:
            return Said("not_asked", "Nothing asks for a backport.", "Pick it:" if case.target else None, "pick")
        if not self.branches.is_active(case.target):
            return _not_listed()
        vetoes = "".join(f", and take off {label!r}" for label in self._skip_labels(case))
        return Said("not_asked", "Nothing asks for it.", f"Add the label {self._label(case.target)!r}{vetoes}.")

    def _refusal(self, request: Request, case: Case) -> Said:
        obstacle, branch = request.obstacle, request.branch or "BRANCH"
        assert obstacle
        again = f"comment `/backport {branch}`" if case.has_own_pull else "list it on the tracking issue"
        match obstacle:
            case Obstacle.MISTYPED if request.kind == "comment":
                reason = "That is no command: one starts its line with a slash, outside quotes and code."
                return Said(obstacle, request.detail or reason, f"Comment `/backport {branch}`.")
            case Obstacle.MISTYPED:
                reason = f"The {request.kind} matches none of targets.{request.kind}_patterns."
                return Said(obstacle, reason, f"Add the label {self._label(branch)!r}.")
            case Obstacle.NOT_LISTED | Obstacle.UNKNOWN_BRANCH:
                return _not_listed()
            case Obstacle.OWN_BASE:
                return Said(
                    obstacle, f"It is the {dialects.current().pull_noun}'s own base.", "Ask for another branch."
                )
            case Obstacle.SKIP_LABEL:
                labels = " and ".join(map(repr, self._skip_labels(case)))
                return Said(obstacle, "A skip label overrules the request.", f"Take off {labels}.")
            case Obstacle.NO_WRITE_ACCESS:
                is_set = request.kind in ("label", "milestone")
                cure = f"take the {request.kind} off and set it again" if is_set else again
                reason = f"{request.by} has no write access." if request.by else "It is not known who asked."
                return Said(obstacle, reason, f"Have someone with write access {cure}.")
            case Obstacle.UNSEEN:
                reason = f"It counts only if {request.by} has write access, which your token cannot see."
                return Said(obstacle, reason, f"Have someone with write access run `backportbot why`, or {again}.")
            case Obstacle.BEFORE_SINCE:
                since = self.config.branch(branch).since
                reason = f"The merge and the request are older than the branch's `since`, {since}."
                return Said(obstacle, reason, f"To ask anew, {again}.")
            case Obstacle.BAD_COMMAND:
                return Said(obstacle, request.detail or "", "Correct the command in a new comment.")
            case Obstacle.STRUCK_OUT:
                return Said(obstacle, "It is struck out on the tracking issue.", f"To ask anew, {again}.")
            case Obstacle.TICKED:
                return Said(obstacle, "Its box is ticked, though the branch lacks it.", f"Untick it on {request.text}.")

    def _skip_labels(self, case: Case) -> list[str]:
        return self.requests.skip_labels(case.change.pull) if case.change.pull else []

    def _label(self, branch: str) -> str:
        return targets.label_for(self.config.targets.request_label, branch)


def _not_listed() -> Said:
    advice = "List it in the config on the default branch, or pick it yourself:"
    return Said(Obstacle.NOT_LISTED, "It is not among the config's [branches].", advice, "pick")


def _settled(case: Case) -> Said | None:
    """What no request would change."""
    change, outcome = case.change, case.outcome
    if not change.commits and change.pull and not change.pull.is_open:
        return Said(
            "closed",
            "It was closed without merging.",
            f"Ask on the {dialects.current().pull_noun} that took its place.",
        )
    if not outcome:
        return None
    verdict, backport = outcome.verdict, outcome.delivery.pull
    if verdict.status is Status.PRESENT:
        return Said("present", "The branch has it.")
    if verdict.reason is Reason.REVERTED:
        return Said("reverted", verdict.text or "")
    if backport and backport.is_open:
        if verdict.status is Status.CONFLICT and case.is_tried:
            return Said("open", f"Its backport {backport.thread} is open, and conflicts.", "Resolve it:", "resolve")
        return Said("open", f"Its backport {backport.thread} is open.", f"Review and merge {backport.url}")
    return None


def _tried(outcome: Outcome) -> Said:
    verdict, target = outcome.verdict, outcome.assessment.target
    text = verdict.text or ""
    if outcome.delivery.preview:
        draft = ", as a draft" if outcome.delivery.preview.draft else ""
        return Said("due", f"The request counts, and a run would open the backport{draft}.", None, "pick")
    match verdict.reason:
        case Reason.DROPPED:
            answer: Answer = "backport_reverted" if outcome.assessment.finding.withdrawal else "backport_closed"
            return Said(answer, text.partition(" Ask again")[0], f"To ask anew, comment `/backport {target}`.")
        case Reason.FROZEN:
            return Said("frozen", "The branch is frozen.", "Wait for the freeze to end, or pick it yourself:", "pick")
        case Reason.DEFERRED:
            reason = f"One run opens at most pick.max_pulls {dialects.current().pull_noun}s, and this is over."
            return Said("deferred", reason, "Wait for a later run, or pick it now:", "pick")
        case Reason.WAITING_FOR_PREREQUISITE:
            return Said("waiting", text, "Merge what it waits for.")
    if verdict.status is Status.FAILED:
        return Said("failed", text)
    if verdict.status is Status.SKIPPED:
        return Said("skipped", text)
    if verdict.status is Status.CONFLICT:
        noun = dialects.current().pull_noun
        return Said("conflict", f"It conflicts, so no {noun} is opened.", "Resolve it:", "resolve")
    return Said("skipped", "It was asked for, but no run would try it.", "Pick it:", "pick")


def when_due(*, is_caught_up: bool, is_set_up: bool) -> str:
    if not is_set_up:
        return "Run `backportbot init` and merge its files. Until then:"
    return "Wait for the next catch-up, or open it now:" if is_caught_up else "No catch-up will find it. Open it now:"


def landing(change: Change, trunk: str) -> str:
    pull = change.pull
    if not change.landed:
        return f"Open against {pull.base}." if pull and pull.is_open else "Closed without merging."
    if not pull:
        return f"Landed as {change.landed.short}."
    day = f" on {pull.closed_at:%Y-%m-%d}" if pull.closed_at else ""
    waits = f", and not yet on {trunk}" if change.awaits_trunk else ""
    return f"Merged into {pull.base}{day} as {change.landed.short}{waits}."


def on_the_branch(outcome: Outcome) -> str | None:
    assessment = outcome.assessment
    verdict = (outcome.proposal or assessment).verdict
    if not verdict or verdict.status in (Status.SKIPPED, Status.FAILED):
        return None
    if verdict.status is Status.PRESENT:
        return verdict.text
    lacks = f"{assessment.partial}. The rest" if assessment.partial else "Lacks it. It"
    if verdict.status is Status.CONFLICT:
        return f"{lacks} conflicts in {', '.join((outcome.proposal or assessment).conflicts.kinds) or 'its checks'}."
    return f"{lacks} applies {'cleanly' if verdict.status is Status.CLEAN else 'with adaptations'}."
