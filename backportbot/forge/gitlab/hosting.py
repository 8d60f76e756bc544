"""Which GitLab server a remote is on, and whether the token is that server's."""

from typing import NamedTuple

from backportbot.forge.detect import kind_of
from backportbot.forge.hosting import host_in, path_in, server_in, server_named, variable

_CLOUD = "https://gitlab.com"
_CLOUD_HOSTS = ("gitlab.com", "www.gitlab.com", "altssh.gitlab.com")


class Host(NamedTuple):
    server: str
    api_root: str  # what stands before /api/v4
    owns_token: bool


def host_of(url: str) -> Host | None:
    """The token is for the server that the environment names, or else for gitlab.com. A remote alone earns none."""
    named = _named()
    if named and not _is_elsewhere(url, named.server):
        return named
    if host_in(url) in _CLOUD_HOSTS:
        return Host(_CLOUD, _CLOUD, owns_token=not named or named.server == _CLOUD)
    server = server_in(url)
    return Host(server, server, owns_token=False) if server else None


def _named() -> Host | None:
    if server := server_named("GITLAB_HOST", "GITLAB_URL"):
        return Host(server, server, owns_token=True)
    api_root = server_named("CI_API_V4_URL").removesuffix("/api/v4")
    server = server_named("CI_SERVER_URL") or api_root
    return Host(server, api_root or server, owns_token=True) if server else None


def _is_elsewhere(url: str, server: str) -> bool:
    host = host_in(url)
    if host in ("", host_in(server)):
        return False
    if variable("GITLAB_CI") and path_in(url, server) == variable("CI_PROJECT_PATH"):
        return False  # a runner may clone from another address
    if url.lower().startswith("http") or host in _CLOUD_HOSTS:
        return True
    # An SSH host may be an alias such as gitlab.com-work, or the server's name for SSH alone, unless it is known.
    return not host.startswith(f"{host_in(server)}-") and kind_of(url) == "gitlab"
