"""The protocol's answers for a forge that has nothing special to say. An adapter overrides those where it has."""

from typing import Protocol

from backportbot.forge.protocol import Pulls
from backportbot.forge.retrying import tolerating
from backportbot.model import Account, Comment, Issue, Thread
from backportbot.model.hosted import Edit, Wanted


class ForgeDefaults:
    """Nothing is read ahead, requests are not rationed, and the token outlasts any run."""

    def expect(self, wanted: Wanted) -> None:
        pass

    def forget(self) -> None:
        pass

    def has_quota_to_spare(self) -> bool:
        return True

    def token_lasts(self, seconds: float) -> float:
        return seconds

    def is_unproven(self, account: Account) -> bool:
        return False

    def has_triagers(self) -> bool:
        return False


class Names(Protocol):
    """What knows the names that a server's repositories have, and had."""

    def is_same(self, one: str, other: str) -> bool: ...


class OnlineDefaults(ForgeDefaults):
    """For a repository on a server."""

    is_online = True
    name: str
    pulls: Pulls
    _names: Names

    def is_named(self, name: str) -> bool:
        return self.is_same(name, self.name)

    def is_same(self, one: str, other: str) -> bool:
        return self._names.is_same(one, other)

    def has_pulls(self) -> bool:
        with tolerating(404):
            return any(self.pulls.recent())
        return True


class IssuesDefaults:
    """Nothing is read ahead, and nothing tells who edited a description."""

    def edits(self, issue: Issue) -> list[Edit] | None:
        return None

    def recall(self, thread: Thread) -> Issue | None:
        return None

    def recall_comments(self, thread: Thread) -> list[Comment] | None:
        return None
