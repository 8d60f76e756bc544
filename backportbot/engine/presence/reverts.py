"""Which commits of a stretch of history were reverted, and which of those came back."""

from collections.abc import Iterator, Sequence

from backportbot import dialects
from backportbot.conventions import commit_messages
from backportbot.engine.diff.patches import Patch, Patches, inverse
from backportbot.engine.diff.similarity import containment
from backportbot.model import Commit

_SAME_CHANGE = 0.6  # the share of a commit's lines that a revert undoes, or a reland redoes; less is a follow-up

_CommitName = str | int  # a short id, the gist of a title, or a pull request's number


class Reverts:
    def __init__(self, patches: Patches, commits: Sequence[Commit]) -> None:
        """`commits` are newest first."""
        self._patches, self._commits = patches, commits
        self._age = {commit.id: age for age, commit in enumerate(commits)}
        self._claims: dict[_CommitName, list[Commit]] = {}
        for commit in commits:
            for name in said_to_revert(commit):
                self._claims.setdefault(name, []).append(commit)

    def undoing(self, commit: Commit, number: int | None = None) -> Iterator[Commit]:
        """Later commits that say they revert this one, and do."""
        if not self._claims:
            return
        claims = {claim.id: claim for name in _names_of(commit, number) for claim in self._claims.get(name, ())}
        for claim in claims.values():
            if self._is_later(claim, commit) and self.undoes(claim, commit):
                yield claim

    def standing(self, commit: Commit, number: int | None = None) -> Commit | None:
        """The revert of a commit that is still in force."""
        for revert in self.undoing(commit, number):
            again = self.relanded(commit, revert)
            is_back_as_it_was = again and self._lines(again) == self._lines(commit)
            if not is_back_as_it_was and not self.standing(revert):
                return revert
        return None

    def relanded(self, commit: Commit, revert: Commit) -> Commit | None:
        """A commit after the revert that brings the change back, perhaps amended."""
        return next((later for later in self._second_tries(commit, revert) if not self.standing(later)), None)

    def undoes(self, revert: Commit, commit: Commit) -> bool:
        return containment(inverse(self._lines(commit)), within=self._patches.of(revert)) >= _SAME_CHANGE

    def _lines(self, commit: Commit) -> Patch:
        return self._patches.of(commit)

    def _second_tries(self, commit: Commit, revert: Commit) -> Iterator[Commit]:
        return (later for later in mentioning(commit, self._after(revert)) if self._redoes(later, commit))

    def _redoes(self, later: Commit, commit: Commit) -> bool:
        return containment(self._lines(commit), within=self._patches.of(later)) >= _SAME_CHANGE

    def _after(self, commit: Commit) -> Sequence[Commit]:
        return self._commits[: self._age[commit.id]]

    def _is_later(self, one: Commit, other: Commit) -> bool:
        if other.id in self._age:
            return self._age[one.id] < self._age[other.id]
        return one.committed >= other.committed


def said_to_revert(commit: Commit) -> list[_CommitName]:
    if "evert" not in commit.message and "eapply" not in commit.message:
        return []
    ids, numbers, subject = commit_messages.reverted(commit)
    names: list[_CommitName] = [*(id_[:7] for id_ in ids), *numbers, commit_messages.gist(subject)]
    return list(filter(None, names))


def _names_of(commit: Commit, number: int | None) -> list[_CommitName]:
    ids = [id_[:7] for id_ in (commit.id, *commit_messages.picked_from(commit.message))]
    numbers = filter(None, (number, commit_messages.pull_number(commit)))
    return [*ids, *numbers, _gist_of_title(commit)]


def mentioning(commit: Commit, others: Sequence[Commit]) -> Iterator[Commit]:
    """Those that name a commit by its title, its id or its pull request."""
    gist, number = _gist_of_title(commit), commit_messages.pull_number(commit)
    marks = dialects.current().before_pulls
    longest_word = max(gist.split(), key=len, default="")  # which few messages have, and the rest need no reading
    for other in others:
        has_its_title = gist and longest_word in other.message.casefold() and gist in _gist_of_title(other)
        has_its_number = number and any(f"{mark}{number}" in other.message for mark in marks)
        if has_its_title or has_its_number or commit.id[:7] in other.message:
            yield other


def _gist_of_title(commit: Commit) -> str:
    return commit_messages.gist(commit_messages.title(commit))
