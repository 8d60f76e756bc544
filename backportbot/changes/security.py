"""The one answer to whether a change is a security fix, and which advisories it mends."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from backportbot import limits, notices
from backportbot.changes.branches import Branches
from backportbot.changes.security_notes import SecurityNotes, Written
from backportbot.changes.trunk_changes import landings
from backportbot.conventions import advisories, categories, commit_messages, prefixes, references
from backportbot.conventions.patterns import compiled_on_use
from backportbot.engine.causes.follow_ups import said
from backportbot.errors import ForgeError
from backportbot.forge.protocol import Forge
from backportbot.model import Change, Commit
from backportbot.model.hosted import Advisory
from backportbot.model.verdicts import Security

_SECURITY_WORDS = ("security", "vulnerab*")
_HIDDEN = compiled_on_use(r"<!--.*?(?:-->|\Z)", re.S)
_DAY = 86_400
_NEXT_DOOR = 3  # changes between a fix and a note that does not give its number


class _Notice(NamedTuple):
    """An entry of a note, or a published advisory."""

    ids: tuple[str, ...]
    text: str
    cures: Sequence[references.Reference]
    time: int
    summary: str
    place: int | None = None  # a note's, among the trunk's changes
    is_claimed: bool = False  # a change's own message names the advisory


class SecurityFixes:
    def __init__(
        self,
        notes: SecurityNotes,
        branches: Branches,
        source: Forge,
        trunk_since: Callable[[Commit], list[Commit]],
    ) -> None:
        self._notes, self._branches, self._source, self._trunk_since = notes, branches, source, trunk_since
        self._known: dict[tuple[object, ...], list[Security]] = {}
        self._noted: dict[tuple[str, ...], tuple[list[_Notice], dict[str, int]]] = {}

    @cached_property
    def published(self) -> list[Advisory]:
        try:
            return self._source.advisories() if self._source.abilities.advisories else []
        except ForgeError as error:
            notices.warn(f"The published advisories were not read, so a fix that only they name is missed. {error}")
            return []

    def of(self, changes: Sequence[Change]) -> list[Security]:
        key = tuple((change.history[-1].id, change.number, bool(change.pull), change.labels) for change in changes)
        if changes and key not in self._known:
            self._known[key] = self._judged(changes, *self._told(changes))
        return self._known.get(key, [])

    def by_own_words(self, changes: Sequence[Change]) -> list[Security]:
        """Without later notes and published advisories. That settles `is_note`, and may miss a fix."""
        return self._judged(changes, [], {})

    def pulls_named_as_cures(self, changes: Sequence[Change]) -> set[int]:
        """By the notes that follow these changes, and by the published advisories."""
        cures = (cure for notice in self._told(changes)[0] for cure in notice.cures)
        return {int(cure.name) for cure in cures if not cure.is_commit}

    def _told(self, changes: Sequence[Change]) -> tuple[list[_Notice], dict[str, int]]:
        if (key := tuple(change.history[-1].id for change in changes)) not in self._noted:
            self._noted[key] = self._later_notes(changes)
        notes, places = self._noted[key]
        may_ask = not all(change.is_private for change in changes)
        return [*notes, *(self._published_notices if may_ask else ())], places

    @cached_property
    def _published_notices(self) -> list[_Notice]:
        return list(map(_published_notice, self.published))

    def _later_notes(self, changes: Sequence[Change]) -> tuple[list[_Notice], dict[str, int]]:
        """With each commit's place on the trunk, where notes take up none."""
        oldest = min((change.history[-1] for change in changes), key=lambda commit: commit.committed)
        stretch = landings(self._trunk_since(oldest), self._branches.trunk_tip.id)
        asked, read, reach = {change.history[-1].id for change in changes}, {}, 0
        for n, change in enumerate(stretch):
            if change.history[-1].id in asked:
                reach = n + limits.READ_FOR_NOTES
            is_small = len(change.commits) <= limits.COMMITS_AROUND_A_CAUSE and change.history[-1].parents
            if is_small and (n <= reach or advisories.ids(change.history[-1].message)):
                read[n] = change
        if not self._notes.has_advisory_note(list(read.values())):  # places matter only beside one
            return [], {}
        written = dict(zip(read, self._notes.written_by(list(read.values())), strict=True))
        notes, places, place = list[_Notice](), {}, 0
        for n, change in enumerate(stretch):
            if n in written and written[n].is_note:
                notes += _notices_in(change, written[n], place)
            else:
                place += 1
            places[change.history[-1].id] = place
        fixes = (read[n] for n, each in written.items() if notes and each.has_code and not each.is_note)
        claimed = {name for fix in fixes for name in _own_ids(fix, Written())}
        return [note._replace(is_claimed=not claimed.isdisjoint(note.ids)) for note in notes], places

    def _judged(self, changes: Sequence[Change], told: Sequence[_Notice], places: dict[str, int]) -> list[Security]:
        written = self._notes.written_by(changes)
        texts = [*(notice.text for notice in told), *(entry for each in written for entry in each.entries)]
        synonyms = {pair for text in texts for pair in advisories.synonyms(text)}
        synonyms |= {notice.ids for notice in told if notice.place is None}
        return [
            _judge(change, own, told, synonyms, places.get(change.history[-1].id))
            for change, own in zip(changes, written, strict=True)
        ]


