"""Brings the imports that a resolved file needs, and drops those that it does not, in the branch's own style."""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby

from backportbot.engine.checks.name_sources import NameSources
from backportbot.engine.checks.unbound_names import idle_imports, unbound_use
from backportbot.engine.diff.indentation import margin
from backportbot.engine.diff.text import Lines, names_in, split_lines
from backportbot.engine.pick.picked_file import PickedFile
from backportbot.engine.source.file import source_file
from backportbot.engine.source.languages import language_of
from backportbot.engine.source.profile import Import


def tidy(file: PickedFile, here: NameSources, there: NameSources) -> tuple[str, list[str]]:
    """The result, and what was done to it."""
    if language_of(file.path).import_style == "includes":
        wanted, idle = _includes(file, here, there)
    else:
        wanted, idle = _needed(file), idle_imports(file)
    text, done = file.result, []
    for each in idle:
        text = _without(file.path, text, each)
        done.append(f"{each.bound or each.module} is dropped")
    for each, source in wanted:
        if (extended := _with(file.path, text, each, source)) != text:
            text = extended
            done.append(f"{each.bound or each.module} is added")
    return text, done


def restyled(file: PickedFile) -> str:
    """The result, with its new imports joined, spelled and ordered as the branch's are."""
    return _in_order(file, _as_exports(file, _joined(file)))


def _joined(file: PickedFile) -> str:
    """Both sides take names from a module in one statement, and so does the result."""

    def statements(text: str, module: str) -> list[range]:
        items = (each for each in _imports(file.path, text) if each.module == module and not each.is_guarded)
        return list(dict.fromkeys(each.statement for each in items if each.member not in (None, "*")))

    text = file.result
    for module in dict.fromkeys(each.module for each in _imports(file.path, text) if each.member):
        if [len(statements(side, module)) for side in (file.ours, file.theirs, text)] != [1, 1, 2]:
            continue
        first, second = statements(text, module)
        lines, present = split_lines(text), _imports(file.path, text)
        if "#" in "".join(lines[first.start : first.stop] + lines[second.start : second.stop]):
            continue
        kept = {each.key for each in present if each.statement == first}
        text = "".join(lines[: second.start] + lines[second.stop :])
        for each in (each for each in present if each.statement == second and each.key not in kept):
            text = _with(file.path, text, each, file.theirs)
    return text


def _as_exports(file: PickedFile, text: str) -> str:
    """`name as name` tells type checkers that a name is public. Where the branch's all say so, new ones do too."""
    had = {each.key for each in _imports(file.path, file.ours)}
    lines = split_lines(text)
    for _, statement in groupby(_imports(file.path, text), key=lambda each: each.statement):
        listed = list(statement)
        old = [each for each in listed if each.key in had]
        is_one_a_line = len({each.row for each in listed}) == len(listed)
        if old and is_one_a_line and all(each.written == f"{each.member} as {each.member}" for each in old):
            for each in (each for each in listed if each.written == each.member):
                lines[each.row] = lines[each.row].replace(each.written, f"{each.member} as {each.member}", 1)
    return "".join(lines)


def _needed(file: PickedFile) -> list[tuple[Import, str]]:
    """Imports of the fix's file or the branch's, each with that text, whose name the result uses and lacks."""
    bound = {each.root for each in _imports(file.path, file.result)}
    if "*" in bound:
        return []  # that may give any name
    found: dict[str, tuple[Import, str]] = {}
    for source in (file.ours, file.theirs):
        for each in _imports(file.path, source):
            is_lacking = each.root not in bound and not each.is_guarded and each.root.isidentifier()
            if is_lacking and unbound_use(file.path, file.result, each.root):
                found.setdefault(each.root, (each, source))
    return list(found.values())


def _includes(file: PickedFile, here: NameSources, there: NameSources) -> tuple[list[tuple[Import, str]], list[Import]]:
    """The repository's own headers: those that alone declare a name that is used, and absent ones that declare none."""
    included, had = ({each.module for each in _imports(file.path, text)} for text in (file.result, file.ours))
    written = source_file(file.path, file.result).names_on(file.written_rows)
    used = {name.text for name in written} - names_in(file.ours)

    def provided(side: NameSources, each: Import) -> Iterator[str]:
        for header in map(side.source, side.files_of(each)):
            yield from (name for name in sorted(used & names_in(header.text)) if header.declares(name))

    def is_seen(name: str) -> bool:
        return any(name in here.text(path) for path in here.of(name, None) if path != file.path)

    lacking = (each for each in _imports(file.path, file.theirs) if each.module not in included)
    wanted = [(each, file.theirs) for each in lacking if not all(map(is_seen, provided(here, each)))]
    new = (each for each in _imports(file.path, file.result) if each.module not in had)
    absent = (each for each in new if there.files_of(each) and not here.files_of(each))
    return wanted, [each for each in absent if not any(provided(there, each))]


def _without(path: str, text: str, gone: Import) -> str:
    lines, present = split_lines(text), _imports(path, text)
    gone = next(each for each in present if each.key == gone.key)
    listed = [each for each in present if each.statement == gone.statement]
    others = [each.written for each in listed if each != gone]
    rows = slice(gone.statement.start, gone.statement.stop)
    lines[rows] = _relisted(lines[rows], listed, others) if others else []
    return "".join(lines)


