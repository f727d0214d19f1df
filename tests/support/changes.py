"""Changes and audits made in memory."""

import difflib
import random
import string
import time
from datetime import UTC, datetime

import pytest

from gandalf.audit import audit
from gandalf.change.bundle import Bundle
from gandalf.change.change import Change
from gandalf.checks.variables import list_questions
from gandalf.code.project import Project
from gandalf.records.findings import Sighting
from gandalf.records.reports import ReportEntry, Source
from gandalf.records.rules.recording import record_audit
from gandalf.records.state import State
from gandalf.review.run import AuditRun
from gandalf.settings import parse_settings


class MemoryStore(dict):
    def put(self, key, value):
        self[key] = value


def random_text(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def stripe_key(seed=0):
    return "sk_" + "live_" + random_text(32, seed)


def make_diff(head, base=None):
    """`head` holds what the change writes, where `None` deletes a file of `base`."""
    base, rows = base or {}, []
    for path, text in head.items():
        names = (f"a/{path}" if path in base else "/dev/null", "/dev/null" if text is None else f"b/{path}")
        rows += difflib.unified_diff(base.get(path, "").splitlines(), (text or "").splitlines(), *names, lineterm="")
    return "".join(f"{row}\n" for row in rows)


def make_bundle(head, base=None, *, bare=False, settings="", **fields):
    """A bundle with every file of the project in it, or with nothing but the diff."""
    files = {path: text for path, text in {**(base or {}), **head}.items() if text is not None}
    context = {} if bare else {"files": files, "paths": sorted(files)}
    return Bundle(diff=make_diff(head, base), settings=settings, **(context | fields))


def make_change(head, base=None, **options):
    bundle = make_bundle(head, base, **options)
    return Change.read(bundle, parse_settings(bundle.settings))


def make_run(**fields):
    return AuditRun(**{"store": MemoryStore(), "provider": None, "deadline": time.monotonic() + 60} | fields)


def run_checks(head, base=None, **options):
    """The report of a checks-only audit, which no check may have crashed. pytest shows a crash's traceback."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GANDALF_DEBUG", "1")
        report = audit(make_change(head, base, checks_only=True, **options), make_run())
    assert report.complete, {file.reason for file in report.files}
    return report


def found(name, head, base=None, **options):
    """The findings of one check."""
    return [finding for finding in run_checks(head, base, **options).findings if finding.source == f"check:{name}"]


def unset_in_production(head, base, settings):
    """The findings of an audit whose client has found none of the variables that it looked for."""
    asked = list_questions(Project(make_change(head, base, settings=settings)))
    lookup = {"environment": "production", "answers": [{"path": each.path, "name": each.name} for each in asked]}
    return run_checks(head, base, settings=settings, variables=lookup).findings


def dismissing(*findings, reason="Intended"):
    """The state of a project in which a person has dismissed these findings."""
    now = datetime.now(UTC)
    decided = {
        "status": "false_positive",
        "history": [{"status": "false_positive", "by": "Ada", "at": now, "reason": reason}],
    }
    return State(decided={each.fingerprint: dict(Sighting.of(each, None, now)) | decided for each in findings})


def recorded(report, change, state=None):
    """The state once this audit is on record."""
    entry = ReportEntry.of(report, Source.AUTO, datetime.now(UTC))
    return record_audit(state or State(), change, report, entry, [], entry.created_at).state
