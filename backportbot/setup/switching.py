"""What `init` takes over from the tool that a project uses now."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cache
from types import MappingProxyType
from typing import Any, NamedTuple

from backportbot import config, notices
from backportbot.changes import release_branches
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.conventions import targets
from backportbot.conventions.categories import has_label
from backportbot.errors import ForgeError
from backportbot.forge.github.action_inputs import Setting, Unhonoured, as_tables
from backportbot.forge.protocol import Forge
from backportbot.git.repository import Repository
from backportbot.model.reports import Imported
from backportbot.setup import workflows
from backportbot.setup.importing.findings import THE_LABELS, ForeignSetting, Project, Remove
from backportbot.setup.importing.gather import ImportedSetup, gather

_THE_BRANCHES = "the live release branches"
_IN_USE = timedelta(days=365)
_PORT = r"(?:auto ?)?(?:back ?port|cherry ?pick)(?:s|ing|ed|able)?"
_REFUSAL = re.compile(
    rf"\b(?:(?:no|not|non|skip|never|do not|don ?t|won ?t)(?: for| to| needs?)? {_PORT}(?: needed| required)?"
    rf"|{_PORT} (?:no|none|skip|skipped|never|ignore|declined|rejected|not (?:needed|required)))\b"
)
_UNREAD = Unhonoured("They could not be read. Some may ask for other branches, or stop a backport.")
_KEEP = "Keep it until you have settled what is left of it, listed here. While it stays, a label starts both tools."


class Switch(NamedTuple):
    tables: Mapping[str, Any] = MappingProxyType({})  # for the new config
    targets: Sequence[str] = ()
    rows: tuple[Imported, ...] = ()


def plan(repository: Repository, places: Places, branches: Branches, forge: Forge, named: Sequence[str]) -> Switch:
    root = repository.root
    project = Project(branches.names, branches.trunk, cache(lambda: _labels(forge)))
    found = gather(root, project)
    if not (found.rows or found.targets):
        return Switch()
    if (root / config.USER_CONFIG).exists():
        return Switch(rows=_beside_a_config(found))
    if project.labels() is None:
        found.take(THE_LABELS, ForeignSetting("all", _UNREAD), project.branches)
        notices.warn("The repository's labels could not be read. Check that [branches] lists each that they ask for.")
    _avoid_own_label(found, project)
    settings = config.load(overrides=as_tables(found.settings))
    for finding in _shadowed(found, settings, project):
        found.take(THE_LABELS, finding, project.branches)
    wanted = found.targets | {name: THE_LABELS for name in _labelled(settings, project) if name not in found.targets}
    if wanted and not named and _serves_any_branch(found):
        live = release_branches.guess(repository, places, branches)
        wanted |= {name: _THE_BRANCHES for name in live if name not in wanted}
    trunk = settings.repository.trunk or branches.trunk
    obstacles = _obstacles(places, branches, [name for name in wanted if name != trunk], named)
    rows = [*_branch_rows(wanted, obstacles, trunk), *(_if_served(row, found, obstacles) for row in found.rows)]
    rows = [_if_replaced(row, found, rows) for row in rows]
    known = len(found.rows)
    for finding in _skip_labels(settings, project):
        found.take(THE_LABELS, finding, project.branches)
    active = [name for name in wanted if name not in obstacles and name != trunk]
    return Switch(as_tables(found.settings), active, (*rows, *found.rows[known:]))


def _serves_any_branch(found: ImportedSetup) -> bool:
    """An Action takes the branch from the label, which may be made only when it is first needed."""
    return any(isinstance(each, Remove) and THE_LABELS in each.also_reads for each in found.meanings.values())


def _branch_rows(wanted: Mapping[str, str], obstacles: Mapping[str, str], trunk: str) -> Iterator[Imported]:
    grouped: dict[tuple[str, str], list[str]] = {}
    for name, file in wanted.items():
        if name == trunk:
            yield Imported(file, name, "carried", "The trunk takes forward ports, and needs no entry in [branches].")
        else:
            grouped.setdefault((file, obstacles.get(name, "")), []).append(name)
    for (file, why), names in grouped.items():
        yield Imported(file, ", ".join(names), "left" if why else "carried", why or "[branches]")


def _if_served(row: Imported, found: ImportedSetup, obstacles: Mapping[str, str]) -> Imported:
    """A label is carried over only if each of its branches is."""
    match found.meanings.get(row):
        case Setting("targets.label_map", dict(entries)):
            listed = (name for names in entries.values() if isinstance(names, list) for name in names)
            if unserved := ", ".join(name for name in listed if name in obstacles):
                why = f"It is in targets.label_map, but [branches] lacks {unserved}."
                return Imported(row.file, row.setting, "left", why)
    return row


def _if_replaced(row: Imported, found: ImportedSetup, rows: Sequence[Imported]) -> Imported:
    """A tool is to be removed only if nothing that it does is left."""
    removal = found.meanings.get(row)
    if not isinstance(removal, Remove):
        return row
    its_own = (other for other in rows if other.file == row.file or other.file in removal.also_reads)
    if any(other.outcome == "left" and other.setting not in removal.despite for other in its_own):
        return Imported(row.file, row.setting, "left", _KEEP)
    return row


def _avoid_own_label(found: ImportedSetup, project: Project) -> None:
    """Where a bare `backport` asks for one, the bot must not put that label on each that it opens."""
    settings = config.load(overrides=as_tables(found.settings))
    if targets.requested_names(settings, label := settings.pull_request.label):
        found.take(THE_LABELS, ForeignSetting(label, Setting("pull_request.label", f"is a {label}")), project.branches)


def _beside_a_config(found: ImportedSetup) -> tuple[Imported, ...]:
    why = f"{config.USER_CONFIG} exists, and is never replaced. To import, move it away and run `init` again."
    files = dict.fromkeys([*found.targets.values(), *(row.file for row in found.rows)])
    running = (row for row in found.rows if row.outcome == "remove")
    both = "While it stays, a label may start both tools."
    return (
        *(Imported(file, "all", "left", why) for file in files),
        *(Imported(row.file, row.setting, "left", both) for row in running),
    )


def _labels(forge: Forge) -> Sequence[str] | None:
    try:
        labels = forge.labels() if forge.is_online else None
    except ForgeError:
        labels = None
    return None if labels is None else sorted(labels)


def _labelled(settings: config.Config, project: Project) -> Iterator[str]:
    """The branches that the repository's labels ask for. Some tools keep no other list."""
    asked = (name for label in project.labels() or () for name in targets.requested_names(settings, label))
    return (name for name in targets.expand(settings, asked, project.branches) if name in project.branches)


