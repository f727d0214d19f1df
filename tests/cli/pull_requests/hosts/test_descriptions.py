"""Every test that uses a loopback host checks its exchanges. These show that the checks reach each route, and bite."""

import copy
import json

import pytest

from gandalf_cli.pull_requests.hosts.environment import find_host
from gandalf_cli.pull_requests.hosts.host import Lines
from tests.support.api_descriptions import GITHUB_REST, GITLAB_FIELDS, GITLAB_REST, fields_of, published

needs_github = pytest.mark.skipif(
    not published(GITHUB_REST), reason="set API_DESCRIPTIONS to a folder with GitHub's descriptions, as .ci/run does"
)


def call_everything(server, shop):
    """The exchanges, as the description was shown them."""
    exchanges, description = [], server.description

    class Witness:
        def check(self, *exchange):
            exchanges.append(exchange)
            return description.check(*exchange)

    server.description, server.page_size = Witness(), 2
    pull = server.open(shop, "feature", description="With a total.")
    host = find_host(pull.job())
    host.post("Summary")
    host.post_inline(Lines("cart.ts", 9, 12), "A finding")
    pull.say("bob", "Why?", pull.inline[0])
    summary, finding = host.threads()
    assert host.may_write(finding.comments[1])
    host.edit(summary, summary.comments[0], "Passed")
    host.set_resolved(finding, True)
    host.edit(finding, finding.comments[0], "Mended")
    host.reply(finding, "Mended")
    host.threads()
    host.set_resolved(finding, False)
    for run in getattr(server, "runs", ()):
        run.busy = 1
    host.run_check_again()
    routes = {each.route[:2] for each in vars(type(server)).values() if hasattr(each, "route")}
    assert {(request.method, template) for template, _, request, _ in exchanges} == routes
    server.description = description
    return exchanges


def assert_each_is_caught(server, exchanges, faults):
    for ending, spoil in faults:
        template, values, request, reply = next(each for each in exchanges if str(each[2]).endswith(ending))
        request, reply = copy.deepcopy(request), type(reply)(reply.status, copy.deepcopy(reply.body))
        assert server.description.check(template, values, request, reply) == []
        spoil(request, reply)
        assert server.description.check(template, values, request, reply), (request, reply)


def rewrite(old, new):
    return lambda request, _: request.body.update(query=request.body["query"].replace(old, new))


def first_node(reply):
    return reply.body["data"]["owner"]["page"]["nodes"][0]


@needs_github
def test_githubs_descriptions_pass_every_route_and_catch_each_kind_of_fault(github, shop):
    inline = "pulls/7/comments"
    faults = [
        (inline, lambda request, _: request.body.pop("commit_id")),
        (inline, lambda request, _: request.body.update(line="12")),
        (inline, lambda request, _: request.body.update(side="NEW")),
        (inline, lambda request, _: request.body.update(first_line=9)),
        (inline, lambda request, _: setattr(request, "body", None)),
        (inline, lambda request, _: setattr(request, "method", "PUT")),
        (inline, lambda _, reply: setattr(reply, "status", 200)),
        (inline, lambda _, reply: setattr(reply, "status", 403)),
        (inline, lambda _, reply: reply.body.update(created_at="yesterday")),
        ("/runs", lambda request, _: request.query.update(sha="0")),
        ("/runs", lambda request, _: request.query.update(per_page="all")),
        ("/runs", lambda _, reply: reply.body["workflow_runs"][0].pop("head_repository")),
        ("pulls/7", lambda _, reply: reply.body["head"]["repo"]["owner"].update(id=None)),
        ("/permission", lambda _, reply: reply.body.update(can_push=True)),
        ("Threads", rewrite("isResolved", "isSettled")),
        ("Threads", rewrite("fullDatabaseId", "fullDatabaseId: databaseId")),
        ("Threads", rewrite("first: 100", "first: 101")),
        ("Threads", lambda request, _: request.body["variables"].pop("id")),
        ("Threads", lambda _, reply: first_node(reply).update(isResolved=0)),
        ("Conversation", lambda _, reply: first_node(reply).pop("lastEditedAt")),
        ("Conversation", lambda _, reply: first_node(reply).update(url="unasked")),
        ("Resolve", rewrite("threadId", "id")),
    ]
    assert_each_is_caught(github, call_everything(github, shop), faults)


def test_gitlabs_description_or_its_record_catches_each_kind_of_fault(gitlab, shop):
    def note(reply):
        return reply.body["notes"][0]

    faults = [
        ("POST /api/v4/projects/42/merge_requests/7/discussions", spoil)
        for spoil in (
            lambda request, _: request.body["position"].update(new_line="12"),
            lambda request, _: request.body["position"].update(line=12),
            lambda request, _: request.query.update(draft="true"),
            lambda request, _: setattr(request, "method", "PATCH"),
            lambda _, reply: setattr(reply, "status", 200),
            lambda _, reply: setattr(reply, "status", 422),
            lambda _, reply: note(reply).update(edited=True),
            lambda _, reply: note(reply)["author"].update(id="100"),
            lambda _, reply: reply.body.update(notes=note(reply)),
        )
    ]
    faults += [("/diffs", lambda _, reply: setattr(reply, "body", reply.body[0]))]
    if published(GITLAB_REST):
        faults += [
            (faults[0][0], lambda request, _: request.body["position"].pop("start_sha")),
            (faults[0][0], lambda request, _: request.body["position"].update(position_type="line")),
        ]
    assert_each_is_caught(gitlab, call_everything(gitlab, shop), faults)


def test_the_record_holds_exactly_the_fields_that_are_exchanged_with_gitlab(gitlab, shop):
    """So a field that is added or dropped fails until the description has seen it. Only then is the record written."""
    fields = {}
    for template, _, request, reply in call_everything(gitlab, shop):
        if template != "/api/graphql":
            name = f"{request.method} {template}"
            fields[name] = sorted({*fields.get(name, ()), *fields_of(request, reply)})
    recorded = json.loads(GITLAB_FIELDS.read_bytes())
    if fields != recorded and published(GITLAB_REST) and not gitlab.violations:
        GITLAB_FIELDS.write_text(json.dumps(fields, indent=2, sort_keys=True) + "\n")
        pytest.fail(f"{GITLAB_FIELDS.name} is now up to date: commit it")
    assert fields == recorded, f"run this test with {GITLAB_REST} in API_DESCRIPTIONS, as CONTRIBUTING.md says"
