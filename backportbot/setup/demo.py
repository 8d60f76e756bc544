"""A small repository to show the real jobs on."""

import os
import shlex
from pathlib import Path

from backportbot.git.process import Git

_DISPATCH = """\
#include "dispatch.h"

const char *library_for(int capability) {
    if (capability > 75) capability = 75;
    return find_library(capability);
}
"""
_BUILD = """\
project(engine C)
set(CMAKE_C_STANDARD 99)
set(MSVC_RUNTIME "MultiThreaded")
add_library(engine src/dispatch.c src/crt/alloc.c)
"""
_ALLOC = """\
#include <stdlib.h>

void *allocate(int count, int size) {
    return malloc(count * size);
}
"""
_CAP = "    if (capability > 75) capability = 75;\n"
_CHECK = "    if (size && count > SIZE_MAX / size) return NULL;\n"

# Each commit on the trunk: its subject, and one replacement in one file.
_TRUNK = (
    ("Fix library dispatch for compute capability above 7.5 (#101)", "src/dispatch.c", _CAP, ""),
    ("Build as C11 (#102)", "CMakeLists.txt", "STANDARD 99", "STANDARD 11"),
    ("Fix linking against the shared C runtime (#103)", "CMakeLists.txt", '"MultiThreaded"', '"MultiThreadedDLL"'),
    ("Take sizes as size_t (#104)", "src/crt/alloc.c", "int count, int size", "size_t count, size_t size"),
    ("Fix overflow in allocate (#105)", "src/crt/alloc.c", "size_t size) {\n", f"size_t size) {{\n{_CHECK}"),
    ("Fix the CUDA version in the install docs (#106)", "docs/install.md", "CUDA 10", "CUDA 11"),
)

_STEPS = (
    ("A clean backport, with the pull request that it would open", "pick 101 --to v1.x --issue 120 --local --explain"),
    (
        "Git conflicts on both of these. One resolves safely, and the other has a prerequisite",
        "check 103 105 --to v1.x --explain",
    ),
    ("Taking the prerequisite along", "pick 105 --to v1.x --with-prerequisites --local"),
    ("What two release branches lack. v2.x has #106 already, under another message", "sweep --to v1.x --to v2.x"),
)


def steps(page: Path) -> list[tuple[str, str]]:
    """Commands to try, each after what it shows."""
    return [*_STEPS, ("How both stand, with a page to open in a browser", f"status --html {shlex.quote(str(page))}")]


def build(directory: Path) -> None:
    identity = {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in (("NAME", "Demo"), ("EMAIL", "demo@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
    }
    git = Git(
        directory,
        identity | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(directory / ".git")},
    )

    def commit(subject: str, path: str, old: str, new: str) -> None:
        file = directory / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes((file.read_bytes().decode().replace(old, new) if old else new).encode())
        git.run("add", "--all")
        git.run("commit", "--quiet", "--message", subject)

    git.run("init", "--quiet", "--initial-branch=main", "--object-format=sha1")
    git.run("config", "commit.gpgSign", "false")
    for path, text in (
        ("src/dispatch.c", _DISPATCH),
        ("CMakeLists.txt", _BUILD),
        ("src/crt/alloc.c", _ALLOC),
        ("docs/install.md", "Install CUDA 10.\n"),
    ):
        commit(f"Add {path}", path, "", text)
    git.run("branch", "v1.x")
    git.run("tag", "v1.0.0")
    for number, change in enumerate(_TRUNK):
        commit(*change)
        if number == 3:
            git.run("branch", "v2.x")
            git.run("tag", "v2.0.0")
    git.run("switch", "--quiet", "v2.x")
    commit("Update the docs", *_TRUNK[-1][1:])
    git.run("switch", "--quiet", "main")
