"""References to pull requests, issues and commits, and the one scanner that finds them in text."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from backportbot import dialects
from backportbot.dialects import NUMBER, Dialect
from backportbot.errors import UsageError
from backportbot.model import Key

COMMIT_ID = r"\b[0-9a-f]{7,40}\b"
# In `Masked.text`, each reference is one of these characters, so that a phrase need not know how any forge spells one.
NUMBERED, COMMIT = "\ue000", "\ue001"
_UNMASKABLE = str.maketrans(NUMBERED + COMMIT, "\ufffd\ufffd")
_ID_IN_PROSE = r"(?=[a-f]*\d)[0-9a-f]{7,40}"  # without a digit, it may be a word
# Debuggers and sanitisers number the frames of a stack as a forge numbers pull requests.
_STACK_FRAME = r"#\d{1,3} +(?:0x[0-9a-f]{4}|\S+ \([^()]{0,300}\) at \S+:\d|\S+ \S+ \(\S+\+0x|/\S+\(\d+\):)"
_JOINER = re.compile(r"[ ,&+]{0,4}(?:and )?")


class OwnNames(NamedTuple):
    """How a run tells its own repositories from others."""

    paths: tuple[str, ...] = ()  # none in a clone that has no remote
    is_source: Callable[[str], bool] = lambda _: True  # it may ask the forge, which knows former names


_own_names = ContextVar("own_names", default=OwnNames())  # noqa: B039 (it is immutable)


class ReferenceKind(Enum):
    PULL = auto()
    ISSUE = auto()
    PULL_OR_ISSUE = auto()  # on a forge that counts them together
    COMMIT = auto()


class Reference(NamedTuple):
    kind: ReferenceKind
    name: str  # a number, or a commit's id as it was written
    repository: str = ""  # empty when it names none
    start: int = 0
    end: int = 0

    @property
    def is_commit(self) -> bool:
        return self.kind is ReferenceKind.COMMIT

    @property
    def may_be_pull(self) -> bool:
        return self.kind in (ReferenceKind.PULL, ReferenceKind.PULL_OR_ISSUE)

    @property
    def is_only_an_issue(self) -> bool:
        """Where the two are counted together, even an issue's URL leads to the pull request of that number."""
        return self.kind is ReferenceKind.ISSUE and not dialects.current().shares_numbers

    @property
    def is_ours(self) -> bool:
        """Whether it may be this project's, going by the last part of the name, which forks and transfers keep.

        No server is asked, so this is the one to use on a commit's message, which may be unpublished.
        """
        return not self.repository or may_be_ours(self.repository)

    @property
    def is_in_source(self) -> bool:
        """Whether it is in the very repository that fixes come from. Only for text that the forge has already."""
        return not self.repository or _own_names.get().is_source(self.repository)

    @property
    def key(self) -> Key:
        return Key(self.name[:10])

    def spelt(self, repository: str = "") -> str:
        """In its short form, as a reference into a repository."""
        if self.kind is ReferenceKind.ISSUE:
            return repository + dialects.current().issue(self.name)
        return self.key.reference(repository)


class Masked(NamedTuple):
    """A text with one character in the place of each reference, for phrases to be matched against."""

    text: str
    by_position: dict[int, Reference]

    def within(self, start: int, end: int) -> list[Reference]:
        return [self.by_position[at] for at in range(start, end) if at in self.by_position]

    def matched(self, phrase: re.Pattern[str]) -> list[Reference]:
        """The references inside each match of a phrase."""
        return [found for match in phrase.finditer(self.text) for found in self.within(*match.span())]

    def first_matched(self, phrase: re.Pattern[str]) -> list[Reference]:
        """The first in each match, for a phrase that goes on with free text, such as a branch's name."""
        return [found for match in phrase.finditer(self.text) for found in self.within(*match.span())[:1]]


@contextmanager
def belonging_to(names: OwnNames) -> Iterator[None]:
    """Says for the length of a run which repositories' references are ours."""
    token = _own_names.set(names)
    try:
        yield
    finally:
        _own_names.reset(token)


def may_be_ours(repository: str) -> bool:
    own = [_last_part(path) for path in _own_names.get().paths]
    return not own or _last_part(repository) in own


def find(text: str, *, ids_of_digits: bool = False) -> list[Reference]:
    """Every reference, in order. A long number is a commit only with `ids_of_digits`, or in a commit's URL."""
    dialect, found = dialects.current(), []
    for match in _scanner(dialect).finditer(text):
        reference = _read(match, dialect)
        if reference and (ids_of_digits or not (match["bare_id"] or "").isdigit()):
            found.append(reference)
    return found


def mask(text: str, *, ids_of_digits: bool = False) -> Masked:
    """Phrases such as "backport of" are matched over this, so that no pattern has to spell a reference."""
    text = text.translate(_UNMASKABLE) if NUMBERED in text or COMMIT in text else text
    pieces, by_position, copied, length = [], {}, 0, 0
    for reference in find(text, ids_of_digits=ids_of_digits):
        length += reference.start - copied
        by_position[length] = reference
        pieces += [text[copied : reference.start], COMMIT if reference.is_commit else NUMBERED]
        copied, length = reference.end, length + 1
    return Masked("".join([*pieces, text[copied:]]), by_position)


