"""One version of a source file: its definitions, uses, imports, functions and syntax errors."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from backportbot.engine.source import import_reading, parsing
from backportbot.engine.source.languages import language_of, plain
from backportbot.engine.source.names import JUMP_TARGETS, OWN_OBJECT, Name, NameTree, name_of
from backportbot.engine.source.profile import Import, Language

if TYPE_CHECKING:
    from tree_sitter import Node

# Answers are small and trees are large, so more of the former are kept.
_FILES_KEPT = 512
_TREES_KEPT = 48


class SourceFile:
    """Get one from `source_file`, so that a text is parsed once, and only if a question needs it.

    Where the language has no query for names, `defines`, `declares` and `function_at` go by the look of the lines,
    and no `Name` is found.
    """

    def __init__(self, language: Language, text: str) -> None:
        self.language, self.text = language, text
        self._declared: dict[tuple[str, bool], bool] = {}

    @property
    def tree(self) -> NameTree:
        return _tree(self.language, self.text)

    @cached_property
    def error_count(self) -> int:
        """Syntax errors; 0 when there is no parser."""
        if self.language.validate:
            try:
                self.language.validate(self.text.removeprefix("\ufeff"))
            except (SyntaxError, ValueError, RecursionError):
                return 1
            return 0
        return self.local_error_count

    @cached_property
    def local_error_count(self) -> int:
        """Those that the grammar finds. It reads on past an error, and knows syntax that a strict parser may not."""
        if not self.language.grammar:
            return 0
        layout_errors = self.language.count_layout_errors(self.text) if self.language.count_layout_errors else 0
        return len(parsing.errors_in(self.tree.root)) + layout_errors

    def is_readable_at(self, rows: Iterable[int]) -> bool:
        """Whether a parser makes sense of these rows, whatever is wrong elsewhere."""
        if not self.error_count:
            return True
        if not self.language.grammar:
            return False
        errors = parsing.errors_in(self.tree.root)
        unread = {row for node in errors for row in range(node.start_point.row, node.end_point.row + 1)}
        return unread.isdisjoint(rows)

    @cached_property
    def imports(self) -> list[Import]:
        if self.language.includes:
            return list(import_reading.includes_in(self.language, self.text))
        if self.language.imports and self.language.import_keyword in self.text:
            return import_reading.imports_in(self.language, self.tree)
        return []

    @cached_property
    def is_open_ended(self) -> bool:
        """Whether it makes names that its text does not show."""
        return bool(self.language.open_ended and re.search(self.language.open_ended, self.text))

    def names_on(self, rows: Iterable[int]) -> Iterator[Name]:
        """The names on some rows. Strings and comments have none."""
        if self.language.names and (wanted := list(rows)):
            yield from self.tree.on_rows(wanted)

    def uses_on(self, rows: Iterable[int]) -> list[Name]:
        return [name for name in self.names_on(rows) if not name.is_definition]

    def occurrences(self, name: str) -> Iterator[Name]:
        if self.language.names and name in self.text:
            yield from self.tree.occurrences(name)

    def definitions(self, name: str) -> Iterator[Name]:
        return (each for each in self.occurrences(name) if each.is_definition)

    def defines(self, name: str) -> bool:
        """Whether it defines or imports a name anywhere, even as a local."""
        if not self.language.names:
            return name in self.text and any(plain.binds(line, name) for line in self.text.split("\n"))
        return any(self.definitions(name)) or any(each.bound == name for each in self.imports)

    def declares(self, name: str, *, members: bool = True) -> bool:
        """Whether it defines or imports a name for use outside one function."""
        if not self.language.names:
            return self.defines(name)
        if (name, members) not in self._declared:
            is_shared = (members if each.is_member else not each.scopes for each in self.definitions(name))
            self._declared[name, members] = any(is_shared)
        return self._declared[name, members]

    def is_vocabulary(self, word: str) -> bool:
        """Whether a word is the language's own, and so names nothing of the project's."""
        language = self.language
        if word in (*OWN_OBJECT, "_"):
            return True
        stock = language.stock_words.split()
        if word in language.builtins or word in stock:
            return not (language.names and self.defines(word))
        is_common = word.lower() in plain.COMMON_WORDS or (not language.names and word.lower() in stock)
        is_keyword = is_common or bool(language.grammar and parsing.is_keyword(language.grammar, word))
        return is_keyword and not any(self.occurrences(word))

    def is_local(self, use: Name) -> bool:
        """Whether a function around a name declares it, where this use can see it."""
        function, position = use.function, use.node.start_byte
        for declared in self.tree.locals_of(function).get(use.text, ()) if function else ():
            scope = declared.scopes[-1]
            is_jump = use.node.type in JUMP_TARGETS
            if is_jump != (declared.node.type in JUMP_TARGETS):
                continue
            is_in_time = is_jump or not self.language.has_block_scope or declared.node.start_byte <= position
            if is_in_time and scope.start_byte <= position < scope.end_byte:
                return True
        return False

    def locals_named(self, name: str, function_name: str) -> list[Name]:
        """The declarations of a name in the functions that are so called."""
        functions: list[Node] = self.tree.functions_named(function_name) if name in self.text else []
        return [each for function in functions for each in self.tree.locals_of(function).get(name, ())]

    def function_at(self, row: int) -> str | None:
        """The name of the function around a row."""
        if not self.language.names:
            return plain.Outline(self.text.split("\n")).function_at(row)
        function = self.tree.function_at(row)
        return name_of(function) if function else None


def source_file(path: str, text: str) -> SourceFile:
    return source_in(language_of(path), text)


@lru_cache(maxsize=_FILES_KEPT)
def source_in(language: Language, text: str) -> SourceFile:
    return SourceFile(language, text)


def is_damaged(path: str, base: str, ours: str, theirs: str, result: str) -> bool:
    """Whether a merge has syntax errors that neither side brought."""
    if not source_file(path, result).error_count:
        return False
    if not any(text and source_file(path, text).error_count for text in (ours, theirs)):
        return True

    # A strict parser stops at the side's own error, or at syntax that is newer than it is.
    def errors(text: str) -> int:
        return source_file(path, text).local_error_count

    brought_by_fix = max(0, errors(theirs) - errors(base))
    return errors(result) > errors(ours) + brought_by_fix


def mentions(name: str, text: str) -> bool:
    # A pattern that starts with the name is searched for many times faster than one that starts with a boundary.
    ends = re.finditer(rf"{re.escape(name)}\b", text) if name in text else ()
    return any(not re.match(r"\w", text[found.start() - 1 : found.start()]) for found in ends)


@lru_cache(maxsize=_TREES_KEPT)
def _tree(language: Language, text: str) -> NameTree:
    return NameTree(language, text)
