"""Follows a pull request whose CI will start no run of the bot's, because its events do not name its base."""

import logging
import time

from backportbot.automation.duties import Duties
from backportbot.forge.protocol import Forge
from backportbot.model import Pull
from backportbot.model.hosted import Wanted

log = logging.getLogger(__name__)
_LOOKS = 200  # spread over the wait, so that a long one spends no more of the API's quota
_LOOKS_FOR_CI_TO_START = 8
_SECONDS_FOR_AN_OUTSIDER = 5 * 60  # anyone can open a pull request, and keep its CI from ending


def wait_for_ci(forge: Forge, duties: Duties, pull: Pull, minutes: float) -> None:
    """Keeps its label true until CI has had its say. A new commit, or closing it, starts a run of its own."""
    labeller = duties.labeller
    if not (pull.is_open and labeller.covers(pull)):
        return
    pause, seconds = minutes * 60 / _LOOKS, minutes * 60
    if seconds > _SECONDS_FOR_AN_OUTSIDER and not forge.trusts(pull.author):
        seconds = _SECONDS_FOR_AN_OUTSIDER
    for look in range(round(forge.token_lasts(seconds) / pause)):
        if not (forge.has_quota_to_spare() and forge.token_lasts(pause)):
            break
        seen, pull = pull, _as_it_is(forge, pull.number)
        if not pull.is_open or pull.head_commit != seen.head_commit:
            return
        if (pull.labels, pull.milestone) != (seen.labels, seen.milestone):
            duties.serve_requests([pull])  # the run that this started is queued behind ours
        relabelled = labeller.label(pull)
        if relabelled.added:
            pull = _as_it_is(forge, pull.number)
            duties.after_ci(pull)
        may_yet_start = look < _LOOKS_FOR_CI_TO_START and not labeller.ci.jobs(pull.head_commit)
        is_testing = relabelled.label == labeller.settings.labels.awaiting_testing
        if is_testing and forge.unreadable:  # the end of what cannot be read is never seen
            is_testing = any(job.state == "running" for job in labeller.ci.jobs(pull.head_commit))
        if not (is_testing or may_yet_start):
            return
        time.sleep(pause)
    log.info("The CI of %s has not ended. Its next event, or the catch-up, moves its label.", pull.thread)


def _as_it_is(forge: Forge, number: int) -> Pull:
    forge.forget()
    forge.expect(Wanted(tested=[number]))
    return forge.pulls.get(number)
