"""The table's items, their form in DynamoDB, and the writes that change them.

`pk` is a kind and the names that it belongs to, joined by `#` (`history#shop`), and `sk` orders the items under it.
An item holds 400 KB at most, so bodies go to the bucket. Writes are values, so that several can form a transaction.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, ClassVar, Final, Literal, NamedTuple, TypeVar

from boto3.dynamodb.conditions import Attr, ConditionBase, ConditionExpressionBuilder
from boto3.dynamodb.types import TypeDeserializer, TypeSerializer
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json

from gandalf.errors import describe
from gandalf.service.errors import UnreadableRecordError
from gandalf.translations import Message

FORMAT: Final = 1

Attributes = dict[str, Any]
ABSENT = Attr("pk").not_exists()
PRESENT = Attr("pk").exists()


class Key(NamedTuple):
    pk: str
    sk: str = "-"


class Item(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    # The formats of `pk` and `sk`, filled from the item's fields. An item with a computed key overrides `key` instead.
    KEY: ClassVar[tuple[str, str]]
    # An item that a later release wrote in another format fails validation, and is never misread.
    format: Literal[1] = FORMAT

    @classmethod
    def key_of(cls, **fields: object) -> Key:
        return Key(*(part.format_map(fields) for part in cls.KEY))

    @property
    def key(self) -> Key:
        return self.key_of(**vars(self))

    @property
    def discard_at(self) -> datetime | None:
        """When DynamoDB may delete the item. The deletion can lag by days."""
        return None


ItemT = TypeVar("ItemT", bound=Item)


@dataclass(frozen=True)
class Put:
    item: Item
    when: ConditionBase | None = None

    def request(self) -> Attributes:
        return {"Item": encode_item(self.item)} | _condition(self.when)


@dataclass(frozen=True)
class Delete:
    key: Key
    when: ConditionBase | None = None

    def request(self) -> Attributes:
        return {"Key": encode_key(self.key)} | _condition(self.when)


@dataclass(frozen=True)
class Update:
    """Creates the item if there is none, unless `when` forbids it. `remove` also takes a position: `pending[0]`."""

    key: Key
    _: KW_ONLY
    set: Mapping[str, object] = field(default_factory=dict)
    set_if_missing: Mapping[str, object] = field(default_factory=dict)
    add: Mapping[str, float] = field(default_factory=dict)
    append: Mapping[str, Sequence[object]] = field(default_factory=dict)
    remove: Sequence[str] = ()
    when: ConditionBase | None = None

    def request(self) -> Attributes:
        request = _condition(self.when) | {"Key": encode_key(self.key)}

        def name(path: str) -> str:
            attribute, bracket, position = path.partition("[")
            return _placeholder(request, "ExpressionAttributeNames", "#u", attribute) + bracket + position

        def value(plain: object) -> str:
            return _placeholder(request, "ExpressionAttributeValues", ":u", encode(plain))

        def or_default(path: str, default: object) -> str:
            return f"if_not_exists({name(path)}, {value(default)})"

        sets = [f"{name(k)} = {value(v)}" for k, v in self.set.items()]
        sets += [f"{name(k)} = {or_default(k, v)}" for k, v in {"format": FORMAT, **self.set_if_missing}.items()]
        sets += [f"{name(k)} = list_append({or_default(k, [])}, {value(v)})" for k, v in self.append.items()]
        adds = [f"{name(k)} {value(v)}" for k, v in self.add.items()]
        clauses = {"SET": sets, "ADD": adds, "REMOVE": [name(k) for k in self.remove]}
        text = " ".join(f"{verb} {', '.join(parts)}" for verb, parts in clauses.items() if parts)
        return request | {"UpdateExpression": text}


Write = Put | Update | Delete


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
        raise UnreadableRecordError(unreadable) from None


def expression(parameter: str, condition: ConditionBase) -> Attributes:
    text, names, values = ConditionExpressionBuilder().build_expression(condition)
    encoded = {"ExpressionAttributeValues": {name: encode(value) for name, value in values.items()}} if values else {}
    return {parameter: text, "ExpressionAttributeNames": names} | encoded


def _plain_number(number: Decimal) -> int | float:
    return int(number) if number == int(number) else float(number)


def _condition(when: ConditionBase | None) -> Attributes:
    return {} if when is None else expression("ConditionExpression", when)


def _placeholder(request: Attributes, section: str, prefix: str, meaning: object) -> str:
    """Adds a placeholder to the request. Expressions need them, since many plain words are reserved."""
    known = request.setdefault(section, {})
    placeholder = f"{prefix}{len(known)}"
    known[placeholder] = meaning
    return placeholder
