"""Made-up repositories that are large in one way each. A shape returns the command to run there."""

from benchmarks.common import git

_START = 1_700_000_000
_PICK = ("pick", "main", "--to", "release", "--local")


class Stream:
    """Commits for git fast-import, a minute apart."""

    def __init__(self, files):
        self._parts, self._count, self._tips = [], 0, {}
        self.commit("main", "Start", files)

    def fork(self, branch):
        self._tips[branch] = self._tips["main"]
        self._parts.append(f"reset refs/heads/{branch}\nfrom :{self._tips[branch]}\n")

    def commit(self, branch, message, files, merging=None):
        """A file is its text, or None to delete it."""
        self._count += 1
        time = _START + 60 * self._count
        self._parts.append(f"commit refs/heads/{branch}\nmark :{self._count}\n")
        self._parts.append(f"committer A <a@example.com> {time} +0000\ndata {len(message)}\n{message}\n")
        self._parts += [f"from :{self._tips[branch]}\n"] if branch in self._tips else []
        self._parts += [f"merge :{self._tips[merging]}\n"] if merging else []
        for path, text in files.items():
            self._parts.append(f"D {path}\n" if text is None else f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
        self._tips[branch] = self._count

    def write(self, directory):
        git(directory, "fast-import", "--quiet", stdin="".join(self._parts).encode())


def _path(number, top="src"):
    return f"{top}/part{number // 50}/file{number}.c"


def _source(number, *edited):
    """Thirty lines of a file's own, of which some are in their second version."""
    return "".join(f"int value_{number}_{row} = {row + 100 * (row in edited)};\n" for row in range(30))


def _diverged(start, branch, fix):
    stream = Stream(start)
    stream.fork("release")
    stream.commit("release", "Tune the release", branch)
    stream.commit("main", "Fix the values (#2)", fix)
    return stream


def one_line(directory, statements):
    """A generated file. The fix writes all of its statements on one line, next to a line that the branch edited."""
    generated = "".join(f"v{n}={n % 7};" for n in range(statements))
    texts = ("version=1;\n", "version=2;\n", f"version=1;\n{generated}\n")
    _diverged(*({"dist/app.js": text} for text in texts)).write(directory)
    return _PICK


def edited_files(directory, count):
    """A change to every file. The branch has edited them all too, so each needs a merge."""
    start, branch, fix = ({_path(n): _source(n, *rows) for n in range(count)} for rows in ((), (3,), (25,)))
    _diverged(start, branch, fix).write(directory)
    return _PICK


def moved_files(directory, count):
    """A change that moves every file to another directory and edits it. The branch has edited them all too."""
    start, branch = ({_path(n): _source(n, *rows) for n in range(count)} for rows in ((), (3,)))
    fix = dict.fromkeys(start) | {_path(n, "lib"): _source(n, 25) for n in range(count)}
    _diverged(start, branch, fix).write(directory)
    return _PICK


def many_commits(directory, count):
    """A merged pull request. Each commit edits one of a hundred files, all of which differ on the branch."""
    stream = Stream({_path(n): _source(n) for n in range(100)})
    stream.fork("release")
    stream.fork("topic")
    stream.commit("release", "Tune the release", {_path(n): _source(n, 3) for n in range(100)})
    merged = {}
    for step in range(count):
        turn, number = divmod(step, 100)
        edit = {_path(number): _source(number, *range(10, 11 + turn))}
        stream.commit("topic", f"Correct value {step}", edit)
        merged |= edit
    stream.commit("main", "Merge pull request #2 from a/topic\n\nFix the values", merged, merging="topic")
    stream.write(directory)
    return _PICK


def shared_changelog(directory, count):
    """Fixes of a file each. They all write in a changelog whose top differs on the branch."""

    def changelog(*entries):
        shipped = "".join(f"\n## 1.{n}.0 (2020-01-01)\n\n- Improve part {n}\n" for n in range(200, 0, -1))
        return "# Changelog\n\n## Unreleased\n\n" + "".join(f"- {entry}\n" for entry in entries) + shipped

    stream = Stream({_path(n): _source(n) for n in range(count)} | {"CHANGELOG.md": changelog()})
    stream.fork("release")
    stream.commit("release", "Tune the release", {"CHANGELOG.md": changelog("Tune the release")})
    entries = ["Add a feature"]
    stream.commit("main", "Add a feature (#1)", {"CHANGELOG.md": changelog(*entries)})
    for n in range(count):
        entries.append(f"Correct the value of part {n}")
        files = {_path(n): _source(n, 25), "CHANGELOG.md": changelog(*entries)}
        stream.commit("main", f"{entries[-1]} (#{n + 2})", files)
    stream.write(directory)
    return _pick_last(count)


def shared_changelog_apart(directory, count):
    """The same fixes, each on a branch of its own."""
    return tuple(word for word in shared_changelog(directory, count) if word != "--together")


def chained_changes(directory, count):
    """Fixes of one line, so that each needs all those before it."""

    def files(version, *edited):
        return {_path(0): f"{_source(0, *edited)}int limit = {version};\n"}

    stream = Stream(files(0))
    stream.fork("release")
    stream.commit("release", "Tune the release", files(0, 3))
    for n in range(1, count + 1):
        stream.commit("main", f"Raise the limit to {n} (#{n})", files(n))
    stream.write(directory)
    return _pick_last(count)


def equal_lines(directory, count):
    """A table whose rows are all alike. The fix and the branch each edit some."""

    def table(edited):
        rows = "".join(f"    {{ {edited.get(row, 'EMPTY')}, NO_FLAGS }},\n" for row in range(count))
        return {"src/table.c": f"struct slot slots[] = {{\n{rows}}};\n"}

    fixed = dict.fromkeys(range(50, count, 50), "READ")
    _diverged(table({}), table({10: "TUNED"}), table(fixed)).write(directory)
    return _PICK


def long_list(directory, count):
    """The fix doubles a list that the branch has wrapped in another way, which only its syntax could merge."""

    def module(step, per_line):
        items = [f'"item_{n:06}",' for n in range(0, count, step)]
        lines = (" ".join(items[start : start + per_line]) for start in range(0, len(items), per_line))
        return {"names.py": "NAMES = [\n" + "".join(f"    {line}\n" for line in lines) + "]\n"}

    _diverged(module(2, 1), module(2, 4), module(1, 1)).write(directory)
    return _PICK


def _pick_last(count):
    return "pick", f"main~{count}..main", "--to", "release", "--local", "--together"
