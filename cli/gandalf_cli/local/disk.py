"""The table and the bucket on disk, since moto keeps nothing.

Each write is copied into SQLite before its caller hears of it, and a transaction as one. So a kill loses nothing
that was acknowledged.
"""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from moto.s3.models import s3_backends

from gandalf.errors import InputError
from gandalf.service.aws.service import Service
from gandalf_cli.local.cloud import AwsCall, Cloud
from gandalf_cli.local.table import read_item, written_keys
from gandalf_cli.local.template import ACCOUNT

_FORMAT = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, item TEXT NOT NULL, expires REAL);
CREATE TABLE IF NOT EXISTS objects (key TEXT PRIMARY KEY, expires REAL, body BLOB NOT NULL);
PRAGMA user_version = {_FORMAT};
"""
# An upload has not been redacted yet.
_NEVER_ON_DISK = "uploads/"
_BATCH = 25
_DAY = 86_400


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, check_same_thread=False)) as database:
        try:
            if database.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise InputError(f"{path} was written by a later Gandalf: upgrade, or choose another --data")
            database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} cannot be read ({error}): restore it, or choose another --data") from None
        yield database


@dataclass(frozen=True)
class Disk:
    """The cloud's lock guards the database too."""

    database: sqlite3.Connection
    cloud: Cloud
    service: Service
    # The bucket's lifecycle rules.
    rules: list[dict[str, Any]]

    def restore(self) -> None:
        table, rows = self.service.table, self.database.execute("SELECT item FROM items")
        while batch := rows.fetchmany(_BATCH):
            puts: Any = [{"PutRequest": {"Item": json.loads(item)}} for (item,) in batch]
            table.client.batch_write_item(RequestItems={table.name: puts})
        for key, body in self.database.execute("SELECT key, body FROM objects"):
            self.service.bucket.put(key, body)

    def copy(self, call: AwsCall) -> None:
        if call.service == "dynamodb" and (keys := written_keys(call)):
            with self.database:
                for key in keys:
                    self._copy_item(key)
        elif call.service == "s3" and call.operation in ("PUT", "DELETE") and not call.path.startswith(_NEVER_ON_DISK):
            with self.database:
                self._copy_object(call.path)

    def expire(self) -> None:
        """What the table's time to live and the bucket's lifecycle rules do."""
        table = self.service.table
        self._delete_due("items", lambda key: table.client.delete_item(TableName=table.name, Key=json.loads(key)))
        self._delete_due("objects", self.service.bucket.delete)

    def _delete_due(self, rows: str, delete: Callable[[str], object]) -> None:
        with self.cloud.lock:
            due = self.database.execute(f"SELECT key FROM {rows} WHERE expires < ?", [self.service.now().timestamp()])
            for (key,) in due.fetchall():
                delete(key)

    def _copy_item(self, key: dict[str, Any]) -> None:
        if item := read_item(self.service.table.name, key):
            row = [json.dumps(key), json.dumps(item), item.get("ttl", {}).get("N")]
            self.database.execute("REPLACE INTO items VALUES (?, ?, ?)", row)
        else:
            self.database.execute("DELETE FROM items WHERE key = ?", [json.dumps(key)])

    def _copy_object(self, key: str) -> None:
        if (found := s3_backends[ACCOUNT]["aws"].get_object(self.service.bucket.name, key)) is None:
            self.database.execute("DELETE FROM objects WHERE key = ?", [key])
            return
        days = (float(rule["ExpirationInDays"]) for rule in self.rules if key.startswith(rule["Prefix"]))
        expires = next((time.time() + each * _DAY for each in days), None)
        self.database.execute("REPLACE INTO objects VALUES (?, ?, ?)", [key, expires, found.value])
