"""The webhook: takes in changes, returns verdicts, and records deploys."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from gandalf.service.api.gate import create_api

api = create_api()


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    return api.resolve(event, context)
