"""The objects of a run that may write, all through one publisher. Each job's code is loaded when it is asked for."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from backportbot.app.readers import Readers
from backportbot.backport.backporter import Backporter
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.external.project_commands import ProjectCommands
from backportbot.backport.manual.state import Pause
from backportbot.backport.plan.grouping import Companions
from backportbot.backport.publish.commits import Assembler, SecondLook
from backportbot.backport.publish.description import Describer
from backportbot.backport.publish.publishers import DryPublisher, LocalPublisher, Publisher, RemotePublisher
from backportbot.backport.publish.pull_request import PullRequests
from backportbot.backport.publish.refresh import Upkeep
from backportbot.backport.publish.signing import Signer
from backportbot.backport.stages import Assessment
from backportbot.jobs.pick import Picks
from backportbot.model import Issue
from backportbot.tracking.checklist.listing import Listing
from backportbot.tracking.checklist.upkeep import Checklist
from backportbot.tracking.owners import Owners
from backportbot.tracking.read_ahead import ReadAhead
from backportbot.tracking.records import Records
from backportbot.tracking.source_status import SourceStatus

if TYPE_CHECKING:
    from backportbot.automation.handlers import Handlers
    from backportbot.automation.why.explainer import Explainer
    from backportbot.jobs.resolve import Resolves
    from backportbot.jobs.track import Tracker
    from backportbot.pr_status.labels import Labeller
    from backportbot.release.announce import Announcer
    from backportbot.release.cut import Cutter
    from backportbot.release.draft import Drafter
    from backportbot.release.overview import Overview
    from backportbot.release.page import ReleasePage
    from backportbot.release.preparing.preparer import Preparer
    from backportbot.release.readiness import Gate
    from backportbot.sweep.candidates import Surveyor
    from backportbot.sweep.regressions.lost_fixes import LostFixes
    from backportbot.sweep.sweep import Sweeper


class Writers:
    def __init__(self, readers: Readers, *, dry_run: bool = False) -> None:
        self._readers = r = readers
        invocation = r.options.invocation(r.repository.root)
        describer = Describer(r.repository, r.places, r.branches, r.renderer, r.config, invocation)
        pulls = PullRequests(r.forge, r.places, describer, r.config)
        if r.options.local:
            real: Publisher = LocalPublisher(r.repository, describer if r.options.details else None)
        else:
            signer = Signer(r.repository, r.places, r.forge, r.config.pick)
            real = RemotePublisher(r.forge, r.repository, r.places, describer, pulls, signer)
        self.publisher = publisher = DryPublisher(real, describer) if dry_run or r.options.dry_run else real

        self._issues = r.issues_of(publisher.forge)
        commands = ProjectCommands(r.repository, r.config.conflicts, are_allowed=r.options.run_commands)
        self._commands = commands
        self._assembler = Assembler(
            r.repository, r.places, r.branches, r.assessor, r.proposer, commands, r.config, self._second_look(commands)
        )
        upkeep = Upkeep(r.repository, r.places, r.branches, r.picker, self._assembler, publisher, pulls, r.comments)
        self._backporter = Backporter(
            self._assembler, Companions(r.repository, r.branches, r.picker, r.proposer), upkeep, publisher, r.config
        )
        self._owners = Owners(
            r.forge, r.comments, r.config, invocation, r.places.upstream, attended=not r.options.trusted_branch
        )
        self._status = SourceStatus(r.forge, r.comments, self._owners, r.config, invocation, r.places, r.branches)
        self._records = Records(publisher, self._status, self._checklist)
        self._ahead = ReadAhead(publisher.forge, r.config, r.places.upstream)
        self.picks = Picks(r.tracer, lambda: r.sources, self._backporter, self._issues, self._records, self._ahead)

    @cached_property
    def labeller(self) -> "Labeller":
        from backportbot.pr_status.labels import Labeller

        r = self._readers
        return Labeller(r.forge, r.branches, r.recogniser, r.ci, self.publisher, r.config.testing)

    @property
    def resolves(self) -> "Resolves":
        from backportbot.backport.manual.finish import Handover
        from backportbot.backport.manual.session import ByHand
        from backportbot.jobs.resolve import Resolves

        r = self._readers
        by_hand = ByHand(r.repository, r.branches, r.picker, r.patches, r.proposer, self._assembler, self.publisher)
        handover, pause = Handover(r.picker, r.proposer, self._assembler, self.publisher), Pause(r.repository)
        parts = (self._backporter, by_hand, handover, pause, self._issues, self._records, self.publisher)
        return Resolves(r.branches, r.sources, r.assessor, r.tracer, *parts)

    @cached_property
    def tracker(self) -> "Tracker":
        from backportbot.jobs.track import Tracker
        from backportbot.tracking.cleanup import Tidier

        r = self._readers
        parts = (self._backporter, self.publisher, self._records, Tidier(r.forge, r.places, self._status, r.config))
        return Tracker(
            r.repository, r.places, r.branches, r.sources, r.requests, r.assessor, r.tracer, *parts, self._ahead
        )

    @property
    def sweeper(self) -> "Sweeper":
        from backportbot.sweep.sweep import Sweeper

        r = self._readers
        parts = (self._backporter, self.publisher, self._records)
        return Sweeper(r.places, r.branches, self.surveyor, r.outlooks, r.requests, *parts, r.comments, r.config)

    @property
    def gate(self) -> "Gate":
        """Asking whether a branch is ready changes nothing, even in a run that goes on to write."""
        from backportbot.release.readiness import Gate

        r, dry = self._readers, Writers(self._readers, dry_run=True)
        return Gate(
            r.repository, r.places, r.branches, r.seen_forge, dry.surveyor, dry.tracker, r.ci, r.comments, r.config
        )

    @property
    def overview(self) -> "Overview":
        from backportbot.release.overview import Overview

        return Overview(self.gate, self._readers.notes)

    @property
    def page(self) -> "ReleasePage":
        from backportbot.release.change_matrix import ChangeMatrix
        from backportbot.release.page import ReleasePage
        from backportbot.render.page.document import Document
        from backportbot.render.page.links import Links
        from backportbot.render.page.view import View

        r = self._readers
        home = Links(r.site.server if r.places.remote else None, r.places.home, is_mirror=bool(r.mirrored))
        return ReleasePage(
            self.overview,
            ChangeMatrix(r.sources, r.assessor, r.tracer, r.releases, r.outlooks),
            Document(r.renderer.page_override, r.config.repository.templates),
            View(home, home._replace(path=r.places.upstream or r.places.home)),
            r.options.invocation(r.repository.root),
        )

    @property
    def cutter(self) -> "Cutter":
        from backportbot.release.cut import Cutter

        r = self._readers
        return Cutter(
            r.repository,
            r.places,
            r.revisions,
            r.branches,
            r.sources,
            self._issues,
            self.publisher,
            r.config.targets.request_label,
        )

    @property
    def drafter(self) -> "Drafter":
        from backportbot.release.draft import Drafter
        from backportbot.release.preparing.version_files import VersionCheck

        r = self._readers
        version_check = VersionCheck(r.repository, r.branches, r.places.remote, r.config.release.version_files)
        return Drafter(r.repository, r.branches, r.forge, self.gate, r.notes, self.publisher, version_check)

    @property
    def preparer(self) -> "Preparer":
        from backportbot.release.preparing.preparer import Preparer
        from backportbot.release.preparing.pull_request import ReleasePulls
        from backportbot.release.preparing.release_commit import ReleaseCommits

        r, forge = self._readers, self.publisher.forge
        notes = r.notes
        if r.options.local:
            notes = replace(notes, forge=forge, credits=replace(notes.credits, source=forge))
        return Preparer(
            r.repository,
            r.places,
            r.branches,
            r.preparations.tip if r.options.local else r.branches.tip,
            self.drafter,
            ReleaseCommits(r.repository, notes, self._commands, r.config),
            ReleasePulls(forge, r.places, r.renderer),
            Signer(r.repository, r.places, forge, r.config.pick),
            self.publisher,
            r.options.local,
        )

    @property
    def announcer(self) -> "Announcer":
        from backportbot.release.announce import Announcer

        r = self._readers
        return Announcer(
            r.repository,
            r.places,
            r.branches,
            r.forge,
            r.notes,
            self._status,
            self.publisher,
            r.config.tracking.announce,
        )

    def handlers(self, ci_minutes: float) -> "Handlers":
        from backportbot.automation.comment_commands import Commands
        from backportbot.automation.duties import Duties
        from backportbot.automation.handlers import Handlers
        from backportbot.jobs.forecast import Forecaster
        from backportbot.pr_status.retest import Retester

        r, publisher = self._readers, self.publisher
        forecaster = Forecaster(
            r.repository, r.places, r.branches, r.assessor, r.proposer, publisher, self._status, r.config
        )
        jobs = (self.labeller, forecaster, self.picks, self.tracker)
        duties = Duties(
            r.places,
            r.branches,
            r.landed,
            r.requests,
            r.recogniser,
            *jobs,
            self._issues,
            self._records,
            publisher,
            self._ahead,
            {},
            [],
            [],
        )
        retester = Retester(r.ci, r.comments, r.config.testing.retest_command, r.forge.abilities)
        commands = Commands(r.forge, r.places, r.branches, duties, retester, r.comments, publisher, r.config)
        return Handlers(r.forge, r.places, r.branches, duties, commands, lambda: self.announcer, r.config, ci_minutes)

    @property
    def explainer(self) -> "Explainer":
        """It rehearses an unattended run, and writes nothing."""
        from backportbot.automation.why.explainer import Explainer
        from backportbot.automation.why.requests import RequestFinder
        from backportbot.automation.why.runs import Runs

        r, commands = self._readers, Writers(self._readers, dry_run=True).handlers(0).commands
        finder = RequestFinder(commands, r.comments, r.key_of)
        runs = Runs(r.repository, r.branches, r.site, r.forge, r.default_branch)
        return Explainer(commands.duties, finder, runs, r.config, r.options.invocation(r.repository.root))

    @property
    def surveyor(self) -> "Surveyor":
        from backportbot.changes.security_screening import Screening
        from backportbot.sweep.candidates import Surveyor
        from backportbot.sweep.regressions.other_series import OtherSeries

        r = self._readers
        parts, lost = (self._records, self._backporter, self.publisher), self._lost_fixes
        return Surveyor(
            r.repository,
            r.places,
            r.revisions,
            r.branches,
            r.landed,
            r.seen_source,
            r.assessor,
            r.tracer,
            self._issues,
            *parts,
            r.config,
            self._rerank,
            lost,
            OtherSeries(
                r.repository.history, r.branches, lost.older, Screening(r.security, r.landed, r.forge, r.branches.trunk)
            ),
            Screening(r.security, r.landed, r.seen_source, r.branches.trunk),
            r.requests,
        )

    @property
    def _lost_fixes(self) -> "LostFixes":
        from backportbot.engine.presence import Inspector
        from backportbot.sweep.regressions.extra_edits import ExtraEdits
        from backportbot.sweep.regressions.lost_fixes import LostFixes
        from backportbot.sweep.regressions.older_series import OlderSeries
        from backportbot.sweep.regressions.upkeep import Upkeep

        r = self._readers
        older, upkeep = OlderSeries(r.repository.history, r.branches, r.places.home), Upkeep(r.repository, r.config)
        forges, extra = (r.recogniser, r.forge, r.seen_source), ExtraEdits(Inspector(r.picker, r.patches), upkeep)
        return LostFixes(r.repository, r.branches, older, r.landed, *forges, r.assessor, r.patches, upkeep, extra)

    def _rerank(self, rated: Sequence[Assessment]) -> list[Assessment]:
        r = self._readers
        if not r.model:
            return list(rated)
        from backportbot.sweep.ranking.by_model import ModelRanker

        return ModelRanker(r.model, r.repository, r.branches, r.patches, r.config).rerank(rated)

    def _second_look(self, commands: ProjectCommands) -> SecondLook | None:
        r = self._readers
        if not r.model:
            return None
        from backportbot.backport.plan.second_opinion import SecondOpinion

        return SecondOpinion(r.model, r.repository, r.proposer, commands, r.config.conflicts, r.is_published).on

    def _checklist(self, issue: Issue, backports: ExistingBackports) -> Checklist:
        r = self._readers
        listing = Listing(issue, r.forge, r.comments, r.key_of)
        return Checklist(listing, backports, r.forge, r.comments, self._owners, r.config, r.places.upstream)
