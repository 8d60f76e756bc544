"""Gives a release its section of a changelog, written like those of the releases before it."""

import re
from collections.abc import Callable, Sequence
from datetime import date

from backportbot.conventions import versions
from backportbot.conventions.versions import Version
from backportbot.engine.diff.text import Lines, has_words, split_lines
from backportbot.engine.source import changelog
from backportbot.engine.source.changelog import ChangelogRelease
from backportbot.release.preparing.dates import redated

Entries = Callable[[], Sequence[str]]  # a line for each change, asked for only where the project wrote none

_LINK = re.compile(r"\[([^\]]+)\]: ")
_BULLET = re.compile(r" {0,3}[-*+o] +(?=\S)")
_RULER = re.compile(r"([=\-~^*#+])\1{2,}")
_REMARK = re.compile(r" +[-\u2013(\[]* *(?:yanked|security|lts)\b[\])]?(?=\s|$)", re.I)


def version_of(release: ChangelogRelease) -> Version | None:
    return None if release.is_stanza else versions.find(release.name)


def has_section(text: str, version: Version) -> bool:
    return any(_is_same(version_of(release), version) and not release.is_open for release in changelog.releases(text))


def has_open_entries(text: str, coming: Version) -> bool:
    releases = changelog.releases(text)
    row = _own_row(releases, coming)
    return row is not None and _has_entries(_split_ending(releases[row].body)[0])


def with_section(text: str, coming: Version, today: date, entries: Entries, *, keeps_open_heading: bool) -> str:
    """Dates the open heading, or adds a section. `keeps_open_heading` leaves an empty one for the next release."""
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        filed = with_section(text.replace("\r\n", "\n"), coming, today, entries, keeps_open_heading=keeps_open_heading)
        return filed.replace("\n", "\r\n")
    if text.startswith("\ufeff"):
        return "\ufeff" + with_section(text[1:], coming, today, entries, keeps_open_heading=keeps_open_heading)
    releases = list(changelog.releases(text if text.endswith("\n") else f"{text}\n"))
    earlier = [each for each in releases if not each.is_open and (its := version_of(each)) and _is_before(its, coming)]
    model = max(earlier, key=lambda each: (version_of(each) or coming).rank, default=None)
    row = _own_row(releases, coming)
    own = releases[row] if row is not None else None
    if own and not own.is_open and (own.is_dated or not model or not model.is_dated):
        return text

    last = version_of(model) if model else None
    if model and last:
        heading = _heading_like(model.heading, last, coming, today, ["".join(each.heading) for each in earlier])
    elif own:
        heading = _first_heading(own.heading, coming, today)
    else:
        return text
    written, ending = _split_ending(own.body) if own else ([], [])
    body = own.body if own and _has_entries(written) else _body_like(model, entries()) + ending
    section = ChangelogRelease(coming.bare, heading, body, is_open=False)
    if own and row is not None:
        stays = keeps_open_heading and not _is_same(version_of(own), coming)
        releases[row : row + 1] = [own._replace(body=["\n"]), section] if stays else [section]
    elif model:
        _insert(releases, section, model, is_oldest_first=earlier[0] is not model and earlier[-1] is model)
    lines = [line for release in releases for line in release.heading + release.body]
    return "".join(_with_link(lines, last, coming) if last else lines)


def _is_same(one: Version | None, other: Version) -> bool:
    return one is not None and one.rank[:3] == other.rank[:3]


def _is_before(one: Version, other: Version) -> bool:
    return one.rank[:3] < other.rank[:3]


def _own_row(releases: Sequence[ChangelogRelease], coming: Version) -> int | None:
    """The heading with this version, or else an open one that is not another series'."""
    numbered = [(row, release, version_of(release)) for row, release in enumerate(releases) if release.heading]
    for row, _, version in numbered:
        if _is_same(version, coming):
            return row
    for row, release, version in numbered:
        if release.is_open and not release.is_stanza and (not version or version.numbers[:2] == coming.numbers[:2]):
            return row
        if not release.is_open and version and _is_before(version, coming):
            break  # an open heading further down was forgotten there
    return None


