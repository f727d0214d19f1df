"""PostgreSQL's common types, and which of them it casts to which."""

import re
from itertools import product
from typing import NamedTuple

INTEGERS = ("smallint", "integer", "bigint")
FLOATS = ("real", "double precision")
NUMBERS = (*INTEGERS, "numeric", *FLOATS)
TEXTS = ("text", "varchar", "char")
TIMESTAMPS = ("timestamp", "timestamptz")

_SPELLINGS = {
    "smallint": ("int2", "smallserial", "serial2"),
    "integer": ("int", "int4", "serial", "serial4"),
    "bigint": ("int8", "bigserial", "serial8"),
    "numeric": ("decimal", "dec"),
    "real": ("float4",),
    "double precision": ("float8", "float"),
    "text": (),
    "varchar": ("character varying", "char varying"),
    "char": ("character",),
    "boolean": ("bool",),
    "date": (),
    "timestamp": ("timestamp without time zone",),
    "timestamptz": ("timestamp with time zone",),
    "time": ("time without time zone",),
    "timetz": ("time with time zone",),
    **dict.fromkeys(("interval", "uuid", "json", "jsonb", "bytea", "inet", "cidr"), ()),
}
_NAMES = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others)}
# The casts that `pg_cast` lets an assignment use. Any type is also assigned to a text.
_GROUPS = (
    NUMBERS,
    ("date", *TIMESTAMPS),
    ("time", "timetz"),
    ("time", "interval"),
    ("json", "jsonb"),
    ("inet", "cidr"),
)
_AUTOMATIC = {
    *(pair for group in _GROUPS for pair in product(group, group)),
    *product(TIMESTAMPS, ["time"]),
    ("timestamptz", "timetz"),
}
# Those that must be written out, those of `bytea` only in recent versions. A text is also cast to any type.
_EXPLICIT = {
    *product(["jsonb"], (*NUMBERS, "boolean")),
    *(("integer", "boolean"), ("boolean", "integer")),
    *product((*INTEGERS, "uuid"), ["bytea"]),
    *product(["bytea"], (*INTEGERS, "uuid")),
}


class ColumnType(NamedTuple):
    """`sizes` are the numbers in its brackets: a length, or a precision and a scale."""

    name: str
    sizes: tuple[int, ...]
    is_array: bool

    @property
    def is_built_in(self) -> bool:
        return self.name in _SPELLINGS

    def __str__(self) -> str:
        return self.name + f"({', '.join(map(str, self.sizes))})" * bool(self.sizes) + "[]" * self.is_array


def read_type(normalized: str) -> ColumnType:
    """Its schema is left out."""
    element, dimensions = re.subn(r" (?:\[\d*\]|array\b)", "", normalized)
    sizes = re.search(r" \((\d{1,9})(?: , (\d{1,9}))?\)", element)
    name = (element.replace(sizes[0], "") if sizes else element).rpartition(" . ")[2]
    numbers = tuple(int(each) for each in sizes.groups() if each) if sizes else ()
    return ColumnType(_NAMES.get(name, name), numbers, bool(dimensions))


def can_cast(old: ColumnType, new: ColumnType, is_written_out: bool) -> bool:
    """Each must be built in or an enum. An extension's type or a domain has casts of its own."""
    if old.is_array != new.is_array:
        return (new.name in TEXTS and old.is_array) or (is_written_out and old.name in TEXTS and new.is_array)
    pair = (old.name, new.name)
    is_automatic = old.name == new.name or new.name in TEXTS or pair in _AUTOMATIC
    return is_automatic or (is_written_out and (old.name in TEXTS or pair in _EXPLICIT))
