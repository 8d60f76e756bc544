"""A project's life on the stand-in: faults, fixes, renames, backports of every quality, reverts, tags, loose talk."""

import itertools
import random
import tempfile
from pathlib import Path

import hypothesis
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from tests.simulation import answers, project, shown
from tests.simulation.project import Code, Fix
from tests.simulation.releases import ReleaseSteps
from tests.simulation.security import SecuritySteps
from tests.world import ROOT, World

_MOST_BRANCHES = 3
_SHOWN_EVERY = 4  # steps, since the page costs as much as all the other answers


def lives(kind, number):
    """What makes lives of one kind, from one seed."""

    @hypothesis.seed(number)
    def make():
        return kind(number)

    return make


def lasting(count, steps):
    """Each step runs six commands or more, so a failure is told by its story, and not shrunk."""
    return settings(
        max_examples=count,
        stateful_step_count=steps,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        deadline=None,
        database=None,
        derandomize=False,
    )


class Life(SecuritySteps, ReleaseSteps, RuleBasedStateMachine):
    """Hypothesis chooses each step's seed. A step that is not possible yet gives way to one that is."""

    source = ROOT  # the checkout whose bot is played against
    kind_of_world, merge_methods = World, ("squash", "rebase", "merge")

    def __init__(self, number=0):
        super().__init__()
        self.number = number  # Hypothesis starts every run with the same seeds, so this tells their lives apart
        self._folder = tempfile.TemporaryDirectory(prefix="backportbot-life-")
        self.world = self.kind_of_world(Path(self._folder.name), source=self.source)
        self.repo, self.names = self.world.repo, itertools.count(1)
        self.branches, self.fixes, self.features, self.story = ["1.0.x"], [], [], []
        self.backported = []  # (fix, branch, the commit that landed there)
        self.reverted = []  # (fix, branch, the revert)
        self.written = []  # (pull request, a person's text in it)
        self.embargo = None

    def teardown(self):
        self.world.__exit__(None, None, None)
        self._folder.cleanup()

    def complain(self, kind, detail):
        raise AssertionError("\n".join([*self.story, f"{kind}: {detail}"]))

    @initialize(seed=st.integers(0, 2**32))
    def start(self, seed):
        self.draw, self.sites = random.Random(f"{self.number} {seed}"), itertools.count(1)
        files = {f"src/{name}.py": project.module(*itertools.islice(self.sites, 3)) for name in ("ant", "bee", "cod")}
        self.world.start(files | self.release_files("1.0.0"), tuple(self.branches))
        # Git goes straight to the server's folder, which halves a step's cost.
        self.world.git("config", f"url.{self.repo.path}.insteadOf", f"{self.world.server.url}/{self.repo.name}.git")
        self.repo.git("tag", "v1.0.0", "refs/heads/main")
        self.branch = self.branches[0]
        self.story.append(self.fix_a_fault())

    @rule(seed=st.integers(0, 2**32))
    def step(self, seed):
        self.draw = random.Random(f"{self.number} {seed} {len(self.story)}")
        self.branch = self.draw.choice(self.branches)
        steps, weights = zip(*self.steps().items(), strict=True)
        while not (told := self.draw.choices(steps, weights)[0]()):
            pass
        self.story.append(f"{told} (looking at {self.branch})")
        for kind, detail in answers.complaints(self.world, self.branch, self.fixes, self.older(self.branch)):
            self.complain(kind, detail)
        if len(self.story) % _SHOWN_EVERY == 0:
            for kind, detail in shown.complaints(self.world, self.branch, self.fixes):
                self.complain(kind, detail)
        self.look_for_leaks()
        for pull, text in self.written:
            if text not in pull.body:
                self.complain("lost text", f"#{pull.number} no longer says {text!r}")

    def steps(self):
        """Each with its weight. One that cannot be taken returns nothing, and else says what it did."""
        return {
            self.plant_a_fault: 2,
            self.fix_a_fault: 4,
            self.ask_for_a_fix: 1,
            self.rename_a_variable: 2,
            self.move_a_file: 1,
            self.edit_beside_a_fault: 2,
            self.backport_by_bot: 4,
            self.merge_a_backport: 5,
            self.write_in_a_backport: 3,
            self.backport_by_hand: 4,
            self.mislead: 2,
            self.revert_a_backport: 2,
            self.land_again: 3,
            self.tag: 3,
            self.cut_a_branch: 3,
            self.fix_on_the_branch: 1,
            self.fix_a_vulnerability: 2,
            self.prepare_in_private: 2,
            self.lift_the_embargo: 5,
            self.prepare_a_release: 2,
            self.release: 2,
            self.catch_up: 2,
        }

    def code(self, branch):
        return Code.at(self.repo, f"refs/heads/{branch}")

    def landed(self, pull):
        return pull.merge_commit

    def threads(self):
        return self.repo.threads.values()

    def fix_of(self, pull, sites, **fields):
        source = f"{self.world.mark}{pull.number}"
        return Fix(pull.title, self.landed(pull), sites, source, pull, made_on=pull.base, **fields)

    def older(self, branch):
        return self.branches[: self.branches.index(branch)]

    def ask(self, *arguments):
        """A command's answer, unless it fails."""
        ran = self.world.run(*arguments)
        has_failed = ran.code > 1 and not answers.spares_a_persons_work(self.world, ran)
        return self.complain("failure", f"{arguments}: {ran.out}{ran.err}") if has_failed else ran

    def unfixed(self, branch):
        """Some faults that no one has a fix for, each in another file."""
        code = self.code(branch)
        taken = {site for fix in (*self.fixes, self.embargo) if fix for site in fix.sites}
        faulty = self.draw.sample(sorted(code.faulty - taken), len(code.faulty - taken))
        return list({code.paths[site]: site for site in faulty}.values())[: self.draw.choice([1, 1, 2, 3])]

    def edits(self, branch, sites, change):
        """The files of a branch once each of some sites is changed."""
        code, files = self.code(branch), {}
        for site in (site for site in sites if site in code.paths):
            path = code.paths[site]
            files[path] = change(files.get(path) or self.world.read(f"refs/heads/{branch}", path), site)
        return files

    def owed(self):
        faulty = self.code(self.branch).faulty
        watched = self.fixes[-answers.FIXES_WATCHED :]
        return [fix for fix in watched if faulty.intersection(fix.sites) and fix.made_on != self.branch]

    def open_backports(self):
        return [pull for pull in self.world.backports(self.branch) if not pull.closed]

    def plant_a_fault(self):
        site = next(self.sites)
        path = self.draw.choice([f"src/part{site}.py", *sorted(set(self.code("main").paths.values()))])
        old = project.module() if path == f"src/part{site}.py" else self.world.read("refs/heads/main", path)
        self.features.append(self.world.merged(f"Add part {site}", {path: f"{old}\n\n{project.function(site)}"}))
        return f"#{self.features[-1].number} plants {site} in {path}"

    def fix_a_fault(self):
        if not (sites := self.unfixed("main")):
            return None
        blamed = f"{self.world.mark}{self.draw.choice(self.features).number if self.features else 999}"
        body = self.draw.choice(["", f"Not a regression from {blamed}.", f"This is a regression from {blamed}."])
        wanted_on = {branch for branch in self.branches if self.draw.random() < 0.7}
        method = self.draw.choice(self.merge_methods)
        pull = self.world.merged(
            f"Fix the off-by-one crash in part {sites[0]}",
            *(self.edits("main", [site], project.mended) for site in sites),
            method=method,
            body=body,
            labels=[f"backport {branch}" for branch in sorted(wanted_on)],
        )
        self.fixes.append(self.fix_of(pull, sites, wanted_on=wanted_on))
        return f"#{pull.number} fixes {sites} by {method}, for {sorted(wanted_on)}: {body!r}"

    def fix_on_the_branch(self):
        if not (sites := self.unfixed(self.branch)[:1]):
            return None
        files, method = self.edits(self.branch, sites, project.mended), self.draw.choice(self.merge_methods)
        pull = self.world.merged(f"Fix the off-by-one crash in part {sites[0]}", files, base=self.branch, method=method)
        self.fixes.append(self.fix_of(pull, sites))
        return f"#{pull.number} fixes {sites} by {method}, on this branch alone"

    def ask_for_a_fix(self):
        given_up = [fix for fix, branch, _ in self.reverted if branch == self.branch]
        merged = [fix for fix in self.owed() if fix.pull and fix.made_on == "main"]
        unasked = [fix for fix in merged if f"backport {self.branch}" not in fix.pull.labels]
        if not (unasked := [fix for fix in unasked if fix not in given_up]):
            return None
        fix = self.draw.choice(unasked)
        self.repo.label(fix.pull, f"backport {self.branch}")
        fix.wanted_on.add(self.branch)
        return f"{fix.source} is asked for"

    def rename_a_variable(self):
        branch, name = self.draw.choice(["main", "main", self.branch]), f"values{next(self.names)}"
        site = self.draw.choice(sorted(self.code(branch).paths))
        files = self.edits(branch, [site], lambda text, site: project.renamed(text, site, name))
        self.world.merged("Use a clearer name", files, base=branch)
        return f"{branch} renames the variable of {site}"

    def move_a_file(self):
        branch = self.draw.choice(["main", "main", self.branch])
        old, new = self.draw.choice(sorted(set(self.code(branch).paths.values()))), f"lib/moved{next(self.names)}.py"
        self.world.merged("Move a module", {old: None, new: self.world.read(f"refs/heads/{branch}", old)}, base=branch)
        return f"{branch} moves {old} to {new}"

    def edit_beside_a_fault(self):
        if not (owed := self.owed()):
            return None
        sites, word = self.draw.choice(owed).sites, f"now{next(self.names)} "
        files = self.edits(
            self.branch, sites, lambda text, site: text.replace(f'read part {site}"', f'{word}read part {site}"', 1)
        )
        self.world.merged("Reword a message", files, base=self.branch)
        return f"the line above {sites} is edited"

    def backport_by_bot(self):
        if not (owed := self.owed()):
            return None
        fixes = self.draw.sample(owed, min(len(owed), self.draw.choice([1, 2])))
        return f"the bot picks {[fix.source for fix in fixes]}: {[row['status'] for row in self.pick(fixes)]}"

    def pick(self, fixes):
        before = self.code(self.branch)
        ran = self.ask("pick", *(fix.argument for fix in fixes), "--to", self.branch, "--together")
        rows = ran.rows if ran else []
        for kind, detail in answers.untrue_picks(self.world, rows, fixes, before):
            self.complain(kind, detail)
        return rows

    def merge_a_backport(self):
        ready = [pull for pull in self.open_backports() if not pull.draft and self.repo.is_mergeable(pull)]
        if not ready:
            return None
        pull, before = self.draw.choice(ready), self.code(self.branch)
        self.repo.follow_head(pull)
        drops_a_commit = len(pull.commits) > 1 and self.draw.random() < 0.5
        if drops_a_commit:
            self.world.cut(pull.head, f"refs/heads/{pull.head}^")
        method = self.draw.choice(self.merge_methods)
        tip = self.repo.merge(pull, method)
        gained = self.code(self.branch).mended - before.mended
        self.backported += [(fix, self.branch, tip) for fix in self.fixes if gained.intersection(fix.sites)]
        return f"#{pull.number} is merged by {method}" + " without its last commit" * drops_a_commit

    def write_in_a_backport(self):
        if not (pulls := self.open_backports()):
            return None
        pull, text = self.draw.choice(pulls), f"Tested by hand on board {next(self.names)}."
        pull.body = self.draw.choice([f"{text}\n\n{pull.body}", f"{pull.body}\n\n{text}"])
        self.written.append((pull, text))
        return f"a person writes in #{pull.number}"

    def backport_by_hand(self):
        """Whole, or of only some of the fix's files, and it says nothing of that."""
        if not (owed := self.owed()):
            return None
        fix = self.draw.choice(owed)
        faulty = [site for site in fix.sites if site in self.code(self.branch).faulty]
        sites = faulty[: self.draw.randint(1, len(faulty))]
        files, how = self.edits(self.branch, sites, project.mended), self.draw.choice(["pull", "trailer", "silence"])
        if how == "pull":
            fields = {"base": self.branch, "body": f"Backport of {fix.source}", "author": "colleague"}
            tip = self.landed(self.world.merged(f"[{self.branch}] {fix.title}", files, **fields))
        else:
            trailer = f"\n\n(cherry picked from commit {fix.commit})" * (how == "trailer")
            tip = self.world.commit(self.branch, f"Mend the look-up{trailer}", files)
        self.backported.append((fix, self.branch, tip))
        return f"a person backports {sites} of {fix.source}, told by {how}"

    def catch_up(self):
        """A person ports all that the branch lacks, or all but one fix, so that little else can hold its gate."""
        faulty = self.code(self.branch).faulty
        if not (owed := [fix for fix in self.fixes if faulty.intersection(fix.sites)]):
            return None
        ported = self.draw.sample(owed, len(owed) - self.draw.choice([0, 1]))
        for fix in ported:
            message = f"{fix.title}\n\n(cherry picked from commit {fix.commit})"
            tip = self.world.commit(self.branch, message, self.edits(self.branch, fix.sites, project.mended))
            self.backported.append((fix, self.branch, tip))
        for pull in self.open_backports():
            self.repo.close(pull)
        return f"a person ports {[fix.source for fix in ported]} and closes the rest; {self.release()}"

    def mislead(self):
        """Something lands that speaks of a fix, and mends none of it."""
        if not (owed := self.owed()):
            return None
        fix, helper = self.draw.choice(owed), {f"src/helper{next(self.names)}.py": "def helper():\n    return 1\n"}
        body, files = self.draw.choice(
            [
                (f"Needed for the backport of {fix.source}.", helper),
                (f"Backport of {fix.source}", {}),
                (f"Backport of elsewhere/library{fix.source}", helper),
            ]
        )
        self.world.merged("Prepare the branch", files, base=self.branch, body=body, author="colleague")
        return f"a pull request of {len(files)} files says {body!r}"

    def revert_a_backport(self):
        mended = self.code(self.branch).mended
        standing = [each for each in self.backported if each[1] == self.branch and mended.intersection(each[0].sites)]
        if not standing:
            return None
        fix, branch, commit = standing[-1]
        # All that the commit brought goes, as with `git revert`.
        fixes = [other for other, _, landed in self.backported if landed == commit]
        sites = [site for each in fixes for site in each.sites]
        revert = self.world.revert(branch, commit, self.edits(branch, sites, project.broken))
        for each in fixes:
            each.wanted_on.discard(branch)
            self.reverted.append((each, branch, revert))
        return f"{fix.source} is reverted, with {sites}"

    def land_again(self):
        owed = self.owed()
        if not (gone := [each for each in self.reverted if each[1] == self.branch and each[0] in owed]):
            return None
        _, branch, revert = gone[-1]
        fixes = [fix for fix, _, commit in self.reverted if commit == revert]
        files = self.edits(branch, [site for fix in fixes for site in fix.sites], project.mended)
        again = self.world.revert(branch, revert, files)
        self.backported += [(fix, branch, again) for fix in fixes]
        return f"{[fix.source for fix in fixes]} land again"

    def cut_a_branch(self):
        if len(self.branches) >= _MOST_BRANCHES:
            return None
        self.branch = f"1.{len(self.branches)}.x"
        self.world.cut(self.branch, "refs/heads/main")
        self.branches.append(self.branch)
        return f"{self.branch} is cut"
