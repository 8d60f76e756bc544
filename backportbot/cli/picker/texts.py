"""The picker's lines, as pieces of text with their styles."""

import re
from collections.abc import Iterable, Iterator
from textwrap import wrap

from prompt_toolkit.formatted_text import StyleAndTextTuples

from backportbot.cli.picker.choices import Candidate, Choices, Companion
from backportbot.model import Status
from backportbot.model.reports import Row
from backportbot.render.markdown import one_line, printable

StyledLine = list[tuple[str, str]]
_COLOURS = {"clean": "ansigreen", "resolved": "ansigreen", "suggested": "ansiyellow", "conflict": "ansired"}
_DIFF = (("diff ", "bold"), ("+", "ansigreen"), ("-", "ansired"), ("@@", "ansicyan"))
_WORST_LAST = [*_COLOURS]


def entry(offer: Candidate, source_width: int, *, is_chosen: bool, is_current: bool) -> StyledLine:
    """With several branches, the outlook is the worst of them."""
    outlook = max(map(_outlook, offer.rows), key=lambda word: _WORST_LAST.index(word) if word in _COLOURS else -1)
    score = f"{offer.score:.2f}" if offer.score else ""
    pieces = [
        ("", f"{'>' if is_current else ' '} [{'x' if is_chosen else ' '}] {offer.source:{source_width}} {score:4} "),
        (_COLOURS.get(outlook, ""), f"{outlook:9} "),
        ("", one_line(offer.title)),
    ]
    return [(f"{style} bold" if is_current else style, text) for style, text in pieces]


def facts(choices: Choices, offer: Candidate, width: int) -> Iterator[StyledLine]:
    yield from ([("bold", line)] for line in wrap(one_line(f"{offer.source} {offer.title}"), width))
    for row in offer.rows:
        outlook, files = _outlook(row), f" in {', '.join(row.conflicts[:3])}" if row.conflicts else ""
        said = one_line(" · ".join([f"{row.target}: {outlook}{files}", *row.score_reasons]))
        first, *rest = wrap(said, width, subsequent_indent="  ")
        before, coloured, after = first.partition(outlook)
        yield [("", before), (_COLOURS.get(outlook, ""), coloured), ("", after)]
        yield from ([("", line)] for line in rest)
    if choices.is_ranked and choices.needs_explaining(offer):
        yield [("italic", "Looking for what it needs first...")]
    yield from ([("ansiyellow", line)] for line in companions(choices.companions(offer)))


def companions(found: Iterable[Companion]) -> list[str]:
    said = (f"{'Needs' if c.is_prerequisite else 'Followed up by'} {c.source} {one_line(c.title)}" for c in found)
    return list(dict.fromkeys(said))


def diff(text: str) -> Iterator[StyledLine]:
    text = re.sub(r"^index \w+\.\.\w+.*\n--- .*\n\+\+\+ .*\n", "", text, flags=re.M)  # the line above names the file
    for line in printable(text.expandtabs(4).replace("\r\n", "\n")).split("\n"):
        yield [(next((style for start, style in _DIFF if line.startswith(start)), ""), line)]


def joined(lines: Iterable[StyledLine]) -> StyleAndTextTuples:
    pieces: StyleAndTextTuples = [piece for line in lines for piece in (*line, ("", "\n"))]
    return pieces[:-1]


def _outlook(row: Row) -> str:
    if row.backport_pull:
        return "open"
    return "untried" if row.status is Status.SKIPPED else str(row.outlook or row.status)
