"""The project's own past: which of the trunk's recent changes its release branches took, and which they passed over."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backportbot.changes.trunk_changes import landings
from backportbot.conventions import commit_messages
from backportbot.engine.presence.by_message import Claims
from backportbot.git.history import History
from backportbot.model import Change, Commit

_TRUNK_COMMITS = 4_000
_DECISIONS = 1_500
_DISTINCTIVE_TITLE = 20  # characters
_ENOUGH_PICKS = 3


class Decision(NamedTuple):
    change: Change
    paths: tuple[str, ...]
    was_taken: bool


def decisions(history: History, trunk: Commit, tips: Sequence[Commit]) -> list[Decision]:
    """Newest first. A branch has decided on the changes from its cut up to the last one that it took.

    Messages alone tie a backport to its source here. A mistake only shifts a score, and hides nothing.
    """
    commits = history.range(trunk.id).newest(_TRUNK_COMMITS).as_fetched().commits()
    by_branch = [_own_commits(history, trunk, tip, commits[-1].committed) for tip in tips]
    # A release branch that is merged back brings no change of the trunk's.
    backports = {commit.id for own in by_branch for commit in own}
    changes = [
        change
        for change in landings(commits, trunk.id)
        if change.history[-1].parents and backports.isdisjoint(commit.id for commit in change.commits)
    ]
    positions = {change.history[-1].id: position for position, change in enumerate(changes)}
    taken: set[int] = set()
    decided: set[int] = set()
    for own in by_branch:
        cut = max((positions.get(parent, -1) for commit in own for parent in commit.parents), default=-1)
        picks = _claimed(Claims(history, own), changes, after=cut)
        if len(picks) >= _ENOUGH_PICKS:
            taken |= picks
            decided.update(range(cut + 1, max(picks) + 1))
    recent = {n: changes[n].history[-1] for n in sorted(decided, reverse=True)[:_DECISIONS]}
    history.load_files(recent.values())
    return [
        Decision(changes[n], tuple(file.path for file in history.files(landed)), n in taken)
        for n, landed in recent.items()
    ]


def _own_commits(history: History, trunk: Commit, tip: Commit, since: int) -> list[Commit]:
    own = history.range(tip.id, without=[trunk.id]).even_if_merged_back()
    return own.since(since).newest(_TRUNK_COMMITS).as_fetched().commits()


def _claimed(claims: Claims, changes: Sequence[Change], *, after: int) -> set[int]:
    """The positions of the changes that a branch says it took. A title that recurs stands for its latest use."""
    found, later_titles = set(), set[str]()
    for position in reversed(range(after + 1, len(changes))):
        change = changes[position]
        if any(_claimants(claims, change, later_titles)):
            found.add(position)
        later_titles.update(commit_messages.gist(commit.subject) for commit in change.history)
    return found


def _claimants(claims: Claims, change: Change, later_titles: set[str]) -> Iterator[Commit]:
    yield from claims.numbered(change.number)
    yield from claims.backports_of(change.number)
    for commit in change.history:
        yield from claims.picks_of(commit)
        if commit.is_merge:
            continue
        title = commit_messages.gist(commit.subject)
        if len(title) < _DISTINCTIVE_TITLE:
            yield from claims.written_with(commit)
        elif title not in later_titles:
            yield from claims.titled_like(commit)
