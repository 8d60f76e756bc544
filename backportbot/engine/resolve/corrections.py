"""Whether a backport still stands on its branch as it was made."""

from collections.abc import Callable, Iterator
from itertools import chain

from backportbot.conventions import blaming, commit_messages
from backportbot.engine.diff import align
from backportbot.engine.diff.align import Edit
from backportbot.git.repository import Repository
from backportbot.model import Commit


def is_corrected(repository: Repository, backport: Commit, tip: Commit, is_exempt: Callable[[str], bool]) -> bool:
    return _is_edited(repository, backport, tip, is_exempt) or _is_blamed(repository, backport, tip)


def _is_blamed(repository: Repository, backport: Commit, tip: Commit) -> bool:
    """What it forgot may have been added anywhere, and only a later message shows that."""
    number = commit_messages.pull_number(backport)
    later = repository.history.range(tip.id, without=[backport.id]).as_fetched()
    for commit in later.mentioning(backport.id[:7], *([str(number)] if number else [])).commits():
        is_of_the_same_change = number and commit_messages.pull_number(commit) == number
        names = () if is_of_the_same_change else chain.from_iterable(blaming.blamed(commit.message))
        if any(name == number or (isinstance(name, str) and backport.id.startswith(name)) for name in names):
            return True
    return False


def _is_edited(repository: Repository, backport: Commit, tip: Commit, is_exempt: Callable[[str], bool]) -> bool:
    """Whether later commits edited, or added to, the lines that it wrote."""
    now, objects = repository.snapshot(tip), repository.objects
    for path, old, new in repository.history.files(backport):
        current = now.get(path)
        if current == new or is_exempt(path):
            continue
        objects.prefetch(entry.id for entry in (old, new, current) if entry and entry.is_file)
        written, standing = objects.blobs.text(new), objects.blobs.text(current)
        if not isinstance(written, str) or not isinstance(standing, str):
            return True
        lines = written.split("\n")
        places = list(_places_written(objects.blobs.text_or_empty(old).split("\n"), lines))
        later = align.edits_between_common_ends(lines, standing.split("\n"))
        if any(_touches(edit, place) for edit in later for place in places):
            return True
    return False


def _places_written(before: list[str], after: list[str]) -> Iterator[range]:
    shift = 0
    for start, end, new in align.edits_between_common_ends(before, after):
        yield range(start + shift, start + shift + len(new))
        shift += len(new) - (end - start)


def _touches(edit: Edit, place: range) -> bool:
    if edit.start == edit.end or not place:  # what is added or put back at the very edge counts
        return edit.start <= place.stop and place.start <= edit.end
    return edit.start < place.stop and place.start < edit.end
