"""The trunk's commits that a release branch's commits say that they came from."""

import re
from collections.abc import Sequence
from posixpath import basename

from backportbot.conventions import commit_messages, references
from backportbot.engine.diff.patches import Patches
from backportbot.engine.diff.similarity import containment
from backportbot.engine.presence.by_message import Claims
from backportbot.engine.presence.reverts import Reverts
from backportbot.git.history import History
from backportbot.git.repository import Repository
from backportbot.model import Commit

_ADAPTED = 0.5


def origins(history: History, backports: Sequence[Commit], trunk: Sequence[Commit]) -> dict[Commit, list[Commit]]:
    """By a trailer, by a subject with its authorship or id, or by a number where they edit a file in common."""
    claims, own = Claims(history, backports), set(backports)
    found: dict[Commit, list[Commit]] = {}
    numbered: list[tuple[Commit, Commit]] = []
    for source in trunk:
        itself = [source] if source in own else []  # the branch was merged into the trunk
        citing = (backport for backport in claims.titled_like(source) if source.id[:7] in backport.message)
        for backport in {*itself, *citing, *claims.picks_of(source), *claims.written_with(source)}:
            found.setdefault(backport, []).append(source)
        if number := commit_messages.pull_number(source):
            numbered += ((backport, source) for backport in {*claims.backports_of(number), *claims.numbered(number)})
    numbered = [(backport, source) for backport, source in numbered if source not in found.get(backport, ())]
    history.load_files(commit for pair in numbered for commit in pair)
    for backport, source in numbered:
        names = {basename(file.path) for file in history.files(backport)}
        if any(basename(file.path) in names for file in history.files(source)):
            found.setdefault(backport, []).append(source)
    return found


def adapted_from(
    history: History, patches: Patches, backports: Sequence[Commit], trunk: Sequence[Commit]
) -> dict[Commit, list[Commit]]:
    """By an id anywhere in the message, or by author and subject, where half of either's lines are the other's."""
    by_id = {source.id[:7]: source for source in trunk}
    claims = Claims(history, backports)
    pairs = [
        (backport, source)
        for backport in backports
        for name in re.findall(references.COMMIT_ID, backport.message)
        if (source := by_id.get(name[:7])) and source.id.startswith(name)
    ]
    for source in trunk:
        pairs += ((each, source) for each in claims.titled_like(source) if each.author.email == source.author.email)
    history.load_files(commit for pair in pairs for commit in pair)
    found: dict[Commit, list[Commit]] = {}
    for backport, source in dict.fromkeys(pairs):
        one, other = patches.of(backport), patches.of(source)
        if max(containment(one, within=other), containment(other, within=one)) >= _ADAPTED:
            found.setdefault(backport, []).append(source)
    return found


def borne_out(
    repository: Repository, reverts: Reverts, claimed: dict[Commit, list[Commit]]
) -> dict[Commit, list[Commit]]:
    """Without the sources that the trunk has taken back, or that are plainly about something else."""
    history = repository.history
    history.load_files(commit for backport, sources in claimed.items() for commit in (backport, *sources))

    def in_force(source: Commit) -> Commit | None:
        revert = reverts.standing(source)
        return reverts.relanded(source, revert) if revert else source

    def is_unrelated(backport: Commit, source: Commit) -> bool:
        """A file that the trunk does not have may be the source's, by an older name."""
        paths = {file.path for file in history.files(backport)}
        if source.is_merge or not paths.isdisjoint(file.path for file in history.files(source)):
            return False
        return all(map(repository.snapshot(source).get, paths))

    found = {
        backport: [kept for source in sources if not is_unrelated(backport, source) and (kept := in_force(source))]
        for backport, sources in claimed.items()
    }
    return {backport: sources for backport, sources in found.items() if sources}
