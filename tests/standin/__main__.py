"""`python -m tests.standin`: a stand-in with a merged pull request, for trying the CLI by hand."""

import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from tests.world import World

with tempfile.TemporaryDirectory() as folder, World(Path(folder)) as world, suppress(KeyboardInterrupt):
    world.start()
    pull = world.merged("Fix the build on Windows", {"CMakeLists.txt": "project(fixed)\n"})
    print("In another terminal:")
    for name, value in world.github_env().items():
        print(f"  export {name}={value}")
    print(f"  backportbot -C {world.clone} pick {pull.number} --to rel\nCtrl-C stops the server.", flush=True)
    threading.Event().wait()
