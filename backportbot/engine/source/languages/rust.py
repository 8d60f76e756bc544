"""Rust."""

import posixpath
from collections.abc import Iterator

from backportbot.engine.source.profile import Language, ModuleSearch

_NAMES = """
[(identifier) (field_identifier) (type_identifier) (shorthand_field_identifier)] @name
(field_identifier) @member
(_ pattern: (identifier) @definition)
(_ alias: (identifier) @definition)
(closure_parameters (identifier) @definition)
(tuple_struct_pattern type: (_) (identifier) @definition)
[(match_pattern (identifier) @definition) (tuple_pattern (identifier) @definition)
 (slice_pattern (identifier) @definition) (or_pattern (identifier) @definition)
 (ref_pattern (identifier) @definition) (mut_pattern (identifier) @definition)
 (reference_pattern (identifier) @definition) (captured_pattern (identifier) @definition)
 (field_pattern name: (shorthand_field_identifier) @definition)]
[(function_item name: (_) @definition) (function_signature_item name: (_) @definition)
 (struct_item name: (_) @definition) (enum_item name: (_) @definition) (union_item name: (_) @definition)
 (trait_item name: (_) @definition) (type_item name: (_) @definition) (mod_item name: (_) @definition)
 (const_item name: (_) @definition) (static_item name: (_) @definition) (macro_definition name: (_) @definition)
 (field_declaration name: (_) @definition) (extern_crate_declaration name: (_) @definition)
 (enum_variant name: (_) @definition) (type_parameter name: (_) @definition) (const_parameter name: (_) @definition)]
(use_declaration) @import
[(function_item) (closure_expression)] @function
[(block) (for_expression) (if_expression) (while_expression) (match_arm)] @block
"""
_IMPORTS = """
(use_declaration (scoped_identifier path: (_) @module name: (_) @member)) @import
(use_declaration (use_as_clause path: (_) @module alias: (_) @alias)) @import
(use_declaration (scoped_use_list path: (_) @module list: (use_list (identifier) @member @item))) @import
"""


def _places(search: ModuleSearch) -> Iterator[str]:
    """Only a path from the crate's root is followed."""
    first, *parts = [*search.imported.module.split("::"), *filter(None, [search.imported.member])]
    root = next((folder for folder in search.folders_above if posixpath.basename(folder) == "src"), None)
    if first == "crate" and root and parts:
        stem = posixpath.join(root, *parts)
        yield from (f"{stem}.rs", f"{stem}/mod.rs")


RUST = Language(
    name="Rust",
    extensions=(".rs",),
    grammar="tree_sitter_rust.language",
    stock_words="Err Ok Option Result Self Some crate i32 i64 mut str super u8 u32 u64 usize",
    names=_NAMES,
    declared_in=(".rs",),
    parameters="positional",
    imports=_IMPORTS,
    import_keyword="use ",
    module_places=_places,
    open_ended=r"(?m)^pub.* use .*\*|^\w+! ?[({]",
)
