"""`init` takes over other tools' settings, and the labels that a project has then work."""

import json
import re
import tomllib

import pytest

from tests import events
from tests.world import FILES

LONG_AGO = {"GIT_COMMITTER_DATE": "2015-01-01T00:00:00Z"}
BACKPORTRC = r"""
// A comment, and a trailing comma.
{
  "repoOwner": "o",
  "targetBranchChoices": ["main", {"name": "stable/1.10", "checked": true}, "stable/1.1", "gone",],
  /* The first that matches counts. */
  "branchLabelMapping": {"^v2.0.0$": "main", "^v(\\d+)\\.(\\d+)\\.\\d+$": "stable/$1.$2", "^to:": "stable/"},
  "targetPRLabels": ["robot", "{{targetBranch}}"],
  "reviewers": ["maintainer", "o/release"],
  "prTitle": "[{{ targetBranch }}] {{sourcePullRequest.title}}",
  "prDescription": "{{#each commits}}{{this}}{{/each}}",
  "backportBranchName": "bp/{{targetBranch}}/{{refValues}}",
  "autoMerge": true,
  "signoff": "perhaps",
  "editor": "ed"
}
"""
MERGIFY = """
shared:
  common: &common
    labels: [robot]
defaults:
  actions:
    backport:
      assignees: ["{{ author }}"]
      title: "{{ title }} (to {{ destination_branch }})"
pull_request_rules:
  - name: merge
    conditions: ["#approved-reviews-by>=1"]
    actions: {merge: }
  - name: one
    conditions: [merged, base=main, 'label = "ship (lts)"', label!=hold, -label=later]
    actions:
      backport: {<<: *common, branches: [8.10], bot_account: someone}
  - name: many
    conditions:
      - and: [{or: [label=backport, label~=^urgent-]}, -label=hold]
    actions:
      backport: {<<: *common, regexes: ['^8\\.']}
  - name: by author
    conditions: [label=docs, author=someone]
    actions: {backport: {branches: [8.9]}}
  - name: both labels
    conditions: [label=docs, label=bug]
    actions: {backport: {branches: [8.9]}}
"""
KORTHOUT = """
on: {pull_request_target: {types: [closed]}}
jobs:
  port:
    if: github.event.pull_request.merged
    steps:
      - uses: actions/checkout@v6
        with:
      - uses: Korthout/backport-action@v4
        with:
          github_token: ${{ secrets.ROBOT }}
          label_pattern: '^port: (?<branch>.+)$'
          auto_merge_method: rebase
          auto_merge_enabled: true
          add_labels: ${{ vars.LABELS }}
          comment_style: legacy
          pull_description: |
            "Of" #${pull_number} \\ [[ 6 * 7 ]] {{ 6 * 7 }} é
"""


def outcomes(ran, outcome):
    return {row["setting"] for row in ran.json["imported"] if row["outcome"] == outcome}


def written(world):
    return tomllib.loads((world.clone / ".github/backportbot.toml").read_text("utf-8"))


def backported(world, name, *labels):
    """Commits the new config, merges a labelled fix, and gives the targets that the Action serves."""
    config = (world.clone / ".github/backportbot.toml").read_text("utf-8")
    # The stand-in's clock is behind today.
    world.commit("main", "Switch", {".github/backportbot.toml": re.sub("since = .*", "", config)})
    world.fix(name, labels=labels, author="colleague")
    return world.event(*events.push(world)).outputs["was_successful_by_target"].split()


