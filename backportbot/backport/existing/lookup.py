"""The one answer to "does this change have a backport there?", as far as pull requests can give it."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from backportbot.backport.existing.branch_pulls import BranchPulls, StatedBackport
from backportbot.backport.existing.by_content import OpenDiffs
from backportbot.backport.stages import Assessment
from backportbot.changes.backports import Recogniser
from backportbot.conventions import backport_hints
from backportbot.engine.presence import MergedBackport
from backportbot.forge.protocol import Forge
from backportbot.model import Change, Key, Pull
from backportbot.render import markers
from backportbot.render.markers import BackportMarker


class BackportState(Enum):
    NONE = auto()
    OPEN = auto()  # the bot's own
    OPEN_BY_OTHERS = auto()
    MERGED = auto()
    CLOSED = auto()


class ExistingBackport(NamedTuple):
    state: BackportState = BackportState.NONE
    pull: Pull | None = None
    marker: BackportMarker | None = None  # where the bot made it

    @property
    def open_pull(self) -> Pull | None:
        return self.pull if self.pull and self.pull.is_open else None


class ExistingBackports:
    """Those to one branch."""

    def __init__(
        self, forge: Forge, recogniser: Recogniser, diffs: OpenDiffs, branch: str, paired: Callable[[Key], list[int]]
    ) -> None:
        """`paired` gives the pull requests that writers name beside a source on the tracking issue."""
        self.branch, self.recogniser, self.pulls = branch, recogniser, BranchPulls(forge, recogniser, branch)
        self._forge, self._diffs, self._paired = forge, diffs, paired
        self.is_online = forge.is_online

    def of(self, assessment: Assessment) -> ExistingBackport:
        """The one that states its source. Failing a live one, an open one that is recognised in a looser way."""
        stated = self.stating(assessment.change.keys, assessment.change.born)
        if stated.open_pull or not assessment.is_open:
            return stated
        if stated.pull and stated.state is BackportState.MERGED:
            # The change is still owed, so what counts is what became of any later attempt.
            change, merged = assessment.change, stated.pull.number
            later = self.best(pull for pull in self._claiming(change.keys, change.born) if pull.number > merged)
            stated = later if later.pull else stated
        by_others = self._open_by_others(assessment)
        return ExistingBackport(BackportState.OPEN_BY_OTHERS, by_others) if by_others else stated

    def stating(self, keys: Iterable[Key], since: datetime) -> ExistingBackport:
        """The one that counts, of those that say that they are a backport of all these."""
        return self.best(self._claiming(keys, since))

    def merged(self, changes: Sequence[Change], *, follow_chains: bool) -> dict[Key, list[MergedBackport]]:
        """The merged ones that say that they are a backport of each change, or of its backport. The latest first."""
        stated = self.pulls.backports_since(min(change.born for change in changes))
        merged = [backport for backport in reversed(stated) if backport.pull.merge_commit]
        asked = {key for change in changes for key in change.keys}
        others = [backport for backport in merged if not asked.issuperset(backport.sources)]
        chains = self.originals(others) if follow_chains else {}
        found: dict[Key, list[MergedBackport]] = {}
        for pull, sources in merged:
            for key in {key for source in sources for key in (source, *chains.get(source, ()))}:
                found.setdefault(key, []).append(self._merged(pull, is_stated=True))
        unstated = {pull.number: pull for pull in self.pulls.read if pull.merge_commit}
        for backport in merged:
            del unstated[backport.pull.number]
        for key in asked if unstated else ():
            for pull in (unstated[number] for number in self._paired(key) if number in unstated):
                found.setdefault(key, []).append(self._merged(pull, is_stated=False))
        return found

    def merged_by_the_bot(self, change: Change) -> Pull | None:
        merged = (pull for pull in self._claiming(change.keys, change.born) if pull.merge_commit)
        return next(filter(self.recogniser.marker, merged), None)

    def originals(self, backports: Iterable[StatedBackport]) -> dict[Key, tuple[Key, ...]]:
        """People name the backport that they picked from. This gives what each such one was a backport of."""
        by_hand = (backport for backport in backports if not markers.is_marked(backport.pull.body))
        numbers = {source.number for backport in by_hand for source in backport.sources if source.number}
        named = self._forge.pulls.several(numbers).values() if numbers else ()
        chains = {Key(pull.number): self.recogniser.originals(pull) for pull in named}
        return {source: tuple(map(Key, originals)) for source, originals in chains.items() if originals}

    def open_stating(self, keys: Iterable[Key]) -> ExistingBackport:
        """This reads no closed pull request, of which there are many."""
        wanted = set(keys)
        return self.best(pull for pull in self.pulls.open() if wanted.issubset(self.recogniser.sources(pull)))

    def open_hinting(self, source: Key, paired: Sequence[Pull]) -> Pull | None:
        """For an item that is known only by its name: one that is paired with it, or that names it loosely."""
        unmarked = (pull for pull in self.pulls.read if pull.is_open and not markers.is_marked(pull.body))
        hinting = (pull for pull in unmarked if source in self.recogniser.hinted(pull))
        return _first_open(paired) or self.best(hinting).pull

    def merged_naming(self, change: Change) -> Pull | None:
        """Of those read. That proves nothing, since a batch may have lost a change on its way."""
        merged = (pull for pull in self.pulls.read if pull.merge_commit and not markers.is_marked(pull.body))
        mentioning = (pull for pull in merged if change.keys[0][:7] in f"{pull.title} {pull.body} {pull.head}")
        return next((pull for pull in mentioning if self.recogniser.names(pull, change)), None)

    def best(self, pulls: Iterable[Pull]) -> ExistingBackport:
        """The newest open one, else merged, else closed."""
        ranked = sorted(pulls, key=lambda pull: (pull.is_open, bool(pull.merge_commit), pull.number), reverse=True)
        # Anyone can open or close a pull request that claims to be a backport; only a writer can merge one.
        pull = next((pull for pull in ranked if pull.merge_commit or self._forge.trusts(pull.author)), None)
        if not pull:
            return ExistingBackport()
        if not pull.is_open:
            return ExistingBackport(BackportState.MERGED if pull.merge_commit else BackportState.CLOSED, pull)
        marker = self.recogniser.marker(pull)
        return ExistingBackport(BackportState.OPEN if marker else BackportState.OPEN_BY_OTHERS, pull, marker)

    def _merged(self, pull: Pull, *, is_stated: bool) -> MergedBackport:
        owners = partial(self._forge.pulls.owners, base=self.branch)
        return MergedBackport(pull.number, str(pull.thread), pull.merge_commit or "", owners, is_stated)

    def _claiming(self, keys: Iterable[Key], since: datetime) -> list[Pull]:
        wanted = set(keys)
        return [pull for pull, sources in self.pulls.backports_since(since) if wanted.issubset(sources)]

    def _open_by_others(self, assessment: Assessment) -> Pull | None:
        """By a writer's word, and else by what its commits do."""
        change = assessment.change
        pulls = tuple(pull for pull in self.pulls.open_by_others() if not self._diffs.is_this_runs(pull))
        if not pulls:
            return None
        named = [pull for pull in pulls if self.recogniser.names(pull, change)]
        paired = (pull for pull in pulls if all(pull.number in self._paired(key) for key in change.keys))
        return self.best(named).pull or _first_open(paired) or self._diffs.bringing(assessment, pulls, named)


def _first_open(pulls: Iterable[Pull]) -> Pull | None:
    """A revert is paired with what it undoes, and is no backport of it."""
    return next((pull for pull in pulls if pull.is_open and not backport_hints.undoes(pull.title)), None)
