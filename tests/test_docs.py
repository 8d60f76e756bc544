"""The manual's samples work, and its reference is complete."""

import re
import tomllib
from functools import reduce
from typing import get_args

import msgspec
import pytest
import typer.main
import yaml
from markdown_it import MarkdownIt

from backportbot import config
from backportbot.cli.app import app
from backportbot.engine.checks.rules import Rule
from backportbot.model import Status, reports
from backportbot.model.verdicts import Chosen, Reason
from backportbot.render import templates
from backportbot.render.page import document
from tests.world import ROOT

PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = {path: path.read_text("utf-8") for path in PATHS}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


def samples(text, language):
    return [token.content for token in MarkdownIt().parse(text) if token.type == "fence" and token.info == language]


def tables(text):
    """For each heading, the rows that start with a name in backticks, as cells without them."""
    found = {}
    for line in text.splitlines():
        if line.startswith("#"):
            rows = found.setdefault(line.strip("# `"), [])
        elif line.startswith("| `"):
            rows.append([cell.strip().strip("`") for cell in line.strip("|").split(" | ")])
    return found


def names_in(cell):
    return set(cell.split("`, `"))


def explained(rows):
    return {name for row in rows for name in names_in(row[0])}


def settings():
    for heading, rows in tables(page("config")).items():
        if heading.startswith("["):
            for key, default, example, _ in rows:
                yield heading.strip("[]"), key, default, example


def test_every_config_sample_loads():
    found = [sample for text in PAGES.values() for sample in samples(text, "toml")]
    assert found
    for sample in found:
        assert config.load(sample.encode()) != config.load(), sample


def test_every_config_key_is_documented():
    assert sorted(f"{table}.{key}" for table, key, _, _ in settings()) == sorted(config.known_keys())


@pytest.mark.parametrize(("table", "key", "default", "example"), list(settings()))
def test_a_key_has_its_real_default_and_an_example_that_changes_it(table, key, default, example):
    def value(line):
        loaded = msgspec.json.decode(msgspec.json.encode(config.load(f"[{table}]\n{line}".encode())))
        return reduce(dict.get, table.split("."), loaded)[key]

    if default != "see config.toml":
        assert value("") == (None if default == "unset" else tomllib.loads(f"value = {default}")["value"])
    assert value(f"{key} = {example}") != value("")


def test_every_template_variable_is_documented():
    documented = tables(page("templates"))
    listed = {file: names_in(variables) for file, _, variables in documented["Files"]}
    assert listed.pop(templates.PAGE) == explained(documented["The release page"]) == set(document.VARIABLES)
    assert listed == {name + templates.SUFFIX: set(variables) for name, variables in templates.VARIABLES.items()}
    assert explained(documented["Variables"]) == set().union(*listed.values())


def test_every_command_option_status_field_and_rule_is_documented():
    root = typer.main.get_command(app)
    flags = [flag for command in (root, *root.commands.values()) for param in command.params for flag in param.opts]
    shapes = [shape for shape in vars(reports).values() if getattr(shape, "__module__", "") == reports.__name__]
    fields = [field for shape in shapes for field in getattr(shape, "__struct_fields__", ())]
    names = [*Status, *Reason, *Chosen, *fields, *(flag for flag in flags if flag.startswith("-"))]
    assert not [name for name in names if not re.search(f"`{name}[ `]", page("commands"))]
    documented = tables(page("commands"))
    assert root.commands.keys() <= documented.keys()
    assert explained(documented["status"]) >= set(get_args(reports.BlockerKind))
    assert explained(tables(page("how-it-works"))["Rules"]) == {"renamed", *(rule.code for rule in Rule)}


def test_every_input_and_output_of_the_action_is_documented():
    action, documented = yaml.safe_load((ROOT / "action.yml").read_text("utf-8")), tables(page("action"))
    assert explained(documented["Inputs"]) == action["inputs"].keys()
    assert explained(documented["Outputs"]) == action["outputs"].keys()
    (matrix,) = [sample for sample in samples(page("action"), "yaml") if "matrix:" in sample]
    assert yaml.safe_load(matrix)["jobs"]["sweep"]["steps"][-1]["with"].keys() <= action["inputs"].keys()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[path]):
        target = (path.parent / file).resolve() if file else path
        assert target.exists(), file
        if anchor:
            assert anchor in {re.sub(r"[^\w-]", "", name.lower().replace(" ", "-")) for name in tables(PAGES[target])}


def test_the_manual_shows_what_the_demo_prints(empty):
    (shown,) = samples(page("commands"), "console")
    assert shown in empty.text("demo", cwd=empty.folder).out


def test_mxnet_s_config_gives_mxnet_s_conventions(world):
    world.cut("v1.x", "rel")
    world.repo.open_issue("Effort", number=19911)
    (settings,), (title,) = samples(page("migrating"), "toml"), samples(page("migrating"), "jinja")
    world.configure(settings.replace('"master"', '"main"'), title=title)
    pull = world.fix(title="Fix windows dll loading for compute capabilities >7.5")
    assert world.pick(pull, to="v1.x").code == 0
    (made,) = world.backports("v1.x")
    assert made.title == f"[BACKPORT]{pull.title} (#{pull.number})"
    assert f"Backport #{pull.number} as a part of effort #19911" in made.body
    assert "unix-cpu, windows-gpu" in world.run("labels", made.number).row["reason"]
