"""Learns from what one release changed which lines hold the version."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backportbot.conventions import versions
from backportbot.engine.source import changelog
from backportbot.engine.source.roles import is_test_path
from backportbot.git.diffs import FileDiff, blobs_of
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange
from backportbot.release.preparing.past_releases import PastRelease
from backportbot.release.preparing.places import Place, places_at
from backportbot.release.preparing.spellings import version_line

_READ_WHOLE_UP_TO = 500  # changed files; of more, only the likely ones and those of the release's own commit
_LONGEST_EDIT = 200  # lines; a longer one is new or generated code, and is read only in a likely file
_LIKELY_FILE = re.compile(
    r"^[^/]+$|(?:^|/)[^/]*(?:version|release|about|info|meta|const)[^/]*$|^(?:[^/]+/){1,2}__init__\.py$"
    r"|(?:^|/)(?:package(?:-lock)?\.json|pom\.xml|[^/]*\.(?:toml|lock|properties|gemspec|csproj|props)|Chart\.yaml)$",
    re.I,
)
_RELEASE_WORDS = re.compile(r"\b(?:releas|version|prepar)", re.I)
_STATE_WORDS = re.compile(r"releas|dev|pre|snapshot|suffix|stage|status|extra|alpha|label|tag", re.I)
_COMPARISON = re.compile(r"(?:[<>~]=|\s[<>]|~>|\^)\s*$")
_COMMITS_READ = 60


class Switch(NamedTuple):
    """A line that each release flips, such as `IS_RELEASED = False`."""

    path: str
    between_releases: str
    released: str


class Lesson(NamedTuple):
    places: list[Place]
    switches: list[Switch]
    commits: list[Commit]  # those that made the release
    lists: set[str]  # the files that gained a line for it, beside that of the release before


class _Change(NamedTuple):
    """A line that came to hold a release's version."""

    place: Place
    companions: list[Place]  # the other numbers of a split version, which stand or fall with it
    line: str
    removed: tuple[str, ...]  # the lines that made way for it


class _Written(NamedTuple):
    commit: Commit
    replaced: str


class _Candidate(NamedTuple):
    place: Place
    companions: list[Place]
    followed: bool  # it had the version of the release before
    earlier: bool | None  # the same for the release before that one, if it had such a line
    written: _Written | None
    is_listed: bool  # it joined a line for the release before


def lines_of(files: Snapshot, path: str) -> list[str]:
    return files.objects.blobs.text_or_empty(files.get(path)).split("\n")


def lesson(repository: Repository, releases: Sequence[PastRelease]) -> Lesson:
    """What the first of the releases shows. Those after it are the ones that it followed."""
    release = releases[0]
    found = list(_candidates(repository, releases))
    candidates = [each for each in found if not each.is_listed]
    # The commits that set something that is plainly the version.
    setting = {
        each.written.commit.id
        for each in candidates
        if each.written and each.place.is_named_version and _is_about_release(each.written.commit, release)
    }
    proven = [each for each in candidates if _is_proven(each, setting | {release.commit.id}, release)]
    places = [each.place._replace(between_releases=each.written.replaced if each.written else "") for each in proven]
    places += [companion for each in proven for companion in each.companions]
    commits = [release.commit, *(each.written.commit for each in proven if each.written)]
    before = repository.snapshot(releases[1].commit if len(releases) > 1 else None)
    switches = sorted(set(_switches(repository, commits, {place.path for place in places}, before)))
    made_by = {commit.id: commit for commit in commits if commit.id in setting or commit.id == release.commit.id}
    return Lesson(places, switches, list(made_by.values()), {each.place.path for each in found if each.is_listed})


def _is_proven(candidate: _Candidate, release_commits: set[str], release: PastRelease) -> bool:
    """A dependency may happen to take the same step as the project, so one sign is not enough."""
    place, _, followed, earlier, written, _ = candidate
    is_set_for_release = written is not None and written.commit.id in release_commits
    if place.line.released() != place.line:
        return followed and bool(earlier)  # a "-dev" in a release is the project's habit, or else an oversight
    if _COMPARISON.search(place.line.texts[0]) and not release.version.significant_numbers[2:]:
        return False  # the lowest series that something needs, which no patch raises
    if followed:
        return bool(earlier) or is_set_for_release or (place.is_named_version and earlier is None)
    if not written or not is_set_for_release or is_test_path(place.path):
        return False  # a new test may well take the version of its day as an example
    was_another_version = bool(place.line.read(written.replaced))
    if was_another_version:
        return place.is_named_version or bool(earlier)
    return place.is_named_version and _is_about_release(written.commit, release)


