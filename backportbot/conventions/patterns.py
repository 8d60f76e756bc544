"""Regular expressions for what people write. They are long, and one run needs few of them."""

import re
from typing import cast


def compiled_on_use(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, but the work is put off until a method is first called."""
    return cast(re.Pattern[str], _CompiledOnUse(pattern, flags))


class _CompiledOnUse:
    def __init__(self, pattern: str, flags: int) -> None:
        self._arguments = pattern, flags

    def __getattr__(self, name: str) -> object:
        found = getattr(re.compile(*self._arguments), name)
        setattr(self, name, found)
        return found
