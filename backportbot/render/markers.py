"""The hidden, versioned records in what the bot writes. docs/architecture.md describes the format."""

import re
from datetime import datetime
from typing import Annotated, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from backportbot.model import Key, Status
from backportbot.model.reports import ItemState

SourceState = Literal["queued", "conflict", "failed", "open", "done", "dropped"]
_MARKER = re.compile(r"^<!-- backportbot:v1 (\{[^\n]*\}) -->[ \t\r]*$", re.M)


class Marker(Struct, frozen=True, tag_field="kind", omit_defaults=True):
    pass


class BackportMarker(Marker, frozen=True, tag="backport"):
    sources: tuple[Key, ...]  # the keys of the original changes
    target: str
    head: str  # the tip that the bot pushed
    status: Status
    categories: tuple[str, ...] = ()  # those that it is tested for
    issue: int | None = None
    by_hand: bool = False
    with_prerequisites: bool = False
    auto_merge: bool = False
    left_out: tuple[Key, ...] = ()
    # Digests of what the bot wrote, which tell it from what people wrote.
    title: str = ""
    blocks: tuple[str, ...] | None = None


class SectionMarker(Marker, frozen=True, tag="status"):
    """Opens one target's part of the status comment."""

    target: str
    state: SourceState
    released: str = ""  # the tag that it names


class Section(NamedTuple):
    state: SourceState
    text: str
    released: str = ""


class Item(Struct, frozen=True, array_like=True):
    source: Key
    state: ItemState
    backport: int | None = None
    note: str = ""


class Holder(Struct, frozen=True, array_like=True):
    """Who has an open item."""

    login: str  # empty when no person was found
    since: Annotated[datetime, msgspec.Meta(tz=True)]
    stuck: bool = False
    reminded: bool = False


class ChecklistMarker(Marker, frozen=True, tag="checklist"):
    branch: str
    items: tuple[Item, ...] = ()
    holders: tuple[tuple[Key, Holder], ...] = ()
    titles: tuple[tuple[Key, str], ...] = ()


class TrackingMarker(Marker, frozen=True, tag="tracking"):
    branch: str


class ProposalsMarker(Marker, frozen=True, tag="proposals"):
    branch: str
    sources: tuple[Key, ...] = ()


class WaiverMarker(Marker, frozen=True, tag="waiver"):
    branch: str
    item: str


class ReleaseMarker(Marker, frozen=True, tag="release"):
    branch: str
    tag: str
    blocks: tuple[str, ...] = ()  # digests of what the bot wrote


class ReplyMarker(Marker, frozen=True, tag="reply"):
    """Says what a comment answers, so that it is posted once."""

    to: str


M = TypeVar("M", bound=Marker)


def write(marker: Marker) -> str:
    # These three could end the HTML comment or start a new one.
    text = (
        msgspec.json.encode(marker, enc_hook=str)
        .decode()
        .replace("<", "\\u003c")
        .replace(">", "\\u003e")
        .replace("--", "-\\u002d")
    )
    return f"<!-- backportbot:v1 {text} -->"


def sign(text: str, marker: Marker) -> str:
    return f"{text.rstrip()}\n\n{write(marker)}"


def unsigned(body: str) -> str:
    """The text before and after the last marker."""
    found = list(_MARKER.finditer(body))
    return body[: found[-1].start()] + body[found[-1].end() :] if found else body


def read(body: str, kind: type[M]) -> M | None:
    """The last marker, if it is of this kind. The bot's own comes after any that it quotes."""
    found = _MARKER.findall(body)
    return _decode(found[-1], kind) if found else None


def sections(body: str) -> dict[str, Section]:
    """A status comment's state and text for each target."""
    before, *parts = _MARKER.split(body)
    markers = [] if before.strip() else [_decode(text, SectionMarker) for text in parts[::2]]
    return {
        m.target: Section(m.state, text.replace("\r\n", "\n").strip(), m.released)
        for m, text in zip(markers, parts[1::2], strict=False)
        if m
    }


def _decode(text: str, kind: type[M]) -> M | None:
    try:
        return msgspec.json.decode(text, type=kind, dec_hook=_key) if '"kind"' in text else None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def _key(_: type, stored: object) -> Key:
    return Key(msgspec.convert(stored, str))


def is_marked(body: str) -> bool:
    return bool(_MARKER.search(body))
