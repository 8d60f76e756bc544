"""One change on one target, on its way to a result."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from msgspec import Struct

from backportbot.engine.pick import Step
from backportbot.engine.presence import Finding
from backportbot.errors import BackportbotError, UsageError
from backportbot.model import Change, Commit, Conflict, ConflictKind, Result, Status

KINDS = {
    ConflictKind.CONTENT: "both sides changed the same lines",
    ConflictKind.BINARY: "both sides changed a file that cannot be merged",
    ConflictKind.MISSING: "the branch does not have this file",
    ConflictKind.DELETED: "the fix deletes it, and it differs on the branch",
    ConflictKind.ADDED: "both sides added it, differently",
    ConflictKind.COLLISION: "a file on one side is a directory on the other",
}


class Case(Struct, eq=False):
    change: Change
    result: Result
    commits: list[Commit]  # those that the branch lacks
    finding: Finding = Finding()
    steps: list[Step] = []  # as git alone makes them

    @property
    def is_open(self) -> bool:
        """Whether there is still something to pick."""
        return self.result.status not in (Status.PRESENT, Status.SKIPPED, Status.FAILED)

    def note_conflicts(self, conflicts: Sequence[Conflict], *, is_complete: bool = True) -> None:
        result = self.result
        result.conflicts_complete = is_complete
        result.conflict_kinds = {conflict.path: conflict.kind for conflict in conflicts}
        result.conflicts = list(result.conflict_kinds)
        shown = [f"{path}: {KINDS[kind]}." for path, kind in list(result.conflict_kinds.items())[:3]]
        more = [f"And {len(result.conflicts) - 3} more files."] if len(result.conflicts) > 3 else []
        more += [] if is_complete else ["Not every file was tried; check it alone for the full list."]
        result.settle(Status.CONFLICT, "conflict", " ".join(shown + more))


def failing(cases: Sequence[Case]) -> AbstractContextManager[None]:
    return failing_results([case.result for case in cases])


@contextmanager
def failing_results(results: Sequence[Result]) -> Iterator[None]:
    """A fault fails these results, and no others."""
    try:
        yield
    except UsageError:
        raise
    except BackportbotError as error:
        for result in results:
            if result.status is not Status.FAILED:
                result.settle(Status.FAILED, error.code, str(error))
