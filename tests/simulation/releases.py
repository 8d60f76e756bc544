"""The steps of a life in which a release is made, by hand or by `prepare` and `release`."""

from typing import NamedTuple

from tests.simulation import answers, project
from tests.simulation.project import Code

_HEADING = "# Changelog\n\n"


class _Past(NamedTuple):
    """What a branch's next release must follow."""

    releases: dict
    lost: set  # the sites that its users would lose by upgrading


class ReleaseSteps:
    def release_files(self, version, changelog=_HEADING):
        section = f"## {version} (2020-01-01)\n\n- What {version} brings.\n\n"
        return {"VERSION": f"{version}\n", "CHANGELOG.md": changelog.replace(_HEADING, _HEADING + section)}

    def tag(self):
        if self.draw.random() < 0.25:
            name = f"nightly{next(self.names)}"
        else:
            patches = [numbers[2] for numbers in project.releases(self.repo, self.branch).values()]
            name = f"v{self.branch[:-1]}{max(patches, default=-1) + 1}"
            files = self.release_files(name[1:], self.world.read(f"refs/heads/{self.branch}", "CHANGELOG.md"))
            self.world.commit(self.branch, f"Version {name[1:]}", files)
        self.repo.git("tag", name, f"refs/heads/{self.branch}")
        return f"{name} is tagged"

    def _has_news(self, branch):
        """A branch without any has no next version."""
        tags = project.releases(self.repo, branch)
        return not tags or self.repo.git("rev-parse", max(tags, key=tags.get)) != self.repo.tip(branch)

    def prepare_a_release(self):
        if not self._has_news(self.branch):
            return None
        ran = self.ask("prepare", self.branch)
        if ran and ran.row["status"] == "prepared":
            for kind, detail in self._untrue_preparation(ran.row, ran.json.get("warnings", [])):
                self.complain(kind, f"prepare {self.branch}: {detail}")
        return f"a release is prepared: {ran and [ran.row[key] for key in ('tag', 'status', 'files', 'pull_request')]}"

    def _untrue_preparation(self, row, warnings):
        tip, commit = self.repo.tip(self.branch), row["commit"]
        yield from self._untrue_version(self.branch, row["tag"], commit, warnings, self._past(self.branch))
        if stray := set(self.repo.git("diff", "--name-only", tip, commit).split()) - {"VERSION", "CHANGELOG.md"}:
            yield "stray edit", f"it changes {stray}"
        before, after = (self.world.read(each, "CHANGELOG.md").splitlines() for each in (tip, commit))
        if gone := [line for line in before if line.startswith("- What") and line not in after]:
            yield "lost text", f"the changelog no longer says {gone}"

    def _past(self, branch):
        code = self.code(branch)
        lost = answers.lost_by_upgrading(self.repo, code, self.older(branch), self.fixes)
        return _Past(project.releases(self.repo, branch), lost)

    def _untrue_version(self, branch, tag, commit, warnings, past):
        earlier = past.releases
        if not tag.startswith(f"v{branch[:-1]}") or any(project.numbers(tag) <= each for each in earlier.values()):
            yield "false version", f"{tag} does not follow {sorted(earlier)}"
        written = self._version_at(commit)
        # Only a patch that set the version shows where it is.
        is_known = any(numbers[2] and self._version_at(each) == each for each, numbers in earlier.items())
        if is_known and written != tag and not any("VERSION" in warning for warning in warnings):
            yield "false version", f"VERSION says {written} for {tag}, and the warnings are {warnings}"

    def _version_at(self, revision):
        return f"v{self.world.read(revision, 'VERSION').strip()}"

    def release(self):
        """Of every branch that has something new. A person publishes the drafts."""
        if not (branches := list(filter(self._has_news, self.branches))):
            return None
        pasts = {branch: self._past(branch) for branch in branches}
        ran = self.ask_for_releases(branches)
        drafted = [row for row in ran.rows if row["ready"]] if ran else []
        for row in drafted:
            for kind, detail in self._untrue_draft(row, ran.json.get("warnings", []), pasts[row["branch"]]):
                self.complain(kind, f"release {row['branch']}: {detail}")
        self.publish_drafts()
        return f"of {branches}, {[row['tag'] for row in drafted]} are released"

    def ask_for_releases(self, branches):
        return self.ask("release", *branches)

    def publish_drafts(self):
        for draft in (release for release in self.repo.releases if release["draft"]):
            self.repo.publish(draft)

    def release_of(self, tag):
        """Its commit, and whether it may become the latest."""
        (draft,) = (release for release in self.repo.releases if release["tag_name"] == tag)
        return draft["target_commitish"], draft["make_latest"] != "false"

    def _untrue_draft(self, row, warnings, past):
        branch, tag = row["branch"], row["tag"]
        commit, may_be_latest = self.release_of(tag)
        code = Code.at(self.repo, commit)
        if commit != self.repo.tip(branch):
            yield "false draft", f"{tag} is not at the tip"
        yield from self._untrue_version(branch, tag, commit, warnings, past)
        is_old = any(numbers > project.numbers(tag) for numbers in project.releases(self.repo).values())
        if is_old and may_be_latest:
            yield "false latest", f"{tag} may become the latest"
        for fix in (fix for fix in self.fixes if code.faulty.intersection(fix.sites)):
            if branch in fix.wanted_on or fix.advisory or past.lost.intersection(fix.sites):
                yield "false ready", f"{tag} is drafted without {fix.source}"
            if not code.mended.intersection(fix.sites) and f"- {fix.title} (" in row["notes"]:
                yield "false note", f"the notes of {tag} have {fix.source}: {row['notes']}"
