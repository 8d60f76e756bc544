import pytest

from backportbot.conventions import prefixes


@pytest.mark.parametrize(
    ("title", "kind", "kinds", "areas", "rest"),
    [
        ("BLD: find the linker", "build", {"build"}, (), "find the linker"),
        ("DOC, BUG: mend it", "fix", {"fix", "docs"}, (), "mend it"),
        ("fix(build)!: mend it", "fix", {"fix", "build"}, (), "mend it"),
        ("build(deps-dev): bump it", "dependency", {"dependency", "build"}, (), "bump it"),
        ("[CRT][Bug Fix] Mend it", "fix", {"fix"}, ("crt",), "Mend it"),
        ("ENH: SIMD: add it", "feature", {"feature"}, ("simd",), "add it"),
        ("net/http: close it", None, set(), ("net", "http"), "close it"),
        ("Fix a crash in this: the parser", None, set(), (), "Fix a crash in this: the parser"),
        ("std::sort is slow", None, set(), (), "std::sort is slow"),
        ("DOC:Mend it", "docs", {"docs"}, (), "Mend it"),
        ("", None, set(), (), ""),
    ],
)
def test_prefixes(title, kind, kinds, areas, rest):
    found = prefixes.read(title)
    assert (found.kind, *found) == (kind, kinds, areas, rest)
