"""The one DynamoDB table. Every read is consistent, and nothing scans it."""

import random
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from boto3.dynamodb.conditions import ConditionBase
from boto3.dynamodb.conditions import Key as KeyPart
from boto3.dynamodb.types import TypeDeserializer
from botocore.exceptions import ClientError

from gandalf.errors import UnavailableError
from gandalf.service.aws.items import (
    Attributes,
    Item,
    ItemT,
    Key,
    Write,
    decode_item,
    encode_item,
    encode_key,
    expression,
)
from gandalf.translations import Message

if TYPE_CHECKING:
    from mypy_boto3_dynamodb import DynamoDBClient

_BATCH_SIZE = 25  # DynamoDB's limit
_BATCH_THREADS = 4
# botocore retries neither a write that collides with a transaction, nor the items that a batch leaves unwritten.
_TRIES = 8
_CONFLICTS = {"TransactionConflict", "TransactionConflictException", "TransactionInProgressException"}
_FAILED_CONDITIONS = {"ConditionalCheckFailed", "ConditionalCheckFailedException"}


@dataclass(frozen=True)
class DynamoTable:
    client: "DynamoDBClient"
    name: str

    def get(self, kind: type[ItemT], key: Key) -> ItemT | None:
        found = self.client.get_item(TableName=self.name, Key=encode_key(key), ConsistentRead=True).get("Item")
        return decode_item(kind, found) if found else None

    def query(
        self,
        kind: type[ItemT],
        pk: str,
        *,
        prefix: str = "",
        after: str | None = None,
        between: tuple[str, str] | None = None,
        reverse: bool = False,
        limit: int | None = None,
    ) -> Iterator[ItemT]:
        """The items under `pk` in the order of `sk`, over as many pages as it takes.

        Give at most one of `prefix`, `between` (both ends included) and `after`, which is the `sk` that an
        earlier query ended on and follows `reverse`.
        """
        sort = KeyPart("sk")
        condition: ConditionBase = KeyPart("pk").eq(pk)
        if after is not None:
            condition &= sort.lt(after) if reverse else sort.gt(after)
        elif between:
            condition &= sort.between(*between)
        elif prefix:
            condition &= sort.begins_with(prefix)
        request = expression("KeyConditionExpression", condition) | {"ScanIndexForward": not reverse}
        return (decode_item(kind, each) for each in self._pages(request, limit))

    def query_attributes(
        self, pk: str, names: Iterable[str], *, between: tuple[str, str], limit: int | None = None
    ) -> Iterator[dict[str, Any]]:
        """`sk` and the named attributes of each item, the last first. Several times faster than whole items."""
        request = expression("KeyConditionExpression", KeyPart("pk").eq(pk) & KeyPart("sk").between(*between))
        projected = {f"#p{number}": name for number, name in enumerate(sorted({"sk", *names}))}
        request["ExpressionAttributeNames"] |= projected
        request |= {"ProjectionExpression": ", ".join(projected), "ScanIndexForward": False}
        return (TypeDeserializer().deserialize({"M": each}) for each in self._pages(request, limit))

    def write(self, *writes: Write) -> bool:
        """Make all the writes, or none if the condition of one does not hold. Returns whether they were made."""
        for attempt in range(_TRIES):
            try:
                self._send(writes)
            except ClientError as error:
                causes = _causes(error)
                if causes & _CONFLICTS:
                    time.sleep(random.uniform(0, 0.02 * 2**attempt))
                    continue
                if causes & _FAILED_CONDITIONS:
                    return False
                raise
            return True
        raise UnavailableError(Message("too many writes met on one record: try again"))

    def put_all(self, items: Iterable[Item]) -> None:
        """Writes many items in batches, with no conditions. Of two items with one key, the later is kept."""
        puts = [{"PutRequest": {"Item": encode_item(item)}} for item in {item.key: item for item in items}.values()]
        batches = (puts[start : start + _BATCH_SIZE] for start in range(0, len(puts), _BATCH_SIZE))
        with ThreadPoolExecutor(_BATCH_THREADS) as pool:
            list(pool.map(self._send_batch, batches))

    def _send_batch(self, puts: Any) -> None:
        left = {self.name: puts}
        for attempt in range(_TRIES):
            if not (left := self.client.batch_write_item(RequestItems=left)["UnprocessedItems"]):
                return
            time.sleep(0.05 * 2**attempt)
        raise UnavailableError(Message("the table is throttling writes: try again"))

    def _send(self, writes: tuple[Write, ...]) -> None:
        requests = [(type(write).__name__, write.request() | {"TableName": self.name}) for write in writes]
        if len(requests) == 1:
            verb, request = requests[0]
            getattr(self.client, f"{verb.lower()}_item")(**request)
        elif requests:
            transaction: Attributes = {"TransactItems": [{verb: request} for verb, request in requests]}
            self.client.transact_write_items(**transaction)

    def _pages(self, request: Attributes, left: int | None) -> Iterator[Attributes]:
        while left is None or left > 0:
            request |= {"Limit": left} if left else {}
            page = self.client.query(TableName=self.name, ConsistentRead=True, **request)
            yield from page["Items"]
            if "LastEvaluatedKey" not in page:
                return
            request["ExclusiveStartKey"] = page["LastEvaluatedKey"]
            left = left and left - page["Count"]


def _causes(error: ClientError) -> set[str | None]:
    reasons = error.response.get("CancellationReasons", [])
    return {error.response["Error"]["Code"], *(reason.get("Code") for reason in reasons)}
