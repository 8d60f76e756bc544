"""Finds what each release changes besides its version, such as a library's ABI or a list of releases."""

import re
from collections.abc import Iterator, Sequence

from backportbot.conventions.versions import Version
from backportbot.engine.source.roles import FileRoles
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.release.preparing.learning import Lesson, is_news, lines_of, replacements
from backportbot.release.preparing.spellings import version_line

_MOST_FILES = 50  # a commit with more does more than make a release
_MOST_NAMED = 5
_LONGEST_LINE = 120


def left_to_set(repository: Repository, roles: FileRoles, files: Snapshot, lessons: Sequence[Lesson]) -> list[str]:
    """A sentence for each line that the last two releases renumbered, and that is still as the last one left it."""
    if len(lessons) < 2:
        return []
    last, before = (dict(_renumbered(repository, roles, each)) for each in lessons[:2])
    sentences = []
    for (path, shape), line in sorted(last.items()):
        if before.get((path, shape), line) == line or any(_sets(each, path, line) for each in lessons):
            continue
        if [each for each in lines_of(files, path) if _shape(each) == shape] == [line]:
            said = f"The last two releases also changed a line of {path}. Set it by hand, or with release.command"
            sentences.append(f"{said}: {line.strip()}")
    return sentences[:_MOST_NAMED]


def left_to_add(files: Snapshot, lessons: Sequence[Lesson], coming: Version) -> list[str]:
    """A sentence for each list that gained a line with each of the last two releases, and has none for this one."""
    if len(lessons) < 2:
        return []
    lists = sorted(path for path in lessons[0].lists & lessons[1].lists if files.get(path))
    behind = [path for path in lists if not any(version_line(line, coming) for line in lines_of(files, path))]
    cure = "Add this one's by hand, or with release.command."
    return [f"The last two releases each added a line to {path}. {cure}" for path in behind[:_MOST_NAMED]]


def _sets(lesson: Lesson, path: str, line: str) -> bool:
    """Whether the line is a part of the version, which `prepare` has seen to."""
    is_a_place = any(place.path == path and place.line.read(line) for place in lesson.places)
    return is_a_place or any(switch.path == path and switch.released == line for switch in lesson.switches)


def _renumbered(repository: Repository, roles: FileRoles, lesson: Lesson) -> Iterator[tuple[tuple[str, str], str]]:
    """Each line as the release left it, after its path and shape."""
    for commit in lesson.commits:
        changed = [file for file in repository.history.files(commit) if not roles.is_translation(file.path)]
        if len(changed) > _MOST_FILES:
            continue
        for file, diff in zip(changed, repository.objects.diffs.of(changed), strict=True):
            lines = [new for old, new in replacements(diff) if len(new) <= _LONGEST_LINE and _shape(old) == _shape(new)]
            if lines and not is_news(file, repository.objects.blobs.text_or_empty(file.new)):
                yield from (((file.path, _shape(line)), line) for line in lines)


def _shape(line: str) -> str:
    return re.sub(r"\d+", "0", line)
