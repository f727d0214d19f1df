"""The workflow's first and last steps, and the scheduled sweep."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from gandalf.service.aws.service import connect
from gandalf.service.queue.lane import hand_off, next_batch
from gandalf.service.queue.status import sweep


def handler(event: dict[str, Any], _context: LambdaContext) -> dict[str, Any]:
    match event:
        case {"step": "load", "project": str(project)}:
            return {"ids": next_batch(connect(), project)}
        case {"step": "hand_off", "project": str(project), "turn": str(turn)}:
            hand_off(connect(), project, turn)
            return {"project": project}
        case {"step": "sweep"}:
            return {"waiting": sweep(connect())}
    raise ValueError("the event names no step of the lane")
