"""Holds what `why` and the release page show against the truth, and against `check` and `status`."""

import html
import re

from tests.simulation.project import Code

_DISMISSING = ("merged", "released", "not affected")


def complaints(world, branch, fixes):
    """Each wrong answer, as its kind and a sentence."""
    fixes = [fix for fix in fixes if fix.made_on != branch]
    faulty, file = Code.at(world.repo, f"refs/heads/{branch}").faulty, world.folder / "page.html"
    writes = len(world.server.writes)
    answers = {
        "check": world.run("check", *(fix.argument for fix in fixes), "--to", branch),
        "why": world.run("why", fixes[-1].argument, "--to", branch),
        "status": world.run("status", branch, "--html", file),
    }
    for command, ran in answers.items():
        if ran.code > 1:
            yield "failure", f"{command} on {branch}: {ran.out}"
            return
    if len(world.server.writes) > writes:
        yield "a question writes", f"{world.server.writes[writes:]}"
    page = file.read_text()
    if ('class="card ready"' in page) != answers["status"].json["ready"]:
        yield "page disagrees", f"whether {branch} is ready"

    checked, states = {row["source"]: row for row in answers["check"].rows}, _states(page)
    for fix in fixes:
        is_owed, is_present = bool(faulty.intersection(fix.sites)), checked[fix.source]["status"] == "present"
        found = [*_on_the_page(fix, states.get(fix.source), branch, is_owed, is_present)]
        if fix is fixes[-1]:
            found += _explained(answers["why"].row, is_owed, is_present)
        yield from ((kind, f"{fix.source} on {branch}: {detail}") for kind, detail in found)


def _states(page):
    """By the name of each change."""
    rows = re.findall(r'<tbody .*?class="ref"[^>]*>([^<]*)<.*?data-state="([^"]*)"', page, re.S)
    return {html.unescape(name): state for name, state in rows}


def _on_the_page(fix, state, branch, is_owed, is_present):
    if is_owed and state in _DISMISSING:
        yield "false cell", f"the page says {state}"
    if is_owed and not state and (branch in fix.wanted_on or fix.advisory):
        yield "not on the page", "it has no row"
    if state and is_present != (state in ("merged", "released")):
        yield "page disagrees", f"it says {state}, and check does not"


def _explained(row, is_owed, is_present):
    if is_owed and row["answer"] == "present":
        yield "false present", f"why says {row['reason']}"
    if is_present != (row["answer"] == "present"):
        yield "why disagrees", f"it says {row['answer']}, and check does not"
