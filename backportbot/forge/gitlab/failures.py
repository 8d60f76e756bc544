"""GitLab's refusals, and a missing client, as our errors."""

import re
import shlex
import time
from collections.abc import Mapping
from pathlib import Path

import backportbot
from backportbot.dialects.gitlab import GITLAB
from backportbot.errors import BackportbotError, ForgeError, RateLimitError, Refused

_FINAL = (400, 403, 404, 405, 406, 409, 410, 422)
_LONGEST_COMPLAINT = 300
_CURES = {
    "^401": ("bad_token", f"The token is wrong or has expired; a job's token is not enough. {GITLAB.token_cure}"),
    "^403 .*insufficient_scope": ("no_permission", "The token needs the `api` scope."),
    "^403": ("no_permission", "The token needs the `api` scope, and the Developer role or higher in the project."),
    "^404": ("not_found", "Check the number and the project's path, and that the token can see it."),
    "^5": ("gitlab_unavailable", "Run again; the next run completes what is missing."),
}


def of_answer(request: str, status: int, complaint: object) -> ForgeError:
    words = "" if "<html" in str(complaint).lower() else _words(complaint)[:_LONGEST_COMPLAINT]
    said = f"{status} {words.removeprefix(str(status)).strip()}".strip().rstrip(".")
    code, cure = next((known for pattern, known in _CURES.items() if re.search(pattern, said)), ("refused", ""))
    message = f"GitLab answered {request} with {said}. {cure}".strip()
    if status == 409 and "Resource lock" in said:  # two writes met, and the next try may pass
        return ForgeError("gitlab_unavailable", message, 503)
    return (Refused if status in _FINAL else ForgeError)(code, message, status)


def _words(complaint: object) -> str:
    """GitLab gives a sentence, a list of them, or a list for each field."""
    if isinstance(complaint, dict):
        return "; ".join(f"{field} {_words(problems)}" for field, problems in complaint.items())
    if isinstance(complaint, list):
        return "; ".join(map(_words, complaint))
    return " ".join(str(complaint or "").split())


def rate_limit(headers: Mapping[str, str]) -> RateLimitError:
    if headers.get("retry-after", "").isdigit():
        return RateLimitError(GITLAB.name, float(headers["retry-after"]))
    if headers.get("ratelimit-reset", "").isdigit():
        return RateLimitError(GITLAB.name, max(1.0, float(headers["ratelimit-reset"]) - time.time()))
    return RateLimitError(GITLAB.name, 60)


def missing_extra() -> BackportbotError:
    source = Path(backportbot.__file__).parent.parent
    if (source / "pyproject.toml").is_file():
        cure = f"Run `pip install {shlex.quote(f'{source}[gitlab]')}`"
    else:
        cure = "In the folder that backportbot was installed from, run `pip install '.[gitlab]'`"
    return BackportbotError("missing_extra", f"GitLab's API needs python-gitlab. {cure}, or use --offline.")
