"""A remote's branches: listing, fetching no more than is needed, and pushing with a lease."""

import logging
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from backportbot.errors import BranchMoved, GitError, PushRefused, Stalled
from backportbot.git.process import Finished, Git, decode
from backportbot.git.repository import Repository, Urls
from backportbot.git.watchdog import watched

log = logging.getLogger(__name__)
TOKEN_VARIABLE = "BACKPORTBOT_GIT_TOKEN"
_HELPER = f'!f() {{ test "$1" = get && echo username=x-access-token && echo "password=${TOKEN_VARIABLE}"; }}; f'
_FETCH = (
    "fetch",
    "--quiet",
    "--progress",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
)
_NOTHING_TO_DEEPEN = re.compile("error processing shallow info|no commits selected for shallow requests")
_PASSING = ("push_failed", "Check the network, and run again.")
# Git's complaint also holds refs, commit ids and counts. None of those has a space, so each phrase here has one.
_PUSH_REFUSALS = {
    r"due to timeout|Internal Server Error|fatal error in commit_refs|(returned error:|HTTP) (5\d\d|429)\b": _PASSING,
    r" \((failure|unpacker error)\)": _PASSING,
    r"verified signatures|signed commits": (
        "unsigned",
        'A rule asks for signed commits. Set git up to sign, or with a bot\'s token set pick.commit_via to "api".',
    ),
    r"refusing to allow .* workflow": (
        "workflow_permission",
        "The change edits a workflow file, which this token may not push. Use a GitHub App token with the "
        "`workflows` permission, or a personal token with the `workflow` scope.",
    ),
    r"stale info|cannot lock ref|failed to update ref|already exists|incorrect old value": (
        "branch_moved",
        "Someone else changed the branch meanwhile. Run again.",
    ),
    r"remote rejected": (
        "push_rejected",
        "A protection rule or hook rejected it. Exempt the bot, or choose another name with pick.branch_name.",
    ),
    r"(returned error:|HTTP) 40[13]\b|Permission (to|denied)|insufficient permission|Write access to|"
    r"Authentication failed|could not read Username": (
        "no_permission",
        "The token needs `contents: write`. Without it, push to a fork with --push-remote.",
    ),
}


