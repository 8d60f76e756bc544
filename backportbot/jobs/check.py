"""The read-only table of changes and branches."""

from backportbot.jobs.assess import Assessor
from backportbot.jobs.case import failing
from backportbot.jobs.session import Session
from backportbot.model import Change, Result


def check(session: Session, wanted: dict[str, list[Change]], *, explain: bool) -> list[Result]:
    """Each change tried alone on the tip of each of its targets."""
    assessor = Assessor(session, [change for changes in wanted.values() for change in changes], list(wanted))
    results = []
    for target, changes in wanted.items():
        cases = assessor.cases(target, changes)
        assessor.try_alone(cases)
        for case in cases if explain else ():
            with failing([case]):
                if case.is_open:
                    start = case.steps[0].before
                    if assessor.pick(case, start).met:
                        assessor.prerequisites(case, start)
        results += [case.result for case in cases]
    return results
