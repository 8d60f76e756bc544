"""The files that set the bot up in a project, on any forge. They are no news to the project's users."""

from collections.abc import Collection

from backportbot.conventions.patterns import compiled_on_use

_OWN = compiled_on_use(
    r"\.(?:github|gitlab|forgejo|gitea)/(?:workflows/|actions/)?backportbot(?:(?:-[\w-]+)?\.(?:ya?ml|toml)|/.+)"
)
_INCLUDES_ITS_JOBS = ".gitlab-ci.yml"


def only_set_up_the_bot(paths: Collection[str]) -> bool:
    others = [path for path in paths if path != _INCLUDES_ITS_JOBS]
    return bool(others) and all(map(_OWN.fullmatch, others))
