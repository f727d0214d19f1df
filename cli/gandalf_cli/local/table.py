"""Reaching into moto's table, to keep it quick.

moto sorts the whole table for a query, and copies it for each write of a transaction: seconds, with a few
thousand items. So it is shown only the items that a call can touch.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from moto.dynamodb.models import dynamodb_backends
from moto.dynamodb.models.dynamo_type import DynamoType

from gandalf_cli.local.cloud import AwsCall, AwsReply, Cloud
from gandalf_cli.local.template import ACCOUNT, REGION

_WRITES = ("PutItem", "UpdateItem", "DeleteItem")


def written_keys(call: AwsCall) -> list[dict[str, Any]]:
    """The keys of the items that a call to DynamoDB writes."""
    if call.operation == "TransactWriteItems":
        writes = [write for each in call.parameters["TransactItems"] for write in each.values()]
    elif call.operation == "BatchWriteItem":
        (batch,) = call.parameters["RequestItems"].values()
        writes = [write for each in batch for write in each.values()]
    else:
        writes = [call.parameters] if call.operation in _WRITES else []
    return [{name: (write.get("Key") or write["Item"])[name] for name in ("pk", "sk")} for write in writes]


def read_item(table: str, key: dict[str, Any]) -> dict[str, Any] | None:
    """What GetItem would give, at a small part of its cost."""
    item = _tables()[table].items.get(DynamoType(key["pk"]), {}).get(DynamoType(key["sk"]))
    return dict(item.to_json()["Attributes"]) if item else None


def narrow(cloud: Cloud, table: str, call: AwsCall, proceed: Callable[[], AwsReply]) -> AwsReply:
    if call.operation == "Query":
        # One of the values is the partition's key.
        named = [DynamoType(value) for value in call.parameters["ExpressionAttributeValues"].values()]
        with cloud.lock, _emptied(table) as whole:
            _tables()[table].items.update({pk: whole[pk] for pk in named if pk in whole})
            return proceed()
    if call.operation == "TransactWriteItems":
        keys = [(DynamoType(key["pk"]), DynamoType(key["sk"])) for key in written_keys(call)]
        with cloud.lock, _emptied(table) as whole:
            _move(keys, whole, _tables()[table].items)
            try:
                return proceed()
            finally:
                _move(keys, _tables()[table].items, whole)
    return proceed()


def _tables() -> Any:
    """A transaction that fails puts another object in its table's place."""
    return dynamodb_backends[ACCOUNT][REGION].tables


@contextmanager
def _emptied(table: str) -> Iterator[Any]:
    whole, _tables()[table].items = _tables()[table].items, defaultdict(dict)
    try:
        yield whole
    finally:
        _tables()[table].items = whole


def _move(keys: list[tuple[DynamoType, DynamoType]], source: Any, target: Any) -> None:
    for pk, sk in keys:
        if sk in source.get(pk, ()):
            target[pk][sk] = source[pk].pop(sk)
