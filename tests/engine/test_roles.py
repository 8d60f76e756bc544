"""What a file is to its project."""

import pytest

from backportbot import config
from backportbot.engine.source.roles import FileRoles


def roles(**conflicts):
    return FileRoles(config.load(overrides={"conflicts": conflicts}).conflicts)


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("changelog", "CHANGELOG.md AUTHORS docs/changes.rst ChangeLog.1 news/NEWS changes/gh-123"),
        ("changelog", "CHANGES/123.bugfix CHANGES/+typo.doc changelog.d/123.fix.rst"),
        ("test", "tests/a.py tests/README.md pkg/a_test.go web/a.test.ts tests/history.py"),
        ("document", "README.md docs/conf.py"),
        ("generated", "api/a.pb.go tests/a.pb.go"),
        ("code", "a.c Makefile src/history.py src/changes.c authors.json .github/workflows/changelog.yml"),
        ("code", "news/views.js news/templates/index.html news/migrations/0001_initial.py news/send.ps1"),
        ("code", "history/Makefile history/CMakeLists.txt history/requirements.txt"),
    ],
)
def test_a_path_gives_the_role(role, paths):
    found = roles(generated=["*.pb.go"])
    assert {path: found.of(path) for path in paths.split()} == dict.fromkeys(paths.split(), role)


@pytest.mark.parametrize(
    ("path", "texts", "role"),
    [
        ("CHANGELOG.md", ["- Mend `f(x)`.\n"], "changelog"),
        ("AUTHORS", ["A B <a@example.com>\n"], "changelog"),
        ("bin/changelog", ["#!/bin/sh\ngit log\n"], "code"),
        ("history.txt", ["Mended.\n", "size = 10\nfile = x\n"], "code"),
    ],
)
def test_text_can_show_that_a_changelog_is_code(path, texts, role):
    assert (roles().of(path, *texts), roles().is_optional(path, *texts)) == (role, role == "changelog")


def test_a_pattern_that_spells_out_an_extension_vouches_for_it():
    assert roles(changelogs=["notes/*.yaml"]).is_changelog("notes/a.yaml", "fixes:\n  - Mended.\n")
    assert not roles(changelogs=["notes/"]).is_changelog("notes/a.yaml")


def test_a_project_can_require_its_tests_and_keep_files_for_people():
    strict = roles(optional=[], manual=["NEWS"])
    assert (strict.of("tests/a.py"), strict.is_optional("tests/a.py")) == ("test", False)
    assert (strict.of("NEWS"), strict.is_manual("NEWS"), strict.is_manual("a.c")) == ("changelog", True, False)
