"""From a scanner's SARIF to the results that a bundle carries."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from gandalf.change.diff import FileDiff, Line, LineKind
from gandalf.change.scanners import ScannerResult
from gandalf.change.secrets import redact
from gandalf.records.findings import MAX_LINE
from gandalf.report.finding import Category
from gandalf.scans.categories import categorise
from gandalf.scans.sarif import SarifNotification, SarifResult, SarifRule, SarifRun, clean_path
from gandalf.scans.wording import message_of, severity_of, title_of, unlinked
from gandalf.translations import Message, clip

_MAX_TITLE, _MAX_TEXT = 160, 1000
# As osv-scanner, Trivy and Grype name a package. They give no line, or the first.
_PACKAGE = re.compile(
    r"Package '(\S{1,200})@([^\s']+)' is|Package: (\S+)\nInstalled Version: (\S+)|package: ([^\s,]+), version (\S+)"
)
_VERSION = re.compile(r"\d\.\d+\.\d")
# Pipfile.lock has a package's hashes between its name and its version.
_MAX_ENTRY_LINES = 200


class Package(NamedTuple):
    name: str
    version: str


class ResultReader:
    """`files` are the change's, at the head. `folder` is where the scanner ran, which is taken out of its words."""

    def __init__(
        self,
        run: SarifRun,
        name: str,
        files: Mapping[str, FileDiff],
        texts: Mapping[str, str],
        folder: str = "",
        mask: Callable[[str], str] = redact,
    ) -> None:
        self._run, self._name, self._files, self._folder = run, name, files, folder
        # Semgrep does not encode its paths, so one with a percent sign has been decoded in error.
        self._unencoded = {unquote(path): path for path in files if "%" in path}
        self._by_name = defaultdict(list)
        for path in files:
            self._by_name[posixpath.basename(path)].append(path)
        self._redact = cache(mask)  # a rule says the same in each of its results
        self._texts = texts
        self._count_lines = cache(lambda path: texts[path].count("\n") + 1)
        self._find_entry = cache(lambda path, package: _find_entry(files[path], package) if path in files else (0, 0))

    def changed_path(self, written: str) -> str:
        """For a path that is not tracked, the one changed file that it can mean, as from a run in a subfolder."""
        if written in self._files or written in self._unencoded:
            return written if written in self._files else self._unencoded[written]
        alike = [path for path in self._by_name[posixpath.basename(written)] if path.endswith(f"/{written}")]
        return alike[0] if len(alike) == 1 else written

    def read(self, result: SarifResult, path: str) -> ScannerResult:
        rule, region, category = self._run.rule_of(result), result.place.region, categorise(self._run, result)
        # A secret scanner quotes what it found, in shapes that the detector may not know.
        message = title_of(rule) if category is Category.SECRETS else unlinked(message_of(result, rule))
        title = _shorten(self._clean(message or title_of(rule)))
        explanation, fix = "" if title == self._clean(message) else message, _advice(rule, message)
        # A region that ends with its last line's end names the next line.
        line, end_line = region.start_line, max(region.start_line, region.last_line - (region.end_column == 1))
        if (
            not line
            and (offset := max(region.char_offset, region.byte_offset)) >= 0
            and (text := self._texts.get(path))
        ):
            above = text[:offset].count("\n") if region.char_offset >= 0 else text.encode()[:offset].count(b"\n")
            line = end_line = above + 1
        if package := _package_in(message):
            (line, end_line), category = self._find_entry(path, package), Category.DEPENDENCY_RISK
            explanation, fix = title_of(rule), _upgrade(rule, package)
        return ScannerResult(
            rule=self._clean(rule.id.removeprefix(f"{self._name}/"), MAX_LINE).partition("\n")[0],
            severity=severity_of(result, rule),
            category=category,
            path=path,
            line=line,
            end_line=end_line,
            column=max(region.start_column, 0),
            package=self._clean(f"{package.name} {package.version}") if package else "",
            title=title,
            explanation=self._clean(explanation),
            fix=self._clean(fix),
            url=self._clean(rule.help_uri, MAX_LINE),
        )

    def is_past_the_end(self, result: ScannerResult) -> bool:
        return result.path in self._texts and result.line > self._count_lines(result.path)

    def _clean(self, text: str, most: int = _MAX_TEXT) -> str:
        """It is masked before it is cut, since half a secret is not recognised."""
        return self._redact(text.replace(f"{self._folder}/", "") if self._folder else text).strip()[:most]


