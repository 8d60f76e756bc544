"""Everything that asks for a change's backports, or nearly does."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from backportbot import notices
from backportbot.automation import catch_up
from backportbot.automation.comment_commands import Commands, commands_in, is_a_bots
from backportbot.automation.why import near_misses
from backportbot.backport.publish.comments import Comments
from backportbot.errors import UsageError
from backportbot.forge.protocol import Forge
from backportbot.model import Account, Change, Comment, Key, Pull
from backportbot.model.requests import Obstacle, Request
from backportbot.tracking.checklist.listing import Listed, Listing


class Asked(Struct):
    requests: list[Request] = []
    served_on_sight: list[Request] = []  # by a run that looks at the pull request, or reads the comment
    caught_up: set[str | None] = set()  # the targets of those that the next catch-up finds

    def mark_unproven(self, forge: Forge) -> None:
        """Where a forge will not tell this token someone's rights, it may yet tell the run's."""
        for position, request in enumerate(self.requests):
            if request.obstacle is Obstacle.NO_WRITE_ACCESS and request.by and forge.is_unproven(Account(request.by)):
                self.requests[position] = replace(request, obstacle=Obstacle.UNSEEN)

    def in_doubt(self) -> "Asked":
        """For a token that cannot see who has write access, as an unattended run's can."""
        by_rights = (None, Obstacle.NO_WRITE_ACCESS)
        return Asked([replace(r, obstacle=Obstacle.UNSEEN) if r.obstacle in by_rights else r for r in self.requests])


class RequestFinder(Struct, frozen=True):
    commands: Commands
    comments: Comments
    key_of: Callable[[Key], Key]

    def on_pull(self, pull: Pull) -> Asked:
        commands, config, asked = self.commands, self.commands.config, Asked()
        releases = list(filter(commands.branches.holds_releases, commands.branches.names))
        start = datetime.now(UTC) - catch_up.REACH

        labels = commands.duties.requests.judged(pull)
        asked.requests += [*labels, *near_misses.in_labels(config, pull, releases)]
        asked.requests += near_misses.in_milestone(config, pull, releases)
        asked.requests += near_misses.in_description(pull, releases)
        asked.served_on_sight += labels
        served = catch_up.served(config, commands.duties)
        if pull.updated_at >= start and catch_up.is_behind(config, pull, served):
            asked.caught_up |= {each.branch for each in labels if not each.obstacle and each.branch in served}

        for comment in self._comments_of_people(pull):
            found = commands.judged(comment, pull)
            if pull.is_open and commands.duties.requests.skip_labels(pull):  # it waits for the merge as a label
                found = [replace(request, obstacle=request.obstacle or Obstacle.SKIP_LABEL) for request in found]
            if found and commands.forge.is_handled(comment):
                # It has been carried out, and lives on as the label that it put on.
                labelled = {request.branch for request in labels}
                asked.requests += [request for request in found if request.obstacle or request.branch in labelled]
                continue
            asked.requests += found or near_misses.in_comment(comment, releases)
            asked.served_on_sight += found
            if self._is_found_late(comment) and not pull.is_locked:
                asked.caught_up |= {request.branch for request in found if not request.obstacle}
        return asked

    def add_from_tracking_issues(self, asked: Asked, change: Change, branches: Sequence[str]) -> None:
        forge, key = self.commands.forge, change.keys[0]
        for branch in branches:
            with notices.bookkeeping(f"The tracking issue of {branch} was not read"):
                if issue := self.commands.duties.issues.effort(branch).find_issue():
                    listing = Listing(issue, forge, self.comments, self.key_of)
                    word = listing.last_word(key)
                    if said := word or next(reversed(listing.listed.get(key, ())), None):
                        request = Request("checklist", f"{issue.thread}", branch, said.author.login, said.at)
                        asked.requests.append(replace(request, obstacle=self._obstacle(word, change, branch)))
                    self._add_acceptances(asked, listing, key, branch)

    def _add_acceptances(self, asked: Asked, listing: Listing, key: Key, branch: str) -> None:
        """Once `/accept` has been carried out, the bot's reply stands for it as a line on the issue."""
        forge = self.commands.forge
        for comment in listing.comments:
            commands = [command for command in commands_in(comment) if command.name != "retest"]
            words = [word for command in commands for word in command.arguments]
            if key not in self._accepted(words, comment):
                continue
            text = ", ".join(f"/{command.name} {command.text}" for command in commands)
            request = Request("comment", text, branch, comment.author.login, comment.created_at)
            if not forge.can_write(comment.author):
                asked.requests.append(replace(request, obstacle=Obstacle.NO_WRITE_ACCESS))
            elif not forge.is_handled(comment):
                asked.requests.append(request)
                asked.served_on_sight.append(request)
                if self._is_found_late(comment) and not listing.issue.is_locked:
                    asked.caught_up.add(branch)

    def _accepted(self, words: Sequence[str], comment: Comment) -> list[Key]:
        try:
            return [self.key_of(key) for word in words for key in self.commands.accepted(word, comment.thread)]
        except UsageError:  # one wrong word refuses the whole command
            return []

    def _is_found_late(self, comment: Comment) -> bool:
        is_within_reach = comment.created_at >= datetime.now(UTC) - catch_up.REACH
        return is_within_reach and catch_up.is_due(self.commands.config, self.commands.duties, comment)

    def _obstacle(self, word: Listed | None, change: Change, branch: str) -> Obstacle | None:
        if not word:
            return Obstacle.NO_WRITE_ACCESS
        if word.line.struck:
            return Obstacle.STRUCK_OUT
        if word.line.done:
            return Obstacle.TICKED
        if change.commits and not self.commands.duties.requests.is_listed_in_time(branch, word.at, change):
            return Obstacle.BEFORE_SINCE
        return None

    def _comments_of_people(self, pull: Pull) -> list[Comment]:
        with notices.bookkeeping(f"The comments on {pull.thread} were not read"):
            return [each for each in self.commands.forge.issues.comments(pull.thread) if not is_a_bots(each)]
        return []
