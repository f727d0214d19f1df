"""The hourly check: warnings left open too long, and digests that are due."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from gandalf.service.aws.service import connect
from gandalf.service.history.overdue import check_overdue


def handler(_event: object, _context: LambdaContext) -> dict[str, int]:
    return {"raised": check_overdue(connect())}
