"""Finds the trunk's changes that mention a CVE, an issue or some words."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from backportbot import dialects, limits, notices
from backportbot.changes.branches import Branches
from backportbot.changes.landed import described
from backportbot.changes.security import SecurityFixes
from backportbot.changes.trunk_changes import landing, landings
from backportbot.conventions import advisories, references
from backportbot.engine.causes.follow_ups import said
from backportbot.errors import UsageError
from backportbot.forge.protocol import Forge
from backportbot.git.history import History
from backportbot.git.process import decode
from backportbot.git.repository import Repository
from backportbot.git.workers import working_ahead
from backportbot.model import Change, Commit

_DAY = 86_400
_NOTED_WITHIN = 120 * _DAY  # of its fix
_FILES_TRACED = 10
_FIRST_LOOK = 500  # commits


def search(
    repository: Repository, branches: Branches, source: Forge, security: SecurityFixes, text: str
) -> list[Change]:
    """An advisory's id also finds the fix that does not name it, and the notes that do."""
    if not (name := advisories.whole(text)):
        return mentioning(repository, branches, source, text)
    tip = branches.trunk_tip
    published = [advisory for advisory in security.published if name in advisory.ids]
    names = {name, *(other for advisory in published for other in advisory.ids)}
    with working_ahead(repository, partial(_likely, repository, tip.id, name, _recent(source)), is_long=True):
        noted = [note for each in sorted(names) for note in _first_noted(repository, tip, each)]
    names.update(other for _, text in noted for pair in advisories.synonyms(text) if name in pair for other in pair)
    named = {c.history[-1].id: c for each in sorted(names) for c in mentioning(repository, branches, source, each)}
    times = [int(advisory.published_at.timestamp()) + _DAY for advisory in published]
    times += [commit.committed for commit, _ in noted] + [change.history[-1].committed for change in named.values()]
    covered = {commit.id for change in named.values() for commit in change.history}
    near = [c for c in landed_before(repository.history, tip, times) if c.history[-1].id not in covered]
    judged = zip(near, security.of([*near, *named.values()]), strict=False)
    unnamed = [change for change, its in judged if names.intersection((*its.advisories, *its.announces))]
    found = [*named.values(), *(described(unnamed, branches.trunk, source) if unnamed else ())]
    return found or _on_release_branches(repository.history, branches, name)


def _on_release_branches(history: History, branches: Branches, name: str) -> list[Change]:
    """A fault in code that the trunk has dropped is mended only there."""
    tips = [branches.tip(branch).id for branch in branches.names if branches.holds_releases(branch)]
    if not tips:
        return []
    own = history.range(*tips, without=[branches.trunk_tip.id]).without_merges()
    naming = own.mentioning(advisories.serial(name), ignore_case=True).oldest_first().commits()
    return [landing(commit) for commit in naming if name in advisories.ids(commit.message)][-limits.FOUND :]


def _first_noted(repository: Repository, tip: Commit, name: str) -> Iterator[tuple[Commit, str]]:
    """For each file that holds an id: the commit that put it there, and the file's text."""
    serial, trunk = advisories.serial(name), repository.history.range(tip.id).first_parents()
    latest = cache(lambda count: trunk.newest(count).oldest_first().commits())

    def text_at(path: str, commit: Commit) -> str:
        entry = repository.snapshot(commit).get(path)
        return "".join(decode(text) for _, text in repository.objects.blobs.contents([entry.id])) if entry else ""

    def first_with_it(path: str) -> Commit:
        count = _FIRST_LOOK
        while len(latest(count)) == count and serial in text_at(path, latest(count)[0]):
            count *= 8
        commits: list[Commit] = latest(count)
        return commits[bisect_left(commits, True, key=lambda each: serial in text_at(path, each))]

    for path in repository.files_holding(serial, tip.tree, "")[:_FILES_TRACED]:
        if name in advisories.ids(text := text_at(path, tip)):
            yield first_with_it(path), text


