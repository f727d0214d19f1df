"""Writes as values, so that one alone and several in a transaction are said the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from boto3.dynamodb.conditions import Attr, ConditionBase, ConditionExpressionBuilder

from gandalf.service.aws.items import FORMAT, Attributes, Item, Key, encode, encode_item, encode_key

ABSENT = Attr("pk").not_exists()
PRESENT = Attr("pk").exists()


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
    """Creates the item if there is none, unless `when` forbids it. `remove` takes `pending[0]` too."""

    key: Key
    _: KW_ONLY
    set: Mapping[str, object] = field(default_factory=dict)
    set_if_missing: Mapping[str, object] = field(default_factory=dict)
    add: Mapping[str, float] = field(default_factory=dict)
    append: Mapping[str, Sequence[object]] = field(default_factory=dict)
    remove: Sequence[str] = ()
    when: ConditionBase | None = None

    def request(self) -> Attributes:
        terms = _Terms(_condition(self.when))
        name, value = terms.name, terms.value
        defaults = {"format": FORMAT, **self.set_if_missing}
        clauses = {
            "SET": [f"{name(k)} = {value(v)}" for k, v in self.set.items()]
            + [f"{name(k)} = if_not_exists({name(k)}, {value(v)})" for k, v in defaults.items()]
            + [
                f"{name(k)} = list_append(if_not_exists({name(k)}, {value([])}), {value(v)})"
                for k, v in self.append.items()
            ],
            "ADD": [f"{name(k)} {value(v)}" for k, v in self.add.items()],
            "REMOVE": [name(k) for k in self.remove],
        }
        expression = " ".join(f"{verb} {', '.join(parts)}" for verb, parts in clauses.items() if parts)
        return terms.request | {"Key": encode_key(self.key), "UpdateExpression": expression}


Write = Put | Update | Delete


@dataclass
class _Terms:
    """Adds placeholders to a request, since many plain words are reserved in expressions."""

    request: Attributes

    def name(self, path: str) -> str:
        attribute, bracket, position = path.partition("[")
        return self._placeholder("ExpressionAttributeNames", "#u", attribute) + bracket + position

    def value(self, value: object) -> str:
        return self._placeholder("ExpressionAttributeValues", ":u", encode(value))

    def _placeholder(self, section: str, prefix: str, meaning: object) -> str:
        known = self.request.setdefault(section, {})
        placeholder = f"{prefix}{len(known)}"
        known[placeholder] = meaning
        return placeholder


def _condition(when: ConditionBase | None) -> Attributes:
    return {} if when is None else express("ConditionExpression", when)


def express(parameter: str, condition: ConditionBase) -> Attributes:
    text, names, values = ConditionExpressionBuilder().build_expression(condition)
    encoded = {"ExpressionAttributeValues": {name: encode(value) for name, value in values.items()}} if values else {}
    return {parameter: text, "ExpressionAttributeNames": names} | encoded
