"""The words that a change's author wrote for the release notes."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from backportbot.conventions import quoting
from backportbot.render import markdown

_LONGEST = 1_000
_NAME = r"release[ _-]?notes?"
_KIND = r"(?: ?\([^()]{1,80}\))?"  # such as "(bug fix)"
_BLOCK = re.compile(rf"^ {{0,3}}(`{{3,}}|~{{3,}})[ \t]*{_NAME}[ \t]*\n(.*?)^ {{0,3}}\1", re.I | re.M | re.S)
_HEADING = re.compile(rf"(?:#{{1,6}} *)?[*_]{{0,2}}{_NAME}{_KIND}:?[*_]{{0,2}}:?[ #]*", re.I)
_LABELLED = re.compile(rf"[*_]{{0,2}}{_NAME}{_KIND}(?::[*_]{{0,2}}|[*_]{{1,2}}:) *([^\s*_].*|[*_]+\w.*)", re.I)
_BOUNDARY = re.compile(r"#{1,6} |([-=*_])\1{2,}$|\*\*[^*]+\*\*:?$|[A-Z][\w-]*-by: |\(cherry picked |```|~~~", re.I)
_NOTHING = re.compile(r"\W*(?:none|n/?a|no|nothing)\W*", re.I)


def find(description: str) -> str | None:
    """One line of Markdown; empty where the author says that none is needed, and None where they say nothing."""
    text = _without_comments(markdown.printable(description))
    blocks = [block[2] for block in _BLOCK.finditer(text) if block[2].strip()]
    sections = [section for section in _sections(text) if section.strip()]
    notes = list(filter(None, map(_one_line, blocks))) or list(filter(None, map(_one_line, sections)))
    return " ".join(dict.fromkeys(notes))[:_LONGEST] if blocks or sections else None


def as_markdown(note: str) -> str:
    """It keeps its code and links, mentions no one, and opens no tag or block."""
    inline = re.sub(r"^(?=#|>|~~~|```)", r"\\", note)
    return markdown.map_prose(quoting.defuse(inline), lambda prose: prose.replace("<", "&lt;"))


def _without_comments(text: str) -> str:
    """Pull request templates keep their instructions and examples in them."""
    return re.sub(r"(`[^`\n]+`)|<!--.*?(?:-->|\Z)", r"\1", text, flags=re.S)


def _one_line(written: str) -> str:
    """Without a "None" that stands by itself. One that only ends a wrapped sentence stays."""
    kept: list[str] = []
    for line in written.splitlines():
        words = re.sub(r"^\s*[-*+] +", "", line).strip()
        goes_on = words == line.strip() and kept and kept[-1] and not kept[-1].endswith((".", "!"))
        if goes_on or not _NOTHING.fullmatch(words):
            kept.append(words)
    return markdown.one_line(" ".join(kept))


def _sections(text: str) -> Iterator[str]:
    prose = "".join("```\n" if is_code and "\n" in piece else piece for piece, is_code in markdown.pieces(text))
    lines = [line.strip() for line in prose.split("\n")]
    for row, line in enumerate(lines):
        labelled = _LABELLED.fullmatch(line)
        if labelled or _HEADING.fullmatch(line):
            below = [labelled[1], *lines[row + 1 :]] if labelled else lines[row + 1 :]
            begun = dropwhile(lambda line: not line.strip("-="), below)
            section = takewhile(lambda line: not _ends_a_section(line), begun)
            # Only a real heading's section goes on past its first paragraph.
            yield "\n".join(section if line.startswith("#") else takewhile(bool, section))


def _ends_a_section(line: str) -> bool:
    return bool(_BOUNDARY.match(line) or _LABELLED.fullmatch(line) or _HEADING.fullmatch(line))
