"""The service's side of `gandalf doctor`: a probe of the model, and one of the queue.

Each puts ids in a lane of its own. The workflow finds no audit under such an id, and moves on.
"""

import time
import uuid
from datetime import datetime, timedelta

from pydantic import Field

from gandalf.llm.provider import ModelStatus
from gandalf.report.finding import Record
from gandalf.service.aws.items import Item, Put, Update
from gandalf.service.aws.service import Service
from gandalf.service.errors import QueueFullError
from gandalf.service.queue.lane import BATCH, Lane, join, new_turn, read_lane, start_worker
from gandalf.service.queue.provider import find_provider

_MODEL_PROBE_LANE = "gandalf-doctor"
# The HTTP API hangs up after 30 seconds.
_WAIT_SECONDS = 22
_PAUSE_SECONDS = 0.3
_NO_KEY = "the stack has no model key that it can read: set AnthropicKeySecret, or check the secret that it names"
_NO_ANSWER = "the audit function did not answer in time: try again, then see the workflow's executions and the log"
_QUEUE_PROBE_LANE = "gandalf-drill"


class ModelState(ModelStatus):
    timed_out: bool = False


class _ModelProbe(Item):
    KEY = "inquiry#{id}", "-"
    id: str
    model: str
    max_tokens: int = 4096
    asked_at: datetime
    answer: ModelState | None = None

    @property
    def discard_at(self) -> datetime:
        return self.asked_at + timedelta(days=1)


class QueueProbe(Record):
    waiting: int = Field(description="The errands that are left.")
    turn: str = Field(description="It names the execution that runs, or the one that will.")


class StartedQueueProbe(QueueProbe):
    joined: bool = Field(description="Whether starting the execution a second time, while it ran, did nothing.")


def probe_model(service: Service, model: str, max_tokens: int) -> ModelState:
    """Asks whether the model is served. Only the audit function can read the key, so this goes through a lane."""
    probe = _ModelProbe(id=str(uuid.uuid4()), model=model, max_tokens=max_tokens, asked_at=service.now())
    if not service.table.write(Put(probe), join(_MODEL_PROBE_LANE, probe.id)):
        raise QueueFullError("earlier questions still wait for the workflow: see its executions")
    start_worker(service, read_lane(service, _MODEL_PROBE_LANE))
    deadline = time.monotonic() + _WAIT_SECONDS
    while not probe.answer and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)
        probe = service.table.get(_ModelProbe, probe.key) or probe
    return probe.answer or ModelState(name=model, served=False, problem=_NO_ANSWER, timed_out=True)


def answer_model_probe(service: Service, project: str, probe_id: str) -> None:
    """Does nothing for a real audit."""
    if project == _MODEL_PROBE_LANE and (probe := service.table.get(_ModelProbe, _ModelProbe.key_of(id=probe_id))):
        service.table.write(Update(probe.key, set={"answer": _describe_model(service, probe.model, probe.max_tokens)}))


def start_queue_probe(service: Service, hand_offs: int, turn: str | None) -> StartedQueueProbe:
    """Fills a lane with unused ids, to see whether Step Functions behaves as the lanes assume.

    It replaces any earlier probe. Given that one's `turn`, it starts under the name of an execution that has ended.
    """
    ids = [str(uuid.uuid4()) for _ in range(hand_offs * BATCH + 1)]
    lane = Lane(project=_QUEUE_PROBE_LANE, turn=turn or new_turn(), pending=ids)
    service.table.write(Put(lane))
    start_worker(service, lane)
    start_worker(service, lane)
    return StartedQueueProbe(waiting=len(ids), turn=lane.turn, joined=read_queue_probe(service).turn == lane.turn)


def read_queue_probe(service: Service) -> QueueProbe:
    """Unlike a poll of an audit, this starts nothing: each execution has to be started by the one before."""
    lane = read_lane(service, _QUEUE_PROBE_LANE)
    return QueueProbe(waiting=len(lane.pending), turn=lane.turn)


def _describe_model(service: Service, model: str, max_tokens: int) -> ModelState:
    if not (provider := find_provider(service)):
        return ModelState(name=model, served=False, problem=_NO_KEY)
    from gandalf.review.model_probe import describe_model

    return ModelState(**vars(describe_model(provider, model, max_tokens)))