def _with(path: str, text: str, new: Import, source: str) -> str:
    lines = split_lines(text)
    present = [each for each in _imports(path, text) if not each.is_guarded]
    is_block = language_of(path).import_style == "block"
    newline = "\r\n" if "\r\n" in text else "\n"
    same_module = [each for each in present if each.module == new.module and each.member not in (None, "*")]
    if new.member and same_module:
        statement = same_module[0].statement
        listed = [each for each in present if each.statement == statement]
        rows = slice(statement.start, statement.stop)
        lines[rows] = _relisted(lines[rows], listed, _inserted([each.written for each in listed], new.written))
    elif present and is_block and lines[present[0].row].startswith("import"):
        specs = [f"\t{each.written}" for each in sorted([present[0], new], key=_order)]
        lines[present[0].row] = newline.join(["import (", *specs, ")", ""])
    elif present:
        group = _home_group(present, new, _imports(path, source))
        indent = margin(lines[group[0].statement.start])
        lines.insert(_row_in(group, new), indent + _statement(path, new) + newline)
    elif not is_block and (row := _row_like(new, source, lines)) is not None:
        lines.insert(row, _statement(path, new) + newline)
    return "".join(lines)


def _statement(path: str, item: Import) -> str:
    if item.member:
        return f"from {item.module} import {item.written}"
    return f"import {item.written}" if language_of(path).import_style == "statements" else item.written


def _row_in(group: list[Import], new: Import) -> int:
    later = [each for each in group if _order(each) > _order(new)]
    return later[0].statement.start if later and _is_sorted(group) else group[-1].statement.stop


def _row_like(new: Import, source: str, lines: Lines) -> int | None:
    """In a file with no imports: below whatever stands above the import where it comes from."""
    above = [line for line in split_lines(source)[: new.statement.start] if line.strip() and line in lines]
    if not above:
        return 0
    return lines.index(above[-1]) + 1 if lines.count(above[-1]) == 1 else None


def _relisted(statement: Lines, listed: list[Import], items: list[str]) -> Lines:
    """A statement with other items, separated as its own are."""
    text = "".join(statement)
    start = text.index(listed[0].written, text.index("import") + len("import"))
    end = text.rindex(listed[-1].written) + len(listed[-1].written)
    if "#" in text[start:end]:
        return statement
    own_line = re.search(r"\r?\n[ \t]*$", text[:start])
    is_one_a_line = own_line and len({each.row for each in listed}) == len(listed)
    separator = f",{own_line[0]}" if own_line and is_one_a_line else ", "
    return split_lines(text[:start] + separator.join(items) + text[end:])


def _inserted(items: list[str], new: str) -> list[str]:
    """In the order that the items keep, if they keep one."""
    orders = (lambda name: (not name.isupper(), not name[0].isupper(), name.casefold()), str.casefold, str)
    return next(
        (sorted([*items, new], key=order) for order in orders if items == sorted(items, key=order)), [*items, new]
    )


def _home_group(present: list[Import], new: Import, source: list[Import]) -> list[Import]:
    """The run of imports that has most of the new one's neighbours, or else the modules most like its own."""
    neighbours = {each.module for group in _groups(source) if new in group for each in group}

    def kinship(group: list[Import]) -> tuple[int, int]:
        shared = max(len(posixpath.commonprefix([each.module, new.module])) for each in group)
        return len(neighbours & {each.module for each in group}), shared

    return max(_groups(present), key=kinship)


def _in_order(file: PickedFile, text: str) -> str:
    """Moves new imports to their places in a run that the branch keeps sorted."""
    lines, had = split_lines(text), {each.key for each in _imports(file.path, file.ours)}
    sorted_on_trunk = {
        each.key for group in _groups(_imports(file.path, file.theirs)) if _is_sorted(group) for each in group
    }
    for group in _groups(_imports(file.path, text)):
        old = [each for each in group if each.key in had]
        is_plain = all(len(each.statement) == 1 and each.bound and not each.is_guarded for each in group)
        if is_plain and len(old) > 1 and _is_sorted(old) and all(each.key in had | sorted_on_trunk for each in group):
            rows = dict.fromkeys(each.row for each in sorted(group, key=_order))
            lines[group[0].row : group[-1].row + 1] = [lines[row] for row in rows]
    return "".join(lines)


def _groups(listed: list[Import]) -> list[list[Import]]:
    """Imports on consecutive lines."""
    groups: list[list[Import]] = []
    for _, statement in groupby(listed, key=lambda each: each.statement):
        items = list(statement)
        if not groups or groups[-1][-1].statement.stop != items[0].statement.start:
            groups.append([])
        groups[-1] += items
    return groups


def _imports(path: str, text: str) -> list[Import]:
    return source_file(path, text).imports


def _order(each: Import) -> tuple[bool, str]:
    return each.member is not None, each.module.casefold()


def _is_sorted(group: list[Import]) -> bool:
    return group == sorted(group, key=_order)
