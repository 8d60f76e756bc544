"""The ways in which a commit says that it lands a pull request."""

import re
from typing import NamedTuple

from backportbot.conventions import commit_messages, references
from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.references import NUMBERED as _PULL
from backportbot.model import Commit

# Only a tool that lands pull requests writes these, each as a whole line that is not indented or quoted.
_BY_TOOL = compiled_on_use(
    "|".join(
        rf"^{form}\.?[ \t\r]*$"
        for form in (
            rf"(?:Pull[- ]Request(?:[- ]resolved)?|GitHub-Pull-Request|PR-URL|Part-of|Merges):?[ \t]+<?{_PULL}>?",
            rf"COPYBARA_INTEGRATE_REVIEW={_PULL} from .*",
            rf"\(Merged from {_PULL}\)",
            rf"(?:PR Close|Merging this change closes) {_PULL}",
            rf"Closes:? {_PULL} (?:from \S+/\S+(?: and squashes the following commits:)?|\[via git-merge-pr\])",
        )
    ),
    re.I | re.M,
)
# People write these too: of issues, and of pull requests that they replace.
_CLOSES = r"(?:This (?:\w+ )?)?close[sd]?:?|(?:(?:GitHub-)?PR|Merged):|Imported from GitHub(?: PR)?"
_CLOSING = compiled_on_use(rf"^(?:{_CLOSES})[ \t]+<?{_PULL}>?\.?[ \t\r]*$", re.I | re.M)
_IN_SUBJECT = compiled_on_use(rf"\({_PULL}\)\.?$|^(?:Merged? )?{_PULL}: ", re.I)
_STARTS_WITH_AN_ISSUE = compiled_on_use(r"^\W\d+: ")
_MERGE = compiled_on_use(r"(?:Merge|Auto merge|Rollup merge) ")
_LONGEST_SUBJECT = 500


class LandingClaim(NamedTuple):
    number: int
    is_sure: bool  # else the commit must also look like the pull request


def claims(commit: Commit) -> list[LandingClaim]:
    """Those about this repository's pull requests. A number anywhere else in the message is a mere mention."""
    subject, message = commit.subject[:_LONGEST_SUBJECT], references.mask(commit.message)
    merged = commit_messages.pull_number(commit) if commit.is_merge and _MERGE.match(subject) else None
    by_tool = message.first_matched(_BY_TOOL)
    if by_tool or merged:
        return [LandingClaim(number, True) for number in (*references.source_pulls(by_tool), *filter(None, [merged]))]
    named = references.mask(_STARTS_WITH_AN_ISSUE.sub("", subject)).first_matched(_IN_SUBJECT) or message.first_matched(
        _CLOSING
    )
    return [LandingClaim(number, False) for number in references.source_pulls(named)]
