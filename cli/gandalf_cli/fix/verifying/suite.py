"""Running a project's tests on a patched checkout, and reading the result from what the usual runners print."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from gandalf.change.diff import to_text
from gandalf.change.paths import has_env_name
from gandalf.change.secrets import ENV_VALUE, KnownSecrets, redact
from gandalf.report.finding import Record
from gandalf.translations import Language, Translator
from gandalf_cli.fix.sandbox.job import Dependencies, Job, Sandbox
from gandalf_cli.fix.workspace.patch import TreePatch
from gandalf_cli.fix.workspace.snapshot import Snapshot

_STDOUT_END, _STDERR_END = 4000, 2000
_NOT_FOUND = 127
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A shorter value, such as `true` or a port, would mask ordinary words.
_ENV_VALUE = re.compile(r"""^[^#=\n]+=[ \t]*["']?([^\s"']{8,})""", re.MULTILINE)
# Several runners exit with 0 when they find nothing to run, or skip all that they find.
_NOTHING_RAN = (
    r"[= ]*no tests ran in|[= ]*\d+ (?:skipped|deselected)(?:, \d+ \w*(?:ted|ings?))* in ",  # pytest
    r"Ran \d+ tests? in",  # unittest and Django, which count the skipped ones too
    r"No tests? (?:files )?found| *Tests:? +\d+ (?:skipped|todo)",  # Jest and Vitest
    r"[#ℹ] pass 0$| *0 passing",  # Node and Mocha
    r"\? +\t\S+\t\[no test files\]|ok +\t.*\[no tests to run\]",  # Go
    r"test result: ok\. 0 passed",  # Cargo
)
_RAN = (
    r"\b(\d{1,9}) pass(?:ed|ing)\b",
    r"(?:^[= ]*|Tests:? +|passed; )(\d{1,9}) fail(?:ed|ing)\b",
    r"^[#ℹ] (?:pass|fail) (\d{1,9})",
    r"^Ran (\d{1,9}) tests? in",
)
_FAILED = (
    r"[= ]*(?:\d+ \w+, )*\d+ (?:failed|errors?)(?:, \d+ \w+)* in [\d.]+s\b",  # pytest
    r"FAILED \((?:failures|errors)=",  # unittest and Django
    r" *(?:Tests|Test Suites|Test Files):? +[1-9]\d* failed",  # Jest and Vitest
    r"[#ℹ] fail [1-9]| +[1-9]\d* failing$",  # Node and Mocha
    r"FAIL\t|test result: FAILED",  # Go and Cargo
)
_SKIPPED = re.compile(r"^(?:OK|FAILED) \(.*\bskipped=(\d{1,9})", re.MULTILINE)
_GO_PACKAGE_RAN = re.compile(r"^(?:ok +|FAIL)\t(?!.*\[no tests to run\])", re.MULTILINE)


class RunResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    NO_TESTS = "ran no tests"
    NOT_FOUND = "not found"


class CommandRun(Record):
    """Its command and output are redacted."""

    command: str
    result: RunResult
    exit_code: int | None
    seconds: float
    stdout: str
    stderr: str

    @property
    def passed(self) -> bool:
        return self.result is RunResult.PASSED

    @property
    def test_count(self) -> int:
        return count_tests(f"{self.stdout}\n{self.stderr}")

    def shortened(self) -> "CommandRun":
        return self.model_copy(update={"stdout": self.stdout[-_STDOUT_END:], "stderr": self.stderr[-_STDERR_END:]})

    def describe(self, before: Sequence["CommandRun"] = ()) -> str:
        """In one line, which also says if it failed `before` the patch."""
        earlier = next((each for each in before if each.command == self.command and not each.passed), None)
        remark = f"; it {earlier.result} before the patch{'' if self.passed else ' too'}" if earlier else ""
        return f"{self.command}: {self.result} in {self.seconds} s{remark}"

    def log(self, language: Language = Language.EN) -> str:
        result = Translator(language)(f"proposal.run.{self.result.name.lower()}")
        return "\n".join(filter(None, [f"$ {self.command}", self.stdout, self.stderr, f"[{result}]"]))


@dataclass(frozen=True)
class Suite:
    snapshot: Snapshot
    sandbox: Sandbox
    commands: list[str]
    timeout: float

    def run(self, patch: TreePatch, on_run: Callable[[CommandRun], None] = lambda _: None) -> list[CommandRun]:
        """The commands share one checkout, so that one may build what the next one tests."""
        dependencies = Dependencies(self.snapshot.root, self.snapshot.original.dependencies)
        runs, known = [], self.snapshot.found_with(patch)
        with self.snapshot.checkout(patch) as checkout:
            for command in self.commands:
                runs.append(self._run(Job(command, checkout, dependencies, self.timeout), known))
                on_run(runs[-1])
        return runs

    def _run(self, job: Job, known: KnownSecrets) -> CommandRun:
        started = time.monotonic()
        output = self.sandbox.run(job)
        stdout, stderr = self._clean(output.stdout, known), self._clean(output.stderr, known)
        return CommandRun(
            command=redact(job.command, known=known),
            result=_result_of(output.code, f"{stdout}\n{stderr}"),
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
        names = [path for path in [*self.snapshot.regular_files(), *self.snapshot.generated] if has_env_name(path)]
        files = [self.snapshot.folder / name for name in names if not name.endswith((".example", ".sample"))]
        values = {v for file in files if file.is_file() for v in _ENV_VALUE.findall(to_text(file.read_bytes()))}
        return {v: redact(f"{ENV_VALUE}={v}", ".env").partition("=")[2] for v in sorted(values, key=len, reverse=True)}


def _result_of(code: int | None, output: str) -> RunResult:
    if code is None:
        return RunResult.TIMED_OUT
    if code == _NOT_FOUND:
        return RunResult.NOT_FOUND
    if ran_nothing(output) and (code == 0 or "fail" not in output):
        return RunResult.NO_TESTS
    return RunResult.FAILED if code or reports_failure(output) else RunResult.PASSED


def count_tests(output: str) -> int:
    """Those that passed or failed. Some runners count files too, so it only serves to compare runs of one command."""
    ran = sum(int(count) for pattern in _RAN for count in re.findall(pattern, output, re.MULTILINE))
    return ran - sum(map(int, _SKIPPED.findall(output))) + len(_GO_PACKAGE_RAN.findall(output))


def ran_nothing(output: str) -> bool:
    """A command that gives no count, such as a type check, is taken at its exit code."""
    return count_tests(output) <= 0 and _has_line(_NOTHING_RAN, output)


def reports_failure(output: str) -> bool:
    """A package script such as `pytest | tail` hides the runner's exit code."""
    return _has_line(_FAILED, output)


def _has_line(patterns: tuple[str, ...], output: str) -> bool:
    return any(re.search(f"^(?:{each})", output, re.MULTILINE) for each in patterns)
