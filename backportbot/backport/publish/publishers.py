"""Where a run's work goes: to the remote, into the clone, or nowhere. Nothing else asks which."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from msgspec.structs import replace

from backportbot import notices
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.manual import preparations
from backportbot.backport.publish.commits import Claim
from backportbot.backport.publish.description import Describer
from backportbot.backport.publish.guarded import Guarded
from backportbot.backport.publish.pull_request import PullRequests
from backportbot.backport.publish.signing import Signer
from backportbot.backport.stages import Backport, Delivery, failure
from backportbot.changes.places import Places
from backportbot.errors import BackportbotError
from backportbot.forge.offline import OfflineForge
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.git.repository import Repository
from backportbot.model import Issue, Pull, Status

T = TypeVar("T")


class Effort(Protocol):
    """A release branch's backports, and the issue that tracks them."""

    backports: ExistingBackports
    named_issue: int | None  # by the user or the config

    def find_issue(self) -> Issue | None: ...
    def ensure_issue(self, writer: ForgeWriter) -> Issue | None: ...


class Publisher(Protocol):
    forge: Forge  # the one whose pull requests bear on this run's backports

    def post(self, apply: Callable[[ForgeWriter], T]) -> T | None:
        """Changes something on a server, in a run that may."""

    def keep(self, apply: Callable[[], T]) -> T | None:
        """Changes something in the clone, in a run that may."""

    def tip_of(self, branch: str) -> str | None: ...
    def deliver(self, guarded: Guarded, claim: Claim, effort: Effort, replaces: Pull | None) -> Delivery: ...


class RemotePublisher:
    def __init__(
        self,
        forge: Forge,
        repository: Repository,
        places: Places,
        describer: Describer,
        pulls: PullRequests,
        signer: Signer,
    ) -> None:
        self._repository, self._places = repository, places
        self.forge, self._signer = forge, signer
        self._describer, self._pulls = describer, pulls

    def post(self, apply: Callable[[ForgeWriter], T]) -> T:
        return apply(self.forge.writer())

    def keep(self, apply: Callable[[], T]) -> T:
        return apply()

    def tip_of(self, branch: str) -> str | None:
        return self._places.push_remote.tips([branch]).get(branch)

    def deliver(self, guarded: Guarded, claim: Claim, effort: Effort, replaces: Pull | None) -> Delivery:
        writer = self.forge.writer()
        if claim.tip != claim.lease and self._signer.is_needed(guarded.backport.target):
            claim = claim._replace(tip=self._signer.sign(writer, _claimed(guarded, claim, replaces)))
        backport = _claimed(guarded, claim, replaces)
        if replaces and backport.status is not Status.CLEAN:
            # Before the push, so that an adapted commit is never merged unseen.
            writer.disable_auto_merge(replaces)
            if backport.is_draft and not replaces.draft:
                writer.set_draft(replaces, draft=True)
        _move(self._repository, backport, claim, self._places.push_remote.push)
        delivery = Delivery(branch=backport.branch, commit=backport.tip, pull=replaces)
        try:
            issue = effort.named_issue
            with notices.if_issues_are_readable():
                issue = found.number if (found := effort.ensure_issue(writer)) else None
            if replaces:
                pull, created = self._pulls.update(writer, backport, issue, replaces), False
            else:
                pull, created = self._pulls.open(writer, backport, issue)
            delivery = replace(delivery, pull=pull, created=created)
            changes = [assessment.change for assessment in backport.assessments]
            pull = self._pulls.complete(writer, pull, changes, self._describer.marker(backport, issue))
        except BackportbotError as error:
            return replace(delivery, verdict=failure(error))
        return replace(delivery, pull=pull)


class LocalPublisher:
    forge: Forge = OfflineForge()

    def __init__(self, repository: Repository, describer: Describer | None) -> None:
        """With no describer, it makes no preview."""
        self._repository, self._describer = repository, describer

    def post(self, apply: Callable[[ForgeWriter], T]) -> None:
        return None

    def keep(self, apply: Callable[[], T]) -> T:
        return apply()

    def tip_of(self, branch: str) -> str | None:
        return self._repository.refs("refs/heads/").get(branch)

    def deliver(self, guarded: Guarded, claim: Claim, effort: Effort, replaces: Pull | None) -> Delivery:
        backport = _claimed(guarded, claim, replaces)
        _move(self._repository, backport, claim, self._repository.set_branch)
        preparations.record(self._repository, backport)
        preview = self._describer.preview(backport, effort.named_issue) if self._describer else None
        return Delivery(branch=backport.branch, commit=backport.tip, preview=preview)


class DryPublisher:
    """Sees what another publisher sees, and writes nothing."""

    def __init__(self, real: Publisher, describer: Describer) -> None:
        self.forge = real.forge
        self._real, self._describer = real, describer

    def post(self, apply: Callable[[ForgeWriter], T]) -> None:
        return None

    def keep(self, apply: Callable[[], T]) -> None:
        return None

    def tip_of(self, branch: str) -> str | None:
        return self._real.tip_of(branch)

    def deliver(self, guarded: Guarded, claim: Claim, effort: Effort, replaces: Pull | None) -> Delivery:
        backport, issue = _claimed(guarded, claim, replaces), None
        with notices.if_issues_are_readable():
            issue = effort.find_issue()
        # The commit is never kept, and its id would differ from run to run.
        shown = replace(backport, tip="0" * len(backport.tip))
        preview = self._describer.preview(shown, issue.number if issue else effort.named_issue)
        return Delivery(branch=backport.branch, pull=replaces, preview=preview)


def _claimed(guarded: Guarded, claim: Claim, replaces: Pull | None) -> Backport:
    return replace(guarded.backport, tip=claim.tip, branch=replaces.head if replaces else guarded.backport.branch)


def _move(
    repository: Repository, backport: Backport, claim: Claim, move: Callable[[str, str, str | None], None]
) -> None:
    if claim.tip != claim.lease:
        notices.progress(f"Making {backport.branch}")
        repository.objects.keep(claim.tip, backport.base)
        move(backport.branch, claim.tip, claim.lease)
