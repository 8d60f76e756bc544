"""Asks the bot everything about one branch, and holds its answers against the truth and against each other."""

import re

from tests.simulation import project
from tests.simulation.project import Code

UNAFFECTED = ("not_affected", "never_had")
DONE = ("merged", "already present")
FIXES_WATCHED = 4  # the latest, which are checked and picked after each step


def complaints(world, branch, fixes, older):
    """Each wrong answer, as its kind and a sentence. `older` are the branches of earlier series."""
    code, watched = Code.at(world.repo, f"refs/heads/{branch}"), fixes[-FIXES_WATCHED:]
    names = [fix.argument for fix in watched if fix.made_on != branch] or [fixes[0].argument]
    sought, lost = fixes[-1].advisory or "off-by-one", lost_by_upgrading(world.repo, code, older, fixes)
    tracked = world.run("track", "--to", branch)
    answers = {
        "check": world.run("check", *names, "--to", branch),
        "pick": world.run("pick", *names, "--to", branch, "--dry-run"),
        "sweep": world.run("sweep", "--to", branch, "--all"),
        "find": world.run("find", sought, "--to", branch),
    }
    gate = world.run("status", branch)
    for command, ran in {**answers, "track": tracked, "status": gate}.items():
        if ran.code > 1 and not spares_a_persons_work(world, ran):
            yield "failure", f"{command} on {branch}: {ran.out}"
            return
    for fix in (fix for fix in fixes if fix.made_on != branch):
        rows = {command: row for command, ran in answers.items() for row in ran.rows if row["source"] == fix.source}
        state = next((item["state"] for item in tracked.rows if item["source"] == fix.source), None)
        is_owed = bool(code.faulty.intersection(fix.sites))
        found = [*_disagreements(rows, state), *_untrue_releases(world, fix, rows)]
        if is_owed:
            found += _dismissals(rows, state)
        if is_owed and (branch in fix.wanted_on or fix.advisory):
            found += _oversights(fix, rows, gate)
        if lost.intersection(fix.sites):
            found += _unheld_regression(fix, rows, gate)
        if fix.advisory:
            found += _unknown_advisory(fix, rows, sought)
        if fix.advisory and is_owed:
            found += _buried(fix, answers["sweep"].rows)
        yield from ((kind, f"{fix.source} on {branch}: {detail}") for kind, detail in found)


def spares_a_persons_work(world, ran):
    """The branch of a closed backport stays if a person prepared it, and a new pick stops there."""
    failed = [row for row in ran.json.get("results", ()) if row.get("status") == "failed"]
    return bool(failed) and all(row["reason_code"] == "branch_in_use" and _is_prepared(world, row) for row in failed)


def _is_prepared(world, row):
    """A pick of only the rest of a fix no longer says so, but the person's file does."""
    branch = re.search(r"backport/\S+", row["reason"])[0]
    files = world.repo.git("diff", "--name-only", f"refs/heads/{row['target']}...refs/heads/{branch}")
    return "src/suited" in files or any(each["rule"] == "prepared" for each in row["adaptations"])


def _disagreements(rows, state):
    is_present = {command: row["status"] == "present" for command, row in rows.items()}
    if state:
        is_present["track"] = state in DONE
    if len(set(is_present.values())) > 1:
        yield "commands disagree", f"whether it is present: {is_present}"


def _dismissals(rows, state):
    """The branch has one of the fix's faulty lines."""
    for command, row in rows.items():
        if row["status"] == "present":
            yield "false present", f"{command} says {row['reason']}"
        if row["affected"] is False or row["reason_code"] in UNAFFECTED:
            yield "false not affected", f"{command} says {row['reason']}"
    if state in DONE:
        yield "false tick", f"the checklist says {state}"


def _oversights(fix, rows, gate):
    """And a maintainer has asked for the fix, or it names an advisory."""
    if gate.json["ready"]:
        yield "false ready", "status lets the release go"
    elif not _is_held_for(fix, rows, gate):
        yield "not held", f"status names only {[row['item'] for row in gate.rows]}"
    if "sweep" in rows and not rows["sweep"]["chosen_code"] and rows["sweep"]["reason_code"] != "already_open":
        yield "hidden from the sweep", f"it says {rows['sweep']['reason']}"


def _is_held_for(fix, rows, gate):
    names = {fix.source, *(f"{mark}{row['backport_pull']}" for row in rows.values() for mark in "#!")}
    return any(row["item"] in names for row in gate.rows)


def lost_by_upgrading(repo, code, older, fixes):
    """The faulty sites that an older series has mended in its latest release, and has not broken since."""
    lost = set()
    for branch in older:
        if tags := project.releases(repo, branch):
            released, now = Code.at(repo, max(tags, key=tags.get)), Code.at(repo, f"refs/heads/{branch}")
            # What only a retired series released has been lived without for a whole series.
            off_the_trunk = older[:-1] if branch == older[-1] else older
            retired = {site for fix in fixes if fix.made_on in off_the_trunk for site in fix.sites}
            lost |= (released.mended & now.mended & code.faulty) - retired
    return lost


def _unheld_regression(fix, rows, gate):
    """A backport that does not tell its source is listed under its own name."""
    if not _is_held_for(fix, rows, gate) and not any(row["kind"] == "regression" for row in gate.rows):
        yield "lost by upgrading", f"status names only {[row['item'] for row in gate.rows]}"


def _unknown_advisory(fix, rows, sought):
    if sought == fix.advisory and "find" not in rows:
        yield "advisory not found", f"find knows nothing of {sought}"
    for command, row in rows.items():
        if row["status"] != "present" and fix.advisory not in row.get("advisories", ()):
            yield "advisory not named", f"{command} does not give {fix.advisory}"


def _buried(fix, swept):
    listed = [row for row in swept if row["chosen_code"]]
    place = next((place for place, row in enumerate(listed) if row["source"] == fix.source), 0)
    if ahead := [row["source"] for row in listed[:place] if not row.get("advisories")]:
        yield "buried in the sweep", f"it comes after {ahead}"


def _untrue_releases(world, fix, rows):
    for tag in {row["released_in"] for row in rows.values()} - {None}:
        if not re.fullmatch(r"v\d+\.\d+\.\d+", tag):
            yield "false release", f"{tag} is no release"
        elif Code.at(world.repo, f"refs/tags/{tag}").faulty.intersection(fix.sites):
            yield "false release", f"{tag} has the fault"


def untrue_picks(world, rows, fixes, before):
    """A pick that needs no look mends its fixes' lines, and no others."""
    for commit in {row["commit"] for row in rows if row["created"]}:
        together = [row for row in rows if row["commit"] == commit]
        if all(row["status"] in ("clean", "resolved") for row in together):
            sources = {row["source"] for row in together}
            own = {site for fix in fixes if fix.source in sources for site in fix.sites}
            after = Code.at(world.repo, commit)
            if after.faulty != before.faulty - own:
                yield "false resolved", f"{sorted(sources)} leave {after.faulty} of {before.faulty}"
