import re

import pytest
from jsonschema import Draft202012Validator

from tests.support.office import ADMIN


@pytest.fixture
def document(shared_stack):
    return shared_stack.call("GET", "/openapi.json", token=None)


def test_every_reference_of_the_document_leads_somewhere(document):
    schemas = {f"#/components/schemas/{name}" for name in document.json()["components"]["schemas"]}
    assert set(re.findall(r'"\$ref": "(.*?)"', document.data.decode())) <= schemas


def test_the_schemas_that_are_named_after_a_module_keep_their_names(document):
    named = {name for name in document.json()["components"]["schemas"] if name.startswith("gandalf__")}
    assert named == {
        "gandalf__change__diff__Status",
        "gandalf__records__deploys__Stage",
        "gandalf__report__progress__Stage",
        "gandalf__service__standing__Status",
    }


def test_a_rehearsal_and_a_proof_are_published_and_take_no_other_schemas_name(document):
    schemas = document.json()["components"]["schemas"]
    assert all("rehearsals" in schemas[name]["properties"] for name in ("Bundle", "Report"))
    assert all("proof" in schemas[name]["properties"] for name in ("Finding", "Tracked"))
    assert schemas["Rehearsal"]["properties"]["outcome"]["$ref"].endswith("/RehearsalOutcome")
    assert "anyOf" in schemas["Outcome"]


def test_a_query_s_bounds_and_the_bundle_s_schema_are_published(document):
    paths = document.json()["paths"]
    query = {each["name"]: each["schema"] for each in paths[f"{ADMIN}/reports"]["get"]["parameters"]}
    assert (query["limit"]["default"], query["limit"]["maximum"]) == (25, 100)
    body = paths["/api/cron/code-audit"]["post"]["requestBody"]["content"]["application/json"]
    assert body["schema"]["$ref"].endswith("/Bundle")


def test_what_the_routes_answer_fits_the_document(office, document):
    report, described = office.stop(), document.json()
    readable = [path for path, item in described["paths"].items() if "get" in item and "/chat/" not in path]
    for path in (path for path in readable if path != f"{ADMIN}/proposals/{{id}}"):
        filled = path.format(id=report["id"], project=office.project, environment="production")
        reply = office.stack.call("GET", filled, project=office.project)
        schema = described["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        assert not list(Draft202012Validator(described | schema).iter_errors(reply.json())), path


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"{",
        b"\xff\xfe",
        b'{"settings": {"rules": ["\\ud800"]}}',
        b'{"settings": ' + b"[" * 5000 + b"]" * 5000 + b"}",
    ],
    ids=["empty", "a list", "cut", "not UTF-8", "half a character", "deep"],
)
def test_a_body_that_cannot_be_read_is_refused_in_one_line(office, body):
    reply = office.call("PATCH", "/settings", body, headers={"Content-Type": "application/json"})
    assert reply.status in (400, 422)
    assert reply.json().keys() == {"error"}
