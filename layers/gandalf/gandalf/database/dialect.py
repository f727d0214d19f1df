"""Which database a file of SQL is written for."""

import re
from enum import StrEnum


class Dialect(StrEnum):
    POSTGRES = "PostgreSQL"
    MYSQL = "MySQL"
    SQLITE = "SQLite"
    OTHER = "other"
    UNKNOWN = "unknown"


# A dump shows its dialect long before this.
_SAMPLE = 100_000
_COMMENT = re.compile(r"--[^\r\n]*|/\*(?!!).*?(?:\*/|\Z)", re.DOTALL)
_BY_FOLDER = {
    Dialect.OTHER: re.compile(r"clickhouse|mssql|sqlserver|oracle|snowflake|bigquery|duckdb|cassandra|tinybird"),
    Dialect.MYSQL: re.compile(r"mysql|mariadb"),
    Dialect.SQLITE: re.compile(r"sqlite"),
    Dialect.POSTGRES: re.compile(r"supabase|postgres"),
}
_BY_TEXT = {
    Dialect.OTHER: re.compile(
        r"mergetree\b|\bon cluster\b|\b(?:lowcardinality|nullable)\(|^go[ \t]*$|\[dbo\]|\b(?:nvarchar|varchar2)\b", re.M
    ),
    Dialect.SQLITE: re.compile(r"\bautoincrement\b|^pragma |\bwithout rowid\b|\bdatetime\('now'"),
    Dialect.MYSQL: re.compile(r"\btable (?:if (?:not )?exists )?`|\bauto_increment\b|\bengine ?=|^delimiter ", re.M),
    Dialect.POSTGRES: re.compile(
        r"\$\$|::[a-z\"]|\b(?:jsonb|timestamptz|bigserial|plpgsql|gen_random_uuid|row level security|create policy"
        r"|create extension|with time zone|as enum)\b|\bpublic\"?\."
    ),
}


def dialect_of(path: str, text: str) -> Dialect:
    folder, code = path.lower().rpartition("/")[0], _COMMENT.sub(" ", text[:_SAMPLE].lower())
    named = (dialect for dialect, words in _BY_FOLDER.items() if words.search(folder))
    written = (dialect for dialect, marks in _BY_TEXT.items() if marks.search(code))
    return next(named, None) or next(written, Dialect.UNKNOWN)
