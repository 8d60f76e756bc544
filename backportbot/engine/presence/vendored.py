"""The copies of other projects that `go mod vendor` keeps, and the index that speaks for them.

Go refuses to build when the index disagrees with go.mod, so a backport cannot update one and forget the other. The
copies themselves are thousands of files, which differ between branches that need different parts of a library.
"""

from collections.abc import Iterable, Sequence
from posixpath import dirname

from backportbot.model import FileChange

_INDEX = "vendor/modules.txt"


def is_index(path: str) -> bool:
    return path == _INDEX or path.endswith(f"/{_INDEX}")


def indexed_folders(paths: Iterable[str]) -> tuple[str, ...]:
    """Those whose index is among the paths, each with its final slash."""
    return tuple(f"{dirname(path)}/" for path in paths if is_index(path))


def without_copies(files: Sequence[FileChange]) -> list[FileChange]:
    """A copy that is edited without its index was patched by hand, and stays."""
    folders = indexed_folders(file.path for file in files)
    return [file for file in files if not file.path.startswith(folders) or is_index(file.path)]
