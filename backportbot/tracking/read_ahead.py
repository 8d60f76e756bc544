"""Tells the forge what each job is about to read, so that it can read it in one request."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.forge.protocol import Forge
from backportbot.model import Thread
from backportbot.model.hosted import Wanted
from backportbot.render.markers import SourceState

_UNFINISHED: tuple[SourceState, ...] = ("open", "conflict", "failed", "queued")


class ReadAhead(Struct, frozen=True):
    forge: Forge
    config: Config
    upstream: str

    def to_pick(self, sources: Iterable[int], branches: Collection[str] = ()) -> None:
        """An upstream's pull requests are not this forge's."""
        self._expect(branches, threads=[] if self.upstream else list(sources))

    def to_label(self, branches: Collection[str], pulls: Collection[int] = (), heads: Collection[str] = ()) -> None:
        self._expect(branches, tested=pulls, heads=heads)

    def to_track(self, branches: Collection[str], tested: Collection[int] = ()) -> None:
        self._expect(branches, () if self.upstream else _UNFINISHED, tested=tested)

    def _expect(
        self,
        branches: Collection[str],
        statuses: Collection[SourceState] = (),
        threads: Collection[int] = (),
        tested: Collection[int] = (),
        heads: Collection[str] = (),
    ) -> None:
        config = self.config
        named = [issue for branch in branches if (issue := config.branch(branch).issue)]
        labels = [(targets.label_for(config.tracking.label, branch), "open") for branch in branches]
        labels += [(targets.status_label(config, status, branch), "all") for branch in branches for status in statuses]
        discussed = [*map(Thread.of_pull, threads), *map(Thread.of_issue, named)]
        self.forge.expect(Wanted(discussed, tested, heads, branches, labels))
