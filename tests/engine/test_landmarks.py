"""Matching only the stretches around an edit gives what matching the whole file gives."""

import random

from backportbot.engine.presence.compared_file import ComparedFile
from backportbot.engine.presence.landmarks import anchors_around, grown_from


def lines(chance, count):
    return [
        chance.choice(["}", "  x;", f"int f{chance.randrange(30)}() {{", f"  a{chance.randrange(60)};"])
        for _ in range(count)
    ]


def reworked(chance, rows):
    rows = rows[:]
    for _ in range(chance.randrange(6)):
        start = chance.randrange(len(rows) + 1)
        block, rows[start : start + 5] = rows[start : start + 5], []
        place = chance.randrange(len(rows) + 1)
        rows[place:place] = chance.choice([block, lines(chance, 3)])
    return rows


def test_the_rest_of_a_file_does_not_bear_on_a_place():
    chance = random.Random(1)
    for _ in range(300):
        rows = lines(chance, 40)
        one, other = (ComparedFile("\n".join(each)) for each in (rows, reworked(chance, rows)))
        shared = [(index, other.unique[key]) for key, index in one.unique.items() if key in other.unique]
        anchors = [(-1, -1), *shared, (len(one.keys), len(other.keys))]
        whole = grown_from(*anchors_around(range(len(rows) + 1), anchors), one, other)
        line = chance.randrange(len(rows))
        near = grown_from(*anchors_around([line], anchors), one, other)
        assert near.items() <= whole.items()
        assert near.get(line) == whole.get(line)
