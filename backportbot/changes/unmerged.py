"""What an unmerged pull request would change, read with git. None of its code is run."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backportbot.git.remote import Remote
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, FileChange, Pull


class Head(NamedTuple):
    commits: list[Commit]  # those that the branch lacks
    before: Snapshot
    after: Snapshot

    def files(self, paths: Iterable[str]) -> list[FileChange]:
        """What all its commits together do to some paths."""
        found = (FileChange(path, self.before.get(path), self.after.get(path)) for path in sorted(set(paths)))
        return [file for file in found if file.old != file.new]

    def all_files(self) -> list[FileChange]:
        return self.files(self.before.differences(self.after))


def read_head(repository: Repository, remote: Remote, pull: Pull, branch: str) -> Head:
    return read_heads(repository, remote, [pull], branch)[0]


def read_heads(repository: Repository, remote: Remote, pulls: Sequence[Pull], branch: str) -> list[Head]:
    """Fetches them all at once."""
    history, tip = repository.history, remote.tips([branch])[branch]
    remote.fetch_offshoots([pull.head_commit for pull in pulls], branch, tip)

    def read(head: Commit) -> Head:
        fork = history.commit(history.merge_base(tip, head.id) or head.id)
        own = history.range(head.id, without=[tip]).as_fetched().commits()
        return Head(own, repository.snapshot(fork), repository.snapshot(head))

    return [read(history.commit(pull.head_commit)) for pull in pulls]
