"""The tables that code queries, and the text that makes a table without being read as a migration."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.code.project import File
from gandalf.database.references import references_in
from gandalf.database.sql.statements import without_comments

_IN_CALL = lazy_regex(r"""\.(?:from_?|table)(?:<[^()]{0,200}>)?\(\s*+["'`](\w++)["'`]""")
_HAS_SQL = lazy_regex(r"""["'`]\s*+(?:select|insert\s++into|delete\s++from|update|with)\s""", re.IGNORECASE)
_IMPORT = lazy_regex(r"""from [\w.]++ import\b|from "[^"\n]*+";?$""", re.MULTILINE)
_NAME = r"""(?:[\\"`\[]{0,2}\w++[\\"`\]]{0,2}\.)?[\\"`\[]{0,2}(\w++)"""
_CREATED = lazy_regex(
    rf"(?:\bcreate\s++(?:\w++\s++){{0,4}}?(?:table|view)\s++(?:if\s++not\s++exists\s++)?|\brename\s++to\s++){_NAME}"
    r"""|\b(?:create|rename)_table\(\s*+(?:["']\w++["']\s*+,\s*+)?["'](\w++)""",
    re.IGNORECASE,
)
# An ORM's model, a migration in code, or Supabase's generated types.
_DECLARED = lazy_regex(
    r"(?:Table\w{0,12}\(|_table\(|View\(|Entity\(|@@map\(|(?:__tablename__|db_table|tableName) ?[=:])"
    r"""\s*+["'`:](\w++)|\b(?:model|view) (\w++) \{|\b(\w++)"?: \{\s*+Row:"""
)
_COMPUTED = lazy_regex(
    r"""\bcreate\s++(?:\w++\s++){0,4}?(?:table|view)\s++(?:if\s++not\s++exists\s++)?[\w."]*+(?:%|\$?\{|'\s*+\|\|)""",
    re.IGNORECASE,
)
# In these, `from` and `update` name no table.
_NOT_TABLES = lazy_regex(
    r"""'[^'\n]*+'|\b(?:extract|substring|trim|overlay|position)\s*+\((?:[^()]|\([^()]*+\)){0,200}?\bfrom\b"""
    r"|\bdistinct\s++from\b|\b(?:for|do|key|on)\s++update\b",
    re.IGNORECASE,
)
# A function, a name that the code goes on to build, or a keyword.
_SOURCE = lazy_regex(
    r"""\b(?:(?:from|join|update)\s++(?!(?:lateral|only|select|or|ignore)\b)(?:"?\w++"?\.)?"?(\w++)"?+(?![.$%{-]|\s*+\()"""
    r"""|into\s++(?:"?\w++"?\.)?"?(\w++)"?+(?![.$%{-]))""",
    re.IGNORECASE,
)
_NAMED_QUERY = lazy_regex(
    r"""\b(\w++)"?\s*+(?:\([\w\s,"]{0,400}\)\s*+)?as\s*+(?:(?:not\s++)?materialized\s*+)?\(""", re.I
)
_IS_STATEMENT = lazy_regex(
    r"\b(?:SELECT|FROM|INSERT|UPDATE|DELETE)\b|\bselect\s++\*|\bcount\(|\bvalues\s*+\(|\b(?:where|set)\s++[\w.\"]++\s*+[=<>]"
)
_BUILT_IN = lazy_regex(r"pg_\w+|sqlite_\w+|_?_?\w*migrations|alembic_version|dual|current_\w+|\d\w*")


class Query(NamedTuple):
    """`schema` is empty where the code does not say."""

    schema: str
    table: str
    line: int
    end_line: int
    is_sql: bool


def guess_tables(part: str, text: str) -> set[str]:
    """Without parsing, the tables that part of a file's text may query. Most files have none."""
    names = set(_IN_CALL.findall(part))
    if _HAS_SQL.search(text):
        names |= {"".join(groups) for groups in _SOURCE.findall(_IMPORT.sub(" ", part))}
    return names


def queries_in(file: File) -> list[Query]:
    """Stricter than `references_in`, since nothing else vouches for a name that the schema lacks."""
    if not guess_tables(file.text, file.text):
        return []
    own, found = {name.lower() for name in _NAMED_QUERY.findall(file.text.replace("\\n", " "))}, []
    sources: dict[tuple[int, int], set[str]] = {}
    for schema, table, column, line, end_line in references_in(file):
        if column or not table.isidentifier() or line in file.minified_lines or _BUILT_IN.fullmatch(table.lower()):
            continue
        if line == end_line and table in _arguments(file, line):
            found.append(Query(schema, table, line, end_line, is_sql=False))
            continue
        if (line, end_line) not in sources:
            sources[line, end_line] = _sources("\n".join(file.rows[line - 1 : end_line]))
        if table in sources[line, end_line] and table.lower() not in own:
            found.append(Query(schema, table, line, end_line, is_sql=True))
    return found


def created_in(text: str) -> set[str]:
    """In lower case, the names that a text gives to a table or a view, be it in a function or in a string."""
    return set(_names(_CREATED, text))


def declared_in(text: str) -> set[str]:
    return set(_names(_DECLARED, text))


def computes_a_table(text: str) -> bool:
    """Whether it makes a table whose name is put together at run time."""
    return bool(_COMPUTED.search(text))


def _names(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    return ("".join(groups).lower() for groups in pattern.findall(text))


def _arguments(file: File, line: int) -> list[str]:
    """The tables that are named to a client on this line. The call may open at the end of the line above."""
    above = file.rows[line - 2].rstrip()[-10:] if line > 1 else ""
    return _IN_CALL.findall(above + file.rows[line - 1])


def _sources(text: str) -> set[str]:
    """Nothing for a sentence that only begins like a query."""
    if not _IS_STATEMENT.search(text):
        return set()
    # The string's own quotes would pair with those inside it.
    sql = re.sub(r"(?i)'(?=\s*+(?:select|insert|update|delete|with)\s)", " ", text.replace('\\"', '"'), count=1)
    return {"".join(groups) for groups in _SOURCE.findall(_NOT_TABLES.sub(" ? ", without_comments(sql)))}
