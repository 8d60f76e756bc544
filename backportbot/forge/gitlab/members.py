"""Accounts, and their roles in a project."""

from functools import cache, cached_property

from backportbot.forge.gitlab import payloads
from backportbot.forge.gitlab.projects import Project
from backportbot.forge.retrying import tolerating
from backportbot.model import Account

_DEVELOPER = 30


class Members:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.id_of = cache(self._id_of)
        self.may_push = cache(self._may_push)

    @cached_property
    def me(self) -> Account:
        return payloads.account(self._project.transport.get("/user"))

    def _id_of(self, login: str) -> int | None:
        found = self._project.transport.get("/users", username=login)
        return next((user["id"] for user in found if user["username"].casefold() == login.casefold()), None)

    def _may_push(self, login: str) -> bool:
        """`members/all` includes those who have their role through a group."""
        if user_id := self.id_of(login):
            with tolerating(404):
                member = self._project.get(f"members/all/{user_id}")
                return int(member["access_level"]) >= _DEVELOPER and member.get("membership_state") != "awaiting"
        return False
