"""`init`: the config and the CI files that a repository needs."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from backportbot import config, notices
from backportbot.backport.publish.publishers import Publisher
from backportbot.changes import release_branches
from backportbot.changes.branches import Branches
from backportbot.changes.places import Places
from backportbot.errors import UsageError
from backportbot.forge.gitlab import ci_file
from backportbot.forge.protocol import Forge
from backportbot.git.process import decode, encode
from backportbot.git.repository import Repository
from backportbot.model.reports import InitReport, Written
from backportbot.setup import (
    carrying,
    committable,
    gitlab_ci,
    layouts,
    scaffolding,
    switching,
    triggers,
    workflow_edits,
    workflows,
)

_MAIN = f"{workflows.FOLDER}/{workflows.MAIN}"
_RELAY = f"{workflows.FOLDER}/{workflows.RELAY}"
_CATCH_UP = f"{workflows.FOLDER}/{workflows.CATCH_UP}"


class Initialiser(Struct, frozen=True):
    repository: Repository
    places: Places
    branches: Branches
    forge: Forge
    publisher: Publisher
    settings: config.Config
    layout: layouts.Layout

    def init(
        self, named: Sequence[str], action: str | None, interval: str | None, *, force: bool, imports: bool
    ) -> InitReport:
        """Never replaces the config, and without `force` only adds to what a workflow listens for."""
        if self.repository.is_bare:
            raise UsageError("bare", "`init` writes files to commit, so it needs a clone with a work tree.")
        self._check_options(action, interval)
        cron = triggers.cron(interval) if interval is not None else None
        switch = (
            switching.plan(self.repository, self.places, self.branches, self.forge, named)
            if imports
            else switching.Switch()
        )
        targets = list(dict.fromkeys([*self.settings.branches, *named]) or switch.targets or self._guessed_branches())
        for target in named or targets:
            self.branches.tip(target)
        if not targets:
            notices.warn(f"No release branch was recognised. List yours in {config.USER_CONFIG}.")
        if self.layout.kind == "github":
            written = self._write_the_actions(targets, action, switch.tables, cron, force=force)
        elif self.layout.kind == "gitlab":
            written = self._write_gitlabs_jobs(force=force)
        else:
            written = self._write_plain_workflows(targets, cron, force=force)
        rows = [self._write_config(targets, switch.tables), *written]
        copy = self.layout.copy
        texts = [row.path for row in rows if not row.path.endswith("/")]
        rows += self._make_committable(texts, [*dict(copy.files())] if len(texts) < len(rows) else [])
        if rows[0].outcome == "kept" and (unlisted := [name for name in targets if name not in self.settings.branches]):
            notices.warn(f"{config.USER_CONFIG} was kept. Add {', '.join(unlisted)} to its [branches] yourself.")
        return InitReport(tuple(rows), notices.warnings(), switch.rows)

    def _check_options(self, action: str | None, interval: str | None) -> None:
        if action and self.layout.kind != "github":
            raise UsageError("bad_action", "--action is for GitHub. Here the job runs a copy of this version.")
        if action and not re.fullmatch(r"(?:\./[\w./-]*|[\w.-]+/[\w./-]+@[\w./-]+)", action):
            raise UsageError("bad_action", f"--action is {action!r}. Write it as OWNER/REPOSITORY@COMMIT.")
        if interval is not None and self.layout.kind == "gitlab":
            raise UsageError("bad_interval", f"--catch-up-every does not apply to GitLab. {gitlab_ci.SCHEDULES}")

    def _write_config(self, targets: Sequence[str], imported: Mapping[str, Any]) -> Written:
        tables = dict(imported)
        if self.layout.kind != "github":  # another person's clone may not tell
            tables["repository"] = {"forge": self.layout.kind, **tables.get("repository", {})}
        values = {"branches": targets, "imported": tables, "today": datetime.now(UTC).date()}
        content = scaffolding.render("backportbot.toml", values)
        return self._write(config.USER_CONFIG, {config.USER_CONFIG: content}, force=False)

    def _write_the_actions(
        self, targets: Sequence[str], action: str | None, imported: Mapping[str, Any], cron: str | None, *, force: bool
    ) -> list[Written]:
        root = self.repository.root
        present_crons = workflows.crons(root, workflows.CATCH_UP) or workflows.crons(root, workflows.MAIN)
        crons = [cron] if cron else present_crons or [triggers.HOURLY]
        in_use = None if force else workflows.action_in_use(root)
        action = action or in_use or carrying.pinned() or f"./{carrying.ACTION.folder}"
        render = partial(self._render, targets, action, imported)
        files = render(crons)
        replaceable = set(files) if force else set()
        if crons != present_crons and self._is_ours_but_for_additions(_CATCH_UP, render(present_crons)[_CATCH_UP]):
            replaceable.add(_CATCH_UP)  # only its schedule changes
        if not force and workflows.has_schedule(root):
            del files[_CATCH_UP]
            notices.warn(f"{workflows.MAIN} still runs the catch-up. `init --force` gives that a workflow of its own.")
        main = self._text(_MAIN)  # before it is renewed
        rows = [
            self._write_workflow(path, fresh.decode(), main, may_replace=path in replaceable, tells=force)
            for path, fresh in files.items()
        ]
        return rows + self._carry(action, {root / path: files[path] for path in files if force}, force=force)

    def _write_plain_workflows(self, targets: Sequence[str], cron: str | None, *, force: bool) -> list[Written]:
        """For Forgejo and Gitea. They use no action, since a server may be unable to fetch one."""
        (main, sweep), copy = self.layout.ci_files, self.layout.copy
        for path in (main, sweep):
            if self._text(path) and not copy.is_used([encode(self._text(path))]):
                raise UsageError("bad_workflow", f"{path} does not run {copy.command}. Remove it, and run this again.")

        def render(crons: Sequence[str], *, is_sweep: bool = False) -> bytes:
            values = {"kind": self.layout.kind, "starter": copy.command, "crons": crons, "sweep": is_sweep}
            pushes = {"push_branches": triggers.pushed_to(self.branches.trunk, targets)}
            return scaffolding.render("forgejo-workflow.yml", values | pushes)

        present = workflows.crons(self.repository.root, workflows.MAIN, main.rpartition("/")[0])
        crons = [cron] if cron else present or [triggers.HOURLY]
        is_retimed = crons != present and self._is_ours_but_for_additions(main, render(present))
        earlier = self._text(main)
        return [
            self._write_workflow(main, render(crons).decode(), earlier, may_replace=force or is_retimed, tells=force),
            self._write_workflow(sweep, render([], is_sweep=True).decode(), earlier, may_replace=force, tells=force),
            self._write_copy(force=force),
        ]

    def _write_gitlabs_jobs(self, *, force: bool) -> list[Written]:
        files, path = gitlab_ci.on_disk(self.repository.root), layouts.GITLAB_JOBS
        stage = gitlab_ci.stage(files)
        if stage == gitlab_ci.ANY_PIPELINES_STAGE:
            cure = f"If a pipeline has no other job, give `.backportbot` a `stage` of yours in {ci_file.MAIN}."
            notices.warn(f"Your stages could not be read, so the jobs are in {stage}, which never runs alone. {cure}")
        fresh = scaffolding.render("gitlab-job.yml", {"stage": stage, "starter": self.layout.copy.command})
        if not self._text(path):
            notices.warn(gitlab_ci.SCHEDULES)
        elif force:
            self._tell_changes(path, self._text(path), fresh.decode())
        return [self._write(path, {path: fresh}, force=force), self._include_the_jobs(), self._write_copy(force=force)]

    def _include_the_jobs(self) -> Written:
        root, path = self.repository.root, ci_file.MAIN
        if gitlab_ci.has_include(gitlab_ci.on_disk(root)):
            return Written(path, "unchanged")
        if not (root / path).exists():
            cure = f"If your pipeline is in another file, delete this one, and include `{gitlab_ci.ENTRY}` there."
            notices.warn(f"{path} is new, and would replace Auto DevOps. {cure}")
        if not (root / path).is_symlink() and (longer := gitlab_ci.with_include(self._text(path))):
            return self._write(path, {path: encode(longer)}, force=True)
        notices.warn(f"{path} was left as it is. Make its `include` a list, and add `- {gitlab_ci.ENTRY}` to that.")
        return Written(path, "kept")

    def _write_copy(self, *, force: bool) -> Written:
        root, name, files = self.repository.root, f"{self.layout.copy.folder}/", dict(self.layout.copy.files())
        unlike = [path for path in files if (root / path).exists() and not _holds(root / path, files[path])]
        if force and unlike:
            shown = ", ".join(path.removeprefix(name) for path in unlike)
            notices.warn(f"In {name}, this version replaces {shown}. If you had edited any, make the edit again.")
        return self._write(name, files, force=force)

    def _carry(self, action: str, written: Mapping[Path, bytes], *, force: bool) -> list[Written]:
        """A copy of the Action stays for as long as a workflow uses it."""
        root, name = self.repository.root, f"{carrying.ACTION.folder}/"
        present = {path: path.read_bytes() for path in (root / workflows.FOLDER).glob("*.y*ml") if path.is_file()}
        if carrying.ACTION.is_used([action.encode(), *{**present, **written}.values()]):
            return [self._write_copy(force=force)]
        if force and (root / name).is_dir():
            self.publisher.keep(partial(carrying.ACTION.remove_leftovers, root, ()))
            notices.warn(f"The workflows use {action}, so the copy in {name} is removed.")
        return []

    def _guessed_branches(self) -> list[str]:
        return release_branches.guess(self.repository, self.places, self.branches)

    def _render(
        self, targets: Sequence[str], action: str, imported: Mapping[str, Any], crons: Sequence[str]
    ) -> dict[str, bytes]:
        settings = config.load(overrides=dict(imported)) if imported else self.settings
        labels_all, trunk = settings.testing.scope == "all", self.branches.trunk
        heard = workflows.testing_pulls(self.repository.root)
        values = {
            "trunk": trunk,
            "action": action,
            "push_branches": triggers.pushed_to(settings.repository.trunk or trunk, targets),
            "workflows": ["backportbot relay", *map(workflows.as_filter, heard)],
            "labels_all": labels_all,
            "request_words": None if labels_all else triggers.request_words(settings),
            "own_labels": triggers.own_labels(settings, targets),
            "own_prefixes": triggers.own_prefixes(settings, targets),
            "crons": crons,
        }
        return {path: scaffolding.render(Path(path).name, values) for path in self.layout.ci_files}

    def _text(self, path: str) -> str:
        file = self.repository.root / path
        return decode(file.read_bytes()) if file.exists() else ""

    def _is_ours_but_for_additions(self, path: str, earlier: bytes) -> bool:
        present = self._text(path)
        return workflow_edits.with_additions(earlier.decode(), present).splitlines() == present.splitlines()

    def _write_workflow(self, path: str, fresh: str, main: str, *, may_replace: bool, tells: bool) -> Written:
        """A new workflow that calls the Action gets the runner and the token of the `main` one."""
        present = self._text(path)
        if not present:
            text = fresh if path == _RELAY else workflow_edits.with_additions(fresh, main, job_only=True)
            return self._write(path, {path: encode(text)}, force=True)
        renewed = workflow_edits.with_additions(workflow_edits.with_new_names(fresh, present), present)
        if may_replace:
            if tells:
                self._tell_changes(path, present, renewed)
            return self._write(path, {path: encode(renewed)}, force=True)
        extended = workflow_edits.with_new_names(present, fresh)
        return self._write(
            path, {path: encode(renewed if extended == present else extended)}, force=extended != present
        )

    def _tell_changes(self, path: str, present: str, renewed: str) -> None:
        for verb, lines in zip(("loses", "gains"), workflow_edits.changed_lines(present, renewed), strict=True):
            if lines:
                shown = ", ".join(f"`{line}`" for line in lines)
                notices.warn(f"{path} {verb} these lines. If that undoes an edit of yours, make it again: {shown}")

    def _make_committable(self, texts: Sequence[str], exact: Sequence[str]) -> list[Written]:
        needed = committable.exceptions(self.repository, [*texts, *exact], exact)
        return [self._write(path, {path: content}, force=True) for path, content in needed.items()]

    def _write(self, name: str, files: dict[str, bytes], *, force: bool) -> Written:
        """`name` is one file, or a folder that is to hold just these."""
        root = self.repository.root
        wanted = {root / path: content for path, content in files.items()}
        outdated = [path for path in wanted if not _holds(path, wanted[path])]
        if not force and any(path.exists() for path in outdated):
            return Written(name, "kept")

        def write() -> None:
            if force and name == f"{self.layout.copy.folder}/":
                self.layout.copy.remove_leftovers(root, wanted)
            for path in outdated:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(wanted[path])

        self.publisher.keep(write)
        return Written(name, "written" if outdated else "unchanged")


def _holds(path: Path, content: bytes) -> bool:
    return path.exists() and path.read_bytes().splitlines() == content.splitlines()
