"""A lane is a project's queue: its audits run one at a time, in the order of their arrival.

A Map of concurrency 1 orders the items of one execution, but not two executions. So every caller starts the same
execution, named after the lane's `turn`, and an audit runs only while it holds a claim on the head of the lane.
"""

import json
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass

from boto3.dynamodb.conditions import Attr
from botocore.exceptions import BotoCoreError, ClientError

from gandalf.service.aws.items import Item, Key, Update, Write
from gandalf.service.aws.service import Service
from gandalf.service.telemetry import logger

MAX_WAITING = 200
# One execution takes this many audits, which keeps its history short.
BATCH = 10
# With a hyphen and a turn, this much of a lane's name fits an execution's name of 80 characters.
_MAX_NAME = 64
# Each try but the first follows an execution that has just closed.
_START_TRIES = 3


class BusyError(Exception):
    """It is not this audit's turn. The workflow tries again, and knows this class by its name."""


class Lane(Item):
    """All lanes share a partition, so that the sweep can list them."""

    KEY = "lanes", "{project}"
    # The lane's name, here and in the workflow: the project's own, or what `experiments_lane` makes of it.
    project: str
    turn: str = ""
    pending: list[str] = []
    # The invocation that works on the head, and the second at which it is surely dead.
    holder: str = ""
    busy_until: float = 0
    # The attempts at the head that were begun, apart from those that were postponed.
    attempts: int = 0


@dataclass(frozen=True)
class Claim:
    service: Service
    key: Key
    holder: str
    crashes: int

    def finish(self, *verdict: Write) -> None:
        """Writes the verdict and removes the audit from the lane, in one transaction."""
        if not self.service.table.write(*verdict, self._free(0, "pending[0]")):
            raise BusyError("the claim ran out before the verdict was written")

    def release(self, *, crashed: bool) -> None:
        """Frees the lane with the audit still at its head, so that the next attempt need not wait for the deadline."""
        self.service.table.write(self._free(self.crashes + crashed))

    def _free(self, attempts: int, *remove: str) -> Update:
        free = {"holder": "", "busy_until": 0, "attempts": attempts}
        return Update(self.key, set=free, remove=remove, when=Attr("holder").eq(self.holder))


def experiments_lane(project: str) -> str:
    """No project's name holds a `#`."""
    return f"{project}#experiments"


def read_lane(service: Service, name: str) -> Lane:
    return service.table.get(Lane, Lane.key_of(project=name)) or Lane(project=name)


def all_lanes(service: Service) -> Iterator[Lane]:
    return service.table.query(Lane, "lanes")


def join(name: str, audit_id: str) -> Update:
    """The write that puts an audit last in its lane, if there is room."""
    lane = Lane(project=name, turn=new_turn())
    return Update(
        lane.key,
        set_if_missing=lane.model_dump(exclude={"format", "pending"}),
        append={"pending": [audit_id]},
        when=Attr("pending").not_exists() | Attr("pending").size().lt(MAX_WAITING),
    )


def leave(service: Service, name: str, audit_id: str) -> None:
    """Removes an audit that ended while it waited. The head is left, since only a claim may remove it."""
    pending = read_lane(service, name).pending
    if audit_id in pending[1:]:
        place = f"pending[{pending.index(audit_id)}]"
        service.table.write(Update(Lane.key_of(project=name), remove=[place], when=Attr(place).eq(audit_id)))


def start_worker(service: Service, lane: Lane) -> None:
    """Starts the lane's execution. If that one is running this does nothing, and if it has ended, starts the next."""
    for _ in range(_START_TRIES):
        if not lane.pending:
            return
        try:
            service.workflows.start_execution(
                stateMachineArn=service.config.workflow,
                name=f"{re.sub('[.#]', '_', lane.project)[:_MAX_NAME]}-{lane.turn}",
                input=json.dumps({"project": lane.project, "turn": lane.turn}),
            )
            return
        except service.workflows.exceptions.ExecutionAlreadyExists:
            lane = _replace_turn(service, lane.project, lane.turn)


def next_batch(service: Service, name: str) -> list[str]:
    return read_lane(service, name).pending[:BATCH]


def hand_off(service: Service, name: str, turn: str) -> None:
    """Starts the next execution. The turn changes first, so an audit that joins meanwhile is not left waiting."""
    start_worker(service, _replace_turn(service, name, turn))


def claim(service: Service, name: str, audit_id: str, seconds: float) -> Claim | None:
    """Takes the lane for as long as this invocation can live. Returns None for an audit that is already done."""
    lane, now = read_lane(service, name), service.now().timestamp()
    if audit_id not in lane.pending:
        return None
    holder = secrets.token_hex(8)
    free = Attr("pending[0]").eq(audit_id) & Attr("busy_until").lt(now) & Attr("attempts").eq(lane.attempts)
    taken = {"holder": holder, "busy_until": now + seconds, "attempts": lane.attempts + 1}
    # A write whose reply was lost is sent again, and must then accept its own claim.
    if not service.table.write(Update(lane.key, set=taken, when=free | Attr("holder").eq(holder))):
        raise BusyError("another function holds the lane")
    return Claim(service, lane.key, holder, crashes=lane.attempts)


def free_all(service: Service) -> None:
    """For a caller that knows every function to be dead, as the local stack does when it starts."""
    for lane in all_lanes(service):
        if lane.holder:
            Claim(service, lane.key, lane.holder, crashes=lane.attempts - 1).release(crashed=True)


def try_start_worker(service: Service, lane: Lane) -> None:
    """A failure loses nothing: the audit is in its lane, and the next poll or the sweep tries again."""
    try:
        start_worker(service, lane)
    except (BotoCoreError, ClientError):
        logger().exception("The workflow did not start", project=lane.project)


def _replace_turn(service: Service, name: str, turn: str) -> Lane:
    service.table.write(Update(Lane.key_of(project=name), set={"turn": new_turn()}, when=Attr("turn").eq(turn)))
    return read_lane(service, name)


def new_turn() -> str:
    return secrets.token_hex(7)
