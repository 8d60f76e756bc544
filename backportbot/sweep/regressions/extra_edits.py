"""The backports that mend more than their originals do, in code that a newer branch has too."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from backportbot.engine.diff.patches import Patch, line_key
from backportbot.engine.presence.inspector import Inspector, JudgedEdit
from backportbot.engine.presence.judging import stands_alone
from backportbot.engine.presence.places import Excerpt
from backportbot.engine.source.languages.plain import defined_name
from backportbot.git.diffs import blobs_of
from backportbot.model import Commit, FileChange
from backportbot.sweep.regressions.upkeep import Upkeep


class ExtraEdits(Struct, frozen=True):
    inspector: Inspector
    upkeep: Upkeep

    def lacking_from(
        self, tip: Commit, sources: Mapping[Commit, Sequence[Commit]], unported: Collection[str]
    ) -> list[Commit]:
        """`sources` are each backport's originals, and `unported` the ids of those that the tip may lack.

        On a tip without the original, its adaptation looks like an extra edit. So the original must lack one too.
        """
        history, patches = self.inspector.repository.history, self.inspector.patches
        altered = {backport: files for backport in sources if (files := self._altered(backport, sources[backport]))}
        of_originals = (file for backport in altered for source in sources[backport] for file in history.files(source))
        patches.load([*of_originals, *(file for files in altered.values() for file in files)])
        found = []
        for backport, files in altered.items():
            original = frozenset[int]().union(*map(patches.of, sources[backport]))
            beyond = [file for file in files if patches.of_files([file]) - original]
            newer = [tip, *(source for source in sources[backport] if source.id in unported)]
            if beyond and all(self._lacks_one(each, backport, beyond, original) for each in newer):
                found.append(backport)
        return found

    def _altered(self, backport: Commit, sources: Sequence[Commit]) -> list[FileChange]:
        files = self.inspector.repository.history.files
        same = {blobs_of(file) for source in sources for file in files(source)}
        return [file for file in self.upkeep.code_of(backport) if file.old and blobs_of(file) not in same]

    def _lacks_one(self, newer: Commit, backport: Commit, files: Sequence[FileChange], original: Patch) -> bool:
        branch = self.inspector.repository.snapshot(newer)
        edits = list(self.inspector.judge(self.inspector.located(files, [backport], branch), branch))
        return any(_lacks_only_the_extra(edit, original) and not _only_serves(edit, edits) for edit in edits)


def _only_serves(edit: JudgedEdit, edits: Sequence[JudgedEdit]) -> bool:
    """A new helper does nothing by itself. The edits that call it decide."""
    if not edit.place or edit.place.removed.telling() or not stands_alone(added := edit.place.added.telling()):
        return False
    headings = (added.file.rows[index] for index in added.indexes if added.file.is_heading(index))
    names = set(filter(None, map(defined_name, headings)))
    used = {token for other in edits if other is not edit and other.place for token in other.place.added.tokens}
    return bool(names) and names <= used


def _lacks_only_the_extra(edit: JudgedEdit, original: Patch) -> bool:
    """The place is just what the older series would have with the original alone. Where it differs, it was adapted."""
    if not (place := edit.place) or edit.is_incidental:
        return False
    added = Counter(key for key, line in _lines(place.added) if line not in original)
    removed = Counter(key for key, line in _lines(place.removed) if ~line not in original)
    if not removed and set(added).issubset(place.found.file.keys):
        return False  # a prerequisite, which the branch has in another place
    return Counter(place.found.telling().keys) == Counter(place.new.telling().keys) - added + removed


def _lines(excerpt: Excerpt) -> list[tuple[str, int]]:
    """The telling ones, each as an excerpt and as a patch know it."""
    file = excerpt.file
    return [(file.keys[index], line_key(file.rows[index])) for index in excerpt.telling().indexes]
