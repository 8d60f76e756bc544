"""cherry_picker's .cherry_picker.toml."""

import tomllib
from collections.abc import Iterator

from backportbot.forge.github.action_inputs import Setting, Unhonoured
from backportbot.setup.importing.findings import NO_COUNTERPART, NO_DRAFTS, ForeignSetting

FILE = ".cherry_picker.toml"
_FROM_THE_CLONE = ("team", "repo", "check_sha")
# Switched off, each of these is what the bot does anyway.
_SWITCHES = {
    "fix_commit_msg": Unhonoured("A pick keeps its message, so #N does not become GH-N."),
    "draft_pr": NO_DRAFTS,
    "require_version_in_branch_name": Unhonoured("Any name will do for one of the config's [branches]."),
}


def read(text: str) -> Iterator[ForeignSetting]:
    for name, value in tomllib.loads(text).items():
        if name == "default_branch":
            yield ForeignSetting(name, Setting("repository.trunk", value))
        elif name in _FROM_THE_CLONE:
            yield ForeignSetting(name, Unhonoured("Not needed: the clone's remote says which repository this is."))
        elif value or name not in _SWITCHES:
            yield ForeignSetting(name, _SWITCHES.get(name, NO_COUNTERPART))
