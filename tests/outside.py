"""Programs, schemas and recordings that others wrote. `.ci/run` installs them under $BACKPORTBOT_TOOLS."""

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
    return Path(found) if found else pytest.skip(f"{relative} is not installed; .ci/run installs it")


def need_on_path(*programs):
    """Programs that `.ci/run` takes from the system's packages."""
    if missing := [program for program in programs if not shutil.which(program)]:
        assert not os.environ.get("BACKPORTBOT_TOOLS"), f"{missing[0]} is not on PATH"
        pytest.skip(f"{missing[0]} is not installed; .ci/run installs it")
