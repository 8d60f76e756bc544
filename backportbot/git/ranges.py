"""A range of commits, and the questions that are asked of one.

    history.range(fix.id, without=[tip.id]).touching(["a.c"]).without_merges().oldest_first().commits()

Each step gives a new range, and git runs only for the last. A shallow clone first fetches as much as the range spans:
back to its time, or else to what it excludes, or else everything. `as_fetched` is for questions not worth that.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backportbot.model import Commit
from backportbot.model.objects import FileEdit

if TYPE_CHECKING:
    from backportbot.git.history import History
    from backportbot.git.remote import Remote


class Extent(NamedTuple):
    """The history that a shallow clone must have before a range is read."""

    include: tuple[str, ...]
    exclude: tuple[str, ...] = ()
    since: int | None = None  # with a time, nothing older is needed
    published_at: "Remote | None" = None


class CommitRange(Struct, frozen=True):
    """What some commits lead back to, and others do not. The newest come first."""

    _history: "History"
    _extent: Extent
    _options: tuple[str, ...] = ()
    _paths: tuple[str, ...] | None = None
    _may_fetch: bool = True

    @property
    def tips(self) -> tuple[str, ...]:
        return self._extent.include

    # Which commits

    def without(self, *commits: str) -> "CommitRange":
        """Leaves out these commits and their ancestors."""
        return replace(self, _extent=self._extent._replace(exclude=(*self._extent.exclude, *commits)))

    def starting_at(self, oldest: Commit) -> "CommitRange":
        """Leaves out what came before this commit."""
        return self.without(*oldest.parents).fetched_since(oldest.committed)

    def since(self, time: int) -> "CommitRange":
        return self._with(f"--max-age={time}").fetched_since(time)

    def first_parents(self) -> "CommitRange":
        return self._with("--first-parent")

    def without_merges(self) -> "CommitRange":
        return self._with("--no-merges")

    def descendants_only(self) -> "CommitRange":
        """Those that descend from an excluded commit."""
        return self._with("--ancestry-path")

    def even_if_merged_back(self) -> "CommitRange":
        """Keeps the commits that the excluded ones got only by a merge."""
        return self._with("--exclude-first-parent-only")

    def touching(self, paths: Iterable[str], *, even_if_discarded: bool = False) -> "CommitRange":
        """Git passes over the side of a merge whose edits to the paths left no trace, unless `even_if_discarded`."""
        # A line break would end the path on git's stdin.
        narrowed = replace(self, _paths=tuple(path for path in paths if "\n" not in path))
        return narrowed._with("--full-history") if even_if_discarded else narrowed

    def mentioning(self, *texts: str, ignore_case: bool = False) -> "CommitRange":
        """Those whose message has any of these texts."""
        narrowed = self._with("--fixed-strings", *(f"--grep={text}" for text in texts))
        return narrowed._with("--regexp-ignore-case") if ignore_case else narrowed

    def matching(self, pattern: str) -> "CommitRange":
        """Those whose message matches a POSIX extended expression."""
        return self._with("--extended-regexp", f"--grep={pattern}")

    def newest(self, count: int, *, skipping: int = 0) -> "CommitRange":
        return self._with(f"--max-count={count}", f"--skip={skipping}")

    # In which order

    def by_ancestry(self) -> "CommitRange":
        """Children before their parents, whatever the dates say, and each side of a merge in one piece."""
        return self._with("--topo-order")

    def by_date(self) -> "CommitRange":
        """Children before their parents, and otherwise by date."""
        return self._with("--date-order")

    def oldest_first(self) -> "CommitRange":
        """Turns the order around, after `newest` has chosen."""
        return self._with("--reverse")

    # What a shallow clone fetches

    def as_fetched(self) -> "CommitRange":
        """Makes do with the history that the clone has."""
        return replace(self, _may_fetch=False)

    def fetched_since(self, time: int) -> "CommitRange":
        """Fetches back to a time, and reads whatever is there."""
        return replace(self, _extent=self._extent._replace(since=time))

    def published_at(self, remote: "Remote | None") -> "CommitRange":
        """Vouches that this remote has the included commits. Otherwise a server hears only of its branches' tips."""
        return replace(self, _extent=self._extent._replace(published_at=remote))

    def prefetch(self) -> None:
        """Fetches now and at once what several smaller questions would fetch piece by piece."""
        self._prepare()

    # Answers

    def commits(self) -> list[Commit]:
        if not self._prepare():
            return []
        return self._history.log(*self._revisions, options=self._options, paths=self._paths or ())

    def ids(self) -> list[str]:
        if not self._prepare():
            return []
        return self._history.ids(*self._revisions, options=self._options, paths=self._paths or ())

    def count(self) -> int:
        return len(self.ids())

    def is_empty(self) -> bool:
        return not self._with("--max-count=1").ids()

    def edits(self) -> dict[str, list[FileEdit]]:
        """For each path, or each that `touching` named, the commits' edits to it."""
        return self._history.edits_by_path(self.commits(), self._paths)

    def reaches(self, commit: Commit) -> bool:
        """Whether a commit is one of the included ones, or their ancestor."""
        self.fetched_since(commit.committed)._prepare()
        return any(self._history.is_ancestor(commit.id, tip) for tip in self._extent.include)

    def fork(self) -> Commit | None:
        """Where the one included commit and the one excluded commit parted."""
        (commit,), (tip,) = self._extent.include, self._extent.exclude
        self._prepare()
        fork = self._history.fork(commit, tip)
        return self._history.commit(fork) if fork else None

    @property
    def _revisions(self) -> list[str]:
        return [*self._extent.include, *(f"^{commit}" for commit in self._extent.exclude)]

    def _with(self, *options: str) -> "CommitRange":
        return replace(self, _options=(*self._options, *options))

    def _prepare(self) -> bool:
        """Fetches what is lacking. False when the range cannot hold any commit."""
        if not self._extent.include or self._paths == ():
            return False
        if self._may_fetch and self._history.fetch_older:
            self._history.fetch_older(self._extent)
        return True
