"""What a call passes, and what the functions of that name take."""

import re
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from backportbot.engine.source.file import SourceFile
from backportbot.engine.source.names import NameTree
from backportbot.engine.source.parsing import ancestors, text_in

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST_ARGUMENT = 10  # nodes below its call; the parser finds each parent by a search from the root
_CALLS = ("call", "call_expression", "method_invocation")
_SPREADS = ("list_splat", "dictionary_splat", "variadic_argument", "spread_element", "parameter_pack_expansion")
_RECEIVERS = ("self", "cls")
# Decorators that leave the parameters as they are written.
_PLAIN_DECORATOR = re.compile(
    r"@(?:\w+\.)*(?:staticmethod|classmethod|abstractmethod|overload|\w*cache|\w*contextmanager|final)\b"
)


class Call(NamedTuple):
    positional: int
    keywords: frozenset[str]
    spreads: bool  # it passes more than can be counted


class Signature(NamedTuple):
    names: tuple[str, ...]  # of the positional parameters
    types: tuple[str, ...]
    required: int
    takes_more: bool = False
    keyword_only: frozenset[str] = frozenset()
    required_keywords: frozenset[str] = frozenset()
    takes_any_keyword: bool = False
    shown: str = ""

    def accepts(self, call: Call) -> bool:
        if not self.takes_any_keyword and not call.keywords <= {*self.names[call.positional :], *self.keyword_only}:
            return False
        if call.positional > len(self.names) and not self.takes_more:
            return False
        return call.spreads or {*self.names[call.positional : self.required], *self.required_keywords} <= call.keywords

    def extends(self, old: "Signature") -> bool:
        """Whether it takes every call that an older one did, and reads it alike."""
        keeps_names = self.names[: len(old.names)] == old.names and self.keyword_only >= old.keyword_only
        asks_no_more = self.required <= old.required and self.required_keywords <= old.required_keywords
        takes_as_much = self.takes_more >= old.takes_more and self.takes_any_keyword >= old.takes_any_keyword
        return keeps_names and asks_no_more and takes_as_much

    def reads_differently(self, other: "Signature", call: Call) -> bool:
        """Whether one of the call's arguments goes to a parameter that the other has in another position."""
        pairs = zip(self.names[: call.positional], other.names, strict=False)
        return any(name != twin and name and name in other.names for name, twin in pairs)


_ANYTHING = Signature((), (), 0, takes_more=True, takes_any_keyword=True)


def call_of(name: "Node") -> Call | None:
    """The call of which this name is the callee."""
    callee = name
    while callee.parent and callee.parent.type not in _CALLS and callee.parent.end_byte == callee.end_byte:
        callee = callee.parent
    call = callee.parent
    if not call or call.type not in _CALLS or not _is_field(callee, "function", "name") or call.has_error:
        return None
    listed = call.child_by_field_name("arguments")
    if not listed or listed.type not in ("argument_list", "arguments"):
        return None
    given = [node for node in listed.named_children if "comment" not in node.type]
    keywords = frozenset(text_in(node.children[0]) for node in given if node.type == "keyword_argument")
    spread = sum(node.type in _SPREADS for node in given)
    # In Go, one call's several results can be another's arguments.
    may_expand = len(given) == 1 and given[0].type == "call_expression"
    return Call(len(given) - len(keywords) - spread, keywords, bool(spread) or may_expand)


def callee_around(node: "Node") -> "Node | None":
    """The name in the call of which a node is an argument."""
    call = next((each for each in islice(ancestors(node), _DEEPEST_ARGUMENT) if each.type in _CALLS), None)
    callee = call and (call.child_by_field_name("function") or call.child_by_field_name("name"))
    while callee and callee.children:
        callee = callee.children[-1]
    return callee if callee and "identifier" in callee.type else None


