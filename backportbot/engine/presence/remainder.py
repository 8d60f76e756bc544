"""The commits that complete a partial backport."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from backportbot.engine.presence.findings import Partial
from backportbot.engine.presence.vendored import indexed_folders
from backportbot.git.repository import Repository
from backportbot.model import Commit


def remainder(repository: Repository, commits: Sequence[Commit], partial: Partial) -> tuple[Commit, ...]:
    owed = [(commit, partial.owed[commit.id]) for commit in commits if commit.id in partial.owed]
    return tuple(_narrowed(repository, commit, paths) if paths else commit for commit, paths in owed)


def _narrowed(repository: Repository, commit: Commit, paths: Collection[str]) -> Commit:
    """The same commit, on a scratch parent that already has its edits to all other files."""
    files = repository.history.files(commit)
    renamed = {old for old, new in repository.history.renames(commit).items() if new in paths}
    folders = indexed_folders(paths)
    owed = {*paths, *renamed, *(file.path for file in files if file.path.startswith(folders))}
    others = {file.path: file.new for file in files if file.path not in owed}
    tree = repository.before(commit).edited(others).write()
    person = f"backportbot <> {commit.committed} +0000"
    text = f"tree {tree}\nparent {commit.parents[0]}\nauthor {person}\ncommitter {person}\n\nThe part on the branch\n"
    return replace(commit, parents=(repository.objects.write("commit", text.encode()),))
