"""The ways in which a file spells a version. Each finds one in a line, reads it, and writes another like it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Protocol

from backportbot.conventions.versions import Numbers, Version, numbers_in
from backportbot.release.preparing.dates import DATE, redated

_STAGE = (
    r"dev(?:el)?|snapshot|alpha|beta|rc|pre(?:view)?|post|final|release|stable|ga|git|next|nightly|unreleased|a|b|m"
)
_SUFFIX = rf"(?:[-._~]?(?i:{_STAGE})(?:[-.]?\d{{1,9}})?(?![A-Za-z]))*(?:\+[\w.]*\w|\+)?"
_DIGITS = r"\d{1,9}(?:\.\d{1,9}){1,3}|\d{1,9}(?:_\d{1,9}){1,3}|\d{1,9}(?:-\d{1,9}){2}"
_COMMA = r"""["']?, *(?:[A-Za-z_]+ ?[:=] ?)?["']?"""
_LISTED_STAGE = re.compile(r"""(, *["'])(alpha|beta|rc|candidate|final|dev|)(["'], *)(\d+)""")
_LISTED_WORDS = {"a": "alpha", "b": "beta"}
_HEX_STAGES = {"alpha": 0xA0, "beta": 0xB0, "rc": 0xC0, "": 0xF0}
_UNRELEASED = re.compile(r"[-._~+]?(?<![a-z])(?:dev|snapshot|alpha|beta|rc|pre|git|next|[ab]\d).*|\+$", re.I)
_WIDTH = 3  # major, minor and patch


def padded(numbers: Numbers, width: int = _WIDTH) -> Numbers:
    return numbers + (0,) * (width - len(numbers))


class Spelling(Protocol):
    @property
    def pattern(self) -> str:
        """A regular expression without groups, for any version."""

    def holds(self, text: str, version: Version) -> bool:
        """Whether the text has the version's numbers."""

    def write(self, model: str, version: Version) -> str:
        """`model` is how an earlier release was written."""


class Dotted:
    """1.5.0, 1_5_0, 1.5.0+dev and 1.5.0.Final."""

    pattern = rf"(?<!\d)(?<!\d[._])(?:{_DIGITS})(?!\d){_SUFFIX}"

    def numbers(self, text: str) -> Numbers:
        return numbers_in(self._split(text)[0])

    def holds(self, text: str, version: Version) -> bool:
        return padded(self.numbers(text), 4) == padded(version.numbers, 4)

    def write(self, model: str, version: Version) -> str:
        digits, suffix = self._split(model)
        numbers = padded(version.significant_numbers, len(numbers_in(digits)))
        if version.build and "+" in suffix:
            suffix = suffix.partition("+")[0] + version.build
        suffix = re.sub(r"[-._]?post\d+", "", suffix)
        ending = version.stage or version.post + suffix
        return Version("", digits).with_numbers(numbers).digits + ending

    def _split(self, text: str) -> tuple[str, str]:
        digits = re.match(_DIGITS, text)
        assert digits
        return digits[0], text[digits.end() :]


class Listed:
    """(6, 3, 7, "final", 1), 6,3,7,0 and major=6, minor=3, patch=7."""

    pattern = (
        rf"""(?<![\w.])(?<!\d,)(?<!\d, )\d{{1,9}}(?:{_COMMA}\d{{1,9}}){{2}}(?![\w.])(?:, *["'][a-z]*["'], *\d+)?"""
    )

    def holds(self, text: str, version: Version) -> bool:
        return numbers_in(text)[:_WIDTH] == padded(version.numbers)

    def write(self, model: str, version: Version) -> str:
        numbers = iter(padded(version.numbers))
        text = re.sub(r"\d+", lambda _: str(next(numbers)), model, count=_WIDTH)
        if stage := _stage_word(version):
            return _LISTED_STAGE.sub(lambda found: f"{found[1]}{stage}{found[3]}{version.serial}", text)
        return text


class Hexadecimal:
    """0x00070205, with a byte for each number. A last byte may give the stage, as in 0x030c01f0."""

    pattern = r"\b0[xX][0-9a-fA-F]{5,8}(?![0-9a-fA-F])"

    def __init__(self, shift: int) -> None:
        self._shift = shift

    def holds(self, text: str, version: Version) -> bool:
        return int(text, 16) >> self._shift == _packed(version, 256)

    def write(self, model: str, version: Version) -> str:
        last_byte = int(model, 16) % (1 << self._shift)
        if last_byte == _HEX_STAGES[""] or 0xA0 <= last_byte <= 0xCF:
            last_byte = _HEX_STAGES.get(_stage_word(version), _HEX_STAGES["rc"]) + min(version.serial, 0xF)
        value = _packed(version, 256) << self._shift | last_byte
        return model[:2] + format(value, f"0{len(model) - 2}{'X' if re.search('[A-F]', model) else 'x'}")


class Decimal:
    """10203 or 1002003."""

    pattern = r"(?<![\w.])\d{5,10}(?![\d.])"

    def __init__(self, base: int) -> None:
        self._base = base

    def holds(self, text: str, version: Version) -> bool:
        return int(text) == _packed(version, self._base)

    def write(self, model: str, version: Version) -> str:
        return str(_packed(version, self._base)).zfill(len(model) if model.startswith("0") else 1)


@dataclass(frozen=True)
class OneNumber:
    """The major, minor or patch number, on a line of its own. It may be quoted with its dot, as ".7" is."""

    index: int
    pattern = r"""(?:(?<![\w.])|(?<=["'\[]\.))\d{1,9}(?![\w.])"""

    def holds(self, text: str, version: Version) -> bool:
        return int(text) == padded(version.numbers, self.index + 1)[self.index]

    def write(self, model: str, version: Version) -> str:
        return str(padded(version.numbers, self.index + 1)[self.index])


class ReleaseDay:
    """A date beside the version, as in the title of a manual page."""

    pattern = DATE

    def holds(self, text: str, version: Version) -> bool:
        return True

    def write(self, model: str, version: Version) -> str:
        return redated(model, date.today()) or model


_DOTTED, _DAY = Dotted(), ReleaseDay()
_WHOLE: Sequence[Spelling] = (_DOTTED, Listed(), Hexadecimal(0), Hexadecimal(8), Decimal(100), Decimal(1000))


class Slot(NamedTuple):
    spelling: Spelling
    model: str


class VersionLine(NamedTuple):
    """A line, cut into the versions that it has and the text around them."""

    texts: tuple[str, ...]  # one more than there are slots
    slots: tuple[Slot, ...]

    def read(self, line: str) -> Sequence[str]:
        """What another line has in the slots. Nothing, if it differs elsewhere in more than its spaces."""
        if not all(text.strip() in line for text in self.texts if len(text.split()) == 1):
            return ()
        found = re.fullmatch(self._pattern, line)
        return found.groups() if found else ()

    def holds(self, line: str, version: Version) -> bool:
        values = self.read(line)
        return bool(values) and all(s.spelling.holds(text, version) for s, text in zip(self.slots, values, strict=True))

    def write(self, version: Version, over: str = "") -> str:
        """The line for a version, with the spaces of the line that it is written `over`."""
        values = [slot.spelling.write(slot.model, version) for slot in self.slots]
        found = re.fullmatch(self._pattern, over)
        if not found:
            return "".join(text + value for text, value in zip(self.texts, [*values, ""], strict=True))
        compared = zip(self.slots, found.groups(), values, strict=True)
        if all(old == new for slot, old, new in compared if slot.spelling is not _DAY):
            return over  # it keeps the day on which it was set
        for group in range(len(values), 0, -1):
            over = over[: found.start(group)] + values[group - 1] + over[found.end(group) :]
        return over

    def released(self) -> "VersionLine":
        """For a model that was written between releases: without its "-dev", and "final" for its "alpha"."""
        slots = []
        for spelling, model in self.slots:
            final = _LISTED_STAGE.sub(r"\1final\3\4", model)
            slots.append(Slot(spelling, _UNRELEASED.sub("", model) if spelling is _DOTTED else final))
        return self._replace(slots=tuple(slots))

    @property
    def dotted_widths(self) -> list[int]:
        """How many numbers each slot like 1.5 or 1.5.0 has."""
        return [len(_DOTTED.numbers(model)) for spelling, model in self.slots if spelling is _DOTTED]

    @property
    def _pattern(self) -> str:
        texts = [r"\s*".join(map(re.escape, re.split(r"\s+", text))) for text in self.texts]
        slots = [f"({slot.spelling.pattern})" for slot in self.slots]
        return "".join(text + slot for text, slot in zip(texts, [*slots, ""], strict=True))


def version_line(line: str, version: Version, spellings: Sequence[Spelling] = _WHOLE) -> VersionLine | None:
    """The line as a model for other versions, if it has this one."""
    holding = [
        (found, spelling)
        for spelling in spellings
        for found in re.finditer(spelling.pattern, line)
        if spelling.holds(found[0], version)
    ]
    if not holding:
        return None
    days = [(found, _DAY) for found in re.finditer(DATE, line) if not _overlaps(found, holding)]
    texts, slots, end = [], [], 0
    for found, spelling in sorted([*holding, *days], key=lambda each: each[0].start()):
        if found.start() >= end:
            texts.append(line[end : found.start()])
            slots.append(Slot(spelling, found[0]))
            end = found.end()
    return VersionLine((*texts, line[end:]), tuple(slots))


def _overlaps(found: re.Match[str], others: Sequence[tuple[re.Match[str], Spelling]]) -> bool:
    return any(other.start() < found.end() and found.start() < other.end() for other, _ in others)


def _stage_word(version: Version) -> str:
    word = re.search("[a-z]+", version.stage.casefold())
    return _LISTED_WORDS.get(word[0], word[0]) if word else ""


def _packed(version: Version, base: int) -> int:
    major, minor, patch = padded(version.numbers)[:_WIDTH]
    return (major * base + minor) * base + patch
