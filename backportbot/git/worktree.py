"""The bot's own work trees, for `resolve`, `verify` and the resolver."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from backportbot import notices
from backportbot.git.process import Git, decode, encode
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Conflict, Entry

_WHOLE = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")  # a conflict may lie outside the user's cone
_MARKER = re.compile(rb"^(?:<{7}|>{7})", re.M)


class WorkTree:
    def __init__(self, repository: Repository, path: Path) -> None:
        self.path = path
        self._repository = repository
        self._git = Git(path, {"GIT_LITERAL_PATHSPECS": "1"}, ("-c", "core.hooksPath=/dev/null", *_WHOLE))

    def create(self, commit: str) -> None:
        self.remove()
        self._repository.git.extended({}, *_WHOLE).run(
            "worktree", "add", "--force", "--detach", "--no-checkout", str(self.path), commit
        )

    @property
    def is_usable(self) -> bool:
        if not (self.path / ".git").exists():
            return False
        found = self._git.attempt("rev-parse", "--absolute-git-dir", "HEAD")
        return not found.status and not any(Path(decode(found.out).splitlines()[0]).glob("*.lock"))

    def remove(self) -> None:
        self._repository.git.attempt("worktree", "remove", "--force", "--force", str(self.path))
        shutil.rmtree(self.path, ignore_errors=True)

    def show(self, head: str, tree: str, conflicts: Sequence[Conflict] = ()) -> None:
        """Puts HEAD at a commit and the files at a tree, with the conflicts unmerged as git would leave them."""
        self._git.run("read-tree", "--reset", "-u", tree)
        self._git.run("update-ref", "--no-deref", "HEAD", head)
        rows = []
        for conflict in conflicts:
            stages = enumerate((conflict.base, conflict.ours, conflict.theirs), 1)
            rows.append(f"0 {'0' * 40}\t{conflict.path}\0")
            rows += [f"{entry.mode} {entry.id} {stage}\t{conflict.path}\0" for stage, entry in stages if entry]
        self._git.run("update-index", "-z", "--index-info", stdin=encode("".join(rows)))

    def edit(self, paths: Sequence[str], *, mergetool: bool) -> None:
        """A merge tool needs unmerged files. With none, as at a suggestion, the editor opens instead."""
        git, finished = Git(self.path), self._finished()
        if mergetool and finished:  # the tool would start them over from the index's three versions
            self._git.run("add", "--", *finished)
        unmerged = sorted(self.unmerged())
        if mergetool and unmerged:
            status = git.attend("-c", "mergetool.keepBackup=false", "mergetool", "--no-prompt")
        elif (editor := git.attempt("var", "GIT_EDITOR")).status:
            notices.warn("Git knows no editor. Set core.editor or EDITOR, or open the files yourself.")
            return
        else:
            waiting = [path for path in paths or unmerged if path not in finished]
            files = [f"./{path}" for path in waiting or finished if (self.path / path).is_file()]
            # As an alias, the setting is read by the same shell as when git starts the editor.
            alias = f"alias.backportbot-edit=!{decode(editor.out).strip()}"
            status = git.attend("-c", alias, "backportbot-edit", *files) if files else 0
        if status:
            notices.warn(f"The tool ended with status {status}. The pause stays, in {self.path}.")

    def _finished(self) -> list[str]:
        """The unmerged text files that both sides have, and whose markers someone has removed."""
        stages: dict[str, set[str]] = {}
        for row in decode(self._git.run("ls-files", "--unmerged", "-z")).split("\0")[:-1]:
            entry, _, path = row.partition("\t")
            stages.setdefault(path, set()).add(entry[-1])
        on_both_sides = (self.path / path for path, found in stages.items() if found >= {"2", "3"})
        contents = {file: file.read_bytes() for file in on_both_sides if file.is_file() and not file.is_symlink()}
        finished = (file for file, content in contents.items() if b"\0" not in content and not _MARKER.search(content))
        return [file.relative_to(self.path).as_posix() for file in finished]

    def unmerged(self) -> set[str]:
        return set(decode(self._git.run("diff", "--name-only", "--diff-filter=U", "-z")).split("\0")) - {""}

    def untracked(self) -> list[str]:
        return decode(self._git.run("ls-files", "--others", "--exclude-standard", "-z")).split("\0")[:-1]

    @property
    def head(self) -> str:
        return self._git.text("rev-parse", "HEAD")

    def capture(self, shown: Snapshot, added: Sequence[str] = ()) -> Snapshot:
        """What was shown, with its edits and the `added` files, in the scratch store. The index stays as it is."""
        index = Path(self._git.text("rev-parse", "--path-format=absolute", "--git-path", "index"))
        index.with_name("index.backportbot.lock").unlink(missing_ok=True)  # left by a run that was killed here
        copy = shutil.copy2(index, index.with_name("index.backportbot"))
        store = self._repository.objects.store
        git = self._git.extended({"GIT_INDEX_FILE": str(copy), "GIT_OBJECT_DIRECTORY": str(store)})
        git.run("add", "--update")
        if added:
            git.run("update-index", "--add", "-z", "--stdin", stdin=encode("\0".join([*added, ""])))
        captured = Snapshot(self._repository.objects, git.text("write-tree"))
        # Git would also renormalise the line ends of files that no one touched.
        pairs = ((path, shown.get(path), entry) for path, entry in captured.files_unlike(shown))
        untouched = {
            path: Entry(now.mode, was.id) for path, was, now in pairs if was and self._is_as_shown(git, path, was, now)
        }
        return captured.edited(untouched)

    def _is_as_shown(self, git: Git, path: str, shown: Entry, now: Entry) -> bool:
        if not (shown.is_file and now.is_file and (self.path / path).is_file()):
            return False
        return (self.path / path).read_bytes() == git.run("cat-file", "--filters", f"--path={path}", shown.id)


@contextmanager
def throwaway(repository: Repository, head: str, tree: str, conflicts: Sequence[Conflict] = ()) -> Iterator[WorkTree]:
    """A work tree in a repository of its own, which has none of the clone's remotes or credentials."""
    with tempfile.TemporaryDirectory(prefix="backportbot-work-", ignore_cleanup_errors=True) as folder:
        path = Path(folder)
        Git(path).run("init", "--quiet", "--template=", "--object-format=sha1")
        repository.objects.lend(path / ".git/objects")
        (path / ".git/shallow").write_text("".join(f"{commit}\n" for commit in repository.shallow_commits()), "ascii")
        repository.objects.prefetch(
            entry.id for _, entry in Snapshot(repository.objects, tree).files() if entry.is_file
        )
        work = WorkTree(repository, path)
        work.show(head, tree, conflicts)
        yield work
