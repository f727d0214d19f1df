"""Running the engine in this process."""

import os
import time
import uuid

from gandalf.change.change import Change
from gandalf.llm.run import Store
from gandalf.records.rules.verdict import conclude_skip, needs_audit
from gandalf.records.state import State
from gandalf.report.progress import OnProgress
from gandalf.report.report import Report


def audit_here(
    change: Change,
    store: Store,
    timeout: float,
    state: State | None = None,
    on_progress: OnProgress = lambda _: None,
) -> Report:
    """This alone puts nothing on record: it opens no report, closes none and tells nobody."""
    if not needs_audit(change):
        return conclude_skip(str(uuid.uuid4()), change, state or State())
    from gandalf.audit import audit  # a skipped change does not wait for the checks to load
    from gandalf.llm.provider import Provider
    from gandalf.review.run import AuditRun

    provider, deadline = Provider.from_environment(os.environ), time.monotonic() + timeout
    return audit(change, AuditRun(store, provider, deadline, on_progress=on_progress), state)
