"""Renews a workflow file around what people have made of it. It works on the text, so that comments survive."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

_LISTS = (("on", "push", "branches"), ("on", "workflow_run", "workflows"))
_PEOPLES_CHOICE = ("runs-on", "timeout-minutes")
# `init` writes these only where they belong, so one that a new file lacks is no person's addition.
_MOVED = ("schedule",)
_ABOUT_THE_EVENT = ("github.event.workflow_run", "inputs.source_pr_number", "inputs.target_branches")
_MINUTES = re.compile(r"(?<=&& )\d+(?= \|\| 0)")  # in the `wait_for_ci` that `init` writes
_VERSION = re.compile(r"[@#] *v(\d+(?:\.\d+)*)")


class _Edit(NamedTuple):
    """Text for the lines from `start` up to `end`."""

    start: int
    end: int
    text: str


def with_new_names(present: str, fresh: str) -> str:
    """The present file, listening also for the branches and the workflows that the fresh one does."""
    for path in _LISTS:
        have, wanted = _at(_parsed(present), *path), _at(_parsed(fresh), *path)
        if not (isinstance(have, SequenceNode) and have.value and wanted):
            continue
        listed, last = [item.value for item in have.value], have.value[-1]
        missing = [json.dumps(item.value, ensure_ascii=False) for item in wanted.value if item.value not in listed]
        if have.flow_style:
            at, added = last.end_mark.index, "".join(f", {name}" for name in missing)
        else:
            rows = present.splitlines(keepends=True)
            at = len("".join(rows[: _end(last)]).rstrip("\r\n"))
            lead = ("\r\n" if "\r\n" in present else "\n") + rows[last.start_mark.line][: last.start_mark.column]
            added = "".join(lead + name for name in missing)
        if _parsed(longer := present[:at] + added + present[at:]):
            present = longer
    return present


def with_additions(fresh: str, present: str, *, job_only: bool = False) -> str:
    """The fresh file, with the steps, inputs and other keys that people added to the present one."""
    old, new = _parsed(present), _parsed(fresh)
    if not (old and new):
        return fresh
    grafter, rows = _Grafter(present, fresh), fresh.splitlines(keepends=True)
    edits = grafter.job_settings(old, new) if job_only else grafter.mapping(old, new)
    in_order = sorted(edits, key=lambda edit: edit.start)  # those at one line stay in the order that they came in
    for edit in reversed(in_order):
        rows[edit.start : edit.end] = [edit.text]
    return "".join(rows) if _parsed("".join(rows)) else fresh


def changed_lines(present: str, renewed: str) -> tuple[list[str], list[str]]:
    """Those that go, and those that come. A line that is only moved or indented is neither."""
    before, after = (Counter(filter(None, map(str.strip, text.splitlines()))) for text in (present, renewed))
    return list(before - after), list(after - before)


class _Grafter:
    def __init__(self, present: str, fresh: str) -> None:
        self._rows, self._fresh_rows = present.splitlines(), fresh.splitlines()

    def job_settings(self, old: Node, new: Node) -> Iterator[_Edit]:
        """For a workflow that takes over part of another's work, and so needs its runner and its token."""
        jobs, fresh = _at(old, "jobs"), _at(new, "jobs")
        if isinstance(jobs, MappingNode) and jobs.value and fresh:
            yield from self.mapping(_own_job(jobs)[1], fresh.value[0][1], but=("if",))

    def mapping(self, old: Node, new: Node, but: Sequence[str] = _MOVED) -> Iterator[_Edit]:
        if not (isinstance(old, MappingNode) and isinstance(new, MappingNode)) or new.flow_style:
            return
        fresh, added = {key.value: (key, value) for key, value in new.value}, []
        for key, value in old.value:
            if not isinstance(key, ScalarNode) or key.value in but:
                continue
            if key.value not in fresh:
                added += self._entry(key, value, new.start_mark.column)
                continue
            fresh_key, fresh_value = fresh[key.value]
            if key.value == "wait_for_ci" and (minutes := _MINUTES.search(str(value.value))):
                yield from self._reworded(fresh_value, _MINUTES, minutes[0])
            elif key.value == "uses" and self._is_later_release(value, fresh_value):
                typed = self._rows[value.start_mark.line][value.start_mark.column :]
                lead = self._fresh_rows[fresh_value.start_mark.line][: fresh_value.start_mark.column]
                yield _Edit(fresh_value.start_mark.line, _end(fresh_value), f"{lead}{typed}\n")
            elif key.value in _PEOPLES_CHOICE or (key.value == "wait_for_ci" and str(value.value).isdecimal()):
                text = "".join(self._entry(key, value, new.start_mark.column))
                yield _Edit(fresh_key.start_mark.line, _end(fresh_value), text)
            elif key.value == "steps" and isinstance(value, SequenceNode):
                yield from self._steps(value.value, fresh_value.value, fresh_key.start_mark.line + 1)
            elif key.value == "jobs" and isinstance(value, MappingNode) and value.value:
                own_name, own = _own_job(value)  # it may have been renamed
                yield from self.mapping(own, fresh_value.value[0][1])
                yield from self.mapping(
                    value, fresh_value, but=(own_name.value, *(k.value for k, _ in fresh_value.value))
                )
            else:
                yield from self.mapping(value, fresh_value)
        yield _Edit(_end(new), _end(new), "".join(added))

    def _reworded(self, new: Node, pattern: re.Pattern[str], text: str) -> Iterator[_Edit]:
        for line in range(new.start_mark.line, _end(new)):
            yield _Edit(line, line + 1, pattern.sub(text, self._fresh_rows[line]) + "\n")

    def _is_later_release(self, old: Node, new: Node) -> bool:
        """Whether one of GitHub's own actions was updated, as Dependabot does, beyond the version that `init` pins."""
        if not str(new.value).startswith("actions/"):
            return False
        return _version(self._rows[old.start_mark.line]) > _version(self._fresh_rows[new.start_mark.line])

    def _steps(self, old: list[Node], new: list[Node], line: int) -> Iterator[_Edit]:
        """People's steps go after the same step of ours as before."""
        ours = {id(found): step for step in new if (found := _counterpart(step, old))}
        margin = " " * (new[0].start_mark.column - 2)
        for step in old:
            if fresh := ours.get(id(step)):
                yield from self.mapping(step, fresh)
                line = _end(fresh)
            else:
                text = textwrap.indent(self._text(step), f"{margin}  ")
                yield _Edit(line, line, f"{margin}- {text.lstrip()}")

    def _entry(self, key: Node, value: Node, column: int) -> list[str]:
        """A key with its value, less the inputs that `init` itself takes from the event."""
        if key.value == "with" and isinstance(value, MappingNode):
            inputs = [text for pair in value.value for text in self._entry(pair[0], pair[1], column + 2)]
            return [" " * column + "with:\n", *inputs] if inputs else []
        is_ours = key.value in ("wait_for_ci", "source_pr_number", "target_branches")
        if is_ours and any(word in str(value.value) for word in _ABOUT_THE_EVENT):
            return []
        pair = MappingNode("tag:yaml.org,2002:map", [(key, value)], key.start_mark, value.end_mark, flow_style=False)
        return [textwrap.indent(self._text(pair), " " * column)]

    def _text(self, node: Node) -> str:
        """As it was typed, moved to the margin. Where those lines alone would mean something else, it is spelt anew."""
        first, *rest = self._rows[node.start_mark.line : _end(node)] or [""]
        column = node.start_mark.column
        typed = "\n".join([first[column:], *(row.removeprefix(" " * column) for row in rest)]).rstrip() + "\n"
        return typed if _meaning(_parsed(typed)) == _meaning(node) else str(yaml.serialize(node, allow_unicode=True))


