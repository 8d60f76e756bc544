"""Which of a repository's branches are its live release branches."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import NamedTuple

from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.conventions import tags, versions
from backportbot.conventions.versions import Version
from backportbot.git.repository import Repository
from backportbot.model import Commit

_ALIVE = timedelta(days=365).total_seconds()
_ONE_ROUND = timedelta(days=21).total_seconds()  # series that are released together are so within this time
_CURRENT = 2  # the newest series, which need no further sign of life
_WITHOUT_RELEASES = 3  # how many are taken on their names alone
_MISSED_ROUNDS = 3
_LOOKED_AT = 24  # each may need its tip fetched
_TOPIC = re.compile(
    r"(?:dependabot|renovate|mergify|patchback|backport|cherry|revert)"
    r"|(?:bump|update|upgrade|prepare|(?:bug|hot)?fix|bug|feat(?:ure)?|chore|test(?:ing)?|wip|nightly)(?:e?s)?(?![a-z])"
    r"|(?:docs?\b|ci\b|pr\b|gh-|issue)|[^/]*/[^/]*/",
    re.I,
)
_DOTTED = r"v?\d+(?:[._](?:\d+|[xy]))+"
_NAMED_VERSION = re.compile(rf"[a-z]+[-/_]{_DOTTED}", re.I)  # core/1.49, ruby_3_3
_KEPT = r"(?:release|stable|lts|maint(?:enance)?|branch)"
_NAMED_RELEASE = re.compile(  # product-2.3-release, release/product-2.3
    rf"(?:[a-z][a-z\d]*[-_]){{1,3}}{_DOTTED}[-_.]{_KEPT}|(?:{_KEPT}[-/_][a-z]+|[a-z]+[-_]{_KEPT})[-/_]{_DOTTED}", re.I
)


class _Series(NamedTuple):
    name: str
    last_commit: int
    releases: list[int]  # the times of its own


def newest(repository: Repository, places: Places, branches: Branches) -> list[str]:
    """All of them, the newest first. Tags are read only where names say little, as with `gnome-50`."""
    named = [name for name in branches.names if versions.is_release_branch(name) and name != branches.trunk]
    if all(name.isdigit() for name in named):
        held = _releases(repository, places, branches, _candidates(branches))
        latest = {name: next(iter(releases)) for name, releases in held.items()}
        if latest.keys() - named:
            return sorted(latest, key=lambda name: latest[name].rank, reverse=True)
    return sorted(named, key=versions.order, reverse=True)


def guess(repository: Repository, places: Places, branches: Branches) -> list[str]:
    """Those that are alive, or else the newest. Tags speak first, and names where there are none."""
    names = _candidates(branches)
    held = _releases(repository, places, branches, names)
    tagged = {name: next(iter(releases)) for name, releases in held.items()}

    def newest_first(found: list[str]) -> list[str]:
        return sorted(found, key=lambda name: tagged[name].numbers if name in tagged else versions.order(name))[::-1]

    def alive(found: list[str]) -> list[str]:
        if places.remote:
            places.remote.tips(found[:_LOOKED_AT])  # in one fetch
        known = (_Series(n, branches.tip(n).committed, [*held.get(n, {}).values()]) for n in found[:_LOOKED_AT])
        recent = [series for series in known if series.last_commit >= branches.trunk_tip.committed - _ALIVE]
        return [series.name for at, series in enumerate(recent) if _is_kept_up(series, recent[:at], recent[at + 1 :])]

    by_tags = newest_first([name for name in names if name in tagged or _is_next_of(name, tagged)])
    plainest = max([1, *map(_name_rank, names)])
    by_name = newest_first([name for name in names if _name_rank(name) == plainest])
    return alive(by_tags) or alive(by_name) or (by_tags or by_name)[:1]


def _candidates(branches: Branches) -> list[str]:
    return [name for name in branches.names if name != branches.trunk and not _TOPIC.match(name)]


def _is_kept_up(series: _Series, newer: list[_Series], older: list[_Series]) -> bool:
    """An old series lives if work on it went on beside its successor, and it has not sat out the others' releases."""
    if len(newer) < _CURRENT:
        return True

    def missed(other: _Series) -> int:
        return sum(time > series.last_commit + _ONE_ROUND for time in other.releases)

    if any(map(missed, older)) or any(missed(other) >= _MISSED_ROUNDS for other in newer[_CURRENT:]):
        return False
    successor, numbers = newer[-1], versions.order(series.name)
    if len(numbers) > 2 and numbers[:2] == versions.order(successor.name)[:2]:  # v1.9.1 was made for one release
        return False
    if successor.releases:
        return series.last_commit > min(successor.releases)
    return len(newer) < _WITHOUT_RELEASES or any(series.last_commit > other.last_commit for other in newer)


def _name_rank(name: str) -> int:
    """A bare number may be an issue's, and a word before a version may be a dependency's."""
    if versions.is_release_branch(name):
        return 1 if name.isdigit() else 2
    if _NAMED_RELEASE.fullmatch(name):
        return 2
    return 1 if _NAMED_VERSION.fullmatch(name) else 0


def _is_next_of(name: str, tagged: Mapping[str, Version]) -> bool:
    """Whether a branch with no release yet is named as the others are, or plainly for a later version."""
    if _shape(name) in map(_shape, tagged) and _name_rank(name):
        return True
    version = versions.order(name)
    is_plain = versions.is_release_branch(name) and len(version) > 1
    return is_plain and bool(tagged) and all(version[:2] > tag.numbers[:2] for tag in tagged.values())


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _releases(
    repository: Repository, places: Places, branches: Branches, names: list[str]
) -> dict[str, dict[Version, int]]:
    """The branches that hold releases which the trunk does not. Each has those with their times, the latest first."""
    parsed = ((commit, versions.parse(name)) for name, commit in branches.tags().items())
    releases = {commit: tag for commit, tag in parsed if tag and not tag.is_development and not tags.is_by_product(tag)}
    if not releases or repository.shallow_commits():  # a shallow clone cannot tell what the trunk holds
        return {}
    tips = places.remote.tips(names) if places.remote else {name: branches.names[name] for name in names}
    off_trunk = repository.history.range(*tips.values(), without=[branches.trunk_tip.id]).as_fetched()
    own = {commit.id: commit for commit in off_trunk.commits()}
    holders: dict[Version, list[str]] = {}
    superseded: set[Version] = set()
    times = {
        name: {releases[commit]: own[commit].committed for commit in _first_parents(tip, own) if commit in releases}
        for name, tip in tips.items()
    }
    for name in tips:
        if held := list(times[name]):
            holders.setdefault(held[0], []).append(name)
            superseded.update(held[1:])
    # A topic branch holds the tags of the branch that it left. That one has the plainer name, and the later tags.
    best = {max(found, key=lambda name: (_name_rank(name), -len(name))): tag for tag, found in holders.items()}
    return {name: times[name] for name, tag in best.items() if tag not in superseded or _name_rank(name) == 2}


def _first_parents(tip: str, commits: Mapping[str, Commit]) -> Iterator[str]:
    while tip in commits:
        yield tip
        tip = next(iter(commits[tip].parents), "")
