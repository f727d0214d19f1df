"""Reading a scanner's SARIF: all of it, or none."""

import codecs
import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote

from pydantic import ValidationError

from gandalf.change.secrets import redact
from gandalf.errors import InputError, TooLargeError, describe
from gandalf.records.findings import MAX_LINE, MAX_TEXT, Origin, Sighting
from gandalf.report.finding import Category
from gandalf.report.fingerprint import fingerprint, normalise
from gandalf.service.security.sarif_log import SarifLog, SarifPlace, SarifResult, SarifRule, SarifRun
from gandalf.service.security.weakness import categorise
from gandalf.settings import Severity

# What one request can write before API Gateway gives up on it.
MAX_RESULTS = 5000

_BY_LEVEL = {"error": Severity.ERROR, "warning": Severity.WARNING, "note": Severity.INFO, "none": Severity.INFO}
# `security-severity` is a CVSS score. These are where its critical, high and medium ratings start.
_BY_SCORE = ((9, Severity.CRITICAL), (7, Severity.ERROR), (4, Severity.WARNING), (0, Severity.INFO))


@dataclass(frozen=True)
class Scan:
    sightings: list[Sighting]
    tools: list[str]
    unfinished: list[str]
    skipped: int


def read_sarif(data: bytes, root: str, now: datetime) -> Scan:
    """`root` is the folder that was scanned, for a scanner that writes absolute paths."""
    runs = _parse(data).runs
    seen: Counter[tuple[str, str, str]] = Counter()
    readers = [_RunReader(run, root, now, seen) for run in runs]
    standing = [(reader, result) for reader in readers for result in reader.run.results or [] if result.stands]
    if len(standing) > MAX_RESULTS:
        raise TooLargeError(f"the scan has more than {MAX_RESULTS:,} results: narrow its rules, or import it in parts")
    return Scan(
        sightings=[reader.read(result) for reader, result in standing],
        tools=sorted({reader.tool for reader in readers}),
        unfinished=sorted({reader.tool for reader in readers if not reader.run.finished}),
        skipped=sum(len(run.results or []) for run in runs) - len(standing),
    )


def _parse(data: bytes) -> SarifLog:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell redirects
        data = data.decode("utf-16", "replace").encode()
    try:
        return SarifLog.model_validate_json(data.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise InputError(f"this is not SARIF 2.1.0, so nothing was imported: {describe(error)}") from None


class _RunReader:
    def __init__(self, run: SarifRun, root: str, now: datetime, seen: Counter[tuple[str, str, str]]) -> None:
        self.run, self._root, self._now, self._seen = run, _clean_path(root), now, seen
        self.tool = _line(run.tool.driver.name)[:100]
        self._rules = {rule.id: rule for part in (*run.tool.extensions, run.tool.driver) for rule in part.rules}

    def read(self, result: SarifResult) -> Sighting:
        rule = self._rule(result)
        place = result.locations[0].physical_location if result.locations else SarifPlace()
        path, region, message = self._path(place), place.region, _message(result, rule)
        category = categorise(f"{self.tool} {rule.id} {rule.name}", _tags(result, rule))
        # A secret scanner quotes what it found, in shapes that the detector may not know.
        quotable = category is not Category.SECRETS
        return Sighting(
            fingerprint=self._identify(path, rule.id, region.snippet.text or message),
            origin=Origin.SCAN,
            tool=self.tool,
            rule=_line(rule.id),
            severity=_severity(result, rule),
            category=category,
            title=_line((quotable and message) or rule.short_description.text or rule.name or rule.id),
            file=_line(path),
            line=region.start_line,
            end_line=max(region.start_line, region.end_line),
            evidence=redact(region.snippet.text, path).strip("\r\n")[:MAX_TEXT] if quotable else "",
            explanation=redact(message)[:MAX_TEXT] if quotable else "",
            fix=redact(rule.help.text)[:MAX_TEXT] if rule.help.text != message else "",
            first_seen=self._now,
        )

    def _rule(self, result: SarifResult) -> SarifRule:
        name, listed = result.rule_id or result.rule.id, self.run.tool.driver.rules
        if name in self._rules:
            return self._rules[name]
        return listed[result.rule_index] if 0 <= result.rule_index < len(listed) else SarifRule(id=name or self.tool)

    def _path(self, place: SarifPlace) -> str:
        file = place.artifact_location
        if not file.uri and file.index >= 0:
            if file.index >= len(self.run.artifacts):
                raise InputError(f"a result names artifact {file.index}, which the log lacks, so nothing was imported")
            file = self.run.artifacts[file.index].location
        path = _clean_path(unquote(file.uri))
        return path.removeprefix(f"{self._root.rstrip('/')}/") if self._root else path

    def _identify(self, path: str, rule: str, code: str) -> str:
        """Scanners' own fingerprints are not used: some hold the line number, and some are a constant."""
        key = (path, f"scan:{self.tool}:{rule}", normalise(code))
        self._seen[key] += 1
        return fingerprint(*key, occurrence=self._seen[key] - 1)


def _clean_path(uri: str) -> str:
    path = re.sub(r"^file:(?://[^/]*)?", "", uri.replace("\\", "/"))
    return posixpath.normpath(re.sub(r"^/(?=[A-Za-z]:/)", "", path)) if path else ""


def _message(result: SarifResult, rule: SarifRule) -> str:
    message = result.message
    template = rule.message_strings.get(message.id, rule.short_description)
    arguments = {str(number): argument for number, argument in enumerate(message.arguments)}
    text = message.text or template.text
    return re.sub(r"\{(\d+)\}", lambda match: arguments.get(match[1], match[0]), text, count=20)


def _tags(result: SarifResult, rule: SarifRule) -> list[str]:
    values = [rule.properties.get("cwe", []), rule.properties.get("tags", []), [each.id for each in result.taxa]]
    return [str(tag) for value in values for tag in (value if isinstance(value, list) else [value])]


def _severity(result: SarifResult, rule: SarifRule) -> Severity:
    score = str(rule.properties.get("security-severity", ""))
    if re.fullmatch(r"[0-9]{1,2}(?:\.[0-9]+)?", score):
        return next(severity for start, severity in _BY_SCORE if float(score) >= start)
    return _BY_LEVEL[result.level or rule.default_configuration.level]


def _line(text: str) -> str:
    return redact(text).strip().partition("\n")[0].strip()[:MAX_LINE]
