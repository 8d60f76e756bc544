"""Settles one conflicted file, as its kind of conflict calls for."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import filterfalse, islice

from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff import align
from backportbot.engine.diff.conflict_hunks import hunks_in, load_merge_parts, merge_parts
from backportbot.engine.diff.text import has_words, split_lines
from backportbot.engine.diff.three_way import sides_of
from backportbot.engine.pick import unsafe_merges
from backportbot.engine.pick.apply import Picker, Step, merged_mode, triple_of
from backportbot.engine.resolve import one_file
from backportbot.engine.resolve.aligned_hunk import HunkSetting
from backportbot.engine.resolve.moved_lines import Stray, home_of
from backportbot.engine.resolve.strategy import Strategy
from backportbot.engine.resolve.worksheet import Worksheet
from backportbot.engine.source import changelog, changelog_filing
from backportbot.engine.source.roles import FileRoles
from backportbot.git.snapshot import Snapshot
from backportbot.model import Conflict, ConflictKind, Entry

_QUOTED_CHARACTERS = 120  # of a dropped line
_TEXTUAL = (ConflictKind.CONTENT, ConflictKind.ADDED)


class FileSettler:
    """Each `_settle…` method says whether it settled the file, and puts what it did on the worksheet."""

    def __init__(self, picker: Picker, roles: FileRoles, strategy: Strategy, step: Step, fork: Snapshot) -> None:
        repository = picker.repository
        self.sheet = Worksheet(step)
        self._repository, self._objects = repository, repository.objects
        self._text = repository.objects.blobs.text_or_empty
        self._roles, self._strategy = roles, strategy
        self._step, self._fork = step, fork
        self._moves, self._source = picker.moves, repository.before(step.commit)

    def settle_all(self) -> list[Conflict]:
        """The conflicts that are left. For a forecast, the first of them says enough."""
        if self._strategy.is_forecast and not self._strategy.rules:  # nothing can be settled, and no markers are read
            return list(self._step.conflicts[:1])
        load_merge_parts(self._repository, [each for each in self._step.conflicts if self._goes_by_hunks(each)])
        left = filterfalse(self._settle, self._step.conflicts)
        return list(islice(left, 1) if self._strategy.is_forecast else left)

    def is_optional(self, path: str) -> bool:
        return self._roles.is_optional(path, *self._texts_for_role(path))

    def _goes_by_hunks(self, conflict: Conflict) -> bool:
        """Lock files and changelogs are the largest to merge, and are mostly settled as a whole."""
        is_whole = self._roles.is_generated(conflict.path) or changelog.has_usual_name(conflict.path)
        return conflict.kind in _TEXTUAL and not (is_whole and self._strategy.rules)

    def _settle(self, conflict: Conflict) -> bool:
        path, kind = conflict.path, conflict.kind
        if not self._strategy.rules or self._roles.is_manual(path):
            return self._settle_text(conflict, only_mark=True) if kind in _TEXTUAL else False
        if self._roles.is_generated(path):
            return self._use(Rule.GENERATED, path)
        if self._settle_by_release(conflict):
            return True
        if kind is ConflictKind.CONTENT:
            return self._settle_text(conflict)
        if kind is ConflictKind.ADDED:
            return self._settle_text(conflict, only_mark=not self._is_changelog(path))
        if kind is ConflictKind.MISSING:
            return self._settle_missing(conflict)
        is_submodule = all(entry and entry.mode == "160000" for entry in (conflict.ours, conflict.theirs))
        if kind is ConflictKind.DELETED or is_submodule:
            return self._settle_whole(conflict)
        return kind is ConflictKind.BINARY and self._settle_as_text(conflict)

    def _settle_whole(self, conflict: Conflict) -> bool:
        """The fix deletes a file, or moves a submodule, that differs on the branch."""
        path, ours, at_fork = conflict.path, conflict.ours, self._fork.get(conflict.path)
        if ours == at_fork:
            is_settled = self._use(Rule.SUPERSEDED, path)
        elif ours and conflict.theirs:
            is_settled = self._use(Rule.OVERRIDDEN, path, f"Dropped: the branch's commit {ours.id[:10]}.")
        elif self._strategy.allows(Rule.DELETED):
            known = {*self._lines(at_fork), *self._lines(conflict.base)}
            own = [line for line in self._lines(ours) if line not in known]
            is_settled = self._use(Rule.DELETED, path, _dropping(own))
        else:
            is_settled = False
        if is_settled:
            self.sheet.edits[path] = conflict.theirs
        return is_settled

    def _settle_as_text(self, conflict: Conflict) -> bool:
        path, base, ours, theirs = conflict.path, conflict.base, conflict.ours, conflict.theirs
        if not self._strategy.allows(Rule.AS_TEXT) or not all(map(self._lines, (base, ours, theirs))):
            return False
        assert ours and theirs
        triple = triple_of(base, ours, theirs)
        merged = self._repository.content.merge([triple])[triple]
        if merged.clean:
            self.sheet.edits[path] = Entry(merged_mode(base, ours, theirs), merged.id)
        elif not self._settle_text(conflict):
            return False
        return self._use(Rule.AS_TEXT, path)

    def _settle_by_release(self, conflict: Conflict) -> bool:
        """Files a changelog's new entries by its headings, which say more than the lines around them."""
        path, base, ours, theirs = conflict.path, conflict.base, conflict.ours, conflict.theirs
        if not (base and ours and theirs) or conflict.kind not in (ConflictKind.SHIPPED, ConflictKind.CONTENT):
            return False
        if not changelog.may_list_releases(path) or not changelog.lists_releases(path, self._text(ours)):
            return False
        before, on_branch, after = sides_of(conflict).map(self._text)
        tagged = partial(unsafe_merges.tagged_versions, self._repository)
        if text := changelog_filing.file_own_series(before, on_branch, after, tagged):
            rule = Rule.OWN_SERIES
        elif refiled := changelog_filing.refile(before, on_branch, after, tagged):
            text, rule = refiled.text, Rule.REFILED if refiled.is_certain else Rule.NEW_RELEASE
        else:
            return False
        if not self._use(rule, path):
            return False
        entry = Entry(merged_mode(base, ours, theirs), self._objects.write_text(text))
        if entry != ours:
            self.sheet.edits[path] = entry
        return True

    def _settle_text(self, conflict: Conflict, *, only_mark: bool = False) -> bool:
        path, base, ours, theirs = conflict.path, conflict.base, conflict.ours, conflict.theirs
        assert ours and theirs
        parts = merge_parts(self._repository, conflict)
        if not hunks_in(parts):  # binary, or too large
            return False
        setting = HunkSetting(
            strategy=self._strategy.only_marking() if only_mark else self._strategy,
            is_changelog=self._is_changelog(path),
            relocate=partial(self._new_home, path),
            at_fork=cache(lambda: set(self._lines(self._fork.get(path)))),
        )
        merged = one_file.merge_text(path, sides_of(conflict).map(self._text), parts, setting)
        if self._strategy.is_forecast and not merged.is_settled:
            return False
        entry = Entry(merged_mode(base, ours, theirs), self._objects.write_text(merged.text))
        if not merged.is_settled:
            self.sheet.marked[path] = entry
        elif entry != ours:
            self.sheet.edits[path] = entry
        self.sheet.strays += merged.strays
        self.sheet.doubts += merged.doubts
        for hunk, settled in merged.hunks:
            for rule in (rule for rule in Rule if rule in settled.rules):
                self.sheet.note(path, rule, _dropping(settled.dropped) if rule is Rule.OVERRIDDEN else "", hunk)
        return merged.is_settled

    def _settle_missing(self, conflict: Conflict) -> bool:
        """The fix edits a file that the branch lacks."""
        path, base, theirs = conflict.path, self._lines(conflict.base), self._lines(conflict.theirs)
        strays = [Stray.of(edit, base) for edit in align.edits(base, theirs)]
        if base and theirs and (homes := self._new_homes(path, strays)):
            self.sheet.strays += zip(homes, strays, strict=True)
            return self._use(Rule.MOVED, path)
        if self._is_changelog(path):
            return self._use(Rule.PART_ABSENT, path)  # the release may want the entry all the same
        if self.is_optional(path):
            return self._use(Rule.LEFT_OUT, path)
        dropped = [line for stray in strays for line in stray.new or stray.old]
        return self._use(Rule.FILE_ABSENT, path, _dropping(dropped))

    def _new_homes(self, path: str, strays: Sequence[Stray]) -> list[str]:
        """A file for each edit, or none at all."""
        homes = []
        for stray in strays:
            home = self._new_home(path, stray)
            if not home:
                return []
            homes.append(home)
        return homes

    def _new_home(self, path: str, stray: Stray) -> str | None:
        if not self._strategy.allows(Rule.MOVED):
            return None
        home = home_of(stray, self._step.source_path(path), self._moves, self._source, self._step.before)
        is_off_limits = home and (self._roles.is_manual(home) or self._roles.is_generated(home))
        return None if is_off_limits else home

    def _use(self, rule: Rule, path: str, detail: str = "") -> bool:
        """Whether the strategy allows the rule. If so, its use is noted."""
        if not self._strategy.allows(rule):
            return False
        self.sheet.note(path, rule, detail)
        return True

    def _lines(self, entry: Entry | None) -> list[str]:
        self._objects.prefetch([entry.id] if entry and entry.is_file else [])
        return split_lines(self._text(entry))

    def _is_changelog(self, path: str) -> bool:
        return self._roles.is_changelog(path, *self._texts_for_role(path))

    def _texts_for_role(self, path: str) -> list[str]:
        """Content can only show that a changelog's name misleads, so no other file is read."""
        if not self._roles.is_changelog(path):
            return []
        entries = [e for file in self._step.files if file.path == path for e in (file.ours, file.theirs) if e]
        self._objects.prefetch(entry.id for entry in entries if entry.is_file)
        return list(map(self._text, entries))


def _dropping(lines: Sequence[str]) -> str:
    worded = [" ".join(line.split()) for line in lines if has_words(line)]
    more = f" (and {len(worded) - 1} more)" if worded[1:] else ""
    return f"Dropped: {worded[0][:_QUOTED_CHARACTERS]}{more}" if worded else ""