def test_a_backportrc_is_imported(empty):
    world = empty.start(FILES | {".backportrc.json": "\ufeff" + BACKPORTRC.replace("\n", "\r\n")}, ("stable/1.10",))
    world.commit("stable/1.1", "Old", {"x": "x\n"}, env=LONG_AGO)
    ran = world.run("init")
    left = {"stable/1.1", "gone", "targetPRLabels", "prDescription", "signoff", "editor"}
    assert (outcomes(ran, "left"), list(written(world)["branches"])) == (left, ["stable/1.10"])
    assert backported(world, "a", "v2.0.0", "v1.10.3") == ["stable/1.10=true"]
    (made,) = world.backports("stable/1.10")
    assert (made.title, made.head, made.auto_merge) == ("[stable/1.10] Fix a", "bp/stable/1.10/pr-1", "MERGE")
    assert (made.reviewers, made.team_reviewers, "robot" in made.labels) == (["maintainer"], ["release"], True)
    assert backported(world, "b", "to:1.10") == ["stable/1.10=true"]


def test_mergify_s_rules_are_imported_where_a_label_decides(empty):
    world = empty.start(FILES | {".github/mergify.yml": MERGIFY}, ("8.9", "8.10", "7.0"))
    ran = world.run("init")
    assert outcomes(ran, "left") == {"one", "many", "by author", "both labels", "bot_account"}
    assert outcomes(ran, "remove") == set()
    assert backported(world, "a", "ship (lts)", "docs") == ["8.10=true"]
    (made,) = world.backports("8.10")
    assert (made.title, made.assignees) == ("Fix a (to 8.10)", ["colleague"])
    assert made.labels == ["pr-awaiting-testing", "test-docs", "robot", "is a backport"]
    assert backported(world, "b", "backport", "hold") == []
    assert sorted(backported(world, "c", "urgent-1")) == ["8.10=true", "8.9=true"]


def test_a_korthout_workflow_is_imported_with_the_branches_of_its_labels(empty):
    files = {".github/workflows/port.yml": KORTHOUT, ".cherry_picker.toml": 'default_branch = "main"\ndraft_pr = true'}
    world = empty.start(FILES | files, ("lts", "v1.0"))
    world.repo.label(world.repo.open_issue("Earlier"), "port: lts")
    shown = world.text("init", "--dry-run").out
    assert "carried over from" in shown and "Remove" not in shown and ".github/workflows/port.yml" in shown
    ran = world.run("init")
    left = {"github_token", "add_labels", "comment_style", "draft_pr", "korthout/backport-action"}
    assert outcomes(ran, "left") == left
    config = written(world)
    assert (list(config["branches"]), config["repository"]) == (["lts", "v1.0"], {"trunk": "main"})
    body = '"Of" #${pull_number} \\ [[ 6 * 7 ]] {{ 6 * 7 }} é'
    assert config["pull_request"] == {"body": body, "auto_merge": True, "merge_method": "rebase"}
    again = world.run("init")
    assert (outcomes(again, "carried"), outcomes(again, "remove")) == (set(), set())
    assert {row["outcome"] for row in again.rows[1:]} == {"unchanged"}
    assert backported(world, "a", "port: lts") == ["lts=true"]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".backportrc.json", b'{"targetBranchChoices": ['),
        (".backportrc.json", b'{"reviewers": 3}'),
        (".cherry_picker.toml", b"team = '\xe9'"),
        (".mergify.yml", b"pull_request_rules: {a: ["),
        (".mergify.yml", b"pull_request_rules: [{actions: {backport: {regexes: ['(']}}}]"),
    ],
)
def test_a_file_that_cannot_be_read_stops_init_before_it_writes(world, file, content):
    (world.clone / file).write_bytes(content)
    ran = world.text("init", "--to", "rel")
    assert (ran.code, (world.clone / ".github").exists()) == (2, False)
    assert f"{file} cannot be imported" in ran.err
    assert world.run("init", "--to", "rel", "--no-import", "--dry-run").json["imported"] == []


def test_init_names_an_action_that_it_cannot_read_and_a_limit_that_it_drops(empty):
    rule = "{name: lts only, conditions: [base=lts, label=older], actions: {backport: {branches: [rel]}}}"
    files = {
        ".github/workflows/port.yml": "jobs: {port: {steps: [{uses: someone/backport@v2}]}}",
        ".mergify.yml": f"pull_request_rules: [{rule}]",
        ".backportrc.json": '{"fork": false}',
    }
    ran = empty.start(FILES | files).run("init")
    assert (outcomes(ran, "remove"), outcomes(ran, "left")) == (set(), {"someone/backport", "lts only"})


