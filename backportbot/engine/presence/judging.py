"""Whether an edit was made at its place."""

from collections import Counter
from difflib import SequenceMatcher
from enum import Enum, auto

from backportbot.engine.diff.renaming import aliases_in
from backportbot.engine.diff.similarity import containment, dice
from backportbot.engine.diff.text import tokens, words
from backportbot.engine.presence.places import EditedPlace, Excerpt
from backportbot.engine.source.languages.plain import defined_name, indentation

# Higher is safer for these two: fewer edits then count as made.
_RENAMED_FUNCTION = 0.75  # the likeness of two names for one function
_SIMILAR_WORDING = 0.5  # the share of an edit's new words that a similar edit has
# And lower for this one: more of the branch's lines then count as old lines that still stand.
_REWORDED_LINE = 0.6  # the likeness of a line to itself with a name or two changed
_STILL_THERE = 0.5  # the share of its words with which some text is recognised
_FEWEST_SURROUNDINGS = 3  # kept lines, whose absence shows that the branch has no such place
_MOST_RENAMED = 3  # names in one place; with more, it is other code of the same shape
_FEWEST_NAMES = 2  # that tell what a line is about
_COMPARED_LINES = 50  # of one place, pair by pair
_LOGIC = frozenset(("not", "!", "==", "!=", "<", "<=", ">", ">=", "and", "or", "&&", "||"))


class EditState(Enum):
    MADE = auto()
    ADAPTED = auto()  # made in other lines, which have all of its new words
    SIMILAR = auto()  # half of its new words are there
    LACKING = auto()  # the old lines stand, or the new ones are missing and nothing replaces them
    REWRITTEN = auto()  # something else stands there
    NOWHERE = auto()  # the branch has no such place


def judge(place: EditedPlace) -> EditState:
    """First whether the place is the right one, and then what stands there."""
    if place.found.file is place.old.file:
        return EditState.LACKING
    if place.found.file is place.new.file or _stands_elsewhere(place) or _is_made_where_the_line_went(place):
        return EditState.MADE
    is_untouched = is_as_it_was(place)
    if _is_in_a_twin(place):
        return EditState.LACKING if is_untouched and _may_be_renamed(place) else EditState.NOWHERE
    if is_untouched:
        return EditState.LACKING
    if _is_added_to_another_function(place):
        return EditState.LACKING if _has_the_function(place) else EditState.NOWHERE
    if place.found.keys == place.new.keys:
        return EditState.MADE
    return _judge_lines(place.gist())


def is_as_it_was(place: EditedPlace) -> bool:
    """Whether the branch has the old lines, be it with other names for things that the edit goes on using."""
    if place.found.keys == place.old.keys:
        return True
    if len(place.found) != len(place.old) or not place.removed:
        return False
    old, new, found = (tokens("\n".join(excerpt.rows)) for excerpt in place)
    aliases = aliases_in(old, found)
    if aliases is None or aliases_in(new, found) is not None:
        return False
    renamed = [name for name, alias in aliases.items() if name != alias]
    return set(new).issuperset(renamed) and len(renamed) <= _MOST_RENAMED


def judge_spacing(place: EditedPlace) -> EditState:
    old, new, found = (excerpt.file.rows[excerpt.indexes[0]].rstrip() for excerpt in place)
    if found == new:
        return EditState.MADE
    return EditState.LACKING if found == old else EditState.NOWHERE


def stands_alone(block: Excerpt) -> bool:
    """Whole definitions and imports mean the same wherever they are put."""
    if all(map(block.file.is_import, block.indexes)):
        return bool(block)
    rows = [row for row in block.rows if not row.lstrip().startswith("@")]
    if len(rows) < 2 or not (name := defined_name(rows[0])):
        return False
    heading, body = rows[:2]
    is_a_call = indentation(heading) > 0 and heading.lstrip().startswith(f"{name}(")
    is_an_assignment = "=" in heading.partition("(")[0]
    return indentation(body) > indentation(heading) and not is_a_call and not is_an_assignment


def looks(rows: list[str]) -> list[frozenset[str]]:
    """What lines are compared by, to see whether one is another with a name or two changed."""
    return [words(row, with_signs=True) for row in rows]


# Is it the right place?