def landed_before(history: History, tip: Commit, times: Sequence[int]) -> list[Change]:
    """The changes that a note or an advisory of one of these times may be about."""
    if not times:
        return []
    commits = history.range(tip.id).since(min(times) - _NOTED_WITHIN).commits()
    changes = [change for change in landings(commits, tip.id) if change.history[-1].parents]
    near = set[int]()
    for time in set(times):
        before = [n for n, change in enumerate(changes) if 0 <= time - change.history[-1].committed <= _NOTED_WITHIN]
        near.update(before[-limits.READ_FOR_NOTES :])
    return [changes[n] for n in sorted(near) if len(changes[n].commits) <= limits.COMMITS_PER_CHANGE]


def mentioning(repository: Repository, branches: Branches, source: Forge, text: str) -> list[Change]:
    """In merge order. Every commit's message is searched, and the pull requests of the most recent changes."""
    wanted = list(map(_matcher, text.split()))
    if not wanted:
        raise UsageError("no_text", "Say what to look for: a CVE, an issue's number, or some words.")
    recent = _recent(source)
    changes = _likely(repository, branches.trunk_tip.id, text, recent)
    if recent:
        changes[-recent:] = described(changes[-recent:], branches.trunk, source)
    found = [change for change in changes if all(matches(_searched(change)) for matches in wanted)]
    if len(found) > limits.FOUND:
        notices.warn(
            f"{len(found)} changes mention it. These are the latest {limits.FOUND}; add a word to narrow them."
        )
    return found[-limits.FOUND :]


def _recent(source: Forge) -> int:
    """How many of the latest changes have their pull requests searched."""
    return limits.SEARCHED_PULLS if source.is_online else 0


def _likely(repository: Repository, tip: str, text: str, recent: int) -> list[Change]:
    history, sought = repository.history, max(map(_surely_written, text.split()), key=len)
    return repository.cache.remember("mentioning", (tip, sought, recent), lambda: _few(history, tip, sought, recent))


def _few(history: History, tip: str, sought: str, recent: int) -> list[Change]:
    """The `recent` latest changes, and those in whose messages git finds a text. No older history is read."""
    trunk = history.range(tip)
    hits = trunk.mentioning(sought, ignore_case=True).commits()
    since_a_hit = trunk.first_parents().since(min(hit.committed for hit in hits)).count() if hits else 0
    earlier = trunk.first_parents().newest(1, skipping=max(since_a_hit, recent)).ids()
    commits, ids = trunk.without(*earlier).commits(), {hit.id for hit in hits}
    if not ids.issubset(commit.id for commit in commits):  # their dates are out of order
        commits = trunk.commits()
    changes = [change for change in landings(commits, tip) if change.history[-1].parents]
    older = max(0, len(changes) - recent)
    return [c for n, c in enumerate(changes) if n >= older or any(commit.id in ids for commit in c.history)]


def _surely_written(word: str) -> str:
    """A text that every message with the word holds. Git folds the case of ASCII alone."""
    if advisory := advisories.whole(word):
        return advisories.serial(advisory)
    wanted = references.whole(word)
    name = wanted.name if wanted and not wanted.is_commit else word
    return max((str(run) for run in re.findall(r"[!-~]*", name)), key=len)


def _matcher(word: str) -> Callable[[str], object]:
    """A word may go on, as "leak" does in "leaks". A number may not: #12 is not #123."""
    if advisory := advisories.whole(word):
        return lambda text: advisory in advisories.ids(text)
    if (wanted := references.whole(word)) and not wanted.is_commit:
        return partial(_names_thread, wanted)
    return re.compile(rf"(?<![^\W_]){re.escape(word)}" + (r"(?!\d)" if word[-1].isdigit() else ""), re.I).search


def _searched(change: Change) -> str:
    return f"{dialects.current().pull(change.number)} {said(change)}" if change.number else said(change)


def _names_thread(wanted: references.Reference, text: str) -> bool:
    if wanted.name not in text:
        return False
    found = (each for each in references.find(text) if each.name == wanted.name)
    if not wanted.is_ours:
        return any(each.repository.casefold() == wanted.repository.casefold() for each in found)
    # Where issues and pull requests are numbered apart, a mark says which is meant.
    is_either = dialects.current().shares_numbers or wanted.kind is references.ReferenceKind.PULL_OR_ISSUE
    is_named = any(each.is_ours and (is_either or each.kind is wanted.kind) for each in found)
    return is_named or bool(re.search(rf"\bissue {wanted.name}\b", text, re.I))
