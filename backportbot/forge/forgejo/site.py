"""One Forgejo or Gitea server: its address, its token, and what Actions says of the job that the bot runs in."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from backportbot.config import Network
from backportbot.dialects import Dialect
from backportbot.dialects.forgejo import FORGEJO
from backportbot.errors import BackportbotError, UsageError
from backportbot.forge.actions import workflow_triggers
from backportbot.forge.detect import kind_of
from backportbot.forge.events import Event, Trigger
from backportbot.forge.forgejo import workflows
from backportbot.forge.forgejo.client import Forgejo
from backportbot.forge.forgejo.transport import Transport
from backportbot.forge.hosting import host_in, name_of, server_in, server_named, token_in, variable
from backportbot.forge.protocol import Files, Forge

# By the prefix of its variables: the server that a token is for, where no other is named.
_PUBLIC_SERVERS = {"FORGEJO": "https://codeberg.org", "GITEA": "https://gitea.com"}


class ForgejoSite:
    def __init__(self, url: str, settings: Network, *, offline: bool, dialect: Dialect = FORGEJO) -> None:
        self.dialect, self._url, self._is_offline = dialect, url, offline
        self._prefix = dialect.name.upper()
        self._prefixes = sorted(_PUBLIC_SERVERS, key=lambda prefix: prefix != self._prefix)
        self._transport = Transport(lambda: (f"{self.server}/api/v1", self.need_token()), settings, dialect)

    @cached_property
    def server(self) -> str | None:
        named = filter(None, map(self._named_server, self._prefixes))
        return next(filter(self._may_hold_remote, named), None) or server_in(self._url) or None

    @cached_property
    def token(self) -> str | None:
        """A remote's URL alone earns no token: it may be a mirror's, or anyone's."""
        if self._is_offline or not self.server:
            return None
        own = [each for each in self._prefixes if (self._named_server(each) or _PUBLIC_SERVERS[each]) == self.server]
        if self.is_in_ci and server_named("GITHUB_SERVER_URL") == self.server:
            own.append("GITHUB")  # the job's automatic token
        return token_in(*(f"{prefix}_TOKEN" for prefix in own))

    def _named_server(self, prefix: str) -> str:
        return server_named(f"{prefix}_SERVER_URL", *(["GITHUB_SERVER_URL"] if self.is_in_ci else []))

    def _may_hold_remote(self, server: str) -> bool:
        """A runner may clone from an inner address, and SSH may have a host or an alias of its own."""
        host = host_in(self._url)
        if self.is_in_ci or host == host_in(server):
            return True
        if self._url.lower().startswith("http"):
            return False
        return host.startswith(f"{host_in(server)}-") or kind_of(self._url) not in ("forgejo", "gitea")

    @property
    def is_in_ci(self) -> bool:
        return bool(variable("FORGEJO_ACTIONS") or variable("GITEA_ACTIONS"))

    @property
    def job_repository(self) -> str:
        return self._of_job("REPOSITORY")

    @property
    def own_ci(self) -> set[str]:
        return {self._of_job("WORKFLOW")} - {""}

    def _of_job(self, name: str) -> str:
        return (variable(f"FORGEJO_{name}") or variable(f"GITHUB_{name}")) if self.is_in_ci else ""

    def path_of(self, url: str) -> str:
        return name_of(url)

    def home(self, url: str) -> str:
        return self.path_of(url) if url else self.job_repository

    def need_token(self) -> str:
        forge = self.dialect.name
        if self._is_offline:
            raise UsageError("offline", f"This needs {forge}, so it cannot run with --offline.")
        if not self.token:
            cure = f"Set {self._prefix}_TOKEN"
            if (self._named_server(self._prefix) or _PUBLIC_SERVERS[self._prefix]) != self.server:
                cure += f", and {self._prefix}_SERVER_URL to the server that it is for"
            raise BackportbotError("no_token", f"There is no token for {self.server or forge}. {cure}.")
        return self.token

    def forge(self, path: str, bots: Sequence[str] = ()) -> Forge:
        return Forgejo(self._transport, path, bots)

    def triggers(self, files: Files, trunk: str) -> dict[Trigger, str]:
        return workflow_triggers.of_the_bot(workflows.among(files, self.dialect), trunk)

    def read_event(self, name: str, payload: Mapping[str, Any]) -> Event | None:
        return workflows.read_event(name, payload)

    def close(self) -> None:
        self._transport.close()
