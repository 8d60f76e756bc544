"""Ruby."""

import posixpath
from collections.abc import Iterator

from backportbot.engine.source.profile import Language, ModuleSearch

_NAMES = """
[(identifier) (constant) (instance_variable)] @name
(instance_variable) @member
[(method name: (_) @definition) (singleton_method name: (_) @definition) (setter name: (_) @definition)
 (class name: (_) @definition) (module name: (_) @definition) (alias name: (_) @definition)]
(class name: (scope_resolution name: (_) @definition))
(call method: (identifier) @macro arguments: (argument_list (simple_symbol) @name @definition @member)
  (#match? @macro "^(attr_.*|alias_method|define_method|autoload)$"))
[(assignment left: (_) @definition) (operator_assignment left: (_) @definition)
 (left_assignment_list (_) @definition) (rest_assignment (_) @definition) (destructured_left_assignment (_) @definition)
 (exception_variable (_) @definition)]
(_ pattern: (identifier) @definition)
[(method_parameters (identifier) @definition) (block_parameters (identifier) @definition)
 (lambda_parameters (identifier) @definition) (destructured_parameter (identifier) @definition)
 (optional_parameter name: (_) @definition) (keyword_parameter name: (_) @definition)
 (splat_parameter name: (_) @definition) (hash_splat_parameter name: (_) @definition)
 (block_parameter name: (_) @definition)]
[(method) (singleton_method) (lambda) (block) (do_block)] @function
"""
_IMPORTS = """
(call !receiver method: (identifier) @keyword arguments: (argument_list . (string . (string_content) @module .))
  (#match? @keyword "^require(_relative)?$")) @import
"""


def _places(search: ModuleSearch) -> Iterator[str]:
    file = search.imported.module.removesuffix(".rb") + ".rb"
    if search.imported.written.startswith("require_relative"):
        yield posixpath.join(posixpath.dirname(search.user), file)
    else:
        yield from (posixpath.join(folder, "lib", file) for folder in search.folders_above)


RUBY = Language(
    name="Ruby",
    extensions=(".rb", ".rake", ".gemspec", ".ru"),
    file_names="Rakefile|Gemfile",
    grammar="tree_sitter_ruby.language",
    stock_words="raise require super",
    names=_NAMES,
    sigils="@:?!",
    declared_in=(".rb", ".rake"),
    has_block_scope=False,
    has_untyped_objects=True,
    sees_members_bare=True,
    calls_without_brackets=True,
    imports=_IMPORTS,
    import_keyword="require",
    import_guards=("if", "unless", "then", "else", "begin", "rescue", "if_modifier", "unless_modifier"),
    module_places=_places,
)
