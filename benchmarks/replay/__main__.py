"""Replays real backports, and compares the bot's answers with what the maintainers did.

python -m benchmarks.replay conflicts --clones DIR [--changed] [--record] [--sample N] [--repo owner/name]
"""

import argparse
import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.replay.scratch import UNANSWERED
from benchmarks.replay.suites import SUITES
from tests.forking import Forker
from tests.world import ROOT

HERE = Path(__file__).parent


class Runner(NamedTuple):
    forker: Forker
    cache: str | None


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--clones", required=True, help="a folder of full clones, each named owner+name")
    parser.add_argument("--changed", action="store_true", help="print each case whose verdict is not the recorded one")
    parser.add_argument("--record", action="store_true", help="put the verdicts into the record")
    parser.add_argument("--missing", action="store_true", help="only the cases that the record lacks")
    parser.add_argument("--repo", help="only the cases of this owner/name")
    parser.add_argument("--where", default="", help="only the cases whose recorded line holds this text")
    parser.add_argument("--sample", type=int, help="only this many cases; a larger sample holds a smaller one")
    parser.add_argument("--source", type=Path, default=ROOT, help="the checkout to score (default: this one)")
    parser.add_argument("--cases", type=Path, default=HERE / "cases", help="the folder of the cases")
    parser.add_argument("--records", type=Path, default=HERE / "record", help="the folder of the recorded verdicts")
    parser.add_argument("--cache", help="one XDG_CACHE_HOME for all cases (default: an empty one for each)")
    parser.add_argument("--jobs", type=int, default=2, help="cases at once (default: 2)")
    return parser.parse_args()


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def name_of(case):
    return " ".join(case[key][:10] for key in ("source", "since", "trunk", "onto") if key in case)


def chosen_cases(options, record):
    suite = SUITES[options.suite]
    cases = [case for case in read_lines(options.cases / suite.file) if suite.plain in (None, case.get("plain"))]
    random.Random(0).shuffle(cases)
    cases = [case for case in cases if options.repo in (None, case["repo"])]
    cases = [case for case in cases if options.where in json.dumps(record.get(name_of(case), ""))][: options.sample]
    return [case for case in cases if not (options.missing and name_of(case) in record)]


def print_change(old, new):
    changes = [f"{key}: {old.get(key)} -> {value}" for key, value in new.items() if old.get(key) != value]
    print(new["repo"], new["case"], "; ".join(changes), flush=True)


def main():
    options = arguments()
    suite, runner = SUITES[options.suite], Runner(Forker(options.source.resolve()), options.cache)
    path = options.records / f"{options.suite}.jsonl"
    record = {verdict["case"]: verdict for verdict in read_lines(path)}

    def judge(case):
        return {"repo": case["repo"], "case": name_of(case)} | suite.judge(runner, case)

    verdicts, recorded = [], []
    with ThreadPoolExecutor(options.jobs) as pool:
        for verdict in pool.map(judge, chosen_cases(options, record)):
            verdicts.append(verdict)
            if old := record.get(verdict["case"]):
                recorded.append(old)
            if options.changed and old and old != verdict:
                print_change(old, verdict)
            if options.record:  # at once, so that a run that is stopped loses nothing
                record[verdict["case"]] = verdict
                path.write_text("".join(sorted(f"{json.dumps(each)}\n" for each in record.values())))

    if options.missing:
        verdicts = list(record.values())
    if options.changed and recorded:
        print("recorded", json.dumps({"cases": len(recorded)} | suite.figures(recorded)))
    unanswered = sum(UNANSWERED["status"] in verdict.values() for verdict in verdicts)
    print(json.dumps({"cases": len(verdicts)} | suite.figures(verdicts) | {"unanswered": unanswered}))


main()
