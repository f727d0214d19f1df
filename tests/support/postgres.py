"""Rehearsals in memory: on PGlite, and on a native PostgreSQL to compare it with."""

import atexit
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import pytest

from gandalf.audit import audit
from gandalf.change.change import Change
from gandalf.database.paths import migration_folders
from gandalf.settings import parse_settings
from gandalf_cli.rehearsal.engine.connection import EngineError, Notice, SqlAnswer, execute
from gandalf_cli.rehearsal.engine.location import find_installation
from gandalf_cli.rehearsal.engine.pglite import Deadline, PGlite
from gandalf_cli.rehearsal.run import rehearse
from tests.support.changes import make_run
from tests.support.projects import Commit, MemoryTree

_WIPE = """
set session authorization postgres; reset all; set client_min_messages = error;
do $$ declare name text; begin
  for name in select evtname from pg_event_trigger loop execute format('drop event trigger %I', name); end loop;
  for name in select pubname from pg_publication loop execute format('drop publication %I', name); end loop;
  for name in select nspname from pg_namespace where nspname !~ '^pg_|^information_schema$' loop
    execute format('drop schema %I cascade', name);
  end loop;
  for name in select rolname from pg_roles where oid >= 16384 loop
    execute format('drop owned by %1$I; drop role %1$I', name);
  end loop;
end $$;
create schema public; grant usage on schema public to public; reset all
"""
_idle = []


@cache
def _installation():
    try:
        return find_installation()
    except EngineError as error:
        return str(error)


def need_engine():
    if isinstance(found := _installation(), str):
        pytest.skip(found)
    return found


def new_pglite(seconds=120):
    installation = need_engine()
    return PGlite(installation, installation.empty_database, Deadline(seconds))


@contextmanager
def reused_pglite(_snapshot=None):
    """Wiping a database takes a tenth of the time that starting one does."""
    if not _idle:
        _idle.append(new_pglite(3600))
        atexit.register(_idle[0].__exit__)
    engine = _idle.pop()
    try:
        yield engine
    finally:
        _wipe(engine)
        _idle.append(engine)


def _wipe(engine):
    engine.run("rollback")
    execute(engine, _WIPE)


@dataclass
class Rehearsed:
    commit: Commit
    settings: str = ""
    start: object = field(default=reused_pglite)

    @cached_property
    def rehearsals(self):
        base, head = MemoryTree(self.commit.base), MemoryTree(self.commit.head)
        folders = migration_folders([*self.commit.writes, *self.commit.moves])
        return rehearse(folders, base, head, parse_settings(self.settings), None, self.start)

    @property
    def record(self):
        (only,) = self.rehearsals
        return only

    @property
    def facts(self):
        """As `(kind, line, whether it is certain)`."""
        assert self.record.outcome == "rehearsed", self.record.reason
        return [(each.kind, each.line, each.certain) for each in self.record.facts]

    @property
    def stops(self):
        return [(kind, line) for kind, line, certain in self.facts if certain]

    def change(self):
        change = self.commit.change()
        bundle = change.bundle.model_copy(update={"rehearsals": self.rehearsals, "settings": self.settings})
        return Change.read(bundle, parse_settings(self.settings))

    @cached_property
    def report(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GANDALF_DEBUG", "1")
            return audit(self.change(), make_run())


class NativePostgres:
    """A server of its own, with no TCP port. PostgreSQL refuses to run as root."""

    def __init__(self):
        import psycopg

        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
        if not (initdb := shutil.which("initdb") or next(reversed(debian), None)):
            pytest.skip("PostgreSQL's server is not installed")
        self._programs, self._folder = Path(initdb).resolve().parent, Path(tempfile.mkdtemp(prefix="gandalf-pg-"))
        self._user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        if self._user:
            os.chown(self._folder, self._user, -1)
        self._call("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C")
        options = f"-c listen_addresses='' -c unix_socket_directories={self._folder} -c fsync=off -c jit=off"
        self._call("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        self._link = psycopg.pq.PGconn.connect(f"host={self._folder} user=postgres dbname=postgres".encode())
        self._link.notice_handler = lambda result: self._notices.append(_as_notice(result))

    def stop(self):
        self._link.finish()
        self._call("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(self._folder)

    @contextmanager
    def start(self, _snapshot=None):
        _wipe(self)
        yield self

    def run(self, sql):
        from psycopg import pq

        self._notices, rows, tags, error = [], [], [], None
        self._link.send_query(sql.encode())
        while (result := self._link.get_result()) is not None:
            if result.status == pq.ExecStatus.FATAL_ERROR:
                error = _as_notice(result)
                continue
            tags.append((result.command_status or b"").decode())
            if result.status == pq.ExecStatus.TUPLES_OK:
                cells = ([result.get_value(r, c) for c in range(result.nfields)] for r in range(result.ntuples))
                rows = [[None if cell is None else cell.decode() for cell in row] for row in cells]
        return SqlAnswer(rows, tags, self._notices, error, self._link.transaction_status != pq.TransactionStatus.IDLE)

    def _call(self, program, *words):
        command = [self._programs / program, f"--pgdata={self._folder / 'data'}", *words]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


def _as_notice(result):
    code, message, position, *rest = ((result.error_field(ord(key)) or b"").decode() for key in "CMPVDtnR")
    return Notice(code, message, int(position or 0), *rest)
