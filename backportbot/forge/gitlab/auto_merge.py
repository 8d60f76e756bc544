"""Auto-merge. With no pipeline to wait for, GitLab would merge at once."""

import re
import time

from backportbot.errors import ForgeError, Refused
from backportbot.forge.gitlab import payloads
from backportbot.forge.gitlab.payloads import Json
from backportbot.forge.gitlab.pipelines import Pipelines, state_of
from backportbot.forge.gitlab.projects import Project
from backportbot.model import Pull

_PAUSES = (0, 0.5, 1, 2, 4)  # GitLab makes a new request's pipeline, and tries its merge, in the background
_NOT_YET = (405, 406, 422)
# In GitLab's own notes, which no one can edit.
_CANCELLED = re.compile(r"cancell?ed .*\bauto|removed this merge request from the merge train")
_PUSHED = re.compile(r"added \d+ (?:new )?commit")


def enable(project: Project, pull: Pull, method: str) -> None:
    refusal = Refused("no_pipeline", "No pipeline has started, so GitLab would merge it untested.", 405)
    for pause in (pause for pause in _PAUSES if pause <= project.transport.settings.max_wait):
        time.sleep(pause)
        if not _will_hold(project, project.get(f"merge_requests/{pull.number}"), pull.head_commit):
            continue
        try:
            return _turn_on(project, pull, method)
        except Refused as error:
            if error.status not in _NOT_YET:
                raise
            refusal = error
    raise refusal


def resume(project: Project, pull: Pull, method: str) -> None:
    """One try, for a request whose pipeline came late or whose auto-merge a push has ended."""
    request = project.get(f"merge_requests/{pull.number}")
    if request.get("merge_when_pipeline_succeeds"):
        return
    try:
        if _will_hold(project, request, pull.head_commit) and not _was_taken_over(project, pull):
            _turn_on(project, pull, method)
    except Refused as error:
        if error.status not in _NOT_YET:
            raise


def disable(project: Project, pull: Pull) -> None:
    """GitLab refuses to cancel what is not set, and in the same words as it refuses a role that may not."""
    path = f"merge_requests/{pull.number}"
    if project.get(path).get("merge_when_pipeline_succeeds"):
        project.write("POST", f"{path}/cancel_merge_when_pipeline_succeeds")


def _turn_on(project: Project, pull: Pull, method: str) -> None:
    """The project sets the merge method. A request can only ask for a squash, where that is left to it."""
    squash = {"always": True, "never": False}.get(project.about.get("squash_option", ""), method == "squash")
    fields = {"auto_merge": True, "merge_when_pipeline_succeeds": True, "squash": squash}
    try:
        project.write("PUT", f"merge_requests/{pull.number}/merge", sha=pull.head_commit, **fields)
    except ForgeError as error:
        if error.status == 401:  # GitLab's word for a role that may not merge
            raise Refused("no_permission", f"The token's account may not merge into {pull.base}.", 403) from None
        raise


def _will_hold(project: Project, request: Json, commit: str) -> bool:
    """An outside service's status makes a pipeline too, as may the bot's own job. Neither waits for a test."""
    pipelines = Pipelines(project)
    pipeline = pipelines.of_request(request, commit)
    if not pipeline or pipeline.get("source") == "external":
        return False
    if state_of(pipeline) not in ("running", "passed"):
        raise Refused("no_pipeline", f"The status of its pipeline is {pipeline['status']!r}.", 405)
    states = {job.state for job in pipelines.jobs_of(pipeline) if not job.file}
    if not states or "failed" in states:
        return False
    if state_of(pipeline) == "running":
        return True
    # One that has passed holds nothing up, although its child or another pipeline may still be running.
    return all(job.state == "passed" for job in pipelines.jobs(commit, [request["iid"]]) if not job.file)


def _was_taken_over(project: Project, pull: Pull) -> bool:
    """Any developer can edit the marker in a description, so it does not prove whose commits these are."""
    remarks = (note for note in project.pages(f"merge_requests/{pull.number}/notes") if note.get("system"))
    return any(
        _CANCELLED.match(note["body"])
        or (_PUSHED.match(note["body"]) and payloads.account(note["author"]) != pull.author)
        for note in remarks
    )
