"""What has become of a report since its audit, in words."""

from gandalf.records.deploys import Route, Shipping
from gandalf.records.reports import ReportEntry, ReportStatus, Source
from gandalf.report.report import Report
from gandalf.translations import Translator, look_up


def with_outcome(report: Report, entry: ReportEntry) -> Report:
    """For showing it later: one that has ended, or has shipped, no longer says that it stops a deploy."""
    return report.copy_with(purpose=entry.purpose, sequel=describe_outcome(entry, Translator(report.language)))


def describe_outcome(entry: ReportEntry, say: Translator) -> str:
    """Empty where the report's own outcome is still all that there is to say."""
    shipped = [say("sequel.shipped", how=describe_shipping(entry.shipping, say))] if entry.shipping else []
    return " ".join(filter(None, [*shipped, _tell_ending(entry, say)]))


def describe_shipping(shipping: Shipping, say: Translator) -> str:
    passed = shipping.route in (Route.REVIEWED, Route.CHECKS_ONLY, Route.SKIPPED)
    how = say("shipping.passed" if passed else f"shipping.{shipping.route}", who=shipping.by or say("someone"))
    return say("labelled", label=how, text=say.retell(shipping.reason)) if shipping.reason else how


def _tell_ending(entry: ReportEntry, say: Translator) -> str:
    who, reason = entry.resolved_by or say("someone"), entry.reason or say("no_reason")
    if entry.status is ReportStatus.RESOLVED:
        return say("sequel.resolved", who=who, reason=reason)
    if entry.status is ReportStatus.CLOSED and entry.closed_by:
        causes = (say(f"ended.{cause}") if look_up(f"ended.{cause}") else cause for cause in reason.split(", "))
        return say("sequel.ended", causes=", ".join(causes))
    if entry.status is ReportStatus.CLOSED:
        return say("sequel.dropped" if entry.shipping else "sequel.closed", who=who, reason=reason)
    if entry.closed_by:
        return say("sequel.corrected")
    if entry.source is Source.RERUN and entry.status is None:
        return say("sequel.rerun")
    return ""
