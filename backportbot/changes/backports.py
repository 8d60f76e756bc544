"""What a pull request says that it is a backport of, whether the bot or a person made it."""

import re
from collections.abc import Sequence

from backportbot.changes.branches import Branches
from backportbot.conventions import backport_claims, backport_hints, references
from backportbot.forge.protocol import Forge
from backportbot.model import Change, Key, Pull
from backportbot.render import markers
from backportbot.render.markers import BackportMarker

_LONGEST_CHAIN = 10


class Recogniser:
    """Tells whether a pull request is a backport, and of what."""

    def __init__(self, forge: Forge, branches: Branches, branch_name: str) -> None:
        self._forge, self._branches, self._branch_name = forge, branches, branch_name

    def marker(self, pull: Pull) -> BackportMarker | None:
        """The marker of a backport that the bot made."""
        marker = markers.read(pull.body, BackportMarker)
        return marker if marker and marker.target == pull.base and self._forge.trusts(pull.author) else None

    def sources(self, pull: Pull) -> tuple[Key, ...]:
        """What it claims to be a backport of."""
        if marker := markers.read(pull.body, BackportMarker):
            return marker.sources
        pattern = re.escape(self._branch_name).replace(r"\{target\}", re.escape(pull.base))
        by_branch = re.fullmatch(pattern.replace(r"\{source\}", r"([0-9a-f]{1,10})"), pull.head)
        by_name = [*(by_branch.groups() if by_branch else ()), *_tagged_source(pull)]
        named: Sequence[int | str] = references.source_pulls(backport_claims.claimed(pull.title, pull.body)) or by_name
        return tuple(dict.fromkeys(key for key in map(Key, named) if key.number != pull.number))

    def hinted(self, pull: Pull) -> set[str]:
        """The numbers and commits that it names in any way that a backport would."""
        named = backport_hints.named_by(pull.title, pull.body, pull.head, pull.base)
        changes = (found for found in named if found.is_in_source and not found.is_only_an_issue)
        return {*self.sources(pull), *(found.name for found in changes)}

    def names(self, pull: Pull, change: Change) -> bool:
        """Whether it names all of a change, by number or by commit."""
        named = self.hinted(pull)
        ids = tuple(name for name in named if references.is_commit(name))
        is_by_id = change.history[-1].is_merge and change.history[-1].id.startswith(ids)
        return named.issuperset(change.keys) or is_by_id or all(commit.id.startswith(ids) for commit in change.commits)

    def originals(self, pull: Pull) -> tuple[int, ...]:
        """The pull requests at the start of a chain of backports; none if this is no backport."""
        found: list[int] = []
        seen, pending = {pull.number}, [pull] if pull.base != self._branches.trunk else []
        for _ in range(_LONGEST_CHAIN):
            claimed = {source.number for step in pending for source in self.sources(step) if source.number}
            earlier = self._forge.pulls.several(claimed - seen).values()
            seen |= claimed
            pending = [step for step in earlier if step.base != self._branches.trunk and self.sources(step)]
            found += [step.number for step in earlier if step not in pending]
        return tuple(sorted(found))


def _tagged_source(pull: Pull) -> list[str]:
    """A title like `[v1.x] Fix the parser (#12)` ends in the number of its source."""
    title = references.mask(pull.title.strip())
    found = re.fullmatch(rf"\[{re.escape(pull.base)}\] (?!Revert).*(\({references.NUMBERED}\))", title.text)
    return list(map(str, references.our_pulls(title.within(*found.span(1))))) if found else []
