"""The parsers of users' text stay linear up to GitHub's largest body, on text made to trouble them."""

import importlib
import pkgutil
import string
import timeit
from functools import partial

import backportbot
from backportbot import dialects
from backportbot.conventions import (
    backport_claims,
    backport_hints,
    blaming,
    checklist_lines,
    comment_commands,
    commit_messages,
    quoting,
    references,
    task_lines,
)
from backportbot.engine.diff import conflict_hunks
from backportbot.git.content import MARKER_SIZE
from backportbot.render import markers
from benchmarks.common import finish, report

PARSERS = {
    "checklist": lambda text: list(checklist_lines.parse(text)),
    "tasks": lambda text: list(task_lines.parse(text)),
    "hints": lambda text: backport_hints.named_by.__wrapped__("Backports", text, text, "rel"),
    "commands": lambda text: [command.arguments for command in comment_commands.parse(f"/{text}")],
    "references": lambda text: (
        backport_claims.backported(text, text),
        references.find(text),
        quoting.defuse(text),
        quoting.qualify(text, "o/r"),
    ),
    "messages": lambda text: (
        commit_messages.picked_from(text),
        blaming.blamed(text),
        commit_messages.for_pick(text, "0", None),
    ),
    "markers": lambda text: (markers.read(text, markers.BackportMarker), markers.sections(text)),
    "hunks": conflict_hunks.parse,
}
PIECES = (
    *"a #1`[(<~>*-@\n\t",
    *("#1 ", "` ``", "```\n", "> ", "- ", "- [ ] #1\n", "  - x\n", "\r\n", "a/", "<!--", "<!-- -->", "[a](", "1. "),
    *("backport ", "backport #1, ", "/backport x\n", "fixes ", "http://", "http://a/b/c/pull/", "since ", "a: b\n"),
    "<!-- backportbot:v1 {",
    "<!-- backportbot:v1 {} -->\n",
    "".join(f"{letter * MARKER_SIZE}\nx\n" for letter in "<|=>"),
)
GROWTH = 8
BANNER = 24  # signs; few enough for a faulty pattern to end


def cost(parse, piece, length):
    text = (piece * length)[:length]
    return min(timeit.repeat(lambda: parse(text), number=1, repeat=5))


def patterns():
    """Each regular expression that a module names, be it compiled yet or not."""
    for found in pkgutil.walk_packages(backportbot.__path__, "backportbot."):
        if not found.name.endswith("__main__"):
            for name, value in vars(importlib.import_module(found.name)).items():
                if type(value).__name__ in ("Pattern", "_CompiledOnUse") and isinstance(value.pattern, str):
                    yield f"{found.name}.{name}", value


def slowest_on_a_banner():
    """Code has rows of one sign. A pattern that takes twice as long for each further sign never ends on them."""
    rows = [f"{lead}{sign * BANNER}\0" for lead in ("", " ", "a") for sign in (*string.punctuation, "a ", "0.", "a_")]
    timed = ((name, partial(pattern.search, row)) for name, pattern in patterns() for row in rows)
    return max((min(timeit.repeat(search, number=1, repeat=3)), name) for name, search in timed)


if __name__ == "__main__":
    seconds, name = slowest_on_a_banner()
    report(f"every pattern, on {BANNER} of one sign", f"at most {seconds * 1000:.1f} ms, in {name}", seconds < 0.01)
    for name, parse in PARSERS.items():
        costs = {p: [cost(parse, p, dialects.current().limits.body // share) for share in (GROWTH, 1)] for p in PIECES}
        # Below a millisecond, a ratio is noise.
        ratio, piece = max((long / max(short, 0.001 / GROWTH), piece) for piece, (short, long) in costs.items())
        slowest = max(long for _, long in costs.values())
        measured = f"at most {ratio:.1f} times the time (on {piece[:20]!r}), and {slowest * 1000:.0f} ms"
        report(f"{name}, {GROWTH} times the text", measured, ratio <= 2 * GROWTH)
    finish()
