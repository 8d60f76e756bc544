"""Where a remote is hosted, and the token for that host."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple

from backportbot.errors import UsageError
from backportbot.forge.hosting import checked_token, server_in, token_in, variable

_CLOUD = re.compile(r"https?://(?:www\.)?(github\.com|[\w.-]+\.ghe\.com)(?::443)?", re.I)
_GENERAL = ("GITHUB_TOKEN", "GH_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


class Host(NamedTuple):
    server: str
    api: str
    is_named: bool  # by GITHUB_SERVER_URL or GITHUB_API_URL, or by being GitHub's own

    def token(self) -> str | None:
        return token_in(*self._token_variables()) or checked_token(self._login())

    @property
    def _name(self) -> str:
        return self.server.partition("://")[2]

    def _token_variables(self) -> tuple[str, ...]:
        """A remote's URL alone earns no token: it may be GitLab's, a mirror's or anyone's."""
        if _CLOUD.fullmatch(self.server):
            return _GENERAL
        if self.is_named:  # a job's own token is for its server, and elsewhere one may be meant for github.com
            return (*_GENERAL, *_ENTERPRISE) if variable("GITHUB_ACTIONS") else (*_ENTERPRISE, *_GENERAL)
        return _ENTERPRISE if variable("GH_HOST").lower() == self._name else ()

    def _login(self) -> str | None:
        """What gh has stored for this host. It would answer with a token from the environment, whatever the host."""
        if not (gh := shutil.which("gh")):
            return None
        env = {name: value for name, value in os.environ.items() if name not in (*_GENERAL, *_ENTERPRISE)}
        command = [gh, "auth", "token", f"--hostname={self._name}"]
        answer = subprocess.run(command, input=b"", env=env, capture_output=True, check=False)
        return answer.stdout.decode().strip() or None


def host_of(url: str) -> Host | None:
    """A server that the environment names is the only one, wherever the remote is."""
    server, api = (variable(name).rstrip("/") for name in ("GITHUB_SERVER_URL", "GITHUB_API_URL"))
    for name, value in (("GITHUB_SERVER_URL", server), ("GITHUB_API_URL", api)):
        if value and not re.fullmatch(r"https?://[\w.\[\]:-]+(?<!:)(/\S*)?", value):
            raise UsageError("bad_url", f"{name} is {value!r}. It must be a URL such as https://github.example.com.")
    is_named = bool(server or api)
    if not (server := server or _server_beside(api) or server_in(url)):
        return None
    if cloud := _CLOUD.fullmatch(server):
        return Host(f"https://{cloud[1].lower()}", api or f"https://api.{cloud[1].lower()}", True)
    return Host(server, api or f"{server}/api/v3", is_named)


def _server_beside(api: str) -> str:
    if api.endswith("/api/v3"):
        return api.removesuffix("/api/v3")
    return server_in(api).replace("://api.", "://")
