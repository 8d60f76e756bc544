"""Programs and schemas that others wrote. `.ci/run` installs them under $BACKPORTBOT_TOOLS."""

import os
import shutil
from pathlib import Path

import pytest


def need(relative):
    """A path under the tools folder. Without that folder, a program on PATH will do, or else the test is skipped."""
    if tools := os.environ.get("BACKPORTBOT_TOOLS"):
        assert Path(tools, relative).exists(), f"{relative} is missing from {tools}"
        return Path(tools, relative)
    found = shutil.which(Path(relative).name) if relative.startswith("conda/bin/") else None
    return Path(found) if found else pytest.skip(f"{Path(relative).name} is not installed; .ci/run installs it")
