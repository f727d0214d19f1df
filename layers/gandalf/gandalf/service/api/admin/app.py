"""The admin API, which also serves the OpenAPI document of the whole service."""

import json
from functools import cache

from aws_lambda_powertools.event_handler import Response, content_types

from gandalf.service.api import gate
from gandalf.service.api.admin import audits, diagnosis, findings, projects, proposals, reports, tokens
from gandalf.service.api.http import Api
from gandalf.service.api.openapi import build_document
from gandalf.service.api.routes import check_caller


def create_api() -> Api:
    api = Api(guard=check_caller)
    _add_routes(api)

    @api.get("/openapi.json", security=[])
    def read_document() -> Response[str]:
        return Response(200, content_types.APPLICATION_JSON, _document())

    return api


def _add_routes(api: Api) -> None:
    for module in (reports, audits, findings, projects, proposals, tokens, diagnosis):
        module.add(api)


@cache
def _document() -> str:
    both = Api()
    gate.add_routes(both)
    _add_routes(both)
    return json.dumps(build_document(both))
