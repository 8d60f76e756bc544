"""Java."""

import posixpath
from collections.abc import Iterator

from backportbot.engine.source.profile import Language, ModuleSearch

_NAMES = """
[(identifier) (type_identifier)] @name
(variable_declarator name: (_) @definition)
(formal_parameter name: (_) @definition)
(catch_formal_parameter name: (_) @definition)
(enhanced_for_statement name: (_) @definition)
(resource name: (_) @definition)
(enum_constant name: (_) @definition)
(inferred_parameters (_) @definition)
(lambda_expression parameters: (identifier) @definition)
(method_declaration name: (_) @definition)
(annotation_type_element_declaration name: (_) @definition)
(_ name: (identifier) @definition body: (_))
(import_declaration) @import
[(method_declaration) (constructor_declaration) (lambda_expression)] @function
[(block) (for_statement) (enhanced_for_statement) (if_statement) (while_statement) (catch_clause)
 (try_with_resources_statement)] @block
"""
_IMPORTS = """
(import_declaration (scoped_identifier scope: (_) @module name: (_) @member) .) @import
(import_declaration (_) @module (asterisk) @member) @import
"""


def _places(search: ModuleSearch) -> Iterator[str]:
    """In the user's own source tree, or the main one beside a tree of tests."""
    parts = [*search.imported.module.split("."), *filter(None, [search.imported.member])]
    root = next((folder for folder in search.folders_above if posixpath.basename(folder) in ("java", "src")), "")
    for folder in dict.fromkeys([root, root.replace("src/test/", "src/main/")]):
        yield f"{posixpath.join(folder, *parts)}.java"


JAVA = Language(
    name="Java",
    extensions=(".java",),
    grammar="tree_sitter_java.language",
    stock_words="Override super",
    names=_NAMES,
    declared_in=(".java",),
    parameters="positional",
    imports=_IMPORTS,
    module_places=_places,
    files_are_classes=True,
)
