"""The back office: its pages, and the admin API."""

from functools import cache
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from gandalf.service.api.http import Api


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    is_page = event["rawPath"] == "/" or event["rawPath"].startswith("/backoffice")
    return (_pages() if is_page else _admin()).resolve(event, context)


# Each is imported and built when it is first asked for, so that the API does not wait for the templates' libraries.
@cache
def _pages() -> Api:
    from gandalf.service.pages.app import BackOffice

    return BackOffice()


@cache
def _admin() -> Api:
    from gandalf.service.api.admin.app import create_api

    return create_api()
