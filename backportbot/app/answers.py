"""Puts a run's objects to work on the commands that take more than one call, and keeps what may be kept."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from backportbot import dialects, notices
from backportbot.app.readers import Readers
from backportbot.backport.existing.released import with_open_backports
from backportbot.backport.rows import rows
from backportbot.backport.stages import Order, Outcome
from backportbot.errors import BackportbotError, UsageError
from backportbot.jobs.check import check, explained, with_outlooks
from backportbot.jobs.recall import recalled
from backportbot.model import NEVER, Change, Status, reports
from backportbot.model.reports import Report, Row
from backportbot.render.discretion import for_the_public

if TYPE_CHECKING:
    from backportbot.app.writers import Writers

T = TypeVar("T")


def to_check(
    readers: Readers, wanted: Mapping[str, Sequence[Change]], *, explain: bool, details: bool
) -> tuple[Row, ...]:
    """A table of several branches shows no outlooks."""
    forecast = details or sum(map(bool, wanted.values())) == 1
    work = partial(_checked, readers, wanted, explain=explain, with_open=len(wanted) > 1, forecast=forecast)
    named = [
        (target, [(change.keys, [commit.id for commit in change.history]) for change in changes])
        for target, changes in wanted.items()
    ]
    return recalled_offline(readers, ("check", named, explain, forecast), work, is_faultless)


def to_find(readers: Readers, text: str, targets: Sequence[str], *, details: bool) -> tuple[Row, ...]:
    work = partial(_found, readers, text, targets, forecast=details)
    return recalled_offline(readers, ("find", text, targets, details), work, is_faultless)


def to_status(readers: Readers, branch: str, waived: Sequence[str], reason: str) -> reports.StatusReport:
    """Its warnings are the gate's doubts, which are yet to be told."""
    work = partial(_status, readers, branch, waived, reason)
    return work() if waived else recalled_offline(readers, ("status", branch), work, lambda _: True)


def to_event(
    readers: Readers,
    event: str,
    payload: Mapping[str, Any],
    to: Sequence[str],
    pull: int | None,
    *,
    sweep: bool,
    wait_for_ci: float,
) -> reports.ActionReport:
    readers.places.need_the_jobs_repository()
    readers.prepare_to_publish()
    writers = writers_for(readers)
    handlers = writers.handlers(wait_for_ci)
    duties, swept, error = handlers.duties, list[Row](), None
    # Only a person's dispatch asks anew for a backport that was dropped.
    duties.named.update(dict.fromkeys(to, datetime.now(UTC) if event == "workflow_dispatch" else NEVER))
    try:
        if sweep:
            from backportbot.sweep.sweep import Sweep

            targets = readers.requests.active_among(to)
            swept = writers.sweeper.sweep(Sweep(targets, Order(unattended=True), apply=True))
        elif pull:
            duties.reconcile(readers.forge.pulls.get(pull))
        elif heard := readers.site.read_event(event, payload):
            handlers.answer(heard)
    except BackportbotError as stopped:
        error = stopped
    error = error or next(iter(duties.faults), None)
    return reports.ActionReport(
        tuple(map(for_the_public, (*swept, *rows(duties.distinct_outcomes())))), notices.warnings(), error
    )


def to_why(readers: Readers, source: str, to: Sequence[str]) -> Report[reports.Explanation]:
    changes = readers.sources.resolve([source])
    if len(changes) != 1:
        raise UsageError(
            "usage", f"{source!r} names {len(changes)} changes. Name one {dialects.current().pull_noun} or commit."
        )
    explanations = writers_for(readers).explainer.explain(changes[0], readers.requests.named(to))
    return Report(tuple(explanations), notices.warnings())


def with_page(readers: Readers, branches: Sequence[str], file: Path, *, dry_run: bool) -> list[reports.Standing]:
    standings, page = writers_for(readers).page.of(branches)
    if not dry_run:
        file.write_bytes(page.encode())
    return standings


def recalled_offline(readers: Readers, question: object, work: Callable[[], T], is_sound: Callable[[T], bool]) -> T:
    """What a server says may change at any time, so a run that asks one keeps only the steps of its answer."""
    has_server = readers.places.remote or readers.places.source_remote
    if readers.seen_source.is_online or readers.may_ask_a_model or (has_server and not readers.options.offline):
        return work()
    return recalled(readers.repository, (question, readers.config, readers.options.local), work, is_sound)


def is_faultless(found: Iterable[Row]) -> bool:
    return all(row.status is not Status.FAILED for row in found)


def writers_for(readers: Readers) -> "Writers":
    from backportbot.app.writers import Writers

    return Writers(readers)


def _checked(
    readers: Readers, wanted: Mapping[str, Sequence[Change]], *, explain: bool, with_open: bool, forecast: bool
) -> tuple[Row, ...]:
    outcomes = list(map(Outcome, check(readers.tracer, readers.releases, wanted)))
    if explain:
        outcomes = [explained(readers.outlooks.proposer, each.assessment) for each in outcomes]
    if forecast:
        outcomes = with_outlooks(replace(readers.outlooks, backports=readers.backports), outcomes)
    if with_open:
        outcomes = with_open_backports(outcomes, readers.backports)
    return rows(_drained(outcomes))


def _found(readers: Readers, text: str, targets: Sequence[str], *, forecast: bool) -> tuple[Row, ...]:
    from backportbot.changes.search import search

    mentioned = search(readers.repository, readers.branches, readers.seen_source, readers.security, text)
    changes = readers.sources.in_full(readers.sources.with_whole_pulls(mentioned))
    wanted = dict.fromkeys(targets, changes) if changes else {}
    found = _checked(readers, wanted, explain=False, with_open=True, forecast=forecast)
    return tuple(sorted(found, key=lambda row: row.notes_only))


def _status(readers: Readers, branch: str, waived: Sequence[str], reason: str) -> reports.StatusReport:
    from backportbot.release.waivers import waive

    writers = writers_for(readers)
    readiness = writers.gate.examine(branch)
    for item in waived:
        readers.need_forge()
        readiness = waive(writers.publisher, readers.comments, readiness, item, reason)
    return reports.StatusReport(readiness.blockers, readiness.doubts, readiness.is_ready, readiness.commit)


def _drained(items: list[T]) -> Iterator[T]:
    """Lets go of each item as it is used, so that a long list and what is made of it are never both held."""
    items.reverse()
    while items:
        yield items.pop()
