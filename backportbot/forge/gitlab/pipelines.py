"""What pipelines and outside services say of a commit."""

from collections.abc import Iterable
from typing import Literal

from backportbot.forge.gitlab.payloads import Json
from backportbot.forge.gitlab.projects import Project
from backportbot.forge.hosting import variable
from backportbot.forge.retrying import tolerating
from backportbot.model import Job


def state_of(report: Json) -> Literal["passed", "failed", "running"] | None:
    """Of a job, a status or a pipeline. None for what neither proves anything nor holds anything up."""
    status = report["status"]
    if status == "skipped" or (report.get("allow_failure") and status in ("manual", "failed", "canceled")):
        return None
    if status in ("failed", "canceled", "canceling"):
        return "failed"
    return "passed" if status == "success" else "running"


def job(data: Json, pipeline: int | None = None) -> Job | None:
    """The bot runs as one job among a pipeline's others, so that job's name stands for a workflow's file."""
    if not (state := state_of(_with_childs_status(data))):
        return None
    name = data["name"]
    if not pipeline:
        return Job(name, state)
    file = name if name.startswith("backportbot") or name == variable("CI_JOB_NAME") else ""
    is_bridge = "downstream_pipeline" in data  # only its whole pipeline can be run again
    return Job(name, state, data.get("stage") or "", pipeline, None if is_bridge else data["id"], file)


def _with_childs_status(report: Json) -> Json:
    """By default, a job that starts a child pipeline passes as soon as it has done so."""
    child, parent = report.get("downstream_pipeline"), report.get("pipeline") or {}
    is_own = child and child.get("project_id") == parent.get("project_id")
    return report | {"status": child["status"]} if child and is_own and report["status"] == "success" else report


class Pipelines:
    def __init__(self, project: Project) -> None:
        self._project = project

    def of_commit(self, commit: str) -> list[Json]:
        return list(self._project.pages("pipelines", sha=commit))

    def of_request(self, request: Json, commit: str) -> Json | None:
        """Its latest pipeline, if that tests this commit: itself, or merged with the target."""
        pipeline: Json | None = request.get("head_pipeline")
        if not pipeline or pipeline["sha"] == commit:
            return pipeline
        if pipeline["ref"].startswith("refs/merge-requests/"):
            with tolerating(404):
                tested = self._project.get(f"repository/commits/{pipeline['sha']}")
                return pipeline if tested["parent_ids"][1:] == [commit] else None
        return None

    def jobs(self, commit: str, requests: Iterable[int]) -> list[Job]:
        """A request's pipeline may be of another commit, or in a fork. A newer pipeline outdates one of its kind."""
        heads = (self.of_request(self._project.get(f"merge_requests/{number}"), commit) for number in requests)
        pipelines = sorted([*self.of_commit(commit), *filter(None, heads)], key=lambda each: each["id"])
        own = [each for each in pipelines if each.get("source") != "external"]
        latest = {_kind(each): each for each in own}.values()
        outdated = {each["id"] for each in own} - {each["id"] for each in latest}

        found: list[Job] = []
        names: set[str] = set()
        for pipeline in latest:
            reports = self._reports(pipeline)
            names.update(report["name"] for report in reports)
            found += _told_by(pipeline, reports)
        statuses = sorted(self._statuses(commit), key=lambda status: status["id"])
        outside = {each["name"]: each for each in statuses if each.get("pipeline_id") not in outdated}
        return [*found, *filter(None, (job(status) for name, status in outside.items() if name not in names))]

    def jobs_of(self, pipeline: Json) -> list[Job]:
        return _told_by(pipeline, self._reports(pipeline))

    def _reports(self, pipeline: Json) -> list[Json]:
        path = f"/projects/{pipeline.get('project_id') or self._project.id}/pipelines/{pipeline['id']}"
        pages = self._project.transport.pages
        with tolerating(403, 404):  # a fork may hide its jobs
            return [*pages(f"{path}/jobs"), *pages(f"{path}/bridges")]
        return []

    def _statuses(self, commit: str) -> list[Json]:
        with tolerating(404):
            return list(self._project.pages(f"repository/commits/{commit}/statuses"))
        return []


def _kind(pipeline: Json) -> tuple[str, str]:
    """A request's pipelines run on its `head`, `merge` or `train` ref."""
    ref = pipeline["ref"]
    return (ref.rpartition("/")[0] if ref.startswith("refs/merge-requests/") else ref), pipeline.get("source") or ""


def _told_by(pipeline: Json, reports: list[Json]) -> list[Job]:
    """A pipeline that is held, could not start or hides its jobs is not told by them."""
    jobs = list(filter(None, (job(report, pipeline["id"]) for report in reports)))
    state = state_of(pipeline)
    if state and (not reports or state != "passed") and all(each.state != state for each in jobs):
        jobs.append(Job("pipeline", state, run=pipeline["id"]))
    return jobs
