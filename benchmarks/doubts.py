"""How often each kind of doubt points at a real difference: its file is not as the maintainers made it.

python -m benchmarks.doubts --clones DIR [--each N] [--results FILE]
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from backportbot.engine.checks.doubts import DoubtKind
from backportbot.engine.checks.rules import Rule
from benchmarks.replay.suites import share
from benchmarks.rule_wins import REPLAY, read_lines, with_projects


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clones", required=True, help="a folder of full clones, each named owner+name")
    parser.add_argument("--each", type=int, default=50, help="the most conflicts of one project (default: 50)")
    parser.add_argument("--results", type=Path, help="a file that keeps the rows, so that no case is run twice")
    return parser.parse_args()


def sample(each):
    cases = [case for case in read_lines(REPLAY / "cases/picks.jsonl") if case["plain"] == "conflict"]
    random.Random(0).shuffle(cases)
    for repo in sorted({case["repo"] for case in cases}):
        for case in [case for case in cases if case["repo"] == repo][:each]:
            yield case | {"name": f"{case['source'][:10]} {case['onto'][:10]}"}


def kind_of(doubt):
    rules = (rule.code for rule in Rule if doubt.kind is DoubtKind.RULE and doubt.finding.startswith(rule.note))
    return next((f"rule {code}" for code in rules), doubt.kind.value)


def row_of(project, case):
    series, is_proposed, differing = project.pick(case)
    return {
        "repo": case["repo"],
        "case": case["name"],
        "status": series.status.value if is_proposed else None,
        "matched": is_proposed and not differing,
        "differing": differing,
        "adapted": sorted({each.path for each in series.adaptations}),
        "doubts": [[kind_of(doubt), doubt.path, doubt.finding] for doubt in series.doubts],
    }


def files_of(rows):
    """For each file that was adapted or doubted, its kinds of doubt and whether it differs."""
    for row in rows:
        kinds = defaultdict(set, {path: set() for path in row["adapted"]})
        for kind, path, _ in row["doubts"]:
            kinds[path].add(kind)
        yield from ((found or {"no doubt"}, path in row["differing"]) for path, found in kinds.items())


def print_table(rows):
    proposed = [row for row in rows if row["status"]]
    print(f"{len(rows)} conflicts")
    for status in sorted({row["status"] for row in proposed}):
        having = [row for row in proposed if row["status"] == status]
        print(f"{status}: {len(having)}, of which {share(having, 'matched')}% match")
    files = list(files_of(proposed))
    print("\n| doubt | files | differ | as the only doubt | differ |\n| --- | --- | --- | --- | --- |")
    for kind, count in Counter(kind for kinds, _ in files for kind in kinds).most_common():
        differ = sum(differs for kinds, differs in files if kind in kinds)
        alone = [differs for kinds, differs in files if kinds == {kind}]
        print(f"| {kind} | {count} | {differ} ({differ / count:.0%}) | {len(alone)} | {sum(alone)} |")


def main():
    options = arguments()
    rows = read_lines(options.results)
    done = {row["case"] for row in rows}
    for project, case in with_projects(case for case in sample(options.each) if case["name"] not in done):
        rows.append(row_of(project, case))
        if options.results:
            with options.results.open("a") as results:
                print(json.dumps(rows[-1]), file=results)
    print_table(rows)


if __name__ == "__main__":
    main()
