"""JavaScript, in which any call suits any function."""

import posixpath
from collections.abc import Iterator

from backportbot.engine.source.profile import Language, ModuleSearch

# What TypeScript's grammar has too.
SHARED_NAMES = """
[(identifier) (property_identifier) (shorthand_property_identifier) (shorthand_property_identifier_pattern)] @name
(variable_declarator name: (identifier) @definition)
(function_declaration name: (_) @definition)
(generator_function_declaration name: (_) @definition)
(class_declaration name: (_) @definition)
(method_definition name: (_) @definition)
(_ parameter: (identifier) @definition)
(for_in_statement left: (identifier) @definition)
(shorthand_property_identifier_pattern) @definition
[(array_pattern (identifier) @definition) (rest_pattern (identifier) @definition)
 (pair_pattern value: (identifier) @definition) (assignment_pattern left: (identifier) @definition)]
(export_specifier alias: (_) @definition)
(assignment_expression left: (member_expression object: (_) @owner property: (_) @definition @member)
  (#match? @owner "^(module[.])?exports$|[.]prototype$"))
(import_statement) @import
[(function_declaration) (generator_function_declaration) (function_expression) (arrow_function)
 (method_definition)] @function
"""
_IMPORTS = """
(import_statement (import_clause (identifier) @alias @item) source: (_) @module) @import
(import_statement (import_clause (namespace_import (identifier) @alias) @item) source: (_) @module) @import
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @member alias: (_)? @alias) @item))
  source: (_) @module) @import
(import_statement . source: (_) @module) @import
"""


def _places(search: ModuleSearch) -> Iterator[str]:
    """Only a relative import surely names a file of the repository. It may name the `.js` that is built from it."""
    module = search.imported.module
    if module.startswith("."):
        stem = posixpath.join(posixpath.dirname(search.user), module.removesuffix(".js"))
        for extension in (".ts", ".tsx", ".d.ts", ".js", ".jsx"):
            yield stem + extension
            yield f"{stem}/index{extension}"
        if stem.endswith((".mjs", ".cjs", ".jsx")):
            yield stem


JAVASCRIPT = Language(
    name="JavaScript",
    extensions=(".js", ".mjs", ".cjs", ".jsx"),
    grammar="tree_sitter_javascript.language",
    stock_words="require super undefined",
    names=SHARED_NAMES + "(formal_parameters (identifier) @definition)",
    declared_in=(".js", ".mjs", ".cjs", ".jsx"),
    has_block_scope=False,
    imports=_IMPORTS,
    module_places=_places,
    open_ended=r"export \*|export =|module\.exports",
)
