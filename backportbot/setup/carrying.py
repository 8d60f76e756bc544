"""How a repository gets the bot: by a pinned address, or as a copy that it commits."""

import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile, ZipInfo

from backportbot import config

_PACKAGE = Path(config.__file__).parent
_STARTER = "ci/install.py"
_ARCHIVE = "backportbot.zip"
_BESIDE_THE_PACKAGE = (
    "action.yml",
    "requirements.txt",
    "requirements-gitlab.txt",
    "config.toml",
    "LICENSE",
    "templates",
)
_ON_GITHUB = re.compile(
    r"(?:git\+)?(?:https?|ssh|git)://(?:[^/@]*@)?(?:www\.)?github\.com/(?P<repository>[\w-]+/[\w.-]+?)(?:\.git)?"
    r"(?:/|/archive/(?P<commit>[0-9a-f]{40})\.(?:zip|tar\.gz))?",
    re.I,
)


class Copy(NamedTuple):
    """The running version in a project's own repository, which needs no published copy to trust."""

    folder: str
    shipped: tuple[str, ...]  # the files beside the archive
    starter: str = "install.py"

    @property
    def command(self) -> str:
        return f"{self.folder}/{self.starter}"

    def files(self) -> Iterator[tuple[str, bytes]]:
        for name in self.shipped:
            yield f"{self.folder}/{name}", config.shipped(name).read_bytes()
        yield self.command, (_PACKAGE / _STARTER).read_bytes()
        yield f"{self.folder}/{_ARCHIVE}", _archive()

    def missing(self, names: Collection[str]) -> list[str]:
        """What a copy with these files lacks. One from before the archive holds the modules themselves."""
        is_unpacked = _ARCHIVE not in names and "backportbot/__init__.py" in names
        needed = (*self.shipped, "config.toml") if is_unpacked else (*self.shipped, self.starter, _ARCHIVE)
        return [name for name in needed if name not in names]

    def is_used(self, ci_files: Iterable[bytes]) -> bool:
        return any(f"./{self.folder}".encode() in text or self.command.encode() in text for text in ci_files)

    def remove_leftovers(self, root: Path, kept: Collection[Path]) -> None:
        """Deletes an older copy's other files, and the folders that this leaves empty."""
        parts = [root / self.folder / name for name in ("backportbot", _ARCHIVE, *_BESIDE_THE_PACKAGE)]
        paths = [path for part in parts if not part.is_symlink() for path in (part, *part.rglob("*"))]
        for path in sorted([root / self.folder, *paths], reverse=True):
            if path.is_file() and path not in kept:
                path.unlink()
            elif path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
                path.rmdir()


ACTION = Copy(".github/actions/backportbot", ("action.yml", "requirements.txt"), f"backportbot/{_STARTER}")


def pinned() -> str | None:
    """OWNER/REPOSITORY@COMMIT, if the running version was installed from GitHub. PEP 610 has the record's form."""
    for installed in metadata.distributions(name="backportbot", path=[str(_PACKAGE.parent)]):
        try:
            origin = json.loads(installed.read_text("direct_url.json") or "{}")
        except ValueError:
            continue
        if not (found := _ON_GITHUB.fullmatch(origin.get("url", ""))):
            continue
        commit = origin.get("vcs_info", {}).get("commit_id") or found["commit"]
        path = f"{found['repository']}/{origin.get('subdirectory', '')}".rstrip("/")
        if re.fullmatch(r"[\w./-]+@[0-9a-f]{40}", address := f"{path}@{commit}"):
            return address
    return None


def _archive() -> bytes:
    """The same bytes on any machine. Left uncompressed, so that git stores an upgrade as a difference."""
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, path in sorted(_own_files()):
            member = ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o100644 << 16
            archive.writestr(member, path.read_bytes().replace(b"\r\n", b"\n"))
    return content.getvalue()


def _own_files() -> Iterator[tuple[str, Path]]:
    roots = {name: config.shipped(name) for name in ("config.toml", "LICENSE", "templates")}
    roots |= {f"backportbot/{path.name}": path for path in _PACKAGE.iterdir() if path.name not in _BESIDE_THE_PACKAGE}
    for name, root in roots.items():
        for path in [root, *root.rglob("*")]:
            member = Path(name, path.relative_to(root))
            if path.is_file() and "__pycache__" not in member.parts and not path.name.startswith("."):
                yield member.as_posix(), path
