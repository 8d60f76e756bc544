"""Every write to GitLab. Each body goes through `text.defused`."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from backportbot.errors import ForgeError, Refused
from backportbot.forge.gitlab import auto_merge, payloads, text
from backportbot.forge.gitlab.issues import path_of, path_of_note
from backportbot.forge.gitlab.members import Members
from backportbot.forge.gitlab.projects import Project
from backportbot.forge.gitlab.pulls import GitLabPulls
from backportbot.forge.protocol import HANDLED
from backportbot.forge.retrying import tolerating
from backportbot.model import Comment, Issue, Pull, Release, Thread
from backportbot.model.hosted import Made, Upload


class GitLabWriter:
    def __init__(self, project: Project, pulls: GitLabPulls, members: Members) -> None:
        self._project, self._pulls, self._members = project, pulls, members

    def make_commit(self, home: str, parent: Made, files: Sequence[Upload], message: str) -> Made:
        raise Refused("unsupported", "GitLab does not sign the bot's commits. Set git up to sign them.", 405)

    def open_pull(self, home: str, head: str, base: str, title: str, body: str, draft: bool) -> tuple[Pull, bool]:
        source = Project(self._project.others, home)
        fields: dict[str, Any] = {"source_branch": head, "target_branch": base, "target_project_id": self._project.id}
        fields |= {"title": text.pull_title(title, draft=draft), "description": text.defused(body)}
        try:
            return self._pulls.read(source.write("POST", "merge_requests", **fields)), True
        except ForgeError as error:
            # Another run was faster, or the request took effect and its answer was lost.
            if error.may_have_happened or error.status == 409:
                for pull in self._pulls.recent("open", base=base, head=head, head_repository=home):
                    return pull, error.may_have_happened
            raise

    def edit_pull(self, pull: Pull, title: str, body: str) -> Pull:
        fields = {"description": text.defused(body)}
        if title != pull.title:  # the title holds the draft state, which may have changed since `pull` was read
            fields["title"] = text.pull_title(title, draft=self._pulls.get(pull.number).draft)
        return self._pulls.read(self._update(pull.number, **fields))

    def set_draft(self, pull: Pull, *, draft: bool) -> None:
        self._update(pull.number, title=text.pull_title(self._pulls.get(pull.number).title, draft=draft))

    def enable_auto_merge(self, pull: Pull, method: str, *, again: bool = False) -> None:
        (auto_merge.resume if again else auto_merge.enable)(self._project, pull, method)

    def disable_auto_merge(self, pull: Pull) -> None:
        auto_merge.disable(self._project, pull)

    def request_reviews(self, pull: int, logins: Sequence[str], teams: Sequence[str] = ()) -> bool:
        return not teams and all(map(self._members.id_of, logins)) and self._add_people(pull, "reviewer", logins)

    def assign(self, pull: int, logins: Sequence[str]) -> None:
        self._add_people(pull, "assignee", logins)

    def _add_people(self, pull: int, role: str, logins: Sequence[str]) -> bool:
        """Whether GitLab took them all. It replaces the whole list, and silently drops whom it will not have."""
        present = [each["id"] for each in self._project.get(f"merge_requests/{pull}").get(f"{role}s") or ()]
        wanted = list(dict.fromkeys([*present, *filter(None, map(self._members.id_of, logins))]))
        taken = self._update(pull, **{f"{role}_ids": wanted}).get(f"{role}s") or ()
        return {each["id"] for each in taken}.issuperset(wanted)

    def set_milestone(self, pull: int, milestone: int) -> None:
        self._update(pull, milestone_id=milestone)

    def relabel(self, pull: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        fields = {name: _joined(labels) for name, labels in (("add_labels", add), ("remove_labels", remove)) if labels}
        if fields:
            self._update(pull, **fields)

    def create_label(self, name: str, description: str) -> bool:
        try:
            self._project.write("POST", "labels", name=name, color="#c5def5", description=description)
        except Refused as error:
            # Of two at the same moment, the second gets past the check for a 409, and fails validation.
            if error.status == 409 or "already been taken" in str(error):
                return False
            raise
        return True

    def open_issue(self, title: str, body: str, label: str) -> Issue:
        fields = {"title": text.one_line(title), "description": text.defused(body), "labels": _joined([label])}
        return payloads.issue(self._project.write("POST", "issues", **fields))

    def edit_issue(self, number: int, body: str) -> None:
        self._project.write("PUT", f"issues/{number}", description=text.defused(body))

    def withdraw_issue(self, number: int) -> None:
        self._project.write("PUT", f"issues/{number}", state_event="close", labels="")

    def add_comment(self, thread: Thread, body: str) -> Comment:
        made = self._project.write("POST", f"{path_of(thread)}/notes", body=text.defused(body))
        return payloads.comment(made, thread)

    def edit_comment(self, comment: Comment, body: str) -> Comment | None:
        with tolerating(404):
            edited = self._project.write("PUT", path_of_note(comment), body=text.defused(body))
            return payloads.comment(edited, comment.thread)
        return None

    def delete_comment(self, comment: Comment) -> None:
        with tolerating(404):
            self._project.write("DELETE", path_of_note(comment))

    def mark_handled(self, comment: Comment) -> None:
        with tolerating(404):  # GitLab's answer to a repeated emoji
            self._project.write("POST", f"{path_of_note(comment)}/award_emoji", name=HANDLED)

    def rerun_job(self, job: int) -> None:
        self._project.write("POST", f"jobs/{job}/retry")

    def rerun(self, run: int, *, only_failed: bool) -> None:
        """A pipeline's retry leaves out the jobs that passed."""
        passed = [] if only_failed else [*self._project.pages(f"pipelines/{run}/jobs")]
        self._project.write("POST", f"pipelines/{run}/retry")
        for job in passed:
            if job["status"] == "success":
                self.rerun_job(job["id"])

    def save_release(self, release: Release) -> Release:
        """Creating one publishes it, and makes its tag."""
        if release.draft:
            raise Refused("unsupported", "GitLab has no draft releases, so none was made.", 405)
        if release.id:
            return payloads.release(self._project.write("PUT", _path_of_release(release), description=release.body))
        fields = {"tag_name": release.tag, "name": release.tag, "ref": release.commit, "description": release.body}
        try:
            return payloads.release(self._project.write("POST", "releases", **fields))
        except ForgeError as error:
            if error.may_have_happened or error.status == 409:
                for found in map(payloads.release, self._project.get("releases", per_page=100)):
                    if (found.tag, found.commit) == (release.tag, release.commit):
                        return found
            raise

    def delete_release(self, release: Release) -> None:
        with tolerating(404):
            self._project.write("DELETE", _path_of_release(release))

    def _update(self, pull: int, /, **fields: Any) -> Any:
        return self._project.write("PUT", f"merge_requests/{pull}", **fields)


def _path_of_release(release: Release) -> str:
    return f"releases/{quote(release.tag, safe='')}"


def _joined(labels: Sequence[str]) -> str:
    if unfit := [label for label in labels if "," in label]:
        raise Refused("refused", f"GitLab would make two labels of {unfit[0]!r}, since it holds a comma.", 400)
    return ",".join(labels)
