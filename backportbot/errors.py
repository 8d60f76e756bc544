"""The errors that stop a command, and the exit codes."""

import os
import re
from enum import IntEnum

TOKEN_VARIABLES = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "CI_JOB_TOKEN",
    "FORGEJO_TOKEN",
    "GITEA_TOKEN",
    "BACKPORTBOT_MODEL_KEY",
)


def scrub(text: str) -> str:
    """Text without tokens, or the credentials of a URL. Git and hooks can echo either."""
    for name in TOKEN_VARIABLES:
        if len(token := os.environ.get(name, "").strip()) >= 8:
            text = text.replace(token, "***")
    return re.sub(r"(?<=://)[^/@\s]{1,500}(?=@)|\b(?:gh[pousr]|github_pat)_\w{20,}|\bglpat-[\w.-]{20,}", "***", text)


class ExitCode(IntEnum):
    DONE = 0
    NEEDS_PERSON = 1
    USAGE = 2
    FAULT = 3
    INTERRUPTED = 130


class BackportbotError(Exception):
    """The message gives the cause and the cure; the code names the cause for scripts."""

    exit_code = ExitCode.FAULT

    def __init__(self, code: str, message: str) -> None:
        super().__init__(scrub(message))
        self.code = code

    @staticmethod
    def of_file(error: OSError) -> "BackportbotError":
        return BackportbotError("file_error", f"{error}. Check the path, its permissions and the free space.")


class UsageError(BackportbotError):
    """The command line, the config or a template is wrong."""

    exit_code = ExitCode.USAGE


class SettingsError(UsageError):
    """The config or a template is wrong, which is no fault of whoever asked for the run."""


class Unfinished(BackportbotError):
    """A person's resolution is not complete yet."""

    exit_code = ExitCode.NEEDS_PERSON


class GitError(BackportbotError):
    """Git failed."""


class UnknownBranch(GitError):
    """The remote has no branch of that name."""


class Stalled(GitError):
    """A git server stopped answering."""


class BranchMoved(GitError):
    """Someone else changed the branch that was to be pushed."""


class PushRefused(GitError):
    """The server will refuse the push however often it is tried."""


class ForgeError(BackportbotError):
    """The forge refused a request, or never answered it (status 0)."""

    def __init__(self, code: str, message: str, status: int = 0) -> None:
        super().__init__(code, message)
        self.status = status

    @property
    def may_have_happened(self) -> bool:
        return self.status == 0 or self.status >= 500


class Refused(ForgeError):
    """The forge will give the same answer however often it is asked."""


class IssuesUnreadable(Refused):
    """The token may see pull requests, but no issues. So nobody knows whether there is a tracking issue."""


class RateLimitError(ForgeError):
    def __init__(self, forge: str, seconds: float) -> None:
        message = f"{forge}'s rate limit is used up for another {seconds:.0f} s. Run again then; no work is lost."
        super().__init__("rate_limited", message, 429)
        self.seconds = seconds
