"""Finds or creates a release branch's tracking issue."""

import logging
import time
from collections.abc import Sequence
from functools import cache

from backportbot import dialects, notices
from backportbot.backport.existing.by_content import OpenDiffs
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.publish.comments import Comments
from backportbot.changes.backports import Recogniser
from backportbot.changes.branches import Branches
from backportbot.config import Config
from backportbot.conventions import targets, versions
from backportbot.errors import Refused, UsageError
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Issue, Key, Thread
from backportbot.model.hosted import Wanted
from backportbot.render import markdown, markers
from backportbot.render.markers import ChecklistMarker, TrackingMarker
from backportbot.tracking.checklist.listing import Listing

log = logging.getLogger(__name__)
_PATIENCE = (0.25, 0.5, 1, 2)  # seconds to wait for another run's issue


class TrackingIssues:
    def __init__(
        self,
        forge: Forge,
        branches: Branches,
        recogniser: Recogniser,
        diffs: OpenDiffs,
        comments: Comments,
        config: Config,
    ) -> None:
        self._forge, self._branches, self._recogniser = forge, branches, recogniser
        self._diffs, self._comments, self._config = diffs, comments, config
        self._get = cache(self._read)
        self._is_refused = False

    def effort(self, branch: str, number: int | None = None) -> "BranchEffort":
        listing = cache(lambda: self._listing(effort))

        def paired(source: Key) -> list[int]:
            try:
                return found.paired(source) if (found := listing()) else []
            except Refused as error:
                notices.warn(f"The tracking issue of {branch} was not read for backports made by hand. {error}")
                return []

        backports = ExistingBackports(self._forge, self._recogniser, self._diffs, branch, paired)
        named = number or self._config.branch(branch).issue or None
        effort = BranchEffort(self, backports, named, may_create=self._config.tracking.create)
        return effort

    def efforts(self, branches: Sequence[str], number: int | None) -> list["BranchEffort"]:
        """An issue tracks one branch, which need not be named."""
        if number is not None:
            issue = self.given(number)
            branches = branches or list(filter(None, [self.branch_of(issue, by_title=True)]))
            if len(branches) != 1:
                raise UsageError("no_targets", f"Say which one branch {Thread.of_issue(number)} tracks, with --to.")
        return [self.effort(branch, number) for branch in branches]

    def given(self, number: int) -> Issue:
        if not (issue := self._get(number)):
            raise UsageError(
                "unknown_issue", f"{self._forge.name} has no issue {Thread.of_issue(number)}. Check the number."
            )
        if issue.is_pull:
            raise UsageError(
                "unknown_issue",
                f"{Thread.of_issue(number)} is a {dialects.current().pull_noun}. Name the release's tracking issue.",
            )
        return issue

    def find(self, backports: ExistingBackports, named: int | None = None) -> Issue | None:
        """The one that is named; else labelled, named by the latest backport, or titled with exactly this version."""
        branch, issues = backports.branch, self._forge.issues
        if named and self._get(named):
            return self.given(named)
        if named:
            notices.warn(
                f"{Thread.of_issue(named)}, the tracking issue of {branch}, was deleted or moved, or never existed."
            )
        if labelled := self._labelled(branch):
            return labelled
        latest = next(
            filter(None, (self._recogniser.marker(b.pull) for b in reversed(backports.pulls.newest_backports()))), None
        )
        last_used = self._get(latest.issue) if latest and latest.issue else None
        if last_used and last_used.is_open and not versions.names_one_change(last_used.title):
            return last_used
        words = [branch, *(f"{prefix}{version}" for version in versions.spellings(branch) for prefix in ("", "v"))]
        newest_first = sorted(issues.titled(words), key=lambda issue: -issue.number)
        titled = (issue for issue in newest_first if versions.is_tracking_title(issue.title, branch))
        return next((issue for issue in titled if self._forge.trusts(issue.author)), None)

    def create(self, writer: ForgeWriter, branch: str) -> Issue | None:
        """A refusal holds for the rest of the run."""
        if self._is_refused:
            return None
        with notices.bookkeeping("No tracking issue was made, so there is no checklist"):
            if self._forge.has_issues():
                return self._create(writer, branch)
            notices.warn(f"{self._forge.name} has Issues turned off. Turn them on, or set tracking.create to false.")
        self._is_refused = True
        return None

    def _create(self, writer: ForgeWriter, branch: str) -> Issue:
        label, render = self._label(branch), self._comments.renderer.render
        # Of several runs at once, only one can create the label. The others wait for that one's issue.
        if not writer.create_label(label, f"The tracking issue of {branch}"):
            log.info("Waiting up to %.0f s in case another run is creating the tracking issue.", sum(_PATIENCE))
            for pause in _PATIENCE:
                time.sleep(pause)
                if found := self._labelled(branch):
                    return found
        body = markers.sign(render("tracking_body", branch=markdown.code(branch)), TrackingMarker(branch))
        created = writer.open_issue(markdown.one_line(render("tracking_title", branch=branch)), body, label)
        if not self._forge.abilities.unique_labels:
            time.sleep(_PATIENCE[0])  # every run that races comes this far, and an older issue may yet get its label
        oldest = self._labelled(branch) or created
        if oldest.number != created.number:
            writer.withdraw_issue(created.number)
        return oldest

    def branch_of(self, issue: Issue, *, by_title: bool) -> str | None:
        """The branch that an issue tracks. Only `by_title` needs the remote's branches."""
        for branch, settings in self._config.branches.items():
            if settings.issue == issue.number or self._label(branch) in issue.labels:
                return branch
        if (marker := markers.read(issue.body, TrackingMarker)) and self._forge.trusts(issue.author):
            return marker.branch
        for _, checklist in self._comments.marked(self._comments.on(issue), ChecklistMarker):
            return checklist.branch
        names = {*self._config.branches, *(self._branches.names if by_title else ())}
        titled = [branch for branch in names if versions.is_tracking_title(issue.title, branch)]
        return titled[0] if len(titled) == 1 and self._forge.trusts(issue.author) else None

    def _listing(self, effort: "BranchEffort") -> Listing | None:
        issue = effort.find_issue()
        return Listing(issue, self._forge, self._comments) if issue else None

    def _read(self, number: int) -> Issue | None:
        thread = Thread.of_issue(number)
        self._forge.expect(Wanted(threads=[thread]))
        return self._forge.issues.recall(thread) or self._forge.issues.get(thread)

    def _label(self, branch: str) -> str:
        return targets.label_for(self._config.tracking.label, branch)

    def _labelled(self, branch: str) -> Issue | None:
        found = self._forge.issues.labelled(self._label(branch), "open")
        return next((issue for issue in found if not issue.is_pull), None)


class BranchEffort:
    """One branch's backports and tracking issue, each read when it is first needed."""

    def __init__(
        self, issues: TrackingIssues, backports: ExistingBackports, named: int | None, *, may_create: bool
    ) -> None:
        self.backports, self.branch, self.named_issue = backports, backports.branch, named
        self._issues, self._may_create = issues, may_create
        self._issue: Issue | None = None

    def find_issue(self) -> Issue | None:
        self._issue = self._issue or self._issues.find(self.backports, self.named_issue)
        return self._issue

    def ensure_issue(self, writer: ForgeWriter) -> Issue | None:
        """Creates one if the config allows it."""
        return self.need_issue(writer) if self._may_create else self.find_issue()

    def need_issue(self, writer: ForgeWriter) -> Issue | None:
        """None, with a warning, where the forge will not have one."""
        self._issue = self.find_issue() or self._issues.create(writer, self.branch)
        return self._issue
