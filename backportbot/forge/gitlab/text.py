"""What GitLab reads into text: quick actions in a body, and the draft state in a title."""

import re

from backportbot.dialects.gitlab import GITLAB

# Unlike a space, it survives trimming, means nothing to Markdown, and can be told from the text's own indentation.
_GUARD = "\N{NO-BREAK SPACE}"
_DRAFT = re.compile(r"^(?:\s*(?:draft:|\[draft\]|\(draft\)))+\s*(?=\S)", re.I)


def defused(body: str) -> str:
    """A line that starts with a slash would run with the bot's rights. GitLab deletes every CR before it looks."""
    return re.sub(rf"(?m)^(?={_GUARD}*/)", _GUARD, re.sub(r"[\r\0]", "", body))


def restored(body: str | None) -> str:
    """As it was before `defused`, so that an unchanged text compares as equal."""
    return re.sub(rf"(?m)^{_GUARD}(?={_GUARD}*/)", "", body or "")


def bare_title(title: str) -> str:
    return _DRAFT.sub("", title)


def one_line(title: str) -> str:
    return re.sub(r"\s*[\r\n]\s*", " ", title).strip()[: GITLAB.limits.title]


def pull_title(title: str, *, draft: bool) -> str:
    return one_line(f"Draft: {bare_title(title)}" if draft else bare_title(title))
