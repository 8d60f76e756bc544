"""What earlier runs worked out, kept in the user's cache folder. It can only make a run faster."""

import hashlib
import logging
import os
import pickle
import sqlite3
import sys
import threading
import time
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

from backportbot import __version__, limits, notices

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
log = logging.getLogger(__name__)
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS known (key BLOB PRIMARY KEY, value BLOB, checksum INTEGER, day INTEGER);
"""
_SIZE_PRAGMAS = ("page_count", "freelist_count", "page_size")
_PATIENCE = 2  # seconds to wait for another run's write
_KEYS_AT_ONCE = 500
_UNSAVED_BYTES = 2_000_000
_BYTES_BESIDE_A_VALUE = 250  # its key and its row, in memory
_LARGEST_VALUE = 8_000_000  # bytes; a few larger ones would push all else out


def usual_folder() -> Path | None:
    """None for a user with no home. A relative path would lead into the clone."""
    places = (os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache"))  # noqa: PTH111
    return next((path / "backportbot" for path in map(Path, places) if path.is_absolute()), None)


class Cache:
    """Keys are made of object ids, strings, numbers and tuples of them. A value must follow from its key alone.

    Nothing that names an object of the scratch store may be kept, since the next run has another store.
    """

    def __init__(self, folder: Path | None = None, settings: object = ()) -> None:
        """`settings` are all that the values depend on besides their keys. With no folder, nothing is kept."""
        self._path = folder / "cache.sqlite3" if folder else None
        self._salt = hashlib.blake2b(repr((_fingerprint(), settings)).encode() if folder else b"", digest_size=20)
        self._unsaved: dict[bytes, bytes] = {}
        self._unsaved_bytes = 0
        self._aging: list[bytes] = []  # used today, and last on an earlier day
        self._lock = threading.RLock()
        self._connections: dict[int, sqlite3.Connection] = {}  # by process, since a forked one may not use its parent's
        self._today = int(time.time() // 86_400)

    @property
    def is_kept(self) -> bool:
        return self._path is not None

    def remember(self, topic: str, key: object, work: Callable[[], T]) -> T:
        return self.remember_each(topic, {None: key}, lambda _: [work()])[None]

    def remember_each(self, topic: str, keys: Mapping[K, object], work: Callable[[list[K]], Iterable[T]]) -> dict[K, T]:
        """A value for each item. `work` is given those that are unknown, and answers in their order."""
        if not self._path:
            return dict(zip(keys, work(list(keys)) if keys else (), strict=True))
        digests = {item: self._digest(topic, key) for item, key in keys.items()}
        stored = self._read(list(digests.values()))
        found = {item: cast(T, pickle.loads(stored[digest])) for item, digest in digests.items() if digest in stored}
        if unknown := [item for item in keys if item not in found]:
            warned = notices.count()
            found |= zip(unknown, work(unknown), strict=True)
            # A warning means a weaker answer, and the next run should have to give that warning too.
            for item in unknown if notices.count() == warned else ():
                self._hold(digests[item], pickle.dumps(found[item], pickle.HIGHEST_PROTOCOL))
        return {item: found[item] for item in keys}

    def first_met(self, topic: str, keys: Mapping[K, object]) -> list[K]:
        """The items that this was not asked about before, in this run or an earlier one."""
        new: list[K] = []

        def note(unknown: list[K]) -> list[None]:
            new.extend(unknown)
            return [None] * len(unknown)

        self.remember_each(topic, keys, note)
        return new

    def save(self) -> None:
        """Writes in one transaction. Past the limit, the half that was used longest ago goes."""
        with self._lock:
            rows = [(key, value, _checksum(key, value), self._today) for key, value in self._unsaved.items()]
            aging, self._aging, self._unsaved, self._unsaved_bytes = self._aging, [], {}, 0
        if not rows and not aging:
            return
        with self._lock, self._tolerating_faults(), self._connect() as database:
            database.executemany("INSERT OR REPLACE INTO known VALUES (?, ?, ?, ?)", rows)
            database.executemany("UPDATE known SET day = ? WHERE key = ?", [(self._today, key) for key in aging])
            while _bytes_in_use(database) > limits.CACHE_BYTES:
                oldest = "SELECT key FROM known ORDER BY day, rowid LIMIT (SELECT count(*) / 2 + 1 FROM known)"
                database.execute(f"DELETE FROM known WHERE key IN ({oldest})")

    def close(self) -> None:
        self.save()
        if database := self._connections.pop(os.getpid(), None):
            database.close()

    def _digest(self, topic: str, key: object) -> bytes:
        digest = self._salt.copy()
        digest.update(ascii((topic, key)).encode())
        return digest.digest()

    def _hold(self, digest: bytes, value: bytes) -> None:
        if len(value) > _LARGEST_VALUE:
            return
        with self._lock:
            self._unsaved[digest] = value
            self._unsaved_bytes += len(value) + _BYTES_BESIDE_A_VALUE
        if self._unsaved_bytes > _UNSAVED_BYTES:
            self.save()

    def _read(self, digests: Sequence[bytes]) -> dict[bytes, bytes]:
        unsaved = self._unsaved
        found = {digest: unsaved[digest] for digest in digests if digest in unsaved}
        wanted = [digest for digest in digests if digest not in found]
        with self._lock, self._tolerating_faults():
            for start in range(0, len(wanted), _KEYS_AT_ONCE):
                database, some = self._connect(), wanted[start : start + _KEYS_AT_ONCE]
                rows = database.execute(f"SELECT * FROM known WHERE key IN ({', '.join('?' * len(some))})", some)
                for key, value, checksum, day in rows:
                    if isinstance(value, bytes) and checksum == _checksum(key, value):
                        found[key] = value
                        self._aging += [key] if day != self._today else []
        return found

    def _connect(self) -> sqlite3.Connection:
        if not self._path:
            raise OSError("it was given up earlier in this run")
        process = os.getpid()
        if process not in self._connections:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _refuse_unless_private(self._path.parent)
            self._connections[process] = sqlite3.connect(self._path, timeout=_PATIENCE, check_same_thread=False)
            self._connections[process].executescript(_SCHEMA)
        return self._connections[process]

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            log.debug("Going on without the cache: %s", error)
            is_damaged = type(error) is sqlite3.DatabaseError  # its subclasses mean busy, full or read-only
            if is_damaged and self._path and os.access(self._path.parent, os.W_OK):
                self._path.unlink(missing_ok=True)
            self._path = None


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def _refuse_unless_private(folder: Path) -> None:
    """Whoever can write here can make us believe anything, and whoever can read here may see an embargoed fix."""
    status = folder.stat()
    if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        raise PermissionError(f"{folder} is not this user's alone")


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, size = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in _SIZE_PRAGMAS)
    return int((pages - free) * size)


def _fingerprint() -> tuple[object, ...]:
    """Our version. Between two releases only the files tell one state of the code from another."""
    files = []
    for folder, subfolders, names in os.walk(Path(__file__).parent):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        statuses = (os.stat(f"{folder}/{name}") for name in sorted(names))  # noqa: PTH116 (twice as quick)
        files += [(status.st_mtime_ns, status.st_size) for status in statuses]
    return __version__, sys.version, files
