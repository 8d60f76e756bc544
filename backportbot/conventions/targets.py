"""Which branches a pull request asks for, and the labels and branch names made from them."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, get_args

from backportbot import limits
from backportbot.config import Config
from backportbot.model import Pull
from backportbot.render.markers import SourceState

_NEAR_MISS = re.compile(r"(?:needs? )?(?:back-?port|cherry-?pick)\W+\w*\W*\S*\d", re.I)


class Request(NamedTuple):
    branch: str
    by: str  # the label or milestone that asks


def label_for(pattern: str, branch: str) -> str:
    """A label within every forge's length limit. A long one ends in a digest, so that it stays unique."""
    label = pattern.replace("{branch}", branch).replace(",", " ")  # a comma separates labels in queries
    return label if len(label) <= limits.LABEL_LENGTH else f"{label[: limits.LABEL_LENGTH - 7]}~{_digest(label)}"


def status_label(config: Config, state: SourceState, branch: str) -> str:
    return label_for(getattr(config.status_labels, state), branch)


def states(config: Config, labels: Iterable[str], branch: str) -> dict[SourceState, str]:
    """The status labels for a branch that are among these labels."""
    known = {status_label(config, state, branch).casefold(): state for state in get_args(SourceState)}
    return {known[label.casefold()]: label for label in labels if label.casefold() in known}


def status_branch(config: Config, label: str) -> str | None:
    patterns = (_pattern(getattr(config.status_labels, state)) for state in get_args(SourceState))
    return _first_group(patterns, label)


def requested_names(config: Config, label: str) -> list[str]:
    """The branches or aliases that a label asks for."""
    if status_branch(config, label) or _is_the_bots(config, label):
        return []
    names = _mapped(config, label)
    if not names:
        shortened = {label_for(config.targets.request_label, branch): branch for branch in config.branches}
        patterns = [*config.targets.label_patterns, _pattern(config.targets.request_label)]
        names = [shortened.get(label) or _first_group(patterns, label) or ""]
    return [name for name in names if name]


def _mapped(config: Config, label: str) -> list[str]:
    """What `label_map` makes of a label: the first single name that matches, and every list that does."""
    single: list[str] = []
    listed: list[str] = []
    for pattern, meant in config.targets.label_map.items():
        if not (found := re.search(pattern, " ".join(label.split()), re.I)):
            continue
        if isinstance(meant, str):
            single.append(_with_groups(meant, found))
        else:
            listed += (_with_groups(name, found) for name in meant)
    return single[:1] + listed


def requests(config: Config, pull: Pull) -> list[Request]:
    """What the labels and the milestone ask for. A milestone counts only when it names an active branch."""
    found = [
        Request(branch, label)
        for label in pull.labels
        for branch in expand(config, requested_names(config, label), config.branches)
    ]
    if pull.milestone:
        found += [Request(branch, pull.milestone.title) for branch in of_milestone(config, pull.milestone.title)]
    return [request for request in found if request.branch != pull.base]


def of_milestone(config: Config, title: str) -> list[str]:
    """The active branches that a milestone asks for."""
    name = _first_group(config.targets.milestone_patterns, title)
    return [branch for branch in expand(config, filter(None, [name]), config.branches) if branch in config.branches]


def near_misses(config: Config, labels: Iterable[str]) -> list[str]:
    """Labels that look like a request and match no pattern."""
    tracking = _pattern(config.tracking.label)
    others = (label for label in labels if not (requested_names(config, label) or status_branch(config, label)))
    return [label for label in others if _NEAR_MISS.match(label) and not _first_group([tracking], label)]


def expand(config: Config, names: Iterable[str], known: Collection[str]) -> list[str]:
    """Names with aliases spelt out, and in the letter case of the branch that they mean."""
    aliases = {alias.casefold(): branches for alias, branches in config.targets.aliases.items()}
    spelling = {branch.casefold(): branch for branch in known}
    found: list[str] = []
    for name in map(str.strip, names):
        for meant in [name] if name in known else aliases.get(" ".join(name.casefold().split()), [name]):
            found += (
                list(config.branches)
                if meant == "*"
                else [meant if meant in known else spelling.get(meant.casefold(), meant)]
            )
    return list(dict.fromkeys(found))


def branch_name(config: Config, keys: Sequence[str], target: str) -> str:
    source = "-".join(keys) if len(keys) <= 3 else f"{keys[0]}-and-{len(keys) - 1}-more-{_digest(' '.join(keys))}"
    return config.pick.branch_name.replace("{source}", source).replace("{target}", target)


def beside(name: str, taken: Iterable[str]) -> str:
    """Git cannot hold both `a` and `a/b`. A name that would clash so gets hyphens for its slashes."""
    clashes = any(name.startswith(f"{other}/") or other.startswith(f"{name}/") for other in taken)
    return name.replace("/", "-") if clashes else name


def _is_the_bots(config: Config, label: str) -> bool:
    """A pattern as wide as `^backport-(.+)$` matches the bot's own labels too."""
    own = (config.pull_request.resolved_label, config.pull_request.conflict_label)
    return label in own or bool(_first_group([_pattern(config.tracking.label)], label))


def _with_groups(text: str, found: re.Match[str]) -> str:
    return re.sub(r"\$(\d)", lambda group: found[int(group[1])] or "", text)


def _pattern(template: str) -> str:
    return "^" + "(.+)".join(map(re.escape, template.split("{branch}"))) + "$"


def _first_group(patterns: Iterable[str], text: str) -> str | None:
    matches = (re.search(pattern, " ".join(text.split()), re.I) for pattern in patterns)
    return next((found[1] for found in matches if found and found[1]), None)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
