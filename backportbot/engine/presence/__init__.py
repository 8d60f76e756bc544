"""Whether a change is on a branch. Words and likeness name a commit to inspect; the files decide.

`Evidence` is not exported: only an inspection makes it, and a `Present` verdict cannot be made without it.
"""

from backportbot.engine.presence.findings import Finding, MergedBackport, Partial, Present
from backportbot.engine.presence.inspector import Inspector
from backportbot.engine.presence.search import Presence

__all__ = ["Finding", "Inspector", "MergedBackport", "Partial", "Presence", "Present"]
