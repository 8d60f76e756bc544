"""The overview, with the matrix of changes by branches, as one page."""

from collections.abc import Sequence

from msgspec import Struct

from backportbot import notices
from backportbot.model.reports import Standing
from backportbot.release.change_matrix import ChangeMatrix
from backportbot.release.overview import Overview
from backportbot.render.invocation import Invocation
from backportbot.render.page.document import Document
from backportbot.render.page.view import View


class ReleasePage(Struct, frozen=True):
    overview: Overview
    matrix: ChangeMatrix
    document: Document
    view: View
    invocation: Invocation

    def of(self, branches: Sequence[str]) -> tuple[list[Standing], str]:
        """How the branches stand, and the page that shows it."""
        examined = {branch: self.overview.examine(branch) for branch in branches}
        standings = list(map(self.overview.standing, examined.values()))
        entries = self.view.entries(self.matrix.lines(examined), standings)
        cards = [self.view.card(each, entries, examined[each.branch].doubts) for each in standings]
        return standings, self.document.render(self.view.home.path, cards, entries, notices.warnings(), self.invocation)
