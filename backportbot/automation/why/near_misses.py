"""Labels, milestones and comments that look like requests, and ask for nothing."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from msgspec.structs import replace

from backportbot.config import Config
from backportbot.conventions import comment_commands, targets
from backportbot.model import Comment, Pull
from backportbot.model.requests import Obstacle, Request

_LIKENESS = 0.75
_SLASHED_WORD = re.compile(r"(?<![\w/.:])/([\w-]+)")
_TO_ANOTHER_BOT = re.compile(r"^\s*@[\w-]+(?:\[bot\])?[\s,:]+(?:please\s+)?(backport|cherry-pick)\b")
_WISH = re.compile(r"(?:needs?|requires?|to|should|please)[\W_]+(?:back-?port|cherry[\W_]?pick)", re.I)


def in_labels(config: Config, pull: Pull, branches: Sequence[str]) -> Iterator[Request]:
    proper = [targets.label_for(config.targets.request_label, branch).casefold() for branch in branches]
    own = (config.pull_request.resolved_label, config.pull_request.conflict_label, *config.targets.skip_labels)
    for label in pull.labels:
        if names := targets.requested_names(config, label):
            if targets.expand(config, names, config.branches) == [pull.base]:
                yield Request("label", label, pull.base, obstacle=Obstacle.OWN_BASE)
        elif not targets.status_branch(config, label) and label.casefold() not in map(str.casefold, own):
            meant = mentioned(label, branches)
            is_alike = get_close_matches(label.casefold(), proper, cutoff=_LIKENESS)
            if meant or is_alike or _WISH.match(label) or targets.near_misses(config, [label]):
                yield from _mistyped(Request("label", label, None), meant)


def in_milestone(config: Config, pull: Pull, branches: Sequence[str]) -> Iterator[Request]:
    if pull.milestone and not targets.of_milestone(config, pull.milestone.title):
        for branch in mentioned(pull.milestone.title, branches):
            obstacle = Obstacle.MISTYPED if branch in config.branches else Obstacle.NOT_LISTED
            yield Request("milestone", pull.milestone.title, branch, obstacle=obstacle)


def in_comment(comment: Comment, branches: Sequence[str]) -> Iterator[Request]:
    """For a comment that holds no command: one that is misspelt, quoted, in mid-line or said to another bot."""
    for line in comment.body.splitlines():
        words = _SLASHED_WORD.findall(line.casefold()) + _TO_ANOTHER_BOT.findall(line.casefold())
        if any(get_close_matches(word, ["backport", "cherry-pick"], cutoff=_LIKENESS) for word in words):
            request = Request("comment", line.strip(), None, comment.author.login, comment.created_at)
            yield from _mistyped(request, mentioned(line, branches))
            return


def in_description(pull: Pull, branches: Sequence[str]) -> Iterator[Request]:
    for command in (command for command in comment_commands.parse(pull.body) if command.name == "backport"):
        detail = "A command counts in a comment, and not in the description."
        request = Request("comment", f"/backport {command.text}".strip(), None, pull.author.login, detail=detail)
        yield from _mistyped(request, mentioned(command.text, branches))


def _mistyped(request: Request, meant: Sequence[str]) -> Iterator[Request]:
    branches: Sequence[str | None] = meant or (None,)
    for branch in branches:
        yield replace(request, branch=branch, obstacle=Obstacle.MISTYPED)


def mentioned(text: str, branches: Sequence[str]) -> list[str]:
    return [branch for branch in branches if re.search(rf"(?<![\w.]){re.escape(branch)}(?!\.?\w)", text, re.I)]
