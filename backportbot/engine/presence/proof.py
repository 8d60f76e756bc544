"""How far a branch commit's files bear out that it is a backport of a change."""

from collections.abc import Sequence
from typing import NamedTuple

from backportbot.engine.diff.similarity import containment
from backportbot.engine.presence.inspector import JudgedEdit
from backportbot.engine.presence.judging import EditState

# Higher is safer for these: a wrong `present` hides a fix.
DISTINCTIVE_LINES = 4  # fewer changed lines recur by chance
_DISTINCTIVE_TOKENS = 4
_PROVED_SHARE = 0.5  # of a change's lines, which an adapted backport makes with the same words
_ANOTHER_WORDING = 0.5  # the share of some lines' words that fewer lines must have to stand for them


class Proof(NamedTuple):
    edits: Sequence[JudgedEdit]  # the change's essential ones, just after the commit
    is_its_work: bool  # whether the commit itself edited one of their places

    @property
    def size(self) -> int:
        return sum(edit.size for edit in self.edits)

    @property
    def is_exact(self) -> bool:
        """The commit makes each edit at its place."""
        return self.is_its_work and self._states == {EditState.MADE}

    @property
    def suffices(self) -> bool:
        """With nothing else to go by: it leaves no edit unmade, and makes at least half with the same words."""
        if not (self.is_its_work and self.edits) or self._states & {EditState.LACKING, EditState.REWRITTEN}:
            return False
        if any(map(_is_cut_short, self.edits)):
            return False
        return sum(map(_proved_lines, self.edits)) >= _PROVED_SHARE * self.size

    @property
    def agrees(self) -> bool:
        """Enough for a commit whose author, date and subject, or whose number, already point to the change."""
        return self.is_its_work and EditState.LACKING not in self._states and any(map(_bears_out, self.edits))

    @property
    def _states(self) -> set[EditState]:
        return {edit.state for edit in self.edits}


def _bears_out(edit: JudgedEdit) -> bool:
    """A place that was rewritten does so if it has some of the new lines, be they comments."""
    if edit.state is EditState.REWRITTEN and edit.place:
        return edit.place.added_and_found.tokens.total() >= _DISTINCTIVE_TOKENS
    return edit.state in (EditState.MADE, EditState.ADAPTED, EditState.SIMILAR)


def _is_cut_short(edit: JudgedEdit) -> bool:
    """Whether a similar edit leaves out lines, with too little in their stead to be another wording of them."""
    if edit.state is not EditState.SIMILAR or not edit.place:
        return False
    place = edit.place.telling()
    missing, instead = place.added.beyond(place.found), place.own
    return len(instead) < len(missing) and containment(missing.tokens, within=instead.tokens) < _ANOTHER_WORDING


def _proved_lines(edit: JudgedEdit) -> float:
    """An edit that is merely similar counts as far as its new lines are there as written."""
    if edit.state is EditState.SIMILAR and edit.place:
        added = edit.place.added.telling()
        return edit.size * len(added.among(edit.place.found)) / (len(added) or 1)
    return edit.size if edit.state in (EditState.MADE, EditState.ADAPTED) else 0
