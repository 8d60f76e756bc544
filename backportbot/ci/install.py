"""Starts the bot for a CI job, from its own files and from wheels that match requirements.txt.

Any job on the default branch can fill a cache. So the cache is one file of wheels, each of which is checked on every
run, and what runs is unpacked from the checked bytes into a new folder.

A job runs this as a script before anything is installed, so it imports only the standard library.

    install.py name        prints the cache's key as a step output, if a cache is safe on this runner
    install.py download    makes the file that is to be cached
    install.py run [FORGE] starts the bot. FORGE is gitlab, forgejo or gitea, whose jobs keep no cache
"""

from __future__ import annotations  # so that an old Python gets as far as being told so

import gc
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from pathlib import Path
from zipfile import ZipFile

ARCHIVE = "backportbot.zip"  # of the bot's own files, in a copy that `init` wrote
# Pinned for terminals and for `init`. The Action never imports them.
UNUSED = frozenset({"colorama", "json5", "prompt-toolkit", "pygments", "rich", "wcwidth"})
_HERE = Path(__file__).absolute().parent
_ROOT = _HERE if (_HERE / ARCHIVE).exists() else _HERE.parent.parent
_OWN = ("backportbot", "templates", "config.toml")
_LARGEST_CACHE = 100_000_000
# Each a little before a backport needs it. A file that is left out is only compiled later.
_COMPILED_FOR_THE_FETCH = (
    "backportbot/git/*.py",
    "git/cmd.py",
    "git/util.py",
    "tenacity/*.py",
    "backportbot/forge/github/*.py",
    "urllib3/*.py",
    "urllib3/util/*.py",
    "requests/*.py",
    "github/Requester.py",
    "github/MainClass.py",
)
_COMPILED_WHEN_IDLE = ("markdown_it/**/*.py", "jinja2/*.py", "backportbot/engine/**/*.py")
_LOADED_MEANWHILE = (
    "backportbot.cli.app",
    "backportbot.api",
    "backportbot.app.writers",
    "backportbot.automation.handlers",
    "backportbot.ci.github_action.outputs",
    "backportbot.git.object_reader",
    "backportbot.forge.github.site",
    "backportbot.forge.github.client",
    "tenacity",
    "requests",
    "github",
    "jinja2.sandbox",
    "markdown_it",
    "tree_sitter",
)


class BadCache(Exception):
    pass


def pins(forge: str = "github") -> dict[str, list[str]]:
    """The hashes that each NAME==VERSION may have. An entry starts in the first column, and its hashes are indented."""
    names = ["requirements.txt", *(["requirements-gitlab.txt"] if forge == "gitlab" else [])]
    entries = re.split(r"(?m)^(?=\w)", "\n".join((_ROOT / name).read_text("utf-8") for name in names))
    hashes = {entry.split()[0]: re.findall(r"--hash=sha256:(\w+)", entry) for entry in entries if entry[:1].isalnum()}
    return {pin: hashes[pin] for pin in hashes if pin.partition("==")[0] not in UNUSED}


def cache_file() -> Path:
    return Path(os.environ["RUNNER_TEMP"], "backportbot-cache", "wheels.zip")


def name_the_cache() -> None:
    """Only GNU tar can be kept from writing wherever a cache's archive says: see action.yml."""
    tar = shutil.which("tar") if sys.platform == "linux" else None
    if tar and b"GNU tar" in subprocess.run([tar, "--version"], capture_output=True, check=False).stdout:
        import platform

        cache_file().parent.mkdir(exist_ok=True)
        runs_on = sys.implementation.cache_tag, sys.abiflags, platform.libc_ver()
        sys.stdout.write(f"key=wheels-{hashlib.sha256(repr((runs_on, pins())).encode()).hexdigest()[:20]}\n")


