"""What became of a step's conflicts, by whatever means."""

from collections.abc import Iterable
from typing import NamedTuple

from backportbot.engine.checks import guards
from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff.conflict_hunks import marker_count
from backportbot.engine.pick.apply import Step
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Adaptation, ConflictKind, Entry

_ONLY_THE_FIX_HAS_IT = (ConflictKind.MISSING, ConflictKind.RENAMED)


class Resolution(NamedTuple):
    step: Step  # with only the conflicts that are left
    adaptations: list[Adaptation]
    doubts: list[Doubt]
    marked: dict[str, Entry]  # the files that are left, with markers around the hunks that no rule settles

    @property
    def with_markers(self) -> Step:
        """The step as git would leave it in a work tree: markers in text, and whichever side has a file."""
        kept = {c.path: c.theirs for c in self.step.conflicts if c.kind in _ONLY_THE_FIX_HAS_IT and not c.ours}
        return self.step._replace(edits={**self.step.edits, **kept, **self.marked}, conflicts=())

    def still_marked(self, edited: Snapshot) -> list[str]:
        """The conflicted files in which someone's resolution leaves a marker."""

        def count(entry: Entry | None) -> int:
            return marker_count(edited.objects.blobs.text_or_empty(entry))

        return [c.path for c in self.step.conflicts if count(edited.get(c.path)) > max(count(c.ours), count(c.theirs))]


def vouch(
    repository: Repository,
    step: Step,
    rule: Rule,
    paths: Iterable[str],
    detail: str = "",
    earlier: Iterable[Adaptation] = (),
) -> Resolution:
    """Puts a resolution that came from elsewhere through the guards that the rules' own results meet.

    `step` is the fix as the picker applied it, with the proposal as its `edits`. `paths` are those that `rule`
    settled or changed, and `earlier` is what rules had done to the others.
    """
    made = [rule.applied_to(path, detail) for path in paths]
    doubts = [Doubt(DoubtKind.RULE, each.path, each.note) for each in made if rule.needs_judgement]
    adaptations = [*earlier, *made]
    return Resolution(step, adaptations, doubts + guards.review(repository, guards.ProposedStep(step, adaptations)), {})
