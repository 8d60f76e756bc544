"""Issues, and the notes and labels that merge requests have in common with them."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from backportbot.forge.defaults import IssuesDefaults
from backportbot.forge.gitlab import payloads
from backportbot.forge.gitlab.projects import Project
from backportbot.forge.retrying import reading_issues, tolerating
from backportbot.model import Comment, Issue, Thread
from backportbot.model.hosted import Edit

_MOST_WORDS = 6  # each is a search of its own
_SAVED = "changed the description"
_TICKED = ("marked the checklist", "marked the task")


def path_of(thread: Thread) -> str:
    return f"{'merge_requests' if thread.is_pull else 'issues'}/{thread.number}"


def path_of_note(comment: Comment) -> str:
    return f"{path_of(comment.thread)}/notes/{comment.id}"


class GitLabIssues(IssuesDefaults):
    def __init__(self, project: Project) -> None:
        self._project = project

    @property
    def are_on(self) -> bool:
        return self._project.about.get("issues_enabled") is not False

    def get(self, thread: Thread) -> Issue | None:
        with tolerating(404):
            found = self._project.get(path_of(thread))
            return None if found.get("moved_to_id") else payloads.issue(found, is_pull=thread.is_pull)
        return None

    def edits(self, issue: Issue) -> list[Edit]:
        """From GitLab's own notes, which no one can edit. An edit that ticks a box is told as only that."""
        found = []
        for note in self._project.pages(f"{path_of(issue.thread)}/notes", order_by="created_at", sort="asc"):
            if note.get("system") and note["body"].startswith((_SAVED, *_TICKED)):
                who, at = payloads.account(note.get("author")), datetime.fromisoformat(note["created_at"])
                found.append(Edit(who, at, is_tick=note["body"].startswith(_TICKED)))
        return found

    def labelled(self, label: str, state: str = "all") -> list[Issue]:
        found = self._both_kinds(state, labels=label)
        named = (issue for issue in found if label.casefold() in map(str.casefold, issue.labels))
        return sorted(named, key=lambda issue: (issue.created_at, issue.number))

    def closed_in_milestones(self, is_wanted: Callable[[str], bool]) -> list[Issue]:
        titles = dict.fromkeys(each["title"] for each in self._project.pages("milestones", include_ancestors="true"))
        return [issue for title in filter(is_wanted, titles) for issue in self._both_kinds("closed", milestone=title)]

    def titled(self, words: Sequence[str]) -> list[Issue]:
        found: dict[int, Issue] = {}
        for word in [*dict.fromkeys(words)][:_MOST_WORDS]:
            found |= {each.number: each for each in self._issues(state="opened", search=word, **{"in": "title"})}
        return list(found.values())

    def _both_kinds(self, state: str, **filters: str) -> list[Issue]:
        """GitLab's own `closed` leaves out what was merged."""
        filters["state"] = "opened" if state == "open" else "all"
        pulls = [payloads.issue(data, is_pull=True) for data in self._project.pages("merge_requests", **filters)]
        return [each for each in (*self._issues(**filters), *pulls) if state != "closed" or not each.is_open]

    def _issues(self, **filters: str) -> list[Issue]:
        if not self.are_on:
            return []
        with reading_issues():
            return list(map(payloads.issue, self._project.pages("issues", **filters)))

    def comments(self, thread: Thread) -> list[Comment]:
        notes = self._project.pages(f"{path_of(thread)}/notes", order_by="created_at", sort="asc")
        return [payloads.comment(note, thread) for note in notes if payloads.is_comment(note)]

    def comments_since(self, time: datetime) -> list[Comment]:
        after = time.date() - timedelta(days=2)  # the day itself is left out, and is of the server's time zone
        found = []
        for event in self._project.pages("events", action="commented", after=after.isoformat()):
            note = event.get("note") or {}
            if note.get("noteable_type") not in ("Issue", "MergeRequest") or not payloads.is_comment(note):
                continue
            if datetime.fromisoformat(note["updated_at"]) >= time:
                thread = Thread(note["noteable_iid"], is_pull=note["noteable_type"] == "MergeRequest")
                found.append(payloads.comment(note, thread))
        return sorted(found, key=lambda comment: comment.id)

    def comment(self, thread: Thread, comment_id: int) -> Comment | None:
        with tolerating(404):
            note = self._project.get(f"{path_of(thread)}/notes/{comment_id}")
            return payloads.comment(note, thread) if payloads.is_comment(note) else None
        return None
