"""Fetches the branches that a merge asks for, while the rest of the bot loads. It can only make a run faster."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from backportbot.app import settings
from backportbot.changes.places import Places
from backportbot.changes.remotes import Remotes
from backportbot.conventions import targets
from backportbot.git.repository import Repository
from backportbot.model import Pull


def fetch_targets(
    merged: Pull | str,
    clone: Path,
    default_branch: str,
    config_file: str,
    overrides: Mapping[str, object],
    to: Sequence[str],
) -> None:
    """`merged` is a pull request, or a pushed commit. Of the two, the commit costs a request."""
    options = settings.Options(
        directory=str(clone), config_file=config_file or None, overrides=dict(overrides), trusted_branch=default_branch
    )
    with closing(Repository(clone)) as repository:
        if not repository.shallow_commits():  # a whole clone has the branches already
            return
        # Git packs each file anew that the branch has another version of. A job's clone need not be small.
        repository.git = repository.git.extended({}, "-c", "core.looseCompression=0")
        config, _ = settings.load(repository, options)
        remotes = Remotes(repository, "origin", replace(config.network, max_wait=0), offline=False)
        places = Places(remotes, config.repository)
        places.need_the_jobs_repository()
        pulls = remotes.site.forge(places.home).pulls.holding(merged) if isinstance(merged, str) else [merged]
        trunk = config.repository.trunk or default_branch
        pulls = [pull for pull in pulls if pull.merge_commit and pull.base == trunk]
        asked = [*to, *(request.branch for pull in pulls for request in targets.requests(config, pull))]
        if pulls and (active := {name for name in asked if name in config.branches or not config.branches}):
            places.need_remote().tips(sorted(active))
