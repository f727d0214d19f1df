"""The report for a terminal."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from enum import StrEnum

from gandalf.report.finding import MODEL_SOURCE, Finding, Proof
from gandalf.report.formats import rehearsal, summary
from gandalf.report.formats.escaping import printable, printable_lines
from gandalf.report.report import Dropped, Impact, Report, Verdict
from gandalf.settings import Severity
from gandalf.translations import Translator, clip

_WIDTH = 100
_INDENT = " " * 6
# Longer lists are cut, and say so. The Markdown and JSON reports hold all of it.
_MAX_CODE_LINES = 8
_MAX_CODE_WIDTH = 160
_MAX_PATHS = 10
_MAX_PLACES = 20
_MAX_SQL_LINES = 30
_MAX_REHEARSED = 15


class Style(StrEnum):
    """ANSI codes from the basic palette, which every theme keeps readable."""

    PLAIN = ""
    BOLD = "1"
    DIM = "2"
    RED = "1;31"
    GREEN = "1;32"
    YELLOW = "1;33"
    BLUE = "1;34"
    MAGENTA = "1;35"
    CYAN = "36"

    def paint(self, text: str, colour: bool) -> str:
        return f"\x1b[{self}m{text}\x1b[0m" if colour and self and text else text


VERDICT_STYLES = {
    Verdict.BLOCKING: Style.RED,
    Verdict.NEEDS_FIX: Style.YELLOW,
    Verdict.INCOMPLETE: Style.MAGENTA,
    Verdict.APPROVED: Style.GREEN,
    Verdict.SKIP: Style.BOLD,
}
SEVERITY_STYLES = {
    Severity.CRITICAL: Style.RED,
    Severity.ERROR: Style.RED,
    Severity.WARNING: Style.YELLOW,
    Severity.INFO: Style.BLUE,
}

Row = list[tuple[Style, str]]


def write(report: Report, colour: bool = False) -> str:
    say = Translator(report.language)
    blocks = [
        _header(report, say),
        *(_scan_findings(report, say) if report.is_scan else (_finding(each, say) for each in report.findings)),
        *(_section(say(key), _uncounted(listed, say)) for key, listed in summary.followed(report).items()),
        _section(say("dismissed"), _uncounted(report.dismissed, say)),
        _section(say("dropped"), _uncounted(report.dropped, say)),
        _section(say("cascade"), (_impact(impact, say) for impact in report.cascade)),
        *(_rehearsal(each, say) for each in rehearsal.summarise_all(report, _MAX_REHEARSED)),
        _prose(rehearsal.more_folders(report), "", Style.DIM),
        _unreviewed(report, say),
        _by_source(report, say) if report.is_scan else (),
        _footer(report),
    ]
    shown = ("".join(f"{_paint(row, colour)}\n" for row in block) for block in blocks)
    return "\n".join(filter(None, shown))


def _paint(row: Row, colour: bool) -> str:
    """Every piece of text passes here, so none reaches the terminal with a control character."""
    return "".join(style.paint(printable(text), colour) for style, text in row).rstrip()


def _header(report: Report, say: Translator) -> Iterator[Row]:
    target = (f"{report.project} → {report.environment}", summary.revisions(report), report.subject)
    yield [(Style.BOLD, "Gandalf  "), (Style.PLAIN, summary.SEPARATOR.join(filter(None, target)))]
    if not report.is_scan:
        yield [(Style.DIM, say.label("priority", summary.priority(report)))]
    for note in summary.notes(report):
        yield from _prose(note, "• ", Style.DIM)


def _footer(report: Report) -> Iterator[Row]:
    """The verdict comes last, where the eye lands when the output stops."""
    yield [(Style.DIM, summary.coverage(report) + summary.SEPARATOR + summary.usage(report))]
    yield [
        (VERDICT_STYLES[report.verdict], summary.verdict(report)),
        (Style.PLAIN, "  " if report.verdict is Verdict.SKIP else f"  {summary.counts(report)}{summary.SEPARATOR}"),
        (Style.BOLD, summary.outcome(report)),
    ]


def _scan_findings(report: Report, say: Translator) -> Iterator[Iterable[Row]]:
    """A check is explained once, at its gravest finding. Its others get a line each, and `info` is only counted."""
    groups: dict[str, list[Finding]] = {}
    for each in report.findings:
        if each.severity is not Severity.INFO:
            groups.setdefault(each.id if each.source == MODEL_SOURCE else each.source, []).append(each)
    for first, *others in groups.values():
        yield _finding(first, say)
        yield (row for each in others[:_MAX_PLACES] for row in _heading(each, say))
        if more := len(others[_MAX_PLACES:]):
            yield [[(Style.DIM, _INDENT + say("scan.more", n=more, source=first.source))]]


def _by_source(report: Report, say: Translator) -> Iterator[Row]:
    if rows := [(name, summary.count_findings(counts, say)) for name, counts in summary.count_by_source(report)]:
        yield [(Style.BOLD, say("scan.by_source"))]
        yield from ([(Style.PLAIN, f"  {row}")] for row in _align(rows))
    if report.counts.info:
        yield from _prose(say("scan.info", id=report.id[:8]), "  ", Style.DIM)


def _heading(finding: Finding, say: Translator) -> Iterator[Row]:
    style = SEVERITY_STYLES[finding.severity]
    tags = ["", *summary.tags(finding, say), summary.short_fingerprint(finding.fingerprint)]
    yield [(style, f"{finding.id:<5} {say(f'severity.{finding.severity}')}  "), (Style.BOLD, finding.title)]
    yield [(Style.PLAIN, _INDENT), (Style.CYAN, finding.location), (Style.DIM, summary.SEPARATOR.join(tags))]


def _finding(finding: Finding, say: Translator) -> Iterator[Row]:
    yield from _heading(finding, say)
    yield from _code(finding.evidence, SEVERITY_STYLES[finding.severity], say)
    yield from _words(finding, _INDENT, say)
    yield from _proof(summary.proof(finding), _INDENT, say)
    yield from _opinion(finding, _INDENT, say)
    yield from _other_places(finding, say)
    if impacted := ", ".join(summary.shorten(summary.impacted(finding), _MAX_PATHS, say)):
        yield from _prose(say.label("impacted", impacted), _INDENT, Style.DIM)
    if command := summary.explain_command(finding.source):
        yield [(Style.DIM, _INDENT + say.label("explained", command))]


def _words(finding: Finding, indent: str, say: Translator) -> Iterator[Row]:
    if finding.explanation or finding.fix:  # one that is known from a shared state has neither
        yield from _prose(finding.explanation, indent)
        yield from _prose(say.label("fix", finding.fix), indent)


def _proof(proof: Proof | None, indent: str, say: Translator) -> Iterator[Row]:
    """The SQL is neither wrapped nor marked in the margin, so that it can be pasted."""
    if proof and proof.answer:
        yield from _prose(say.label("proof.answer", proof.answer), indent)
    if proof and proof.sql:
        rows = printable_lines(proof.sql)
        yield [(Style.PLAIN, indent + say.label("proof.sql", ""))]
        yield from ([(Style.PLAIN, f"{indent}  "), (Style.CYAN, row)] for row in rows[:_MAX_SQL_LINES])
        if len(rows) > _MAX_SQL_LINES:
            yield [(Style.DIM, f"{indent}  … " + say("more_lines", n=len(rows) - _MAX_SQL_LINES))]


def _opinion(finding: Finding, indent: str, say: Translator) -> Iterator[Row]:
    if opinion := summary.opinion(finding, say):
        yield from _prose(say.label("opinion", opinion), indent)


def _other_places(finding: Finding, say: Translator) -> Iterator[Row]:
    if finding.other_places:
        yield [(Style.PLAIN, _INDENT + say.label("places.others", ""))]
    lead, under = f"{_INDENT}  ", f"{_INDENT}    "
    shown = summary.shown_places(finding, _MAX_PLACES)
    for place in shown.values():
        tags = ["", *summary.place_tags(finding, place, say), summary.short_fingerprint(place.fingerprint)]
        yield [(Style.PLAIN, lead), (Style.CYAN, place.location), (Style.DIM, summary.SEPARATOR.join(tags))]
        yield [(SEVERITY_STYLES[place.severity], f"{lead}│ "), (Style.PLAIN, summary.first_row(place.evidence))]
        if summary.has_own_words(finding, place):
            yield from _prose(place.title, under, Style.BOLD)
            yield from _words(place, under, say)
        yield from _proof(summary.own_proof(finding, place), under, say)
        yield from _opinion(place, under, say)
    if more := len(finding.other_places) - len(shown):
        yield [(Style.DIM, lead + say("more", n=more))]


def _code(evidence: str, style: Style, say: Translator) -> Iterator[Row]:
    rows = textwrap.dedent("\n".join(printable_lines(evidence))).expandtabs(4).splitlines()
    for row in rows[:_MAX_CODE_LINES]:
        yield [(style, f"{_INDENT}│ "), (Style.PLAIN, clip(row, _MAX_CODE_WIDTH))]
    if len(rows) > _MAX_CODE_LINES:
        yield [(style, f"{_INDENT}│ "), (Style.DIM, "… " + say("more_lines", n=len(rows) - _MAX_CODE_LINES))]


def _rehearsal(shown: rehearsal.RehearsalSummary, say: Translator) -> Iterator[Row]:
    yield [(Style.BOLD, say("rehearsal.title") + "  "), (Style.CYAN, shown.folder)]
    yield from _prose(shown.status, "  ", Style.PLAIN if shown.is_rehearsed else Style.MAGENTA)
    if rows := shown.access.rows:
        yield [(Style.BOLD, f"  {say('rehearsal.access')}")]
        heading, *body = _align([shown.access.heads, *rows])
        yield [(Style.DIM, f"    {heading}")]
        yield from ([(Style.PLAIN, f"    {row}")] for row in body)
    for remark in shown.access.remarks:
        yield from _prose(remark, "    ", Style.DIM) if rows else _prose(remark, "  ")
    if shown.locks:
        yield [(Style.BOLD, f"  {say('rehearsal.locks')}")]
    for file, locks in shown.locks.items():
        yield [(Style.PLAIN, "    "), (Style.CYAN, file)]
        yield from ([(Style.PLAIN, f"      {row}")] for row in _align(locks))
    yield from _prose(shown.more_locks, "    ", Style.DIM)
    if shown.unknown:
        yield [(Style.BOLD, f"  {say('rehearsal.unknown')}")]
    yield from (row for each in shown.unknown for row in _prose(each, "    • "))


def _align(rows: Iterable[Iterable[str]]) -> list[str]:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _unreviewed(report: Report, say: Translator) -> Iterator[Row]:
    for cause, paths in summary.unreviewed(report).items():
        yield [(Style.MAGENTA, say("labelled", label=say("unreviewed", n=len(paths)), text="")), (Style.BOLD, cause)]
        yield from ([(Style.PLAIN, f"  • {path}")] for path in summary.shorten(paths, _MAX_PATHS, say))


def _section(title: str, items: Iterable[str]) -> list[Row]:
    rows = [row for item in items for row in _prose(item, "  • ")]
    return [[(Style.BOLD, title)], *rows] if rows else []


def _uncounted(listed: list[Dropped], say: Translator) -> Iterator[str]:
    for each in listed:
        places = ", ".join(summary.locations(each.finding.places, say))
        yield f"{each.finding.title} ({places}) — {each.reason}".removesuffix(" — ")


def _impact(impact: Impact, say: Translator) -> str:
    callers = ", ".join(summary.shorten(impact.callers, _MAX_PATHS, say))
    return "\n".join(filter(None, (impact.subject, callers and say.label("callers", callers), impact.scenario)))


def _prose(text: str, lead: str, style: Style = Style.PLAIN) -> Iterator[Row]:
    """Each line is wrapped by itself, since a correction may hold code. A command that ends a line stays whole."""
    for line in printable_lines(text):
        joined = re.sub(r"(?<=: )gandalf .+$", lambda command: command[0].replace(" ", "\0"), line)
        for row in textwrap.wrap(joined, _WIDTH - len(lead), break_long_words=False, break_on_hyphens=False):
            yield [(Style.DIM if lead.strip() else Style.PLAIN, lead), (style, row.replace("\0", " "))]
            lead = " " * len(lead)
