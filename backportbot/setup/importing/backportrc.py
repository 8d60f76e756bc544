"""sorenlouv/backport's .backportrc.json."""

import re
from collections.abc import Iterator
from typing import Any

import json5
from msgspec import Struct, convert

from backportbot.forge.github import action_inputs
from backportbot.forge.github.action_inputs import Setting, Unhonoured
from backportbot.setup.importing.findings import (
    NO_COUNTERPART,
    NO_DRAFTS,
    NOT_EVERY_MERGE,
    ForeignSetting,
    TargetBranches,
    worded,
)

FILE = ".backportrc.json"
# These shape the tool's prompts and hints, and nothing that its Action does.
OF_THE_COMMAND_LINE = (
    "backportBinary",
    "details",
    "editor",
    "fork",
    "maxCount",
    "maxNumber",
    "multipleBranches",
    "multipleCommits",
    "verbose",
)
# That tool heeds a former name only where the new one is absent.
_SUCCESSORS = {
    "addOriginalReviewers": "copySourcePRReviewers",
    "autoResolveConflictsWithTheirs": "conflictResolution",
    "branches": "targetBranchChoices",
    "commitConflicts": "conflictResolution",
    "labels": "targetPRLabels",
}
_RENAMED = {
    "sourceBranch": "repository.trunk",
    "signoff": "pick.sign_off",
    "assignees": "pull_request.assignees",
    "autoMergeMethod": "pull_request.merge_method",
    "copySourcePRReviewers": "pull_request.copy_all_reviewers",
    "addOriginalReviewers": "pull_request.copy_all_reviewers",
    "commitConflicts": "conflicts.draft",
}
_NOT_CARRIED = {
    "sourcePRLabels": Unhonoured("The original gets one of [status_labels] for each branch."),
    "fork": Unhonoured("To push to a fork, give --push-remote."),
    "draft": NO_DRAFTS,
}
_FROM_THE_CLONE = ("repoOwner", "repoName", "upstream", "$schema", "//")
_VARIABLES = {
    "targetBranch": "${target_branch}",
    "commitMessages": "${pull_title} (#${pull_number})",
    "defaultPrDescription": "${pull_description}",
    "sourcePullRequest.title": "${pull_title}",
    "sourcePullRequest.number": "${pull_number}",
}
_BRANCH_FIELDS = {"targetBranch": "{target}", "refValues": "pr-{source}", "sourcePullRequest.number": "{source}"}


class _BranchChoice(Struct):
    name: str
    value: str = ""


def parse(text: str) -> dict[str, Any]:
    return {name: value for name, value in convert(json5.loads(text), dict[str, Any]).items() if value is not None}


def read(options: dict[str, Any]) -> Iterator[ForeignSetting]:
    for name, value in options.items():
        if name not in _FROM_THE_CLONE and _SUCCESSORS.get(name) not in options:
            yield from (ForeignSetting(name, meaning) for meaning in _meanings(name, value))
    if options.get("autoMerge") is True and not options.get("autoMergeMethod"):
        yield ForeignSetting("autoMerge", Setting("pull_request.merge_method", "merge"))


def _meanings(name: str, value: Any) -> Iterator[Setting | Unhonoured | TargetBranches]:
    match name:
        case "targetBranchChoices" | "targetBranches" | "branches":
            choices: list[str | _BranchChoice] = convert(value, list[str | _BranchChoice])
            yield TargetBranches([each if isinstance(each, str) else each.value or each.name for each in choices])
            if name == "targetBranches" and choices:
                yield Unhonoured(f"That tool's Action sends each merged pull request there. {NOT_EVERY_MERGE}")
        case "branchLabelMapping":
            yield _label_map(convert(value, dict[str, str]))
        case "targetPRLabels" | "labels":
            labels = convert(value, list[str])
            templates = [label for label in labels if re.search(r"\{|\$\d", label)]
            yield Setting("pull_request.add_labels", [label for label in labels if label not in templates])
            yield from (Unhonoured(f"{label} is a template, and a label is not.") for label in templates)
        case "copySourcePRLabels":
            given = [value] if isinstance(value, str) else value
            patterns = [".*"] * given if isinstance(given, bool) else convert(given, list[str])
            yield Setting("pull_request.copy_label_patterns", list(map(action_inputs.python_pattern, patterns)))
        case "reviewers":
            reviewers = convert(value, list[str])
            yield Setting("pull_request.reviewers", [login for login in reviewers if "/" not in login])
            yield Setting("pull_request.team_reviewers", [team for team in reviewers if "/" in team])
        case "fork" | "draft" | "autoResolveConflictsWithTheirs" if not value:
            pass  # as the bot does
        case "autoMerge":
            yield Setting("pull_request.auto_merge", value)
        case "conflictResolution" | "autoResolveConflictsWithTheirs" if value in ("theirs", True):
            yield Unhonoured("The bot never settles a conflict by dropping the branch's side.")
        case "conflictResolution":
            yield Setting("conflicts.draft", value == "commit")
        case "prTitle":
            yield worded("pull_request.title", convert(value, str), _VARIABLES)
        case "prDescription":
            yield worded("pull_request.body", convert(value, str), _VARIABLES)
        case "backportBranchName":
            named = worded("pick.branch_name", convert(value, str), _BRANCH_FIELDS)
            yield action_inputs.branch_name(str(named.value) if isinstance(named, Setting) else "")
        case _:
            yield Setting(_RENAMED[name], value) if name in _RENAMED else _NOT_CARRIED.get(name, NO_COUNTERPART)


def _label_map(mapping: dict[str, str]) -> Setting | Unhonoured:
    """All or nothing, since a later pattern would take the labels of one that was dropped."""
    for pattern, branch in mapping.items():
        if re.search(r"\$(?![1-8])", branch) or re.search(r"\\[1-9k]", pattern):
            return Unhonoured(f"{pattern} refers to its match by other means than $1 to $8. Write targets.label_map.")
    try:
        return Setting("targets.label_map", dict(_whole_label(pattern, branch) for pattern, branch in mapping.items()))
    except re.error as error:
        return Unhonoured(f"{error.pattern!r} is no regular expression in Python. Write targets.label_map.")


def _whole_label(pattern: str, branch: str) -> tuple[str, str]:
    """That tool replaces only what matched, so what stands before and after the match is part of the branch."""
    pattern = action_inputs.python_pattern(pattern)
    groups = re.compile(pattern).groups
    outline = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]", "x", pattern)
    while (outer := re.sub(r"\([^()]*\)", "x", outline)) != outline:
        outline = outer
    if "|" in outline:
        pattern, outline = f"(?:{pattern})", "x"
    if not outline.startswith("^"):
        shifted = re.sub(r"\$(\d)", lambda group: f"${int(group[1]) + 1}", branch)
        pattern, branch, groups = f"^(.*?){pattern}", f"$1{shifted}", groups + 1
    if not outline.endswith("$"):
        pattern, branch = f"{pattern}(.*)$", f"{branch}${groups + 1}"
    return pattern, branch
