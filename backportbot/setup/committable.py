"""Makes git take what `init` wrote, whole and as it is, whatever the project ignores or converts."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from backportbot.git.process import Git, decode, encode
from backportbot.git.repository import Repository

_HEADING = "# backportbot needs these committed as they are."
# The values of each attribute that leave a file's bytes alone.
_OFF = ("unspecified", "unset")
_CONTENT = {"filter": _OFF, "working-tree-encoding": _OFF, "ident": _OFF}
_LINE_ENDS = {"text": (*_OFF, "auto"), "eol": _OFF, "crlf": _OFF}


def exceptions(repository: Repository, paths: Sequence[str], exact: Collection[str]) -> dict[str, bytes]:
    """The .gitattributes and .gitignore files that need more lines, each whole. `exact` paths keep their line ends."""
    git, root = repository.git.extended({"GIT_LITERAL_PATHSPECS": "0"}), repository.root
    rules = list(_attributes(git, root, paths, exact))
    rules += _unignoring(git, root, [*paths, *(file for file, _ in rules)])
    added: dict[str, list[str]] = {}
    for file, line in dict.fromkeys(rules):
        added.setdefault(file, []).append(line)
    return {file: _appended(root / file, lines) for file, lines in added.items()}


def _attributes(git: Git, root: Path, paths: Sequence[str], exact: Collection[str]) -> Iterator[tuple[str, str]]:
    fields = decode(git.run("check-attr", "-z", "--stdin", *_CONTENT, *_LINE_ENDS, stdin=_listed(paths))).split("\0")
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        harmless = _CONTENT | _LINE_ENDS if path in exact else _CONTENT
        if name in harmless and value not in harmless[name]:
            file, pattern = _rule_for(root, path, ".gitattributes")
            line_ends = " -text !eol !crlf" if path in exact else ""
            yield file, f"{pattern} -filter -ident !working-tree-encoding{line_ends}"


def _unignoring(git: Git, root: Path, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    hidden = _ignored(git, paths)
    files = {_rule_for(root, path, ".gitignore")[0] for path in hidden}
    files |= {f"{path.partition('/')[0]}/.gitignore" for path in hidden if "/" in path}
    hidden += _ignored(git, sorted(files))
    folders = sorted({str(folder) for path in hidden for folder in PurePosixPath(path).parents[:-1]})
    # Git does not look into an ignored folder. Once it is opened, all else in it must be hidden again.
    for folder in _ignored(git, folders, "--no-index"):
        file, pattern = _rule_for(root, folder, ".gitignore")
        yield file, f"!{pattern}/"
        yield file, f"{pattern}/*"
    for path in hidden:
        file, pattern = _rule_for(root, path, ".gitignore")
        yield file, f"!{pattern}"


def _ignored(git: Git, paths: Sequence[str], *options: str) -> list[str]:
    found = git.attempt("check-ignore", "-z", "--stdin", *options, stdin=_listed(paths)).out if paths else b""
    return decode(found).split("\0")[:-1]


def _rule_for(root: Path, path: str, name: str) -> tuple[str, str]:
    """The file of that name which has the last word on a path, and the path as that file must spell it."""
    folders = PurePosixPath(path).parents
    # The forge's own folder, such as .github, takes the rule rather than the project's top.
    nearest = next((each for each in folders if len(each.parts) == 1 or (root / each / name).exists()), folders[-1])
    return str(nearest / name), f"/{PurePosixPath(path).relative_to(nearest)}"


def _appended(file: Path, lines: Sequence[str]) -> bytes:
    present = file.read_bytes() if file.exists() else b""
    end = "\r\n" if b"\r\n" in present else "\n"
    return present + encode(end.join([*[""] * bool(present), _HEADING, *lines, ""]))


def _listed(paths: Sequence[str]) -> bytes:
    return encode("".join(f"{path}\0" for path in paths))
