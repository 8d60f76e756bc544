"""What a title, a description or a message states that it is a backport of. A mere mention is no claim."""

import re

from backportbot.conventions import commit_messages, references
from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.references import COMMIT, NUMBERED
from backportbot.model import Commit

PICKING = r"(?:back[- ]?port|cherry[- ]?pick)(?:s|ed|ing)?"
_SPEAKS_OF_PICKING = compiled_on_use(PICKING, re.I)
_LISTED = rf"(?:(?:PR|MR|pull request|merge request)s? ?)?\(?{NUMBERED}\)?"
_BACKPORT_OF = compiled_on_use(
    rf"\b{PICKING}[\]:]{{0,2}} {{0,3}}(?:(?:of|from|for):? {{1,3}})?(?:{_LISTED}(?:[ ,&+]{{0,4}}(?:and )?)){{1,100}}",
    re.I,
)
_BACKPORT_OF_COMMITS = compiled_on_use(
    rf"\b{PICKING}:? (?:(?:of|from|the|git|master|main|trunk|upstream|commits?) ){{0,6}}"
    rf"(?:{COMMIT}[ ,]{{0,2}}(?:and )?){{1,100}}",
    re.I,
)
_TAGGED = compiled_on_use(rf"\[{NUMBERED}/\w+ backport\]")
_TITLE_OF_A_PICK = compiled_on_use(rf"(?:\[[^\]]*\] *)*\[?{PICKING}\b", re.I)
_IN_BRACKETS = compiled_on_use(r"\([^()]*\)")
_DOUBTED = compiled_on_use(
    r"\b(?:not?|don't|never|needs?|requires?|after|before|should|will|todo|part(?:ial|ially|ly)|part of|revert)\b",
    re.I,
)
# "Needed for the backport of #1" speaks of a backport that is somewhere else.
_ANOTHER_ONE = compiled_on_use(
    r"\b(?:for|by|with|without|of|in|from|on|until|once|since|(?:prior|related|up) to|see"
    r"|prepar\w+(?: to)?|enabl\w+|allow\w*|(?:un)?block\w*|eases?|helps?|precedes|follows|fix(?:es)?|breaks|broke)"
    r" (?:the|a|an|our|its) (?:\w+ )?$"
    r"|\b(?:(?:needed|required|necessary|prerequisite|preparation|prep|groundwork|ready) (?:for|to|by|of)"
    r"|in order to|so (?:that )?we can|prepar\w+(?: for| to)?|enabl\w+|allow\w*|(?:un)?block\w*) $",
    re.I,
)
_REACH_OF_A_DOUBT = 30  # characters before a claim
_LONGEST_TITLE = 1_000


def backported(title: str, body: str = "") -> list[int]:
    return references.our_pulls(claimed(title, body))


def backported_commits(message: str) -> list[str]:
    """The ids, perhaps abbreviated, in a sentence such as "Backport of 1a2b3c4 from main"."""
    lines = message.splitlines() if _SPEAKS_OF_PICKING.search(message) else ()
    found = (each for line in lines for each in _stated_in(line, _BACKPORT_OF_COMMITS))
    return [each.name.lower() for each in found if each.is_commit and each.is_ours]


def is_picked(commit: Commit) -> bool:
    """Whether its message shows that it came from another branch."""
    is_squashed_twice = references.mask(commit.subject).text.endswith(f"({NUMBERED}) ({NUMBERED})")
    message = commit.message
    return bool(is_squashed_twice or commit_messages.picked_from(message) or backported(commit.subject, message))


def claimed(title: str, body: str) -> list[references.Reference]:
    title = title[:_LONGEST_TITLE]
    if _DOUBTED.match(title.lstrip("[\"' ")):
        return []
    found: list[references.Reference] = []
    if _SPEAKS_OF_PICKING.search(title):
        masked = references.mask(title)
        found += [*masked.matched(_TAGGED), *_stated_in(title)]
    for line in body.splitlines() if _SPEAKS_OF_PICKING.search(body) else ():
        found += _stated_in(line)
    if _TITLE_OF_A_PICK.match(title):
        found += references.mask(title).matched(_IN_BRACKETS)
    return found


def _stated_in(line: str, phrase: re.Pattern[str] = _BACKPORT_OF) -> list[references.Reference]:
    if line.lstrip().startswith(">") or not _SPEAKS_OF_PICKING.search(line):
        return []
    masked, found = references.mask(line), []
    for claim in phrase.finditer(masked.text):
        before = masked.text[max(0, claim.start() - _REACH_OF_A_DOUBT) : claim.start()]
        if not (_DOUBTED.search(before) or _ANOTHER_ONE.search(before)):
            found += masked.within(*claim.span())
    for link in masked.by_position.values():  # the claim may stand in a link's own text
        words, is_link, _ = line[link.start + 1 : link.end].partition("](")
        found += [link] if is_link and _stated_in(line[: link.start][-_REACH_OF_A_DOUBT:] + words, phrase) else []
    return found
