"""Hands a guarded backport to the publisher, without overwriting anyone's work."""

from collections.abc import Collection

from msgspec.structs import replace

from backportbot.backport.publish.commits import Assembler
from backportbot.backport.publish.guarded import Guarded
from backportbot.backport.publish.publishers import Effort, Publisher
from backportbot.backport.stages import Backport, Delivery, Outcome, failure
from backportbot.errors import BackportbotError, BranchMoved
from backportbot.model import Pull

_ATTEMPTS = 4  # when other runs keep pushing first


class Deliverer:
    def __init__(self, assembler: Assembler, publisher: Publisher) -> None:
        self._assembler, self._publisher = assembler, publisher

    def deliver(
        self, guarded: Guarded, effort: Effort, replaces: Pull | None = None, own_tips: Collection[str] = ()
    ) -> list[Outcome]:
        """`replaces` is the open backport that it updates."""
        backport = replace(guarded.backport, branch=replaces.head) if replaces else guarded.backport
        delivery = Delivery()
        for _ in range(_ATTEMPTS):
            try:
                existing = self._publisher.tip_of(backport.branch)
                claim = self._assembler.claim(
                    backport, existing, lambda: [*own_tips, *self._recorded(backport, effort)]
                )
                delivery = self._publisher.deliver(guarded, claim, effort, replaces)
            except BackportbotError as error:
                delivery = Delivery(failure(error), pull=replaces)
                if isinstance(error, BranchMoved):
                    continue
            break
        if delivery.pull:
            effort.backports.pulls.record(delivery.pull)
        return [Outcome(proposal.assessment, proposal, delivery) for proposal in backport.proposals]

    def _recorded(self, backport: Backport, effort: Effort) -> list[str]:
        """The tip that the last pull request from this branch says the bot pushed, if it is the bot's to replace."""
        known = effort.backports.pulls.backports_since(backport.assessments[0].change.born)
        earlier = [found.pull for found in known if found.pull.head == backport.branch]
        if not earlier or not (marker := effort.backports.recogniser.marker(earlier[-1])):
            return []
        was_dropped = not earlier[-1].is_open and not earlier[-1].merge_commit
        return [] if was_dropped and marker.by_hand else [marker.head]
