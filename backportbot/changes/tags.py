"""Which of a release branch's releases have a commit in their history."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from backportbot import limits
from backportbot.conventions import next_tag, versions
from backportbot.git.history import History
from backportbot.model import Commit


class Tags:
    def __init__(self, history: History, tags: Mapping[str, str], branch: str, tip: Commit, oldest: Commit) -> None:
        """Knows the branch's history from `oldest` on."""
        self._history = history
        commits = history.range(tip.id).starting_at(oldest).by_date().oldest_first().commits()
        names = {tags[name]: name for name in reversed(_best_known_first(tags))}
        own = {tagged for tagged, name in names.items() if is_claimed(name, branch)}
        for outside in history.commits(*history.known(sorted(own.difference(commit.id for commit in commits)))):
            if outside.committed >= oldest.committed and (apart := bump_beside(history, outside.id, tip.id)):
                commits = _with_bump(commits, apart)
        self.in_order: Sequence[tuple[str, Commit]] = [(names[c.id], c) for c in commits if c.id in names]
        self._known = {commit.id for commit in commits}
        self._first: dict[str, int] = {}
        unreleased = {commit.id: commit.parents for commit in commits}
        for n, (_, tagged) in enumerate(self.in_order):
            pending = [tagged.id]
            while pending:
                if (commit := pending.pop()) in unreleased:
                    self._first[commit] = n
                    pending += unreleased.pop(commit)

    def holding(self, commits: Collection[Commit]) -> Iterator[tuple[str, Commit]]:
        """The oldest first."""
        known = [commit for commit in commits if commit.id in self._known]
        if any(commit.id not in self._first for commit in known):
            return
        # A rebase gives its commits one date, so some may lie before the one that was taken for the oldest.
        start = max((self._first[commit.id] for commit in known), default=0)
        for place, (name, tagged) in enumerate(self.in_order[start:], start):
            # A later tag may be on another line of history, which was merged in since.
            unsure = (commit for commit in commits if self._first.get(commit.id) != place)
            if all(self._history.is_ancestor(commit.id, tagged.id) for commit in unsure):
                yield name, tagged


def is_claimed(tag: str, branch: str) -> bool:
    """Whether the branch's name says that the release is its own."""
    return len(versions.series(branch)) > 1 and next_tag.is_of_series(tag, branch)


def bump_beside(history: History, tagged: str, tip: str) -> list[Commit]:
    """The few commits, newest first, of a version bump that is tagged and that the branch does not hold."""
    apart = history.range(tagged, without=[tip]).as_fetched().newest(limits.COMMITS_OF_A_BUMP + 1).commits()
    return apart if len(apart) <= limits.COMMITS_OF_A_BUMP else []


def _with_bump(commits: list[Commit], apart: Sequence[Commit]) -> list[Commit]:
    """It goes right after the commit that it was made on."""
    base = next((place for place, commit in enumerate(commits) if commit.id in apart[-1].parents), None)
    return commits if base is None else [*commits[: base + 1], *reversed(apart), *commits[base + 1 :]]


def _best_known_first(names: Collection[str]) -> list[str]:
    """The names of releases. Of several for one commit, people know a stable version best."""
    parsed = [version for name in sorted(names) if (version := versions.parse(name)) and not version.is_development]
    parsed.sort(key=lambda version: (not version.is_stable, version.rank))
    return list(map(str, parsed))
