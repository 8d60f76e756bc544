"""What an unattended job does on any forge: reads its inputs, and hands them and its event to the bot."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from backportbot import dialects
from backportbot.errors import BackportbotError, ExitCode, UsageError
from backportbot.model import Key
from backportbot.model.reports import ActionReport, exit_code

_MODEL_INPUTS = ("model_url", "model", "model_key")


class Occasion(NamedTuple):
    """What started the job, in its forge's words."""

    event: str
    payload: Mapping[str, Any]
    default_branch: str  # only its config counts


class FinishedRun(NamedTuple):
    report: ActionReport
    fail_on_conflict: bool = False

    @classmethod
    def stopped_by(cls, error: BackportbotError) -> "FinishedRun":
        return cls(ActionReport((), (), error))

    @property
    def exit_code(self) -> ExitCode:
        code, error = exit_code(self.report.results), self.report.error
        code = ExitCode.DONE if code is ExitCode.NEEDS_PERSON and not self.fail_on_conflict else code
        return max(code, error.exit_code if error else ExitCode.DONE)


def answer(
    occasion: Occasion,
    clone: Path,
    config_file: Path | None,
    progress: Callable[[str], None],
    *,
    settings: Mapping[str, object] | None = None,
    dry_run: bool,
) -> FinishedRun:
    from backportbot.api import Bot  # late, since the Action fetches while this loads

    fail_on_conflict = flag("fail_on_conflict")
    # An input stands in for the variable of its name, and is then kept from output and commands as that is.
    os.environ.update({f"BACKPORTBOT_{name.upper()}": given(name) for name in _MODEL_INPUTS if given(name)})
    report = Bot(clone, config=given("config") or config_file, progress=progress).action(
        occasion.event,
        occasion.payload,
        default_branch=occasion.default_branch,
        to=given("target_branches").split(),
        pull=_number("source_pr_number"),
        sweep=flag("sweep"),
        settings=settings,
        run_commands=flag("run_commands"),
        wait_for_ci=_minutes("wait_for_ci"),
        dry_run=dry_run or flag("dry_run"),
    )
    return FinishedRun(report, fail_on_conflict)


def given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def flag(name: str) -> bool:
    if (text := given(name)).lower() not in ("", "true", "false"):
        raise UsageError("bad_input", f"The input {name} is {text!r}. It must be true or false.")
    return text.lower() == "true"


def _number(name: str) -> int | None:
    if (key := Key(re.sub(r"^[#!]", "", given(name)))) and not key.number:
        raise UsageError("bad_input", f"{name} is {key!r}. It must be a {dialects.current().pull_noun}'s number.")
    return key.number


def _minutes(name: str) -> float:
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]+)?", text := given(name) or "0"):
        raise UsageError("bad_input", f"{name} is {text!r}. It must be a number of minutes.")
    return float(text)
