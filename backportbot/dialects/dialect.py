"""What differs between forges in plain text. Knowing it takes no server."""

from collections.abc import Callable
from typing import NamedTuple

NUMBER = r"[1-9]\d{0,8}\b"
UNTITLED_FIX = "Security fix"


class MergeNote(NamedTuple):
    """What a forge wrote into the message of a commit that it made."""

    number: int | None = None  # of the pull request
    title: str | None = None  # the pull request's, where the subject is not that
    is_from_advisory: bool = False  # it merged the private fork of a security advisory
    repository: str = ""  # the pull request's, where the message names it


class Limits(NamedTuple):
    title: int
    body: int
    label: int
    release_notes: int
    reviewers: int


class Dialect(NamedTuple):
    name: str  # as messages call the forge
    pull_mark: str  # what stands before a pull request's number
    issue_mark: str
    other_marks: tuple[str, ...]  # these mean what `issue_mark` means
    before_pulls: tuple[str, ...]  # every text that `read_merge` may find just before a number, for git to search by

    # Regular expressions for the parts of a URL: a project's path, and what lies between that and a number or an id.
    project_path: str
    pull_page: str
    issue_page: str
    commit_page: str

    closing_words: str  # a regular expression for the words that make a merge close the issue after them
    read_merge: Callable[[str], MergeNote]  # from a commit's message
    limits: Limits
    token_cure: str  # how a person gives the bot a token
    bot_name: str  # commits are made in this name where git knows no one
    bot_email: str
    ci_unit: str = "workflow"  # what CI starts to run the bot
    pull_noun: str = "pull request"
    # What our own links have between a project's URL and a number or an id.
    pull_path: str = "/pull/"
    commit_path: str = "/commit/"

    def pull(self, number: int | str) -> str:
        return f"{self.pull_mark}{number}"

    def issue(self, number: int | str) -> str:
        return f"{self.issue_mark}{number}"

    @property
    def shares_numbers(self) -> bool:
        """Whether issues and pull requests are counted together, so that a mark does not tell which is meant."""
        return self.pull_mark == self.issue_mark
