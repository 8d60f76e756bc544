"""A set-up survives the project's git settings, people's edits, new branches and an App that nobody listed."""

import re

import pytest
import yaml

from tests import events, triggers
from tests.expressions import filled
from tests.world import FILES, ROOT

MAIN = ".github/workflows/backportbot.yml"
PINNED = ("--action", f"o/backportbot@{'1' * 40}")
APP_STEP = """\
      - id: app
        uses: actions/create-github-app-token@0123abc # v3
        with:
          private-key: ${{ secrets.KEY }}
"""
TOKEN = "${{ steps.app.outputs.token }}"


def write(world, path, text):
    (world.clone / path).parent.mkdir(parents=True, exist_ok=True)
    (world.clone / path).write_bytes(text.encode())


def with_app(text):
    text = re.sub(r"(?=      - uses: o/backportbot)", APP_STEP, text)
    text = text.replace("    runs-on: ubuntu-latest\n", "    runs-on: [self-hosted, big]\n    environment: bots\n")
    return text + ("" if "source_pr_number" in text else "        with:\n") + f"          github_token: {TOKEN}\n"


def has_app(world, path):
    job = triggers.job_of(triggers.read(world.clone / path))
    *_, app, bot = job["steps"]
    found = app.get("id"), bot.get("with", {}).get("github_token"), job["runs-on"], job.get("environment")
    return found == ("app", TOKEN, ["self-hosted", "big"], "bots")


@pytest.mark.parametrize(
    "rules",
    [
        {".gitignore": "*.txt\n*.zip\nrelease\n*.toml"},
        {".gitignore": ".*\r\n!.gitignore\r\n"},
        {".gitignore": "*\n!*/\n"},
        {".gitignore": "backportbot*\nactions/\n", ".github/workflows/.gitignore": "*.yml\n"},
        {".git/info/exclude": "workflows\n.git*\n"},
        {".gitattributes": "* text eol=crlf ident\n"},
        {".gitattributes": "*.zip filter=big\n*.yml filter=big\n", ".gitignore": ".gitattributes\n"},
    ],
)
def test_git_takes_all_that_init_wrote_and_nothing_that_was_hidden(world, rules):
    world.git("config", "filter.big.clean", "echo pointer")
    theirs = {".github/secret": "x", ".github/workflows/mine.yml": "on: push", ".github/actions/mine/a": "x"}
    for path, text in (rules | theirs).items():
        write(world, path, text)
    hidden = world.git("check-ignore", *theirs, check=False)
    rows = world.run("init", "--to", "rel").rows
    world.git("add", "--all")
    named = [world.clone / row["path"] for row in rows if ".git" not in row["path"].rpartition("/")[2]]
    files = [str(file) for path in named for file in (path, *path.rglob("*")) if file.is_file()]
    staged = [row.split()[1] for row in world.git("ls-files", "--stage", *files).splitlines()]
    assert sorted(staged) == sorted(world.git("hash-object", "--no-filters", *files).split())
    assert world.git("check-ignore", *theirs, check=False) == hidden
    assert "written" not in {row["outcome"] for row in world.run("init").rows}


@pytest.mark.parametrize(
    "retyped",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: yaml.dump(yaml.load(text, yaml.BaseLoader)),
        lambda text: yaml.dump(yaml.load(text, yaml.BaseLoader), default_flow_style=True),
        lambda text: text.replace("jobs:\n  ", "jobs:\n  our-"),
    ],
)
def test_force_keeps_what_people_added_and_shows_what_it_drops(world, retyped):
    world.run("init", "--to", "rel", *PINNED)
    paths = [MAIN, MAIN.replace(".yml", "-catch-up.yml")]
    for path in paths:
        write(world, path, retyped(with_app((world.clone / path).read_text()).replace("'/retest'", "'/again'")))
    said = world.run("init", "--force", "--action", "p/tool@v2").json["warnings"]
    assert all(has_app(world, path) for path in paths)
    assert "/again" in "".join(said) and "/again" not in (world.clone / MAIN).read_text()
    assert "o/backportbot" not in (world.clone / MAIN).read_text()
    assert {row["outcome"] for row in world.run("init", "--force", "--action", "p/tool@v2").rows[1:]} == {"unchanged"}


