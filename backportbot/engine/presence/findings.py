"""What is known of a change on a branch."""

import re
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from msgspec import Struct

from backportbot import dialects
from backportbot.model import Commit, Reason, Status

_NAMED_FILES = 5
_SAYS_IT_UNDOES = re.compile(r"\b(?:revert|undo|back(?:ed|ing|s)? ?out|roll(?:ed|ing|s)? ?back)", re.I)
_WORDING = {
    Reason.ANCESTOR: "is in the branch's history",
    Reason.TRAILER: "says it was cherry-picked from it",
    Reason.REFERENCE: "names its {pull_noun}",
    Reason.AUTHOR: "has the same author, date and subject",
    Reason.SUBJECT: "has the same subject and edits the same lines",
    Reason.PATCH: "makes the same edits",
    Reason.ADAPTED: "makes nearly the same edits",
    Reason.CONTENT: "already has the content that it would add",
    Reason.BACKPORT_MERGED: "merged its backport",
}


class MergedBackport(NamedTuple):
    """A pull request that calls itself a backport of a change."""

    number: int
    name: str  # as the forge writes it
    commit: str  # its merge, its squash, or the last of its rebased commits
    owners: Callable[[Sequence[str]], Mapping[str, int]]  # asks the forge which pull request brought each commit
    is_stated: bool  # or it only stands beside the change on the tracking issue


class Lead(NamedTuple):
    """A commit on the branch that is worth inspecting. It proves nothing."""

    commit: Commit
    code: Reason
    pull: MergedBackport | None = None
    earlier: tuple[Commit, ...] = ()  # the rest of a rebased pull request, oldest first

    @property
    def commits(self) -> tuple[Commit, ...]:
        return (*self.earlier, self.commit)

    def __str__(self) -> str:
        said = f"{self.commit.short} {_WORDING[self.code].format(pull_noun=dialects.current().pull_noun)}"
        return f"{said} {self.pull.name}" if self.pull else said


class Evidence(Struct, frozen=True):
    """A lead that the branch's files bear out or, if it is not confirmed, are too different to gainsay."""

    lead: Lead
    is_confirmed: bool

    @property
    def commit(self) -> Commit:
        return self.lead.commit

    def __str__(self) -> str:
        doubt = "" if self.is_confirmed else ", but the code differs too much for git to confirm it"
        return f"{self.lead}{doubt}"


class Partial(Struct, frozen=True):
    """A backport that leaves whole commits or code files of its change unmended."""

    lead: Lead
    paths: tuple[str, ...]  # on the branch
    # For each commit that is owed: the trunk's names of the files to pick, or none for all of it.
    owed: Mapping[str, frozenset[str]]

    def __str__(self) -> str:
        named, more = ", ".join(self.paths[:_NAMED_FILES]), len(self.paths) - _NAMED_FILES
        named += f" and {more} more files" if more > 0 else ""
        return f"{self.lead}, but the branch still lacks its edits to {named}"


class Present(NamedTuple):
    """The verdict that a change is on a branch. A `Verdict` has every status but this one."""

    evidence: Evidence

    @property
    def status(self) -> Literal[Status.PRESENT]:
        return Status.PRESENT

    @property
    def reason(self) -> Reason:
        return self.evidence.lead.code

    @property
    def text(self) -> str:
        return f"{self.evidence}."

    @property
    def fault(self) -> None:
        return None


class Finding(NamedTuple):
    evidence: Evidence | None = None  # for the whole change
    parts: Mapping[str, Evidence] = MappingProxyType({})  # for those of its commits that are there
    hint: Commit | None = None
    revert: Commit | None = None  # it was there, and this took it out, or a part of it
    partial: Partial | None = None

    @property
    def withdrawal(self) -> Commit | None:
        """The revert, if it was someone's decision. A fix that was overwritten in passing is still wanted."""
        return self.revert if self.revert and _SAYS_IT_UNDOES.search(self.revert.message) else None
