"""The released API and bundle are still part of today's."""

import pytest

from tests.released import shop
from tests.released.contract import Schemas, broken_routes

GATE = "/api/cron/code-audit"


def test_every_released_route_parameter_and_field_is_still_there(stack):
    assert broken_routes(shop.load("openapi.json"), stack.call("GET", "/openapi.json").json()) == []


def test_a_bundle_that_met_the_released_schema_meets_todays(command):
    released, today = shop.load("bundle.schema.json"), command(["bundle", "--schema"]).json
    assert Schemas(released, today, sent=True).compare(released, today, "bundle") == []


def edited(edit):
    document = shop.load("openapi.json")
    edit(document["paths"], document["components"]["schemas"])
    return broken_routes(shop.load("openapi.json"), document)


BREAKS = {
    "GET /health is gone": lambda paths, _: paths.pop("/health"),
    "query:project is gone": lambda paths, _: paths[GATE]["post"]["parameters"].pop(0),
    "query:project is now required": lambda paths, _: paths[GATE]["post"]["parameters"][0].update(required=True),
    "body.subject is now required": lambda _, schemas: schemas["Bundle"]["required"].append("subject"),
    "body.diff no longer takes string": lambda _, schemas: schemas["Bundle"]["properties"]["diff"].update(type="array"),
    "has a tighter maxLength": lambda _, schemas: schemas["Bundle"]["properties"]["diff"].update(maxLength=9),
    "now takes only": lambda _, schemas: schemas["FindingStatus"]["enum"].remove("in_progress"),
    "200.passed is gone": lambda _, schemas: schemas["Done"]["properties"].pop("passed"),
    "200.passed may now be null": lambda _, schemas: schemas["Done"]["properties"]["passed"].update(type="null"),
}


@pytest.mark.parametrize("expected", BREAKS)
def test_the_comparison_names_a_break(expected):
    assert any(expected in line for line in edited(BREAKS[expected]))


def test_the_comparison_allows_new_routes_fields_and_values():
    def extend(paths, schemas):
        paths["/new"] = paths["/health"]
        schemas["Bundle"]["properties"]["new"] = schemas["Done"]["properties"]["new"] = {"type": "string"}
        schemas["Done"]["required"].append("new")
        schemas["Verdict"]["enum"].append("NEW")

    assert edited(extend) == []
