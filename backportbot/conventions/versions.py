"""Versions as projects spell them, in tags, changelogs, and the names of branches and issues."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from backportbot.conventions.patterns import compiled_on_use

Numbers = tuple[int, ...]

# The stages before a release, earliest first, each with its spellings.
_STAGES = (
    ("dev", "snapshot", "nightly", "canary"),
    ("alpha", "a"),
    ("beta", "b"),
    ("milestone", "m"),
    ("preview", "pre"),
    ("rc", "cr"),
)
_STAGE_RANKS = {word: rank for rank, words in enumerate(_STAGES) for word in words}
_DEVELOPMENT, _CANDIDATE, _FINAL = _STAGE_RANKS["dev"], _STAGE_RANKS["rc"], len(_STAGES)

_DOTTED = r"\d{1,20}(?:\.\d{1,20})+(?:_\d{1,20})?"
_STAGE_WORD = "|".join(sorted(_STAGE_RANKS, key=len, reverse=True))
_STAGE = rf"(?:[-._~]?(?:{_STAGE_WORD})(?:[-.]?\d{{1,20}})?){{1,3}}"
_POST = r"[-._]?post\d{1,20}"
_TAG = compiled_on_use(
    r"(?P<prefix>[a-z]*|v\.|@?[a-z][\w./-]*?[-/_@](?:v\.?|r)?)"
    # A lone number is a version only before a stage, as in REL_17_BETA1.
    rf"(?P<digits>{_DOTTED}|\d+(?:_\d+)+|\d+(?=[-._](?:alpha|beta|rc)))"
    rf"(?:(?P<stage>{_STAGE})|(?P<post>{_POST}))?"
    r"(?P<label>[-._](?:final|release|stable|ga|lts))?"
    r"(?P<build>\+[\w.-]+)?",
    re.I,
)
_IN_TEXT = compiled_on_use(
    rf"(?<![\w.])(?P<prefix>v?)(?P<digits>{_DOTTED})(?:(?P<stage>{_STAGE})\b|(?P<post>{_POST})\b)?", re.I
)
_LONGEST_NAME = 100
_NAMES_NO_PRODUCT = {"v", "r", "rel", "release", "releases", "version", "stable", "tag", "tags"}
_FIRST_YEAR = 1990

_BRANCH = compiled_on_use(
    r"(?:(?:release|releng|rel|stable|maintenance|maint|support|branch|version|lts|series)(?:e?s)?[-/_.]?){0,2}"
    r"[vr]?(?!\d{4}-\d\d-\d\d)\d+(?:[-._](?:\d+(?:xx)?|[xyz]))*"
    r"(?:[-._/]?(?:x|stable|lts|release|staging|branch|maintenance|maint|support|hotfix|fixes|patches|series))?",
    re.I,
)
_PICKING = r"(?:back-? ?port|cherry.?pick)"
_TRACKING_WORDS = compiled_on_use(rf"{_PICKING}|track(?:ing|er)|release (?:plan|checklist|blocker)", re.I)
_COLLECTION = compiled_on_use(
    rf"{_PICKING}s\b|(?:{_PICKING}(?:ing)?|release) (?:list|track|effort|plan|checklist|blockers|candidates)", re.I
)
_STOCK_WORDS = compiled_on_use(
    rf"\[[^\]]*\]|\b(?:{_PICKING}(?:ing|ed)?|track(?:ing|er)|issues?|releases?|branch|version|patch|list|meta|umbrella"
    r"|fixes|bugfixes|bug|prs|pull requests|changes|commits|patches|requests|pending|master|main|trunk"
    r"|the|to|for|from|of|in|into|on|and|be)\b",
    re.I,
)
_ONE_CHANGE = compiled_on_use(
    r"[#!]\d|\b(?:GH|PR|MR|CVE)[- ]?\d|/(?:pulls?|merge_requests|commit)/"
    r"|\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}\b",
    re.I,
)


@dataclass(frozen=True)
class Version:
    """Each part is kept as it was written, with its punctuation, so `str` gives the project's spelling back.

    `<` and `rank` go by meaning, where 1.2 and v1.2.0.Final are level. `==` goes by spelling.
    """

    prefix: str  # "v", "netty-", "REL_", "api/v"
    digits: str  # "19.03.15", "16_3"
    stage: str = ""  # "-rc.1", "b2", ".dev0"
    post: str = ""  # ".post1"
    label: str = ""  # ".Final", "-release"
    build: str = ""  # "+k3s1"

    def __str__(self) -> str:
        return self.prefix + self.bare + self.label + self.build

    def __lt__(self, other: Self) -> bool:
        return self.rank < other.rank

    @property
    def bare(self) -> str:
        """As a changelog's heading has it."""
        return self.digits + self.stage + self.post

    @property
    def numbers(self) -> Numbers:
        return numbers_in(self.digits)

    @property
    def significant_numbers(self) -> Numbers:
        """Without the zeros at the end, which a project may leave out."""
        numbers = self.numbers
        while numbers and not numbers[-1]:
            numbers = numbers[:-1]
        return numbers

    @property
    def rank(self) -> tuple[Numbers, tuple[tuple[int, int], ...], Numbers, bool, Numbers]:
        stages = (*self._stages, (_FINAL, 0))
        return self.significant_numbers, stages, numbers_in(self.post), bool(self.build), numbers_in(self.build)

    @property
    def product(self) -> tuple[str, ...]:
        """The words that say which of a repository's products this is a version of. Most have none."""
        return product_words(self.prefix.casefold().removesuffix("v"))

    @property
    def is_stable(self) -> bool:
        return not self.stage and not self.is_development

    @property
    def is_candidate(self) -> bool:
        return [stage for stage, _ in self._stages] == [_CANDIDATE]

    @property
    def is_development(self) -> bool:
        """Whether it marks work between releases, as 1.5.dev0, 1.5-SNAPSHOT and 1.5.0+dev do."""
        return self.build.casefold() == "+dev" or any(stage == _DEVELOPMENT for stage, _ in self._stages)

    @property
    def is_dated(self) -> bool:
        return are_dated(self.numbers)

    @property
    def serial(self) -> int:
        """The 2 of rc2."""
        return self._stages[-1][1] if self.stage else 0

    def with_numbers(self, numbers: Numbers) -> Self:
        """The stable version with these numbers, spelt like this one: its prefix, separators, padding and label."""
        written, separators = re.findall(r"\d+", self.digits), re.findall(r"\D", self.digits)
        usual_separator = separators[0] if separators else "_" if self.stage.startswith("_") else "."
        digits = ""
        for place, number in enumerate(numbers):
            if place:
                digits += separators[place - 1] if place <= len(separators) else usual_separator
            digits += _padded_like(written[place] if place < len(written) else "", number)
        return replace(self, digits=digits, stage="", post="", build="")

    def with_stage(self, stage: str, serial: int) -> Self:
        """The prerelease whose stage is spelt like `stage`, such as "-rc.1", and has another serial number."""
        word = stage.rstrip("0123456789")
        return replace(self, stage=word + _padded_like(stage.removeprefix(word), serial), post="", label="")

    @property
    def _stages(self) -> list[tuple[int, int]]:
        found = re.findall(rf"({_STAGE_WORD})[-.]?(\d*)", self.stage.casefold())
        return [(_STAGE_RANKS[word], int(serial or 0)) for word, serial in found]


