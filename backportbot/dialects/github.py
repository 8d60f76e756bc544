"""How GitHub spells things."""

import re

from backportbot.dialects.dialect import NUMBER, UNTITLED_FIX, Dialect, Limits, MergeNote

# The second form is that of the merge bots descended from bors.
_MERGE = re.compile(rf"(?:Merge pull request (?:'.*' \()?|(?:Auto|Rollup) merge of )#({NUMBER})")
_SQUASH = re.compile(rf"\(#({NUMBER})\)\.?$")
_FROM_ADVISORY = re.compile(
    rf"(?:\[[^\]]*\] *)*Merge (?:commit from fork|pull request from GHSA[\w-]+)(?: \(#({NUMBER})\))*", re.I
)
_TRAILER = re.compile(r"[\w-]+-by:|\(cherry picked from ", re.I)
_SAYS_NOTHING = re.compile(rf"{_TRAILER.pattern}|---|(?:\w+:? )?(?:GHSA|CVE)-[\w-]+\.?$", re.I)
_LONGEST_TITLE = 120
_LONGEST_ENDING = 20  # characters of a subject in which a squash's number is looked for


def _read_merge(message: str) -> MergeNote:
    subject, _, body = message.lstrip().partition("\n")
    subject = subject.strip()
    if private := _FROM_ADVISORY.fullmatch(subject):
        return MergeNote(int(private[1]) if private[1] else None, _first_sentence(body), is_from_advisory=True)
    if merge := _MERGE.match(subject):
        title = body.strip().partition("\n")[0].strip()
        return MergeNote(int(merge[1]), title if title and not _TRAILER.match(title) else None)
    if squash := _SQUASH.search(subject, max(0, len(subject) - _LONGEST_ENDING)):
        return MergeNote(int(squash[1]), subject[: squash.start()].rstrip())
    return MergeNote()


def _first_sentence(body: str) -> str:
    """Every advisory's merge has the same subject. Its body lists the commits' subjects, or is the only one's body."""
    for paragraph in re.split(r"\n\s*\n|\n(?=\* )", body.strip()):
        text = " ".join(paragraph.split()).removeprefix("* ")
        if text and not _SAYS_NOTHING.match(text) and not _FROM_ADVISORY.fullmatch(text):
            sentence = text.partition(". ")[0]
            return sentence if len(sentence) <= _LONGEST_TITLE else sentence[:_LONGEST_TITLE].rsplit(" ", 1)[0] + "…"
    return UNTITLED_FIX


GITHUB = Dialect(
    name="GitHub",
    pull_mark="#",
    issue_mark="#",
    other_marks=("GH-",),
    before_pulls=("#",),
    project_path=r"[\w.-]{1,100}/[\w.-]{1,100}",
    pull_page="/pull/",
    issue_page="/issues/",
    commit_page="/commit/",
    closing_words=r"close[sd]?|fix(?:e[sd])?|resolve[sd]?",
    read_merge=_read_merge,
    limits=Limits(title=256, body=65_536, label=50, release_notes=125_000, reviewers=15),
    token_cure="Set GITHUB_TOKEN, or run `gh auth login`.",
    bot_name="github-actions[bot]",
    bot_email="41898282+github-actions[bot]@users.noreply.github.com",
)
