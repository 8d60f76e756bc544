"""The branch commits that change many of the same lines as a change, wherever they do so."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from posixpath import basename

from backportbot.engine.diff.patches import Patches
from backportbot.git.history import History
from backportbot.model import Commit, FileChange

_HEAD_START = 90 * 86_400  # a fix may reach the branch this long before it is written for the trunk


def contemporaries(branch: Sequence[Commit], sources: Sequence[Commit]) -> list[Commit]:
    """The branch's commits that are not too old to be backports of these."""
    earliest = min(commit.authored_at for commit in sources) - _HEAD_START
    return [commit for commit in branch if commit.committed >= earliest and not commit.is_merge]


class SimilarCommits:
    """Reads the branch's edits to files of the same name as a change's."""

    def __init__(self, history: History, patches: Patches, branch: Sequence[Commit]) -> None:
        self._patches, self._branch = patches, branch
        history.load_files(branch)
        self._edits: dict[str, list[tuple[int, FileChange]]] = {}  # by a file's name, with each commit's age
        for age, commit in enumerate(branch):
            for file in history.files(commit):
                self._edits.setdefault(basename(file.path), []).append((age, file))
        self._by_line = cache(self._index)

    def load(self, changes: Iterable[tuple[Sequence[FileChange], Sequence[FileChange]]]) -> None:
        """Reads at once what `sharing` will need for each pair of its first two arguments."""
        known = [(files, every) for files, every in changes if self.names_in(files)]
        names = {name for _, every in known for name in self.names_in(every)}
        on_branch = (file for name in sorted(names) for _, file in self._edits[name])
        self._patches.load([*(file for files, _ in known for file in files), *on_branch])

    def sharing(
        self, files: Sequence[FileChange], every: Sequence[FileChange], least: float
    ) -> list[tuple[Commit, float]]:
        """The commits that change at least that share of the lines of `files`, the likest first.

        They may do so in a namesake of any of the change's files, which are `every`.
        """
        if not self.names_in(files):
            return []
        wanted = self._patches.of_files(files)
        indexes = map(self._by_line, self.names_in(every))
        shared = {(line, age) for index in indexes for line in index.keys() & wanted for age in index[line]}
        votes = Counter(age for _, age in shared)
        ranked = sorted(votes, key=lambda age: (-votes[age], age))
        return [(self._branch[age], votes[age] / len(wanted)) for age in ranked if votes[age] >= least * len(wanted)]

    def names_in(self, files: Iterable[FileChange]) -> set[str]:
        """The names among these files' that the branch's commits edit too."""
        return {file.path.rpartition("/")[2] for file in files} & self._edits.keys()

    def _index(self, name: str) -> dict[int, list[int]]:
        self._patches.load(file for _, file in self._edits[name])
        ages: dict[int, list[int]] = {}
        for age, file in self._edits[name]:
            for line in self._patches.of_files([file]):
                ages.setdefault(line, []).append(age)
        return ages
