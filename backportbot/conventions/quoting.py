"""Copies people's text to another place, where it must not act or point elsewhere."""

import re
from itertools import pairwise

from backportbot import dialects
from backportbot.conventions import references
from backportbot.conventions.references import ReferenceKind
from backportbot.render import markdown

_MENTION = re.compile(r"(https?://\S+)|(?<![A-Za-z0-9])@(?=[A-Za-z0-9])")
_LONGEST_REFERENCE = 800
_MAY_BE_ISSUE = (ReferenceKind.ISSUE, ReferenceKind.PULL_OR_ISSUE)
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.S)


def defuse(text: str) -> str:
    """A copy that closes no issue, notifies no one and holds no marker."""

    def defused(prose: str) -> str:
        prose = _COMMENT.sub(lambda found: "" if found[1] else f"&lt;{found[0][1:]}", prose)
        prose = _without_closing_words(prose.replace("<!--", "&lt;!--"))
        return _MENTION.sub(lambda found: found[1] or f"@{markdown.JOINER}", prose)

    return markdown.close_fence(markdown.map_prose(markdown.printable(text), defused)).strip()


def qualify(text: str, repository: str) -> str:
    """Makes each bare number name its repository, for text that moves to another one."""
    marks = (dialects.current().pull_mark, dialects.current().issue_mark)

    def qualified(prose: str) -> str:
        bare = (found for found in references.find(prose) if not found.repository and not found.is_commit)
        before_numbers = (found.end - len(found.name) - 1 for found in bare)
        cuts = [
            0,
            *(at for at in before_numbers if prose[at] in marks and not prose[at - 1 : at].isalnum()),
            len(prose),
        ]
        return repository.join(prose[start:end] for start, end in pairwise(cuts))

    return markdown.map_prose(text, qualified) if repository else text


def issues_named(description: str) -> str:
    """The issues that a text refers to, in their short form."""
    found = (each for each in references.find(description) if each.kind in _MAY_BE_ISSUE)
    return " ".join(dict.fromkeys(each.spelt(each.repository) for each in found))


def _without_closing_words(prose: str) -> str:
    def replaced(word: re.Match[str]) -> str:
        following = references.find(prose[word.end(1) : word.end(1) + _LONGEST_REFERENCE])
        if not following or following[0].start > len(word[2]) or following[0].is_commit:
            return word[0]
        return "Refs" if word[0][0].isupper() else "refs"

    return re.sub(rf"\b(?:{dialects.current().closing_words})(?=(:?\s{{0,20}})([\[<]?))", replaced, prose, flags=re.I)
