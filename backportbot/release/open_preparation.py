"""The gate's hold while the version and the changelog are not merged. A tag made before that would lack them."""

from collections.abc import Iterable, Iterator

from backportbot.conventions import commit_messages
from backportbot.forge.protocol import Forge
from backportbot.model import Pull
from backportbot.model.reports import Blocker
from backportbot.render import markers
from backportbot.render.markers import ReleaseMarker


def open_preparations(forge: Forge, open_pulls: Iterable[Pull]) -> Iterator[Blocker]:
    for pull in open_pulls:
        prepares = commit_messages.prepares_release(pull.title) or markers.read(pull.body, ReleaseMarker)
        if prepares and forge.trusts(pull.author):
            reason = f"It prepares the release, and the tag would lack it. Merge or close it: {pull.title}"
            yield Blocker(str(pull.thread), "open", reason, title=pull.title)