def rule(name, conditions, *branches, action="backport", **keys):
    return {"name": name, "conditions": conditions, "actions": {action: {"branches": branches}}, **keys}


def mergify(*rules, **keys):
    return {".mergify.yml": json.dumps({"pull_request_rules": rules, **keys})}


def workflow(tool="korthout/backport-action@v4", on="pull_request_target", step=(), more=(), **job):
    steps = [{"uses": "actions/checkout@v6"}, {"uses": tool, **dict(step)}, *more]
    return {".github/workflows/port.yml": json.dumps({"on": on, "jobs": {"port": {"steps": steps, **job}}})}


def script(text, folder=".github"):
    return {f"{folder}/workflows/port.yml": json.dumps({"jobs": {"port": {"steps": [{"run": text}]}}})}


def imported(world, files):
    for path, text in files.items():
        (world.clone / path).parent.mkdir(parents=True, exist_ok=True)
        (world.clone / path).write_text(text, "utf-8")
    return world.run("init", "--dry-run")


def test_every_mergify_rule_that_matches_a_label_applies(empty):
    rules = mergify(
        rule("lts", ["label~=^bp-(lts|all)$"], "v1.1"),
        rule("stable", ["label~=(stable|all)$"], "v1.2"),
        rule("copy", ["merged", "label=bp-all"], "v1.3", action="copy", disabled=None),
        rule("by author", ["label=bp-lts", "author=someone"], "v1.3"),
    )
    world = empty.start(FILES | rules, ("v1.1", "v1.2", "v1.3"))
    ran = world.run("init")
    (removal,) = (row["detail"] for row in ran.json["imported"] if row["outcome"] == "remove")
    assert (outcomes(ran, "left"), re.findall("'(.*?)'", removal)) == ({"by author"}, ["lts", "stable", "copy"])
    assert sorted(backported(world, "a", "bp-all")) == ["v1.1=true", "v1.2=true", "v1.3=true"]
    assert backported(world, "b", "bp-lts") == ["v1.1=true"]


def test_a_disabled_rule_stays_off_though_the_bot_knows_its_label(empty):
    rules = mergify(
        rule("off", ["label=backport-to-rel"], "rel", disabled={"reason": "freeze"}),
        rule("on", ["label=urgent"], "rel"),
    )
    world = empty.start(FILES | rules)
    assert outcomes(world.run("init"), "left") == {"off"}
    assert backported(world, "a", "backport-to-rel") == []
    assert backported(world, "b", "backport-to-rel", "urgent") == ["rel=true"]


def test_a_forward_port_is_carried_over(empty):
    world = empty.start(FILES | mergify(rule("up", ["label=up"], "main"), rule("down", ["label=down"], "rel")))
    assert (outcomes(world.run("init"), "left"), list(written(world)["branches"])) == (set(), ["rel"])
    assert backported(world, "a", "up", "down") == ["rel=true"]
    fix = world.fix("b", base="rel", labels=["up"])
    world.event(*events.relay(world, fix))
    assert f"backport/{fix.number}-to-main" in [pull.head for pull in world.backports("main")]


PLAIN = rule("r", ["label=x"], "rel")
SORENLOUV = "sorenlouv/backport-github-action@v10"
MERGED = "github.event.pull_request.merged"
LABELLED = "contains(github.event.pull_request.labels.*.name, 'hold (a && b)')"


