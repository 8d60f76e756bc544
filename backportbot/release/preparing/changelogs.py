"""Finds the files in which a project tells of its releases, and files a release's notes there."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from backportbot.conventions import versions
from backportbot.engine.source import changelog
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.release.preparing import sections
from backportbot.release.preparing.dates import redated
from backportbot.release.preparing.past_releases import PastReleases

_MADE_BY_A_TOOL = re.compile(r"towncrier|scriv-insert-here", re.I)
_UNDATED = re.compile(r"unreleased|in development|under development|not yet released|\bTB[AD]\b", re.I)
_PAGE = re.compile(r"(?:^|/)(?:release|notes)/[^/]*\d\.\d[^/]*$", re.I)
_TOOL_SIGN_WITHIN = 2_000  # characters
_PAGE_HEAD = 8  # lines
_OTHERS_FOLDER = re.compile(r"(?:^|/)(?:vendor|deps|third.?party|3rdparty|node_modules|tests?|testdata|fixtures)/")


class NotesEdits(NamedTuple):
    texts: dict[str, str]  # by path
    doubts: list[str]


def file_notes(
    repository: Repository, files: Snapshot, past: PastReleases, today: date, entries: sections.Entries
) -> NotesEdits:
    edits = NotesEdits({}, [])
    released = repository.snapshot(past.last.commit if past.last else None)
    prose = [path for path, entry in files.files() if entry.is_file and may_be_news(path)]
    pages = [path for path in prose if versions.find(path) and not _is_of_a_series(path, _text(files, path))]
    kept_up = [path for path in prose if path not in pages and _is_kept_up(path, files, released, past)]
    product = "-".join(past.coming.product)
    kept_up.sort(key=lambda path: (product not in ("", *path.split("/")), path.count("/")))
    for path in kept_up:
        text = _text(files, path)
        # The branch's notes are not those of one of its packages.
        if path != kept_up[0] and not sections.has_open_entries(text, past.coming):
            continue
        if _MADE_BY_A_TOOL.search(text[:_TOOL_SIGN_WITHIN]):
            if not sections.has_section(text, past.coming):
                edits.doubts.append(
                    f"A tool writes {path}, so it has no section yet. Name the tool in release.command."
                )
            continue
        edits.texts[path] = sections.with_section(text, past.coming, today, entries, as_released=_text(released, path))
    for path in (path for path in prose if "/" not in path and path not in (*pages, *edits.texts)):
        if _is_behind(_text(files, path), past):
            cure = "Add this one by hand, or with release.command."
            edits.doubts.append(f"{path} tells of the last two releases too, and was left as it is. {cure}")
    for model, page in _pages_due(pages, past):
        if not files.get(page):
            edits.doubts.append(f"The last release has {model}, and {page} is yet to be written.")
        else:
            edits.texts[page] = _dated_page(_text(files, page), _text(files, model), today)
    return edits


def may_be_news(path: str) -> bool:
    is_page = changelog.may_list_releases(path) and bool(_PAGE.search(path))
    return (is_page or changelog.has_usual_name(path)) and not _OTHERS_FOLDER.search(path)


def _text(files: Snapshot, path: str) -> str:
    return files.objects.blobs.text_or_empty(files.get(path))


def _is_of_a_series(path: str, text: str) -> bool:
    """CHANGELOG-1.4.md lists several releases, where 1.4.2.md is the page of one."""
    named = versions.find(path)
    if not named or len(named.numbers) > 2:
        return False
    listed = filter(None, map(sections.version_of, changelog.releases(text)))
    return any(len(version.numbers) > 2 and version.numbers[:2] == named.numbers for version in listed)


def _is_kept_up(path: str, files: Snapshot, released: Snapshot, past: PastReleases) -> bool:
    """Whether it is this product's changelog, and still in use. Another package's lists other versions."""
    named = versions.find(path)
    if named and named.numbers != past.coming.numbers[: len(named.numbers)]:
        return False
    text = _text(files, path)
    releases = changelog.releases(text)[1:] if changelog.lists_releases(path, text) else []
    listed = [version.significant_numbers for version in map(sections.version_of, releases) if version]
    recent = [past.coming, *(release.version for release in past.newest_first[:2])]
    if "/" in path and past.coming.product and "-".join(past.coming.product) not in path.split("/"):
        listed = listed[:1]
    if any(version.significant_numbers in listed for version in recent):
        return True
    if "/" in path or not releases or not releases[0].is_open:
        return False
    if listed:
        return True
    # It has only an open heading, such as "Next release". In a changelog, the last release would have numbered that.
    outlasted_a_release = any(each.is_open for each in changelog.releases(_text(released, path))[1:])
    return not outlasted_a_release


def _is_behind(text: str, past: PastReleases) -> bool:
    """For a second changelog, or one whose headings are not understood."""
    if len(past.newest_first) < 2 or _MADE_BY_A_TOOL.search(text[:_TOOL_SIGN_WITHIN]):
        return False
    named = {version.significant_numbers for _, version in versions.find_all(text)}
    recent = {release.version.significant_numbers for release in past.newest_first[:2]}
    return recent <= named and past.coming.significant_numbers not in named


def _pages_due(pages: list[str], past: PastReleases) -> Iterator[tuple[str, str]]:
    """Where each release has a page of its own: the last one's path, and the coming one's."""
    named_in = {path: named for path in pages if (named := versions.find(path))}
    if not past.last or all(len(each.numbers) < len(past.coming.significant_numbers) for each in named_in.values()):
        return  # only a new series gets a page
    for path, named in named_in.items():
        if named.significant_numbers == past.last.version.significant_numbers:
            yield path, path.replace(named.bare, past.coming.bare)


def _dated_page(text: str, model: str, today: date) -> str:
    """A line near the top that says "Unreleased" becomes like the line with the last release's date."""
    lines, models = text.split("\n"), model.split("\n")[:_PAGE_HEAD]
    for row, (line, dated) in enumerate(zip(lines, models, strict=False)):
        if _UNDATED.search(line) and not versions.find(dated) and (today_line := redated(dated, today)):
            lines[row] = today_line
        elif _UNDATED.search(line) and versions.find(line):
            lines[row] = re.sub(rf" +[-(]+ *(?:{_UNDATED.pattern})\)?", "", line, flags=re.I)
    return "\n".join(lines)
