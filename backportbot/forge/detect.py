"""Tells which forge a clone belongs to. An adapter is imported only once it is chosen."""

import re
from typing import Literal

from backportbot.config import Network
from backportbot.forge.hosting import host_in, variable
from backportbot.forge.protocol import Site

Kind = Literal["github", "gitlab", "forgejo", "gitea"]

_NAMES_A_REPOSITORY = re.compile(r"(?:\w+://[^/]+/|[^/]+\.[^/]+:/?)[^/]+/[^/]+")
# The variables in which a person names a server of their own.
SERVER_VARIABLES: dict[Kind, tuple[str, ...]] = {
    "gitlab": ("GITLAB_HOST", "GITLAB_URL"),
    "forgejo": ("FORGEJO_SERVER_URL",),
    "gitea": ("GITEA_SERVER_URL",),
    "github": ("GITHUB_SERVER_URL", "GITHUB_API_URL", "GH_HOST"),
}
# A host's name tells how it spells things, which earns it no token.
_HOSTS: dict[Kind, str] = {
    "gitlab": r"gitlab\..+|salsa\.debian\.org|invent\.kde\.org|code\.videolan\.org|framagit\.org",
    "forgejo": r"forgejo\..+|codeberg\.org|code\.forgejo\.org|code\.ffmpeg\.org",
    "gitea": r"gitea\..+|projects\.blender\.org",
}


def kind_of(url: str) -> Kind | None:
    """By the CI's variables, or else by the remote's host. None where neither tells."""
    host = host_in(url)
    if host in ("github.com", "www.github.com") or host.endswith(".ghe.com"):  # any CI may serve a project there
        return "github"
    if in_ci := _kind_of_actions():
        return in_ci
    named = {kind: [_host_named(name) for name in names if variable(name)] for kind, names in SERVER_VARIABLES.items()}
    if at_host := next((kind for kind in named if host in named[kind]), None):
        return at_host
    if named["github"] and variable("GITHUB_REPOSITORY"):  # the remote is a mirror of that
        return "github"
    if known := next((kind for kind in _HOSTS if re.fullmatch(_HOSTS[kind], host)), None):
        return known
    if variable("GITHUB_SERVER_URL") or variable("GITHUB_API_URL"):
        return "github"
    return "gitlab" if variable("GITLAB_CI") else None


def site_of(url: str, settings: Network, *, offline: bool, kind: Kind | None = None) -> Site:
    kind = kind or kind_of(url)
    if kind == "gitlab":
        from backportbot.forge.gitlab.site import GitLabSite

        return GitLabSite(url, settings, offline=offline)
    if kind in ("forgejo", "gitea"):
        from backportbot.dialects.forgejo import FORGEJO, GITEA
        from backportbot.forge.forgejo.site import ForgejoSite

        return ForgejoSite(url, settings, offline=offline, dialect=GITEA if kind == "gitea" else FORGEJO)
    from backportbot.forge.github.site import GitHubSite

    return GitHubSite(url, settings, offline=offline)


def address(written: str, spelt_out: str) -> str:
    """The one of a URL's two forms that names the repository. `insteadOf` spells out a shorthand, or picks a mirror."""
    return written if _NAMES_A_REPOSITORY.match(written) else spelt_out


def _kind_of_actions() -> Kind | None:
    """Forgejo's runner also sets Gitea's variables, and both set GitHub's."""
    if variable("FORGEJO_ACTIONS"):
        return "forgejo"
    if variable("GITEA_ACTIONS"):
        return "gitea"
    return "github" if variable("GITHUB_ACTIONS") else None


def _host_named(name: str) -> str:
    value = variable(name)
    return host_in(value if "://" in value else f"https://{value}")
