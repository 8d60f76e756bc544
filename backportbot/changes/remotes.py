"""The clone's remotes, with the server and the token that go with them."""

import logging
import re
from functools import cached_property

from msgspec.structs import replace

from backportbot.changes.home_forge import Home, told_by_history
from backportbot.config import Network, RepositorySettings
from backportbot.dialects.github import GITHUB
from backportbot.errors import UsageError
from backportbot.forge import detect
from backportbot.forge.protocol import Site
from backportbot.git.remote import Remote
from backportbot.git.repository import Repository, Urls

log = logging.getLogger(__name__)


class Remotes:
    def __init__(
        self, repository: Repository, home: str, network: Network, *, offline: bool, kind: detect.Kind | None = None
    ) -> None:
        """`home` is the remote whose server counts, and `kind` the forge that the config names."""
        self._kind = kind
        self._repository, self._home, self._network, self._offline = repository, home, network, offline
        self._opened: dict[str, Remote] = {}

    @cached_property
    def site(self) -> Site:
        """Where nothing tells what kind of server it is, and it has no token as GitHub's, the history may."""
        url = self._home_url
        site = self._site_at(url)
        if self._kind or detect.kind_of(url) or not self.home_forge or site.token:
            return site
        self._kind = self.home_forge.kind
        return self._site_at(url)

    @cached_property
    def home_forge(self) -> Home | None:
        return told_by_history(self._repository)

    def mirrored(self) -> Home | None:
        """The project elsewhere that a repository on GitHub is only a copy of. Its numbers mean nothing on GitHub."""
        site = self.site
        if self._kind or site.dialect is not GITHUB or site.is_in_ci or not (home := self.home_forge):
            return None
        return home if not site.token or home.is_mirrored_by(site.forge(site.path_of(self._home_url))) else None

    def path_at(self, urls: Urls) -> str:
        """The repository that a remote stands for, such as owner/name."""
        return self.site.path_of(detect.address(urls.written, urls.fetch))

    def named(self, name: str) -> Remote:
        """One of `git remote`, or a repository's path on the same server."""
        if name in self._repository.remotes:
            return self._open(name)
        if self._is_path(name) and self.site.server:
            return self._open(name, f"{self.site.server}/{name}.git")
        raise UsageError("no_remote", f"There is no remote {name!r}. Name one of `git remote`, or an owner/name.")

    def named_or_only(self, name: str) -> Remote | None:
        """A clone's only remote stands in for a missing `origin`."""
        others = list(self._repository.remotes)
        if name == "origin" and name not in others and len(others) < 2:
            return self.named(others[0]) if others else None
        return self.named(name)

    def pushed_to(self, remote: Remote) -> Remote:
        """The fork that a remote's push URL names, or else the remote itself."""
        fork = self.site.path_of(remote.urls.push)
        own = {self.site.path_of(url).casefold() for url in (remote.urls.written, remote.urls.fetch)}
        if not self._is_path(fork) or fork.casefold() in own:
            return remote
        remote.push_address = remote.urls.fetch  # a release branch that is cut belongs in the project
        return self._open(fork, remote.urls.push)

    def arranged(self, settings: RepositorySettings) -> RepositorySettings:
        """Takes `upstream` for the project where `origin` is a personal fork of it, as `gh repo fork` leaves them.

        A downstream project has the same two remotes, and pull requests of its own.
        """
        remotes, chosen = self._repository.remotes, self._repository.settings
        if settings.remote or settings.upstream or not {"origin", "upstream"} <= remotes.keys():
            return settings
        fork, project = (self.path_at(remotes[name]).casefold() for name in ("origin", "upstream"))
        is_copy = fork != project and fork.rpartition("/")[2] == project.rpartition("/")[2]
        is_same_server = len({self._site_at(self._url_of(name)).server for name in ("origin", "upstream")}) == 1
        if not is_copy or not is_same_server or "remote.origin.gh-resolved" in chosen:
            return settings
        is_declared = chosen.get("remote.upstream.gh-resolved") == "base"
        is_downstream = self.site.forge(fork).has_pulls() if self.site.token else not is_declared
        if is_downstream:
            return settings
        log.info("origin is a fork, so this works on %s. To choose yourself, give --remote.", project)
        return replace(settings, remote="upstream", push_remote=settings.push_remote or "origin")

    def _is_path(self, name: str) -> bool:
        return bool(re.match(r"\w", name) and re.fullmatch(self.site.dialect.project_path, name))

    def _open(self, name: str, url: str | None = None) -> Remote:
        if name not in self._opened:
            remote = Remote(self._repository, name, self._network.timeout, url=url, offline=self._offline)
            if any(url.startswith("http") for url in remote.urls) and self.site.token and self.site.server:
                remote.authenticate(self.site.server, self.site.token)
            self._opened[name] = remote
        return self._opened[name]

    @property
    def _home_url(self) -> str:
        names = self._repository.remotes
        return self._url_of(self._home if self._home in names else next(iter(names), ""))

    def _url_of(self, name: str) -> str:
        urls = self._repository.remotes.get(name)
        return detect.address(urls.written, urls.fetch) if urls else ""

    def _site_at(self, url: str) -> Site:
        return detect.site_of(url, self._network, offline=self._offline, kind=self._kind)
