"""What other scanners mean for an audit: their new results are findings, and their failure lets nothing pass."""

from collections.abc import Iterator

from gandalf.change.change import Change
from gandalf.change.priority.classifier import Review
from gandalf.change.scanners import OWN_RULES, SECRETS, ScannerResult, ScannerRun
from gandalf.change.secrets import MARKER
from gandalf.report.finding import Category, Finding
from gandalf.report.fingerprint import known_rows
from gandalf.report.places import name_cause
from gandalf.settings import Scope, Severity
from gandalf.translations import Message, Translator, recognise

_MAX_ROWS, _MAX_EVIDENCE = 8, 2000
_NO_ADVICE = Message("Correct the code as the scanner's rule asks.")


def scanner_findings(change: Change) -> Iterator[Finding]:
    """Their code is quoted from the change, in which secrets are masked."""
    say, rows = Translator(change.settings.language), _quotable_rows(change)
    declared = {_identify(run, each) for run in change.bundle.scanners if run.declared for each in run.results}
    for run in change.bundle.scanners:
        for result in (each for each in run.results if run.declared or _identify(run, each) not in declared):
            tell = say.retell if result.rule in OWN_RULES else str
            by_rule = Message("{name} reports this under its rule {rule}.", name=run.name, rule=result.rule)
            fix = (say.retell if result.package else tell)(result.fix) or say.tell(_NO_ADVICE)
            category = next((each for each in Category if each == result.category), Category.QUALITY)
            yield Finding(
                severity=result.severity,
                scope=Scope.GENERAL,
                category=category,
                title=tell(result.title),
                file=result.path or next(iter(run.paths), "*"),
                line=result.line,
                end_line=max(result.line, result.end_line),
                evidence=_quote(result, rows[result.path]),
                explanation=tell(result.explanation) or say.tell(by_rule),
                fix=f"{fix} {result.url}".strip(),
                source=run.source + result.rule,
                cause=_cause(run, result),
            )


def list_scanned(change: Change) -> dict[str, tuple[Review, str]]:
    """The files that would have been skipped, but for a scanner."""
    return {
        path: (Review.CHECKS, Message("given to the scanner {name}", name=run.name))
        for run in change.bundle.scanners
        for path in run.paths
        if path in change.classes and change.classes[path].review is Review.SKIPPED
    }


def list_unscanned(change: Change) -> Iterator[tuple[str, Message]]:
    """The files that a scanner should have read and did not, each with the cause."""
    for name, paths in change.missing_scanners.items():
        cause = Message(
            "the settings declare the scanner {name}, and the change came without its results: "
            "audit it in its repository, and not as a diff",
            name=name,
        )
        yield from ((path, cause) for path in paths)
    for run in (each for each in change.bundle.scanners if each.failure):
        cause = Message("the scanner {name} did not finish: {cause}", name=run.name, cause=recognise(run.failure))
        yield from ((path, cause) for path in [each for each in run.paths if each in change.files] or change.files)


def note_scanners(change: Change) -> Iterator[Message]:
    if ran := [
        each.name if change.bundle.is_scan else _describe(each)
        for each in change.bundle.scanners
        if not each.failure and (each.paths or not each.declared)
    ]:
        yield Message("Scanners: {names}.", names=Message.joined(dict.fromkeys(ran)))
    for run in change.bundle.scanners:
        yield from (Message("{field}: {problem}", field=run.name, problem=recognise(each)) for each in run.remarks)


def _describe(run: ScannerRun) -> Message:
    if run.declared and len(run.read) < len(run.paths):
        return Message(
            "{name} (given {n} changed file, known to have read {read})|"
            "{name} (given {n} changed files, known to have read {read})",
            name=run.name,
            n=len(run.paths),
            read=len(run.read),
        )
    if run.declared:
        return Message("{name} ({n} changed file)|{name} ({n} changed files)", name=run.name, n=len(run.paths))
    return Message("{name} (from its SARIF)", name=run.name)


def _identify(run: ScannerRun, result: ScannerResult) -> tuple[object, ...]:
    """A pipeline may also give the file of a scanner that the settings declare."""
    return run.name, result.rule, result.path, result.line, result.severity


def _cause(run: ScannerRun, result: ScannerResult) -> str:
    """One upgrade mends all of a package's advisories, and the same piece of advice is given once."""
    if result.package:
        return name_cause(run.source, result.path, result.package)
    return name_cause(run.source, result.rule, result.title) if result.severity is Severity.INFO else ""


def _quotable_rows(change: Change) -> dict[str, dict[int, str]]:
    """By path and line. What a scanner calls a secret is blanked, since the detector may not know its shape."""
    results = [each for run in change.bundle.scanners for each in run.results]
    rows = {path: dict(known_rows(change, path)) for path in {each.path for each in results}}
    for secret in (each for each in results if each.category == SECRETS):
        for line in filter(rows[secret.path].__contains__, _lines(secret)):
            row = rows[secret.path][line]
            # Past a mask, or a character of several bytes, the scanner's column may not be this row's.
            start, mask = max(secret.column - 1, 0), MARKER.search(row)
            is_exact = line == secret.line and row.isascii() and not (mask and mask.start() < start)
            rows[secret.path][line] = row[: start * is_exact].ljust(len(row), "*")
    return rows


def _quote(result: ScannerResult, rows: dict[int, str]) -> str:
    code = "\n".join(rows[line] for line in _lines(result) if line in rows)
    return code[:_MAX_EVIDENCE] or result.package or result.title


def _lines(result: ScannerResult) -> range:
    return range(result.line, max(result.line, result.end_line) + 1)[:_MAX_ROWS]
