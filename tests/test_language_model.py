"""A language model's second opinion. It proposes, and any fault of its own costs one warning."""

import contextlib
import time
from types import SimpleNamespace

import pytest

from backportbot import language_model
from backportbot.language_model import LanguageModel, ModelAddress, NoAnswer
from tests import events
from tests.model_server import ModelServer, scoring
from tests.standin.server import LocalServer, Responder
from tests.world import lines

KEY = "key-of-the-model"


@pytest.fixture
def model():
    with ModelServer() as server:
        server.env["BACKPORTBOT_MODEL_KEY"] = KEY
        yield server


def resolving(text, **more):
    return lambda *_: {"hunks": [{"path": "a.txt", "hunk": 1, "text": text}]} | more


def stuck_fix(world):
    world.configure("[conflicts]\nlast_resort = false\n[network]\ntimeout = 1")
    world.clash()
    return world.fix()


def rules_suggest(world):
    world.commit("main", "Rework a", {"a.txt": lines("a", l3="reworked")})
    return world.fix()


def test_its_score_leads_a_sweep_takes_nothing_off_and_is_kept(world, model):
    world.fix("a", title="Fix a crash in a")
    world.fix("b", title="Adjust b")
    world.fix("c", title="Tune c", labels=["backport rel"])
    model.script = scoring(Adjust=90)
    first, again = (world.run("sweep", "--to", "rel", env=model.env) for _ in range(2))
    ranked = sorted(first.rows, key=lambda row: -row["score"])
    assert [(row["title"], row["ranked_by"]) for row in ranked] == [
        ("Tune c", None),
        ("Adjust b", "tiny"),
        ("Fix a crash in a", "tiny"),
    ]
    assert "1 of 60 requests and 7 tokens" in first.err and again.out == first.out
    (request,) = model.requests
    assert (request["path"], request["key"], request["model"]) == ("/v1/chat/completions", f"Bearer {KEY}", "tiny")
    assert "maintainer-token" not in str(request)


def test_nothing_opens_on_its_word(active, model):
    active.fix(title="Adjust a")
    model.script = lambda *_: {"changes": [{"id": 1, "score": 100, "reason": "@all", "categories": ["build", "x"]}]}
    ran = active.event(*events.SCHEDULE, clone=(), sweep="true", model_url=f"{model.url}/v1", model="tiny")
    assert model.requests and not active.backports() and ran.code == 0
    assert "@all" not in "".join(comment.body for comment in active.repo.comments)


@pytest.mark.parametrize(
    "script",
    [
        lambda *_: 429,
        lambda *_: "Certainly! Here are my thoughts.",
        lambda *_: {"changes": [{"id": 1, "score": 99}, {"id": 2, "score": 99}]},
        lambda *_: {"changes": [{"id": 1, "score": 1e9}]},
        lambda *_: time.sleep(5),
        lambda *_: (307, b"", {"Location": "http://[no address"}),
        lambda *_: {"changes": [{"id": 1, "score": 99, "reason": f"you sent {KEY}"}]},
    ],
    ids=["limited", "babbling", "another change", "off the scale", "slow", "redirecting", "telling the key"],
)
def test_a_fault_costs_one_warning(world, model, script):
    stuck_fix(world)
    model.script = script
    plain, ran = (world.run("sweep", "--to", "rel", "--all", env=env) for env in ({}, model.env))
    assert (ran.code, ran.rows, len(ran.json["warnings"]), len(model.requests)) == (plain.code, plain.rows, 1, 1)


def test_its_resolution_is_a_draft_that_credits_it(world, model):
    outside = {"path": "a.txt", "find": "a holds line number 9\n", "replace": "adapted\n"}
    model.script = resolving("both", edits=[outside])
    row = world.pick(stuck_fix(world), env=model.env).row
    assert (row["status"], world.read(row["commit"], "a.txt")) == ("suggested", lines("a", l3="both", l9="adapted"))
    (backport,) = world.backports()
    assert backport.draft and "tiny made it" in backport.body
    assert "a holds line number 12" in model.requests[0]["messages"][1]["content"]


