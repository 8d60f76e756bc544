"""The parts of a source file that only people read: comments, docstrings and help texts."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from backportbot.engine.diff import align
from backportbot.engine.source import parsing
from backportbot.engine.source.languages import language_of
from backportbot.engine.source.parsing import text_in
from backportbot.git.process import encode

if TYPE_CHECKING:
    from tree_sitter import Node

# Comments that a tool obeys, such as `#!`, `//go:build`, `# cython: …` and `// @ts-ignore`.
_DIRECTIVE = re.compile(r"#!|\W+(?:[a-z][\w-]*[:=]|export |line )|[/*#\s]+(?:[@<]|\+build|-\*-)")
_HELP_NAME = re.compile(r"(?:(?:\w*_)?help|(?:print_|show_)?usage|epilog)(?:_(?:text|message|msg|string|command))?")
_PLACEHOLDER = re.compile(r"%\S*|\$?\{[^}]*\}|[{}]|\$\S*")
_NAMING_FIELDS = ("name", "declarator", "left", "key")
_CALLED_FIELDS = ("function", "method", "macro", "constructor")
_SHOWS_TEXT = re.compile(r"\w*print\w*|f?puts|write\w*|log|N?_|\w*gettext\w*|format|dedent|join|[lr]?strip", re.I)
_JOINS_TEXT = ("+", "%", "<<")
_TRIPLE_QUOTES = ('"""', "'''")
_READS_DOCSTRINGS = re.compile(r"__doc__|\bply\b|\byacc\b")  # as docopt and parser generators do


def differ_only_in_prose(path: str, old: str, new: str) -> bool:
    """False for a language with no grammar."""
    grammar = language_of(path).grammar
    if not grammar:
        return False
    sides = [(parsing.parse(grammar, encode(text)), text) for text in (old, new)]
    head, tail = align.common_ends(old.split("\n"), new.split("\n"))
    # Mostly the edited rows tell at once, and a large file has very many nodes besides.
    edited = [_code(root, text, range(head - 1, text.count("\n") - tail + 2)) for root, text in sides]
    return edited[0] == edited[1] and len({_code(root, text, range(len(text))) for root, text in sides}) == 1


def _code(root: "Node", text: str, rows: range) -> bytes:
    """The text without the prose that reaches into these rows."""
    content = encode(text)
    kept, done = [], 0
    with_docstrings = any(quotes in text for quotes in _TRIPLE_QUOTES) and not _READS_DOCSTRINGS.search(text)
    for node, remainder in _prose(root, rows, with_docstrings=with_docstrings):
        kept += [content[done : node.start_byte].rstrip(), encode(remainder)]
        done = node.start_byte + len((node.text or b"").rstrip())
    return b"".join([*kept, content[done:]]).strip()


def _prose(root: "Node", rows: range, *, with_docstrings: bool) -> Iterator[tuple["Node", str]]:
    """Each piece in order, with what of it is still code. A wrong placeholder in a help text can be a crash."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.end_point[0] < rows.start or node.start_point[0] >= rows.stop:
            continue
        if node.type.endswith("comment"):
            if not _is_obeyed(node):
                yield node, ""
        elif "string" in node.type and node.is_named:
            if _is_docstring(node):
                if with_docstrings:
                    yield node, ""
            elif _is_help(node):
                yield node, repr([*_PLACEHOLDER.findall(text_in(node)), *_embedded_code(node)])
        elif not node.is_error:
            pending += reversed(node.children)


def _embedded_code(string: "Node") -> Iterator[str]:
    for child in string.named_children:
        if child.type.endswith(("interpolation", "substitution")):
            yield text_in(child)
        else:
            yield from _embedded_code(child)


def _is_obeyed(comment: "Node") -> bool:
    """Above Go's `import "C"`, comments are C."""
    following = comment.next_named_sibling
    while following and following.type.endswith("comment"):
        following = following.next_named_sibling
    is_c = following and following.type == "import_declaration" and '"C"' in text_in(following)
    return bool(is_c or _DIRECTIVE.match(text_in(comment)))


def _is_docstring(string: "Node") -> bool:
    is_statement = string.parent and string.parent.type == "expression_statement" and string.parent.child_count == 1
    return bool(is_statement) and text_in(string).lstrip("rRuU").startswith(_TRIPLE_QUOTES)


def _is_help(string: "Node") -> bool:
    """Words, in an argument, variable or function that is named for help. A single word may be an option's name."""
    if not re.search(r"\w\s+\w", text_in(string)):
        return False
    inner = string
    while around := inner.parent:
        if _computes_with_text(around):
            return False
        named = _field(around, _NAMING_FIELDS) if not around.type.startswith("binary") else None
        if named == inner:  # a key, or a part of the name
            return False
        if named and (word := re.search(r"\w+", text_in(named).rpartition(".")[2])):
            # The nearest name decides, so a query inside a function called `help` is still code.
            return bool(_HELP_NAME.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", word[0]).lower()))
        inner = around
    return False


def _computes_with_text(node: "Node") -> bool:
    """Text that is compared, looked up or handed to a function is data, as in `usage = run("df -h")`."""
    if called := _field(node, _CALLED_FIELDS):
        last_word = re.findall(r"\w+", text_in(called))[-1:]
        return not any(map(_SHOWS_TEXT.fullmatch, last_word))
    if node.type.startswith("binary"):
        operator = node.child_by_field_name("operator")
        return not (operator and operator.type in _JOINS_TEXT)
    return bool(re.search(r"compar|subscript|index|element_reference|case|pattern", node.type))


def _field(node: "Node", names: tuple[str, ...]) -> "Node | None":
    return next(filter(None, map(node.child_by_field_name, names)), None)
