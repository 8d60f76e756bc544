"""Fits the bot's jobs into a project's .gitlab-ci.yml. It only ever adds lines, so that comments survive."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from backportbot.forge.gitlab import ci_file
from backportbot.forge.protocol import Files
from backportbot.git.process import decode
from backportbot.setup.layouts import GITLAB_JOBS

ENTRY = f"local: {GITLAB_JOBS}"
ANY_PIPELINES_STAGE = ".post"  # always there, but no pipeline starts for its jobs alone
SCHEDULES = (
    "No file can hold a schedule. Under Build, Pipeline schedules, add an hourly one for the default branch, and a "
    'nightly one described as "backportbot sweep". Your other jobs run in them too, unless their rules say otherwise.'
)


def on_disk(root: Path) -> Files:
    def files(start: str) -> dict[str, str]:
        paths = [] if ".." in Path(start).parts else [root / start, *(root / start).rglob("*")]
        return {path.relative_to(root).as_posix(): decode(path.read_bytes()) for path in paths if path.is_file()}

    return files


def stage(files: Files) -> str:
    """The last, so that no job waits for the bot's. One that the project lacks would stop all its pipelines."""
    documents = ci_file.included(files)
    own = documents.get(ci_file.MAIN, {})
    entries = [entry for document in documents.values() for entry in ci_file.includes(document)]
    paths = [ci_file.local_path(entry) for entry in entries]
    is_conditional = any(isinstance(entry, dict) and "rules" in entry for entry in entries)
    is_all_seen = not is_conditional and all(path in documents or path == GITLAB_JOBS for path in paths)
    lists = [document["stages"] for document in documents.values() if "stages" in document]
    if "stages" not in own and (not is_all_seen or len(lists) > 1):
        return ANY_PIPELINES_STAGE
    if not lists:
        return "deploy"
    names = [name for name in lists[0] if isinstance(name, str) and not name.startswith(".") and "$" not in name]
    # A `!reference` reads as a list too, with the hidden key that it points at.
    is_plain = isinstance(lists[0], list) and all(name in (*names, ".pre", ".post") for name in lists[0])
    return names[-1] if names and is_plain else ANY_PIPELINES_STAGE


def has_include(files: Files) -> bool:
    documents = ci_file.included(files)
    named = (ci_file.local_path(entry) for document in documents.values() for entry in ci_file.includes(document))
    return GITLAB_JOBS in (*documents, *named)


def with_include(text: str) -> str | None:
    """None unless a few more lines give the same document, but for the one include."""
    before = ci_file.parsed(text)
    if not _is_sound(text):
        return None
    wanted = before | {"include": [*ci_file.includes(before), {"local": GITLAB_JOBS}]}
    return next((longer for longer in _attempts(text) if ci_file.parsed(longer) == wanted), None)


def _is_sound(text: str) -> bool:
    with suppress(yaml.YAMLError, RecursionError):
        return all(isinstance(node, yaml.MappingNode) for node in yaml.compose_all(text, yaml.BaseLoader))
    return False


def _attempts(text: str) -> Iterator[str]:
    end = "\r\n" if "\r\n" in text else "\n"
    documents = list(yaml.compose_all(text, yaml.BaseLoader))
    keys = {key.value: value for key, value in documents[-1].value if key.id == "scalar"} if documents else {}
    whole = text + end if text and not text.endswith("\n") else text
    if "include" not in keys:
        if not documents or set(keys) != {"spec"}:
            yield f"{whole}{end if text else ''}include:{end}  - {ENTRY}{end}"
    elif isinstance(entries := keys["include"], yaml.SequenceNode) and not entries.flow_style:
        rows, item = whole.splitlines(keepends=True), f"{' ' * entries.start_mark.column}- {ENTRY}{end}"
        at = len(rows) if entries.end_mark.index >= len(text) else entries.end_mark.line
        while rows[at - 1].lstrip()[:1] in ("", "#"):  # these belong to what follows
            at -= 1
        yield "".join([*rows[:at], item, *rows[at:]])
