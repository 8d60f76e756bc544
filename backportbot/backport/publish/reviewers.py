"""Whom the config names as a backport's assignees and further reviewers."""

from collections.abc import Sequence

from backportbot import dialects, notices
from backportbot.config import Participants, PullRequestSettings
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Pull


def assignees(settings: PullRequestSettings, sources: Sequence[Pull]) -> list[str]:
    logins = set(settings.assignees)
    if Participants.ASSIGNEES in settings.assigned:
        logins.update(login for source in sources for login in source.assignees)
    if Participants.AUTHOR in settings.assigned:
        logins.update(_authors(sources))
    return sorted(logins)


def ask_reviewers(
    writer: ForgeWriter, forge: Forge, settings: PullRequestSettings, pull: Pull, sources: Sequence[Pull]
) -> None:
    logins = [login for login in _reviewers(forge, settings, sources) if login != pull.author.login]
    teams = [team.rpartition("/")[2] for team in settings.team_reviewers]
    if teams and not forge.abilities.team_reviewers:
        notices.warn(
            f"{dialects.current().name} cannot ask a team to review, so pull_request.team_reviewers is ignored."
        )
        teams = []
    if not (logins or teams) or writer.request_reviews(pull.number, logins, teams):
        return
    # One refusal spoils a whole request.
    refused = [login for login in logins if not writer.request_reviews(pull.number, [login])]
    refused += [team for team in teams if not writer.request_reviews(pull.number, [], [team])]
    if refused:
        rule = "reviewers must be collaborators, and a team needs a token that can see it"
        notices.warn(f"{dialects.current().name} would not ask {', '.join(refused)} to review {pull.thread}; {rule}.")


def _reviewers(forge: Forge, settings: PullRequestSettings, sources: Sequence[Pull]) -> list[str]:
    asked = settings.asked_to_review
    logins = [*settings.reviewers, *(_authors(sources) if Participants.AUTHOR in asked else ())]
    for source in sources:
        if Participants.PENDING_REVIEWERS in asked:
            logins += forge.pulls.requested_reviewers(source.number)
        if Participants.PAST_REVIEWERS in asked:
            logins += [review.author.login for review in forge.pulls.reviews(source.number) if not review.author.is_bot]
    return list(dict.fromkeys(logins))


def _authors(sources: Sequence[Pull]) -> list[str]:
    return [source.author.login for source in sources if not source.author.is_bot]
