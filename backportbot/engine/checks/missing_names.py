"""Names that would be used without being declared, once a pick is made."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import filterfalse, islice

from backportbot.engine.diff.text import names_in
from backportbot.engine.pick.apply import Step
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import mentions, source_file
from backportbot.engine.source.languages import is_prose, language_of, plain
from backportbot.git.objects import Objects
from backportbot.git.repository import Repository
from backportbot.model import Entry

# Without a parser, only words shaped like identifiers can be told from prose.
_NAME_LIKE = re.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z][A-Z]")
_ONLY_WORDS = re.sub(rb"\W", b" ", bytes(range(256)))
_FIRST_BATCH = 50  # files; common names turn up early
_FEW_NAMES = 10  # searching for each of these costs less than splitting a file into words


def missing_names(repository: Repository, step: Step, files: Sequence[PickedFile]) -> dict[str, list[str]]:
    """By path. A name that the trunk lacked too is the fix's own, or comes from outside the repository."""
    files = [file for file in files if not file.is_minified]
    files_of_code = [file for file in files if not is_prose(file.path)]
    known_names = cache(names_in)
    missing: dict[str, set[str]] = defaultdict(set)
    # For each kind of file that may declare them: the names to search for, each with its users.
    sought: dict[tuple[str, ...], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for file in files_of_code:
        language = language_of(file.path)
        extensions = language.declared_in or (posixpath.splitext(file.path)[1],)
        for name, is_bare in _undefined_names(file, known_names).items():
            if is_bare and language.builtins and name in known_names(file.base):
                missing[file.path].add(name)  # it is no builtin, so nothing outside the file can supply it
            else:
                sought[extensions][name].add(file.path)

    names = {name for users in sought.values() for name in users}
    names -= _found_in((file.ours for file in files), names, known_names)
    in_any_base = _found_in((file.base for file in files), names, known_names)
    for extensions, users in sought.items():
        for name in _only_on_trunk(repository, step, names & users.keys(), in_any_base, extensions):
            if not _is_foreign_member(repository, step, name, (f.theirs for f in files if f.path in users[name])):
                for path in users[name]:
                    missing[path].add(name)
    return {path: sorted(names) for path, names in missing.items()}


def _is_foreign_member(repository: Repository, step: Step, name: str, users: Iterable[str]) -> bool:
    """Whether the trunk, too, only ever reads it from an object, so that a library must define it."""
    read = re.compile(rf"\.(?<=[\w)\]]\.)(?<!self\.)(?<!this\.){re.escape(name)}\b(?! ?[:=][^=])")

    def may_define(text: str) -> bool:
        return not text or mentions(name, read.sub(" ", text))

    if repository.objects.fetch_missing or any(map(may_define, users)):
        return False
    trunk = repository.before(step.commit)
    paths = filterfalse(is_prose, repository.files_holding(name, trunk.tree, ""))
    return not any(may_define(repository.objects.blobs.text_or_empty(trunk.get(path))) for path in paths)


def _found_in(texts: Iterable[str], names: set[str], known_names: Callable[[str], set[str]]) -> set[str]:
    likely = (text for text in texts if len(names) > _FEW_NAMES or any(map(text.__contains__, names)))
    return {name for text in likely for name in names & known_names(text)}


def _undefined_names(file: PickedFile, known_names: Callable[[str], set[str]]) -> dict[str, bool]:
    """The names that are new to the branch's file, and that the result does not define; and whether each is bare."""
    result, added, on_branch = source_file(file.path, file.result), file.added_rows, known_names(file.ours)
    rows = {row: line for row, line in added.items() if not names_in(line) <= on_branch}
    if not rows:
        return {}
    if not result.language.names:
        code = "\n".join(line for line in rows.values() if not line.lstrip().startswith(("#", "//")))
        likely = filter(_NAME_LIKE.search, (names_in(code) & known_names(file.base)) - on_branch)
        return {name: False for name in likely if not any(plain.binds(line, name) for line in added.values())}
    # A name that is new to the file stands on these rows alone, so its definition is among them too.
    known = on_branch | result.language.builtins | {each.bound for each in result.imports}
    new = [name for name in result.names_on(rows) if name.text not in known]
    defined = {name.text for name in new if name.is_definition}
    beyond_a_function = {name.text for name in new if name.is_definition and (name.is_member or not name.scopes)}
    is_bare: dict[str, bool] = {}
    for use in (name for name in new if not name.is_definition):
        # A local `size` does not supply `box.size`.
        if use.text not in (defined if use.is_bare else beyond_a_function):
            is_bare[use.text] = is_bare.get(use.text, False) or use.is_bare
    return is_bare


def _only_on_trunk(
    repository: Repository, step: Step, names: set[str], seen_on_trunk: set[str], extensions: tuple[str, ...]
) -> set[str]:
    """Those of the names that the trunk had before the fix, and that no file of the branch has."""
    objects, branch = repository.objects, step.before
    if objects.fetch_missing:  # searching a partial clone would fetch all of it
        return names & seen_on_trunk
    trunk_files = repository.before(step.commit).files_unlike(branch)
    on_trunk = names - _unused(names - seen_on_trunk, objects, trunk_files, extensions)
    return _unused(on_trunk, objects, branch.files(), extensions)


def _unused(
    names: set[str], objects: Objects, files: Iterable[tuple[str, Entry]], extensions: tuple[str, ...]
) -> set[str]:
    """Those of the names that occur in none of the files."""
    left = {name.encode() for name in names}
    blobs = (entry.id for path, entry in files if entry.is_file and path.endswith(extensions))
    size = _FIRST_BATCH
    while left and (batch := list(islice(blobs, size))):
        size *= 4
        for _, content in objects.blobs.contents(batch):
            if len(left) > _FEW_NAMES or any(map(content.__contains__, left)):
                left.difference_update(content.translate(_ONLY_WORDS).split())
    return {name.decode() for name in left}
