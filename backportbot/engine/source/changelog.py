"""How a changelog divides into releases, topics and entries."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import compress, count, pairwise
from typing import NamedTuple

from backportbot.conventions import versions
from backportbot.conventions.patterns import compiled_on_use
from backportbot.engine.diff.text import Lines, has_words, split_lines

_PROSE_EXTENSION = compiled_on_use(
    r"\.(?:md|mdx|markdown|rst|txt|text|adoc|asciidoc|org|pod|rdoc|textile|wiki|changes|changelog|debian|old|\d+|x)"
)
_BUILD_FILE = compiled_on_use(r"cmakelists\.txt|.*(?:requirements|constraints).*\.txt")
_USUAL_NAME = compiled_on_use(r"change|news|history|rel(?:ease)?[-_ ]?notes|releases|what.?s.?new", re.I)
_CODE = compiled_on_use(
    r"\s*(?:[\w.\[\]\"'$-]+ *[:+?]?=[^=]|[\w.-]+==\d|[\w.]+\(.*\)\s*$|[^-*\s].*[;{}]\s*$|[{}]\s*$|\t\$"
    r"|(?:def|class|import|return|func|fn|export|source|#include|#define|FROM|RUN) )"
)
_CODE_FROM_SHARE = 0.3  # of a file's lines; lower is safer, since code is never joined or left out
_SAMPLED_CHARACTERS = 20_000
_FALLING_SHARE = 0.8  # of a changelog's versions; those of several branches may be interleaved
_LONGEST_HEADING = 200
_HEADING_REACH = 7  # lines that decide what a heading says: rulers, title, a gap, its status and the line below

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE = compiled_on_use(rf"\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?/\d\d?/\d{{4}}|{_MONTH}\b.{{1,16}}\d{{4}}")
_NOT_SHIPPED = compiled_on_use(
    r"unreleased|not (?:yet )?released|upcoming|(?:in|under) (?:development|progress)|\b(?:tb[ad]|wip|pending)\b"
    r"|[-.\d]dev\d*\b|\(dev\w*\)|-snapshot|\?\?|\?\.\?|\bxx\b|xxxx|yyyy|\$next",
    re.I,
)
_NEXT = compiled_on_use(
    r"\W*(?:v?next(?: release| version)?|main|master|trunk|head|dev(?:elop(?:ment)?)?(?: version)?)\W*", re.I
)
_ONLY_MENTIONS = compiled_on_use(r"\b(?:upgrad|migrat|support|drop|bump|updat|add|fix|remov|deprecat|requir)", re.I)
_MARKED = compiled_on_use(r"(?:#{1,6}|={1,6}) *(\w.*|\[.*|[*_`<].*)|\*\*(.+)\*\*:?")
_RULER = compiled_on_use(r"([=\-~^*#+\"'`])\1{2,}")
# A stanza is headed by its author and time, or by its package: Debian, RPM, then GNU and SUSE.
_DEBIAN = compiled_on_use(r"[\w.+-]+ \(([^ )]+)\) [\w .+-]+;.*")
_STANZA = compiled_on_use(rf"(?:\* )?[A-Z][a-z][a-z] {_MONTH} +\d.*\d{{4}}.*|\d{{4}}-\d\d-\d\d\s.*[<(].*@.*")
_UNMARKED = compiled_on_use(
    r"(?:\[?v?\d+\.\d|(?:version|release) v?\d|\W{0,3}(?:unreleased|\$next)\W*$|[\d?]{2} [\w?]{3} [\d?]{4},"
    r"|\d{4}-\d\d-\d\d\b|[\w-]+ v?\d+\.\d[\w.-]*(?: *[(,-].*\d{4}.*| \(.*\))?:?$"
    r"|(?:\* )?(?:\w+ ){0,3}(?:changes|new|news) (?:in|with|for|since|from) )",
    re.I,
)
_LINK = compiled_on_use(r"\[[^\]]+\]: |\.\. _")
_BARE_NUMBER = compiled_on_use(r"\W*(?:v|version |release )\d+\W*", re.I)
_STATUS = compiled_on_use(r"[*_(:]*(?:release[ -]date|released|unreleased|not yet released|date:|in development)", re.I)
_TOPIC = compiled_on_use(r"[A-Z][\w /&-]{0,40}:| {2}\[ .+ \]")
_BULLET = compiled_on_use(r"\s*(?:[-*+o]|\d+\.)\s")


class ChangelogRelease(NamedTuple):
    """A stretch of a changelog. What comes before the first heading is one too, with no name."""

    name: str  # its version, or else its heading
    heading: Lines
    body: Lines
    is_open: bool  # it says that it has not shipped
    is_dated: bool = False
    is_stanza: bool = False

    @property
    def is_numbered(self) -> bool:
        return any(map(str.isdigit, self.name))


class Topic(NamedTuple):
    """The part of a release under one subheading, such as "Fixed"."""

    heading: Lines
    lines: Lines


class _Title(NamedTuple):
    text: str
    height: int  # in lines, with its rulers


class TaggedVersions:
    """The versions that have a tag, however it is spelt: the heading "16.3" is in it when REL_16_3 is."""

    def __init__(self, tags: Iterable[str]) -> None:
        tagged = (versions.parse(tag) or versions.find(tag) for tag in tags)
        self._ranks = {replace(version, build="").rank for version in tagged if version}

    def __contains__(self, name: object) -> bool:
        version = versions.find(str(name))
        return version is not None and version.rank in self._ranks


def may_list_releases(path: str) -> bool:
    name = posixpath.basename(path).casefold().removesuffix(".in")
    return name.endswith(".spec") or is_prose_name(name)


def has_usual_name(path: str) -> bool:
    return may_list_releases(path) and bool(_USUAL_NAME.search(path))


def starts_with_usual_name(text: str) -> bool:
    return bool(_USUAL_NAME.match(text))


@lru_cache(maxsize=16)
def lists_releases(path: str, text: str) -> bool:
    """Whether a file, under any name, files its entries by release. A manual's numbered chapters are not that."""
    if not may_list_releases(path):
        return False
    if _is_spec(path):
        return "\n%changelog" in text
    found = releases(text)[1:]
    if not found or reads_as_code(text):
        return False
    if has_usual_name(path) or starts_with_usual_name(text.lstrip("\ufeff#=* \r\n")):
        return True
    return found[0].is_dated or "unreleased" in found[0].name or _counts_down(found)


