"""Sets up .venv with pinned dependencies, then runs the demo or the tests. Needs only Python and git.

python3 dev.py demo
python3 dev.py test [pytest's arguments]
python3 dev.py setup
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
# Each task's requirements, and what it runs.
TASKS = {
    "demo": ("requirements.txt", ["-m", "backportbot", "demo"]),
    "test": ("requirements-dev.txt", ["-m", "pytest", "-n", "auto", "--dist", "loadgroup"]),
    "setup": ("requirements-dev.txt", ["-m", "backportbot", "--version"]),
}


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("backportbot needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirements, command = TASKS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    for arguments in ([*install, "-r", requirements], [*install, "--no-deps", "-e", "."], command + sys.argv[2:]):
        if status := subprocess.call([PYTHON, *arguments], cwd=ROOT):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
