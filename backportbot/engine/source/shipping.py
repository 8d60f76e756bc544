"""Whether a test or a document is plainly no part of the product."""

import posixpath
import re

from backportbot.conventions.categories import path_matches
from backportbot.engine.source.changelog import is_prose_name
from backportbot.engine.source.roles import FileRole, FileRoles
from backportbot.git.repository import Repository
from backportbot.model import FileChange

# Deeper down, a folder called `test` or `docs` may be a part of the product, as `django/test/` is.
_NOT_SHIPPED = ("/test/", "tests/", "testdata/", "**/src/test/", "/doc/", "/docs/")
_HOLDS_A_TEST = re.compile(
    r"\b(?:def|func|fn|void|class) (?:test|Test|Benchmark|Example)|@Test|^\s*(?:it|test|describe|TEST\w*)[( ]", re.M
)


def is_unshipped(repository: Repository, roles: FileRoles, file: FileChange) -> bool:
    """A path is enough to leave a file out of a backport with a remark. Opening the gate takes more."""
    if roles.of(file.path) in (FileRole.CODE, FileRole.GENERATED):
        return False
    if path_matches(file.path, _NOT_SHIPPED):
        return True
    texts = [repository.objects.blobs.text(side) for side in (file.old, file.new) if side]
    if not (readable := [text for text in texts if isinstance(text, str)]):
        return False
    if roles.is_test(file.path):
        return any(map(_HOLDS_A_TEST.search, readable))
    if roles.is_changelog(file.path):
        return roles.is_changelog(file.path, *readable)
    name = posixpath.basename(file.path)
    return "." in name and is_prose_name(name)
