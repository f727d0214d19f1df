import pytest

from gandalf.database.paths import migration_folders
from gandalf.database.postgres import is_postgres

PLAIN = "create table notes (id integer primary key);"
POSTGRES = "create table notes (id bigserial primary key, body jsonb);"
MYSQL = "create table notes (id int auto_increment primary key) engine=InnoDB;"
GENERATOR = 'generator client {\n  provider = "prisma-client-js"\n}\n'
PRISMA = {"prisma/migrations/1_init/migration.sql": PLAIN}
DRIZZLE = {"drizzle/0000_init.sql": PLAIN}
FOLDER = {"api/migrations/1_init.sql": PLAIN}


def schema(provider: str) -> str:
    return f'{GENERATOR}datasource db {{\r\n  // provider = "mysql"\r\n  provider   = "{provider}"\r\n}}\r\n'


def package(*names: str) -> str:
    return '{"dependencies": {' + ", ".join(f'"{name}": "1"' for name in names) + "}}"


@pytest.mark.parametrize(
    ("expected", "files"),
    [
        (True, {"apps/oracle/supabase/migrations/1_init.sql": PLAIN, "package.json": package("mysql2")}),
        (True, PRISMA | {"prisma/migrations/migration_lock.toml": '\ufeffprovider = "postgresql"'}),
        (True, PRISMA | {"prisma/schema.prisma": schema("postgresql")}),
        (True, PRISMA | {"prisma/schema/main.prisma": schema("postgres")}),
        (False, PRISMA | {"prisma/schema.prisma": schema("sqlite"), "package.json": package("pg")}),
        (False, {"prisma/migrations/1_a/migration.sql": POSTGRES, "prisma/schema.prisma": schema("cockroachdb")}),
        (None, PRISMA | {"prisma/a.prisma": schema("mysql"), "prisma/b.prisma": schema("postgresql")}),
        (
            False,
            PRISMA
            | {"prisma/migrations/migration_lock.toml": 'provider = "mysql"', "prisma/a.prisma": schema("postgresql")},
        ),
        (True, DRIZZLE | {"drizzle/meta/_journal.json": '{"version": "7", "dialect": "postgresql"}'}),
        (True, DRIZZLE | {"drizzle/meta/_journal.json": '{"version": "5", "dialect": "pg"}'}),
        (False, DRIZZLE | {"drizzle/meta/_journal.json": '{"dialect":"sqlite"}'}),
        (True, {"drizzle/1_a/migration.sql": PLAIN, "drizzle/1_a/snapshot.json": '{"dialect": "postgres"}'}),
        (True, {"drizzle/0000_init.sql": POSTGRES, "drizzle/meta/_journal.json": "<<<<<<<"}),
        (True, {"migrations/1.sql": POSTGRES.upper(), "package.json": package("mysql2")}),
        (False, {"migrations/1.sql": MYSQL, "package.json": package("pg")}),
        (False, {"clickhouse/migrations/1.sql": PLAIN, "package.json": package("pg")}),
        (
            True,
            {"migrations/1.sql": POSTGRES, "migrations/2.sql": POSTGRES, "migrations/3.sql": "update a set engine = 1"},
        ),
        (True, FOLDER | {"package.json": package("pg")}),
        (True, FOLDER | {"requirements.txt": "psycopg2-binary==2.9"}),
        (True, FOLDER | {"go.mod": "require github.com/jackc/pgx/v5 v5.5.0"}),
        (True, FOLDER | {"deploy/compose.yaml": "services:\n  db:\n    image: postgres:17"}),
        (True, FOLDER | {"api/package.json": package("pg"), "package.json": package("better-sqlite3")}),
        (False, FOLDER | {"package.json": package("better-sqlite3", "openpgp")}),
        (None, FOLDER | {"package.json": package("pg", "mysql2")}),
        (None, FOLDER | {"package.json": package("jpg-size"), "node_modules/a/package.json": package("pg")}),
    ],
)
def test_the_tool_decides_then_the_sql_then_the_nearest_drivers(expected, files):
    (folder,) = migration_folders(files)
    assert is_postgres(folder, list(files), lambda paths: {p: files[p] for p in paths if p in files}) is expected


def test_only_sql_that_a_tool_runs_makes_a_folder_of_migrations():
    others = ["shop/migrations/0001_initial.py", "alembic/versions/a1.py", "schema.sql", "tests/migrations/1.sql"]
    found = migration_folders([*others, *PRISMA, *FOLDER])
    assert [folder for folder, kind in found.items() if kind == "sql"] == ["api/migrations", "prisma/migrations"]
