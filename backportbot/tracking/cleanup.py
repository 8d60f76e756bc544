"""Clears up after closed backports."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from backportbot import notices
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.conventions.categories import has_label
from backportbot.errors import BranchMoved, IssuesUnreadable, PushRefused
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Issue, Key, Pull
from backportbot.tracking.source_status import SourceStatus

_WITHOUT_AN_ISSUE = timedelta(days=30)  # how far back closed backports are looked at


class Tidier:
    def __init__(self, forge: Forge, places: Places, status: SourceStatus, config: Config) -> None:
        self._places = places
        self._forge, self._status, self._config = forge, status, config

    def tidy(
        self,
        writer: ForgeWriter,
        backports: ExistingBackports,
        issue: Issue | None,
        is_present: Callable[[Key], bool] = lambda _: True,
    ) -> None:
        start = issue.created_at if issue else datetime.now(UTC) - _WITHOUT_AN_ISSUE
        in_use = {pull.head for pull in backports.pulls.read if pull.is_open}
        for pull, _ in backports.pulls.backports_since(start):
            if pull.head not in in_use:
                self._delete_branch(backports, pull)
        if not self._places.upstream:
            self._tell_sources(writer, backports, start, is_present)

    def _delete_branch(self, backports: ExistingBackports, pull: Pull) -> None:
        remote = self._places.push_remote
        tip = remote.branches.get(pull.head)
        marker = backports.recogniser.marker(pull) if tip else None
        if not marker:
            return
        # What a person resolved or pushed is safe to delete only once it is merged.
        is_merged = pull.merge_commit and tip == pull.head_commit
        is_the_bots_alone = tip == marker.head and not marker.by_hand
        if is_merged or is_the_bots_alone:
            try:
                remote.push(pull.head, None, tip)
            except BranchMoved:
                pass
            except PushRefused as error:
                notices.warn(f"The branch of {pull.thread} was not deleted. {error}")

    def _tell_sources(
        self, writer: ForgeWriter, backports: ExistingBackports, start: datetime, is_present: Callable[[Key], bool]
    ) -> None:
        branch = backports.branch
        for state in ("open", "conflict", "failed"):
            for source in self._labelled(targets.status_label(self._config, state, branch), backports, start):
                last = backports.stating([Key(source)], start).pull
                if not last or last.is_open:
                    continue
                if last.merge_commit and is_present(Key(source)):
                    section = self._status.section(branch, "done", backport=last.number)
                elif state != "open":
                    continue
                elif last.merge_commit:
                    reason = f"Its backport {last.thread} was merged without all of it."
                    section = self._status.section(branch, "queued", backport=last.number, reason=reason)
                else:
                    reason = f"Its backport {last.thread} was closed. Ask again to get a new one."
                    section = self._status.section(branch, "dropped", backport=last.number, reason=reason)
                self._status.update(writer, self._forge.pulls.get(source), {branch: section})

    def _labelled(self, label: str, backports: ExistingBackports, start: datetime) -> list[int]:
        """The pull requests with a label. A token that cannot list issues looks at the sources of closed backports."""
        try:
            return [source.number for source in self._forge.issues.labelled(label) if source.is_pull]
        except IssuesUnreadable:
            closed = (sources for pull, sources in backports.pulls.backports_since(start) if not pull.is_open)
            found = self._forge.pulls.several(key.number for sources in closed for key in sources if key.number)
            return [number for number, pull in found.items() if has_label(pull.labels, [label])]