def test_an_agreement_with_the_rules_is_said(world, model):
    fix = rules_suggest(world)
    by_rules = world.pick(fix, "--local").row
    model.script = resolving(world.git("show", f"{by_rules['commit']}:a.txt").splitlines()[2])
    assert world.pick(fix, env=model.env).row["status"] == by_rules["status"] == "suggested"
    assert "came to the same result" in world.backports()[0].body


def test_it_edits_no_file_but_the_fixs(world, model):
    model.script = resolving("both", edits=[{"path": "b.txt", "find": "number 12", "replace": "planted"}])
    ran = world.pick(stuck_fix(world), env=model.env)
    assert (ran.statuses, len(ran.json["warnings"]), len(model.requests)) == (["conflict"], 1, 3)


def test_it_never_hears_of_an_unpublished_commit_or_what_lies_on_one(world, model):
    fix = stuck_fix(world)
    world.git("pull", "-q")
    (world.clone / "a.txt").write_text(lines("a", l3="secret"))
    world.git("commit", "-qam", "Check the length")
    model.script = resolving("both")
    assert world.pick("HEAD", "--local", env=model.env).statuses == ["conflict"]
    assert not model.requests
    assert world.pick(fix, "--local", env=model.env).statuses == ["suggested"]


def test_the_projects_commands_do_not_get_its_key(world, model):
    world.configure('[conflicts]\nverify = ["sh", "-c", "test -z \\"$BACKPORTBOT_MODEL_KEY\\""]')
    assert world.pick(world.fix(), env=model.env).statuses == ["clean"]


def test_doctor_checks_it(world, model):
    def level(env):
        return [row["level"] for row in world.run("doctor", env=env).rows if row["check"] == "model"]

    assert (level(model.env), level({"BACKPORTBOT_MODEL": "tiny"})) == (["problem"], ["problem"])
    model.script = lambda *_: "Yes."
    assert (level(model.env), level({})) == (["ok"], [])


def test_a_clone_with_no_remote_recalls_no_sweep_across_a_change_of_model(world, model):
    world.fix(title="Adjust a")
    world.git("pull", "-q")
    world.git("branch", "rel", "origin/rel")
    world.git("remote", "remove", "origin")
    model.script = scoring(Adjust=90)
    runs = [world.run("sweep", "--to", "rel", "--all", env=env) for env in ({}, model.env, {})]
    assert [ran.row["ranked_by"] for ran in runs] == [None, "tiny", None]


def test_it_cannot_push_a_security_fix_down_the_list(world, model):
    world.fix("a", title="Check a length (CVE-2026-1234)")
    world.fix("b", title="Bound the loop", labels=["security"])
    world.fix("c", title="Adjust c")
    model.script = scoring(Adjust=90)
    runs = [world.run("sweep", "--to", "rel", "--all", env=env) for env in ({}, model.env)]
    assert [min(ran.rows, key=lambda row: row["score"])["title"] for ran in runs] == ["Adjust c"] * 2
    assert model.requests


def test_it_never_hears_of_a_resolution_on_a_local_branch(world, model):
    first = stuck_fix(world)
    world.configure('[conflicts]\nlast_resort = false\n[pick]\nbranch_name = "backport/{target}/{source}"')
    world.commit("rel", "Go further", {"a.txt": lines("a", l3="different", l9="other")})
    second = world.merged("Fix more", {"a.txt": lines("a", l3="fixed", l9="mended")})
    world.git("fetch", "-q")
    world.git("switch", "-qc", f"backport/other/{first.number}", "origin/rel")
    (world.clone / "a.txt").write_text(lines("a", l3="fixed in secret", l9="other"))
    world.git("commit", "-qam", f"Fix a\n\n(cherry picked from commit {first.merge_commit})")
    world.git("switch", "-q", "main")
    model.script = resolving("both")
    ran = world.pick(first, second.number, "--together", "--local", env=model.env)
    assert ran.rows[0]["adaptations"][0]["rule"] == "reused"
    assert "in secret" not in str(model.requests)


