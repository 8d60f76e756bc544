"""The pull request that prepares a branch's release."""

from msgspec import Struct

from backportbot.backport.publish import edited_text
from backportbot.backport.publish.pull_request import as_it_is_now
from backportbot.changes.places import Places
from backportbot.conventions import commit_messages
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Pull
from backportbot.release.preparing.release_commit import ReleaseCommit
from backportbot.render import markdown, markers
from backportbot.render.markers import ReleaseMarker
from backportbot.render.templates import Renderer


class ReleasePulls(Struct, frozen=True):
    forge: Forge
    places: Places
    renderer: Renderer

    def find(self, branch: str, head: str, state: str = "open") -> Pull | None:
        if not self.forge.is_online:
            return None
        return next(self.forge.pulls.recent(state, base=branch, head=head, head_repository=self.places.push_home), None)

    def tag_under_way(self, branch: str, head: str) -> str | None:
        pull = self.find(branch, head)
        marker = markers.read(pull.body, ReleaseMarker) if pull else None
        return marker.tag if marker else None

    def save(self, writer: ForgeWriter, branch: str, head: str, tag: str, made: ReleaseCommit) -> Pull:
        """Opens it, or renews the bot's own part of its title and description."""
        title = commit_messages.release_title(tag)
        text = self.renderer.render(
            "prepare",
            branch=markdown.code(branch),
            tag=markdown.code(tag),
            files=list(map(markdown.code, made.files)),
            doubts=list(map(markdown.escape, made.doubts)),
        )
        marker = ReleaseMarker(branch, tag, edited_text.digests(text))
        pull = self.find(branch, head)
        if not pull:
            return writer.open_pull(self.places.push_home, head, branch, title, markers.sign(text, marker), False)[0]
        if markers.read(pull.body, ReleaseMarker) == marker:
            return pull
        pull = as_it_is_now(self.forge, pull)
        earlier = markers.read(pull.body, ReleaseMarker)
        body = edited_text.renewed(markers.unsigned(pull.body).strip(), earlier.blocks if earlier else (), text)
        is_own_title = earlier and pull.title == commit_messages.release_title(earlier.tag)
        return writer.edit_pull(pull, title if is_own_title else pull.title, markers.sign(body, marker))