def _is_about_release(commit: Commit, release: PastRelease) -> bool:
    if re.search(r"\bfrom v?\d\S* to\b|\bdeps?\b|dependenc", commit.subject, re.I):
        return False
    named = (version.significant_numbers for _, version in versions.find_all(commit.subject))
    return release.version.significant_numbers in named or bool(_RELEASE_WORDS.search(commit.subject))


def _candidates(repository: Repository, releases: Sequence[PastRelease]) -> Iterator[_Candidate]:
    release, *earlier = releases
    before = repository.snapshot(earlier[0].commit) if earlier else repository.before(release.commit)
    found = list(_changes(repository, release, before))
    if not found:
        return
    span = repository.history.range(release.commit.id, without=[earlier[0].commit.id] if earlier else [])
    commits = span.touching({change.place.path for change in found}).newest(_COMMITS_READ).as_fetched().commits()
    for place, companions, line, removed in found:
        followed = bool(earlier) and any(place.line.holds(old, earlier[0].version) for old in removed)
        if followed and place.line.released() != place.line:
            followed = place.line.write(earlier[0].version) in removed  # with the same "-dev"
        held = held_in(repository, place, earlier[1]) if len(earlier) > 1 else None
        written = _written(repository, commits, place.path, line)
        is_listed = bool(earlier) and not followed and _stands_beside(repository, place, release, earlier[0])
        if is_listed or removed or place.is_unique:
            yield _Candidate(place, companions, followed, held, written, is_listed)


def _stands_beside(repository: Repository, place: Place, release: PastRelease, before: PastRelease) -> bool:
    """Whether the release kept a line that starts the same way, for the release `before`."""
    start = place.line.texts[0]
    lines = lines_of(repository.snapshot(release.commit), place.path)
    kept = (version_line(line, before.version) for line in lines if line.startswith(start))
    return any(line and line.texts[0] == start for line in kept)


def _changes(repository: Repository, release: PastRelease, before: Snapshot) -> Iterator[_Change]:
    files = repository.snapshot(release.commit)
    changed = [FileChange(path, before.get(path), entry) for path, entry in files.files_unlike(before) if entry.is_file]
    if len(changed) > _READ_WHOLE_UP_TO:
        own = {file.path for file in repository.history.files(release.commit)}
        changed = [file for file in changed if file.path in own or _LIKELY_FILE.search(file.path)]
    for file, diff in zip(changed, repository.objects.diffs.of(changed), strict=True):
        lines = lines_of(files, file.path)
        found = [
            _Change(places.pop(row), list(places.values()), lines[row], hunk.removed)
            for hunk in diff.hunks
            if len(hunk.new) <= _LONGEST_EDIT or _LIKELY_FILE.search(file.path)
            for row in hunk.new
            if row < len(lines)  # git compares larger files than are read here
            if row in (places := places_at(file.path, lines, [row], release.version))
        ]
        if found and not is_news(file, "\n".join(lines)):
            yield from found


def is_news(file: FileChange, text: str) -> bool:
    if file.path.endswith((".spec", ".spec.in")):
        return False
    is_page_of_a_release = bool(versions.find(file.path.replace("/", " "))) and not file.old
    return is_page_of_a_release or changelog.has_usual_name(file.path) or changelog.lists_releases(file.path, text)


def held_in(repository: Repository, place: Place, release: PastRelease) -> bool | None:
    """Whether the line had the release's version then. None if there was no such line."""
    lines = lines_of(repository.snapshot(release.commit), place.path)
    rows = place.row_in(lines)
    return any(place.line.holds(lines[row], release.version) for row in rows) if rows else None


def _written(repository: Repository, commits: Sequence[Commit], path: str, line: str) -> _Written | None:
    """The last of the commits to write the line."""
    for commit, file in repository.history.edits_by_path(commits, [path])[path]:
        diff = repository.objects.diffs[blobs_of(file)]
        if any(line in hunk.added for hunk in diff.hunks):
            return _Written(commit, next((old for old, new in replacements(diff) if new == line), ""))
    return None


def _switches(repository: Repository, commits: Sequence[Commit], paths: set[str], before: Snapshot) -> Iterator[Switch]:
    """The lines of version files that these commits put back as the release `before` had them."""
    for path, edits in repository.history.edits_by_path(commits, paths).items():
        for _, file in edits:
            for old, new in replacements(repository.objects.diffs[blobs_of(file)]):
                is_same_setting = old.split()[:1] == new.split()[:1]
                if is_same_setting and _STATE_WORDS.search(old) and new in lines_of(before, path):
                    yield Switch(path, old, new)


def replacements(diff: FileDiff) -> list[tuple[str, str]]:
    even = (hunk for hunk in diff.hunks if len(hunk.old) == len(hunk.new))
    return [pair for hunk in even for pair in zip(hunk.removed, hunk.added, strict=True)]
