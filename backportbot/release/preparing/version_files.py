"""Sets the version in the places that earlier releases, or the config, show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from backportbot.changes.branches import Branches
from backportbot.conventions import next_tag, versions
from backportbot.conventions.categories import path_matches
from backportbot.conventions.versions import Version
from backportbot.git.remote import Remote
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.release.preparing.learning import Lesson, held_in, lesson, lines_of
from backportbot.release.preparing.past_releases import PastRelease, PastReleases
from backportbot.release.preparing.places import Place, places_at
from backportbot.release.preparing.spellings import padded

_LESSONS = 3  # releases that may each show nothing, as when someone forgot to set the version


class VersionEdits(NamedTuple):
    texts: dict[str, str]  # by path, for each file that holds the version, even if it has the right one
    doubts: list[str]
    lessons: list[Lesson]
    ahead: dict[str, Version]  # by path, for each file that had a later version


def set_version(repository: Repository, files: Snapshot, past: PastReleases, named: Sequence[str]) -> VersionEdits:
    """`named` are the config's patterns. With any, no other file is edited."""
    lessons = _lessons(repository, past.newest_first)
    places = _learned_places(repository, files, past, lessons)
    doubts = []
    if named:
        paths = [path for path, entry in files.files() if entry.is_file and path_matches(path, tuple(named))]
        places = [place for place in places if place.path in paths and place.row_in(lines_of(files, place.path))]
        for path in sorted(set(paths) - {place.path for place in places}):
            if not (found := _places_in_named_file(path, lines_of(files, path), past)):
                doubts.append(f"release.version_files names {path}, but no line there is plainly the version.")
            places += found
        if not paths:
            doubts.append("release.version_files names no file of the branch.")
    elif not places:
        doubts.append("No earlier release shows which files hold the version. Name them in release.version_files.")

    edited: dict[str, list[str]] = {}
    for place in places:
        lines = lines_of(files, place.path)
        for row in (rows := place.own_rows(lines, past.current)):
            edited.setdefault(place.path, list(lines))[row] = place.line.write(past.coming, over=lines[row])
        if not rows:
            cure = "If the version has moved, name its file in release.version_files."
            doubts.append(f"{place.path} no longer has the line that held the version. {cure}")
    for path, between_releases, released in (switch for each in lessons for switch in each.switches):
        if path in edited and edited[path].count(between_releases) == 1 and past.coming.is_stable:
            edited[path][edited[path].index(between_releases)] = released
    texts = {path: "\n".join(lines) for path, lines in edited.items()}
    later = {path: _later_version(places, path, lines_of(files, path), past) for path in edited}
    ahead = {path: version for path, version in later.items() if version}
    return VersionEdits(texts, list(dict.fromkeys(doubts)), lessons, ahead)


def _later_version(places: Sequence[Place], path: str, lines: Sequence[str], past: PastReleases) -> Version | None:
    """The one that all of a file's places have, if it comes after the coming one. It is spelt as a tag."""
    held = [
        (place, lines[row]) for place in places if place.path == path for row in place.own_rows(lines, past.current)
    ]
    coming = padded(past.coming.numbers)
    written = [padded(version.numbers) for _, line in held for _, version in versions.find_all(line)]
    # A version that is split or packed cannot be read off, so the next of each kind is tried.
    steps = [padded((*coming[:index], number + 1), len(coming)) for index, number in enumerate(coming)]
    for numbers in (numbers for numbers in (*written, *steps) if numbers > coming):
        version = past.coming.with_numbers(numbers)
        if all(place.line.holds(line, version) for place, line in held):
            return version
    return None


