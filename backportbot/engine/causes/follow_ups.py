"""Which trunk changes mend or revert which, by what they say and by the lines that they change."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from backportbot import dialects
from backportbot.conventions import blaming, commit_messages
from backportbot.engine.causes.blame import Blame
from backportbot.engine.causes.edited_lines import Spots, telling_lines
from backportbot.engine.diff.text import essence
from backportbot.engine.moves.detector import Moves
from backportbot.git.ranges import CommitRange
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, Thread

_FEW = 30  # numbers or paths; for more, git is not asked to choose among the commits
_SAMPLE = 100  # consecutive commits
ChangeName = str | int  # a commit's id, perhaps abbreviated, or a pull request's number


class Tie(Enum):
    """How a change is tied to an earlier one."""

    REVERTS = auto()
    BLAMES = auto()  # names it as the cause
    FOLLOWS = auto()  # names it less firmly: "follow-up to", "missed in"
    CLOSES = auto()  # "fixes #N", which mostly names an issue
    REWRITES = auto()  # is a fix, mostly of lines that the earlier one wrote


class Link(NamedTuple):
    earlier: Commit
    tie: Tie

    @property
    def is_revert(self) -> bool:
        return self.tie is Tie.REVERTS


class Mentions:
    """The earlier changes that a change names."""

    def __init__(self, repository: Repository, trunk: Commit, known: Sequence[Change]) -> None:
        self._history, self._cache, self._tip = repository.history, repository.cache, trunk.id
        self._trunk = self._history.range(trunk.id).as_fetched()
        self._named: dict[ChangeName, Commit] = {commit.id[:7]: commit for change in known for commit in change.history}
        self._named |= {change.number: change.history[-1] for change in known if change.number}
        self._sought: set[ChangeName] = set()
        self._mentions: dict[str, dict[ChangeName, Tie]] = {}

    def links(self, change: Change) -> list[Link]:
        """To the known changes, and to those that `look_back` has found."""
        links: dict[Commit, Link] = {}
        for name, tie in self._mentions_of(change).items():
            commit = self._commit_named(name)
            if commit and commit not in change.history and commit.committed <= change.history[-1].committed:
                links.setdefault(commit, Link(commit, tie))
        return list(links.values())

    def look_back(self, changes: Sequence[Change]) -> None:
        """Finds the older changes that these name. A number takes a walk back to its time."""
        mentions = (mention for change in changes for mention in self._mentions_of(change).items())
        names = {name for name, tie in mentions if tie is not Tie.CLOSES} - self._named.keys() - self._sought
        self._sought |= names
        older = self._history.commits(*self._history.known(name for name in names if isinstance(name, str)))
        # A squash's message may name the commits of its review, which never reached the trunk.
        astray = set(self._history.range(*(commit.id for commit in older), without=[self._tip]).as_fetched().ids())
        self._named |= {commit.id[:7]: commit for commit in older if commit.id not in astray}
        if numbers := sorted(name for name in names if isinstance(name, int)):
            self._named = (
                self._cache.remember("numbered", (self._tip, numbers), lambda: self._numbered(numbers)) | self._named
            )

    def _numbered(self, numbers: Sequence[int]) -> dict[ChangeName, Commit]:
        marks = dialects.current().before_pulls
        texts = [f"{mark}{number}" for mark in marks for number in numbers] if len(numbers) <= _FEW else marks
        commits = self._since_opening(min(numbers)).mentioning(*texts).commits()
        return {number: commit for commit in commits if (number := commit_messages.pull_number(commit))}

    def _commit_named(self, name: ChangeName) -> Commit | None:
        if isinstance(name, int):
            return self._named.get(name)
        commit = self._named.get(name[:7])
        return commit if commit and commit.id.startswith(name) else None

    def _since_opening(self, number: int) -> CommitRange:
        """The trunk without its history from before a pull request was opened, when all numbers were lower."""
        rest, passed, depth = self._trunk, 0, _SAMPLE
        while sample := rest.first_parents().newest(_SAMPLE, skipping=depth - passed).commits():
            numbers = list(filter(None, map(commit_messages.pull_number, sample)))
            if 2 * len(numbers) > _SAMPLE and max(numbers) < number:
                return self._trunk.without(sample[-1].id)
            rest, passed, depth = self._history.range(sample[0].id).as_fetched(), depth, 5 * depth
        return self._trunk

    def _mentions_of(self, change: Change) -> dict[ChangeName, Tie]:
        if (key := change.history[-1].id) not in self._mentions:
            self._mentions[key] = _mentions(change)
        return self._mentions[key]


class FollowUps:
    def __init__(
        self,
        moves: Moves,
        spots: Spots,
        mentioned: Mentions,
        stretch: Sequence[Change],
        is_fix: Callable[[Change], bool] | None,
    ) -> None:
        """`stretch` is the trunk up to its tip, oldest first. Without `is_fix`, only what messages say counts."""
        self._moves, self._history, self._spots = moves, moves.repository.history, spots
        self._mentioned, self._stretch, self._is_fix = mentioned, stretch, is_fix
        self._places = {commit.id: n for n, change in enumerate(stretch) for commit in change.history}
        self._menders: dict[int, dict[int, Tie]] = {}
        self._searched: set[int] = set()
        self._traced: set[int] = set()
        self._numbered = {change.number: n for n, change in enumerate(stretch) if change.number}

    def load(self, changes: Iterable[Change]) -> list[Change]:
        """Finds those of these changes, and theirs in turn."""
        pending = {place for change in changes for place in self._places_of(change)}
        found: set[int] = set()
        while pending:
            if unsearched := pending - self._searched:
                self._searched |= unsearched
                self._read_mentions(unsearched)
                self._trace_rewrites(unsearched)
            pending = {later for earlier in pending for later in self._menders.get(earlier, ())} - found
            found |= pending
        return [self._stretch[n] for n in sorted(found)]

    def of(self, change: Change) -> list[tuple[Change, Tie]]:
        """The changes that mend or revert this one directly, in merge order."""
        own = self._places_of(change)
        menders = {n: tie for place in own for n, tie in self._menders.get(place, {}).items() if n not in own}
        return [(self._stretch[n], menders[n]) for n in sorted(menders)]

    def place(self, change: Change) -> int:
        return self._places[change.history[-1].id]

    def _places_of(self, change: Change) -> set[int]:
        """A backport has the follow-ups of its originals."""
        own = {self._places[commit.id] for commit in change.history if commit.id in self._places}
        return own | {self._numbered[number] for number in change.originals if number in self._numbered}

    def _note(self, link: Link, later: int) -> None:
        if (earlier := self._places.get(link.earlier.id, later)) < later:
            self._menders.setdefault(earlier, {}).setdefault(later, link.tie)

    def _read_mentions(self, places: set[int]) -> None:
        """Few messages hold a given name at all, and only those need a close reading."""
        changes = [self._stretch[n] for n in places]
        names = [commit.id[:7] for change in changes for commit in change.history]
        names += [str(change.number) for change in changes if change.number]
        for n in range(min(places) + 1, len(self._stretch)):
            if len(names) > _FEW or any(map(said(self._stretch[n]).lower().__contains__, names)):
                for link in self._mentioned.links(self._stretch[n]):
                    self._note(link, n)

    def _floor(self, place: int) -> tuple[str, ...]:
        """The commit before one of the stretch's changes."""
        change = self._stretch[place]
        first = change.history[-1] if change.history[-1].is_merge else change.commits[0]
        return first.parents[:1]

    @property
    def _tip(self) -> str:
        return self._stretch[-1].history[-1].id

    def _trace_rewrites(self, places: set[int]) -> None:
        suspects = self._suspects(places)
        if not suspects:
            return
        self._traced |= suspects.keys()
        blame = Blame(self._moves, [self._tip], self._floor(0))
        lines = {n: telling_lines(self._spots.of(change)) for n, change in suspects.items()}
        origins = blame.origins(line for each in lines.values() for line in each)
        for n, each in lines.items():
            writers = (origins[line].commit for line in each if origins[line].is_sure and not origins[line].reworded_by)
            votes = Counter(self._places[commit.id] for commit in writers if commit and commit.id in self._places)
            for place, count in votes.items():
                if 2 * count >= len(each):
                    self._note(Link(self._stretch[place].history[-1], Tie.REWRITES), n)

    def _suspects(self, places: set[int]) -> dict[int, Change]:
        """Later fixes that touch a line which reads like one that these changes add."""
        later = set(range(min(places) + 1, len(self._stretch))) - self._traced
        if not self._is_fix or not later:
            return {}
        written = self._spots.written([self._stretch[n] for n in places])
        paths = {file.path for file in written}
        if len(paths) <= _FEW:
            floor = self._floor(min(places))
            touching = self._history.range(self._tip, without=floor).as_fetched().touching(paths)
            ids = self._moves.repository.cache.remember("touching", (self._tip, floor, sorted(paths)), touching.ids)
            later.intersection_update(map(self._places.get, ids))
        fixes = {n: self._stretch[n] for n in sorted(later) if self._is_fix(self._stretch[n])}
        self._spots.load(fixes.values())
        lines = {n: telling_lines(self._spots.of(change)) for n, change in fixes.items()}
        paths &= {line.path for each in lines.values() for line in each}
        added = self._spots.added_lines(file for file in written if file.path in paths)
        return {n: fixes[n] for n in fixes if any(essence(line.text) in added for line in lines[n])}


def said(change: Change) -> str:
    """All that its commits and its pull request say."""
    described = [change.pull.title, change.pull.body] if change.pull else []
    return "\n\n".join([*(commit.message for commit in change.history), *described])


def _mentions(change: Change) -> dict[ChangeName, Tie]:
    """The firmest ties first."""
    claims = [commit_messages.reverted(commit) for commit in change.history if "evert" in commit.message]
    mentions = {name: Tie.REVERTS for ids, numbers, _ in claims for name in list[ChangeName]([*ids, *numbers])}
    own_number = f"({Thread.of_pull(change.number)})" if change.number else ""
    blamed = blaming.blamed(said(change).replace(own_number, ""))
    for tie, names in zip((Tie.BLAMES, Tie.FOLLOWS, Tie.CLOSES), blamed, strict=True):
        for name in names:
            mentions.setdefault(name, tie)
    mentions.pop(change.number or 0, None)
    return mentions
