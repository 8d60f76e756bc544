"""Files that name another which must be there, as migrations and build scripts do."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from backportbot.engine.checks.doubts import Doubt, DoubtKind, Need
from backportbot.engine.pick.apply import Step
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.languages import is_prose, language_of
from backportbot.engine.source.languages.formats import FORMATS
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot

# A setting such as `down_revision = "1a2b"` or `dependencies = [("shop", "0002_coupons")]`.
_PARENTS = re.compile(
    r"^[^\w\n]*(?:\w+[ .]){0,3}(?:down_?revision|depend|parent|prev|requires|run_after)\w*[^=:\n]{0,3}[=:]"
    r"(?:[^=\n]{0,80}=)?[ \t]*(\[[^\]]{0,4000}\]|\([^)]{0,4000}\)|.*)",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED_ID = re.compile(r"[\"']([\w.-]+)[\"']")
_OWN_ID = re.compile(r"^(?:\w+ ){0,2}(?:revision|id|name)\b[^=\n]*= *[\"']([\w.-]+)[\"']", re.IGNORECASE | re.MULTILINE)
_OF_MIGRATIONS = re.compile(r"migrat|alembic", re.IGNORECASE)
_SERIAL = re.compile(r"^V(\d[\d._]*?)__|^(\d+(?:_\d+)*)_")  # which may be a date
_PATH = re.compile(r"(?<![\w./-])(?:[\w.-]+/)*[\w-]+\.[A-Za-z]\w*\b(?![./-])")
_MOST_PATHS = 100  # of one file
_MOST_MIGRATIONS = 20  # new ones in a pick
_LONGEST_CHAIN = 10  # parents of parents that are named


class _Parent(NamedTuple):
    name: str
    owner: str | None  # the word before it, which may be another folder's name


def missing_parents(repository: Repository, step: Step, files: Sequence[PickedFile]) -> Iterator[Doubt]:
    """A parent is a file of the same kind that the trunk has and the branch lacks."""
    trunk, branch = repository.before(step.commit), step.after
    only_on_trunk = cache(lambda: [path for path, _ in trunk.files_unlike(branch) if not branch.get(path)])

    def lacking(path: str, parents: list[_Parent]) -> Iterator[tuple[str, str]]:
        for parent in parents:  # which grows
            home = _home_of(parent, path, trunk, only_on_trunk())
            beside = [each for each, _ in branch.files(posixpath.dirname(home))] if home else []
            if home and not _home_of(parent, home, branch, beside):
                yield parent.name, home
                text = repository.objects.blobs.text_or_empty(trunk.get(home))
                parents += [each for each in _parents_in(text) if each not in parents]

    for file in files:
        if file.is_minified or not _QUOTED_ID.search("\n".join(file.added_rows.values())):
            continue
        new = [parent for parent in _parents_in(file.result) if parent.name not in file.ours]
        for name, home in islice(lacking(step.source_path(file.path), new), _LONGEST_CHAIN):
            quote = next((line for line in file.added_rows.values() if name in line), None)
            said = f"comes after {name}, which the branch lacks ({home})."
            yield Doubt.about_file(DoubtKind.PARENT, file.path, said, quote, Need(name, home, bool))


def missing_files(repository: Repository, step: Step, files: Sequence[PickedFile]) -> Iterator[Doubt]:
    """Paths in the new lines of build scripts and settings, at which only the trunk has a file."""
    trunk, branch = repository.snapshot(step.commit), step.after
    for file in files:
        if language_of(file.path) not in FORMATS or file.is_minified:
            continue
        named = {name: line for line in file.added_rows.values() for name in _PATH.findall(line.partition("#")[0])}
        for name in [name for name in named if name not in file.ours][:_MOST_PATHS]:
            places = [posixpath.normpath(posixpath.join(folder, name)) for folder in (posixpath.dirname(file.path), "")]
            home = next((place for place in places if trunk.get(place)), None)
            if home and not any(map(branch.get, places)):
                said = f"names {home}, which the branch lacks."
                yield Doubt.about_file(DoubtKind.MEMBER, file.path, said, named[name], Need(name, home, bool))


def rival_migrations(repository: Repository, step: Step, files: Sequence[PickedFile]) -> Iterator[Doubt]:
    """New migrations whose number or parent is taken by one that the branch has, and the trunk has not."""
    new = [file for file in files if not file.ours and _OF_MIGRATIONS.search(posixpath.dirname(file.path))]
    new = [file for file in new if not is_prose(file.path)]  # or it is a guide for those who upgrade
    trunk, objects = repository.snapshot(step.commit), repository.objects

    def claimed_in(snapshot: Snapshot, path: str) -> set[str]:
        entry = snapshot.get(path)
        objects.prefetch([entry.id] if entry and entry.is_file else [])
        return _places_claimed(path, objects.blobs.text_or_empty(entry)) if entry else set()

    for file in new[:_MOST_MIGRATIONS]:
        folder, extension = posixpath.dirname(file.path), posixpath.splitext(file.path)[1]
        unlike = (path for path, entry in step.after.files(folder) if entry != trunk.get(path))
        beside = (path for path in unlike if posixpath.dirname(path) == folder and path.endswith(extension))
        wanted = _places_claimed(file.path, file.result)
        for path in (path for path in beside if wanted and path not in step.edits):
            if shared := wanted & (claimed_in(step.after, path) - claimed_in(trunk, path)):
                yield Doubt.about_file(DoubtKind.PARENT, file.path, f"shares {min(shared)} with the branch's {path}.")
                break


def _places_claimed(path: str, text: str) -> set[str]:
    """A dependency on another folder's migration claims nothing."""
    parents = _parents_in(text)
    owners = {parent.owner for parent in parents}
    own = (each for each in parents if each.name not in owners and each.owner in (None, *path.split("/")[:-1]))
    numbers = map("".join, _SERIAL.findall(posixpath.basename(path)))
    return {f"its parent {parent.name}" for parent in own} | {f"its number {number}" for number in numbers}


def _parents_in(text: str) -> list[_Parent]:
    found: list[_Parent] = []
    for value in _PARENTS.findall(text):
        names = _QUOTED_ID.findall(value)
        found += map(_Parent, names, [None, *names])
    return list(dict.fromkeys(found))


def _home_of(parent: _Parent, child: str, snapshot: Snapshot, paths: Sequence[str]) -> str | None:
    """The file that has the name as its own: as its stem, or in a setting such as `revision`."""
    folder, extension = posixpath.dirname(child), posixpath.splitext(child)[1]
    kin = [path for path in paths if path.endswith(extension)]
    named = [path for path in kin if posixpath.splitext(posixpath.basename(path))[0] == parent.name]
    of_its_owner = [path for path in named if parent.owner in path.split("/")[:-1]]
    if found := of_its_owner or [path for path in named if posixpath.dirname(path) == folder]:
        return found[0]
    likely = (path for path in kin if posixpath.dirname(path) == folder or parent.name in posixpath.basename(path))
    entries = {path: entry for path in likely if (entry := snapshot.get(path)) and entry.is_file}
    snapshot.objects.prefetch(entry.id for entry in entries.values())
    read = snapshot.objects.blobs.text_or_empty
    return next((path for path, entry in entries.items() if parent.name in _OWN_ID.findall(read(entry))), None)
