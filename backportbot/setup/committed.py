"""Whether what is committed can run. A job sees the default branch, and nothing of anyone's disk."""

import re
from collections.abc import Iterator

import yaml

from backportbot import config
from backportbot.config import USER_CONFIG
from backportbot.errors import SettingsError
from backportbot.git.process import decode
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit
from backportbot.model.reports import Diagnosis
from backportbot.setup.layouts import Layout

_IMPORT = re.compile(r"^ *from (backportbot[\w.]*) import", re.M)
_POINTER = b"version https://git-lfs"
_SHOWN = 5


def examine(repository: Repository, trunk: str, tip: Commit, layout: Layout) -> Iterator[Diagnosis]:
    """Looks at the trunk as the remote has it, and at HEAD, which may be on its way there."""
    published, found = repository.snapshot(tip), []
    runner = "the Action" if layout.kind == "github" else "the job"
    places = {trunk: published}
    if (head := repository.history.find("HEAD")) and not repository.history.is_ancestor(head, tip.id):
        places["HEAD"] = repository.snapshot(repository.history.commit(head))
    for place, snapshot in places.items():
        if lacking := _lacking(repository, snapshot, layout):
            problem = f"{place} lacks {_some(lacking)} in {layout.copy.folder}, so every run would fail."
            found.append(Diagnosis("committed", "problem", f"{problem} Run `backportbot init --force`, and commit."))
    found += [Diagnosis("committed", "problem", fault) for fault in _unreadable(repository, published, trunk, layout)]
    if unlike := [path for path in (USER_CONFIG, *layout.ci_files) if _differs(repository, published, path)]:
        problem = f"{trunk} does not have {_some(unlike)} as they are here, and {runner} goes by {trunk}."
        found.append(Diagnosis("committed", "warning", f"{problem} Commit and push them, or pull."))
    if not found and published.get(layout.ci_files[0]):
        found.append(Diagnosis("committed", "ok", f"{trunk} has all that {runner} needs."))
    yield from found


def _unreadable(repository: Repository, snapshot: Snapshot, trunk: str, layout: Layout) -> Iterator[str]:
    """The files here may be sound while the trunk's, edited since, stop every run."""
    try:
        config.load(_read(repository, snapshot, USER_CONFIG), f"Every run fails on {trunk}'s {USER_CONFIG}")
    except SettingsError as error:
        yield str(error)
    for path in layout.ci_files:
        try:
            yaml.compose(_read(repository, snapshot, path), yaml.SafeLoader)
        except yaml.YAMLError:
            yield f"{trunk}'s {path} is not valid YAML, so it never runs. Mend it there."


def _lacking(repository: Repository, snapshot: Snapshot, layout: Layout) -> list[str]:
    """The files that a committed copy of the bot needs and does not have."""
    copy = layout.copy
    if not copy.is_used(_read(repository, snapshot, path) for path in layout.ci_files):
        return []
    entries = {path.removeprefix(f"{copy.folder}/"): entry for path, entry in snapshot.files(copy.folder)}
    repository.objects.prefetch(entry.id for entry in entries.values() if entry.is_file)
    contents = {name: _read(repository, snapshot, f"{copy.folder}/{name}") for name in entries}
    held = {name for name, content in contents.items() if not content.startswith(_POINTER)}
    lacking = copy.missing(held)
    if "backportbot/__init__.py" in held:  # earlier versions copied each module, and an ignore rule may have hit any
        sources = (decode(contents[name]) for name in held if name.endswith(".py"))
        modules = {module.replace(".", "/") for source in sources for module in _IMPORT.findall(source)}
        lacking += sorted(f"{path}.py" for path in modules if not held & {f"{path}.py", f"{path}/__init__.py"})
    return lacking


def _differs(repository: Repository, snapshot: Snapshot, path: str) -> bool:
    file = repository.root / path
    return file.is_file() and file.read_bytes().splitlines() != _read(repository, snapshot, path).splitlines()


def _read(repository: Repository, snapshot: Snapshot, path: str) -> bytes:
    entry = snapshot.get(path)
    if not (entry and entry.is_file):
        return b""
    repository.objects.prefetch([entry.id])
    return repository.objects.read(entry.id)


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:_SHOWN]) + (f" and {len(paths) - _SHOWN} more" if len(paths) > _SHOWN else "")