class Remote:
    """`name` is a git remote, or any name when `url` is given. Offline, the clone's last fetch stands in."""

    def __init__(
        self, repository: Repository, name: str, timeout: int, *, url: str | None = None, offline: bool = False
    ) -> None:
        self.name = name
        self.urls = Urls(url, url, url) if url else repository.remotes[name]
        self.push_address = self._address = url or name
        self.offline = offline
        self._repository, self._timeout = repository, timeout
        self._prefix = f"refs/backportbot/{name}/" if url else f"refs/remotes/{name}/"
        self._is_mirror = repository.is_set(f"remote.{name}.mirror")
        self._git = (
            repository.git.extended({}, "-c", f"remote.{name}.mirror=false") if self._is_mirror else repository.git
        )
        self._fetched: dict[str, str] = {}
        self._tracked: dict[str, str] = {}  # the clone's refs for the branches, as they were last read
        self._stall: Stalled | None = None
        self._lists_head = False
        self._head: str | None = None

    def authenticate(self, server: str, token: str) -> None:
        """Offers this token to that server alone, in place of any that a checkout left behind."""
        settings = (
            f"http.{server}/.extraheader=",
            f"credential.{server}.helper=",
            f"credential.{server}.helper={_HELPER}",
        )
        options = [word for setting in settings for word in ("-c", setting)]
        self._git = self._git.extended({TOKEN_VARIABLE: token}, *options)

    @property
    def is_promisor(self) -> bool:
        return self._repository.is_set(f"remote.{self.name}.promisor")

    @cached_property
    def branches(self) -> dict[str, str]:
        if not self.offline:
            listing = (
                self._list_with_head() if self._lists_head else self._ask("ls-remote", "--heads", "--", self._address)
            )
            return {name: commit for commit, name in re.findall(r"^(\w+)\trefs/heads/(.+)$", listing, re.M)}
        tracked = self._repository.refs(self._prefix)
        tracked.pop("HEAD", None)
        # A bare clone keeps the remote's branches as its own.
        return (self._repository.refs("refs/heads/") if self._repository.is_bare else {}) | tracked

    def branches_at(self, commit: str) -> list[str]:
        """The branches whose tip this is, or was when it was fetched."""
        return [branch for branch, tip in (self.branches | self._fetched).items() if tip == commit]

    def default_branch(self) -> str | None:
        if self.offline:
            return (self._repository.symbolic_ref(f"{self._prefix}HEAD") or "").removeprefix(self._prefix) or None
        if self._lists_head:
            _ = self.branches
        elif self._head is None:
            self._list_with_head()
        return self._head or None

    def expect_default_branch(self) -> None:
        """Lets the first listing of the branches tell it too. For that, a server sends all of its refs."""
        self._lists_head = self._head is None and "branches" not in self.__dict__

    def _list_with_head(self) -> str:
        listing = self._ask("ls-remote", "--symref", "--", self._address, "HEAD", "refs/heads/*")
        found = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.M)
        self._head, self._lists_head = found[1] if found else "", False
        return listing

    def refresh(self) -> None:
        self.__dict__.pop("branches", None)
        self._fetched.clear()

    def tips(self, branches: Iterable[str]) -> dict[str, str]:
        """Fetches those of the branches that exist. A shallow clone gets their tips alone."""
        wanted = [branch for branch in branches if branch in self.branches]
        if self.offline:
            return {branch: self.branches[branch] for branch in wanted}
        new = [branch for branch in wanted if branch not in self._fetched]
        if self._is_mirror:  # it gets no refs of ours, since its next push would publish them
            for branch in new:
                self.fetch_commit(self.branches[branch])
                self._fetched[branch] = self.branches[branch]
        elif new:
            is_current = all(self._tracked.get(branch) == self.branches[branch] for branch in new)
            known = self._tracked if is_current else self._repository.refs(self._prefix)
            if stale := [branch for branch in new if known.get(branch) != self.branches[branch]]:
                # A depth would cut short the history of a tip that is already here.
                shallow = self._repository.shallow_commits()
                absent = [b for b in stale if shallow and not self._repository.history.find(self.branches[b])]
                self._fetch(map(self._refspec, absent), "--depth=1")
                self._fetch(self._refspec(branch) for branch in stale if branch not in absent)
                known = self._repository.refs(self._prefix)
            self._tracked = known
            self._fetched |= {branch: known[branch] for branch in new}
        return {branch: self._fetched[branch] for branch in wanted}

    def deepen(self, tips: Iterable[str], since: int = 0) -> None:
        """Completes a shallow clone's history of these commits back to a time, or to the start."""
        for tip in tips:
            # Git stops at a merge that has one older parent, so the other side needs another round.
            tried: set[str] = set()
            while cuts := set(self._cuts(tip, since)) - tried:
                reach = f"--shallow-since=@{since - 1} +0000" if since else "--depth=2147483647"
                self._fetch(sorted(cuts) if tried else [tip], reach)
                tried |= cuts
                # The oldest commits need their parents too, or what they changed cannot be told.
                self._fetch(self._cuts(tip, since), "--depth=2")

    def deepen_to_fork(self, commit: str, branch: str, tip: str) -> None:
        """Completes a shallow clone's history of a commit and a branch back to where they part."""
        history = self._repository.history
        if self.offline or not (cuts := self._repository.shallow_commits()):
            return
        if not cuts.isdisjoint(history.ids(commit, f"^{tip}")):
            self._fetch_back_to([commit], branch)
            self._fetch(self._cuts(commit, 0), "--depth=2")
        elif cuts.isdisjoint(history.ids(tip, f"^{commit}")):
            return
        self.deepen([tip], min(ancestor.committed for ancestor in history.log(commit)))

    def fetch_offshoots(self, commits: Sequence[str], branch: str, tip: str) -> None:
        """Fetches public commits, together. A shallow clone gets their history back to where they leave a branch."""
        history, shallow = self._repository.history, self._repository.shallow_commits()
        absent = sorted(set(commits).difference(history.known(commits)))
        self._fetch(absent, *(["--depth=1"] if shallow else []))

        def cuts() -> set[str]:
            return self._repository.shallow_commits().intersection(history.ids(*commits, f"^{tip}"))

        if shallow and not self.offline and cuts():
            reach = min(commit.committed for commit in history.log(tip))
            self._fetch_back_to(sorted(cuts()), branch)
            self._fetch(sorted(cuts()), "--depth=2")  # this cuts the branch too, where they leave it
            self.deepen([tip], min(reach, *(commit.committed for commit in history.log(*commits))))

    def fetch_commit(self, commit: str, depth: int = 1) -> None:
        """Fetches a public commit. A shallow clone gets `depth` generations of it."""
        history, shallow = self._repository.history, self._repository.shallow_commits()
        if not history.find(commit):
            self._fetch([commit], *([f"--depth={depth}"] if shallow else []))
        elif shallow and self._is_cut_within(commit, depth, shallow):
            self._fetch([commit], f"--depth={depth}")

    def fetch_all_of(self, commit: str) -> None:
        """Fetches a commit that builds on what the clone has, and cuts no history short."""
        self._fetch([commit])

    def fetch_objects(self, object_ids: Sequence[str]) -> None:
        if not self.offline:
            git = self._git.extended({}, "-c", "fetch.negotiationAlgorithm=noop")
            wanted = "\n".join(object_ids).encode()
            finished = self._talk(git, *_FETCH, "--filter=blob:none", "--stdin", self._address, stdin=wanted)
            if finished.status:
                raise GitError("git_failed", f"git fetch failed: {finished.complaint}")

    def tags(self) -> dict[str, str]:
        if self.offline:
            return self._repository.refs("refs/tags/")
        rows = re.findall(r"^(\w+)\trefs/tags/([^^\n]+)", self._ask("ls-remote", "--tags", "--", self._address), re.M)
        return {name: commit for commit, name in rows}  # an annotated tag's commit is listed last

    def push(self, branch: str, commit: str | None, expected: str | None) -> None:
        """Sets or deletes a branch, only while it is at `expected` (None: absent). So it is safe to repeat."""
        from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

        Retrying(
            retry=retry_if_exception(lambda error: type(error) is GitError),
            stop=stop_after_attempt(3),
            wait=wait_exponential(multiplier=0.5),
            before_sleep=lambda _: log.info("The push to %s failed; trying again.", self.name),
            reraise=True,
        )(self._push, branch, commit, expected)

    def _push(self, branch: str, commit: str | None, expected: str | None) -> None:
        ref = f"refs/heads/{branch}"
        options = (
            "--progress",
            "--no-verify",
            "--no-follow-tags",
            "--recurse-submodules=no",
            f"--force-with-lease={ref}:{expected or ''}",
        )
        finished = self._talk(self._git, "push", *options, "--", self.push_address, f"{commit or ''}:{ref}")
        self._fetched.pop(branch, None)
        if finished.status:
            self.refresh()
            if self.branches.get(branch) != commit:  # else it took effect, and only the answer was lost
                raise _refusal(branch, finished.complaint)
        elif commit:
            self.branches[branch] = commit
        else:
            self.branches.pop(branch, None)

    def _cuts(self, tip: str, since: int) -> list[str]:
        """The commits since a time at which a tip's history is cut off."""
        shallow = self._repository.shallow_commits()
        if self.offline or not shallow:
            return []
        return [c.id for c in self._repository.history.log(tip) if c.id in shallow and c.committed >= since]

    def _is_cut_within(self, commit: str, depth: int, shallow: set[str]) -> bool:
        parents = {ancestor.id: ancestor.parents for ancestor in self._repository.history.log(commit)}
        generation = {commit}
        while generation and depth > 1 and not generation & shallow:
            generation, depth = {parent for child in generation for parent in parents.pop(child, ())}, depth - 1
        return bool(generation) and depth > 1

    def _refspec(self, branch: str) -> str:
        return f"+refs/heads/{branch}:{self._prefix}{branch}"

    def _fetch_back_to(self, commits: Sequence[str], branch: str) -> None:
        """Git fails where the branch holds the commits already, which leaves nothing to fetch."""
        try:
            self._fetch(commits, f"--shallow-exclude=refs/heads/{branch}")
        except GitError as error:
            if not _NOTHING_TO_DEEPEN.search(str(error)):
                raise

    def _fetch(self, refspecs: Iterable[str], *options: str) -> None:
        if not self.offline and (wanted := list(refspecs)):
            self._ask(*_FETCH, "--refmap=", *options, "--", self._address, *wanted)

    def _ask(self, *args: str) -> str:
        """Runs a command that only reads from the remote, and so is safe to repeat."""
        from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

        finished: Finished = Retrying(
            retry=retry_if_result(_may_pass),
            stop=stop_after_attempt(3),
            wait=wait_exponential(multiplier=0.25),
            before_sleep=lambda _: log.info("git %s from %s failed; trying again.", args[0], self.name),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )(self._talk, self._git, *args)
        if finished.status:
            cure = "Check the network and your access, or read the last fetch with --offline."
            raise GitError("fetch_failed", f"Could not fetch from {self.name}: {finished.complaint}\n{cure}")
        return decode(finished.out)

    def _talk(self, git: Git, *args: str, stdin: bytes = b"") -> Finished:
        """A server that has stalled once is not waited for again in this run."""
        if self._stall:
            raise self._stall
        try:
            return watched(git, self.name, self._timeout, *args, stdin=stdin)
        except Stalled as error:
            self._stall = error
            raise


def _may_pass(finished: Finished) -> bool:
    return finished.status != 0 and not _NOTHING_TO_DEEPEN.search(finished.complaint)


def _refusal(branch: str, complaint: str) -> GitError:
    code, cure = next(
        (known for pattern, known in _PUSH_REFUSALS.items() if re.search(pattern, complaint)),
        _PASSING,
    )
    kind = {"branch_moved": BranchMoved, "push_failed": GitError}.get(code, PushRefused)
    return kind(code, f"Could not push {branch}. {cure}\nGit said: {complaint}")
