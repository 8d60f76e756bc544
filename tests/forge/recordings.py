"""Real answers of GitLab.com and of a Forgejo server, which the tests of the `ogr` package recorded."""

import re
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit

import yaml

from tests.outside import need

_PROJECT = {"gitlab": r"/api/v4(/projects/[^/]+)?", "forgejo": r"/api/v1(/repos/[^/]+/[^/]+)?"}


class Recording(NamedTuple):
    request: str  # such as "GET P/issues/N": P is any project, and N any number or commit
    url: str
    status: int
    headers: dict
    content: object


@cache
def recordings(forge):
    folder = need(f"ogr-0.61.1/tests/integration/{forge}/test_data")
    found = []
    for path in sorted(folder.rglob("*.yaml")):
        cassette = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        for (*_, verb, url), output in _outputs(cassette):
            general = re.sub(_PROJECT[forge], lambda root: "P" if root[1] else "", urlsplit(url).path)
            general = re.sub(r"/(\d+|[0-9a-f]{40})(?=/|$)", "/N", general)
            headers = {name.lower(): value for name, value in output["headers"].items()}
            found.append(Recording(f"{verb} {general}", url, output["status_code"], headers, output["_content"]))
    return found


def _outputs(node, keys=()):
    if isinstance(node, list):
        yield from ((keys, entry["output"]) for entry in node)
    elif isinstance(node, dict):
        for key, inner in node.items():
            yield from _outputs(inner, (*keys, key))


def answers(forge, request):
    """The recordings of a request that succeeded. `request` is a pattern."""
    found = [each for each in recordings(forge) if re.fullmatch(request, each.request) and each.status < 300]
    assert found, f"nothing recorded for {request}"
    return found


def things(forge, request):
    """The objects in those answers, whether they came alone or in lists."""
    contents = [each.content or [] for each in answers(forge, request)]
    return [thing for content in contents for thing in (content if isinstance(content, list) else [content])]
