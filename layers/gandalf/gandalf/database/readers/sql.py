"""SQL, read as operations. What cannot be read is left out, and noted as such."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from gandalf.database.operations import PUBLIC, Protection, Run, Step
from gandalf.database.readers import sql_access as access
from gandalf.database.readers import sql_tables as tables
from gandalf.database.script import BUILT_AT_RUN_TIME, Place, Script
from gandalf.database.sql.cursor import Cursor, UnreadableError
from gandalf.database.sql.statements import Statement, split
from gandalf.database.sql.tokens import SqlToken, TokenKind, Tokens, tokenize

_READERS: dict[str, Callable[[Cursor], Iterator[Step]]] = {
    "create table": tables.create_table,
    "create unlogged table": tables.create_table,
    "create temp table": partial(tables.create_table, temporary=True),
    "create temporary table": partial(tables.create_table, temporary=True),
    "alter table": tables.alter_table,
    "alter view": tables.alter_table,
    "drop table": tables.drop_tables,
    "drop schema": tables.drop_schemas,
    "rename table": tables.rename_tables,
    "truncate": tables.truncate,
    "delete from": tables.delete,
    "create policy": access.create_policy,
    "alter policy": access.alter_policy,
    "drop policy": access.drop_policy,
    "create view": access.create_view,
    "create or replace view": access.create_view,
    "create materialized view": partial(access.create_view, materialized=True),
    "drop view": access.drop_views,
    "drop materialized view": access.drop_views,
    "create function": access.create_function,
    "create procedure": access.create_function,
    "create or replace function": access.create_function,
    "create or replace procedure": access.create_function,
    "alter function": access.alter_function,
    "alter procedure": access.alter_function,
    "drop function": access.drop_functions,
    "drop procedure": access.drop_functions,
    "create event trigger": access.create_event_trigger,
    "grant": partial(access.grant, allowed=True),
    "revoke": partial(access.grant, allowed=False),
    "alter default privileges": access.alter_default_privileges,
}
_VERBS = frozenset(phrase.split()[0] for phrase in _READERS)
_WRITING = ("insert", "update", "delete", "with", "merge")
_SEARCH_PATH = re.compile(r"""set\s+(?:local\s+|session\s+)?search_path\s*(?:to|=)\s*["']?(\w+)""", re.IGNORECASE)
_COPIES = re.compile(r"\bselect\b", re.IGNORECASE)
_NOT_READ = re.compile(r"create\s+(?:unique\s+)?(?:index|trigger|type|sequence)\b", re.IGNORECASE)
_BEFORE_STATEMENT = ("begin", "then", "else", "loop")


def read_script(script: Script) -> list[Step]:
    return [step for part in script.parts() for step in read_sql(part)]


def read_sql(part: Place, in_string: bool = False) -> list[Step]:
    steps, schema = list[Step](), PUBLIC
    for statement in split(part):
        if chosen := _SEARCH_PATH.match(part.script.text, statement.place.start):
            schema = PUBLIC if chosen[1].lower() == "default" else chosen[1].lower()
        elif statement.unclosed is None and (part.script.whole or in_string or _is_shown_whole(statement)):
            steps += _read_statement(statement, schema)
        elif statement.unclosed is not None or statement.verb in _VERBS:
            statement.place.leave_out()
    return steps


def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", without_comments(text).lower()))


def without_comments(text: str) -> str:
    return re.sub(r"('[^'\n]*+')|--[^\r\n]*|/\*.*?(?:\*/|\Z)", r"\1 ", text, flags=re.DOTALL)


def protections_in(code: str) -> frozenset[Protection]:
    spaced = " ".join(without_comments(code).lower().split())
    return frozenset(each for each in Protection if each in spaced)


def _is_shown_whole(statement: Statement) -> bool:
    """In a hunk, an indented statement may be part of a function whose start is not shown."""
    place = statement.place
    return statement.ended and place.start == place.script.offset(place.line)


def _read_statement(statement: Statement, schema: str) -> Iterator[Step]:
    place, verb = statement.place, statement.verb
    if verb == "do":
        for body in (token for token in tokenize(place) if token.kind is TokenKind.STRING):
            yield from _read_block(_inside(place, body), schema)
    elif verb in _VERBS and not _NOT_READ.match(place.script.text, place.start):
        yield from _read_tokens(tokenize(place), place, schema)
    if verb in ("select", "call"):
        yield Step(Run(words_in(place.text), protections=protections_in(place.text)), place)
    elif verb in _WRITING and (verb != "insert" or _COPIES.search(place.text)):
        yield Step(Run(words_in(place.text), writes=True), place)


def _read_tokens(tokens: Tokens, place: Place, schema: str) -> Iterator[Step]:
    sql = Cursor(tokens, place, schema)
    if phrase := sql.accept(*_READERS):
        try:
            yield from _READERS[phrase](sql)
        except UnreadableError:
            place.leave_out()
        if phrase.endswith("table") and sql.has("as select", "as with", "as table", "as ("):
            yield sql.step(Run(words_in(place.text), writes=True))


def _read_block(body: Place, schema: str) -> Iterator[Step]:
    """Every branch is taken to run, since the conditions nearly always ask whether it has run already."""
    protections: set[Protection] = set()
    for statement in split(body):
        tokens = _after_control_words(tokenize(statement.place))
        place = body.at(tokens[0].start, statement.place.end) if tokens else body
        verb = tokens[0].bare if tokens else ""
        if verb == "execute" and len(tokens) == 2 and tokens[1].kind is TokenKind.STRING:
            yield from _read_tokens(tokenize(inside := _inside(place, tokens[1])), inside, schema)
        elif verb == "execute":
            place.leave_out(BUILT_AT_RUN_TIME)
        if verb in ("execute", "perform", "call"):
            protections |= protections_in(place.text)
        elif verb in _WRITING:
            yield Step(Run(words_in(place.text), writes=True), place)
        else:
            yield from _read_tokens(tokens, place, schema)
    yield Step(Run(words_in(body.text), protections=frozenset(protections)), body)


def _after_control_words(tokens: Tokens) -> Tokens:
    for index, token in enumerate(tokens):
        starts = index == 0 or tokens[index - 1].bare in _BEFORE_STATEMENT
        if starts and (token.bare in _VERBS or token.bare in (*_WRITING, "execute", "perform", "call")):
            return tokens[index:]
    return ()


def _inside(place: Place, string: SqlToken) -> Place:
    """The closing quote is as long as the opening one, and surer to find."""
    text = place.script.text
    quote = string.end - text.rindex("$", 0, string.end - 1) if text[string.end - 1] == "$" else 1
    opening = text.rfind(text[string.end - quote : string.end], max(string.start - quote, 0), string.start + quote + 1)
    return place.at(opening + quote if opening >= 0 else string.end, string.end - quote)
