"""The change that a pull request landed, and the changes in a stretch of history."""

from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from backportbot import dialects, limits, notices
from backportbot.changes import merge_methods
from backportbot.changes.backports import Recogniser
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.changes.script_landed import ClosedPulls, is_closed
from backportbot.conventions import advisories, commit_messages
from backportbot.engine.pick.apply import Picker
from backportbot.errors import BackportbotError
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, Pull

_TALLEST_STACK = 20


class Landed:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        branches: Branches,
        picker: Picker,
        source: Forge,
        recogniser: Recogniser,
    ) -> None:
        """`source` is the forge that fixes come from."""
        self._repository, self._places = repository, places
        self._branches, self._history = branches, repository.history
        self._picker, self._source, self._recogniser = picker, source, recogniser
        self.closed = ClosedPulls(repository, places, branches, source)
        self.arrival = cache(self._arrival)

    def of_pull(self, pull: Pull) -> Change:
        if not (commits := self._commits_of(pull)):
            return Change((), None, pull.title, pull.number, pull)
        branches, pull = self._branches, replace(pull, merge_commit=pull.merge_commit or commits[-1].id)
        originals = () if self._places.upstream else self._recogniser.originals(pull)
        is_for_feature = pull.base != branches.trunk and not (originals or branches.holds_releases(pull.base))
        change = self.of_commits(commits)
        change = replace(change, title=_title(change, pull), number=pull.number, pull=pull)
        return replace(change, originals=originals, awaits_trunk=is_for_feature and not self.arrival(pull))

    def of_commits(self, commits: Sequence[Commit]) -> Change:
        return merge_methods.of_commits(self._picker, [commits])[0]

    def of_history(self, commits: Sequence[Commit], base: str, forge: Forge) -> list[Change]:
        """The changes that landed by these commits, with their pull requests fetched in batches."""
        notices.progress(f"Reading {len(commits)} commits of {base}")
        owners, pulls = self._owners(commits, base, forge) if forge.is_online else ({}, {})
        found = merge_methods.of_commits(self._picker, merge_methods.group(commits, owners))
        return _with_pulls(found, owners, pulls)

    def with_parents(self, commit_id: str) -> Commit:
        """A public commit, after fetching what a shallow clone needs to tell what it changed or brought in."""
        history, remote = self._history, self._places.source_remote
        depth, cuts = 2, None
        while True:
            if remote:
                remote.fetch_commit(commit_id, depth)
            commit, shallow = history.commit(commit_id), self._repository.shallow_commits()
            brought = history.brought_in(commit).as_fetched().commits() if shallow else []
            if commit.id not in shallow and all(other.parents for other in brought):
                return commit
            if not remote or remote.offline:
                cure = "Run `git fetch --unshallow`."
                raise BackportbotError("shallow", f"This shallow clone ends at {commit.short}. {cure}")
            if shallow == cuts:
                return commit  # what was brought in has a root of its own
            depth, cuts = depth * 4, shallow

    def _owners(self, commits: Sequence[Commit], base: str, forge: Forge) -> tuple[dict[str, int], dict[int, Pull]]:
        """The pull request of each commit: by the forge's word, or on the trunk by the commit's own."""
        owners = forge.pulls.owners([commit.id for commit in commits], base)
        # The forge names no one for what a script landed, and for a rollup any of the pull requests in it.
        unsure = [c for c in commits if c.is_merge or c.id not in owners] if base == self._branches.trunk else []
        named = {commit.id: number for commit in unsure if (number := self.closed.named_by(commit))}
        pulls = forge.pulls.several([*owners.values(), *named.values()])
        merged = {commit: n for commit, n in named.items() if n in pulls and pulls[n].merge_commit == commit}
        by_script = self.closed.plainly_landed(commits, {n: pulls[n] for n in named.values() if n in pulls})
        return by_script | owners | merged, pulls

    def _commits_of(self, pull: Pull) -> list[Commit]:
        if pull.merge_commit is None:
            may_have_landed = is_closed(pull) and not self._branches.holds_releases(pull.base)
            return self.closed.landed_by(pull) if may_have_landed else []
        remote = self._places.source_remote
        if remote and pull.base in remote.branches:
            remote.tips([pull.base])
        tip = self.with_parents(pull.merge_commit)
        is_true_merge = tip.is_merge and tip.id != pull.head_commit
        return self._own_part(pull, tip) if is_true_merge else self._landed_commits(pull, tip)

    def _own_part(self, pull: Pull, merge: Commit) -> list[Commit]:
        """The forge calls a pull request merged by whatever merge first held its head, even a rollup of many."""
        is_batch = len(merge.parents) > 2
        if merge.parents[1:] == (pull.head_commit,) or (self.closed.named_by(merge) == pull.number and not is_batch):
            return [merge]
        brought = self._history.brought_in(merge).as_fetched().by_ancestry().oldest_first().commits()
        is_anothers = is_batch or self.closed.named_by(merge)
        if inner := [commit for commit in brought if commit.parents[1:] == (pull.head_commit,)]:
            return inner[:1]
        if not is_anothers or all(commit.id != pull.head_commit for commit in brought):
            return [merge]
        proposed = {commit.id for commit in self._source.pulls.commits(pull.number)}
        own = [commit for commit in brought if commit.id in proposed and not commit.is_merge]
        return own if own and pull.head_commit in proposed else [merge]

    def _arrival(self, pull: Pull) -> str | None:
        """The commit in the trunk's history that holds a landed pull request: its own, or a squash of its base."""
        branches = self._branches
        for _ in range(_TALLEST_STACK):
            assert pull.merge_commit
            commit = self.with_parents(pull.merge_commit)
            if self._history.range(branches.trunk_tip.id).reaches(commit):
                return commit.id
            if not (outer := self._landing_of_base(pull, commit)):
                break
            pull = outer
        return None

    def _landing_of_base(self, pull: Pull, commit: Commit) -> Pull | None:
        """The pull request that landed the branch which this one was merged into, with this one in it."""
        pulls = self._source.pulls
        last = self._history.commit(commit.parents[-1]) if commit.is_merge else commit
        for outer in pulls.recent("closed", head=pull.base):
            is_later = outer.closed_at and pull.closed_at and outer.closed_at >= pull.closed_at
            if outer.head == pull.base and is_later and (landed := self._commits_of(outer)):
                # By subject, since the branch may have been rebased.
                subjects = (each.message.strip().partition("\n")[0].strip() for each in pulls.commits(outer.number))
                if {commit.subject, last.subject}.intersection(subjects):
                    return replace(outer, merge_commit=landed[-1].id)
        return None

    def _landed_commits(self, pull: Pull, tip: Commit) -> list[Commit]:
        """One commit for a squash, several for a rebase. No field says which, so the commits must."""
        assert self._places.source_remote
        pulls, history = self._source.pulls, self._history
        if not tip.parents or self._is_plain_squash(pull, tip):
            return [tip]
        count = pull.commit_count if pull.commit_count is not None else pulls.get(pull.number).commit_count or 1
        if count == 1:
            return [tip]
        proposed = pulls.commits(pull.number)
        is_whole = len(proposed) >= count
        if is_whole and not tip.is_merge and not merge_methods.rebased([tip], proposed):
            return [tip]
        self._places.source_remote.fetch_commit(tip.id, min(count, limits.COMMITS_PER_CHANGE) + 2)
        if is_whole and tip.id == pull.head_commit:  # pushed to the trunk as it was
            own = {commit.id for commit in proposed}
            before = {parent for c in history.commits(*own) for parent in c.parents if parent not in own}
            pushed = history.range(tip.id, without=before).as_fetched()
            return pushed.without_merges().by_ancestry().oldest_first().commits()
        most = min(count, limits.COMMITS_PER_CHANGE + 1)
        chain = history.range(tip.id).as_fetched().first_parents().newest(most).commits()
        alike = merge_methods.rebased(chain, proposed)
        owners = pulls.owners([commit.id for commit in (alike[1:] if is_whole else chain)], pull.base)
        if not is_whole and not owners:
            listed = f"{dialects.current().name} lists {len(proposed)} of the {count} commits of {pull.thread}"
            cure = f"Name them as a range: A..{tip.short} --together."
            raise BackportbotError("incomplete_listing", f"{listed}, and does not say which landed. {cure}")
        run = [tip]
        for commit in chain[1:]:
            if commit.is_merge or owners.get(commit.id, pull.number if commit in alike else None) != pull.number:
                break
            run.append(commit)
        return run[::-1]

    def _is_plain_squash(self, pull: Pull, tip: Commit) -> bool:
        """Whether the commit names this pull request, and the one before it names another."""
        own, before = map(commit_messages.pull_number, (tip, self._history.commit(tip.parents[0])))
        return own == pull.number and before not in (None, pull.number)


def described(found: Sequence[Change], base: str, forge: Forge) -> list[Change]:
    """With their pull requests, fetched in batches."""
    owners = forge.pulls.owners([change.history[-1].id for change in found], base)
    return _with_pulls(found, owners, forge.pulls.several(owners.values()))


def _with_pulls(found: Sequence[Change], owners: Mapping[str, int], pulls: Mapping[int, Pull]) -> list[Change]:
    def with_pull(change: Change) -> Change:
        last = change.history[-1].id
        if not (pull := pulls.get(owners.get(last, 0))):
            return change
        pull = replace(pull, merge_commit=pull.merge_commit or last)
        return replace(
            change, title=_title(change, pull), number=pull.number, pull=pull, partial=pull.merge_commit != last
        )

    return list(map(with_pull, found))


def _title(change: Change, pull: Pull) -> str:
    """The forge offers a commit's subject as its pull request's title, even one that says nothing."""
    return change.title if advisories.is_private_merge(pull.title) else pull.title
