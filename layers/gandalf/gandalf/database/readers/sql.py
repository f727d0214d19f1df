"""SQL, read as operations. What cannot be read is left out, and noted as such."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from gandalf.change.regex import lazy_regex
from gandalf.database.operations import PUBLIC, CreateTable, Protection, QualifiedName, RunCode, SearchPath, Step
from gandalf.database.readers import sql_access as access
from gandalf.database.readers import sql_grants as grants
from gandalf.database.readers import sql_tables as tables
from gandalf.database.script import BUILT_AT_RUN_TIME, Script, TextSpan
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.statements import Statement, protections_in, statements_in, without_comments, words_in
from gandalf.database.sql.tokens import TokenKind, Tokens, UnreadableError, inside_quotes, tokenize

_READERS: dict[str, Callable[[Cursor], Iterator[Step]]] = {
    "create table": tables.create_table,
    "create unlogged table": tables.create_table,
    "create temp table": partial(tables.create_table, temporary=True),
    "create temporary table": partial(tables.create_table, temporary=True),
    "alter table": tables.alter_table,
    "alter view": tables.alter_table,
    "alter materialized view": tables.alter_table,
    "alter foreign table": tables.alter_table,
    "create schema": tables.create_schema,
    "create type": tables.create_type,
    "create cast": tables.create_cast,
    "drop table": tables.drop_tables,
    "drop schema": tables.drop_schemas,
    "drop database": tables.drop_database,
    "rename table": tables.rename_tables,
    "truncate": tables.truncate,
    "delete from": tables.delete,
    "create policy": access.create_policy,
    "alter policy": access.alter_policy,
    "drop policy": access.drop_policy,
    "create view": access.create_view,
    "create or replace view": access.create_view,
    "create materialized view": partial(access.create_view, materialized=True),
    "create foreign table": access.create_foreign_table,
    "drop foreign table": access.drop_views,
    "drop view": access.drop_views,
    "drop materialized view": access.drop_views,
    "create function": access.create_function,
    "create procedure": partial(access.create_function, is_procedure=True),
    "create or replace function": access.create_function,
    "create or replace procedure": partial(access.create_function, is_procedure=True),
    "alter function": access.alter_function,
    "alter procedure": access.alter_function,
    "drop function": access.drop_functions,
    "drop procedure": access.drop_functions,
    "create event trigger": access.create_event_trigger,
    "grant": partial(grants.grant, allowed=True),
    "revoke": partial(grants.grant, allowed=False),
    "alter default privileges": grants.alter_default_privileges,
}
_VERBS = frozenset(phrase.split()[0] for phrase in _READERS)
_WRITING = ("insert", "update", "delete", "with", "merge")
_CALLING = ("execute", "perform", "call")
_SEARCH_PATH = lazy_regex(
    r"""set\s++(?:local\s++|session\s++)?(?:search_path\s*+(?:to\b|=)|schema\b)(.*)|reset\s++(?:search_path|all)\b"""
    r"""|select\s++(?:pg_catalog\.)?set_config\s*+\(\s*+'search_path'\s*+,\s*+'([^']*+)'""",
    re.IGNORECASE | re.DOTALL,
)
# No table of the project's is looked for in these.
_NOT_SEARCHED = ("default", "$user", "pg_catalog", "pg_temp")
_CREATES_QUEUE = lazy_regex(r"\bpgmq\.create(?:_unlogged|_non_partitioned)?\s*+\([\w\s:=>]*+'(\w+)'", re.IGNORECASE)
_IRRELEVANT = re.compile(r"create\s+(?:unique\s+)?(?:index|trigger|sequence)\b", re.IGNORECASE)


def read_script(script: Script) -> list[Step]:
    return [step for part in script.parts() for step in read_sql(part)]


def read_sql(part: TextSpan, in_string: bool = False) -> list[Step]:
    steps, schema = list[Step](), PUBLIC
    for statement in statements_in(part):
        if chosen := _SEARCH_PATH.match(part.script.text, statement.span.start, statement.span.end):
            schema = _read_search_path(chosen[1] or chosen[2] or "")
        elif statement.unclosed is None and (part.script.is_whole or in_string or _is_shown_whole(statement)):
            steps += _read_statement(statement, schema)
        elif statement.unclosed is not None or statement.verb in _VERBS:
            statement.span.leave_out()
    return steps


def _read_search_path(listed: str) -> str:
    names = (quoted or bare.lower() for quoted, bare in re.findall(r'"([^"]+)"|([\w$]+)', without_comments(listed)))
    schemas = [name for name in names if name not in _NOT_SEARCHED] or [PUBLIC]
    return SearchPath(*schemas) if len(schemas) > 1 else schemas[0]


def _is_shown_whole(statement: Statement) -> bool:
    """In a hunk, an indented statement may be part of a function whose start is not shown."""
    span = statement.span
    return statement.ended and span.start == span.script.offset(span.line)


def _read_statement(statement: Statement, schema: str) -> Iterator[Step]:
    span, verb = statement.span, statement.verb
    if verb == "do":
        for body in (token for token in tokenize(span) if token.kind is TokenKind.STRING):
            yield from _read_block(inside_quotes(span, body), schema)
    elif verb in _VERBS and not _IRRELEVANT.match(span.script.text, span.start):
        yield from _read_tokens(Cursor(span, schema))
    if verb in ("select", "call"):
        for queue in _CREATES_QUEUE.findall(span.text):
            yield Step(CreateTable(QualifiedName("pgmq", f"q_{queue.lower()}")), span)
        yield Step(RunCode(words_in(span.text), protections=protections_in(span.text)), span)
    elif verb in _WRITING and (verb != "insert" or re.search(r"(?i)\bselect\b", span.text)):  # may copy existing data
        yield _write(span)


def _read_tokens(sql: Cursor) -> Iterator[Step]:
    if phrase := sql.accept(*_READERS):
        try:
            yield from _READERS[phrase](sql)
        except UnreadableError:
            sql.span.leave_out()
        if phrase.endswith("table") and sql.has("as select", "as with", "as table", "as ("):
            yield _write(sql.span)


def _read_block(body: TextSpan, schema: str) -> Iterator[Step]:
    """Every branch of a DO block is taken to run, since the conditions nearly always ask whether it has run already."""
    protections: set[Protection] = set()
    for statement in statements_in(body):
        if not (tokens := _after_control_words(tokenize(statement.span))):
            continue
        span, verb = body.at(tokens[0].start, statement.span.end), tokens[0].bare
        if verb == "execute" and len(tokens) == 2 and tokens[1].kind is TokenKind.STRING:
            yield from _read_tokens(Cursor(inside_quotes(span, tokens[1]), schema))
        elif verb == "execute":
            span.leave_out(BUILT_AT_RUN_TIME)
        if verb in _CALLING:
            protections |= protections_in(span.text)
        elif verb in _WRITING:
            yield _write(span)
        else:
            yield from _read_tokens(Cursor(span, schema, tokens))
    yield Step(RunCode(words_in(body.text), protections=frozenset(protections)), body)


def _write(span: TextSpan) -> Step:
    return Step(RunCode(words_in(span.text), writes=True), span)


def _after_control_words(tokens: Tokens) -> Tokens:
    """`if … then drop table a` gives `drop table a`."""
    for index, token in enumerate(tokens):
        starts = index == 0 or tokens[index - 1].bare in ("begin", "then", "else", "loop")
        if starts and (token.bare in _VERBS or token.bare in _WRITING or token.bare in _CALLING):
            return tokens[index:]
    return ()
