"""The blocks of a PL/pgSQL body, and the mistakes that leave them unbalanced."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from gandalf.database.script import TextSpan
from gandalf.database.sql.cursor import Cursor
from gandalf.database.sql.tokens import SqlSyntaxError, SqlToken, Tokens, inside_quotes
from gandalf.translations import Message

_ROUTINES = tuple(f"create {how}{kind}" for how in ("", "or replace ") for kind in ("function", "procedure"))
# Each word that can stand before a statement, and the word that ends what it opens. A condition holds no `then`
# outside brackets, not even that of a `case`.
_HEADINGS = {
    **{word: word for word in ("declare", "begin", "else", "loop")},
    **dict.fromkeys(("if", "elsif", "elseif", "case", "when", "exception"), "then"),
    **dict.fromkeys(("for", "foreach", "while"), "loop"),
}
_ENDINGS = {
    "begin": "end",
    "if": "end if",
    "case": "end case",
    **dict.fromkeys(("loop", "for", "foreach", "while"), "end loop"),
}
# Pairs of words that start a statement, and that no SQL holds.
_STARTS = {
    "return": ("new", "old", "null", "true", "false", "query", "next"),
    "raise": ("exception", "warning", "notice", "info", "log", "debug"),
}


def routine_body(statement: Cursor) -> tuple[TextSpan, bool] | None:
    """The dollar-quoted body of a function or a DO block, and whether it is PL/pgSQL. The only other kind is SQL."""
    sql = Cursor(statement.span, tokens=statement.tokens)
    if not (kind := sql.accept("do", *_ROUTINES)):
        return None
    pairs, text = list(pairwise(sql.tokens)), sql.span.script.text
    named = (after.text.lower() for before, after in pairs if before.bare == "language")
    language = next(named, "plpgsql" if kind == "do" else "")
    quoted = (after for before, after in pairs if kind == "do" or before.bare == "as")
    body = next((token for token in quoted if text[token.start] == "$" and not token.bare), None)
    return (inside_quotes(sql.span, body), language == "plpgsql") if body and language in ("plpgsql", "sql") else None


def without_control_words(tokens: Tokens) -> Tokens:
    """`if … then drop table a` gives `drop table a`."""
    return tokens[_headings(tokens)[1] :]


def block_errors(pieces: Sequence[Cursor]) -> Iterator[SqlSyntaxError]:
    """`pieces` are what stands between the body's semicolons. One that could not be read may open or end any block."""
    if not all(sql.tokens for sql in pieces):
        return
    opened: list[SqlToken] = []
    # A statement that runs on into a block's word explains the blocks' not matching. Alone, that word may be a name.
    run_on: SqlSyntaxError | None = None
    for sql in pieces:
        headings, sql.at = _headings(sql.tokens)
        opened += [word for word in headings if word.bare in _ENDINGS]
        if sql.peek() != "create":
            yield from _runs_into_statement(sql)
        run_on = run_on or _runs_into_block(sql)
        first = sql.at
        if ending := sql.accept("end if", "end loop", "end case", "end"):
            if not opened:
                problem = Message("`{ending}` ends nothing", ending=ending)
                yield run_on or SqlSyntaxError(sql.span_of(sql.tokens[first]), problem)
            elif _ENDINGS[(last := opened.pop()).bare] != ending:
                yield run_on or _never_ended(sql, last)
    if opened:
        yield run_on or _never_ended(pieces[-1], opened[-1])


def _headings(tokens: Tokens) -> tuple[list[SqlToken], int]:
    """The first word of each heading that stands before the statement, and the index at which that starts."""
    words, found, at = [token.bare for token in tokens], list[SqlToken](), 0
    while at < len(words):
        word = words[at]
        if word == "#" or words[at : at + 2] == ["<", "<"]:  # `#variable_conflict use_column`, or `<<label>>`
            at += 3 if word == "#" else 5
            continue
        if word not in _HEADINGS or (word == "exception" and words[at + 1 : at + 2] != ["when"]):
            break
        last = next((index for index in range(at, len(words)) if words[index] == _HEADINGS[word]), None)
        if last is None:
            break
        found.append(tokens[at])
        at = last + 1
    return found, at


def _runs_into_statement(sql: Cursor) -> Iterator[SqlSyntaxError]:
    for before, (first, second) in zip(sql.rest, pairwise(sql.rest[1:]), strict=False):
        if second.bare in _STARTS.get(first.bare, ()) and "\n" in sql.span.at(before.end, first.start).text:
            yield _semicolon_after(sql, before, first)


def _runs_into_block(sql: Cursor) -> SqlSyntaxError | None:
    cases = int(sql.peek() == "case")
    for before, word in pairwise(sql.rest):
        if before.bare in ("as", ".") or (before.bare == "end" and word.bare in ("if", "case")):
            continue
        cases += (word.bare == "case") - (word.bare == "end")
        starts_line = "\n" in sql.span.at(before.end, word.start).text
        if cases < 0 or (word.bare in ("begin", "if") and starts_line):
            return _semicolon_after(sql, before, word)
    return None


def _semicolon_after(sql: Cursor, last: SqlToken, following: SqlToken) -> SqlSyntaxError:
    problem = Message("no semicolon ends the statement before `{word}`", word=following.bare)
    return SqlSyntaxError(sql.span.at(last.end, last.end), problem, ";")


def _never_ended(sql: Cursor, word: SqlToken) -> SqlSyntaxError:
    problem = Message("`{word}` has no `{ending}`", word=word.bare, ending=_ENDINGS[word.bare])
    return SqlSyntaxError(sql.span_of(word), problem)
