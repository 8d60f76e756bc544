"""The checklist on a tracking issue, derived from facts on every run."""

from collections.abc import Iterator, Mapping, Sequence

from backportbot import dialects, notices
from backportbot.backport.existing.lookup import ExistingBackports
from backportbot.backport.publish.comments import Comments
from backportbot.backport.stages import Outcome
from backportbot.config import Config
from backportbot.conventions import checklist_lines, targets
from backportbot.conventions.checklist_lines import BY_HAND, DONE, LISTED
from backportbot.forge.protocol import Forge, ForgeWriter
from backportbot.model import Comment, Key, Pull
from backportbot.model.hosted import Wanted
from backportbot.model.reports import ItemState
from backportbot.render import markdown, markers
from backportbot.render.markers import ChecklistMarker, Holder, Item, SourceState
from backportbot.tracking.checklist import pairing
from backportbot.tracking.checklist.listing import Listing
from backportbot.tracking.checklist.states import Facts, item_of
from backportbot.tracking.owners import Owners

_FROM_STATUS: dict[SourceState, ItemState] = {"queued": "queued", "failed": "queued", "conflict": "conflict"}
_LONGEST_TITLE = 100
_PAGE = 250
_ROUNDS = 4


class Checklist:
    def __init__(
        self,
        listing: Listing,
        backports: ExistingBackports,
        forge: Forge,
        comments: Comments,
        owners: Owners,
        config: Config,
        upstream: str,
    ) -> None:
        self.listing, self.issue, self.branch = listing, listing.issue, backports.branch
        self._backports, self._forge, self._comments = backports, forge, comments
        self._owners, self._config, self._upstream = owners, config, upstream
        self._labelled: dict[Key, ItemState] = {}
        self._aliases: Mapping[Key, tuple[Key, ...]] = {}  # a backport's number, to its originals

    @property
    def pages(self) -> list[Comment]:
        return self._comments.own(self.listing.comments, self._is_page)

    def read_labels(self) -> None:
        """Learns of requests that have no pull request yet from the status labels on their sources."""
        self._labelled = {key: state for status in _FROM_STATUS for key, state in self._with_status(status).items()}

    def read_chains(self) -> None:
        """People name the backport that they picked from; the checklist names the original."""
        stated = self._backports.pulls.backports_since(self.issue.created_at)
        self._aliases = {} if self._upstream else self._backports.originals(stated)

    def items(self, outcomes: Sequence[Outcome] = (), *, were_asked: bool = True) -> list[Item]:
        """`outcomes` are what this run found. Without `were_asked` they only refine the items that are there."""
        stored = filter(None, (markers.read(page.body, ChecklistMarker) for page in self.pages))
        earlier = {item.source: item for marker in stored for item in marker.items}
        found = {key: outcome for outcome in outcomes for key in outcome.change.keys}
        pulls: dict[Key, list[Pull]] = {}
        for pull, sources in self._backports.pulls.backports_since(self.issue.created_at):
            for source in (key for named in sources for key in self._aliases.get(named, (named,))):
                pulls.setdefault(source, []).append(pull)
        asked = {source for source, claims in pulls.items() if any(map(self._is_current, claims))}
        asked |= {*self._labelled, *(found if were_asked else ())}
        asked |= {source for source, item in earlier.items() if _was_asked(item)}

        def facts(source: Key) -> Facts:
            said = self.listing.listed.get(source, [])
            claims = pulls.get(source) or pairing.declared(self.listing, self._backports, source)
            best = self._backports.best(claims).pull
            stands = best and (best.is_open or best.merge_commit)
            clues = source, found.get(source), earlier.get(source)
            unstated = None if stands else pairing.unstated(self.listing, self._backports, *clues)
            return Facts(
                source,
                unstated or best or next((pull for pull in claims if pull.is_open), None),
                bool(claims),
                said,
                self.listing.last_word(source),
                any(listed.at == self.issue.created_at for listed in said),
                self._labelled.get(source),
                found.get(source),
                earlier.get(source),
                source in asked,
                bool(unstated),
                is_no_change=not were_asked and source not in found,
            )

        made = (item_of(facts(source), self._config) for source in {*asked, *self.listing.listed})
        return sorted(
            pairing.without_backports(list(filter(None, made))), key=lambda item: (len(item.source), item.source)
        )

    def update(self, writer: ForgeWriter, outcomes: Sequence[Outcome] = (), *, were_asked: bool = True) -> None:
        with notices.bookkeeping(f"The checklist on {self.issue.thread} was not updated"):
            self._update(writer, outcomes, were_asked=were_asked)

    def _update(self, writer: ForgeWriter, outcomes: Sequence[Outcome], *, were_asked: bool) -> None:
        """Writes, then reads the facts again until they hold still, so that no concurrent run's item is lost."""
        for _ in range(_ROUNDS):
            items = self.items(outcomes, were_asked=were_asked)
            holders = self._holders(items)
            if not were_asked:  # only a run that has looked at every item again reminds anyone
                holders = self._owners.remind(writer, items, holders, self.issue.number, self.branch)
            if not self._write(writer, list(self._render(items, holders, self._titles(items, outcomes)))):
                break
            self._forge.forget()
            stuck = [] if self._upstream else [(targets.status_label(self._config, "conflict", self.branch), "all")]
            self._forge.expect(Wanted(branches=[self.branch], labels=stuck))
            self._backports.pulls.reload()
            self._labelled |= self._with_status("conflict")
        if self._config.tracking.tick_boxes:
            self._tick(writer, {item.source for item in items if item.state in DONE})

    def _holders(self, items: Sequence[Item]) -> dict[Key, Holder]:
        stored = filter(None, (markers.read(page.body, ChecklistMarker) for page in self.pages))
        earlier = dict(pair for marker in stored for pair in marker.holders)
        return self._owners.holders(items, earlier, self._backports.pulls.read, self.listing, self.branch)

    def _titles(self, items: Sequence[Item], outcomes: Sequence[Outcome]) -> dict[Key, str]:
        """They are stored, so that a run about one change need not read all the others."""
        stored = filter(None, (markers.read(page.body, ChecklistMarker) for page in self.pages))
        known = dict(pair for marker in stored for pair in marker.titles)
        known |= {each.change.keys[0]: each.change.title for each in outcomes if len(each.change.keys) == 1}
        titles = {item.source: known.get(item.source) or self._owners.title_of(item.source) for item in items}
        return {source: _shortened(title) for source, title in titles.items() if title}

    def _write(self, writer: ForgeWriter, texts: list[str]) -> bool:
        """Whether anything had to change."""
        before, known = self.pages, self.listing.comments
        if [page.body for page in before] == texts or self._comments.is_anothers(known, self._is_page, texts[0]):
            return False
        kept = self._comments.settle(writer, self.issue.thread, known, self._is_page, lambda _: texts)
        self.listing.comments = [comment for comment in known if comment not in before] + kept
        return True

    def _with_status(self, status: SourceState) -> dict[Key, ItemState]:
        label = targets.status_label(self._config, status, self.branch)
        sources = [] if self._upstream else self._forge.issues.labelled(label)
        return {Key(source.number): _FROM_STATUS[status] for source in sources if source.is_pull and not source.is_open}

    def _is_current(self, pull: Pull) -> bool:
        return pull.is_open or bool(pull.closed_at and pull.closed_at >= self.issue.created_at)

    def _is_page(self, body: str) -> bool:
        marker = markers.read(body, ChecklistMarker)
        return bool(marker and marker.branch == self.branch)

    def _render(self, items: list[Item], holders: Mapping[Key, Holder], titles: Mapping[Key, str]) -> Iterator[str]:
        start, size, page = 0, _PAGE, 1
        while start < len(items) or page == 1:
            shown = items[start : start + size]
            text = checklist_lines.render(
                self._comments.renderer, self._upstream, self.branch, shown, items, page, holders, titles
            )
            held = tuple((item.source, holders[item.source]) for item in shown if item.source in holders)
            titled = tuple((item.source, titles[item.source]) for item in shown if item.source in titles)
            signed = markers.sign(text, ChecklistMarker(self.branch, tuple(shown), held, titled))
            if len(signed) > dialects.current().limits.body and size > 1:
                size //= 2
            else:
                yield signed
                start, page = start + size, page + 1

    def _tick(self, writer: ForgeWriter, done: set[Key]) -> None:
        def rows(body: str) -> list[int]:
            unticked = [line for line in checklist_lines.parse(body) if line.has_box and not (line.done or line.struck)]
            owed = {line.row for line in unticked if self._key_of(line.source) not in done}
            return sorted({line.row for line in unticked} - owed)

        # An edit replaces the whole text, so it is read again at the last moment.
        fresh = self._forge.issues.get(self.issue.thread) if rows(self.issue.body) else None
        if fresh and (ticked := rows(fresh.body)):
            writer.edit_issue(fresh.number, checklist_lines.tick(fresh.body, ticked))

    def _key_of(self, source: Key) -> Key:
        return source if source.number else self.listing.key_of(source)


def _shortened(title: str) -> str:
    title = markdown.one_line(title)
    return title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 1]}…"


def _was_asked(item: Item) -> bool:
    """A backport that states its source keeps its item on the list by itself."""
    return item.note == BY_HAND or (item.note != LISTED and not item.backport)
