"""One repository on Forgejo or Gitea: releases and CI here, the rest by subject."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from backportbot.forge import protocol
from backportbot.forge.actions import workflow_triggers
from backportbot.forge.defaults import OnlineDefaults
from backportbot.forge.forgejo import payloads, workflows
from backportbot.forge.forgejo.access import Access
from backportbot.forge.forgejo.issues import ForgejoIssues
from backportbot.forge.forgejo.labels import Labels
from backportbot.forge.forgejo.pulls import ForgejoPulls
from backportbot.forge.forgejo.transport import Transport
from backportbot.forge.forgejo.writer import ForgejoWriter
from backportbot.forge.protocol import HANDLED
from backportbot.forge.retrying import tolerating
from backportbot.model import Account, Comment, Job, Release
from backportbot.model.hosted import Advisory


class Forgejo(OnlineDefaults):
    abilities = protocol.Abilities(reruns=False, unique_labels=False, signed_commits=False, advisories=False)
    hides_permissions = False  # `Access` finds its own proof

    def __init__(self, transport: Transport, name: str, bots: Sequence[str]) -> None:
        self.name, self._path = name, f"/repos/{name}"
        self._transport, self._names = transport, transport
        self._access = Access(transport, name, bots)
        self._labels = Labels(transport, name)
        self._pulls = ForgejoPulls(transport, name)
        self.pulls: protocol.Pulls = self._pulls
        self.issues: protocol.Issues = ForgejoIssues(transport, name, self._labels)
        self.unreadable: set[str] = set()

    def writer(self) -> ForgejoWriter:
        return ForgejoWriter(self._transport, self.name, self._pulls, self._labels)

    def forget(self) -> None:
        self._pulls.forget()

    def is_handled(self, comment: Comment) -> bool:
        """Whether this token or a listed bot has marked it so. A token that may not ask its name goes by writers."""
        with tolerating(404):
            marks = self._transport.pages(f"{self._path}/issues/comments/{comment.id}/reactions")
            accounts = [payloads.account(mark.get("user")) for mark in marks if mark["content"] == HANDLED]
            return any(self._access.is_ours(who) or (not self.user() and self.can_write(who)) for who in accounts)
        return False

    def can_write(self, account: Account) -> bool:
        return self._access.can_write(account)

    def trusts(self, account: Account) -> bool:
        return self._access.is_ours(account) or self.can_write(account)

    def is_unproven(self, account: Account) -> bool:
        return not self.trusts(account) and account.login in self._access.unproven

    def has_triagers(self) -> bool:
        return self._access.has_triagers()

    def user(self) -> Account | None:
        return self._access.user

    def has_issues(self) -> bool:
        return bool(self._about.get("has_issues", True)) and not self._about.get("external_tracker")

    def requires_signatures(self, branch: str) -> bool:
        """Only an admin may see that rule, and the API could not meet it."""
        return False

    def may_push(self) -> bool | None:
        permissions = self._about.get("permissions") or {}
        return bool(permissions.get("push")) if any(permissions.values()) else None

    def ci_may_open_pulls(self) -> bool | None:
        """No setting forbids it."""
        return True

    @cached_property
    def _about(self) -> payloads.Json:
        return dict(self._transport.get(self._path))

    def labels(self) -> list[str]:
        return self._labels.names()

    def releases(self, tag: str) -> list[Release]:
        found = map(payloads.release, self._transport.pages(f"{self._path}/releases"))
        return sorted((release for release in found if release.tag == tag), key=lambda release: release.id)

    def published_releases(self) -> list[Release]:
        """The latest hundred, oldest first."""
        with tolerating(404):  # a repository can turn releases off
            latest = map(payloads.release, islice(self._transport.pages(f"{self._path}/releases"), 100))
            return sorted((each for each in latest if each.published_at), key=lambda each: (each.published_at, each.id))
        return []

    def advisories(self) -> list[Advisory]:
        return []

    def checked(self, commits: Sequence[str]) -> list[str]:
        return list(commits)

    def jobs(self, commit: str) -> list[Job]:
        return payloads.jobs(self._transport.pages(f"{self._path}/commits/{commit}/status", "statuses"))

    def jobs_on_every_push(self, files: protocol.Files, branch: str) -> dict[str, list[Job]]:
        """With Actions off, a workflow is no sign of CI: a mirror keeps those of its original."""
        found = workflow_triggers.others_on_every_push(workflows.among(files, self._transport.dialect), branch)
        return found if found and self._about.get("has_actions") else {}
