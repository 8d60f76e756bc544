"""The entry of a job in Actions: GitHub's, or Forgejo's and Gitea's, which hand over an event in the same way."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from backportbot import head_start
from backportbot.ci import job
from backportbot.errors import BackportbotError, UsageError
from backportbot.forge.github import action_inputs, payloads
from backportbot.model import Pull

DEFAULT_TOKEN_WARNING = (
    "This run uses the default GITHUB_TOKEN. CI on its pull requests waits for a writer's approval (on GitHub "
    "Enterprise Server it does not start), and its labels start no workflows. Pass an App's token as `github_token`."
)


def run(
    directory: Path, config_file: Path | None, progress: Callable[[str], None], *, dry_run: bool
) -> job.FinishedRun:
    try:
        uses_default_token = job.flag("uses_default_token")
        (event, payload), (settings, unhonoured) = _event(), _settings()
        default_branch = (payload.get("repository") or {}).get("default_branch") or _scheduled_branch(event)
        occasion, clone = job.Occasion(event, payload, default_branch), directory / job.given("github_workspace")
        tables = action_inputs.as_tables(settings)
        finished = job.answer(occasion, clone, config_file, progress, settings=tables, dry_run=dry_run)
    except BackportbotError as error:
        return job.FinishedRun.stopped_by(error)
    report = finished.report
    of_token = [DEFAULT_TOKEN_WARNING] if uses_default_token and any(row.created for row in report) else []
    return finished._replace(report=replace(report, warnings=(*unhonoured, *report.warnings, *of_token)))


def fetch_ahead() -> None:
    """Starts on what a merge will need. Whatever fails here, `run` meets again and reports."""
    event, payload = _event()
    default_branch = payload["repository"]["default_branch"]
    merged: Pull | str
    if event == "push" and payload["ref"] == f"refs/heads/{default_branch}":
        merged = payload["after"]
    elif event.startswith("pull_request") and payload["action"] == "closed":
        merged = payloads.pull(payload["pull_request"])
    else:
        return
    clone, overrides = Path(job.given("github_workspace")), action_inputs.as_tables(_settings()[0])
    to = job.given("target_branches").split()
    head_start.fetch_targets(merged, clone, default_branch, job.given("config"), overrides, to)


def _settings() -> tuple[dict[str, object], list[str]]:
    """What the inputs lay over the config, and a warning for each that cannot be honoured."""
    settings, warnings = {}, []
    for name in filter(job.given, action_inputs.NAMES):
        for meaning in action_inputs.meanings(name, job.given(name)):
            if isinstance(meaning, action_inputs.Setting):
                settings[meaning.key] = meaning.value
            elif meaning.misdirects:
                raise UsageError("bad_input", f"Nothing was done, because of the input {name}. {meaning.why}")
            else:
                warnings.append(f"The input {name} is not honoured. {meaning.why}")
    return settings, warnings


def _event() -> tuple[str, dict[str, Any]]:
    try:
        return os.environ["GITHUB_EVENT_NAME"], dict(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()))
    except (KeyError, OSError, ValueError, TypeError):
        needs = "it needs GITHUB_EVENT_NAME, and a JSON file at GITHUB_EVENT_PATH"
        raise UsageError("bad_event", f"`action` runs in a CI job. Outside GitLab's, {needs}.") from None


def _scheduled_branch(event: str) -> str:
    """A schedule's payload may not describe the repository, and a schedule runs on the default branch."""
    if event == "schedule" and (branch := os.environ.get("GITHUB_REF", "").removeprefix("refs/heads/")):
        return branch
    raise UsageError("bad_event", "The event does not name the default branch, so no config can be trusted.")
