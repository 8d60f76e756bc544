"""Step outputs, the step summary and annotations. Users' text never becomes a workflow command."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from backportbot.ci.job import FinishedRun
from backportbot.model import Status
from backportbot.model.reports import ActionReport, Row
from backportbot.render import markdown
from backportbot.render.report import as_json, as_markdown

_SUMMARY_BYTES = 1_000_000
_UNSUCCESSFUL = (Status.CONFLICT, Status.SUGGESTED, Status.FAILED)


def write(report: ActionReport) -> None:
    results = report.results
    by_target = {
        result.target: all(r.status not in _UNSUCCESSFUL for r in results if r.target == result.target)
        for result in results
    }

    def numbers(chosen: Iterator[Row]) -> str:
        return " ".join(dict.fromkeys(str(result.backport_pull) for result in chosen if result.backport_pull))

    outputs = {
        "created_pull_numbers": numbers(result for result in results if result.created),
        "conflict_pull_numbers": numbers(result for result in results if result.status is Status.CONFLICT),
        "was_successful": str(all(by_target.values()) and not report.error).lower(),
        "was_successful_by_target": "\n".join(
            f"{markdown.one_line(t)}={str(ok).lower()}" for t, ok in by_target.items()
        ),
        "results": as_json(report),
    }
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()).encode())
    notes = [*report.warnings, *([str(report.error)] if report.error else [])]
    summary = [as_markdown(results) if results else "No backport was needed.", *map(markdown.escape, notes)]
    _append("GITHUB_STEP_SUMMARY", "\n\n".join(["### backportbot", *summary, ""]).encode()[:_SUMMARY_BYTES])


def annotations(finished: FinishedRun) -> Iterator[str]:
    report = finished.report
    problems = [("warning", warning) for warning in report.warnings]
    for result in report.results:
        if result.status in _UNSUCCESSFUL:
            level = "error" if result.status is Status.FAILED or finished.fail_on_conflict else "warning"
            problems.append((level, f"{result.source} to {result.target}: {result.status}. {result.reason}"))
    for level, text in [*problems, *([("error", str(report.error))] if report.error else [])]:
        escaped = markdown.printable(text).replace("%", "%25").replace("\n", "%0A")
        yield f"::{level} title=backportbot::{escaped.replace('##[', '## [')}"


def _append(variable: str, content: bytes) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("ab") as file:
            file.write(content)
