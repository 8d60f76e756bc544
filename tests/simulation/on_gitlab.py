"""The same life on GitLab, with its ways to merge, and with releases that are public at once."""

from tests.gitlab_standin.state import METHODS
from tests.gitlab_standin.world import GitLabWorld
from tests.simulation.life import Life


class LifeOnGitLab(Life):
    kind_of_world, merge_methods = GitLabWorld, METHODS
    advisory_places = ("description", "message")

    def landed(self, pull):
        return pull.landed

    def threads(self):
        return [*self.repo.pulls(), *self.repo.issues()]

    def ask_for_releases(self, branches):
        """A branch whose version file is not set yet is refused."""
        ran = self.world.run("release", *branches, "--publish")
        errors = [row["error"] for row in ran.json.get("results", [ran.json]) if row.get("error")]
        if any("disagrees with" not in error["message"] for error in errors):
            return self.complain("failure", f"release {branches}: {ran.out}")
        return ran if "results" in ran.json else None

    def publish_drafts(self):
        pass

    def release_of(self, tag):
        """GitLab has no mark for the latest release."""
        return self.repo.resolve(f"refs/tags/{tag}"), False
