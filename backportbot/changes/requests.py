"""Which backports were asked for, by whom and when."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time

from msgspec.structs import replace

from backportbot import limits, notices
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.changes.revisions import Revisions
from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.conventions.categories import has_label
from backportbot.errors import UsageError
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import NEVER, Change, LabelEvent, Pull
from backportbot.model.hosted import Wanted
from backportbot.model.requests import Obstacle, Request


class Requests:
    def __init__(
        self,
        config: Config,
        repository: Repository,
        places: Places,
        revisions: Revisions,
        branches: Branches,
        forge: Forge,
        source: Forge,
    ) -> None:
        self._repository, self._places, self._revisions = repository, places, revisions
        self._config, self._branches = config, branches
        self._forge, self._source = forge, source
        self._events: dict[Pull, dict[str, LabelEvent]] = {}

    def named(self, names: Sequence[str]) -> list[str]:
        """The branches that a person's words mean. Several may share one word, with commas between."""
        known = self._branches.names
        words = [word for name in names for word in ([name] if name in known else name.split(",")) if word.strip()]
        found = targets.expand(self._config, words, known)
        if len(found) > limits.TARGETS_PER_COMMAND:
            cure = f"Name at most {limits.TARGETS_PER_COMMAND} at a time."
            raise UsageError("too_many_targets", f"That is {len(found)} branches. {cure}")
        if names and not found:
            cure = "List the active ones under [branches] in the config."
            raise UsageError("no_targets", f"{', '.join(names)!r} names no branch. {cure}")
        return found

    def named_or_active(self, names: Sequence[str]) -> list[str]:
        if found := self.named(names) or list(self._config.branches):
            return found
        message = "Name a branch with --to, or list the active ones under [branches] in the config."
        raise UsageError("no_targets", message)

    def named_or_maintained(self, names: Sequence[str]) -> list[str]:
        """For questions that write nothing: where no branch is listed as active, the newest release branches."""
        if chosen := names or self._branches.existing(self._config.branches):
            return self.named_or_active(chosen)
        from backportbot.changes import release_branches

        newest = release_branches.newest(self._repository, self._places, self._branches)
        return self.named_or_active(newest[: limits.UNLISTED_BRANCHES])

    def active_among(self, names: Sequence[str]) -> list[str]:
        found = self.named_or_active(names)
        if unlisted := [branch for branch in found if branch not in self._config.branches]:
            rule = "A sweep in the Action serves only the config's [branches]"
            raise UsageError("no_targets", f"{rule}, and {unlisted[0]} is not one.")
        return found

    def wanted_or_active(self, changes: Sequence[Change], names: Sequence[str]) -> dict[str, list[Change]]:
        wanted = self.wanted(changes, names) if names or all(change.pull for change in changes) else {}
        return wanted or {target: list(changes) for target in self.named_or_active(names)}

    def wanted(self, changes: Sequence[Change], names: Sequence[str]) -> dict[str, list[Change]]:
        """The changes for each target: those named, or else those that each change's labels and milestone ask for."""
        if names:
            return {target: list(changes) for target in self.named(names)}
        config = self._config
        found: dict[str, list[Change]] = {}
        for change in changes:
            if not change.pull:
                raise UsageError("no_targets", f"No labels can be read for {change.keys[0]}. Name a branch with --to.")
            self.warn_of_near_misses(change.pull)
            asked = [request.branch for request in targets.requests(config, change.pull)]
            for target in targets.expand(config, asked, self._branches.names):
                found.setdefault(target, []).append(change)
            if not asked:
                seen = ", ".join(change.labels) or "none"
                cure = f"Use --to, or a label like '{targets.label_for(config.targets.request_label, 'BRANCH')}'."
                notices.warn(f"{change.pull.thread} asks for no backport (its labels: {seen}). {cure}")
        return found

    def warn_of_near_misses(self, pull: Pull) -> None:
        for label in targets.near_misses(self._config, pull.labels):
            patterns = " or ".join(self._config.targets.label_patterns)
            notices.warn(f"The label {label!r} on {pull.thread} asks for no backport: it does not match {patterns}.")

    def judged(self, pull: Pull) -> list[Request]:
        """What its labels and milestone ask for, each with what keeps an unattended run from serving it."""
        return [self._judged_by_time(request, pull) for request in self._judged_by_author(pull)]

    def verified(self, pull: Pull) -> dict[str, datetime]:
        """What an unattended run may serve: a writer's requests, unless they and the merge are older than `since`."""
        return _heeded(pull, self.judged(pull))

    def by_writers(self, pull: Pull) -> dict[str, datetime]:
        """The targets that someone with write access asked for, and when. Triagers can put on labels too."""
        return _heeded(pull, self._judged_by_author(pull))

    def unheeded(self, pull: Pull) -> dict[str, str]:
        """The active branches that no writer asked for, each with the label or milestone that someone else set."""
        requests = self._judged_by_author(pull)
        heeded = _heeded(pull, requests)
        refused = (request for request in requests if request.obstacle is Obstacle.NO_WRITE_ACCESS and request.by)
        return {request.branch: request.text for request in refused if request.branch and request.branch not in heeded}

    def skip_labels(self, pull: Pull) -> list[str]:
        """Those of its skip labels that someone with write access set."""
        events = ((label, self._last_events(pull).get(label.casefold())) for label in self._named_to_skip(pull))
        return [label for label, event in events if self._is_a_writers(event)]

    def unheeded_skip_labels(self, pull: Pull) -> list[str]:
        """Those that someone else is known to have set, unless a writer's stands beside them."""
        if self.skip_labels(pull):
            return []
        return [label for label in self._named_to_skip(pull) if label.casefold() in self._last_events(pull)]

    def expect_skip_labels(self, pulls: Iterable[Pull]) -> None:
        """Reads together who set those of many pull requests."""
        if threads := [pull.thread for pull in pulls if self._named_to_skip(pull) and pull not in self._events]:
            self._source.expect(Wanted(threads=threads))

    def _named_to_skip(self, pull: Pull) -> list[str]:
        return [label for label in pull.labels if has_label([label], self._config.targets.skip_labels)]

    def _is_a_writers(self, event: LabelEvent | None) -> bool:
        return bool(event and (event.then_merged or self._forge.trusts(event.actor)))

    def _judged_by_author(self, pull: Pull) -> list[Request]:
        found = []
        for branch, text in targets.requests(self._config, pull):
            request = Request("label" if text in pull.labels else "milestone", text, branch)
            if self.skip_labels(pull):
                found.append(replace(request, obstacle=Obstacle.SKIP_LABEL))
                continue
            event = self._last_events(pull).get(text.casefold())
            if event:
                request = replace(request, by=event.actor.login, at=event.at)
            found.append(replace(request, obstacle=self._obstacle(branch, event)))
        return found

    def _obstacle(self, branch: str, event: LabelEvent | None) -> Obstacle | None:
        if not self._branches.is_active(branch):
            return Obstacle.NOT_LISTED
        return None if self._is_a_writers(event) else Obstacle.NO_WRITE_ACCESS

    def _judged_by_time(self, request: Request, pull: Pull) -> Request:
        if request.obstacle or not request.branch or not request.at:
            return request
        is_in_time = self.is_in_time(request.branch, request.at, pull.closed_at or datetime.now(UTC))
        return request if is_in_time else replace(request, obstacle=Obstacle.BEFORE_SINCE)

    def _last_events(self, pull: Pull) -> dict[str, LabelEvent]:
        """The last time that each label or milestone was set."""
        if pull not in self._events:
            events = self._source.pulls.label_events(pull.number)
            self._events[pull] = {event.name.casefold(): event for event in events}
        return self._events[pull]

    def is_listed_in_time(self, branch: str, listed_at: datetime, change: Change) -> bool:
        return self.is_in_time(branch, listed_at, datetime.fromtimestamp(change.history[-1].committed, UTC))

    def is_in_time(self, branch: str, *times: datetime) -> bool:
        """Whether a change was merged, or asked for, after the branch's `since`."""
        return max(times) >= time_of(self._repository, self._revisions, self._config.branch(branch).since)


