"""What commit messages say about other commits, and the message of a pick."""

import json
import re
from collections.abc import Sequence

from backportbot import dialects
from backportbot.conventions import references, versions
from backportbot.conventions.patterns import compiled_on_use
from backportbot.conventions.references import COMMIT_ID, NUMBERED
from backportbot.dialects.dialect import UNTITLED_FIX
from backportbot.model import Commit, Person

_PICKED = compiled_on_use(
    rf"^[ \t(\[*]{{0,8}}(?:cherry[- ]?picked|back-?ported) from (?:commits? )?({COMMIT_ID})"
    rf"|^commit ({COMMIT_ID}) upstream",
    re.I | re.M,
)
_TRAILER = compiled_on_use(r"[\w-]+: \S|\(cherry picked from commit |\s+\S")
_BARE_MERGE = compiled_on_use(rf"merge (?:{NUMBERED}|branch )", re.I)  # made by a person or a bot, with no title
_REVERTS = compiled_on_use(rf"^Reverts {NUMBERED}", re.M)
_SYNC = compiled_on_use(r"Merge (?:remote-tracking branch|remote branch|branch '[^']+' of )")
_MERGED_BRANCH = compiled_on_use(r"Merge branch '([^']+)'")
_OWN_VERSION = compiled_on_use(
    r"(?:(?:start|begin|bump|set|prepare|release|the|version|development|for|of|to):? )*v?\d+(?:\.\d+)+\S*"
    r"|(?:\[[^\]]*\] )?(?:prepare for (?:the )?next development \w+|post-release version bump)\.?",
    re.I,
)


def release_title(tag: str) -> str:
    return f"Prepare release {tag}"


def prepares_release(title: str) -> bool:
    """Whether it is the title of what `prepare` makes, which is neither a fix nor a backport."""
    return bool(re.fullmatch(rf"Prepare release \S*\d\S*(?: \({NUMBERED}\))?", title.strip()))


def names_only_a_version(title: str) -> bool:
    """As "Start version 2.3.8", "5.6.9" and "Post-release version bump" do."""
    return bool(_OWN_VERSION.fullmatch(title.strip()))


def picked_from(message: str) -> list[str]:
    """The commits, perhaps abbreviated, that a message says it was picked from."""
    return [(one or other).lower() for one, other in _PICKED.findall(message)]


def pull_number(commit: Commit) -> int | None:
    """The pull request that the forge, or a merge bot, named when it made this commit."""
    note = dialects.current().read_merge(commit.message)
    if note.number:
        return note.number if not note.repository or references.may_be_ours(note.repository) else None
    if not commit.is_merge:
        return None
    subject = references.mask(commit.subject)
    bare = _BARE_MERGE.match(subject.text)
    return next(iter(references.our_pulls(subject.within(*bare.span()))), None) if bare else None


def title(commit: Commit) -> str:
    given = dialects.current().read_merge(commit.message).title
    return commit.subject if given is None else given


def title_of_merge(merge: Commit, brought: Sequence[Commit]) -> str:
    """A merge that names only a number or a branch takes the subject of the first commit that it brought in."""
    own = title(merge)
    note = dialects.current().read_merge(merge.message)
    is_untitled = own == UNTITLED_FIX or (note.number and note.title is None)
    says_nothing = is_untitled or _BARE_MERGE.match(references.mask(own).text)
    return title(brought[0]) if brought and says_nothing else own


def gist(subject: str) -> str:
    """A subject without the tags and numbers that a backport adds to it."""
    subject = re.sub(r"\([^()]*[#!]\d+[^()]*\)|^(?:\s*(?:\[[^\]]*\]|[*-] ))+", "", subject[:500])
    return " ".join(re.findall(r"\w+", subject.casefold()))


def is_sync_merge(commit: Commit) -> bool:
    """Whether a merge is a `git pull`, whose second parent is the trunk's own history."""
    return commit.is_merge and bool(_SYNC.match(commit.subject))


def is_forward_merge(commit: Commit) -> bool:
    """Whether it merges a release branch, as projects do that mend the oldest series first."""
    named = _MERGED_BRANCH.match(commit.subject) if commit.is_merge and not pull_number(commit) else None
    return bool(named and (named[1] == "stable" or versions.is_release_branch(named[1])))


def reverted(commit: Commit) -> tuple[list[str], list[int], str]:
    """What a commit says it reverts: commit ids, pull request numbers, and a subject."""
    ids = re.findall(rf"\b[Rr]evert(?:s|ed|ing)?\s+(?:commit\s+)?({COMMIT_ID})", commit.message)
    heading = title(commit)[:500]
    is_revert = re.match(r"(?:\[[^\]]*\] *)*(?:revert|reapply)", heading, re.I)
    quoted = re.search(r'"(.*)"', heading) if is_revert else None
    stated = references.mask(commit.message).matched(_REVERTS) if "Reverts " in commit.message else []
    undoes_a_revert = quoted and quoted[1].lower().startswith("revert")
    named = references.find(heading) if is_revert and not undoes_a_revert else []
    return ids, references.our_pulls([*stated, *named]), quoted[1] if quoted else ""


def crediting(message: str, author: Person) -> str:
    """A pick's message with its author as a co-author, for a commit that has to be in the bot's name."""
    return f"{message.rstrip()}\nCo-authored-by: {author.name} <{author.email}>\n"


def loss_trailers(omitted: Sequence[str], overwritten: Sequence[str]) -> list[str]:
    """A line for each file in which a pick gives up code: the fix's, or the branch's own."""

    def shown(path: str) -> str:
        return path if re.fullmatch(r"[\w./+-]+", path) else json.dumps(path)

    return [
        *(f"Backport-drops-edits-to: {shown(path)}" for path in omitted),
        *(f"Backport-drops-branch-code-in: {shown(path)}" for path in overwritten),
    ]


def for_pick(message: str, source: str, signer: Person | None, trailers: Sequence[str] = ()) -> str:
    """The original message, then where it came from, as `git cherry-pick -x [-s]` words it."""
    message = message.rstrip()
    _, has_body, last = message.rpartition("\n\n")
    in_trailers = has_body and all(_TRAILER.match(line) for line in last.splitlines())
    lines = [message, *([] if in_trailers else [""]), *trailers, f"(cherry picked from commit {source})"]
    if signer:
        lines.append(f"Signed-off-by: {signer.name} <{signer.email}>")
    return "\n".join([*lines, ""])
