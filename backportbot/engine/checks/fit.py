"""What a pick's new lines rely on that holds on the trunk, and does not on the branch.

Each check is made on both sides. What it cannot prove for the trunk, it does not hold against the branch.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import filterfalse, groupby, islice

from backportbot import notices
from backportbot.engine.checks.calls import CallCheck
from backportbot.engine.checks.doubts import Doubt, DoubtKind, Need
from backportbot.engine.checks.name_sources import NameSources
from backportbot.engine.checks.stranded_code import orphan_doubt
from backportbot.engine.checks.unbound_names import (
    idle_imports,
    imports_name,
    orphaned_uses,
    unimported_uses,
    unset_attributes,
)
from backportbot.engine.pick.apply import Step
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import SourceFile, mentions, source_file
from backportbot.engine.source.languages import has_names
from backportbot.engine.source.names import JUMP_TARGETS, Name, name_of
from backportbot.engine.source.parsing import text_in
from backportbot.engine.source.profile import Import
from backportbot.engine.source.signatures import call_of, callee_around
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot

_MOST_ROWS = 2_000  # new lines of one file that are looked at
_NAMES_SHOWN = 10  # of each kind, for one file
_PARAMETERS_SHOWN = 160  # characters


class PickFit:
    """One pick. `missing` is what `missing_names` has found in its files."""

    def __init__(
        self,
        repository: Repository,
        step: Step,
        files: Sequence[PickedFile],
        missing: Mapping[str, list[str]],
        most_fitted: int | None = None,
    ) -> None:
        self._branch, self._trunk, self._missing = step.after, repository.snapshot(step.commit), missing
        self._source_paths = {file.path: file.source_path for file in step.files}
        code = [file.path for file in files if has_names(file.path) and not file.is_minified]
        self._fitted = set(code[:most_fitted])
        if len(self._fitted) < len(code):
            notices.warn(f"Scopes, members and calls were checked in only {most_fitted} files of {step.commit.short}.")

    def doubts(self, file: PickedFile) -> Iterator[Doubt]:
        """The first few of each kind."""
        missing, is_fitted = self._missing.get(file.path, []), file.path in self._fitted
        if file.is_minified or not (missing or is_fitted):
            return
        fit = FileFit(file, self._branch, self._trunk, self._source_paths.get(file.path, file.path))
        doubts = fit.doubts(missing, reads_uses=is_fitted)
        doubts.sort(key=lambda doubt: list(DoubtKind).index(doubt.kind))
        for _, of_one_kind in groupby(doubts, key=lambda doubt: doubt.kind):
            yield from islice(of_one_kind, _NAMES_SHOWN)


class FileFit:
    """One file of a pick. `trunk` is the fix's own tree, in which the file is at `source_path`."""

    def __init__(self, file: PickedFile, branch: Snapshot, trunk: Snapshot, source_path: str) -> None:
        self._file, self._source_path = file, source_path
        self._result, self._fixed = source_file(file.path, file.result), source_file(file.path, file.theirs)
        self._language = self._result.language
        self._branch, self._trunk = NameSources(branch, file.path), NameSources(trunk, source_path)
        self._calls = CallCheck(self._branch, self._trunk)
        self._home_of = cache(self._home_of_lacking_member)
        self._is_as_on_trunk = cache(lambda function: text_in(function) in file.theirs)
        self._is_local_on_trunk = cache(self._find_local_on_trunk)

    def doubts(self, missing: Collection[str], *, reads_uses: bool = True) -> list[Doubt]:
        """For each name, the plainest reason why it will not work on the branch."""
        imports: dict[str, list[Import]] = defaultdict(list)
        uses: dict[str, list[Name]] = defaultdict(list)
        callees: dict[str, list[Name]] = defaultdict(list)
        unbound: dict[str, Doubt] = {}
        if reads_uses:
            unbound = dict(self._unbound())
            for imported in self._new_imports():
                imports[self._subject_of(imported)].append(imported)
            for use in self._uses:
                uses[use.text].append(use)
            for callee in self._callees:
                callees[callee.text].append(callee)

        def reasons(name: str) -> Iterator[Doubt | None]:
            yield self._missing(name) if name in missing else None
            yield from map(self._unmet_import, imports[name])
            yield from map(self._out_of_scope, uses[name])
            yield from map(self._lacking_member, uses[name])
            yield unbound.get(name)
            yield from map(self._unsuited_call, callees[name])

        names = dict.fromkeys([*missing, *imports, *uses, *callees, *unbound])
        found = [doubt for name in names if (doubt := next(filter(None, reasons(name)), None))]
        return [*found, *self._left_behind(), *self._defined_twice()] if reads_uses else found

    def _missing(self, name: str) -> Doubt:
        file = self._file
        is_own = has_names(file.path) and source_file(file.path, file.base).declares(name)
        need = Need(name, self._source_path if is_own else None, partial(mentions, name))
        quote = _line_with(name, file.added_rows.values())
        return Doubt.about_file(DoubtKind.NAME, file.path, f"uses {name}, which the branch lacks.", quote, need)

    def _unbound(self) -> Iterator[tuple[str, Doubt]]:
        path = self._file.path
        for use in filterfalse(self._is_declared_elsewhere, unimported_uses(self._file)):
            need = Need(use.text, self._source_path, partial(imports_name, path, use.text))
            said = f"uses {use.text}, which it imports only on the trunk."
            yield use.text, self._doubt(DoubtKind.NAME, use.row, said, need)
        for use in filterfalse(self._is_declared_elsewhere, unset_attributes(self._file)):
            said = f"uses {use.text}, which its class lacks on the branch."
            yield use.text, Doubt.about_file(DoubtKind.MEMBER, path, said, self._lines[use.row])

    def _is_declared_elsewhere(self, use: Name) -> bool:
        if use.is_bare and self._language.must_import_names:
            return False
        others = (path for path in self._branch.of(use.text, use.qualifier) if path != self._file.path)
        with_members = self._language.sees_members_bare or not use.is_bare
        return any(self._branch.source(path).declares(use.text, members=with_members) for path in others)

    def _left_behind(self) -> Iterator[Doubt]:
        """Uses without their declarations, and the reverse."""
        file = self._file
        for use in filterfalse(self._is_declared_elsewhere, orphaned_uses(file)):
            yield orphan_doubt(file.path, use.text, self._lines[use.row])
        if self._language.refuses_idle_imports and file.result != file.theirs:
            for each in idle_imports(file):
                said = f"imports {each.module}, which nothing in it uses on the branch."
                yield Doubt.about_file(DoubtKind.ORPHAN, file.path, said, self._lines[each.row])

    def _defined_twice(self) -> Iterator[Doubt]:
        """Where a folder's files share their names, the branch may keep a new definition in another."""
        if not self._language.modules_are_folders:
            return
        defined = list(filter(_is_of_the_package, self._result.names_on(self._rows)))
        for path in self._branch.of(defined[0].text, None) if defined else ():
            if path == self._file.path or self._branch.entry(path) == self._trunk.entry(path):
                continue
            if re.search(self._language.built_for_some, f"{path}\n{self._branch.text(path)}"):
                continue
            for new in defined:
                here, there = (side.source(path).definitions(new.text) for side in (self._branch, self._trunk))
                if any(map(_is_of_the_package, here)) and not any(map(_is_of_the_package, there)):
                    said = f"defines {new.text}, which the branch has in {path}."
                    yield Doubt.about_file(DoubtKind.DOUBLE_KEY, self._file.path, said, self._lines[new.row])

    def _new_imports(self) -> list[Import]:
        """Those that the fix has too, and that read a file of the repository on the trunk."""
        if not self._rows or not self._language.module_places:
            return []
        rows = set(self._rows)
        written = [each for each in self._result.imports if each.row in rows and not each.is_guarded]
        on_trunk = {(each.module, each.member) for each in self._trunk.imports} if written else set()
        return [each for each in written if (each.module, each.member) in on_trunk and self._trunk.files_of(each)]

    def _subject_of(self, imported: Import) -> str:
        """The member that it takes, unless the whole module is in question."""
        lacks_module = not self._branch.files_of(imported) and self._trunk.files_of(imported._replace(member=None))
        return imported.member if imported.member and not lacks_module else imported.module

    def _unmet_import(self, imported: Import) -> Doubt | None:
        module, member, home = imported.module, imported.member, self._trunk.files_of(imported)[0]
        if not self._branch.files_of(imported):
            name = self._subject_of(imported)
            said = f"imports {name}, which the branch lacks."
            return self._doubt(DoubtKind.MEMBER, imported.row, said, Need(name, home, bool))
        if not member or self._branch.provides(imported):
            return None
        is_submodule = self._trunk.is_submodule(imported)
        need = Need(member, home, bool if is_submodule else partial(mentions, member))
        if not is_submodule and not need.is_met_by(self._trunk.text(home)):
            return None
        said = f"imports {member}, which the branch's {module} lacks."
        return self._doubt(DoubtKind.MEMBER, imported.row, said, need)

    def _out_of_scope(self, use: Name) -> Doubt | None:
        name, function = use.text, use.function
        is_variable = use.node.type in ("identifier", *JUMP_TARGETS) and use.is_bare
        if not is_variable or not function or function.has_error:
            return None
        if self._is_as_on_trunk(function) or self._result.is_local(use):
            return None
        place = name_of(function)
        if not self._is_local_on_trunk(name, place, self._lines[use.row].strip()):
            return None
        visible = map(self._branch.source, self._branch.of(name, None))
        if any(source.declares(name, members=self._language.sees_members_bare) for source in visible):
            return None
        depth = _depth_of_local(self._fixed, place, name)
        need = Need(name, self._source_path, partial(_has_local, self._file.path, place, name, depth))
        where = f" in {place}" if place else ""
        return self._doubt(DoubtKind.SCOPE, use.row, f"uses {name}, which is not in scope{where} on the branch.", need)

    def _find_local_on_trunk(self, name: str, place: str, line: str) -> bool:
        """In the function of the same name, or where the fix itself has this line."""
        if not self._language.calls_without_brackets and self._fixed.locals_named(name, place):
            return True
        if line not in self._trunk_rows:
            return False
        twins = self._fixed.names_on([self._trunk_rows[line]])
        return any(twin.text == name and self._fixed.is_local(twin) for twin in twins)

    def _lacking_member(self, use: Name) -> Doubt | None:
        name, qualifier = use.text, use.qualifier
        if use.is_label:
            if not self._language.labels_are_members:
                return None
            qualifier = ""
        elif qualifier is None and (self._language.builtins or self._result.is_local(use)):
            return None  # where the builtins are known, `missing_names` settles every bare name
        if not (home := self._home_of(name, qualifier)):
            return None
        owner = qualifier if self._branch.of_module(qualifier) else home
        need = Need(name, home, partial(mentions, name))
        return self._doubt(DoubtKind.MEMBER, use.row, f"uses {name}, which the branch's {owner} lacks.", need)

    def _home_of_lacking_member(self, name: str, qualifier: str | None) -> str | None:
        """The trunk's file that declares a name, if none that the branch's file can see has it."""
        if not self._branch.can_follow(qualifier):
            return None
        is_of_module = bool(self._branch.of_module(qualifier))
        if not is_of_module and (mentions(name, self._file.ours) or self._result.declares(name)):
            return None
        others = [path for path in self._branch.of(name, qualifier) if path != self._file.path]
        if self._branch.may_have(others, name, as_module=is_of_module):
            return None
        return next((path for path in self._trunk.of(name, qualifier) if self._trunk.source(path).declares(name)), None)

    def _unsuited_call(self, callee: Name) -> Doubt | None:
        if not (misfit := self._calls.misfit(callee)):
            return None
        said = f"calls {callee.text}, whose parameters on the branch are {misfit.own.shown[:_PARAMETERS_SHOWN]}."
        return self._doubt(DoubtKind.PARAMETERS, callee.row, said, self._calls.need(misfit))

    @cached_property
    def _rows(self) -> list[int]:
        return self._file.written_rows[:_MOST_ROWS]

    @cached_property
    def _lines(self) -> list[str]:
        return self._file.result.split("\n")

    @cached_property
    def _uses(self) -> list[Name]:
        return [use for use in self._result.uses_on(self._rows) if use.text != "_"]

    @cached_property
    def _callees(self) -> list[Name]:
        """Of the calls that the new lines make, or give an argument to."""
        if not self._language.parameters:
            return []
        found: dict[int, Name | None] = {}
        for use in self._uses:
            found[use.node.start_byte] = use
            if (outer := callee_around(use.node)) and outer.start_byte not in found:
                found[outer.start_byte] = self._result.tree.at(outer)
        return [name for name in found.values() if name and call_of(name.node)]

    @cached_property
    def _trunk_rows(self) -> dict[str, int]:
        """Where the fix itself has each of its new lines."""
        lines = self._file.theirs.split("\n")
        on_trunk = self._file._replace(ours=self._file.base, result=self._file.theirs)
        return {lines[row].strip(): row for row in on_trunk.written_rows}

    def _doubt(self, kind: DoubtKind, row: int, said: str, need: Need) -> Doubt:
        return Doubt.about_file(kind, self._file.path, said, self._lines[row], need)


def _line_with(name: str, lines: Iterable[str]) -> str | None:
    return next((line for line in lines if mentions(name, line)), None)


def _is_of_the_package(name: Name) -> bool:
    """Whether it is a definition that must stand only once in its folder."""
    is_narrower = name.scopes or name.is_member or name.is_imported
    return name.is_definition and not is_narrower and name.text not in ("_", "init")


def _has_local(path: str, place: str, name: str, meant_depth: int | None, text: str) -> bool:
    """Whether a function declares a name, in a block that is no deeper than in the fix's own file."""
    depth = _depth_of_local(source_file(path, text), place, name)
    return depth is not None and (meant_depth is None or depth <= meant_depth)


def _depth_of_local(source: SourceFile, place: str, name: str) -> int | None:
    return min((len(each.scopes) for each in source.locals_named(name, place)), default=None)