class VersionCheck(Struct, frozen=True):
    repository: Repository
    branches: Branches
    remote: Remote | None
    named: Sequence[str]

    def disagreements(self, branch: str, tag: str) -> Iterator[str]:
        """A sentence for each file of the branch that has another version than the tag."""
        coming = versions.parse(tag)
        if not coming:
            return
        files = self.repository.snapshot(self.branches.tip(branch))
        past = PastReleases(self.repository, self.branches, self.remote, coming)
        edits = set_version(self.repository, files, past, self.named)
        for path, text in edits.texts.items():
            pairs = zip(lines_of(files, path), text.split("\n"), strict=True)
            if wrong := [line for line, right in pairs if line != right and not _is_same_prerelease(line, coming)]:
                cure = f"`backportbot prepare {branch} --tag {tag}` sets it."
                if (later := edits.ahead.get(path)) and next_tag.is_of_series(str(later), branch):
                    cure = f"To release that, use --tag {later}."
                yield f"{path} on {branch} disagrees with {tag}: it says `{wrong[0].strip()}`. {cure}"


def _is_same_prerelease(line: str, coming: Version) -> bool:
    """A file may spell 1.2.0-rc.1 as 1.2.0rc1."""
    return not coming.is_stable and any(version.rank == coming.rank for _, version in versions.find_all(line))


def _lessons(repository: Repository, releases: Sequence[PastRelease]) -> list[Lesson]:
    """Those of the last two releases, since only the one before shows a place that the last one forgot.

    That of a series' first release is thin, so the patch before it adds its own.
    """
    lessons: list[Lesson] = []
    for age, release in enumerate(releases[:_LESSONS]):
        lessons.append(lesson(repository, releases[age:]))
        is_patch = age + 1 < len(releases) and releases[age + 1].version.numbers[:2] == release.version.numbers[:2]
        if age and is_patch and any(each.places for each in lessons):
            break
    return lessons


def _learned_places(
    repository: Repository, files: Snapshot, past: PastReleases, lessons: Sequence[Lesson]
) -> list[Place]:
    learned: list[Place] = []
    for age, taught in enumerate(lessons):
        taken = {(known.path, row) for known in learned for row in known.row_in(lines_of(files, known.path))}
        learned += [
            place
            for place in taught.places
            if not learned or _is_kept_up(place, lines_of(files, place.path), taken, past, age)
        ]
    return [place for place in learned if not _names_the_series(repository, place, learned, past)]


def _is_kept_up(place: Place, lines: Sequence[str], taken: set[tuple[str, int]], past: PastReleases, age: int) -> bool:
    """What only an older release shows counts if the line is up to date, or if one release alone forgot it."""
    current = past.current
    if age == 1 and place.is_named_version:
        current.append(past.newest_first[1].version)
    rows = (row for row in place.row_in(lines) if (place.path, row) not in taken)
    return any(place.line.holds(lines[row], version) for row in rows for version in current)


def _names_the_series(repository: Repository, place: Place, places: Sequence[Place], past: PastReleases) -> bool:
    """In the release 1.8.0, a "1.8" may be the version, or something that no patch changes, such as a soname."""
    widths, needed = place.line.dotted_widths, len(past.coming.significant_numbers)
    if not widths or max(widths) >= needed:
        return False
    patches = (release for release in past.newest_first if len(release.version.significant_numbers) >= needed)
    for patch in patches:
        if (held := held_in(repository, place, patch)) is not None:
            return not held
    return any(width >= needed for other in places for width in other.line.dotted_widths)


def _places_in_named_file(path: str, lines: Sequence[str], past: PastReleases) -> list[Place]:
    """The lines with the last version or the coming one. Failing those, a file's only version."""
    rows = range(len(lines))
    mentioned = {version.numbers: version for line in lines for _, version in versions.find_all(line)}
    likely = [past.coming, *(release.version for release in past.newest_first)]
    for version in (*likely, *(mentioned.values() if len(mentioned) == 1 else ())):
        found = list(places_at(path, lines, rows, version).values())
        plain = [place for place in found if place.is_named_version] or (found if len(found) == 1 else [])
        if plain:
            return [place._replace(line=place.line.released()) for place in plain]
    return []
