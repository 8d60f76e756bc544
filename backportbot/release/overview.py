"""How each release branch stands: its last release, what has landed since, and what is still to come."""

from msgspec import Struct

from backportbot.backport.rows import rows
from backportbot.model import Chosen
from backportbot.model.reports import Standing
from backportbot.release.notes.writer import NotesWriter
from backportbot.release.readiness import Gate, Readiness

_CANDIDATES = 5


class Overview(Struct, frozen=True):
    gate: Gate
    notes: NotesWriter

    def examine(self, branch: str) -> Readiness:
        return self.gate.readiness(branch, ranked=True)

    def standing(self, readiness: Readiness) -> Standing:
        branch, backports = readiness.effort.branch, readiness.effort.backports
        notes = self.notes.write(branch)
        pulls = backports.pulls.open()
        unasked = [
            outcome
            for outcome in readiness.lacking
            if outcome.assessment.chosen in (Chosen.FIX, Chosen.LIKELY) and not outcome.delivery.pull
        ]
        best = sorted(unasked, key=lambda outcome: -outcome.assessment.score)[:_CANDIDATES]
        return Standing(
            branch=branch,
            commit=readiness.commit,
            ready=readiness.is_ready,
            last_release=notes.since,
            landed=notes.entries,
            open=tuple(pull.number for pull in pulls if backports.recogniser.sources(pull)),
            blockers=readiness.blockers,
            candidates=rows(best),
            more_candidates=len(unasked) - len(best),
        )