def _version(line: str) -> list[int]:
    found = _VERSION.search(line)
    return [int(part) for part in found[1].split(".")] if found else []


def _own_job(jobs: MappingNode) -> tuple[Node, Node]:
    found: tuple[Node, Node] = next(
        (job for job in jobs.value if "backportbot" in str(_meaning(job[1]))), jobs.value[0]
    )
    return found


def _counterpart(step: Node, old: Sequence[Node]) -> Node | None:
    """The step of the present file that a fresh one replaces. The Action may have come from elsewhere before."""
    if same := next((each for each in old if _doing(each) == _doing(step)), None):
        return same
    if not _at(step, "uses") or _doing(step).startswith("actions/"):
        return None
    others = [each for each in old if _at(each, "uses") and not _doing(each).startswith("actions/")]
    return next((each for each in others if "backportbot" in _doing(each)), others[-1] if others else None)


def _doing(step: Node) -> str:
    return str(_meaning(_at(step, "uses") or _at(step, "run"))).partition("@")[0]


def _parsed(text: str) -> Node | None:
    with suppress(yaml.YAMLError):
        node: Node | None = yaml.compose(text, yaml.SafeLoader)
        return node
    return None


def _at(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        pairs = node.value if isinstance(node, MappingNode) else ()
        node = next((value for name, value in pairs if name.value == key), None)
    return node


def _meaning(node: Node | None) -> object:
    if isinstance(node, MappingNode):
        return [(_meaning(key), _meaning(value)) for key, value in node.value]
    if isinstance(node, SequenceNode):
        return list(map(_meaning, node.value))
    return node and node.value


def _end(node: Node) -> int:
    """The line after its last. A block's own mark would take in the comments on what follows."""
    if isinstance(node, MappingNode | SequenceNode) and not node.flow_style and node.value:
        return _end(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])
    return int(node.end_mark.line + bool(node.end_mark.column))
