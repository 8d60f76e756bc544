"""Workflows that run another tool's Action."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert, field

from backportbot.errors import UsageError
from backportbot.forge.github import action_inputs
from backportbot.forge.github.action_inputs import Setting, Unhonoured
from backportbot.setup.importing import backportrc, workflow_conditions
from backportbot.setup.importing.findings import (
    NO_COUNTERPART,
    NOT_EVERY_MERGE,
    THE_LABELS,
    ForeignSetting,
    Remove,
    TargetBranches,
)

_LABEL_PREFIX = "auto_backport_label_prefix"
_KORTHOUT = ("korthout/backport-action", "zeebe-io/backport-action")
_SORENLOUV = ("sorenlouv/backport-github-action", "sqren/backport-github-action")
_DEFAULT_TOKEN = re.compile(r"\$\{\{\s*(?:secrets\.GITHUB_TOKEN|github\.token)\s*\}\}", re.I)
_COMMAND = re.compile(
    r"\b(?:npx|yarn|pnpm)\b.* backport(?:@\S+)?(?: |$)|^\s*backport -|\bcherry[_-]picker\b"
    r"|\bgit\b.* cherry-pick\b|@mergify(?:io)? (?:backport|copy)\b"
    r"|/backport(?:\s+-|\s*$)|(?:backport(?!bot)|cherry.?pick)[\w./-]{0,80}\.(?:sh|py|[cm]?js|ts|rb|pl)\b",
    re.M | re.I,
)
_OWN_NUMBER = re.compile(r"\$\{\{\s*github\.event\.(?:pull_request\.|issue\.)?number\s*\}\}", re.I)
_SHOWS_THE_LOG = re.compile(r"\s*cat \S*\.backport/\S+\.log\s*")
_OF_THE_RUN = ("github_workspace", "version")
_OF_THE_RUNNER = ("name", "runs-on", "permissions", "timeout-minutes", "concurrency", "continue-on-error", "defaults")
_UNREAD = "If it makes backports, a label may start both tools."
_KEEP_IT = "To keep that, keep the workflow and change its `uses:` line."


class _WorkflowStep(Struct):
    uses: str = ""
    run: str = ""
    name: str = ""
    condition: str = field(name="if", default="")
    given: dict[str, str] | str = field(name="with", default="")  # text where it is empty

    @property
    def action(self) -> str:
        return self.uses.partition("@")[0].strip().lower()

    @property
    def inputs(self) -> dict[str, str]:
        return {} if isinstance(self.given, str) else {key.lower(): text.strip() for key, text in self.given.items()}

    @property
    def runs_a_backport(self) -> bool:
        return any(map(_COMMAND.search, (self.run, self.inputs.get("script", ""), self.inputs.get("body", ""))))

    @property
    def is_another_tool(self) -> bool:
        return may_backport(self.action) and "backportbot" not in self.action

    @property
    def is_read(self) -> bool:
        return self.action in (*_KORTHOUT, *_SORENLOUV)

    @property
    def only_assists(self) -> bool:
        if self.action == "actions/checkout":
            return "repository" not in self.inputs
        return bool(_SHOWS_THE_LOG.fullmatch(self.run))


class _WorkflowJob(Struct):
    steps: list[_WorkflowStep] = []
    uses: str = ""
    condition: str = field(name="if", default="")


def may_backport(text: str) -> bool:
    return bool(re.search("backport|cherry.?pick", text, re.I))


def read(workflow: dict[str, Any], *, has_label_mapping: bool) -> Iterator[ForeignSetting]:
    """`has_label_mapping` is whether .backportrc.json has one, which that tool prefers to its Action's prefix."""
    jobs = convert(workflow.get("jobs", {}), dict[str, dict[str, Any]])
    for name, keys in jobs.items():
        job = convert(keys, _WorkflowJob)
        if tool := next((step.action for step in job.steps if step.is_read), None):
            yield from workflow_conditions.of_events(workflow.get("on", ""))
            idle = (_LABEL_PREFIX,) if has_label_mapping else ()
            overruled = Unhonoured(f"It did nothing, since branchLabelMapping in {backportrc.FILE} overrules it.")
            yield from (each._replace(meaning=overruled) if each.setting in idle else each for each in _job(job))
            if tool in _SORENLOUV:
                yield ForeignSetting("assigning the author", Setting("pull_request.assign_author", True))
            unknown = (key for key in keys if key not in ("steps", "if", *_OF_THE_RUNNER))
            yield from (ForeignSetting(key, NO_COUNTERPART) for key in unknown)
            part = "this workflow" if len(jobs) == 1 else f"its job {name}"
            sources = (THE_LABELS, backportrc.FILE) if tool in _SORENLOUV else (THE_LABELS,)
            how = f"Remove {part}, or a label will start both tools."
            yield ForeignSetting(tool, Remove(how, sources, (*backportrc.OF_THE_COMMAND_LINE, *idle)))
        elif other := next((step.action for step in job.steps if step.is_another_tool), None):
            yield ForeignSetting(other, Unhonoured(f"Its settings were not read. {_UNREAD}"))
        elif any(step.runs_a_backport for step in job.steps):
            yield ForeignSetting(f"job {name}", Unhonoured(f"Its script was not read. {_UNREAD}"))
        elif may_backport(job.uses) and not job.uses.startswith("./"):
            why = f"That workflow is in another repository, so it was not read. {_UNREAD}"
            yield ForeignSetting(job.uses, Unhonoured(why))


