"""Turns what the user named (pull requests, commits, ranges) into changes in merge order."""

import re
from collections.abc import Iterable, Sequence
from copy import copy

from msgspec.structs import replace

from backportbot import dialects, notices
from backportbot.changes.branches import Branches
from backportbot.changes.landed import Landed
from backportbot.changes.places import Places
from backportbot.changes.revisions import Revisions
from backportbot.changes.script_landed import is_closed
from backportbot.changes.trunk_changes import trunk_commits
from backportbot.conventions import landing_lines, references
from backportbot.dialects import NUMBER
from backportbot.errors import Refused, UsageError
from backportbot.forge import hosting
from backportbot.forge.offline import OfflineForge
from backportbot.forge.protocol import Forge
from backportbot.git.ranges import CommitRange
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, Key, Thread
from backportbot.model.hosted import Wanted

_LONGEST_LANDING = 86_400  # seconds between the first and the last commit that a script pushes


class Sources:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        revisions: Revisions,
        branches: Branches,
        landed: Landed,
        source: Forge,
        *,
        may_be_private: bool,
    ) -> None:
        self._places, self._revisions = places, revisions
        self._branches, self._history = branches, repository.history
        self._landed, self._source = landed, source
        self._may_be_private = may_be_private

    def even_private(self) -> "Sources":
        """For a job that publishes nothing."""
        twin = copy(self)
        twin._may_be_private = True
        return twin

    def resolve(self, sources: Iterable[str]) -> list[Change]:
        named = dict.fromkeys(filter(None, (source.strip().rstrip(",") for source in sources)))
        threads = [Thread.of_pull(number) for source in named if (number := _plain_pull(source))]
        if len(threads) > 1:
            self._source.expect(Wanted(threads=threads))
        found = {(change.keys, change.landed): change for source in named for change in self._resolve(source)}
        return self.in_merge_order(list(found.values())) if len(named) > 1 else list(found.values())

    def of_keys(self, keys: Iterable[Key]) -> list[Change]:
        """Those of a checklist's items that are changes."""
        wanted = dict.fromkeys(keys)
        pulls = self._source.pulls.several(key.number for key in wanted if key.number)
        if merged := [pull.closed_at for pull in pulls.values() if pull.closed_at and pull.merge_commit]:
            self._history.range(self._branches.trunk_tip.id).since(int(min(merged).timestamp())).prefetch()
        found = [self._landed.of_pull(pull) for pull in pulls.values()]
        for key in (key for key in wanted if not key.number):
            try:
                found += self._resolve(key)
            except UsageError as error:
                notices.warn(str(error))
        return self.in_merge_order(found)

    def in_full(self, found: Sequence[Change]) -> list[Change]:
        """Changes as history alone shows them, made fit to pick: a merge's own edits count. In merge order."""

        def checked(change: Change) -> Change:
            is_merge = change.landed and change.landed.is_merge
            return replace(change, commits=self._landed.of_commits(change.history[-1:]).commits) if is_merge else change

        return self.in_merge_order(list(map(checked, found)))

    def with_whole_pulls(self, found: Sequence[Change]) -> list[Change]:
        """History shows a rebased pull request's commits apart, and what is true of the last may not be of all."""
        plain = (change for change in found if not (change.within or change.history[-1].is_merge))
        pulls = {change.pull.number: change.pull for change in plain if change.pull}
        several = [whole for whole in map(self._landed.of_pull, pulls.values()) if len(whole.commits) > 1]
        whole_of = {commit.id: whole for whole in several for commit in whole.commits}
        changes = (whole_of.get(change.history[-1].id, change) for change in found)
        return list({change.history[-1].id: change for change in changes}.values())

    def is_public(self, commit_id: str) -> bool:
        """Whether one of the remote's branches has the commit. Only a run that tells no server may go on otherwise."""
        remote = self._places.source_remote
        if remote is None or self.is_on_the_remote(commit_id):
            return True
        if self._may_be_private:
            return False
        problem = f"{commit_id[:10]} is on no branch of {remote.name}, so it may be an embargoed fix."
        raise UsageError("not_public", f"{problem} Push it first, or pick it with --local, which tells no server.")

    def is_on_the_remote(self, commit_id: str) -> bool:
        remote = self._places.source_remote
        if remote is None:
            return False
        for branches in ([self._branches.trunk], list(remote.branches)):
            unreached = self._history.range(commit_id, without=remote.tips(branches).values())
            if unreached.as_fetched().is_empty():
                return True
            if unreached.fetched_since(self._history.commit(commit_id).committed).is_empty():
                return True
        return False

    def in_merge_order(self, found: list[Change]) -> list[Change]:
        """By ancestry, since dates can lie or tie."""
        tips = [change.landed for change in found if change.landed]
        if len(tips) < 2:
            return found
        trunk = self._history.range(self._branches.trunk_tip.id, *(tip.id for tip in tips))
        oldest = min(tips, key=lambda tip: tip.committed)
        trunk.fetched_since(oldest.committed).prefetch()
        ordered = trunk.as_fetched().by_date()
        newest_first = ordered.without(*oldest.parents).ids()
        if not {tip.id for tip in tips}.issubset(newest_first):
            newest_first = ordered.ids()
        age = {commit: age for age, commit in enumerate(newest_first)}
        return sorted(found, key=lambda change: -age[change.landed.id] if change.landed else 1)

    def _resolve(self, source: str) -> list[Change]:
        named = references.whole(source)
        is_commit_of_digits = len(source) >= 7 and source.isdigit() and self._history.find(source)
        if named and _names_a_pull(named, source) and not is_commit_of_digits:
            if named.repository and self._is_elsewhere(named):
                cure = "For a downstream project, use --upstream."
                if not self._source.is_online:
                    cure += " If that is a former name, give the number alone."
                raise UsageError("other_repository", f"{source} is not in {self._source.name}. {cure}")
            return [self._of_number(int(named.name))]
        dialect = dialects.current()
        if named and named.is_only_an_issue:
            cure = f"`backportbot find '{dialect.issue(named.name)}'` lists the changes that name it."
            if not named.repository:
                cure = f"Did you mean {dialect.pull(named.name)}? If not, {cure}"
            raise UsageError("unknown_source", f"On {dialect.name}, {source} is an issue. {cure}")
        if (
            not named
            and re.fullmatch(rf"\S*(?:!|/merge_requests/){NUMBER}\S*", source)
            and not self._history.find(source)
        ):
            cure = 'If the project is on GitLab, set repository.forge to "gitlab".'
            raise UsageError("unknown_source", f"{source!r} is no {dialect.pull_noun} of {dialect.name}. {cure}")
        is_commits_url = named and named.is_commit and named.repository
        start, dots, end = (named.name if named and is_commits_url else source).partition("..")
        if not dots:
            return [self._of_commit(self._revisions.revision(start))]
        if not start or not end or end.startswith("."):
            raise UsageError("unknown_source", f"{source!r} is not a range. Write both ends and two dots: A..B.")
        first, last = self._revisions.revision(start), self._revisions.revision(end)
        is_public = self.is_public(last)
        between = self._history.range(last, without=[first])
        whole = between.published_at(self._places.source_remote).fetched_since(0)
        commits = trunk_commits(whole if is_public else between.as_fetched())
        if is_public:
            return self._landed.of_history(commits, self._branches.trunk, self._source)
        found = self._landed.of_history(commits, self._branches.trunk, OfflineForge())
        return [replace(change, is_private=True) for change in found]

    def _is_elsewhere(self, named: references.Reference) -> bool:
        if self._source.is_online:
            return not self._source.is_named(named.repository)
        remote = self._places.source_remote
        is_name_known = remote is not None and hosting.host_in(remote.urls.written)  # a folder may be called anything
        return bool(is_name_known) and not named.is_ours

    def _of_number(self, number: int) -> Change:
        dialect, thread = dialects.current(), Thread.of_pull(number)
        if self._source.is_online:
            if pull := self._source.pulls.several([number]).get(number):
                return self._landed.of_pull(pull)
            if self._is_an_issue(number):
                cure = f"`backportbot find '{thread}'` lists the changes that name it."
                raise UsageError("unknown_source", f"{thread} is an issue, not a {dialect.pull_noun}. {cure}")
            problem = f"{self._source.name} has no {dialect.pull_noun} {thread}, or the token cannot see it."
            raise UsageError("unknown_source", f"{problem} Check the number.")

        closed = self._landed.closed

        mentions = self._history.range(self._branches.trunk_tip.id).matching(f"[#!/-]{number}")

        def named(among: CommitRange) -> list[Commit]:
            return [commit for commit in among.commits() if number in closed.surely_named_by(commit)]

        found = self._revisions.search_trunk(lambda: named(mentions.as_fetched()))
        if not found:
            cure = f"Name its commit, or let {dialect.name} be asked. {dialect.token_cure}"
            raise UsageError("unknown_source", f"No commit on {self._branches.trunk} names {thread}. {cure}")
        if all(
            any(claim.is_sure for claim in landing_lines.claims(commit)) and not commit.is_merge for commit in found
        ):
            found = named(mentions.fetched_since(found[-1].committed - _LONGEST_LANDING))
            return replace(self._landed.of_commits(closed.last_landing(found[::-1])), number=number)
        if len(found) > 1:
            listed = ", ".join(commit.short for commit in found)
            cure = "Name the ones that you mean."
            raise UsageError("ambiguous_source", f"Several commits name {thread}: {listed}. {cure}")
        return self._landed.of_commits([self._landed.with_parents(found[0].id)])

    def _is_an_issue(self, number: int) -> bool:
        """Where issues have numbers of their own, one with this number is a coincidence."""
        thread = Thread.of_issue(number)
        if str(thread) != str(Thread.of_pull(number)):
            return False
        try:
            issue = self._source.issues.get(thread)
        except Refused:
            return False
        return bool(issue and not issue.is_pull)

    def _of_commit(self, commit_id: str) -> Change:
        if not self.is_public(commit_id):
            return replace(self._landed.of_commits([self._history.commit(commit_id)]), is_private=True)
        alone = self._landed.of_commits([self._landed.with_parents(commit_id)])
        if not self._source.is_online:
            return alone
        if number := self._source.pulls.owners([commit_id], self._branches.trunk).get(commit_id):
            whole = self._landed.of_pull(self._source.pulls.get(number))
        elif closed := self._closed_by(alone.history[-1]):
            whole, number = closed, closed.number
        else:
            return replace(alone, number=None)
        return whole if whole.history == alone.history else replace(alone, number=number, pull=whole.pull, partial=True)

    def _closed_by(self, commit: Commit) -> Change | None:
        """The pull request that a script landed with this commit."""
        named = self._source.pulls.several(filter(None, [self._landed.closed.named_by(commit)])).values()
        landed = map(self._landed.of_pull, filter(is_closed, named))
        return next((change for change in landed if commit in change.history), None)


def _plain_pull(source: str) -> int | None:
    """A longer number may be the start of an unpublished commit's id, which no server must hear."""
    named = references.whole(source)
    return (
        int(named.name)
        if named and _names_a_pull(named, source) and not named.repository and len(named.name) < 7
        else None
    )


def _names_a_pull(named: references.Reference, source: str) -> bool:
    """`gh-12` refers to one in prose, but on a command line it is a branch."""
    return named.may_be_pull and bool(named.repository or not source[0].isalpha())
