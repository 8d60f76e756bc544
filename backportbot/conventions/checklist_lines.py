"""The lines that people write on a tracking issue, and the bot's own."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from typing import NamedTuple, Self

from backportbot.conventions import quoting, references
from backportbot.conventions.backport_claims import PICKING
from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.references import COMMIT, NUMBERED, Reference, ReferenceKind
from backportbot.model import Key
from backportbot.model.reports import ItemState
from backportbot.render import markdown
from backportbot.render.markers import Holder, Item
from backportbot.render.templates import Renderer

DONE: tuple[ItemState, ...] = ("merged", "already present")
LISTED = "listed"  # the note of an item that is here only because a person's line names it
BY_HAND = "made by hand"  # the note of an item that was asked for, whose backport does not state its source
_LINE = compiled_on_use(
    r"[ \t]{0,40}(?P<bullet>(?:[-*+]|\d{1,9}[.)])[ \t]{1,10})?(?:\[ {0,2}(?P<box>x|) {0,2}\][ \t]{0,10})?"
    r"(?P<struck>~{1,2}|<(?:s|del)>)?(?P<rest>.*)",
    re.I,
)
_LEADING = compiled_on_use(rf"(?:(?:back-? ?port|cherry[- ]?pick|PR):? {{1,3}}){{0,2}}[<(]?[{NUMBERED}{COMMIT}]", re.I)
_NAMES_BACKPORT = compiled_on_use(r"back-? ?port(?:ed)?(?: (?:PR|in|as|by))?:? {1,3}(\S{1,300})", re.I)
_SAID_DONE = compiled_on_use(r"(?<!not )already (?:present|in|on|merged|backported)", re.I)
_DOUBTS_DONE = compiled_on_use(r"\?|already [a-z ]{0,20}\b(?:main|master|trunk|upstream)\b", re.I)
_ANOTHER_ROLE = compiled_on_use(
    r"\b(?:not?|needs?|requires?|depends|blocked|after|before|see|unlike|follow\w*|revert\w*|conflicts?)\b", re.I
)
_TRUNK_LABEL = compiled_on_use(r"[^:]{0,40}\b(?:trunk|main|master|original|upstream)\b[^:]{0,40}:[*_ ]*", re.I)
_BRANCH_LABEL = compiled_on_use(rf"release[- ](?:branch|PR)|\b{PICKING}\b", re.I)
_LONGEST_LINE = 2_000


class ListRow(NamedTuple):
    """A line of text, without what makes it an item of a list."""

    rest: str
    has_bullet: bool
    has_box: bool
    is_ticked: bool
    is_struck: bool
    is_nested: bool

    @classmethod
    def of(cls, text: str) -> Self:
        line = _LINE.match(text[:_LONGEST_LINE])
        assert line
        marks = bool(line["bullet"]), line["box"] is not None, bool(line["box"]), bool(line["struck"])
        return cls(line["rest"].strip(), *marks, text.startswith(("   ", "\t")))

    @property
    def is_item(self) -> bool:
        return self.has_bullet or self.has_box


class Line(NamedTuple):
    row: int
    source: Key
    has_box: bool
    done: bool
    struck: bool
    backport: int | None
    beside: tuple[int, ...] = ()  # what stands where a backport of it would be named


def read_rows(body: str) -> list[tuple[int, ListRow]]:
    return [(number, ListRow.of(text)) for number, text in markdown.spoken_lines(body, keeping=references.is_commit)]


def parse(body: str) -> Iterator[Line]:
    """The items among prose."""
    parts = _parts(read_rows(body))
    for part, following in zip_longest(parts, parts[1:]):
        paired = _backport_in(following) if following else ()
        for number, row in part:
            # In a form, the answer may share its label's line.
            label = _TRUNK_LABEL.match(row.rest) if paired and not row.is_item else None
            for line in _lines(number, row._replace(rest=row.rest[label.end() :]) if label else row):
                yield line._replace(beside=(*line.beside, *paired))


def _parts(every: Sequence[tuple[int, ListRow]]) -> list[list[tuple[int, ListRow]]]:
    """Each line of prose with the items under it."""
    parts: list[list[tuple[int, ListRow]]] = []
    for number, row in every:
        if not parts or not (row.is_item or _leading_source(row.rest)):
            parts.append([])
        parts[-1].append((number, row))
    return parts


def _backport_in(part: Sequence[tuple[int, ListRow]]) -> tuple[int, ...]:
    """The one pull request under a label like `Release branch:`."""
    label = part[0][1].rest
    named = {number for _, row in part for number in references.pulls_in(row.rest)}
    return tuple(named) if len(named) == 1 and _BRANCH_LABEL.search(label) and not _ANOTHER_ROLE.search(label) else ()


def _leading_source(text: str) -> Reference | None:
    masked = references.mask(text, ids_of_digits=True)
    found = _LEADING.match(masked.text)
    if not found:
        return None
    source = masked.by_position[found.end() - 1]
    return source if source.kind is not ReferenceKind.ISSUE and references.stands_for_a_change(source) else None


def _source_anywhere(text: str) -> Reference | None:
    """After its title, a change stands as its URL, or in brackets."""
    for found in references.find(text):
        is_bracketed = text[: found.start].endswith("(") and text[found.end :].startswith(")")
        is_url = found.kind is ReferenceKind.PULL and "://" in text[found.start : found.end]
        if is_url or (found.may_be_pull and is_bracketed and not found.repository):
            return found
    return None


def _lines(number: int, row: ListRow) -> Iterator[Line]:
    first = _leading_source(row.rest) or (_source_anywhere(row.rest) if row.has_box else None)
    if not first:
        return
    after = row.rest[first.end :]
    # Without a bullet, "#12 broke the build" is a sentence.
    is_sentence = not row.is_item and re.match(r"[,.:;]? +[^\s(~-]", after)
    if is_sentence or not first.is_in_source:
        return
    joined = references.leading(after.removeprefix(")"))
    sources = [each.key for each in (first, *joined) if each.is_in_source and each.kind is not ReferenceKind.ISSUE]
    backport = references.pulls_in(said[1]) if (said := _NAMES_BACKPORT.search(after)) else []
    is_said_done = not row.has_box and _SAID_DONE.search(after) and not _DOUBTS_DONE.search(after)
    beside = references.pulls_in(_ANOTHER_ROLE.split(after)[0])
    done = bool(row.is_ticked or is_said_done)
    for source in dict.fromkeys(sources):
        others = tuple(other for other in beside if other != source.number)
        yield Line(number, source, row.has_box, done, row.is_struck, backport[0] if backport else None, others)


def tick(body: str, rows: Collection[int]) -> str:
    """The text with the boxes on some rows ticked, and nothing else changed."""
    parts = re.split(r"(\r\n|\r|\n)", body)
    for row in rows:
        parts[2 * row] = re.sub(r"\[ {0,4}\]", "[x]", parts[2 * row], count=1)
    return "".join(parts)


def render(
    renderer: Renderer,
    upstream: str,
    branch: str,
    shown: Sequence[Item],
    every: Sequence[Item],
    page: int,
    holders: Mapping[Key, Holder] | None = None,
    titles: Mapping[Key, str] | None = None,
) -> str:
    """One comment of the bot's own checklist."""
    rows = [
        {
            "ref": item.source.reference(upstream),
            "title": markdown.title(quoting.qualify((titles or {}).get(item.source, ""), upstream)),
            "state": item.state,
            "done": item.state in DONE,
            "backport": item.backport,
            "note": "" if item.note == LISTED else item.note,
        }
        | _held((holders or {}).get(item.source))
        for item in shown
    ]
    done, total = sum(item.state in DONE for item in every), sum(item.state != "dropped" for item in every)
    return renderer.render("checklist", branch=markdown.code(branch), page=page, done=done, total=total, items=rows)


def _held(holder: Holder | None) -> dict[str, object]:
    """A login without its @, so that no one is subscribed to the whole release."""
    if not holder:
        return {"owner": "", "days": 0}
    # By the calendar, so that all items age at once and the checklist is edited once a day.
    waited = datetime.now(UTC).date() - holder.since.astimezone(UTC).date()
    return {"owner": markdown.escape(holder.login), "days": max(0, waited.days)}
