"""`prepare`: takes each branch from its next tag to a pull request, or to a local branch."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from backportbot import dialects, notices
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.publish.signing import Signer
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.conventions import versions
from backportbot.errors import BackportbotError, SettingsError, Unfinished, UsageError
from backportbot.forge.protocol import ForgeWriter
from backportbot.git.repository import Repository
from backportbot.model import Commit, Pull
from backportbot.model.reports import Prepared
from backportbot.release.draft import Drafter
from backportbot.release.preparing.past_releases import PastReleases
from backportbot.release.preparing.pull_request import ReleasePulls
from backportbot.release.preparing.release_commit import ReleaseCommit, ReleaseCommits, is_untouched

_PREFIX = "prepare-release/"


class Preparer(Struct, frozen=True):
    repository: Repository
    places: Places
    branches: Branches
    parent_of: Callable[[str], Commit]  # a branch's tip, and in a local run its local backports too
    drafter: Drafter
    commits: ReleaseCommits
    pulls: ReleasePulls
    signer: Signer
    publisher: Publisher
    is_local: bool

    def prepare(self, branches: Sequence[str], tag: str | None) -> list[Prepared]:
        """Where there are several branches, one that fails stops no other."""
        if tag is not None and len(branches) > 1:
            raise UsageError("usage", "A tag is for one branch. Leave out --tag, or prepare each branch by itself.")
        rows = []
        for branch in branches:
            notices.progress(f"Preparing {branch}")
            try:
                rows.append(self._prepare(branch, tag))
            except BackportbotError as error:
                if isinstance(error, SettingsError) or (len(branches) == 1 and isinstance(error, UsageError)):
                    raise
                row = Prepared(branch, tag, "failed", reason=str(error), reason_code=error.code)
                rows.append(replace(row, status="blocked") if isinstance(error, Unfinished | UsageError) else row)
        return rows

    def _prepare(self, branch: str, tag: str | None) -> Prepared:
        tip, parent = self.branches.tip(branch), self.parent_of(branch)
        given = self._chosen_earlier(branch) if tag is None else tag.strip()
        tag = self.drafter.next_tag(branch, prerelease=False, until=parent.id) if given is None else given
        past = PastReleases(self.repository, self.branches, self.places.remote, self._version(tag))
        made = self.commits.make(branch, parent, past, is_tag_given=given is not None)
        if not self.is_local:
            made = self._as_prepared_in_private(branch, made, parent)
        for doubt in made.doubts:
            notices.warn(f"{branch}: {doubt}")
        row = Prepared(branch, tag, "prepared", files=made.files)
        if made.files:
            return self._deliver(row, tag, made, tip)
        if made.doubts and not made.knows_version_files:
            return replace(row, status="blocked", reason=made.doubts[0], reason_code="no_version_files")
        return replace(row, status="unchanged", reason=f"Its files have {tag} already.")

    def _chosen_earlier(self, branch: str) -> str | None:
        """The open pull request's tag, unless a release has overtaken it."""
        tag = None if self.is_local else self.pulls.tag_under_way(branch, self.branches.pushable(_PREFIX + branch))
        if not tag or not (chosen := versions.parse(tag)) or tag in self.branches.tags():
            return None
        last = versions.parse(self.drafter.notes.last_release(branch) or "")
        return tag if not last or last < chosen else None

    def _version(self, tag: str) -> versions.Version:
        version = versions.parse(tag)
        if not version or not self.repository.is_branch_name(tag):
            raise UsageError("bad_tag", f"{tag!r} does not read as a version. Give --tag one such as v1.2.3.")
        if tag in self.branches.tags():
            raise UsageError("tag_exists", f"The tag {tag} exists already. Choose the next one.")
        return version

    def _deliver(self, row: Prepared, tag: str, made: ReleaseCommit, tip: Commit) -> Prepared:
        head = self.branches.pushable(_PREFIX + row.branch)
        row, lease = replace(row, head=head), self.publisher.tip_of(head)
        existing = self.repository.history.commit(lease) if lease else None
        if existing and not self._may_replace(existing, row.branch, head, tip):
            reason = f"{head} holds someone's work, so it stays as it is. Delete it to start afresh."
            return _with_pull(
                replace(row, status="kept", commit=lease, reason=reason), self.pulls.find(row.branch, head)
            )
        is_current = existing is not None and self._is_alike(existing, made.commit, tip)
        commit = existing.id if existing and is_current else made.commit.id

        def keep() -> str:
            if not is_current:
                self.repository.objects.keep(commit, tip.id)
                self.repository.set_branch(head, commit, lease)
            return commit

        def publish(writer: ForgeWriter) -> Prepared:
            pushed = commit if is_current else self._push(writer, commit, row.branch, head, lease)
            return _with_pull(replace(row, commit=pushed), self.pulls.save(writer, row.branch, head, tag, made))

        if self.is_local:
            return replace(row, commit=self.publisher.keep(keep))
        return self.publisher.post(publish) or _with_pull(row, self.pulls.find(row.branch, head))

    def _push(self, writer: ForgeWriter, commit: str, branch: str, head: str, lease: str | None) -> str:
        base = self.branches.tip(branch).id
        if self.signer.is_needed(branch):
            commit = self.signer.sign_commits(writer, commit, base)
        self.repository.objects.keep(commit, base)
        self.places.push_remote.push(head, commit, lease)
        return commit

    def _may_replace(self, existing: Commit, branch: str, head: str, tip: Commit) -> bool:
        """Whether it holds only the bot's work, or work that has been merged."""
        if is_untouched(existing) and (self.is_local or self._is_merged(existing.parents[0], tip)):
            return True
        if self._is_merged(existing.id, tip):
            return True
        closed = self.pulls.find(branch, head, "closed")
        return closed is not None and bool(closed.merge_commit) and closed.head_commit == existing.id

    def _is_merged(self, commit: str, tip: Commit) -> bool:
        return self.repository.history.range(commit, without=[tip.id]).is_empty()

    def _is_alike(self, existing: Commit, fresh: Commit, tip: Commit) -> bool:
        if not is_untouched(existing) or (existing.tree, existing.subject) != (fresh.tree, fresh.subject):
            return False
        return self.repository.history.is_ancestor(tip.id, existing.parents[0])

    def _as_prepared_in_private(self, branch: str, made: ReleaseCommit, parent: Commit) -> ReleaseCommit:
        history, head = self.repository.history, self.branches.pushable(_PREFIX + branch)
        private = history.find(f"refs/heads/{head}")
        if (
            not private
            or not made.files
            or is_untouched(own := history.commit(private))
            or own.tree == made.commit.tree
        ):
            return made
        if edited := self.commits.as_edited(made, parent, own):
            notices.warn(f"The release commit is your local {head}, with its dates as you left them.")
            return edited
        notices.warn(f"Your local branch {head} has edits of your own, which the {dialects.current().pull_noun} lacks.")
        return made


def _with_pull(row: Prepared, pull: Pull | None) -> Prepared:
    return replace(row, pull_request=pull.number, url=pull.url) if pull else row
