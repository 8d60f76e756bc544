"""What CI says of a commit, and running it again."""

from backportbot.github import payloads
from backportbot.github.transport import Transport, tolerating
from backportbot.model import Job


class Ci:
    def __init__(self, transport: Transport, repository: str) -> None:
        self._transport = transport
        self._path = f"/repos/{repository}"

    def jobs(self, commit: str) -> list[Job]:
        statuses = list(self._transport.pages(f"{self._path}/commits/{commit}/status", "statuses"))
        checks, runs = [], []
        with tolerating(404):  # a server without Actions
            checks = list(self._transport.pages(f"{self._path}/commits/{commit}/check-runs", "check_runs"))
            runs = list(self._transport.pages(f"{self._path}/actions/runs", "workflow_runs", head_sha=commit))
        return payloads.jobs(statuses, checks, runs)

    def rerun_job(self, job: int) -> None:
        self._transport.write("POST", f"{self._path}/actions/jobs/{job}/rerun")

    def rerun(self, run: int, *, only_failed: bool) -> None:
        self._transport.write(
            "POST", f"{self._path}/actions/runs/{run}/{'rerun-failed-jobs' if only_failed else 'rerun'}"
        )
