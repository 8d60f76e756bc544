"""One GitHub server: its addresses, its token, and what Actions says of the job that the bot runs in."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from backportbot import notices
from backportbot.config import Network
from backportbot.dialects.github import GITHUB
from backportbot.errors import BackportbotError, UsageError
from backportbot.forge.events import Event, Trigger
from backportbot.forge.github import hosting
from backportbot.forge.github.transport import Transport
from backportbot.forge.hosting import name_of, server_in
from backportbot.forge.protocol import Files, Forge


class GitHubSite:
    dialect = GITHUB

    def __init__(self, url: str, settings: Network, *, offline: bool) -> None:
        self._url, self._is_offline = url, offline
        self._transport = Transport(self._credentials, settings)

    @property
    def server(self) -> str | None:
        return self._host.server if self._host else None

    @cached_property
    def token(self) -> str | None:
        return self._host.token() if self._host and not self._is_offline else None

    @property
    def is_in_ci(self) -> bool:
        return bool(os.environ.get("GITHUB_ACTIONS"))

    @property
    def job_repository(self) -> str:
        return os.environ.get("GITHUB_REPOSITORY", "").strip()

    def home(self, url: str) -> str:
        """A Codespace sets GITHUB_REPOSITORY for every clone in it, so it counts only where the remote cannot tell."""
        at_remote, named = self.path_of(url), self.job_repository
        if not named or not url or named.casefold() == at_remote.casefold():
            return named or at_remote
        if not self.server or server_in(url) != server_in(self.server):
            notices.warn(
                f"The remote is not on {self.server or 'GitHub'}, so this takes {named} from GITHUB_REPOSITORY."
            )
            return named
        if self.is_in_ci and self.token and self._transport.is_same(named, at_remote):  # it was renamed
            return named
        notices.warn(f"GITHUB_REPOSITORY is {named}, but the remote is {at_remote}. This works on {at_remote}.")
        return at_remote

    @property
    def own_ci(self) -> set[str]:
        from backportbot.forge.actions import events

        name, path = os.environ.get("GITHUB_WORKFLOW", ""), os.environ.get("GITHUB_WORKFLOW_REF", "")
        return {name, events.workflow_file(path)} - {""}

    def triggers(self, files: Files, trunk: str) -> dict[Trigger, str]:
        from backportbot.forge.actions import workflow_triggers

        return workflow_triggers.of_the_bot(files(workflow_triggers.FOLDER), trunk)

    def path_of(self, url: str) -> str:
        return name_of(url)

    def need_token(self) -> str:
        if self._is_offline:
            raise UsageError("offline", "This needs GitHub, so it cannot run with --offline.")
        if not self.token:
            server = "" if self._host and self._host.is_named else " For GitHub Enterprise, set GITHUB_API_URL too."
            raise BackportbotError("no_token", f"There is no GitHub token. {GITHUB.token_cure}{server}")
        return self.token

    def forge(self, path: str, bots: Sequence[str] = ()) -> Forge:
        from backportbot.forge.github.client import GitHub  # a run with no token never loads it

        return GitHub(self._transport, path, bots)

    def read_event(self, name: str, payload: Mapping[str, Any]) -> Event | None:
        from backportbot.forge.actions import events

        return events.read(name, payload)

    def close(self) -> None:
        self._transport.close()

    @cached_property
    def _host(self) -> hosting.Host | None:
        return hosting.host_of(self._url)

    def _credentials(self) -> tuple[str, str]:
        token = self.need_token()
        assert self._host
        return self._host.api, token
