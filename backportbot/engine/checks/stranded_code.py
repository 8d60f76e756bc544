"""Code that only the branch has, and that needs a definition, a file or a signature which a fix takes away."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from backportbot.engine.checks.branch_users import BranchUsers, Subject, User, extensions_seeing
from backportbot.engine.checks.calls import CallCheck, Misfit, is_telling, narrowed_functions, suits
from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.checks.name_sources import NameSources
from backportbot.engine.diff.text import names_in
from backportbot.engine.pick.apply import Step
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import SourceFile, source_file
from backportbot.engine.source.languages import has_names, is_prose, language_of, plain
from backportbot.engine.source.names import OWN_OBJECT, Name
from backportbot.engine.source.signatures import signatures_in
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot

_MOST_NAMES = 200  # of one pick
_MOST_SHOWN = 10
_ASSIGNED = re.compile(r"#\s*define\s+(\w+)|\b(\w+)\s*(?::[^=]*)?=[^=]")
_NAMED_BY_FOLDER = ("__init__", "index", "mod")

_Check = Callable[[Subject, User], Doubt | None]


def stranded_code(repository: Repository, step: Step, files: Sequence[PickedFile]) -> Iterator[Doubt]:
    """The first use of each."""
    code, deleted = [file for file in files if has_names(file.path) and not file.is_minified], _deleted(step)
    checks = _Checks(repository, step)
    wanted: list[tuple[Subject, _Check]] = [
        *((Subject(file.path, name), checks.use) for file in code + deleted for name in _removed_names(file)),
        *((Subject(file.path, name), checks.call) for file in code for name in narrowed_functions(file)),
        *((Subject(file.path, _module_name(file.path)), checks.imported) for file in deleted),
    ]
    del wanted[_MOST_NAMES:]
    if not wanted:
        return
    users = BranchUsers(repository, step, [subject for subject, _ in wanted])
    told: set[Subject] = set()
    for subject, check in wanted:
        # A function stands in its header and its source, and a deleted file is named with its first definition.
        if any(each.name == subject.name or (check == checks.imported and each.home == subject.home) for each in told):
            continue
        if doubt := next(filter(None, (check(subject, user) for user in users.of(subject))), None):
            told.add(subject)
            yield doubt
        if len(told) == _MOST_SHOWN:
            return


def orphan_doubt(path: str, name: str, line: str) -> Doubt:
    return Doubt.about_file(DoubtKind.ORPHAN, path, f"uses {name}, whose import or definition the fix removes.", line)


def _deleted(step: Step) -> list[PickedFile]:
    """But for one that the build now makes from another file, such as `config.h.in` or `fast.pyx`."""
    unread = {_stem(path) for path, entry in step.edits.items() if entry and not has_names(path) and not is_prose(path)}
    gone = [path for path, entry in step.edits.items() if not entry and has_names(path) and _stem(path) not in unread]
    entries = {path: entry for path in gone if (entry := step.before.get(path)) and entry.is_file}
    objects = step.before.objects
    objects.prefetch(entry.id for entry in entries.values())
    texts = {path: objects.blobs.text_or_empty(entry) for path, entry in entries.items()}
    files = (PickedFile(path, text, text, "", "") for path, text in texts.items())
    return [file for file in files if not file.is_minified]


def _stem(path: str) -> tuple[str, str]:
    """With its folder."""
    folder, name = posixpath.split(path)
    return folder, name.partition(".")[0]


def _module_name(path: str) -> str:
    """The word by which an import names a file."""
    folder, stem = _stem(path)
    is_named_by_folder = stem in _NAMED_BY_FOLDER or language_of(path).modules_are_folders
    return (posixpath.basename(folder) if is_named_by_folder else stem) or posixpath.basename(path)


def _removed_names(file: PickedFile) -> list[str]:
    kept = set(map(str.strip, file.result.split("\n")))
    removed = {row: line for row, line in enumerate(file.ours.split("\n")) if line.strip() not in kept}
    if not removed:
        return []
    # Most picks remove no definition, and need no parsing.
    likely = names_in("\n".join(removed.values())) - names_in(file.theirs)
    likely |= _given_a_value(list(removed.values())) - _given_a_value(file.written_lines)
    likely.update(filter(None, map(plain.defined_name, removed.values())))
    rows = [row for row, line in removed.items() if not likely.isdisjoint(names_in(line))]
    before, after = source_file(file.path, file.ours), source_file(file.path, file.result)
    shared = (each.text for each in before.names_on(rows) if each.text in likely and _is_shared_definition(each))
    return [name for name in dict.fromkeys(shared) if name not in before.language.builtins and not after.declares(name)]


def _given_a_value(lines: list[str]) -> set[str]:
    return {macro or variable for line in lines for macro, variable in _ASSIGNED.findall(line)}


class _Checks:
    def __init__(self, repository: Repository, step: Step) -> None:
        self._repository = repository
        self._before, self._after, self._trunk = step.before, step.after, repository.snapshot(step.commit)

    def use(self, removed: Subject, user: User) -> Doubt | None:
        home, name = removed
        tried: set[str | None] = set()
        for use in user.source.names_on(user.rows):
            if use.text != name or use.is_label or (use.is_definition and not use.is_imported):
                continue
            if use.qualifier in tried or (use.is_bare and user.source.is_local(use)):
                continue
            tried.add(use.qualifier)
            if not self._is_stranded(removed, user, use):
                continue
            if user.path == home:
                return orphan_doubt(home, name, user.line(use.row))
            said = f"loses {name}, which {user.path} still uses on the branch."
            return Doubt.about_file(DoubtKind.ORPHAN, home, said)
        return None

    def call(self, changed: Subject, user: User) -> Doubt | None:
        home = [changed.home] if is_telling(changed.name) else []  # a method is called without an import
        before = NameSources(self._before, user.path, home)
        calls = CallCheck(NameSources(self._after, user.path, home), before)
        for callee in (use for use in user.source.uses_on(user.rows) if use.text == changed.name):
            if (misfit := calls.misfit(callee)) and not self._may_call_a_namesake(changed, misfit, user):
                said = f"changes the parameters of {changed.name}, which {user.path} still calls in the old way."
                quote = user.line(callee.row) if user.path == changed.home else None
                return Doubt.about_file(DoubtKind.PARAMETERS, changed.home, said, quote)
        return None

    def imported(self, deleted: Subject, user: User) -> Doubt | None:
        before, after = self._sources(user)
        for each in (each for each in user.source.imports if each.row in user.rows and not each.is_guarded):
            if deleted.home in before.files_of(each) and not after.provides(each):
                said = f"is removed, and {user.path} still imports it on the branch."
                return Doubt.about_file(DoubtKind.ORPHAN, deleted.home, said)
        return None

    def _may_call_a_namesake(self, changed: Subject, misfit: Misfit, user: User) -> bool:
        """Where the object's type is not known, another class may have a method of that name which suits the call."""
        qualifier = misfit.callee.qualifier
        if qualifier is None or qualifier in OWN_OBJECT or NameSources(self._after, user.path).of_module(qualifier):
            return False
        holders = self._holders(self._after, changed)
        namesakes = (each for source in holders for each in signatures_in(source, changed.name))
        return any(suits(each, misfit.meant, misfit.call) for each in namesakes)

    def _sources(self, user: User) -> tuple[NameSources, NameSources]:
        return NameSources(self._before, user.path), NameSources(self._after, user.path)

    def _is_stranded(self, removed: Subject, user: User, use: Name) -> bool:
        name, qualifier, language = use.text, use.qualifier, user.source.language
        before, after = self._sources(user)
        is_followed = qualifier is None or qualifier in OWN_OBJECT or bool(before.of_module(qualifier))
        if is_followed and removed.home in before.of(name, qualifier):
            if any(_defines(after.source(path), name) for path in after.of(name, qualifier)):
                return False
            if language.must_import_names or language.modules_are_folders:
                return not after.source(removed.home).is_open_ended
        elif (qualifier is None and language.must_import_names) or before.is_foreign(qualifier):
            return False
        return self._has_vanished(removed)

    def _has_vanished(self, removed: Subject) -> bool:
        """Where a use cannot be followed: the trunk's code no longer has the name, and the branch defines no other."""
        if any(_has_name(source, removed.name) for source in self._holders(self._trunk, removed)):
            return False
        return not any(_defines(source, removed.name) for source in self._holders(self._after, removed))

    def _holders(self, snapshot: Snapshot, removed: Subject) -> Iterator[SourceFile]:
        paths = {*self._repository.files_holding(removed.name, snapshot.tree, ""), *snapshot.edits}
        for path in sorted(path for path in paths if path.endswith(extensions_seeing(removed.home))):
            yield source_file(path, self._repository.objects.blobs.text_or_empty(snapshot.get(path)))


def _is_shared_definition(name: Name) -> bool:
    return name.is_definition and not name.is_imported and (name.is_member or not name.scopes)


def _defines(source: SourceFile, name: str) -> bool:
    return any(map(_is_shared_definition, source.occurrences(name)))


def _has_name(source: SourceFile, name: str) -> bool:
    return any(not (each.is_bare and source.is_local(each)) for each in source.occurrences(name))
