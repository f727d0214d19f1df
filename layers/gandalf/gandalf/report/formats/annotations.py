"""A report as annotations on lines, which is all that some tools can show.

Those tools read an empty list as "all is well", so what was left unreviewed is annotated too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gandalf.change.priority.classifier import Review
from gandalf.report.finding import MODEL_SOURCE, Finding
from gandalf.report.fingerprint import make_fingerprint
from gandalf.report.formats import rehearsal, summary
from gandalf.report.formats.escaping import printable, printable_lines
from gandalf.report.places import group_places
from gandalf.report.report import Report
from gandalf.settings import Severity
from gandalf.translations import Translator

UNREVIEWED = "audit:unreviewed"
UNREAD = "audit:unread"
CHECKS_ONLY = "audit:checks_only"
NOT_REHEARSED = "audit:not_rehearsed"
_MAX_PROOF = 1000


@dataclass(frozen=True)
class Annotation:
    rule: str
    severity: Severity
    title: str
    detail: str
    file: str
    fingerprint: str
    line: int = 1
    end_line: int = 1
    owasp: str | None = None
    # What reproduces it, for the tools that keep line ends: on one line, a comment would swallow the rest.
    sql: str = ""

    @property
    def message(self) -> str:
        return "\n".join([printable(self.title), "", *printable_lines(self.detail)]).strip()

    @property
    def message_with_sql(self) -> str:
        return "\n".join([self.message, "", *printable_lines(self.sql)]).strip()


def annotate(report: Report) -> Iterator[Annotation]:
    say = Translator(report.language)
    for places in group_places(report.listed):
        named = ", ".join(summary.locations(places, say))
        together = say("labelled", label=say("places", n=len(places)), text=named) if places[1:] else ""
        yield from (_of_place(each, together, say) for each in places)
    for file in report.files:
        if file.review is Review.UNREVIEWED:
            yield _on_file(UNREVIEWED, Severity.ERROR, say.label("unreviewed.file", file.reason), file.path)
    if unread := summary.unread(report):
        yield _on_file(UNREAD, Severity.INFO, summary.verdict(report), unread[0], summary.name_unread(report))
    for folder, gap in rehearsal.list_gaps(report).items():
        path = next((file.path for file in report.files if file.path.startswith(f"{folder}/")), folder)
        yield _on_file(NOT_REHEARSED, Severity.INFO, gap, path)
    if report.lacks_review and report.files:
        path = report.priority_file or report.files[0].path
        yield _on_file(CHECKS_ONLY, Severity.INFO, say("checks_only.long"), path)


def _of_place(finding: Finding, together: str, say: Translator) -> Annotation:
    line, opinion = max(finding.line, 1), summary.opinion(finding, say)
    proof = summary.proof(finding, _MAX_PROOF)
    answer = say.label("proof.answer", proof.answer) if proof and proof.answer else ""
    more = filter(None, [answer, opinion and say.label("opinion", opinion), together])
    return Annotation(
        rule=f"{MODEL_SOURCE}:{finding.scope}:{finding.category}" if finding.source == MODEL_SOURCE else finding.source,
        severity=finding.severity,
        title=finding.title,
        detail="\n\n".join(filter(None, [finding.explanation, finding.fix and say.label("fix", finding.fix), *more])),
        file=finding.file,
        fingerprint=finding.fingerprint,
        line=line,
        end_line=max(finding.end_line, line),
        owasp=finding.owasp,
        sql=proof.sql if proof else "",
    )


def _on_file(rule: str, severity: Severity, title: str, path: str, detail: str = "") -> Annotation:
    return Annotation(rule, severity, title, detail, path, make_fingerprint(path, rule, ""))
