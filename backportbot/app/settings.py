"""A run's options, and finding the repository's config and templates."""

from pathlib import Path, PurePosixPath
from typing import cast

from backportbot import config
from backportbot.backport.manual.state import RunOptions
from backportbot.changes.branches import tip_on
from backportbot.changes.remotes import Remotes
from backportbot.errors import SettingsError
from backportbot.git.repository import Repository
from backportbot.model import Commit
from backportbot.render.invocation import Invocation
from backportbot.render.templates import Renderer


class Options(RunOptions, frozen=True, kw_only=True):
    issue: int | None = None
    dry_run: bool = False
    details: bool = True  # whether to work out what a pick's short summary does not show
    # In the Action: the branch whose config and templates count, whatever is checked out.
    trusted_branch: str | None = None
    run_commands: bool = True
    settings_commit: str | None = None  # whose config and templates to read, in place of the work tree's

    def invocation(self, root: Path) -> Invocation:
        """The options that a posted command keeps. Its reader has another clone, so no path outside one is told."""
        places = cast(dict[str, str], self.overrides.get("repository", {}))
        given = Path(self.config_file or "")
        path = root / given if self.trusted_branch else given.resolve()
        shared = self.config_file and path.is_relative_to(root) and path.relative_to(root).as_posix()
        after = {
            "--issue": self.issue,
            "--push-remote": places.get("push_remote"),
            "--upstream": places.get("upstream"),
        }
        return Invocation.of({"--config": shared, "--remote": places.get("remote")}, after)


def load(repository: Repository, options: Options) -> tuple[config.Config, Renderer]:
    """From the trusted branch if there is one, else from the work tree, or from HEAD in a bare clone."""
    trusted = _trusted_commit(repository, options.trusted_branch) if options.trusted_branch else None
    head = options.settings_commit or (repository.history.find("HEAD") if repository.is_bare else None)
    commit = trusted or (repository.history.commit(head) if head else None)

    def files(folder: PurePosixPath, pattern: str) -> dict[str, bytes]:
        if commit is None:
            return {path.name: path.read_bytes() for path in (repository.root / folder).glob(pattern) if path.is_file()}
        below = repository.snapshot(commit).files("/".join(folder.parts))
        ids = {PurePosixPath(path): entry.id for path, entry in below if entry.is_file}
        return {p.name: repository.objects.read(ids[p]) for p in ids if p.parent == folder and p.match(pattern)}

    given = Path(options.config_file) if options.config_file else None
    path = PurePosixPath(given.as_posix() if given else config.USER_CONFIG)
    try:
        content = given.read_bytes() if given and not trusted else files(path.parent, path.name).get(path.name)
    except OSError:
        content = None
    if given and content is None:
        raise SettingsError("bad_config", f"Cannot read the config file {given}. Check its path.")
    origin = f"{path}, with the Action's inputs" if trusted and options.overrides else str(path)
    if options.settings_commit:
        origin += " on the default branch"
    settings = config.load(content or b"", origin, options.overrides)
    folder = settings.repository.templates
    return settings, Renderer(files(PurePosixPath(folder), "*.j2"), folder)


def _trusted_commit(repository: Repository, branch: str) -> Commit:
    history = repository.history
    # The default branch is usually what is checked out, and then an idle event fetches nothing.
    if (head := history.find("HEAD")) and head == history.find(f"refs/remotes/origin/{branch}"):
        return history.commit(head)
    remotes = Remotes(repository, "origin", config.load().network, offline=False)
    return history.commit(tip_on(remotes.named("origin"), branch, {}))
