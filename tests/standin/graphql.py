"""Answers a GraphQL query by walking it over `nodes`. test_schemas.py holds both against GitHub's schema."""

from functools import lru_cache

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    InlineFragmentNode,
    parse,
    value_from_ast_untyped,
)

from tests.standin import nodes

_NEVER_NULL = ("issues", "pullRequests")
_OF_CONNECTIONS = ("nodes", "totalCount")
# How GitHub ends a query that is too heavy.
OVERLOADS = {
    "validation": (200, {"errors": [{"message": "Timeout on validation of query"}]}),
    "resources": (
        200,
        {"data": None, "errors": [{"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits exceeded."}]},
    ),
    "502": (502, {"data": None, "errors": [{"message": "Something went wrong while executing your query."}]}),
    "504": (504, {"message": "We couldn't respond to your request in time."}),
    "empty": (200, b""),
    "page": (200, b"<html>This is taking too long.</html>"),
}


class _ParentIsNull(Exception):
    """A field that may not be null has failed."""


def answer(hub, user, query, variables):
    if hub.graphql_limit:
        return {"errors": [{"type": hub.graphql_limit, "message": "API rate limit exceeded"}]}
    operation, fragments = _parsed(query)
    errors = []

    def field(node, selection, path):
        value = node[selection.name.value]
        try:
            given = _arguments(selection, variables)
            return select(value(**given) if callable(value) else value, selection.selection_set, path)
        except nodes.Unanswered as error:
            errors.append({"type": error.args[0], "message": error.args[1], "path": path})
            if selection.name.value in _NEVER_NULL:
                raise _ParentIsNull from None
        except _ParentIsNull:
            pass
        return None

    def select(node, selections, path):
        if node is None or selections is None:
            return node
        if isinstance(node, list):
            return [select(item, selections, [*path, position]) for position, item in enumerate(node)]
        found = {}
        for selection in selections.selections:
            if isinstance(selection, FieldNode):
                key = (selection.alias or selection.name).value
                found[key] = field(node, selection, [*path, key])
                continue
            fragment = selection if isinstance(selection, InlineFragmentNode) else fragments[selection.name.value]
            if fragment.type_condition.name.value == node["__typename"]:
                found |= select(node, fragment.selection_set, path)
        return found

    data = select(nodes.root(hub, user), operation.selection_set, [])
    return {"data": data, **({"errors": errors} if errors else {})}


def points(query, variables):
    """GitHub's formula: the requests that would fill every connection, each page being full, in hundreds."""
    operation, fragments = _parsed(query)

    def requests(selection, parents):
        if isinstance(selection, FragmentSpreadNode):
            selection = fragments[selection.name.value]
        inner = selection.selection_set.selections if selection.selection_set else ()
        is_connection = any(isinstance(each, FieldNode) and each.name.value in _OF_CONNECTIONS for each in inner)
        if not is_connection:
            return sum(requests(each, parents) for each in inner)
        given = _arguments(selection, variables)
        size = given.get("first") or given.get("last") or 0
        return parents + sum(requests(each, parents * size) for each in inner)

    return max(1, (requests(operation, 1) + 50) // 100)


@lru_cache(maxsize=16)
def _parsed(query):
    operation, *rest = parse(query).definitions
    return operation, {each.name.value: each for each in rest if isinstance(each, FragmentDefinitionNode)}


def _arguments(field, variables):
    return {each.name.value: value_from_ast_untyped(each.value, variables) for each in field.arguments or ()}
