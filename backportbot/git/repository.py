"""The user's repository: its settings and refs, and new commits. Its work tree is never touched."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from backportbot import dialects
from backportbot.cache import Cache
from backportbot.errors import GitError, UsageError
from backportbot.git.content import Content
from backportbot.git.history import History
from backportbot.git.objects import EMPTY_TREE, Objects
from backportbot.git.process import Git, decode, encode, native
from backportbot.git.search import TextSearch
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Person

_ENV = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_LITERAL_PATHSPECS": "1", "GIT_TERMINAL_PROMPT": "0"}
_NOT_PLAIN = re.compile("[\\0\\udc80-\\udcff]")  # git refuses or mends these in a message
# What git-check-ref-format(1) forbids, and a dash, which would start an option.
_BAD_IN_BRANCH_NAME = re.compile(r"[\0- \x7f~^:?*\[\\]|\.\.|@\{|^-|(?:^|/)(?:[./]|\Z)|\.lock(?:/|\Z)|\.\Z")
_DATE = re.compile(r"\d+ [+-]\d{4}")


class Urls(NamedTuple):
    """A remote's address as the config writes it, and as git fetches and pushes after `insteadOf` and `pushurl`."""

    written: str
    fetch: str
    push: str


class Repository:
    def __init__(self, directory: Path) -> None:
        if not directory.is_dir():
            raise UsageError("no_repository", f"{directory} is not a directory. Give -C a git clone.")
        asked = ("--is-bare-repository", "--show-object-format", "--git-common-dir", "--git-path", "objects")
        for place, env in _ways_in(directory):
            found = Git(place, env).attempt("rev-parse", "--path-format=absolute", *asked, "--show-cdup")
            if not found.status:
                break
        if found.status:
            raise UsageError("no_repository", f"{found.complaint}\nRun inside a git clone, or name one with -C.")
        bare, object_format, git_dir, objects, *up = os.fsdecode(found.out).splitlines()
        if object_format != "sha1":
            raise UsageError("no_repository", "Only SHA-1 repositories are supported.")
        self.is_bare = bare == "true"
        self.git_dir = Path(git_dir)
        self.root = place.joinpath(*up).resolve()
        self.git = Git(self.root, env)
        self._scratch = tempfile.TemporaryDirectory(prefix="backportbot-", ignore_cleanup_errors=True)
        self.objects = Objects(self.git, Path(objects), Path(self._scratch.name))
        self.cache = Cache()  # the run may give it one that lasts
        self.history = History(self.objects, self.git_dir, lambda: self.cache)
        self.content = Content(self.objects)
        self.files_holding = TextSearch(self.objects).files_holding
        self._first_commits: dict[Person, str] = {}  # by author
        self._latest_by_git = ""
        self._people = cache(lambda commit: decode(self.objects.read(commit)).split("\n")[2:4])

    def close(self) -> None:
        self.cache.close()
        self.objects.close()
        self._scratch.cleanup()

    @cached_property
    def settings(self) -> dict[str, str]:
        rows = [row.partition("\n") for row in decode(self.git.run("config", "--list", "-z")).split("\0")]
        return {key: value if has_value else "true" for key, has_value, value in rows}

    @cached_property
    def remotes(self) -> dict[str, Urls]:
        keys = (re.fullmatch(r"remote\.(.+)\.url", key) for key in self.settings)
        written = {found[1]: self.settings[found[0]] for found in keys if found}
        is_rewritten = any(key.endswith(("insteadof", ".pushurl")) for key in self.settings)
        listed = (
            re.findall(r"^(.+)\t(.+) \((fetch|push)\)", self.git.text("remote", "-v"), re.M) if is_rewritten else []
        )
        used = {(name, use): url for name, url, use in reversed(listed)}
        return {
            name: Urls(url, used.get((name, "fetch"), url), used.get((name, "push"), url))
            for name, url in written.items()
        }

    def is_set(self, key: str) -> bool:
        return self.settings.get(key, "").lower() in ("true", "yes", "on", "1")

    @cached_property
    def is_partial(self) -> bool:
        """Whether it may lack files, whichever remote has promised them."""
        promises = (key for key in self.settings if re.fullmatch(r"remote\..+\.promisor", key))
        return "extensions.partialclone" in self.settings or any(map(self.is_set, promises))

    def shallow_commits(self) -> set[str]:
        """The commits at which a shallow clone's history is cut off."""
        return self.history.cut_off()

    def refs(self, prefix: str, *options: str) -> dict[str, str]:
        """Names under a prefix, and their commits."""
        columns = "--format=%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)"
        rows = (row.split(" ") for row in self.git.text("for-each-ref", columns, *options, prefix).split("\n") if row)
        return {name.removeprefix(prefix): commit for name, commit in rows}

    def symbolic_ref(self, name: str) -> str | None:
        return decode(self.git.attempt("symbolic-ref", "--quiet", name).out).strip() or None

    def is_branch_name(self, name: str) -> bool:
        return not _BAD_IN_BRANCH_NAME.search(name)

    def set_branch(self, name: str, commit: str, expected: str | None) -> None:
        """Moves a local branch, unless someone else moved it or has it checked out."""
        if expected and self.git.text("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{name}"):
            raise GitError("branch_in_use", f"{name} is checked out. Switch to another branch, and run again.")
        moved = self.git.attempt("update-ref", "-m", "backportbot", f"refs/heads/{name}", commit, expected or "")
        if not moved.status:
            return
        if blocking := next((other for other in self.refs("refs/heads/") if name.startswith(f"{other}/")), None):
            cure = "Rename it, or choose another name with pick.branch_name."
            raise GitError("branch_in_use", f"Git cannot hold {name} beside your branch {blocking}. {cure}")
        raise GitError("git_failed", f"git update-ref failed: {moved.complaint}")

    def snapshot(self, commit: Commit | None) -> Snapshot:
        return Snapshot(self.objects, commit.tree, origin=commit.id) if commit else Snapshot(self.objects, EMPTY_TREE)

    def before(self, commit: Commit) -> Snapshot:
        """The files of a commit's first parent."""
        if not commit.parents:
            return self.snapshot(None)
        return Snapshot(self.objects, self.objects.read(commit.parents[0])[5:45].decode(), origin=commit.parents[0])

    @cached_property
    def committer(self) -> Person:
        found = self.git.extended({}, "-c", "user.useConfigOnly=true").attempt("var", "GIT_COMMITTER_IDENT")
        name, _, rest = decode(found.out).partition(" <")
        if found.status:
            return Person(dialects.current().bot_name, dialects.current().bot_email)
        return Person(name, rest.partition(">")[0])

    def commit_as(self, name: str, email: str) -> None:
        """An empty part stays as git has it."""
        if name or email:
            self.committer = Person(name or self.committer.name, email or self.committer.email)
            self._first_commits.clear()

    def commit(self, tree: str, parent: str, original: Commit, message: str) -> str:
        """A scratch commit with the original's author, signed when git is set up to sign."""
        is_signed, model = self.is_set("commit.gpgsign"), self._first_commits.get(original.author)
        if model and not is_signed and not _NOT_PLAIN.search(message) and _DATE.fullmatch(original.authored):
            return self._commit_like(model, tree, parent, original.authored, message)
        identity = {
            "GIT_AUTHOR_NAME": original.author.name or original.author.email or "unknown",
            "GIT_AUTHOR_EMAIL": original.author.email,
            "GIT_AUTHOR_DATE": f"@{original.authored}",
            "GIT_COMMITTER_NAME": self.committer.name,
            "GIT_COMMITTER_EMAIL": self.committer.email,
        }
        env = {name: native(value) for name, value in identity.items()}
        git = self.objects.writer.extended(env, "-c", "i18n.commitEncoding=UTF-8")
        made = git.text("commit-tree", *["-S"] * is_signed, "-p", parent, tree, stdin=encode(message))
        self._first_commits[original.author] = self._latest_by_git = made
        return made

    def _commit_like(self, model: str, tree: str, parent: str, authored: str, message: str) -> str:
        """Git has written these people once, in its own spelling, so a long series needs no process for each commit."""
        author = self._people(model)[0].rpartition("> ")[0]
        committer = self._people(self._latest_by_git)[1]
        text = f"tree {tree}\nparent {parent}\n{author}> {authored}\n{committer}\n\n{message}"
        return self.objects.write("commit", encode(text))

    def shown(self, commits: Sequence[str]) -> str:
        """As `git show` gives them, whatever the user's settings."""
        options = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature", "--format=%b")
        return self.git.text("show", *options, "--end-of-options", *commits, "--").strip() if commits else ""


def _ways_in(directory: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """Where to start git, and with which environment, in the order to try."""
    yield directory.resolve(), _ENV
    # With safe.bareRepository, git opens a bare repository only by name. One that we merely stand in was not named.
    named = [directory] if directory.resolve() != Path.cwd() and (directory / "HEAD").is_file() else []
    # Only outside every clone does the environment say which one is meant.
    for git_dir in (path.resolve() for path in (*named, Path(os.environ.get("GIT_DIR") or os.devnull))):
        if git_dir.is_dir():
            yield git_dir.parent if git_dir.name == ".git" else git_dir, _ENV
            if _is_sound_and_bare(git_dir):
                yield git_dir, _ENV | {"GIT_DIR": str(git_dir)}


def _is_sound_and_bare(git_dir: Path) -> bool:
    """Git does not ask who owns a repository that is named to it, so safe.directory is tried apart."""
    git = Git(git_dir, options=("-c", "safe.bareRepository=all"))
    return git.attempt("rev-parse", "--is-bare-repository").out.strip() == b"true"
