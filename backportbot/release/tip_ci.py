"""Whether CI has passed on a release branch's tip."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct

from backportbot.changes.branches import Branches
from backportbot.config import Config
from backportbot.conventions import testing_labels
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Commit, Job
from backportbot.model.reports import Blocker
from backportbot.pr_status.ci_jobs import Ci

_LOOKED_BACK = 100  # commits, in one request
_CONFIRMED = 3  # each costs three requests


class TipCheck(Struct, frozen=True):
    repository: Repository
    branches: Branches
    forge: Forge
    ci: Ci
    config: Config

    def blockers(self, branch: str, tip: Commit) -> list[Blocker]:
        """Items name the commit, so that a waiver does not outlive the failure that it was given for."""
        if not self.forge.is_online:
            return []
        jobs = self.ci.jobs(tip.id)
        states = {"failed": "This job failed on the tip.", "running": "This job is still running on the tip."}
        found = [(job.name, states[job.state]) for job in jobs if job.state != "passed"]
        missing = testing_labels.unreported(jobs, self.config.branch(branch).required_jobs)
        found += [(name, "This required job has not reported on the tip.") for name in missing]
        found += [(name, f"The token cannot read {name}, so it may miss a failure.") for name in self.forge.unreadable]
        if not found and (sign := self._sign_of_missed_ci(branch, tip, _tests(jobs))):
            cure = f"Start it on {branch}; a merge by the workflow's default token does not."
            found.append(("CI", f"CI never ran on the tip, though {sign}. {cure}"))
        return [Blocker(f"{name}@{tip.short}", "ci", reason) for name, reason in found]

    def _sign_of_missed_ci(self, branch: str, tip: Commit, reported: list[Job]) -> str | None:
        """An outside service may report on a push that starts no workflow, so it does not stand in for one."""
        if _has_workflow(reported):
            return None
        workflows = self.forge.jobs_on_every_push(self.repository.snapshot(tip).texts, branch)
        for path, jobs in workflows.items():
            if not all(map(self._is_ignored, jobs)):
                return f"{path} is for every push"
        earlier = self._earlier(branch, tip, with_fork=not workflows)
        for commit in islice(self.forge.checked(earlier), _CONFIRMED):
            jobs = _tests(self.ci.jobs(commit))
            if _has_workflow(jobs) or (jobs and not reported):
                return f"it ran on {commit[:10]}"
        return None

    def _earlier(self, branch: str, tip: Commit, *, with_fork: bool) -> list[str]:
        """The branch's own commits, the latest first. Where it was cut, the trunk's CI may be all that ran."""
        trunk, history = self.branches.trunk_tip, self.repository.history
        own = history.range(tip.id, without=[trunk.id]).first_parents().newest(_LOOKED_BACK).commits()
        before = [parent for commit in own or [tip] for parent in commit.parents[:1]]
        return before if with_fork else before[:-1]

    def _is_ignored(self, job: Job) -> bool:
        return any(testing_labels.is_named(job, name) for name in self.config.testing.ignored_jobs)


def _tests(jobs: Iterable[Job]) -> list[Job]:
    """The bot's own workflows run on a push too, and test nothing."""
    return [job for job in jobs if not (job.file or job.workflow).startswith("backportbot")]


def _has_workflow(jobs: Iterable[Job]) -> bool:
    return any(job.run for job in jobs)
