"""A small code base whose faults are known. Each fault is one line, which keeps its number whatever is renamed."""

import re
from dataclasses import dataclass, field

_SITE = re.compile(r"lookup_(\d+)\(\w+, len\(\w+\)( - 1)?\)")


def function(site):
    return (
        f"def read_part_{site}(items):\n"
        f'    note("about to read part {site}", {site * 7})\n'
        f"    found = lookup_{site}(items, len(items))\n"
        f'    note("has read part {site}", {site * 11})\n'
        f"    return finish_part_{site}(found)\n"
    )


def module(*sites):
    return "\n\n".join(["from parts import *\n", *map(function, sites)])


def mended(text, site):
    return re.sub(rf"(lookup_{site}\(\w+, len\(\w+\))\)", r"\1 - 1)", text)


def broken(text, site):
    return re.sub(rf"(lookup_{site}\(\w+, len\(\w+\)) - 1\)", r"\1)", text)


def renamed(text, site, name):
    """With another name for the parameter of one function."""
    found = re.search(rf"def read_part_{site}\((\w+)\):\n(?:    .*\n)+", text)
    return text.replace(found[0], re.sub(rf"\b{found[1]}\b", name, found[0]))


def releases(repo, branch=None):
    """The numbers of the stable releases by their tags, of one series or of all."""
    tags = repo.git("tag", "--list", f"v{branch[:-1]}*" if branch else "v*").split()
    return {tag: numbers(tag) for tag in tags}


def numbers(tag):
    return tuple(map(int, tag[1:].split(".")))


@dataclass
class Code:
    """What one commit holds."""

    paths: dict = field(default_factory=dict)  # by site
    faulty: set = field(default_factory=set)

    @classmethod
    def at(cls, repo, revision):
        code = cls()
        for line in repo.git("grep", "-e", "lookup_", revision, "--", "*.py").splitlines():
            found = _SITE.search(line)
            code.paths[int(found[1])] = line.split(":")[1]
            if not found[2]:
                code.faulty.add(int(found[1]))
        return code

    @property
    def mended(self):
        return self.paths.keys() - self.faulty


@dataclass
class Fix:
    title: str
    commit: str  # that landed it
    sites: list
    source: str  # the bot's name for it
    pull: object = None
    wanted_on: set = field(default_factory=set)  # the branches that a maintainer asked for, and has not given up on
    advisory: str | None = None
    made_on: str = "main"

    @property
    def argument(self):
        """What names it on the command line."""
        return self.pull.number if self.pull else self.commit


@dataclass
class Embargo:
    """A fix that only the maintainer's clone has, and its backport to one branch."""

    sites: list
    commit: str
    files: dict
    branch: str
    base: str  # the branch's tip at the time
    tree: str | None = None  # of the backport, unless it conflicted
    added: str | None = None  # a file that a person committed to the backport
