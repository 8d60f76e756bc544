"""Any language, told by indentation and by the words that most of them share.

It serves files that have no grammar, and callers that have loose lines, or too many files to parse.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from backportbot.conventions.patterns import compiled_on_use
from backportbot.engine.source.profile import Language

PLAIN = Language(name="plain")

# The keywords and literals that many languages share, and the small words of comments and documents.
_COMMON = """
    bool break case catch char class const continue def define do done double elif else elseif elsif end endif except
    false fi finally float fn for foreach func function if ifdef ifndef import include int let long new nil none null
    return static string struct switch then throw true try unsigned var void while
    a an and are as at be by from in is it no not of on or that the this to we when with yes
"""
COMMON_WORDS = frozenset(_COMMON.split())

# An indented line that is only a quoted path is an item of Go's `import (…)`.
_IMPORT = compiled_on_use(r"\s*(?:import\s|from \S+ import|use\s.*;|using\s.*;|#\s*include\b)|\s+\"[\w./-]+\"$")
_BY_KEYWORD = compiled_on_use(
    r"\s*(?:\w+\s+)*?(?:def|class|func|fn|function|proc|sub|struct|enum|interface|impl)\s+(?:\([^()]*\)\s*)?([\w.:]+)"
    r"\s*(?:[(<\[{:]|$)"
    r"|\s*(?:function|macro)\s*\((\w+)[^{]*$"
)
_SIGNATURE = compiled_on_use(r"\s*+(?:[\w:<>,\[\]*&~\s]*[\s*&])?([\w:~]++)\s*\(")
_STATEMENT = compiled_on_use(r"\s*(?:if|else|elif|for|foreach|while|switch|case|catch|except|return|with|do|assert)\b")
_OPENING = compiled_on_use(r"\s*(?!\w+:\s*$)\w")  # not a brace, a comment, a directive or a label
_LONGEST_HEADING = 200  # characters that are read of a line


def indentation(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())


def is_import(line: str) -> bool:
    return bool(_IMPORT.match(line))


def defined_name(line: str) -> str | None:
    """What a line calls the function or type that it heads, if it heads one. A call may look the same."""
    heading = line[:_LONGEST_HEADING]
    if _STATEMENT.match(heading) or line.rstrip().endswith(";"):
        return None
    if name := _named_by_keyword(heading):
        return name
    signature = _SIGNATURE.match(heading)
    return signature[1] if signature else None


def starts_definition(line: str) -> bool:
    """Whether a line, seen alone, heads a function or a type."""
    return bool(_named_by_keyword(line) or (line.rstrip().endswith("{") and defined_name(line)))


def binds(line: str, name: str) -> bool:
    """Whether a line defines a name, or gives it a value."""
    if name not in line:
        return False
    word = re.escape(name)
    variable = rf"\b(?:for|as|var|let|define) {word}\b|^[\s\w,*]*\b{word}\b[\w, ]*(?::[^=]+)? :?= "
    return _named_by_keyword(line) == name or bool(re.search(variable, line[:_LONGEST_HEADING]))


def is_heading(lines: Sequence[str], index: int) -> bool:
    """Whether a line surely starts a function or a type. An indented call may look like a signature."""
    line = lines[index]
    name = _named_by_keyword(line) if indentation(line) else defined_name(line)
    return bool(name) and _opens_a_block(lines, index)


def functions(lines: Sequence[str]) -> set[str]:
    """The names of the functions and types. `lines` has no blank ones."""
    headings = (line for index, line in enumerate(lines) if _opens_a_block(lines, index))
    return set(filter(None, map(defined_name, headings)))


class Outline:
    """What each line stands in. Answers build on each other, so that a table of thousands of rows is read once."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._openers: dict[int, int] = {}

    def function_at(self, index: int) -> str | None:
        """The name of the function or type around a line."""
        outermost = None
        while (index := self._opener(index)) >= 0:
            if name := _named_by_keyword(self._lines[index]):
                return name
            outermost = defined_name(self._lines[index]) or outermost
        return outermost

    def is_in_import(self, index: int) -> bool:
        """Whether a line is an import of the whole file, or continues one."""
        if not (above := bisect_right(self._statements, index)):
            return False
        start = self._statements[above - 1]
        first = self._lines[start]
        is_left_open = first.count("(") + first.count("{") > first.count(")") + first.count("}")
        return is_import(first) and (start == index or is_left_open)

    @cached_property
    def _statements(self) -> list[int]:
        return [index for index, line in enumerate(self._lines) if not line[:1].isspace() and line.rstrip() != ")"]

    def _opener(self, index: int) -> int:
        """The line that opens the block around this one, or -1."""
        if not (depth := indentation(self._lines[index])):
            return -1
        above = self._openers.get(index, index - 1)
        while above >= 0:
            if indentation(self._lines[above]) >= depth:
                above = self._openers.get(above, above - 1)
            elif _OPENING.match(self._lines[above]):
                break
            else:
                above -= 1
        self._openers[index] = above
        return above


def _named_by_keyword(line: str) -> str | None:
    found = _BY_KEYWORD.match(line[:_LONGEST_HEADING])
    return found[1] or found[2] if found else None


def _opens_a_block(lines: Sequence[str], index: int) -> bool:
    if index + 1 == len(lines):
        return False
    following = lines[index + 1]
    return indentation(following) > indentation(lines[index]) or following.strip() == "{"