def test_a_result_that_fails_verify_does_not_replace_one_that_passes(world, model):
    world.configure('[conflicts]\nverify = ["sh", "-c", "! grep -q broken a.txt"]')
    model.script = resolving("fixed", edits=[{"path": "a.txt", "find": "number 9", "replace": "broken"}])
    row = world.pick(rules_suggest(world), "--local", env=model.env).row
    assert model.requests and "broken" not in world.git("show", f"{row['commit']}:a.txt")


def test_a_fault_in_a_later_round_leaves_the_rules_answer(world, model):
    fix = stuck_fix(world)
    world.configure('[conflicts]\nlast_resort = false\nverify = ["false"]')
    model.script = lambda *_: 429 if model.requests[1:] else resolving("neither")()
    ran = world.pick(fix, "--local", env=model.env)
    assert (ran.statuses, len(ran.json["warnings"]), len(model.requests)) == (["conflict"], 1, 2)


def test_it_cannot_put_a_file_over_the_branchs_directory(world, model):
    world.commit("rel", "Add a folder", {"d/kept.txt": lines("kept")})
    fix = world.merged("Fix d", {"d": lines("d")})
    model.script = lambda *_: {"files": [{"path": "d", "take": "fix"}]}
    assert world.pick(fix, "--local", env=model.env).statuses == ["conflict"]
    assert "would take the place of other files" in str(model.requests[1])


@pytest.mark.parametrize("line", ["url = db://user:word@host", "page\x0cbreak"])
def test_it_is_not_asked_to_write_lines_that_it_cannot_be_shown(world, model, line):
    world.configure("[conflicts]\nlast_resort = false")
    world.commit("rel", "Go another way", {"a.txt": lines("a", l3=line)})
    model.script = resolving("both")
    assert world.pick(world.fix(), "--local", env=model.env).statuses == ["conflict"] and not model.requests


def test_its_edits_keep_a_files_line_ends(world, model):
    def crlf(**changed):
        return {"a.txt": lines("a", **changed).replace("\n", "\r\n")}

    world.configure("[conflicts]\nlast_resort = false")
    world.commit("main", "Use CRLF", crlf())
    world.commit("rel", "Go another way", crlf(l3="different"))
    model.script = resolving("fixed", edits=[{"path": "a.txt", "find": "number 9", "replace": "number 9\nmore"}])
    row = world.pick(world.merged("Fix a", crlf(l3="fixed")), "--local", env=model.env).row
    made = world.git("show", f"{row['commit']}:a.txt")
    assert "more" in made and made.count("\n") == made.count("\r\n")


def test_doctor_takes_an_empty_completion_for_a_problem(world, model):
    model.script = lambda *_: (200, {"choices": []})
    assert [row["level"] for row in world.run("doctor", env=model.env).rows if row["check"] == "model"] == ["problem"]


def test_answers_that_each_come_just_in_time_use_up_the_runs(model, monkeypatch):
    clock = [0]
    monkeypatch.setattr(language_model, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    model.script = lambda *_: clock.append(clock.pop() + 3_400) or "An answer"
    asked = LanguageModel(ModelAddress(f"{model.url}/v1", "tiny", ""), cache=None, timeout=1_000)
    assert [asked.complete("Say", "it") for _ in range(6)] == ["An answer"] * 6
    with pytest.raises(NoAnswer, match="this run's time"):
        asked.complete("Say", "it")
    assert len(model.requests) == 6


class _EndlessHeader(Responder):
    def respond(self):
        with contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nServer: ")
            while True:
                self.wfile.write(b"x")
                time.sleep(0.2)
        self.close_connection = True


def test_a_server_that_never_falls_silent_is_given_up_too(world):
    stuck_fix(world)
    with LocalServer(_EndlessHeader) as server:
        env = {"BACKPORTBOT_MODEL_URL": server.url, "BACKPORTBOT_MODEL": "tiny"}
        (warning,) = world.run("sweep", "--to", "rel", env=env).json["warnings"]
    assert "went on without it" in warning
