"""The tools that run a folder of SQL migrations: which files each one runs, in what order, and under what version."""

import json
import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import PurePosixPath


class MigrationTool(StrEnum):
    SUPABASE = "Supabase"
    PRISMA = "Prisma"
    DRIZZLE = "Drizzle"
    # Any other, or a person with psql.
    SQL = "SQL"


# The only paths that `tool_of` looks at.
TELLS_TOOL = ("/meta/_journal.json", "/snapshot.json", "/migration_lock.toml", "/migration.sql")
_SUPABASE_NAME = re.compile(r"[0-9]+_.*\.sql")
_WRAPPED = r"(?im)^-- ?(?:\+goose|\+migrate|migrate:up|liquibase|up migration)"
_DATE = re.compile(r"(?:19|20)[0-9]{2}[01][0-9][0-3][0-9][0-9]{0,9}")


def tool_of(folder: str, paths: Iterable[str]) -> MigrationTool:
    """`paths` holds at least the files under that folder."""
    inside = [path.removeprefix(f"{folder}/") for path in paths if path.startswith(f"{folder}/")]
    if "meta/_journal.json" in inside or any(re.fullmatch(r"[0-9][^/]*/snapshot\.json", path) for path in inside):
        return MigrationTool.DRIZZLE
    if "migration_lock.toml" in inside or any(re.fullmatch(r"[^/]+/migration\.sql", path) for path in inside):
        return MigrationTool.PRISMA
    return (
        MigrationTool.SUPABASE if PurePosixPath(folder).parts[-2:] == ("supabase", "migrations") else MigrationTool.SQL
    )


def journal_path(folder: str) -> str:
    return f"{folder}/meta/_journal.json"


def read_journal(folder: str, text: str) -> dict[str, int] | None:
    """The files that Drizzle runs, in order, each with the time that it goes by. Nothing if that cannot be read."""
    try:
        entries = json.loads(text.removeprefix("\ufeff"))["entries"]
        return {f"{folder}/{entry['tag']}.sql": int(entry["when"]) for entry in entries}
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return None


def in_tool_order(paths: Iterable[str], tool: MigrationTool, journal: Mapping[str, int] | None = None) -> list[str]:
    """Supabase and Prisma compare names as text, so that `10_a` runs before `2_b`."""
    if tool is MigrationTool.SQL:
        return sorted(paths, key=_natural_order)
    places = {path: place for place, path in enumerate(journal or ())}
    return sorted(paths, key=lambda path: (places.get(path, len(places)), path.split("/")))


def is_run(path: str, tool: MigrationTool, journal: Mapping[str, int] | None = None) -> bool:
    """A tool passes over the other files of its folder."""
    *_, parent, name = ["", *path.split("/")]
    if tool is MigrationTool.SUPABASE:
        return parent == "migrations" and bool(_SUPABASE_NAME.fullmatch(name))
    return path in journal if journal is not None else tool is not MigrationTool.PRISMA or name == "migration.sql"


def version_of(path: str, tool: MigrationTool) -> str:
    """What the tool records once it has run the file. One that is given another version is run again."""
    *_, parent, name = ["", *path.split("/")]
    if tool is MigrationTool.SUPABASE:
        return name.partition("_")[0]
    return f"{parent}/{name}" if parent[:1].isdigit() or tool is MigrationTool.PRISMA else name


def asks_for_transaction(text: str) -> bool:
    """By the marks of goose, sql-migrate, dbmate, Liquibase and node-pg-migrate, unless the file opts out."""
    return bool(re.search(_WRAPPED, text)) and not refuses_transaction(text)


def refuses_transaction(text: str) -> bool:
    return bool(re.search(r"(?i)no[- ]?transaction|transaction:false", text))


def _natural_order(path: str) -> list[tuple[int, str]]:
    """`2_b` runs before `10_a`, and a date with a time before a later date without one.

    Flyway runs `V1__a`, then `V1.1__b` and `V1_2__c`, and `R__d` last.
    """
    path = re.sub(r"(?<![^/])V[0-9._]+?__", lambda version: version[0][:-2].replace("_", ".") + " ", path)
    path = re.sub(r"(?<![^/])R__", "~", path)
    parts = (part.ljust(17, "0") if _DATE.fullmatch(part) else part for part in re.findall(r"[0-9]+|[^0-9]+", path))
    return [(len(part.lstrip("0")), part.lstrip("0")) if "0" <= part[0] <= "9" else (1000, part) for part in parts]
