"""The edge to tree-sitter. A grammar is loaded, and a query compiled, when it is first needed."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from backportbot.git.process import decode

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node, Query, QueryCursor


def parse(grammar: str, content: bytes) -> "Node":
    from tree_sitter import Parser

    return Parser(_loaded(grammar)).parse(content).root_node


def cursor(grammar: str, query: str, start: int, end: int) -> "QueryCursor":
    """It visits only the nodes that reach into these bytes, so its cost does not grow with the file."""
    from tree_sitter import QueryCursor

    limited = QueryCursor(_compiled(grammar, query))
    limited.set_byte_range(start, end)
    return limited


def is_keyword(grammar: str, word: str) -> bool:
    return bool(_loaded(grammar).id_for_node_kind(word, False))


def text_in(node: "Node") -> str:
    return decode(node.text or b"")


def ancestors(node: "Node") -> Iterator["Node"]:
    """The nearest first."""
    while parent := node.parent:
        yield parent
        node = parent


def errors_in(root: "Node") -> list["Node"]:
    errors, pending = [], [root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            errors.append(node)
        if node.has_error:
            pending += [child for child in node.children if child.has_error or child.is_missing]
    return errors


@cache
def _loaded(grammar: str) -> "tree_sitter.Language":
    from tree_sitter import Language

    module, _, function = grammar.rpartition(".")
    return Language(getattr(import_module(module), function)())


@cache
def _compiled(grammar: str, query: str) -> "Query":
    from tree_sitter import Query

    return Query(_loaded(grammar), query)
