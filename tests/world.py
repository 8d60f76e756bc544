"""A repository on the stand-in, a maintainer's clone of it, and the real CLI."""

import atexit
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from tests.forking import forker
from tests.standin import shapes
from tests.standin.server import Server
from tests.standin.state import Hub

ROOT = Path(__file__).parent.parent
CAN_FORK = hasattr(os, "pidfd_open")
READ_AT_START = ("PYTHON", "LC_", "LANG")  # variables that only a new interpreter would heed
GIT_CONFIG = "[core]\nfsync = none\n[user]\nname = Main Tainer\nemail = maintainer@example.com\n"
AUTHOR = {"GIT_AUTHOR_NAME": "Zoë Writer", "GIT_AUTHOR_EMAIL": "writer@example.com"}


def lines(name, count=12, **changed):
    """A file of distinct lines. `l3="x"` replaces the third, and `l3=None` removes it."""
    rows = (changed.get(f"l{n}", f"{name} holds line number {n}") for n in range(1, count + 1))
    return "".join(f"{row}\n" for row in rows if row is not None)


FILES = {"a.txt": lines("a"), "b.txt": lines("b"), "c.txt": lines("c"), "CMakeLists.txt": "project(x)\n"}


class Ran(NamedTuple):
    code: int
    out: str
    err: str
    outputs: dict | None = None

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return self.json["results"]

    @property
    def row(self):
        (only,) = self.rows
        return only

    @property
    def statuses(self):
        return [row["status"] for row in self.rows]


class Template(NamedTuple):
    """A started world's two repositories, kept for the next test that starts alike."""

    folder: Path
    url: str
    time: datetime

    @classmethod
    def of(cls, world):
        folder = Path(tempfile.mkdtemp(prefix="backportbot-template-"))
        atexit.register(shutil.rmtree, folder)
        shutil.copytree(world.repo.path, folder / "server")
        shutil.copytree(world.clone, folder / "clone", symlinks=True)
        return cls(folder, world.server.url, world.hub._time)


_started = {}


