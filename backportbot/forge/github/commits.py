"""Commits made through the API. GitHub signs a bot's, as long as the request names no author or committer."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress

from backportbot.forge.github.payloads import Json
from backportbot.forge.github.transport import Transport
from backportbot.model.hosted import Made, Upload

_SUBMODULE = "160000"


def make(transport: Transport, home: str, parent: Made, files: Sequence[Upload], message: str) -> Made:
    """No branch moves."""
    git = f"/repos/{home}/git"
    # Deletions go first, since a file may take the place of a folder.
    entries = [_entry(transport, git, file) for file in sorted(files, key=lambda file: file.content is not None)]
    tree = transport.write("POST", f"{git}/trees", {"base_tree": parent.tree, "tree": entries})["sha"]
    made = transport.write("POST", f"{git}/commits", {"message": message, "tree": tree, "parents": [parent.id]})
    return Made(made["sha"], made["tree"]["sha"], bool((made.get("verification") or {}).get("verified")))


def _entry(transport: Transport, git: str, file: Upload) -> Json:
    entry = {"path": file.path, "mode": file.mode, "type": "commit" if file.mode == _SUBMODULE else "blob"}
    if file.content is None:
        return {**entry, "sha": None}
    if file.mode == _SUBMODULE:
        return {**entry, "sha": file.content.decode()}
    if file.content and b"\0" not in file.content:
        with suppress(UnicodeDecodeError):  # text goes in the tree's own request
            return {**entry, "content": file.content.decode()}
    blob = {"content": b64encode(file.content).decode(), "encoding": "base64"}
    return {**entry, "sha": transport.write("POST", f"{git}/blobs", blob)["sha"]}
