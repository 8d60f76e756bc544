"""Asks a resolver again and again, until the guards and `verify` pass or its rounds are used up."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from backportbot import notices
from backportbot.backport.external import resolver_prompt
from backportbot.backport.external.project_commands import ProjectCommands, Ran
from backportbot.backport.external.resolver_prompt import Briefs, Feedback
from backportbot.engine.checks.rules import Rule
from backportbot.engine.pick.apply import Step
from backportbot.engine.resolve.resolution import Resolution, vouch
from backportbot.git.repository import Repository
from backportbot.git.snapshot import Snapshot
from backportbot.model import Commit, Conflict

_SHOWN = 300  # characters of a failed run's output in a warning


class Attempt(NamedTuple):
    """What a resolver is given in one round."""

    number: int
    step: Step
    target: str
    head: str  # a commit with the branch as it is before the fix
    files: Snapshot  # as the last round left them
    left: Sequence[Conflict]
    brief: str


class Resolver(Protocol):
    """The project's command, or a language model."""

    rule: Rule
    preamble: str

    @property
    def name(self) -> str: ...

    def may_resolve(self, step: Step) -> bool: ...
    def attempt(self, attempt: Attempt) -> Ran: ...
    def complain(self, problem: str) -> None: ...


class CommandResolver:
    rule, preamble = Rule.RESOLVER, resolver_prompt.COMMAND_PREAMBLE

    def __init__(self, commands: ProjectCommands) -> None:
        self._commands = commands

    @property
    def name(self) -> str:
        return self._commands.resolver_name

    def may_resolve(self, step: Step) -> bool:
        return self._commands.may_resolve()

    def attempt(self, attempt: Attempt) -> Ran:
        facts = {
            "BACKPORTBOT_COMMIT": attempt.step.commit.id,
            "BACKPORTBOT_TARGET": attempt.target,
            "BACKPORTBOT_ROUND": str(attempt.number),
            "BACKPORTBOT_CONFLICTS": "\n".join(conflict.path for conflict in attempt.step.conflicts),
        }
        return self._commands.resolve(attempt.head, attempt.files, attempt.left, facts, attempt.brief)

    def complain(self, problem: str) -> None:
        notices.warn(f"The resolver {problem}")


class Rounds:
    """For the picks of one backport. Each commit gets its rounds once."""

    def __init__(
        self,
        repository: Repository,
        resolver: Resolver,
        commands: ProjectCommands,
        briefs: Briefs,
        target: str,
        base: str,
    ) -> None:
        self._repository, self._commands, self._briefs = repository, commands, briefs
        self._resolver, self._target, self._base = resolver, target, base
        self._tried: set[Commit] = set()

    @property
    def were_tried(self) -> bool:
        return bool(self._tried)

    def resolve(self, last: Commit, stuck: Resolution) -> Resolution | None:
        """The last try that left no conflict. Only a change's `last` commit needs to pass `verify`."""
        return self._run(stuck, None, verifies=stuck.step.commit == last)[0]

    def repair(self, output: str, picked: Resolution) -> Resolution | None:
        """For a pick that fails `verify`: a try that passes, if there is one."""
        feedback = Feedback(guards=[doubt.text for doubt in picked.doubts if doubt.is_fault], verify=output)
        made, verdict = self._run(picked, feedback, verifies=True)
        return None if verdict.verify else made

    def _run(
        self, start: Resolution, feedback: Feedback | None, *, verifies: bool
    ) -> tuple[Resolution | None, Feedback]:
        step, rounds = start.step, self._commands.rounds
        if step.commit in self._tried or not self._resolver.may_resolve(step):
            return None, Feedback()
        self._tried.add(step.commit)
        background = self._briefs.background(step, self._resolver.preamble)
        head = self._repository.commit(step.before.write(), self._base, step.commit, "Before the fix\n")
        files, left = start.with_markers.after, step.conflicts
        best: tuple[Resolution | None, Feedback] = None, Feedback()
        for number in range(1, rounds + 1):
            brief = resolver_prompt.with_feedback(background, number, rounds, feedback)
            ran = self._resolver.attempt(Attempt(number, step, self._target, head, files, left, brief))
            undecided = {c.path for c in left if c.path in ran.unmerged and ran.files.get(c.path) == files.get(c.path)}
            unfinished = undecided.union(start.still_marked(ran.files))
            files, left = ran.files, tuple(conflict for conflict in step.conflicts if conflict.path in unfinished)
            problem = f"failed: {ran.failure.output}" if ran.failure else _shortfall(start, files, sorted(unfinished))
            if problem:
                self._resolver.complain(f"failed: {ran.failure.output[-_SHOWN:]}" if ran.failure else problem)
                feedback = (feedback or Feedback())._replace(resolver=f"It {problem}")
                if ran.failure and ran.failure.is_final:
                    break
                continue
            made = self._vouched(start, files, number)
            faults = [doubt.text for doubt in made.doubts if doubt.is_fault]
            feedback = Feedback(guards=faults, verify=self._verify(made.step, head) if verifies else None)
            if not (feedback.verify and best[0] and not best[1].verify):  # a try that passed `verify` is not given up
                best = made, feedback
            if not faults and not feedback.verify:
                break
        return best

    def _vouched(self, start: Resolution, files: Snapshot, number: int) -> Resolution:
        step = start.step
        solved = step._replace(edits=step.before.differences(files), conflicts=())
        touched = {conflict.path for conflict in step.conflicts} | step.after.differences(files).keys()
        detail = f"{self._resolver.name} made it, in round {number}."
        made = vouch(self._repository, solved, self._resolver.rule, sorted(touched), detail, start.adaptations)
        # The guards have just run again; what the rules doubted of their own work stands.
        return made._replace(doubts=[doubt for doubt in start.doubts if not doubt.is_fault] + made.doubts)

    def _verify(self, step: Step, head: str) -> str | None:
        return self._commands.verify(
            self._repository.commit(step.after.write(), head, step.commit, step.commit.message)
        )


def _shortfall(start: Resolution, files: Snapshot, unfinished: list[str]) -> str | None:
    if unfinished:
        return f"left a conflict in {unfinished[0]}."
    if not start.step.before.differences(files):
        return "left nothing of the fix."
    return None if start.step.conflicts or start.step.after.differences(files) else "changed nothing."
