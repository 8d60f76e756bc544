"""The original changes that a release branch's change brought. A batch has several, however it was merged."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from backportbot import dialects
from backportbot.changes.backports import Recogniser
from backportbot.changes.branches import Branches
from backportbot.changes.trunk_changes import landings
from backportbot.conventions import backport_claims, commit_messages, references, versions
from backportbot.conventions.references import COMMIT_ID
from backportbot.engine.diff.patches import Patches
from backportbot.forge.protocol import Forge
from backportbot.git.history import History
from backportbot.git.ranges import CommitRange
from backportbot.model import Change, Commit, Key

_REBASED_FROM = re.compile(rf"^[ \t]*Rebased-From:((?:[ ,]+{COMMIT_ID})+)", re.I | re.M)
_SOURCE_PULL = re.compile(r"^[ \t]*Github-Pull:.*", re.I | re.M)
_SQUASHED_SUBJECT = re.compile(r"^[*-] (.+)", re.M)


class Original(NamedTuple):
    key: Key
    picks: tuple[Commit, ...] = ()  # the branch's commits that brought it, where they show
    commits: tuple[Commit, ...] = ()  # those that they were picked from
    is_backported: bool = True


class Originals(Struct, frozen=True, dict=True):
    history: History
    patches: Patches
    branches: Branches
    source: Forge
    recogniser: Recogniser
    branch: str
    tip: str

    @cached_property
    def numbered(self) -> Mapping[int | None, Commit]:
        """The trunk's commits, by the pull request that each names as its own."""
        trunk = self.history.range(self.branches.trunk_tip.id).as_fetched()
        commits = trunk.mentioning(*dialects.current().before_pulls).commits()
        return {commit_messages.pull_number(commit): commit for commit in commits}

    def of(self, changes: Sequence[Change]) -> list[list[Original]]:
        """For each change. One that was made for this branch has none."""
        parts = [self._parts(change) for change in changes]
        trailed = {name for commits in parts for commit in commits for name in _named_origins(commit)}
        trailed.update(key for change in changes for key in self._claimed(change) if not key.number)
        trunk_only = self._trunk_only
        if len(self.history.known(trailed)) < len(trailed):
            trunk_only.prefetch()
        known = self.history.commits(*self.history.known(trailed))
        by_prefix = {commit.id[:7]: commit for commit in known}
        origins = {
            commit: _by_trailers(commit, by_prefix) or self._by_subjects(commit, change)
            for change, commits in zip(changes, parts, strict=True)
            for commit in commits
        }
        for change, commits in zip(changes, parts, strict=True):
            if len(commits) == 1:  # a squash may have lost its trailers
                claimed = (by_prefix.get(key[:7]) for key in self._claimed(change) if not key.number)
                origins[commits[0]] += filter(None, claimed)
        keys = self._keys({origin for found in origins.values() for origin in found})
        return [
            self._joined(change, commits, [each for pick in commits for each in self._of(pick, origins[pick], keys)])
            for change, commits in zip(changes, parts, strict=True)
        ]

    def _parts(self, change: Change) -> Sequence[Commit]:
        """A merge that holds edits of its own stands alone in its change."""
        if not change.commits[0].is_merge:
            return change.commits
        brought = self.history.brought_in(change.commits[0]).as_fetched().without_merges()
        return brought.by_ancestry().oldest_first().commits() or change.commits

    def _by_subjects(self, pick: Commit, change: Change) -> list[Commit]:
        """Picks that were made without `-x` keep their subjects, and a squash lists them."""
        is_alone = change.history == (pick,)
        subjects = [] if is_alone and self._claimed(change) else [pick.subject]
        if len(listed := _SQUASHED_SUBJECT.findall(pick.message)) > 1:
            subjects += listed
        if not subjects or pick.id not in self._branchs_own:
            return []
        gists = map(commit_messages.gist, subjects)
        namesakes = [origin for gist in gists for origin in self._lacking_by_subject.get(gist, [])]
        if is_alone:  # what the trunk took from the branch was made here
            namesakes = [origin for origin in namesakes if origin.committed <= pick.committed]
        return [origin for origin in namesakes if self._makes_most_edits(pick, origin)]

    def _makes_most_edits(self, pick: Commit, origin: Commit) -> bool:
        edits = self.patches.of(origin)
        return 2 * len(edits & self.patches.of(pick)) > len(edits)

    @cached_property
    def _branchs_own(self) -> set[str]:
        return set(self.history.range(self.tip, without=[self.branches.trunk_tip.id]).as_fetched().ids())

    @property
    def _trunk_only(self) -> CommitRange:
        return self.history.range(self.branches.trunk_tip.id, without=[self.branches.tip(self.branch).id])

    @cached_property
    def _lacking_by_subject(self) -> Mapping[str, list[Commit]]:
        found: dict[str, list[Commit]] = {}
        for commit in self._trunk_only.without_merges().commits():
            found.setdefault(commit_messages.gist(commit.subject), []).append(commit)
        return found

    def _keys(self, origins: Collection[Commit]) -> dict[Commit, Key]:
        unnumbered = sorted(commit.id for commit in origins if not commit_messages.pull_number(commit))
        owners = self.source.pulls.owners(unnumbered, self.branches.trunk)
        if any(commit not in owners for commit in unnumbered):
            owners = self._merged_by() | owners
        return {each: Key(commit_messages.pull_number(each) or owners.get(each.id) or each.short) for each in origins}

    def _merged_by(self) -> dict[str, int]:
        """The pull request that the trunk's merge of each commit names."""
        merges = landings(self._trunk_only.as_fetched().commits(), self.branches.trunk_tip.id)
        return {commit.id: merge.number for merge in merges if merge.number for commit in merge.commits}

    def _of(self, pick: Commit, origins: Sequence[Commit], keys: Mapping[Commit, Key]) -> Iterator[Original]:
        named = references.our_pulls(references.mask(pick.message).matched(_SOURCE_PULL))
        yield from (Original(Key(number), (pick,)) for number in named)
        for origin in origins:
            if keys[origin].number or not named:
                yield Original(keys[origin], (pick,), (origin,))

    def _joined(self, change: Change, parts: Sequence[Commit], traced: Sequence[Original]) -> list[Original]:
        """What the commits show, and what the pull request or the title says besides."""
        found: dict[Key, Original] = {}
        for each in traced:
            earlier = found.get(each.key, Original(each.key))
            picks = tuple(dict.fromkeys(earlier.picks + each.picks))
            found[each.key] = Original(each.key, picks, tuple(dict.fromkeys(earlier.commits + each.commits)))
        if untraced := [key for key in self._stated(change, parts, found) if key not in found]:
            # The commits that name no pull request may be theirs.
            claimed = self._claimed(change)
            return [*(each for key, each in found.items() if key.number or key in claimed), *map(Original, untraced)]
        is_batch = len(found) > 1 or versions.names_a_collection(change.title)
        if is_batch and len(parts) > 1:
            explained = {pick for each in found.values() for pick in each.picks}
            rest = [commit for commit in parts if commit not in explained]
            if change.pull and self.recogniser.marker(change.pull):
                rest = list(filter(_named_origins, rest))  # the others only help its picks along
            return [*found.values(), *(Original(Key(each.short), (each,), (each,), False) for each in rest)]
        return list(found.values())

    def _claimed(self, change: Change) -> Sequence[Key]:
        return self.recogniser.sources(change.pull) if change.pull and change.pull.base == self.branch else ()

    def _stated(self, change: Change, parts: Sequence[Commit], traced: Collection[Key]) -> list[Key]:
        numbers = [source.number for source in self._claimed(change) if source.number]
        numbers = numbers or backport_claims.backported(change.title, change.history[-1].message)
        if any(key.number for key in traced):
            # A backport of a backport names that one, and its commits name the original.
            pulls = self.source.pulls.several(number for number in numbers if Key(number) not in traced)
            between = {n for n, pull in pulls.items() if self.branches.holds_releases(pull.base)}
            numbers = [number for number in numbers if number not in between]
        elif not numbers:
            numbers = [number for number in references.bracketed_pulls(change.title) if number in self.numbered]
        subjects = [commit.subject for commit in parts] if len(parts) > 1 else []
        subjects += _SQUASHED_SUBJECT.findall(change.history[-1].message)
        tagged = [n for subject in subjects for n in references.bracketed_pulls(subject)[-1:] if n in self.numbered]
        if tagged and change.history[-1].id in self._branchs_own:
            numbers += tagged
        return list(dict.fromkeys(map(Key, numbers)))


def _named_origins(pick: Commit) -> list[str]:
    rebased = [name for names in _REBASED_FROM.findall(pick.message) for name in re.findall(r"\w+", names.lower())]
    return [*commit_messages.picked_from(pick.message), *rebased]


def _by_trailers(pick: Commit, known: Mapping[str, Commit]) -> list[Commit]:
    """A squash has a trailer for each of its picks. A pick of a pick has two, and the first names the original."""
    named = {name[:7] for name in _named_origins(pick)}
    origins = dict.fromkeys(known[name[:7]] for name in _named_origins(pick) if name[:7] in known)
    firsts = [each for each in origins if named.isdisjoint(name[:7] for name in _named_origins(each))]
    return firsts or list(origins)[:1]
