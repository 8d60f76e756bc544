"""What an unattended run does on each kind of event."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from backportbot.automation.catch_up import catch_up
from backportbot.automation.comment_commands import Commands, commands_in, is_a_bots
from backportbot.automation.duties import Duties
from backportbot.automation.waiting import wait_for_ci
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.conventions import checklist_lines, references
from backportbot.forge import events
from backportbot.forge.protocol import Forge
from backportbot.model import Pull, Thread

if TYPE_CHECKING:
    from backportbot.release.announce import Announcer

_RELEASES_REACH = timedelta(days=2)  # `track` tells of an older one
_RECENT = 100  # pull requests, among which an event's are looked for


class Handlers(Struct, frozen=True):
    forge: Forge
    places: Places
    branches: Branches
    duties: Duties
    commands: Commands
    announcer: Callable[[], "Announcer"]  # few events need it, and it brings the release notes along
    config: Config
    ci_minutes: float  # how long to wait for the CI of the event's pull request

    def answer(self, event: events.Event) -> None:
        match event:
            case events.Scheduled():
                catch_up(self.forge, self.duties, self.commands, self.config)
                self.announcer().announce(self.config.branches, datetime.now(UTC) - _RELEASES_REACH)
            case events.Pushed():
                self._on_push(event)
            case events.Moved():
                self.answer(self._as_push(event) or events.Scheduled())
            case events.PullChanged():
                self._serve(self.forge.pulls.get(event.number))
            case events.CiFinished():
                self._on_ci_finished(event)
            case events.CiReported():
                self._on_ci_reported(event)
            case events.Commented():
                self._on_comment(event)
            case events.IssueChanged():
                self._track_issue(event.number)
            case events.ReleasePublished():
                self.announcer().announce(filter(self.branches.is_release, self.branches.names))

    def _as_push(self, moved: events.Moved) -> events.Pushed | None:
        """None where the clone cannot tell what reached the trunk, which a catch-up then finds."""
        commits = self.branches.landed_between(moved.before, moved.after) if moved.branch == self.branches.trunk else []
        if commits is None:
            return None
        return events.Pushed(moved.branch, frozenset(c.id for c in commits), [c.message for c in commits])

    def _on_push(self, push: events.Pushed) -> None:
        if push.branch == self.branches.trunk and not self.places.upstream:
            self._serve_landed(push)
            if any("revert" in message.lower() for message in push.messages):
                self.duties.track(self.config.branches)
        elif push.branch in self.config.branches:
            self.duties.track([push.branch])

    def _serve_landed(self, push: events.Pushed) -> None:
        """Serves what a push merged into the trunk, what it brought along, and what a script may have landed."""
        closed, trunk = list(islice(self.forge.pulls.recent("closed"), _RECENT)), self.branches.trunk
        mentioned = {int(each.name) for each in references.find("\n".join(push.messages)) if each.may_be_pull}
        merged = [pull for pull in closed if pull.base == trunk and pull.merge_commit in push.commits]
        heads = {pull.head for pull in merged if pull.head_repository == self.forge.name}

        def may_have_landed(pull: Pull) -> bool:
            is_carried = pull.merge_commit in push.commits or (pull.base in heads and pull.base != trunk)
            is_likely = is_carried if pull.merge_commit else pull.number in mentioned
            return pull in merged or (is_likely and not self.branches.holds_releases(pull.base))

        landed = sorted(filter(may_have_landed, closed), key=lambda pull: (pull.closed_at, pull.number))
        self.duties.reconcile(*landed)
        self.commands.answer_labels(landed)

    def _serve(self, pull: Pull) -> None:
        self.duties.reconcile(pull)
        self.commands.answer_labels([pull])
        if self.ci_minutes:
            wait_for_ci(self.forge, self.duties, pull, self.ci_minutes)

    def _on_ci_finished(self, run: events.CiFinished) -> None:
        pointed_at = list(self.forge.pulls.several([run.pull]).values()) if run.pull else []
        pulls = pointed_at or self._pulls_of(run)
        for pull in [pull for pull in pulls if pull.is_open] or pulls[:1]:
            if run.is_relay:
                self._serve(pull)
            else:
                self.duties.after_ci(pull)

    def _pulls_of(self, run: events.CiFinished) -> list[Pull]:
        pulls, found = self.forge.pulls, []
        if run.head_repository:
            self._read_ahead([run.head])
            by_head = islice(pulls.recent(head=run.head, head_repository=run.head_repository), _RECENT)
            found = [pull for pull in by_head if pull.head == run.head]
        return found or [pull for pull in islice(pulls.recent(), _RECENT) if pull.head_commit == run.commit]

    def _on_ci_reported(self, report: events.CiReported) -> None:
        pulls = self.forge.pulls
        self._read_ahead(report.heads)

        def at_commit(found: Iterable[Pull]) -> list[Pull]:
            return [pull for pull in islice(found, 2 * _RECENT) if pull.is_open and pull.head_commit == report.commit]

        from_here = at_commit(pull for head in report.heads for pull in pulls.recent(head=head))
        for pull in from_here or at_commit(pulls.recent("open")) or at_commit(pulls.holding(report.commit)):
            self.duties.after_ci(pull)

    def _read_ahead(self, heads: Sequence[str]) -> None:
        """A backport's branch is named after its target, whose checklist is needed next."""
        likely = [branch for branch in self.config.branches if any(branch in head and branch != head for head in heads)]
        self.duties.ahead.to_label(likely, heads=heads)

    def _on_comment(self, event: events.Commented) -> None:
        comment = self.forge.issues.comment(event.thread, event.comment)
        if not comment or is_a_bots(comment):
            return
        if commands_in(comment):
            self.commands.handle(comment, given=list(self.duties.named))
        elif not event.thread.is_pull:
            if any(checklist_lines.parse(comment.body)):
                self._track_issue(comment.thread.number)
        # A command of the project's own, from which its workflow has made target_branches.
        elif self.duties.named and comment.body.lstrip().startswith("/") and self.forge.can_write(comment.author):
            self.duties.serve_requests([self.forge.pulls.get(comment.thread.number)])

    def _track_issue(self, number: int) -> None:
        issue = self.forge.issues.get(Thread.of_issue(number))
        branch = self.duties.issues.branch_of(issue, by_title=False) if issue and issue.is_open else None
        if branch and self.branches.is_active(branch):
            self.duties.track([branch], number)
