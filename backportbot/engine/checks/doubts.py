"""Why a file needs a person's look."""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import NamedTuple

from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff.conflict_hunks import ConflictHunk


class DoubtKind(StrEnum):
    RULE = auto()  # a rule that needs judgement was used
    UNBALANCED = auto()
    ENTANGLED = auto()
    ALIKE = auto()  # as entangled, but the lines share only words of the language
    SIZE = auto()
    SYNTAX = auto()
    UNCHECKED = auto()  # no parser could say whether the syntax is sound
    DOUBLE_KEY = auto()
    MARKER = auto()
    REPEAT = auto()
    MISFILED = auto()
    MISPLACED = auto()
    OMISSION = auto()
    EXTRA = auto()
    NAME = auto()
    ORPHAN = auto()
    SCOPE = auto()
    MEMBER = auto()
    PARAMETERS = auto()
    PARENT = auto()


_ONLY_ASK_FOR_A_LOOK = (
    DoubtKind.RULE,
    DoubtKind.SIZE,
    DoubtKind.ENTANGLED,
    DoubtKind.ALIKE,
    DoubtKind.UNBALANCED,
    DoubtKind.UNCHECKED,
)


class Need(NamedTuple):
    """Something that the fix relies on, which the trunk has and the branch lacks."""

    name: str
    home: str | None  # the trunk's file that provides it, where that is known
    is_met_by: Callable[[str], bool]  # a version of that file; it is kept between runs, so it must pickle


class Doubt(NamedTuple):
    kind: DoubtKind
    path: str
    finding: str  # a sentence that does not name the file, or one that lacks only its subject
    hunk: ConflictHunk | None = None  # the conflict that it is about
    quote: str | None = None  # or the result's line
    need: Need | None = None
    is_file_the_subject: bool = False

    @classmethod
    def about_file(
        cls, kind: DoubtKind, path: str, predicate: str, quote: str | None = None, need: Need | None = None
    ) -> "Doubt":
        """`predicate` is what the file does, such as "no longer parses."."""
        return cls(kind, path, predicate, quote=quote, need=need, is_file_the_subject=True)

    @property
    def text(self) -> str:
        """For a list that covers several files."""
        return f"{self.path} {self.finding}" if self.is_file_the_subject else f"{self.path}: {self.finding}"

    @property
    def reason(self) -> str:
        """For a reader who already has the path."""
        return f"It {self.finding}" if self.is_file_the_subject else self.finding[:1].upper() + self.finding[1:]

    @property
    def is_fault(self) -> bool:
        """Whether a better resolution would cure it. The others only ask for a look."""
        return self.kind not in _ONLY_ASK_FOR_A_LOOK

    @property
    def is_minor(self) -> bool:
        """Whether it names nothing to check, or seldom points at a real difference, as `benchmarks.doubts` counts."""
        is_superseded = self.kind is DoubtKind.RULE and self.finding.startswith(Rule.SUPERSEDED.note)
        return is_superseded or self.kind is DoubtKind.ALIKE
