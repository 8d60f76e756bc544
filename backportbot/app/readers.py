"""The objects of a run that only read: the edges, and what is built on them."""

import os
from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from backportbot import dialects, notices
from backportbot.app import settings
from backportbot.app.settings import Options
from backportbot.backport.existing.by_content import OpenDiffs
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.existing.released import Releases
from backportbot.backport.manual.preparations import Preparations
from backportbot.backport.plan.assess import Assessor
from backportbot.backport.plan.causes import Tracer
from backportbot.backport.plan.earlier_resolutions import Precedents
from backportbot.backport.plan.outlook import Outlooks
from backportbot.backport.plan.prepared import PreparedPicks
from backportbot.backport.plan.propose import Proposer
from backportbot.backport.publish.comments import Comments
from backportbot.cache import Cache, usual_folder
from backportbot.changes.backports import Recogniser
from backportbot.changes.branches import Branches
from backportbot.changes.landed import Landed
from backportbot.changes.places import Places
from backportbot.changes.remotes import Remotes
from backportbot.changes.requests import Requests
from backportbot.changes.revisions import Revisions
from backportbot.changes.security import SecurityFixes
from backportbot.changes.security_notes import SecurityNotes
from backportbot.changes.sources import Sources
from backportbot.conventions.references import OwnNames
from backportbot.dialects.github import GITHUB
from backportbot.engine.diff.patches import Patches
from backportbot.engine.pick.apply import Picker
from backportbot.engine.presence import MergedBackport
from backportbot.engine.source.roles import FileRoles
from backportbot.errors import UsageError
from backportbot.forge.offline import OfflineForge
from backportbot.forge.protocol import Forge
from backportbot.git.deepening import Deepener, TrunkTip
from backportbot.git.repository import Repository
from backportbot.model import Change, Commit, Key
from backportbot.tracking.issue import TrackingIssues

if TYPE_CHECKING:
    from backportbot.language_model import LanguageModel
    from backportbot.pr_status.ci_jobs import Ci
    from backportbot.release.notes.writer import NotesWriter


