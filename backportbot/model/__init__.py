"""The frozen values that pass between layers. docs/architecture.md has the glossary."""

from backportbot.model.change import NEVER, Change, Key
from backportbot.model.hosted import (
    Account,
    Comment,
    Issue,
    Job,
    LabelEvent,
    Milestone,
    Proposed,
    Pull,
    Release,
    Review,
)
from backportbot.model.objects import Commit, Entry, FileChange, Person
from backportbot.model.threads import Thread
from backportbot.model.verdicts import (
    Adaptation,
    Choice,
    Chosen,
    Conflict,
    ConflictKind,
    FileState,
    FileVerdict,
    Prerequisite,
    Reason,
    Status,
    Verdict,
)

__all__ = [
    "NEVER",
    "Account",
    "Adaptation",
    "Change",
    "Choice",
    "Chosen",
    "Comment",
    "Commit",
    "Conflict",
    "ConflictKind",
    "Entry",
    "FileChange",
    "FileState",
    "FileVerdict",
    "Issue",
    "Job",
    "Key",
    "LabelEvent",
    "Milestone",
    "Person",
    "Prerequisite",
    "Proposed",
    "Pull",
    "Reason",
    "Release",
    "Review",
    "Status",
    "Thread",
    "Verdict",
]
