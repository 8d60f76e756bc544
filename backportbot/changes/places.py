"""The three repositories of a run: where the release branches are, where fixes come from, and where work is pushed."""

from functools import cached_property

from backportbot.changes.remotes import Remotes
from backportbot.config import RepositorySettings
from backportbot.dialects.github import GITHUB
from backportbot.errors import UsageError
from backportbot.forge import detect
from backportbot.git.remote import Remote


class Places:
    def __init__(self, remotes: Remotes, settings: RepositorySettings) -> None:
        self.remote = remotes.named_or_only(settings.remote or "origin")  # it holds the release branches
        self._remotes, self._settings = remotes, settings

    @property
    def source_remote(self) -> Remote | None:
        return self._remotes.named(name) if (name := self._settings.upstream) else self.remote

    @property
    def push_remote(self) -> Remote:
        return self._remotes.pushed_to(
            self._remotes.named(name) if (name := self._settings.push_remote) else self.need_remote()
        )

    def need_remote(self) -> Remote:
        if self.remote is None:
            raise UsageError("no_remote", "This clone has no remote. Add one with `git remote add`, or use --local.")
        self._remotes.pushed_to(self.remote)
        return self.remote

    @cached_property
    def home(self) -> str:
        """The path of the repository with the release branches."""
        urls = self.remote.urls if self.remote else None
        return self._remotes.site.home(detect.address(urls.written, urls.fetch) if urls else "")

    def need_the_jobs_repository(self) -> None:
        """An event's numbers would mean other pull requests in a clone of another repository."""
        if (job := self._remotes.site.job_repository) and job.casefold() != self.home.casefold():
            is_action = self._remotes.site.dialect is GITHUB
            fault = f"The event is of {job}{' (GITHUB_REPOSITORY)' * is_action}, but the remote is {self.home}."
            cure = f"Check out {job}{', or name its clone in `github_workspace`' * is_action}."
            raise UsageError("bad_event", f"{fault} {cure}")

    @property
    def push_home(self) -> str:
        return self.home if self.push_remote is self.remote else self._remotes.path_at(self.push_remote.urls)

    @cached_property
    def upstream(self) -> str:
        """The path of the repository that fixes come from, when that is another one."""
        return self._remotes.path_at(self.source_remote.urls) if self._settings.upstream and self.source_remote else ""
