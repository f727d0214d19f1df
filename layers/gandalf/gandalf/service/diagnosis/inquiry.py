"""Whether the model is served. Only the audit function holds the key, so the question goes to it, through a lane."""

import time
import uuid
from datetime import datetime, timedelta

from gandalf.report.finding import Record
from gandalf.service import lane
from gandalf.service.errors import QueueFullError
from gandalf.service.items import Item, Key
from gandalf.service.provider import find_provider
from gandalf.service.service import Service
from gandalf.service.writes import Put, Update

LANE = "gandalf-doctor"
# The HTTP API hangs up after 30 seconds.
_WAIT_SECONDS = 22
_PAUSE_SECONDS = 0.3
_NO_KEY = "the stack has no model key that it can read: set AnthropicKeySecret, or check the secret that it names"
_NO_ANSWER = "the audit function did not answer in time: try again, then see the workflow's executions and the log"


class ModelState(Record):
    name: str
    served: bool
    lifecycle: str | None = None
    retires_at: datetime | None = None
    problem: str = ""
    timed_out: bool = False


class _Inquiry(Item):
    """`inquiry#<id>` / `-`"""

    id: str
    model: str
    max_tokens: int = 4096
    asked_at: datetime
    answer: ModelState | None = None

    @property
    def key(self) -> Key:
        return _key(self.id)

    @property
    def discard_at(self) -> datetime:
        return self.asked_at + timedelta(days=1)


def ask_about(service: Service, model: str, max_tokens: int) -> ModelState:
    inquiry = _Inquiry(id=str(uuid.uuid4()), model=model, max_tokens=max_tokens, asked_at=service.now())
    if not service.table.write(Put(inquiry), lane.join(LANE, inquiry.id)):
        raise QueueFullError("earlier questions still wait for the workflow: see its executions")
    lane.kick(service, lane.read_lane(service, LANE))
    give_up = time.monotonic() + _WAIT_SECONDS
    while not inquiry.answer and time.monotonic() < give_up:
        time.sleep(_PAUSE_SECONDS)
        inquiry = service.table.get(_Inquiry, inquiry.key) or inquiry
    return inquiry.answer or ModelState(name=model, served=False, problem=_NO_ANSWER, timed_out=True)


def answer_inquiry(service: Service, project: str, errand: str) -> None:
    """Does nothing for an audit."""
    if project == LANE and (inquiry := service.table.get(_Inquiry, _key(errand))):
        service.table.write(Update(inquiry.key, set={"answer": _look_up(service, inquiry.model, inquiry.max_tokens)}))


def _look_up(service: Service, model: str, max_tokens: int) -> ModelState:
    if not (provider := find_provider(service)):
        return ModelState(name=model, served=False, problem=_NO_KEY)
    from gandalf.review.model_probe import describe_model

    return ModelState(name=model, **vars(describe_model(provider, model, max_tokens)))


def _key(errand: str) -> Key:
    return Key(f"inquiry#{errand}")