def signatures_in(source: SourceFile, name: str) -> list[Signature]:
    """Of each function, macro and class that is so called."""
    found = []
    for occurrence in source.occurrences(name):
        node = occurrence.node
        while node.parent and node.parent.type == "qualified_identifier" and _is_field(node, "name"):
            node = node.parent
        if node.parent and _is_field(node, "name", "declarator") and (signature := _signature(source, node.parent)):
            found.append(signature)
    return found


def _is_field(node: "Node", *fields: str) -> bool:
    parent = node.parent
    return parent is not None and any(node in parent.children_by_field_name(field) for field in fields)


def _signature(source: SourceFile, definition: "Node") -> Signature | None:
    if not all(map(_PLAIN_DECORATOR.match, _decorators(definition))):
        return _ANYTHING
    if definition.type == "class_definition":
        constructor = _constructor(source.tree, definition)
        return _signature(source, constructor) if constructor else _ANYTHING
    listed = definition.child_by_field_name("parameters")
    if not listed:
        return None
    is_left_open = source.language.has_open_prototypes and _is_prototype(definition) and not listed.named_children
    if listed.has_error or is_left_open:
        return _ANYTHING
    parameters = [node for node in listed.children if node.is_named or node.type == "..."]
    parameters = [node for node in parameters if "comment" not in node.type and text_in(node) != "void"]
    signature = _with_keywords(parameters) if source.language.parameters == "keywords" else _positional(parameters)
    shown = ", ".join(" ".join(text_in(node).split()) for node in parameters)
    return signature._replace(shown=f"({shown})")


def _decorators(definition: "Node") -> list[str]:
    outer = definition.parent
    if not outer or outer.type != "decorated_definition":
        return []
    return [text_in(node) for node in outer.children if node.type == "decorator"]


def _constructor(tree: NameTree, definition: "Node") -> "Node | None":
    names = (name.node for name in tree.occurrences("__init__", within=definition))
    return next((node.parent for node in names if _is_field(node, "name")), None)


def _is_prototype(definition: "Node") -> bool:
    outer = definition.parent
    return definition.type != "preproc_function_def" and outer is not None and outer.type != "function_definition"


def _positional(parameters: list["Node"]) -> Signature:
    names: list[str] = []
    types: list[str] = []
    required, takes_more = 0, False
    for parameter in (node for node in parameters if node.type != "self_parameter"):
        if "..." in text_in(parameter):
            takes_more = True
            continue
        own = [text_in(node) for node in parameter.children_by_field_name("name")] or [_declared_name(parameter)]
        kind = parameter.child_by_field_name("type")
        names += own
        types += [text_in(kind) if kind else ""] * len(own)
        required = required if parameter.type.startswith("optional") else len(names)
    return Signature(tuple(names), tuple(types), required, takes_more)


def _declared_name(parameter: "Node") -> str:
    named = parameter.child_by_field_name("declarator") or parameter.child_by_field_name("pattern")
    return "".join(re.findall(r"\w+", text_in(named))[:1]) if named else ""


def _with_keywords(parameters: list["Node"]) -> Signature:
    written = [(re.match(r"\**\w*", text_in(node)), "default" in node.type) for node in parameters]
    named = [(found[0], has_default) for found, has_default in written if found and found[0]]
    named = named[1:] if named and named[0][0] in _RECEIVERS else named
    star = next((n for n, (name, _) in enumerate(named) if name.startswith("*")), len(named))
    stars = [name for name, _ in named if name.startswith("*")]
    keyword_only = {name: has_default for name, has_default in named[star:] if name not in stars}
    return Signature(
        names=tuple(name for name, _ in named[:star]),
        types=(),
        required=sum(not has_default for _, has_default in named[:star]),
        takes_more=any(re.match(r"\*\w", name) for name in stars),
        keyword_only=frozenset(keyword_only),
        required_keywords=frozenset(name for name, has_default in keyword_only.items() if not has_default),
        takes_any_keyword=any(name.startswith("**") for name in stars),
    )
