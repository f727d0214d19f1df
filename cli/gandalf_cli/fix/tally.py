"""What the usual test runners say about how many tests they ran."""

import re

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


def count_tests(output: str) -> int:
    """Those that passed or failed. Some runners count files too, so it only serves to compare runs of one command."""
    ran = sum(int(count) for pattern in _RAN for count in re.findall(pattern, output, re.MULTILINE))
    return ran - sum(map(int, _SKIPPED.findall(output))) + len(_GO_PACKAGE_RAN.findall(output))


def ran_nothing(output: str) -> bool:
    """A command that gives no count, such as a type check, is taken at its exit code."""
    return count_tests(output) <= 0 and _says(_NOTHING_RAN, output)


def reports_failure(output: str) -> bool:
    """A package script such as `pytest | tail` hides the runner's exit code."""
    return _says(_FAILED, output)


def _says(patterns: tuple[str, ...], output: str) -> bool:
    return any(re.search(f"^(?:{each})", output, re.MULTILINE) for each in patterns)
