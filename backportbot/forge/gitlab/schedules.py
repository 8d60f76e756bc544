"""Pipeline schedules. No file can hold one, so a project that has the bot's job may well have none."""

from contextlib import suppress

from backportbot.errors import BackportbotError
from backportbot.forge.gitlab.projects import Project

_SWEEP = "backportbot sweep"  # in a schedule's description, which the job's rules look for


def may_start_a_catch_up(project: Project) -> bool:
    """True too where the schedules cannot be read."""
    with suppress(BackportbotError):
        default = project.about.get("default_branch")
        active = (each for each in project.pages("pipeline_schedules") if each["active"])
        on_default = (each for each in active if each["ref"].removeprefix("refs/heads/") == default)
        return any(_SWEEP not in (each.get("description") or "").casefold() for each in on_default)
    return True
