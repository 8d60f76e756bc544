"""The resolution rules, with all that the resolver and the guards know of each."""

from enum import Enum, Flag, auto

from backportbot.model import Adaptation, Status


class RuleKind(Enum):
    """When a rule has its turn."""

    BORROWED = auto()  # first: it takes a person's work from another backport, which must add nothing to the fix
    FIRM = auto()
    WEAK = auto()  # a merge by syntax that keeps every edit is preferred to it
    OUTSIDE = auto()  # a person or the project's command did the work
    LAST_RESORT = auto()  # it gives up a file of the fix or the branch's own work, so all else is tried before
    FIX_UP = auto()  # once every conflict is settled, it makes the new lines suit the branch


class Waiver(Flag):
    """The guards that a rule is spared, because its note already says what they would find."""

    NONE = 0
    SUM = auto()  # it leaves something out of a hunk, so the tokens need not add up
    COMPLETENESS = auto()  # it leaves out an edit of the fix, or makes it in another way or place
    SIZE = auto()  # it only finds a place for lines, and joins none to a line that differs on the branch


class Rule(Enum):
    """What the reviewer is told, the best status that it can give, its kind, and the guards that it is spared."""

    # fmt: off
    ADJACENT = (
        "The fix and the branch edit neighbouring lines; both edits are kept.",
        Status.RESOLVED, RuleKind.FIRM, Waiver.NONE,
    )
    ANCHORED = (
        "The fix's new lines are placed by the code around them that the branch has.",
        Status.RESOLVED, RuleKind.FIRM, Waiver.SIZE,
    )
    SORTED = (
        "Both sides add to a sorted list; the entries are merged in order.",
        Status.RESOLVED, RuleKind.FIRM, Waiver.SIZE,
    )
    IMPORT_STYLE = (
        "The new imports are joined, spelled and ordered as the branch's are.",
        Status.RESOLVED, RuleKind.FIX_UP, Waiver.SIZE,
    )
    CHANGELOG = (
        "The fix's entries are added to the branch's.",
        Status.RESOLVED, RuleKind.FIRM, Waiver.SUM,
    )
    ALREADY_GONE = (
        "The fix removes something that the branch does not have.",
        Status.RESOLVED, RuleKind.FIRM, Waiver.SUM | Waiver.SIZE,
    )
    LEFT_OUT = (
        "The fix edits a test or document that the branch lacks; that edit is left out.",
        Status.RESOLVED, RuleKind.FIRM, Waiver.COMPLETENESS,
    )
    SIBLING = (
        "Adapted as in the backport to another release branch.",
        Status.RESOLVED, RuleKind.BORROWED, Waiver.NONE,
    )
    REUSED = (
        "Resolved as the same conflict was in another backport.",
        Status.RESOLVED, RuleKind.BORROWED, Waiver.NONE,
    )
    BY_HAND = (
        "Resolved by hand.",
        Status.RESOLVED, RuleKind.OUTSIDE, Waiver.NONE,
    )
    PREPARED = (
        "As it was prepared before the fix was published.",
        Status.RESOLVED, RuleKind.OUTSIDE, Waiver.NONE,
    )
    OWN_SERIES = (
        "The fix's entries for the branch's series go under their release, and any others are left out.",
        Status.RESOLVED, RuleKind.FIRM, Waiver.COMPLETENESS,
    )
    REFILED = (
        "The fix's entries go under the branch's next release, and not under one that has shipped.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.NONE,
    )
    NEW_RELEASE = (
        "The fix's entries would land under a shipped version, so they go on top; check the heading.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.COMPLETENESS,
    )
    LIKELY_NAME = (
        "The two sides do not agree on this file's name; the likeliest is taken.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.NONE,
    )
    TOKENS = (
        "The fix and the branch edit different words of the same lines; both edits are kept.",
        Status.SUGGESTED, RuleKind.WEAK, Waiver.NONE,
    )
    MOVED = (
        "The branch keeps this code elsewhere; the edit is made there.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.SUM | Waiver.COMPLETENESS,
    )
    REWORDED = (
        "The fix's new lines use the branch's spelling of a name.",
        Status.SUGGESTED, RuleKind.FIX_UP, Waiver.NONE,
    )
    BOTH_ADDED = (
        "Both sides add lines at the same place; check their order.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.NONE,
    )
    UNANCHORED = (
        "The code around the fix's new lines is not on the branch; check their place.",
        Status.SUGGESTED, RuleKind.WEAK, Waiver.NONE,
    )
    PART_ABSENT = (
        "Some lines that the fix edits are not on the branch; those edits are left out.",
        Status.SUGGESTED, RuleKind.WEAK, Waiver.SUM | Waiver.COMPLETENESS,
    )
    SUPERSEDED = (
        "The branch has the trunk's older version of what the fix rewrites; the fix's replaces it.",
        Status.SUGGESTED, RuleKind.WEAK, Waiver.SUM | Waiver.COMPLETENESS,
    )
    STRUCTURE = (
        "Both sides' edits are merged by the file's syntax, and not by its lines.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.NONE,
    )
    ALREADY_THERE = (  # it wins no replayed case, but keeps a definition from being added twice
        "The branch already has a definition that the fix adds; the branch's stays.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.SUM | Waiver.COMPLETENESS,
    )
    IMPORTS = (
        "The imports follow what the file uses on the branch.",
        Status.SUGGESTED, RuleKind.FIX_UP, Waiver.COMPLETENESS,
    )
    AS_TEXT = (
        "An attribute marks this text as binary, as is usual for generated files; it is merged as text.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.NONE,
    )
    OVERRIDDEN = (
        "The branch has changed what the fix changes; the fix's version replaces it.",
        Status.SUGGESTED, RuleKind.LAST_RESORT, Waiver.SUM | Waiver.COMPLETENESS,
    )
    FILE_ABSENT = (
        "The branch lacks this file; the fix's edit of it is dropped.",
        Status.SUGGESTED, RuleKind.LAST_RESORT, Waiver.COMPLETENESS,
    )
    DELETED = (
        "The fix deletes this file, which the branch has edited; it goes with those edits.",
        Status.SUGGESTED, RuleKind.LAST_RESORT, Waiver.NONE,
    )
    GENERATED = (
        "This file is generated; the branch's version is kept. Generate it again.",
        Status.SUGGESTED, RuleKind.FIRM, Waiver.COMPLETENESS,
    )
    RESOLVER = (
        "Resolved by the configured resolver command.",
        Status.SUGGESTED, RuleKind.OUTSIDE, Waiver.NONE,
    )
    MODEL = (
        "Resolved by a language model.",
        Status.SUGGESTED, RuleKind.OUTSIDE, Waiver.NONE,
    )
    # fmt: on

    def __init__(self, note: str, at_best: Status, kind: RuleKind, waivers: Waiver) -> None:
        self.note = note
        self.at_best = at_best
        self.kind = kind
        self.waivers = waivers

    @property
    def code(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def needs_judgement(self) -> bool:
        return self.at_best is Status.SUGGESTED

    def applied_to(self, path: str, detail: str = "") -> Adaptation:
        return Adaptation(path, self.code, f"{self.note} {detail.strip()}".strip())


def rules_of_kind(kind: RuleKind) -> frozenset[Rule]:
    return frozenset(rule for rule in Rule if rule.kind is kind)


def rules_spared(waiver: Waiver) -> frozenset[Rule]:
    return frozenset(rule for rule in Rule if waiver in rule.waivers)