@pytest.mark.parametrize("retyped", [str, lambda text: yaml.dump(yaml.load(text, yaml.BaseLoader))])
def test_a_new_branch_or_ci_workflow_needs_no_force(empty, retyped):
    world = empty.start(FILES, ("v1.1", "next"))
    world.run("init", "--to", "v1.1", *PINNED)
    write(world, MAIN, retyped(with_app((world.clone / MAIN).read_text())) + "# mine\n")
    write(world, ".github/workflows/ci.yml", "name: CI\non: pull_request\n")
    outcomes = [row["outcome"] for row in world.run("init", "--to", "next").rows]
    assert outcomes == ["kept", "written", "unchanged", "unchanged", "unchanged"]
    heard = triggers.read(world.clone / MAIN)["on"]
    assert heard["push"]["branches"] == ["main", "v1.1", "v[0-9]+.[0-9]+", "next"]
    assert heard["workflow_run"]["workflows"] == ["backportbot relay", "CI"]
    assert has_app(world, MAIN) and (world.clone / MAIN).read_text().endswith("# mine\n")


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_released_version_s_workflows_still_work_and_are_renewed_with_their_token(active, version):
    stored = ROOT / "tests/stored"
    main, relay = (triggers.read(stored / f"{name}-{version}.yml") for name in ("workflow", "relay"))
    fix = active.fix(labels=["backport rel"])
    opened = triggers.on_pull(active, fix, "labeled", label="backport rel")
    relayed = triggers.of_run(active, fix, triggers.RELAY, "success")
    assert triggers.starts_a_runner(relay, *opened) and triggers.starts_a_runner(main, *relayed)
    given = triggers.job_of(main)["steps"][-1]["with"]
    assert given.keys() <= triggers.read(ROOT / "action.yml")["inputs"].keys()
    inputs = {name: filled(text, triggers.contexts(*relayed)) for name, text in given.items()}
    assert active.event(*relayed, **inputs).code == 0 and len(active.backports()) == 1

    write(active, MAIN, with_app((stored / f"workflow-{version}.yml").read_text()))
    active.run("init", "--force", *PINNED)
    assert all(has_app(active, MAIN.replace(".yml", f"{suffix}.yml")) for suffix in ("", "-catch-up", "-sweep"))
    assert "inputs." not in (active.clone / MAIN.replace(".yml", "-catch-up.yml")).read_text()


def test_an_unlisted_app_s_issue_and_comments_are_not_doubled(active):
    active.hub.tokens["actions-token"] = "porter[bot]"
    fix = active.fix(labels=["backport rel"])
    active.event(*events.push(active))
    before = len(active.repo.threads), [comment.body for comment in active.repo.comments]
    said = active.run("track", "--to", "rel").json["warnings"]
    active.pick(fix)
    assert (len(active.repo.threads), [comment.body for comment in active.repo.comments]) == before
    assert "repository.bots" in "".join(said)


@pytest.mark.parametrize("echo", ["Translated:\n\n{}", "{}\n\nThanks for writing!"])
def test_a_bot_that_repeats_a_stranger_s_checklist_does_not_keep_it(active, echo):
    issue = active.repo.open_issue("Effort")
    active.commit("main", "Configure", {".github/backportbot.toml": f"[branches.rel]\nissue = {issue.number}\n"})
    forged = '### Backports to rel: 1 of 1 done\n\n<!-- backportbot:v1 {"kind":"checklist","branch":"rel"} -->'
    active.repo.comment(issue, echo.format(forged), "translate[bot]")
    fix = active.fix(labels=["backport rel"])
    active.event(*events.push(active))
    assert f"- [ ] #{fix.number} " in active.checklist()


@pytest.mark.parametrize(("reactor", "backports"), [("maintainer", 1), ("other[bot]", 1), ("github-actions[bot]", 0)])
def test_only_the_bot_s_rocket_says_that_a_command_was_handled(active, reactor, backports):
    event = events.comment(active, active.fix(), "/backport rel")
    active.repo.comments[-1].reactions.append(("rocket", reactor))
    active.event(*event)
    assert len(active.backports()) == backports


def test_the_demo_where_git_makes_sha256_repositories(empty):
    assert empty.text("demo", cwd=empty.folder, env={"GIT_DEFAULT_HASH": "sha256"}).code == 0


def test_a_project_s_command_where_git_makes_sha256_repositories(world):
    world.configure('[conflicts]\nverify = "git cat-file -e HEAD:a.txt"')
    world.commit("rel", "Edit the next line", {"a.txt": FILES["a.txt"].replace("4", "four")})
    fix = world.fix()
    usual = world.pick(fix, "--dry-run").statuses
    assert world.pick(fix, "--dry-run", env={"GIT_DEFAULT_HASH": "sha256"}).statuses == usual


def test_a_bare_clone_that_git_wants_named_opens_only_by_name(world):
    fix, bare = world.fix(), world.make_clone("--bare")
    world.git("config", "--global", "safe.bareRepository", "explicit", cwd=world.folder)
    assert world.run("check", fix.number, "--to", "rel", cwd=bare).json["error"]["code"] == "no_repository"
    assert world.run("check", fix.number, "--to", "rel", cwd=world.folder, env={"GIT_DIR": str(bare)}).code == 0
    assert world.run("-C", bare, "pick", fix.number, "--to", "rel", cwd=world.folder).statuses == ["clean"]


