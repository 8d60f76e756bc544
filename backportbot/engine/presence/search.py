"""Looks for each change on a branch, from the strongest evidence to the weakest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import blake2b
from itertools import takewhile
from posixpath import basename

from backportbot import limits
from backportbot.config import ConflictSettings
from backportbot.conventions import commit_messages
from backportbot.engine.pick.apply import Step
from backportbot.engine.presence.backed_out import BackedOut
from backportbot.engine.presence.branch_log import BranchLog
from backportbot.engine.presence.by_message import Claims
from backportbot.engine.presence.by_patch import SimilarCommits, contemporaries
from backportbot.engine.presence.coverage import Coverage
from backportbot.engine.presence.findings import Evidence, Finding, Lead, MergedBackport, Partial, Present
from backportbot.engine.presence.inspector import Inspector
from backportbot.engine.presence.judging import EditState
from backportbot.engine.presence.moved_code import CodeTrail
from backportbot.engine.presence.proof import DISTINCTIVE_LINES
from backportbot.engine.presence.prover import Prover
from backportbot.engine.presence.reverts import Reverts
from backportbot.engine.presence.substance import adds_nothing
from backportbot.engine.source.roles import FileRoles
from backportbot.git.workers import spread
from backportbot.model import Change, Commit, Conflict, ConflictKind, FileChange, Key, Reason

_WORTH_A_LOOK = 0.25  # of a change's lines
_WORTH_A_HINT = 0.5
_NOTHING = Finding(parts={})  # shared, since it is the finding for most of a long history


@dataclass
class _Inquiry:
    """The search for one change, and what turned up on the way."""

    change: Change
    outside: set[str]  # includes those of its commits that are no ancestors of the branch
    similar: Callable[[], SimilarCommits]
    merged: Sequence[MergedBackport]
    partials: list[Partial] = field(default_factory=list)
    hints: list[Commit] = field(default_factory=list)
    reverts: list[Commit] = field(default_factory=list)
    parts: dict[str, Evidence] = field(default_factory=dict)
    has_read_pulls: bool = False


class Presence:
    """What one branch has of the changes that landed from `oldest` on."""

    def __init__(
        self,
        inspector: Inspector,
        settings: ConflictSettings,
        tip: Commit,
        oldest: Commit,
        trunk: Commit | None = None,
    ) -> None:
        """The trunk's tip tells the trunk's own later work on an ancestor from the branch's backing it out."""
        self.tip, self._oldest = tip, oldest
        self._inspector, self._patches = inspector, inspector.patches
        self._repository, self._history = inspector.repository, inspector.repository.history
        self._log = BranchLog(self._history, tip, oldest, trunk)
        self._trail = CodeTrail(self._inspector, self._log)
        self._roles = roles = FileRoles(settings)
        self._backed_out = BackedOut(inspector, self._trail, roles, self._log)
        self._prover = Prover(inspector, self._trail, roles, tip)
        self._coverage = Coverage(inspector, self._prover, self._trail, roles, tip)

    def find(
        self, changes: Sequence[Change], merged: Mapping[Key, Sequence[MergedBackport]] | None = None
    ) -> list[Finding]:
        """`merged` are the pull requests that call themselves backports of each change, the latest first."""
        commits = [commit for change in changes for commit in change.history]
        outside = self._outside({commit.id for commit in commits})
        sources = [commit for commit in commits if commit.id in outside]
        recent = contemporaries(self._log.with_parents, sources) if sources else []
        similar = cache(lambda: SimilarCommits(self._history, self._patches, recent))
        inquiries = [
            _Inquiry(change, outside, similar, merged.get(change.keys[0], ()) if merged else ()) for change in changes
        ]
        circumstances = (self.tip.id, self._oldest.id, sorted(self._log.own_ids))
        beyond_ancestry = (len(recent), self._claims.origins) if sources else ()
        return self._remembered(inquiries, blake2b(ascii((circumstances, beyond_ancestry)).encode()).hexdigest())

    def by_content(self, commits: Sequence[Commit], last: Step) -> Present | None:
        """Where picking the commits onto the tip, which ends in `last`, alters nothing and overlooks nothing."""
        tip = self._repository.snapshot(self.tip)
        if not adds_nothing(tip, last, self._inspector.files(commits), self._roles) or self.left_behind(commits):
            return None
        return Present(Evidence(Lead(self.tip, Reason.CONTENT), is_confirmed=True))

    def was_out_at(self, change: Change, present: Present, earlier: Commit) -> bool:
        """Whether a change that the tip has was reverted, or incomplete, at a commit after its backport."""
        return self._coverage.is_out_at(change.commits, present.evidence, self._repository.snapshot(earlier))

    def may_have_had(self, change: Change, earlier: Commit) -> bool:
        """False where a glance shows that an earlier commit of the branch lacked the change."""
        return self._coverage.may_be_in(change.commits, self._repository.snapshot(earlier))

    def is_unmended(self, commits: Sequence[Commit]) -> bool:
        """Whether git can tell that the tip lacks one of their edits."""
        return any(edit.state is EditState.LACKING for edit in self._prover.at_tip(commits))

    def left_behind(self, commits: Sequence[Commit]) -> tuple[Conflict, ...]:
        """For commits whose pick would alter nothing: the files that still lack one of their edits.

        Git sees no conflict where the branch moved what they remove, or changed a twin of it.
        """
        tip, paths = self._repository.snapshot(self.tip), self._prover.unmended(commits)
        return tuple(Conflict(path, ConflictKind.CONTENT, None, tip.get(path), None) for path in paths)

    @cached_property
    def _claims(self) -> Claims:
        return Claims(self._history, self._log.with_parents)

    @cached_property
    def _reverts(self) -> Reverts:
        return Reverts(self._patches, self._log.commits)

    def _remembered(self, inquiries: Sequence[_Inquiry], circumstances: str) -> list[Finding]:
        """A finding outlasts the trunk's tip. None is kept that the forge bore on."""
        found: dict[int, Finding] = {}

        def settle(n: int) -> tuple[Finding, bool]:
            return self._find(inquiries[n]), inquiries[n].has_read_pulls

        def find_each(places: Sequence[int]) -> list[Finding | None]:
            self._read_ahead([inquiries[n] for n in places])
            by_git_alone = [n for n in places if not inquiries[n].merged]
            settled = dict(zip(by_git_alone, spread(self._repository, settle, by_git_alone), strict=True))
            settled |= {n: settle(n) for n in places if n not in settled}
            found.update((n, finding) for n, (finding, _) in settled.items())
            return [None if settled[n][1] else found[n] for n in places]

        keys = {n: (circumstances, self._key(each)) for n, each in enumerate(inquiries)}
        known = self._repository.cache.remember_each("finding", keys, find_each)
        find_each([n for n, each in known.items() if each is None and n not in found])
        return [_NOTHING if each == _NOTHING else each or found[n] for n, each in known.items()]

    def _key(self, inquiry: _Inquiry) -> object:
        change = inquiry.change
        ids = [commit.id for commit in change.history]
        twinned = [commit.id for commit in change.commits if commit.id in inquiry.outside and self._has_a_twin(commit)]
        return ids, len(change.commits), change.number, bool(change.partial), bool(inquiry.merged), twinned

    def _read_ahead(self, inquiries: Sequence[_Inquiry]) -> None:
        lacking = [[commit] for each in inquiries for commit in each.change.commits if commit.id in each.outside]
        if lacking:
            self._history.load_files(commit for each in inquiries for commit in each.change.history)
            similar = inquiries[0].similar()
            akin = (one for one in lacking if similar.names_in(self._inspector.files(one)))
            similar.load((self._prover.essential(one), self._inspector.files(one)) for one in akin)

    def _outside(self, ids: set[str]) -> set[str]:
        if ids <= {self._oldest.id}:  # the branch's log reaches back to this one, which spares a second walk
            return ids - self._log.ages.keys()
        return set(self._history.range(*ids, without=[self.tip.id]).as_fetched().ids())

    def _find(self, inquiry: _Inquiry) -> Finding:
        change, commits = inquiry.change, inquiry.change.commits
        number = change.number if len(commits) == 1 else None
        # The newest first, because a later commit of a change may take back what an earlier one did.
        for commit in reversed(commits):
            if evidence := self._standing(inquiry, [commit], [commit], number):
                inquiry.parts[commit.id] = evidence
        parts = dict(reversed(inquiry.parts.items()))
        needed = [commit for commit in commits if commit.id in parts or self._history.files(commit)]
        if parts and all(commit.id in parts for commit in needed):
            doubted = (part for part in parts.values() if not part.is_confirmed)
            return Finding(next(doubted, parts[needed[-1].id]), parts)
        merges = change.history[len(commits) :]
        of_commits = len(inquiry.partials)
        if len(change.history) > 1 and (whole := self._standing(inquiry, commits, merges, change.number)):
            return Finding(whole, parts)
        if not (parts or inquiry.hints or inquiry.reverts or inquiry.partials):
            return _NOTHING
        hint, revert = next(iter(inquiry.hints), None), next(iter(inquiry.reverts), None)
        # Where no backport speaks for the whole change, each commit that was not found is owed too.
        unclaimed = [] if len(inquiry.partials) > of_commits else needed
        return Finding(None, parts, hint, revert, _joined(inquiry.partials, unclaimed, parts))

    def _standing(
        self, inquiry: _Inquiry, commits: Sequence[Commit], names: Sequence[Commit], number: int | None
    ) -> Evidence | None:
        """The best evidence for `commits` that the branch has not taken out again."""
        own = {evidence.commit.id for evidence in inquiry.parts.values()}
        unconfirmed, partial, seen = None, None, set()
        for lead, proved in self._leads(inquiry, commits, names, number):
            if not proved and lead.commits in seen:
                continue
            seen.add(lead.commits)
            files = proved or self._edits_of(lead, commits)
            revert = self._reverts.standing(lead.commit, inquiry.change.number)
            if not revert or revert.id in own:
                revert = self._backed_out.by(files, lead.commit, own)
            # A revert may have taken out only another part of a larger backport.
            if revert and not self._prover.is_all_there(commits):
                inquiry.reverts.append(revert)
                continue
            is_proved = proved is not None
            found = Evidence(lead, is_confirmed=True) if is_proved else self._coverage.inspect(commits, lead)
            if isinstance(found, Partial):
                partial = partial or found
            elif not found:
                inquiry.hints.append(lead.commit)
            elif found.is_confirmed:
                return found
            else:
                unconfirmed = unconfirmed or found
        # What git sees lacking outweighs anyone's word, unless a later backport may have mended it.
        if partial and not (unconfirmed and unconfirmed.commit.committed > partial.lead.commit.committed):
            inquiry.partials.append(partial)
            return None
        return unconfirmed

    def _leads(
        self, inquiry: _Inquiry, commits: Sequence[Commit], names: Sequence[Commit], number: int | None
    ) -> Iterator[tuple[Lead, Sequence[FileChange] | None]]:
        """Each commit that may have brought the change. One that content has proved comes with the edits it made."""
        if inquiry.outside.isdisjoint(commit.id for commit in commits):
            yield Lead(commits[-1], Reason.ANCESTOR), self._inspector.files(commits)
            return
        yield from ((lead, None) for lead in self._by_words(inquiry, commits, names, number))
        for lead in self._by_subject(commits) if len(commits) == 1 else ():
            yield lead, self._edits_of(lead, commits)
        for lead in self._by_patch(inquiry, commits):
            yield lead, self._prover.where_made(commits, lead.commit)
        if len(commits) == len(inquiry.change.commits):
            yield from ((lead, None) for lead in self._by_merged_pull(inquiry))

    def _by_words(
        self, inquiry: _Inquiry, commits: Sequence[Commit], names: Sequence[Commit], number: int | None
    ) -> Iterator[Lead]:
        yield from (Lead(pick, Reason.TRAILER) for name in names for pick in self._claims.picks_of(name))
        stated = (commit for name in names for commit in self._claims.said_to_backport(name))
        yield from (Lead(commit, Reason.TRAILER) for commit in stated if self._touches(commit, commits))
        yield from self._by_reference(inquiry, commits, number)
        if len(commits) == 1:
            yield from self._by_author(inquiry, commits)

    def _by_merged_pull(self, inquiry: _Inquiry) -> Iterator[Lead]:
        """A branch that was cut again, or rewound, no longer has what was merged into it."""
        for pull in inquiry.merged:
            inquiry.has_read_pulls = True
            if commit := self._log.get(pull.commit):
                lead = Lead(commit, Reason.BACKPORT_MERGED, pull, self._rebased_before(commit, pull))
                if pull.is_stated or any(self._touches(each, inquiry.change.commits) for each in lead.commits):
                    yield lead

    def _rebased_before(self, last: Commit, pull: MergedBackport) -> tuple[Commit, ...]:
        """The other commits of a pull request that was neither merged nor squashed."""
        if last.is_merge or commit_messages.pull_number(last) == pull.number:
            return ()
        chain = [last]
        while (
            chain[-1].parents
            and len(chain) <= limits.REBASED_COMMITS
            and (parent := self._log.get(chain[-1].parents[0]))
        ):
            if parent.is_merge or self._log.is_on_trunk(parent):
                break
            chain.append(parent)
        owners = pull.owners([commit.id for commit in chain[1:]]) if chain[1:] else {}
        return tuple(takewhile(lambda commit: owners.get(commit.id) == pull.number, chain[1:]))[::-1]

    def _by_reference(self, inquiry: _Inquiry, commits: Sequence[Commit], number: int | None) -> Iterator[Lead]:
        """A stated backport need only touch the change's files. With only the number, its content must agree."""
        stated = self._claims.backports_of(number)
        for commit in [*stated, *self._claims.numbered(number)]:
            says_so = commit in stated or (len(commits) == 1 and _quotes_subject(commit, commits[0]))
            is_about_it = says_so and not inquiry.change.partial and self._touches(commit, commits)
            if is_about_it or self._prover.proof(commits, commit).agrees:
                yield Lead(commit, Reason.REFERENCE)
            else:
                inquiry.hints.append(commit)

    def _by_author(self, inquiry: _Inquiry, commits: Sequence[Commit]) -> Iterator[Lead]:
        """Git keeps these three through a pick, however much it is adapted. But a script can write several alike."""
        for commit in self._claims.written_with(commits[0]):
            is_unclaimed = not self._log.is_on_trunk(commit) and not commit_messages.picked_from(commit.message)
            is_about_it = is_unclaimed and (self._touches(commit, commits) or self._transplants(commit, commits))
            is_its_pick = is_about_it and not self._has_a_twin(commits[0])
            if is_its_pick or self._prover.proof(commits, commit).agrees:
                yield Lead(commit, Reason.AUTHOR)
            else:
                inquiry.hints.append(commit)

    def _has_a_twin(self, source: Commit) -> bool:
        """Whether a commit on the branch may have come from another with the same author, date and subject."""
        if not self._claims.written_with(source):
            return False
        coeval = self._log.lacking_by_date.get(source.authored_at, ())
        alike = [other for other in coeval if other.id != source.id and source.subject in other.message]
        return bool(alike and Claims(self._history, alike).written_with(source))

    def _by_subject(self, commits: Sequence[Commit]) -> Iterator[Lead]:
        for commit in self._claims.titled_like(commits[0])[: limits.COMMITS_INSPECTED]:
            if self._shares_a_name(commit, commits) and self._prover.full_proof(commits, commit):
                yield Lead(commit, Reason.SUBJECT)

    def _by_patch(self, inquiry: _Inquiry, commits: Sequence[Commit]) -> Iterator[Lead]:
        """Branch commits that make the change's edits, whatever they say."""
        every = self._inspector.files(commits)
        if not inquiry.similar().names_in(every):
            return
        files = self._prover.essential(commits)
        for commit, likeness in inquiry.similar().sharing(files, every, _WORTH_A_LOOK)[: limits.COMMITS_INSPECTED]:
            if proof := self._prover.full_proof(commits, commit):
                # A setting may have had the same value long ago, and another since.
                may_be_chance = proof.size < DISTINCTIVE_LINES and not contemporaries([commit], commits)
                if not may_be_chance or self._prover.is_all_there(commits):
                    yield Lead(commit, Reason.PATCH if proof.is_exact else Reason.ADAPTED)
            elif likeness >= _WORTH_A_HINT and len(self._patches.of_files(files)) >= DISTINCTIVE_LINES:
                inquiry.hints.append(commit)

    def _edits_of(self, lead: Lead, commits: Sequence[Commit]) -> Sequence[FileChange]:
        """A backport may hold other changes too, whose fate says nothing of this one."""
        names = {basename(file.path) for file in self._inspector.files(commits)}
        files, trunk = self._inspector.files(lead.commits), self._repository.snapshot(commits[-1])
        # A file that the trunk lacks may be one of the change's, under the branch's name for it.
        return [file for file in files if basename(file.path) in names or not trunk.get(file.path)] or files

    def _shares_a_name(self, backport: Commit, commits: Sequence[Commit]) -> bool:
        names = {basename(file.path) for file in self._inspector.files(commits)}
        return any(basename(file.path) in names for file in self._history.files(backport))

    def _touches(self, backport: Commit, commits: Sequence[Commit]) -> bool:
        """Whether it edits one of the change's files. A namesake that the trunk has too is another file."""
        paths = {file.path for file in self._inspector.files(commits)}
        names, trunk = set(map(basename, paths)), self._repository.snapshot(commits[-1])
        return any(
            file.path in paths or (basename(file.path) in names and not trunk.get(file.path))
            for file in self._history.files(backport)
        )

    def _transplants(self, backport: Commit, commits: Sequence[Commit]) -> bool:
        """Whether it changes all the same lines in other files, where the branch has none of the change's."""
        files, branch = self._prover.essential(commits), self._repository.snapshot(backport)
        if any(branch.get(file.path) for file in files):
            return False
        lines = self._patches.of_files(files)
        return bool(lines) and lines <= self._patches.of(backport)


def _joined(partials: Sequence[Partial], unclaimed: Sequence[Commit], parts: Mapping[str, Evidence]) -> Partial | None:
    """What all the backports of a change's commits leave owing. An inspection of the whole change comes last."""
    if not partials:
        return None
    last = partials[-1]
    owed = {commit.id: frozenset[str]() for commit in unclaimed}
    for partial in reversed(partials):
        owed |= partial.owed
    paths = dict.fromkeys(path for partial in partials for path in partial.paths)
    return Partial(last.lead, tuple(paths), {id_: files for id_, files in owed.items() if id_ not in parts} or owed)


def _quotes_subject(commit: Commit, source: Commit) -> bool:
    return commit_messages.gist(source.subject) in map(commit_messages.gist, commit.message.splitlines())