def _job(job: _WorkflowJob) -> Iterator[ForeignSetting]:
    yield from workflow_conditions.of_if(job.condition)
    for number, step in enumerate(job.steps, 1):
        if step.is_read:
            yield from workflow_conditions.of_if(step.condition)
            # As in the Action, a later input overrules what an earlier one implies.
            found = [ForeignSetting(key, meaning) for key, text in _given(step) for meaning in _meanings(key, text)]
            yield from {f.meaning.key if isinstance(f.meaning, Setting) else n: f for n, f in enumerate(found)}.values()
        elif not step.only_assists:
            why = Unhonoured("The new workflows have no such step.")
            yield ForeignSetting(f"step {step.name or step.action or number}", why)
        else:
            keys = (key for key in ("token", "ssh-key") if step.inputs.get(key))
            why = Unhonoured("It pushes with this. Give the new workflows a token that can do the same.")
            yield from (ForeignSetting(key, why) for key in keys if not _DEFAULT_TOKEN.fullmatch(step.inputs[key]))


def _given(step: _WorkflowStep) -> list[tuple[str, str]]:
    pairs = [(key, text) for key, text in step.inputs.items() if key not in _OF_THE_RUN]
    return sorted(pairs, key=lambda pair: action_inputs.NAMES.index(pair[0]) if pair[0] in action_inputs.NAMES else -1)


def _meanings(name: str, text: str) -> Iterator[Setting | Unhonoured | TargetBranches]:
    if name == "github_token":
        if not _DEFAULT_TOKEN.fullmatch(text):
            yield Unhonoured("Give the new workflows this token too, and list its App in repository.bots.")
    elif name == "source_pr_number":
        if text and not _OWN_NUMBER.fullmatch(text):
            yield Unhonoured(f"The new workflows serve the pull request that has the label. {_KEEP_IT}")
    elif "${{" in text:
        yield Unhonoured(f"It is worked out during the run. {_KEEP_IT}")
    elif not text:
        yield from [Setting("targets.label_patterns", [])] if name == "label_pattern" else []
    elif name == "target_branches":
        yield TargetBranches(text.split())
        yield Unhonoured(f"{NOT_EVERY_MERGE} {_KEEP_IT}")
    elif name == _LABEL_PREFIX:
        yield Setting("targets.label_map", {f"^{action_inputs.python_pattern(text)}(.+)$": "$1"})
    elif name == "add_original_reviewers":
        yield Setting("pull_request.copy_requested_reviewers", text.lower() == "true")
    elif name in action_inputs.NAMES:
        try:
            yield from action_inputs.meanings(name, text)
        except UsageError as error:
            yield Unhonoured(str(error))
    else:
        yield NO_COUNTERPART
