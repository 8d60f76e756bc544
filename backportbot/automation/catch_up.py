"""The scheduled run, which mends whatever a missed event left undone."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from backportbot import notices
from backportbot.automation.comment_commands import Commands, commands_in
from backportbot.automation.duties import Duties
from backportbot.config import Config
from backportbot.conventions import targets, testing_labels
from backportbot.forge.protocol import Forge
from backportbot.model import Comment, Pull
from backportbot.model.hosted import Wanted

REACH = timedelta(days=7)  # the sweep finds what is older


def catch_up(forge: Forge, duties: Duties, commands: Commands, config: Config) -> None:
    start = datetime.now(UTC) - REACH
    _answer_commands(forge, duties, commands, config, start)
    existing = duties.branches.existing(config.branches)
    recent = takewhile(lambda pull: pull.updated_at >= start, forge.pulls.recent())
    in_order = sorted(recent, key=lambda pull: (pull.closed_at or pull.updated_at, pull.number))
    branches = served(config, duties)
    behind = [pull for pull in in_order if is_behind(config, pull, branches)]
    duties.serve_requests(behind, only=branches)
    commands.answer_labels(behind)
    if not forge.token_lasts(1):
        notices.warn("The token expires soon, so testing labels and checklists are left to the next catch-up.")
        return
    covered = duties.labeller.covered()
    forge.forget()
    duties.ahead.to_track(existing, [pull.number for pull in covered])
    for pull in [*(pull for pull in in_order if not pull.is_open), *covered]:
        with duties.item(f"{pull.thread}"):
            if duties.labeller.covers(pull):
                _resume_auto_merge(forge, duties, config, pull, duties.labeller.label(pull).label)
    duties.track(config.branches)


def _resume_auto_merge(forge: Forge, duties: Duties, config: Config, pull: Pull, label: str | None) -> None:
    """For the bot's own backport, as it was pushed, while neither CI nor a reviewer objects."""
    settings, labels = config.pull_request, config.testing.labels
    if forge.abilities.early_auto_merge or not settings.auto_merge:
        return
    if label not in (labels.awaiting_testing, labels.awaiting_review, labels.awaiting_merge):
        return
    if label == labels.awaiting_testing and not _has_required_jobs(duties, pull):
        return
    marker = duties.recogniser.marker(pull)
    if not (marker and marker.auto_merge and marker.head == pull.head_commit and pull.author == forge.user()):
        return
    if not any(review.state == "changes requested" for review in forge.pulls.reviews(pull.number)):
        with notices.bookkeeping(f"Auto-merge was not turned on for {pull.thread}"):
            duties.publisher.post(lambda writer: writer.enable_auto_merge(pull, settings.merge_method, again=True))


def _has_required_jobs(duties: Duties, pull: Pull) -> bool:
    """The forge knows nothing of the jobs that our config requires."""
    ci = duties.labeller.ci
    return not testing_labels.unreported(ci.jobs(pull.head_commit), ci.required(pull))


def _answer_commands(forge: Forge, duties: Duties, commands: Commands, config: Config, start: datetime) -> None:
    due = [comment for comment in forge.issues.comments_since(start) if is_due(config, duties, comment)]
    forge.expect(Wanted(threads=[comment.thread for comment in due if comment.reactions]))
    for comment in due:
        with duties.item(f"A command on {comment.thread}"):
            commands.handle(comment, is_late=True)


def served(config: Config, duties: Duties) -> list[str]:
    """The branches to which a catch-up backports."""
    branches = duties.branches
    return [*branches.existing(config.branches), *filter(branches.is_trunk, branches.names)]


def is_due(config: Config, duties: Duties, comment: Comment) -> bool:
    """Whether a comment holds a command from after some branch's `since`."""
    times = (duties.requests.is_in_time(branch, comment.created_at) for branch in config.branches)
    return bool(commands_in(comment)) and any(times)


def is_behind(config: Config, pull: Pull, branches: Collection[str]) -> bool:
    """Whether a pull request asks for something that its status labels do not account for."""
    settled = [["queued"]] if pull.is_open else [["open"], ["done"], ["conflict"]]
    asked = (request.branch for request in targets.requests(config, pull) if request.branch in branches)
    return any(list(targets.states(config, pull.labels, branch)) not in settled for branch in asked)