def downloaded_wheels(forge: str = "github") -> list[bytes]:
    """pip checks each against its pin."""
    with tempfile.TemporaryDirectory(dir=os.environ["RUNNER_TEMP"]) as folder:
        lines = (" --hash=sha256:".join([pin, *hashes]) for pin, hashes in pins(forge).items())
        (wanted := Path(folder, "requirements.txt")).write_text("\n".join(lines), "utf-8")
        pip = [sys.executable, "-I", "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
        checked = ["--require-hashes", "--only-binary=:all:", "--no-deps", "--requirement", str(wanted)]
        if status := subprocess.call([*pip, *checked, "--dest", folder]):
            sys.exit(status)
        return [path.read_bytes() for path in sorted(Path(folder).glob("*.whl"))]


def fill_the_cache() -> None:
    wheels = downloaded_wheels()
    with ZipFile(cache_file(), "w") as bundle:
        for number, wheel in enumerate(wheels):
            bundle.writestr(f"{number}.whl", wheel)


def cached_wheels() -> list[bytes]:
    """One wheel for each pin, as this runner needs it."""
    if not cache_file().is_file() or cache_file().stat().st_size > _LARGEST_CACHE:
        raise BadCache("it is no file of wheels")
    try:
        with ZipFile(cache_file()) as bundle:
            members = bundle.infolist()
            if any(member.compress_type for member in members) or sum(m.file_size for m in members) > _LARGEST_CACHE:
                raise ValueError
            by_hash = {hashlib.sha256(wheel).hexdigest(): wheel for wheel in map(bundle.read, members)}
    except Exception:  # zipfile has many ways to fail on bytes that anyone may have chosen
        raise BadCache("it cannot be read") from None
    wheels = []
    for pin, hashes in pins().items():
        fitting = [by_hash[digest] for digest in hashes if digest in by_hash and _fits_this_runner(by_hash[digest])]
        if not fitting:
            raise BadCache(f"it lacks the wheel that is pinned for {pin}")
        wheels.append(fitting[0])
    return wheels


def _fits_this_runner(wheel: bytes) -> bool:
    """A pin's hashes also cover the source archive, and the wheels for other machines."""
    if not wheel.startswith(b"PK"):
        return False
    archive = ZipFile(io.BytesIO(wheel))
    if not (about := next((name for name in archive.namelist() if name.endswith(".dist-info/WHEEL")), None)):
        return False
    python = f"cp3{sys.version_info.minor}{sys.abiflags}"
    libc = "musl" if "musl" in getattr(sys.implementation, "_multiarch", "") else "many"
    tag = rf"^Tag: \w+-(none|abi3|{python})-(any|{libc}linux\w+_{os.uname().machine})\b"
    return bool(re.search(tag, archive.read(about).decode(), re.M))


def checked_wheels() -> list[bytes]:
    if os.path.lexists(cache_file()):
        try:
            return cached_wheels()
        except BadCache as why:
            cure = "Runs are slower until you delete it under Actions, Caches."
            sys.stderr.write(f"::warning::The cache backportbot-wheels was not used, since {why}. {cure}\n")
            shutil.rmtree(cache_file().parent, ignore_errors=True)
    return downloaded_wheels()


class Wheels:
    """Unpacks a wheel when something of it is first imported. A run needs few of them."""

    def __init__(self, wheels: list[bytes], folder: Path) -> None:
        archives = [ZipFile(io.BytesIO(wheel)) for wheel in wheels]
        self._holding = {
            path.partition("/")[0].partition(".")[0]: held for held in archives for path in held.namelist()
        }
        self._folder = folder

    def unpacked(self, name: str) -> Path:
        """Another process may be at it too, so the folder appears whole or not at all."""
        if not (place := self._folder / name).exists():
            draft = Path(tempfile.mkdtemp(dir=self._folder))
            self._holding[name].extractall(draft)
            with suppress(OSError):
                draft.rename(place)
        return place

    def find_spec(self, name: str, *_: object) -> None:
        """Only puts the package on the path, where the usual finders come upon it."""
        if name in self._holding and name not in sys.stdlib_module_names:
            sys.path.append(str(self.unpacked(name)))


def compile_ahead(wheels: Wheels, bot: Path) -> None:
    """No bytecode can be kept between runs, so the spare cores make it while this one imports."""
    helpers = min(len(os.sched_getaffinity(0)) - 1, 3) if sys.platform == "linux" else 0

    def compile_share(patterns: Sequence[str], share: int) -> None:
        for pattern in patterns:
            package = pattern.partition("/")[0]
            place = bot if package == "backportbot" else wheels.unpacked(package)
            for source in sorted(place.glob(pattern))[share::helpers]:
                if not Path(cache_from_source(str(source))).exists():
                    SourceFileLoader(package, str(source)).get_code(package)

    for share in range(helpers):
        if os.fork():
            continue
        try:
            os.closerange(0, 3)  # the step ends when nothing holds its output open
            compile_share(_COMPILED_FOR_THE_FETCH, share)
            os.nice(19)  # git now has better use for a core
            compile_share(_COMPILED_WHEN_IDLE, share)
        finally:
            os._exit(0)


def unpack_the_bot(folder: Path) -> None:
    if (_ROOT / ARCHIVE).exists():
        ZipFile(_ROOT / ARCHIVE).extractall(folder)
        return
    bytecode = shutil.ignore_patterns("__pycache__", "*.pyc")
    for name in _OWN:
        if (_ROOT / name).is_dir():
            shutil.copytree(_ROOT / name, folder / name, ignore=bytecode, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(_ROOT / name, folder / name)


def load_while_fetching() -> None:
    """Loading the bot takes about as long as fetching a release branch, so a second process does that meanwhile."""
    if sys.platform != "linux":
        return
    entry = import_module("backportbot.ci.github_action.run")
    if not (fetcher := os.fork()):
        try:
            entry.fetch_ahead()
        finally:
            os._exit(0)
    for name in _LOADED_MEANWHILE:
        if os.waitpid(fetcher, os.WNOHANG)[0]:
            return
        import_module(name)
    os.waitpid(fetcher, 0)  # git allows a shallow clone one fetch at a time


def run(forge: str = "github") -> None:
    folder = Path(tempfile.mkdtemp(prefix="backportbot-", dir=os.environ["RUNNER_TEMP"]))
    gc.set_threshold(1_000_000)  # imports make many objects, and little garbage
    wheels = Wheels(checked_wheels() if forge == "github" else downloaded_wheels(forge), folder)
    unpack_the_bot(folder / "bot")
    compile_ahead(wheels, folder / "bot")
    sys.meta_path.insert(0, wheels)
    sys.path.append(str(folder / "bot"))
    import_module("backportbot.lazy_imports").turn_on()
    if forge == "github":
        load_while_fetching()
    sys.argv[1:] = ["action"]
    import_module("backportbot.__main__")


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("backportbot needs Python 3.11 or newer. Give the job one, as actions/setup-python does.")
    if sys.argv[1] == "run":
        run(*sys.argv[2:])
    else:
        {"name": name_the_cache, "download": fill_the_cache}[sys.argv[1]]()
