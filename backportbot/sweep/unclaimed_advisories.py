"""The advisories that the trunk's changelog announces, and that no change is tied to.

Some projects land such a fix under a quiet title. The bot cannot pick it, but must not call the branch complete.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from backportbot.backport.stages import Assessment
from backportbot.changes.branches import Branches
from backportbot.changes.search import landed_before
from backportbot.changes.security_screening import Screening
from backportbot.conventions import advisories, versions
from backportbot.engine.source import changelog
from backportbot.engine.source.roles import FileRoles
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit


class Unclaimed(NamedTuple):
    ids: tuple[str, ...]  # of one advisory
    summary: str
    note: Change


class UnclaimedAdvisories(Struct, frozen=True):
    repository: Repository
    branches: Branches
    screening: Screening
    roles: FileRoles

    def on(self, target: str, surveyed: Sequence[Assessment]) -> list[Unclaimed]:
        """Without those that the branch names too, in a file or a message. Its maintainers have seen to them."""
        tip, found = self.branches.tip(target), dict[str, Unclaimed]()
        for note in (each for each in surveyed if each.security.announces):
            if names := set(note.security.announces) - _claimed(note.change, surveyed):
                for each in self._announced(note.change, tip):
                    if names.issuperset(each.ids):
                        found.setdefault(each.ids[0], each)
        unnamed = [each for each in found.values() if not any(self._is_named(name, tip) for name in each.ids)]
        # The fix may be from before the survey's start.
        times = [each.note.history[-1].committed for each in unnamed]
        earlier = landed_before(self.repository.history, self.branches.trunk_tip, times)
        mended = {name for _, its in self.screening.fixes(earlier, self.branches.trunk) for name in its.advisories}
        return [each for each in unnamed if mended.isdisjoint(each.ids)]

    def _announced(self, note: Change, tip: Commit) -> Iterator[Unclaimed]:
        """As the note's changelogs read today. An id that it adds to a release of the branch's past is no news."""
        repository, text_of = self.repository, self.repository.objects.blobs.text_or_empty
        trunk, branch = repository.snapshot(self.branches.trunk_tip), repository.snapshot(tip)
        files = (file for commit in note.commits for file in repository.history.files(commit))
        for file in (file for file in files if self.roles.is_changelog(file.path)):
            shipped = [each for each in changelog.releases(text_of(branch.get(file.path))) if not each.is_open]
            latest = max(filter(None, (versions.find(each.name) for each in shipped)), default=None)
            for release in changelog.releases(text_of(trunk.get(file.path) or file.new)):
                version = versions.find(release.name)
                if not (latest and version) or latest < version:
                    for entry in map("".join, changelog.entries(release.body)):
                        yield from (Unclaimed(ids, advisories.as_title(entry), note) for ids in _advisories_in(entry))

    def _is_named(self, name: str, tip: Commit) -> bool:
        serial = advisories.serial(name)
        past = self.repository.history.range(tip.id).as_fetched()  # its fix may be from long before the cut
        messages = (commit.message for commit in past.mentioning(serial, ignore_case=True).commits())
        blobs, branch = self.repository.objects.blobs, self.repository.snapshot(tip)
        texts = (blobs.text_or_empty(branch.get(path)) for path in self.repository.files_holding(serial, tip.tree, ""))
        return any(name in advisories.ids(text) for text in (*messages, *texts))


def _claimed(note: Change, surveyed: Sequence[Assessment]) -> set[str]:
    """A later change may only mend the fix's own lines. That a branch lacks those is no sign that it is safe."""
    time = note.history[-1].committed
    fixes = (each for each in surveyed if each.security.advisories)
    telling = (fix for fix in fixes if fix.fault.affected is not False or fix.change.history[-1].committed <= time)
    return {name for fix in telling for name in fix.security.advisories}


def _advisories_in(entry: str) -> list[tuple[str, ...]]:
    pairs = list(advisories.synonyms(entry))
    return pairs + [(name,) for name in advisories.ids(entry) if not any(name in pair for pair in pairs)]