def _stands_elsewhere(place: EditedPlace) -> bool:
    """Whether the edit only adds something that stands alone, and the branch put it elsewhere in its scope."""
    added, branch = place.added.telling(), place.found.file
    if place.removed.telling() or not stands_alone(added):
        return False
    heading = added.keys[0]
    has_gained_the_heading = branch.counts[heading] > place.old.file.counts[heading]
    if not (has_gained_the_heading and all(key in branch.counts for key in added.keys)):
        return False
    scope = added.file.function_at(added.indexes[0])
    return any(key == heading and branch.function_at(index) == scope for index, key in enumerate(branch.keys))


def _is_made_where_the_line_went(place: EditedPlace) -> bool:
    """Whether the edit rewords one line, and every line on that subject in the branch's file has the new wording."""
    branch = place.found.file
    if not len(place.removed) == 1 == len(place.added):
        return False
    (key,), (row,) = place.added.keys, place.added.indexes
    if key not in branch.counts or key in place.old.file.counts:
        return False
    subject = set(filter(str.isidentifier, place.removed.tokens & place.added.tokens))
    if len(subject) < _FEWEST_NAMES:
        return False
    scope = place.added.file.function_at(row)
    on_the_subject = branch.lines_with(subject)
    return all(branch.keys[index] == key and branch.function_at(index) == scope for index in on_the_subject)


def _is_in_a_twin(place: EditedPlace) -> bool:
    """Whether the lines around the place led into another function."""
    if place.old.above < 0 or place.found.above < 0:
        return False
    before, after, on_branch = (excerpt.file.function_at(excerpt.above) for excerpt in place)
    if not (before and after and on_branch):
        return False
    return not (_is_same_function(place, before, on_branch) or _is_same_function(place, after, on_branch))


def _may_be_renamed(place: EditedPlace) -> bool:
    """Whether the branch lacks the function of the place, and the trunk lacks the one in its stead."""
    old, _, found = place
    wanted, on_branch = old.file.function_at(old.above), found.file.function_at(found.above)
    return wanted not in found.file.functions and on_branch not in old.file.functions


def _is_added_to_another_function(place: EditedPlace) -> bool:
    """Whether the added lines were found in a function that is not the one that the change gives them to."""
    old, new, found = place
    arrived = place.added.telling().among(found.beyond(old))
    if not arrived or not (wanted := new.file.function_at(arrived.indexes[0])):
        return False
    first = arrived.keys[0]
    homes = {found.file.function_at(index) for index in found.indexes if found.file.keys[index] == first}
    return not any(_is_same_function(place, wanted, home) for home in homes)


def _is_same_function(place: EditedPlace, wanted: str, on_branch: str | None) -> bool:
    """A like name is the same function only where neither side has both."""
    if on_branch is None or on_branch == wanted:
        return True
    is_named_alike = wanted in on_branch or SequenceMatcher(None, wanted, on_branch).ratio() >= _RENAMED_FUNCTION
    return is_named_alike and on_branch not in place.new.file.functions and wanted not in place.found.file.functions


def _has_the_function(place: EditedPlace) -> bool:
    first = place.added.telling().indexes[0]
    return place.new.file.function_at(first) in place.found.file.functions


def _has_lost_its_surroundings(place: EditedPlace) -> bool:
    if len(place.kept) < _FEWEST_SURROUNDINGS:
        return False
    return containment(place.kept.tokens, within=place.found.tokens) < _STILL_THERE


# What stands there?


def _judge_lines(place: EditedPlace) -> EditState:
    if not place.removed and not place.added:
        return _judge_order(place)
    if place.removed_but_found:
        return EditState.LACKING
    if not place.added:
        return _judge_removal(place)
    missing = place.added.among(place.new.beyond(place.found))
    if not missing or _lacks_only_neighbours(place):
        return EditState.MADE
    return _judge_wording(place, is_begun=len(missing) < len(place.added))


def _lacks_only_neighbours(place: EditedPlace) -> bool:
    """Whether the branch has the new lines, short of kept ones at one end. Those may hold a twin of an added line."""
    old, new, found = (excerpt.keys for excerpt in place)
    cut = len(new) - len(found)
    if cut <= 0 or set(found) <= set(old):
        return False
    return [*found, *old[-cut:]] == new or [*old[:cut], *found] == new


