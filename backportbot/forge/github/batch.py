"""Reads ahead, in one GraphQL query, what would take a request each. It can only make a run cheaper."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from backportbot.forge.github import nodes, payloads
from backportbot.forge.github.memory import FirstPage, Memory, PullFilter
from backportbot.forge.github.payloads import PULL_FIELDS, Json
from backportbot.forge.github.queries import Queries
from backportbot.forge.protocol import HANDLED
from backportbot.model import Thread
from backportbot.model.hosted import Wanted

_PARTS = 50  # to a query, which GitHub gives ten seconds
_NEWEST_FIRST = "orderBy: { field: UPDATED_AT, direction: DESC }"


class _Selection(NamedTuple):
    """Fields of the repository, and what takes their answers."""

    fields: tuple[str, ...]
    take: Callable[..., None]


class ReadAheadQuery:
    def __init__(self, queries: Queries, memory: Memory) -> None:
        self._queries, self._memory = queries, memory

    def read(self, wanted: Wanted) -> None:
        """Asks only for what is not remembered, and has not gone unanswered before."""
        parts = [part for part in self._parts(wanted) if part.fields not in self._memory.unanswered]
        answers = dict(self._queries.answers([part.fields for part in parts], _PARTS))
        for position, part in enumerate(parts):
            if position in answers:
                part.take(*answers[position])
            else:
                self._memory.unanswered.add(part.fields)

    def _parts(self, wanted: Wanted) -> Iterator[_Selection]:
        known = self._memory
        for branch in dict.fromkeys(wanted.branches):
            yield from self._of_branch(branch)
        for head in (head for head in dict.fromkeys(wanted.heads) if PullFilter(head=head) not in known.listings):
            yield self._listing(PullFilter(head=head), f"headRefName: {_text(head)}, first: 5", nodes.TESTED)
        for label, state in dict.fromkeys(wanted.labels):
            if (label.casefold(), state) not in known.labelled:
                yield self._of_label(label, state)
        for number in (
            number for number in sorted({thread.number for thread in wanted.threads}) if not self._knows_thread(number)
        ):
            either = f"... on Issue {{ {nodes.ISSUE} {nodes.COMMENTS} }} ... on PullRequest {{ {nodes.SOURCE} }}"
            yield _Selection((f"issueOrPullRequest(number: {number:d}) {{ {either} }}",), self._take)
        for number in sorted(set(wanted.tested) - known.tried_to_merge):
            yield _Selection((f"pullRequest(number: {number:d}) {{ {nodes.TESTED} }}",), self._take)

    def _knows_thread(self, number: int) -> bool:
        return number in self._memory.issues or (number in self._memory.pulls and number in self._memory.events)

    def _of_branch(self, branch: str) -> Iterator[_Selection]:
        lists = {PullFilter(base=branch): "first: 100", PullFilter("open", branch): "first: 50, states: [OPEN]"}
        for listing, filters in lists.items():
            if listing not in self._memory.listings:
                yield self._listing(listing, f"baseRefName: {_text(branch)}, {filters}", PULL_FIELDS)
        if branch not in self._memory.requires_signatures:
            yield self._of_rules(branch)

    def _of_rules(self, branch: str) -> _Selection:
        def take(ref: Json | None) -> None:
            rules = (ref and ref["rules"] and ref["rules"]["nodes"]) or []
            is_protected = bool(ref and (ref["refUpdateRule"] or {}).get("requiresSignatures"))
            is_ruled = any(rule and rule["type"] == "REQUIRED_SIGNATURES" for rule in rules)
            self._memory.requires_signatures[branch] = is_protected or is_ruled

        selection = "refUpdateRule { requiresSignatures } rules(first: 100) { nodes { type } }"
        return _Selection((f"ref(qualifiedName: {_text(f'refs/heads/{branch}')}) {{ {selection} }}",), take)

    def _listing(self, listing: PullFilter, filters: str, selection: str) -> _Selection:
        def take(connection: Json) -> None:
            found = list(filter(None, connection["nodes"]))
            for node in found:
                self._take(node)
            numbers = [node["number"] for node in found]
            self._memory.listings[listing] = FirstPage(numbers, nodes.whole(connection) is not None)

        return _Selection(
            (f"pullRequests({filters}, {_NEWEST_FIRST}) {{ {nodes.MORE} nodes {{ {selection} }} }}",), take
        )

    def _of_label(self, label: str, state: str) -> _Selection:
        filters = f"labels: [{_text(label)}]" + ", states: [OPEN]" * (state == "open")
        issues = f"issues({filters}, first: 5) {{ {nodes.MORE} nodes {{ {nodes.ISSUE} {nodes.COMMENTS} }} }}"
        pulls = f"pullRequests({filters}, first: 100) {{ {nodes.MORE} nodes {{ {nodes.ISSUE} }} }}"
        return _Selection((issues, pulls), partial(self._take_labelled, (label.casefold(), state)))

    def _take_labelled(self, key: tuple[str, str], of_issues: Json, of_pulls: Json) -> None:
        issues, pulls = nodes.whole(of_issues), nodes.whole(of_pulls)
        for node in issues or ():
            self._take(node)
        if issues is not None and pulls is not None:
            self._memory.labelled[key] = list(map(nodes.issue, [*issues, *pulls]))

    def _take(self, node: Json | None) -> None:
        """An issue or a pull request, with whatever was selected of it."""
        if not node:
            return
        memory, number = self._memory, node["number"]
        if "headRefOid" in node:
            self._take_pull(node)
        else:
            memory.issues[number] = nodes.issue(node)
        if (comments := nodes.whole(node.get("comments"))) is not None:
            memory.comments[number] = [
                nodes.comment(comment, Thread(number, "headRefOid" in node)) for comment in comments
            ]
            memory.handled |= {int(comment["fullDatabaseId"]) for comment in comments if _is_handled(comment)}

    def _take_pull(self, node: Json) -> None:
        memory, number = self._memory, node["number"]
        if "mergeable" in node or number not in memory.tried_to_merge:
            memory.pulls[number] = payloads.pull_node(node)
            memory.tried_to_merge |= {number} if "mergeable" in node else set()
        if (reviews := nodes.whole(node.get("reviews"))) is not None:
            memory.reviews[number] = list(map(nodes.review, reviews))
            writers = (payloads.account(each["author"]) for each in reviews if each["authorCanPushToRepository"])
            memory.can_write |= {writer.login: True for writer in writers}
        if (events := nodes.whole(node.get("timelineItems"))) is not None:
            memory.events[number] = nodes.label_events(events)
        for tip in filter(None, node["tip"]["nodes"] if "tip" in node else ()):
            if (jobs := nodes.jobs(tip["commit"])) is not None:
                memory.jobs[tip["commit"]["oid"]] = jobs


def _is_handled(comment: Json) -> bool:
    groups = comment["reactionGroups"] or ()
    return any(group["content"] == HANDLED.upper() and group["viewerHasReacted"] for group in groups)


def _text(value: str) -> str:
    """A name as a string of GraphQL, which escapes as JSON does."""
    return json.dumps(value, ensure_ascii=False)
