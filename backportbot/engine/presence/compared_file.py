"""One version of a file as lines that can be compared, whatever their spacing.

A search reads hundreds of versions in any language, so it goes by the look of the lines and parses none.
"""

import re
from bisect import bisect_left
from collections import Counter
from functools import cached_property
from operator import itemgetter

from backportbot.engine.diff.text import names_in, tokens, unspaced
from backportbot.engine.source.languages import plain
from backportbot.git.process import decode, encode

_WORDLESS = re.compile(r"\W*(?:else|end|fi|done|try|finally)?\W*")
_COMMENT = re.compile(r"\s*(?:#(?:\s|$)|//(?!go:)|/\*(?!.*\*/\s*\S)|\*(?:/|\s*$))")
_STARRED = re.compile(r"\s*\*\s")
_OPENS_COMMENT = re.compile(r"(?<![\w.*])/\*(?!.*\*/)")  # and is no pattern, as docs/* is
_TRAILING_COMMENT = re.compile(r""" (?:(?<=\S ) ?# |(?<=[;{},] ) *//|(?<=\S ) */\*(?=.*\*/\r?$))[^"'\n]*$""", re.M)
_DOCSTRING = re.compile(r'\s*r?"""')
_SIGNS_TO_SPACES = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256))
_KEPT_LINES = 50_000
_FEW_NAMES = 30


class _Forms(dict[str, tuple[str, str, str]]):
    """Each line as a row, as code and as a key. Versions share most lines, so each is worked out and held once."""

    def __missing__(self, row: str) -> tuple[str, str, str]:
        if len(self) >= _KEPT_LINES:
            self.clear()
        code = _TRAILING_COMMENT.sub("", row) if " /" in row or " #" in row else row
        forms = self[row] = row, code, unspaced(code)
        return forms


_FORMS = _Forms()


class ComparedFile:
    """`rows` are the lines that are not blank, `code` the same without a comment at the end, `keys` without spaces."""

    def __init__(self, text: str) -> None:
        forms = list(map(_FORMS.__getitem__, filter(str.strip, text.split("\n"))))
        self.rows: list[str] = list(map(itemgetter(0), forms))
        self.code: list[str] = list(map(itemgetter(1), forms))
        self.keys: list[str] = list(map(itemgetter(2), forms))
        self._names_sought = self._lines_sought = 0
        self._telling: dict[int, bool] = {}
        self._outline = plain.Outline(self.code)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.keys)

    @cached_property
    def unique(self) -> dict[str, int]:
        """Where each line that occurs once is."""
        counts = self.counts
        return {key: index for index, key in enumerate(self.keys) if counts[key] == 1}

    def has_name(self, name: str) -> bool:
        """Listing all names costs as much as searching for some dozens."""
        self._names_sought += 1
        if self._names_sought <= _FEW_NAMES:
            if f" {name} " in self._words:
                return True
            if self._words.isascii() or name not in self._words:  # other signs may still cling to a word
                return False
        return name in self._names

    @cached_property
    def _words(self) -> str:
        return decode(encode(f" {' '.join(self.code)} ").translate(_SIGNS_TO_SPACES))

    @cached_property
    def _names(self) -> set[str]:
        words = set(self._words.split(" "))  # far fewer to search
        return names_in(" ".join(words))

    def lines_with(self, names: set[str]) -> set[int]:
        """Those that hold all of these tokens. An index costs as much as some dozens of searches."""
        self._lines_sought += 1
        if self._lines_sought <= _FEW_NAMES:
            longest = max(names, key=len)
            return {index for index, code in enumerate(self.code) if longest in code and names.issubset(tokens(code))}
        rarest, *others = sorted((self._lines_by_token.get(name, set()) for name in names), key=len)
        return rarest.intersection(*others)

    @cached_property
    def _lines_by_token(self) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {}
        for index, code in enumerate(self.code):
            for token in tokens(code):
                found.setdefault(token, set()).add(index)
        return found

    @cached_property
    def functions(self) -> set[str]:
        return plain.functions(self.code)

    def function_at(self, index: int) -> str | None:
        return self._outline.function_at(index)

    def count_in(self, function: str | None, key: str) -> int:
        return sum(self.function_at(index) == function for index, other in enumerate(self.keys) if other == key)

    def is_heading(self, index: int) -> bool:
        return plain.is_heading(self.code, index)

    def is_import(self, index: int) -> bool:
        return self._outline.is_in_import(index)

    def is_comment(self, index: int) -> bool:
        row = self.rows[index]
        if _COMMENT.match(row) or (_STARRED.match(row) and self._is_in_block_comment(index)):
            return True
        return index in self._docstrings

    def is_telling(self, index: int) -> bool:
        """Braces and comments say nothing of what a piece of code does."""
        if index not in self._telling:
            self._telling[index] = not (_WORDLESS.fullmatch(self.code[index]) or self.is_comment(index))
        return self._telling[index]

    def _is_in_block_comment(self, index: int) -> bool:
        """Anywhere else, a star starts an item of a list."""
        above = bisect_left(self._comment_marks, index)
        return bool(above and _OPENS_COMMENT.search(self.rows[self._comment_marks[above - 1]]))

    @cached_property
    def _comment_marks(self) -> list[int]:
        return [
            index for index, row in enumerate(self.rows) if "*/" in row or ("/*" in row and _OPENS_COMMENT.search(row))
        ]

    @cached_property
    def _docstrings(self) -> set[int]:
        found: set[int] = set()
        quotes = iter([index for index, row in enumerate(self.rows) if '"""' in row])
        for start in quotes:
            is_left_open = self.rows[start].count('"""') % 2
            end = next(quotes, start) if is_left_open else start
            starts_a_body = not start or self.keys[start - 1].endswith(":")
            if starts_a_body and _DOCSTRING.match(self.rows[start]):
                found.update(range(start, end + 1))
        return found