class Readers:
    def __init__(self, repository: Repository, options: Options) -> None:
        self.repository, self.options = repository, options
        self.config, self.renderer = config, _ = settings.load(repository, options)
        home = "origin" if options.trusted_branch else config.repository.remote or "origin"
        self.remotes = Remotes(
            repository, home, config.network, offline=options.offline, kind=config.repository.forge or None
        )
        self.site = site = self.remotes.site
        self.mirrored = None if options.trusted_branch else self.remotes.mirrored()
        self.dialect = self.mirrored.dialect if self.mirrored else site.dialect
        dialects.speak(self.dialect)
        repository.commit_as(config.pick.committer_name, config.pick.committer_email)
        is_named = options.trusted_branch or (site.is_in_ci and site.job_repository)
        arranged = config.repository if is_named else self.remotes.arranged(config.repository)
        self.places = places = Places(self.remotes, arranged)
        self.branches = branches = Branches(repository, places, config, options.trusted_branch)
        if places.source_remote and not (config.repository.trunk or options.trusted_branch):
            places.source_remote.expect_default_branch()
        self.revisions = Revisions(repository, places, branches)
        self._let_the_clone_fetch()
        self.picker, self.patches = Picker(repository), Patches(repository)
        self.forge = self._forge_of(places.home)
        self.source = self._forge_of(places.upstream) if places.upstream else self.forge  # where fixes come from
        repository.cache = self._cache()
        self.recogniser = Recogniser(self.forge, branches, config.pick.branch_name)
        self.requests = Requests(config, repository, places, self.revisions, branches, self.forge, self.source)
        self.comments = Comments(self.forge, self.renderer)
        self.assessor = Assessor(repository, places, branches, self.picker, self.patches, config, self._merged)
        self.key_of = cache(self._key_of)
        self._backports_at = cache(self._backports_of)
        self._open_diffs = OpenDiffs(repository, places, self.forge, self.assessor, self.patches, config.conflicts)
        self.issues = TrackingIssues(self.forge, branches, self.recogniser, self._open_diffs, self.comments, config)
        self._security_notes = SecurityNotes(repository, FileRoles(config.conflicts))
        self.security = SecurityFixes(self._security_notes, branches, self.source, self.assessor.trunk_since)
        self.tracer = Tracer(
            repository,
            places,
            branches,
            self.assessor,
            self.picker,
            config,
            lambda: self.seen_source,
            self.security,
            details=options.details,
        )
        self.preparations = Preparations(self.picker, branches)
        prepared = PreparedPicks(self.preparations, self.picker, self.patches, is_local=options.local)
        self.proposer = Proposer(
            repository, places, branches, self._precedents(), prepared, self.picker, self.patches, config, self.source
        )

    @cached_property
    def ci(self) -> "Ci":
        from backportbot.pr_status.ci_jobs import Ci

        return Ci(self.forge, self.recogniser, self.config, self.site.own_ci if self.options.trusted_branch else ())

    @property
    def may_ask_a_model(self) -> bool:
        return not self.options.offline and any(name.startswith("BACKPORTBOT_MODEL") for name in os.environ)

    @cached_property
    def model(self) -> "LanguageModel | None":
        """Off unless the environment names one."""
        if not self.may_ask_a_model:
            return None
        from backportbot.language_model import LanguageModel, ModelAddress

        address = ModelAddress.from_environment()
        return LanguageModel(address, self.repository.cache, self.config.network.timeout) if address else None

    @property
    def default_branch(self) -> str:
        """Where unattended runs find their workflows and their config."""
        remote = self.places.remote
        return (remote.default_branch() if remote else None) or self.branches.trunk

    def unattended_settings(self) -> str | None:
        """The default branch's commit, if an unattended run would read another config there than this run has."""
        if self.options.config_file or not self.places.remote:
            return None
        tip = self.branches.tip(self.default_branch).id
        theirs, _ = settings.load(self.repository, replace(self.options, settings_commit=tip))
        return tip if theirs != self.config else None

    def is_published(self, commit: Commit) -> bool:
        """With no remote to go by, only the trunk counts."""
        if self.places.source_remote:
            return self.sources.is_on_the_remote(commit.id)
        return self.repository.history.is_ancestor(commit.id, self.branches.trunk_tip.id)

    def close(self) -> None:
        self.site.close()
        if model := vars(self).get("model"):
            model.report_spending()

    def need_forge(self) -> Forge:
        self.places.need_remote()
        if self.mirrored and not self.options.offline:
            problem = f"This needs the forge, and the remote mirrors a project on {self.dialect.name}."
            cure = 'Work in a clone of that. If the project has moved here, set repository.forge to "github".'
            raise UsageError("mirror", f"{problem} {cure}")
        self.site.need_token()
        return self.forge

    def prepare_to_publish(self) -> None:
        """Fails before any work where the pull requests could not be opened."""
        if not self.options.local:
            self.need_forge()
            if self.options.issue:
                self.issues.given(self.options.issue)
        if self.options.details or not self.options.local:
            self.renderer.preload("title", "body", "checklist")

    @property
    def own_names(self) -> OwnNames:
        paths = tuple(filter(None, (self.source.name, self.forge.name)))
        # A mirror or a local path need not bear the name by which the merges know the project.
        if paths and not self.forge.is_online and self.dialect is not GITHUB:
            home = self.remotes.home_forge
            if home and home.path:
                return OwnNames((*paths, home.path), lambda name: name == home.path or self.source.is_named(name))
        return OwnNames(paths, self.source.is_named)

    @cached_property
    def seen_forge(self) -> Forge:
        """For a job whose answer is weaker when the run has only history to go by, and that should say so."""
        if self.forge.is_online:
            return self.forge
        obstacles = {
            "there is no remote": not self.places.remote,
            "of --offline": self.options.offline,
            f"the remote mirrors a project on {self.dialect.name}": self.mirrored,
        }
        cause = next(filter(obstacles.get, obstacles), "there is no token")
        notices.warn(
            f"Working from history alone, because {cause}: "
            f"labels, {self.dialect.pull_noun}s, issues and CI were not seen."
        )
        return self.forge

    @property
    def seen_source(self) -> Forge:
        return self.source if self.places.upstream and self.seen_forge.is_online else self.seen_forge

    @cached_property
    def landed(self) -> Landed:
        return Landed(self.repository, self.places, self.branches, self.picker, self.seen_source, self.recogniser)

    @cached_property
    def sources(self) -> Sources:
        return Sources(
            self.repository,
            self.places,
            self.revisions,
            self.branches,
            self.landed,
            self.seen_source,
            may_be_private=self.options.local,
        )

    @property
    def releases(self) -> Releases:
        return Releases(self.repository, self.branches, self.picker, self.assessor, self.places.home)

    @property
    def outlooks(self) -> Outlooks:
        issues = self.issues_of(OfflineForge() if self.options.local else self.seen_forge)
        backports = cache(lambda branch: issues.effort(branch).backports)
        return Outlooks(self.repository, self.branches, self.proposer, backports)

    @property
    def notes(self) -> "NotesWriter":
        from backportbot.engine.presence import Inspector
        from backportbot.release.notes.credits import Credits
        from backportbot.release.notes.start import Starts
        from backportbot.release.notes.writer import NotesWriter

        inspector = Inspector(self.picker, self.patches)
        # What a local run writes about may be unpublished.
        source, forge = (OfflineForge(),) * 2 if self.options.local else (self.seen_source, self.seen_forge)
        security = (
            SecurityFixes(self._security_notes, self.branches, source, self.assessor.trunk_since)
            if self.options.local
            else self.security
        )
        readers = (self.repository, self.patches, self.places, self.branches, source, self.recogniser)
        credits = Credits(*readers, security, self.config, self.assessor.presence)
        return NotesWriter(
            self.repository,
            self.places,
            self.revisions,
            self.branches,
            self.landed,
            forge,
            self.assessor.reverts,
            Starts(self.repository.history, self.places, self.branches, inspector, self.config.conflicts),
            credits,
            self.renderer,
        )

    def backports(self, branch: str) -> ExistingBackports:
        """As they were when the branch's tip was first seen. That is all that there is to know of the merged ones."""
        return self._backports_at(branch, self.branches.tip(branch).id)

    def _backports_of(self, branch: str, _tip: str) -> ExistingBackports:
        return self.issues.effort(branch).backports

    def _key_of(self, commit: Key) -> Key:
        """People shorten an id as they like, and name a pull request by its commit."""
        return next((change.keys[0] for change in self.sources.of_keys([commit])), commit)

    def _merged(self, branch: str, changes: Sequence[Change]) -> dict[Key, list[MergedBackport]]:
        public = [change for change in changes if not change.is_private]
        return self.backports(branch).merged(public, follow_chains=not self.places.upstream) if public else {}

    def _precedents(self) -> Precedents:
        def backports(branch: str) -> ExistingBackports:
            return self.issues.effort(branch).backports

        options, conflicts = self.options, self.config.conflicts
        # The project's commands would run what an open pull request holds, and the Action runs no unmerged code.
        would_run_it = options.trusted_branch and options.run_commands and (conflicts.verify or conflicts.resolver)
        parts = (self.repository, self.places, self.branches, self.assessor, self.patches, self.config, backports)
        return Precedents(*parts, takes_open=not would_run_it, takes_local=options.local)

    def issues_of(self, forge: Forge) -> TrackingIssues:
        """A run that publishes nothing takes no notice of the backports that are on the forge."""
        if forge is self.forge:
            return self.issues
        return TrackingIssues(forge, self.branches, self.recogniser, self._open_diffs, self.comments, self.config)

    def _forge_of(self, path: str) -> Forge:
        if self.places.remote and self.site.token and not self.mirrored:
            return self.site.forge(path, self.config.repository.bots)
        return OfflineForge(path)

    def _let_the_clone_fetch(self) -> None:
        """A shallow or partial clone fetches what it lacks, when it is asked for it."""
        remote, branches = self.places.remote, self.branches
        if not remote:
            return
        self.repository.history.fetch_older = Deepener(
            self.repository, remote, lambda: TrunkTip(self.places.source_remote, branches.trunk, branches.trunk_tip.id)
        )
        if remote.is_promisor:
            self.repository.objects.fetch_missing = remote.fetch_objects

    def _cache(self) -> Cache:
        """In a clone that lacks history or files, or has grafts, an answer does not follow from object ids alone."""
        repository = self.repository
        is_unlike_others = repository.shallow_commits() or repository.is_partial or repository.history.has_grafts
        # In CI, other jobs may have written what the folder holds.
        is_in_ci = self.options.trusted_branch or self.site.is_in_ci or os.environ.get("CI")
        if is_unlike_others or is_in_ci:
            return Cache()
        config, project = self.config, (self.dialect.name, self.own_names.paths, self.places.upstream)
        return Cache(usual_folder(), (config.conflicts, config.sweep, config.categories, project))
