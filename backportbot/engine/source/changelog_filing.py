"""Under which release a merge files a fix's changelog entries, and how to file them under the next one."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable
from itertools import islice
from typing import NamedTuple

from backportbot.conventions import versions
from backportbot.engine.diff import align
from backportbot.engine.diff.similarity import likeness
from backportbot.engine.diff.text import Lines, has_words, split_lines
from backportbot.engine.source import changelog
from backportbot.engine.source.changelog import ChangelogRelease, Topic
from backportbot.engine.source.changelog_series import is_newer_series, own_series, series_of

_REWORDED_FROM_LIKENESS = 0.6  # higher is safer: a line that counts as new is checked for where it lands
_MOST_REWORDINGS = 50  # each is compared with every added line
_OPEN_TITLE = "Unreleased"

Tagged = Callable[[], Container[str]]  # the versions that have a tag


class Refiled(NamedTuple):
    text: str
    is_certain: bool  # the entries were for the trunk's next release, and are now under the branch's


def misfiled_under(base: str, ours: str, theirs: str, result: str, tagged: Tagged) -> str | None:
    """The shipped release to which the result adds one of the fix's entries, or which the fix's heading upsets."""
    before, branch, after, merged = map(changelog.releases, (base, ours, theirs, result))
    on_trunk, on_branch = _names(before), _names(branch)
    new = _new_entries(before, after)

    def may_stay(source: ChangelogRelease, landed: ChangelogRelease) -> bool:
        """Whether an entry that the fix files under `source` belongs under the branch's release of that name."""
        if source.is_open:
            return False
        if source.name not in on_trunk:
            return landed.name not in on_branch
        # Nothing but its place at the top may say that a release is still being written.
        may_be_next = source is after[1] and (source.is_stanza or not source.is_dated)
        return not may_be_next or (landed is merged[1] and landed.name not in tagged())

    sources: dict[tuple[str, str], list[ChangelogRelease]] = defaultdict(list)
    for source, line in _gains(before, after, new):
        sources[source.name, line].append(source)
    for landed, line in _gains(branch, merged, new):
        if not landed.is_open and not any(may_stay(source, landed) for source in sources[landed.name, line]):
            return landed.name
    for source, line in _gains(before, after, new):
        is_elsewhere = source is not after[1] if source.name else False
        is_above_all = len(branch) > 1 and _count(merged[0])[line] > _count(branch[0])[line]
        is_brought = source.name in _names(merged) - on_branch and is_newer_series(source, before, branch)
        if (is_elsewhere and is_above_all) or (is_brought and (is_elsewhere or _writes_for(branch, before, after))):
            return source.name
    adds_a_release = len(after) > 1 and after[1].name not in on_trunk | on_branch
    return _upset_by(after[1], on_branch, merged) if adds_a_release else None


def refile(base: str, ours: str, theirs: str, tagged: Tagged) -> Refiled | None:
    """The branch's changelog with the fix's entries on top. None when the fix does more than add entries."""
    before, branch, after = (changelog.releases(_with_line_feeds(text)) for text in (base, ours, theirs))
    additions = _additions_by_release(before, after)
    if additions is None:
        return None
    branch = [release._replace(body=list(release.body)) for release in branch]
    on_trunk, is_certain = _names(before), True
    for source, added in reversed(additions):
        home, is_right = _home(source, branch, tagged, is_new=source.name not in on_trunk)
        is_certain = is_certain and is_right
        _add(home, added, is_spaced=_is_blank(source.body[0]))
        if home is not branch[-1] and not _is_blank(home.body[-1]):
            home.body.append("\n")
    return Refiled(_with_endings_of(ours, "".join(map(_text, branch))), is_certain)


