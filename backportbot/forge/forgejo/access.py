"""Who may write. Only a repository's admin is told that of others, so any other token must find proof."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice
from urllib.parse import quote

from backportbot import notices
from backportbot.errors import Refused
from backportbot.forge.forgejo import payloads
from backportbot.forge.forgejo.transport import Transport
from backportbot.forge.retrying import tolerating
from backportbot.model import Account

_WRITING = ("write", "admin", "owner")
_MOST_WATCHED = 500
_UNPROVEN = (
    "Nothing proves that {login} may write to {repository}, so their requests and approvals do not count. "
    "If they may, give the token the scope read:organization, and put its account in each team that only reads. "
    "In a public repository, it is enough that they watch it."
)


class Access:
    def __init__(self, transport: Transport, repository: str, bots: Sequence[str]) -> None:
        self._transport, self._repository = transport, repository
        self._path = f"/repos/{repository}"
        self._bots = {bot.casefold() for bot in bots}
        self._may_write = cache(self._prove)
        self._members = cache(self._ask_members)
        self._is_told = True
        self.unproven: set[str] = set()

    @cached_property
    def user(self) -> Account | None:
        """Whose token this is. It takes the scope `read:user`."""
        with tolerating(403, 404):
            return payloads.account(self._transport.get("/user"))
        return None

    def can_write(self, account: Account) -> bool:
        return not account.is_bot and not account.is_gone and self._may_write(account.login)

    def is_ours(self, account: Account) -> bool:
        """Whether it is the token's own account, or a listed bot."""
        if account.is_gone:
            return False
        return (
            account.login.casefold() in self._bots or account.login in self._transport.authors or account == self.user
        )

    def has_triagers(self) -> bool:
        """A team that may write to issues may edit anyone's text there. True too where the teams are hidden."""
        teams = self._teams
        return teams is None or any(_writes(team, "repo.issues") and not _writes(team) for team in teams)

    def _prove(self, login: str) -> bool:
        """Only by what holds now. A past push would go on counting for someone who has lost the right since."""
        told = self._permission(login)
        if told in _WRITING:
            return True
        # Those who can be assigned are the writers, and the members of every team, even of one that only reads.
        if login not in self._assignable:
            return False
        teams = self._teams
        if teams is not None and self._is_in_none(login, [team for team in teams if not _writes(team)]):
            return True
        # Even an admin is told that a team's members only read, where the team has rights for each part.
        writing = [team for team in teams or () if _writes(team)]
        if any(login in (self._members(team["id"]) or ()) for team in writing):
            return True
        if told and teams is not None and self._is_in_none(login, writing):
            return False
        if (may_push := self._as_a_watcher(login)) is not None:
            return may_push
        self.unproven.add(login)
        notices.warn(_UNPROVEN.format(login=login, repository=self._repository))
        return False

    def _is_in_none(self, login: str, teams: Sequence[payloads.Json]) -> bool:
        """False too where a team hides its members."""
        rosters = (self._members(team["id"]) for team in teams)
        return all(roster is not None and login not in roster for roster in rosters)

    def _permission(self, login: str) -> str | None:
        """None where the server will not say."""
        if not self._is_told and not (self.user and self.user.login == login):
            return None
        try:
            return str(self._transport.get(f"{self._path}/collaborators/{quote(login)}/permission")["permission"])
        except Refused as error:
            if error.status != 403:
                return "none"
            self._is_told = False
            return None

    @cached_property
    def _assignable(self) -> set[str]:
        with tolerating(403, 404):
            return {user["login"] for user in self._transport.get(f"{self._path}/assignees") or ()}
        return set()

    @cached_property
    def _teams(self) -> list[payloads.Json] | None:
        """None where they are hidden. A person's repository answers 405, since it can have none."""
        try:
            return list(self._transport.get(f"{self._path}/teams") or ())
        except Refused as error:
            return [] if error.status == 405 else None

    def _ask_members(self, team: int) -> set[str] | None:
        """Only its own members and the organisation's owners are told, with the scope `read:organization`."""
        with tolerating(403, 404):
            return {user["login"] for user in self._transport.pages(f"/teams/{team}/members")}
        return None

    def _as_a_watcher(self, login: str) -> bool | None:
        """The public repositories that an account watches are listed with its own rights. Joining a team watches."""
        with tolerating(403, 404):
            for watched in islice(self._transport.pages(f"/users/{quote(login)}/subscriptions"), _MOST_WATCHED):
                if watched["id"] == self._repository_id:
                    return bool((watched.get("permissions") or {}).get("push"))
        return None

    @cached_property
    def _repository_id(self) -> int:
        return int(self._transport.get(self._path)["id"])


def _writes(team: payloads.Json, part: str = "repo.code") -> bool:
    return team["permission"] in ("admin", "owner") or (team.get("units_map") or {}).get(part) in _WRITING
