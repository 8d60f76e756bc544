"""Why a branch should have a change that it lacks, or why not."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from backportbot.backport.plan.causes import by_commit, second_tries
from backportbot.backport.stages import Assessment, Conflicts, FollowUp, Rating
from backportbot.changes.requests import Requests
from backportbot.config import Config
from backportbot.conventions import categories, commit_messages, targets
from backportbot.engine.causes.follow_ups import Tie
from backportbot.errors import UsageError
from backportbot.model import Change, Choice, Chosen, Commit, ConflictKind, Key, Pull, Reason, Status
from backportbot.sweep.regressions.losses import Losses
from backportbot.tracking.checklist.listing import Listed, Listing

_NAMED = 3  # causes
_REGRESSION_SCORE = 0.95  # just under what was asked for
Known = Mapping[str, Assessment]  # by the ids of their commits
Unheeded = Callable[[Pull], Mapping[str, str]]  # by branch, the labels that do not count


class Scope(NamedTuple):
    """The categories that a sweep looks in."""

    enabled: frozenset[str]
    is_narrowed: bool  # by the user, so that nothing outside them is listed

    @classmethod
    def of(cls, config: Config, only: Sequence[str]) -> Self:
        known = {name.casefold(): name for name in config.categories}
        if unknown := [name for name in only if name.casefold() not in known]:
            problem = f"No category is named {unknown[0]!r}."
            raise UsageError("unknown_category", f"{problem} Known: {', '.join(known.values())}.")
        named = [known[name.casefold()] for name in only]
        return cls(frozenset(named or config.sweep.categories or config.categories), bool(only))


class Chooser(Struct, frozen=True):
    config: Config
    scope: Scope
    listing: Listing | None
    upstream: str
    unheeded: Unheeded | None
    losses: Losses
    requests: Requests

    def by_rule(self, traced: Sequence[Assessment]) -> list[Assessment]:
        """Chooses what was asked for, follow-ups, regressions and the fixes in a category. Skips what is ruled out."""
        known = by_commit(traced)
        self.requests.expect_skip_labels(each.change.pull for each in traced if each.is_open and each.change.pull)
        backported = (each for each in traced if each.verdict and each.verdict.status is Status.PRESENT)
        owed = {later.change.landed: (later, each) for each in backported for later in each.follow_ups}
        again = {
            second: Choice(Chosen.FOLLOW_UP, f"lands {first.source} again, which was asked for")
            for first, second in second_tries(traced)
            if self._judge(first, None).chosen is Chosen.REQUESTED
        }
        return [
            self._judge(each, again.get(each) or self._following(each, owed, known))
            if each.is_open
            else self._if_lost(each)
            for each in traced
        ]

    def by_rank(self, rated: Sequence[Assessment]) -> list[Assessment]:
        """Leaves out what the branch has no need of, and adds what is likely. Whatever is left is skipped."""
        known: dict[str, Assessment] = by_commit(rated)
        chosen = []
        for each in rated:
            chosen.append(self._settle(each, known) if each.is_open else _ruled_out(each))
            known |= by_commit(chosen[-1:])
        return chosen

    def unranked(self, traced: Sequence[Assessment]) -> list[Assessment]:
        """For changes from beyond the trunk's stretch. Those are here for being lost, not for being follow-ups."""
        judged = (self._if_lost(each) if each.chosen is Chosen.FOLLOW_UP else each for each in self.by_rule(traced))
        return self.by_rank(list(judged))

    def _if_lost(self, each: Assessment) -> Assessment:
        choice = self.losses.choice(each)
        return replace(each, choice=choice) if choice else each

    def _following(
        self, each: Assessment, owed: Mapping[Commit | None, tuple[FollowUp, Assessment]], known: Known
    ) -> Choice | None:
        if link := each.fault.follows:
            tie, mends, root = link.tie, (name := self._name(link.earlier, known)), name
        elif found := owed.get(each.change.landed):
            tie, mends, root = found[0].tie, found[0].mends, found[1].source
        else:
            return None
        verb = {Tie.REVERTS: "reverts", Tie.REWRITES: "fixes lines of"}.get(tie, "follows up")
        chain = "" if mends == root else f", a follow-up of {root}"
        return Choice(Chosen.FOLLOW_UP, f"{verb} {mends}{chain}, which the branch has", tie is Tie.REVERTS)

    def _judge(self, assessment: Assessment, as_follow_up: Choice | None) -> Assessment:
        change, config = assessment.change, self.config
        word = word_on(self.listing, change)
        requests = targets.requests(config, change.pull) if change.pull else []
        askers = [repr(request.by) for request in requests if request.branch == assessment.target]
        if askers and change.pull and self.unheeded and assessment.target in self.unheeded(change.pull):
            askers = []
        in_category = sorted(self.scope.enabled.intersection(assessment.categories))
        if change.pull and self.requests.skip_labels(change.pull):
            return self._if_lost(assessment).skipped(Reason.SKIP_LABEL, "It has a skip label.")
        if word and word.line.struck:
            return assessment.skipped(Reason.DROPPED, "It is struck out on the tracking issue.")
        if self.scope.is_narrowed and not in_category:
            return assessment.skipped(Reason.NOT_CHOSEN, "It is in none of the categories asked for.")
        if word and word.line.done:
            return replace(assessment, choice=Choice(Chosen.REQUESTED, "ticked on the tracking issue, but not found"))
        if askers or word:
            asker = askers[0] if askers else "the tracking issue"
            return replace(assessment, choice=Choice(Chosen.REQUESTED, f"asked for by {asker}"))
        if assessment.security.announces:
            return assessment.skipped(Reason.NOT_CHOSEN, "It only writes the notes of an advisory.")
        if as_follow_up and not assessment.security.is_note:
            return replace(assessment, choice=as_follow_up)
        if as_regression := self.losses.choice(assessment):
            return replace(assessment, choice=as_regression)
        if in_category and not assessment.security.is_fix and _is_fix_in(in_category, change, config):
            return replace(assessment, choice=Choice(Chosen.FIX, f"a fix in {', '.join(in_category)}"))
        return assessment

    def _settle(self, each: Assessment, known: Known) -> Assessment:
        """What people said, and what history proves, count for more than any sign."""
        if each.chosen is Chosen.REGRESSION:
            return _scored(each, 1.0 if each.security.is_fix else _REGRESSION_SCORE)
        if each.security.is_fix and each.fault.affected is not False:
            return _leading(each)
        if each.chosen is Chosen.REQUESTED:
            return _scored(each, 1.0)
        if each.chosen is Chosen.FOLLOW_UP:
            return each
        if each.fault.affected is False:
            return self._without_fault(each, known)
        if each.choice:
            return each
        if self.config.sweep.categories and self.scope.enabled.isdisjoint(each.categories):
            return left_out(each, Reason.NOT_CHOSEN, "It is in none of the sweep's categories.")
        if each.rating and each.rating.is_likely:
            return replace(each, choice=Choice(Chosen.LIKELY, "; ".join(each.rating.reasons)))
        return left_out(each, Reason.NOT_CHOSEN, "No one asked for it, and too little speaks for it.")

    def _without_fault(self, each: Assessment, known: Known) -> Assessment:
        """The branch does not have the fault. It soon will if someone asked for the cause."""
        for cause in filter(None, (known.get(commit.id) for commit in each.fault.causes)):
            is_on_its_way = cause.is_open and cause.chosen is Chosen.REQUESTED
            if is_on_its_way and any(later.change.landed == each.change.landed for later in cause.follow_ups):
                return replace(
                    each, choice=each.choice or Choice(Chosen.LIKELY, f"mends {cause.source}, which was asked for")
                )
        names = list(dict.fromkeys(self._name(commit, known) for commit in each.fault.causes))
        causes = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
        lacks_its_files = set(each.conflicts.kinds.values()) == {ConflictKind.MISSING}
        reason = Reason.NEVER_HAD if lacks_its_files else Reason.NOT_AFFECTED
        return left_out(each, reason, f"What it changes came with {causes}, which the branch never had.")

    def _name(self, commit: Commit, known: Known) -> str:
        origin = known.get(commit.id)
        number = origin.change.number if origin else commit_messages.pull_number(commit)
        return Key(number or commit.short).reference(self.upstream)


