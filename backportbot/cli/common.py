"""What the commands share: options, and reporting errors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from backportbot.cli import output
from backportbot.errors import BackportbotError, ExitCode
from backportbot.render.invocation import Invocation

if TYPE_CHECKING:
    from backportbot.api import Bot

SourcesArgument = Annotated[
    list[str],
    typer.Argument(metavar="SOURCE...", help="Pull or merge requests (19410, a URL), commits, or ranges A..B."),
]
Branch = Annotated[str, typer.Argument(metavar="BRANCH", help="A release branch.")]
To = Annotated[
    list[str] | None, typer.Option("--to", metavar="BRANCH", help="A release branch or an alias. Repeat for more.")
]
IssueOption = Annotated[int | None, typer.Option("--issue", min=1, metavar="N", help="The tracking issue.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and write nothing.")]
Local = Annotated[bool, typer.Option("--local", help="Make local branches, and post nothing.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use the last fetch, and no network.")]
Together = Annotated[bool, typer.Option("--together", help="One pull or merge request for all the changes.")]
PushRemote = Annotated[str | None, typer.Option(metavar="NAME", help="Push to this fork: a remote, or owner/name.")]
Upstream = Annotated[
    str | None, typer.Option(metavar="NAME", help="Take fixes from this repository: a remote, or owner/name.")
]


class Globals(NamedTuple):
    directory: Path
    config_file: Path | None
    remote: str | None
    verbose: bool

    def bot(self, progress: Callable[[str], None] | None = None, *, fork: bool = False) -> "Bot":
        from backportbot.api import Bot  # late, so that --help and completion stay quick

        return Bot(self.directory, config=self.config_file, remote=self.remote, progress=progress, fork=fork)

    def invocation(self, **options: object) -> Invocation:
        """For a command that the user may run next, from where they ran this one."""
        clone = self.directory if self.directory != Path() else None
        flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
        return Invocation.of({"-C": clone, "--config": self.config_file, "--remote": self.remote}, flags)


@contextmanager
def reporting(as_json: bool) -> Iterator[None]:
    """Ends a command with one message, and no traceback, when it cannot go on."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (BackportbotError, OSError) as caught:
        error = BackportbotError.of_file(caught) if isinstance(caught, OSError) else caught
        output.fail(error, as_json=as_json)
        raise typer.Exit(error.exit_code) from None
    except KeyboardInterrupt:
        cure = "Run it again to complete what is missing."
        output.fail(BackportbotError("interrupted", f"Interrupted. {cure}"), as_json=as_json)
        raise typer.Exit(ExitCode.INTERRUPTED) from None


@contextmanager
def opened(context: typer.Context, as_json: bool) -> Iterator["Bot"]:
    with reporting(as_json):
        given: Globals = context.obj
        yield given.bot(output.progress, fork=True)
