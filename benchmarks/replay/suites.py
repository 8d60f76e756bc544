"""What each suite asks about a case, and the figures that it makes of the verdicts."""

import math
import random
import re
from collections.abc import Callable
from statistics import mean
from typing import NamedTuple

from benchmarks.replay.scratch import Scratch

NOT_CODE = re.compile(
    r"(?i)(^|/)(tests?|testdata|docs?|man|changes|changelog|news)/|(^|/)test_|_test\.|\.(md|rst|bats)$"
    r"|(^|/)(changes|changelog|news|contributors|authors)(\.txt)?$"
)
_NOTES = re.compile(r"(?i)^docs?/|(^|/)[^/]*(change|news|history|releasenotes)[^/]*$")
CATEGORIES = ("arch-dispatch", "crt", "build", "docs")
_SMALLEST_PROJECT = 20  # cases; a mean over projects leaves out those with fewer
_NO_OUTLOOK = "[conflicts]\nresolve = false\n"  # whether a branch has a fix does not depend on resolving it
_NO_PREREQUISITES = "[conflicts]\nmax_prerequisites = 0\n"  # naming them changes no tree, and takes most of the time


class Suite(NamedTuple):
    file: str
    judge: Callable
    figures: Callable
    plain: str | None = None  # only the picks of which git alone makes this


def share(verdicts, key):
    return round(100 * mean(bool(verdict[key]) for verdict in verdicts), 1) if verdicts else 0.0


def shares(*keys):
    return lambda verdicts: {key: share(verdicts, key) for key in keys}


def having(verdicts, key):
    return [verdict for verdict in verdicts if verdict[key]]


def by_project(verdicts):
    return [[each for each in verdicts if each["repo"] == repo] for repo in sorted({v["repo"] for v in verdicts})]


def judge_clean(runner, case):
    with Scratch(runner, case["repo"], case["source"], case["onto"]) as scratch:
        row = scratch.bot("pick", case["source"], "--local")[0]
        is_identical = bool(row.get("commit")) and scratch.tree(row["commit"]) == scratch.tree(case["result"])
        return {"status": row["status"], "identical": is_identical}


def judge_conflict(runner, case):
    with Scratch(runner, case["repo"], case["source"], case["onto"]) as scratch:
        row = scratch.bot("pick", case["source"], "--local", settings=_NO_PREREQUISITES)[0]
        is_proposed = row["status"] in ("clean", "resolved", "suggested") and bool(row.get("commit"))
        differing = scratch.differing(row["commit"], case["result"]) if is_proposed else []
        is_confident = is_proposed and row["status"] != "suggested"
        return {
            "status": row["status"],
            "tree": scratch.tree(row["commit"])[:10] if is_proposed else None,
            "rules": sorted({adaptation["rule"] for adaptation in row.get("adaptations", ())}),
            "settled": is_confident or (is_proposed and bool(row.get("code_settled"))),
            "matched": is_proposed and not differing,
            "code_matched": is_proposed and all(map(NOT_CODE.search, differing)),
        }


def conflict_figures(verdicts):
    verdicts = [each | {"confident": each["tree"] and each["status"] != "suggested"} for each in verdicts]
    projects = [project for project in by_project(verdicts) if len(project) >= _SMALLEST_PROJECT] or [verdicts]
    return {
        "matched_mean": round(mean(share(project, "matched") for project in projects), 1),
        "proposed": share(verdicts, "tree"),
        **shares("matched", "code_matched", "confident", "settled")(verdicts),
        "confident_matched": share(having(verdicts, "confident"), "matched"),
        "settled_matched": share(having(verdicts, "settled"), "code_matched"),
    }


def judge_presence(runner, case):
    with Scratch(runner, case["repo"], case["source"], case["onto"]) as scratch:
        anonymous = scratch.git("commit-tree", "-m", "Update", "-p", case["onto"], case["result"] + "^{tree}")
        verdict = {}
        for moment, tip in (("before", case["onto"]), ("later", case["later"]), ("blind", anonymous)):
            scratch.point("release", tip)
            row = scratch.bot("check", case["source"], settings=_NO_OUTLOOK)[0]
            verdict[moment] = " ".join(filter(None, (row["status"], row["reason_code"])))
        return verdict


def presence_figures(verdicts):
    said = [{moment: text.startswith("present") for moment, text in each.items()} for each in verdicts]
    return {"found": share(said, "later"), "found_blind": share(said, "blind"), "false_present": share(said, "before")}


def judge_prerequisites(runner, case):
    with Scratch(runner, case["repo"], case["source"], case["onto"]) as scratch:
        row = scratch.bot("check", case["source"], "--explain")[0]
        named, tree = row.get("prerequisites") or [], case["onto"]
        for source in [*named, case["source"]]:
            tree = tree and scratch.git_pick(source, tree)
        is_minimal = bool(tree) and len(named) <= len(case["needs"])
        return {"status": row["status"], "named": [n[:10] for n in named], "proved": bool(tree), "minimal": is_minimal}


