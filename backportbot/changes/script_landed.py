"""Pull requests that a bot or a script landed and then closed, which the forge calls unmerged."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby, takewhile

from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.changes.trunk_changes import trunk_commits
from backportbot.changes.unmerged import read_head
from backportbot.conventions import commit_messages, landing_lines
from backportbot.engine.diff.patches import Patches
from backportbot.engine.diff.similarity import containment
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Commit, Pull

_CLOCK_SKEW = 86_400
_ALIKE = 0.5  # the share of a commit's lines that the pull request must have


class ClosedPulls:
    def __init__(self, repository: Repository, places: Places, branches: Branches, source: Forge) -> None:
        self._repository, self._places = repository, places
        self._branches, self._history, self._source = branches, repository.history, source
        self._patches = Patches(repository)
        self.landed_by = cache(self._landed_by)

    def named_by(self, commit: Commit) -> int | None:
        """The one pull request that a commit claims to land."""
        numbers = {claim.number for claim in landing_lines.claims(commit)}
        return numbers.pop() if len(numbers) == 1 else None

    def surely_named_by(self, commit: Commit) -> set[int]:
        """The pull requests that a tool's line names, or else the one that the forge would have named."""
        by_tool = {claim.number for claim in landing_lines.claims(commit) if claim.is_sure}
        return by_tool or set(filter(None, [commit_messages.pull_number(commit)]))

    def plainly_landed(self, commits: Sequence[Commit], pulls: Mapping[int, Pull]) -> dict[str, int]:
        """For a stretch of the trunk: the commits whose messages alone show that they are all of a closed pull."""
        numbers = {
            commit.id: pull.number
            for commit in commits
            if (pull := pulls.get(self.named_by(commit) or 0)) and is_closed(pull) and self._is_plain(commit, pull)
        }
        runs = Counter(number for number, _ in groupby(numbers.get(commit.id) for commit in commits))
        return {commit: number for commit, number in numbers.items() if runs[number] == 1}

    def last_landing(self, commits: Sequence[Commit]) -> list[Commit]:
        """Of the commits that name one pull request, oldest first, those not reverted or landed anew."""
        if len(commits) < 2:
            return list(commits)
        between = self._history.range(commits[-1].id, without=[commits[0].id]).as_fetched()
        reverts = between.mentioning("revert", ignore_case=True).commits()
        reverted = tuple(named for revert in reverts for named in commit_messages.reverted(revert)[0])
        start = len(commits) - 1
        while start and commits[start].parents[:1] == (commits[start - 1].id,):
            start -= 1
        again = {commit_messages.gist(commit.subject) for commit in commits[start:]}
        earlier = [commit for commit in commits[:start] if commit_messages.gist(commit.subject) not in again]
        kept = [commit for commit in (*earlier, *commits[start:]) if not commit.id.startswith(reverted)] or commits
        return [kept[-1]] if kept[-1].is_merge else [commit for commit in kept if not commit.is_merge]

    def _landed_by(self, pull: Pull) -> list[Commit]:
        """The trunk's commits that landed it, oldest first. None, if it was only closed."""
        since = int(pull.created_at.timestamp()) - _CLOCK_SKEW
        recent = self._history.range(self._branches.trunk_tip.id).since(since)
        line, naming = trunk_commits(recent), recent.mentioning(str(pull.number)).by_ancestry().oldest_first()
        claiming = self._claiming(line, pull) or self._claiming(naming.commits(), pull)
        if sure := [commit for commit in claiming if self._is_sure(commit, pull)]:
            return self.last_landing(sure)
        alike = [commit for commit in claiming if self._is_alike(commit, pull)]
        if not alike:
            closing = self._source.pulls.closing_commit(pull.number)
            alike = [commit for commit in line if commit.id == closing and self._is_alike(commit, pull)]
        return self._with_neighbours(self.last_landing(alike), line, pull) if alike else []

    def _claiming(self, commits: Sequence[Commit], pull: Pull) -> list[Commit]:
        mentions = (commit for commit in commits if str(pull.number) in commit.message)
        return [
            commit for commit in mentions if any(claim.number == pull.number for claim in landing_lines.claims(commit))
        ]

    def _is_sure(self, commit: Commit, pull: Pull) -> bool:
        return any(claim.is_sure and claim.number == pull.number for claim in landing_lines.claims(commit))

    def _is_plain(self, commit: Commit, pull: Pull) -> bool:
        is_in_time = commit.committed >= pull.created_at.timestamp() - _CLOCK_SKEW
        return is_in_time and (self._is_sure(commit, pull) or (pull.commit_count == 1 and _has_title(commit, pull)))

    def _is_alike(self, commit: Commit, pull: Pull) -> bool:
        """Whether a commit that closes a pull request is that pull request, and not what replaced it."""
        assert self._places.source_remote
        if self._names_another(commit, pull):
            return False
        if not _has_title(commit, pull):
            head = read_head(self._repository, self._places.source_remote, pull, self._branches.trunk)
            proposed = self._patches.of_files(head.files(file.path for file in self._history.files(commit)))
            if containment(self._patches.of(commit), within=proposed) < _ALIKE:
                return False
        return not self._source.pulls.owners([commit.id], self._branches.trunk)

    def _names_another(self, commit: Commit, pull: Pull) -> bool:
        return bool(self.surely_named_by(commit) - {pull.number})

    def _with_neighbours(self, commits: list[Commit], line: list[Commit], pull: Pull) -> list[Commit]:
        """Of several rebased commits, often just one says what it closes."""
        if pull.commit_count == 1 or commits[-1].is_merge or not all(commit in line for commit in commits):
            return commits
        proposed = {
            (commit.email.casefold(), commit_messages.gist(commit.message.strip().partition("\n")[0]))
            for commit in self._source.pulls.commits(pull.number)
        }

        def is_own(commit: Commit) -> bool:
            is_proposed = (commit.author.email.casefold(), commit_messages.gist(commit.subject)) in proposed
            return is_proposed and not commit.is_merge and not self._names_another(commit, pull)

        first, last = line.index(commits[0]), line.index(commits[-1])
        before, after = list(takewhile(is_own, reversed(line[:first]))), takewhile(is_own, line[last + 1 :])
        between = [commit for commit in line[first : last + 1] if commit in commits or is_own(commit)]
        return [*reversed(before), *between, *after]


def is_closed(pull: Pull) -> bool:
    return not pull.is_open and not pull.merge_commit


def _has_title(commit: Commit, pull: Pull) -> bool:
    return bool(gist := commit_messages.gist(pull.title)) and gist == commit_messages.gist(
        commit_messages.title(commit)
    )
