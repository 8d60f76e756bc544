"""Tells an open pull request whether its backports will apply. None of its code is run."""

from collections.abc import Sequence

from msgspec import Struct

from backportbot.backport.plan.assess import Assessor
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.publish.publishers import Publisher
from backportbot.backport.stages import Outcome
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.git.repository import Repository
from backportbot.jobs.check import explained
from backportbot.model import Change, Pull
from backportbot.render.markers import Section
from backportbot.tracking.source_status import SourceStatus


class Forecaster(Struct, frozen=True):
    repository: Repository
    places: Places
    branches: Branches
    assessor: Assessor
    proposer: Proposer
    publisher: Publisher
    status: SourceStatus
    config: Config

    def forecast(self, pull: Pull, wanted: Sequence[str]) -> None:
        """Sections for targets that are no longer asked for go away."""
        told = filter(None, (targets.status_branch(self.config, label) for label in pull.labels))
        sections: dict[str, Section | None] = dict.fromkeys(told)
        if wanted:
            change = self._as_if_squashed(pull)
            for target in wanted:
                (tried,) = self.assessor.try_alone([self.assessor.begin(change, target, wanted)])
                outcome = explained(self.proposer, tried) if tried.conflicts.kinds else Outcome(tried)
                sections[target] = self.status.section_for(outcome, "queued")
        self.publisher.post(lambda writer: self.status.update(writer, pull, sections))

    def _as_if_squashed(self, pull: Pull) -> Change:
        repository, remote = self.repository, self.places.need_remote()
        base = self.branches.tip(pull.base).id
        remote.fetch_commit(pull.head_commit)
        fork = repository.history.range(pull.head_commit, without=[base]).published_at(remote).fork()
        head = repository.history.commit(pull.head_commit)
        start = fork.id if fork else base
        squashed = repository.history.commit(repository.commit(head.tree, start, head, f"{pull.title}\n"))
        return Change((squashed,), squashed, pull.title, pull.number, pull)
