"""When another tool's workflow runs: its events, their filters and its `if`. Nothing here is evaluated."""

import re
from collections.abc import Iterator

from backportbot.forge.github.action_inputs import Setting, Unhonoured
from backportbot.setup.importing.findings import ForeignSetting

_HEARD = ("pull_request", "pull_request_target", "issue_comment")
_TOKEN = re.compile(r"'[^']*'|&&|\|\||.", re.S)
_SKIP_LABEL = re.compile(
    r"!\s*(\()?\s*contains\(\s*github\.event\.pull_request\.labels\.\*\.name\s*,\s*'([^']+)'\s*\)(?(1)\s*\))", re.I
)
# Tests that only tell a merge, a late label or a command from other events, as the bot does too. Without spaces.
_IMPLIED = re.compile(
    r"github\.event\.pull_request\.merged(?:==true)?"
    r"|github\.event\.action(?:=='closed'|[!=]='labeled')"
    r"|github\.event_name=='(?:pull_request|pull_request_target|issue_comment)'"
    r"|github\.event\.issue\.pull_request"
    r"|(?:contains|startsWith)\(github\.event\.(?:label\.name,'backport'|comment\.body,'/backport')\)",
    re.I,
)


def of_events(events: object) -> Iterator[ForeignSetting]:
    if not isinstance(events, dict):
        events = dict.fromkeys(map(str, events if isinstance(events, list) else filter(None, [events])))
    for event, filters in events.items():
        if event not in _HEARD:
            yield ForeignSetting(f"on.{event}", Unhonoured("The bot does not know what that event backports."))
        elif isinstance(filters, dict):
            why = Unhonoured("A label counts on every merged pull request, whatever its base and its files.")
            yield from (ForeignSetting(f"on.{event}.{key}", why) for key in filters if key != "types")


def of_if(condition: str) -> Iterator[ForeignSetting]:
    expression = re.sub(r"^\$\{\{(.*)\}\}$", r"\1", " ".join(condition.split()))
    for part in _operands(expression, "&&"):
        if skip := _SKIP_LABEL.fullmatch(part):
            yield ForeignSetting("if", Setting("targets.skip_labels", [skip[2]]))
        elif part and not _is_implied(part):
            yield ForeignSetting("if", Unhonoured(f"A label counts whether or not this holds: {part}"))


def _is_implied(expression: str) -> bool:
    for operator in ("||", "&&"):
        if len(parts := _operands(expression, operator)) > 1:
            return all(map(_is_implied, parts))
    return bool(_IMPLIED.fullmatch(_unwrapped(expression).replace(" ", "")))


def _operands(expression: str, operator: str) -> list[str]:
    """What the operator joins, if it is the outermost one. `||` binds more loosely than `&&`."""
    expression = _unwrapped(expression)
    tokens = list(_with_depths(expression))
    if operator == "&&" and ("||", 0) in tokens:
        return [expression]
    parts = [""]
    for token, depth in tokens:
        if (token, depth) == (operator, 0):
            parts.append("")
        else:
            parts[-1] += token
    return list(map(_unwrapped, parts))


def _unwrapped(expression: str) -> str:
    """Without the brackets that enclose all of it."""
    expression = expression.strip()
    while expression.startswith("(") and all(depth for _, depth in list(_with_depths(expression))[:-1]):
        expression = expression[1:-1].strip()
    return expression


def _with_depths(expression: str) -> Iterator[tuple[str, int]]:
    depth = 0
    for token in _TOKEN.findall(expression):
        depth += (token == "(") - (token == ")")
        yield token, depth
