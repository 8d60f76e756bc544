"""The command line's entry: global options, and the list of commands."""

import atexit
import gc
import inspect
import io
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from backportbot import __version__, lazy_imports
from backportbot.cli import backporting, by_hand, output, releasing, setting_up, tracking, why
from backportbot.cli.common import Globals
from backportbot.errors import ExitCode, UsageError

app = typer.Typer(
    name="backportbot",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Try: backportbot demo",
)
_PANELS = {
    "Backports": {
        "pick": backporting.pick,
        "check": backporting.check,
        "sweep": backporting.sweep,
        "find": backporting.find,
        "why": why.why,
    },
    "Conflicts": {"resolve": by_hand.resolve, "continue": by_hand.resume, "skip": by_hand.skip, "abort": by_hand.abort},
    "Tracking": {"track": tracking.track, "labels": tracking.labels},
    "Releases": {
        "status": releasing.status,
        "notes": releasing.notes,
        "cut": releasing.cut,
        "prepare": releasing.prepare,
        "release": releasing.release,
    },
    "Set-up": {
        "init": setting_up.init,
        "doctor": setting_up.doctor,
        "demo": setting_up.demo,
        "action": setting_up.action,
    },
}


def _with_example(manual: str) -> str:
    """A command's entry in the list of them."""
    summary, *_, example = inspect.cleandoc(manual).split("\n\n")
    return f"{summary} [dim]{example}[/dim]"


for _panel, _commands in _PANELS.items():
    for _name, _command in _commands.items():
        app.command(_name, rich_help_panel=_panel, short_help=_with_example(_command.__doc__ or ""))(_command)  # type: ignore[type-var]


def _show_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"backportbot {__version__}")
        raise typer.Exit


@app.callback()
def global_options(
    context: typer.Context,
    directory: Annotated[Path, typer.Option("-C", metavar="DIR", help="Work in this clone.")] = Path(),
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Read settings from this file.")] = None,
    remote: Annotated[str | None, typer.Option(metavar="NAME", help="The remote with the release branches.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show details, and git and API calls.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show no warnings.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Backport merged fixes to release branches, and know when a release is ready."""
    output.start_logging(verbose=verbose, quiet=quiet)
    context.obj = Globals(directory, config, remote, verbose)


def _keep_only_named_commands(words: list[str]) -> None:
    """Typer would build every command in order to run one. Help, completion, a typo and the demo need them all."""
    named = [command for command in app.registered_commands if command.name in words]
    if named and not {"-h", "--help", "demo"}.intersection(words):
        app.registered_commands = named


def main() -> None:
    lazy_imports.turn_on()
    gc.set_threshold(1_000_000)  # a run makes millions of small tuples, and hardly a cycle
    sys.setswitchinterval(0.0005)  # threads only feed git, which would stand idle while they wait for their turn
    atexit.register(gc.freeze)  # freeing them one by one at exit would take a tenth of a long run
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # the locale may not be UTF-8
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled job cleans up as Ctrl-C does
    _keep_only_named_commands(sys.argv[1:])
    if "--json" not in sys.argv:
        app(prog_name="backportbot")
    try:
        sys.exit(app(prog_name="backportbot", standalone_mode=False))
    except typer.TyperException as error:
        output.fail(UsageError("usage", error.format_message()), as_json=True)
        sys.exit(ExitCode.USAGE)
