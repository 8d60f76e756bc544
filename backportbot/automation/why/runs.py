"""Which unattended run should serve a request, and what became of it."""

from collections.abc import Sequence
from functools import cached_property

from backportbot import notices
from backportbot.changes.branches import Branches
from backportbot.forge.events import Trigger
from backportbot.forge.protocol import Forge, Site
from backportbot.git.repository import Repository
from backportbot.model import NEVER, Change
from backportbot.model.requests import Request

_TRIGGERS: dict[str, Trigger] = {"label": "label", "milestone": "label", "comment": "comment", "checklist": "checklist"}


class Runs:
    def __init__(self, repository: Repository, branches: Branches, site: Site, forge: Forge, default: str) -> None:
        self._repository, self._branches, self._site, self._forge = repository, branches, site, forge
        self._default, self._unit = default, site.dialect.ci_unit

    @cached_property
    def triggers(self) -> dict[Trigger, str]:
        snapshot = self._repository.snapshot(self._branches.tip(self._default))
        return self._site.triggers(snapshot.texts, self._branches.trunk)

    def account(self, change: Change, counting: Sequence[Request]) -> str:
        """For requests that count, and have not been served."""
        if not self.triggers:
            return f"No {self._unit} on {self._default} runs backportbot."
        trigger = _trigger(change, counting)
        if trigger == "merge" and (unheard := self._why_the_merge_is_unheard(change, counting)):
            return unheard
        if not (file := self.triggers.get(trigger)):
            return f"No {self._unit} on {self._default} starts on a {trigger}."
        if not change.commits or change.awaits_trunk:
            return f"The merge will start the {self._unit} {file}."
        if trigger == "merge" and (result := self._result(change, file)):
            return result
        return f"The {trigger} should have started the {self._unit} {file}."

    def _why_the_merge_is_unheard(self, change: Change, counting: Sequence[Request]) -> str | None:
        if all(request.kind == "checklist" for request in counting):
            return "The merge's run reads no tracking issue, so it waits for the catch-up."
        base = change.pull.base if change.pull else ""
        if self._branches.holds_releases(base) and "label" not in self.triggers:  # it hears only of the push
            return f"The run for a push to {base} reads no labels, so it waits for the catch-up."
        return None

    def _result(self, change: Change, file: str) -> str | None:
        if not change.landed:
            return None
        with notices.bookkeeping("The run's result was not read"):
            jobs = [job for job in self._forge.jobs(change.landed.id) if job.file == file]
            for state, words in (("running", "has not ended"), ("failed", "failed"), ("passed", "passed")):
                if job := next((job for job in jobs if job.state == state), None):
                    return f"The merge started run {job.run} of the {self._unit} {file}, which {words}."
        return None


def _trigger(change: Change, counting: Sequence[Request]) -> Trigger:
    """Of the merge and the request, the later one sets the backport off."""
    last = max(counting, key=lambda request: request.at or NEVER)
    if not change.commits or change.awaits_trunk:
        return "merge"
    merged_at = change.pull.closed_at if change.pull else None
    is_earlier = merged_at and last.at and last.at <= merged_at
    return "merge" if is_earlier and last.kind in ("label", "milestone") else _TRIGGERS[last.kind]
