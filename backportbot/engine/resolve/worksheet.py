"""A resolution in the making: the files written so far, the rules used, and the doubts."""

from collections.abc import Iterable

from backportbot.engine.checks.doubts import Doubt, DoubtKind
from backportbot.engine.checks.rules import Rule
from backportbot.engine.diff.conflict_hunks import ConflictHunk
from backportbot.engine.pick.apply import Step
from backportbot.engine.resolve.moved_lines import Stray
from backportbot.model import Adaptation, Conflict, Entry


class Worksheet:
    def __init__(self, step: Step) -> None:
        self._step = step
        self.edits = dict(step.edits)
        self.marked: dict[str, Entry] = {}  # the files that are left, with markers around the hunks that are left
        self.strays: list[tuple[str, Stray]] = []  # edits still to be made, each with the file that has its lines
        self.adaptations: list[Adaptation] = []
        self.doubts: list[Doubt] = []

    def as_step(self, left: Iterable[Conflict] = ()) -> Step:
        """The step as it stands now. Later edits do not change it."""
        return self._step._replace(edits=dict(self.edits), conflicts=tuple(left))

    def current(self, path: str) -> Entry | None:
        if path in self.marked:
            return self.marked[path]
        return self.edits[path] if path in self.edits else self._step.before.get(path)

    def rewrite(self, path: str, text: str) -> None:
        """Gives new text to a file that exists."""
        entry = self.current(path)
        assert entry
        files = self.marked if path in self.marked else self.edits
        files[path] = Entry(entry.mode, self._step.before.objects.write_text(text))

    def note(self, path: str, rule: Rule, detail: str = "", hunk: ConflictHunk | None = None) -> None:
        adaptation = rule.applied_to(path, detail)
        if adaptation not in self.adaptations:
            self.adaptations.append(adaptation)
        if rule.needs_judgement:
            self.doubts.append(Doubt(DoubtKind.RULE, path, adaptation.note, hunk))