def _shadowed(found: ImportedSetup, joined: config.Config, project: Project) -> Iterator[ForeignSetting]:
    """Labels for which a workflow's pattern names a branch, and the joined settings do not."""
    for row, meaning in list(found.meanings.items()):
        is_pattern = isinstance(meaning, Setting) and meaning.key in ("targets.label_patterns", "targets.label_map")
        if isinstance(meaning, Setting) and is_pattern and row.file.startswith(workflows.FOLDER):
            alone = config.load(overrides=as_tables({"targets.label_patterns": [], meaning.key: meaning.value}))
            for label in project.labels() or ():
                lost = set(targets.requested_names(alone, label)) - set(targets.requested_names(joined, label))
                for name in sorted(lost.intersection(project.branches)):
                    why = f"Another pattern takes it first, so it does not ask for {name} as in {row.file}."
                    yield ForeignSetting(label, Unhonoured(why))


def _skip_labels(settings: config.Config, project: Project) -> Iterator[ForeignSetting]:
    """No tool's file need name these: a script or a habit may be all that heeds them."""
    for label in project.labels() or ():
        words = " ".join(re.findall(r"[^\W_]+", label.casefold()))
        if has_label([label], settings.targets.skip_labels) or not _REFUSAL.search(words):
            continue
        if _REFUSAL.fullmatch(words):
            yield ForeignSetting(label, Setting("targets.skip_labels", [label]))
        else:
            yield ForeignSetting(label, Unhonoured("If it stops every backport, add it to targets.skip_labels."))


def _obstacles(places: Places, branches: Branches, wanted: Sequence[str], named: Sequence[str]) -> dict[str, str]:
    """Why some of the other tool's branches do not become active. Each that does is swept every night."""
    if places.remote and not named:
        places.remote.tips(wanted)  # in one fetch
    cutoff = branches.trunk_tip.committed - _IN_USE.total_seconds()

    def obstacle(name: str) -> str:
        if name not in branches.names:
            return "There is no such branch."
        if named:
            return "" if name in named else "Not named by --to."
        is_idle = branches.tip(name).committed < cutoff
        return "No commit for a year. If it is still served, add it to [branches]." if is_idle else ""

    return {name: why for name in wanted if (why := obstacle(name))}
