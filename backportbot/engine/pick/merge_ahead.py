"""Makes the merges of a long series of commits ahead of its replay, in two batches.

Each merge needs the result of the one before, which would take a git process for every commit. But a file's state
halfway can be guessed, by merging all of the edits so far at once. The replay asks for its merges as ever, so a wrong
guess costs time and alters nothing.
"""

from collections.abc import Iterator, Sequence

from backportbot.git.content import BlobMerge
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit

_LONG = 10  # commits


def merge_ahead(repository: Repository, commits: Sequence[Commit], branch: Snapshot) -> None:
    if len(commits) < _LONG:
        return
    edits = list(_edits(repository, commits, branch))
    drivers = repository.content.drivers(branch, (path for path, _ in edits))
    first_bases: dict[str, str | None] = {}
    first_edits: list[BlobMerge] = []
    # For a later edit, the merge that guesses the file as that edit will find it.
    halfway: dict[BlobMerge, BlobMerge] = {}
    for path, edit in edits:
        first_base = first_bases.setdefault(path, edit.base)
        if first_base == edit.ours:  # the branch has the trunk's file, and needs no merge
            continue
        wanted = edit._replace(driver=drivers[path])
        if edit.base == first_base:
            first_edits.append(wanted)
        elif edit.base:
            halfway[wanted] = wanted._replace(base=first_base, theirs=edit.base)
    merged = repository.content.merge([*first_edits, *halfway.values()])
    repository.content.merge(
        edit._replace(ours=merged[guess].id) for edit, guess in halfway.items() if merged[guess].clean
    )


def _edits(repository: Repository, commits: Sequence[Commit], branch: Snapshot) -> Iterator[tuple[str, BlobMerge]]:
    """Each edit of a file that the branch has, against the branch's version at the start."""
    repository.history.load_files(commits)
    for commit in commits:
        for path, old, new in repository.history.files(commit):
            if old and new and (ours := branch.get(path)) and old.is_file and new.is_file and ours.is_file:
                yield path, BlobMerge(old.id, ours.id, new.id)
