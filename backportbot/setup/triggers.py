"""What the workflows listen for, worked out from the config."""

import re
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import astuple

from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.errors import UsageError
from backportbot.render.markers import SourceState
from backportbot.setup.workflows import as_filter

# Off the hour, when GitHub's scheduler is busiest.
_CRONS = {
    "15m": "8,23,38,53 * * * *",
    "30m": "23,53 * * * *",
    "1h": "23 * * * *",
    **{f"{hours}h": f"23 */{hours} * * *" for hours in (2, 3, 4, 6, 8, 12)},
    "24h": "23 0 * * *",
}
HOURLY = _CRONS["1h"]
_USUAL_WORDS = ("backport", "cherry")
_ANY_BRANCH = "1.0"
_GAP = "\0"


def cron(interval: str) -> str:
    """Cron keeps an even pace only where the interval divides an hour or a day."""
    if found := _CRONS.get("".join(interval.lower().split())):
        return found
    raise UsageError("bad_interval", f"--catch-up-every is {interval!r}. Write one of {', '.join(_CRONS)}.")


def request_words(config: Config) -> list[str] | None:
    """A JSON list of labels holds one of these if any label asks for a backport. None where no words are certain."""
    settings = config.targets
    mapped = (pattern for pattern, branch in settings.label_map.items() if branch)
    own = "^" + ".+".join(map(re.escape, settings.request_label.split("{branch}")))
    words = list(_USUAL_WORDS)
    for pattern in (*settings.label_patterns, *mapped, own):
        certain = _certain_words(pattern)
        if not certain:
            return None
        if not any(known in word for known in words for word in certain):
            words.append(max(certain, key=len))
    return words


def pushed_to(trunk: str, branches: Sequence[str]) -> list[str]:
    """A push runs the pushed commit's workflow. So that a branch cut later hears its own, like names count too."""
    names = [*map(as_filter, branches)]
    return list(dict.fromkeys([as_filter(trunk), *names, *(re.sub(r"\d+", "[0-9]+", name) for name in names)]))


def own_labels(config: Config, branches: Sequence[str]) -> list[str]:
    """Those that only say what the bot has found, but for what `own_prefixes` covers."""
    of_sources = (targets.status_label(config, state, name) for name in branches for state in get_args(SourceState))
    prefixes = tuple(own_prefixes(config, branches))
    labels = (*astuple(config.testing.labels), config.pull_request.label, *of_sources)
    return [
        label
        for label in labels
        if label and not label.startswith(prefixes) and not targets.requested_names(config, label)
    ]


def own_prefixes(config: Config, branches: Sequence[str]) -> list[str]:
    """How status labels start, whatever their branch, so that a new branch needs no new relay."""
    asking = [targets.label_for(config.targets.request_label, name).casefold() for name in (*branches, _ANY_BRANCH)]
    patterns = (getattr(config.status_labels, state) for state in get_args(SourceState))
    return [
        prefix
        for prefix, _, rest in (pattern.partition("{branch}") for pattern in patterns)
        if prefix.endswith(" ")
        and not rest
        and not any(label.startswith(prefix.casefold()) for label in asking)
        and not any(targets.requested_names(config, prefix + name) for name in (*branches, _ANY_BRANCH))
    ]


def _certain_words(pattern: str) -> list[str]:
    """Text that every match holds. At the label's start, it begins with the JSON string's quote."""
    is_too_rich = re.search(r"\\[xuUN\d]|\(\?[a-zA-Z]*x|\(\?#", pattern)
    plain = re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", _unescaped, pattern)
    while (outer := re.sub(r"\([^()]*\)", _GAP, plain)) != plain:
        plain = outer
    if is_too_rich or "|" in plain:
        return []
    required = re.sub(r".(?:[?*]|\{[^}]*\})", _GAP, plain.replace('"', _GAP))
    return re.findall(r'"?[a-z\d_:/-]+', re.sub(r"^\^", '"', required).lower(), re.A)


def _unescaped(found: re.Match[str]) -> str:
    return found[0][1] if found[0] in (r"\-", r"\/", r"\:") else _GAP
