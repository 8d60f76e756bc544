"""Gives a release its section of a changelog, written like those of the releases before it."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from itertools import dropwhile, takewhile

from backportbot.conventions import versions
from backportbot.conventions.versions import Version
from backportbot.engine.diff.text import Lines, has_words, split_lines
from backportbot.engine.source import changelog
from backportbot.engine.source.changelog import ChangelogRelease
from backportbot.release.preparing.section_headings import first_heading, heading_like, is_same, stepped

Entries = Callable[[], Sequence[str]]  # a line for each change, asked for only where the project wrote none

_LINK = re.compile(r"\[([^\]]+)\]: ")
_BULLET = re.compile(r" {0,3}[-*+o] +(?=\S)")
_ANCHOR = r"\.\. _|<a "
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_PLACEHOLDER = re.compile(r"\W*(?:(?:nothing|none|no (?:\w+ )?changes)(?: yet| so far)?|n/a|tb[ad]|todo)\W*", re.I)


def version_of(release: ChangelogRelease) -> Version | None:
    return None if release.is_stanza else versions.find(release.name)


def has_section(text: str, version: Version) -> bool:
    return any(is_same(version_of(release), version) and not release.is_open for release in changelog.releases(text))


def has_open_entries(text: str, coming: Version) -> bool:
    releases = changelog.releases(text)
    row = _own_row(releases, coming)
    return row is not None and _has_entries(_split_ending(releases[row].body)[0])


def with_section(text: str, coming: Version, today: date, entries: Entries, *, as_released: str) -> str:
    """Dates the open heading, or adds a section. One stays open if it did in the changelog `as_released` last."""
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        text, as_released = (each.replace("\r\n", "\n") for each in (text, as_released))
        return with_section(text, coming, today, entries, as_released=as_released).replace("\n", "\r\n")
    if text.startswith("\ufeff"):
        return "\ufeff" + with_section(text[1:], coming, today, entries, as_released=as_released)
    releases = list(changelog.releases(text if text.endswith("\n") else f"{text}\n"))
    earlier = [each for each in releases if not each.is_open and (its := version_of(each)) and _is_before(its, coming)]
    latest_first = sorted(earlier, key=lambda each: (version_of(each) or coming).rank, reverse=True)
    model = next(iter(latest_first), None)
    row, resting = _own_row(releases, coming), _resting_body(as_released)
    own = releases[row] if row is not None else None
    if own and not own.is_open and (own.is_dated or not model or not model.is_dated):
        return _with_late_entries(releases, releases.index(own), coming, resting) or text

    last = version_of(model) if model else None
    if model and last:
        heading = heading_like(model.heading, last, coming, today, ["".join(each.heading) for each in latest_first[1:]])
    elif own:
        heading = first_heading(own.heading, coming, today)
    else:
        return text
    stays = own is not None and resting is not None and not is_same(version_of(own), coming)
    body = _without_comments_of(resting if stays else None, own.body) if own else []
    written, ending = _split_ending(body)
    if not _has_entries(written):
        body = _body_like(model, entries()) + ending
    section = ChangelogRelease(coming.bare, heading, body, is_open=False)
    if own and row is not None:
        releases[row : row + 1] = [own._replace(body=resting), section] if resting and stays else [section]
    elif model and earlier[0] is not model and earlier[-1] is model:
        _append(releases, section, model)
    elif model and last:
        _insert(releases, section, model, last, coming)
    return "".join(_with_link(_lines(releases), last, coming) if last else _lines(releases))


def _lines(releases: Sequence[ChangelogRelease]) -> Lines:
    return [line for release in releases for line in release.heading + release.body]


def _resting_body(as_released: str) -> Lines | None:
    """What a release leaves under the open heading, such as empty subheadings. None if it leaves no such heading."""
    top = changelog.releases(as_released)[1:2]
    if not top or not top[0].is_open:
        return None
    body = _trimmed(list(takewhile(lambda line: not re.match(f"{_ANCHOR}|{_LINK.pattern}", line), top[0].body)))
    return ["\n"] if _has_entries(body) else [*body, "\n"]


def _without_comments_of(resting: Lines | None, body: Lines) -> Lines:
    """Instructions stay under the open heading."""
    text = "".join(body)
    for comment in _COMMENT.findall("".join(resting or ())):
        text = re.sub(rf"{re.escape(comment)}\n{{0,2}}", "", text, count=1)
    return split_lines(text)


def _with_late_entries(
    releases: list[ChangelogRelease], row: int, coming: Version, resting: Lines | None
) -> str | None:
    """What has come under the open heading since the section was dated ships in this release too."""
    if (open_row := _own_row(releases[:row], coming)) is None:
        return None
    late, above = _split_ending(_without_comments_of(resting, releases[open_row].body))
    if not _has_entries(late):
        return None
    written, ending = _split_ending(releases[row].body)
    gap = releases[row].body[len(written) : len(releases[row].body) - len(ending)]
    releases[row] = releases[row]._replace(body=_joined(written, late) + gap + ending)
    releases[open_row] = releases[open_row]._replace(body=(resting or ["\n"]) + above)
    return "".join(_lines(releases))


def _joined(body: Lines, more: Lines) -> Lines:
    """Each of the further entries goes last under its own subheading."""
    topics = changelog.topics(body)
    for topic in (topic for topic in changelog.topics(more) if _has_entries(topic.lines)):
        alike = next((each for each in topics if each.heading == topic.heading), None)
        if alike and (end := len(_trimmed(alike.lines))):
            alike.lines[end:end] = dropwhile(lambda line: not line.strip(), _trimmed(topic.lines))
        elif alike:
            alike.lines[:0] = _trimmed(topic.lines)
        else:
            topics.append(changelog.Topic(["\n", *topic.heading], _trimmed(topic.lines)))
    return [line for topic in topics for line in topic.heading + topic.lines]


def _is_before(one: Version, other: Version) -> bool:
    return one.rank[:3] < other.rank[:3]


def _own_row(releases: Sequence[ChangelogRelease], coming: Version) -> int | None:
    """The heading with this version, or else an open one that is not another series'."""
    numbered = [(row, release, version_of(release)) for row, release in enumerate(releases) if release.heading]
    for row, _, version in numbered:
        if is_same(version, coming):
            return row
    for row, release, version in numbered:
        if release.is_open and not release.is_stanza and (not version or version.numbers[:2] == coming.numbers[:2]):
            return row
        if not release.is_open and version and _is_before(version, coming):
            break  # an open heading further down was forgotten there
    return None


