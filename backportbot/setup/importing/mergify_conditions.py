"""What the conditions of a Mergify rule ask of a pull request."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_CONDITION = re.compile(r"\s*([-¬]?)\s*([\w-]+)\s*(?:(!=|≠|~=|=|:)\s*(.*?))?\s*", re.S)
# True of whatever was merged, and the bot backports nothing else.
_IMPLIED = ("merged", "closed", "-draft", "-conflict")


class Term(NamedTuple):
    attribute: str  # with a leading - where it is negated
    value: str = ""
    is_pattern: bool = False

    def matches(self, text: str) -> bool:
        return bool(compiled(self.value).search(text)) if self.is_pattern else text == self.value


class Trigger(NamedTuple):
    """Each inner list holds alternatives, and every such list must be met."""

    labels: list[list[Term]]
    bases: list[list[Term]]
    vetoes: set[str]
    needs_merge: bool
    has_more: bool  # conditions of any other kind

    def allows(self, base: str) -> bool:
        return all(any(term.matches(base) == (term.attribute == "base") for term in terms) for terms in self.bases)


def trigger(conditions: Sequence[Any]) -> Trigger:
    labels, bases, vetoes, has_more = [], [], set(), False
    conjuncts = list(_conjuncts(conditions))
    for terms in conjuncts:
        attributes = {term.attribute for term in terms}
        if attributes == {"label"}:
            labels.append(terms)
        elif attributes and attributes <= {"base", "-base"}:
            bases.append(terms)
        elif attributes == {"-label"} and len(terms) == 1 and not terms[0].is_pattern:
            vetoes.add(terms[0].value)
        elif not any(term.attribute in _IMPLIED and not term.value for term in terms):
            has_more = True
    return Trigger(labels, bases, vetoes, [Term("merged")] in conjuncts, has_more)


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error:
        raise ValueError(f"it holds {pattern!r}, which is no regular expression") from None


def _conjuncts(conditions: Sequence[Any]) -> Iterator[list[Term]]:
    for condition in conditions:
        match condition:
            case {"and": list(parts)}:
                yield from _conjuncts(parts)
            case {"or": list(parts)}:
                yield list(map(_term, parts))
            case _:
                yield [_term(condition)]


def _term(condition: object) -> Term:
    found = _CONDITION.fullmatch(condition) if isinstance(condition, str) else None
    if not found:
        return Term("")
    sign, attribute, operator, value = found.groups("")
    is_negated = bool(sign) != (operator in ("!=", "≠"))
    return Term("-" * is_negated + attribute, re.sub(r"""^(["'])(.*)\1$""", r"\2", value), operator == "~=")
