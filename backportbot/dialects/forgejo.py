"""How Forgejo spells things, and Gitea, which it descends from."""

import re

from backportbot.dialects.dialect import NUMBER, Dialect, Limits, MergeNote

_PATH = r"[\w.-]{1,100}/[\w.-]{1,100}"
# A project with an outside issue tracker gets `!` for `#`.
_MERGE = rf"Merge pull request '(.*)' \([#!]({NUMBER})\) from "
_SQUASH = rf" \([#!]({NUMBER})\)\.?$"
# The second form is Blender's. Gerrit writes the first too, with another kind of URL.
_TRAILER = rf"(?m)^(?:Reviewed-on|Pull Request): +https?://[^\s/]+/(?:\S+/)?({_PATH})/pulls/({NUMBER})[ \t\r]*$"


def _read_merge(message: str) -> MergeNote:
    subject, _, body = message.lstrip().partition("\n")
    subject = subject.strip()
    if merge := re.match(_MERGE, subject):
        return MergeNote(int(merge[2]), merge[1].strip() or None)
    squash = re.search(_SQUASH, subject)
    if "/pulls/" in body and (trailers := re.findall(_TRAILER, body)):
        repository, number = trailers[-1]
        title = subject[: squash.start()].rstrip() if squash and squash[1] == number else None
        return MergeNote(int(number), title, repository=repository)
    return MergeNote(int(squash[1]), subject[: squash.start()].rstrip()) if squash else MergeNote()


FORGEJO = Dialect(
    name="Forgejo",
    pull_mark="#",
    issue_mark="#",
    other_marks=("!",),
    before_pulls=("#", "(!", "/pulls/"),
    project_path=_PATH,
    pull_page="/pulls/",
    issue_page="/issues/",
    commit_page="/commit/",
    pull_path="/pulls/",
    closing_words=r"close[sd]?|fix(?:e[sd])?|resolve[sd]?",
    read_merge=_read_merge,
    limits=Limits(title=255, body=1_000_000, label=50, release_notes=1_000_000, reviewers=15),
    token_cure="Set FORGEJO_TOKEN.",
    bot_name="backportbot",
    bot_email="backportbot@noreply.invalid",
)
GITEA = FORGEJO._replace(name="Gitea", token_cure="Set GITEA_TOKEN.")
