"""Credits each change on a release branch to its original pull request and author."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from backportbot.changes.backports import Recogniser
from backportbot.changes.branches import Branches
from backportbot.changes.categorising.categoriser import Categoriser
from backportbot.changes.categorising.evidence import Described
from backportbot.changes.places import Places
from backportbot.changes.security import SecurityFixes
from backportbot.changes.trunk_changes import landing
from backportbot.config import Config
from backportbot.conventions import advisories, commit_messages, titles
from backportbot.dialects.dialect import UNTITLED_FIX
from backportbot.engine.diff.patches import Patches
from backportbot.engine.presence.search import Presence
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, Key, Pull
from backportbot.model.reports import NotesEntry
from backportbot.release.notes import headings, written_note
from backportbot.release.notes.originals import Original, Originals


class _Credit(NamedTuple):
    key: Key
    change: Change  # as it landed on the trunk, as far as the clone shows that
    author: str
    description: str
    repository: str = ""  # where it is not ours
    is_backport: bool = False
    later_title: str = ""  # an advisory is often named only once the fix is backported


class Credits(Struct, frozen=True):
    repository: Repository
    patches: Patches
    places: Places
    branches: Branches
    source: Forge
    recogniser: Recogniser
    security: SecurityFixes
    config: Config
    presence: Callable[[str, Commit], Presence]

    def entries(self, changes: Sequence[Change], branch: str, left_out: Set[str]) -> Iterator[NotesEntry]:
        """A batch is listed without the fixes whose commits are all `left_out`."""
        history, credits = self.repository.history, list(self._credits(changes, branch, left_out))
        history.load_files(commit for credit in credits for commit in credit.change.commits)
        originals = [credit.change for credit in credits]
        categories = Categoriser(self.repository, self.config).about(originals)
        risks = self.security.of(originals)
        for credit, about, risk in zip(credits, categories, risks, strict=True):
            change = credit.change
            named_later = [] if risk.is_note else advisories.ids(credit.later_title)
            security = risk._replace(is_fix=True) if named_later else risk
            title = security.summary if security.summary and change.title == UNTITLED_FIX else change.title
            paths = [file.path for commit in change.commits for file in history.files(commit)]
            described = Described(title, credit.description, change.labels, paths)
            yield NotesEntry(
                source=credit.key.reference(credit.repository),
                pull=credit.key.number,
                title="".join(titles.bare(title, [branch])),
                author=credit.author,
                category=headings.heading(self.config, described, about, security),
                note=_note(credit),
                backported=credit.is_backport,
                advisories=tuple(sorted({*risk.advisories, *named_later})),
                notes_only=risk.is_note,
            )

    def _credits(self, changes: Sequence[Change], branch: str, left_out: Set[str]) -> Iterator[_Credit]:
        if not changes:
            return
        tip = changes[-1].history[-1].id
        finder = Originals(
            self.repository.history, self.patches, self.branches, self.source, self.recogniser, branch, tip
        )
        originals = finder.of(changes)
        pulls = self.source.pulls.several(each.key.number for found in originals for each in found if each.key.number)
        for change, found in zip(changes, originals, strict=True):
            standing = [each for each in found if not (each.picks and left_out >= {pick.id for pick in each.picks})]
            true = (each for each in standing if not self._is_gainsaid(each, change, pulls, finder))
            credits = list(filter(None, (self._credit(each, change, pulls, finder.numbered) for each in true)))
            if len(found) == 1:
                credits = [credit._replace(later_title=change.history[-1].subject) for credit in credits]
            yield from credits
            if not credits and standing == found:
                yield self._own_credit(change, finder.numbered)

    def _is_gainsaid(self, original: Original, backport: Change, pulls: Mapping[int, Pull], finder: Originals) -> bool:
        """Only words tie the two, they share no edit, and the branch still lacks the original's."""
        if original.picks or not (number := original.key.number):
            return False
        history, pull = self.repository.history, pulls.get(number)
        known = history.known([pull.merge_commit]) if pull and pull.merge_commit else []
        landed = history.commit(known[0]) if known else finder.numbered.get(number)
        if not landed or not landed.parents:
            return False
        if any(self.patches.of(landed) & self.patches.of(commit) for commit in backport.commits):
            return False
        return self.presence(finder.branch, landed).is_unmended([landed])

    def _credit(
        self, original: Original, backport: Change, pulls: Mapping[int, Pull], numbered: Mapping[int | None, Commit]
    ) -> _Credit | None:
        number = original.key.number
        pull, landed = (pulls.get(number), numbered.get(number)) if number else (None, None)
        written = landed or next(iter(original.commits), None)
        brought = self._brought_by(written) if written and written.is_merge else ()
        title = commit_messages.title_of_merge(written, brought) if written else ""
        if pull:
            author, description = f"@{pull.author.login}", pull.body
            title = (title or UNTITLED_FIX) if advisories.is_private_merge(pull.title) else pull.title
        elif written:
            commits = brought or [written]  # later ones are often a reviewer's or a formatter's
            author, description = commits[0].author.name, _description(commits[-1])
        else:
            return None
        change = replace(self._as_landed(original, landed, backport), title=title, number=number, pull=pull)
        repository = self.places.upstream if original.is_backported else ""
        return _Credit(original.key, change, author, description, repository, original.is_backported)

    def _as_landed(self, original: Original, landed: Commit | None, backport: Change) -> Change:
        """A commit at the edge of a shallow clone does not show what it changed, so its picks stand in for it."""
        if landed and landed.is_merge:
            change = landing(landed, self._brought_by(landed))
        else:
            commits = original.commits or ((landed,) if landed else ())
            change = Change(commits, None, "")
        if change.commits and all(commit.parents for commit in change.commits):
            return change
        return Change(original.picks or backport.commits, None, "")

    def _brought_by(self, merge: Commit) -> Sequence[Commit]:
        """Oldest first, and without the merges that only kept the pull request up to date."""
        brought = self.repository.history.brought_in(merge).as_fetched().without_merges()
        return brought.by_ancestry().oldest_first().commits()

    def _own_credit(self, change: Change, numbered: Mapping[int | None, Commit]) -> _Credit:
        pull = change.pull
        is_original = pull and not pull.author.is_bot and not self.recogniser.sources(pull)
        author = f"@{pull.author.login}" if pull and is_original else change.commits[0].author.name
        description = pull.body if pull else _description(change.commits[-1])
        # A pick that kept its subject names the trunk's pull request as its own.
        is_backport = bool(change.number and numbered.get(change.number) not in (None, *change.history))
        return _Credit(change.keys[0], change, author, description, is_backport=is_backport)


def _note(credit: _Credit) -> str | None:
    """A description's "None" may be left from its template, while the note is in a commit's message."""
    note = written_note.find(credit.description)
    if note != "" or not credit.change.pull:
        return note
    return next(filter(None, (written_note.find(_description(commit)) for commit in credit.change.commits)), "")


def _description(commit: Commit) -> str:
    return commit.message.partition("\n")[2]
