"""Merges that git calls clean, and that bring something other than the fix."""

from collections import Counter
from functools import cache, partial

from backportbot.engine.diff.conflict_hunks import ConflictHunk, hunks_in, merge_parts
from backportbot.engine.diff.text import Lines
from backportbot.engine.diff.three_way import ThreeWay
from backportbot.engine.pick.paths import Sides
from backportbot.engine.source import changelog, changelog_filing
from backportbot.git.content import BlobMerge
from backportbot.git.repository import Repository
from backportbot.model import Entry


def is_faithful_union(repository: Repository, triple: BlobMerge) -> bool:
    """Whether `merge=union` only puts together what both sides add, with nothing lost, doubled or brought along."""
    plain = triple._replace(driver="text")
    merged = repository.content.merge([triple, plain])
    if merged[plain].clean:
        return True
    parts = merge_parts(repository, ThreeWay(triple.base, triple.ours, triple.theirs).map(_as_file))
    if len(parts) == 1 or any(hunk.base for hunk in hunks_in(parts)):
        return False
    wanted = [line for part in parts for line in (_both(part) if isinstance(part, ConflictHunk) else part)]
    united = repository.objects.blobs.text_or_empty(_as_file(merged[triple].id))
    return _filled(wanted) == _filled(united.split("\n"))


def shipped_release(repository: Repository, sides: Sides, result: Entry) -> str | None:
    """The version that has shipped, under which a result files one of the fix's changelog entries."""
    path, base, ours, theirs, _ = sides
    if not (ours and theirs and changelog.may_list_releases(path)) or result == ours:
        return None
    if ours == base and not changelog.has_usual_name(path):
        return None
    objects = repository.objects
    objects.prefetch(entry.id for entry in (base, ours, theirs) if entry and entry.is_file)
    if not changelog.lists_releases(path, on_branch := objects.blobs.text_or_empty(ours)):
        return None
    before, after, merged = (objects.blobs.text_or_empty(entry) for entry in (base, theirs, result))
    return changelog_filing.misfiled_under(
        before, on_branch, after, merged, cache(partial(tagged_versions, repository))
    )


def tagged_versions(repository: Repository) -> changelog.TaggedVersions:
    return changelog.TaggedVersions(repository.refs("refs/tags/"))


def _as_file(blob: str | None) -> Entry | None:
    return Entry("100644", blob) if blob else None


def _both(hunk: ConflictHunk) -> Lines:
    size = len(hunk.theirs)
    has_it = any(hunk.ours[n : n + size] == hunk.theirs for n in range(len(hunk.ours)))
    return hunk.ours if has_it else hunk.ours + hunk.theirs


def _filled(lines: Lines) -> Counter[str]:
    return Counter(filter(None, map(str.strip, lines)))
