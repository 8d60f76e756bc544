"""One repository on GitHub: people, labels, releases and CI here, the rest by subject."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from urllib.parse import quote

from backportbot import notices
from backportbot.errors import ForgeError, Refused
from backportbot.forge import protocol
from backportbot.forge.actions import workflow_triggers
from backportbot.forge.defaults import OnlineDefaults
from backportbot.forge.github import payloads
from backportbot.forge.github.batch import ReadAheadQuery
from backportbot.forge.github.issues import GitHubIssues
from backportbot.forge.github.memory import Memory
from backportbot.forge.github.pulls import GitHubPulls
from backportbot.forge.github.queries import Queries
from backportbot.forge.github.transport import Transport
from backportbot.forge.github.writer import GitHubWriter
from backportbot.forge.protocol import HANDLED, Abilities
from backportbot.forge.retrying import tolerating
from backportbot.model import Account, Comment, Job, Release
from backportbot.model.hosted import Advisory, Wanted

_ASKED_SINGLY = 3
_DEFAULT_BOT = "github-actions[bot]"  # its token lasts as long as the job
_APP_TOKEN_SECONDS = 50 * 60  # of its hour, some went before the run, and some is needed to finish
_ROLLUP = "... on Commit { statusCheckRollup { state } }"
_WITHOUT_PUSH_ACCESS = (
    "Without push access to {}, the token cannot see who has it. "
    "Backports and tracking issues count if they are yours, or by someone who can be assigned there."
)


class GitHub(OnlineDefaults):
    abilities = Abilities()

    def __init__(self, transport: Transport, name: str, bots: Sequence[str]) -> None:
        self.name = name
        self._bots = {bot.casefold() for bot in bots}
        self._transport, self._names = transport, transport
        self._path = f"/repos/{name}"
        self._memory = memory = Memory()
        self._queries = queries = Queries(transport, name, memory)
        self._batch, self._can_write = ReadAheadQuery(queries, memory), memory.can_write
        self._started = time.monotonic()
        self.hides_permissions = False
        self._is_assignable = cache(self._ask_if_assignable)
        self.unreadable: set[str] = set()
        self._pulls = GitHubPulls(transport, name, memory, queries)
        self.pulls: protocol.Pulls = self._pulls
        self.issues: protocol.Issues = GitHubIssues(transport, name, memory)

    def writer(self) -> GitHubWriter:
        return GitHubWriter(self._transport, self.name, self._memory, self._pulls)

    def expect(self, wanted: Wanted) -> None:
        """Later reads of these things give them as they are now, until a write or `forget`."""
        self._batch.read(wanted)

    def forget(self) -> None:
        self._memory.forget()

    def has_quota_to_spare(self) -> bool:
        return self._transport.has_quota_to_spare

    def token_lasts(self, seconds: float) -> float:
        left = max(0, self._started + _APP_TOKEN_SECONDS - time.monotonic())
        if seconds <= left:
            return seconds
        user = self.user()
        return left if not user or (user.is_bot and user.login != _DEFAULT_BOT) else seconds

    def is_handled(self, comment: Comment) -> bool:
        """Whether this token or a listed bot has marked it so. From anyone else, the same reaction is applause."""
        if comment.id in self._memory.handled or not comment.reactions:
            return comment.id in self._memory.handled
        marks = self._transport.pages(f"{self._path}/issues/comments/{comment.id}/reactions", content=HANDLED)
        logins = (payloads.account(mark.get("user")).login for mark in marks)
        # The login's suffix tells a bot even where a reaction's account type does not.
        return any(self.trusts(Account(who, True)) if who.endswith("[bot]") else who == self._person for who in logins)

    def can_write(self, account: Account) -> bool:
        """By the permission itself: `author_association` is a relationship, and no right."""
        if account.is_bot or self.hides_permissions:
            return False
        if account.login not in self._can_write:
            self._can_write[account.login] = self._permission(account.login) in ("owner", "admin", "maintain", "write")
        return self._can_write[account.login]

    def _permission(self, login: str) -> str | None:
        try:
            return str(self._transport.get(f"{self._path}/collaborators/{login}/permission")["permission"])
        except Refused as error:
            if error.status == 403:
                self.hides_permissions = True
                notices.warn(_WITHOUT_PUSH_ACCESS.format(self.name))
            return None

    def trusts(self, account: Account) -> bool:
        """Whether an account's markers and requests count."""
        is_listed = account.is_bot and account.login.casefold() in self._bots
        if is_listed or self._is_me(account) or self.can_write(account):
            return True
        return self.hides_permissions and (account.login == self._login or self._is_assignable(account))

    def _ask_if_assignable(self, account: Account) -> bool:
        """The nearest thing to write access that anyone may read."""
        with tolerating(403, 404):
            self._transport.probe(f"{self._path}/assignees/{quote(account.login)}")
            return True
        return False

    def _is_me(self, account: Account) -> bool:
        """Whether the token is this account's. Only for a bot is that worth a request."""
        authors = self._transport.authors
        return account.login in authors or (account.is_bot and not authors and account.login == self._login)

    @cached_property
    def _login(self) -> str:
        if self._memory.login:
            return self._memory.login
        try:
            return str(self._transport.graphql("query { viewer { login } }")["viewer"]["login"])
        except ForgeError:
            if self._person:
                return self._person
            raise

    @cached_property
    def _person(self) -> str | None:
        """The token's account, as far as it takes to tell it from a person. REST names no bot."""
        with tolerating(403, 404):
            return self._memory.login or str(self._transport.get("/user")["login"])
        return None

    def has_issues(self) -> bool:
        return bool(self._about.get("has_issues", True))

    def requires_signatures(self, branch: str) -> bool:
        """Only GraphQL shows a classic protection rule to those who are not admins."""
        if branch not in self._memory.requires_signatures:
            self.expect(Wanted(branches=[branch]))
        if branch in self._memory.requires_signatures:
            return self._memory.requires_signatures[branch]
        with suppress(ForgeError):  # a plan or a server may have no rulesets, and the backport comes first
            rules = self._transport.pages(f"{self._path}/rules/branches/{quote(branch, safe='')}")
            return any(rule["type"] == "required_signatures" for rule in rules)
        return False

    @cached_property
    def _about(self) -> payloads.Json:
        return dict(self._transport.get(self._path))

    def may_push(self) -> bool | None:
        """None where GitHub does not say, as for an App's token."""
        permissions = self._about.get("permissions") or {}
        return bool(permissions.get("push")) if any(permissions.values()) else None

    def ci_may_open_pulls(self) -> bool | None:
        """None unless the token is an admin's."""
        with tolerating(403, 404):
            return bool(
                self._transport.get(f"{self._path}/actions/permissions/workflow")["can_approve_pull_request_reviews"]
            )
        return None

    def labels(self) -> list[str]:
        return [label["name"] for label in self._transport.pages(f"{self._path}/labels")]

    def releases(self, tag: str) -> list[Release]:
        """Drafts can share a tag, and only the list shows them."""
        found = (payloads.release(data) for data in self._transport.pages(f"{self._path}/releases"))
        return sorted((release for release in found if release.tag == tag), key=lambda release: release.id)

    def published_releases(self) -> list[Release]:
        """The latest hundred, oldest first."""
        latest = map(payloads.release, self._transport.get(f"{self._path}/releases", per_page=100))
        return sorted((each for each in latest if each.published_at), key=lambda each: (each.published_at, each.id))

    def advisories(self) -> list[Advisory]:
        """The latest hundred. A private repository has none, and neither has every server."""
        with tolerating(404):
            path = f"{self._path}/security-advisories"
            listed = self._transport.get(path, state="published", sort="published", per_page=100)
            return [payloads.advisory(data) for data in listed if data["state"] == "published" and data["published_at"]]
        return []

    def user(self) -> Account | None:
        """Whose token this is, where the server says."""
        with tolerating(403, 404, 405, 422, 429):
            return Account(self._login, self._login.endswith("[bot]"))
        return None

    def checked(self, commits: Sequence[str]) -> list[str]:
        """Those of the commits that CI may have reported on. A few are not worth asking about."""
        fields = [f'object(oid: "{commit}") {{ {_ROLLUP} }}' for commit in commits]
        answers = self._queries.each(fields, 100) if len(commits) > _ASKED_SINGLY else {}
        silent = {position for position, node in answers.items() if not (node and node["statusCheckRollup"])}
        return [commit for position, commit in enumerate(commits) if position not in silent]

    def jobs(self, commit: str) -> list[Job]:
        """What CI says of a commit, as far as the token may read it."""
        if commit in self._memory.jobs:
            return self._memory.jobs[commit]
        statuses = self._reports("statuses", f"commits/{commit}/status", "statuses")
        checks = self._reports("checks", f"commits/{commit}/check-runs", "check_runs")
        runs = self._reports("actions", "actions/runs", "workflow_runs", head_sha=commit)
        return payloads.jobs(statuses, checks, runs)

    def jobs_on_every_push(self, files: protocol.Files, branch: str) -> dict[str, list[Job]]:
        return workflow_triggers.others_on_every_push(files(workflow_triggers.FOLDER), branch)

    def _reports(self, permission: str, path: str, key: str, **filters: str) -> list[payloads.Json]:
        if permission in self.unreadable:
            return []
        try:
            return list(self._transport.pages(f"{self._path}/{path}", key, **filters))
        except Refused as error:
            if error.status == 403:
                self.unreadable.add(permission)
                notices.warn(
                    f"The token cannot read {permission}, so CI never counts as passed. See `backportbot doctor`."
                )
            elif error.status != 404 or permission == "statuses":  # a server may lack Actions
                raise
            return []
