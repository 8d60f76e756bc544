"""What CI says of a commit, and which jobs a pull request needs."""

from collections.abc import Collection

from backportbot.changes.backports import Recogniser
from backportbot.changes.categorising.evidence import CategoryEvidence, Described
from backportbot.config import Config
from backportbot.conventions import testing_labels
from backportbot.forge.protocol import Forge
from backportbot.model import Job, Pull


class Ci:
    def __init__(self, forge: Forge, recogniser: Recogniser, config: Config, own_workflow: Collection[str]) -> None:
        """`own_workflow` holds the name and the file of the workflow that the bot runs in."""
        self._forge, self._recogniser, self._config, self._own_workflow = forge, recogniser, config, own_workflow

    def jobs(self, commit: str) -> list[Job]:
        """Without the bot's own, and those that the config ignores."""
        ignored = self._config.testing.ignored_jobs
        others = (job for job in self._forge.jobs(commit) if {job.workflow, job.file}.isdisjoint(self._own_workflow))
        return [job for job in others if not any(testing_labels.is_named(job, name) for name in ignored)]

    def required(self, pull: Pull) -> list[str]:
        known, required = self._config.categories, list(self._config.branch(pull.base).required_jobs)
        if any(category.required_jobs for category in known.values()):
            required += [job for name in self._categories(pull) if name in known for job in known[name].required_jobs]
        return list(dict.fromkeys(required))

    def _categories(self, pull: Pull) -> list[str]:
        if marker := self._recogniser.marker(pull):
            return list(marker.categories)
        paths = self._forge.pulls.paths(pull.number)
        return CategoryEvidence(self._config, Described(pull.title, "", pull.labels, paths)).tested_for()
