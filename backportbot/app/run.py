"""The life of one run: it opens the clone, gathers warnings, and leaves nothing behind."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from backportbot import notices
from backportbot.app.readers import Readers
from backportbot.app.settings import Options
from backportbot.conventions import references
from backportbot.errors import BackportbotError
from backportbot.git.repository import Repository


@contextmanager
def clone(directory: str) -> Iterator[Repository]:
    try:
        with closing(Repository(Path(directory))) as repository:
            yield repository
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BackportbotError.of_file(error) from None


@contextmanager
def started(options: Options, progress: Callable[[str], None] | None) -> Iterator[Readers]:
    with notices.collecting(progress), clone(options.directory) as repository:
        readers = Readers(repository, options)
        with closing(readers), references.belonging_to(readers.own_names):
            yield readers
