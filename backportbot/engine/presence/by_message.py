"""The branch commits whose message or authorship ties them to a change."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from backportbot.conventions import backport_claims, commit_messages, references
from backportbot.git.history import History
from backportbot.model import Commit


class Claims:
    def __init__(self, history: History, commits: Sequence[Commit]) -> None:
        self._origins = _follow_trailers(history, commits)
        self._claimants = commits

    @property
    def origins(self) -> list[list[str]]:
        """What the trailers lead to, which depends on the other branches that the clone has."""
        return list(self._origins.values())

    @cached_property
    def _commits(self) -> dict[object, list[Commit]]:
        by_key: dict[object, list[Commit]] = {}
        for commit in self._claimants:
            origins = (("origin", origin[:7]) for origin in self._origins.get(commit.id, ()))
            for key in {*_keys_of(commit), *origins}:
                by_key.setdefault(key, []).append(commit)
        return by_key

    def picks_of(self, source: Commit) -> list[Commit]:
        """Commits picked from the source, directly or by way of other branches."""
        return [
            commit
            for origin in [source.id, *commit_messages.picked_from(source.message)]
            for commit in self._commits.get(("origin", origin[:7]), ())
            if any(origin.startswith(named) or named.startswith(origin) for named in self._origins[commit.id])
        ]

    def backports_of(self, number: int | None) -> list[Commit]:
        return self._commits.get(("backport", number), [])

    def said_to_backport(self, source: Commit) -> list[Commit]:
        """Commits that name its id in a sentence, and have no trailer."""
        return [
            commit
            for commit in self._commits.get(("backport", source.id[:7]), ())
            if any(map(source.id.startswith, backport_claims.backported_commits(commit.message)))
        ]

    def numbered(self, number: int | None) -> list[Commit]:
        """Commits with that pull request's number in their subject."""
        return self._commits.get(("number", number), [])

    def written_with(self, source: Commit) -> list[Commit]:
        """Commits with the same author, date and subject."""
        return self._commits.get(_authorship(source), [])

    def titled_like(self, source: Commit) -> list[Commit]:
        return self._commits.get(("subject", commit_messages.gist(source.subject)), [])


def _authorship(commit: Commit) -> tuple[str, int, str]:
    return commit.author.email.casefold(), commit.authored_at, commit_messages.gist(commit.subject)


def _keys_of(commit: Commit) -> Iterator[object]:
    if any(commit_messages.reverted(commit)[1:]):
        return
    authorship = _authorship(commit)
    yield authorship
    yield "subject", authorship[-1]
    yield from (
        ("backport", number) for number in backport_claims.backported(commit_messages.title(commit), commit.message)
    )
    if not commit_messages.picked_from(commit.message):
        yield from (("backport", name[:7]) for name in backport_claims.backported_commits(commit.message))
    # A squash lists the subjects that it joins.
    for line in [commit.subject, *re.findall(r"^\* .*", commit.message, re.M)]:
        yield from (("number", number) for number in references.bracketed_pulls(line))


def _follow_trailers(history: History, commits: Sequence[Commit]) -> dict[str, list[str]]:
    """For each commit, what it was picked from, and what that was picked from in turn."""
    origins = {commit.id: named for commit in commits if (named := commit_messages.picked_from(commit.message))}
    if origins:
        earlier = history.commits(*history.known({named for names in origins.values() for named in names}))
        further = {commit.id[:7]: commit_messages.picked_from(commit.message) for commit in earlier}
        for names in origins.values():
            names += [named for name in names for named in further.get(name[:7], ())]
    return origins
