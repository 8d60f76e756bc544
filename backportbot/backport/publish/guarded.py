"""The only form in which a backport can be delivered."""

from typing import Final, final

from msgspec.structs import replace

from backportbot.backport.external.project_commands import ProjectCommands
from backportbot.backport.stages import Backport
from backportbot.model import Reason, Status, Verdict

_FAILED = "The verify command failed."


@final
class Guarded:
    """A backport that has met every guard. Making one runs them, so no path to a publisher goes around them.

    The guards on single files ran when the engine made each step; this adds those on the whole branch.
    """

    def __init__(self, backport: Backport, commands: ProjectCommands) -> None:
        self.backport: Final = backport if backport.status is Status.CONFLICT else _verified(backport, commands)


def _verified(backport: Backport, commands: ProjectCommands) -> Backport:
    if not (output := commands.verify(backport.tip)):
        return backport
    verdict = Verdict(Status.SUGGESTED, Reason.VERIFY_FAILED, f"{_FAILED} {output.splitlines()[-1]}")
    doubted = [replace(each, verdict=verdict, warnings=(*each.warnings, _FAILED)) for each in backport.proposals]
    return replace(backport, proposals=doubted, output=output)
