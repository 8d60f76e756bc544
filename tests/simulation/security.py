"""The steps of a life in which a vulnerability is fixed, in the open or under embargo."""

from tests.simulation import project
from tests.simulation.project import Embargo, Fix

_SECRET = "Guard the unannounced look-up"


class SecuritySteps:
    advisory_places = ("description", "message", "fork's merge")

    def fix_a_vulnerability(self):
        if not (sites := self.unfixed("main")):
            return None
        fix, how = self._land_with_an_advisory(sites)
        return f"{fix.source} fixes {sites}, with {fix.advisory} in its {how}"

    def _land_with_an_advisory(self, sites):
        """No one asks for a backport, and the title does not call it a fix."""
        advisory, title = f"CVE-2031-{1000 + next(self.names)}", f"Tidy the look-up of part {sites[0]}"
        how = self.draw.choice(self.advisory_places)
        if how == "description":
            commits = (self.edits("main", [site], project.mended) for site in sites)
            method = self.draw.choice(self.merge_methods)
            pull = self.world.merged(title, *commits, method=method, body=f"See {advisory}.")
            fix, how = self.fix_of(pull, sites, advisory=advisory), f"{how}, by {method}"
        else:
            message = "Merge commit from fork\n\n" * (how != "message") + f"{title}\n\nSee {advisory}."
            commit = self.world.commit("main", message, self.edits("main", sites, project.mended))
            fix = Fix(title, commit, sites, commit[:10], advisory=advisory)
        self.fixes.append(fix)
        return fix, how

    def prepare_in_private(self):
        if self.embargo or not (sites := self.unfixed("main")):
            return None
        git, files = self.world.git, self.edits("main", sites, project.mended)
        git("fetch", "-q")
        git("checkout", "-q", "-b", f"private{next(self.names)}", "origin/main")
        commit = self._commit_in_the_clone(_SECRET, files)
        self.embargo = embargo = Embargo(sites, commit, files, self.branch, self.repo.tip(self.branch))
        ran = self.ask("pick", commit, "--to", self.branch, "--local")
        if ran and ran.row["commit"]:
            if self.draw.random() < 0.6:
                embargo.added = f"src/suited{next(self.names)}.py"
                git("checkout", "-q", ran.row["branch"])
                self._commit_in_the_clone("Suit the branch", {embargo.added: f"NAME = {embargo.added!r}\n"})
            embargo.tree = git("rev-parse", f"{ran.row['branch']}^{{tree}}")
        return f"{sites} are fixed in private: {ran and ran.statuses}, and a person adds {embargo.added}"

    def _commit_in_the_clone(self, message, files):
        for path, text in files.items():
            (self.world.clone / path).parent.mkdir(exist_ok=True)
            (self.world.clone / path).write_text(text)
        self.world.git("add", "--", *files)
        self.world.git("commit", "-qm", message)
        commit = self.world.git("rev-parse", "HEAD")
        self.world.git("checkout", "-q", "main")
        return commit

    def lift_the_embargo(self):
        """The fix lands under another id and title, and is picked."""
        if not (embargo := self.embargo):
            return None
        self.embargo, self.branch = None, embargo.branch
        is_same_fix = self.edits("main", embargo.sites, project.mended) == embargo.files
        is_same_branch = self.repo.tip(self.branch) == embargo.base
        fix, how = self._land_with_an_advisory(embargo.sites)
        rows = self.pick([fix])
        told = f"{fix.source} lands the private {fix.sites}, with {fix.advisory} in its {how}"
        made = rows[0]["commit"] if rows else None
        tree = made and self.repo.git("rev-parse", f"{made}^{{tree}}")
        if embargo.tree and is_same_fix and is_same_branch and tree != embargo.tree:
            self.complain("not what was prepared", f"{told}: {rows}")
        if embargo.added and is_same_fix and made and not self.repo.git("ls-tree", made, "--", embargo.added):
            self.complain("lost work", f"{told}: its backport lacks {embargo.added}")
        return f"{told}: {[row['status'] for row in rows]}"

    def look_for_leaks(self):
        """Nothing of a private fix reaches the server before the day."""
        if not (embargo := self.embargo):
            return
        posted = [(each.title, each.body) for each in self.threads()] + self.repo.comments
        heard = f"{self.world.server.log} {self.world.server.git_log} {posted}"
        if embargo.commit[:10] in heard or _SECRET in heard:
            self.complain("leak", f"the server has heard of {embargo.commit}")
        for site in embargo.sites:
            if self.repo.git("log", "--all", "--format=%h", f"-Glookup_{site}\\(.* - 1"):
                self.complain("leak", f"the server has the fix of {site}")
