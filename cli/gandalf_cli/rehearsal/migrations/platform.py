"""What a project's real database has and this one lacks, and how the rehearsal stands in for it or does without."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from gandalf.translations import Message
from gandalf_cli.rehearsal.engine.connection import Connection, EngineError, Notice, attempt, execute, value
from gandalf_cli.rehearsal.migrations.history import SqlStatement

SUPABASE_PATH = '"$user", public, extensions'
# Whatever is in these is the platform's, not the project's.
PLATFORM_SCHEMAS = (
    *("auth", "cron", "extensions", "graphql", "graphql_public", "net", "pgsodium", "realtime", "storage"),
    *("supabase_functions", "supabase_migrations", "vault"),
)
_STOOD_IN = {"pg_cron", "pg_net", "http", "supabase_vault", "pgmq", "pgsodium", "pg_graphql", "pgjwt"}
_STOOD_IN |= {"pg_stat_statements"}
# What the stand-ins leave out. `auth` has no other functions, so calling one is a real mistake.
_BEYOND_STAND_INS = (
    r'relation "auth\.|\b(?:cron|graphql|graphql_public|net|pgmq|pgsodium|realtime|storage|supabase_functions|vault)\.'
    r"|\b(?:http_\w+|urlencode|pg_stat_statements\w*)\b"
    r"|\b(?:(?:algorithm_)?sign|verify|url_(?:en|de)code|try_cast_double)\b|pgsodium|type \"auth\."
)
# What the names that an absent extension brings look like. Of any other, a missing function or type may be its own.
_NAMES = {
    "postgis": r"\bst_\w+|geometry|geography|spatial_ref_sys|\bgist\b|postgis",
    "timescaledb": r"hypertable|time_bucket|timescaledb|_policy\b|chunk",
    "pg_cron": r"\bcron\b",
    "pg_stat_statements": r"pg_stat_statements",
    "pg_jsonschema": r"matches_schema|jsonschema",
    "pgtap": r"\btap\b",
    "pgaudit": r"pgaudit",
    "hypopg": r"hypopg",
    "index_advisor": r"index_advisor",
    "plpgsql_check": r"plpgsql_check",
    "pg_partman": r"partman",
}
# The tables in which tools record what has run.
_TOOLS_OWN = (
    r'[."](?:_prisma_migrations|__drizzle_migrations|schema_migrations|goose_db_version|flyway_schema_history)"'
)
_UNDEFINED = ("42883", "42704", "3F000", "42P01", "42703")
_MADE = re.compile(
    r"(?:create (?:or replace )?(?:unique |materialized |foreign )?\w+|add column) (?:if not exists )?(?:\w+\.)?(\w+)"
)
_ABOUT_DATABASE = r"(?i)(?:create|alter|drop|reindex|(?:comment|grant|revoke)[\w\s,]{1,80}\son)\s+database\b"
_ABOUT_EXTENSION = r"(?i)(?:create|alter|drop|comment\s+on)\s+extension\b"
_SPATIAL_TYPE = r'(?i)(?<!::)(?:"?\w+"?\.)?"?\b(?:geometry|geography)\b"?\s*\([\w\s,]*\)'
_DEFAULT_GRANTS = (
    "select, insert, update, delete on tables",
    "usage, select on sequences",
    "execute on functions",
)


def stand_in_for_supabase(connection: Connection) -> None:
    execute(connection, Path(__file__).with_name("supabase.sql").read_text("utf-8"))


def check_stand_ins(connection: Connection) -> None:
    needed = (
        "to_regclass('auth.users'), to_regclass('storage.objects'), to_regrole('anon'), to_regrole('authenticated')"
    )
    if value(connection, f"select num_nulls({needed})") != "0":
        raise EngineError(Message("the migrations drop or rename Supabase's own tables or roles"))


def set_default_grants(connection: Connection, granted: bool) -> None:
    verb, preposition = ("grant", "to") if granted else ("revoke", "from")
    for what in _DEFAULT_GRANTS:
        roles = "anon, authenticated, service_role"
        execute(connection, f"alter default privileges in schema public {verb} {what} {preposition} {roles}")


@dataclass
class Gaps:
    """What has been found missing so far, so that one gap does not fail every statement that builds on it."""

    is_supabase: bool
    extensions: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    # Of the objects that statements which were left out would have made.
    names: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def text_of(self, statement: SqlStatement) -> str | None:
        """What to run for it. Nothing for an extension that has a stand-in, or a database that is not this one."""
        text = statement.text
        if re.match(_ABOUT_DATABASE, text):
            return None
        if self.is_supabase and re.match(_ABOUT_EXTENSION, text) and not _STOOD_IN.isdisjoint(statement.words):
            return None
        return re.sub(_SPATIAL_TYPE, "text", text) if "postgis" in self.extensions else text

    def assume(self, connection: Connection, error: Notice, kind: str) -> bool:
        """Make the missing role or schema, as an administrator or a tool would have. Returns whether it did."""
        missing = re.fullmatch(rf'{kind} "([^"]+)" does not exist', error.message)
        if not missing or f"{kind} {missing[1]}" in self.assumed:
            return False
        self.assumed.append(f"{kind} {missing[1]}")
        return not attempt(connection, f'create {kind} "{missing[1]}"').error

    def explains(self, error: Notice) -> bool:
        """Whether the real database may well not raise it."""
        said = error.message.lower()
        if error.code.startswith(("58", "53400")) or re.match(
            r"extension .* is not available|collation .* does not exist|non-standard string", said
        ):
            return True
        if self.is_supabase and (error.code in _UNDEFINED or "provider" in said) and re.search(_BEYOND_STAND_INS, said):
            return True
        if error.code not in _UNDEFINED:
            return False
        if re.search(_TOOLS_OWN, said):
            return True
        brought = (
            _NAMES.get(each.partition("_raster")[0], r"^(?!column|relation \"\w+\")") for each in self.extensions
        )
        return any(re.search(each, said) for each in brought) or not set(re.findall(r"\w+", said)).isdisjoint(
            self.names
        )

    def leave_out(self, connection: Connection, statement: SqlStatement, error: Notice | None = None) -> None:
        if error and (absent := re.match(r'extension "([^"]+)" is not available', error.message)):
            self._do_without(connection, absent[1])
        else:
            self.left_out.append(str(statement))
            self.names += _MADE.findall(statement.code)

    def _do_without(self, connection: Connection, extension: str) -> None:
        """Text stands in for PostGIS's types, so that the tables which use them exist."""
        if extension not in self.extensions and not (self.is_supabase and extension in _STOOD_IN):
            self.extensions.append(extension)
        for name in ("geometry", "geography") if extension == "postgis" else ():
            attempt(connection, f"create domain {'extensions' if self.is_supabase else 'public'}.{name} as text")
