"""How projects name security advisories, and say which change mends one."""

import re
from collections.abc import Iterable, Iterator

from backportbot import dialects
from backportbot.conventions import references
from backportbot.conventions.patterns import compiled_on_use

_JOINT = r"(?:-|:`|: ?| )"  # Sphinx writes :cve:`2031-1234`, and a trailer may read "CVE: 2031-1234"
_ID = compiled_on_use(
    rf"(?<![a-z\d])(?:CVE{_JOINT}\d{{4}}-\d{{4,8}}|GHSA{_JOINT}[a-z\d]{{4}}(?:-[a-z\d]{{4}}){{2}})(?![a-z\d])", re.I
)
_ROLE = compiled_on_use(r":(?:cve|ghsa|cwe):`[^`]*`", re.I)
_BULLET = compiled_on_use(r"^\s*[-*+] ", re.M)
_LABEL = compiled_on_use(r"\W*(?:(?:type|kind|t|c)\W+)?security(?:\W(?:fix|bug|issue))?\W*", re.I)
_CODE_NAME = compiled_on_use(r"`([^`\n]{4,80})`|\b(\w+(?:::\w+)+|\w+_\w+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)+)\b")
_LINK_TARGET = compiled_on_use(r"\]\([^)\s]*\)|https?://\S+")
_OF_A_CURE = compiled_on_use(r"\b(?:fix|patch|resolv|address|remediat|solution)", re.I)
_OF_A_CAUSE = compiled_on_use(r"\b(?:introduc|regress|caused|since|incomplete|insufficient|bypass)", re.I)
_END_OF_CLAUSE = compiled_on_use(r"[.;]\s+|,? (?:and|but) (?=(?:\w+ )?(?:fixed|patched|resolved))")
_LONGEST_TEXT = 100_000


def ids(text: str) -> list[str]:
    """The CVE and GHSA ids in a text, each once and as its issuer spells it."""
    folded = text.casefold()
    if "cve" not in folded and "ghsa" not in folded:  # many times quicker than the pattern
        return []
    return list(dict.fromkeys(map(_spelt, _ID.findall(text))))


def whole(word: str) -> str | None:
    """The id that a word is, or that an advisory's URL ends in."""
    last = re.sub(r"^\S*/", "", word.strip().rstrip("/,."))
    return _spelt(last) if _ID.fullmatch(last) else None


def _spelt(name: str) -> str:
    issuer, rest = re.split(_JOINT, name, maxsplit=1)
    return f"{issuer.upper()}-{rest.lower()}"


def serial(name: str) -> str:
    """The part of an id that every spelling of it holds."""
    return name.partition("-")[2]


def has_security_label(labels: Iterable[str]) -> bool:
    """`area/security` names a part of the project, and no kind of fault."""
    return any(map(_LABEL.fullmatch, labels))


def is_private_merge(message: str) -> bool:
    """Whether the forge merged this from an advisory's private fork. A squash of its backport lists that subject."""
    read = dialects.current().read_merge
    return any(read(line.removeprefix("* ")).is_from_advisory for line in message.splitlines() if "erge " in line)


def synonyms(text: str) -> Iterator[tuple[str, ...]]:
    """A line with one CVE id and one GHSA id gives two names of one advisory."""
    for line in text.splitlines():
        named = sorted(ids(line))
        if [name[0] for name in named] == ["C", "G"]:
            yield tuple(named)


def cures(text: str, *, is_all_about_the_fix: bool) -> list[references.Reference]:
    """Our pull requests and commits that a text gives as the fix. It may also name the one that brought the fault."""
    found, is_under_cure = [], is_all_about_the_fix
    for line in text[:_LONGEST_TEXT].splitlines():
        if line.startswith("#") and line.lstrip("#").startswith(" "):
            is_under_cure = is_all_about_the_fix or bool(_OF_A_CURE.search(line))
        for clause in _END_OF_CLAUSE.split(line):
            if (is_under_cure or _OF_A_CURE.search(clause)) and not _OF_A_CAUSE.search(clause):
                found += [
                    each for each in references.find(_ID.sub("", clause)) if each.is_ours and not each.is_only_an_issue
                ]
    return found


def code_names(text: str) -> set[str]:
    """What is in backticks or is spelt like an identifier."""
    return {quoted or bare for quoted, bare in _CODE_NAME.findall(_LINK_TARGET.sub("", text[:_LONGEST_TEXT]))}


def as_title(entry: str) -> str:
    """A changelog's entry first sentence, without links and ids. Of a nested list, that of the advisory's item."""
    items = _BULLET.split(entry[:1_000])
    item = next((item for item in items if ids(item) and _plain(item)), entry[:1_000])
    return re.split(r"(?<=\w{3})\. (?=[A-Z])", _plain(item))[0][:120]


def _plain(text: str) -> str:
    words = re.sub(r"[\[\]]|\(\W*\)", "", _ID.sub("", _ROLE.sub("", _LINK_TARGET.sub("", text))))
    return " ".join(words.split()).strip("-*+#:,. ")