def _insert(
    releases: list[ChangelogRelease], section: ChangelogRelease, model: ChangelogRelease, *, is_oldest_first: bool
) -> None:
    row = releases.index(model)
    if is_oldest_first:
        written, ending = _split_ending(model.body)
        new, _ = _split_ending(section.body)
        releases[row : row + 1] = [model._replace(body=[*written, "\n"]), section._replace(body=_trimmed(new) + ending)]
    else:
        releases.insert(row, section)


def _heading_like(model: Lines, last: Version, coming: Version, today: date, others: Sequence[str]) -> Lines:
    heading = [_REMARK.sub("", _stepped(line, last, coming)) for line in model]
    heading = [redated(line, today, others) or line for line in heading]
    return _with_rulers_fitted(heading, model)


def _first_heading(open_heading: Lines, coming: Version, today: date) -> Lines:
    """No release shows the form, so only the level is the project's."""
    title = next(row for row, line in enumerate(open_heading) if has_words(line))
    marks = re.match(r"[#=]+ |", open_heading[title])
    rulers = [line for line in open_heading[title + 1 : title + 2] if _RULER.fullmatch(line.strip())]
    heading = [*open_heading[:title], f"{marks[0] if marks else ''}{coming.bare} - {today.isoformat()}\n", *rulers]
    return _with_rulers_fitted(heading, open_heading)


def _with_rulers_fitted(heading: Lines, model: Lines) -> Lines:
    """A ruler that was as long as its title stays so, and none is shorter."""
    was, now = (len(next(filter(has_words, lines)).rstrip()) for lines in (model, heading))

    def fitted(ruler: str) -> str:
        return ruler[0] * now + "\n" if was <= len(ruler) <= max(was, now) else f"{ruler}\n"

    return [fitted(line.strip()) if _RULER.fullmatch(line.strip()) else line for line in heading]


def _stepped(line: str, last: Version, coming: Version) -> str:
    """The last version becomes the coming one. In a link that compares two, the one before it becomes the last."""

    def step(found: re.Match[str]) -> str:
        version = versions.find(found[0])
        if _is_same(version, last):
            return coming.bare
        return last.bare if line.startswith("..", found.end()) else found[0]

    return re.sub(r"(?<![\d.])\d+(?:\.\d+)+(?:[-.]?(?:rc|alpha|beta|a|b|post)[-.]?\d+)?", step, line)


def _with_link(lines: Lines, last: Version, coming: Version) -> Lines:
    """Where a list at the end gives each heading its link, the new one gets one, and the open one's moves on."""
    labels = {row: found[1] for row, line in enumerate(lines) if (found := _LINK.match(line))}
    if any(_is_same(versions.parse(label), coming) for label in labels.values()):
        return lines
    linked = []
    for row, line in enumerate(lines):
        if _is_same(versions.parse(labels.get(row, "")), last):
            linked += [_stepped(line, last, coming), line]
        elif "unreleased" in labels.get(row, "").casefold():
            linked.append(line.replace(f"{last.bare}..", f"{coming.bare}.."))
        else:
            linked.append(line)
    return linked


def _has_entries(body: Lines) -> bool:
    return any(has_words(line) for topic in changelog.topics(body) for line in topic.lines)


def _body_like(model: ChangelogRelease | None, entries: Sequence[str]) -> Lines:
    """With the bullets and the blank lines of an earlier section."""
    body = model.body if model else ["\n", "\n"]
    bullet = next((found[0] for found in map(_BULLET.match, body) if found), "- ")
    above = ["\n"] if body and not body[0].strip() else []
    below = ["\n"] * max(min(len(body) - len(_trimmed(body)), 2), 1)
    listed = split_lines("".join(f"{bullet}{entry}\n" for entry in entries))
    return above + listed + below if listed else below


def _split_ending(body: Lines) -> tuple[Lines, Lines]:
    """A section's own lines, and the links and anchors after them."""
    end = len(body)
    for row in range(len(body) - 1, -1, -1):
        if re.match(r"\[[^\]]+\]: |\.\. _|<a |<!--", body[row]):
            end = row
        elif body[row].strip():
            break
    return _trimmed(body[:end]), body[end:]


def _trimmed(lines: Lines) -> Lines:
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    return lines[:end]
