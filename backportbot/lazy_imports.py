"""Loads two large libraries only as far as they are used.

This changes how the whole process imports them, so only our own programs ask for it, and `Bot` never does.
"""

import re
import sys
import threading
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# PyGithub imports a module for each kind of object, and the means to sign an App's requests. The bot uses few of them.
# Of GitPython it uses one module, and the two packages would import all the others.
_DEFERRED = re.compile(r"github\.\w+|jwt|git|gitdb")


class _OnFirstUse(SourceFileLoader):
    """Runs a module when a name in it is first asked for. importlib's LazyLoader runs it at a second `import`."""

    _lock = threading.RLock()

    def exec_module(self, module: ModuleType) -> None:
        waiting = [super().exec_module]

        def load(name: str) -> object:
            with self._lock:
                if waiting:
                    waiting.pop()(module)
            if name not in vars(module):
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return vars(module)[name]

        vars(module)["__getattr__"] = load


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, _: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _DEFERRED.fullmatch(name) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _OnFirstUse(name, spec.loader.path)
        return spec


def turn_on() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)
