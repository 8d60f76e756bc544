"""C, C++ and CUDA. Headers are read as C++, unless a C file includes them."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from backportbot.engine.source.profile import Language, ModuleSearch

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc")
_INCLUDE_ROOTS = ("", "include", "src")

_NAMES = """
[(identifier) (field_identifier) (type_identifier) (statement_identifier)] @name
(field_identifier) @member
[(declaration declarator: (_) @definition) (field_declaration declarator: (_) @definition)
 (parameter_declaration declarator: (_) @definition) (type_definition declarator: (_) @definition)
 (init_declarator declarator: (_) @definition) (function_declarator declarator: (_) @definition)
 (pointer_declarator declarator: (_) @definition) (array_declarator declarator: (_) @definition)
 (function_definition declarator: (_) @definition) (attributed_declarator . (_) @definition)]
(parenthesized_declarator (_) @definition)
(preproc_def name: (_) @definition)
(preproc_function_def name: (_) @definition)
(enumerator name: (_) @definition)
(labeled_statement label: (_) @definition)
[(struct_specifier name: (_) @definition body: _) (union_specifier name: (_) @definition body: _)
 (enum_specifier name: (_) @definition body: _)]
(function_definition) @function
(parameter_list) @prototype
[(compound_statement) (for_statement) (if_statement) (while_statement) (switch_statement)] @block
"""
_CPP_NAMES = """
(namespace_identifier) @name
(class_specifier name: (_) @definition body: _)
(optional_parameter_declaration declarator: (_) @definition)
(for_range_loop declarator: (_) @definition)
(reference_declarator (_) @definition)
(structured_binding_declarator (_) @definition)
(variadic_declarator (_) @definition)
(namespace_definition name: (_) @definition)
(namespace_alias_definition name: (_) @definition)
(concept_definition name: (_) @definition)
(alias_declaration name: (_) @definition)
(optional_type_parameter_declaration name: (_) @definition)
(lambda_expression) @function
[(for_range_loop) (catch_clause)] @block
"""


def _places(search: ModuleSearch) -> Iterator[str]:
    for folder in search.folders_above:
        for root in _INCLUDE_ROOTS:
            yield posixpath.join(folder, root, search.imported.module)


C = Language(
    name="C",
    extensions=(".c",),
    grammar="tree_sitter_c.language",
    joins_strings=True,
    stock_words="auto nullptr size_t std",
    names=_NAMES,
    declared_in=_HEADERS,
    parameters="positional",
    has_open_prototypes=True,
    includes=r"#[ \t]*include[ \t]*[<\"]([^>\"\n]+)",
    module_places=_places,
    import_style="includes",
)
CPP = replace(
    C,
    name="C++",
    extensions=(".cc", ".cpp", ".cxx", ".cu", *_HEADERS),
    grammar="tree_sitter_cpp.language",
    names=_NAMES + _CPP_NAMES,
    sees_members_bare=True,
    has_open_prototypes=False,
)
