"""PostgreSQL compiled to WebAssembly, in a Node process that may run no program, write no file and reach no host."""

import json
import os
import re
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from gandalf.translations import Message
from gandalf_cli.rehearsal.engine.connection import Connection, EngineError, Notice, SqlAnswer, execute, value
from gandalf_cli.rehearsal.engine.location import Installation, find_installation

MAX_MEGABYTES = 2048
# None of them reaches a file or the network.
EXTENSIONS = (
    "bloom btree_gin btree_gist citext cube dict_int earthdistance fuzzystrmatch hstore intarray isn lo ltree "
    "moddatetime pg_trgm pgcrypto seg tablefunc tcn tsm_system_rows tsm_system_time unaccent uuid_ossp vector"
)
_WASM_PAGE = 64 * 1024
_OUT_OF_MEMORY = 70
_START_SECONDS = 120
# Lack of memory or disk, an interrupted server and internal errors say nothing about a migration.
_ENGINE_CODES = ("531", "57P", "58030", "XX")
_LIKE_A_KEY = re.compile(r"(?<![A-Za-z0-9+/])(?=[A-Za-z+/]*+[0-9])(?=[0-9+/]*+[A-Za-z])[A-Za-z0-9+/]{20,}")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._end = seconds, time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._end - time.monotonic()


class PGlite:
    """It ignores `statement_timeout`, so it is killed at the deadline."""

    def __init__(
        self, installation: Installation, snapshot: Path | None, deadline: Deadline, extensions: str = EXTENSIONS
    ) -> None:
        self._deadline, given = deadline, [snapshot.resolve()] if snapshot else []
        self._process = subprocess.Popen(
            [
                *_ending_by_itself(deadline),
                *confined_node(installation, *given),
                installation.folder / "server.mjs",
                str(MAX_MEGABYTES),
                extensions,
                *given,
            ],
            cwd=installation.folder,
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._has_answered = False
        self._timer = threading.Timer(deadline.left, self._process.kill)
        self._timer.daemon = True
        self._timer.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._process.kill()
        self._process.wait()
        self._output.close()
        with suppress(OSError):
            self._input.close()

    def run(self, sql: str) -> SqlAnswer:
        reply = self._ask({"sql": sql})
        error = _as_notice(reply["error"]) if "error" in reply else None
        # Once broken, it answers every query with no rows and no error.
        if "status" not in reply or not (error or reply["tags"]):
            raise EngineError(Message("PostgreSQL stopped answering"))
        if error and error.code == "53200":
            raise _out_of_memory()
        if error and (error.code.startswith(_ENGINE_CODES) or error.severity != "ERROR"):
            raise EngineError(Message("PostgreSQL broke down: {error}", error=str(error)))
        notices = list(map(_as_notice, reply["notices"]))
        return SqlAnswer(reply["rows"], reply["tags"], notices, error, in_transaction=reply["status"] != "I")

    def snapshot(self) -> bytes:
        execute(self, "checkpoint")
        size = self._ask({})["size"]
        if len(archive := self._output.read(size)) < size:
            raise self._death()
        return archive

    def _ask(self, request: dict[str, str]) -> dict[str, Any]:
        try:
            self._input.write(json.dumps(request).encode() + b"\n")
            self._input.flush()
            reply: dict[str, Any] = json.loads(self._output.readline())
        except (OSError, ValueError):
            raise self._death() from None
        self._has_answered = True
        return reply

    def _death(self) -> EngineError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        if self._deadline.left <= 0:
            seconds = round(self._deadline.seconds)
            return EngineError(Message("it took over {seconds} s, the setting `database.timeout`", seconds=seconds))
        if self._process.returncode == _OUT_OF_MEMORY:
            return _out_of_memory()
        if not self._has_answered:
            return EngineError(Message("PGlite does not start: run `gandalf rehearse --install`"))
        return EngineError(Message("PostgreSQL stopped answering"))


def extensions_in(sql: str) -> str:
    """Each takes 35 ms to unpack, so only those that may be asked for are. Supabase has the first two already."""
    words = {"pgcrypto", "uuid_ossp", *re.findall(r"\w+", sql.lower())}
    words |= {"cube"} if "earthdistance" in words else set()
    return " ".join(name for name in EXTENSIONS.split() if name in words)


def engine_version() -> str:
    installation = find_installation()
    with PGlite(installation, installation.empty_database, Deadline(_START_SECONDS)) as engine:
        return server_version(engine)


def server_version(connection: Connection) -> str:
    return " ".join(value(connection, "select version()").split()[:2])


def make_empty_database(installation: Installation) -> bytes:
    """Without the templates, which are two thirds of a snapshot."""
    with PGlite(installation, None, Deadline(_START_SECONDS)) as engine:
        for name in ("template0", "template1"):
            execute(engine, f"alter database {name} is_template false")
            engine.run(f"drop database {name}")
        return engine.snapshot()


def confined_node(installation: Installation, *readable: Path) -> list[str]:
    node = installation.node
    return [
        node.program,
        "--permission" if node.version >= (22, 13) else "--experimental-permission",
        *(f"--allow-fs-read={path}" for path in (installation.folder / "*", *readable)),
        # A superuser can load a library of its own making, and such a library can carry JavaScript.
        "--disallow-code-generation-from-strings",
        f"--wasm-max-mem-pages={MAX_MEGABYTES // 2 * 2**20 // _WASM_PAGE}",
        f"--max-old-space-size={MAX_MEGABYTES // 4}",
        "--stack-size=7000",
        # A rehearsal is over before optimising would pay.
        "--liftoff-only",
    ]


def _ending_by_itself(deadline: Deadline) -> list[str]:
    """Should Gandalf be killed, its timer goes with it. Node's other threads use processor time too."""
    return (
        ["/bin/sh", "-c", f'ulimit -t {max(int(2 * deadline.left), 0) + 2}; exec "$@"', "sh"]
        if os.name == "posix"
        else []
    )


def _as_notice(fields: dict[str, Any]) -> Notice:
    """SQL can cut or recase a key from a migration, so that the masking of secrets would not know it."""
    notice = Notice(**fields)
    return replace(notice, message=_LIKE_A_KEY.sub("…", notice.message), detail=_LIKE_A_KEY.sub("…", notice.detail))


def _out_of_memory() -> EngineError:
    return EngineError(Message("it needed over {limit} MB of memory", limit=MAX_MEGABYTES))
