"""Commits, and the files that they change."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from sys import intern

from backportbot.cache import Cache
from backportbot.errors import GitError
from backportbot.git.batches import READ_SINGLY, in_batches
from backportbot.git.objects import Objects
from backportbot.git.process import decode, encode
from backportbot.git.ranges import CommitRange, Extent
from backportbot.model import Commit, Entry, FileChange, Person
from backportbot.model.objects import FileEdit

_FORMAT = ("--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%ad%x00%ct%x00%B%x00", "--no-commit-header", "--date=raw")
_NEAR = 2_000  # commits
_FAR = 10_000  # commits
_LOADED_AT_ONCE = 4_000  # commits, which bounds the memory that their listings take
_LOG_ROW = re.compile(rb"(?:[^\0]*\0){8}")
_FULL_ID = re.compile(r"\^?[0-9a-f]{40}")
_COMMIT_LISTING = re.compile(r"\w+\0((?::[^\0]+\0[^\0]*\0)*)")
_FILE_ROW = re.compile(r":(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0")
# A commit that git would print as it is stored: UTF-8, with one well-formed author and committer.
_PLAIN_COMMIT = re.compile(
    r"tree (\w{40})\n((?:parent \w{40}\n)*)"
    r"author ([^<>\n\0]*[^<>\s\0]) <([^<>\n\0]*)> ([1-9]\d{0,9} (?!-0000)[+-]\d{4})\n"
    r"committer [^<>\n\0]*<[^<>\n\0]*> (\d{1,10}) [+-]\d{4}\n"
    r"(?:(?:gpgsig|mergetag)? [^\n\0]*\n)*\n([^\0]*)"
)
_person = lru_cache(maxsize=1024)(Person)


class History:
    def __init__(self, objects: Objects, git_dir: Path, cache: Callable[[], Cache]) -> None:
        self._objects, self._cache = objects, cache
        self._shallow_file, self.has_grafts = git_dir / "shallow", (git_dir / "info/grafts").exists()
        self._git = objects.reader
        self._commits: dict[str, Commit] = {}
        self._files: dict[str, tuple[FileChange, ...]] = {}
        self._listings: dict[str, str] = {}  # of commits whose paths alone were asked for
        self._forks: dict[str, tuple[str, str]] = {}  # for a tip: a commit, and their merge base
        self._renames: dict[str, dict[str, str]] = {}
        self.fetch_older: Callable[[Extent], None] | None = None  # set by a run that has a remote to deepen from

    def range(self, *include: str, without: Iterable[str] = ()) -> CommitRange:
        """These commits and their ancestors, except those of `without` and theirs."""
        return CommitRange(self, Extent(include, tuple(without)))

    def brought_in(self, merge: Commit) -> CommitRange:
        """What a merge adds to its first parent's history."""
        return self.range(*merge.parents[1:], without=merge.parents[:1])

    def log(self, *revisions: str, options: Sequence[str] = (), paths: Iterable[str] = ()) -> list[Commit]:
        """Commits, newest first. Revisions and paths go through stdin, where they cannot be options."""
        paths = [path for path in paths if "\n" not in path]
        if len(self._commits) < _FAR:
            return self._read(revisions, options, paths)
        # A long history is asked about many times, and its messages would fill megabytes each time.
        ids = self.ids(*revisions, options=options, paths=paths)
        unread = [commit for commit in ids if commit not in self._commits]
        read = {commit.id: commit for commit in self._read(unread, ["--no-walk"], ())} if unread else {}
        return [read.get(commit) or self._commits[commit] for commit in ids]

    def _read(self, revisions: Sequence[str], options: Sequence[str], paths: Sequence[str]) -> list[Commit]:
        wanted = "\n".join([*revisions, "--", *paths, ""])
        listing = self._walk(revisions, "rev-list", *_FORMAT, "--encoding=UTF-8", *options, "--stdin", stdin=wanted)
        return [self._shared(*decode(row[0]).split("\0")[:-1]) for row in _LOG_ROW.finditer(listing)]

    def _shared(self, *fields: str) -> Commit:
        """Many ranges hold the same commits, and memory holds each once."""
        id_, tree, parents, name, email, authored, time, message = fields
        commit_id, parent_ids = intern(id_.strip()), tuple(map(intern, parents.split()))
        if (known := self._commits.get(commit_id)) and known.parents == parent_ids:
            return known
        commit = Commit(commit_id, tree, parent_ids, _person(name, email), authored, int(time or 0), message)
        if parent_ids:  # else a shallow clone may yet get them
            self._commits[commit_id] = commit
        return commit

    def commits(self, *ids: str) -> list[Commit]:
        if len(ids) <= READ_SINGLY and all(map(_FULL_ID.fullmatch, ids)) and not self.has_grafts:
            plain = [commit for commit in map(self._read_plain, dict.fromkeys(ids)) if commit]
            if len(plain) == len(set(ids)):
                return plain
        return self.log(*ids, options=["--no-walk=unsorted"]) if ids else []

    def _read_plain(self, commit_id: str) -> Commit | None:
        found = _PLAIN_COMMIT.fullmatch(decode(self._git.read_object(commit_id, "commit") or b""))
        if not found:
            return None
        tree, parent_lines, name, email, authored, time, message = found.groups()
        parents = () if commit_id in self.cut_off() else tuple(parent_lines.split()[1::2])
        return Commit(commit_id, tree, parents, _person(name, email), authored, int(time), message)

    def cut_off(self) -> set[str]:
        """The commits whose parents a shallow clone does without."""
        return set(self._shallow_file.read_text("ascii").split()) if self._shallow_file.exists() else set()

    def _is_fixed(self, revisions: Iterable[str]) -> bool:
        """Whether these lead back to the same commits at all times, and in every clone."""
        return all(map(_FULL_ID.fullmatch, revisions)) and not self.has_grafts and not self._shallow_file.exists()

    def _walk(self, revisions: Iterable[str], *args: str, stdin: str = "") -> bytes:
        """Git's answer to a question about the history of these revisions. Nothing, where the answer is no."""

        def ask() -> bytes:
            finished = self._git.attempt(*args, stdin=encode(stdin))
            if finished.status and (finished.status != 1 or finished.complaint):
                raise GitError("git_failed", f"git {args[0]} failed: {finished.complaint}")
            return finished.out

        return self._cache().remember("walk", (args, stdin), ask) if self._is_fixed(revisions) else ask()

    def commit(self, commit_id: str) -> Commit:
        commit = self._commits.get(commit_id) or self.commits(commit_id)[0]
        if commit.parents:  # else a shallow clone may yet get them
            self._commits[commit_id] = commit
        return commit

    def ids(self, *revisions: str, options: Sequence[str] = (), paths: Iterable[str] = ()) -> list[str]:
        wanted = "\n".join([*revisions, "--", *paths, ""])
        return decode(self._walk(revisions, "rev-list", *options, "--stdin", stdin=wanted)).split()

    def find(self, revision: str) -> str | None:
        """The commit that a user's revision names."""
        start, _, steps = revision.partition("~")
        is_counted_back = steps.isdecimal() and self._is_fixed([start])
        if is_counted_back or re.fullmatch(r"[0-9a-fA-F]{40}", revision):
            return next(iter(self.known([revision])), None)
        found = self._git.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return None if found.status else decode(found.out).strip()

    def known(self, ids: Iterable[str]) -> list[str]:
        """The full ids of those commits that are in the clone. A partial clone asks no server about the rest."""
        return [row[0] for row in self._objects.describe(f"{commit}^{{commit}}" for commit in ids)]

    def is_ancestor(self, commit: str, tip: str) -> bool:
        def ask() -> bool:
            return not self._git.attempt("merge-base", "--is-ancestor", commit, tip).status

        # A commit that the clone lacks today may be fetched tomorrow.
        if self._is_fixed([commit, tip]) and len(self.known([commit, tip])) == 2:
            return self._cache().remember("is ancestor", (commit, tip), ask)
        return ask()

    def merge_base(self, one: str, other: str) -> str | None:
        try:
            return decode(self._walk([one, other], "merge-base", one, other)).strip() or None
        except GitError:  # the clone lacks one of them
            return None

    def fork(self, commit: str, tip: str) -> str | None:
        """The merge base. That of a neighbouring commit often gives it, with no walk back to a far cut."""
        neighbour, fork = self._forks.get(tip, (None, None))
        if neighbour and fork and neighbour != fork and self._is_straight_line(neighbour, commit, avoiding=fork):
            return fork
        if fork := self.merge_base(commit, tip):
            self._forks[tip] = commit, fork
        return fork

    def _follows_directly(self, later: str, earlier: str, avoiding: str) -> bool:
        """Whether the commits that have been read lead from one back to the other, and are no merges."""
        for _ in range(_NEAR):
            commit = self._commits.get(later)
            if later in (earlier, avoiding) or not commit or commit.is_merge:
                break
            later = commit.parents[0]
        return later == earlier

    def _is_straight_line(self, one: str, other: str, *, avoiding: str) -> bool:
        """Whether one commit leads to the other by a few that are no merges."""
        if self._follows_directly(other, one, avoiding) or self._follows_directly(one, other, avoiding):
            return True
        options = ("--left-right", "--parents", f"--max-count={_NEAR}")
        listing = decode(self._walk([one, other], "rev-list", *options, f"{one}...{other}"))
        rows = [row.split() for row in listing.splitlines()]
        is_one_way = len({row[0][0] for row in rows}) <= 1
        return len(rows) < _NEAR and is_one_way and all(len(row) == 2 and row[0][1:] != avoiding for row in rows)

    def prepare_for_walks(self, trunk: str, tips: Sequence[str]) -> None:
        """Each question about a branch walks back to its cut. Where that is far, an index of the history pays.

        The index lies in the scratch store, and git does without it in a shallow clone.
        """
        beyond_far = ["--first-parent", f"--skip={_FAR}", "--max-count=1"]
        if any(self.ids(trunk, f"^{tip}", options=beyond_far) for tip in tips):
            wanted = "\n".join([trunk, *tips, ""]).encode()
            self._objects.writer.run("commit-graph", "write", "--stdin-commits", "--no-progress", stdin=wanted)

    def files(self, commit: Commit) -> tuple[FileChange, ...]:
        """What a commit changes against its first parent."""
        line = _against_parent(commit)
        if line not in self._files:
            self.load_files([commit])
        return self._files[line]

    def paths(self, commits: Iterable[Commit]) -> dict[str, list[str]]:
        """By commit id, the paths of `files`. It costs much less, for commits of which most are then passed over."""
        lines = {commit.id: _against_parent(commit) for commit in commits}
        self._listings |= self._listed([line for line in lines.values() if line not in self._files])
        return {
            commit: [file.path for file in self._files[line]]
            if line in self._files
            else self._listings[line].split("\0")[1::2]
            for commit, line in lines.items()
        }

    def edits_by_path(
        self, commits: Sequence[Commit], paths: Collection[str] | None = None
    ) -> dict[str, list[FileEdit]]:
        """The edits that these commits make to each path, or to each of `paths`, in the commits' order."""
        self.load_files(commits)
        edits: dict[str, list[FileEdit]] = {path: [] for path in paths or ()}
        for commit in commits:
            for file in self.files(commit):
                if paths is None or file.path in edits:
                    edits.setdefault(file.path, []).append(FileEdit(commit, file))
        return edits

    def renames(self, commit: Commit) -> dict[str, str]:
        """The old and new names of the files that git takes a commit to rename."""
        if commit.id not in self._renames:
            listing = self._cache().remember("renames", (commit.parents[0], commit.tree), lambda: self._renamed(commit))
            fields = decode(listing).split("\0")
            self._renames[commit.id] = dict(zip(fields[1::3], fields[2::3], strict=True))
        return self._renames[commit.id]

    def _renamed(self, commit: Commit) -> bytes:
        ends = (old or new for _, old, new in self.files(commit) if not (old and new))
        self._objects.prefetch(entry.id for entry in ends if entry and entry.is_file)
        options = ("-r", "-z", "-M", "--no-rename-empty", "--name-status", "--diff-filter=R")
        return self._git.run("diff-tree", *options, commit.parents[0], commit.tree)

    def load_files(self, commits: Iterable[Commit]) -> None:
        lines = list(dict.fromkeys(line for commit in commits if (line := _against_parent(commit)) not in self._files))
        for start in range(0, len(lines), _LOADED_AT_ONCE):
            for line, listing in self._listed(lines[start : start + _LOADED_AT_ONCE]).items():
                self._files[line] = tuple(
                    FileChange(intern(path), _entry(old_mode, old), _entry(new_mode, new))
                    for old_mode, new_mode, old, new, path in _FILE_ROW.findall(listing)
                )

    def _listed(self, lines: Sequence[str]) -> dict[str, str]:
        """Git's listing for each. Those that `paths` kept are handed over."""
        keys = {line: line for line in lines if line not in self._listings}
        listed = self._cache().remember_each("files", keys, self._list_files)
        return {line: listed[line] if line in listed else self._listings.pop(line) for line in lines}

    def _list_files(self, lines: Sequence[str]) -> Iterator[str]:
        for listings in in_batches(self._diff, lines):
            yield from listings

    def _diff(self, lines: Sequence[str]) -> list[str]:
        options = ("-r", "-z", "--raw", "--no-renames", "--root", "--always", "--ignore-submodules=none")
        listing = self._git.run("diff-tree", *options, "--stdin", stdin="\n".join([*lines, ""]).encode())
        listings: list[str] = _COMMIT_LISTING.findall(decode(listing))
        if len(listings) != len(lines):
            raise GitError("missing_object", "The clone lacks a commit. Fetch again, or use a full clone.")
        return listings


def _against_parent(commit: Commit) -> str:
    """A commit at a shallow clone's edge seems to add every file, until its parent is fetched."""
    return f"{commit.id} {commit.parents[0]}" if commit.parents else commit.id


@lru_cache(maxsize=8192)  # what one commit leaves, the next to edit that file finds
def _entry(mode: str, blob: str) -> Entry | None:
    return None if mode == "000000" else Entry(intern(mode), intern(blob))
