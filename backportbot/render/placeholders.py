"""The `${name}` placeholders of `pull_request.title` and `pull_request.body`. Neither side of one is ever run."""

import re
from collections.abc import Mapping

NAMES = ("pull_number", "pull_title", "pull_description", "pull_author", "target_branch", "issue_refs")
_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")


def fill(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a placeholder inside a value stays text. So does an unknown one."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)
