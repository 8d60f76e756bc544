"""Go."""

import posixpath
import re
from collections.abc import Iterator

from backportbot.engine.source.profile import Language, ModuleSearch

_NAMES = """
[(identifier) (field_identifier) (type_identifier) (package_identifier) (label_name)] @name
(field_identifier) @member
(_ name: (identifier) @definition)
(_ name: (field_identifier) @definition)
(type_spec name: (_) @definition)
(type_alias name: (_) @definition)
(labeled_statement label: (_) @definition)
(const_spec (identifier) @definition)
(short_var_declaration left: (expression_list (identifier) @definition))
(range_clause left: (expression_list (identifier) @definition))
(receive_statement left: (expression_list (identifier) @definition))
(type_switch_statement alias: (expression_list (identifier) @definition))
(keyed_element key: (literal_element (identifier) @label))
(import_declaration) @import
[(function_declaration) (method_declaration) (func_literal)] @function
(parameter_list) @prototype
[(block) (for_statement) (if_statement) (expression_switch_statement) (type_switch_statement)
 (communication_case)] @block
"""
_IMPORTS = """
(import_declaration (import_spec name: (_)? @alias path: (_) @module) @item @statement) @import
(import_declaration (import_spec_list (import_spec name: (_)? @alias path: (_) @module) @item @statement)) @import
"""


def _package_name(module: str) -> str:
    unversioned = re.sub(r"[/.]v\d+$", "", module)
    return posixpath.basename(unversioned).removeprefix("go-")


def _places(search: ModuleSearch) -> Iterator[str]:
    package = search.imported.module
    for folder in search.folders_above:
        yield posixpath.join(folder, "vendor", package)
        own = re.search(r"^module\s+\"?([^\s\"]+)", search.read(posixpath.join(folder, "go.mod")), re.MULTILINE)
        if own and f"{package}/".startswith(f"{own[1]}/"):
            yield posixpath.join(folder, package[len(own[1]) + 1 :]).rstrip("/")


GO = Language(
    name="Go",
    extensions=(".go",),
    grammar="tree_sitter_go.language",
    stock_words="any append byte cap error float64 int32 int64 iota len make rune uint uint32 uint64",
    names=_NAMES,
    declared_in=(".go",),
    labels_are_members=True,
    parameters="positional",
    imports=_IMPORTS,
    name_of_module=_package_name,
    module_places=_places,
    modules_are_folders=True,
    refuses_idle_imports=True,
    built_for_some=r"(?m)^//(?:go:| \+)build |_(?:linux|windows|darwin|\w+bsd|amd64|arm64)(?:_test)?\.go$",
    test_suffix="_test.go",
    import_style="block",
)
