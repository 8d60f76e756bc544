"""Plays many lives of the simulated project, and counts the wrong answers by kind.

python -m benchmarks.simulation [--steps 2000] [--seed 0] [--forge github|gitlab] [--source CHECKOUT] [--stories]
"""

import argparse
import itertools
from collections import Counter
from pathlib import Path

from hypothesis.stateful import run_state_machine_as_test

from benchmarks.common import finish, report
from tests.simulation.life import Life, lasting, lives
from tests.simulation.on_gitlab import LifeOnGitLab
from tests.world import ROOT

STEPS_IN_A_LIFE = 25
LIVES = {"github": Life, "gitlab": LifeOnGitLab}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2_000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--forge", choices=LIVES, default="github")
parser.add_argument("--source", type=Path, default=ROOT, help="the checkout to play against (default: this one)")
parser.add_argument("--stories", action="store_true", help="print the steps of every life")
options = parser.parse_args()
lives_with, steps_taken = Counter(), []


class CountedLife(LIVES[options.forge]):
    source = options.source.resolve()

    def __init__(self, number):
        super().__init__(number)
        self.kinds = set()

    def complain(self, kind, detail):
        """A life goes on after a wrong answer, and tells its story for the first of each kind."""
        if kind not in self.kinds:
            print("\n  ".join([f"{kind}: {detail}", *self.story]), flush=True)
        self.kinds.add(kind)

    def teardown(self):
        lives_with.update(self.kinds)
        steps_taken.append(max(0, len(self.story) - 1))
        print("\n  ".join([f"{sum(steps_taken)} steps", *(self.story if options.stories else ())]), flush=True)
        super().teardown()


for number in itertools.count(options.seed * 10_000):
    if sum(steps_taken) >= options.steps:
        break
    run_state_machine_as_test(lives(CountedLife, number), settings=lasting(2, STEPS_IN_A_LIFE))
found = dict(lives_with) or "none"
report(f"Lives with wrong answers, in {sum(steps_taken)} steps of {len(steps_taken)} lives", found, not lives_with)
finish()