def word_on(listing: Listing | None, change: Change) -> Listed | None:
    """A writer's last line about a change, which may name it by the commit that it landed as."""
    if not listing:
        return None
    by_id = (key for key in listing.listed if not key.number and change.history[-1].id.startswith(key))
    return next(filter(None, map(listing.last_word, (change.keys[0], *by_id))), None)


def _is_fix_in(names: Sequence[str], change: Change, config: Config) -> bool:
    """New documentation is no fix, though its subject may be crashes or security."""
    if list(names) == ["docs"] and categories.announces_an_addition(change.title):
        return categories.has_label(change.labels, config.sweep.fix_labels)
    return categories.reads_like_fix(config.sweep, change)


def _scored(chosen: Assessment, score: float) -> Assessment:
    """With the choice as its one reason."""
    assert chosen.choice
    rating = chosen.rating or Rating(score, ())
    return replace(chosen, rating=rating._replace(score=score, reasons=(chosen.choice.text,), model=None))


def _leading(fix: Assessment) -> Assessment:
    """No ranking may hide a security fix."""
    why = fix.security.description
    return replace(fix, choice=fix.choice or Choice(Chosen.FIX, why), rating=Rating(1.0, (why,), is_likely=True))


def _ruled_out(each: Assessment) -> Assessment:
    """A security fix leads the list, even where it is not to be picked."""
    return replace(each, rating=Rating(1.0, (each.security.description,))) if each.is_vulnerable else each


def left_out(assessment: Assessment, reason: Reason, text: str) -> Assessment:
    return replace(assessment.skipped(reason, text), conflicts=Conflicts(), is_out_of_reach=False)