def file_own_series(base: str, ours: str, theirs: str, tagged: Tagged) -> str | None:
    """The branch's changelog with the entries that the fix writes for its series, and no others."""
    before, branch, after = (changelog.releases(_with_line_feeds(text)) for text in (base, ours, theirs))
    sources = _writes_for(branch, before, after)
    if not sources or not _names(before) <= _names(after):
        return None
    branch = [release._replace(body=list(release.body)) for release in branch]
    for source in reversed(sources):
        earlier = next((release for release in before if release.name == source.name), None)
        added = _additions(earlier.body if earlier else [], source.body)
        row = next((n for n, release in enumerate(branch) if release.name == source.name), None)
        if not added or source.name in tagged():
            return None
        if row is None:
            row = next(n for n, release in enumerate(branch) if series_of(release))
            if branch[row].is_open or versions.numbers_in(branch[row].name) > versions.numbers_in(source.name):
                return None
            branch.insert(row, source._replace(body=_take_ending(list(source.body))))
        elif earlier and branch[row].heading == earlier.heading:
            branch[row] = branch[row]._replace(heading=source.heading)  # the fix may date it
        _add(branch[row], added, is_spaced=_is_blank(source.body[0]))
    return _with_endings_of(ours, "".join(map(_text, branch)))


def _writes_for(
    branch: list[ChangelogRelease], before: list[ChangelogRelease], after: list[ChangelogRelease]
) -> list[ChangelogRelease]:
    """The releases of the branch's series that gain entries, other than the trunk's next."""
    if not (own := own_series(branch)):
        return []
    gaining = _names(source for source, _ in _gains(before, after, _new_entries(before, after)))
    return [release for release in after[2:] if release.name in gaining and series_of(release) == own]


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").removesuffix("\n") + "\n"


def _with_endings_of(model: str, text: str) -> str:
    if not model.endswith("\n"):
        text = text.removesuffix("\n")
    return text.replace("\n", "\r\n") if "\r\n" in model else text


def _names(releases: Iterable[ChangelogRelease]) -> set[str]:
    return {release.name for release in releases}


def _text(release: ChangelogRelease) -> str:
    return "".join(release.heading + release.body)


def _is_blank(line: str) -> bool:
    return not line.strip()


def _says_something(line: str) -> bool:
    return has_words(line) and not changelog.is_signature(line)


def _count(*releases: ChangelogRelease) -> Counter[str]:
    return Counter(line.strip() for release in releases for line in release.body if _says_something(line))


def _new_entries(before: list[ChangelogRelease], after: list[ChangelogRelease]) -> set[str]:
    """The lines that the fix adds, without those that only reword an entry."""
    head, tail = align.common_ends(before, after)
    old, new = (_count(*side[head : len(side) - tail]) for side in (before, after))
    added = set(new - old)
    for removed in islice(old - new, _MOST_REWORDINGS):
        score, closest = max(((likeness(removed, line), line) for line in added), default=(0.0, ""))
        if score >= _REWORDED_FROM_LIKENESS:
            added.remove(closest)
    return added


def _gains(
    before: list[ChangelogRelease], after: list[ChangelogRelease], wanted: set[str]
) -> list[tuple[ChangelogRelease, str]]:
    """Each wanted line that a release has more often than it had. Stanzas that share a name share their old lines."""

    def wanted_in(release: ChangelogRelease) -> Iterable[str]:
        return filter(wanted.__contains__, map(str.strip, release.body))

    had = Counter((release.name, line) for release in before for line in wanted_in(release))
    gains = []
    for release in after:
        for line in wanted_in(release):
            had[release.name, line] -= 1
            if had[release.name, line] < 0:
                gains.append((release, line))
    return gains


def _upset_by(newest: ChangelogRelease, on_branch: set[str], merged: list[ChangelogRelease]) -> str | None:
    """A shipped release that stands above the fix's own, though that one is the newest."""
    names = [release.name for release in merged]
    above = merged[: names.index(newest.name)] if newest.name in names else []
    return next((release.name for release in above if not release.is_open and release.name in on_branch), None)


def _additions_by_release(
    before: list[ChangelogRelease], after: list[ChangelogRelease]
) -> list[tuple[ChangelogRelease, list[Topic]]] | None:
    """None when the fix removes or rewords anything, or adds to a release that is history."""
    if not _names(before) <= _names(after):
        return None
    known = {release.name: release for release in reversed(before)}
    unchanged = set(map(_text, before))
    found = []
    for position, release in enumerate(after):
        if _text(release) in unchanged:
            continue
        earlier = known.get(release.name)
        is_history = position > 1 and not release.is_open
        if earlier and (is_history or earlier.heading != release.heading):
            return None
        added = _additions(earlier.body if earlier else [], release.body)
        if added is None:
            return None
        if added:
            found.append((release, added))
    return found


