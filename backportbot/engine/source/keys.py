"""What a file gives a value to: keys, constants, imported names and requirements."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from backportbot.engine.source import changelog
from backportbot.engine.source.file import SourceFile, source_file
from backportbot.engine.source.parsing import text_in

if TYPE_CHECKING:
    from tree_sitter import Node


class Binding(NamedTuple):
    table: Hashable  # the object, section, list or scope in which the name should stand once
    name: str
    row: int


_WHOLE_FILE = "file"
_QUOTES = "\"'`"

# For each kind of node that gives a value, the field that says to what. The grammars share most of these.
_NAME_FIELDS = {
    **dict.fromkeys(("pair", "keyed_element"), "key"),
    **dict.fromkeys(("keyword_argument", "variable_declarator", "variable_assignment", "preproc_def"), "name"),
    **dict.fromkeys(("const_spec", "var_spec", "const_item", "static_item", "public_field_definition"), "name"),
    **dict.fromkeys(("enumerator", "enum_assignment", "enum_constant", "enum_variant"), "name"),
    **dict.fromkeys(("function_definition", "function_declaration", "class_definition", "method"), "name"),
    **dict.fromkeys(("assignment", "assignment_expression"), "left"),
    "field_definition": "property",
    "field_initializer": "field",
    "init_declarator": "declarator",
    "initializer_pair": "designator",
}
_ASSIGNMENTS = ("assignment", "assignment_expression", "variable_assignment")
# Their variables may well be assigned twice.
_FUNCTIONS = (
    *("function_definition", "method", "singleton_method", "function_declaration", "function_expression"),
    *("arrow_function", "method_definition", "method_declaration", "constructor_declaration", "function_item"),
)
_WRAPPERS = (
    *("expression_statement", "export_statement", "lexical_declaration", "variable_declaration", "declaration"),
    *("field_declaration", "const_declaration", "var_declaration", "var_spec_list"),
)
_LISTS = ("list", "tuple", "array")
_GEM = re.compile(r"(?:gem|\w+\.add_\w*dependency)[ (]+[\"']([\w.-]+)")
_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*) *(?:\[[^\]]*\] *)?([<>=@]|[~!]=|;|$)")
_SECTION = re.compile(r"\[(.+)\]\s*(?:[#;].*)?$")
_SETTING = re.compile(r"(?:export +)?(\"[^\"]*\"|'[^']*'|[\w./@-][^=:]*?) *[=:]")
_ASSIGNED = re.compile(r"((?:\w+ +){0,2}[\w.-]+) *=(?!=)")
_TOML_KEY = re.compile(r"([\w.\"' /@-]+?) *=(?!=)")


def bindings(path: str, text: str, rows: Sequence[int]) -> list[Binding]:
    """At least those of each table that reaches into the rows, which are in order."""
    if reader := _reader_for(path):
        return list(reader(text))
    source = source_file(path, text)
    return [*_imported(source), *_in_tree(source.tree.root, rows)] if source.language.grammar else []


def has_bindings(path: str) -> bool:
    return bool(_reader_for(path) or source_file(path, "").language.grammar)


def _reader_for(path: str) -> Callable[[str], Iterator[Binding]] | None:
    folder, name = posixpath.split(path)
    if name.endswith((".txt", ".in", ".pip")):
        is_named_so = re.search("requirements|constraints", f"{posixpath.basename(folder)}/{name}")
        return _in_requirements if is_named_so else None
    if name.endswith((".ini", ".cfg", ".properties", ".env", ".editorconfig", ".npmrc")) or name.startswith(".env."):
        return _in_settings
    if name == "go.mod":
        return _in_go_mod
    language = source_file(path, "").language
    is_unknown = not language.grammar and not (posixpath.splitext(name)[1] and changelog.is_prose_name(name.casefold()))
    return {"YAML": _in_yaml, "TOML": _in_toml}.get(language.name, _in_any_text if is_unknown else None)


def _in_any_text(text: str) -> Iterator[Binding]:
    """In a file of no known language, lines that agree up to `=`, within one run of lines that is not indented."""
    table = 0
    for row, line in enumerate(text.split("\n")):
        if setting := _ASSIGNED.match(line):
            yield Binding(table, setting[1], row)
        elif line.startswith(("[", "FROM ")):  # a section, or a stage of a container's build
            table = row


def _required(text: str, *, must_be_pinned: bool = True) -> str | None:
    """The package of a requirement, with the condition under which it holds."""
    found = _REQUIREMENT.match(text)
    if not found or (must_be_pinned and not found[2]):
        return None
    package = re.sub(r"[-_.]+", "-", found[1]).lower()
    condition = re.sub(r"[\s\"'\\]", "", text.partition(";")[2])
    return f"{package}; {condition}" if condition else package


def _stripped_lines(text: str, *comments: str) -> Iterator[tuple[int, str]]:
    stripped = enumerate(map(str.strip, text.split("\n")))
    return ((row, line) for row, line in stripped if line and not line.startswith(comments))


def _in_requirements(text: str) -> Iterator[Binding]:
    for row, line in _stripped_lines(text, "#"):
        if package := _required(line.partition(" #")[0].strip(), must_be_pinned=False):
            yield Binding(_WHOLE_FILE, package, row)


def _in_go_mod(text: str) -> Iterator[Binding]:
    block = None
    for row, line in _stripped_lines(text, "//"):
        fields = line.partition("//")[0].split()
        if fields[-1] in ("(", ")"):
            block = fields[0] if fields[1:] else None
            continue
        verb, *rest = [block, *fields] if block else fields
        if verb in ("go", "toolchain"):
            yield Binding(_WHOLE_FILE, verb, row)
        elif verb == "require" and rest:
            yield Binding(verb, rest[0], row)
        elif verb == "replace" and "=>" in rest:
            yield Binding(verb, " ".join(rest[: rest.index("=>")]), row)


def _in_settings(text: str) -> Iterator[Binding]:
    """INI and properties files. `configparser` stops at the first double, and wants a section."""
    lines = text.split("\n")
    section, key, key_depth = "", None, 0
    for row, line in _stripped_lines(text, "#", ";", "!"):
        depth = len(lines[row]) - len(lines[row].lstrip())
        if key and depth > key_depth:  # it continues a value
            if package := _required(line):
                yield Binding((section, key), package, row)
        elif heading := _SECTION.match(line):
            section, key = heading[1], None
            yield Binding(_WHOLE_FILE, f"[{section}]", row)
        elif setting := _SETTING.match(line):
            key, key_depth = setting[1], depth
            yield Binding((section,), key, row)


def _in_toml(text: str) -> Iterator[Binding]:
    """By lines, since `tomllib` refuses a double without saying of which key."""
    table, key = -1, ""
    for row, line in _stripped_lines(text, "#"):
        if (heading := _SECTION.match(line)) and "," not in line:
            table = row
            if not line.startswith("[["):
                yield Binding(_WHOLE_FILE, f"[{heading[1]}]", row)
            continue
        setting = _TOML_KEY.match(line)
        if setting and not any(setting[1].count(quote) % 2 for quote in _QUOTES):  # or the sign is inside a string
            key = re.sub(r"[\"' ]", "", setting[1])
            yield Binding(table, key, row)
        for _, quoted in re.findall(r"([\"'])(.*?)\1", line):
            if package := _required(quoted):
                yield Binding((table, key), package, row)


def _in_yaml(text: str) -> Iterator[Binding]:
    import yaml

    try:
        pending = list(yaml.compose_all(text, yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError):
        return  # the guard on syntax speaks of it
    seen = set()  # an alias leads to a node again
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                pending.append(value)
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    yield Binding(node, key.value, key.start_mark.line)
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                pending.append(item)
                if isinstance(item, yaml.ScalarNode) and (package := _required(item.value)):
                    yield Binding(node, package, item.start_mark.line)


def _imported(source: SourceFile) -> Iterator[Binding]:
    for each in source.imports:
        if each.bound and each.bound not in ("*", "_", ".") and not each.is_guarded:
            yield Binding(_WHOLE_FILE, each.bound, each.row)


def _in_tree(root: "Node", rows: Sequence[int]) -> Iterator[Binding]:
    def is_wanted(node: "Node") -> bool:
        nearest = bisect_left(rows, node.start_point.row)
        return nearest < len(rows) and rows[nearest] <= node.end_point.row

    pending: list[tuple[Node, Hashable, bool]] = [(root, _WHOLE_FILE, False)]
    while pending:
        parent, table, is_in_function = pending.pop()
        for node in parent.named_children:
            if node.type in _WRAPPERS:
                pending.append((node, table, is_in_function))
                continue
            if node.type == "call" and (gem := _GEM.match(text_in(node))):
                yield Binding("gems", gem[1], node.start_point.row)
            elif not (is_in_function and node.type in _ASSIGNMENTS):
                yield from (Binding(table, name, node.start_point.row) for name in _names_of(node, parent))
            holds_gems = node.type in ("call", "do_block", "body_statement")
            if is_wanted(node) or (holds_gems and b"gem " in (node.text or b"")):
                pending.append((node, node.id, is_in_function or node.type in _FUNCTIONS))


def _names_of(node: "Node", parent: "Node") -> list[str]:
    if node.type == "shorthand_property_identifier":
        return [text_in(node)]
    if node.type == "string" and parent.type in _LISTS:
        package = _required(text_in(node).strip(_QUOTES))
        return [package] if package else []
    named = node.child_by_field_name(_NAME_FIELDS[node.type]) if node.type in _NAME_FIELDS else None
    if not named or any(child.type == "+=" for child in node.children):
        return []
    parts = named.named_children if named.type == "object_pattern" else [named]
    names = (text_in(part).strip(f"{_QUOTES}:*") for part in parts)
    is_go_initialiser = node.type == "function_declaration" and text_in(named) == "init"
    return [] if is_go_initialiser else [name for name in names if name != "_"]
