"""An audit's end: the report of one that did not finish, and where any report is kept."""

from boto3.dynamodb.conditions import Attr

from gandalf.change.change import Change
from gandalf.records.rules.tracker import Tracker
from gandalf.records.rules.verdict import conclude, conclude_failure, leave_incomplete
from gandalf.records.state import State
from gandalf.report.assessment import Assessment
from gandalf.report.report import Report
from gandalf.service.audits import Audit
from gandalf.service.history.tally import add_to_tallies, count_cost
from gandalf.service.record import record
from gandalf.service.service import Service
from gandalf.service.writes import Update
from gandalf.translations import Message, Translator


def conclude_unfinished(audit: Audit, change: Change, state: State, cause: Message) -> Report:
    reason = Translator(change.settings.language).tell(cause)
    if change.files:
        return conclude_failure(audit.id, change, reason, state)
    report = conclude(audit.id, Tracker(state, change), leave_incomplete(Assessment(files=[]), reason))
    return report.model_copy(update={"priority": report.files[0].priority})


def keep_report(service: Service, audit: Audit, change: Change, report: Report, recorded: bool) -> Report:
    """Returns the one that stands, which may be an earlier attempt's."""
    if recorded:
        return record(service, change, report, audit.terms.source)
    service.bucket.put(audit.report_key, report.model_dump_json().encode())
    if report.usage.requests and audit.terms.trial:  # it is on no record, but it was paid for
        paid = Update(audit.key, set={"paid": True}, when=Attr("paid").not_exists())
        service.table.write(paid, *add_to_tallies(audit.project, service.now(), count_cost(report)))
    return report
