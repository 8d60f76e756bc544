"""The Action's inputs that are settings. They are korthout/backport-action's, so `init` imports by them too."""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from backportbot.errors import UsageError


class Setting(NamedTuple):
    key: str  # as TABLE.KEY
    value: object


class Unhonoured(NamedTuple):
    why: str
    misdirects: bool = False  # going on without it would put backports in the wrong place


Meaning = Setting | Unhonoured


def flag(name: str, text: str) -> bool:
    return _choice(name, text or "false", "true", "false") == "true"


def python_pattern(javascript: str) -> str:
    """The two dialects spell a named group differently."""
    return re.sub(r"(?<!\\)\(\?<(?=\w)", "(?P<", javascript)


def _choice(name: str, text: str, *choices: str) -> str:
    if text.lower() not in choices:
        raise UsageError("bad_input", f"The input {name} is {text!r}. It must be {' or '.join(choices)}.")
    return text.lower()


def _listed(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,\n]", text)))))


def _patterns(text: str) -> list[str]:
    return [python_pattern(text)]


_TEXTS: dict[str, tuple[str, Callable[[str], object]]] = {
    "label_pattern": ("targets.label_patterns", _patterns),
    "pull_title": ("pull_request.title", str),
    "pull_description": ("pull_request.body", str),
    "add_labels": ("pull_request.add_labels", _listed),
    "copy_labels_pattern": ("pull_request.copy_label_patterns", _patterns),
    "add_reviewers": ("pull_request.reviewers", _listed),
    "add_team_reviewers": ("pull_request.team_reviewers", _listed),
    "git_committer_name": ("pick.committer_name", str),
    "git_committer_email": ("pick.committer_email", str),
}
_FLAGS = {
    "add_author_as_assignee": "pull_request.assign_author",
    "add_author_as_reviewer": "pull_request.author_reviews",
    "copy_all_reviewers": "pull_request.copy_all_reviewers",
    "copy_requested_reviewers": "pull_request.copy_requested_reviewers",
    "copy_assignees": "pull_request.copy_assignees",
    "copy_milestone": "pull_request.copy_milestone",
    "auto_merge_enabled": "pull_request.auto_merge",
}
# The value that describes what the bot always does, the other value, and why that one is not offered.
_FIXED = {
    "cherry_picking": (
        "auto",
        "pull_request_head",
        "The bot picks what landed, since a pull request's own commits can differ from what was merged.",
    ),
    "cherry_picking_merge_mode": (
        "default",
        "whitespace_tolerant",
        "A pick counts as clean only when it is exact. Differences in white space go to the conflict rules.",
    ),
    "merge_commits": (
        "skip",
        "fail",
        "A merge commit is no failure here: it is skipped, and any edits of its own are kept.",
    ),
    "comment_style": (
        "summary",
        "legacy",
        "The bot keeps one status comment for all targets, and later runs read it.",
    ),
}
# In this order, so that auto_merge_method overrules what auto_merge_enabled implies.
NAMES = (*_TEXTS, *_FLAGS, *_FIXED, "auto_merge_method", "branch_name", "experimental")


def meanings(name: str, text: str) -> Iterator[Meaning]:
    """What an input that is given asks for. Nothing, where the bot does that anyway."""
    if name in _TEXTS:
        key, convert = _TEXTS[name]
        yield Setting(key, convert(text))
    elif name in _FLAGS:
        yield Setting(_FLAGS[name], flag(name, text))
        if name == "auto_merge_enabled" and flag(name, text):
            yield Setting("pull_request.merge_method", "merge")
    elif name in _FIXED:
        ours, other, why = _FIXED[name]
        if _choice(name, text, ours, other) == other:
            yield Unhonoured(why)
    elif name == "auto_merge_method":
        yield Setting("pull_request.merge_method", _choice(name, text, "merge", "squash", "rebase"))
    elif name == "branch_name":
        yield branch_name(text.replace("${pull_number}", "{source}").replace("${target_branch}", "{target}"))
    elif name == "experimental":
        yield from _experimental(text)


def branch_name(template: str) -> Meaning:
    if sorted(re.findall(r"\{[^{}]*\}", template)) == ["{source}", "{target}"]:
        return Setting("pick.branch_name", template)
    return Unhonoured("A later run finds the branch by the number and the target, so it needs each once, and no more.")


def _experimental(text: str) -> Iterator[Meaning]:
    try:
        features = json.loads(text).items()
    except (ValueError, AttributeError, RecursionError):
        raise UsageError("bad_input", "The input experimental must be a JSON object.") from None
    for feature, value in features:
        if feature == "conflict_resolution":
            chosen = _choice(f"experimental.{feature}", str(value), "fail", "draft_commit_conflicts")
            yield Setting("conflicts.draft", chosen != "fail")
        elif feature == "downstream_repo" and value:
            cure = "Run it in that repository, with repository.upstream naming this one."
            yield Unhonoured(f"The bot writes only where it runs, so not to a downstream_repo. {cure}", misdirects=True)
        elif feature not in ("downstream_repo", "downstream_owner", "detect_merge_method"):
            yield Unhonoured(f"It has no feature named {feature!r}.")


def as_tables(settings: dict[str, object]) -> dict[str, dict[str, object]]:
    """Settings by TABLE.KEY, laid out as the config is."""
    tables: dict[str, dict[str, object]] = {}
    for path, value in settings.items():
        table, _, key = path.partition(".")
        tables.setdefault(table, {})[key] = value
    return tables
