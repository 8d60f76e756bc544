"""Where the release page may be written."""

import os
from pathlib import Path

from backportbot.errors import UsageError


def checked(html: str | os.PathLike[str] | None) -> Path | None:
    """Refuses, before any work, a place that cannot hold the page."""
    if html is None:
        return None
    file = Path(html).expanduser()
    if str(html).startswith("-"):
        raise UsageError("usage", f"Cannot write the page to {html}. Name a file after --html, such as release.html.")
    if file.is_dir() or not file.parent.is_dir():
        problem = "it is a folder" if file.is_dir() else f"there is no folder {file.parent}"
        raise UsageError("usage", f"Cannot write the page to {file}: {problem}. Name a file, such as release.html.")
    return file
