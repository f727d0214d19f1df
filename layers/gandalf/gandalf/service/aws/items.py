"""The records of the table, and their form in DynamoDB.

Every record is an `Item` whose class documents its keys. `pk` is a kind and the names that it belongs
to, joined by `#` (`lane#shop`); `sk` orders the records under it. Bodies go to the bucket: an item
holds 400 KB at most.
"""

import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Final, Literal, NamedTuple, TypeVar

from boto3.dynamodb.types import TypeDeserializer, TypeSerializer
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json

from gandalf.errors import describe
from gandalf.service.errors import UnreadableError
from gandalf.translations import Message

FORMAT: Final = 1

Attributes = dict[str, Any]


class Key(NamedTuple):
    pk: str
    sk: str = "-"


class Item(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    # An item that a later release wrote in another format fails validation, and is never misread.
    format: Literal[1] = FORMAT

    @property
    def key(self) -> Key:
        raise NotImplementedError

    @property
    def discard_at(self) -> datetime | None:
        """When DynamoDB may delete the item. It can take days to."""
        return None


ItemT = TypeVar("ItemT", bound=Item)


def sortable(moment: datetime) -> str:
    """A time as a part of a key, of fixed width so that it sorts."""
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def encode(value: object) -> Any:
    """Any value that pydantic can write as JSON. DynamoDB refuses floats, so they become decimals."""
    return TypeSerializer().serialize(json.loads(to_json(value), parse_float=Decimal))


def encode_key(key: Key) -> Attributes:
    return {"pk": {"S": key.pk}, "sk": {"S": key.sk}}


def encode_item(item: Item) -> Attributes:
    """A field that is `None` is left out, so that `Attr(name).not_exists()` finds it."""
    fields = {name: value for name, value in item.model_dump(mode="json", by_alias=False).items() if value is not None}
    if item.discard_at:
        fields["ttl"] = int(item.discard_at.timestamp())
    return {name: encode(value) for name, value in fields.items()} | encode_key(item.key)


def decode_item(kind: type[ItemT], attributes: Attributes) -> ItemT:
    fields = TypeDeserializer().deserialize({"M": attributes})
    try:
        return kind.model_validate_json(json.dumps(fields, default=_plain_number))
    except ValidationError as error:
        unreadable = Message(
            "the record {key} cannot be read ({cause}): deploy the release that wrote it",
            key=fields["pk"],
            cause=describe(error),
        )
        raise UnreadableError(unreadable) from None


def _plain_number(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)
