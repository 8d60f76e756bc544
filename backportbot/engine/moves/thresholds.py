"""What counts as a rename, and as moved code."""

from typing import NamedTuple


class MoveThresholds(NamedTuple):
    # The share of the larger file's lines that two files have in common when one is the other renamed. This is git's.
    # Higher is safer: a rename that is missed gives a conflict, and a false one edits the wrong file.
    rename_likeness: float = 0.5
    # The same for files of one name in different directories. These are only proposed, and history must prove them.
    namesake_likeness: float = 0.3
    # A file with fewer lines than this cannot be recognised by its content. Higher is safer.
    identifying_lines: int = 3
    # Code has moved when this share of what one file lost, or of what the other gained, is the same lines.
    # Lower is safer: more places are then searched for a fix that is missing.
    moved_share: float = 0.5
    # Fewer lines than this recur by chance, and are no moved block.
    block_lines: int = 4
    # How many neighbours or namesakes of a file are read as witnesses.
    peers_read: int = 20
    # How many of a commit's files are searched for where a line came from. Beyond them, its origin is in doubt.
    sources_searched: int = 30
    # How many of a commit's files are searched for where some lines went.
    receivers_searched: int = 10
