"""What each resolution rule wins: the replay's conflicts that match the maintainers' backport only with that rule.

Without --every-case, a rule is switched off only where it took part in a result whose code matched, which undercounts
losses. No case has a second release branch, a person or a resolver, so the rules that draw on those are not measured.

python -m benchmarks.rule_wins --clones DIR [--rule CODE]... [--every-case] [--results FILE]
"""

import argparse
import json
from collections import Counter
from contextlib import closing
from itertools import groupby
from pathlib import Path

from backportbot import config
from backportbot.engine.checks.rules import Rule
from backportbot.engine.pick.apply import Picker
from backportbot.engine.resolve.series import Aids, pick_series
from backportbot.engine.resolve.strategy import USUAL
from backportbot.git.repository import Repository
from backportbot.model import Status
from benchmarks.common import clone_of, scratch
from benchmarks.replay.suites import NOT_CODE

REPLAY = Path(__file__).parent / "replay"
RULES = {rule.code: rule for rule in Rule}
SUBMODULE = "160000"
FIGURES = ("matched", "code_matched", "proposed", "confident")


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clones", required=True, help="a folder of full clones, each named owner+name")
    parser.add_argument("--records", type=Path, default=REPLAY / "record", help="the folder of the recorded verdicts")
    parser.add_argument("--rule", action="append", choices=RULES, help="only this rule (default: each in turn)")
    parser.add_argument("--every-case", action="store_true", help="also the cases that do not match, to see losses")
    parser.add_argument("--results", type=Path, help="a file that keeps the trials, so that a stopped run can go on")
    return parser.parse_args()


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path and path.exists() else []


def trials_to_make(options, done):
    """Each case with the rules to switch off there. A rule can only win where the record shows it in a match."""
    record = {verdict["case"]: verdict for verdict in read_lines(options.records / "conflicts.jsonl")}
    tried = {(trial["case"], trial["rule"]) for trial in done}
    for case in sorted(read_lines(REPLAY / "cases/picks.jsonl"), key=lambda each: each["repo"]):
        name = f"{case['source'][:10]} {case['onto'][:10]}"
        verdict = record.get(name)
        if verdict and (options.every_case or verdict["code_matched"]):
            codes = [code for code in options.rule or RULES if code in verdict["rules"] and (name, code) not in tried]
            if codes:
                yield case | {"name": name, "rules": codes}


class Project:
    """The engine alone, on one clone. A case has one release branch, so there is no backport to borrow from."""

    def __init__(self, repository):
        self._repository, self._picker = repository, Picker(repository)
        self._settings = config.load().conflicts

    def pick(self, case, strategy=USUAL):
        """The pick, whether it proposes anything, and the paths in which that differs from the maintainers' result."""
        history, snapshot = self._repository.history, self._repository.snapshot
        source, onto, result = map(history.commit, (case["source"], case["onto"], case["result"]))
        fork = history.fork(source.id, onto.id)
        aids = Aids(lambda: snapshot(fork and history.commit(fork)), lambda _: ())
        series = pick_series(self._picker, self._settings, aids, [source], snapshot(onto), strategy)
        is_proposed = not series.stuck and any(step.edits for step in series.steps)
        return series, is_proposed, self._differing(series.end, snapshot(result)) if is_proposed else []

    def trials(self, case):
        def verdict(strategy):
            series, is_proposed, differing = self.pick(case, strategy)
            return {
                "matched": is_proposed and not differing,
                "code_matched": is_proposed and all(map(NOT_CODE.search, differing)),
                "proposed": is_proposed,
                "confident": is_proposed and series.status is not Status.SUGGESTED,
            }

        usual = verdict(USUAL)
        for code in case["rules"]:
            without = verdict(USUAL.without(RULES[code]))
            yield {"repo": case["repo"], "case": case["name"], "rule": code, "with": usual, "without": without}

    def _differing(self, one, other):
        """The paths that differ in more than blank lines and trailing spaces."""
        paths = one.differences(other)
        return [path for path in paths if self._filled_lines(one.get(path)) != self._filled_lines(other.get(path))]

    def _filled_lines(self, entry):
        if not entry or entry.mode == SUBMODULE:
            return None
        return [line.rstrip() for line in self._repository.objects.read(entry.id).splitlines() if line.strip()]


def with_projects(cases):
    """Each case with its project. Those of one project must stand together."""
    for name, of_project in groupby(cases, key=lambda case: case["repo"]):
        with scratch() as folder:
            (folder / "objects/info/alternates").write_text(f"{clone_of(name) / 'objects'}\n")
            with closing(Repository(folder)) as repository:
                project = Project(repository)
                yield from ((project, case) for case in of_project)


def run(cases):
    return (trial for project, case in with_projects(cases) for trial in project.trials(case))


def print_wins(code, trials):
    print(f"{code}, switched off in {len(trials)} cases")
    for figure in FIGURES:
        wins = Counter(each["repo"] for each in trials if each["with"][figure] > each["without"][figure])
        losses = sum(each["with"][figure] < each["without"][figure] for each in trials)
        where = ", ".join(f"{name} {count}" for name, count in wins.most_common())
        print(f"  {figure:<12}  wins {wins.total():>3}  loses {losses:>2}  {where}".rstrip())


def main():
    options = arguments()
    trials = read_lines(options.results)
    for trial in run(list(trials_to_make(options, trials))):
        trials.append(trial)
        if options.results:
            with options.results.open("a") as results:
                print(json.dumps(trial), file=results)
    for code in options.rule or RULES:
        if of_rule := [trial for trial in trials if trial["rule"] == code]:
            print_wins(code, of_rule)


if __name__ == "__main__":
    main()