def leading(line: str) -> list[Reference]:
    """Those that a line starts with, as in `#1, #2 and #3: the parser`."""
    run: list[Reference] = []
    for found in filter(stands_for_a_change, find(line, ids_of_digits=True)):
        if not _JOINER.fullmatch(line[run[-1].end if run else 0 : found.start].lstrip("*_")):
            break
        run.append(found)
    return run


def whole(word: str) -> Reference | None:
    """The reference that a word is, with nothing around it. A bare number is a pull request's or an issue's."""
    word = word.strip()
    if re.fullmatch(NUMBER, word):
        return Reference(ReferenceKind.PULL_OR_ISSUE, word)
    return next((found for found in find(word, ids_of_digits=True) if (found.start, found.end) == (0, len(word))), None)


def stands_for_a_change(found: Reference) -> bool:
    """For a place where one is expected. Ten digits pass as a commit, since one short id in a hundred has no letter."""
    return not (found.is_commit and not found.repository and re.fullmatch(NUMBER, found.name))


def our_pulls(found: Iterable[Reference]) -> list[int]:
    """The numbers of those that may be this repository's pull requests, each once."""
    return list(dict.fromkeys(int(each.name) for each in found if each.may_be_pull and each.is_ours))


def source_pulls(found: Iterable[Reference]) -> list[int]:
    """The same for text that the forge has already, where it can be asked about a name."""
    return list(dict.fromkeys(int(each.name) for each in found if each.may_be_pull and each.is_in_source))


def pulls_in(text: str) -> list[int]:
    return our_pulls(find(text))


def bracketed_pulls(text: str) -> list[int]:
    """Those that stand as a forge adds them to a subject: `Fix the parser (#12)`."""
    if "(" not in text:
        return []
    return our_pulls(each for each in find(text) if text[: each.start][-1:] + text[each.end :][:1] == "()")


def is_commit(word: str) -> bool:
    return bool(re.fullmatch(_ID_IN_PROSE, word, re.I))


def number_in(text: str, *, of_pull: bool = False) -> int:
    """The issue or pull request that a user names."""
    found, dialect = whole(text), dialects.current()
    spelt = dialect.pull if of_pull else dialect.issue
    if not found or found.is_commit:
        raise UsageError("bad_number", f"{text!r} is not a number, {spelt('number')} or URL.")
    if not dialect.shares_numbers and found.kind is (ReferenceKind.ISSUE if of_pull else ReferenceKind.PULL):
        problem = f"{text} is an issue" if of_pull else f"{text} is no issue"
        raise UsageError("bad_number", f"On {dialect.name}, {problem}. Did you mean {spelt(found.name)}?")
    if not (found.is_ours or found.is_in_source):
        raise UsageError("other_repository", f"{text} is in another repository.")
    return int(found.name)


def _last_part(path: str) -> str:
    return path.rpartition("/")[2].casefold()


@cache
def _scanner(dialect: Dialect) -> re.Pattern[str]:
    marks = "|".join(map(re.escape, dict.fromkeys([dialect.pull_mark, dialect.issue_mark])))
    other_marks = "|".join([*map(re.escape, dialect.other_marks), f"PR ?{re.escape(dialect.pull_mark)}"])
    page = (
        rf"https?://[^\s/]{{1,255}}/(?P<linked>{dialect.project_path})"
        rf"(?:{dialect.pull_page}(?P<pull>{NUMBER})|{dialect.issue_page}(?P<issue>{NUMBER})"
        rf"|{dialect.commit_page}(?P<linked_id>{COMMIT_ID}))"
        r"(?:[/#?][\w/#?=&%:.+~-]{0,500}(?<![.:])|\.(?:patch|diff)\b)?"
    )
    # A link is one reference, whatever its text says.
    link_start = r"(?:(?P<markdown>\[[^\[\]]{0,300}\]\()|(?P<html><a href=[\"'])|(?P<angle><))?"
    link_end = r"(?(markdown)\)?)(?(html)(?:[^<>]{0,200}>[^<>]{0,300}</a>)?)(?(angle)>?)"
    forms = (
        link_start + page + link_end,
        r"https?://\S+",  # any other URL holds no reference
        _STACK_FRAME,
        rf"(?<![\w&/#])(?:(?P<named>(?<![.-]){dialect.project_path})?(?P<mark>{marks})|(?P<other>{other_marks}))"
        rf"(?P<number>{NUMBER})",
        rf"(?<![\w/.#@-])(?:(?P<holder>{dialect.project_path})@)?(?P<bare_id>{_ID_IN_PROSE})\b(?![.-]\w)",
    )
    return re.compile("|".join(forms), re.I)


def _read(match: re.Match[str], dialect: Dialect) -> Reference | None:
    repository = match["linked"] or match["named"] or match["holder"] or ""
    if commit := match["linked_id"] or match["bare_id"]:
        return Reference(ReferenceKind.COMMIT, commit.lower(), repository, *match.span())
    if not (number := match["pull"] or match["issue"] or match["number"]):
        return None
    if match["pull"]:
        kind = ReferenceKind.PULL
    elif dialect.shares_numbers:
        kind = ReferenceKind.PULL_OR_ISSUE if match["number"] else ReferenceKind.ISSUE
    else:
        kind = (
            ReferenceKind.PULL if dialect.pull_mark in (match["mark"] or match["other"] or "") else ReferenceKind.ISSUE
        )
    return Reference(kind, number, repository, *match.span())
