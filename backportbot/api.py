"""The Python interface: a method for each command. docs/python.md is its manual."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from msgspec.structs import asdict, replace

from backportbot import notices
from backportbot.app import answers, run
from backportbot.app.answers import writers_for
from backportbot.app.readers import Readers
from backportbot.app.settings import Options
from backportbot.backport.manual.state import Pause, Paused, RunOptions
from backportbot.backport.rows import rows
from backportbot.backport.stages import Order
from backportbot.changes.requests import start_of
from backportbot.conventions.references import number_in
from backportbot.errors import UsageError
from backportbot.git.workers import forking
from backportbot.model import reports
from backportbot.model.reports import Report, Row
from backportbot.render.page import destination

# Each job's code is loaded by the method that runs it, so that a command starts quickly.
if TYPE_CHECKING:
    from backportbot.jobs.resolve import Progress

T = TypeVar("T")
Names = str | int | Iterable[str | int] | None  # one, or several


class Bot:
    """Works on one clone. Each call starts afresh and cleans up after itself, so `with` is optional."""

    def __init__(
        self,
        directory: str | os.PathLike[str] = ".",
        *,
        config: str | os.PathLike[str] | None = None,
        remote: str | None = None,
        progress: Callable[[str], None] | None = None,
        fork: bool = False,
    ) -> None:
        self._directory, self._config = str(Path(directory).absolute()), os.fspath(config) if config else None
        self._remote, self._progress, self._fork = remote, progress, fork

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def pick(
        self,
        sources: Names,
        *,
        to: Names = None,
        issue: int | None = None,
        together: bool = False,
        with_prerequisites: bool = False,
        with_follow_ups: bool = False,
        local: bool = False,
        push_remote: str | None = None,
        upstream: str | None = None,
        offline: bool = False,
        dry_run: bool = False,
        details: bool = True,
    ) -> Report[Row]:
        """Backports merged changes: picks, pushes, opens the pull request, labels and tracks."""
        switches = {"local": local, "offline": offline, "dry_run": dry_run, "details": details}
        with self._run(push_remote, upstream, issue=issue, **switches) as readers:
            readers.prepare_to_publish()
            wanted = readers.requests.wanted(readers.sources.resolve(_words(sources)), _words(to))
            order = Order(issue, together, with_prerequisites, with_follow_ups)
            return _report(rows(writers_for(readers).picks.pick(wanted, order)))

    def check(
        self,
        sources: Names,
        *,
        to: Names = None,
        explain: bool = False,
        upstream: str | None = None,
        offline: bool = False,
        details: bool = True,
    ) -> Report[Row]:
        """Says whether each change is on a branch, applies, or conflicts. Writes nothing."""
        with self._run(upstream=upstream, offline=offline) as readers:
            wanted = readers.requests.wanted_or_active(
                readers.sources.even_private().resolve(_words(sources)), _words(to)
            )
            return _report(answers.to_check(readers, wanted, explain=explain, details=details))

    def find(
        self, text: Names, *, to: Names = None, upstream: str | None = None, offline: bool = False, details: bool = True
    ) -> Report[Row]:
        """Says where each trunk change that mentions a CVE, an issue or some words stands. Writes nothing."""
        with self._run(upstream=upstream, offline=offline) as readers:
            targets = readers.requests.named_or_maintained(_words(to))
            return _report(answers.to_find(readers, " ".join(_words(text)), targets, details=details))

    def why(self, source: str | int, *, to: Names = None, offline: bool = False) -> Report[reports.Explanation]:
        """Says what an unattended run makes of a change on each target, and what to do next. Writes nothing."""
        start = partial(self._run, offline=offline, dry_run=True, run_commands=False)
        with start() as readers:
            if not (commit := readers.unattended_settings()):
                return answers.to_why(readers, str(source), _words(to))
        with start(settings_commit=commit) as readers:
            notices.warn(f"Your config differs from the one on {readers.default_branch}, which is the one that counts.")
            return answers.to_why(readers, str(source), _words(to))

    def sweep(
        self,
        *,
        to: Names = None,
        since: str | None = None,
        category: Names = None,
        all: bool = False,
        outlooks: int | None = None,
        early: Callable[[Sequence[Row]], None] | None = None,
        apply: bool = False,
        together: bool = False,
        local: bool = False,
        push_remote: str | None = None,
        upstream: str | None = None,
        offline: bool = False,
        dry_run: bool = False,
    ) -> reports.SweepReport:
        """Lists the trunk's fixes that release branches lack."""
        with self._run(push_remote, upstream, local=local, offline=offline, dry_run=dry_run or not apply) as readers:
            targets = readers.requests.named_or_active(_words(to))
            if apply:
                readers.prepare_to_publish()
            order, only = Order(together=together, unattended=not to), _words(category)

            def work() -> tuple[tuple[Row, ...], dict[str, str | None]]:
                from backportbot.sweep.sweep import Sweep

                sweep = Sweep(targets, order, since, only, all, apply, outlooks, early)
                sweeper = writers_for(readers).sweeper
                swept = tuple(sweeper.sweep(sweep))
                return swept, sweeper.starts(sweep, swept)

            # A start may be a name that is no ref, such as HEAD~9.
            start = since and str(start_of(readers.revisions, since))
            question = ("sweep", targets, since, start, only, all, outlooks)
            if apply or readers.model:
                found, starts = work()
            else:
                found, starts = answers.recalled_offline(readers, question, work, lambda a: answers.is_faultless(a[0]))
            return reports.SweepReport(found, notices.warnings(), starts)

    def diff(self, row: Row) -> str:
        """The messages and the diffs of a row's commits, which the clone has since the row was made."""
        with run.clone(self._directory) as repository:
            return repository.shown(row.commits)

    def resolve(
        self,
        source: Names,
        *,
        to: str,
        together: bool = False,
        issue: int | None = None,
        local: bool = False,
        push_remote: str | None = None,
        upstream: str | None = None,
        offline: bool = False,
        dry_run: bool = False,
    ) -> reports.ResolveReport:
        """Picks changes for one pull request, and pauses in a separate work tree where a person is needed."""
        with self._run(push_remote, upstream, issue=issue, local=local, offline=offline, dry_run=dry_run) as readers:
            readers.prepare_to_publish()
            config = str(Path(self._config).resolve()) if self._config else None
            kept = RunOptions(
                directory=str(readers.repository.root), config_file=config, overrides=readers.options.overrides
            )
            targets, kept = readers.requests.named(_words(to)), replace(kept, offline=offline, local=local)
            return _progress(writers_for(readers).resolves.start(_words(source), targets, Order(issue, together), kept))

    def continue_(self, *, dry_run: bool = False) -> reports.ResolveReport:
        """Commits the resolution, and goes on to the next pause or the pull request."""
        return self._resume(skip=False, dry_run=dry_run)

    def skip(self, *, dry_run: bool = False) -> reports.ResolveReport:
        """Leaves the paused change out, and goes on."""
        return self._resume(skip=True, dry_run=dry_run)

    def edit(self, *, mergetool: bool = False) -> None:
        """Opens the paused files in git's editor or merge tool, and waits until it ends."""
        with run.clone(self._directory) as repository:
            pause = Pause(repository)
            pause.work.edit(_paused(pause).files, mergetool=mergetool)

    def abort(self, *, dry_run: bool = False) -> reports.AbortReport:
        """Gives up the paused conflict, and removes its work tree."""
        with run.clone(self._directory) as repository:
            pause = Pause(repository)
            report = reports.AbortReport((), (), pause.exists)
            if not dry_run:
                pause.discard()
            return report

    def track(
        self,
        issue: str | int | None = None,
        *,
        to: Names = None,
        apply: bool = False,
        push_remote: str | None = None,
        upstream: str | None = None,
        dry_run: bool = False,
    ) -> reports.TrackReport:
        """Brings a tracking issue, and the backports on it, up to date."""
        with self._run(push_remote, upstream, dry_run=dry_run) as readers:
            number = number_in(str(issue)) if issue else None
            readers.need_forge()
            named = readers.requests.named(_words(to)) if number else readers.requests.named_or_active(_words(to))
            named = named if to else readers.branches.existing(named)
            tracker, efforts = writers_for(readers).tracker, readers.issues.efforts(named, number)
            tracked = [tracker.track(effort, Order(), apply=apply, create=True) for effort in efforts]
            writers_for(readers).announcer.announce(effort.branch for effort in efforts)
            items, outcomes = (
                (item for each in tracked for item in each.items),
                (o for t in tracked for o in t.outcomes),
            )
            return reports.TrackReport(tuple(items), notices.warnings(), rows(outcomes))

    def labels(self, pulls: Names = None, *, dry_run: bool = False) -> Report[reports.Relabel]:
        """Sets each pull request's testing label from its CI and reviews."""
        with self._run(dry_run=dry_run) as readers:
            numbers = [number_in(word, of_pull=True) for word in _words(pulls)]
            readers.need_forge()
            return _report(writers_for(readers).labeller.label_all(numbers))

    def status(
        self,
        branch: str,
        *,
        waive: Names = None,
        reason: str = "",
        html: str | os.PathLike[str] | None = None,
        upstream: str | None = None,
        offline: bool = False,
        dry_run: bool = False,
    ) -> reports.StatusReport:
        """Lists what holds a release back. `html` is a file for the release page of this branch alone."""
        page = destination.checked(html)
        with self._run(upstream=upstream, offline=offline, dry_run=dry_run) as readers:
            if waive and not reason.strip():
                raise UsageError("no_reason", "A waiver goes on the record, so it needs --reason.")
            found = answers.to_status(readers, branch, _words(waive), reason)
            for doubt in found.warnings:
                notices.warn(doubt)
            if page:
                answers.with_page(readers, [branch], page, dry_run=dry_run)
            return replace(found, warnings=notices.warnings())

    def overview(
        self,
        *,
        html: str | os.PathLike[str] | None = None,
        upstream: str | None = None,
        offline: bool = False,
        dry_run: bool = False,
    ) -> Report[reports.Standing]:
        """This is `status` with no branch: how each active one stands. `html` is a file for the release page."""
        page = destination.checked(html)
        with self._run(upstream=upstream, offline=offline, dry_run=True) as readers:
            branches = readers.requests.named_or_maintained([])
            if page:
                return _report(answers.with_page(readers, branches, page, dry_run=dry_run))
            overview = writers_for(readers).overview
            return _report([overview.standing(overview.examine(branch)) for branch in branches])

    def notes(
        self,
        branch: str,
        *,
        since: str | None = None,
        local: bool = False,
        upstream: str | None = None,
        offline: bool = False,
    ) -> reports.NotesReport:
        """Writes release notes that credit the original pull requests."""
        with self._run(upstream=upstream, local=local, offline=offline) as readers:
            notes = readers.notes.write(branch, since, until=readers.preparations.tip(branch).id if local else None)
            return reports.NotesReport(notes.entries, notices.warnings(), notes.since, notes.text)

    def cut(self, branch: str, *, from_: str | None = None, dry_run: bool = False) -> Report[reports.Cut]:
        """Creates a release branch, its trigger label and its tracking issue."""
        with self._run(dry_run=dry_run) as readers:
            readers.need_forge()
            return _report([writers_for(readers).cutter.cut(branch, from_)])

    def next_tag(self, branch: str, *, prerelease: bool = False) -> str:
        """The version that `release` would draft, from the branch's tags."""
        with self._run(dry_run=True) as readers:
            readers.need_forge()
            return writers_for(readers).drafter.next_tag(branch, prerelease=prerelease)

    def prepare(
        self, branches: Names, *, tag: str | None = None, local: bool = False, dry_run: bool = False
    ) -> Report[reports.Prepared]:
        """Opens the pull request that sets the version and files the notes, for each branch."""
        with self._run(local=local, dry_run=dry_run) as readers:
            if not local:
                readers.need_forge()
            named = readers.requests.named(_words(branches))
            if not named:
                raise UsageError("usage", "Name a release branch: backportbot prepare BRANCH.")
            return _report(writers_for(readers).preparer.prepare(named, tag))

    def release(
        self,
        branch: str | Iterable[str],
        *,
        tag: str | None = None,
        prerelease: bool = False,
        publish: bool = False,
        dry_run: bool = False,
    ) -> reports.ReleaseReport:
        """Passes the gate, then drafts a release with the notes. A list of branches gets a row for each.

        On a forge that has no drafts, it writes nothing without `publish`.
        """
        with self._run(dry_run=dry_run) as readers:
            readers.need_forge()
            drafter, branches = writers_for(readers).drafter, list(dict.fromkeys(_words(branch)))
            drafter = drafter.publishing() if publish else drafter
            return drafter.release(branches, tag, prerelease=prerelease, as_list=not isinstance(branch, str))

    def init(
        self,
        *,
        to: Names = None,
        action: str | None = None,
        catch_up_every: str | None = None,
        force: bool = False,
        no_import: bool = False,
        offline: bool = False,
        dry_run: bool = False,
    ) -> reports.InitReport:
        """Writes the config, with the present tool's settings, and the workflows."""
        from backportbot.setup import layouts
        from backportbot.setup.init import Initialiser  # Jinja and YAML are slow to import

        with self._run(offline=offline, dry_run=dry_run) as readers:
            initialiser = Initialiser(
                readers.repository,
                readers.places,
                readers.branches,
                readers.forge,
                writers_for(readers).publisher,
                readers.config,
                layouts.of(readers.site.dialect, readers.repository.root),
            )
            named = readers.requests.named(_words(to))
            return initialiser.init(named, action, catch_up_every, force=force, imports=not no_import)

    def doctor(self) -> Report[reports.Diagnosis]:
        """Checks the config, templates, git, token, branches, labels and workflows."""
        from backportbot.setup.doctor import Doctor

        with self._run() as readers:
            if page := readers.renderer.page_override:
                from backportbot.render.page.document import Document

                Document(page, readers.config.repository.templates)  # only `status --html` would compile it otherwise
            return _report(
                Doctor(
                    readers.repository,
                    readers.revisions,
                    readers.branches,
                    readers.need_forge,
                    readers.config,
                    lambda: readers.model,
                    readers.site,
                ).examine()
            )

    def action(
        self,
        event: str,
        payload: Mapping[str, Any],
        *,
        default_branch: str,
        to: Names = None,
        pull: int | None = None,
        sweep: bool = False,
        settings: Mapping[str, object] | None = None,
        run_commands: bool = False,
        wait_for_ci: float = 0,
        dry_run: bool = False,
    ) -> reports.ActionReport:
        """Answers a workflow event. An error that stops it is reported along with what was done before."""
        options = Options(directory=self._directory, config_file=self._config, overrides=dict(settings or {}))
        options = replace(options, dry_run=dry_run, trusted_branch=default_branch, run_commands=run_commands)
        with run.started(options, self._progress) as readers:
            return answers.to_event(readers, event, payload, _words(to), pull, sweep=sweep, wait_for_ci=wait_for_ci)

    def _resume(self, *, skip: bool, dry_run: bool) -> reports.ResolveReport:
        with run.clone(self._directory) as repository:
            state = _paused(Pause(repository))
        kept = {name: value for name, value in asdict(state).items() if name in RunOptions.__struct_fields__}
        with run.started(Options(**kept, issue=state.issue, dry_run=dry_run), self._progress) as readers:
            readers.prepare_to_publish()
            return _progress(writers_for(readers).resolves.resume(state, skip=skip))

    @contextmanager
    def _run(self, push_remote: str | None = None, upstream: str | None = None, **switches: Any) -> Iterator[Readers]:
        places = {"remote": self._remote, "push_remote": push_remote, "upstream": upstream}
        overrides: dict[str, object] = {"repository": {key: value for key, value in places.items() if value}}
        options = Options(directory=self._directory, config_file=self._config, overrides=overrides, **switches)
        with forking(self._fork), run.started(options, self._progress) as readers:
            yield readers


def build_demo(directory: Path, page: Path = Path("release.html")) -> Sequence[tuple[str, str]]:
    """Fills a folder with a small repository. Returns commands to try on it, each after what it shows."""
    from backportbot.setup import demo

    demo.build(directory)
    return demo.steps(page)


def _words(names: Names) -> list[str]:
    return [str(names)] if isinstance(names, str | int) else list(map(str, names or ()))


def _report(results: Iterable[T]) -> Report[T]:
    return Report(tuple(results), notices.warnings())


def _paused(pause: Pause) -> Paused:
    if state := pause.read():
        return state
    raise UsageError("nothing_paused", "No conflict is being resolved here. Start with `backportbot resolve`.")


def _progress(progress: "Progress") -> reports.ResolveReport:
    from backportbot.backport.manual.session import Stop

    if not isinstance(progress, Stop):
        return reports.ResolveReport(rows(progress), notices.warnings(), None)
    outcome, at, work_tree = progress
    return reports.ResolveReport(rows([outcome]), notices.warnings(), str(work_tree) if work_tree else None, at)
