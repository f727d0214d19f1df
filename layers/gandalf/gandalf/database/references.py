"""Where code names a table and its columns: Supabase queries, SQL in strings, and ORM models."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.code.facts import fact
from gandalf.code.node import NOTHING, Node
from gandalf.code.project import File
from gandalf.database.sql.statements import without_comments

TABLE_METHODS = ("from", "from_", "table")
_VERBS = frozenset({"select", "insert", "update", "upsert", "delete"})
_FILTERS = frozenset(
    {"eq", "neq", "gt", "gte", "lt", "lte", "like", "ilike", "is", "is_", "in", "in_", "not", "contains", "order"}
)
_IS_SQL = lazy_regex(
    r"""\w{0,2}["'`]+\s*+(?:select\s|insert\s+into\s|update\s+\S+\s+(?:\w+\s+)?set\s|delete\s+from\s|with\s)""", re.I
)
_HAS_CLAUSE = lazy_regex(r"\b(?:where|values|set|join|limit|(?:order|group) by)\b|\*|\b(?:FROM|SET|VALUES)\b")
_HOLDS_SQL = lazy_regex(
    r"(?:sql|query(?:_?raw)?(?:unsafe)?|execute(?:many|_?raw)?|statement"
    r"|\b(?:exec|prepare|raw|unsafe|fetch(?:row|val|_?all|_?one)?)|\b(?:sa|sqlalchemy)\.text|^text|\b(?:db|tx|conn|pool)\.\w+)$",
    re.IGNORECASE,
)
_TABLE_IN_SQL = lazy_regex(
    r'\b(?:from|join|insert\s+into|update)\s+(?:"?(\w+)"?\.)?"?(\w+)\b"?(?!\.)(?:\s+(?:as\s+)?(?!join\b)(\w+))?', re.I
)
_NOT_COLUMNS = lazy_regex(
    r"""'[^']*'|\$?\{[^{}]*\}+|\bas\s+"?\w+|[:@$]\w+|%\(\w+\)|\w+\(|\binto\s+\w+""", re.IGNORECASE
)
_DECLARES = lazy_regex(
    r"(?:\w+\.)*(?:\w*Column|mapped_column|\w*Field|ForeignKey)\((?!.*(?:db_column|name) ?=)(?![\"'])"
)


class Reference(NamedTuple):
    """`column` is empty for a use of the table itself, and `schema` where the code does not say."""

    schema: str
    table: str
    column: str
    line: int
    end_line: int


@fact
def references_in(file: File) -> list[Reference]:
    readers = {"string": _in_string, "call": _query, "class_definition": _model}
    return [] if file.is_bundled else [each for node in file.root.find(*readers) for each in readers[node.type](node)]


def named_in_sql(sql: str) -> Iterator[tuple[str, str, str]]:
    """Schema, table and column. Where a statement reads several tables, only a column with a prefix counts."""
    sql = without_comments(sql)
    own = set(re.findall(r"(\w+)\s+as\s+(?:materialized\s+)?\(", sql, re.IGNORECASE))
    tables = [match for match in _TABLE_IN_SQL.findall(sql) if match[1].lower() != "set"]
    code = _NOT_COLUMNS.sub(" ", sql)
    aliases = set(re.findall(r'\bas\s+"?(\w+)', sql, re.IGNORECASE))
    by_prefix = defaultdict[str, set[str]](set)
    for prefix, column in re.findall(r'\b(\w++)"?\.(?="?(\w+))', code):
        by_prefix[prefix].add(column)
    for schema, table, alias in dict.fromkeys(each for each in tables if each[1] not in own):
        prefixed = by_prefix[table] | by_prefix[alias]
        alone = set(re.findall(r'(?<![\w."])"?(\w++)(?!"?\.)', code)) - aliases if len(tables) == 1 else set()
        yield from ((schema, table, column) for column in ["", *sorted({*prefixed, *alone} - {table})])


def _in_string(node: Node) -> Iterator[Reference]:
    if _IS_SQL.match(text := node.text) and (_HAS_CLAUSE.search(text) or _is_held_as_sql(node)):
        named = named_in_sql(text.lstrip("frb").strip("\"'`"))
        yield from (Reference(*each, node.line, node.end_line) for each in named)


def _is_held_as_sql(string: Node) -> bool:
    """`select memo from orders` could be English, but not as the argument of `query` or the value of `sql`."""
    holder = string.parent.parent if string.parent.type == "arguments" else string.parent
    return bool(_HOLDS_SQL.search((holder["function"] or holder["name"] or holder["left"] or holder["key"]).text[-40:]))


def _query(node: Node) -> Iterator[Reference]:
    """`client.from("notes").select("id").eq("owner", me)`, in JavaScript or Python."""
    method, receiver, table = _method(node)
    if method not in TABLE_METHODS or table.type != "string" or receiver.text.endswith("storage"):
        return
    chain = list(_chain(node))
    if not any(_method(call)[0] in _VERBS for call in chain):
        return
    chosen = re.search(r"""\.schema\(["'](\w+)["']\)\s*$""", receiver.text[-200:])
    named = [("", table), *(each for call in chain for each in _columns(call))]
    for column, at in named:
        yield Reference(chosen[1] if chosen else "", _literal(table), column, at.line, at.end_line)


def _chain(call: Node) -> Iterator[Node]:
    while call.parent.type == "member":
        call = call.parent.parent
        yield call


def _method(call: Node) -> tuple[str, Node, Node]:
    """The method's name, what it is called on, and its first argument."""
    function = call["function"]
    if function.type != "member":
        return "", NOTHING, NOTHING
    return function.name, function["object"], call["arguments"].first


def _columns(call: Node) -> Iterator[tuple[str, Node]]:
    method, _, first = _method(call)
    if method == "select" and first.type == "string":
        yield from ((column, first) for column in _selected(_literal(first)))
    elif method in _FILTERS and first.type == "string":
        if not re.search("foreignTable|referencedTable", first.parent.text):
            yield _literal(first), first
    elif method in ("insert", "update", "upsert", "match"):
        rows = first.children if first.exact_type in ("array", "list") else [first]
        for entry in (entry for row in rows if row.type == "object" for entry in row.children):
            yield _literal(entry["key"] or entry), entry


def _selected(selection: str) -> list[str]:
    """`id, name:full_name, author(id)` selects `id` and `full_name` of this table."""
    depth, outer = 0, []
    for character in selection:
        depth -= character == ")"
        outer.append(character if depth <= 0 else "")
        depth += character == "("
    items = (re.fullmatch(r"\s*(?:\w+:(?!:))?\s*(\w+)\s*(?:(?:->|::).*)?", item) for item in "".join(outer).split(","))
    return [item[1] for item in items if item]


def _model(node: Node) -> Iterator[Reference]:
    """A class of SQLAlchemy's or Django's, and the fields that it declares."""
    rows = [row.first for row in node["body"].children]
    values = {row["left"].text: row for row in rows if row.type == "assignment"}
    named = values["__tablename__"]["right"] if "__tablename__" in values else None
    if not named and "models.Model" not in node["superclasses"].text:
        return
    table = _literal(named) if named else node["name"].text.lower()
    for name, row in values.items():
        if _DECLARES.match(row["right"].text):
            yield from (Reference("", table, column, row.line, row.end_line) for column in ("", name))


def _literal(node: Node) -> str:
    return node.text.strip("\"'`")
