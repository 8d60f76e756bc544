"""On real projects' latest releases: is the next version guessed right, and how much of the notes is left over?"""

import re
from collections import Counter

from backportbot import Bot
from backportbot.conventions import next_tag, versions
from benchmarks.common import clone_of, commit_of, finish, git, report, scratch

TRUNKS = {
    "redis/redis": "unstable",
    "aio-libs/aiohttp": "master",
    "opencontainers/runc": "main",
    "apache/tvm": "main",
    "apache/mxnet": "master",
}
TAGS, NOTES = 30, 5  # of each project


def branch_of(tag):
    return ".".join(re.findall(r"\d+", tag)[:2])


def guess(clone, tag, earlier):
    """From the tags that existed then, on a branch named after its series."""
    # A light tag has its commit's date, which a candidate may share with its release.
    coming = versions.parse(tag)
    later = {n for n in earlier if (t := versions.parse(n)) and t.rank[0] == coming.rank[0] and t.rank > coming.rank}
    earlier = [name for name in earlier if name not in later]
    held = [name for name in git(clone, "tag", "--sort=creatordate", "--merged", tag).split() if name in earlier]
    last = next(filter(versions.is_stable_tag, reversed(held)), None)
    return next_tag.following(branch_of(tag), last, held, earlier, (), candidate=next_tag.is_prerelease(tag))


def headings(name, trunk, tag, earlier):
    with scratch(name, {"main": trunk, branch_of(tag): tag}) as repository:
        refs = git(clone_of(name), "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags").split("\n")
        known = [line for line in refs if line.split()[1].removeprefix("refs/tags/") in earlier]
        git(repository, "update-ref", "--stdin", stdin="".join(f"{line}\n" for line in known).encode())
        return Counter(entry.category for entry in Bot(repository).notes(branch_of(tag)))


for name, trunk in TRUNKS.items():
    clone = clone_of(name)
    every = git(clone, "tag", "--sort=creatordate").split()
    before = {tag: every[:position] for position, tag in enumerate(every)}
    made = [tag for tag in every if (found := versions.parse(tag)) and (found.is_candidate or not found.stage)][-TAGS:]
    wrong = {tag: guessed for tag in made if (guessed := guess(clone, tag, before[tag])) != tag}
    report(f"{name}: next version", f"{len(made) - len(wrong)} of {len(made)}; missed {wrong}")
    latest = list(filter(versions.is_stable_tag, made))[-NOTES:]
    counts = [headings(name, commit_of(name, trunk), tag, before[tag]) for tag in latest]
    total = sum(counts, Counter())
    shares = ", ".join(f"{tag} {each['other']}/{each.total()}" for tag, each in zip(latest, counts, strict=True))
    report(
        f"{name}: under `other`", f"{total['other']} of {total.total()} ({shares})", 2 * total["other"] < total.total()
    )
finish()
