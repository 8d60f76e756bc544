"""Recognises a change that only writes the release notes of another series."""

from collections.abc import Sequence

from backportbot.backport.stages import Assessment
from backportbot.conventions import versions
from backportbot.engine.source import changelog, changelog_series
from backportbot.engine.source.roles import FileRoles
from backportbot.git.repository import Repository
from backportbot.model import FileChange, Reason


def without_others_notes(
    repository: Repository, roles: FileRoles, target: str, assessments: Sequence[Assessment]
) -> list[Assessment]:
    if not (own := versions.series(target)):
        return list(assessments)

    def files_of(assessment: Assessment) -> list[FileChange]:
        return [file for commit in assessment.commits for file in repository.history.files(commit)]

    def only_writes(assessment: Assessment) -> bool:
        return all(roles.is_optional(file.path) and not roles.is_test(file.path) for file in files_of(assessment))

    writing = (each for each in assessments if not each.verdict and only_writes(each))
    keys = {each: (own, [commit.id for commit in each.commits]) for each in writing}
    names = repository.cache.remember_each(
        "other series", keys, lambda new: (_others_releases(repository, files_of(each), own) for each in new)
    )
    return [_skipped(each, names[each]) if names.get(each) else each for each in assessments]


def _others_releases(repository: Repository, files: Sequence[FileChange], own: changelog_series.Series) -> list[str]:
    """Those whose notes the files hold. None if one of the files may be about the branch's own series."""
    names: list[str] = []
    # Some projects give each fix a release of its own, so a new heading beside other documents is not enough.
    has_a_page = any(not file.old and versions.find(file.path) for file in files)
    may_release = has_a_page or all(changelog.has_usual_name(file.path) for file in files)
    for file in files:
        # A page about one release goes with the changelog's entry, unless it is about this series.
        if any(version.numbers[: len(own)] == own for _, version in versions.find_all(file.path)):
            return []
        if file.old and file.new and changelog.has_usual_name(file.path) and not versions.find(file.path):
            before, after = map(repository.objects.blobs.text_or_empty, (file.old, file.new))
            if changelog.lists_releases(file.path, after):
                if not (edited := changelog_series.edited_for_others(before, after, own, may_release=may_release)):
                    return []
                names += edited
    return list(dict.fromkeys(names))


def _skipped(assessment: Assessment, names: Sequence[str]) -> Assessment:
    text = f"It only writes the notes of {', '.join(names)}, which {assessment.target} does not release."
    return assessment.skipped(Reason.EMPTY, text)
