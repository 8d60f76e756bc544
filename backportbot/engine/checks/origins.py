"""The trunk commit that brought what a pick relies on."""

import posixpath
from bisect import bisect_left

from backportbot import limits
from backportbot.engine.checks.doubts import Need
from backportbot.engine.source.file import source_in
from backportbot.engine.source.languages import language_of
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit

_HOMES_TRIED = 20


def origin_of(repository: Repository, need: Need, user: str, fix: Commit, tip: Commit) -> Commit | None:
    """A commit that the branch lacks, before which the need was unmet and after which it is met."""
    home = need.home or _home_of(repository, need.name, user, repository.before(fix))
    if not home or not fix.parents:
        return None
    lacking = repository.history.range(fix.parents[0], without=[tip.id]).without_merges().by_ancestry()
    touching = lacking.touching([home]).newest(limits.PREREQUISITE_CANDIDATES).oldest_first().commits()

    def is_met(snapshot: Snapshot) -> bool:
        entry = snapshot.get(home)
        repository.objects.prefetch([entry.id] if entry and entry.is_file else [])
        return need.is_met_by(repository.objects.blobs.text_or_empty(entry))

    first = bisect_left(touching, True, key=lambda commit: is_met(repository.snapshot(commit)))
    found = touching[first] if first < len(touching) else None
    return found if found and found.parents and not is_met(repository.before(found)) else None


def _home_of(repository: Repository, name: str, user: str, trunk: Snapshot) -> str | None:
    """The file that declares a name, or else the nearest that has it."""
    language = language_of(user)
    extensions = (*language.declared_in, posixpath.splitext(user)[1])
    holders = [path for path in repository.files_holding(name, trunk.tree, "") if path.endswith(extensions)]
    holders.sort(key=lambda path: -len(posixpath.commonprefix([path, user])))
    for path in holders[:_HOMES_TRIED] if language.names else ():
        text = repository.objects.blobs.text_or_empty(trunk.get(path))
        if source_in(language, text).declares(name):
            return path
    return next(iter(holders), None)
