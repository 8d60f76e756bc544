"""Lines such as `/close`, which GitLab runs with their writer's rights and cuts from the text."""

import re

KNOWN = """approve assign assign_reviewer award cc clone close confidential copy_metadata done draft due duplicate
estimate label labels lock merge milestone move react ready reassign rebase relabel remove_milestone reopen
request_review reviewer run_pipeline spend submit_review subscribe target_branch title todo unapprove unassign
unassign_reviewer unlabel unlock unsubscribe"""

# Old versions skip only these three kinds of block. New ones skip more, so text that is safe here is safe there.
_BLOCK_OR_COMMAND = re.compile(
    r"^```.+?\n```$|^<[^>]+?>\n.+?\n</[^>]+?>$|^>>>.+?\n>>>$"
    rf"|^/(?P<name>{'|'.join(KNOWN.split())})(?: (?P<argument>[^\n]*))?(?:\s*\n|$)",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)


def extract(text):
    """The text as it is saved, and the (name, argument) of each command in it."""
    text = text.replace("\r", "")
    found = [match for match in _BLOCK_OR_COMMAND.finditer(text) if match["name"]]
    saved = _BLOCK_OR_COMMAND.sub(lambda match: "" if match["name"] else match[0], text).rstrip()
    return saved, [(match["name"].lower(), (match["argument"] or "").strip()) for match in found]


def run(repo, thread, user, name, argument):
    """Every command is recorded in `repo.quick_actions`. The common ones also take effect."""
    repo.quick_actions.append((user, name, argument))
    if not repo.may_edit(user, thread):
        return
    labels = [quoted or bare for quoted, bare in re.findall(r'~"([^"]+)"|~?(\S+)', argument)]
    match name:
        case "close" if thread.state == "opened":
            repo.close(thread, by=user)
        case "reopen" if thread.state == "closed":
            repo.reopen(thread)
        case "label" | "labels":
            repo.label(thread, *(label for label in labels if label in repo.labels), by=user)
        case "unlabel":
            repo.unlabel(thread, *(labels or thread.labels), by=user)
        case "title" if argument:
            thread.title = argument
        case "assign":
            thread.assignees += re.findall(r"@(\S+)", argument)
        case "lock" | "unlock":
            thread.locked = name == "lock"
        case "draft" | "ready" if thread.base:
            thread.set_draft(name == "draft")
        case "approve" if thread.base:
            repo.approve(thread, by=user)
        case "merge" if thread.base and repo.may_merge(user, thread.base) and repo.merge_status(thread) == "mergeable":
            repo.accept(thread, user, waits=True)
