"""Resolves a step's conflicts file by file, and gathers what the guards doubt."""

from collections.abc import Callable

from backportbot.engine.checks import guards
from backportbot.engine.checks.missing_names import missing_names
from backportbot.engine.checks.rules import Rule
from backportbot.engine.pick.apply import Picker, Step
from backportbot.engine.pick.picked_file import picked_files
from backportbot.engine.resolve import moved_lines
from backportbot.engine.resolve.by_kind import FileSettler
from backportbot.engine.resolve.fix_ups import finishing
from backportbot.engine.resolve.resolution import Resolution
from backportbot.engine.resolve.strategy import Purpose, Strategy
from backportbot.engine.resolve.worksheet import Worksheet
from backportbot.engine.source.roles import FileRoles
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot


def resolve(picker: Picker, roles: FileRoles, strategy: Strategy, step: Step, fork: Snapshot) -> Resolution:
    """`fork` is where the branch left the trunk: what still stands as it did there is not the branch's own work."""
    repository = picker.repository
    settler = FileSettler(picker, roles, strategy, step, fork)
    sheet = settler.sheet
    for path, doubt in step.guesses:
        sheet.note(path, Rule.LIKELY_NAME, doubt)
    left = settler.settle_all()
    if not step.conflicts and not _keeps_substance(sheet.as_step(), settler.is_optional):
        return Resolution(step._replace(edits={}), [], [], {})  # a guess at a name, which leaves nothing to do
    if left and strategy.is_forecast:
        return Resolution(step._replace(edits={}, conflicts=tuple(left)), [], [], {})
    are_strays_home = _make_stray_edits(repository, sheet)
    is_pointless = not left and not _keeps_substance(sheet.as_step(), settler.is_optional)
    if not are_strays_home or is_pointless:
        return resolve(picker, roles, strategy.only_marking(), step, fork)
    if not left and not (strategy.is_forecast and sheet.doubts):
        _fix_up_and_guard(repository, strategy, sheet)
    return Resolution(sheet.as_step(left), sheet.adaptations, sheet.doubts, sheet.marked)


def _make_stray_edits(repository: Repository, sheet: Worksheet) -> bool:
    """Whether each edit of moved code still fits its new home, now that the fix's other edits are made there."""
    for home, stray in sheet.strays:
        text = moved_lines.applied(repository.objects.blobs.text_or_empty(sheet.current(home)), stray)
        if text is None:
            return False
        sheet.rewrite(home, text)
        sheet.note(home, Rule.MOVED)
    return True


def _keeps_substance(resolved: Step, is_optional: Callable[[str], bool]) -> bool:
    """A fix of code must still edit code. One of tests and documents alone must still edit something."""
    if all(is_optional(file.path) for file in resolved.files):
        return bool(resolved.edits)
    return not all(map(is_optional, resolved.edits))


def _fix_up_and_guard(repository: Repository, strategy: Strategy, sheet: Worksheet) -> None:
    settled = sheet.as_step()
    files = picked_files(settled)
    adapted = {adaptation.path for adaptation in sheet.adaptations}
    missing = missing_names(repository, settled, files)
    trunk = repository.snapshot(settled.commit)
    for file in files:
        if file.is_minified:
            continue
        lacking, is_adapted = missing.get(file.path, []), file.path in adapted
        step = sheet.as_step()  # with the fix-ups of the files before this one
        for touch in finishing.touches(step, trunk, file, lacking, is_adapted=is_adapted, rules=strategy.rules):
            sheet.rewrite(file.path, touch.text)
            sheet.note(file.path, touch.rule, touch.detail)
        if strategy.is_forecast and sheet.doubts:
            return
    if strategy.purpose is Purpose.TRIAL:
        return
    fixed_up = sheet.as_step()
    may_be_cured = bool(missing) and fixed_up.edits != settled.edits
    proposed = guards.ProposedStep(fixed_up, sheet.adaptations, None if may_be_cured else missing)
    sheet.doubts += (guards.first_doubt if strategy.is_forecast else guards.review)(repository, proposed)
