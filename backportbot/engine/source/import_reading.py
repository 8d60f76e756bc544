"""What a file imports or includes, as its language's profile says to find it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from backportbot.engine.source import parsing
from backportbot.engine.source.names import NameTree
from backportbot.engine.source.parsing import text_in
from backportbot.engine.source.profile import Import, Language

if TYPE_CHECKING:
    from tree_sitter import Node

_QUOTES = "\"'`"


def includes_in(language: Language, text: str) -> Iterator[Import]:
    """These need no parser, so a hundred headers are quickly followed."""
    row = counted = 0
    for found in re.finditer(rf"{language.includes}.*", text):
        start = text.rfind("\n", 0, found.start()) + 1
        if not text[start : found.start()].strip(" \t"):
            row, counted = row + text.count("\n", counted, start), start
            yield Import(found[1], None, None, row, range(row, row + 1), found[0].strip())


def imports_in(language: Language, tree: NameTree) -> list[Import]:
    """Those of the whole file, in order."""
    by_position: dict[int, Import] = {}
    for keyword in re.finditer(re.escape(language.import_keyword.encode()), tree.content):
        for _, captured in parsing.cursor(language.grammar, language.imports, *keyword.span()).matches(tree.root):
            parts = {capture: nodes[0] for capture, nodes in captured.items() if nodes}
            around = [node.type for node in parsing.ancestors(parts["import"])][:-1]  # without the root
            if all(kind in language.import_guards for kind in around):
                item = parts.get("item", parts["import"])
                by_position[item.start_byte] = _import(language, parts, item, is_guarded=bool(around))
    return [by_position[position] for position in sorted(by_position)]


def _import(language: Language, parts: dict[str, "Node"], item: "Node", *, is_guarded: bool) -> Import:
    module = text_in(parts["module"]).strip(_QUOTES)
    member = text_in(parts["member"]) if "member" in parts else None
    bound = text_in(parts["alias"]) if "alias" in parts else member or language.name_of_module(module)
    statement = parts.get("statement", parts["import"])
    rows = range(statement.start_point.row, statement.end_point.row + 1)
    return Import(module, member, bound, item.start_point.row, rows, text_in(item), is_guarded)
