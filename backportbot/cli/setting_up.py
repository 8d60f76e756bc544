"""init, doctor, demo and action."""

import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from backportbot.cli import output
from backportbot.cli.common import DryRun, JsonOption, Offline, To, opened, reporting
from backportbot.errors import ExitCode

_IMPORTED = {
    "carried": ("carried over from", "setting", "as"),
    "left": ("not carried over from", "setting", "why"),
    "remove": ("to remove", "tool", "how"),
}


def init(
    context: typer.Context,
    to: To = None,
    action: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO@COMMIT", help="Default: a copy of this version.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Renew the workflows, with your additions. The config stays.")
    ] = False,
    catch_up_every: Annotated[
        str | None, typer.Option(metavar="INTERVAL", help="From 15m to 24h. Default: as it is, or 1h.")
    ] = None,
    no_import: Annotated[bool, typer.Option("--no-import", help="Do not read other tools' settings.")] = False,
    offline: Offline = False,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Write the config and the workflows, for you to commit.

    A new config takes over the settings of korthout/backport-action, Mergify, .backportrc.json and .cherry_picker.toml.
    Without --to, the active branches are theirs, or else the release branches that are still worked on.

    Example: backportbot init --to v1.x
    """
    with opened(context, as_json) as bot:
        found = bot.init(
            to=to,
            action=action,
            catch_up_every=catch_up_every,
            force=force,
            no_import=no_import,
            offline=offline,
            dry_run=dry_run,
        )
    if as_json:
        output.document(found)
    else:
        output.table(("file", "would be" if dry_run else "result"), [(row.path, row.outcome) for row in found])
        for outcome, heading in _IMPORTED.items():
            if rows := [(row.file, row.setting, row.detail) for row in found.imported if row.outcome == outcome]:
                output.say()
                output.table(heading, rows)
        has_relay = any(row.path.endswith("backportbot-relay.yml") for row in found)
        step = "put the relay workflow on each release branch too" if has_relay else "give the job a token"
        output.say(f"\nCommit these, {step}, and run `backportbot doctor`.")


def doctor(context: typer.Context, as_json: JsonOption = False) -> None:
    """Check the config, templates, git, token, branches, labels and workflows.

    Example: backportbot doctor
    """
    with opened(context, as_json) as bot:
        found = bot.doctor()
    if as_json:
        output.document(found)
    else:
        output.table(("check", "result", "detail"), [(row.check, row.level, row.detail) for row in found])
    raise typer.Exit(ExitCode.NEEDS_PERSON if any(row.level == "problem" for row in found) else ExitCode.DONE)


def demo(context: typer.Context) -> None:
    """Build a small repository and run the real jobs on it. Needs no token or network.

    Example: backportbot demo
    """
    with (
        reporting(False),
        tempfile.TemporaryDirectory(prefix="backportbot-demo-", ignore_cleanup_errors=True) as folder,
    ):
        from backportbot.api import build_demo

        # The page outlasts the repository.
        page = Path(tempfile.mkdtemp(prefix="backportbot-page-"), "release.html")
        for explanation, command in build_demo(Path(folder), page):
            output.say(f"# {explanation}.\n$ backportbot {command}")
            words = ["-C", folder, "--quiet", *shlex.split(command)]
            code = context.find_root().command.main(words, standalone_mode=False)
            if code and code > ExitCode.NEEDS_PERSON:
                raise typer.Exit(code)
            output.say()


def action(context: typer.Context, dry_run: DryRun = False, as_json: JsonOption = False) -> None:
    """Answer the event that started this CI job. The files that `init` writes call this.

    Example: GITHUB_EVENT_NAME=push GITHUB_EVENT_PATH=event.json backportbot action
    """
    with reporting(as_json):
        from backportbot.ci import gitlab_job
        from backportbot.ci.github_action import outputs, run

        is_gitlabs = gitlab_job.is_running()
        start = gitlab_job.run if is_gitlabs else run.run
        finished = start(context.obj.directory, context.obj.config_file, output.progress, dry_run=dry_run)
        outputs.write(finished.report)
        if as_json:
            output.document(finished.report)
        elif finished.report.results or not finished.report.error:
            output.results(finished.report.results)
        if not is_gitlabs:
            for annotation in outputs.annotations(finished):
                typer.echo(annotation, err=as_json)
        elif finished.report.error:
            output.fail(finished.report.error, as_json=False)
    raise typer.Exit(finished.exit_code)
