"""What kind of change something is, from its paths, words and labels."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from pathspec import PathSpec

from backportbot.config import SweepSettings
from backportbot.conventions.patterns import compiled_on_use
from backportbot.model import Change

_FEATURE = compiled_on_use(
    r"(?:\[[^\]]*\] *|[\w/.-]+: )*(?:feat\b|add|introduce|implement|support|new\b|allow|enable|expose)", re.I
)
_FAULT = compiled_on_use(
    r"\b(?:fix(?:es|ed)?\b|bug\b|crash|leak|regression|overflow|race condition|deadlock|segfault|panic|corrupt|cve-"
    r"|use.after.free|out.of.bounds?|wrong|incorrect|broke|fail|unexpected|issues?\b|problem|cause[sd]?\b|reported)",
    re.I,
)
_COSMETIC = compiled_on_use(
    r"\b(?:typos?|spelling|grammar|comments?|clean[- ]?ups?|refactor\w*|renam\w+|simplif\w+|lint\w*|style"
    r"|formatting|reformat\w*|whitespace|unused|nits?|cosmetic|tidy|dead code|reorgani\w+|minor|mov(?:e|ed|ing))\b",
    re.I,
)
_BOT = compiled_on_use(r"\bbot\b|dependabot|renovate", re.I)


def has_word(text: str, words: tuple[str, ...]) -> bool:
    return bool(words and _word_pattern(words).search(text))


def has_label(labels: Iterable[str], wanted: Iterable[str]) -> bool:
    return not {label.casefold().strip() for label in labels}.isdisjoint(label.casefold() for label in wanted)


@cache
def path_matches(path: str, patterns: tuple[str, ...]) -> bool:
    """Whether gitignore-style patterns cover a path, in any letter case."""
    return _path_matcher(patterns)(path.casefold())


def is_fix(settings: SweepSettings, titles: str, labels: Sequence[str], description: str) -> bool:
    if has_word(titles, settings.fix_words) or has_label(labels, settings.fix_labels):
        return True
    # The bulleted subjects of a squash ("* fix lint") describe its review, not its purpose.
    prose = re.sub(r"^[*-] .*", "", description, flags=re.M)
    return not _FEATURE.match(titles) and bool(_FAULT.search(prose))


def reads_like_fix(settings: SweepSettings, change: Change) -> bool:
    subjects = "\n".join([change.title, *(commit.subject for commit in change.commits)])
    described = "\n".join(commit.message for commit in change.commits)
    return is_fix(settings, subjects, change.labels, described)


def looks_like_feature(settings: SweepSettings, title: str) -> bool:
    return bool(_FEATURE.match(title)) and not has_word(title, settings.fix_words)


def announces_an_addition(title: str) -> bool:
    return bool(_FEATURE.match(title))


def is_cosmetic(title: str) -> bool:
    return bool(_COSMETIC.search(title))


def is_by_bot(change: Change) -> bool:
    return bool(change.pull and change.pull.author.is_bot) or bool(_BOT.search(" ".join(change.commits[0].author)))


def says_it_mends(settings: SweepSettings, change: Change) -> bool:
    """Stricter than `is_fix`, since it makes the change a follow-up of whatever wrote the lines that it edits."""
    if has_label(change.labels, settings.fix_labels):
        return True
    return has_word(change.title, settings.fix_words) and not (
        is_cosmetic(change.title) or _FEATURE.match(change.title)
    )


@cache
def _word_pattern(words: tuple[str, ...]) -> re.Pattern[str]:
    choices = (re.escape(word.removesuffix("*")) + ("" if word.endswith("*") else r"(?!\w)") for word in words)
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(choices)})", re.I)


@cache
def _path_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    spec = PathSpec.from_lines("gitignore", map(str.casefold, patterns), backend="simple")
    # Few paths match, and one search for what each pattern spells out tells that of most.
    spelt_out = re.compile("|".join(re.escape(_longest_word(pattern.casefold())) for pattern in patterns))
    return lambda path: bool(spelt_out.search(path)) and spec.match_file(path)


def _longest_word(pattern: str) -> str:
    """Letters that every path holds which the pattern matches."""
    return "" if "[" in pattern else max(re.split(r"[^a-z]+", pattern), key=len)
