"""Commands in comments."""

import re
from typing import NamedTuple

from backportbot.render import markdown

_COMMAND = re.compile(r"/(backport|cherry-?pick|accept|retest)(?::|(?=[.,!?]*(?:\s|$)))(.*)", re.I)
# A further sentence starts with a capitalised word or an emoji. Anything else may be one more branch.
_NEXT_SENTENCE = re.compile(r"""("[^"]*")|[.!?]\s+(?:[A-Z][a-z']*(?:[\s,.!?]|$)|:\w+:|[^\x00-\x7f\w]).*""")
_COURTESY = re.compile(r"^please\b(?![-/.]\w)|(?<![^\s,])(?:please|pls|thanks|thank you|too|as well)$", re.I)
_PUNCTUATION = " \t.,;!?…"
_CONNECTIVES = ("and", "&")


class Command(NamedTuple):
    name: str  # backport, accept or retest
    text: str

    @property
    def arguments(self) -> list[str]:
        """Words without the punctuation between them. Double quotes hold a name together, just as it is written."""
        found = re.findall(r'"([^"]+)"|([^\s,;]+)', self.text)
        words = (quoted or word.rstrip(_PUNCTUATION) for quoted, word in found if word.casefold() not in _CONNECTIVES)
        return list(filter(None, words))


def parse(body: str) -> list[Command]:
    """Each command that starts a line of the author's own words, once."""
    if "/" not in body:
        return []
    lines = re.split(r"\r\n|\r|\n", body)
    found = []
    for row, spoken in markdown.spoken_lines(body):
        if _COMMAND.match(spoken.strip()) and (command := _COMMAND.match(lines[row].strip())):
            name = command[1].lower()
            text = _bare(command[2].partition("<!--")[0].replace("`", ""))
            found.append(Command("backport" if name.startswith("cherry") else name, text))
    return list(dict.fromkeys(found))


def _bare(text: str) -> str:
    """The first sentence, without its punctuation and courtesies."""
    text = _NEXT_SENTENCE.sub(lambda found: found[1] or "", text).strip(_PUNCTUATION)
    for _ in range(2):  # "too, please"
        text = _COURTESY.sub("", text).strip(_PUNCTUATION)
    return text
