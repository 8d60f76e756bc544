"""Our requests, and the stand-in's answers, against GitHub's own descriptions of its API."""

import json
from datetime import datetime

import graphql
import jsonschema
import pytest

from backportbot.forge.github import payloads
from tests import events
from tests.outside import need
from tests.standin import rest
from tests.standin.server import Fault
from tests.world import lines


def exercise(world):
    """Makes the bot use every operation that the stand-in has."""
    repo, log = world.repo, []

    def run(*args):
        assert world.run(*args).code <= 1
        log.extend(world.server.log)

    def event(*event, **inputs):
        assert world.event(*event, **inputs).code == 0
        log.extend(world.server.log)

    pull = world.merged("Fix", *({f"f{n}": "x\n"} for n in range(5)), method="rebase", assignees=["colleague"])
    repo.review(pull, "APPROVED")
    repo.set_milestone(pull, "rel")
    world.configure(
        "[pull_request]\nauto_merge = true\ncopy_milestone = true\ncopy_assignees = true\n"
        "[categories.docs]\nrequired_jobs = ['x']"
    )
    run("pick", pull.number, "--to", "rel")
    run("doctor")
    run("labels", world.propose("By hand", {"z": "z\n"}, base="rel", labels=["pr-awaiting-merge"]).number)
    backport = world.backports()[0]
    repo.report_status(backport.head_commit, "jenkins", "success")
    for command in ("/retest", "/retest a", "/retest a b"):
        repo.run_workflow(backport.head_commit, "CI", {"a": "failure", "b": "success"})
        event(*events.comment(world, backport, command))
    repo.comment(pull, repo.comments_on(pull.number)[0].body)
    repo.comment(pull, repo.comments_on(pull.number)[0].body, "other-app[bot]")
    event(*events.SCHEDULE)
    event(*events.relay(world, pull))
    stale = [world.fix(name) for name in "abc"]
    run("pick", stale[0].merge_commit, stale[1].number, "--to", "rel")
    world.commit("rel", "Sibling", {"a.txt": lines("a", l4="sibling")})
    world.revert("main", stale[1].merge_commit, {"b.txt": lines("b")})
    event(*events.push(world))
    repo.publish_advisory("GHSA-2c3f-4g5h-6j7m", None, "A fault")
    run("sweep")
    for n in range(4):
        world.commit("old", "Untested", {"version": f"{n}\n"})
    repo.signatures["rel"] = "ruleset"
    binary = world.merged("Add an image", {"logo.png": "\0\udcff", "CMakeLists.txt": None, "new.txt": "x\n"})
    event(*events.comment(world, binary, "/backport rel"))
    world.server.faults = [Fault("refuse", "graphql", only_writes=False)]  # so that each thing is read singly
    world.merged("Add more", {"more.txt": "x\n"}, labels=["backport rel"])
    event(*events.SCHEDULE)
    world.run("status", "rel", env={"GITHUB_TOKEN": "reader-token"})
    log.extend(world.server.log)
    world.server.faults = []
    for issue in repo.issues():
        issue.author = "stranger"
        repo.describe(issue, "Soon", "stranger")
    run("status", "rel")
    assert any("userContentEdits" in str(each.body) for each in log)
    world.server.faults = [
        Fault("call", "POST .*/releases", action=lambda: repo.releases.append(repo.releases[0] | {"id": 10**6}))
    ]
    run("release", "old", "--tag", "1.0")
    run("release", "old", "--tag", "1.0", "--prerelease")
    return log


def relaxed(schema, keep_required):
    """JSON Schema from OpenAPI's dialect. Unknown fields are errors, so that none can be made up."""
    if isinstance(schema, list):
        return [relaxed(item, keep_required) for item in schema]
    if not isinstance(schema, dict):
        return schema
    dropped = ("example", "examples") if keep_required else ("example", "examples", "required")
    made = {key: relaxed(value, keep_required) for key, value in schema.items() if key not in dropped}
    if schema.get("type") == "object" and "properties" in schema:
        made.setdefault("additionalProperties", False)
    if "allOf" in schema:  # each part knows only its own fields
        made["allOf"] = [
            {key: value for key, value in part.items() if key != "additionalProperties"} for part in made["allOf"]
        ]
    return {"anyOf": [made, {"type": "null"}]} if schema.get("nullable") is True else made


def resolved(api, item):
    return api["components"][item["$ref"].split("/")[2]][item["$ref"].split("/")[3]] if "$ref" in item else item


def check_rest(api, components, exchange):
    operation = api["paths"][exchange.template][exchange.verb.lower()]
    assert exchange.query.keys() <= {resolved(api, parameter)["name"] for parameter in operation["parameters"]}
    response = operation["responses"].get(str(exchange.status))
    assert response or exchange.status >= 400, exchange.template
    # The stand-in leaves out the many fields that the bot never reads, so only requests must be complete.
    for part, value, is_request in (
        (operation.get("requestBody"), exchange.body, True),
        (response, exchange.answer, False),
    ):
        if value is not None and exchange.status < 400:
            schema = relaxed(resolved(api, part)["content"]["application/json"]["schema"], is_request)
            jsonschema.Draft4Validator({"allOf": [schema], "components": components}).validate(value)


def check_graphql(schema, exchange):
    document = graphql.parse(exchange.body["query"])
    assert not graphql.validate(schema, document)

    # Running the query over the stand-in's answer gives that answer back only if its types are right.
    def by_alias(source, info, **_):
        return source.get(info.path.key)

    def concrete(value, info, _):
        return value.get("__typename", "Commit")

    ran = graphql.execute_sync(
        schema,
        document,
        exchange.answer["data"],
        None,
        exchange.body["variables"],
        field_resolver=by_alias,
        type_resolver=concrete,
    )
    assert (ran.errors, ran.data) == (None, exchange.answer["data"])


def test_every_operation_fits_githubs_schemas(active):
    api = json.loads(need("node_modules/@octokit/openapi/generated/api.github.com.json").read_bytes())
    schema = graphql.build_schema(
        need("node_modules/@octokit/graphql-schema/schema.graphql").read_text("utf-8"), assume_valid=True
    )
    components = {"schemas": relaxed(api["components"]["schemas"], keep_required=False)}
    log = exercise(active)
    for exchange in {repr(exchange): exchange for exchange in log}.values():
        if not exchange.status:  # refused by a fault
            continue
        if exchange.path == "/api/graphql":
            check_graphql(schema, exchange)
        else:
            check_rest(api, components, exchange)
    assert {(exchange.verb, exchange.template) for exchange in log} >= {route[:2] for route in rest.ROUTES}


@pytest.mark.parametrize(
    ("event", "key", "read"),
    [
        ("pull_request", "pull_request", payloads.pull),
        ("issues", "issue", payloads.issue),
        ("issue_comment", "comment", payloads.comment),
    ],
)
def test_githubs_own_examples_can_be_read(event, key, read):
    hooks = json.loads(need("node_modules/@octokit/webhooks-examples/api.github.com/index.json").read_bytes())
    examples = [
        example[key]
        for hook in hooks
        if hook["name"] == event
        for example in hook["examples"]
        if "state" in example[key] or key == "comment"
    ]
    assert examples
    assert all(isinstance(read(example).created_at, datetime) for example in examples)
