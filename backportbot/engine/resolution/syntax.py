"""What real parsers say about a file: whether it is well formed, and which words in it are names."""

import ast
import json
import posixpath
import re
import tomllib
import warnings
from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from backportbot.git.process import encode

if TYPE_CHECKING:
    from tree_sitter import Node


class Language(NamedTuple):
    grammar: str
    extensions: tuple[str, ...]
    declared_in: tuple[str, ...]  # the files whose names other files can use
    imports_names: bool = False  # a bare name must occur in the file that uses it


_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc")
_LANGUAGES = (
    Language("c", (".c",), _HEADERS),
    Language("cpp", (".cc", ".cpp", ".cxx", ".cu", *_HEADERS), _HEADERS),
    Language("go", (".go",), (".go",)),
    Language("java", (".java",), (".java",)),
    Language("javascript", (".js", ".mjs", ".jsx"), (".js", ".mjs", ".jsx")),
    Language("python", (".py", ".pyi"), (".py", ".pyi", ".pyx"), imports_names=True),
    Language("rust", (".rs",), (".rs",)),
)
# How the grammars' node types end, and begin.
_DECLARATIONS = ("_definition", "_declaration", "_declarator", "_def", "_item", "_spec")
_IMPORTS = ("import_", "use_declaration")


def language_of(path: str) -> Language | None:
    return next((language for language in _LANGUAGES if path.endswith(language.extensions)), None)


def error_count(path: str, text: str) -> int:
    """Syntax errors in a file; 0 when there is no parser for it."""
    if strict := _STRICT_PARSERS.get(posixpath.splitext(path)[1]):
        try:
            strict(text.removeprefix("\ufeff"))
        except (SyntaxError, ValueError, RecursionError):
            return 1
        return 0
    language = language_of(path)
    count, pending = 0, [_parse(language.grammar, text)] if language else []
    while pending:
        node = pending.pop()
        count += node.is_error or node.is_missing
        pending += [child for child in node.children if child.has_error or child.is_missing]
    return count


def names_on(language: Language, text: str, rows: Iterable[int]) -> dict[str, bool]:
    """The identifiers on some rows, and whether each stands bare rather than after a dot or as a keyword argument."""
    root, lines = _parse(language.grammar, text), encode(text).split(b"\n")
    names: dict[str, bool] = {}
    for row in rows:
        for word in re.finditer(rb"[A-Za-z_]\w*", lines[row]):
            node = root.descendant_for_point_range((row, word.start()), (row, word.end()))
            if node and node.type.endswith("identifier") and node.text == word[0]:
                is_attribute = lines[row].endswith(b".", 0, word.start())
                is_bare = not is_attribute and not lines[row].startswith(b"=", word.end())
                names[word[0].decode()] = names.get(word[0].decode(), False) or is_bare
    return names


def declares(language: Language, text: str, name: str) -> bool:
    """Whether the file imports or defines a name."""
    root = _parse(language.grammar, text)
    for word in re.finditer(rb"\b%b\b" % name.encode(), encode(text)):
        node = root.descendant_for_byte_range(*word.span())
        if not node or not (parent := node.parent):
            continue
        if parent.type.endswith(_DECLARATIONS) and node in map(parent.child_by_field_name, ("name", "declarator")):
            return True
        while parent:
            if parent.type.startswith(_IMPORTS):
                return True
            parent = parent.parent
    return False


@lru_cache(maxsize=4)
def _parse(grammar: str, text: str) -> "Node":
    import tree_sitter

    language = tree_sitter.Language(import_module(f"tree_sitter_{grammar}").language())
    return tree_sitter.Parser(language).parse(encode(text)).root_node


def _parse_python(text: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        ast.parse(text)


def _parse_yaml(text: str) -> None:
    import yaml

    try:
        list(yaml.parse(text, yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise ValueError from error


_STRICT_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": _parse_python,
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yml": _parse_yaml,
    ".yaml": _parse_yaml,
}
