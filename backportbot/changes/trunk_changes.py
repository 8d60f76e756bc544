"""What landed on the trunk, as one listing of its history shows it."""

from collections.abc import Iterator, Sequence

from backportbot.conventions import commit_messages
from backportbot.git.ranges import CommitRange
from backportbot.model import Change, Commit


def trunk_commits(commits: CommitRange) -> list[Commit]:
    """The commits by which changes landed on the range's one tip, oldest first."""
    (tip,) = commits.tips
    return [landed for landed, _ in _walk({commit.id: commit for commit in commits.commits()}, tip)]


def arrivals_of(commits: Sequence[Commit], trunk: CommitRange) -> list[Commit]:
    """The commits by which these landed, oldest first."""
    if not commits:
        return []
    since = trunk.starting_at(min(commits, key=lambda commit: commit.committed)).by_ancestry().commits()
    wanted = set(commits)
    return [change.arrival for change in landings(since, trunk.tips[0]) if wanted.intersection(change.history)]


def landings(commits: Sequence[Commit], tip: str) -> list[Change]:
    """Oldest first. A merge stands for the commits that it brought in, though it may hold edits of its own."""
    return [landing(landed, brought) for landed, brought in _walk({commit.id: commit for commit in commits}, tip)]


def landing(landed: Commit, brought: Sequence[Commit] = ()) -> Change:
    title = commit_messages.title_of_merge(landed, brought) if brought else commit_messages.title(landed)
    return Change(tuple(brought or [landed]), landed, title, commit_messages.pull_number(landed))


def straight_sides(commits: Sequence[Commit], tip: str, oldest: Commit) -> dict[str, list[Commit]]:
    """For each merge from `oldest` to `tip` that brought in one row of commits: those, oldest first.

    `commits` are all that `tip` adds to the first parent of `oldest`.
    """
    unclaimed = {commit.id: commit for commit in commits}
    line = _first_parents(unclaimed, tip)
    if line[:1] != [oldest]:
        return {}
    sides = {merge.id: _claim(unclaimed, merge.parents[1:]) for merge in line if merge.is_merge}
    return {
        merge.id: sides[merge.id]
        for merge in line
        if len(merge.parents) == 2 and not any(commit.is_merge for commit in sides[merge.id])
    }


def _walk(unclaimed: dict[str, Commit], tip: str) -> Iterator[tuple[Commit, list[Commit]]]:
    """The first parents, each with what it brought in. Those behind a `git pull` or a forward merge count too."""
    for commit in _first_parents(unclaimed, tip):
        if commit_messages.is_sync_merge(commit) or commit_messages.is_forward_merge(commit):
            yield from _walk(unclaimed, commit.parents[1])
        else:
            yield commit, [each for each in _claim(unclaimed, commit.parents[1:]) if not each.is_merge]


def _first_parents(unclaimed: dict[str, Commit], tip: str) -> list[Commit]:
    line = []
    while commit := unclaimed.pop(tip, None):
        line.append(commit)
        tip = commit.parents[0] if commit.parents else ""
    return line[::-1]


def _claim(unclaimed: dict[str, Commit], tips: Sequence[str]) -> list[Commit]:
    pending, found = list(tips), []
    while pending:
        if commit := unclaimed.pop(pending.pop(), None):
            pending += commit.parents
            found.append(commit)
    return found[::-1]
