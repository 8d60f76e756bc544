"""Finds other tools' files, and joins what they say into settings that are known to load."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from backportbot import config
from backportbot.dialects.forgejo import FORGEJO
from backportbot.errors import SettingsError
from backportbot.forge.forgejo.workflows import folders
from backportbot.forge.github.action_inputs import Setting, Unhonoured, as_tables
from backportbot.model.reports import Imported
from backportbot.setup import workflows
from backportbot.setup.importing import actions, backportrc, cherry_picker, mergify
from backportbot.setup.importing.findings import ForeignSetting, Project, Remove, TargetBranches, reading

_MEANS_SOMETHING_EMPTY = "targets.label_patterns"
_JOINS_THE_DEFAULT = "targets.skip_labels"


class ImportedSetup(NamedTuple):
    settings: dict[str, Any]  # by TABLE.KEY
    targets: dict[str, str]  # each branch, and the file that names it
    rows: list[Imported]
    meanings: dict[Imported, Setting | Remove]  # of the rows that are not left

    def take(self, file: str, finding: ForeignSetting, branches: Collection[str]) -> None:
        def note(outcome: Literal["carried", "left", "remove"], detail: str) -> None:
            row = Imported(file, finding.setting, outcome, detail)
            if row not in self.rows:
                self.rows.append(row)
            if outcome != "left" and isinstance(finding.meaning, Setting | Remove):
                self.meanings[row] = finding.meaning

        match finding.meaning:
            case TargetBranches(names):
                self.targets.update({name: file for name in names if name not in self.targets})
            case Remove(how):
                note("remove", how)
            case Unhonoured(why):
                note("left", why)
            case Setting(key, value) if value not in ([], {}) or key == _MEANS_SOMETHING_EMPTY:
                if obstacle := self._set(key, value, branches):
                    note("left", obstacle)
                else:
                    note("carried", f"{key} = {json.dumps(value, ensure_ascii=False)}")

    def _set(self, key: str, value: Any, branches: Collection[str]) -> str | None:
        """Says what stood in the way, if anything did."""
        if key == "repository.trunk" and str(value) not in branches:
            return f"There is no branch {value!r}."
        start = list(config.load().targets.skip_labels) if key == _JOINS_THE_DEFAULT else value
        earlier = self.settings.get(key, start)
        if isinstance(value, list) and isinstance(earlier, list):
            value = earlier + [item for item in value if item not in earlier]
        elif isinstance(value, dict) and isinstance(earlier, dict):
            if taken := [name for name in value if earlier.get(name, value[name]) != value[name]]:
                return f"{key} already has {earlier[taken[0]]!r} for {taken[0]}."
            value = earlier | value
        elif value != earlier:
            return f"{key} is already set to {earlier!r}."
        try:
            config.load(origin="It does not fit", overrides=as_tables({key: value}))
        except SettingsError as error:
            return str(error)
        self.settings[key] = value
        return None


def gather(root: Path, project: Project) -> ImportedSetup:
    """Where two tools disagree, the one that opens pull requests unattended is heard first."""
    found = ImportedSetup({}, {}, [], {})
    with reading(backportrc.FILE):
        path = root / backportrc.FILE
        options = backportrc.parse(path.read_text("utf-8-sig")) if path.is_file() else {}
    for path in _files(root):
        file = path.relative_to(root).as_posix()
        with reading(file):
            for finding in _read(file, path, project, options):
                found.take(file, finding, project.branches)
    return found


def _files(root: Path) -> list[Path]:
    of_mergify = [root / name for name in mergify.FILES if (root / name).is_file()]
    of_actions = [path for folder in folders(FORGEJO) for path in sorted((root / folder).glob("*.y*ml"))]
    paths = (*of_actions, *of_mergify[:1], root / backportrc.FILE, root / cherry_picker.FILE)
    return [path for path in paths if path.is_file()]


def _read(file: str, path: Path, project: Project, of_backportrc: dict[str, Any]) -> Iterator[ForeignSetting]:
    if file == backportrc.FILE:
        yield from backportrc.read(of_backportrc)
    elif file == cherry_picker.FILE:
        yield from cherry_picker.read(path.read_text("utf-8-sig"))
    elif file in mergify.FILES:
        yield from mergify.read(workflows.parse(path), project)
    elif actions.may_backport(path.read_text("utf-8", "replace")):
        yield from actions.read(workflows.parse(path), has_label_mapping="branchLabelMapping" in of_backportrc)
