"""Imports and locals that both sides have in order, and that their merge does not."""

import re
from collections import Counter
from collections.abc import Iterator

from backportbot.engine.diff.text import names_in
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import source_file
from backportbot.engine.source.languages import has_names, language_of, plain
from backportbot.engine.source.names import OWN_OBJECT, Name, name_of
from backportbot.engine.source.profile import Import

_HEIR = re.compile(r"class (\w+)\(([^)]*)")


def orphaned_uses(file: PickedFile) -> Iterator[Name]:
    """A use of each import or local that the fix removes, on a line that only the branch has."""
    if not _is_merged_code(file):
        return
    lines = file.ours.split("\n")
    removed = file._replace(ours=file.result, result=file.ours).written_rows
    own = names_in("\n".join(file._replace(ours=file.theirs).written_lines)) - plain.COMMON_WORDS
    rows = [row for row in removed if not own.isdisjoint(names_in(lines[row]))]
    if not rows:
        return
    before = source_file(file.path, file.ours)
    # What other files saw too may have moved to one of them, unless names must be imported.
    defined = (each for each in before.names_on(rows) if each.is_definition and not each.is_member)
    is_private = before.language.must_import_names
    names = [each.text for each in defined if is_private or each.scopes or lines[each.row].startswith("static ")]
    names += [each.root for each in before.imports if each.row in rows]
    yield from filter(None, (_newly_unbound(file, name) for name in sorted(own.intersection(names))))


def unimported_uses(file: PickedFile) -> Iterator[Name]:
    """A use, in the fix's new lines, of each name that the file imports only on the trunk."""
    if not _is_merged_code(file) or not language_of(file.path).imports:
        return
    likely = names_in(_lost_lines(file.theirs, file.result)) & names_in("\n".join(file.written_lines))
    bound = {each.root for each in source_file(file.path, file.result).imports} if likely else set()
    names = [name for name in sorted(likely - bound) if imports_name(file.path, name, file.theirs)]
    yield from filter(None, (_newly_unbound(file, name) for name in names))


def unset_attributes(file: PickedFile) -> Iterator[Name]:
    """A use of each `self.name` that its class defines on one side alone, and no longer does."""
    if not _is_merged_code(file) or not language_of(file.path).own_attributes:
        return
    lost = _lost_lines(file.ours, file.result) + _lost_lines(file.theirs, file.result)
    for name in sorted(set(re.findall(language_of(file.path).own_attributes, lost))):
        unset = _unset_in_classes(file.path, file.result, name)
        for side in (file.ours, file.theirs):
            # There it comes from a base class, or from outside.
            for owner in _unset_in_classes(file.path, side, name) if unset else ():
                unset.pop(owner, None)
        yield from unset.values()


def _unset_in_classes(path: str, text: str, name: str) -> dict[str, Name]:
    """By class. One also has the attributes of its ancestors in the file, and may count on those of its heirs."""
    used: dict[str, Name] = {}
    defining = set()
    for each in source_file(path, text).occurrences(name):
        if not (owner := each.class_around):
            continue
        if each.is_definition and (each.is_member or not each.scopes):
            defining.add(name_of(owner))
        elif each.qualifier in OWN_OBJECT:
            used.setdefault(name_of(owner), each)
    if used.keys() <= defining:
        return {}
    bases = {heir: names_in(listed) for heir, listed in _HEIR.findall(text)}
    served = {each for owner in defining for each in _lineage(owner, bases)}
    return {
        owner: use for owner, use in used.items() if owner not in served and defining.isdisjoint(_lineage(owner, bases))
    }


def _lineage(heir: str, bases: dict[str, set[str]]) -> list[str]:
    found = [heir]
    for each in found:  # which grows
        found += bases.get(each, set()).difference(found)
    return found


def idle_imports(file: PickedFile) -> list[Import]:
    """Imports whose uses did not come along, or have gone with the fix."""
    imports = source_file(file.path, file.result).imports
    used = _words_below_imports(file.path, file.result)
    unused = [each for each in imports if not each.is_guarded and each.root not in used]
    if not unused:
        return []
    ours, theirs = (_words_below_imports(file.path, text) for text in (file.ours, file.theirs))
    had = {each.key for each in source_file(file.path, file.ours).imports}
    return [each for each in unused if each.root in (ours if each.key in had else theirs)]


def imports_name(path: str, name: str, text: str) -> bool:
    return any(each.root == name for each in source_file(path, text).imports)


def unbound_use(path: str, text: str, name: str) -> Name | None:
    """The first one that nothing in the file declares or imports."""
    source = source_file(path, text)
    bare = (use for use in source.occurrences(name) if use.is_bare and not use.is_field and not use.is_definition)
    use = next((use for use in bare if not source.is_local(use)), None)
    if not use or source.declares(name, members=False) or imports_name(path, name, text):
        return None
    return use


def _newly_unbound(file: PickedFile, name: str) -> Name | None:
    """Where a side does without a declaration, the name comes from somewhere that the file does not show."""
    use = unbound_use(file.path, file.result, name)
    if not use or (use.function and use.function.has_error):
        return None
    result = source_file(file.path, file.result)
    has_a_fallback = name in result.language.builtins or any(each.member == "*" for each in result.imports)
    if has_a_fallback and not source_file(file.path, file.ours).locals_named(name, use.function_name):
        return None
    return None if any(unbound_use(file.path, side, name) for side in (file.ours, file.theirs)) else use


def _lost_lines(side: str, result: str) -> str:
    return "".join(f"{line}\n" for line in Counter(side.split("\n")) - Counter(result.split("\n")))


def _is_merged_code(file: PickedFile) -> bool:
    return has_names(file.path) and file.result not in (file.ours, file.theirs)


def _words_below_imports(path: str, text: str) -> set[str]:
    rows = {row for each in source_file(path, text).imports for row in each.statement}
    code = (line for row, line in enumerate(text.split("\n")) if row not in rows)
    if language_of(path).import_style == "block":  # a package is only used before a dot
        uncommented = "\n".join(line for line in code if not line.lstrip().startswith("//"))
        return set(re.findall(r"(?<!\w)(?<![\w)\]]\.)(\w+)\.[\w\r\n]", uncommented))
    return names_in("\n".join(code))