def is_archived(path: str, other: str) -> bool:
    """Whether `other` is where a release put away the news that is collected at `path`."""
    is_news = _USUAL_NAME.search(path) or _NOT_SHIPPED.search(path)
    gains_version = _versions_in(other) - _versions_in(path)
    return bool(is_news and gains_version and not _NOT_SHIPPED.search(other))


def version_in(text: str) -> str | None:
    version = versions.find(text)
    return version.bare.casefold() if version else None


@lru_cache(maxsize=8)
def releases(text: str) -> list[ChangelogRelease]:
    """The whole text, in order. Lines keep their endings. Callers share the result, and must not alter it."""
    lines = split_lines(text)
    spec_rows = (n for n, line in enumerate(lines) if line.rstrip() == "%changelog")
    spec_start = next(spec_rows, 0) if "%changelog" in text else 0
    likely = compress(count(), map(_may_be_of_a_heading, lines))
    found = [ChangelogRelease("", [], [], is_open=True)]
    body_start = 0
    for row in sorted({start for n in likely for start in (n - 1, n)}):  # a ruler stands below its title
        if row < max(body_start, spec_start):
            continue
        first, has_only_stanzas = max(row - 1, 0), spec_start > 0 or found[-1].is_stanza
        nearby = tuple(lines[first : row + _HEADING_REACH])
        if release := _release_among(nearby, row - first, only_stanzas=has_only_stanzas):
            found[-1].body.extend(lines[body_start:row])
            found.append(release._replace(body=[]))
            body_start = row + len(release.heading)
    found[-1].body.extend(lines[body_start:])
    return found


def topics(body: Lines) -> list[Topic]:
    """A release's lines by subheading. The first part has none."""
    found = [Topic([], [])]
    row = 0
    while row < len(body):
        title = _title_at(body, row)
        if title or _TOPIC.fullmatch(body[row].rstrip()):
            height = title.height if title else 1
            found.append(Topic(body[row : row + height], []))
            row += height
        else:
            found[-1].lines.append(body[row])
            row += 1
    return found


def entries(lines: Lines) -> list[Lines]:
    """Lines grouped into entries. In a plain list, such as one of authors, each line is one."""
    is_plain_list = all(line.strip() and not _BULLET.match(line) for line in lines)
    found: list[Lines] = []
    for line in lines:
        if found and _continues(found[-1], line, is_plain_list=is_plain_list):
            found[-1].append(line)
        else:
            found.append([line])
    return found


def continuations(text: str) -> set[str]:
    """The indented lines that carry on an entry, stripped. A nested bullet is an entry of its own."""
    return {line.strip() for line in text.split("\n") if line[:1].isspace() and not _BULLET.match(line)}


def is_signature(line: str) -> bool:
    """The line that ends a Debian stanza."""
    return line.startswith(" -- ")


@lru_cache(maxsize=65_536)
def _may_be_of_a_heading(line: str) -> bool:
    """Versions of a changelog share nearly all their lines, and few of those need a closer look."""
    trimmed = _trimmed([line], 0)
    return any(pattern.match(trimmed) for pattern in (_RULER, _MARKED, _UNMARKED, _DEBIAN, _STANZA))


@lru_cache(maxsize=8_192)
def _release_among(nearby: tuple[str, ...], row: int, *, only_stanzas: bool) -> ChangelogRelease | None:
    return _release_at(list(nearby), row, only_stanzas=only_stanzas)


def _counts_down(found: list[ChangelogRelease]) -> bool:
    """A list of dependencies has versions in its headings too, but in no order."""
    numbers = [versions.numbers_in(release.name) for release in found if release.is_numbered]
    if len(numbers) < 2 or numbers[0] <= numbers[-1]:
        return False
    falls = [upper > lower for upper, lower in pairwise(numbers)]
    return sum(falls) >= _FALLING_SHARE * len(falls)


