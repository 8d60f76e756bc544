"""Once a release is published, tells each original pull request which version has it."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from backportbot.backport.publish.publishers import Publisher
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.conventions import next_tag
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.git.repository import Repository
from backportbot.model import NEVER, Release
from backportbot.release.notes.writer import NotesWriter
from backportbot.render import markers
from backportbot.tracking.source_status import SourceStatus


class Announcer(Struct, frozen=True):
    repository: Repository
    places: Places
    branches: Branches
    forge: Forge
    notes: NotesWriter
    status: SourceStatus
    publisher: Publisher
    is_wanted: bool

    def announce(self, branches: Iterable[str], since: datetime = NEVER) -> None:
        """Each branch's latest release, and any others since a time that is given."""
        if self.is_wanted and not self.places.upstream:
            self.publisher.post(lambda writer: self._announce(writer, branches, since))

    def _announce(self, writer: ForgeWriter, branches: Iterable[str], since: datetime) -> None:
        published = self.forge.published_releases()
        recent = [release for release in published if release.published_at and release.published_at >= since]
        tagged = self.branches.tags() if recent else {}
        for branch in (name for name in branches if recent and name in self.branches.names):
            own = [each for each in recent if each.tag in tagged and next_tag.is_of_series(each.tag, branch)]
            if own:
                history = set(self.repository.history.range(self.branches.tip(branch).id).ids())
                own = [release for release in own if tagged[release.tag] in history]
            for release in own[-1:] if since == NEVER else own:
                self._tell(writer, branch, release, tagged[release.tag])

    def _tell(self, writer: ForgeWriter, branch: str, release: Release, commit: str) -> None:
        entries = self.notes.held_by(branch, release.tag, commit)
        numbers = {entry.pull for entry in entries if entry.pull and entry.backported}
        # One listing shows who has been told, where each pull request would take a request of its own.
        for comment in self.forge.issues.comments_since(release.published_at or NEVER) if numbers else ():
            section = markers.sections(comment.body).get(branch)
            is_told = comment.thread.is_pull and section and section.released == release.tag
            if is_told and self.forge.trusts(comment.author):
                numbers.discard(comment.thread.number)
        for pull in self.forge.pulls.several(sorted(numbers)).values():
            self.status.announce(writer, pull, branch, release)
