"""A request for a backport, and whether it counts."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Literal

from msgspec import Struct


class Obstacle(StrEnum):
    """Why no unattended run serves a request."""

    MISTYPED = auto()
    UNKNOWN_BRANCH = auto()
    NOT_LISTED = auto()
    OWN_BASE = auto()
    SKIP_LABEL = auto()
    NO_WRITE_ACCESS = auto()
    BEFORE_SINCE = auto()
    BAD_COMMAND = auto()
    STRUCK_OUT = auto()
    TICKED = auto()
    UNSEEN = auto()  # the run cannot tell


class Request(Struct, frozen=True):
    kind: Literal["label", "milestone", "comment", "checklist"]
    text: str  # the label, the milestone, the command or the tracking issue
    branch: str | None  # None where it names none
    by: str | None = None
    at: datetime | None = None
    obstacle: Obstacle | None = None
    detail: str | None = None
