"""Findings and reports, made in memory."""

from gandalf.records.rules.tracker import Tracker
from gandalf.records.rules.verdict import conclude
from gandalf.records.state import State
from gandalf.report.assessment import Assessment, list_coverage
from gandalf.report.finding import Finding
from gandalf.report.fingerprint import add_fingerprints
from tests.support.changes import make_change

FINDING = {
    "severity": "critical",
    "scope": "auth",
    "category": "Auth",
    "title": "Anyone can refund an order",
    "file": "app/refund.ts",
    "line": 1,
    "end_line": 1,
    "evidence": "await refund(order)",
    "explanation": "A visitor posts another customer's order id.",
    "fix": "Call `requireOwner(order)` first.",
    "source": "model",
}


def make_finding(**fields):
    return Finding(**FINDING | fields)


def make_report(*findings, path="app/refund.ts", coverage=None, settings="", checks_only=False, **fields):
    change = make_change({path: "await refund(order)\n"}, settings=settings, checks_only=checks_only)
    files = list_coverage(change, {path: coverage} if coverage else {})
    assessment = Assessment(files=files, findings=add_fingerprints(list(findings), change))
    return conclude("4f0c", Tracker(State(), change), assessment).model_copy(update=fields)
