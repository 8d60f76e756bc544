"""The boxes on a tracking issue that are about something other than a change to pick."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from backportbot.conventions import advisories, checklist_lines, references
from backportbot.conventions.checklist_lines import ListRow
from backportbot.conventions.patterns import compiled_on_use
from backportbot.render import markdown

_END_OF_STRIKE = compiled_on_use(r"~{1,2}|</(?:s|del)>", re.I)
_ELSEWHERE = compiled_on_use(
    r"[*_<]{0,2}(?:\[[^\]]{0,300}\]\()?(https?://[^\s)>]{1,300})|[*_\[]{0,2}([A-Z]{2,15}-\d{1,9})\b"
)


class Task(NamedTuple):
    name: str  # what it links to, or else its words
    is_linked: bool
    is_settled: bool  # ticked, or struck out


def parse(body: str) -> Iterator[Task]:
    lines = list(checklist_lines.parse(body))
    changes = {line.row for line in lines}
    # `#7` may be a bug that another box links to.
    yield from (Task(line.source.reference(), True, True) for line in lines if line.done or line.struck)
    for number, row in checklist_lines.read_rows(body):
        if row.is_struck and row.has_box and not row.is_ticked:
            yield from _replacements(row)
        if number in changes:
            yield from _others_in_run(row) if row.has_box else ()
        elif row.has_box or row.is_struck:
            names = _links(row.rest)
            words = markdown.one_line(row.rest.replace("\ufffc", "…"))[:80]
            yield from (Task(name, bool(names), row.is_ticked or row.is_struck) for name in names or [words] if name)


def _links(text: str) -> list[str]:
    named = references.leading(text) or references.find(text)[:1]
    if names := [_name(found) for found in named] or [name.upper() for name in advisories.ids(text)]:
        return names
    return [found[1] or found[2]] if (found := _ELSEWHERE.match(text)) else []


def _others_in_run(row: ListRow) -> Iterator[Task]:
    """`#12 and other/lib#3` waits for both."""
    for found in references.leading(row.rest):
        if not found.is_in_source:
            yield Task(_name(found), True, row.is_ticked or row.is_struck)


def _replacements(row: ListRow) -> Iterator[Task]:
    """`~#12~ #13` waits for the second."""
    rest = "".join(_END_OF_STRIKE.split(row.rest, maxsplit=1)[1:]).strip()
    yield from (Task(_name(found), True, False) for found in references.leading(rest))


def _name(found: references.Reference) -> str:
    return found.spelt("" if found.is_in_source else found.repository)
