"""What a file gives a value to: keys, constants, imported names and requirements."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from backportbot.engine.source.file import SourceFile, source_file
from backportbot.engine.source.languages import language_of
from backportbot.engine.source.parsing import text_in
from backportbot.engine.source.setting_files import QUOTES, WHOLE_FILE, Binding, reader_for, required_package

if TYPE_CHECKING:
    from tree_sitter import Node


# For each kind of node that gives a value, the field that says to what. The grammars share most of these.
_NAME_FIELDS = {
    **dict.fromkeys(("pair", "keyed_element"), "key"),
    **dict.fromkeys(("keyword_argument", "variable_declarator", "variable_assignment", "preproc_def"), "name"),
    **dict.fromkeys(("const_spec", "var_spec", "const_item", "static_item", "public_field_definition"), "name"),
    **dict.fromkeys(("enumerator", "enum_assignment", "enum_constant", "enum_variant"), "name"),
    **dict.fromkeys(("function_definition", "function_declaration", "class_definition", "method"), "name"),
    **dict.fromkeys(("method_declaration", "method_definition", "function_item", "preproc_function_def"), "name"),
    **dict.fromkeys(("class_declaration", "type_spec", "struct_item", "enum_item", "mod_item"), "name"),
    **dict.fromkeys(("field_declaration", "property_signature"), "name"),
    **dict.fromkeys(("case_statement", "switch_case", "expression_case"), "value"),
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
    *("const_declaration", "var_declaration", "var_spec_list", "type_declaration", "decorated_definition"),
)
_ENUMERATORS = ("enumerator", "enum_assignment", "enum_variant")
_COUNTED = ("enumerator", "enum_assignment", "const_spec")  # of C, C++, TypeScript and Go
_METHOD_KINDS = ("static", "get", "set")
_QUALIFIERS = ("type_qualifier", "ref_qualifier")
_LISTS = ("list", "tuple", "array")
_GEM = re.compile(r"(?:gem|\w+\.add_\w*dependency)[ (]+[\"']([\w.-]+)")


def bindings(path: str, text: str, rows: Sequence[int]) -> list[Binding]:
    """At least those of each table that reaches into the rows, which are in order."""
    if reader := reader_for(path):
        return list(reader(text))
    source = source_file(path, text)
    return [*_imported(source), *_in_tree(source.tree.root, rows)] if source.language.grammar else []


def has_bindings(path: str) -> bool:
    return bool(reader_for(path) or language_of(path).grammar)


def enum_around(name: "Node") -> "Node | None":
    """The list of constants in which a name is declared."""
    item = name.parent
    if item and item.type in _COUNTED and item.child_by_field_name("name") == name:
        return item.parent
    return item if item and item.type == "enum_body" else None


def implicit_values(listed: "Node") -> dict[str, str]:
    """Of the constants that only their place gives one: the last value that is written, and how far below it."""
    found, written, distance = {}, "0", -1
    for item in (item for item in listed.named_children if item.type in (*_COUNTED, "property_identifier")):
        distance += 1
        if value := item.child_by_field_name("value"):
            written, distance = text_in(value), 0
        else:
            found[text_in(item.child_by_field_name("name") or item)] = f"{written} + {distance}"
    return found


def _imported(source: SourceFile) -> Iterator[Binding]:
    for each in source.imports:
        if each.bound and each.bound not in ("*", "_", ".") and not each.is_guarded:
            yield Binding(WHOLE_FILE, each.bound, each.row)


def _in_tree(root: "Node", rows: Sequence[int]) -> Iterator[Binding]:
    def is_wanted(node: "Node") -> bool:
        nearest = bisect_left(rows, node.start_point.row)
        return nearest < len(rows) and rows[nearest] <= node.end_point.row

    pending: list[tuple[Node, Hashable, bool]] = [(root, WHOLE_FILE, False)]
    while pending:
        parent, table, is_in_function = pending.pop()
        for node in parent.named_children:
            is_java_field = node.type == "field_declaration" and node.named_children[-1].type == "variable_declarator"
            if node.type in _WRAPPERS or is_java_field:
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
    is_bare_declarator = node.type == "identifier" and parent.type == "declaration"
    if node.type == "shorthand_property_identifier" or is_bare_declarator:
        return [text_in(node)]
    if node.type == "short_var_declaration":  # of several names, only one need be new
        return [text_in(node.children[0])]
    if node.type == "singleton_method":
        return ["".join(map(text_in, node.children[1:4]))]
    if node.type == "string" and parent.type in _LISTS:
        package = required_package(text_in(node).strip(QUOTES))
        return [package] if package else []
    named = node.child_by_field_name(_NAME_FIELDS[node.type]) if node.type in _NAME_FIELDS else None
    if not named and node.type in ("function_definition", "field_declaration"):  # of C and C++
        named = node.child_by_field_name("declarator")
    if not named or any(child.type == "+=" for child in node.children):
        return []
    if node.type in ("method_declaration", "method_definition") or named.type.endswith("_declarator"):
        return [_overload(node, named)]
    parts = named.named_children if named.type == "object_pattern" else [named]
    names = [text_in(part).strip(f"{QUOTES}:*") for part in parts]
    value = node.child_by_field_name("value")
    if node.type in _ENUMERATORS and value and text_in(value).isdigit():
        names.append(f"{text_in(value)} as a value")
    is_go_initialiser = node.type == "function_declaration" and text_in(named) == "init"
    return [] if is_go_initialiser else [name for name in names if name != "_"]


def _overload(definition: "Node", named: "Node") -> str:
    """A name, with what sets it apart from others that may share it: a receiver, `get` or `set`, or types."""
    listed = definition.child_by_field_name("parameters")
    while named.type.endswith("_declarator") and named.named_children:
        listed = named.child_by_field_name("parameters") or listed
        named = named.child_by_field_name("declarator") or named.named_children[-1]
    name = text_in(named)
    if receiver := definition.child_by_field_name("receiver"):
        owner = re.findall(r"\w+", text_in(receiver).partition("[")[0])[-1:]
        return ".".join([*owner, name])
    if definition.type == "method_definition":
        return " ".join([*(child.type for child in definition.children if child.type in _METHOD_KINDS), name])
    if not listed:
        return name
    after = listed.parent.named_children if listed.parent else []
    qualifiers = [text_in(each) for each in after if each.type in _QUALIFIERS and each.start_byte > listed.start_byte]
    return " ".join([f"{name}({', '.join(map(_type_of, listed.named_children))})", *qualifiers])


def _type_of(parameter: "Node") -> str:
    declarator = parameter.child_by_field_name("declarator")
    marks = re.findall(r"[*&]|\[\]", text_in(declarator)) if declarator else []
    qualifiers = [f"{text_in(each)} " for each in parameter.named_children if marks and each.type in _QUALIFIERS]
    return "".join([*qualifiers, text_in(parameter.child_by_field_name("type") or parameter), *marks])