def _judge_order(place: EditedPlace) -> EditState:
    shared = set(place.found.keys) & {*place.old.keys, *place.new.keys}
    old, new, found = ([key for key in excerpt.keys if key in shared] for excerpt in place)
    if found == old:
        return EditState.LACKING if old != new else EditState.NOWHERE
    return EditState.MADE if found == new else EditState.REWRITTEN


def _judge_removal(place: EditedPlace) -> EditState:
    """The removed lines are gone as written, and must not be there in other words."""
    _, strangers = _sort_own_lines(place)
    removed, standing = looks(place.removed.rows[:_COMPARED_LINES]), looks(strangers[:_COMPARED_LINES])
    if any(dice(line, other) >= _REWORDED_LINE for line in removed for other in standing):
        return EditState.LACKING
    return EditState.NOWHERE if _has_lost_its_surroundings(place) else EditState.MADE


def _judge_wording(place: EditedPlace, *, is_begun: bool) -> EditState:
    """Some added lines are not there as written, so the words that the edit brings and drops decide."""
    old, new, found = (excerpt.tokens for excerpt in place)
    gained, lost = new - old, old - new
    reworded, strangers = _sort_own_lines(place)
    # Where the branch lacks some of the kept lines, their words must not be held against it.
    without_the_edit = old - place.kept.beyond(place.found).tokens + Counter(tokens("\n".join(reworded)))
    brought = containment(gained, within=found - without_the_edit) if gained else 1
    has_new_words = bool(gained) and brought >= _SIMILAR_WORDING
    has_old_words = containment(lost, within=found - new) >= _STILL_THERE
    is_recognisable = gained or (lost and containment(new, within=found) >= _STILL_THERE)

    if is_recognisable and brought == 1 and not has_old_words:
        return EditState.REWRITTEN if keeps_the_old_order(place) or _says_the_opposite(place) else EditState.ADAPTED
    if not is_begun and _has_lost_its_surroundings(place):
        return EditState.NOWHERE
    if not strangers:
        return EditState.LACKING if is_begun or not place.removed else EditState.NOWHERE
    if has_new_words:
        return EditState.REWRITTEN if _says_the_opposite(place) else EditState.SIMILAR
    return EditState.LACKING if has_old_words else EditState.REWRITTEN


def _says_the_opposite(place: EditedPlace) -> bool:
    """Whether an added line stands there with only its logic altered, as `if allowed` for `if not allowed`."""

    def subject(row: str) -> tuple[str, ...]:
        return tuple(token for token in tokens(row) if token not in _LOGIC)

    wanted = {subject(row): tokens(row) for row in place.added.beyond(place.found).rows if subject(row)}
    return any(wanted.get(subject(row), tokens(row)) != tokens(row) for row in place.own.rows)


def keeps_the_old_order(place: EditedPlace) -> bool:
    """The right words can stand in the wrong spots: `f(0, 1)` has those of `f(1, 0)`, and is no fix of `f(0, 0)`."""
    old, new, found = map(_phrases, place)
    return (found & (old - new)).total() > (found & (new - old)).total()


def _phrases(excerpt: Excerpt) -> Counter[tuple[str, str, str]]:
    """Each token, between its neighbours."""
    each = ["", *tokens("\n".join(excerpt.rows)), ""]
    return Counter(zip(each, each[1:], each[2:], strict=False))


def _sort_own_lines(place: EditedPlace) -> tuple[list[str], list[str]]:
    """The branch's own lines at a place: its wordings of lines that the change keeps, and the rest.

    A line is such a wording when it is no less like the kept line than like any that the change edits.
    """
    own, reworded = place.own.rows, []
    candidates = looks(own[:_COMPARED_LINES])
    edited = looks([*place.removed.rows[:_COMPARED_LINES], *place.added.rows[:_COMPARED_LINES]])
    for kept in looks(place.kept.beyond(place.found).rows[:_COMPARED_LINES]):
        scores = [dice(kept, candidate) for candidate in candidates]
        best = max(scores, default=0)
        if best < _REWORDED_LINE:
            continue
        closest = scores.index(best)
        if all(best >= dice(line, candidates[closest]) for line in edited):
            del candidates[closest]
            reworded.append(own.pop(closest))
    return reworded, own