def ranking(scores, picked):
    """Average precision, and the share of picks in the best quarter. Ties are broken at random, 50 times."""
    draw, precision, quarter = random.Random(0), [], []
    for _ in range(50):
        order = sorted(scores, key=lambda change: (-scores[change], draw.random()))
        places = [place for place, change in enumerate(order, 1) if change in picked]
        precision.append(mean(hits / place for hits, place in enumerate(places, 1)))
        quarter.append(mean(place <= math.ceil(len(order) / 4) for place in places))
    return mean(precision), mean(quarter)


def judge_sweep(runner, case):
    with Scratch(runner, case["repo"], case["trunk"], case["onto"]) as scratch:
        for number, tip in enumerate(case["earlier"].values(), 1):
            scratch.point(f"release-0.{number}", tip)
        changes = scratch.git("rev-list", "--first-parent", f"{case['since']}..{case['trunk']}").split()
        owner, taken = scratch.owners(changes), scratch.owners(case["picked"] + case["pending"])
        rows = scratch.bot("sweep", "--since", case["since"], "--all")
    picked = set(case["picked"])
    said = {owner[row["commits"][-1]]: row for row in rows if row.get("commits") and row["commits"][-1] in owner}
    listed = {change for change, row in said.items() if row["status"] not in ("skipped", "present")}
    scores = {change: said.get(change, {}).get("score", change in listed) for change in changes}
    precision, quarter = ranking({c: -math.inf if score is None else score for c, score in scores.items()}, picked)
    unaffected = {change for change, row in said.items() if row["reason_code"] in ("not_affected", "never_had")}
    # Maintainers who also took the change that brought a fault did need its fix.
    excused = {change for change in unaffected if taken.keys() & set(said[change].get("introduced_by") or ())}
    figures = {
        "average_precision": precision,
        "best_quarter": quarter,
        "listed": len(listed) / len(changes),
        "recall": len(listed & picked) / len(picked),
        "unaffected": len(unaffected) / len(changes),
        "wrongly_unaffected": len(picked & (unaffected - excused)) / len(picked),
    }
    return {"status": rows[0]["status"] if not said else "answered"} | {k: round(v, 4) for k, v in figures.items()}


def sweep_figures(verdicts):
    keys = ("average_precision", "best_quarter", "listed", "recall", "unaffected", "wrongly_unaffected")
    projects = by_project(verdicts)
    return {key: round(100 * mean(mean(each[key] for each in project) for project in projects), 1) for key in keys}


def judge_categories(runner, case):
    with Scratch(runner, case["repo"], case["source"], case["source"]) as scratch:
        row = scratch.bot("check", case["source"])[0]
    said = set(row.get("categories", ())) - set(case["disputed"])
    labels = set(case["labels"]) - set(case["disputed"])
    return {"right": sorted(said & labels), "wrong": sorted(said - labels), "missed": sorted(labels - said)}


def category_figures(verdicts):
    figures = {}
    for name in CATEGORIES:
        right, wrong, missed = (sum(name in each[key] for each in verdicts) for key in ("right", "wrong", "missed"))
        figures[f"{name}_precision"] = round(100 * right / max(right + wrong, 1), 1)
        figures[f"{name}_recall"] = round(100 * right / max(right + missed, 1), 1)
    means = {kind: mean(figures[f"{name}_{kind}"] for name in CATEGORIES) for kind in ("precision", "recall")}
    return {kind: round(value, 1) for kind, value in means.items()} | figures


def judge_release(runner, case):
    with Scratch(runner, case["repo"], case["trunk"], case["onto"]) as scratch:
        scratch.borrow_tags(case["repo"], case["onto"])
        row = scratch.bot("prepare", "--tag", case["tag"], "--local", target=["release"])[0]
        commit, files = row.get("commit"), case["files"]
        is_exact = bool(commit) and not scratch.git("diff", commit, case["result"], "--", *files)
        stray = [path for path in row.get("files", ()) if path not in files and not _NOTES.search(path)]
        return {"status": row["status"], "exact": is_exact, "stray": stray}


SUITES = {
    "releases": Suite("releases.jsonl", judge_release, shares("exact", "stray")),
    "clean": Suite("picks.jsonl", judge_clean, shares("identical"), plain="same"),
    "conflicts": Suite("picks.jsonl", judge_conflict, conflict_figures, plain="conflict"),
    "present": Suite("picks.jsonl", judge_presence, presence_figures),
    "prerequisites": Suite("prerequisites.jsonl", judge_prerequisites, shares("proved", "minimal")),
    "sweeps": Suite("sweeps.jsonl", judge_sweep, sweep_figures),
    "categories": Suite("categories.jsonl", judge_categories, category_figures),
}
