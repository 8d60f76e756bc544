"""Mergify's backport rules. A rule is carried over when a label alone decides it."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, convert

from backportbot import config
from backportbot.conventions import targets
from backportbot.forge.github.action_inputs import Setting, Unhonoured
from backportbot.setup.importing import mergify_conditions
from backportbot.setup.importing.findings import (
    NO_COUNTERPART,
    NOT_EVERY_MERGE,
    ForeignSetting,
    Project,
    Remove,
    TargetBranches,
    literal,
    worded,
)
from backportbot.setup.importing.mergify_conditions import Term, Trigger

# In the order in which Mergify looks for its one file.
FILES = tuple(f"{stem}.{end}" for stem in (".mergify", ".mergify/config", ".github/mergify") for end in ("yml", "yaml"))
_ACTIONS = ("backport", "copy")
_RULE_KEYS = ("name", "description", "conditions", "actions", "disabled")
_NOT_OF_BACKPORTS = (
    "merge_protections",
    "merge_protections_settings",
    "merge_queue",
    "partition_rules",
    "priority_rules",
    "queue_rules",
    "scopes",
    "shared",
)
_NOTHING = ("", "~", "null", "Null", "NULL", None)  # every scalar is read as text
_COMMAND = re.compile(r"^\s*@mergify(?:io)? (?:backport|copy)\b", re.I | re.M)
_AUTHOR = re.compile(r"\{\{\s*author\s*\}\}")
_VARIABLES = {
    "title": "${pull_title}",
    "number": "${pull_number}",
    "body": "${pull_description}",
    "author": "${pull_author}",
    "destination_branch": "${target_branch}",
}


class _File(Struct):
    pull_request_rules: list[dict[str, Any]] | str | None = None  # text where it is empty
    defaults: dict[str, Any] | str | None = None
    commands_restrictions: dict[str, Any] | str | None = None
    extends: str | None = None


class _Rule(NamedTuple):
    """One `backport` or `copy` action, with what its rule says."""

    name: str
    action: str
    options: dict[str, Any]
    trigger: Trigger
    branches: list[str]
    keys: dict[str, Any]


def read(document: dict[str, Any], project: Project) -> Iterator[ForeignSetting]:
    file = convert(document, _File)
    entries = file.pull_request_rules if isinstance(file.pull_request_rules, list) else []
    defaults = _table(_table(file.defaults).get("actions"))
    rules = list(_rules(entries, defaults, project.branches))
    carried = [rule for rule in rules if not _obstacle(rule, project.trunk)]
    if file.extends not in _NOTHING:
        yield ForeignSetting("extends", Unhonoured(f"The rules and defaults in {file.extends} were not read."))
    if rules:
        unknown = (key for key in document if key not in (*_File.__struct_fields__, *_NOT_OF_BACKPORTS))
        yield from (ForeignSetting(key, NO_COUNTERPART) for key in unknown)

    # What is said of one rule, or of commands, does not keep the other rules from going.
    apart = [*_of_commands(file, defaults, carried), *_of_other_rules(entries, carried)]
    for rule in rules:
        obstacle = _obstacle(rule, project.trunk)
        losses = [obstacle] if obstacle else _losses(rule, carried)
        apart += (ForeignSetting(rule.name, Unhonoured(why)) for why in losses)
    yield from apart
    yield from _silenced(rules, carried, project)
    if not carried:
        return
    yield from _labels(carried)
    for label in sorted(_common_vetoes(carried)):
        yield ForeignSetting(f"label!={label}", Setting("targets.skip_labels", [label]))
    yield from _shared([rule.options for rule in carried])
    named = {finding.setting for finding in apart}
    if whole := list(dict.fromkeys(repr(rule.name) for rule in carried if rule.name not in named)):
        how = f"Remove the backport or copy action of {', '.join(whole)}, or a label starts both tools."
        yield ForeignSetting("backport rules", Remove(how, despite=named))


def _table(value: object) -> dict[str, Any]:
    return {} if value in _NOTHING else convert(value, dict[str, Any])


def _list(value: object) -> list[Any]:
    return [] if value in _NOTHING else convert(value, list[Any])


def _rules(entries: Sequence[dict[str, Any]], defaults: dict[str, Any], branches: Collection[str]) -> Iterator[_Rule]:
    for entry in entries:
        actions = _table(entry.get("actions"))
        for action in (action for action in _ACTIONS if action in actions):
            options = _table(defaults.get(action)) | _table(actions[action])
            trigger = mergify_conditions.trigger(_list(entry.get("conditions")))
            yield _Rule(str(entry.get("name", "")), action, options, trigger, _branches(options, branches), entry)


def _branches(options: dict[str, Any], branches: Collection[str]) -> list[str]:
    named, patterns = (convert(_list(options.get(key)), list[str]) for key in ("branches", "regexes"))
    compiled = list(map(mergify_conditions.compiled, patterns))
    return [*named, *(branch for branch in branches if any(pattern.match(branch) for pattern in compiled))]


def _obstacle(rule: _Rule, trunk: str) -> str:
    """Why a rule cannot be carried over at all: following its label would backport what the rule does not."""
    trigger = rule.trigger
    if rule.keys.get("disabled") not in _NOTHING:
        return "It is disabled."
    if unknown := [key for key in rule.keys if key not in _RULE_KEYS]:
        return f"The bot does not know its key {unknown[0]}."
    if trigger.has_more or len(trigger.labels) > 1:
        return "Something other than one label decides it."
    if not trigger.labels:
        return f"It needs no label. {NOT_EVERY_MERGE}"
    if rule.action == "copy" and not trigger.needs_merge:
        return "It copies a pull request that is still open, and the bot waits for the merge."
    if not trigger.allows(trunk):
        return f"It is not for pull requests to {trunk}, and a label here counts whatever the base."
    return "" if rule.branches else "It names no branch that exists."


def _losses(rule: _Rule, carried: Sequence[_Rule]) -> Iterator[str]:
    """How the bot differs from a rule whose label it follows."""
    both = "While the rule stays, its label starts both tools."
    if rule.trigger.bases:
        yield f"Its limit on the base: the label counts on a pull request to any branch. {both}"
    for label in sorted(rule.trigger.vetoes - _common_vetoes(carried)):
        yield f"Its label!={label}: that stops only some rules, and targets.skip_labels stops all. {both}"
    if _list(rule.options.get("regexes")):
        yield f"Its regexes, for branches that are cut later: add each to targets.label_map. {both}"


def _common_vetoes(carried: Sequence[_Rule]) -> set[str]:
    return set.intersection(*(rule.trigger.vetoes for rule in carried))


def _of_commands(file: _File, defaults: dict[str, Any], carried: Sequence[_Rule]) -> Iterator[ForeignSetting]:
    for action in _ACTIONS:
        if action in _table(file.commands_restrictions):
            why = "Anyone with write access may comment /backport, on any pull request."
            yield ForeignSetting(f"commands_restrictions.{action}", Unhonoured(why))
        if _table(defaults.get(action)) and not any(rule.action == action for rule in carried):
            yield ForeignSetting(f"defaults.actions.{action}", Unhonoured("No rule that uses them was carried over."))


def _of_other_rules(entries: Sequence[dict[str, Any]], carried: Sequence[_Rule]) -> Iterator[ForeignSetting]:
    """Rules that ask for a backport in a person's stead."""
    usual = config.load()
    cure = "Keep the rule, and list mergify[bot] in repository.bots, or that label asks for nothing."
    for entry in entries:
        name, actions = str(entry.get("name", "")), _table(entry.get("actions"))
        if _COMMAND.search(str(_table(actions.get("comment")).get("message"))):
            yield ForeignSetting(name, Unhonoured("It asks Mergify for a backport by a comment."))
        labelling = _table(actions.get("label"))
        for label in map(str, (*_list(labelling.get("add")), *_list(labelling.get("toggle")))):
            if _asks(label, carried) or targets.requested_names(usual, label):
                why = f"It puts on {label}, which the bot never does by itself. {cure}"
                yield ForeignSetting(name, Unhonoured(why))