def _additions(old: Lines, new: Lines) -> list[Topic] | None:
    """The whole entries that a release gains, each run under its subheading. None when it loses any."""
    if Counter(filter(_says_something, old)) - Counter(new):
        return None
    had = {_title(topic.heading): topic.lines for topic in changelog.topics(old)}
    found = []
    for heading, lines in changelog.topics(new):
        was = _whole_entries(had.get(_title(heading), []))
        now = _whole_entries([line for line in lines if not changelog.is_signature(line)])
        for edit in align.edits(was, now):
            if any(map(_says_something, was[edit.start : edit.end])):
                return None
            if text := "".join(edit.new).strip("\n"):
                found.append(Topic(heading, split_lines(f"{text}\n")))
    return found


def _whole_entries(lines: Lines) -> list[str]:
    return ["".join(entry) for entry in changelog.entries(lines)]


def _title(heading: Lines) -> str:
    """The same for "### Fixed" and "Fixed:"."""
    return " ".join(re.findall(r"[^\W_]+", "".join(heading).casefold()))


def _home(
    source: ChangelogRelease, branch: list[ChangelogRelease], tagged: Tagged, *, is_new: bool
) -> tuple[ChangelogRelease, bool]:
    """The branch's release for the entries of one of the trunk's, opened if need be, and whether that is certain."""
    preamble, top = branch[0], branch[1] if len(branch) > 1 else None
    if top and top.is_open:
        return top, source.is_open
    if not source.name:
        return preamble, True
    is_same_release = top and top.name == source.name and not is_new and not source.is_open
    if top and is_same_release and top.name not in tagged():
        return top, True
    if not top and not _is_blank(preamble.body[-1]):
        preamble.body.append("\n")
    branch.insert(1, _opened(source))
    # The fix's own heading suits any branch, unless it names a version.
    return branch[1], is_new and not changelog.version_in(source.name)


def _opened(source: ChangelogRelease) -> ChangelogRelease:
    """An empty release under the trunk's heading, less the trunk's version where the format can do without."""
    heading = _retitled(source.heading) if source.is_numbered and not source.is_stanza else source.heading
    body = []
    for signature in filter(changelog.is_signature, source.body):
        body += ["\n", signature]
    return ChangelogRelease(source.name, heading, body, is_open=True)


def _retitled(heading: Lines) -> Lines:
    """A heading of the same level for what has not shipped."""
    marks = re.match(r"[#=]+ |\* ", heading[0])
    title = f"{marks[0] if marks else ''}{_OPEN_TITLE}\n"
    rulers = [line[0] * len(_OPEN_TITLE) + "\n" for line in heading if line.strip() and not _says_something(line)]
    underline, overline = rulers[:1], rulers[1:]
    return [*overline, title, *underline]


def _add(release: ChangelogRelease, additions: list[Topic], *, is_spaced: bool) -> None:
    """Appends each run of entries that a release lacks to what it has under the same subheading."""
    had = "\n" + "".join(release.body)
    gap = ["\n"] if is_spaced else []
    topics = changelog.topics(release.body)
    by_title = {_title(topic.heading): topic for topic in reversed(topics)}
    for heading, lines in additions:
        if "\n" + "".join(lines) in had:
            continue
        topic = by_title.get(_title(heading))
        if not topic:
            topic = by_title[_title(heading)] = _append_topic(topics, heading, gap)
        ending = _take_ending(topic.lines)
        if not topic.lines:
            topic.lines.extend(gap)
        topic.lines.extend(lines + ending)
    release.body[:] = [line for topic in topics for line in topic.heading + topic.lines]


def _append_topic(topics: list[Topic], heading: Lines, gap: Lines) -> Topic:
    """An empty topic after the last, which takes over the release's ending."""
    last = topics[-1]
    topic = Topic(heading, _take_ending(last.lines))
    last.lines.extend(["\n"] if last.heading or last.lines else gap)
    topics.append(topic)
    return topic


def _take_ending(lines: Lines) -> Lines:
    """Removes and returns the blank lines and the signature that follow the last entry."""
    end = len(lines)
    while end and (_is_blank(lines[end - 1]) or changelog.is_signature(lines[end - 1])):
        end -= 1
    ending = lines[end:]
    del lines[end:]
    return ending