def parse(tag: str) -> Version | None:
    """The version that a whole name is."""
    found = _TAG.fullmatch(tag) if len(tag) <= _LONGEST_NAME else None
    return Version(**found.groupdict("")) if found else None


def lowest_first(found: Sequence[Version]) -> list[Version]:
    """Of a release that was tagged in two spellings, the project's usual one comes last."""
    prefixes = Counter(version.prefix for version in found)
    return sorted(found, key=lambda version: (version.rank, prefixes[version.prefix]))


def find_all(text: str) -> list[tuple[int, Version]]:
    """The versions that a heading or a path mentions, each after its offset."""
    return [(found.start(), Version(**found.groupdict(""))) for found in _IN_TEXT.finditer(text)]


def find(text: str) -> Version | None:
    return next((version for _, version in find_all(text)), None)


def is_stable_tag(name: str) -> bool:
    version = parse(name)
    return version is not None and version.is_stable


def numbers_in(text: str) -> Numbers:
    return tuple(map(int, re.findall(r"\d{1,20}", text)))


def are_dated(numbers: Numbers) -> bool:
    return any(number >= _FIRST_YEAR for number in numbers)


def product_words(text: str) -> tuple[str, ...]:
    return tuple(word for word in re.findall(r"[a-z][a-z\d]*", text.casefold()) if word not in _NAMES_NO_PRODUCT)


def _padded_like(model: str, number: int) -> str:
    return str(number).zfill(len(model) if model.startswith("0") else 1)


def is_release_branch(name: str) -> bool:
    return bool(_BRANCH.fullmatch(name[:_LONGEST_NAME]))


def series(branch: str) -> Numbers:
    """The numbers that a release branch's versions start with. Any other branch has none."""
    return numbers_in(branch) if is_release_branch(branch) else ()


def order(branch: str) -> tuple[float, ...]:
    """Sorts branches: 3.9 before 3.10, and both before 3.x. Tags sort as `Version`s."""
    return tuple(float(part.replace("x", "inf")) for part in re.findall(r"\d+|(?<=\.)x\b", branch))


def version(branch: str) -> str:
    found = re.search(r"\d.*", branch)
    return found[0] if found and is_release_branch(branch) else branch


def spellings(branch: str) -> list[str]:
    """The ways to write a branch's version: 1.8 and 1.8.x are one series."""
    short = re.fullmatch(r"(\d+\.\d+)(?:\.x)?", version(branch))
    return [short[1], f"{short[1]}.x"] if short else [version(branch)]


def names_one_change(title: str) -> bool:
    return bool(_ONE_CHANGE.search(title))


def names_a_collection(title: str) -> bool:
    """Such as "Backports for 1.8"."""
    return bool(_COLLECTION.search(title))


def is_tracking_title(title: str, branch: str) -> bool:
    """Whether an issue's title is about all the backports to exactly this version: 1.8 is neither 1.8.1 nor 11.8."""
    written = "|".join(map(re.escape, spellings(branch)))
    exact = rf"(?<![\w.])(?:{re.escape(branch)}|(?:v\.?)?(?:{written}))(?![\w]|[.-]\w)"
    rest, mentions = re.subn(exact, " ", title, flags=re.I)
    if not mentions or not _TRACKING_WORDS.search(rest) or names_one_change(rest):
        return False
    # "Backport the parser fix to 1.8" has a subject of its own.
    has_subject = re.search(r"\w", _STOCK_WORDS.sub("", rest))
    return names_a_collection(rest) or not has_subject
