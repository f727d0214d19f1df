"""Importing a scanner's SARIF log into the Security Center."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from gandalf.change.secrets import redact
from gandalf.errors import TooLargeError
from gandalf.records.findings import MAX_LINE, MAX_TEXT, FindingStatus, Origin, Sighting
from gandalf.report.finding import Category
from gandalf.report.flat_text import normalise
from gandalf.scans.categories import categorise
from gandalf.scans.sarif import SarifResult, SarifRun, parse_sarif
from gandalf.scans.wording import message_of, severity_of, title_of, unlinked
from gandalf.service.aws.service import Service
from gandalf.service.findings.identity import ResultKey, ScanResult, identify
from gandalf.service.findings.push import Pushed, push
from gandalf.service.history.finding_log import read_stored, set_statuses
from gandalf.service.projects import InProject, register_project
from gandalf.translations import Message

# What one request can write before API Gateway gives up on it.
MAX_RESULTS = 5000
_LAPSED = Message("the dismissal lapsed: the scan's results changed, so this may be other code")
_GONE = Message("a complete scan no longer finds it")


class ScanQuery(InProject):
    root: str = Field("", description="The folder that was scanned. It is taken off the front of absolute paths.")
    complete: bool = Field(False, description="The whole project was scanned: resolve what the tool no longer finds.")


class Imported(Pushed):
    tools: list[str]
    results: int
    skipped: int = Field(description="Results that passed, are suppressed, or are gone since a baseline.")
    resolved: int
    lapsed: int = Field(description="Dismissals that were taken back, since their result may now be other code.")


@dataclass(frozen=True)
class Scan:
    results: list[ScanResult]
    tools: list[str]
    unfinished: list[str]
    skipped: int


def import_scan(service: Service, query: ScanQuery, sarif: bytes) -> Imported:
    """Nothing is written until all of it has been read. Importing it again adds nothing."""
    now = service.now()
    scan = read_sarif(sarif, query.root, now)
    register_project(service, query.project)
    known = read_stored(service, query.project, Origin.SCAN)
    found = list(identify(query.project, scan.results, known))
    # Before the results are stored, after which they would look unchanged.
    unsure = [each.seen.sighting for each in found if not each.is_same_code]
    lapsed = set_statuses(service, query.project, unsure, FindingStatus.OPEN, _LAPSED, lambda f: f.status.dismisses)
    pushed = push(service, [each.seen for each in found], known, now, Message("found again by a scan"))

    # A scanner that failed has not shown that anything is gone.
    trusted = set(scan.tools) - set(scan.unfinished) if query.complete else set()
    gone = known.keys() - {each.seen.sighting.fingerprint for each in found}
    fixed = [known[each].sighting for each in gone if known[each].sighting.tool in trusted]
    resolved = set_statuses(service, query.project, fixed, FindingStatus.RESOLVED, _GONE, lambda f: f.status.active)
    counts = {"results": len(found), "skipped": scan.skipped, "resolved": resolved, "lapsed": lapsed}
    return Imported(**dict(pushed), tools=scan.tools, **counts)


def read_sarif(data: bytes, root: str, now: datetime) -> Scan:
    """`root` is the folder that was scanned, for a scanner that writes absolute paths."""
    runs = [(run, _first_line(run.tool.driver.name)[:100]) for run in parse_sarif(data).runs]
    active = [(run, tool, result) for run, tool in runs for result in run.results or [] if result.stands]
    if len(active) > MAX_RESULTS:
        raise TooLargeError(
            Message(
                "the scan has more than {most:,} results: narrow its rules, or import it in parts", most=MAX_RESULTS
            )
        )
    return Scan(
        results=[_read_result(*each, root, now) for each in active],
        tools=sorted({tool for _, tool in runs}),
        unfinished=sorted({tool for run, tool in runs if not run.finished}),
        skipped=sum(len(run.results or []) for run, _ in runs) - len(active),
    )


def _read_result(run: SarifRun, tool: str, result: SarifResult, root: str, now: datetime) -> ScanResult:
    """Scanners' own fingerprints are not used: some hold the line number, and some are a constant."""
    rule, region, source = run.rule_of(result), result.place.region, result.source
    path, message, category = source.path or run.path(result, root), message_of(result, rule), categorise(run, result)
    snippet, plain_message, advice = region.snippet.text, unlinked(message), rule.help.text
    # A secret scanner quotes what it found, in shapes that the detector may not know.
    quotable = category is not Category.SECRETS
    sighting = Sighting(
        fingerprint="",
        origin=Origin.SCAN,
        tool=tool,
        rule=_first_line(rule.id),
        severity=severity_of(result, rule),
        category=category,
        title=_first_line((quotable and plain_message) or title_of(rule)),
        file=_first_line(path),
        line=region.start_line,
        end_line=region.last_line,
        evidence=redact(snippet or source.code, path).strip("\r\n")[:MAX_TEXT] if quotable else "",
        explanation=redact(plain_message)[:MAX_TEXT] if quotable else "",
        fix="" if advice in (message, rule.short_description.text) else redact(unlinked(advice))[:MAX_TEXT],
        first_seen=now,
    )
    # An advisory's message names the package, which is all the code that it has.
    is_code = bool(snippet) or category is Category.DEPENDENCY_RISK
    text = normalise(snippet or message)
    as_scanned = ResultKey(run.written_path(result, root), f"scan:{tool}:{rule.id}", text, is_code)
    name = as_scanned._replace(path=path)
    if source.code.strip() and not is_code:
        name = name._replace(text=normalise(f"{source.scope}\0{source.code}\0{message * quotable}"), is_code=True)
    return ScanResult(sighting, as_scanned, name, source.scope, (region.start_column, region.end_column))


def _first_line(text: str) -> str:
    return redact(text).strip().partition("\n")[0].strip()[:MAX_LINE]
