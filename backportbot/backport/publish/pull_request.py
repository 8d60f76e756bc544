"""Opens or updates a backport's pull request, and completes it."""

import re
from collections.abc import Sequence

from msgspec.structs import astuple, replace

from backportbot import dialects, notices
from backportbot.backport.publish import edited_text, reviewers
from backportbot.backport.publish.description import Describer
from backportbot.backport.stages import Backport
from backportbot.changes.places import Places
from backportbot.config import Config, Participants
from backportbot.conventions import testing_labels
from backportbot.conventions.categories import has_label
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Change, Pull
from backportbot.render import markers
from backportbot.render.markers import BackportMarker

_WORK_IN_PROGRESS = re.compile(r"^\s*(?:WIP\b:?|\[WIP\])\s*(?=\S)", re.I)  # where a repository has no drafts


def as_it_is_now(forge: Forge, pull: Pull) -> Pull:
    """An edit replaces the whole text, so it is read again at the last moment."""
    forge.forget()
    return forge.pulls.get(pull.number)


class PullRequests:
    def __init__(self, forge: Forge, places: Places, describer: Describer, config: Config) -> None:
        self._places = places
        self._forge, self._describer = forge, describer
        self._settings, self._states = config.pull_request, astuple(config.testing.labels)

    def open(self, writer: ForgeWriter, backport: Backport, issue: int | None) -> tuple[Pull, bool]:
        title, body = self._describer.title(backport), self._describer.body(backport, issue)
        home = self._places.push_home
        return writer.open_pull(home, backport.branch, backport.target, title, body, backport.is_draft)

    def update(self, writer: ForgeWriter, backport: Backport, issue: int | None, pull: Pull) -> Pull:
        settings, describer = self._settings, self._describer
        wanted = describer.labels([each.change for each in backport.assessments], describer.marker(backport, issue))
        outdated = {settings.conflict_label, settings.resolved_label, *self._states}.difference(wanted)
        missing = [label for label in wanted if label not in (*pull.labels, settings.label)]
        with notices.bookkeeping(f"{pull.thread} was not labelled"):
            writer.relabel(pull.number, missing, sorted(outdated.intersection(pull.labels)))
        is_finished = backport.by_hand and not backport.is_draft
        if is_finished and pull.draft:
            writer.set_draft(pull, draft=False)
        pull = as_it_is_now(self._forge, pull)
        title = _WORK_IN_PROGRESS.sub("", pull.title) if is_finished else pull.title
        if self._has_outdated_title(pull, backport):
            title = describer.title(backport)
        return writer.edit_pull(pull, title, describer.body(backport, issue, pull.body))

    def _has_outdated_title(self, pull: Pull, backport: Backport) -> bool:
        """Whether the title is still the bot's own, and names other changes than the backport holds."""
        earlier = markers.read(pull.body, BackportMarker)
        if not earlier or set(earlier.sources) == set(backport.keys):
            return False
        titles = (pull.title, _WORK_IN_PROGRESS.sub("", pull.title))
        if earlier.title:
            return earlier.title in map(edited_text.digest, titles)
        held = [each for each in backport.proposals if set(each.assessment.change.keys) <= set(earlier.sources)]
        return bool(held) and self._describer.title(replace(backport, proposals=held)) in titles

    def complete(self, writer: ForgeWriter, pull: Pull, changes: Sequence[Change], marker: BackportMarker) -> Pull:
        """Reviewers, copied fields and labels. The labels go last, so a pull request that has them is complete."""
        settings = self._settings
        if has_label(pull.labels, [settings.label]):
            return pull
        sources = [change.pull for change in changes if change.pull and not self._places.upstream]
        with notices.bookkeeping(f"No review of {pull.thread} was requested"):
            if Participants.APPROVERS in settings.asked_to_review and sources:
                self._request_reviews(writer, pull, sources)
            reviewers.ask_reviewers(writer, self._forge, settings, pull, sources)
        milestones = [source.milestone for source in sources if source.milestone]
        if settings.copy_milestone and milestones and not pull.milestone:
            with notices.bookkeeping(f"{pull.thread} got no milestone"):
                writer.set_milestone(pull.number, milestones[0].number)
        if assignees := reviewers.assignees(settings, sources):
            with notices.bookkeeping(f"{pull.thread} was not assigned"):
                writer.assign(pull.number, assignees)
        if marker.auto_merge and not pull.draft and pull.head_commit == marker.head:
            with notices.bookkeeping(f"Auto-merge was not turned on for {pull.thread}"):
                writer.enable_auto_merge(pull, settings.merge_method)
        settled = (*pull.labels, *(self._states if has_label(pull.labels, self._states) else ()))
        missing = [label for label in self._describer.labels(changes, marker) if label not in settled]
        with notices.bookkeeping(f"{pull.thread} was not labelled"):
            writer.relabel(pull.number, missing)
            return replace(pull, labels=(*pull.labels, *missing))
        return pull

    def _request_reviews(self, writer: ForgeWriter, pull: Pull, sources: Sequence[Pull]) -> None:
        verdicts = [
            pair
            for source in sources
            for pair in testing_labels.verdicts(self._forge.pulls.reviews(source.number)).items()
        ]
        approvers = dict.fromkeys(who for who, state in verdicts if state == "approved")
        logins = [who.login for who in approvers if not who.is_bot and who != pull.author][
            : dialects.current().limits.reviewers
        ]
        if not logins or writer.request_reviews(pull.number, logins):
            return
        eligible = [who.login for who in approvers if who.login in logins and self._forge.can_write(who)]
        mergers = filter(None, (source.merged_by for source in sources))
        instead = eligible or [who.login for who in mergers if not who.is_bot and who != pull.author][:1]
        were_asked = instead and writer.request_reviews(pull.number, instead)
        refused = ", ".join(login for login in logins if not were_asked or login not in eligible)
        forge = dialects.current().name
        notices.warn(f"{forge} would not ask {refused} to review {pull.thread}; reviewers must be collaborators.")
