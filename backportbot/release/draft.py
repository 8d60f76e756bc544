"""Drafts a release, pinned to the commit that passed the gate. Publishing it is left to a person."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from backportbot import dialects, notices
from backportbot.backport.publish.publishers import Publisher
from backportbot.changes.branches import Branches
from backportbot.conventions import next_tag, tags, versions
from backportbot.errors import BackportbotError, Unfinished, UsageError
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.git.repository import Repository
from backportbot.model import Release
from backportbot.model.reports import Drafted, ReleaseReport
from backportbot.release.notes.writer import NotesWriter
from backportbot.release.preparing.version_files import VersionCheck
from backportbot.release.readiness import Gate


class Drafter(Struct, frozen=True):
    repository: Repository
    branches: Branches
    forge: Forge
    gate: Gate
    notes: NotesWriter
    publisher: Publisher
    version_check: VersionCheck
    may_publish: bool = False

    def publishing(self) -> "Drafter":
        """Only where there are no drafts, so that a person has no other way to release."""
        if self.forge.abilities.draft_releases:
            cure = "Leave out --publish, and publish the draft there."
            raise UsageError("usage", f"{dialects.current().name} has draft releases. {cure}")
        return replace(self, may_publish=True)

    def next_tag(self, branch: str, *, prerelease: bool, until: str | None = None) -> str:
        """`until` is a commit on top of the branch that the release will hold too."""
        last, tip, known = self.notes.last_release(branch), self.branches.tip(branch).id, self.branches.tags()
        if last and known[last] == (until or tip) and next_tag.is_of_series(last, branch):
            raise UsageError("nothing_new", f"{branch} has nothing since {last}. To draft that, use --tag {last}.")
        history = set(self.repository.history.range(tip).ids())
        held = [name for name, commit in known.items() if commit in history]
        tag = next_tag.following(branch, last, held, known, self.branches.names.keys() - {branch}, candidate=prerelease)
        if not tag or tag in known:
            cause = f"{tag} exists elsewhere" if tag else f"neither the name nor the tags of {branch} settle it"
            raise UsageError("no_version", f"The next version is unknown: {cause}. Name it with --tag.")
        return tag

    def release(self, branches: Sequence[str], tag: str | None, *, prerelease: bool, as_list: bool) -> ReleaseReport:
        """`as_list` gives each branch a row. Otherwise the report is about the one, and has a row if that is ready."""
        if not branches:
            raise UsageError("usage", "Name a branch to release.")
        if tag is not None and len(branches) > 1:
            raise UsageError("usage", "A tag is for one branch. Leave out --tag, or release that branch alone.")
        if tag is None and as_list:
            rows = tuple(self._draft_each(branches, prerelease=prerelease))
            blockers = tuple(blocker for row in rows for blocker in row.blockers)
            return ReleaseReport(rows, notices.warnings(), all(row.ready for row in rows), blockers, None, None)
        tag = self.next_tag(branches[0], prerelease=prerelease) if tag is None else tag
        row = self._draft(branches[0], tag, prerelease=prerelease)
        rows = (row,) if row.ready or as_list else ()
        return ReleaseReport(rows, notices.warnings(), row.ready, row.blockers, row.commit, tag)

    def _draft_each(self, branches: Sequence[str], *, prerelease: bool) -> list[Drafted]:
        """A branch that fails stops no other. The newest series goes first, so that the others know of its draft."""
        rows: dict[str, Drafted] = {}
        drafted: dict[str, str] = {}
        for branch in sorted(branches, key=lambda name: (versions.order(name), name), reverse=True):
            tag = None
            try:
                tag = self.next_tag(branch, prerelease=prerelease)
                if tag in drafted:
                    cure = f"Release {branch} alone, with --tag."
                    raise UsageError("no_version", f"{tag} is the next version of {drafted[tag]} too. {cure}")
                rows[branch] = self._draft(branch, tag, prerelease=prerelease, beside=drafted)
                if rows[branch].ready:
                    drafted[tag] = branch
            except BackportbotError as error:
                rows[branch] = Drafted(branch, tag, None, prerelease, error=error)
        return [rows[branch] for branch in branches]

    def _draft(self, branch: str, tag: str, *, prerelease: bool, beside: Collection[str] = ()) -> Drafted:
        """`beside` are the tags that are drafted along with it."""
        if not self.repository.is_branch_name(tag):
            raise UsageError("bad_tag", f"{tag!r} cannot be a tag's name.")
        tip, existing = self.branches.tip(branch).id, self.forge.releases(tag)
        if any(not found.draft for found in existing):
            raise UsageError("already_released", f"{tag} is published already. Choose the next tag.")
        known = self.branches.tags()
        if (tagged := known.get(tag, tip)) != tip:
            raise UsageError("tag_exists", f"The tag {tag} exists at {tagged[:10]}, which is not the tip of {branch}.")
        disagreements = list(self.version_check.disagreements(branch, tag))
        for disagreement in disagreements:
            notices.warn(disagreement)
        readiness = self.gate.readiness(branch)
        row = Drafted(branch, tag, readiness.commit, prerelease, ready=readiness.is_ready, blockers=readiness.blockers)
        if not row.ready:
            return row
        notes = self._notes(branch, tag, readiness.commit)
        is_newest = tags.is_newest(tag, [*known, *beside], self.forge.name)
        wanted = Release(0, tag, readiness.commit, notes, True, prerelease, "", may_be_latest=is_newest)
        row = replace(row, notes=notes, latest=is_newest and not prerelease)
        if self.forge.abilities.draft_releases:
            url = self.publisher.post(lambda writer: self._save(writer, branch, wanted, existing).url)
            return replace(row, url=url)
        if not self.may_publish:
            cure = "Run again with --publish to make the tag and the release, which notifies the subscribers."
            notices.warn(f"{dialects.current().name} has no draft releases, so nothing was written. {cure}")
            return replace(row, draft=False)
        if disagreements:  # a draft can be mended, and a published tag cannot
            raise Unfinished("no_version", f"Nothing was published. {disagreements[0]}")
        url = self.publisher.post(lambda writer: writer.save_release(replace(wanted, draft=False)).url)
        return replace(row, url=url, draft=False)

    def _save(self, writer: ForgeWriter, branch: str, wanted: Release, existing: list[Release]) -> Release:
        # A later series may have come out since the draft was made.
        may_be_outdated = bool(existing) and not wanted.may_be_latest
        if not existing:
            created = writer.save_release(wanted)
            existing = self.forge.releases(wanted.tag) or [created]  # another run may have made one too
        kept, *others = existing
        for duplicate in (other for other in others if (other.body, other.commit) == (wanted.body, wanted.commit)):
            writer.delete_release(duplicate)
        if may_be_outdated or (kept.commit, kept.prerelease) != (wanted.commit, wanted.prerelease):
            earlier = kept.commit != wanted.commit and self.repository.history.find(kept.commit)
            is_untouched = earlier and kept.body.strip() == self._notes(branch, wanted.tag, earlier).strip()
            kept = writer.save_release(replace(wanted, id=kept.id, body=wanted.body if is_untouched else kept.body))
        if kept.body.strip() != wanted.body.strip():
            cure = f"`backportbot notes {branch}` prints today's."
            notices.warn(f"Someone edited the draft's notes, so they were kept. {cure}")
        return kept

    def _notes(self, branch: str, tag: str, commit: str) -> str:
        return self.notes.write(branch, releasing=tag, until=commit).text[: dialects.current().limits.release_notes]
