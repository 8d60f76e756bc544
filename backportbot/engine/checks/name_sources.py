"""The repository's files from which one file takes names: its imports, its package and its headers."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from backportbot.engine.source.file import SourceFile, mentions, source_in
from backportbot.engine.source.languages import has_names, language_of
from backportbot.engine.source.names import OWN_OBJECT, Name
from backportbot.engine.source.profile import Import, Language, ModuleSearch
from backportbot.git.snapshot import Snapshot

# Fewer files are quicker to read, and more of them give fewer false warnings.
_INCLUDE_DEPTH = 3
_MOST_FILES = 150


class NameSources:
    """As seen from one file of one snapshot."""

    def __init__(self, snapshot: Snapshot, path: str, also_sees: Sequence[str] = ()) -> None:
        self._snapshot, self._path, self._also_sees = snapshot, path, also_sees
        self._language = language_of(path)
        self.entry = cache(snapshot.get)
        self.source = cache(self._source)
        self.of_module = cache(self._of_module)
        self.is_foreign = cache(self._is_foreign)
        self._module = cache(self._find_module)

    @property
    def imports(self) -> list[Import]:
        return self.source(self._path).imports

    def text(self, path: str) -> str:
        return self.source(path).text

    def language_for(self, path: str) -> Language:
        """An included file may have any name, and is in the language of the file that includes it."""
        return language_of(path) if has_names(path) and not self._language.includes else self._language

    def of(self, name: str, qualifier: str | None) -> list[str]:
        """The files that may declare a name."""
        if module := self.of_module(qualifier):
            return self._with_exports(module, name)
        if qualifier is None and self._language.must_import_names:
            return self._with_exports([self._path], name)
        if qualifier is None and self._language.modules_are_folders:
            return self._package
        if self._language.files_are_classes:
            beside = posixpath.join(posixpath.dirname(self._path), (qualifier or name) + self._language.extensions[0])
            return self._all + self._fetched([beside] if self.entry(beside) else [])
        return self._all

    def files_of(self, imported: Import, user: str | None = None) -> list[str]:
        """The files that an import reads; none when they are not in the repository."""
        user = user or self._path
        return self._module(user, imported) or self._module(user, imported._replace(member=None))

    def is_submodule(self, imported: Import) -> bool:
        """In `from module import member`, the member may be a file of its own."""
        return self.files_of(imported) != self.files_of(imported._replace(member=None))

    def provides(self, imported: Import) -> bool:
        """Whether the repository has the module, and the module may have the member."""
        files = self.files_of(imported)
        if not files or not imported.member or imported.member == "*" or self.is_submodule(imported):
            return bool(files)
        return self.may_have(files, imported.member, as_module=True)

    def may_have(self, paths: list[str], name: str, *, as_module: bool) -> bool:
        sources = map(self.source, paths)
        return any(mentions(name, source.text) or (as_module and source.is_open_ended) for source in sources)

    def can_follow(self, qualifier: str | None) -> bool:
        """Without types, any object may have an attribute that some module happens to define."""
        if self._language.has_untyped_objects:
            return qualifier is None or qualifier in OWN_OBJECT or bool(self.of_module(qualifier))
        return not self.is_foreign(qualifier)

    def is_local(self, use: Name) -> bool:
        return use.qualifier is None and self.source(self._path).is_local(use)

    def _source(self, path: str) -> SourceFile:
        return source_in(self.language_for(path), self._snapshot.objects.blobs.text_or_empty(self.entry(path)))

    def _of_module(self, qualifier: str | None) -> list[str]:
        """The files of the module or package that is imported under this name."""
        named = next((each for each in self.imports if each.bound == qualifier), None) if qualifier else None
        return self._fetched(self._module(self._path, named)) if named else []

    def _is_foreign(self, qualifier: str | None) -> bool:
        """Whether a qualifier starts with something imported from outside the repository."""
        if not qualifier or not self._language.module_places:
            return False
        first = qualifier.partition(".")[0]
        return any(each.bound == first and not self.files_of(each) for each in self.imports)

    @cached_property
    def _package(self) -> list[str]:
        if not self._language.modules_are_folders:
            return self._fetched([self._path])
        is_test = self._path.endswith(self._language.test_suffix)
        return self._fetched([self._path, *self._files_in(posixpath.dirname(self._path), with_tests=is_test)])

    @cached_property
    def _all(self) -> list[str]:
        found, users = dict.fromkeys([*self._package, *self._also_sees]), [self._path]
        for _ in range(_INCLUDE_DEPTH if self._language.includes else 1):
            reached = dict.fromkeys(file for user in users for file in self._read_by(user))
            unseen = [file for file in reached if file not in found]
            users = self._fetched(unseen[: max(_MOST_FILES - len(found), 0)])
            found |= dict.fromkeys(users)
        return list(found)

    def _read_by(self, user: str) -> list[str]:
        return [file for each in self.source(user).imports for file in self.files_of(each, user)]

    def _with_exports(self, files: list[str], name: str) -> list[str]:
        """Where names are imported one by one, a module also has what it imports."""
        if not self._language.must_import_names:
            return files
        found = list(files)
        for user in found:  # which grows
            source = self.source(user)
            if name not in source.text and not source.is_open_ended:
                continue
            for each in source.imports:
                if each.member in (name, "*"):
                    found += self._fetched(file for file in self.files_of(each, user) if file not in found)
        return found

    def _find_module(self, user: str, imported: Import) -> list[str]:
        if not self._language.module_places:
            return []
        for place in self._language.module_places(ModuleSearch(imported, user, self.text)):
            if self._language.modules_are_folders:
                if files := self._files_in(place, with_tests=False):
                    return files
            elif self.entry(path := posixpath.normpath(place)):
                return [path]
        return []

    def _files_in(self, folder: str, *, with_tests: bool) -> list[str]:
        stored = self._snapshot.objects.folder(self._snapshot.tree, folder)
        paths = {posixpath.join(folder, name) for name in stored}
        paths |= {path for path in self._snapshot.edits if posixpath.dirname(path) == folder}
        paths = {path for path in paths if path.endswith(self._language.extensions) and self.entry(path)}
        return sorted(path for path in paths if with_tests or not path.endswith(self._language.test_suffix))

    def _fetched(self, paths: Iterable[str]) -> list[str]:
        """A partial clone gets them in one request."""
        wanted = list(dict.fromkeys(paths))
        self._snapshot.objects.prefetch(entry.id for entry in map(self.entry, wanted) if entry and entry.is_file)
        return wanted
