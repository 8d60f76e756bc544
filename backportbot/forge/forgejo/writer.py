"""Every write to Forgejo or Gitea."""

from collections.abc import Sequence
from typing import Any, NoReturn
from urllib.parse import quote

from backportbot.errors import ForgeError, Refused
from backportbot.forge.forgejo import payloads
from backportbot.forge.forgejo.labels import Labels
from backportbot.forge.forgejo.pulls import ForgejoPulls
from backportbot.forge.forgejo.transport import Transport
from backportbot.forge.protocol import HANDLED
from backportbot.forge.retrying import tolerating
from backportbot.model import Comment, Issue, Pull, Release, Thread
from backportbot.model.hosted import Made, Upload


class ForgejoWriter:
    def __init__(self, transport: Transport, name: str, pulls: ForgejoPulls, labels: Labels) -> None:
        self._transport, self._pulls, self._labels = transport, pulls, labels
        self._name, self._path = name, f"/repos/{name}"
        self._drafts: dict[int, bool] = {}  # as this run has set them, which the caller's values do not show

    def make_commit(self, home: str, parent: Made, files: Sequence[Upload], message: str) -> Made:
        self._lacks("make signed commits")

    def open_pull(self, home: str, head: str, base: str, title: str, body: str, draft: bool) -> tuple[Pull, bool]:
        named = head if self._transport.is_same(home, self._name) else f"{home.partition('/')[0]}:{head}"
        try:
            made = self._create("pulls", head=named, base=base, title=self._titled(title, draft=draft), body=body)
        except ForgeError as error:
            # Another run was faster, or the request took effect and its answer was lost.
            is_doubled = error.status == 409 or error.may_have_happened
            if is_doubled and (found := self._oldest_open(home, head, base)):
                return found, error.may_have_happened
            raise
        pull = payloads.pull(made)
        # The server's own look for a duplicate misses one that is opened at the same moment.
        oldest = self._oldest_open(home, head, base) or pull
        if oldest.number < pull.number:
            self._send("PATCH", f"issues/{pull.number}", state="closed", title="Opened twice", body="")
            return oldest, False
        return pull, True

    def _oldest_open(self, home: str, head: str, base: str) -> Pull | None:
        found = self._pulls.recent("open", base=base, head=head, head_repository=home)
        return min(found, key=lambda pull: pull.number, default=None)

    def edit_pull(self, pull: Pull, title: str, body: str) -> Pull:
        is_draft = self._drafts.get(pull.number, pull.draft)
        retitled = {} if title == pull.title else {"title": self._titled(title, draft=is_draft)}
        return payloads.pull(self._send("PATCH", f"pulls/{pull.number}", body=body, **retitled))

    def set_draft(self, pull: Pull, *, draft: bool) -> None:
        self._send("PATCH", f"pulls/{pull.number}", title=self._titled(pull.title, draft=draft))
        self._drafts[pull.number] = draft

    def _titled(self, title: str, *, draft: bool) -> str:
        return f"WIP: {title}"[: self._transport.dialect.limits.title] if draft else title

    def enable_auto_merge(self, pull: Pull, method: str, *, again: bool = False) -> None:
        """The server waits only for the checks that the branch requires. With none, it merges at once."""
        rules = self._transport.get(f"{self._path}/branches/{quote(pull.base)}")
        if not (rules.get("enable_status_check") and rules.get("status_check_contexts")):
            forge = self._transport.dialect.name
            raise Refused("refused", f"{pull.base} requires no status check, so {forge} would not wait for CI.", 422)
        self._pulls.get(pull.number)  # waits for the trial merge, without which the server refuses
        fields = {"Do": method, "merge_when_checks_succeed": True, "head_commit_id": pull.head_commit}
        with tolerating(409):  # it is on already
            self._send("POST", f"pulls/{pull.number}/merge", **fields)

    def disable_auto_merge(self, pull: Pull) -> None:
        with tolerating(404):
            self._send("DELETE", f"pulls/{pull.number}/merge")

    def request_reviews(self, pull: int, logins: Sequence[str], teams: Sequence[str] = ()) -> bool:
        with tolerating(404, 422):
            self._send("POST", f"pulls/{pull}/requested_reviewers", reviewers=[*logins], team_reviewers=[*teams])
            return True
        return False

    def set_milestone(self, pull: int, milestone: int) -> None:
        self._send("PATCH", f"issues/{pull}", milestone=milestone)

    def assign(self, pull: int, logins: Sequence[str]) -> None:
        """The call replaces all assignees, and stops at the first who cannot be one."""
        assignable = {user["login"].casefold() for user in self._transport.get(f"{self._path}/assignees") or ()}
        if added := [login for login in logins if login.casefold() in assignable]:
            present = self._pulls.several([pull])[pull].assignees
            self._send("PATCH", f"issues/{pull}", assignees=list(dict.fromkeys([*present, *added])))

    def relabel(self, pull: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        if add or remove:
            self._pulls.forget()
        if add:
            self._labels.add(pull, add)
        if remove:
            self._labels.remove(pull, remove)

    def create_label(self, name: str, description: str) -> bool:
        return self._labels.create(name, description)[1]

    def open_issue(self, title: str, body: str, label: str) -> Issue:
        return payloads.issue(self._create("issues", title=title, body=body, labels=[self._labels.create(label)[0]]))

    def edit_issue(self, number: int, body: str) -> None:
        self._send("PATCH", f"issues/{number}", body=body)

    def withdraw_issue(self, number: int) -> None:
        self._send("PATCH", f"issues/{number}", state="closed")
        self._send("DELETE", f"issues/{number}/labels")

    def add_comment(self, thread: Thread, body: str) -> Comment:
        return payloads.comment(self._create(f"issues/{thread.number}/comments", body=body))

    def edit_comment(self, comment: Comment, body: str) -> Comment | None:
        with tolerating(404):
            return payloads.comment(self._send("PATCH", f"issues/comments/{comment.id}", body=body))
        return None

    def delete_comment(self, comment: Comment) -> None:
        with tolerating(404):
            self._send("DELETE", f"issues/comments/{comment.id}")

    def mark_handled(self, comment: Comment) -> None:
        self._create(f"issues/comments/{comment.id}/reactions", content=HANDLED)

    def rerun_job(self, job: int) -> None:
        self._lacks("run a job again")

    def rerun(self, run: int, *, only_failed: bool) -> None:
        self._lacks("run a workflow again")

    def save_release(self, release: Release) -> Release:
        fields = {"tag_name": release.tag, "target_commitish": release.commit, "body": release.body}
        if release.id:
            return payloads.release(
                self._send("PATCH", f"releases/{release.id}", **fields, prerelease=release.prerelease)
            )
        try:
            made = self._send("POST", "releases", **fields, prerelease=release.prerelease, name=release.tag, draft=True)
        except ForgeError as error:
            if error.status != 409 and not error.may_have_happened:
                raise
            listed = self._transport.pages(f"{self._path}/releases")
            # Another run was faster, or the answer was lost.
            if not (made := next((each for each in listed if each["tag_name"] == release.tag and each["draft"]), None)):
                raise
        return payloads.release(made)

    def delete_release(self, release: Release) -> None:
        with tolerating(404):
            self._send("DELETE", f"releases/{release.id}")

    def _send(self, verb: str, path: str, /, **fields: Any) -> Any:
        self._pulls.forget()
        return self._transport.write(verb, f"{self._path}/{path}", fields or None)

    def _create(self, path: str, /, **fields: Any) -> Any:
        made = self._send("POST", path, **fields)
        if not made:
            raise ForgeError("forge_unavailable", f"The answer to POST {self._path}/{path} was empty. Run again.")
        self._transport.authors.add(payloads.account(made.get("user")).login)
        return made

    def _lacks(self, deed: str) -> NoReturn:
        raise Refused("refused", f"{self._transport.dialect.name}'s API cannot {deed}.", 405)
