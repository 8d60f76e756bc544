"""One project on GitLab: people, labels and releases here, the rest by subject."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

from backportbot import notices
from backportbot.errors import ForgeError, Refused
from backportbot.forge import protocol
from backportbot.forge.defaults import OnlineDefaults
from backportbot.forge.gitlab import payloads
from backportbot.forge.gitlab.issues import GitLabIssues, path_of_note
from backportbot.forge.gitlab.members import Members
from backportbot.forge.gitlab.pipelines import Pipelines
from backportbot.forge.gitlab.projects import Project
from backportbot.forge.gitlab.pulls import GitLabPulls
from backportbot.forge.gitlab.writer import GitLabWriter
from backportbot.forge.protocol import HANDLED
from backportbot.forge.retrying import tolerating
from backportbot.model import Account, Comment, Job, Release
from backportbot.model.hosted import Advisory

_LONGEST_PUSH = 30  # commits. Only a push's last one has a pipeline


class GitLab(OnlineDefaults):
    abilities = protocol.Abilities(
        draft_releases=False, signed_commits=False, advisories=False, team_reviewers=False, early_auto_merge=False
    )

    def __init__(self, project: Project, bots: Sequence[str]) -> None:
        self.name, self._project, self._names = project.name, project, project.others
        self._bots = {bot.casefold() for bot in bots}
        self._members, self._pipelines = Members(project), Pipelines(project)
        self._pulls, self._issues = GitLabPulls(project), GitLabIssues(project)
        self.pulls: protocol.Pulls = self._pulls
        self.issues: protocol.Issues = self._issues
        self.hides_permissions = False
        self.unreadable: set[str] = set()

    def writer(self) -> GitLabWriter:
        return GitLabWriter(self._project, self._pulls, self._members)

    def has_quota_to_spare(self) -> bool:
        return self._project.transport.share_of_quota_left > 0.5

    def is_handled(self, comment: Comment) -> bool:
        """Whether this token or a trusted bot has marked it so. From anyone else, the same emoji is applause."""
        with tolerating(404):
            awards = self._project.pages(f"{path_of_note(comment)}/award_emoji")
            givers = [payloads.account(award.get("user")) for award in awards if award["name"] == HANDLED]
            return any(self._is_ours(who) or (who.is_bot and self.trusts(who)) for who in givers)
        return False

    def can_write(self, account: Account) -> bool:
        return not account.is_bot and self._is_developer(account)

    def trusts(self, account: Account) -> bool:
        """A bot is a member like any other, with the role that a maintainer gave it."""
        return self._is_ours(account) or self._is_developer(account)

    def is_unproven(self, account: Account) -> bool:
        return not self.trusts(account) and self.hides_permissions

    def has_triagers(self) -> bool:
        """Every reporter is one."""
        return True

    def _is_ours(self, account: Account) -> bool:
        return account.login.casefold() in self._bots or account.login == self._members.me.login

    def _is_developer(self, account: Account) -> bool:
        if account.is_gone or self.hides_permissions:
            return False
        with tolerating(403):
            return self._members.may_push(account.login)
        self.hides_permissions = True
        notices.warn(f"The token cannot see the members of {self.name}, so only what its own account wrote counts.")
        return False

    def has_pulls(self) -> bool:
        with tolerating(403, 404):
            return bool(self._project.get("merge_requests", state="all", per_page=1))
        return True

    def has_issues(self) -> bool:
        return self._issues.are_on

    def requires_signatures(self, branch: str) -> bool:
        return self._rejects_unsigned_commits

    @cached_property
    def _rejects_unsigned_commits(self) -> bool:
        with suppress(ForgeError):  # push rules are paid, and only a maintainer sees them
            return bool((self._project.get("push_rule") or {}).get("reject_unsigned_commits"))
        return False

    def may_push(self) -> bool | None:
        with tolerating(403):
            return self._members.may_push(self._members.me.login)
        return None

    def ci_may_open_pulls(self) -> bool | None:
        """A job runs with an account's token, which no setting keeps from it."""
        return True

    def labels(self) -> list[str]:
        return [label["name"] for label in self._project.pages("labels")]

    def releases(self, tag: str) -> list[Release]:
        return [payloads.release(data) for data in self._project.pages("releases") if data["tag_name"] == tag]

    def published_releases(self) -> list[Release]:
        """The latest hundred, oldest first."""
        latest = map(payloads.release, self._project.get("releases", per_page=100))
        return sorted((each for each in latest if each.published_at), key=lambda each: (each.published_at, each.id))

    def advisories(self) -> list[Advisory]:
        return []

    def user(self) -> Account | None:
        with tolerating(403, 404):
            return self._members.me
        return None

    def jobs(self, commit: str) -> list[Job]:
        """What CI says of a commit, as far as the token may read it."""
        try:
            return self._pipelines.jobs(commit, sorted(self._pulls.open_at.get(commit, ())))
        except Refused as error:
            if error.status != 403:
                raise
        if self._project.about.get("builds_access_level") != "disabled":
            self.unreadable.add("pipelines")
            notices.warn("The token cannot read pipelines, so CI never counts as passed. It needs the Developer role.")
        return []

    def checked(self, commits: Sequence[str]) -> list[str]:
        """Each costs a request, so those after the first that has a pipeline are not asked about."""
        with tolerating(403):
            for position, commit in enumerate(islice(commits, _LONGEST_PUSH)):
                if self._pipelines.of_commit(commit):
                    return list(commits[position:])
        return list(commits[_LONGEST_PUSH:])

    def jobs_on_every_push(self, files: protocol.Files, branch: str) -> dict[str, list[Job]]:
        """Includes, rules and variables decide that, and only the server knows them all."""
        return {}
