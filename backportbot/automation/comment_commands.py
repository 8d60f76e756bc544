"""Carries out the commands in a comment, once."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from backportbot import dialects, notices
from backportbot.automation.duties import Duties
from backportbot.backport.publish.comments import Comments
from backportbot.backport.publish.publishers import Publisher
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.changes.requests import standing
from backportbot.config import Config
from backportbot.conventions import comment_commands, references, targets
from backportbot.conventions.comment_commands import Command
from backportbot.errors import SettingsError, UsageError
from backportbot.forge.protocol import Forge
from backportbot.model import Comment, Key, Pull, Status, Thread
from backportbot.model.requests import Obstacle, Request
from backportbot.pr_status.retest import Retester
from backportbot.render import markdown, markers
from backportbot.render.markers import ProposalsMarker
from backportbot.sweep.unheeded_labels import answer_unheeded


def is_a_bots(comment: Comment) -> bool:
    """The marker tells the bot's own comments even when it posts with a person's token."""
    return comment.author.is_bot or markers.is_marked(comment.body)


def commands_in(comment: Comment) -> list[Command]:
    return [] if is_a_bots(comment) else comment_commands.parse(comment.body)


class Commands(Struct, frozen=True):
    forge: Forge
    places: Places
    branches: Branches
    duties: Duties
    retester: Retester
    comments: Comments
    publisher: Publisher
    config: Config

    def answer_labels(self, pulls: Iterable[Pull]) -> None:
        """A label is a command too, and one that does not count is told so."""
        for pull in () if self.places.upstream or self.duties.named else pulls:
            with self.duties.item(f"{pull.thread}"):
                answer_unheeded(self.duties.requests, self.publisher, self.comments, pull)

    def handle(self, comment: Comment, *, is_late: bool = False, given: Sequence[str] = ()) -> None:
        """The reaction comes last, so that a run that dies leaves the command for the next.

        `given` are the Action's target_branches, when the comment is its event.
        """
        found, before = commands_in(comment), len(self.duties.outcomes)
        if self.forge.is_handled(comment) or not (issue := self.forge.issues.get(comment.thread)):
            return
        if is_late and issue.is_locked:  # it cannot be marked, so it would be carried out every hour
            return
        try:
            if issue.is_pull:
                self._on_pull(comment, found, self.forge.pulls.get(issue.number), given)
            elif branch := self.duties.issues.branch_of(issue, by_title=True):
                self._on_tracking_issue(comment, found, branch)
            else:
                return
        except SettingsError:
            raise
        except UsageError as error:
            self._reply(comment, f"comment {comment.id}", markdown.escape(str(error)))
        if not any(outcome.verdict.status is Status.FAILED for outcome in self.duties.outcomes[before:]):
            with notices.bookkeeping(f"A command on {comment.thread} was not marked as handled"):
                self.publisher.post(lambda writer: writer.mark_handled(comment))

    def judged(self, comment: Comment, pull: Pull, given: Sequence[str] = ()) -> list[Request]:
        """The backports that a comment asks for, each with what keeps it from being carried out."""
        commands = [command for command in commands_in(comment) if command.name == "backport"]
        if not commands:
            return []
        text = ", ".join(f"/backport {command.text}".strip() for command in commands)
        request = Request("comment", text, None, comment.author.login, comment.created_at)
        words = self._words(commands, pull, given)
        named = targets.expand(self.config, words, self.branches.names)
        meant = [replace(request, branch=name) for name in named if name in self.branches.names] or [request]
        if not self.forge.can_write(comment.author):
            return [replace(each, obstacle=Obstacle.NO_WRITE_ACCESS) for each in meant]
        try:
            wanted = self._targets(words)
        except SettingsError:
            raise
        except UsageError as error:
            return [replace(each, obstacle=Obstacle.BAD_COMMAND, detail=str(error)) for each in meant]
        return [replace(request, branch=to, obstacle=Obstacle.OWN_BASE if to == pull.base else None) for to in wanted]

    def _on_pull(self, comment: Comment, found: Sequence[Command], pull: Pull, given: Sequence[str]) -> None:
        retests = [command for command in found if command.name == "retest"]
        if retests and (comment.author == pull.author or self._is_allowed(comment, "retest")):
            names = [name for command in retests for name in command.arguments]
            self.publisher.post(lambda writer: self.retester.retest(writer, pull, names, comment))
            self.duties.after_ci(pull)  # a re-run sends no event until it ends
        requests = self.judged(comment, pull, given)
        if not requests:
            return
        if requests[0].obstacle is Obstacle.NO_WRITE_ACCESS:
            self._forbid(comment, "backport")
        elif requests[0].obstacle is Obstacle.BAD_COMMAND:
            self._reply(comment, f"comment {comment.id}", markdown.escape(requests[0].detail or ""))
        else:
            self._ask_for(list(standing(requests)), pull, comment)

    def _ask_for(self, wanted: Sequence[str], pull: Pull, comment: Comment) -> None:
        # As labels, the requests outlast this run, and the merge finds them.
        void = self._void_labels(pull, wanted) if pull.is_open else []
        kept = replace(pull, labels=tuple(label for label in pull.labels if label not in void))
        requested, pattern = {r.branch for r in targets.requests(self.config, kept)}, self.config.targets.request_label
        labels = [targets.label_for(pattern, target) for target in wanted if target not in requested]
        with notices.bookkeeping(f"{pull.thread} was not labelled"):
            if void:
                self.publisher.post(lambda writer: writer.relabel(pull.number, remove=void))
            self.publisher.post(lambda writer: writer.relabel(pull.number, labels))
        labelled = replace(pull, labels=(*kept.labels, *labels))
        if pull.is_open:
            self.duties.forecaster.forecast(labelled, sorted({*wanted, *self.duties.requests.verified(labelled)}))
        else:
            self.duties.backport(labelled, dict.fromkeys(wanted, comment.created_at))

    def _void_labels(self, pull: Pull, wanted: Sequence[str]) -> list[str]:
        """Those for these targets that no writer set. Left in place, they would not count at the merge."""
        refused = (each for each in self.duties.requests.judged(pull) if each.obstacle is Obstacle.NO_WRITE_ACCESS)
        return list(dict.fromkeys(each.text for each in refused if each.kind == "label" and each.branch in wanted))

    def _words(self, requests: Sequence[Command], pull: Pull, given: Sequence[str]) -> list[str]:
        branches, aliases = self.branches, {alias.casefold() for alias in self.config.targets.aliases}
        words = []
        for command in requests:
            text = " ".join(command.text.split()).removeprefix("to ")
            words += [text] if text.casefold() in aliases else Command("backport", text).arguments
        if given:  # the workflow has read the command itself, and may spell its branches otherwise
            words = [*(word for word in words if word in branches.names), *given]
        return words or [request.branch for request in targets.requests(self.config, pull)]

    def _targets(self, words: Sequence[str]) -> list[str]:
        branches = self.branches
        if not (wanted := self.duties.requests.named(words)):
            raise UsageError("no_targets", "Name the branches after the command, with spaces between them.")
        # Either every branch is served or none is, so that a typo loses nothing silently.
        if unknown := [target for target in wanted if target not in branches.names or not branches.is_active(target)]:
            known = ", ".join(filter(branches.is_release, branches.names)) or "none"
            problem = f"Nothing was done: {unknown[0]!r} is no active release branch."
            raise UsageError("unknown_branch", f"{problem} These are: {known}.")
        return wanted

    def _on_tracking_issue(self, comment: Comment, found: Sequence[Command], branch: str) -> None:
        words = [word for command in found if command.name != "retest" for word in command.arguments or [""]]
        if not words or not self._is_allowed(comment, "accept"):
            return
        if not self.branches.is_active(branch):
            raise UsageError("unknown_branch", f"Nothing was done: {branch} is not among the config's active branches.")
        keys = dict.fromkeys(key for word in words for key in self.accepted(word, comment.thread))
        if not keys:
            raise UsageError("nothing_proposed", "Nothing is proposed at present.")
        # The reply is the record: its lines are items of the issue from now on.
        names = [key.reference(self.places.upstream) for key in keys]
        self._reply(comment, f"comment {comment.id}", "", "queued", names)
        self.duties.track([branch], comment.thread.number)

    def accepted(self, word: str, issue: Thread) -> list[Key]:
        """The changes that one word of an `/accept` names."""
        if word.casefold() == "all":
            proposals = self.comments.marked(self.forge.issues.comments(issue), ProposalsMarker)
            return [key for _, marker in proposals for key in marker.sources]
        found = references.whole(word)
        if found and found.kind is not references.ReferenceKind.ISSUE and found.is_in_source:
            return [found.key]
        problem = f"{word!r} is no {dialects.current().pull_noun} or commit of this repository."
        raise UsageError("unknown_source", f"Nothing was done: {problem}")

    def _is_allowed(self, comment: Comment, command: str) -> bool:
        if self.forge.can_write(comment.author):
            return True
        self._forbid(comment, command)
        return False

    def _forbid(self, comment: Comment, command: str) -> None:
        """One answer for each person, so that no one can make the bot flood a thread."""
        self._reply(comment, f"{comment.author.login} {command}", command, "forbidden")

    def _reply(self, comment: Comment, to: str, text: str, kind: str = "text", names: Sequence[str] = ()) -> None:
        author = comment.author.login
        self.publisher.post(lambda writer: self.comments.reply(writer, comment.thread, to, text, kind, author, names))