def _append(releases: list[ChangelogRelease], section: ChangelogRelease, model: ChangelogRelease) -> None:
    """Where the oldest release comes first."""
    row = releases.index(model)
    written, ending = _split_ending(model.body)
    new, _ = _split_ending(section.body)
    releases[row : row + 1] = [model._replace(body=[*written, "\n"]), section._replace(body=_trimmed(new) + ending)]


def _insert(
    releases: list[ChangelogRelease], section: ChangelogRelease, model: ChangelogRelease, last: Version, coming: Version
) -> None:
    """The anchor above the last release's heading stays with it, and the new heading gets one like it."""
    row = releases.index(model)
    above = releases[row - 1].body
    written, _ = _split_ending(above)
    numbers = re.compile(r"(?<!\d){}(?!\d)".format("([-._]?)".join(re.findall(r"\d+", last.digits))))
    for start in range(len(written), len(above)):
        if re.match(_ANCHOR, above[start]) and (found := numbers.search(above[start])):
            anchors = [line.replace(found[0], coming.bare.replace(".", found[1])) for line in above[start:]]
            releases[row - 1] = releases[row - 1]._replace(body=above[:start] + anchors)
            section = section._replace(body=section.body + above[start:])
            break
    releases.insert(row, section)


def _with_link(lines: Lines, last: Version, coming: Version) -> Lines:
    """Where a list at the end gives each heading its link, the new one gets one, and the open one's moves on."""
    labels = {row: found[1] for row, line in enumerate(lines) if (found := _LINK.match(line))}
    if any(is_same(versions.parse(label), coming) for label in labels.values()):
        return lines
    linked = []
    for row, line in enumerate(lines):
        if is_same(versions.parse(labels.get(row, "")), last):
            linked += [stepped(line, last, coming), line]
        elif "unreleased" in labels.get(row, "").casefold():
            linked.append(line.replace(f"{last.bare}..", f"{coming.bare}.."))
        else:
            linked.append(line)
    return linked


def _has_entries(body: Lines) -> bool:
    topics = changelog.topics(split_lines(_COMMENT.sub("", "".join(body))))
    return any(has_words(line) and not _PLACEHOLDER.fullmatch(line) for topic in topics for line in topic.lines)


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
        if re.match(f"{_LINK.pattern}|{_ANCHOR}|<!--", body[row]):
            end = row
        elif body[row].strip():
            break
    return _trimmed(body[:end]), body[end:]


def _trimmed(lines: Lines) -> Lines:
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    return lines[:end]
