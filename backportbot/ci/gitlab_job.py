"""The entry of a GitLab CI job, which learns from its variables why it runs."""

from collections.abc import Callable
from pathlib import Path

from backportbot.ci import job
from backportbot.errors import BackportbotError, UsageError
from backportbot.forge.hosting import variable

_OF_THE_EVENT = ("CI_COMMIT_BRANCH", "CI_COMMIT_BEFORE_SHA", "CI_COMMIT_SHA")
_NO_TOKEN = (
    "The job's own CI_JOB_TOKEN cannot open merge requests, comment or label. Under Settings, CI/CD, Variables, add "
    "GITLAB_TOKEN, masked and protected, with a token that has the `api` scope. Only protected branches get it."
)


def is_running() -> bool:
    """GitLab's CI may also answer an event of a project on GitHub."""
    return bool(variable("GITLAB_CI")) and not variable("GITHUB_EVENT_NAME")


def run(
    directory: Path, config_file: Path | None, progress: Callable[[str], None], *, dry_run: bool
) -> job.FinishedRun:
    try:
        if variable("GITLAB_TOKEN") in ("", variable("CI_JOB_TOKEN")):
            raise BackportbotError("no_token", _NO_TOKEN)
        return job.answer(_occasion(), directory, config_file, progress, dry_run=dry_run)
    except BackportbotError as error:
        return job.FinishedRun.stopped_by(error)


def _occasion() -> job.Occasion:
    source, default_branch = variable("CI_PIPELINE_SOURCE"), variable("CI_DEFAULT_BRANCH")
    if not (source and default_branch):
        raise UsageError("bad_event", "In a GitLab job, `action` needs CI_PIPELINE_SOURCE and CI_DEFAULT_BRANCH.")
    return job.Occasion(source, {name: variable(name) for name in _OF_THE_EVENT}, default_branch)
