"""Has the forge make a backport's commits anew, so that they bear its signature."""

from msgspec import Struct

from backportbot import dialects
from backportbot.backport.stages import Backport
from backportbot.changes.places import Places
from backportbot.config import PickSettings
from backportbot.conventions import commit_messages
from backportbot.errors import BackportbotError, Refused
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.git.process import encode
from backportbot.git.repository import Repository
from backportbot.model import Commit, FileChange
from backportbot.model.hosted import Made, Upload

_CURE = 'Set git up to sign (commit.gpgsign), or set pick.commit_via to "git" to push unsigned commits.'


class Signer(Struct, frozen=True):
    repository: Repository
    places: Places
    forge: Forge
    settings: PickSettings

    def is_needed(self, target: str) -> bool:
        if self.settings.commit_via != "auto":
            return self.settings.commit_via == "api"
        return not self.repository.is_set("commit.gpgsign") and self.forge.requires_signatures(target)

    def sign(self, writer: ForgeWriter, backport: Backport) -> str:
        return self.sign_commits(writer, backport.tip, backport.base)

    def sign_commits(self, writer: ForgeWriter, tip: str, base: str) -> str:
        """The new tip, fetched. Each of its commits has exactly the tree that was proposed."""
        if not self.forge.abilities.signed_commits:
            raise _refusal("Its API has no call for that.")
        history = self.repository.history
        commits = history.range(tip, without=[base]).as_fetched().oldest_first().commits()
        parent = Made(commits[0].parents[0], self.repository.before(commits[0]).tree, is_signed=False)
        for commit in commits:
            parent = self._remake(writer, commit, parent)
        self.places.push_remote.fetch_all_of(parent.id)
        return parent.id

    def _remake(self, writer: ForgeWriter, commit: Commit, parent: Made) -> Made:
        files = list(map(self._upload, self.repository.history.files(commit)))
        message = encode(commit_messages.crediting(commit.message, commit.author)).decode(errors="replace")
        try:
            made = writer.make_commit(self.places.push_home, parent, files, message)
        except Refused as error:
            raise _refusal(str(error)) from None
        if made.tree != commit.tree:
            raise _refusal(f"It made other files of {commit.subject!r} than were proposed.")
        if not made.is_signed:
            raise _refusal("It does that only for an App's token or the Action's default one.")
        return made

    def _upload(self, change: FileChange) -> Upload:
        path, old, new = change
        if encode(path).decode(errors="replace") != path:
            raise _refusal(f"Its API cannot name the file {path!a}, which is not UTF-8.")
        if not new:
            assert old
            return Upload(path, old.mode, None)
        is_submodule = new.mode == "160000"
        return Upload(path, new.mode, new.id.encode() if is_submodule else self.repository.objects.read(new.id))


def _refusal(cause: str) -> BackportbotError:
    return BackportbotError(
        "unsigned", f"Nothing was pushed, because {dialects.current().name} could not sign the commits. {cause} {_CURE}"
    )