def _judge(
    change: Change, written: Written, told: Sequence[_Notice], synonyms: set[tuple[str, ...]], place: int | None
) -> Security:
    own = _own_ids(change, written)
    if written.is_note:
        return Security(is_note=True, announces=_with_synonyms(own, synonyms))
    is_from_fork = any(advisories.is_private_merge(commit.message) for commit in change.history)
    naming = [notice for notice in told if _names(notice, change)]
    if not (own or naming):
        naming = _beside(change, place, told, is_from_fork=is_from_fork)
    elif is_from_fork and not naming and all(name.startswith("GHSA") for name in own):
        # The forge names only its own id, and the project's note may name only the CVE.
        notes = [
            n for n in told if n.place is not None and not n.is_claimed and all(i.startswith("CVE") for i in n.ids)
        ]
        naming = _beside(change, place, notes, is_from_fork=True)
    named = _with_synonyms([*own, *(name for notice in naming for name in notice.ids)], synonyms)
    mended = named if written.has_code else ()  # a test of an old fault mends nothing
    is_fix = bool(mended) or is_from_fork or advisories.has_security_label(change.labels)
    is_possible = is_fix or _speaks_of_security(change)
    about = (notice.summary for notice in told if set(notice.ids).intersection(mended))
    summary = next(filter(None, (*map(advisories.as_title, written.entries), *about)), "") if is_fix else ""
    return Security(mended, is_fix, is_possible, summary=summary)


def _own_ids(change: Change, written: Written) -> list[str]:
    """A dependency's update quotes that project's advisories, so only its title and its own notes count."""
    if not (found := advisories.ids("\n".join([change.title, *written.entries, said(change)]))):
        return found
    is_update = prefixes.read(change.title).kind is prefixes.Kind.DEPENDENCY or "dependencies" in change.labels
    quotes_others = is_update or (categories.is_by_bot(change) and "<details>" in said(change)) or _is_bump(change)
    described = "" if quotes_others else _HIDDEN.sub("", said(change))
    undone = _undone_ids(change)
    return [
        name for name in advisories.ids("\n".join([change.title, *written.entries, described])) if name not in undone
    ]


def _undone_ids(change: Change) -> list[str]:
    """A revert quotes the subject of a fix, and brings its fault back. A revert of that is the fix again."""
    is_undoing = len(re.findall(r'\brevert:? "', change.title, re.I)) % 2 == 1 and "reapply" not in change.title.lower()
    return advisories.ids(commit_messages.reverted(change.history[-1])[2]) if is_undoing else []


def _is_bump(change: Change) -> bool:
    return categories.is_by_bot(change) and categories.has_word(change.title, ("bump", "update", "upgrade"))


def _speaks_of_security(change: Change) -> bool:
    is_declared = prefixes.read(change.title).kind is prefixes.Kind.SECURITY
    return is_declared or categories.has_word(" ".join([change.title, *change.labels]), _SECURITY_WORDS)


def _names(notice: _Notice, change: Change) -> bool:
    return any(
        any(commit.id.startswith(cure.name.lower()) for commit in change.history)
        if cure.is_commit
        else cure.name == str(change.number)
        for cure in notice.cures
    )


def _beside(change: Change, place: int | None, told: Sequence[_Notice], *, is_from_fork: bool) -> list[_Notice]:
    """The notices that name no fix, and came just after this one.

    They must share a name from the code, unless a private fork was merged and only one advisory came out.
    """

    def is_near(notice: _Notice) -> bool:
        delay = notice.time - change.history[-1].committed
        if notice.place is None:
            return is_from_fork and -_DAY <= delay <= 3 * _DAY
        if notice.is_claimed and not is_from_fork:
            return False
        return place is not None and 0 <= notice.place - place <= _NEXT_DOOR and 0 <= delay <= _DAY

    if not (near := [notice for notice in told if not notice.cures and is_near(notice)]):
        return []
    if is_from_fork and all(set(notice.ids).intersection(near[0].ids) for notice in near):
        return near
    names = advisories.code_names(said(change) if is_from_fork else change.title)
    return [notice for notice in near if names & advisories.code_names(notice.text)]


def _notices_in(note: Change, written: Written, place: int) -> Iterator[_Notice]:
    time = note.history[-1].committed
    # A squash's title has lost the number of the note's own pull request.
    for text in (*written.entries, note.title):
        if named := advisories.ids(text):
            cures = advisories.cures(text, is_all_about_the_fix=True)
            summary = advisories.as_title(text) if text in written.entries else ""
            yield _Notice(tuple(named), text, cures, time, summary, place)


def _published_notice(advisory: Advisory) -> _Notice:
    cures = advisories.cures(advisory.description, is_all_about_the_fix=False)
    text = f"{advisory.summary}\n{advisory.description}"
    return _Notice(advisory.ids, text, cures, int(advisory.published_at.timestamp()), advisory.summary)


def _with_synonyms(names: Iterable[str], synonyms: set[tuple[str, ...]]) -> tuple[str, ...]:
    given = set(names)
    if not given:
        return ()
    return tuple(sorted(given.union(*(group for group in synonyms if given.intersection(group)))))
