"""The status comment and status labels on a source pull request."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from backportbot import dialects, notices
from backportbot.backport.publish import description
from backportbot.backport.publish.comments import Comments
from backportbot.backport.stages import KINDS, Outcome
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.conventions import next_tag, targets
from backportbot.errors import UnknownBranch
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Comment, Pull, Reason, Release, Status
from backportbot.render import markdown, markers, report
from backportbot.render.invocation import Invocation
from backportbot.render.markers import BackportMarker, Section, SectionMarker, SourceState
from backportbot.tracking.owners import Owners

_QUEUED = (Reason.DEFERRED, Reason.WAITING_FOR_PREREQUISITE, Reason.FROZEN)
_SHOWN_FILES = 20


def state_of(outcome: Outcome) -> SourceState:
    verdict = outcome.verdict
    if verdict.status is Status.FAILED:
        return "failed"
    if verdict.status is Status.PRESENT:
        return "done"
    if verdict.reason in _QUEUED:
        return "queued"
    if outcome.delivery.pull and verdict.reason is not Reason.STALE:
        return "open"
    return "conflict" if verdict.status is Status.CONFLICT else "dropped"


class SourceStatus:
    def __init__(
        self,
        forge: Forge,
        comments: Comments,
        owners: Owners,
        config: Config,
        invocation: Invocation,
        places: Places,
        branches: Branches,
    ) -> None:
        self._forge, self._comments, self._owners, self._config = forge, comments, owners, config
        self._invocation, self._branches, self._upstream = invocation, branches, places.upstream

    def section(self, target: str, state: SourceState, **values: Any) -> Section:
        blank = dict.fromkeys(("status", "reason", "mention", "command", "prerequisites_command", "recipe", "push"), "")
        values = (
            blank | {"merged": True, "backport": None, "conflicts": [], "prerequisites": [], "release": ""} | values
        )
        text = self._comments.renderer.render("status", target=markdown.code(target), state=state, **values)
        return Section(state, text)

    def section_for(self, outcome: Outcome, state: SourceState) -> Section:
        verdict, pull, backport = outcome.verdict, outcome.change.pull, outcome.delivery.pull
        values: dict[str, Any] = {"status": verdict.status.value, "backport": backport and backport.number}
        values["merged"] = bool(pull and pull.merge_commit)
        if state != "open" and not (state == "done" and backport):
            values["reason"] = markdown.escape((verdict.text or "")[:1_500])
        if state in ("conflict", "queued") and verdict.status is Status.CONFLICT:
            kinds = list((outcome.proposal or outcome.assessment).conflicts.kinds.items())[:_SHOWN_FILES]
            needed = outcome.proposal.prerequisites if outcome.proposal else ()
            values["conflicts"] = [{"path": markdown.code(path), "kind": KINDS[kind]} for path, kind in kinds]
            values["prerequisites"] = description.prerequisites(needed, self._upstream)
        if state == "conflict":
            values |= self._instructions(outcome)
        if _needs_person(outcome) and (owner := self._owners.of(pull, outcome.assessment.target)):
            values["mention"] = f"@{owner}"
        return self.section(outcome.assessment.target, state, **values)

    def report(self, writer: ForgeWriter, outcomes: Sequence[Outcome]) -> None:
        """Tells one change's pull request, or the originals that it is a backport of, how its targets fared."""
        change, config = outcomes[0].change, self._config
        if change.pull and not self._upstream:
            self._owners.note(change.pull)
        for stuck in filter(_needs_person, outcomes):
            self._assign(writer, stuck)
        if self._upstream or change.partial or not change.pull or not change.commits:
            return
        for pull in self._forge.pulls.several(change.originals).values() if change.originals else [change.pull]:
            requested = {request.branch for request in targets.requests(config, pull)}
            sections, waiting = {}, set()
            for outcome in outcomes:
                target = outcome.assessment.target
                if target in requested or targets.states(config, pull.labels, target) or _is_news(outcome):
                    sections[target] = self.section_for(outcome, state_of(outcome))
                if outcome.verdict.reason is Reason.WAITING_FOR_PREREQUISITE and target not in requested:
                    waiting.add(targets.label_for(config.targets.request_label, target))
            self.update(writer, pull, sections)
            with notices.bookkeeping(f"{pull.thread} was not labelled"):
                writer.relabel(pull.number, sorted(waiting))  # the label is what makes a later run try again

    def announce(self, writer: ForgeWriter, pull: Pull, target: str, release: Release) -> None:
        link = f"[{markdown.escape(release.tag)}]({release.url})"
        section = self.section(target, "done", release=link)._replace(released=release.tag)
        self.update(writer, pull, {target: section})

    def update(self, writer: ForgeWriter, pull: Pull, sections: Mapping[str, Section | None]) -> None:
        """Sets or removes some targets' sections and labels, and keeps the others."""
        missing, outdated = self._relabelling(pull, sections)
        # A locked thread may refuse the comment, so it is tried only when there is news.
        has_news = missing or outdated or any(section and section.released for section in sections.values())
        if sections and (has_news or not pull.is_locked):
            with notices.bookkeeping(f"{pull.thread} got no status comment"):
                self._comment(writer, pull, sections)
        with notices.bookkeeping(f"{pull.thread} was not labelled"):
            writer.relabel(pull.number, missing, outdated)

    def _comment(self, writer: ForgeWriter, pull: Pull, sections: Mapping[str, Section | None]) -> None:
        def wanted(mine: list[Comment]) -> list[str]:
            merged = {target: found for comment in mine for target, found in markers.sections(comment.body).items()}
            news = {target: new for target, new in sections.items() if not _tells_more(merged.get(target), new)}
            kept = {target: found for target, found in sorted({**merged, **news}.items()) if found}
            room = dialects.current().limits.body // (len(kept) or 1) - 400
            parts = [
                f"{markers.write(SectionMarker(target, state, released))}\n{markdown.close_fence(text[:room])}"
                for target, (state, text, released) in kept.items()
            ]
            return ["\n\n".join(parts)] if parts else []

        if self._comments.were_settled(pull.thread, markers.sections, wanted):
            return
        # The labels follow the comment, so without one there is no comment to look for first.
        has_comment = any(targets.status_branch(self._config, label) for label in pull.labels)
        known = self._forge.issues.comments(pull.thread) if has_comment else []
        opening = markers.write(SectionMarker("", "open"))
        if not self._comments.is_anothers(known, markers.sections, opening):
            self._comments.settle(writer, pull.thread, known, markers.sections, wanted)

    def _relabelling(self, pull: Pull, sections: Mapping[str, Section | None]) -> tuple[list[str], list[str]]:
        """The status labels to add, and those to remove."""
        config, missing, outdated = self._config, [], []
        for target, found in sections.items():
            carried = targets.states(config, pull.labels, target)
            missing += (
                [targets.status_label(config, found.state, target)] if found and found.state not in carried else []
            )
            outdated += [label for state, label in carried.items() if not found or state != found.state]
        return missing, outdated

    def _assign(self, writer: ForgeWriter, stuck: Outcome) -> None:
        """Only when it first gets stuck, so that someone who steps back is not assigned again."""
        source, target = None if self._upstream else stuck.change.pull, stuck.assessment.target
        was_known = not source or "conflict" in targets.states(self._config, source.labels, target)
        is_new = stuck.delivery.created or (state_of(stuck) == "conflict" and not was_known)
        if is_new and (place := stuck.delivery.pull or source):
            self._owners.assign(writer, place, source, target)

    def _instructions(self, outcome: Outcome) -> dict[str, str]:
        change, target = outcome.change, outcome.assessment.target
        stale = outcome.delivery.pull and markers.read(outcome.delivery.pull.body, BackportMarker)
        if stale and len(stale.sources) > 1:  # a recipe for one change would open a second pull request
            return description.updating_commands(self._invocation, stale.sources, target)
        commits = (outcome.proposal or outcome.assessment).commits
        branch = self._branches.pushable(targets.branch_name(self._config, change.keys, target))
        tracking = f"refs/remotes/origin/{target}"
        options = ["-x", *["-s"] * self._config.pick.sign_off, *["-m", "1"] * any(c.is_merge for c in commits)]
        steps = [
            ["git", "fetch", "origin", f"+refs/heads/{target}:{tracking}", change.history[-1].id],
            ["git", "switch", "--no-track", "-c", branch, tracking],
            ["git", "cherry-pick", *options, *(commit.id for commit in commits)],
        ]
        named = (str(change.number), "--to", target)
        needed = report.names_of(*outcome.proposal.needs) if outcome.proposal else ()
        return {
            "command": self._invocation.fenced("resolve", *needed, *named, *["--together"] * bool(needed)),
            "prerequisites_command": self._invocation.fenced("pick", *named, "--with-prerequisites"),
            # The push stands apart: this block is expected to stop halfway.
            "recipe": markdown.fenced(" &&\n".join(map(shlex.join, steps)), "sh"),
            "push": markdown.fenced(shlex.join(["git", "push", "origin", branch]), "sh"),
        }


def _needs_person(outcome: Outcome) -> bool:
    is_doubted = outcome.verdict.status in (Status.SUGGESTED, Status.CONFLICT)
    return is_doubted and state_of(outcome) in ("open", "conflict")


def _tells_more(old: Section | None, new: Section | None) -> bool:
    """The first version that has a change stays named, until a release follows its candidates."""
    if not (old and new and old.released and new.state == "done"):
        return False
    return not new.released or next_tag.is_prerelease(new.released) or not next_tag.is_prerelease(old.released)


def _is_news(outcome: Outcome) -> bool:
    """Whether it concerns even a pull request that did not ask."""
    is_untried = outcome.verdict.reason in (Reason.DEFERRED, Reason.FROZEN)
    is_mistyped = isinstance(outcome.verdict.fault, UnknownBranch)
    return state_of(outcome) not in ("done", "dropped") and not is_untried and not is_mistyped