def diagnosed(world, check):
    return {row["level"] for row in world.run("doctor").rows if row["check"] == check}


def test_doctor_goes_by_what_is_committed(world):
    world.run("init", "--to", "rel")
    assert diagnosed(world, "committed") == {"warning"}
    world.git("add", ".github", ":!*.txt")
    world.git("commit", "-qm", "Set up")
    assert diagnosed(world, "committed") == {"problem", "warning"}
    world.repo.git("fetch", "-q", world.clone, "main:main")
    world.make_clone("--depth=1")
    assert diagnosed(world, "committed") == {"problem"}
    world.run("init", "--force")
    world.git("add", ".github")
    world.git("commit", "-qm", "Mend")
    world.repo.git("fetch", "-q", world.clone, "main:main")
    assert diagnosed(world, "committed") == {"ok"}


def test_doctor_finds_the_module_that_an_older_copy_lost(world):
    copy = dict.fromkeys(("action.yml", "requirements.txt", "config.toml", "backportbot/__init__.py"), "\n")
    copy["backportbot/api.py"] = "from backportbot.release.gate import Gate\n"
    files = {f".github/actions/backportbot/{name}": text for name, text in copy.items()}
    world.commit("main", "Set up", files | {MAIN: "jobs: {a: {steps: [uses: ./.github/actions/backportbot]}}"})
    ran = world.text("doctor")
    assert ran.code == 1 and "backportbot/release/gate.py" in ran.out


def test_doctor_wants_the_app_listed_and_in_every_workflow(world):
    world.run("init", "--to", "rel", *PINNED)
    assert not diagnosed(world, "app")
    write(world, MAIN, with_app((world.clone / MAIN).read_text()))
    said = world.run("doctor").out
    assert "repository.bots" in said and "backportbot-sweep.yml and backportbot-catch-up.yml too" in said


def test_a_release_branch_without_the_workflow_is_heard_by_the_relay_or_the_catch_up(active):
    active.run("init", *PINNED)
    main, relay = (triggers.read(active.clone / MAIN.replace(".yml", f"{end}.yml")) for end in ("", "-relay"))
    merged, pushed = active.fix("a", labels=["backport rel"]), active.fix("b", labels=["backport rel"])
    active.clash("b")
    active.event(*events.push(active, count=2))
    (backport,) = active.backports()
    active.repo.merge(backport)
    relayed = triggers.of_run(active, backport, triggers.RELAY, "success")
    assert triggers.starts_a_runner(relay, *triggers.on_pull(active, backport, "closed"))
    assert triggers.starts_a_runner(main, *relayed)
    active.event(*relayed)
    assert f"[x] #{merged.number}" in active.checklist() and f"[x] #{pushed.number}" not in active.checklist()
    message = f"Fix b\n\n(cherry picked from commit {pushed.merge_commit})"
    active.commit("rel", message, {"b.txt": active.read("main", "b.txt")})
    active.event(*events.SCHEDULE)
    assert f"[x] #{pushed.number}" in active.checklist()


@pytest.mark.parametrize(
    ("pattern", "edit", "is_kept"),
    [
        (r"&& 50 ", "&& 110 ", True),
        (r"(?s)wait_for_ci: >-.*", "wait_for_ci: 0\n", True),
        (r"checkout@.*", f"checkout@{'a' * 40} # v99.0.1", True),
        (r"checkout@.*", "checkout@v99", True),
        (r"checkout@.*", "checkout@v4", False),
    ],
)
def test_force_keeps_a_changed_wait_and_a_later_checkout(world, pattern, edit, is_kept):
    world.run("init", "--to", "rel", *PINNED)
    written = (world.clone / MAIN).read_text()
    edited = re.sub(pattern, edit, written)
    assert edited != written
    write(world, MAIN, edited)
    world.run("init", "--force", *PINNED)
    assert (world.clone / MAIN).read_text() == (edited if is_kept else written)


@pytest.mark.parametrize(("path", "text"), [(".github/backportbot.toml", "[branches.2.18]\n"), (MAIN, "on: [push\n")])
def test_doctor_finds_a_file_that_is_broken_only_on_the_default_branch(world, path, text):
    world.commit("main", "Edit in the browser", {path: text})
    ran = world.text("doctor")
    assert ran.code == 1 and f"main's {path}" in ran.out


def test_force_names_the_files_of_the_copy_that_it_replaces(world):
    world.run("init", "--to", "rel")
    write(world, ".github/actions/backportbot/action.yml", "name: mine\n")
    assert "replaces action.yml." in "".join(world.run("init", "--force").json["warnings"])
    assert "warnings" not in world.run("init", "--force").json
