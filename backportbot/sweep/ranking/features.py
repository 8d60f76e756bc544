"""The signs that a release branch's maintainers will want a change, each with its size and its wording."""

import math
import re
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from backportbot.backport.stages import Assessment
from backportbot.config import Config
from backportbot.conventions import categories, commit_messages, prefixes
from backportbot.conventions.prefixes import Kind
from backportbot.engine.source.roles import FileRole, FileRoles
from backportbot.model import Change, Chosen, ConflictKind, FileChange, Status
from backportbot.sweep.ranking.backport_rates import BackportRates

_SEVERE = {
    "a security flaw": r"cve-\d|ghsa-|security|vulnerab",
    "a crash": r"crash|segfault|segv|panic|null pointer|assertion",
    "a memory error": r"overflow|underflow|use.after.free|double.free|out.of.bound",
    "corrupt or lost data": r"corrupt|data loss",
    "a hang": r"deadlock|hang(?:s|ing)?\b|infinite loop",
    "a leak": r"leak",
    "a race": r"race\b",
}
_SEVERE_WORD = re.compile(rf"\b(?:{'|'.join(f'({words})' for words in _SEVERE.values())})", re.I)
_PLAIN_FIX = re.compile(r"\b(?:fix|bug|hotfix)", re.I)
_FOR_RELEASES = re.compile(r"backport(?!bot)|cherry.?pick|^cc: *<?stable", re.I | re.M)
_REPORTED = re.compile(r"report|reproduc|thanks", re.I)
_BULLET_OR_CREDIT = re.compile(r"^(?:[*-] |[\w-]+-by:).*", re.M)
_LEGAL_TITLE = re.compile(r"licen[sc]|copyright|\bnotice\b", re.I)
_LEGAL_FILES = ("LICENSE", "LICENCE", "NOTICE", "COPYING")
# A news fragment's name says its kind: `123.bugfix.rst`.
_FIX_FRAGMENT = re.compile(r"\.(?:bugfix|fix|security)\b")
_FEATURE_FRAGMENT = re.compile(r"\.(?:feature|removal|breaking|deprecation)\b")


class Sign(StrEnum):
    FIX_WORD = auto()
    PLAIN_FIX = auto()
    SEVERE_TITLE = auto()
    SEVERE_TEXT = auto()
    MENTIONS_BACKPORT = auto()
    REPORTED = auto()
    LEGAL = auto()
    FOLLOW_UP = auto()
    COSMETIC = auto()
    FEATURE = auto()
    BY_BOT = auto()
    APPLIES = auto()
    LINES_ON_BRANCH = auto()
    UNAFFECTED = auto()
    MISSING_FILE = auto()
    NEW_FILE = auto()
    TESTED_FIX = auto()
    UPKEEP_OF_CI = auto()
    NO_CODE = auto()
    SOON_AFTER_CUT = auto()
    FILE_PRECEDENT = auto()
    AUTHOR_PRECEDENT = auto()
    TITLE_PRECEDENT = auto()
    PREFIX_PRECEDENT = auto()
    USUAL_RATE = auto()


class Observed(NamedTuple):
    sign: Sign
    words: str  # empty for a sign that is the same for every change
    size: float = 1


def signs(tried: Assessment, files: Sequence[FileChange], rates: BackportRates, config: Config) -> list[Observed]:
    roles = FileRoles(config.conflicts)
    fragments = "\n".join(file.path for file in files if roles.is_changelog(file.path))
    in_words = list(_in_words(tried.change, fragments, config, is_only_prose=_is_only_prose(files, roles)))
    is_plain_fix = any(each.sign is Sign.PLAIN_FIX for each in in_words)
    return [
        *in_words,
        *_on_branch(tried),
        *_in_files(files, roles, is_plain_fix=is_plain_fix),
        *_beside_code(tried.change, files, roles, rates),
        *_in_rates(tried.change, files, rates),
    ]


def listing_by_rule(
    change: Change, files: Sequence[FileChange], seen: Sequence[Observed], config: Config
) -> bool | None:
    """Whether it is listed whatever its score. None leaves that to the score.

    A change to changelogs alone needs a label. A plain fix must be a person's, to code in files that the branch has.
    """
    if categories.has_label(change.labels, config.sweep.fix_labels):
        return True
    roles = FileRoles(config.conflicts)
    if files and all(roles.is_changelog(file.path) for file in files):
        return False
    if commit_messages.names_only_a_version(change.title):  # the trunk's version is none of the branch's
        return False
    found = {each.sign for each in seen}
    mends_severe_fault = Sign.SEVERE_TITLE in found and found.isdisjoint((Sign.FEATURE, Sign.COSMETIC))
    is_in_doubt = not found.isdisjoint((Sign.BY_BOT, Sign.NO_CODE, Sign.MISSING_FILE))
    return True if (Sign.PLAIN_FIX in found or mends_severe_fault) and not is_in_doubt else None


