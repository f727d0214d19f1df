"""The OpenAPI document, made from the routes of both HTTP functions."""

import json
from http import HTTPStatus
from typing import Any

from aws_lambda_powertools.event_handler.api_gateway import Route
from pydantic import BaseModel

from gandalf import __version__
from gandalf.change.bundle import Bundle
from gandalf.change.packs import NewPack
from gandalf.service.api.http import Api
from gandalf.service.api.snapshots import References
from gandalf.service.auth.login import COOKIE, CSRF_HEADER

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_SCHEMES: Json = {
    "bearer": {"type": "http", "scheme": "bearer", "description": "GANDALF_TOKEN: a token of any role."},
    "member": {"type": "http", "scheme": "bearer", "description": "A member's named token."},
    "admin": {"type": "http", "scheme": "bearer", "description": "GANDALF_ADMIN_TOKEN, or an admin's named token."},
    "session": {
        "type": "apiKey",
        "in": "cookie",
        "name": COOKIE,
        "description": f"From the back office's login page. A write also needs {CSRF_HEADER}.",
    },
}
# Generated clients know these classes by the names that the document gives them. A title is such a name's last part.
_SCHEMA_NAMES = {
    "FileStatus": "gandalf__change__diff__Status",
    "AuditStatus": "gandalf__service__standing__Status",
    "AuditProgress": "Standing",
    "ReportEntry": "Entry",  # as is its subclass in the service, which has the same schema
    "QueueProbe": "Drill",  # also within `StartedQueueProbe` and `QueueProbeRequest`
}
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_GZIPPED = {"application/gzip": _BYTES, "application/octet-stream": _BYTES}
# These routes read their bodies themselves, since they may be gzipped.
_RAW_BODIES = {
    "/api/cron/code-audit": {
        "application/json": {"schema": {"$ref": _REFERENCE.format(model="Bundle")}},
        "text/plain": {"schema": {"type": "string", "description": "A unified diff."}},
        **_GZIPPED,
    },
    "/api/cron/code-audit/snapshots/{project}/packs": {
        "application/json": {"schema": {"$ref": _REFERENCE.format(model="NewPack")}},
        **_GZIPPED,
    },
    "/api/admin/audit/scans": {
        "application/json": {"schema": {"type": "object", "required": ["version", "runs"]}},
        **_GZIPPED,
    },
}


def build_document(api: Api) -> Json:
    from aws_lambda_powertools.event_handler.openapi.models import APIKey, HTTPBearer

    schemes = {name: (APIKey if "in" in each else HTTPBearer).model_validate(each) for name, each in _SCHEMES.items()}
    text = api.get_openapi_json_schema(title="Gandalf", version=__version__, security_schemes=dict(schemes))
    for name, published in _SCHEMA_NAMES.items():
        title = published.rpartition("__")[2]
        text = text.replace(f'"title": "{name}"', f'"title": "{title}"').replace(name, published)
    document: Json = json.loads(text)
    schemas = document["components"]["schemas"]
    for model in (Bundle, NewPack):
        schema = model.model_json_schema(ref_template=_REFERENCE)
        parts = {name: each for name, each in schema.pop("$defs").items() if name not in schemas}
        schemas |= parts | {model.__name__: schema}
    schemas["Bundle"]["properties"] |= References.model_json_schema()["properties"]
    for path, content in _RAW_BODIES.items():
        document["paths"][path]["post"]["requestBody"] = {"content": content}
    for route in (*api._static_routes, *api._dynamic_routes):
        operation = document["paths"][route.openapi_path][route.method.lower()]
        _complete_errors(operation["responses"], route)
        for field in route.dependant.query_params:
            _restore_constraints(operation["parameters"], field.field_info.annotation)
    for unused in ("HTTPValidationError", "ResponseValidationError", "ValidationError"):
        schemas.pop(unused, None)
    return document


def _complete_errors(responses: Json, route: Route) -> None:
    """Powertools documents errors in its own shape, which the service never sends."""
    responses.pop("500", None)
    if not route.security:
        responses.pop("422", None)
        return
    unknown = [HTTPStatus.NOT_FOUND] if route.dependant.path_params else []
    for status in (HTTPStatus.FORBIDDEN, HTTPStatus.SERVICE_UNAVAILABLE, *unknown):
        responses[str(status.value)] = responses["401"] | {"description": status.phrase}


def _restore_constraints(parameters: list[Json], query: object) -> None:
    """Where a query is one model, Powertools drops its fields' defaults and bounds, and breaks their references."""
    if isinstance(query, type) and issubclass(query, BaseModel):
        fields = query.model_json_schema(ref_template=_REFERENCE)["properties"]
        for parameter in parameters:
            if parameter["in"] == "query" and parameter["name"] in fields:
                parameter["schema"] = fields[parameter["name"]]