@pytest.mark.parametrize(
    ("files", "left", "words"),
    [
        (mergify(rule("r", ["base=main"], "rel")), "r", "every merge"),
        (mergify(rule("r", ["label=x"], "rel", action="copy")), "r", "still open"),
        (mergify(rule("r", ["label=x", "base=main"], "rel")), "r", "limit on the base"),
        (mergify(rule("r", ["label=x", "base!=main"], "rel")), "r", "not for pull requests to main"),
        (mergify(rule("r", ["label=x", "base~=^v1"], "rel")), "r", "not for pull requests to main"),
        (mergify(rule("r", ["label=x"], "rel", novel="yes")), "r", "novel"),
        (mergify(rule("r", ["label=x"], "rel", "gone")), "label x", "lacks gone"),
        (mergify(rule("r", ["label=backport rel"], "rel", disabled={})), "label backport rel", "request_label"),
        (mergify({"name": "r", "actions": {"comment": {"message": "@Mergifyio backport rel"}}}), "r", "comment"),
        (mergify(PLAIN, extends="common"), "extends", "common"),
        (mergify(PLAIN, novel="yes"), "novel", "no such setting"),
        (mergify(defaults={"actions": {"backport": {"branches": ["rel"]}}}), "defaults.actions.backport", "No rule"),
        (mergify(commands_restrictions={"backport": {}}), "commands_restrictions.backport", "write access"),
        (workflow(step={"with": {"target_branches": "rel"}}), "target_branches", "every merge"),
        (workflow(step={"with": {"source_pr_number": "${{ inputs.n }}"}}), "source_pr_number", "has the label"),
        (workflow(step={"if": f"{MERGED} && {LABELLED}"}), "if", LABELLED),
        (workflow(**{"if": f"{MERGED} || github.actor == 'x' && !{LABELLED}"}), "if", LABELLED),
        (workflow(on={"pull_request": {"branches": ["main"]}}), "on.pull_request.branches", "its base"),
        (workflow(on=["pull_request", "workflow_dispatch"]), "on.workflow_dispatch", "that event"),
        (workflow(needs="gate"), "needs", "no such setting"),
        (workflow(more=[{"name": "Approve", "run": "gh pr review"}]), "step Approve", "no such step"),
        (workflow(SORENLOUV) | {".backportrc.json": '{"targetBranches": ["rel"]}'}, "targetBranches", "every merge"),
        (workflow(SORENLOUV) | {".backportrc.json": '{"commitPaths": ["src"]}'}, "commitPaths", "no such setting"),
        ({".backportrc.json": '{"branchLabelMapping": {"^v.+$": "$&"}}'}, "branchLabelMapping", "$1"),
        ({".backportrc.json": '{"targetPRLabels": ["was-$1"]}'}, "targetPRLabels", "template"),
        (script("git -c a=b cherry-pick -x $SHA"), "job port", "script"),
        (script("./misc/backport/run.sh 12"), "job port", "script"),
        (script("npm i -g backport\nbackport --pr 12"), "job port", "script"),
        (script("gh pr comment 12 -b '@Mergifyio backport rel'"), "job port", "script"),
        (
            workflow("actions/github-script@v8", step={"with": {"script": "`git cherry-pick`"}}),
            "job port",
            "script",
        ),
        (script("git cherry-pick $SHA", ".forgejo"), "job port", "script"),
        (workflow(more=[{"uses": "actions/checkout@v6", "with": {"ssh-key": "k"}}]), "ssh-key", "pushes"),
        (mergify({"name": "r", "actions": {"label": {"add": ["backport rel"]}}}), "r", "repository.bots"),
        ({".cherry_picker.toml": "novel = false"}, "novel", "no such setting"),
    ],
)
def test_what_is_left_is_named_and_nothing_is_to_be_removed(world, files, left, words):
    ran = imported(world, files)
    details = [row["detail"] for row in ran.json["imported"] if (row["setting"], row["outcome"]) == (left, "left")]
    assert any(words in detail for detail in details), ran.json["imported"]
    assert outcomes(ran, "remove") == set()


def test_a_job_that_only_speaks_of_backports_is_not_named(world):
    files = script("echo 'Add a backport label'\npython .github/backportbot/install.py")
    assert imported(world, files).json["imported"] == []


