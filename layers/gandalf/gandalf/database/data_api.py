"""Whether an API such as Supabase's serves a database's tables straight to browsers.

Without one, the application is the database's only client, and row level security is a matter of taste.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from gandalf.change.change import Change
from gandalf.code.project import Project
from gandalf.database.dialect import Dialect
from gandalf.database.operations import PUBLIC
from gandalf.database.paths import SchemaFormat
from gandalf.database.readers.sql import without_comments
from gandalf.database.schema.databases import Database, databases_of
from gandalf.database.schema.model import Table

MANIFEST = re.compile(
    r"(?:^|/)(?:package\.json|deno\.jsonc?|pyproject\.toml|requirements[^/]*\.txt|Pipfile|go\.mod|Cargo\.toml|Gemfile"
    r"|composer\.json|pubspec\.yaml|mix\.exs|pom\.xml|build\.gradle(?:\.kts)?|[^/]+\.csproj|(?:docker-)?compose\.ya?ml)$"
)
API_CONFIG = re.compile(r"(?:^|/)(?:supabase/config\.toml|postgrest\.conf)$")

_API_CLIENT = re.compile(
    r"@supabase/(?:supabase-js|ssr|auth-helpers)|@nuxtjs/supabase|supabase[_-](?:flutter|go|kt|csharp)|postgrest"
    r"""|^[ \t]*+["']?supabase(?:["']?[ \t]*+(?:[=<>~]|,?$))""",
    re.MULTILINE,
)
_DRIVER = re.compile(
    r"""["'/](?:pg|pq|postgres)["'\s]|prisma|drizzle|knex|kysely|typeorm|sequelize|mikro-orm|slonik|neondatabase|pg-"""
    r"|mysql|sqlite|libsql|wrangler|psycopg|asyncpg|sqlalchemy|django|pgx|sqlx|gorm|diesel|jdbc|npgsql|rails|laravel",
    re.IGNORECASE,
)
_API_IN_SQL = re.compile(
    r"""\bauth"?\."?(?:uid|jwt|role|users)\b|\b(?:to|from)\s+"?(?:anon|authenticated|service_role)\b|\bstorage\.objects""",
    re.IGNORECASE,
)
_OTHER_TOOL = re.compile(r"prisma|drizzle|[/.]up\.sql$|/migration\.sql$|/V\d[\d._]*__")
_OTHER_TOOL_IN_SQL = re.compile(
    r"^-- ?(?:\+goose|\+migrate|migrate:up|CreateTable|liquibase)|statement-breakpoint", re.M
)
# A repository this small has no room for an application that the manifests would not show.
_FEW_FILES = 30


@dataclass(frozen=True)
class DataApi:
    """One that is not `certain` is only suspected to be there."""

    history: Database
    schemas: frozenset[str]
    certain: bool

    def serves(self, table: Table) -> bool:
        return table.name.schema in self.schemas and bool(table.rights) and not table.temporary


def data_apis_of(project: Project) -> list[DataApi]:
    """One for each changed database that has an API."""
    return [api for history in project.derive(databases_of).changed for api in _api(project.change, history)]


def _api(change: Change, history: Database) -> Iterator[DataApi]:
    if history.form is not SchemaFormat.SQL or history.dialect not in (Dialect.POSTGRES, Dialect.UNKNOWN):
        return
    config = _api_config(change, history.folder)
    certain = _is_there(change, history)
    if certain is not None and config.get("enabled") is not False:
        listed = config.get("schemas")
        yield DataApi(history, frozenset(map(str, listed) if isinstance(listed, list) else [PUBLIC]), certain)


def _is_there(change: Change, history: Database) -> bool | None:
    """True if it surely is, false if it may be, and nothing if it is not."""
    if "supabase" in history.folder.lower().split("/"):
        return True
    scripts = [file.script for file in history.files + history.base_files]
    in_sql = any(_API_IN_SQL.search(without_comments(each.text)) for each in scripts if _API_IN_SQL.search(each.text))
    other_tool = any(_OTHER_TOOL.search(each.path) or _OTHER_TOOL_IN_SQL.search(each.text) for each in scripts)
    manifests = "\n".join(text for path, text in change.texts.items() if MANIFEST.search(path))
    direct = other_tool or bool(_DRIVER.search(manifests))
    paths = change.bundle.paths
    if _API_CLIENT.search(manifests) or any(map(API_CONFIG.search, paths or change.files)):
        # Beside an ORM, Supabase may be there for sign-in or storage alone, with the tables somewhere else.
        return in_sql or not direct or any(table.secured for table in history.head.tables.values())
    if in_sql:
        return paths is None or not direct
    if direct:
        return None
    return history.folder == "migrations" if paths is None else len(paths) <= _FEW_FILES or None


def _api_config(change: Change, folder: str) -> dict[str, object]:
    """The `[api]` table of the nearest Supabase configuration."""
    parents = (PurePosixPath(folder), *PurePosixPath(folder).parents)
    paths = (str(parent / "supabase/config.toml") for parent in parents)
    text = next((change.texts[path] for path in paths if path in change.texts), "")
    try:
        api = tomllib.loads(text).get("api")
    except tomllib.TOMLDecodeError:
        return {}
    return api if isinstance(api, dict) else {}
