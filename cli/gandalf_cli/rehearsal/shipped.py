"""The database as the base leaves it, filled and probed. It is kept, since audits often share their base."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

import gandalf.database
from gandalf.settings import Settings
from gandalf_cli.rehearsal.data.catalog import Catalog, read_catalog
from gandalf_cli.rehearsal.data.rows import Filling, fill
from gandalf_cli.rehearsal.engine.connection import execute
from gandalf_cli.rehearsal.engine.location import cache_folder
from gandalf_cli.rehearsal.facts.advice import Advice, read_advice
from gandalf_cli.rehearsal.migrations.history import FolderHistory
from gandalf_cli.rehearsal.migrations.platform import Gaps
from gandalf_cli.rehearsal.migrations.session import MigrationSession
from gandalf_cli.rehearsal.probes.survey import Survey
from gandalf_cli.rehearsal.probes.trials import SqlProbe
from gandalf_cli.storage import write_whole

# Each takes 20 to 60 MB.
_MAX_KEPT = 3


@dataclass
class Shipped:
    gaps: Gaps
    catalog: Catalog
    probes: list[SqlProbe]
    advice: list[Advice]
    filling: Filling


def build_shipped(session: MigrationSession) -> Shipped:
    connection, history = session.connection, session.history
    session.make_platform()
    session.run_shipped(history.base, strictly=history.edited)
    catalog = read_catalog(connection, history.is_supabase)
    advice = read_advice(connection, history.served)
    probes = Survey(connection, catalog, session.gaps, history.served).take()
    execute(connection, "rollback; begin")
    rows = fill(connection, catalog, history.is_supabase)
    execute(connection, "commit")
    return Shipped(session.gaps, catalog, probes, advice, Filling.of(rows, catalog))


class ShippedCache:
    """It holds the migrations' text, so it lies with the clone. It is an aid: what is damaged is made again."""

    def __init__(self, folder: Path, history: FolderHistory, settings: Settings) -> None:
        parts = [
            _code_digest(),
            history.tool,
            history.is_supabase,
            history.api_config,
            settings.database.default_grants,
        ]
        key = hashlib.sha256(repr([*parts, history.base, sorted(history.edited)]).encode(errors="replace")).hexdigest()
        self.snapshot, self._record = folder / f"{key}.tar", folder / f"{key}.json"

    def load(self) -> Shipped | None:
        with suppress(OSError, ValidationError):
            digest, _, record = self._record.read_bytes().partition(b"\n")
            if digest == _digest(self.snapshot.read_bytes()):
                self._record.touch()
                return TypeAdapter(Shipped).validate_json(record)
        return None

    def save(self, shipped: Shipped, snapshot: bytes) -> None:
        with suppress(OSError):
            write_whole(self.snapshot, snapshot)
            write_whole(self._record, _digest(snapshot) + b"\n" + TypeAdapter(Shipped).dump_json(shipped))
            oldest_first = sorted(self._record.parent.glob("*.json"), key=lambda each: each.stat().st_mtime)
            for record in oldest_first[:-_MAX_KEPT]:
                record.unlink()
                record.with_suffix(".tar").unlink()


def _digest(snapshot: bytes) -> bytes:
    return hashlib.sha256(snapshot).hexdigest().encode()


@cache
def _code_digest() -> str:
    """Of all the code that decides what is kept."""
    folders = (Path(__file__).parent, Path(gandalf.database.__file__).parent)
    files = sorted(file for folder in folders for pattern in ("*.py", "*.sql") for file in folder.rglob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest() + cache_folder().name