def test_the_mapping_in_a_backportrc_overrules_the_actions_prefix(empty):
    files = workflow(SORENLOUV, step={"with": {"auto_backport_label_prefix": "to:"}})
    files[".backportrc.json"] = '{"branchLabelMapping": {"^to:(.+)$": "stable/$1"}, "maxCount": 5}'
    world = empty.start(FILES | files, ("stable/1.9",))
    world.repo.labels |= {"to:1.9"}
    ran = world.run("init")
    assert (outcomes(ran, "left"), len(outcomes(ran, "remove"))) == ({"auto_backport_label_prefix", "maxCount"}, 1)
    assert backported(world, "a", "to:1.9") == ["stable/1.9=true"]
    assert world.backports("stable/1.9")[0].assignees == ["colleague"]


def test_a_backportrcs_former_names_count_only_without_the_new_ones(world):
    settings = {"labels": ["old"], "targetPRLabels": ["new"], "commitConflicts": True, "conflictResolution": "abort"}
    settings |= {"addOriginalReviewers": True, "copySourcePRLabels": "^area/", "branches": ["rel"]}
    (world.clone / ".backportrc.json").write_text(json.dumps(settings))
    world.run("init")
    expected = {"add_labels": ["new"], "copy_all_reviewers": True, "copy_label_patterns": ["^area/"]}
    assert (written(world)["pull_request"], written(world)["conflicts"]) == (expected, {"draft": False})


def test_a_live_branch_that_has_no_label_yet_is_still_served(empty):
    world = empty.start(FILES | workflow(), ("v1.0", "v2.0"))
    world.repo.labels |= {"backport v1.0"}
    world.run("init")
    assert backported(world, "a", "backport v2.0") == ["v2.0=true"]


def test_a_label_that_two_tools_read_differently_is_named(world):
    world.repo.labels |= {"port: rel"}
    files = workflow(step={"with": {"label_pattern": "^port: (.+)$"}}) | mergify(rule("r", ["label~=^port"], "main"))
    assert outcomes(imported(world, files), "left") == {"port: rel", "korthout/backport-action"}


def test_skip_labels_come_from_a_condition_and_from_the_repository(empty):
    late = "github.event.action == 'labeled' && contains(github.event.label.name, 'backport')"
    condition = f"${{{{ {MERGED} == true && !({LABELLED})\n && (github.event.action == 'closed' || ({late})) }}}}"
    world = empty.start(FILES | workflow(**{"if": condition}))
    world.repo.labels |= {"backport rel", "Backport: skip", "don't backport", "no-backport-1.x", "skip-changelog"}
    ran = world.run("init")
    assert (outcomes(ran, "left"), outcomes(ran, "remove")) == ({"no-backport-1.x"}, {"korthout/backport-action"})
    assert written(world)["targets"]["skip_labels"][2:] == ["hold (a && b)", "Backport: skip", "don't backport"]
    assert backported(world, "a", "backport rel", "hold (a && b)") == []
    assert backported(world, "b", "backport rel", "Backport: skip") == []
    assert backported(world, "c", "backport rel") == ["rel=true"]


def test_a_label_mapping_replaces_only_what_it_matches(empty):
    mapping = {r"^to-(\d)": "v$1", r"_(\d)-fix$": ".$1", "^old|^lts": "v3"}
    settings = {
        "branchLabelMapping": mapping,
        "targetBranchChoices": [{"name": "LTS", "value": "v3.0"}, "v1.1", "v2.4"],
    }
    world = empty.start(FILES | {".backportrc.json": json.dumps(settings)}, ("v1.1", "v2.4", "v3.0"))
    assert outcomes(world.run("init"), "left") == set()
    assert sorted(backported(world, "a", "to-1.1", "v2_4-fix", "lts.0")) == ["v1.1=true", "v2.4=true", "v3.0=true"]


def test_a_workflow_stays_when_the_labels_that_name_its_branches_cannot_be_read(world):
    assert outcomes(imported(world, workflow()), "remove") == {"korthout/backport-action"}
    assert outcomes(world.run("init", "--dry-run", "--offline"), "left") == {"all", "korthout/backport-action"}
