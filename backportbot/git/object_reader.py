"""GitPython's object reader, started by us: it can add to the environment, but not take from it."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Without this, the import raises where git is missing.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")

from git.cmd import Git


class ObjectReader(Git):
    def __init__(self, directory: Path, start: Callable[..., "subprocess.Popen[bytes]"]) -> None:
        super().__init__(directory)
        self._start = start

    def execute(self, command: Any, *_: Any, **__: Any) -> Any:
        return self.AutoInterrupt(self._start(*command[1:], stderr=subprocess.DEVNULL), command)
