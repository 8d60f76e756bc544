"""A file as nested pieces of its text, whichever parser reads it."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import TYPE_CHECKING

from backportbot.engine.source.file import SourceFile
from backportbot.engine.source.languages.formats import CMAKE
from backportbot.engine.source.parsing import text_in
from backportbot.git.process import decode, encode

if TYPE_CHECKING:
    from tree_sitter import Node

ITEM, COMMENT = "item", "comment"
_FILLER = re.compile(r"(?:[ \t\r\n,]|\\\r?\n)*")
_WORD_LISTS = ("text", "shell_text")  # Make's grammar does not split these
_KEY_FIELDS = ("name", "declarator", "key", "module_name", "definition")
# Their `name` is what they use or take, and not what they define.
_UNKEYED = ("command", "import_statement", "method_invocation", "parameter_declaration", "import_spec")
_CMAKE_DEFINITIONS = ("function", "macro", "option", "add_library", "add_executable")


class Piece:
    """`source` has one character for each byte, so that a parser's offsets index it."""

    def __init__(
        self,
        source: str,
        span: tuple[int, int],
        kind: str,
        role: str = ITEM,
        parts: Callable[[], Iterator["Piece"]] = lambda: iter(()),
        key: Callable[[], str | None] = lambda: None,
    ) -> None:
        text = source[slice(*span)]
        self.source, self.kind = source, kind
        self.role = role  # an item, a comment, or the text of a keyword or bracket
        self.text = text.strip(" \t\r\n")
        self.start = span[1] - len(text.lstrip(" \t\r\n"))
        self.end = self.start + len(self.text)
        self._parts, self._key = parts, key

    @cached_property
    def children(self) -> list["Piece"]:
        """Empty where they leave more than spaces and commas uncovered."""
        parts = [
            part
            for part in self._parts()
            if not _FILLER.fullmatch(self.source, part.start, part.end + 1) and part.text not in ("", ",")
        ]
        edges = [self.start, *(edge for part in parts for edge in (part.start, part.end)), self.end]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return parts if all(_FILLER.fullmatch(self.source, *gap) for gap in gaps) else []

    @cached_property
    def key(self) -> str | None:
        """The name by which its siblings know it, if it has one."""
        return self._key()

    @cached_property
    def tokens(self) -> str:
        """Its text, whatever the spacing, the quotes and the last commas."""
        words = " ".join(re.findall(r"\w+|\S", re.sub(r"\\\r?\n", " ", self.text)))
        return re.sub(r" , (?=[)\]}])", " ", words).replace("'", '"')

    @property
    def indent(self) -> str:
        line = self.source[self.source.rfind("\n", 0, self.start) + 1 : self.start]
        return line[: len(line) - len(line.lstrip(" \t"))]

    @cached_property
    def gaps(self) -> list[tuple["Piece", str, "Piece"]]:
        return [(one, self.source[one.end : other.start], other) for one, other in pairwise(self.children)]


def tree_of(file: SourceFile) -> Piece | None:
    """None for a language whose structure we cannot read."""
    source = encode(file.text).decode("latin-1")
    if file.language is CMAKE:
        return Piece(source, (0, len(source)), "file", parts=partial(_cmake_commands, source))
    if file.language.grammar:
        return Piece(source, (0, len(source)), "file", parts=partial(_parts_of, source, file.tree.root))
    return None


def as_text(source: str) -> str:
    return decode(source.encode("latin-1"))


def _parts_of(source: str, node: "Node") -> Iterator[Piece]:
    if node.type in _WORD_LISTS:
        words = re.compile(r"(?:\$\([^()]*\)|[^ \t\r\n\\]|\\(?!\r?\n))+").finditer(
            source, node.start_byte, node.end_byte
        )
        yield from (Piece(source, word.span(), "word") for word in words)
        return
    for child in node.children:
        role = COMMENT if "comment" in child.type else ITEM if child.is_named else child.type
        span = child.start_byte, child.end_byte
        yield Piece(source, span, child.type, role, partial(_parts_of, source, child), partial(_key_of, child))


def _key_of(node: "Node") -> str | None:
    if node.type == "rule":
        return f"{text_in(node.children[0])}:"
    if node.type in ("typed_parameter", "identifier") and node.parent and node.parent.type == "parameters":
        return text_in(node).partition(":")[0]
    named = node
    while named.type not in _UNKEYED and named.type != "qualified_identifier":
        inner = next(filter(None, map(named.child_by_field_name, _KEY_FIELDS)), None)
        if not inner:
            break
        named, is_module = inner, inner == named.child_by_field_name("module_name")
        if is_module:
            return f"from {text_in(inner)}"
    # A prototype and its function, or two types' methods, share a name.
    receiver = node.child_by_field_name("receiver")
    owner = text_in(receiver) if receiver else "declared " if node.type == "declaration" else ""
    return None if named == node else owner + text_in(named).strip("'\"")


def _cmake_commands(source: str) -> Iterator[Piece]:
    from cmake_parser.lexer import tokenize

    command: list[Piece] = []
    depth = 0
    for token in tokenize(source):
        role = {"LPAREN": "(", "RPAREN": ")", "COMMENT": COMMENT}.get(token.kind, ITEM)
        command.append(Piece(source, (token.span.start, token.span.stop), token.kind, role))
        depth += (role == "(") - (role == ")")
        if depth <= 0 and role != ITEM:
            yield _cmake_command(source, command) if command[1:] else command[0]
            command = []


def _cmake_command(source: str, tokens: list[Piece]) -> Piece:
    name = tokens[0].text.casefold()
    key = f"{name} {tokens[2].text}" if name in _CMAKE_DEFINITIONS and tokens[2:] else None
    return Piece(source, (tokens[0].start, tokens[-1].end), name, parts=partial(iter, tokens), key=lambda: key)
