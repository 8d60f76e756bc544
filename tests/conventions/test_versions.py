"""Reading, ordering and spelling versions."""

import random

import pytest

from backportbot.conventions import next_tag, tags, versions
from backportbot.engine.source.changelog import TaggedVersions


@pytest.mark.parametrize(
    ("tag", "product", "numbers", "is_stable"),
    [
        ("1.2", "", (1, 2), True),
        ("v.1.2.3", "", (1, 2, 3), True),
        ("v4.3.2+k3s1", "", (4, 3, 2), True),
        ("netty-4.1.7.Final", "netty", (4, 1, 7), True),
        ("4.3.2.RELEASE", "", (4, 3, 2), True),
        ("REL_16_3", "", (16, 3), True),
        ("REL9_6_24", "", (9, 6, 24), True),
        ("v19.03.15", "", (19, 3, 15), True),
        ("product-2.3-release", "product", (2, 3), True),
        ("go1.22.1", "go", (1, 22, 1), True),
        ("s3_1.2.3", "s3", (1, 2, 3), True),
        ("sdk/log4j/v1.2.0", "sdk log4j", (1, 2, 0), True),
        ("@acme/core@2.1.0", "acme core", (2, 1, 0), True),
        ("libev-4.33", "libev", (4, 33), True),
        ("jdk-1.8.0_202", "jdk", (1, 8, 0, 202), True),
        ("v1.2.post1", "", (1, 2), True),
        ("1.5.0+dev", "", (1, 5, 0), False),
        ("v0.20.dev0", "", (0, 20), False),
        ("2.0-SNAPSHOT", "", (2, 0), False),
        ("v1.5.0-rc.1+k3s1", "", (1, 5, 0), False),
        ("5.2.0.M1", "", (5, 2, 0), False),
        ("REL_17_BETA1", "", (17,), False),
    ],
)
def test_a_tag_is_read_and_prints_itself_back(tag, product, numbers, is_stable):
    version = versions.parse(tag)
    assert (str(version), version.product) == (tag, tuple(product.split()))
    assert (version.numbers, version.is_stable) == (numbers, is_stable)


@pytest.mark.parametrize("name", ["", "nightly", "v1", "12a1", "1.2.x", "v1.2.3-ee", "2024-01-15", "1." * 200 + "1"])
def test_other_names_are_no_versions(name):
    assert versions.parse(name) is None


def test_versions_sort_by_meaning():
    rising = "1.9 1.10.dev0 1.10a1.dev2 1.10a1 1.10.0-beta.2 1.10.0.M1 1.10-rc2 1.10.0-RC10 v1.10.0.Final 1.10.0+k3s2"
    rising = f"{rising} 1.10.0+k3s10 1.10.post1 1.10.01 REL_1_11 2.0".split()
    shuffled = random.Random(1).sample(rising, len(rising))
    assert list(map(str, sorted(map(versions.parse, shuffled)))) == rising


@pytest.mark.parametrize(
    ("text", "bare"),
    [
        ("## [v1.2.0-rc.1] - 2030-01-02", "1.2.0-rc.1"),
        ("Version 4.1.7.Final", "4.1.7"),
        ("1.2.0-based builds", "1.2.0"),
        ("doc/1.26.4-notes.rst", "1.26.4"),
        ("x86.64 and 12", None),
    ],
)
def test_a_version_is_found_in_text(text, bare):
    found = versions.find(text)
    assert (found and found.bare) == bare


@pytest.mark.parametrize(
    ("branch", "held", "elsewhere", "final", "candidate"),
    [
        ("19.03", "v19.03.9", "", "v19.03.10", "v19.03.10-rc1"),
        ("REL_16_STABLE", "REL_16_RC1 REL_16_0 REL_16_3", "REL_17_0", "REL_16_4", "REL_16_4_RC1"),
        ("REL_17_STABLE", "REL_17_RC1", "REL_16_3", "REL_17_0", "REL_17_RC2"),
        ("4.1", "netty-4.1.100.Final", "netty-4.1.0.CR1", "netty-4.1.101.Final", "netty-4.1.101.CR1"),
        ("5.3.x", "v5.2.1.RELEASE v5.3.0.RC1", "", "v5.3.0.RELEASE", "v5.3.0.RC2"),
        ("2.x", "product-2.3-release", "", "product-2.4-release", "product-2.4-rc1"),
        ("stable", "2.3.0 2025.01.15", "", "2.3.1", "2.3.1-rc1"),
        ("1.2", "v1.2.0.post1 v1.3.dev0", "", "v1.2.1", "v1.2.1-rc1"),
        ("1.2", "1.2.0 1.2.1 v1.2.1", "", "1.2.2", "1.2.2-rc1"),
        ("1.2", "v1.2.0 v1.2.1 1.2.1", "", "v1.2.2", "v1.2.2-rc1"),
        ("release-4.3", "v4.3.2+k3s1", "", None, None),
        ("release-4.4", "", "v4.3.2+k3s1", None, None),
        ("stable", "OpenSSL_1_1_1 OpenSSL_1_1_1a OpenSSL_1_1_1w", "", None, None),
        ("4.2", "4.2.8 4.2.8p15", "", None, None),
        ("9.4.x", "jetty-9.4.53.v20231009", "", None, None),
        ("1.2", "v1.2.3-ee", "", None, None),
        ("1.2", "v1.2.0", "v1.2.5", None, None),
        ("7.4", "", "7.2-rc1 7.2.0 7.4.1", None, None),
    ],
)
def test_the_next_tag_follows_the_last_or_is_left_to_a_person(branch, held, elsewhere, final, candidate):
    held, every = held.split(), f"{held} {elsewhere}".split()
    last = next(reversed(tags.of_product(held, branch, "acme/widget")), None)
    found = [next_tag.following(branch, last, held, every, (), candidate=wanted) for wanted in (False, True)]
    assert found == [final, candidate]


def test_a_changelog_knows_a_tag_in_any_spelling():
    tagged = TaggedVersions(["REL_16_3", "go1.22.0", "v4.3.2+k3s1", "v2.0.0-rc.1", "v3.1.4-ee", "nightly"])
    headings = ["16.3", "1.22", "4.3.2", "2.0.0rc1", "3.1.4", "2.0.0", "16.4", "unreleased"]
    assert [name for name in headings if name not in tagged] == ["2.0.0", "16.4", "unreleased"]