def _in_words(change: Change, fragments: str, config: Config, *, is_only_prose: bool) -> Iterator[Observed]:
    titles = "\n".join([change.title, *(commit.subject for commit in change.commits)])
    kind = prefixes.read(change.title).kind
    is_labelled = categories.has_label(change.labels, config.sweep.fix_labels)
    is_cosmetic, is_by_bot = categories.is_cosmetic(change.title), categories.is_by_bot(change)
    is_titled_fix = (kind is Kind.FIX or bool(_PLAIN_FIX.search(change.title))) and not is_cosmetic
    is_plain_fix = is_labelled or is_titled_fix or bool(_FIX_FRAGMENT.search(fragments))
    # Prose can describe a grave fault, but mends none.
    severe = None if is_only_prose else _severe_fault(" ".join([change.title, *change.labels]))
    verb = "fixes" if is_plain_fix else "is about"
    what = f"{verb} {severe}" if severe else "is a fix" if is_plain_fix else "reads like a fix"
    # A bot quotes other projects' release notes, and a squash's bullets describe its review.
    text = "" if is_by_bot else "\n".join(commit.message for commit in change.commits)
    prose = _BULLET_OR_CREDIT.sub("", text)
    if severe:
        yield Observed(Sign.SEVERE_TITLE, what)
    if not is_only_prose and (described := _severe_fault(prose)):
        yield Observed(Sign.SEVERE_TEXT, what if severe else f"mentions {described}")
    if is_plain_fix:
        yield Observed(Sign.PLAIN_FIX, what)
    if is_plain_fix or (not is_only_prose and categories.has_word(titles, config.sweep.fix_words)):
        yield Observed(Sign.FIX_WORD, what)
    if _FOR_RELEASES.search(text):
        yield Observed(Sign.MENTIONS_BACKPORT, "mentions backporting")
    if _REPORTED.search(prose.partition("\n")[2]):
        yield Observed(Sign.REPORTED, "seems to answer a report")
    if is_cosmetic or kind is Kind.UPKEEP:
        yield Observed(Sign.COSMETIC, "looks cosmetic" if is_cosmetic else "is marked as upkeep")
    is_marked_feature = kind is Kind.FEATURE or _FEATURE_FRAGMENT.search(fragments)
    is_new_prose = is_only_prose and categories.announces_an_addition(change.title)
    if is_marked_feature or is_new_prose or categories.looks_like_feature(config.sweep, change.title):
        yield Observed(Sign.FEATURE, "looks like a feature")
    if is_by_bot:
        yield Observed(Sign.BY_BOT, "was made by a bot")


def _on_branch(tried: Assessment) -> Iterator[Observed]:
    target, held = tried.target, tried.fault.held
    if tried.choice and tried.choice.code is Chosen.FOLLOW_UP:
        yield Observed(Sign.FOLLOW_UP, tried.choice.text)
    if tried.verdict and tried.verdict.status is Status.CLEAN:
        yield Observed(Sign.APPLIES, "applies cleanly")
    if held is not None:
        extent = "has" if held == 1 else "has most of" if held > 0.5 else "lacks most of" if held else "lacks"
        yield Observed(Sign.LINES_ON_BRANCH, f"{target} {extent} the lines that it changes", 2 * held - 1)
    if tried.fault.affected is False:
        yield Observed(Sign.UNAFFECTED, f"{target} never had what it changes")
    if ConflictKind.MISSING in tried.conflicts.kinds.values():
        yield Observed(Sign.MISSING_FILE, f"edits a file that {target} lacks")


def _in_files(files: Sequence[FileChange], roles: FileRoles, *, is_plain_fix: bool) -> Iterator[Observed]:
    code = [file for file in files if not roles.is_optional(file.path)]
    if any(not file.old for file in code):
        yield Observed(Sign.NEW_FILE, "adds a file")
    if is_plain_fix and code and any(roles.is_test(file.path) for file in files):
        yield Observed(Sign.TESTED_FIX, "comes with a test")


def _beside_code(
    change: Change, files: Sequence[FileChange], roles: FileRoles, rates: BackportRates
) -> Iterator[Observed]:
    """A branch must stay fit to release, and a project that takes most changes takes tests and docs too."""
    paths = [file.path for file in files if not roles.is_changelog(file.path)]
    visible = [path for path in paths if not path.startswith((".", "ci/"))]
    if _LEGAL_TITLE.search(change.title) or any(path.startswith(_LEGAL_FILES) for path in paths):
        yield Observed(Sign.LEGAL, "is about licensing")
    if prefixes.read(change.title).kind is Kind.CI or (paths and not visible):
        yield Observed(Sign.UPKEEP_OF_CI, "is about CI or tools")
    if not any(roles.of(path) is FileRole.CODE for path in visible):
        words = f"changes no code, in a project that backports {rates.usual:.0%} of its changes"
        yield Observed(Sign.NO_CODE, words, 2 * rates.usual - 1)


def _in_rates(change: Change, files: Sequence[FileChange], rates: BackportRates) -> Iterator[Observed]:
    path, of_files = rates.of_files(list(dict.fromkeys(file.path for file in files)))
    word, of_title = rates.of_title(change)
    prefix, of_prefixes = rates.of_prefixes(change)
    yield Observed(Sign.USUAL_RATE, "", math.log(rates.usual / (1 - rates.usual)))
    for sign, whose, record in (
        (Sign.FILE_PRECEDENT, f"to {path}", of_files),
        (Sign.AUTHOR_PRECEDENT, "by its author", rates.of_author(change)),
        (Sign.TITLE_PRECEDENT, f"with '{word}' in the title", of_title),
        (Sign.PREFIX_PRECEDENT, f"marked '{prefix}'", of_prefixes),
    ):
        if record.decided:
            yield Observed(
                sign, f"{record.taken} of {record.decided} recent changes {whose} were backported", record.lift
            )


def _is_only_prose(files: Sequence[FileChange], roles: FileRoles) -> bool:
    return bool(files) and all(roles.of(file.path) in (FileRole.DOCUMENT, FileRole.CHANGELOG) for file in files)


def _severe_fault(text: str) -> str | None:
    """The gravest that the text names."""
    kinds = [found.lastindex or 1 for found in _SEVERE_WORD.finditer(text)]
    return list(_SEVERE)[min(kinds) - 1] if kinds else None