def find_failure(run: SarifRun, paths: Collection[str], mask: Callable[[str], str] = redact) -> str:
    """Why the run shows nothing about these files. An error in some other file is not this change's."""
    names = set(map(posixpath.basename, paths))

    def matters(error: SarifNotification) -> bool:
        uris = [each.physical_location.artifact_location.uri for each in error.locations]
        return not uris or any(posixpath.basename(clean_path(unquote(uri))) in names for uri in uris)

    errors = [each.message.text for each in run.notifications if each.level == "error" and matters(each)]
    if errors:
        return Message("it reports an error ({words})", words=" ".join(mask(errors[0]).split())[:MAX_LINE])
    return "" if run.finished else Message("its SARIF says that it failed")


def _shorten(message: str) -> str:
    """A long message's first sentence."""
    words = " ".join(message.split())
    return words if len(words) <= _MAX_TITLE else clip(re.split(r"(?<=\w\w\.) (?=[A-Z])", words)[0], _MAX_TITLE)


def _advice(rule: SarifRule, message: str) -> str:
    """Semgrep's help repeats its message, and zizmor's the start of it."""
    text = unlinked(rule.help.text)
    return "" if text in (rule.short_description.text, rule.full_description.text) or text in message else text


def _package_in(message: str) -> Package | None:
    found = _PACKAGE.search(message[:_MAX_TEXT])
    return Package(*filter(None, found.groups())) if found else None


def _upgrade(rule: SarifRule, package: Package) -> str:
    """osv-scanner's help has a table of the fixed versions."""
    table = rule.help.text.partition("### Fixed Versions")[2]
    if fixed := re.search(rf"\| {re.escape(package.name)} \| ([^|\n]+) \|", table):
        return Message("Upgrade {name} to a version with the fix: {versions}.", name=package.name, versions=fixed[1])
    return Message("Upgrade {name} to a version that the advisory does not name, or replace it.", name=package.name)


def _find_entry(lock: FileDiff, package: Package) -> tuple[int, int]:
    """The lines from its name to its version, if the change adds one of them. Another's range does not count."""
    version = re.compile(rf"(?<![\w.^~>])(?<!>=)v?{re.escape(package.version.removeprefix('v'))}(?![\w.])")
    spelt = "[-_.]".join(map(re.escape, re.split("[-_.]", package.name)))
    name, entries = re.compile(rf"(?<![\w.@-]){spelt}(?![\w./-])", re.IGNORECASE), []
    for shown in ([line for line in hunk if line.kind is not LineKind.REMOVED] for hunk in lock.hunks):
        for at in (at for at, line in enumerate(shown) if package.version.removeprefix("v") in line.text):
            last = shown[at]
            first = version.search(last.text) and _find_name(name, shown[max(at - _MAX_ENTRY_LINES, 0) : at + 1])
            if first and LineKind.ADDED in (first.kind, last.kind):
                entries.append((first.new, last.new))
    # Where an entry takes several lines, a name and a version on one line is what another package asks for.
    return max(entries, key=lambda span: span[0] != span[1], default=(0, 0))


def _find_name(name: re.Pattern[str], lines: list[Line]) -> Line | None:
    """On the last line, or if that is an entry's `version`, above it as far as another version."""
    for line in reversed(lines if "version" in lines[-1].text else lines[-1:]):
        if name.search(line.text):
            return line
        if line is not lines[-1] and _VERSION.search(line.text):
            break
    return None
