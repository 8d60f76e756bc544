"""/retest: runs the named jobs again, or else those that failed."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from backportbot import dialects, notices
from backportbot.backport.publish.comments import Comments
from backportbot.conventions import testing_labels
from backportbot.errors import Refused
from backportbot.forge.protocol import Abilities, ForgeWriter
from backportbot.model import Comment, Job, Pull
from backportbot.pr_status.ci_jobs import Ci
from backportbot.render import markdown
from backportbot.render.markers import ReplyMarker


class Retester(Struct, frozen=True):
    ci: Ci
    comments: Comments
    outside_command: str  # what an outside CI listens for
    abilities: Abilities

    def retest(self, writer: ForgeWriter, pull: Pull, names: Sequence[str], asking: Comment) -> None:
        answer = ReplyMarker(f"comment {asking.id} retest")
        reply = partial(self.comments.reply, writer, pull.thread, answer.to)
        reported = self.ci.jobs(pull.head_commit)
        known = reported + [Job(name, "failed") for name in testing_labels.unreported(reported, self.ci.required(pull))]
        if unknown := testing_labels.unreported(known, names):
            reply(markdown.code(unknown[0]), "unknown_job", names=sorted({markdown.code(job.name) for job in known}))
            return
        named = [job for job in known if any(testing_labels.is_named(job, name) for name in names)]
        chosen = named or [job for job in known if job.state == "failed"]
        idle_runs = {job.run for job in chosen} - {job.run for job in reported if job.state == "running"}
        runs = sorted(filter(None, idle_runs))
        refusals = []
        if runs and not self.abilities.reruns:
            refusals.append(f"{dialects.current().name} has no way for a bot to run a job again.")
        for run in runs if self.abilities.reruns else ():
            try:
                _rerun(writer, run, [job for job in chosen if job.run == run], were_named=bool(names))
            except Refused as error:
                refusals.append(markdown.escape(str(error)))
        spelt = (markdown.escape(job.name.rpartition("/")[2]).replace("\\_", "_") for job in chosen if not job.run)
        outside = ", ".join(dict.fromkeys(spelt))
        if refusals:
            cure = f"A push to the {dialects.current().pull_noun} starts a new run."
            self.comments.reply(writer, pull.thread, f"{answer.to} refused", f"{refusals[0]} {cure}")
        if outside and self.outside_command:
            with notices.bookkeeping(f"The outside CI of {pull.thread} was not asked to run again"):
                self.comments.post_once(writer, pull.thread, answer, self.outside_command.replace("{jobs}", outside))
        elif outside:
            forge = dialects.current().name
            reply(f"These run outside {forge}'s own CI, and `testing.retest_command` is not set: {outside}.")
        elif not chosen:
            reply("No job has failed. Name one to run it again.")
        elif not runs:
            reply(f"That {dialects.current().ci_unit} is still running, or awaits approval.")


def _rerun(writer: ForgeWriter, run: int, jobs: Sequence[Job], *, were_named: bool) -> None:
    """The forge takes one request for a run at a time."""
    if were_named and len(jobs) == 1 and jobs[0].id:
        writer.rerun_job(jobs[0].id)
    else:
        writer.rerun(run, only_failed=all(job.state == "failed" and job.id for job in jobs))
