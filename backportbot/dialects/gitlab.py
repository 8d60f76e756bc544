"""How GitLab spells things."""

import re

from backportbot.dialects.dialect import NUMBER, Dialect, Limits, MergeNote

_PATH = r"[\w.][\w.-]{0,254}(?:/[\w.][\w.-]{0,254}){1,20}"  # groups nest, and `/-/` ends the path
_PULL_PAGE = r"(?:/-)?/merge_requests/"
# The second form is that of Kitware's robot.
_NAMES_THE_REQUEST = (
    rf"(?m)^(?:See merge request|Merge-request:) +(?:https?://[^\s/]+/)?({_PATH})?(?:!|{_PULL_PAGE})({NUMBER})[ \t\r]*$"
)
_MERGE = r"Merge (?:branch|topic) '.*'(?: into .*)?"
_SQUASH = rf" \(({_PATH})?!({NUMBER})\)\.?$"  # what a project's template makes of `%{title} (%{reference})`


def _read_merge(message: str) -> MergeNote:
    """What the cherry-pick button makes keeps the whole message, so it reads as its original does."""
    if "!" not in message and "/merge_requests/" not in message:
        return MergeNote()
    subject, _, body = message.lstrip().partition("\n")
    subject = subject.strip()
    # The description may be quoted above it, and may name other requests in the same words.
    if named := list(re.finditer(_NAMES_THE_REQUEST, body)):
        last = named[-1]
        is_titled = re.fullmatch(_MERGE, subject) and last[0].startswith("See")
        title = body[: last.start()].strip().partition("\n")[0].strip() if is_titled else ""
        return MergeNote(int(last[2]), title or None, repository=last[1] or "")
    if squash := re.search(_SQUASH, subject):
        return MergeNote(int(squash[2]), subject[: squash.start()].rstrip(), repository=squash[1] or "")
    return MergeNote()


GITLAB = Dialect(
    name="GitLab",
    pull_mark="!",
    issue_mark="#",
    other_marks=(),
    before_pulls=("!", "/merge_requests/"),
    project_path=_PATH,
    pull_page=_PULL_PAGE,
    issue_page=r"(?:/-)?/(?:issues|work_items)/",
    commit_page=r"(?:/-)?/commit/",
    pull_path="/-/merge_requests/",
    commit_path="/-/commit/",
    closing_words=r"clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?",
    read_merge=_read_merge,
    limits=Limits(title=255, body=1_000_000, label=255, release_notes=1_000_000, reviewers=15),
    token_cure="Set GITLAB_TOKEN to a token with the `api` scope.",
    bot_name="backportbot",
    bot_email="backportbot@noreply.invalid",
    ci_unit="job",
    pull_noun="merge request",
)
