"""`doctor`: checks the set-up, and explains the forge's traps."""

import json
import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from backportbot import dialects
from backportbot.changes.branches import Branches
from backportbot.changes.requests import start_of
from backportbot.changes.revisions import Revisions
from backportbot.config import Config
from backportbot.conventions import targets
from backportbot.errors import BackportbotError
from backportbot.forge.protocol import Forge, Site
from backportbot.git.repository import Repository
from backportbot.language_model import LanguageModel, NoAnswer
from backportbot.model.reports import Diagnosis
from backportbot.setup import committed, job_checks, layouts, workflows

_TRAPS = {
    "default token": (
        "Pull requests opened with the default GITHUB_TOKEN get CI only after a writer approves it (on GitHub "
        "Enterprise Server, none), and its labels start no workflows. An App's token as `github_token` avoids both."
    ),
    "workflow files": (
        "The default token cannot push a change to .github/workflows. Such backports need an App with the `workflows` "
        "permission, or a personal token with the `workflow` scope."
    ),
}
_NO_CHECKS = " A fine-grained token cannot have that; an App's token or a classic one can."
_OPENING = (
    'The default token needs "Allow GitHub Actions to create and approve pull requests" (Settings, Actions, General) '
    "turned on."
)


class Doctor(Struct, frozen=True):
    repository: Repository
    revisions: Revisions
    branches: Branches
    connect: Callable[[], Forge]
    config: Config
    model: Callable[[], LanguageModel | None]
    site: Site

    @property
    def _layout(self) -> layouts.Layout:
        return layouts.of(self.site.dialect, self.repository.root)

    @property
    def _is_github(self) -> bool:
        return self._layout.kind == "github"

    def examine(self) -> list[Diagnosis]:
        """Config and templates were checked when they were loaded."""
        found = [Diagnosis("config", "ok", "The config and the templates are valid.")]
        checks = {"git": self._git, "branches": self._branches, "token": self._forge}
        if self._is_github:
            checks |= {"workflows": self._workflows, "committed": self._committed, "app": self._app}
        else:
            checks |= {"job": self._job, "committed": self._committed}
        for name, check in (checks | {"model": self._model}).items():
            try:
                for diagnosis in check():
                    found.append(diagnosis)  # one by one, to keep what came before an error
            except BackportbotError as error:
                found.append(Diagnosis(name, "problem", str(error)))
        traps = _TRAPS if self._is_github else job_checks.traps(self._layout)
        return found + [Diagnosis(name, "note", text) for name, text in traps.items()]

    def _git(self) -> Iterator[Diagnosis]:
        version = self.repository.git.text("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) >= (2, 39):
            yield Diagnosis("git", "ok", f"{version}.")
        else:
            yield Diagnosis("git", "problem", f"{version} is too old. Install 2.39 or newer.")

    def _committed(self) -> Iterator[Diagnosis]:
        return committed.examine(self.repository, self.branches.trunk, self.branches.trunk_tip, self._layout)

    def _job(self) -> Iterator[Diagnosis]:
        return job_checks.examine(self.repository, self.branches, self.site, self._layout)

    def _app(self) -> Iterator[Diagnosis]:
        """A workflow that lacks the App's token writes as another account than the rest."""
        paths = [self.repository.root / workflows.FOLDER / name for name in workflows.NAMES if name != workflows.RELAY]
        texts = {path.name: json.dumps(workflows.read(path)) for path in paths if path.exists()}
        without = [name for name, text in texts.items() if "app-token" not in text]
        if len(without) == len(texts):
            return
        if without:
            yield Diagnosis("app", "warning", f"Give the App's token to {' and '.join(without)} too.")
        if not set(self.config.repository.bots) - {"github-actions[bot]"}:
            loss = "so other runs neither trust nor update what it wrote"
            yield Diagnosis("app", "warning", f"repository.bots lists no App, {loss}. Add its login, as NAME[bot].")

    def _model(self) -> Iterator[Diagnosis]:
        if model := self.model():
            try:
                model.complete("Answer with one word.", "Say yes.")
                yield Diagnosis("model", "ok", f"{model.name} answers. It will be sent published code and messages.")
            except NoAnswer as error:
                cure = "Check BACKPORTBOT_MODEL_URL, BACKPORTBOT_MODEL and BACKPORTBOT_MODEL_KEY."
                yield Diagnosis("model", "problem", f"{model.name} {error}. {cure}")

    def _branches(self) -> Iterator[Diagnosis]:
        branches, relay = self.branches, f"{workflows.FOLDER}/{workflows.RELAY}"
        yield Diagnosis("trunk", "ok", f"The trunk is {branches.trunk}, at {branches.trunk_tip.short}.")
        if not self.config.branches:
            problem = "The config lists no [branches], so scheduled runs do nothing."
            yield Diagnosis("branches", "warning", f"{problem} Run `backportbot init`.")
        for branch, settings in self.config.branches.items():
            try:
                tip = branches.tip(branch)
                start_of(self.revisions, settings.since)
            except BackportbotError as error:
                yield Diagnosis(branch, "problem", str(error))
                continue
            if not self._is_github:
                yield job_checks.of_a_release_branch(self.repository.snapshot(tip), branch, self.site)
            elif self.repository.snapshot(tip).get(relay):
                yield Diagnosis(branch, "ok", "It exists, and has the relay workflow.")
            else:
                late = "reviews and merges there are noticed only by the catch-up"
                yield Diagnosis(branch, "warning", f"It lacks {relay}, so {late}. Backport that file.")

    def _forge(self) -> Iterator[Diagnosis]:
        forge, needs = self.connect(), f"It needs write access to contents, issues and {dialects.current().pull_noun}s."
        yield {
            None: Diagnosis("token", "note", f"{self.site.dialect.name} does not show this token's rights. {needs}"),
            True: Diagnosis("token", "ok", f"It can write to {forge.name}."),
            False: Diagnosis("token", "problem", f"It cannot write to {forge.name}. Use a maintainer's token."),
        }[forge.may_push()]
        if self._is_github:
            yield {
                None: Diagnosis("opening", "note", f"{_OPENING} Only an admin's token can see whether it is."),
                True: Diagnosis("opening", "ok", "Actions may open pull requests."),
                False: Diagnosis("opening", "warning", f"{_OPENING} It is off."),
            }[forge.ci_may_open_pulls()]
        yield from self._unusual(forge)
        labels = forge.labels()
        named = [name for label in labels for name in targets.requested_names(self.config, label)]
        asked_for = targets.expand(self.config, named, self.config.branches)
        for branch in (branch for branch in self.config.branches if branch not in asked_for):
            cure = f"`backportbot cut {branch}` creates one."
            yield Diagnosis("labels", "warning", f"No label asks for a backport to {branch}. {cure}")
        for label in targets.near_misses(self.config, labels):
            problem = "looks like a request, and matches none of targets.label_patterns"
            yield Diagnosis("labels", "warning", f"{label!r} {problem}.")

    def _unusual(self, forge: Forge) -> Iterator[Diagnosis]:
        if self.config.tracking.create and not forge.has_issues():
            cure = "Turn them on, or set tracking.create to false."
            yield Diagnosis("issues", "warning", f"Issues are turned off, so there can be no tracking issue. {cure}")
        forge.jobs(self.branches.trunk_tip.id)
        for permission in sorted(forge.unreadable):
            loss = "so no testing label can say that CI passed, and `status` cannot call a branch ready"
            cure = f"It needs `{permission}: read`." + _NO_CHECKS * (permission == "checks")
            cure = cure if self._is_github else "Give its account and its scopes that right."
            yield Diagnosis("token", "warning", f"It cannot read {permission}, {loss}. {cure}")
        for branch in filter(forge.requires_signatures, self.config.branches):
            yield self._signing(branch)

    def _signing(self, branch: str) -> Diagnosis:
        rule = f"{branch} requires signed commits."
        if not self._is_github:
            return Diagnosis("signatures", "warning", f"{rule} Set git up to sign, in the job too.")
        if self.config.pick.commit_via == "git":
            return Diagnosis(
                "signatures", "warning", f'{rule} pick.commit_via is "git", so git must be set up to sign.'
            )
        how = "GitHub makes and signs them for the Action. With a person's token, git must be set up to sign."
        return Diagnosis("signatures", "note", f"{rule} {how}")

    def _workflows(self) -> Iterator[Diagnosis]:
        root = self.repository.root
        path = root / workflows.FOLDER / "backportbot.yml"
        if not path.exists():
            yield Diagnosis("workflows", "warning", "There is no backportbot.yml. Run `backportbot init` to write it.")
            return
        if workflows.has_schedule(root):
            problem = "backportbot.yml has a schedule, so sixty idle days turn all of it off in a public repository."
            yield Diagnosis("schedule", "warning", f"{problem} Run `backportbot init --force`.")
        triggers = json.dumps(workflows.read(path).get("on"))
        names = workflows.testing_pulls(root)
        if unheard := ", ".join(name for name in names if json.dumps(workflows.as_filter(name)) not in triggers):
            cure = "Run `backportbot init`."
            yield Diagnosis("workflows", "warning", f"backportbot.yml is not woken by {unheard}. {cure}")
        else:
            yield Diagnosis("workflows", "ok", "backportbot.yml hears of every workflow that tests pull requests.")
