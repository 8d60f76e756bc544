"""Keeps each pull request's testing label true."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple

from backportbot import notices
from backportbot.backport.publish.publishers import Publisher
from backportbot.changes.backports import Recogniser
from backportbot.changes.branches import Branches
from backportbot.config import Testing
from backportbot.conventions import testing_labels
from backportbot.conventions.categories import has_label
from backportbot.errors import ForgeError, UsageError
from backportbot.forge.protocol import Forge
from backportbot.model import Pull
from backportbot.model.hosted import Wanted
from backportbot.model.reports import Relabel
from backportbot.pr_status.ci_jobs import Ci


class Labeller(Struct, frozen=True):
    forge: Forge
    branches: Branches
    recogniser: Recogniser
    ci: Ci
    publisher: Publisher
    settings: Testing

    def covers(self, pull: Pull) -> bool:
        return self.settings.scope == "all" or self.branches.is_release(pull.base) or bool(self.recogniser.marker(pull))

    def covered(self) -> list[Pull]:
        return sorted(filter(self.covers, self.forge.pulls.recent("open")), key=lambda pull: pull.number)

    def label_all(self, numbers: Sequence[int] = ()) -> list[Relabel]:
        """The pull requests named, or every open one that testing labels cover."""
        try:
            pulls = list(map(self.forge.pulls.get, sorted(numbers))) or self.covered()
        except ForgeError as error:
            raise (UsageError("unknown_source", str(error)) if error.status == 404 else error) from None
        self.forge.expect(Wanted(tested=[pull.number for pull in pulls if pull.is_open and not numbers]))
        return list(map(self.label, pulls))

    def label(self, pull: Pull) -> Relabel:
        if pull.is_open and pull.mergeable is None:  # lists do not say
            pull = self.forge.pulls.get(pull.number)
        wanted, reason = self._decide(pull) if pull.is_open else (None, "it is closed")
        carried = [label for label in pull.labels if has_label([label], astuple(self.settings.labels))]
        outdated = tuple(label for label in carried if not (wanted and has_label([label], [wanted])))
        missing = (wanted,) if wanted and not has_label(carried, [wanted]) else ()
        with notices.bookkeeping(f"{pull.thread} was not labelled"):
            self.publisher.post(lambda writer: writer.relabel(pull.number, missing, outdated))
            return Relabel(pull.number, wanted, reason, missing, outdated)
        return Relabel(pull.number, wanted, reason, (), ())

    def _decide(self, pull: Pull) -> tuple[str, str]:
        jobs = self.ci.jobs(pull.head_commit)
        missing = testing_labels.unreported(jobs, self.ci.required(pull))
        reviews = self.forge.pulls.reviews(pull.number)
        return testing_labels.decide(
            self.settings.labels, pull, jobs, missing, self.forge.unreadable, reviews, self.forge.can_write
        )
