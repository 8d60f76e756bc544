"""What a message says about the change that brought a fault."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from backportbot.conventions import references
from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.references import COMMIT, NUMBERED, Masked, Reference

_ONE = rf"(?:(?:the |commit |pr |pull request |mr )*[(`\[]?[{NUMBERED}{COMMIT}][)`\]]?)"
_SEVERAL = rf"{_ONE}(?:(?:,|,? and) {_ONE}){{0,20}}"
_FAULT = r"(?:bug|regression|problem|issue|crash|leak|fault|error|failure|race|mistake|typo|breakage)(?:e?s)?"
_BROUGHT = r"(?:introduc\w*|caused)"
# "The helper introduced in #1" names a commit that the fix needs, and not its cause.
_OUTRIGHT = compiled_on_use(
    rf"\bfix(?:es|ed)?: {_SEVERAL}"
    rf"|\bfix(?:es|ed)? (?:commit )?{COMMIT}"
    rf"|\b(?:regression|regressed|broken?|bug) (?:from|in|by|since|of|with|after) {_SEVERAL}"
    rf"|(?:^|[.(] ?|\b(?:{_FAULT}|this|it),? (?:(?:that|which|was|were|is|been|has|got) ){{0,3}})"
    rf"{_BROUGHT}[ -](?:by|in|with):? {_SEVERAL}"
    rf"|{_ONE} (?:broke|regressed|{_BROUGHT} (?:\w+ ){{0,3}}{_FAULT})\b",
    re.I,
)
_FOLLOWS = r"regress\w*|broken?|caused|follow[- ]?up|fix[- ]?up|amends?|missed|overlooked|oversight|bug (?:in|from)"
_DATES = r"introduced?|leftover|since"
_REST_OF_SENTENCE = r"(?:[^.]|\.\S){0,75}"
_FOLLOWING = compiled_on_use(rf"\b(?:{_FOLLOWS})\b{_REST_OF_SENTENCE}", re.I)
_FOLLOWING_OR_DATING = compiled_on_use(rf"\b(?:{_FOLLOWS}|{_DATES})\b{_REST_OF_SENTENCE}", re.I)
_REMOVAL = compiled_on_use(r"\b(?:remov|delet|drop|clean|simplif|refactor)", re.I)
_NEEDLESS = compiled_on_use(
    r"\b(?:(?:not|no longer|never) (?:used|needed|necessary|required|called)|no need"
    r"|unused|unneeded|unnecessary|unreachable|obsolete|redundant|dead code)\b",
    re.I,
)
_MENDING = compiled_on_use(rf"\b(?:{_FAULT}\b|fix(?:e[sd]|ing)?\b|fail|br(?:eak|oke)|wrong|incorrect|hang|warn)", re.I)
_CLOSING = compiled_on_use(rf"\bfix(?:es|ed)?(?: for| of)? {_SEVERAL}", re.I)
# Every phrase above holds one of these, and most paragraphs hold none.
_TELLING = compiled_on_use(r"fix|regress|broke|bug|introduc|caused|follow|amend|missed|over|since", re.I)
_NAMING = compiled_on_use(r"[#!/-]\d|[0-9a-fA-F]{7}")
# "Not a regression from #2" is a denial, to the end of its clause. "Not handled since #2" is none.
_DENIAL = compiled_on_use(
    r"(?:\b(?:not|never|no|neither|nor)|n['\u2019]t)[*_]* "
    r"(?:(?:an?|the|be|been|to|seem|appear|look|like|think|believe"
    r"|this|it|it's|that|is|was|new|recent|real|\w+ly) ){0,5}"
    rf"(?:regress|introduc|caused|broken?|follow[- ]?up|{_FAULT}\b)(?:(?!\bbut\b)[^.,;:]|\.\S){{0,200}}",
    re.I,
)
_QUOTED_LINE = compiled_on_use(r"^ {0,3}>.*", re.M)
_QUOTE_TAG = compiled_on_use(r"<(/?)blockquote\b[^<>]{0,200}>", re.I)
# Bots that update dependencies fold the other project's notes away, under a heading that says so.
_FOLDED_NOTES = compiled_on_use(
    r"(?:^#+ (?:release notes|changelog)\s*<details>|<summary>(?:release notes|changelog|commits)</summary>)"
    r".*?(?:</details>(?!\s*<details>)|\Z)",
    re.I | re.M | re.S,
)


class Blamed(NamedTuple):
    """Commit ids, perhaps abbreviated, and the numbers of this repository's pull requests."""

    causes: Sequence[str | int] = ()
    followed: Sequence[str | int] = ()
    closed: Sequence[str | int] = ()


def blamed(message: str) -> Blamed:
    paragraphs = [
        _without_denials(references.mask(" ".join(text.split()), ids_of_digits=True))
        for text in re.split(r"\n\s*\n", _own_words(message))
        if _NAMING.search(text) and _TELLING.search(text)
    ]

    def named_by(phrase: re.Pattern[str]) -> list[str | int]:
        return _names([found for paragraph in paragraphs for found in paragraph.matched(phrase)])

    if not paragraphs:
        return Blamed()
    following = _FOLLOWING if _only_tidies(message) else _FOLLOWING_OR_DATING
    return Blamed(named_by(_OUTRIGHT), named_by(following), named_by(_CLOSING))


def _only_tidies(message: str) -> bool:
    """ "Remove the helper, unused since #2" tells of its history, and finds no fault with #2."""
    return bool(_NEEDLESS.search(message) and _REMOVAL.search(message) and not _MENDING.search(message))


def _own_words(message: str) -> str:
    """Quoted text is another's, and its numbers are often another project's."""
    kept, depth, start = [], 0, 0
    for tag in _QUOTE_TAG.finditer(message):
        if not depth:
            kept.append(message[start : tag.start()])
        depth, start = max(depth - 1, 0) if tag[1] else depth + 1, tag.end()
    unquoted = "\n\n".join([*kept, "" if depth else message[start:]])
    return _QUOTED_LINE.sub("", _FOLDED_NOTES.sub("\n\n", unquoted))


def _without_denials(paragraph: Masked) -> Masked:
    """Every other reference keeps its position."""
    return paragraph._replace(text=_DENIAL.sub(lambda denial: "-" * len(denial[0]), paragraph.text))


def _names(found: Sequence[Reference]) -> list[str | int]:
    """A commit's id means the same in any repository."""
    return [*(each.name for each in found if each.is_commit), *references.our_pulls(found)]
