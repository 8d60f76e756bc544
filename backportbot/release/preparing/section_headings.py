"""Writes a release's heading in a changelog like those of the releases before it."""

import re
from collections.abc import Sequence
from datetime import date

from backportbot.conventions import versions
from backportbot.conventions.versions import Version
from backportbot.engine.diff.text import Lines, has_words
from backportbot.release.preparing.dates import DATE, redated

_RULER = re.compile(r"([=\-~^*#+])\1{2,}")
_ALARM = r"(?i:yanked|security)\b"
# What may follow the version: a part in brackets, in quotes, or after a dash or a colon, or a bare word of alarm.
_REMARK = re.compile(
    r" +\([^()]*\)| +\[[^\[\]]*\](?![(\[])"
    r"""| +"[^"]*"| +'[^']*'"""
    r"|(?: +[-\u2013\u2014]|:) +(?![(\[])(?:(?! [-\u2013\u2014(\[])[^*\n])+"
    rf"|,? +{_ALARM}(?: [a-z]+)?"
)


def is_same(one: Version | None, other: Version) -> bool:
    return one is not None and one.rank[:3] == other.rank[:3]


def heading_like(model: Lines, last: Version, coming: Version, today: date, others: Sequence[str]) -> Lines:
    """`model` is the last release's heading, and `others` are the earlier ones, the latest first."""
    heading = []
    for line in model:
        # A version may look like a date.
        parts = stepped(_without_remarks(line, last, others[:1]), last, coming).split(coming.bare)
        heading.append(coming.bare.join(redated(part, today, others) or part for part in parts))
    return _with_rulers_fitted(heading, model)


def first_heading(open_heading: Lines, coming: Version, today: date) -> Lines:
    """No release shows the form, so only the level is the project's."""
    title = next(row for row, line in enumerate(open_heading) if has_words(line))
    marks = re.match(r"[#=]+ |", open_heading[title])
    rulers = [line for line in open_heading[title + 1 : title + 2] if _RULER.fullmatch(line.strip())]
    heading = [*open_heading[:title], f"{marks[0] if marks else ''}{coming.bare} - {today.isoformat()}\n", *rulers]
    return _with_rulers_fitted(heading, open_heading)


def stepped(line: str, last: Version, coming: Version) -> str:
    """The last version becomes the coming one. In a link that compares two, the one before it becomes the last."""

    def step(found: re.Match[str]) -> str:
        version = versions.find(found[0])
        if is_same(version, last):
            return coming.bare
        return last.bare if line.startswith("..", found.end()) else found[0]

    return re.sub(r"(?<![\d.])\d+(?:\.\d+)+(?:[-.]?(?:rc|alpha|beta|a|b|post)[-.]?\d+)?", step, line)


def _without_remarks(line: str, last: Version, before: Sequence[str]) -> str:
    """What the heading `before` did not say too is about that one release, as a name or a summary is."""

    def kept(found: re.Match[str]) -> str:
        remark = found[0]
        if re.search(DATE, remark) or any(is_same(version, last) for _, version in versions.find_all(remark)):
            return re.sub(rf",? +{_ALARM}(?: [a-z]+)?", "", remark)
        is_usual = all(remark in heading for heading in before) and not re.search(_ALARM, remark)
        return remark if is_usual else ""

    return _REMARK.sub(kept, line)


def _with_rulers_fitted(heading: Lines, model: Lines) -> Lines:
    """A ruler that was as long as its title stays so, and none is shorter."""
    was, now = (len(next(filter(has_words, lines)).rstrip()) for lines in (model, heading))

    def fitted(ruler: str) -> str:
        return ruler[0] * now + "\n" if was <= len(ruler) <= max(was, now) else f"{ruler}\n"

    return [fitted(line.strip()) if _RULER.fullmatch(line.strip()) else line for line in heading]
