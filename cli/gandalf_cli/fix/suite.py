"""Running a project's tests on a patched checkout, and saying what came of it."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from gandalf.change.diff import to_text
from gandalf.change.paths import ENV_NAMED
from gandalf.change.secrets import ENV_VALUE, KnownSecrets, redact
from gandalf.report.finding import Record
from gandalf.translations import Language, Translator
from gandalf_cli.fix.patch import Patch
from gandalf_cli.fix.sandbox import Job, Sandbox
from gandalf_cli.fix.sandbox.dependencies import Dependencies
from gandalf_cli.fix.snapshot import Snapshot
from gandalf_cli.fix.tally import count_tests, ran_nothing, reports_failure

_STDOUT_END, _STDERR_END = 4000, 2000
_NOT_FOUND = 127
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A shorter value, such as `true` or a port, would mask ordinary words.
_ENV_VALUE = re.compile(r"""^[^#=\n]+=[ \t]*["']?([^\s"']{8,})""", re.MULTILINE)


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    NO_TESTS = "ran no tests"
    NOT_FOUND = "not found"


class CommandRun(Record):
    """The streams are redacted."""

    command: str
    result: Result
    exit_code: int | None
    seconds: float
    stdout: str
    stderr: str

    @property
    def passed(self) -> bool:
        return self.result is Result.PASSED

    @property
    def tally(self) -> int:
        return count_tests(f"{self.stdout}\n{self.stderr}")

    def ends(self) -> "CommandRun":
        return self.model_copy(update={"stdout": self.stdout[-_STDOUT_END:], "stderr": self.stderr[-_STDERR_END:]})

    def log(self, language: Language = Language.EN) -> str:
        result = Translator(language)(f"proposal.run.{self.result.name.lower()}")
        return "\n".join(filter(None, [f"$ {self.command}", self.stdout, self.stderr, f"[{result}]"]))


@dataclass(frozen=True)
class Suite:
    snapshot: Snapshot
    sandbox: Sandbox
    commands: list[str]
    timeout: float

    def run(self, patch: Patch, on_run: Callable[[CommandRun], None] = lambda _: None) -> list[CommandRun]:
        """The commands share one checkout, so that one may build what the next one tests."""
        lent = Dependencies(self.snapshot.root, self.snapshot.original.dependencies)
        runs, known = [], self.snapshot.found_with(patch)
        with self.snapshot.checkout(patch) as checkout:
            for command in self.commands:
                runs.append(self._run(Job(command, checkout, lent, self.timeout), known))
                on_run(runs[-1])
        return runs

    def _run(self, job: Job, known: KnownSecrets) -> CommandRun:
        started = time.monotonic()
        output = self.sandbox.run(job)
        stdout, stderr = self._clean(output.stdout, known), self._clean(output.stderr, known)
        return CommandRun(
            command=redact(job.command, known=known),
            result=_judge(output.code, f"{stdout}\n{stderr}"),
            exit_code=output.code,
            seconds=round(time.monotonic() - started, 1),
            stdout=stdout,
            stderr=stderr,
        )

    def _clean(self, stream: bytes, known: KnownSecrets) -> str:
        text = _COLOUR.sub("", to_text(stream))
        for value, marker in self._env_values.items():
            text = text.replace(value, marker)
        return redact(text, known=known).rstrip()

    @cached_property
    def _env_values(self) -> dict[str, str]:
        """The detector knows an env file's values by the file's name, which a test's output does not carry."""
        names = [path for path in [*self.snapshot.regular_files(), *self.snapshot.generated] if ENV_NAMED.search(path)]
        files = [self.snapshot.folder / name for name in names if not name.endswith((".example", ".sample"))]
        values = {v for file in files if file.is_file() for v in _ENV_VALUE.findall(to_text(file.read_bytes()))}
        return {v: redact(f"{ENV_VALUE}={v}", ".env").partition("=")[2] for v in sorted(values, key=len, reverse=True)}


def _judge(code: int | None, output: str) -> Result:
    if code is None:
        return Result.TIMED_OUT
    if code == _NOT_FOUND:
        return Result.NOT_FOUND
    if ran_nothing(output) and (code == 0 or "fail" not in output):
        return Result.NO_TESTS
    return Result.FAILED if code or reports_failure(output) else Result.PASSED
