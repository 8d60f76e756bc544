"""One repository on GitHub: people, labels and releases here, the rest by subject."""

from functools import cached_property
from typing import Any

from backportbot.github import payloads
from backportbot.github.ci import Ci
from backportbot.github.issues import Issues
from backportbot.github.pulls import Pulls
from backportbot.github.transport import Transport, tolerating
from backportbot.model import Account, Release


class GitHub:
    def __init__(self, transport: Transport, name: str) -> None:
        self.name = name
        self._transport = transport
        self._path = f"/repos/{name}"
        self._can_write: dict[str, bool] = {}
        self._is_this: dict[str, bool] = {name.casefold(): True}
        self.pulls = Pulls(transport, name)
        self.issues = Issues(transport, name)
        self.ci = Ci(transport, name)

    def can_write(self, account: Account) -> bool:
        """By the permission itself: `author_association` is a relationship, and no right."""
        if account.is_bot:
            return False
        if account.login not in self._can_write:
            permission = None
            with tolerating(404):
                permission = self._transport.get(f"{self._path}/collaborators/{account.login}/permission")["permission"]
            self._can_write[account.login] = permission in ("owner", "admin", "maintain", "write")
        return self._can_write[account.login]

    def is_me(self, account: Account) -> bool:
        """Whether the token is this account's. Only for a bot is that worth a request."""
        authors = self.pulls.authors | self.issues.authors
        return account.login in authors or (account.is_bot and not authors and account.login == self.login)

    @cached_property
    def login(self) -> str:
        return str(self._transport.graphql("query { viewer { login } }")["viewer"]["login"])

    def is_named(self, name: str) -> bool:
        """Whether an owner/name is this repository, now or before a rename."""
        if name.casefold() not in self._is_this:
            current = ""
            with tolerating(404):
                current = self._transport.get(f"/repos/{name}")["full_name"]
            self._is_this[name.casefold()] = current.casefold() == self.name.casefold()
        return self._is_this[name.casefold()]

    def may_push(self) -> bool | None:
        """None where GitHub does not say, as for an App's token."""
        permissions = self._transport.get(self._path).get("permissions") or {}
        return bool(permissions.get("push")) if any(permissions.values()) else None

    def actions_may_open_pulls(self) -> bool | None:
        """None unless the token is an admin's."""
        with tolerating(403, 404):
            return bool(
                self._transport.get(f"{self._path}/actions/permissions/workflow")["can_approve_pull_request_reviews"]
            )
        return None

    def labels(self) -> list[str]:
        return [label["name"] for label in self._transport.pages(f"{self._path}/labels")]

    def create_label(self, name: str, description: str) -> bool:
        """Whether this call made it. Of several at once, exactly one does."""
        with tolerating(422):
            self._transport.write(
                "POST", f"{self._path}/labels", {"name": name, "color": "c5def5", "description": description[:100]}
            )
            return True
        return False

    def releases(self, tag: str) -> list[Release]:
        """Drafts can share a tag, and only the list shows them."""
        found = (payloads.release(data) for data in self._transport.pages(f"{self._path}/releases"))
        return sorted((release for release in found if release.tag == tag), key=lambda release: release.id)

    def save_release(self, release: Release) -> Release:
        body: dict[str, Any] = {
            "tag_name": release.tag,
            "target_commitish": release.commit,
            "body": release.body,
            "prerelease": release.prerelease,
        }
        if release.id:
            return payloads.release(self._transport.write("PATCH", f"{self._path}/releases/{release.id}", body))
        return payloads.release(
            self._transport.write("POST", f"{self._path}/releases", body | {"name": release.tag, "draft": True})
        )

    def delete_release(self, release: Release) -> None:
        with tolerating(404):
            self._transport.write("DELETE", f"{self._path}/releases/{release.id}")