class World:
    project, mark = "o/r", "#"  # the mark stands before a pull request's number

    def __init__(self, folder, forks=CAN_FORK, source=ROOT):
        """Without `forks`, each command starts a new interpreter, as is right where start-up is tested or timed."""
        self.folder, self.forks, self.source = folder, forks, source
        self.server = self.serve(folder / "hub")
        self.hub = self.server.hub
        self.repo = self.hub.create(self.project)
        self.clone, self._first_moment = folder / "clone", self.hub._time
        self._names = itertools.count(1)
        (folder / "home").mkdir()
        (folder / "home/.gitconfig").write_text(GIT_CONFIG)
        # Nothing of the real environment may point a run at another server or token.
        kept = ("PATH", "SYSTEMROOT", "TMPDIR", "TEMP", "LANG")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env |= {"HOME": str(folder / "home"), "GIT_CONFIG_NOSYSTEM": "1", "PYTHONPATH": str(source)}

    def serve(self, folder):
        return Server(Hub(folder))

    def __enter__(self):
        return self

    def __exit__(self, *args):
        self.server.__exit__(*args)

    def start(self, files=FILES, branches=("rel",)):
        """A trunk with these files, release branches cut from it, and a clone."""
        key = repr((self.project, files, branches))
        is_untouched = self.hub._time == self._first_moment and self.repo.name == self.project
        if is_untouched and key in _started:
            return self._copy(_started[key])
        root = self.commit("main", "Start", files)
        for branch in branches:
            self.cut(branch, root)
        self.make_clone()
        if is_untouched:
            _started[key] = Template.of(self)
        return self

    def _copy(self, template):
        self.clone = self.folder / f"clone{next(self._names)}"
        shutil.copytree(template.folder / "clone", self.clone, symlinks=True)
        for inside in ("objects", "refs"):
            shutil.copytree(template.folder / "server" / inside, self.repo.path / inside, dirs_exist_ok=True)
        config = self.clone / ".git/config"
        config.write_text(config.read_text().replace(template.url, self.server.url))
        self.git("update-index", "--refresh")
        self.hub._time = max(self.hub._time, template.time)  # no commit may be older than its parent
        return self

    def make_clone(self, *options):
        self.clone = self.folder / f"clone{next(self._names)}"
        self.git("clone", "-q", *options, f"{self.server.url}/{self.repo.name}.git", self.clone, cwd=self.folder)
        return self.clone

    def git(self, *args, cwd=None, check=True):
        done = subprocess.run(["git", *args], cwd=cwd or self.clone, env=self.env, capture_output=True, check=False)
        assert not (check and done.returncode), done.stderr
        return done.stdout.decode(errors="surrogateescape").strip()

    def cut(self, branch, start="main"):
        self.repo.git("update-ref", f"refs/heads/{branch}", start)

    def commit(self, branch, message, files, merging=None, env=None):
        """A commit on the server. A file is its text, (mode, text), or None to delete it."""
        repo, parent = self.repo, self.repo.tip(branch)
        index = {"GIT_INDEX_FILE": str(self.folder / "index")}
        start = (
            repo.git("merge-tree", "--write-tree", "--no-messages", parent, merging, check=False) if merging else None
        )
        repo.git("read-tree", start or parent or "--empty", env=index)
        rows = []
        for path, content in files.items():
            mode, text = content if isinstance(content, tuple) else ("100644", content)
            blob = (
                "0" * 40
                if text is None
                else text
                if mode == "160000"
                else repo.git("hash-object", "-w", "--stdin", stdin=text)
            )
            rows.append(f"{0 if text is None else mode} {blob}\t{path}\0")
        repo.git("update-index", "-z", "--index-info", stdin="".join(rows), env=index)
        parents = [f"-p{commit}" for commit in (parent, merging) if commit]
        commit = repo.git(
            "commit-tree", *parents, repo.git("write-tree", env=index), stdin=f"{message}\n", env=AUTHOR | (env or {})
        )
        self.cut(branch, commit)
        return commit

    def propose(self, title, *commits, base="main", labels=(), **fields):
        """An open pull request with a commit for each dict of files."""
        head = f"topic-{next(self._names)}"
        self.cut(head, f"refs/heads/{base}")
        for number, files in enumerate(commits, 1):
            self.commit(head, title if len(commits) == 1 else f"{title}, part {number}", files)
        pull = self.repo.open_pull(head, base, title, **fields)
        self.repo.label(pull, *labels)
        return pull

    def merged(self, title, *commits, method="squash", **fields):
        pull = self.propose(title, *commits, **fields)
        self.repo.merge(pull, method)
        return pull

    def fix(self, name="a", **fields):
        """A merged fix to the third line of one of the starting files."""
        return self.merged(fields.pop("title", f"Fix {name}"), {f"{name}.txt": lines(name, l3="fixed")}, **fields)

    def clash(self, name="a", branch="rel"):
        """Makes `fix` of that file conflict on a branch."""
        return self.commit(branch, "Go another way", {f"{name}.txt": lines(name, l3="different")})

    def revert(self, branch, commit, files):
        subject = self.repo.git("log", "-1", "--format=%s", commit)
        return self.commit(branch, f'Revert "{subject}"\n\nThis reverts commit {commit}.', files)

    def read(self, revision, path):
        return self.repo.git("show", f"{revision}:{path}") + "\n"

    def picked(self, branch, base="rel"):
        """The commits that a backport branch says it was picked from, oldest first."""
        text = self.repo.git("log", "--reverse", "--format=%B", f"refs/heads/{base}..refs/heads/{branch}")
        return [line[27:-1] for line in text.splitlines() if line.startswith("(cherry picked from commit ")]

    def backports(self, base="rel"):
        return self.repo.pulls(base)

    def checklist(self):
        return "\n".join(c.body.partition("<!--")[0] for c in self.repo.comments if '"kind":"checklist"' in c.body)

    def configure(self, text, **templates):
        """Settings in the clone's work tree, where the CLI reads them."""
        folder = self.clone / ".github/backportbot"
        folder.mkdir(parents=True, exist_ok=True)
        folder.with_suffix(".toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        for name, template in templates.items():
            (folder / f"{name}.md.j2").write_bytes(template.encode())

    def github_env(self, token="maintainer-token"):
        return {
            "GITHUB_API_URL": f"{self.server.url}/api/v3",
            "GITHUB_SERVER_URL": self.server.url,
            "GITHUB_TOKEN": token,
        }

    def forge_env(self, token="maintainer-token"):
        return self.github_env(token)

    def spawn(self, *args, env=None, cwd=None):
        arguments, needs_fresh_start = list(map(str, args)), any(name.startswith(READ_AT_START) for name in env or ())
        env = self.env | self.forge_env() | (env or {})
        if self.forks and not needs_fresh_start:
            return forker(self.source).start(arguments, cwd or self.clone, env)
        return subprocess.Popen(
            [sys.executable, "-m", "backportbot", *arguments],
            cwd=cwd or self.clone,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def finish(self, process):
        out, err = (stream.decode(errors="replace") for stream in process.communicate(timeout=300))
        assert "Traceback" not in err, err
        return Ran(process.returncode, out, err)

    def text(self, *args, **options):
        return self.finish(self.spawn(*args, **options))

    def run(self, *args, **options):
        return self.text(*args, "--json", **options)

    def pick(self, pull, *args, to="rel", **options):
        return self.run("pick", getattr(pull, "number", pull), "--to", to, *args, **options)

    def event(self, name, payload, clone=("--depth=1",), **inputs):
        """Runs the Action on an event, in a fresh shallow checkout."""
        files = {key: self.folder / f"{key}{next(self._names)}" for key in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY")}
        files["EVENT_PATH"].write_text(json.dumps({"repository": shapes.repository(self.repo)} | payload))
        env = {f"GITHUB_{key}": str(path) for key, path in files.items()} | self.github_env("actions-token")
        env |= {
            "GITHUB_EVENT_NAME": name,
            "GITHUB_REPOSITORY": self.repo.name,
            "GITHUB_ACTIONS": "true",
            "GITHUB_WORKFLOW": "backportbot",
        }
        self.make_clone(*clone)
        self.server.log.clear()
        self.server.git_log.clear()
        ran = self.text("action", env=env | {f"INPUT_{key.upper()}": str(value) for key, value in inputs.items()})
        outputs, rows = (
            {"summary": files["STEP_SUMMARY"].read_text("utf-8")},
            iter(files["OUTPUT"].read_text("utf-8").split("\n")[:-1]),
        )
        for key, end in (row.split("<<") for row in rows):
            outputs[key] = "\n".join(itertools.takewhile(end.__ne__, rows))
        return ran._replace(outputs=outputs)
