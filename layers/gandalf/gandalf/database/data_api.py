"""Whether an API such as Supabase's serves a database's tables straight to browsers.

Without one, the application is the database's only client, and row level security is optional.
"""

import re
from typing import NamedTuple

from gandalf.change.change import Change
from gandalf.change.paths import is_under_supabase
from gandalf.code.project import Project
from gandalf.database.paths import SchemaFormat
from gandalf.database.schema.databases import Database, changed_databases
from gandalf.database.schema.model import Table
from gandalf.database.script import Dialect
from gandalf.database.sql.statements import without_comments
from gandalf.database.supabase import read_api_config, served_schemas

MANIFEST = re.compile(
    r"(?:^|/)(?:package\.json|deno\.jsonc?|pyproject\.toml|requirements[^/]*\.txt|Pipfile|go\.mod|Cargo\.toml|Gemfile"
    r"|composer\.json|pubspec\.yaml|mix\.exs|pom\.xml|build\.gradle(?:\.kts)?|[^/]+\.csproj|(?:docker-)?compose\.ya?ml)$"
)
API_CONFIG = re.compile(r"(?:^|/)(?:supabase/config\.toml|postgrest\.conf)$")

_API_CLIENT = (
    r"(?m)@supabase/(?:supabase-js|ssr|auth-helpers)|@nuxtjs/supabase|supabase[_-](?:flutter|go|kt|csharp)|postgrest"
    r"""|^[ \t]*+["']?supabase(?:["']?[ \t]*+(?:[=<>~]|,?$))"""
)
_DRIVER = (
    r"""(?i)["'/](?:pg|pq|postgres)["'\s]|prisma|drizzle|knex|kysely|typeorm|sequelize|mikro-orm|slonik|neondatabase"""
    r"|pg-|mysql|sqlite|libsql|wrangler|psycopg|asyncpg|sqlalchemy|django|pgx|sqlx|gorm|diesel|jdbc|npgsql"
    r"|rails|laravel"
)
_API_IN_SQL = (
    r'(?i)\bauth"?\."?(?:uid|jwt|role|users)\b|\b(?:to|from)\s+"?(?:anon|authenticated|service_role)\b'
    r"|\bstorage\.objects"
)
_OTHER_TOOL = r"prisma|drizzle|[/.]up\.sql$|/migration\.sql$|/V\d[\d._]*__"
_OTHER_TOOL_IN_SQL = r"(?m)^-- ?(?:\+goose|\+migrate|migrate:up|CreateTable|liquibase)|statement-breakpoint"
# A repository this small is unlikely to hold an application that reaches the database in some other way.
_FEW_FILES = 30


class DataApi(NamedTuple):
    """One that is not `certain` is only suspected to be there."""

    database: Database
    schemas: frozenset[str]
    certain: bool

    def serves(self, table: Table) -> bool:
        """The functions of `pgmq_public` read and write the tables of Supabase's queues, with the caller's rights."""
        is_queue = table.name.schema == "pgmq" and table.name.name.startswith("q_") and "pgmq_public" in self.schemas
        return (table.name.schema in self.schemas or is_queue) and bool(table.rights) and not table.temporary


def data_apis_of(project: Project) -> list[DataApi]:
    """One for each changed database that has an API."""
    apis = []
    for database in changed_databases(project):
        if database.format is SchemaFormat.SQL and database.dialect in (Dialect.POSTGRES, Dialect.UNKNOWN):
            schemas = served_schemas(read_api_config(database.folder, project.change.texts))
            if schemas and (certain := _has_api(project.change, database)) is not None:
                apis.append(DataApi(database, schemas, certain))
    return apis


def _has_api(change: Change, database: Database) -> bool | None:
    """True if it surely has one, false if it may have, and nothing if it has none."""
    if is_under_supabase(database.folder):
        return True
    files = database.files + database.base_files
    mentions = (file.text for file in files if re.search(_API_IN_SQL, file.text))
    in_sql = any(re.search(_API_IN_SQL, without_comments(text)) for text in mentions)
    other_tool = any(re.search(_OTHER_TOOL, file.path) or re.search(_OTHER_TOOL_IN_SQL, file.text) for file in files)
    manifests = "\n".join(text for path, text in change.texts.items() if MANIFEST.search(path))
    direct = other_tool or bool(re.search(_DRIVER, manifests))  # the application connects to the database itself
    paths = change.bundle.paths
    if re.search(_API_CLIENT, manifests) or any(map(API_CONFIG.search, paths or change.files)):
        # Beside an ORM, Supabase may be there for sign-in or storage alone, with the tables somewhere else.
        return in_sql or not direct or any(table.secured for table in database.head.tables.values())
    if in_sql:
        return paths is None or not direct
    if direct:
        return None
    return database.folder == "migrations" if paths is None else len(paths) <= _FEW_FILES or None
