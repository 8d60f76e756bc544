"""Creates a release branch, its trigger label and its tracking issue."""

from msgspec import Struct

from backportbot import notices
from backportbot.backport.publish.publishers import Publisher
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.changes.revisions import Revisions
from backportbot.changes.sources import Sources
from backportbot.conventions import targets
from backportbot.errors import UsageError
from backportbot.forge.protocol import ForgeWriter
from backportbot.git.repository import Repository
from backportbot.model.reports import Cut
from backportbot.tracking.issue import TrackingIssues


class Cutter(Struct, frozen=True):
    repository: Repository
    places: Places
    revisions: Revisions
    branches: Branches
    sources: Sources
    issues: TrackingIssues
    publisher: Publisher
    request_label: str

    def cut(self, branch: str, start: str | None) -> Cut:
        branches, label = self.branches, targets.label_for(self.request_label, branch)
        if not self.repository.is_branch_name(branch) or branch == branches.trunk:
            raise UsageError("bad_branch", f"{branch!r} cannot be a release branch's name.")
        existing = branches.names.get(branch)
        commit = self.revisions.revision(start) if start else existing or branches.trunk_tip.id
        if not existing:
            self.sources.is_public(commit)
        elif not self.repository.history.is_ancestor(commit, branches.tip(branch).id):
            problem = f"{branch} exists already, and does not hold {commit[:10]}."
            raise UsageError("branch_exists", f"{problem} Choose another name.")

        def create(writer: ForgeWriter) -> int | None:
            if not existing:
                self.places.need_remote().push(branch, commit, None)
            with notices.bookkeeping(f"The label {label!r} was not made"):
                writer.create_label(label, f"Asks for a backport to {branch}")
            issue = self.issues.effort(branch).need_issue(writer)
            return issue.number if issue else None

        issue = self.publisher.post(create)
        if branch not in branches.active:
            notices.warn(f'Add [branches."{branch}"] to the config, so that unattended runs serve it.')
        return Cut(branch, existing or commit, label, issue, not existing)