def standing(requests: Sequence[Request]) -> dict[str, datetime]:
    """The targets of the requests that count, and when each was last asked for."""
    found: dict[str, datetime] = {}
    for request in requests:
        if request.branch and request.at and not request.obstacle:
            found[request.branch] = max(request.at, found.get(request.branch, NEVER))
    return found


def _heeded(pull: Pull, requests: Sequence[Request]) -> dict[str, datetime]:
    """The same, with a warning for each request that its maker would expect to count."""
    for request in requests:
        if request.obstacle is Obstacle.NOT_LISTED:
            notices.warn(f"{pull.thread} asks for {request.branch}, which is not among the config's [branches].")
        elif request.obstacle is Obstacle.NO_WRITE_ACCESS:
            problem = "was not set by someone with write access, so it asks for nothing"
            notices.warn(f"{request.text!r} on {pull.thread} {problem}.")
    return standing(requests)


def time_of(repository: Repository, revisions: Revisions, since: str) -> datetime:
    start = start_of(revisions, since)
    return datetime.fromtimestamp(repository.history.commit(start).committed, UTC) if isinstance(start, str) else start


def start_of(revisions: Revisions, since: str) -> datetime | str:
    """A `since` as a time, or as a commit's id."""
    if not since:
        return NEVER
    if since[:4].isdigit() and since[4:5] == "-":
        try:
            return datetime.combine(date.fromisoformat(since[:10]), time(), UTC)
        except ValueError:
            raise UsageError("bad_since", f"{since!r} is not a date. Write it as YYYY-MM-DD.") from None
    try:
        return revisions.revision(since)
    except UsageError:
        raise UsageError("bad_since", f"{since!r} is no date (YYYY-MM-DD), tag or commit.") from None
