"""Fits the weights of a sweep's signs to real release windows, and judges them with each project left out in turn.

A line of the windows' file is JSON: `repo`; the commits `since` and `trunk` between which the window lies; `onto`, the
release branch at that time; `earlier`, the older branches by name; `picked`, the changes that were later backported.
"""

import argparse
import json
import math
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from backportbot.app import run
from backportbot.app.settings import Options
from backportbot.app.writers import Writers
from backportbot.model import Chosen, Reason
from backportbot.sweep.ranking import weights as shipped
from backportbot.sweep.ranking.features import Sign
from backportbot.sweep.ranking.scores import placings
from benchmarks.common import finish, git, report, scratch

PENALTY = 1  # on the square of each weight
ROUNDS = 40
LISTED = 0.355  # the share of changes that the bar lets through
USUAL_RATE = 0.15  # set by hand: it is the same throughout a window, so it moves no order and the fit cannot see it


class Candidate(NamedTuple):
    signs: dict
    was_picked: bool
    by_rule: bool | None  # whether it is listed, where its score has no say
    leads: bool  # a security fix, which comes first whatever its signs


class Window(NamedTuple):
    project: str
    changes: int
    picks: int
    candidates: list


def observe(case):
    """The signs that a sweep sees in a window."""
    older = {f"release-0.{n}": tip for n, tip in enumerate(case["earlier"].values(), 1)}
    with scratch(case["repo"], {"main": case["trunk"], "release": case["onto"], **older}) as repo:
        landings = git(repo, "rev-list", "--first-parent", f"{case['since']}..main").split()
        with run.started(Options(directory=str(repo), dry_run=True), None) as readers:
            (survey,) = Writers(readers).surveyor.survey(["release"], case["since"])
    candidates = [
        Candidate(dict(each.rating.signs), each.change.landed.id in case["picked"], by_rule(each), each.score == 1)
        for each in survey.assessments
        if (each.rating.signs or each.score == 1) and each.change.landed.id in landings
    ]
    return Window(case["repo"], len(landings), len(case["picked"]), candidates)


def by_rule(assessment):
    if assessment.chosen in (Chosen.FIX, Chosen.FOLLOW_UP):
        return True
    return False if assessment.verdict.reason in (Reason.NOT_AFFECTED, Reason.NEVER_HAD) else assessment.rating.by_rule


def cached(case, folder):
    path = folder / f"{case['trunk']}-{case['onto']}.json"
    if not path.exists():
        path.write_text(json.dumps(observe(case)))
    *counts, candidates = json.loads(path.read_text())
    return Window(*counts, [Candidate(*each) for each in candidates])


def fit(windows):
    """A logistic regression, by Newton's method on one weight at a time.

    Each window has a start of its own, since some releases take far more than others. A project with many windows
    counts for more, but only by the root of their number. So does a window with many picks.
    """
    counts = Counter(window.project for window in windows)
    shares = [1 / math.sqrt(counts[window.project] * window.picks) for window in windows]
    usual = fmean(shares)
    rows = [(n, each, shares[n] / usual) for n, w in enumerate(windows) for each in w.candidates if not each.leads]
    columns = {name: [] for name in [*range(len(windows)), *Sign]}
    for row, (n, each, _) in enumerate(rows):
        for name, size in [(n, 1), *each.signs.items()]:
            columns[name].append((row, size))
    found = dict.fromkeys(columns, 0.0) | {Sign.USUAL_RATE: USUAL_RATE}
    odds = [USUAL_RATE * size for _, size in columns.pop(Sign.USUAL_RATE)]
    for name, column in list(columns.items()) * ROUNDS:
        penalty = PENALTY if isinstance(name, Sign) else 0.01
        slope, curvature = -penalty * found[name], penalty
        for row, size in column:
            _, each, importance = rows[row]
            chance = 1 / (1 + math.exp(-odds[row]))
            slope += importance * size * (each.was_picked - chance)
            curvature += importance * size * size * chance * (1 - chance)
        step = max(-1, min(1, slope / curvature))
        found[name] += step
        for row, size in column:
            odds[row] += step * size
    start = project_mean(windows, [found[n] for n in range(len(windows))])
    return round(start, 2), {sign: round(found[sign], 2) for sign in Sign}


def odds_in(window, start, weights):
    return [start + sum(weights[sign] * size for sign, size in each.signs.items()) for each in window.candidates]


def listed(window, odds, bar):
    pairs = zip(window.candidates, odds, strict=True)
    return [each for each, own in pairs if (own >= bar if each.by_rule is None else each.by_rule)]


def fit_bar(windows, start, weights):
    """The lowest that keeps the list short enough."""
    found = [odds_in(window, start, weights) for window in windows]
    for bar in (hundredths / 100 for hundredths in range(-200, 200)):
        shares = [len(listed(w, odds, bar)) / w.changes for w, odds in zip(windows, found, strict=True)]
        if project_mean(windows, shares) <= LISTED:
            return bar
    raise SystemExit("The rules alone list too much.")


def judge(window, start, weights, bar):
    odds = odds_in(window, start, weights)
    placed = placings([each.signs for each in window.candidates], start, weights)
    order = sorted(range(len(odds)), key=lambda n: (not window.candidates[n].leads, -placed[n]))
    places = [place for place, n in enumerate(order, 1) if window.candidates[n].was_picked]
    shown = listed(window, odds, bar)
    return {
        "average precision": sum(hits / place for hits, place in enumerate(places, 1)) / window.picks,
        "recall": sum(each.was_picked for each in shown) / window.picks,
        "listed": len(shown) / window.changes,
    }


def project_mean(windows, values):
    pairs = list(zip(windows, values, strict=True))
    return fmean(fmean(value for w, value in pairs if w.project == name) for name in {w.project for w in windows})


def write(start, weights, bar):
    path = Path(shipped.__file__)
    head = path.read_text().partition("START =")[0]
    rows = "".join(f"    Sign.{sign.name}: {weight:.2f},\n" for sign, weight in weights.items())
    path.write_text(f"{head}START = {start:.2f}\nBAR = {bar:.2f}\nWEIGHTS = {{\n{rows}}}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", required=True, help="a folder of full clones, each named owner+name")
    parser.add_argument("--windows", type=Path, required=True, help="the file of release windows")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for the signs; empty it when they change")
    parser.add_argument("--write", action="store_true", help="replace the weights that backportbot ships")
    arguments = parser.parse_args()
    arguments.cache.mkdir(exist_ok=True)
    windows = [cached(json.loads(line), arguments.cache) for line in arguments.windows.read_text().splitlines()]

    def model(training):
        start, weights = fit(training)
        return start, weights, fit_bar(training, start, weights)

    def show(what, verdicts):
        report(what, ", ".join(f"{name} {fmean(each[name] for each in verdicts):.1%}" for name in verdicts[0]))

    means = []
    for project in sorted({window.project for window in windows}):
        others = model([window for window in windows if window.project != project])
        verdicts = [judge(window, *others) for window in windows if window.project == project]
        show(f"{project}, left out of the fit ({len(verdicts)} windows)", verdicts)
        means.append({name: fmean(each[name] for each in verdicts) for name in verdicts[0]})
    show("the mean over projects", means)
    fitted = model(windows)
    verdicts = [judge(window, *fitted) for window in windows]
    show("fitted to all", [{name: project_mean(windows, [each[name] for each in verdicts]) for name in verdicts[0]}])
    if arguments.write:
        write(*fitted)
    finish()


if __name__ == "__main__":
    main()
