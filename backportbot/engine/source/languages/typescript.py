"""TypeScript, with and without JSX."""

from dataclasses import replace

from backportbot.engine.source.languages.javascript import JAVASCRIPT, SHARED_NAMES
from backportbot.engine.source.profile import Language

_NAMES = """
(type_identifier) @name
(_ pattern: (identifier) @definition)
[(interface_declaration name: (_) @definition) (type_alias_declaration name: (_) @definition)
 (abstract_class_declaration name: (_) @definition) (enum_declaration name: (_) @definition)
 (internal_module name: (_) @definition) (function_signature name: (_) @definition)
 (type_parameter name: (_) @definition)]
(_ name: (property_identifier) @definition @member)
(pair key: (property_identifier) @label)
(formal_parameters) @prototype
"""


TYPESCRIPT = Language(
    name="TypeScript",
    extensions=(".ts", ".mts", ".cts"),
    grammar="tree_sitter_typescript.language_typescript",
    stock_words="require super undefined",
    names=SHARED_NAMES + _NAMES,
    declared_in=(".ts", ".mts", ".cts", ".tsx", *JAVASCRIPT.extensions),
    has_block_scope=False,
    must_import_names=True,
    has_untyped_objects=True,
    imports=JAVASCRIPT.imports,
    module_places=JAVASCRIPT.module_places,
    open_ended=JAVASCRIPT.open_ended,
)
TSX = replace(TYPESCRIPT, name="TSX", extensions=(".tsx",), grammar="tree_sitter_typescript.language_tsx")
