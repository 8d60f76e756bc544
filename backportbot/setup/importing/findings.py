"""What a reader finds in another tool's file, and the helpers that the readers share."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from backportbot.errors import UsageError
from backportbot.forge.github.action_inputs import Setting, Unhonoured


class Project(NamedTuple):
    branches: Collection[str]
    trunk: str
    labels: Callable[[], Sequence[str] | None]  # asks the forge. None where they cannot be read


class TargetBranches(NamedTuple):
    """Branches that the tool backports to."""

    names: Iterable[str]


class Remove(NamedTuple):
    """Something that would make backports alongside the bot. It may go only when nothing that it does is left."""

    how: str
    also_reads: Collection[str] = ()  # the other places that its settings come from
    despite: Collection[str] = ()  # settings that are no part of what it does


class ForeignSetting(NamedTuple):
    setting: str  # as that tool calls it
    meaning: Setting | Unhonoured | TargetBranches | Remove


NO_COUNTERPART = Unhonoured("The bot has no such setting.")
NOT_EVERY_MERGE = "The bot backports only what is asked for, and not every merge."
THE_LABELS = "the repository's labels"
NO_DRAFTS = Unhonoured("A backport is a draft only when it needs a person.")


@contextmanager
def reading(file: str) -> Iterator[None]:
    """Stops `init` before it writes a config, since that is never replaced."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        cure = "Mend it, or run `backportbot init --no-import`."
        raise UsageError("bad_import", f"{file} cannot be imported: {error}. {cure}") from None


def literal(text: str) -> str:
    """As `re.escape`, without the backslashes that only make a label hard to read."""
    return re.sub(r"\\([ -])", r"\1", re.escape(text))


def worded(key: str, template: str, variables: Mapping[str, str]) -> Setting | Unhonoured:
    """Another tool's template, if it only names variables that have a placeholder. It is never evaluated."""
    field = re.compile(r"\{\{\s*([\w.]+)\s*\}\}|\{(\w+)\}")

    def known_as_nothing(found: re.Match[str]) -> str:
        return "" if (found[1] or found[2]) in variables else found[0]

    if beyond := re.search(r"\{[{%#].*?[}%#]\}|\{\w+\}", field.sub(known_as_nothing, template), re.S):
        return Unhonoured(f"No placeholder stands for {beyond[0][:60]}. Write it as one of the bot's templates.")
    return Setting(key, field.sub(lambda found: variables[found[1] or found[2]], template))
