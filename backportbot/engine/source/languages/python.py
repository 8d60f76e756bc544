"""Python."""

import builtins
import io
import posixpath
import sys
import tokenize
import warnings
from collections.abc import Iterator

from backportbot.engine.source.profile import Language, ModuleSearch

_SOURCE_ROOTS = ("", "src", "python", "lib")

_NAMES = """
(identifier) @name
[(function_definition name: (_) @definition) (class_definition name: (_) @definition)
 (named_expression name: (_) @definition)]
[(assignment left: (_) @definition) (for_statement left: (_) @definition) (for_in_clause left: (_) @definition)
 (pattern_list (_) @definition) (tuple_pattern (_) @definition) (list_pattern (_) @definition)
 (as_pattern_target (_) @definition) (as_pattern_target (tuple (_) @definition))]
[(parameters (identifier) @definition) (lambda_parameters (identifier) @definition)
 (typed_parameter (identifier) @definition) (default_parameter name: (_) @definition)
 (typed_default_parameter name: (_) @definition) (list_splat_pattern (_) @definition)
 (dictionary_splat_pattern (_) @definition)]
[(case_pattern (dotted_name . (identifier) @definition .)) (keyword_pattern (dotted_name . (identifier) @definition .))
 (splat_pattern (identifier) @definition) (as_pattern (case_pattern) (identifier) @definition)]
[(global_statement (_) @definition) (nonlocal_statement (_) @definition)]
(keyword_argument name: (_) @label)
[(import_statement) (import_from_statement) (future_import_statement)] @import
[(function_definition) (lambda)] @function
"""
_IMPORTS = """
(import_statement name: (dotted_name) @module @item) @import
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias) @item) @import
(import_from_statement module_name: (_) @module name: (dotted_name) @member @item) @import
(import_from_statement module_name: (_) @module
  name: (aliased_import name: (_) @member alias: (_) @alias) @item) @import
(import_from_statement module_name: (_) @module (wildcard_import) @member @item) @import
"""


def _validate(text: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        compile(text, "", "exec", dont_inherit=True)  # unlike a parser, it refuses a stray `await` or `continue`


def _count_layout_errors(text: str) -> int:
    """A block is indented after a line that ends in a colon, and only there."""
    count, last, before_last = 0, "", ""
    try:
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type not in (tokenize.COMMENT, tokenize.NL):
                opens_block = (before_last, last) == (":", "\n")
                count += opens_block != (token.type == tokenize.INDENT)
                before_last, last = last, "\n" if token.type == tokenize.NEWLINE else token.string
    except (tokenize.TokenError, SyntaxError):
        return count + 1
    return count


def _places(search: ModuleSearch) -> Iterator[str]:
    module, above = search.imported.module, search.folders_above
    dotted = module.lstrip(".")
    dots = len(module) - len(dotted)
    # In a package with a typing.py of its own, `import typing` still reads the standard library's.
    is_standard = dotted.partition(".")[0] in sys.stdlib_module_names
    roots = above[dots - 1 : dots] if dots else [*_SOURCE_ROOTS, *([] if is_standard else above)]
    parts = [part for part in (*dotted.split("."), search.imported.member) if part]
    for root in roots:
        stem = posixpath.join(root, *parts)
        yield from (posixpath.join(stem, "__init__.py"), f"{stem}.py", f"{stem}.pyi")


PYTHON = Language(
    name="Python",
    extensions=(".py", ".pyi", ".pyw"),
    grammar="tree_sitter_python.language",
    validate=_validate,
    count_layout_errors=_count_layout_errors,
    joins_strings=True,
    names=_NAMES,
    builtins=frozenset(dir(builtins)),
    declared_in=(".py", ".pyi", ".pyx"),
    has_block_scope=False,
    must_import_names=True,
    has_untyped_objects=True,
    own_attributes=r"(?m)^[ \t]+(?:self\.|def |async def )?(\w+)(?=(?:: .*)? = |\((?:self|cls|\r?$))",
    parameters="keywords",
    imports=_IMPORTS,
    import_guards=("if_statement", "try_statement", "block", "else_clause", "elif_clause", "except_clause"),
    name_of_module=lambda module: module,
    module_places=_places,
    open_ended=r"(?m)^def __getattr__|import \*|globals\(\)|sys\.modules\[",
    import_style="statements",
)
