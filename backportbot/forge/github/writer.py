"""Every write to GitHub."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from backportbot.dialects.github import GITHUB
from backportbot.errors import ForgeError, Refused
from backportbot.forge.github import commits, payloads
from backportbot.forge.github.memory import Memory
from backportbot.forge.github.pulls import GitHubPulls
from backportbot.forge.github.transport import Transport
from backportbot.forge.protocol import HANDLED
from backportbot.forge.retrying import tolerating
from backportbot.model import Comment, Issue, Pull, Release, Thread
from backportbot.model.hosted import Made, Upload

_RELEASE_NEEDS = (
    "Where the branch's workflow files differ from the default branch's, a release also needs the `workflow` scope, "
    "or an App's `workflows` permission."
)

_RERUNS = "A run can be repeated for 30 days, and 50 times."


@contextmanager
def _explaining(rule: str) -> Iterator[None]:
    """Adds to a refusal the rule that GitHub's own words leave out."""
    try:
        yield
    except Refused as error:
        error.args = (f"{error} {rule}",)
        raise


class GitHubWriter:
    def __init__(self, transport: Transport, name: str, memory: Memory, pulls: GitHubPulls) -> None:
        self._transport, self._memory, self._pulls = transport, memory, pulls
        self._name = name

    def make_commit(self, home: str, parent: Made, files: Sequence[Upload], message: str) -> Made:
        return commits.make(self._transport, home, parent, files, message)

    def open_pull(self, home: str, head: str, base: str, title: str, body: str, draft: bool) -> tuple[Pull, bool]:
        """The open pull request from a branch of the repository `home`, and whether this call made it."""
        owned = f"{home.partition('/')[0]}:{head}"
        fields = {"head": head if home == self._name else owned, "base": base, "body": body}
        if home != self._name and home.partition("/")[0].casefold() == self._name.partition("/")[0].casefold():
            fields["head_repo"] = home  # the owner alone cannot tell a fork in the same organisation
        self._memory.listings.clear()
        try:
            return payloads.pull(self._create("pulls", **fields, title=title, draft=draft)), True
        except ForgeError as error:
            # GitHub tells these refusals apart only by their words.
            if draft and "Draft pull requests are not supported" in str(error):
                return self.open_pull(home, head, base, f"WIP: {title}"[: GITHUB.limits.title], body, draft=False)
            # Another run was faster, or the request took effect and its answer was lost.
            if error.may_have_happened or "already exists" in str(error):
                for pull in self._pulls.recent("open", base=base, head=head, head_repository=home):
                    if (pull.head, pull.base) == (head, base) and self._transport.is_same(pull.head_repository, home):
                        return pull, error.may_have_happened
            raise

    def edit_pull(self, pull: Pull, title: str, body: str) -> Pull:
        retitled = {} if title == pull.title else {"title": title}
        return payloads.pull(self._send("PATCH", f"pulls/{pull.number}", body=body, **retitled))

    def set_draft(self, pull: Pull, *, draft: bool) -> None:
        self._mutate("convertPullRequestToDraft" if draft else "markPullRequestReadyForReview", pull)

    def enable_auto_merge(self, pull: Pull, method: str, *, again: bool = False) -> None:
        with _explaining("It needs a required check or review."):
            self._mutate("enablePullRequestAutoMerge", pull, mergeMethod=method.upper())

    def disable_auto_merge(self, pull: Pull) -> None:
        with tolerating(422):
            self._mutate("disablePullRequestAutoMerge", pull)

    def request_reviews(self, pull: int, logins: Sequence[str], teams: Sequence[str] = ()) -> bool:
        """False when GitHub refuses one of the people, and so all of them."""
        with tolerating(422):
            self._send_quietly(
                "POST", f"pulls/{pull}/requested_reviewers", reviewers=[*logins], team_reviewers=[*teams]
            )
            return True
        return False

    def set_milestone(self, pull: int, milestone: int) -> None:
        self._send("PATCH", f"issues/{pull}", milestone=milestone)

    def assign(self, pull: int, logins: Sequence[str]) -> None:
        self._send("POST", f"issues/{pull}/assignees", assignees=list(logins))

    def relabel(self, pull: int, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
        """GitHub creates the labels that the repository lacks."""
        if add or remove:
            self._memory.forget_labels(pull, [*add, *remove])
        if add:
            self._send_quietly("POST", f"issues/{pull}/labels", labels=list(add))
            self._memory.relabel(pull, add)
        for label in remove:
            with tolerating(404):
                self._send_quietly("DELETE", f"issues/{pull}/labels/{quote(label, safe='')}")
            self._memory.relabel(pull, remove=[label])

    def create_label(self, name: str, description: str) -> bool:
        """Whether this call made it. Of several at once, exactly one does."""
        with tolerating(422):
            self._send("POST", "labels", name=name, color="c5def5", description=description[:100])
            return True
        return False

    def open_issue(self, title: str, body: str, label: str) -> Issue:
        self._memory.forget()
        return payloads.issue(self._create("issues", title=title, body=body, labels=[label]))

    def edit_issue(self, number: int, body: str) -> None:
        self._send("PATCH", f"issues/{number}", body=body)

    def withdraw_issue(self, number: int) -> None:
        self._send("PATCH", f"issues/{number}", state="closed", state_reason="not_planned", labels=[])

    def add_comment(self, thread: Thread, body: str) -> Comment:
        self._memory.forget_comments(thread.number)
        return payloads.comment(self._create(f"issues/{thread.number}/comments", body=body))

    def edit_comment(self, comment: Comment, body: str) -> Comment | None:
        """None when the comment is gone."""
        self._memory.forget_comments(comment.thread.number)
        with tolerating(404):
            return payloads.comment(self._send_quietly("PATCH", f"issues/comments/{comment.id}", body=body))
        return None

    def delete_comment(self, comment: Comment) -> None:
        with tolerating(404):
            self._send("DELETE", f"issues/comments/{comment.id}")

    def mark_handled(self, comment: Comment) -> None:
        self._send("POST", f"issues/comments/{comment.id}/reactions", content=HANDLED)

    def rerun_job(self, job: int) -> None:
        with _explaining(_RERUNS):
            self._send("POST", f"actions/jobs/{job}/rerun")

    def rerun(self, run: int, *, only_failed: bool) -> None:
        with _explaining(_RERUNS):
            self._send("POST", f"actions/runs/{run}/{'rerun-failed-jobs' if only_failed else 'rerun'}")

    def save_release(self, release: Release) -> Release:
        """A release with no id yet is created, as a draft."""
        fields = {"tag_name": release.tag, "target_commitish": release.commit, "body": release.body}
        # Unlike "true", "legacy" gives way to a higher version that is published in the meantime.
        fields["make_latest"] = "legacy" if release.may_be_latest else "false"
        verb, path = ("PATCH", f"releases/{release.id}") if release.id else ("POST", "releases")
        new = {} if release.id else {"name": release.tag, "draft": True}
        try:
            return payloads.release(self._send(verb, path, **fields, prerelease=release.prerelease, **new))
        except Refused as error:
            if error.status not in (403, 404):
                raise
            raise Refused(error.code, f"{error} {_RELEASE_NEEDS}", error.status) from None

    def delete_release(self, release: Release) -> None:
        with tolerating(404):
            self._send("DELETE", f"releases/{release.id}")

    def _send(self, verb: str, path: str, /, **fields: Any) -> Any:
        self._memory.forget()
        return self._send_quietly(verb, path, **fields)

    def _send_quietly(self, verb: str, path: str, /, **fields: Any) -> Any:
        """For a write whose caller forgets just what it outdates."""
        return self._transport.write(verb, f"/repos/{self._name}/{path}", fields or None)

    def _create(self, path: str, /, **fields: Any) -> Any:
        made = self._send_quietly("POST", path, **fields)
        self._transport.authors.add(payloads.account(made.get("user")).login)
        return made

    def _mutate(self, name: str, pull: Pull, **fields: str) -> None:
        self._memory.forget()
        kind = f"{name[0].upper()}{name[1:]}Input!"
        query = f"mutation($input: {kind}) {{ {name}(input: $input) {{ clientMutationId }} }}"
        self._transport.graphql(query, input={"pullRequestId": pull.node_id, **fields})