def _continues(entry: Lines, line: str, *, is_plain_list: bool) -> bool:
    if not line.strip() or not entry[-1].strip():
        return False
    if is_plain_list:
        return line[0].isspace()
    return not _BULLET.match(line) or _depth(line) > _depth(entry[0])


def _release_at(lines: Lines, row: int, *, only_stanzas: bool) -> ChangelogRelease | None:
    """The release whose heading starts on a row, with no body yet."""
    line = _trimmed(lines, row)
    if not line or len(line) > _LONGEST_HEADING or _LINK.match(line):
        return None
    stanza = _stanza(line, [lines[row]])
    if stanza or only_stanzas:
        return stanza
    title = _title_at(lines, row) or _unmarked_title_at(lines, row)
    if not title or not _names_a_release(title.text):
        return None
    end, status = row + title.height, ""
    if (status_row := _status_row(lines, end)) is not None:
        end, status = status_row + 1, lines[status_row]
    without_links = re.sub(r"\]\([^)]*\)", "]", title.text)
    said = f"{without_links} {status}"
    name = version_in(said) or " ".join(re.findall(r"\w+", title.text.casefold()))
    is_open = bool(_NOT_SHIPPED.search(said) or _NEXT.fullmatch(title.text))
    return ChangelogRelease(name, lines[row:end], [], is_open, is_dated=not is_open and bool(_DATE.search(said)))


def _stanza(line: str, heading: Lines) -> ChangelogRelease | None:
    if debian := _DEBIAN.fullmatch(line):
        name, is_open = debian[1], "UNRELEASED" in line.upper()
    elif _STANZA.fullmatch(line):
        name, is_open = " ".join(line.split()), False
    else:
        return None
    return ChangelogRelease(name, heading, [], is_open, is_dated=True, is_stanza=True)


def _unmarked_title_at(lines: Lines, row: int) -> _Title | None:
    """Plain text heads a release with a bare line. In mid-paragraph, only one that starts with a number counts."""
    line = _trimmed(lines, row)
    is_in_paragraph = row > 0 and has_words(lines[row - 1]) and not _BULLET.match(lines[row - 1])
    if _UNMARKED.match(line) and (line[0].isdigit() or not is_in_paragraph):
        return _Title(line, 1)
    return None


def _status_row(lines: Lines, below_title: int) -> int | None:
    """Some formats give the date, or say that there is none yet, on a line of its own."""
    row = below_title if _trimmed(lines, below_title) else below_title + 1
    is_underlined = _RULER.match(_trimmed(lines, row + 1))
    return row if _STATUS.match(_trimmed(lines, row)) and not is_underlined else None


def _names_a_release(title: str) -> bool:
    """Whether a heading gives a version, a date or "Unreleased". "Upgrading to 2.0" only mentions one."""
    if mentioned := versions.find_all(title):
        offset, _ = mentioned[0]
        return not _ONLY_MENTIONS.search(title[:offset])
    if found := _DATE.search(title) or _NOT_SHIPPED.search(title):
        return not _ONLY_MENTIONS.search(title[: found.start()])
    return bool(_NEXT.fullmatch(title) or _BARE_NUMBER.fullmatch(title))


def _title_at(lines: Lines, row: int) -> _Title | None:
    """A heading in Markdown, reStructuredText or AsciiDoc."""
    first, second = _trimmed(lines, row), _trimmed(lines, row + 1)
    if _RULER.fullmatch(first):
        is_between_rulers = second and _trimmed(lines, row + 2) == first
        return _Title(second.strip(), 3) if is_between_rulers else None
    if marked := _MARKED.fullmatch(first):
        return _Title(marked[1] or marked[2], 1)
    is_underlined = first and not first[0].isspace() and not _BULLET.match(first) and _RULER.fullmatch(second)
    return _Title(first, 2) if is_underlined else None


def _trimmed(lines: Lines, row: int) -> str:
    """Past the end, lines are empty."""
    return lines[row].rstrip().removeprefix("\ufeff") if row < len(lines) else ""


def _versions_in(path: str) -> set[str]:
    return {version.bare for _, version in versions.find_all(path)}


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_spec(path: str) -> bool:
    return path.casefold().endswith((".spec", ".spec.in"))


def is_prose_name(name: str) -> bool:
    name = name.casefold()
    extension = posixpath.splitext(name)[1]
    return (not extension or bool(_PROSE_EXTENSION.fullmatch(extension))) and not _BUILD_FILE.fullmatch(name)


def reads_as_code(text: str) -> bool:
    if text.startswith("#!"):
        return True
    prose = re.sub(r"(?ms)^ *```.*?^ *```", "", text[:_SAMPLED_CHARACTERS])
    lines = [line[:_LONGEST_HEADING] for line in prose.split("\n") if line.strip()]
    return sum(bool(_CODE.match(line)) for line in lines) > _CODE_FROM_SHARE * len(lines)