def _asks(label: str, carried: Sequence[_Rule]) -> bool:
    return any(term.matches(label) for rule in carried for term in rule.trigger.labels[0])


def _labels(carried: Sequence[_Rule]) -> Iterator[ForeignSetting]:
    """Each as a list, since every rule that matches applies."""
    asked: dict[Term, list[str]] = {}
    for rule in carried:
        yield ForeignSetting(rule.name, TargetBranches(rule.branches))
        for label in rule.trigger.labels[0]:
            asked[label] = list(dict.fromkeys([*asked.get(label, ()), *rule.branches]))
    for label, branches in asked.items():
        pattern = label.value if label.is_pattern else f"^{literal(label.value)}$"
        yield ForeignSetting(f"label {label.value}", Setting("targets.label_map", {pattern: branches}))


def _silenced(rules: Sequence[_Rule], carried: Sequence[_Rule], project: Project) -> Iterator[ForeignSetting]:
    """The bot knows labels like backport-to-X by itself, and so would do what a rule that was left does not."""
    terms = [term for rule in rules if rule not in carried for choices in rule.trigger.labels for term in choices]
    if not terms:
        return
    usual = config.load()
    labels = [term.value for term in terms if not term.is_pattern]
    labels += (label for label in project.labels() or () if any(term.matches(label) for term in terms))
    for label in dict.fromkeys(label for label in labels if not _asks(label, carried)):
        for name in targets.requested_names(usual, label):
            if label.casefold() == targets.label_for(usual.targets.request_label, name).casefold():
                why = "It is the bot's targets.request_label, so it asks for a backport whatever its rule says."
                yield ForeignSetting(f"label {label}", Unhonoured(why))
            else:
                silence = Setting("targets.label_map", {f"^{literal(label)}$": ""})
                yield ForeignSetting(f"no backport for {label}", silence)


def _shared(by_rule: Sequence[dict[str, Any]]) -> Iterator[ForeignSetting]:
    """The bot has one set of options for all branches. Unless told otherwise, Mergify opens a conflict too."""
    by_rule = [{"ignore_conflicts": "true"} | options for options in by_rule]
    for name in dict.fromkeys(name for options in by_rule for name in options if name not in ("branches", "regexes")):
        value, *others = (options.get(name) for options in by_rule)
        if any(other != value for other in others):
            yield ForeignSetting(
                name, Unhonoured("The rules differ in it, and the bot has one setting for all branches.")
            )
        else:
            yield from (ForeignSetting(name, meaning) for meaning in _meanings(name, value))


def _meanings(name: str, value: Any) -> Iterator[Setting | Unhonoured]:
    match name:
        case "title" | "body":
            yield worded(f"pull_request.{name}", convert(value, str), _VARIABLES)
        case "ignore_conflicts":
            yield Setting("conflicts.draft", convert(value, str).lower() in ("true", "yes", "on"))
        case "label_conflicts":
            yield Setting("pull_request.conflict_label", value)
        case "labels" | "assignees":
            key = "pull_request.add_labels" if name == "labels" else "pull_request.assignees"
            for item in convert(value or [], list[str]):
                if name == "assignees" and _AUTHOR.fullmatch(item.strip()):
                    yield Setting("pull_request.assign_author", True)
                else:
                    yield Unhonoured(f"{item} is a template.") if "{" in item else Setting(key, [item])
        case _:
            yield NO_COUNTERPART
