"""A `pull_request_target` workflow that runs the pull request's code. zizmor reports the trigger, sound or not."""

import re
from collections.abc import Iterator, Mapping

from gandalf.change.diff import indent_of
from gandalf.change.scanners import UNTRUSTED_CHECKOUT, ScannerResult
from gandalf.report.finding import Category
from gandalf.settings import Severity
from gandalf.translations import Message

_Rows = list[tuple[int, str]]
_CHECKOUT = re.compile(
    r"\bref:.*(?:pull_request\.(?:head\.(?:sha|ref)|merge_commit_sha)|refs/pull/)|\bgh pr checkout\b"
    r"|\bgit (?:checkout|switch)\b.*pull_request\.head\.sha"
)
# With no `repository`, a branch's name means one of the project's own, and never a fork's.
_BRANCH, _FORK = re.compile(r"\bref:.*(?:head_ref|head\.ref)"), re.compile(r"\brepository:.*head\.repo")
# A command that runs a file of the checkout, or a script that one names.
_RUNS = re.compile(
    r"(?:^[ -]*(?:run:|uses:)?|&&|;) *[\"']?(?:\./|(?:npm|npx|pnpm|yarn|bun|node|make|pytest|tox|nox|mvn|gradle|cargo"
    r"|bundle|composer|dotnet|(?:uv|poetry) (?:run|sync|install)|go (?:run|test|generate)|pip3? install +(?:-[er]|\.)"
    r"|(?:python3?|bash|sh) +[\w./-]+\.(?:py|sh))(?![\w:-]))"
)
# A person may have to approve the run, or what runs may be the base's, beside a checkout in another folder.
_MAY_BE_SAFE = re.compile(
    r"^[ -]*(?:environment|needs):|label|author_association|head\.repo\.\w+ *[=!]=|\.fork\b|\.login|actor"
)
_OTHER_FOLDER = re.compile(r"^ *(?:path|sparse-checkout):")
_MAX_OPTIONS = 4


def find_untrusted_checkouts(workflows: Mapping[str, str]) -> Iterator[ScannerResult]:
    for path, text in workflows.items():
        rows = [(n, row) for n, whole in enumerate(text.split("\n"), 1) if (row := _without_comment(whole))]
        parts = {part[0][1].partition(":")[0].strip("\"' "): part for part in _split(rows)}
        if any("pull_request_target" in row for _, row in parts.get("on", [])):
            yield from (each for job in _split(parts.get("jobs", [])[1:]) for each in _find_in_job(path, job))


def _find_in_job(path: str, job: _Rows) -> Iterator[ScannerResult]:
    rows = [row for _, row in job]
    has_fork = any(map(_FORK.search, rows))
    at = next((n for n, row in enumerate(rows) if (has_fork if _BRANCH.search(row) else _CHECKOUT.search(row))), None)
    if at is None or not any(map(_RUNS.search, rows[at + 1 :])):
        return
    options = rows[max(at - _MAX_OPTIONS, 0) : at + _MAX_OPTIONS]
    is_unsure = any(map(_MAY_BE_SAFE.search, rows[:at])) or any(map(_OTHER_FOLDER.search, options))
    yield ScannerResult(
        rule=UNTRUSTED_CHECKOUT,
        severity=Severity.INFO if is_unsure else Severity.CRITICAL,
        category=Category.INJECTION,
        path=path,
        line=job[at][0],
        end_line=job[at][0],
        title=Message("A `pull_request_target` job checks out the pull request and runs its code"),
        explanation=Message("Whoever opens a pull request can then use the repository's secrets and token."),
        fix=Message("Start the job on `pull_request`, or run only the base's code."),
    )


def _split(rows: _Rows) -> list[_Rows]:
    """Each key of a YAML mapping, with the rows under it."""
    parts: list[_Rows] = []
    for number, row in rows:
        if not parts or (indent_of(row) <= indent_of(rows[0][1]) and not row.lstrip().startswith("- ")):
            parts.append([])
        parts[-1].append((number, row))
    return parts


def _without_comment(row: str) -> str:
    return f" {row}".partition(" #")[0][1:].rstrip()
