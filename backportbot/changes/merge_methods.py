"""Finds exactly what landed on the trunk, whatever the merge method."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from backportbot.changes.trunk_changes import straight_sides
from backportbot.conventions import commit_messages
from backportbot.engine.pick.apply import Picker, Step
from backportbot.engine.pick.remembered import tags_of
from backportbot.git.history import History
from backportbot.model import Change, Commit, FileChange, Proposed

_MANY_MERGES = 10


def of_commits(picker: Picker, groups: Sequence[Sequence[Commit]]) -> list[Change]:
    """A change for each run of trunk commits. A merge stands for all that it brought in."""
    changes = [
        Change(tuple(group), group[-1], commit_messages.title(group[-1]), commit_messages.pull_number(group[-1]))
        for group in groups
    ]
    merges = {n: change.commits[0] for n, change in enumerate(changes) if change.commits[0].is_merge}
    keys = {n: (merge.id, tags_of(picker.repository)) for n, merge in merges.items()}
    opened = picker.repository.cache.remember_each("merge", keys, lambda new: _opened(picker, [merges[n] for n in new]))
    for n, (commits, is_all) in opened.items():
        title = commit_messages.title_of_merge(merges[n], commits)
        # A merge can hold edits of its own, such as resolved conflicts. Then only its whole diff loses nothing.
        changes[n] = replace(changes[n], title=title, commits=tuple(commits) if is_all else changes[n].commits)
    return changes


def _opened(picker: Picker, merges: Sequence[Commit]) -> Iterator[tuple[list[Commit], bool]]:
    """What each brought in, and whether that is all that it changes."""
    history = picker.repository.history
    brought = _brought_in(history, merges)
    plain = {merge: [commit for commit in brought[merge] if not commit.is_merge] for merge in merges}
    history.load_files([*merges, *chain.from_iterable(plain.values())])
    # A merge within it may have moved all the files, as a subtree's does. Looking for each of them takes long.
    tried = [merge for merge in merges if brought[merge] == plain[merge] or _covers(history, plain[merge], merge)]
    replays = picker.replay_all([(plain[merge], picker.repository.before(merge)) for merge in tried])
    whole = {merge for merge, steps in zip(tried, replays, strict=True) if _gives(steps, history.files(merge))}
    for merge in merges:
        yield plain[merge], merge in whole


def _covers(history: History, commits: Sequence[Commit], merge: Commit) -> bool:
    edited = {file.path for commit in commits for file in history.files(commit)}
    return all(file.path in edited for file in history.files(merge))


def group(commits: Sequence[Commit], owners: Mapping[str, int]) -> list[list[Commit]]:
    """Joins the consecutive commits that one pull request landed."""
    groups: list[list[Commit]] = []
    for commit in commits:
        last = groups[-1][-1] if groups else None
        if (
            last
            and commit.id in owners
            and owners.get(last.id) == owners[commit.id]
            and not (commit.is_merge or last.is_merge)
        ):
            groups[-1].append(commit)
        else:
            groups.append([commit])
    return groups


def rebased(latest: Sequence[Commit], proposed: Sequence[Proposed]) -> list[Commit]:
    """The commits at the tip of `latest` (newest first) that a rebase of `proposed` may have made."""
    unclaimed = Counter(
        (commit.email.casefold(), commit.message.strip().partition("\n")[0].strip()) for commit in proposed
    )
    run: list[Commit] = []
    for commit in latest:
        mark = (commit.author.email.casefold(), commit.subject)
        if commit.is_merge or not unclaimed[mark]:
            break
        unclaimed[mark] -= 1
        run.append(commit)
    return run


def _gives(replay: Sequence[Step], files: Sequence[FileChange]) -> bool:
    """Whether a replay makes exactly these changes."""
    if not replay or replay[-1].conflicts:
        return False
    start, end = replay[0].before, replay[-1].after
    made = {path: entry for path, entry in end.edits.items() if start.get(path) != entry}
    return made == {file.path: file.new for file in files}


def _brought_in(history: History, merges: Sequence[Commit]) -> dict[Commit, list[Commit]]:
    """Where there are many, one walk answers for most."""
    known: dict[str, list[Commit]] = {}
    if len(merges) > _MANY_MERGES:
        oldest, *_, newest = sorted(merges, key=lambda merge: merge.committed)
        between = history.range(newest.id, without=oldest.parents[:1]).as_fetched()
        known = straight_sides(between.commits(), newest.id, oldest)
    return {
        merge: known.get(merge.id) or history.brought_in(merge).as_fetched().by_ancestry().oldest_first().commits()
        for merge in merges
    }
