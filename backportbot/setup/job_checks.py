"""What `doctor` says of the bot's job on GitLab, Forgejo and Gitea."""

from collections.abc import Iterator

from backportbot.changes.branches import Branches
from backportbot.forge.gitlab import ci_file
from backportbot.forge.protocol import Files, Site
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model.reports import Diagnosis
from backportbot.setup import gitlab_ci
from backportbot.setup.layouts import Layout

_GITLABS_TOKEN = (
    "The job needs GITLAB_TOKEN as a masked, protected variable, with the `api` scope and the Developer role. "
    "CI_JOB_TOKEN cannot open merge requests. Only protected branches get the variable."
)
_SECRET = (
    "The job needs the secret BACKPORTBOT_TOKEN: an account's token with write:repository, write:issue and read:user. "
    "What the automatic token pushes gets no CI."
)


def traps(layout: Layout) -> dict[str, str]:
    """What no file shows."""
    if layout.kind == "gitlab":
        return {"job token": _GITLABS_TOKEN, "schedule": gitlab_ci.SCHEDULES}
    return {"job token": _SECRET, "runner": "Actions must be on, with a runner that has the label in `runs-on`."}


def examine(repository: Repository, branches: Branches, site: Site, layout: Layout) -> Iterator[Diagnosis]:
    trunk, files = branches.trunk, repository.snapshot(branches.trunk_tip).texts
    if not (triggers := site.triggers(files, trunk)):
        cure = "Run `backportbot init`, and merge its files."
        if layout.kind == "gitlab" and files(layout.ci_files[0]):
            cure = f"Add `- {gitlab_ci.ENTRY}` to the `include` of {ci_file.MAIN}."
        yield Diagnosis("job", "warning", f"Nothing on {trunk} runs backportbot. {cure}")
        return
    found = list(_of_the_pipeline(files)) if layout.kind == "gitlab" else []
    if "merge" not in triggers:
        found.append(Diagnosis("job", "warning", f"No push to {trunk} starts it, so a merge waits for the catch-up."))
    if "schedule" not in triggers:
        found.append(Diagnosis("job", "warning", "No schedule starts it, so comments and late labels go unanswered."))
    yield from found or [Diagnosis("job", "ok", f"It answers a push to {trunk}, and a schedule.")]


def of_a_release_branch(snapshot: Snapshot, branch: str, site: Site) -> Diagnosis:
    if "merge" in site.triggers(snapshot.texts, branch):
        return Diagnosis(branch, "ok", "It exists, and has the bot's job.")
    return Diagnosis(branch, "note", "It lacks the bot's job, so merges there are noticed by the catch-up.")


def _of_the_pipeline(files: Files) -> Iterator[Diagnosis]:
    documents = ci_file.included(files).values()
    hidden = [found[f".{ci_file.JOB}"] for found in documents if isinstance(found.get(f".{ci_file.JOB}"), dict)]
    stage = next((job["stage"] for job in hidden if "stage" in job), None)
    stages = next((found["stages"] for found in documents if "stages" in found), ["build", "test", "deploy"])
    is_known = gitlab_ci.stage(files) != gitlab_ci.ANY_PIPELINES_STAGE
    if stage and is_known and stage not in (*stages, ".pre", ".post"):
        problem = f"Its stage, {stage}, is none of yours, so no pipeline can start."
        yield Diagnosis("job", "problem", f"{problem} Run `backportbot init --force`.")
    if any(isinstance(found.get("workflow"), dict) and "rules" in found["workflow"] for found in documents):
        yield Diagnosis("job", "note", "It runs only where your `workflow: rules` let a push and a schedule through.")
