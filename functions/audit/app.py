"""One iteration of the workflow's Map: an attempt at one audit."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from gandalf.service.aws.service import connect
from gandalf.service.queue.attempt import attempt
from gandalf.service.queue.probes import answer_model_probe


def handler(event: dict[str, str], context: LambdaContext) -> dict[str, str]:
    answer_model_probe(connect(), event["project"], event["id"])
    attempt(connect(), event["project"], event["id"], context.get_remaining_time_in_millis() / 1000)
    return {"id": event["id"]}
