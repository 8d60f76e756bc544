"""Titles of backports: no stacked prefixes, and Conventional Commits kept valid."""

import re
from collections.abc import Collection

from backportbot.conventions import references, versions
from backportbot.render import markdown

_TAG = re.compile(r"\[([^\]]*)\]:?\s*")
_BACKPORT_TAG = re.compile(r"(?:.* )?(?:back-?port|cherry[- ]?pick)(?:[ :].*)?", re.I)
_CONVENTIONAL = re.compile(
    r"(?:feat|fix|docs?|style|refactor|perf|tests?|build|ci|chore|revert)(?:\([^()]*\))?!?: ", re.I
)


def bare(title: str, branches: Collection[str] = (), numbers: Collection[int] = ()) -> tuple[str, str]:
    """A title's Conventional Commits prefix, and the rest without an earlier backport's tags and numbers."""
    rest = _without_tags(markdown.one_line(title), branches)
    prefix = found[0] if (found := _CONVENTIONAL.match(rest)) else ""
    rest = _without_tags(rest.removeprefix(prefix), branches)
    for last in reversed(references.find(rest)):
        before, after = rest[: last.start], rest[last.end :]
        if not (last.may_be_pull and before.endswith("(") and after == ")" and int(last.name) in numbers):
            break
        rest = before[:-1].removesuffix(" ")
    return prefix, rest


def _without_tags(title: str, branches: Collection[str]) -> str:
    kept = ""
    while tag := _TAG.match(title):
        name = tag[1].strip()
        is_branch = name in branches or (versions.is_release_branch(name) and not name.isdigit())
        kept += "" if is_branch or _BACKPORT_TAG.fullmatch(name) else tag[0]
        title = title[tag.end() :]
    return kept + title
