"""Cuts text into lines, names, words and tokens, and says what of its layout does not count."""

import re

Lines = list[str]  # each with its line ending

NAME = re.compile(r"\b[^\W\d]\w*")
_LAYOUT = str.maketrans("", "", " \t\r\n\f\v\"'`,;(){}\\")
_WORD = re.compile(r"[^\W_]+")
_WORD_OR_SIGN = re.compile(r"[^\W_]+|[^\w\s]")
_SYMBOL = re.compile(r"\w+|\S")
_TOKEN = re.compile(r"\w+|[<>=!+*/&|^%~-]+")


def split_lines(text: str) -> Lines:
    """Splits at line feeds alone, as git does."""
    lines = text.splitlines(keepends=True)
    if len(lines) == text.count("\n") + (not text.endswith("\n")):  # it has none of Python's other line breaks
        return lines
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def unspaced(text: str) -> str:
    return "".join(text.split())


def essence(text: str) -> str:
    """Text without what a formatter may change: spacing, quotes, brackets and separators."""
    return text.translate(_LAYOUT)


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def tokens(text: str) -> list[str]:
    """What code says: its whole names, numbers and operators, in order."""
    return _TOKEN.findall(text)


def symbols(text: str) -> list[str]:
    """Its whole names and numbers, and each other sign by itself, in order."""
    return _SYMBOL.findall(text)


def names_in(text: str) -> set[str]:
    """Whatever could be a name, in code, comments and strings alike."""
    return set(NAME.findall(text))


def words(text: str, *, with_signs: bool = False) -> frozenset[str]:
    """What text looks like: `max_size` is two words, so that a line resembles itself after a rename."""
    return frozenset((_WORD_OR_SIGN if with_signs else _WORD).findall(text))
