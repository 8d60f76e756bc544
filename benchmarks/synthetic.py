"""Made-up histories of any length, written with git fast-import."""

import random

from benchmarks.common import git

_FILES, _LINES = 600, 80
_START = 1_700_000_000


def build(directory, count, branches, picked_share=0.05):
    """A trunk of `count` squashed pull requests. The branches leave it at the start, and pick some of them."""
    chance = random.Random(0)
    start = {
        f"src/part{n % 30}/file{n}.c": [f"int value_{n}_{row} = {row};\n" for row in range(_LINES)]
        for n in range(_FILES)
    }
    files = {branch: {path: [*lines] for path, lines in start.items()} for branch in ("main", *branches)}
    stream = []

    def commit(branch, number, message, paths):
        stream.append(f"commit refs/heads/{branch}\ncommitter A <a@example.com> {_START + 60 * number} +0000\n")
        stream.append(f"data {len(message)}\n{message}\n")
        for path in paths:
            text = "".join(files[branch][path])
            stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")

    for branch in files:
        commit(branch, 0, "Start", start)
    paths = list(start)
    for number in range(1, count + 1):
        edits = {path: chance.randrange(_LINES) for path in chance.sample(paths, chance.randint(1, 3))}
        subject = f"{chance.choice(['Fix', 'Add', 'Rework'])} the build of item {number} (#{number})"
        for branch in ["main", *(branch for branch in branches if chance.random() < picked_share)]:
            for path, row in edits.items():
                files[branch][path][row] = f"int item_{number}_{row} = {number};\n"
            commit(branch, number, subject if branch == "main" else f"[{branch}] {subject}", edits)
    git(directory, "fast-import", "--quiet", stdin="".join(stream).encode())
