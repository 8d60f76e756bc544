"""Lets the project's own command bring generated files up to date, as part of a backport's last commit."""

from collections.abc import Sequence

from msgspec.structs import replace

from backportbot.backport.external.project_commands import ProjectCommands
from backportbot.backport.stages import Proposal
from backportbot.model import Reason, Status, Verdict

_FAILED = "The generate command failed."
_NAMED = 10  # files


def regenerated(proposals: Sequence[Proposal], tip: str, commands: ProjectCommands) -> Sequence[Proposal]:
    """`tip` is their commit. A command that fails adds nothing to it, and leaves a draft."""
    *earlier, last = proposals
    step = last.steps[-1]
    ran = commands.generate(tip, step.after)
    if ran.failure:
        said = " ".join(ran.failure.output.splitlines()[-2:])
        verdict = Verdict(Status.SUGGESTED, Reason.VERIFY_FAILED, f"{_FAILED} {said}")
        return [replace(each, verdict=verdict, warnings=(*each.warnings, _FAILED)) for each in proposals]
    edits = step.after.differences(ran.files)
    if not edits:
        return proposals
    paths = ", ".join(sorted(edits)[:_NAMED]) + (" and more" if len(edits) > _NAMED else "")
    steps = [*last.steps[:-1], step._replace(edits=step.edits | edits)]
    return [*earlier, replace(last, steps=steps, warnings=(*last.warnings, f"The generate command changed {paths}."))]
