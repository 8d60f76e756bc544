"""The Python interface, used from a script of its own."""

import inspect
import json
import re
import subprocess
import sys
import textwrap

import typer.main

from backportbot import Bot
from backportbot.cli.app import app
from tests.test_docs import page, samples
from tests.world import lines

LEFTOVERS = """
import os, pathlib, tempfile
assert not list(pathlib.Path(tempfile.gettempdir()).iterdir()), "a temporary folder is left"
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    pass
else:
    raise AssertionError("a process is left")
"""


def script(world, code):
    (scratch := world.folder / "tmp").mkdir(exist_ok=True)
    env = world.env | world.github_env() | {"TMPDIR": str(scratch)}
    command = [sys.executable, "-W", "error", "-c", textwrap.dedent(code) + LEFTOVERS]
    done = subprocess.run(command, cwd=world.clone, env=env, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_each_command_has_a_method_with_its_options():
    for name, command in typer.main.get_command(app).commands.items():
        if name not in ("demo", "action"):
            taken = {key.rstrip("_") for key in inspect.signature(getattr(Bot, name, None) or Bot.continue_).parameters}
            flags = {param.opts[0][2:].replace("-", "_") for param in command.params if param.opts[0].startswith("--")}
            for_terminals = {"json", "markdown", "limit", "interactive", "edit", "mergetool"}
            assert flags - taken <= for_terminals | ({"explain"} if name == "pick" else set()), name
            assert re.search(rf"`{name}_?\(", page("python")), name


def test_the_manual_s_examples_run(world):
    world.cut("v1.x", "rel")
    world.fix(number=19410)
    printed = script(world, "\n".join(samples(page("python"), "python")).replace("path/to/clone", "."))
    assert "clean ()" in printed and "unknown_source" in printed
    assert len(world.backports("v1.x")) == 1


def test_rows_are_frozen_and_hold_the_json(world):
    world.clash()
    fix = world.fix()
    code = """
        import msgspec
        from backportbot import Bot, Status
        (row,) = Bot().check(1, to="rel", explain=True)
        assert row.status == "conflict" == Status.CONFLICT
        try:
            row.status = "clean"
        except AttributeError:
            print(msgspec.json.encode(row).decode())
    """
    assert json.loads(script(world, code)) == world.run("check", fix.number, "--to", "rel", "--explain").row


def test_calls_see_new_commits_print_nothing_and_leave_nothing(world):
    fix = world.fix()
    code = f"""
        import logging, subprocess
        from backportbot import BackportbotError, Bot
        steps, logged = [], []
        bot = Bot(progress=steps.append)
        assert bot.check(1, to="rel")[0].status == "clean" and steps
        subprocess.run(["git", "-C", {str(world.repo.path)!r}, "branch", "-f", "rel", {fix.merge_commit!r}], check=True)
        with bot:
            assert bot.check(1, to="rel")[0].status == "present"
        assert bot.check(1, to="rel", offline=True).warnings
        logging.getLogger("backportbot").addFilter(logged.append)
        assert bot.check(1, to="rel", offline=True).warnings == (logged[0].getMessage(),)
        assert not bot.check(1, to="rel").warnings
        for call in (lambda: bot.check(99), Bot("nowhere").doctor, Bot(config="none.toml").doctor, bot.continue_):
            try:
                call()
            except BackportbotError:
                continue
            raise AssertionError(call)
    """
    assert script(world, code) == ""


def test_without_details_only_a_check_of_one_branch_has_outlooks(world):
    world.commit("rel", "Go our way", {"a.txt": lines("a", l2="own")})
    world.cut("old", "rel")
    world.fix()
    code = """
        from backportbot import Bot
        bot, both = Bot("."), ["rel", "old"]
        print(*(row.outlook for row in bot.check(1, to="rel", details=False)))
        for details in (False, True):
            print(*(row.outlook for row in bot.check(1, to=both, details=details)))
            print(*(row.outlook for row in bot.find("Fix a", to="rel", details=details)))
    """
    assert script(world, code).splitlines() == ["resolved", "None None", "None", "resolved resolved", "resolved"]


def test_importing_the_package_loads_no_library(world):
    loaded = script(world, "import sys, backportbot\nprint(*sys.modules)").split()
    assert not {"git", "github", "typer", "jinja2", "msgspec", "backportbot.api"}.intersection(loaded)
