"""The names in a syntax tree, and the scopes around each, as its language's query finds them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from backportbot.engine.diff.text import NAME
from backportbot.engine.source import parsing
from backportbot.engine.source.parsing import text_in
from backportbot.engine.source.profile import Language
from backportbot.git.process import encode

if TYPE_CHECKING:
    from tree_sitter import Node

OWN_OBJECT = ("self", "cls", "this")
JUMP_TARGETS = ("statement_identifier", "label_name")  # their whole function sees them
_LINKS = (".", "->", "::", "?.", "&.")
_ENCLOSURES = ("function", "block", "prototype", "import")


class Enclosure(NamedTuple):
    kind: str  # its capture in the query
    node: "Node"


class Name(NamedTuple):
    """One occurrence of a name."""

    text: str
    node: "Node"
    around: tuple[Enclosure, ...]  # the outermost first
    is_definition: bool
    is_label: bool
    is_field: bool  # a member by its very syntax

    @property
    def row(self) -> int:
        return self.node.start_point.row

    @property
    def qualifier(self) -> str | None:
        return _qualifier_of(self.node)

    @property
    def follows_dot(self) -> bool:
        link = self.node.prev_sibling
        return bool(link and link.type.endswith("."))

    @property
    def is_bare(self) -> bool:
        """Whether it stands for something in scope, and is neither a member after a dot nor a label."""
        return not self.is_label and self.qualifier is None

    @property
    def is_member(self) -> bool:
        return self.is_field or self.qualifier in OWN_OBJECT

    @property
    def is_imported(self) -> bool:
        return any(kind == "import" for kind, _ in self.around)

    @property
    def function(self) -> "Node | None":
        """The outermost one around it."""
        return next((node for kind, node in self.around if kind == "function"), None)

    @property
    def class_around(self) -> "Node | None":
        return next((node for node in parsing.ancestors(self.node) if node.type == "class_definition"), None)

    @property
    def function_name(self) -> str:
        return name_of(self.function) if self.function else ""

    @property
    def scopes(self) -> list["Node"]:
        """Of a definition: the functions and blocks around it, the outermost first. None if the whole file sees it."""
        if self.node.type in JUMP_TARGETS:
            return [node for kind, node in self.around if kind == "function"]
        # A function's own name lies outside it.
        around = [each for each in self.around if each.kind != "function" or _name_in(each.node) != self.node]
        if any(kind == "function" for kind, _ in around):
            return [node for kind, node in around if kind in ("function", "block")]
        return [node for kind, node in around if kind == "prototype"]


class NameTree:
    """One parsed text. It looks only at the parts that it is asked about."""

    def __init__(self, language: Language, text: str) -> None:
        self._language = language
        self.content = encode(text)
        self.root = parsing.parse(language.grammar, self.content)
        self._locals: dict[Node, dict[str, list[Name]]] = {}

    def on_rows(self, rows: Iterable[int]) -> Iterator[Name]:
        for run in _runs(rows):
            yield from self._between(self._row_starts[run.start], self._row_starts[run.stop])

    def occurrences(self, name: str, within: "Node | None" = None) -> Iterator[Name]:
        within = within or self.root
        # A pattern that starts with the name is found many times faster than one that starts with a boundary.
        pattern = re.compile(re.escape(encode(name)) + rb"\b")
        for word in pattern.finditer(self.content, within.start_byte, within.end_byte):
            if not self.content[word.start() - 1 : word.start()].replace(b"_", b"a").isalnum():
                yield from (found for found in self._between(*word.span()) if found.text == name)

    def at(self, node: "Node") -> Name | None:
        return next(self._between(node.start_byte, node.end_byte), None)

    def locals_of(self, function: "Node") -> dict[str, list[Name]]:
        """What a function declares, at any depth."""
        if function not in self._locals:
            found = self._locals[function] = {}
            for name in self._between(function.start_byte, function.end_byte, only_definitions=True):
                if not name.is_field and name.qualifier is None and name.scopes:
                    found.setdefault(name.text, []).append(name)
        return self._locals[function]

    def functions_named(self, name: str) -> list["Node"]:
        """The outermost ones. The name "" stands for those that have none."""
        if not name:
            return self._anonymous_functions
        around = dict.fromkeys(each.function for each in self.occurrences(_last_word(name)))
        return [function for function in around if function and name_of(function) == name]

    def function_at(self, row: int) -> "Node | None":
        """The outermost one."""
        functions = self._captures(self._row_starts[row], self._row_starts[row + 1]).get("function", [])
        around = [node for node in functions if node.start_point.row <= row <= node.end_point.row]
        return min(around, key=_outermost_first, default=None)

    @cached_property
    def _anonymous_functions(self) -> list["Node"]:
        outermost: list[Node] = []
        for function in sorted(self._captures(0, len(self.content) + 1).get("function", []), key=_outermost_first):
            if not outermost or function.start_byte >= outermost[-1].end_byte:
                outermost.append(function)
        return [function for function in outermost if not name_of(function)]

    @cached_property
    def _row_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.content.split(b"\n")), initial=0))

    def _captures(self, start: int, end: int) -> dict[str, list["Node"]]:
        return parsing.cursor(self._language.grammar, self._language.names, start, end).captures(self.root)

    def _between(self, start: int, end: int, *, only_definitions: bool = False) -> Iterator[Name]:
        """The names that reach into some bytes, in order."""
        captured = self._captures(start, end)
        labels, fields = set(captured.get("label", ())), set(captured.get("member", ()))
        definitions = set(map(_assigned_name, captured.get("definition", ())))
        nodes = {node for node in captured.get("name", ()) if node.start_byte < end and node.end_byte > start}
        enclosures = [Enclosure(kind, node) for kind in _ENCLOSURES for node in captured.get(kind, ())]
        for node, around in _with_enclosures(nodes, enclosures):
            is_definition = node in definitions or any(kind == "import" for kind, _ in around)
            if only_definitions and not is_definition:
                continue
            text = text_in(node).strip(self._language.sigils)
            if NAME.fullmatch(text):
                yield Name(text, node, around, is_definition, node in labels, node in fields)


def name_of(function: "Node") -> str:
    node = _name_in(function)
    return text_in(node) if node else ""


def _qualifier_of(node: "Node") -> str | None:
    """What stands before the dot, arrow or double colon. None for a bare name."""
    link = node.prev_sibling
    if link and link.type in _LINKS:
        return text_in(link.prev_sibling) if link.prev_sibling else ""
    return None


def _name_in(function: "Node") -> "Node | None":
    node = function
    while inner := node.child_by_field_name("name") or node.child_by_field_name("declarator"):
        node = inner
    return None if node == function else node


def _last_word(name: str) -> str:
    """Of `~Buffer` or `empty?`."""
    return str((NAME.findall(name) or [name])[-1])


def _assigned_name(target: "Node") -> "Node":
    """`self.size = 1` defines `size`."""
    if target.child_count == 3 and target.children[1].type in _LINKS and text_in(target.children[0]) in OWN_OBJECT:
        return target.children[2]
    return target


def _outermost_first(node: "Node") -> tuple[int, int]:
    return node.start_byte, -node.end_byte


def _with_enclosures(
    nodes: Iterable["Node"], enclosures: list[Enclosure]
) -> Iterator[tuple["Node", tuple[Enclosure, ...]]]:
    """Each node in order, with what lies around it, in one sweep over both."""
    ahead = sorted(enclosures, key=lambda each: _outermost_first(each.node), reverse=True)
    around: tuple[Enclosure, ...] = ()
    for node in sorted(nodes, key=_outermost_first):
        position = node.start_byte
        while around and around[-1].node.end_byte <= position:
            around = around[:-1]
        while ahead and ahead[-1].node.start_byte <= position:
            if (entered := ahead.pop()).node.end_byte > position:
                around += (entered,)
        yield node, around


def _runs(rows: Iterable[int]) -> list[range]:
    runs: list[range] = []
    for row in rows:
        if runs and runs[-1].stop == row:
            runs[-1] = range(runs[-1].start, row + 1)
        else:
            runs.append(range(row, row + 1))
    return runs
