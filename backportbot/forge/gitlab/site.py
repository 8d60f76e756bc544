"""One GitLab server: its addresses, its token, and what its CI says of the job that the bot runs in."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from backportbot.config import Network
from backportbot.dialects.gitlab import GITLAB
from backportbot.errors import BackportbotError, UsageError
from backportbot.forge.events import Event, Trigger
from backportbot.forge.gitlab import ci_file, events, hosting, schedules
from backportbot.forge.gitlab.client import GitLab
from backportbot.forge.gitlab.projects import Project, Projects
from backportbot.forge.gitlab.transport import Transport
from backportbot.forge.hosting import path_in, server_in, token_in, variable
from backportbot.forge.protocol import Files, Forge


class GitLabSite:
    dialect = GITLAB

    def __init__(self, url: str, settings: Network, *, offline: bool) -> None:
        self._url, self._is_offline = url, offline
        self._transport = Transport(self._credentials, settings)
        self._projects = Projects(self._transport)

    @property
    def server(self) -> str | None:
        return self._host.server if self._host else None

    @cached_property
    def token(self) -> str | None:
        if self._is_offline or not (self._host and self._host.owns_token):
            return None
        token = token_in("GITLAB_TOKEN")
        return None if token == variable("CI_JOB_TOKEN") else token

    @property
    def is_in_ci(self) -> bool:
        return bool(variable("GITLAB_CI"))

    @property
    def job_repository(self) -> str:
        return variable("CI_PROJECT_PATH")

    @property
    def own_ci(self) -> set[str]:
        return {variable("CI_JOB_NAME")} - {""}

    def path_of(self, url: str) -> str:
        return path_in(url, self.server or "")

    def home(self, url: str) -> str:
        """The job's project counts only where the remote cannot tell."""
        return self.path_of(url) if server_in(url) else self.job_repository or self.path_of(url)

    def need_token(self) -> str:
        if self._is_offline:
            raise UsageError("offline", "This needs GitLab, so it cannot run with --offline.")
        if self.token:
            return self.token
        cure = GITLAB.token_cure
        if not (self._host and self._host.owns_token):
            cure += f" It goes only to its own host, so set GITLAB_HOST to {self.server or 'the server'} too."
        elif variable("CI_JOB_TOKEN"):
            cure = f"CI_JOB_TOKEN is not enough: it cannot open a merge request, comment or label. {cure}"
            cure += " A protected variable reaches only the pipelines of protected branches."
        raise BackportbotError("no_token", f"There is no GitLab token. {cure}")

    def forge(self, path: str, bots: Sequence[str] = ()) -> Forge:
        return GitLab(Project(self._projects, path), bots)

    def triggers(self, files: Files, trunk: str) -> dict[Trigger, str]:
        found = ci_file.of_the_bot(files)
        if "schedule" in found and not self._is_scheduled:
            del found["schedule"]
        return found

    def read_event(self, name: str, payload: Mapping[str, Any]) -> Event | None:
        return events.read(name, payload)

    def close(self) -> None:
        self._transport.close()

    @cached_property
    def _host(self) -> hosting.Host | None:
        return hosting.host_of(self._url)

    @cached_property
    def _is_scheduled(self) -> bool:
        return not self.token or schedules.may_start_a_catch_up(Project(self._projects, self.home(self._url)))

    def _credentials(self) -> tuple[str, str]:
        token = self.need_token()
        assert self._host
        return self._host.api_root, token
