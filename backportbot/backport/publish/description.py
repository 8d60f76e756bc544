"""The title, body and labels of a backport."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import astuple, replace

from backportbot import dialects, limits
from backportbot.backport.publish import edited_text, review_hints
from backportbot.backport.stages import Assessment, Backport, FollowUp, Proposal
from backportbot.changes.branches import Branches
from backportbot.changes.categorising.categoriser import Categoriser
from backportbot.changes.places import Places
from backportbot.config import Config
from backportbot.conventions import checklist_lines, quoting, targets, titles
from backportbot.engine.causes.follow_ups import Tie
from backportbot.engine.checks.rules import Rule
from backportbot.git.repository import Repository
from backportbot.model import Change, FileChange, FileState, Key, Prerequisite, Status
from backportbot.model.reports import Preview
from backportbot.render import markdown, markers, placeholders
from backportbot.render.invocation import Invocation
from backportbot.render.markers import BackportMarker, Item
from backportbot.render.templates import Renderer

_SHOWN_FILES = 30
_SHOWN_DIFF = 4_000  # characters


class Describer:
    def __init__(
        self,
        repository: Repository,
        places: Places,
        branches: Branches,
        renderer: Renderer,
        config: Config,
        invocation: Invocation,
    ) -> None:
        self._repository, self._categoriser = repository, Categoriser(repository, config)
        self._branches, self._upstream = branches, places.upstream
        self._renderer, self._config, self._invocation = renderer, config, invocation

    def preview(self, backport: Backport, issue: int | None) -> Preview:
        labels = self.labels([each.change for each in backport.assessments], self.marker(backport, issue))
        items = [Item(key, "testing") for key in backport.keys]
        titles = {each.change.keys[0]: each.change.title for each in backport.assessments}
        listed = checklist_lines.render(self._renderer, self._upstream, backport.target, items, items, 1, titles=titles)
        return Preview(self.title(backport), self.body(backport, issue), tuple(labels), backport.is_draft, listed)

    def marker(self, backport: Backport, issue: int | None) -> BackportMarker:
        has_remarks = bool(backport.follow_ups or backport.left_out) or any(
            each.warnings or each.assessment.warnings or each.prerequisites for each in backport.proposals
        )
        return BackportMarker(
            backport.keys,
            backport.target,
            backport.tip,
            backport.status,
            self._categoriser.tested_for(each.change for each in backport.assessments),
            issue,
            by_hand=backport.by_hand,
            with_prerequisites=any(proposal.takes_prerequisites for proposal in backport.proposals),
            auto_merge=self._config.pull_request.auto_merge and backport.status is Status.CLEAN and not has_remarks,
            left_out=backport.left_out,
        )

    def title(self, backport: Backport) -> str:
        change, *others = (assessment.change for assessment in backport.assessments)
        prefix, text = titles.bare(change.title, self._branches.names, {change.number or 0, *change.originals})
        text = quoting.qualify(text, self._upstream) + (f" and {len(others)} more" if others else "")
        refs = [key.reference(self._upstream) for key in backport.keys]
        values: dict[str, Any] = {"target": backport.target, "prefix": prefix, "number": change.number}
        values |= {"categories": backport.categories, "refs": refs[:8] + ["…"] * (len(refs) > 8)}

        def render(text: str) -> str:
            if worded := self._config.pull_request.title:
                filled = self._placeholders(backport.assessments[0]) | {"pull_title": prefix + text}
                return markdown.one_line(placeholders.fill(worded, filled)) or prefix + text
            return markdown.one_line(self._renderer.render("title", title=text, **values))

        excess = len(render(text)) - dialects.current().limits.title
        return render(text if excess <= 0 else text[: -excess - 1] + "…")[: dialects.current().limits.title]

    def body(self, backport: Backport, issue: int | None, current: str | None = None) -> str:
        """Within the forge's limit: what is quoted gets shorter, and the links and the marker stay.

        What people wrote in the `current` description stays too.
        """
        limit = dialects.current().limits.body
        marker = replace(self.marker(backport, issue), title=edited_text.digest(self.title(backport)))
        values = self._summary(backport, issue) | self._remarks(backport) | self._commands(backport)
        adaptations = list(self._adaptations(backport))
        in_doubt = review_hints.in_doubt(self._repository, backport.proposals)[:_SHOWN_FILES]

        def render(room: int) -> str:
            """`room` is how long each quotation may be."""
            changes = [self._quoted(each.assessment, room) | _how_picked(each) for each in backport.proposals]
            adapted = [row | {"diff": _fenced_diff(row["diff"], min(room, _SHOWN_DIFF))} for row in adaptations]
            looks = [review_hints.shown(look, room) for look in in_doubt]
            return self._renderer.render("body", changes=changes, looks=looks, adaptations=adapted, **values)

        room = limit
        text = render(room)
        while room and (len(text) > limit or len(_signed(text, marker, current)) > limit):
            room = room * 9 // 10
            text = render(room)
        body = _signed(text, marker, current)
        while text and len(body) > limit:  # the links come last, so the start gives way
            text = text[len(body) - limit :]
            body = _signed(text, marker, current)
        return body

    def _summary(self, backport: Backport, issue: int | None) -> dict[str, Any]:
        """What the backport is, and what it holds."""
        proposals = backport.proposals
        files = [file for each in proposals for file in each.files]
        merged = list(dict.fromkeys(file.path for file in files if file.state is FileState.MERGED))
        shown_merged = [markdown.code(path) for path in merged[:_SHOWN_FILES]]
        if len(merged) > _SHOWN_FILES:
            shown_merged.append("…")
        taken = [needed for each in proposals if each.takes_prerequisites for needed in each.prerequisites]
        return {
            "target": backport.target,
            "refs": [key.reference(self._upstream) for key in backport.keys],
            "issue": issue,
            "status": backport.status.value,
            "categories": backport.categories,
            "merged": shown_merged,
            "prerequisites": prerequisites(taken, self._upstream),
        }

    def _remarks(self, backport: Backport) -> dict[str, Any]:
        """What a reviewer should check, and what the backport lacks."""
        proposals = backport.proposals
        warnings = []
        if backport.left_out:
            skipped = ", ".join(key.reference(self._upstream) for key in backport.left_out)
            warnings.append(f"Skipped, and so left out of this {dialects.current().pull_noun}: {skipped}.")
        for proposal in proposals:
            warnings += dict.fromkeys(proposal.assessment.warnings + proposal.warnings)
        about_files = {doubt.text for each in proposals for doubt in each.doubts}
        general = [text for text in warnings if text not in about_files]
        marked = [path for each in proposals if each.verdict.status is Status.CONFLICT for path in each.conflicts.kinds]
        offered = [needed for each in proposals if not each.takes_prerequisites for needed in each.prerequisites]
        return {
            "warnings": [markdown.escape(text) for text in warnings[:_SHOWN_FILES]],
            "remarks": [markdown.title(text) for text in general[:_SHOWN_FILES]],
            "conflicts": [markdown.code(path) for path in marked[:_SHOWN_FILES]],
            "code_settled": all(each.is_code_settled for each in proposals),
            "offered": prerequisites(offered, self._upstream),
            "follow_ups": [self._follow_up(later) for later in backport.follow_ups[:_SHOWN_FILES]],
            "output": backport.output and markdown.fenced(backport.output),
        }

    def _commands(self, backport: Backport) -> dict[str, str]:
        return updating_commands(self._invocation, backport.keys, backport.target)

    def labels(self, changes: Iterable[Change], hidden: BackportMarker) -> list[str]:
        settings, testing = self._config.pull_request, self._config.testing.labels
        copied = [label for change in changes for label in change.labels if self._is_copied(label)]
        categories = filter(None, map(self._config.categories.get, hidden.categories))
        tests = [label for category in categories for label in category.test_labels]
        is_draft = hidden.status in (Status.SUGGESTED, Status.CONFLICT)
        state = testing.work_in_progress if is_draft else testing.awaiting_testing
        kinds = {Status.CLEAN: [], Status.CONFLICT: [settings.conflict_label]}
        kind = kinds.get(hidden.status, [settings.resolved_label])
        return list(dict.fromkeys([state, *tests, *kind, *copied, *settings.add_labels, settings.label]))

    def _follow_up(self, later: FollowUp) -> dict[str, Any]:
        title = _title(later.change.title[:200], self._upstream)
        return {"ref": later.source, "title": title, "mends": later.mends, "reverts": later.tie is Tie.REVERTS}

    def _is_copied(self, label: str) -> bool:
        config, settings = self._config, self._config.pull_request
        own = {settings.label, settings.resolved_label, settings.conflict_label, *astuple(config.testing.labels)}
        is_ours = label in own or targets.requested_names(config, label) or targets.status_branch(config, label)
        return not is_ours and any(pattern.search(label) for pattern in settings.copied_labels)

    def _placeholders(self, assessment: Assessment) -> dict[str, str]:
        change = assessment.change
        description = quoting.qualify(change.pull.body if change.pull else "", self._upstream)
        return {
            "pull_number": str(change.keys[0]),
            "pull_title": quoting.defuse(quoting.qualify(change.title, self._upstream)),
            "pull_description": quoting.defuse(description),
            "pull_author": change.pull.author.login if change.pull else markdown.escape(change.commits[-1].author.name),
            "target_branch": assessment.target,
            "issue_refs": quoting.issues_named(description),
        }

    def _quoted(self, assessment: Assessment, room: int) -> dict[str, Any]:
        change = assessment.change
        is_described = change.pull and not change.partial
        original = change.pull.body if change.pull and is_described else change.commits[-1].message.partition("\n\n")[2]
        text = quoting.defuse(quoting.qualify(original[:room], self._upstream))
        text += "\n\n_(Shortened. The original has the rest.)_" if len(original) > room else ""
        if worded := self._config.pull_request.body:
            filled = placeholders.fill(worded, self._placeholders(assessment) | {"pull_description": text})
            text = markdown.close_fence(quoting.qualify(filled, self._upstream))
        return {
            "ref": assessment.source,
            "number": change.number,
            "title": _title(change.title, self._upstream),
            "body": markdown.close_folds(text),
            "author": change.pull.author.login if change.pull else markdown.escape(change.commits[-1].author.name),
            "commits": [commit.id for commit in change.commits],
        }

    def _adaptations(self, backport: Backport) -> Iterator[dict[str, Any]]:
        steps = [step for proposal in backport.proposals for step in proposal.steps if step.edits]
        notes: dict[str, list[str]] = {}
        by_hand, prepared = set(), set()
        for made in (adaptation for proposal in backport.proposals for adaptation in proposal.adaptations):
            notes.setdefault(made.path, []).append(f"{markdown.code(made.rule)}: {markdown.escape(made.note)}")
            if made.rule == Rule.BY_HAND.code:
                by_hand.add(made.path)
            elif made.rule == Rule.PREPARED.code:
                prepared.add(made.path)
        for path in sorted(notes, key=lambda path: path not in by_hand and path not in prepared)[:_SHOWN_FILES]:
            original = [FileChange(path, f.base, f.theirs) for step in steps for f in step.files if f.path == path]
            picked = [FileChange(path, step.before.get(path), step.edits[path]) for step in steps if path in step.edits]
            was, now = map(self._diff_lines, (original, picked))
            diff = "\n".join(difflib.unified_diff(was, now, "the original's diff", "this diff", lineterm=""))
            row = {"path": markdown.code(path), "notes": list(dict.fromkeys(notes[path])), "diff": diff}
            yield row | {"by_hand": path in by_hand or path in prepared, "prepared": path in prepared}

    def _diff_lines(self, files: Sequence[FileChange]) -> list[str]:
        hunks = "".join(diff.text for diff in self._repository.objects.diffs.of(files, context=2))
        return re.sub(r"^@@.*", "@@", hunks, flags=re.M).splitlines()[: limits.RESOLVED_HUNK_LINES]


def updating_commands(invocation: Invocation, keys: Sequence[Key], target: str) -> dict[str, str]:
    """They name every change of a backport. With fewer, they would open a second one beside it."""
    named = [*keys, "--to", target]
    if len(keys) > 1:
        named.append("--together")
    return {
        "command": invocation.fenced("resolve", *named),
        "prerequisites_command": invocation.fenced("pick", *named, "--with-prerequisites"),
    }


def _signed(text: str, marker: BackportMarker, current: str | None) -> str:
    marker = replace(marker, blocks=edited_text.digests(text))
    if current is not None:
        earlier = markers.read(current, BackportMarker)
        text = edited_text.renewed(markers.unsigned(current), earlier.blocks if earlier else None, text)
    return markers.sign(text, marker)


def prerequisites(found: Iterable[Prerequisite], upstream: str) -> list[dict[str, Any]]:
    return [
        {
            "ref": needed.key.reference(upstream),
            "commit": needed.commit[:10],
            "title": _title(needed.title[:200], upstream),
            "lines": needed.lines,
            "feature": needed.feature,
        }
        for needed in found
    ]


def _how_picked(proposal: Proposal) -> dict[str, Any]:
    return {
        "needs": proposal.needs,
        "status": proposal.verdict.status.value,
        "by_hand": any(made.rule == Rule.BY_HAND.code for made in proposal.adaptations),
    }


def _title(text: str, upstream: str) -> str:
    return markdown.title(quoting.defuse(quoting.qualify(text, upstream)))


def _fenced_diff(text: str, room: int) -> str:
    return text and markdown.fenced(text if len(text) <= room else f"{text[:room]}\n…", "diff")
